//! What sets a variable from outside: its callers' arguments, `.tfvars` files and Terragrunt's `inputs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rename::{Edits, Names};
use crate::config::{InputKind, Inputs};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::Edit;
use crate::model::test_files::{self, TestFile};
use crate::model::{Deployment, FolderId, Given, Node, Project, Renamed, Symbol, TerragruntUnit};
use crate::rewrite::expression::{printed, respell};
use crate::rewrite::{FileEdit, Job, Stop, inputs};
use crate::source::Source;
use crate::syntax::Attribute;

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
        for test in test_files::running(project, folder) {
            check_test_file(project, &test, names, folders)?;
        }
        let Some(top) = project.root_at(folder) else { continue };
        for (old, new) in names {
            job.claim.variables.push(Renamed { folder, from: old.name().into(), to: new.name().into() });
        }
        for deployment in top.deployments() {
            check_deployment(&deployment, names)?;
        }
        job.messages.push(unseen_users(top, names));
    }
    Ok(edits)
}

/// The `variables` at the top of a test file go to each module that the file runs.
fn check_test_file(
    project: &Project,
    test: &TestFile<'_>,
    names: &Names,
    folders: &BTreeMap<FolderId, Names>,
) -> Result<(), Stop> {
    let new_names: BTreeSet<&Symbol> = names.values().collect();
    for value in test.shared_variables().flat_map(|block| &block.body.attributes) {
        let (old, at) = (Symbol::Variable(value.name.clone()), test.file.at(value.name_span));
        let Some(new) = names.get(&old) else {
            if new_names.contains(&old) {
                return Err(super::taken(&format!("a value for {old}")).at(at).into());
            }
            continue;
        };
        for other in test.others.iter().filter_map(|dir| project.folder_at(dir)) {
            let follows = folders.get(&other).and_then(|names| names.get(&old)) == Some(new);
            if !follows && [&old, new].iter().any(|it| it.is_declared_in(&project.folder(other).module)) {
                let summary = format!("this test also gives {old} to {}", project.show_folder(other));
                let blocker = Diagnostic::new(Code::CannotMove, summary)
                    .why("With the new name, that module would get other values.")
                    .next("Move the value into the `variables` of each `run` that needs it, then run this again.");
                return Err(blocker.at(at).into());
            }
        }
    }
    Ok(())
}

/// Also says which files do follow, so that the user can tell what is left.
fn unseen_users(top: Node<'_>, names: &Names) -> Diagnostic {
    let environment = list(names.keys().map(|old| format!("TF_VAR_{}", old.name())));
    let is_renamed = |value: &Attribute| names.contains_key(&Symbol::Variable(value.name.clone()));
    let following = top.root().all_inputs().filter(|file| file.values.iter().any(is_renamed));
    let following: BTreeSet<String> = following.map(|file| top.project.paths.show(&file.path)).collect();
    let known = if following.is_empty() {
        "No file here sets it.".into()
    } else {
        format!("Of the files here, {} set it.", list(following))
    };
    Diagnostic::new(Code::UnseenUsers, format!("{} may also be set where tfmigrate cannot see", list(names.keys())))
        .maybe_at(names.keys().next().and_then(|old| old.location_in(top.module())))
        .why(format!("{known} The engine ignores an environment variable with the old name, and takes the default in its place."))
        .next(format!("Rename {environment}, `-var` flags, other `-var-file` files, workspace variables and callers in other repositories."))
}

/// The value that is in effect must be written under the variable's name, where it can be renamed.
fn check_deployment(deployment: &Deployment<'_>, names: &Names) -> Result<(), Stop> {
    let paths = &deployment.top.project.paths;
    let is_release = deployment.has_other_source() && deployment.unit.is_some_and(|unit| unit.is_release);
    for (name, given) in deployment.variables_in_files() {
        let old = Symbol::Variable(name.clone());
        let file = match given {
            _ if is_release || !names.contains_key(&old) => continue,
            Given::Unknown(file) => file,
            Given::Value(file, _) if file.attribute(name).is_none() => file,
            Given::Value(..) | Given::Nothing => continue,
        };
        let unit = deployment.unit.map(|unit| paths.show(&unit.dir)).unwrap_or_default();
        let blocker = match file.kind {
            _ if file.is_whole_file() => Diagnostic::new(Code::CannotMove, format!("a file that could not be read may set {old}"))
                .why("It would go on using the old name.")
                .next("Correct the file, or run this where it is."),
            InputKind::Terragrunt => Diagnostic::new(Code::Terragrunt, format!("the unit {unit} may set {old}"))
                .why("Some of its inputs are computed, and Terragrunt would go on giving that one its old name.")
                .next(format!("Set `{name}` by name in the unit's own `inputs`, then run this again.")),
            _ => Diagnostic::new(Code::Terragrunt, format!("the `extra_arguments` of the unit {unit} may set {old}"))
                .why("They pass a flag, a variable of the environment or a computed path, which would keep the old name.")
                .next(format!("Set `{name}` in the unit's `inputs` or in a file with a plain path, then run this again.")),
        };
        return Err(blocker.in_file(&file.path).into());
    }
    Ok(())
}

