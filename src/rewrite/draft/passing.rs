//! Entries of a call's `providers` map.

use std::collections::BTreeMap;

use super::hcl::{self, Position};
use super::{Draft, StepId};
use crate::addr::{ProviderRef, Target};
use crate::config::{Call, Declared, Format, Passed};
use crate::edit::Edit;
use crate::model::FolderId;

pub(super) struct Passing<'p> {
    step: StepId,
    block: &'p Declared,
    target: Target,
    entries: BTreeMap<ProviderRef, String>,
}

impl<'p> Draft<'p> {
    /// Has `call`, of `folder`, pass `value` as the module's `slot`, with and without its override files.
    pub fn pass(&mut self, step: StepId, folder: FolderId, call: &'p Call, slot: &ProviderRef, value: &str) {
        let has_map = |part: &&Declared| matches!(Passed::read(part), Ok(Some(_)));
        for block in [call.block.base()].into_iter().chain(call.block.parts()[1..].iter().filter(has_map)) {
            let target = self.project.target_of(folder);
            let new = || Passing { step, block, target, entries: BTreeMap::new() };
            let passing = self.passing.entry((block.file.source.path.clone().into(), block.span)).or_insert_with(new);
            passing.target = passing.target.min(target);
            passing.entries.insert(slot.clone(), value.to_owned());
        }
    }
}

/// What a [`Passing`] changes in its call.
pub(super) struct MapChange<'p> {
    step: StepId,
    block: &'p Declared,
    edits: Vec<Edit>,
    /// For a JSON file: each new key, and its value.
    members: Vec<(String, String)>,
}

impl MapChange<'_> {
    pub fn write(self, draft: &mut Draft<'_>) {
        let Self { step, block, edits, members } = self;
        if !edits.is_empty() {
            draft.edit(step, &block.file, edits);
        }
        for (key, value) in members {
            draft.set_json(step, &block.file, block.braces, &["providers", &key], value);
        }
    }
}

impl<'p> Passing<'p> {
    pub fn change(self) -> MapChange<'p> {
        let Self { step, block, target, entries } = self;
        let mut change = MapChange { step, block, edits: Vec::new(), members: Vec::new() };
        let (file, map) = (&block.file, Passed::read(block).ok().flatten());
        let is_quoted = file.format == Format::Json || !target.has_expressions();
        let written = |text: &str| if is_quoted { format!("\"{text}\"") } else { text.to_owned() };
        let mut added = Vec::new();
        for (slot, value) in entries {
            match map.iter().flat_map(|(_, passed)| passed).rfind(|passed| passed.child.reference == slot) {
                Some(passed) if passed.parent.key.is_none() && passed.parent.reference.to_string() == value => {}
                Some(passed) => change.edits.push(Edit::replace(passed.parent.span, written(&value))),
                None if file.format == Format::Json => change.members.push((slot.to_string(), written(&value))),
                None if slot.is_default() => added.push(format!("{slot} = {}", written(&value))),
                None => added.push(format!("{} = {}", written(&slot.to_string()), written(&value))),
            }
        }
        if added.is_empty() {
            return change;
        }
        let edits = match &map {
            Some((braces, passed)) => hcl::add_members(
                &file.source,
                *braces,
                passed.last().map(|last| last.child.span.to(last.parent.span)),
                &added,
            ),
            None => hcl::add_items(
                &file.source,
                block.braces,
                Position::Last,
                &format!("\nproviders = {{\n{}\n}}", added.join("\n")),
            ),
        };
        change.edits.extend(edits);
        change
    }
}
