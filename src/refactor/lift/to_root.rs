//! Adds a lifted block to a root, next to its other providers.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::emit::Emitter;
use super::ordinary::Translated;
use super::route::{Route, Way};
use super::translate::Translator;
use super::{RepeatedCall, comments, notes};
use crate::addr::ProviderRef;
use crate::config::{Call, ConfigFile, Entry, Format, Provider};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::{self, Edit};
use crate::model::{FolderId, Node};
use crate::refactor::declare::VersionHome;
use crate::rewrite::Draft;
use crate::rewrite::draft::StepId;
use crate::source::Source;
use crate::syntax::{self, quote};

struct RootBlock<'p> {
    step: StepId,
    folder: FolderId,
    call: &'p Call,
    reference: ProviderRef,
    format: Format,
    text: String,
}

/// The new blocks of all roots. Roots that share a linked call may be able to share the block too.
#[derive(Default)]
pub(super) struct RootBlocks<'p>(Vec<RootBlock<'p>>);

impl<'p> Emitter<'_, 'p> {
    /// Returns whether the new block has `for_each`.
    pub fn add_to_root(&mut self, step: StepId, top: Node<'p>, call: &'p Call, route: &Route<'p>) -> bool {
        let Some(owner) = route.need.owner(top, call) else { return false };
        let (folder, provider) = (top.folder_id(), route.need.provider);
        self.exports.read.clear();
        self.exports.stopped_at = None;
        let (text, is_per_instance) = match self.translate(step, owner, route) {
            Ok(translated) => translated,
            Err(blocker) => {
                let subject = route.need.subject;
                if let Some((folder, name)) = self.exports.stopped_at.take() {
                    self.repeated_calls.push(RepeatedCall { folder, name, subject });
                }
                self.draft.refuse(subject, *blocker);
                return false;
            }
        };
        let format = provider.block.base().file.format;
        // A provider's functions can be called only where it is required.
        let required = owner.lineage().flat_map(|node| &node.module().requirements);
        for entry in required.filter(|entry| text.contains(&format!("provider::{}::", entry.name))) {
            if top.module().requirement(&entry.name).is_none() {
                self.draft.require(step, folder, &entry.name).source = entry.written_source().map(str::to_owned);
            }
        }
        self.blocks.0.push(RootBlock { step, folder, call, reference: route.value.clone(), format, text });
        notes::exported(self.draft, top, &self.exports.read, provider);
        if is_per_instance {
            notes::repeated(self.draft, call, &route.value);
        }

        let source =
            owner.module().requirement(&provider.reference.name).and_then(|requirement| requirement.written_source());
        let differs = top.module().source_of(&route.value.name).short()
            != owner.module().source_of(&provider.reference.name).short();
        let is_undeclared = top.module().requirement(&route.value.name).is_none() && self.draft.can_require(folder);
        if top.target().has_sources() && (differs || (source.is_some() && is_undeclared)) {
            let implied = || owner.module().source_of(&provider.reference.name).to_string();
            self.draft.require(step, folder, &route.value.name).source =
                Some(source.map_or_else(implied, str::to_owned));
        }
        is_per_instance
    }

    /// Where the module cannot keep its block's version constraint, each root that can takes it.
    pub fn keep_version(&mut self, step: StepId, top: Node<'p>, route: &Route<'p>) {
        let provider = route.need.provider;
        let home = VersionHome::of(self.draft.project, route.need.subject, provider);
        if provider.version().is_some() && home != VersionHome::Requirements && top.target().has_sources() {
            self.draft.require(step, top.folder_id(), &route.value.name).take_version(provider);
        }
    }

    /// The configuration that `route` reuses is a block of the root, or one that this lift adds.
    pub fn hand_over_comments(&mut self, step: StepId, top: Node<'p>, route: &Route<'p>) {
        let from = route.need.provider.block.base();
        if from.file.format != Format::Hcl || (top.project.is_ignored)(&from.file.source.path) {
            return;
        }
        if let Some(to) = top.module().provider(&route.value).map(|provider| provider.block.base()) {
            if self.draft.takes_blocks(top.folder_id(), &to.file) {
                self.draft.edit(step, &to.file, comments::handed_over(from, &to.file.source, to));
            }
            return;
        }
        let mut of_root = self.blocks.0.iter_mut().rev().take_while(|block| block.folder == top.folder_id());
        let Some(added) = of_root.find(|block| block.reference == route.value && block.format == Format::Hcl) else {
            return;
        };
        let Ok(document) = syntax::parse_hcl(&added.text) else { return };
        let source = Source::new("", added.text.clone());
        let edits: Vec<Edit> =
            document.body.blocks.iter().flat_map(|to| comments::handed_over(from, &source, to)).collect();
        if let Ok(text) = edit::apply(&added.text, &edits) {
            added.text = text;
        }
    }

    fn override_translator(&mut self, subject: FolderId) -> Translator<'_> {
        let mut translator = Translator::new(&mut self.exports);
        translator.is_cautious = self.ordinary.cautious.contains(&subject);
        translator.stays_ignored = true;
        translator
    }

    /// The block comes from the ordinary files. What override files change goes to an override file of the root.
    fn translate(
        &mut self,
        step: StepId,
        owner: Node<'p>,
        route: &Route<'p>,
    ) -> Result<(String, bool), Box<Diagnostic>> {
        let (subject, reference) = (route.need.subject, &route.need.provider.reference);
        // A call that reuses a block has to write it only if the first call was refused, and then in its own terms.
        let key = (owner.top().root_id, route.value.clone());
        let ready = if route.way == Way::New { self.ahead.remove(&key) } else { None };
        let Translated { text, is_per_instance, mut secrets } = match ready {
            Some(translated) => translated,
            None => self.ordinary.translate(&mut self.exports, owner, route)?,
        };

        let project = owner.project;
        let overrides = || owner.lineage().flat_map(|node| &node.module().entries).filter(|entry| entry.is_override());
        if overrides().next().is_some() {
            let (node, provider) = self.ordinary.block(owner, route);
            let without = self.override_translator(subject).items(node, provider)?;
            let mut translator = self.override_translator(subject);
            let with = translator.items(owner, route.need.provider)?;
            secrets.extend(translator.secrets);
            let files = translator.files;
            let changed: Vec<String> =
                with.into_iter().filter(|item| !without.contains(item)).map(|(_, text)| text).collect();
            // The new override comes and goes with the files that it was made of.
            let read: Vec<&Entry> =
                overrides().filter(|entry| files.iter().any(|file| Arc::ptr_eq(file, &entry.file))).collect();
            let is_ignored = |entry: &Entry| (project.is_ignored)(&entry.file.source.path);
            let start = |entry: &Entry| entry.file.at(entry.file.outline.first().copied().unwrap_or_default());
            if let Some(entry) = read.last().copied().or_else(|| overrides().next()).filter(|_| !changed.is_empty()) {
                if let Some(other) = read.iter().find(|other| is_ignored(other) != is_ignored(entry)) {
                    let summary = format!("both a tracked and a git-ignored override file change {reference}");
                    let blocker = Diagnostic::new(Code::Override, summary)
                        .at(start(entry))
                        .at(start(other))
                        .why("The root's one override for it would be wrong either here or in other checkouts.")
                        .next("Put the tracked override's settings into the ordinary files, then plan again.");
                    return Err(Box::new(blocker));
                }
                let name = entry.name.trim_end_matches(".json");
                if is_ignored(entry) && !(project.is_ignored)(&owner.top().module().dir.join(name)) {
                    return Err(super::translate::ignored_text(start(entry)));
                }
                self.add_override(step, owner.top(), route.need.provider, name, &route.value, &changed)?;
            }
        }
        self.draft.hide(secrets);
        Ok((text, is_per_instance))
    }

    fn add_override(
        &mut self,
        step: StepId,
        top: Node<'p>,
        provider: &Provider,
        file: &str,
        name: &ProviderRef,
        items: &[String],
    ) -> Result<(), Box<Diagnostic>> {
        if let Some(part) = provider.block.parts().iter().find(|part| part.file.format == Format::Json) {
            let blocker = Diagnostic::new(Code::Override, "an override file changes this JSON provider block")
                .at(part.location())
                .why("Without the provider's schema, JSON settings cannot be merged with those of another file.")
                .next("Put the override's settings into the block itself, then plan again.");
            return Err(Box::new(blocker));
        }
        let alias: String = name.alias.iter().map(|alias| format!("alias = {}\n", quote(alias))).collect();
        let block = format!("provider {} {{\n{alias}{}\n}}", quote(&name.name), items.join("\n"));
        match top.module().entries.iter().find(|entry| entry.name == file) {
            Some(entry) => self.draft.append(step, &entry.file, &block),
            None => self.draft.append_to_new(step, top.folder_id(), file, &block),
        }
        Ok(())
    }
}

