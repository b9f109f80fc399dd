//! For a refactoring, the selected roots are those that use the module, wherever in the repository they are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;

use crate::addr::ModulePath;
use crate::model::{Callee, Folder, FolderId, Root};
use crate::plan::Options;
use crate::refactor::operation::{NamedFolder, Reach};

/// The folders that the values of `-C` name, in order, or else the current one. Never empty.
pub fn named_folders(given: &[PathBuf]) -> Result<Vec<NamedFolder>> {
    let named = |dir: &Path, is_optional| super::locate(dir).map(|paths| NamedFolder { dir: paths.dir, is_optional });
    if given.is_empty() {
        return Ok(vec![named(Path::new("."), false)?]);
    }
    let mut folders = Vec::new();
    for dir in given {
        let pattern = dir.to_string_lossy();
        if dir.exists() || !pattern.contains(['*', '?', '[']) {
            folders.push(named(dir, false)?);
            continue;
        }
        // As in a shell, `*` leaves out `.terraform` and the like.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let known = folders.len();
        for found in glob::glob_with(&pattern, options).with_context(|| format!("-C {pattern} is not a glob"))? {
            let found = found?;
            if found.is_dir() {
                folders.push(named(&found, true)?);
            }
        }
        ensure!(folders.len() > known, "-C {pattern} matches no folder");
    }
    Ok(folders)
}

/// Leaves selected only the roots that reach a folder which the command can edit.
pub(super) fn narrow(roots: &mut [Root], folders: &[Folder], options: &Options) {
    let reach = options.refactoring.as_ref().map(|refactoring| refactoring.operation.reach()).unwrap_or_default();
    let named = options.refactoring.iter().flat_map(|refactoring| &refactoring.folders).map(|named| &named.dir);
    let mut named: FxHashSet<&Path> =
        named.chain(&options.undone_folders).chain(&reach.root).map(PathBuf::as_path).collect();
    // A Terragrunt unit's folder stands for the module that it deploys.
    for root in roots.iter() {
        if root.units.iter().any(|unit| named.contains(unit.dir.as_path())) {
            named.insert(&folders[root.folder.0].module.dir);
        }
    }
    let is_below = |dir: &Path| reach.is_recursive && dir.ancestors().any(|above| named.contains(above));
    let reached = users(folders, editable(folders, &named, &reach));
    for root in roots {
        root.is_selected &= reached.contains(&root.folder) || root.units.iter().any(|unit| is_below(&unit.dir));
    }
}

fn editable(folders: &[Folder], named: &FxHashSet<&Path>, reach: &Reach) -> BTreeSet<FolderId> {
    let depth = if reach.is_recursive { usize::MAX } else { 1 };
    let is_named = |folder: &Folder| folder.module.dir.ancestors().take(depth).any(|dir| named.contains(dir));
    let start: Vec<FolderId> = those(folders, |folder| is_named(folder)).collect();
    let mut found: BTreeSet<FolderId> = start.iter().copied().collect();
    let mut level = if reach.has_callees { start.clone() } else { Vec::new() };
    while !level.is_empty() {
        level = along(folders, level, &ModulePath::default().child("*"));
        level.retain(|&folder| found.insert(folder));
    }
    for path in &reach.modules {
        found.extend(along(folders, start.clone(), path));
    }
    if let Some(name) = &reach.mentioning {
        let words = [format!("/{name}"), format!("\"{name}")];
        let mentions = |folder: &Folder| {
            folder.all_files().chain(&folder.tests).any(|file| words.iter().any(|it| file.mentions(it)))
        };
        found.extend(those(folders, mentions));
    }
    if let Some(source) = &reach.source {
        let sources: FxHashSet<_> = named.iter().map(|dir| path_clean::clean(dir.join(source))).collect();
        found.extend(those(folders, |folder| sources.contains(&folder.module.dir)));
    }
    if let Some(output) = &reach.readers_of {
        let reads = |folder: &Folder| {
            let mentions = |word: &str| folder.module.files().any(|file| file.mentions(word));
            mentions("terraform_remote_state") && mentions(output)
        };
        found.extend(those(folders, reads));
    }
    // An edit to a linked file is an edit to every folder that has it.
    loop {
        let files = found.iter().flat_map(|id| folders[id.0].module.files());
        let paths: BTreeSet<&Path> = files.map(|file| file.source.path.as_path()).collect();
        let shares = |folder: &Folder| folder.module.files().any(|file| paths.contains(file.source.path.as_path()));
        let known = found.len();
        found.extend(those(folders, shares));
        if found.len() == known {
            return found;
        }
    }
}

fn those(folders: &[Folder], is_wanted: impl Fn(&Folder) -> bool) -> impl Iterator<Item = FolderId> {
    (0..folders.len()).map(FolderId).filter(move |id| is_wanted(&folders[id.0]))
}

/// The folders that the calls of `path` lead through.
fn along(folders: &[Folder], mut level: Vec<FolderId>, path: &ModulePath) -> Vec<FolderId> {
    let mut found = Vec::new();
    for name in &path.0 {
        let mut next = Vec::new();
        for folder in level.iter().map(|id| &folders[id.0]) {
            for call in folder.module.calls.iter().filter(|call| name.contains('*') || call.name == *name) {
                if let Callee::Local(callee) = folder.callee(call) {
                    next.push(*callee);
                }
            }
        }
        found.extend_from_slice(&next);
        level = next;
    }
    found
}

/// `used` and every folder that calls one of them, at any depth.
fn users(folders: &[Folder], mut used: BTreeSet<FolderId>) -> BTreeSet<FolderId> {
    let mut callers = vec![Vec::new(); folders.len()];
    for (id, folder) in folders.iter().enumerate() {
        for callee in folder.local_callees() {
            callers[callee.0].push(FolderId(id));
        }
    }
    let mut waiting: Vec<FolderId> = used.iter().copied().collect();
    while let Some(folder) = waiting.pop() {
        waiting.extend(callers[folder.0].iter().filter(|caller| used.insert(**caller)));
    }
    used
}
