//! Gives something another name in the module that declares it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{alias, output, variable};
use crate::addr::Relocation;
use crate::config::ConfigFile;
use crate::edit::Edit;
use crate::model::{FolderId, Project, Role, Symbol, references};
use crate::rewrite::expression::respell;
use crate::rewrite::{Job, Stop};

/// From the old to the new. All are of one kind.
pub type Names = BTreeMap<Symbol, Symbol>;

pub type Edits<'p> = Vec<(&'p Arc<ConfigFile>, Edit)>;

pub fn rename(job: &mut Job<'_>, folder: FolderId, names: &Names) -> Result<(), Stop> {
    rename_in_each(job, BTreeMap::from([(folder, names.clone())]))
}

pub fn rename_in_each(job: &mut Job<'_>, named: BTreeMap<FolderId, Names>) -> Result<(), Stop> {
    let project = job.project();
    let folders = with_sharers(&project, named);
    let kind = folders.values().flat_map(Names::keys).next();
    for (folder, names) in &folders {
        for (old, new) in names {
            if let Some((from, to)) = old.address().zip(new.address()) {
                job.moves.push((*folder, Relocation { from, to }));
            }
        }
    }
    let outside = match kind {
        Some(Symbol::Variable(_)) => variable::users(job, &project, &folders)?,
        Some(Symbol::Output(_)) => output::readers(job, &project, &folders)?,
        Some(Symbol::Provider(_)) => alias::callers(&project, &folders),
        _ => Vec::new(),
    };
    job.edit(|draft, step| {
        let inside = folders.iter().flat_map(|(folder, names)| edits(&project, *folder, names));
        for (file, edit) in inside.chain(outside) {
            draft.edit(step, file, [edit]);
        }
        Ok(())
    })?;
    match kind {
        Some(Symbol::Variable(_)) => variable::inputs(job, &project, &folders),
        Some(Symbol::Provider(_)) => alias::states(job, &project, &folders),
        _ => Ok(()),
    }
}

/// An edit to a linked file is right only if every folder that has the file makes the same rename.
fn with_sharers(project: &Project, mut folders: BTreeMap<FolderId, Names>) -> BTreeMap<FolderId, Names> {
    let mut waiting: Vec<(FolderId, FolderId)> = folders.keys().map(|&named| (named, named)).collect();
    let mut seen = BTreeSet::new();
    while let Some((folder, named)) = waiting.pop() {
        let edits = edits(project, folder, &folders[&folder]);
        let files = edits.iter().map(|(file, _)| &file.source).filter(|file| seen.insert(file.path.as_os_str()));
        let sharers: BTreeSet<FolderId> = files.flat_map(|file| project.sharers(file)).copied().collect();
        for sharer in sharers {
            if !folders.contains_key(&sharer) && project.instances(sharer).next().is_some() {
                let mut declared = folders[&named].clone();
                let module = &project.folder(sharer).module;
                declared.retain(|old, _| old.is_declared_in(module) || old.is_expected_by(module));
                folders.insert(sharer, declared);
                waiting.push((sharer, named));
            }
        }
    }
    folders
}

/// The declarations and the references in `folder` and its tests.
fn edits<'p>(project: &'p Project, folder: FolderId, names: &Names) -> Edits<'p> {
    if matches!(names.keys().next(), Some(Symbol::Provider(_))) {
        return alias::edits(project, folder, names);
    }
    let mut edits = Edits::new();
    let mut uses = references::in_tests(project, folder);
    // Searching a file's text for each of many names would take longer than reading it.
    let may_have_one = |file: &ConfigFile| names.len() > 8 || names.keys().any(|old| file.mentions(old.name()));
    for file in project.folder(folder).all_files().filter(|file| may_have_one(file)) {
        for (symbol, span) in references::declarations(file) {
            edits.extend(names.get(&symbol).map(|new| (file, respell(&file.source, span, symbol.name(), new.name()))));
        }
        uses.extend(references::in_file(file));
    }
    for found in uses {
        // An address in a `moved` block is history, and one in an `import` follows the job's moves.
        let is_address = found.role == Role::Past || (found.role == Role::Target && found.symbol.address().is_some());
        if let Some(new) = names.get(&found.symbol)
            && !is_address
        {
            edits.push((found.file, respell(&found.file.source, found.span, found.symbol.name(), new.name())));
        }
    }
    edits
}
