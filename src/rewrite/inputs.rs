//! Takes the values of a root's deleted variables out of its `.tfvars` files and its Terragrunt inputs.

use std::collections::BTreeMap;
use std::path::Path;

use super::FileEdit;
use super::draft::{Draft, Entries, StepId};
use crate::config::{Format, Inputs};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::{self, Edit};
use crate::model::{Declarations, Node, Symbol};
use crate::source::Span;
use crate::syntax::{self, Attribute};

pub(super) fn remove(draft: &mut Draft<'_>, step: StepId, gone: &Declarations) {
    let project = draft.project;
    let is_input =
        |(folder, symbol): &(_, Symbol)| matches!(symbol, Symbol::Variable(_)) && project.root_at(*folder).is_some();
    if !gone.iter().any(is_input) {
        return;
    }
    let mut values: BTreeMap<&Path, (Vec<&Inputs>, BTreeMap<Span, Symbol>)> = BTreeMap::new();
    for top in project.selected() {
        let is_gone = |variable: &Symbol| gone.contains(&(top.folder_id(), variable.clone()));
        let variables: Vec<Symbol> =
            top.module().variables.keys().cloned().map(Symbol::Variable).filter(is_gone).collect();
        if variables.is_empty() {
            continue;
        }
        draft.report(unseen_users(top, &variables));
        for file in own_inputs(top) {
            let lines = file.values.iter().map(|value| (value.span(), Symbol::Variable(value.name.clone())));
            let known = values.entry(&file.source.path).or_default();
            known.0.push(file);
            known.1.extend(lines.filter(|(_, variable)| is_gone(variable)));
        }
    }
    // Another root that reads the file may still need the value.
    for top in project.tops() {
        for file in top.root().all_inputs() {
            let is_needed =
                |it: &Symbol| it.is_declared_in(top.module()) && !gone.contains(&(top.folder_id(), it.clone()));
            if let Some((_, lines)) = values.get_mut(file.source.path.as_path()) {
                lines.retain(|_, variable| !is_needed(variable));
            }
        }
    }
    for (readings, lines) in values.into_values().filter(|(_, lines)| !lines.is_empty()) {
        let source = &readings[0].source;
        let mut edits: Vec<Edit> =
            readings.iter().flat_map(|file| removals(file, |value| lines.contains_key(&value.span()))).collect();
        // Each root that reads the file asks for the same edits.
        edits.sort_by_key(|edit| edit.span);
        edits.dedup();
        let Ok(text) = edit::apply(&source.text, &edits) else { continue };
        let edit = Edit::replace(Span::new(0, source.text.len()), text);
        draft.step_mut(step).files.push(FileEdit::realigned(source, vec![edit]));
    }
}

/// A file that units include can also give its inputs to modules that are not here.
fn own_inputs(top: Node<'_>) -> Vec<&Inputs> {
    let root = top.root();
    let is_own = |file: &&Inputs| {
        root.inputs.iter().any(|own| std::ptr::eq(&**own, *file))
            || root.units.iter().any(|unit| file.source.path.parent() == Some(&unit.home))
    };
    root.all_inputs().filter(is_own).collect()
}

/// The edits that take the values which `goes` picks out of `file`, with their comments.
pub fn removals(file: &Inputs, goes: impl Fn(&Attribute) -> bool) -> Vec<Edit> {
    let source = &file.source;
    let with_comments = |value: Span| match Format::of(&source.path) {
        Format::Hcl => Span::new(syntax::with_comments(source, value).start(), value.end()),
        Format::Json => value,
    };
    Entries::new(file.values.iter().map(|value| (with_comments(value.span()), goes(value)))).edits(source)
}

fn unseen_users(top: Node<'_>, variables: &[Symbol]) -> Diagnostic {
    let root = top.project.paths.name(&top.module().dir);
    Diagnostic::new(Code::UnseenUsers, format!("{root} no longer takes {}", list(variables)))
        .in_file(&top.module().dir)
        .why("The engine rejects a `-var` flag for a variable that is not declared.")
        .next("Take any such flag out of scripts and pipelines.")
}
