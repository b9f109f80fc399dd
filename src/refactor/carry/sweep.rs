//! Removes the locals, variables and outputs that a move has left with no reader.

use std::collections::BTreeSet;

use crate::model::{FolderId, Node, Project, Role, Symbol, references};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::{Job, Stop};

pub type Symbols = BTreeSet<(FolderId, Symbol)>;

/// The locals of `folder` that something reads.
pub fn read_locals(project: &Project, folder: FolderId) -> Symbols {
    let mut read = read_inside(project, folder);
    read.retain(|(_, symbol)| matches!(symbol, Symbol::Local(_)));
    read
}

/// What is read of the locals on both sides of `child`'s call, and of its variables and outputs.
pub fn read_around(project: &Project, parent: FolderId, child: FolderId) -> Symbols {
    let mut read = read_locals(project, parent);
    read.extend(read_inside(project, child));
    for (above, call) in project.instances(child).filter_map(Node::caller) {
        for found in references::to(project, above.folder_id(), &Symbol::Call(call.name.clone())) {
            let all = project.folder(child).module.outputs.keys().map(|name| name.as_str());
            let outputs: Vec<&str> = match found.output(call) {
                _ if found.role == Role::Past || found.role == Role::Target => Vec::new(),
                Some(step) => Vec::from_iter(step.name()),
                None if found.role == Role::Value => all.collect(),
                None => Vec::new(),
            };
            read.extend(outputs.into_iter().map(|name| (child, Symbol::Output(name.into()))));
        }
    }
    read
}

fn read_inside(project: &Project, folder: FolderId) -> Symbols {
    let mut uses: Vec<_> = project.folder(folder).all_files().flat_map(references::in_file).collect();
    uses.extend(references::in_tests(project, folder));
    // A variable's own validation does not keep it alive.
    uses.retain(|found| found.symbol.address().is_none() && found.owner().as_ref() != Some(&found.symbol));
    uses.into_iter().map(|found| (folder, found.symbol)).collect()
}

/// Removes those of `candidates` that `read` no longer finds. Each removal can free more.
pub fn sweep(job: &mut Job<'_>, mut candidates: Symbols, read: impl Fn(&Project) -> Symbols) -> Result<(), Stop> {
    loop {
        let still_read = read(&job.project());
        let unread: Symbols = candidates.difference(&still_read).cloned().collect();
        if unread.is_empty() {
            return Ok(());
        }
        candidates.retain(|candidate| !unread.contains(candidate));
        job.edit(|draft, step| {
            let folders: BTreeSet<FolderId> = unread.iter().map(|(folder, _)| *folder).collect();
            for folder in folders {
                remove(draft, step, folder, unread.iter().filter(|(of, _)| *of == folder).map(|(_, symbol)| symbol));
            }
            Ok(())
        })?;
    }
}

/// A variable goes with its arguments. Whatever is in a file that other folders have stays.
pub fn remove<'s>(draft: &mut Draft<'_>, step: StepId, folder: FolderId, symbols: impl Iterator<Item = &'s Symbol>) {
    let project = draft.project;
    let module = &project.folder(folder).module;
    let mut locals = Vec::new();
    for symbol in symbols {
        if let Symbol::Local(name) = symbol {
            if module.locals_block(name).is_some_and(|block| draft.is_own(folder, &block.file)) {
                locals.push(name.clone());
            }
            continue;
        }
        let Some([block]) = symbol.block_in(module).map(|merged| merged.parts()) else { continue };
        if !draft.is_own(folder, &block.file) {
            continue;
        }
        draft.remove_block(step, &block.file, block.span);
        let Symbol::Variable(name) = symbol else { continue };
        for (file, call) in project.calls_of(folder) {
            if let Some(argument) = call.body.attribute(name) {
                draft.remove_commented(step, file, argument.span());
            }
        }
    }
    draft.remove_locals(step, folder, &locals);
}
