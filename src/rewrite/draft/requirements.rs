//! Entries of `required_providers`. A module can have only one such block.

use std::collections::BTreeMap;

use super::hcl::{self, Position};
use super::{Draft, StepId};
use crate::addr::{Name, ProviderSource, Target};
use crate::config::{Format, Module, Provider, Requirement};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::model::FolderId;
use crate::syntax::{self, Block, ExprKind, quote};

/// What an entry must have. What it has already is kept.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// With `None`, a new entry gets the source that its name implies.
    pub source: Option<String>,
    pub versions: Vec<String>,
    /// They go above the version.
    pub version_comments: Vec<String>,
    /// Each with the comments that go above it.
    pub aliases: BTreeMap<Name, Vec<String>>,
}

pub(super) struct Requirements(StepId, BTreeMap<Name, Wanted>);

impl Draft<'_> {
    /// Makes sure that `folder` has an entry for `name`, and returns it for more to be asked of it.
    pub fn require(&mut self, step: StepId, folder: FolderId, name: &str) -> &mut Wanted {
        self.requirements
            .entry(folder)
            .or_insert_with(|| Requirements(step, BTreeMap::new()))
            .1
            .entry(name.into())
            .or_default()
    }

    /// Takes back the versions that were wanted for an entry.
    pub fn require_any_version(&mut self, folder: FolderId, name: &str) {
        if let Some(wanted) = self.requirements.get_mut(&folder).and_then(|it| it.1.get_mut(name)) {
            wanted.versions.clear();
        }
    }

    /// In HCL the blocks around the entry go too, if they hold nothing else.
    pub fn remove_requirement(&mut self, step: StepId, Requirement { block, entry, .. }: &Requirement) {
        let is_alone = |it: &&Block| it.span.contains(entry.span()) && it.body.attributes.len() == 1;
        match block.body.blocks.iter().find(is_alone).filter(|_| block.file.format == Format::Hcl) {
            Some(_) if block.body.attributes.is_empty() && block.body.blocks.len() == 1 => {
                self.remove_block(step, &block.file, block.span);
            }
            Some(entries) => self.remove_commented(step, &block.file, entries.span),
            None => self.remove_commented(step, &block.file, entry.span()),
        }
    }

    /// Whether `folder`'s `required_providers` can change without changing another folder's or a generated file.
    pub fn can_require(&self, folder: FolderId) -> bool {
        let settings = &self.project.folder(folder).module.settings;
        let mut holders = settings.iter().filter(|block| block.body.blocks_of("required_providers").next().is_some());
        holders.all(|block| block.file.generator.is_none() && !self.project.is_shared(&block.file.source, folder))
    }
}

impl Wanted {
    /// Takes over a provider block's `version`, with its comments.
    pub fn take_version(&mut self, provider: &Provider) {
        self.versions.extend(provider.version().map(str::to_owned));
        for (part, version) in provider.block.attributes().filter(|(_, attribute)| attribute.name == "version") {
            if part.file.format == Format::Hcl {
                let mut comments = syntax::comments_of(&part.file.source, version.span());
                comments.retain(|comment| !self.version_comments.contains(comment));
                self.version_comments.extend(comments);
            }
        }
    }

    /// A member of the entry, or on 0.12 the entry itself.
    fn line(&self, key: &str, value: &str, holds_version: bool) -> String {
        let comments = if holds_version { &self.version_comments[..] } else { &[] };
        [comments, &[format!("{key} = {value}")]].concat().join("\n")
    }

    /// A new entry's value. 0.12 has no sources, and takes the version as a string.
    fn value(&self, name: &str, target: Target, format: Format) -> String {
        match self.constraint(None) {
            Some(version) if !target.has_sources() => string(&version, format),
            _ => self.object(name, None, format),
        }
    }

    /// Whether `module` means the same without any change.
    fn is_met(&self, module: &Module, name: &str) -> bool {
        let (entry, source) = (module.requirement(name), self.source.as_ref().and_then(|source| source.parse().ok()));
        let version = entry.and_then(Requirement::version).and_then(|version| version.as_str());
        source.is_none_or(|source: ProviderSource| source.short() == module.source_of(name).short())
            && self.constraint(version).as_deref() == version
            && self.alias_list(name, entry.map_or(&[], |entry| &entry.aliases), Format::Hcl).is_empty()
    }

