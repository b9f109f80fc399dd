//! What sets a variable from outside: its callers' arguments, `.tfvars` files and Terragrunt's `inputs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::rename::{Edits, Names, respell};
use crate::config::{Format, InputKind, Inputs};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::{self, Edit};
use crate::model::{FolderId, Node, Project, Root, Symbol, TerragruntUnit};
use crate::proof::Renamed;
use crate::rewrite::{FileEdit, Job, Stop};
use crate::source::Span;
use crate::syntax::{self, Attribute};

pub fn users<'p>(
    job: &mut Job<'_>,
    project: &'p Project,
    folders: &BTreeMap<FolderId, Names>,
) -> Result<Edits<'p>, Stop> {
    let mut edits = Edits::new();
    for (&folder, names) in folders {
        for (file, call) in project.calls_of(folder) {
            for argument in &call.body.attributes {
                if let Some(new) = names.get(&Symbol::Variable(argument.name.clone())) {
                    edits.push((file, respell(&file.source, argument.name_span, &argument.name, new.name())));
                }
            }
        }
        let Some(top) = project.root_at(folder) else { continue };
        for (old, new) in names {
            job.claim.variables.push(Renamed { folder, from: old.name().into(), to: new.name().into() });
            for unit in &top.root().units {
                check_unit(top, unit, old)?;
            }
        }
        job.messages.push(unseen_users(top, names));
    }
    Ok(edits)
}

fn unseen_users(top: Node<'_>, names: &Names) -> Diagnostic {
    let environment = list(names.keys().map(|old| format!("TF_VAR_{}", old.name())));
    Diagnostic::new(Code::UnseenUsers, format!("{} may also be set where tfmigrate cannot see", list(names.keys())))
        .maybe_at(names.keys().next().and_then(|old| old.location_in(top.module())))
        .why("The engine ignores an environment variable with the old name, and takes the default in its place.")
        .next(format!("Rename {environment}, `-var` flags, workspace variables and callers in other repositories."))
}

/// `inputs` that are computed can set the variable with nothing to show it, unless the unit's own `inputs` win.
fn check_unit(top: Node<'_>, unit: &TerragruntUnit, old: &Symbol) -> Result<(), Stop> {
    let sets_it = |inputs: &&Arc<Inputs>| inputs.kind != InputKind::OnRequest && inputs.value(old.name()).is_some();
    let deciding = unit.inputs.iter().rfind(|inputs| !inputs.is_complete || sets_it(inputs));
    let Some(computed) = deciding.filter(|inputs| !inputs.is_complete && !sets_it(inputs)) else { return Ok(()) };
    let paths = &top.project.paths;
    let blocker = Diagnostic::new(Code::Terragrunt, format!("the unit {} may set {old}", paths.show(&unit.dir)))
        .in_file(&computed.source.path)
        .why("Some of its inputs are computed, and Terragrunt would go on giving that one its old name.")
        .next(format!("Set `{}` by name in the unit's own `inputs`, then run this again.", old.name()));
    Err(blocker.into())
}

fn files_of(root: &Root) -> impl Iterator<Item = &Arc<Inputs>> {
    root.inputs.iter().chain(root.units.iter().flat_map(|unit| &unit.inputs))
}

/// Renames the values that the roots among `folders` are given.
pub fn inputs(job: &mut Job<'_>, project: &Project, folders: &BTreeMap<FolderId, Names>) -> Result<(), Stop> {
    let mut files = Vec::new();
    let mut seen = BTreeSet::<&Path>::new();
    for (&folder, names) in folders {
        let Some(top) = project.root_at(folder) else { continue };
        for inputs in files_of(top.root()).filter(|inputs| seen.insert(&inputs.source.path)) {
            let has_file = |other: &Node<'_>| files_of(other.root()).any(|it| it.source.path == inputs.source.path);
            let others: Vec<Node<'_>> =
                project.tops().filter(|other| !folders.contains_key(&other.folder_id())).filter(has_file).collect();
            let edits = edits(inputs, names, &others)?;
            if !edits.is_empty() {
                let base = Some(Arc::clone(&inputs.source));
                files.push(FileEdit { path: inputs.source.path.clone(), base, edits: realigned(inputs, edits) });
            }
        }
    }
    job.edit(|draft, step| {
        draft.step_mut(step).files.append(&mut files);
        Ok(())
    })
}

/// `others` are the roots that read the same file and keep their variables.
fn edits(inputs: &Inputs, names: &Names, others: &[Node<'_>]) -> Result<Vec<Edit>, Stop> {
    let mut edits = Vec::new();
    let is_declared = |symbol: &Symbol| others.iter().any(|other| symbol.is_declared_in(other.module()));
    for (old, new) in names {
        let unread = !inputs.is_complete && inputs.kind != InputKind::Terragrunt;
        if unread && inputs.value(old.name()).is_none() && inputs.source.text.contains(old.name()) {
            let blocker = Diagnostic::new(Code::CannotMove, format!("a file that could not be read may set {old}"))
                .in_file(&inputs.source.path)
                .why("It would go on using the old name.")
                .next("Correct the file, then run this again.");
            return Err(blocker.into());
        }
        if let Some(value) = inputs.values.iter().find(|value| value.name == new.name()) {
            return Err(super::taken(&format!("a value for {new}")).at(inputs.source.at(value.name_span)).into());
        }
        for value in inputs.values.iter().filter(|value| value.name == old.name()) {
            if is_declared(new) {
                let taken = super::taken(&format!("{new} of another root that reads this file"));
                return Err(taken.at(inputs.source.at(value.name_span)).into());
            }
            edits.push(match is_declared(old) {
                true => copy(inputs, value, new.name()),
                false => respell(&inputs.source, value.name_span, old.name(), new.name()),
            });
        }
    }
    Ok(edits)
}

/// The same value under the new name, above the one that other roots still need.
fn copy(inputs: &Inputs, value: &Attribute, name: &str) -> Edit {
    let source = &inputs.source;
    let renamed = respell(source, value.name_span, &value.name, name);
    let text = edit::splice(&source.text, value.span(), [&renamed]).unwrap_or_default();
    let start = value.span().start();
    let margin = &source.text[source.line_start(start)..start];
    let newline = crate::rewrite::draft::hcl::Style::of(source).newline;
    let comma = if Format::of(&source.path) == Format::Json { "," } else { "" };
    let gap = if margin.trim().is_empty() { format!("{comma}{newline}{margin}") } else { ", ".to_owned() };
    Edit::insert(start, format!("{text}{gap}"))
}

/// A file that `terraform fmt` would leave alone stays so.
fn realigned(inputs: &Inputs, edits: Vec<Edit>) -> Vec<Edit> {
    let text = &inputs.source.text;
    if Format::of(&inputs.source.path) == Format::Json || syntax::tidy(text, "  ") != *text {
        return edits;
    }
    match edit::apply(text, &edits) {
        Ok(edited) => vec![Edit::replace(Span::new(0, text.len()), syntax::tidy(&edited, "  "))],
        Err(_) => edits,
    }
}
