//! Gives a root back, from git history, the configuration that its stranded objects need.
//!
//! This only adds the block. The objects are rebound afterwards, to whichever of the root's configurations then has
//! the old settings, so the edited text is what gets compared.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::choice::{Choice, chosen};
use super::evidence::{Agreement, Placement};
use super::misplaced::UnappliedResources;
use super::same_settings::SameSettings;
use super::stranded::{Objects, by_state, source_of, stranded};
use super::verify::{is_same, place_of};
use crate::addr::{Mode, Name, ProviderAddr, ProviderRef};
use crate::config::Format;
use crate::config::secrets::Scanner;
use crate::eval::Settings;
use crate::model::{Binding, FolderId, Node};
use crate::refactor::lift;
use crate::rewrite::draft::StepId;
use crate::rewrite::expression::as_file;
use crate::rewrite::names;
use crate::rewrite::{Draft, Migration, Step};
use crate::source::Source;
use crate::syntax::{self, Reference};

/// A block for the root, proved to have the old settings.
pub(super) struct Recovered {
    name: ProviderRef,
    text: String,
    format: Format,
    /// For `required_providers`, if the root does not know the provider.
    source: Option<String>,
}

/// Why a block could not be recovered.
#[derive(Default)]
pub(super) struct Failure {
    /// In whole sentences.
    pub reason: String,
    /// Set where the block works only inside its module, which this commit has.
    pub restorable_from: Option<String>,
}

impl<T: Into<String>> From<T> for Failure {
    fn from(reason: T) -> Self {
        Self { reason: reason.into(), restorable_from: None }
    }
}

pub fn recover(draft: &mut Draft<'_>, choices: &[Choice]) {
    for top in draft.project.selected().filter(|top| !top.root().history.is_empty()) {
        if draft.restrictions.is_held(top.folder_id()) || draft.restrictions.is_refused(top.folder_id()) {
            continue;
        }
        let mut restorer = Restorer::new(top);
        let mut unapplied = None;
        for (addr, objects) in stranded(top) {
            let has_moved =
                unapplied.get_or_insert_with(|| UnappliedResources::of(top)).warning(top, addr, &objects).is_some();
            if !has_moved && chosen(choices, top, addr).is_none() {
                // Where this fails, the rebind reports the objects with the reason.
                let _ = restorer.restore(draft, addr, &objects, top.folder_id());
            }
        }
    }
}

/// Adds old blocks to one root, each once.
pub(super) struct Restorer<'p> {
    top: Node<'p>,
    same_settings: SameSettings<'p>,
    added: FxHashMap<Settings, ProviderRef>,
}

impl<'p> Restorer<'p> {
    pub fn new(top: Node<'p>) -> Self {
        Self { top, same_settings: SameSettings::new(top), added: FxHashMap::default() }
    }

    /// The root's configuration with the settings that `addr` had. If there is none, a step for `subject` adds it.
    pub fn restore(
        &mut self,
        draft: &mut Draft<'p>,
        addr: &ProviderAddr,
        objects: &Objects<'_>,
        subject: FolderId,
    ) -> Result<ProviderRef, Failure> {
        if let Some(reference) = self.same_settings.of(addr).and_then(|(binding, _)| binding.reference()) {
            return Ok(reference);
        }
        let old = self.same_settings.old_settings(addr);
        if let Some(reference) = old.as_ref().and_then(|(settings, _)| self.added.get(settings)) {
            return Ok(reference.clone());
        }
        let block = recovered(self.top, addr, objects, &self.added.values().cloned().collect())?;
        let (settings, past) = old.ok_or_else(Failure::default)?;
        let title = match addr.module.is_root() {
            true => format!("Restore {} from commit {}", block.name, past.commit),
            false => format!("Recover the provider of {} from commit {}, as {}", addr.module, past.commit, block.name),
        };
        let step = draft.step(Step::new(Migration::LiftProvider, self.top.root_id, title).of(subject));
        write(draft, step, self.top, &block);
        self.added.insert(settings, block.name.clone());
        Ok(block.name)
    }
}

fn write<'p>(draft: &mut Draft<'p>, step: StepId, top: Node<'p>, block: &Recovered) {
    let folder = top.folder_id();
    let module = top.module();
    let blocks = module.providers.iter().map(|provider| provider.block.base());
    let own: Vec<_> = blocks.filter(|it| draft.takes_blocks(folder, &it.file)).collect();
    let neighbour = own.iter().rfind(|other| other.label(0) == block.name.name).or(own.last());
    match (block.format, neighbour, module.files().next()) {
        (Format::Json, _, Some(near)) => {
            draft.add_json(step, folder, near, &["provider", &block.name.name], block.text.clone())
        }
        (_, Some(neighbour), _) => draft.add_after(step, &neighbour.file, neighbour.span, &block.text),
        _ => draft.append_to(step, folder, "providers", &block.text),
    }
    if block.source.is_some() {
        draft.require(step, folder, &block.name.name).source.clone_from(&block.source);
    }
}

