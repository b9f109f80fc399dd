//! Changes to meta-arguments, made once the blocks are where they will stay.

use std::collections::BTreeMap;

use crate::addr::{Mode, ProviderRef, Target};
use crate::config::{Declared, Format};
use crate::edit::Edit;
use crate::model::{FolderId, Symbol};
use crate::rewrite::draft::hcl::{self, Position};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::{Job, Stop, expression};
use crate::syntax::ExprKind;

#[derive(Default)]
pub struct Adjustments {
    /// The configuration that a resource is to ask for.
    pub providers: Vec<(FolderId, Symbol, ProviderRef)>,
    /// For a call: an entry of its `providers` map.
    pub passed: Vec<(FolderId, Symbol, ProviderRef, ProviderRef)>,
    /// More entries for a block's `depends_on`.
    waits: BTreeMap<(FolderId, Symbol), Vec<String>>,
}

impl Adjustments {
    pub fn wait(&mut self, folder: FolderId, block: Symbol, entries: &[String]) {
        let known = self.waits.entry((folder, block)).or_default();
        for entry in entries {
            if !known.contains(entry) {
                known.push(entry.clone());
            }
        }
    }

    pub fn make(self, job: &mut Job<'_>) -> Result<(), Stop> {
        job.edit(|draft, step| {
            let project = draft.project;
            for (folder, symbol, reference) in &self.providers {
                if let Some(block) = symbol.block_in(&project.folder(*folder).module) {
                    let value = address(project.target_of(*folder), block.base(), &reference.to_string());
                    set_provider(draft, step, block.base(), reference, value);
                }
            }
            for (folder, symbol, slot, value) in &self.passed {
                if let Some(call) = project.folder(*folder).module.call(symbol.name()) {
                    draft.pass(step, *folder, call, slot, &value.to_string());
                }
            }
            Ok(())
        })?;
        job.edit(|draft, step| {
            for ((folder, symbol), entries) in &self.waits {
                if let Some(block) = symbol.block_in(&draft.project.folder(*folder).module) {
                    add_dependencies(draft, step, draft.project.target_of(*folder), block.base(), entries);
                }
            }
            Ok(())
        })
    }
}

/// 0.11 has addresses in quotes, as JSON does.
fn address(target: Target, block: &Declared, text: &str) -> String {
    expression::quoted_for(if target.has_expressions() { block.file.format } else { Format::Json }, text)
}

fn set_provider(draft: &mut Draft<'_>, step: StepId, block: &Declared, reference: &ProviderRef, value: String) {
    let implied = Mode::of_keyword(&block.kind).and(block.label(0).split('_').next());
    let is_implied = reference.is_default() && implied == Some(&reference.name);
    let file = &block.file;
    match block.body.attribute("provider") {
        Some(argument) if is_implied => draft.remove_item(step, file, argument.span()),
        Some(argument) => draft.edit(step, file, [Edit::replace(argument.value.span, value)]),
        None if is_implied => {}
        None if file.format == Format::Json => draft.set_json(step, file, block.braces, &["provider"], value),
        None => {
            let edits = hcl::add_items(&file.source, block.braces, Position::First, &format!("provider = {value}\n"));
            draft.edit(step, file, edits);
        }
    }
}

fn add_dependencies(draft: &mut Draft<'_>, step: StepId, target: Target, block: &Declared, entries: &[String]) {
    let file = &block.file;
    let list = block.body.value("depends_on").filter(|list| matches!(list.kind, ExprKind::Tuple(_)));
    let present = list.map(|list| list.children()).unwrap_or_default();
    let is_new = |entry: &&String| {
        present.iter().all(|(other, _)| other.as_str() != Some(entry) && expression::printed(other) != **entry)
    };
    let entries: Vec<String> = entries.iter().filter(is_new).map(|entry| address(target, block, entry)).collect();
    let last = present.last().map(|(last, _)| last.span);
    match (list, file.format) {
        _ if entries.is_empty() => {}
        (Some(list), Format::Hcl) => {
            draft.edit(step, file, [hcl::add_elements(&file.source, list.span, last, &entries)])
        }
        (Some(list), Format::Json) => {
            for entry in entries {
                draft.set_json(step, file, list.span, &[], entry);
            }
        }
        (None, Format::Hcl) => {
            let line = format!("\ndepends_on = {}", list_of(&entries));
            draft.edit(step, file, hcl::add_items(&file.source, block.braces, Position::Last, &line));
        }
        (None, Format::Json) => {
            draft.set_json(step, file, block.braces, &["depends_on"], format!("[{}]", entries.join(", ")))
        }
    }
}

fn list_of(entries: &[String]) -> String {
    if entries.len() > 2 { format!("[\n{},\n]", entries.join(",\n")) } else { format!("[{}]", entries.join(", ")) }
}
