//! Removes the locals, variables and outputs that a change has left with no reader.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Draft, StepId};
use super::{Job, Stop};
use crate::addr::Name;
use crate::model::{Declarations, FolderId, Project, Symbol};

/// The locals of `folder` that something reads.
pub fn read_locals(project: &Project, folder: FolderId) -> Declarations {
    let locals = project.index(folder).all_read().filter(|symbol| matches!(symbol, Symbol::Local(_)));
    locals.map(|local| (folder, local.clone())).collect()
}

/// What is read of the locals on both sides of `child`'s call, and of its variables and outputs.
pub fn read_around(project: &Project, parent: FolderId, child: FolderId) -> Declarations {
    let mut inside = Symbol::all_in(&project.folder(child).module);
    inside.retain(|symbol| symbol.address().is_none() && project.is_read(child, symbol));
    read_locals(project, parent).into_iter().chain(inside.into_iter().map(|symbol| (child, symbol))).collect()
}

/// Removes those of `candidates` that nothing needs any more.
pub fn sweep(job: &mut Job<'_>, mut candidates: Declarations) -> Result<(), Stop> {
    job.edit(|draft, step| {
        candidates.retain(|(folder, symbol)| can_remove(draft, *folder, symbol));
        remove_all(draft, step, &draft.project.unused(&candidates, &Declarations::new()));
        Ok(())
    })
}

/// Whether it is written once, in a file that only `folder` has.
pub fn can_remove(draft: &Draft<'_>, folder: FolderId, symbol: &Symbol) -> bool {
    let module = &draft.project.folder(folder).module;
    let block = match (symbol, symbol.block_in(module).map(|merged| merged.parts())) {
        (Symbol::Local(name), _) => module.locals_block(name),
        (_, Some([block])) => Some(block),
        _ => None,
    };
    // A data source can be inside a `check`.
    block
        .is_some_and(|block| draft.is_own(folder, &block.file) && block.file.outline.binary_search(&block.span).is_ok())
}

pub fn remove_all(draft: &mut Draft<'_>, step: StepId, declarations: &Declarations) {
    let mut by_folder: BTreeMap<FolderId, Vec<&Symbol>> = BTreeMap::new();
    for (folder, symbol) in declarations {
        by_folder.entry(*folder).or_default().push(symbol);
    }
    for (folder, symbols) in by_folder {
        remove(draft, step, folder, symbols.into_iter());
    }
}

/// A variable goes with its arguments. Whatever [`can_remove`] rules out stays.
pub fn remove<'s>(draft: &mut Draft<'_>, step: StepId, folder: FolderId, symbols: impl Iterator<Item = &'s Symbol>) {
    let project = draft.project;
    let module = &project.folder(folder).module;
    let mut locals = Vec::new();
    let mut variables: BTreeSet<&Name> = BTreeSet::new();
    for symbol in symbols {
        if !can_remove(draft, folder, symbol) {
            continue;
        }
        match symbol {
            Symbol::Local(name) => locals.push(name.clone()),
            Symbol::Variable(name) => _ = variables.insert(name),
            _ => {}
        }
        if let Some(block) = symbol.block_in(module).map(|merged| merged.base()) {
            draft.remove_block(step, &block.file, block.span);
            draft.remove_emptied_headings(&block.file);
        }
    }
    draft.remove_locals(step, folder, &locals);
    if !variables.is_empty() {
        for (file, call) in project.calls_of(folder) {
            draft.remove_arguments(step, file, call, &variables);
        }
    }
}
