//! Removes the locals, variables and outputs that a change has left with no reader.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Draft, StepId};
use super::{Job, Stop, inputs};
use crate::addr::Name;
use crate::config::{Call, Declared};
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
pub fn remove_among(job: &mut Job<'_>, mut candidates: Declarations) -> Result<(), Stop> {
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

/// Whether it is a local, a variable or an output that could go if nothing here read it. A root's outputs and a
/// published module's interface have readers elsewhere.
pub fn is_private(draft: &Draft<'_>, folder: FolderId, symbol: &Symbol) -> bool {
    let is_published = matches!(symbol, Symbol::Variable(_)) && may_be_published(draft.project, folder);
    !is_published && is_private_or_an_input(draft, folder, symbol)
}

/// The same, where a published module's variables can go too.
pub fn is_private_or_an_input(draft: &Draft<'_>, folder: FolderId, symbol: &Symbol) -> bool {
    let project = draft.project;
    let is_private = match symbol {
        Symbol::Local(_) => true,
        Symbol::Variable(name) => can_lose_variable(draft, folder, name),
        // One with a precondition may be there to fail.
        Symbol::Output(_) => {
            let has_conditions =
                symbol.block_in(&project.folder(folder).module).is_some_and(|it| it.blocks().next().is_some());
            !has_conditions && project.root_at(folder).is_none() && !may_be_published(project, folder)
        }
        _ => false,
    };
    is_private && is_editable(draft, folder) && can_remove(draft, folder, symbol)
}

/// Whether the module can be edited, and so can each call that sets the variable.
pub fn can_lose_variable(draft: &Draft<'_>, folder: FolderId, name: &str) -> bool {
    let is_generated = |part: &Declared| part.file.generator.is_some() && part.body.value(name).is_some();
    let can_follow =
        |(parent, call): (FolderId, &Call)| is_editable(draft, parent) && !call.block.parts().iter().any(is_generated);
    is_editable(draft, folder) && draft.project.callers(folder).into_iter().all(can_follow)
}

fn is_editable(draft: &Draft<'_>, folder: FolderId) -> bool {
    draft.project.first_use(folder).is_some() && draft.restrictions.is_open(folder)
}

/// Whether only examples and tests use it here, and it shows no sign of being deployed.
pub fn may_be_published(project: &Project, folder: FolderId) -> bool {
    let dir = &project.folder(folder).module.dir;
    let is_sample = |parent: FolderId| {
        let way = crate::model::relative(&project.folder(parent).module.dir, dir);
        // Outside the module, `test` is as likely to be the name of a stage.
        let is_test = way.starts_with("test/") || way.starts_with("tests/");
        is_test || way.split('/').any(|name| matches!(name, "examples" | "example" | "fixtures"))
    };
    let is_deployed = project.root_at(folder).is_some_and(|top| top.root().evidence.is_some());
    !is_deployed && project.callers(folder).into_iter().all(|(parent, _)| is_sample(parent))
}

/// A root's variable also goes from its `.tfvars` files and its Terragrunt inputs.
pub fn remove_all(draft: &mut Draft<'_>, step: StepId, declarations: &Declarations) {
    let mut by_folder: BTreeMap<FolderId, Vec<&Symbol>> = BTreeMap::new();
    for (folder, symbol) in declarations {
        by_folder.entry(*folder).or_default().push(symbol);
    }
    for (folder, symbols) in by_folder {
        remove(draft, step, folder, symbols.into_iter());
    }
    inputs::remove(draft, step, declarations);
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
