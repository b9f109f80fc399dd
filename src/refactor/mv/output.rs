//! What reads an output: the module's callers, and for a root the `terraform_remote_state` of other roots and the
//! `dependency` blocks of Terragrunt units.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::rename::{Edits, Names};
use crate::config::history;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::Edit;
use crate::eval::output_readers::OutputReaders;
use crate::model::selections::{Selected, Selections};
use crate::model::{FolderId, Match, Node, Project, Renamed, Role, Symbol, references, test_files};
use crate::rewrite::expression::respell;
use crate::rewrite::{FileEdit, Job, Stop};
use crate::source::{Location, Source};

/// For each of Terragrunt's files.
type UnitEdits<'p> = BTreeMap<&'p Path, (&'p Arc<Source>, Vec<Edit>)>;

pub fn readers<'p>(
    job: &mut Job<'_>,
    project: &'p Project,
    folders: &BTreeMap<FolderId, Names>,
) -> Result<Edits<'p>, Stop> {
    let of_roots = folders.iter().filter(|(folder, _)| project.root_at(**folder).is_some());
    let outputs = of_roots.flat_map(|(_, names)| names).flat_map(|(old, new)| [old.name(), new.name()]);
    let readers = OutputReaders::new(project, &outputs.collect());
    let mut edits = Edits::new();
    let mut of_units = UnitEdits::new();
    let mut selections = Selections::new(project);
    for (&folder, names) in folders {
        edits.extend(callers(project, folder, names, &mut selections));
        mocks(project, folder, names, &mut edits);
        let Some(top) = project.root_at(folder) else { continue };
        for (old, new) in names {
            job.claim.outputs.push(Renamed { folder, from: old.name().into(), to: new.name().into() });
        }
        let known = edits.len();
        remote_readers(&readers, top, names, &mut edits)?;
        let has_dependents = dependency_readers(&readers, top, names, &mut of_units)?;
        job.messages.push(unseen_users(top, names, has_dependents || edits.len() > known));
    }
    job.edit(|draft, step| {
        let files = of_units.into_values().map(|(source, edits)| FileEdit::realigned(source, edits));
        draft.step_mut(step).files.extend(files);
        Ok(edits)
    })
}

fn callers<'p>(project: &'p Project, folder: FolderId, names: &Names, selections: &mut Selections<'p>) -> Edits<'p> {
    let mut selected = Vec::new();
    for (parent, call) in project.callers(folder) {
        for found in selections.uses_of(parent, &Symbol::Call(call.name.clone())) {
            let is_one_instance = match found.rest {
                [] => call.repetition().is_none(),
                [key] => call.repetition().is_some() && !key.is_splat(),
                _ => false,
            };
            let steps = match found.output(call) {
                Some(step) => vec![step],
                None if is_one_instance => {
                    selected.extend(selections.of(parent, &found, &[]).into_iter().map(|it| (it.at.file, it.selected)));
                    continue;
                }
                None => references::selected_later(&found),
            };
            for (name, span) in steps.into_iter().filter_map(|step| Some((step.name()?, step.span))) {
                selected.push((found.file, Selected::Named(name.into(), Some(span))));
            }
        }
    }
    let mut edits = Edits::new();
    for (file, selected) in selected {
        if let Selected::Named(old, Some(span)) = selected
            && let Some(new) = names.get(&Symbol::Output(old.clone()))
        {
            edits.push((file, respell(&file.source, span, &old, new.name())));
        }
    }
    edits
}

/// A test of any module above can give the outputs, in an `override_module` block.
fn mocks<'p>(project: &'p Project, folder: FolderId, names: &Names, edits: &mut Edits<'p>) {
    let above = project.instances(folder).flat_map(|node| node.lineage().skip(1));
    let tested = above.filter(|node| !project.testers(node.folder_id()).is_empty());
    for (_, node) in tested.map(|node| (node.folder_id(), node)).collect::<BTreeMap<_, _>>() {
        for target in references::in_tests(project, node.folder_id()).iter().filter(|it| it.role == Role::Target) {
            let call = history::address(target.expr).filter(|address| address.resource.is_none());
            if call.and_then(|call| node.find(&call.module.path())).is_none_or(|it| it.folder_id() != folder) {
                continue;
            }
            for member in test_files::mocked_outputs(target).unwrap_or_default() {
                let Some(old) = member.key.as_str() else { continue };
                if let Some(new) = names.get(&Symbol::Output(old.into())) {
                    edits.push((target.file, respell(&target.file.source, member.key.span, old, new.name())));
                }
            }
        }
    }
}

fn remote_readers<'p>(
    readers: &OutputReaders<'p>,
    top: Node<'p>,
    names: &Names,
    edits: &mut Edits<'p>,
) -> Result<(), Stop> {
    for (old, new) in names {
        for read in readers.of_roots(top, old.name()) {
            match (read.name, read.is_sure) {
                (Some(span), true) => edits.push((read.file, respell(&read.file.source, span, old.name(), new.name()))),
                _ => return Err(unsure("a terraform_remote_state", read.location, old, new).into()),
            }
        }
    }
    Ok(())
}

/// Renames the outputs in Terragrunt's `dependency` references and mocks. Gives whether there were any.
fn dependency_readers<'p>(
    readers: &OutputReaders<'p>,
    top: Node<'_>,
    names: &Names,
    by_file: &mut UnitEdits<'p>,
) -> Result<bool, Stop> {
    let mut has_readers = false;
    for (old, new) in names {
        // A unit that takes all the outputs would start to use this one, and a mock of that name would be there twice.
        if let Some((read, _)) = readers.of_units.of(top, new.name()).first().filter(|(_, it)| *it == Match::Sure) {
            return Err(super::taken(&format!("a Terragrunt dependency's {new}")).at(read.location()).into());
        }
        for (read, certainty) in readers.of_units.of(top, old.name()) {
            if certainty != Match::Sure {
                return Err(unsure("a Terragrunt dependency", read.location(), old, new).into());
            }
            let source = &read.file.source;
            let edit = respell(source, read.span, old.name(), new.name());
            by_file.entry(&source.path).or_insert((source, Vec::new())).1.push(edit);
            has_readers = true;
        }
    }
    Ok(has_readers)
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
