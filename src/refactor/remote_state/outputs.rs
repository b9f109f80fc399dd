//! From 0.12 on, another root's outputs are under `.outputs`.

use std::sync::Arc;

use super::KIND;
use crate::addr::Target;
use crate::config::{ConfigFile, Repetition};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::eval::readers::{self, Reading};
use crate::model::{Node, Role, Symbol, Use, references};

/// The text after each `terraform_remote_state.NAME` and its index.
fn continuations(text: &str) -> impl Iterator<Item = &str> {
    memchr::memmem::find_iter(text.as_bytes(), KIND).filter_map(|start| {
        let rest = text[start + KIND.len()..].strip_prefix('.')?;
        let rest = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_-".contains(c));
        let after_index = rest.strip_prefix('[').and_then(|key| key.split_once(']')).map(|(_, rest)| rest);
        Some(after_index.filter(|rest| rest.starts_with(".outputs")).unwrap_or(rest))
    })
}

fn starts_with_outputs(rest: &str) -> bool {
    rest.strip_prefix(".outputs")
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || "_-".contains(c)))
}

pub(super) fn are_read(text: &str) -> bool {
    continuations(text).any(starts_with_outputs)
}

pub(super) fn may_be_skipped(text: &str) -> bool {
    continuations(text).any(|rest| rest.starts_with(['.', '[']) && !starts_with_outputs(rest))
}

/// Returns the blockers.
pub(super) fn insert(node: Node<'_>, file: &Arc<ConfigFile>, edits: &mut Vec<Edit>) -> Vec<Diagnostic> {
    let mut blockers = Vec::new();
    for found in references::in_file(file).into_iter().filter(|found| found.role == Role::Value) {
        match edit(node, &found) {
            Some((Reading::Output, edit)) => edits.push(edit),
            Some((Reading::Either, _)) => blockers.push(ambiguous(&found)),
            Some((Reading::Attribute, _)) | None => {}
        }
    }
    blockers
}

/// What a reference reads, and the edit that it needs if that is an output.
fn edit(node: Node<'_>, found: &Use<'_>) -> Option<(Reading, Edit)> {
    let Symbol::Resource(addr) = &found.symbol else { return None };
    if !addr.is_remote_state() {
        return None;
    }
    let repetition = node.module().repetition_of(addr)?;
    let position = readers::attribute_position(repetition, found.rest);
    let step = found.rest.get(position)?;
    // Inside a JSON string with escapes, a span need not be exact.
    if !found.file.source.text.get(step.span.range())?.starts_with(['.', '[']) {
        return None;
    }
    let engine = if node.root().is_leaving_0_11() { Target::OLDEST } else { node.target() };
    let text = if position == 0 && repetition == Repetition::Count { "[0].outputs" } else { ".outputs" };
    Some((readers::reading(node, addr, step.name()?, engine), Edit::insert(step.span.start(), text)))
}

fn ambiguous(found: &Use<'_>) -> Diagnostic {
    Diagnostic::new(
        Code::AmbiguousOutput,
        format!("this could be an output that {} reads, or its own attribute", found.symbol),
    )
    .at(found.location())
    .why("On 0.11 an output of this name wins, and later the attribute does. The root that it reads was not found.")
    .next("For the output, put `.outputs` before the name. For the attribute, write its value here. Then plan again.")
}