/// Renames the values that the roots among `folders` are given.
pub fn inputs(job: &mut Job<'_>, project: &Project, folders: &BTreeMap<FolderId, Names>) -> Result<(), Stop> {
    let mut by_file: BTreeMap<&Path, (&Arc<Source>, Vec<Edit>)> = BTreeMap::new();
    let readers = other_readers(project, folders);
    for (&folder, names) in folders {
        let Some(top) = project.root_at(folder) else { continue };
        let old_names: BTreeMap<&str, &Symbol> = names.iter().map(|(old, new)| (new.name(), old)).collect();
        let is_ours = |file: &&Inputs| file.is_whole_file() && file.source.path.starts_with(project.paths.home());
        let given = top.root().given.iter().map(|file| &**file).filter(is_ours);
        for inputs in top.root().all_inputs().chain(given) {
            let mut others = readers.get(&*inputs.source.path).cloned().unwrap_or_default();
            // Nothing but its place says that a file outside the root is the root's, and any other root can be run with it.
            if inputs.kind == InputKind::OnRequest && !inputs.path.starts_with(&top.module().dir) {
                let other_roots = project.tops().filter(|other| !folders.contains_key(&other.folder_id()));
                let declares = |old: &Symbol, other: Node<'_>| old.is_declared_in(other.module());
                let first_to_declare = |old| other_roots.clone().find(|&other| declares(old, other));
                others.perhaps.extend(names.keys().filter_map(first_to_declare));
            }
            let found = edits(inputs, names, &old_names, &others)?;
            by_file.entry(&inputs.source.path).or_insert((&inputs.source, Vec::new())).1.extend(found);
        }
    }
    let mut files = Vec::new();
    for (source, mut edits) in by_file.into_values().filter(|(_, edits)| !edits.is_empty()) {
        // Each unit that includes a file asks for the same edit.
        edits.sort_by_key(|edit| edit.span);
        edits.dedup();
        files.push(FileEdit::realigned(source, edits));
    }
    job.edit(|draft, step| {
        draft.step_mut(step).files.append(&mut files);
        Ok(())
    })
}

/// What else takes values from one file, and keeps its variables.
#[derive(Clone, Default)]
struct Readers<'p> {
    roots: Vec<Node<'p>>,
    perhaps: Vec<Node<'p>>,
    /// A unit whose module is not here, a release, or an expression: it may need any of the names.
    needs_every_name: bool,
}

/// By the path of each file of values. The roots among `folders` are left out.
fn other_readers<'p>(project: &'p Project, folders: &BTreeMap<FolderId, Names>) -> FxHashMap<&'p Path, Readers<'p>> {
    let mut readers: FxHashMap<&Path, Readers<'p>> = FxHashMap::default();
    let reads_inputs = |unit: &&TerragruntUnit| unit.files().any(|file| file.source.text.contains(".inputs"));
    let local_units = project.tops().flat_map(|top| &top.root().units).filter(reads_inputs);
    for unit in project.foreign_units.iter().chain(local_units) {
        for source in unit.files().map(|file| &file.source).chain(unit.inputs().map(|inputs| &inputs.source)) {
            readers.entry(&source.path).or_default().needs_every_name = true;
        }
    }
    for top in project.tops().filter(|top| !folders.contains_key(&top.folder_id())) {
        for path in top.root().all_inputs().map(|inputs| &*inputs.source.path).collect::<BTreeSet<_>>() {
            readers.entry(path).or_default().roots.push(top);
        }
    }
    readers
}

/// `old_names` is `names` the other way round.
fn edits(
    inputs: &Inputs,
    names: &Names,
    old_names: &BTreeMap<&str, &Symbol>,
    others: &Readers<'_>,
) -> Result<Vec<Edit>, Stop> {
    let mut edits = Vec::new();
    let declares =
        |roots: &[Node<'_>], symbol: &Symbol| roots.iter().any(|other| symbol.is_declared_in(other.module()));
    // An earlier rename in another root has left the value under both names.
    let is_copied = |old: &Symbol, new: &Symbol| {
        let [old, new] = [old, new].map(|symbol| inputs.attribute(symbol.name()).map(|it| printed(&it.value)));
        old.is_some() && old == new
    };
    let is_taken = |name: &str| old_names.get(name).is_some_and(|old| !is_copied(old, &names[*old]));
    if let Some((name, _)) = inputs.entries().find(|(name, _)| is_taken(name)) {
        let at = inputs.attribute(name).map(|value| inputs.source.at(value.name_span));
        return Err(super::taken(&format!("a value for var.{name}")).in_file(&inputs.path).maybe_at(at).into());
    }
    let mut left_over = BTreeSet::new();
    for value in &inputs.values {
        let Some((old, new)) = names.get_key_value(&Symbol::Variable(value.name.clone())) else { continue };
        let is_needed = others.needs_every_name || declares(&others.roots, old) || declares(&others.perhaps, old);
        if is_copied(old, new) {
            left_over.extend((!is_needed).then_some(value.name_span));
        } else if declares(&others.roots, new) {
            let taken = super::taken(&format!("{new} of another root that reads this file"));
            return Err(taken.at(inputs.source.at(value.name_span)).into());
        } else if is_needed {
            edits.push(inputs::copy(inputs, value, new.name()));
        } else {
            edits.push(respell(&inputs.source, value.name_span, old.name(), new.name()));
        }
    }
    if !left_over.is_empty() {
        edits.extend(inputs::removals(inputs, |value| left_over.contains(&value.name_span)));
    }
    Ok(edits)
}
