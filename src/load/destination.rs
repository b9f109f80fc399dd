//! The root that `mv --to-root` names, which may not exist yet.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use path_clean::PathClean;

use crate::backend;
use crate::eval::readers;
use crate::migration_file::FOLDER;
use crate::model::{Node, Paths, Project, Root, Storage, Unread};
use crate::plan::Options;
use crate::refactor::operation::Refactoring;
use crate::state::Route;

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
pub(super) fn add_if_new(project: Project, refactoring: &Refactoring, options: &Options) -> Result<Project> {
    let (Some(dir), Some(named)) = (refactoring.operation.reach().root, refactoring.folders.first()) else {
        return Ok(project);
    };
    let (extended, folder) = project.with_folder(&dir);
    let is_new = extended.folder(folder).module.entries.is_empty() && project.deployed_from(&dir).is_none();
    let Some(source) = project.deployed_from(&named.dir).filter(|_| is_new) else { return Ok(project) };
    let (target, target_origin) = (source.root().target, source.root().target_origin.clone());
    let mut root = Root { target, target_origin, ..Root::new(folder, true, None) };
    add_state(&mut root, source, &dir, options)?;
    let mut roots = extended.roots.clone();
    roots.push_back_mut(Arc::new(root));
    Ok(extended.with_layout(extended.folders.clone(), roots))
}

/// A new root gets the backend of the `source`, with another key. So the engine reaches its state through the source's
/// files and that key.
fn add_state(root: &mut Root, source: Node<'_>, dir: &Path, options: &Options) -> Result<()> {
    let location = readers::own_location(source);
    let Some(backend) = location.backend().filter(|_| !location.is_local() && source.root().units.is_empty()) else {
        return Ok(());
    };
    let key = location.key_for(&source.module().dir, dir).filter(|_| backend != "remote" && !source.root().is_partial);
    match key.filter(|_| source.root().storage == Storage::Pulled) {
        Some((setting, key)) => {
            let route = Route::Configured(vec![format!("{setting}={key}")]);
            let remote = super::states::remote(source.folder(), &source.module().dir, route, options);
            root.states = backend::pull_all(&remote)?.into_iter().map(Arc::new).collect();
            root.storage = Storage::Pulled;
        }
        None => {
            root.unread.push(Unread::Backend(backend.into()));
            root.storage = Storage::Unread(backend.into());
        }
    }
    Ok(())
}