    /// `existing` and every wanted constraint that it lacks.
    fn constraint(&self, existing: Option<&str>) -> Option<String> {
        let mut all: Vec<&str> = existing.into_iter().collect();
        let squeeze = |text: &str| text.replace(' ', "");
        for part in
            self.versions.iter().flat_map(|version| version.split(',')).map(str::trim).filter(|part| !part.is_empty())
        {
            if !all.iter().flat_map(|known| known.split(',')).any(|known| squeeze(known) == squeeze(part)) {
                all.push(part);
            }
        }
        (!all.is_empty()).then(|| all.join(", "))
    }

    fn members(&self, name: &str, version: Option<&str>, format: Format) -> Vec<(&'static str, String)> {
        let source = self.source.clone().unwrap_or_else(|| ProviderSource::implied(name).to_string());
        let aliases = match self.alias_list(name, &[], format) {
            list if list.iter().any(|alias| alias.contains('\n')) => Some(format!("[\n{},\n]", list.join(",\n"))),
            list => (!list.is_empty()).then(|| format!("[{}]", list.join(", "))),
        };
        let version = self.constraint(version).map(|version| string(&version, format));
        let members =
            [("source", Some(string(&source, format))), ("version", version), ("configuration_aliases", aliases)];
        members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    fn alias_list(&self, name: &str, present: &[crate::addr::ProviderRef], format: Format) -> Vec<String> {
        let missing =
            self.aliases.iter().filter(|(alias, _)| present.iter().all(|other| other.alias.as_ref() != Some(alias)));
        let written = missing.map(|(alias, comments)| match format {
            Format::Hcl => [&comments[..], &[format!("{name}.{alias}")]].concat().join("\n"),
            Format::Json => string(&format!("{name}.{alias}"), format),
        });
        written.collect()
    }

    fn object(&self, name: &str, version: Option<&str>, format: Format) -> String {
        let members = self.members(name, version, format).into_iter();
        match format {
            Format::Hcl => {
                format!(
                    "{{\n{}}}",
                    members.map(|(key, value)| self.line(key, &value, key == "version") + "\n").collect::<String>()
                )
            }
            Format::Json => format!(
                "{{{}}}",
                members.map(|(key, value)| format!("\"{key}\": {value}")).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    fn extend(&self, draft: &mut Draft<'_>, step: StepId, requirement: &Requirement) {
        let (file, value, name) = (&requirement.block.file, &requirement.entry.value, requirement.name.as_str());
        let version = requirement.version().and_then(|version| version.as_str());
        let is_object = matches!(value.kind, ExprKind::Object(_));
        if !is_object && (self.source.is_some() || !self.aliases.is_empty()) {
            let object = self.object(name, version, file.format);
            let laid_out = if file.format == Format::Hcl {
                hcl::nested(&file.source, value.span.start(), &object)
            } else {
                object
            };
            return draft.edit(step, file, [Edit::replace(value.span, laid_out)]);
        }
        if let Some((written, wanted)) =
            requirement.version().zip(self.constraint(version)).filter(|(_, wanted)| Some(wanted.as_str()) != version)
        {
            draft.edit(step, file, [Edit::replace(written.span, string(&wanted, file.format))]);
        }
        if version.is_some() && file.format == Format::Hcl {
            let mut comments = self.version_comments.clone();
            comments.retain(|comment| !file.source.text.contains(comment.as_str()));
            let above_version =
                value.member("version").and_then(|it| hcl::add_comments(&file.source, it.span(), &comments));
            let edit = above_version.or_else(|| hcl::add_comments(&file.source, requirement.entry.span(), &comments));
            draft.edit(step, file, edit);
        }
        let aliases = self.alias_list(name, &requirement.aliases, file.format);
        if let Some(list) =
            value.member("configuration_aliases").map(|member| &member.value).filter(|_| !aliases.is_empty())
        {
            let last = list.children().last().map(|(last, _)| last.span);
            match file.format {
                Format::Hcl => draft.edit(step, file, [hcl::add_elements(&file.source, list.span, last, &aliases)]),
                Format::Json => aliases.into_iter().for_each(|alias| draft.set_json(step, file, list.span, &[], alias)),
            }
        }
        let ExprKind::Object(present) = &value.kind else { return };
        let is_wanted = |key: &str| value.member(key).is_none() && (key != "source" || self.source.is_some());
        let missing = self.members(name, None, file.format).into_iter().filter(|(key, _)| is_wanted(key));
        if file.format == Format::Json {
            return missing.for_each(|(key, member)| draft.set_json(step, file, value.span, &[key], member));
        }
        let missing: Vec<String> = missing.map(|(key, member)| self.line(key, &member, key == "version")).collect();
        if missing.iter().any(|line| line.contains('\n')) && !file.source[value.span].contains('\n') {
            let opened = hcl::add_items(&file.source, value.span, Position::Last, &missing.join("\n"));
            draft.edit(step, file, opened);
        } else if !missing.is_empty() {
            draft.edit(
                step,
                file,
                hcl::add_members(&file.source, value.span, present.last().map(|last| last.span()), &missing),
            );
        }
    }
}

fn string(text: &str, format: Format) -> String {
    if format == Format::Json { serde_json::Value::from(text).to_string() } else { quote(text) }
}

impl Requirements {
    pub fn write(self, draft: &mut Draft<'_>, folder: FolderId) {
        let (Self(step, wanted), module) = (self, &draft.project.folder(folder).module);
        let generated = module.settings.iter().filter(|parent| parent.file.generator == Some("Terragrunt"));
        let mut holders =
            generated.flat_map(|parent| parent.body.blocks_of("required_providers").map(move |block| (parent, block)));
        if let Some((parent, block)) = holders.next() {
            let lacking = wanted.iter().find(|(name, wanted)| !wanted.is_met(module, name));
            let Some((name, wanted)) = lacking else { return };
            let entry =
                wanted.members(name, None, Format::Hcl).into_iter().map(|(key, value)| format!("{key} = {value}"));
            let summary = format!(
                "{} needs {name} in required_providers, which Terragrunt generates",
                draft.project.show_folder(folder)
            );
            let blocker = Diagnostic::new(Code::Generated, summary)
                .at(parent.file.at(block.header()))
                .why("A folder can have only one required_providers block, and an edit to a generated one would be lost.")
                .next(format!("Add `{name} = {{ {} }}` to it for every unit, then plan again.", entry.collect::<Vec<_>>().join(", ")));
            let subjects = draft.step_mut(step).subjects.clone();
            return subjects.into_iter().for_each(|subject| draft.refuse(subject, blocker.clone()));
        }
        let mut new = Vec::new();
        for (name, wanted) in &wanted {
            // An override replaces a whole entry, so each entry of that name needs the change.
            let existing = || module.requirements.iter().filter(|requirement| requirement.name == *name);
            existing().for_each(|requirement| wanted.extend(draft, step, requirement));
            if existing().all(|requirement| requirement.block.is_override) {
                new.push((name.as_str(), wanted));
            }
        }
        if new.is_empty() {
            return;
        }
        let ordinary = || module.settings.iter().filter(|block| !block.is_override);
        let holder = ordinary().find_map(|parent| Some((parent, parent.body.blocks_of("required_providers").next()?)));
        let own = || ordinary().filter(|block| draft.is_own(folder, &block.file));
        let parent = own().find(|block| block.body.value("required_version").is_some()).or_else(|| own().next());
        let json = module.files().next().filter(|_| module.files().all(|file| file.format == Format::Json));
        let target = draft.project.target_of(folder);
        let lines = new
            .iter()
            .map(|(name, wanted)| wanted.line(name, &wanted.value(name, target, Format::Hcl), !target.has_sources()));
        let lines = lines.collect::<Vec<_>>().join("\n");
        let objects = new.iter().map(|(name, wanted)| (*name, wanted.value(name, target, Format::Json)));
        match (holder, parent, json) {
            (Some((parent, block)), ..) if parent.file.format == Format::Json => {
                objects.for_each(|(name, object)| draft.set_json(step, &parent.file, block.braces, &[name], object));
            }
            (Some((parent, block)), ..) => draft.edit(
                step,
                &parent.file,
                hcl::add_items(&parent.file.source, block.braces, Position::Last, &lines),
            ),
            (None, Some(parent), _) if parent.file.format == Format::Json => {
                objects.for_each(|(name, object)| {
                    draft.set_json(step, &parent.file, parent.braces, &["required_providers", name], object)
                });
            }
            (None, Some(parent), _) => {
                let block = format!("\nrequired_providers {{\n{lines}\n}}");
                draft.edit(
                    step,
                    &parent.file,
                    hcl::add_items(&parent.file.source, parent.braces, Position::Last, &block),
                );
            }
            (None, None, Some(near)) => {
                objects.for_each(|(name, object)| {
                    draft.add_json(step, folder, near, &["terraform", "required_providers", name], object)
                });
            }
            (None, None, None) => {
                let block = format!("terraform {{\nrequired_providers {{\n{lines}\n}}\n}}");
                match draft.emptied(folder) {
                    Some(file) => draft.append(step, file, &block),
                    None => draft.append_to(step, folder, "versions", &block),
                }
            }
        }
    }
}
