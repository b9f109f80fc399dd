//! An `import` block and a test's `target` name an object by its address, also from the modules above it. They follow
//! a job's moves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::expression::{escaped_for, printed, quoted_for};
use super::job::{Job, Stop};
use crate::addr::{Address, InstanceKey, ModuleInstance, ModulePath, Relocation, Relocations};
use crate::config::history;
use crate::edit::Edit;
use crate::eval::validation;
use crate::model::{FolderId, Node, Project, Role, Use, references};

pub fn follow(job: &mut Job<'_>) -> Result<(), Stop> {
    if !job.in_state {
        remove_finished_imports(job)?;
    }
    follow_moves(job, &job.moves.clone())
}

/// Where the engine would import an object again after its move, the `import` block goes if every state has the object.
fn remove_finished_imports(job: &mut Job<'_>) -> Result<(), Stop> {
    let (before, project) = (Arc::clone(&job.attempt.original), job.project());
    let has_imports = |top: &Node<'_>| top.target().imports_before_moving() && !top.module().history.imports.is_empty();
    let mut finished = Vec::new();
    for top in project.selected().filter(has_imports) {
        let moved: Vec<Address> = (job.moves.iter())
            .flat_map(|(folder, it)| project.instances(*folder).map(|node| (node, &it.from)))
            .filter(|(node, _)| node.root_id == top.root_id)
            .map(|(node, from)| from.inside(&node.instance()).without_keys())
            .collect();
        for import in &top.module().history.imports {
            let block = import.to.without_keys();
            if moved.iter().any(|from| from.contains(&block))
                && validation::is_deployed(before.top(top.root_id), &block)
            {
                job.add_detail(format!(
                    "the import of {} goes: it is done, and {} would repeat it",
                    import.to,
                    top.target()
                ));
                finished.push(&import.block);
            }
        }
    }
    if finished.is_empty() {
        return Ok(());
    }
    job.claim.trusts_states = true;
    job.edit(|draft, step| {
        for block in finished {
            draft.remove_block(step, &block.file, block.span);
        }
        Ok(())
    })
}

pub fn follow_moves(job: &mut Job<'_>, moves: &[(FolderId, Relocation)]) -> Result<(), Stop> {
    job.edit(|draft, step| {
        let project = draft.project;
        for (folder, below) in watchers(project, moves) {
            let below: Vec<_> = below.into_iter().map(|(path, moves)| (path, Relocations::new(moves))).collect();
            for found in targets(project, folder) {
                let Some(address) = history::address(found.expr) else { continue };
                if let Some(moved) = below.iter().find_map(|(path, moves)| relocate(&address, path, moves)) {
                    draft.edit(step, found.file, [Edit::replace(found.expr.span, text(&moved, &found))]);
                }
            }
        }
        Ok(())
    })
}

/// Each folder at or above a move, with the calls that lead down to it.
fn watchers<'m>(
    project: &Project,
    moves: &'m [(FolderId, Relocation)],
) -> BTreeMap<FolderId, BTreeMap<ModulePath, BTreeSet<&'m Relocation>>> {
    let mut watchers: BTreeMap<FolderId, BTreeMap<_, BTreeSet<_>>> = BTreeMap::new();
    for (folder, relocation) in moves {
        for node in project.instances(*folder) {
            let path = node.path();
            for (calls, above) in node.lineage().enumerate() {
                let between = ModulePath(path.0[path.0.len() - calls..].to_vec());
                watchers.entry(above.folder_id()).or_default().entry(between).or_default().insert(relocation);
            }
        }
    }
    watchers
}

fn targets(project: &Project, folder: FolderId) -> Vec<Use<'_>> {
    let imports = project.folder(folder).module.history.imports.iter();
    let mut found: Vec<Use<'_>> = imports.flat_map(|it| references::in_block(&it.block.file, &it.block)).collect();
    found.extend(references::in_tests(project, folder));
    found.retain(|found| found.role == Role::Target);
    found
}

/// Where `moves`, which are made in the module at `path`, take `address`.
fn relocate(address: &Address, path: &ModulePath, moves: &Relocations<'_>) -> Option<Address> {
    if !path.contains(&address.module.path()) {
        return None;
    }
    let module = ModuleInstance(address.module.0[..path.0.len()].to_vec());
    Some(moves.apply(&address.below(path.0.len()))?.inside(&module))
}

/// `address` in place of `found`, whose computed keys stay as they are written.
fn text(address: &Address, found: &Use<'_>) -> String {
    let mut text = address.to_string();
    let steps = found.expr.unwrapped().as_reference().map_or(&[][..], |(_, steps)| steps);
    for key in steps.iter().filter_map(|step| step.key()) {
        if let unknown @ InstanceKey::Unknown(_) = history::key(key) {
            text = text.replacen(&unknown.to_string(), &format!("[{}]", printed(key)), 1);
        }
    }
    let has_quotes = found.file.source[found.expr.span].starts_with('"');
    if has_quotes { quoted_for(found.file.format, &text) } else { escaped_for(found.file.format, &text) }
}
