//! What `init` will have for the calls that a refactoring moves, so that the proof can look inside them.

use std::sync::Arc;

use super::Job;
use crate::addr::{Address, Relocation};
use crate::model::{FolderId, Project, Root};
use crate::proof::Transfer;

/// `before` is the project as it was read.
pub fn follow(job: &mut Job<'_>, before: &Project) {
    job.attempt.project = with_downloads_moved(before, &job.attempt.project, &job.moves);
    if let Some(transfer) = &job.claim.transfer {
        job.attempt.project = with_downloads_transferred(&job.attempt.project, transfer);
    }
}

/// `init` keeps a download under the path of its call. A call that has moved still gets the same files.
fn with_downloads_moved(before: &Project, after: &Arc<Project>, moves: &[(FolderId, Relocation)]) -> Arc<Project> {
    let mut roots = after.roots.clone();
    let mut is_changed = false;
    for top in before.selected().filter(|top| !top.root().downloaded.is_empty()) {
        let mut calls = Vec::new();
        for (folder, relocation) in moves.iter().filter(|(_, relocation)| relocation.from.resource.is_none()) {
            for node in before.instances_in(top.root_id, *folder) {
                let absolute = |end: &Address| end.inside(&node.instance()).without_keys();
                calls.push(Relocation { from: absolute(&relocation.from), to: absolute(&relocation.to) });
            }
        }
        let moved = top.root().downloaded.iter().map(|(path, folder)| {
            let address = Address::of_module(path.instance());
            (calls.iter().find_map(|call| call.apply(&address)).unwrap_or(address).module.path(), *folder)
        });
        roots[top.root_id.0] = Arc::new(Root { downloaded: moved.collect(), ..(*roots[top.root_id.0]).clone() });
        is_changed |= !calls.is_empty();
    }
    if is_changed { Arc::new(after.with_layout(after.folders.clone(), roots)) } else { Arc::clone(after) }
}

/// A call that has gone to another root gets the same files there, and a root with no lock file gets the source's.
fn with_downloads_transferred(project: &Project, transfer: &Transfer) -> Arc<Project> {
    let mut roots = project.roots.clone();
    let source = &project.roots[transfer.source.0];
    if roots[transfer.destination.0].lock_file.is_none() {
        Arc::make_mut(&mut roots[transfer.destination.0]).lock_file.clone_from(&source.lock_file);
    }
    for (path, folder) in &source.downloaded {
        let address = Address::of_module(path.instance());
        if let Some(moved) = transfer.moved.iter().find_map(|block| block.apply(&address)) {
            Arc::make_mut(&mut roots[transfer.destination.0]).downloaded.insert(moved.module.path(), *folder);
        }
    }
    Arc::new(project.with_layout(project.folders.clone(), roots))
}
