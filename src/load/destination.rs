//! The root that `mv --to-root` names, which may not exist yet.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use path_clean::PathClean;

use crate::model::{Paths, Project, Root};
use crate::refactor::migration_file::FOLDER;
use crate::refactor::operation::Refactoring;

/// `dir`, from the folder that the command acts on, with the links resolved in as much of it as exists.
pub fn resolve(paths: &Paths, dir: &Path) -> Result<PathBuf> {
    let path = paths.dir.join(dir);
    let resolved =
        path.ancestors().find_map(|above| Some(dunce::canonicalize(above).ok()?.join(path.strip_prefix(above).ok()?)));
    let resolved = resolved.unwrap_or(path).clean();
    if resolved.ancestors().any(Path::is_file) {
        bail!("{} is no folder", dir.display());
    }
    Ok(resolved)
}

/// One more than the highest number that a migration file's name starts with.
pub fn next_file_number(home: &Path) -> usize {
    let number =
        |entry: std::fs::DirEntry| entry.file_name().to_str()?.split(['_', '-', '.']).next()?.parse::<usize>().ok();
    let entries = std::fs::read_dir(home.join(FOLDER)).into_iter().flatten().flatten();
    entries.filter_map(number).max().map_or(1, |last| last.saturating_add(1))
}

/// Adds an empty root, for the engine of the one that the blocks come from, unless the folder has files.
pub(super) fn add_if_new(project: Project, refactoring: &Refactoring) -> Project {
    let (Some(dir), Some(named)) = (refactoring.operation.reach().root, refactoring.folders.first()) else {
        return project;
    };
    let (extended, folder) = project.with_folder(&dir);
    let source = project.tops().find(|top| top.module().dir == named.dir).map(|top| top.root());
    let (Some(source), true) = (source, extended.folder(folder).module.entries.is_empty()) else { return project };
    let (target, target_origin) = (source.target, source.target_origin.clone());
    let mut roots = extended.roots.clone();
    roots.push(Arc::new(Root { target, target_origin, ..Root::new(folder, true, None) }));
    extended.with_layout(extended.folders.clone(), roots)
}
