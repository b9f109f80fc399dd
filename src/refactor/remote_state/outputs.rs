//! From 0.12 on, another root's outputs are under `.outputs`.

use std::collections::BTreeMap;

use super::{KIND, blocks, declares};
use crate::addr::Name;
use crate::config::{ConfigFile, Module};
use crate::edit::Edit;
use crate::syntax::{Reference, StepKind};

/// The data source's own attributes. 0.11 also has `count`.
const OWN: &[&str] = &["id", "backend", "config", "count", "defaults", "environment", "outputs", "workspace"];

/// Each data source, with the argument that repeats it.
pub(super) type Repeated = BTreeMap<Name, Option<&'static str>>;

pub(super) fn repeated(module: &Module) -> Repeated {
    let mut all = Repeated::new();
    for block in module.files().filter(|file| declares(file)).flat_map(|file| blocks(file)) {
        let argument = ["count", "for_each"].into_iter().find(|name| block.body.value(name).is_some());
        let known = all.entry(block.label(1).into()).or_default();
        *known = known.or(argument);
    }
    all
}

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

pub(super) fn insert(file: &ConfigFile, repeated: &Repeated, edits: &mut Vec<Edit>) {
    for block in &file.document().body.blocks {
        let references = block.references().into_iter().filter(|(argument, _)| *argument != "depends_on");
        edits.extend(references.filter_map(|(_, reference)| edit(file, reference, repeated)));
    }
}

fn edit(file: &ConfigFile, reference: Reference<'_>, repeated: &Repeated) -> Option<Edit> {
    let repetition = *repeated.get(reference.name(1).filter(|_| reference.is("data", KIND))?)?;
    let first = reference.steps.get(2)?;
    let (step, text) = match (repetition, &first.kind) {
        // 0.11 takes the one instance of a `count` without an index.
        (Some("count"), StepKind::Attribute(_)) => (first, "[0].outputs"),
        (Some(_), _) | (None, StepKind::AttributeSplat | StepKind::FullSplat) => (reference.steps.get(3)?, ".outputs"),
        (None, _) => (first, ".outputs"),
    };
    // Inside a JSON string with escapes, a span need not be exact.
    let is_exact = file.source.text.get(step.span.range()).is_some_and(|text| text.starts_with(['.', '[']));
    (is_exact && !OWN.contains(&step.name()?)).then(|| Edit::insert(step.span.start(), text))
}