impl<'p> RootBlocks<'p> {
    pub fn write(&self, draft: &mut Draft<'p>) {
        let project = draft.project;
        let file_of = |block: &RootBlock<'p>| -> &'p Arc<ConfigFile> { &block.call.block.base().file };
        let mut copies: BTreeMap<_, usize> = BTreeMap::new();
        for block in self.0.iter().filter(|block| !project.sharers(&file_of(block).source).is_empty()) {
            *copies.entry((&file_of(block).source.path, &block.text)).or_default() += 1;
        }
        for block in &self.0 {
            let (call_file, module) = (file_of(block), &project.folder(block.folder).module);
            if block.format == Format::Json {
                let near = module.providers.last().map_or(call_file, |provider| &provider.block.base().file);
                draft.add_json(
                    block.step,
                    block.folder,
                    near,
                    &["provider", &block.reference.name],
                    block.text.clone(),
                );
                continue;
            }
            let sharers = project.sharers(&call_file.source);
            let in_use = sharers.iter().filter(|&&sharer| project.instances(sharer).next().is_some()).count();
            let is_common = copies.get(&(&call_file.source.path, &block.text)) == Some(&in_use);
            let may_take = |file: &Arc<ConfigFile>| {
                let is_in_same_folders =
                    is_common && file.generator.is_none() && project.sharers(&file.source) == sharers;
                file.format == Format::Hcl
                    && (is_in_same_folders
                        || (!(is_common && sharers.len() > in_use) && draft.is_own(block.folder, file)))
            };
            let neighbours = || {
                module
                    .providers
                    .iter()
                    .map(|provider| provider.block.base())
                    .filter(|other| !other.is_override && may_take(&other.file))
            };
            // The last of the closest kind: of the same provider, and if it can be, an alias that the call passes.
            let neighbour = neighbours().max_by_key(|other| {
                let is_alike = other.label(0) == block.reference.name;
                let reference = Provider::reference_of(other).ok();
                let is_passed = block.call.passed.iter().any(|it| Some(&it.parent.reference) == reference.as_ref());
                (is_alike, is_passed && other.body.value("alias").is_some())
            });
            let named = draft.own_file(block.folder, Format::Hcl, |entry| entry.name.starts_with("provider"));
            match (neighbour, named) {
                (Some(neighbour), _) => draft.add_after(block.step, &neighbour.file, neighbour.span, &block.text),
                (None, Some(file)) => draft.append(block.step, file, &block.text),
                (None, None) if may_take(call_file) => {
                    draft.add_before(block.step, call_file, block.call.block.base().span, &block.text)
                }
                (None, None) => draft.append_to(block.step, block.folder, "providers", &block.text),
            }
        }
    }
}