pub(super) fn recovered(
    top: Node<'_>,
    addr: &ProviderAddr,
    objects: &Objects<'_>,
    taken: &BTreeSet<ProviderRef>,
) -> Result<Recovered, Failure> {
    let past = top.root().history.get(addr).ok_or_else(Failure::default)?.as_ref().map_err(ToString::to_string)?;
    let Some(old @ Binding::Block { node, provider, .. }) = past.block(addr) else { return Err(Failure::default()) };
    let place = place_of(&old);
    let but = |problem: &str| Failure::from(format!("Commit {} has the block at {place}, but {problem}.", past.commit));
    if addr.key.is_some() {
        return Err(but("it is repeated with `for_each`"));
    }
    if let Some((location, _)) = node.lineage().find_map(|above| above.module().errors.first()) {
        return Err(but(&format!("{} could not be read then", top.project.paths.in_repository(&location.source.path))));
    }
    if let Some(lost) = &past.lost {
        return Err(but(&format!("it read {lost}")));
    }
    for (root_state, objects) in by_state(top, objects) {
        let places = root_state.values(&old).places();
        for (_, resource) in objects {
            if let Agreement::Contradicts(conflict) = root_state.agreement(resource, Placement::ByProvider, &places) {
                return Err(but(&format!("it is for {} {}", conflict.place, conflict.configured)));
            }
        }
    }

    let source = source_of(top, addr);
    let known = top.module().name_of(&source).or_else(|| (!top.target().has_sources()).then(|| source.kind.clone()));
    let name = new_name(top, addr, known.clone(), taken);
    let revived = lift::revive(node, provider, &name, top).ok_or_else(|| Failure {
        restorable_from: Some(past.commit.clone()),
        ..but("it read values that only its module had, such as those of its own resources")
    })?;
    if revived.has_secret || !Scanner::default().secrets_in(&revived.text).is_empty() {
        return Err(but("it holds a literal secret, which is never copied out of history"));
    }
    let format = provider.block.base().file.format;
    let source = known.is_none().then(|| source.short().to_string());
    let block = Recovered { name, text: revived.text, format, source };
    prove(top, &old, &block).map_err(|problem| but(&problem))?;
    Ok(block)
}

/// A root's own alias comes back as it was. Any other is named after its call.
fn new_name(top: Node<'_>, addr: &ProviderAddr, name: Option<Name>, taken: &BTreeSet<ProviderRef>) -> ProviderRef {
    let name = name.unwrap_or_else(|| {
        let source = source_of(top, addr);
        let is_used = top.module().requirement(&source.kind).is_some()
            || top.module().mentioned().any(|other| other.name == source.kind);
        if is_used { format!("{}-{}", source.namespace, source.kind).into() } else { source.kind }
    });
    if addr.module.is_root() {
        return ProviderRef { name, alias: addr.alias.clone() };
    }
    let mut words: Vec<&str> = addr.module.0.iter().chain(&addr.alias).map(Name::as_str).collect();
    words.dedup();
    let stem = words.join("_");
    let stem = if syntax::is_identifier(&stem) { stem } else { format!("module_{stem}") };
    let is_free = |reference: &ProviderRef| {
        !taken.contains(reference)
            && top.all().all(|node| node.module().mentioned().all(|other| other != reference))
            && top.root().history.keys().all(|other| !other.module.is_root() || other.alias != reference.alias)
    };
    let aliased = |alias: &str| ProviderRef { name: name.clone(), alias: Some(alias.into()) };
    aliased(&names::first_free(&[stem], |alias| is_free(&aliased(alias))))
}

/// Tries the block in today's root.
fn prove(top: Node<'_>, old: &Binding<'_>, block: &Recovered) -> Result<(), String> {
    let (text, extension) = as_file(block.format, "provider", &block.name.name, &block.text);
    let path = top.module().dir.join(format!("tfmigrate trial.{extension}"));
    let trial = top.project.with_files(&BTreeMap::from([(path.clone(), Some(Source::new(path, text)))]));
    let top = trial.top(top.root_id);
    let provider = top.module().provider(&block.name).ok_or("it cannot be written in the root's terms")?;
    let references = provider.block.base().references();
    let read = references.iter().filter(|(argument, _)| *argument != "alias").map(|(_, reference)| reference);
    if let Some(gone) = read.clone().find(|reference| !exists(top, reference)) {
        return Err(format!("it read {}, which is gone", shown(gone)));
    }
    if is_same(old, &Binding::Block { node: top, provider, key: None }) {
        return Ok(());
    }
    let names: BTreeSet<String> = read.map(shown).collect();
    if names.is_empty() {
        return Err("its settings cannot be shown to be the same in the root".into());
    }
    Err(format!("what it read has changed since ({})", crate::diagnostic::list(names)))
}

fn shown(reference: &Reference<'_>) -> String {
    let names = (0..if reference.root == "data" { 2 } else { 1 }).filter_map(|index| reference.name(index));
    [reference.root].into_iter().chain(names).collect::<Vec<_>>().join(".")
}

fn exists(top: Node<'_>, reference: &Reference<'_>) -> bool {
    let module = top.module();
    let name = reference.name(0).unwrap_or_default();
    let declares = |mode: Mode, kind: &str, name: Option<&str>| {
        module.resources().any(|(_, it)| it.addr.mode == mode && it.addr.kind == kind && Some(&*it.addr.name) == name)
    };
    match reference.root {
        "path" | "terraform" | "tofu" => true,
        "var" => module.variable(name).is_some(),
        "local" => module.local(name).is_some(),
        "module" => top.call(name).is_some(),
        "data" => declares(Mode::Data, name, reference.name(1)),
        "ephemeral" => declares(Mode::Ephemeral, name, reference.name(1)),
        kind => declares(Mode::Managed, kind, Some(name)),
    }
}
