//! What reads an output: the module's callers, and for a root the `terraform_remote_state` of other roots and the
//! `dependency` blocks of Terragrunt units.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::rename::{Edits, Names};
use crate::addr::Name;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::Edit;
use crate::eval::readers;
use crate::model::deployments::dependencies;
use crate::model::{FolderId, Match, Node, Project, Renamed, Role, Symbol, Use, references};
use crate::rewrite::expression::respell;
use crate::rewrite::{FileEdit, Job, Stop};
use crate::source::{Location, Source, Span};
use crate::syntax::{Expr, ExprKind, Step};

pub fn readers<'p>(
    job: &mut Job<'_>,
    project: &'p Project,
    folders: &BTreeMap<FolderId, Names>,
) -> Result<Edits<'p>, Stop> {
    let mut edits = Edits::new();
    for (&folder, names) in folders {
        callers(project, folder, names, &mut edits);
        let Some(top) = project.root_at(folder) else { continue };
        for (old, new) in names {
            job.claim.outputs.push(Renamed { folder, from: old.name().into(), to: new.name().into() });
        }
        let known = edits.len();
        remote_readers(top, names, &mut edits)?;
        let has_dependents = dependency_readers(job, top, names)?;
        job.messages.push(unseen_users(top, names, has_dependents || edits.len() > known));
    }
    Ok(edits)
}

fn callers<'p>(project: &'p Project, folder: FolderId, names: &Names, edits: &mut Edits<'p>) {
    let calls = project.instances(folder).filter_map(Node::caller);
    let calls: BTreeSet<(FolderId, &Name)> = calls.map(|(parent, call)| (parent.folder_id(), &call.name)).collect();
    for (parent, name) in calls {
        let Some(call) = project.folder(parent).module.call(name) else { continue };
        let mut uses = references::in_tests(project, parent);
        let files = project.folder(parent).all_files().filter(|file| file.mentions(name));
        uses.extend(files.flat_map(references::in_file));
        for found in uses.iter().filter(|found| found.symbol == Symbol::Call(name.clone())) {
            let selected = match (found.role, found.output(call)) {
                (Role::Past, _) => Vec::new(),
                (Role::Target, _) => mocked(found),
                (_, Some(step)) => named(vec![step]),
                (_, None) if call.repetition().is_some() => named(references::selected_later(found)),
                (_, None) => Vec::new(),
            };
            for (old, span) in selected {
                if let Some(new) = names.get(&Symbol::Output(old.into())) {
                    edits.push((found.file, respell(&found.file.source, span, old, new.name())));
                }
            }
        }
    }
}

/// The keys of `outputs` in the `override_module` block of a test that `target` is in.
fn mocked<'m>(target: &Use<'m>) -> Vec<(&'m str, Span)> {
    let mut blocks = target.block.body.blocks.iter().chain([target.block]);
    let block = blocks.find(|block| block.kind == "override_module" && block.span.contains(target.span));
    let is_this_call = target.rest.iter().all(|step| step.key().is_some());
    match block.and_then(|block| block.body.value("outputs")) {
        Some(Expr { kind: ExprKind::Object(members), .. }) if is_this_call => {
            members.iter().filter_map(|member| Some((member.key.as_str()?, member.key.span))).collect()
        }
        _ => Vec::new(),
    }
}

fn remote_readers<'p>(top: Node<'p>, names: &Names, edits: &mut Edits<'p>) -> Result<(), Stop> {
    for (old, new) in names {
        for read in readers::reads(top, old.name()) {
            match (read.name, read.is_sure) {
                (Some(span), true) => edits.push((read.file, respell(&read.file.source, span, old.name(), new.name()))),
                _ => return Err(unsure("a terraform_remote_state", read.location, old, new).into()),
            }
        }
    }
    Ok(())
}

/// Renames the outputs in Terragrunt's `dependency` references and mocks. Gives whether there were any.
fn dependency_readers(job: &mut Job<'_>, top: Node<'_>, names: &Names) -> Result<bool, Stop> {
    let mut by_file: BTreeMap<&Path, (&Arc<Source>, Vec<Edit>)> = BTreeMap::new();
    for (old, new) in names {
        // A unit that takes all the outputs would start to use this one, and a mock of that name would be there twice.
        if let Some((read, _)) = dependencies::reads_of(top, new.name()).first().filter(|(_, it)| *it == Match::Sure) {
            return Err(super::taken(&format!("a Terragrunt dependency's {new}")).at(read.location()).into());
        }
        for (read, certainty) in dependencies::reads_of(top, old.name()) {
            if certainty != Match::Sure {
                return Err(unsure("a Terragrunt dependency", read.location(), old, new).into());
            }
            let source = &read.file.source;
            let edit = respell(source, read.span, old.name(), new.name());
            by_file.entry(&source.path).or_insert((source, Vec::new())).1.push(edit);
        }
    }
    let mut files: Vec<FileEdit> =
        by_file.into_values().map(|(source, edits)| FileEdit::realigned(source, edits)).collect();
    let has_readers = !files.is_empty();
    job.edit(|draft, step| {
        draft.step_mut(step).files.append(&mut files);
        Ok(has_readers)
    })
}

fn unsure(reader: &str, at: Location, old: &Symbol, new: &Symbol) -> Diagnostic {
    Diagnostic::new(Code::CannotMove, format!("{reader} may read {old}"))
        .at(at)
        .why("The files do not show for sure which state it reads, or which outputs it takes.")
        .next(format!("Add {new} beside {old}, change its readers by hand, and then delete {old}."))
}

fn unseen_users(top: Node<'_>, names: &Names, has_readers: bool) -> Diagnostic {
    let mut next = "Update scripts and other repositories that read it.".to_owned();
    if has_readers {
        let root = top.project.show_folder(top.folder_id());
        next = format!("Apply {root} before the roots that read its state. {next}");
    }
    Diagnostic::new(Code::UnseenUsers, format!("{} may also be read where tfmigrate cannot see", list(names.keys())))
        .maybe_at(names.keys().next().and_then(|old| old.location_in(top.module())))
        .why("The state has the old name until the next apply, and only the new one after it.")
        .next(next)
}

fn named(steps: Vec<&Step>) -> Vec<(&str, Span)> {
    steps.into_iter().filter_map(|step| Some((step.name()?, step.span))).collect()
}
