//! Edits the values in a root's `.tfvars` files and Terragrunt inputs, in HCL and in JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::FileEdit;
use super::draft::hcl::Style;
use super::draft::{Draft, Entries, StepId};
use super::expression::{self, respell};
use crate::addr::Name;
use crate::config::{Format, Inputs};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::{self, Edit};
use crate::model::{Declarations, Node, Symbol};
use crate::source::Span;
use crate::syntax::{self, Attribute, json_edit};

/// Takes out the values of the root variables among `gone`.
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
    // A comment at the top, above several values with no line between them, is about the file.
    let is_under_header = |value: Span| {
        let next = file.values.get(1).filter(|_| file.values[0].span() == value);
        let is_at_top =
            source.text[..syntax::with_comments(source, value).start()].trim_start_matches('\u{feff}').is_empty();
        is_at_top && next.is_some_and(|next| source.text[value.end()..next.span().start()].matches('\n').count() == 1)
    };
    let with_comments = |value: Span| match Format::of(&source.path) {
        Format::Hcl if is_under_header(value) => value,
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

/// A value that goes to another file.
pub struct Addition<'a> {
    pub inputs: &'a Inputs,
    pub value: &'a Attribute,
    /// In the destination.
    pub name: &'a Name,
}

/// The file at `path` with `additions`, of which there is at least one. `existing` is that file, if it is there.
pub fn with_added(existing: Option<&Inputs>, path: PathBuf, mut additions: Vec<Addition<'_>>) -> FileEdit {
    additions.sort_by_key(|addition| addition.value.name_span);
    let old = existing.map_or("", |inputs| inputs.source.text.as_str());
    let new = match Format::of(&path) {
        Format::Json => json_with(if old.is_empty() { "{\n}\n" } else { old }, &additions),
        Format::Hcl => hcl_with(old, Style::of(&existing.unwrap_or(additions[0].inputs).source), &additions),
    };
    match existing {
        Some(inputs) => FileEdit::realigned(&inputs.source, vec![Edit::replace(Span::new(0, old.len()), new)]),
        None if Format::of(&path) == Format::Hcl => {
            FileEdit { path, base: None, edits: vec![Edit::insert(0, syntax::tidy(&new, "  "))] }
        }
        None => FileEdit { path, base: None, edits: vec![Edit::insert(0, new)] },
    }
}

fn json_with(text: &str, additions: &[Addition<'_>]) -> String {
    let member = |it: &Addition<'_>| {
        (Span::default(), vec![it.name.to_string()], it.inputs.source[it.value.value.span].to_owned())
    };
    let edits = json_edit::change(text, &[], &additions.iter().map(member).collect::<Vec<_>>());
    edit::apply(text, &edits).unwrap_or_else(|_| text.to_owned())
}

fn hcl_with(text: &str, style: Style, additions: &[Addition<'_>]) -> String {
    let mut text = text.to_owned();
    for addition in additions {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let added = format!("{gap}{}\n", addition.line());
        text += &added.replace("\r\n", "\n").replace('\n', style.newline);
    }
    text
}

impl Addition<'_> {
    /// In HCL, under its new name and with its comments.
    pub fn line(&self) -> String {
        let (source, value) = (&self.inputs.source, self.value);
        if Format::of(&source.path) == Format::Json {
            return format!("{} = {}", self.name, expression::printed(&value.value));
        }
        let renamed = respell(source, value.name_span, &value.name, self.name);
        edit::splice(&source.text, syntax::with_comments(source, value.span()), [&renamed]).unwrap_or_default()
    }
}

/// The same value under the new name, above the one that others still need.
pub fn copy(inputs: &Inputs, value: &Attribute, name: &str) -> Edit {
    let source = &inputs.source;
    let renamed = respell(source, value.name_span, &value.name, name);
    let text = edit::splice(&source.text, value.span(), [&renamed]).unwrap_or_default();
    let start = value.span().start();
    let margin = &source.text[source.line_start(start)..start];
    let newline = Style::of(source).newline;
    let comma = if Format::of(&source.path) == Format::Json { "," } else { "" };
    let gap = if margin.trim().is_empty() { format!("{comma}{newline}{margin}") } else { ", ".to_owned() };
    Edit::insert(start, format!("{text}{gap}"))
}
