//! Lists what is in a folder that is to move or to go.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ignore::WalkBuilder;

use super::store::Store;
use crate::model::{MovedItem, Paths};
use crate::source::Source;

/// What `init` and Terragrunt download. Each moves as one.
const CACHES: [&str; 3] = [".terraform", ".terragrunt-cache", ".terragrunt-stack"];

/// Every file, link, cache and empty folder below `from`, which is to become `to`.
pub fn read(paths: &Paths, from: &Path, to: &Path) -> Result<Vec<MovedItem>> {
    let (old, new) = (paths.show(from), paths.show(to));
    ensure!(to.symlink_metadata().is_err(), "{new} exists already; give the folder's whole new name");
    ensure!(!to.starts_with(from), "{old} cannot move into itself");
    ensure!(to.starts_with(paths.home()) && from != paths.home(), "{old} can only move within the repository");
    items(paths, from)
}

/// The text files below `dir` that git does not ignore, and all else that is there.
pub fn text_files(paths: &Paths, dir: &Path) -> Result<(Vec<Arc<Source>>, Vec<PathBuf>)> {
    ensure!(dir.starts_with(paths.home()) && dir != paths.home(), "only a folder within the repository can go");
    let is_ignored = super::discover::ignored_by_git(paths);
    let (mut files, mut others) = (Vec::new(), Vec::new());
    for MovedItem { path, link, .. } in items(paths, dir)? {
        let is_ordinary = link.is_none() && path.is_file() && !is_ignored(&path);
        match is_ordinary.then(|| Store::Disk.source(path.clone())) {
            Some(Ok(file)) if !file.text.contains('\0') => files.push(file),
            _ => others.push(path),
        }
    }
    Ok((files, others))
}

fn items(paths: &Paths, from: &Path) -> Result<Vec<MovedItem>> {
    let old = paths.show(from);
    let visible: Vec<PathBuf> = walk(from).git_ignore(true).build().flatten().map(|entry| entry.into_path()).collect();
    let visible: rustc_hash::FxHashSet<PathBuf> = visible.into_iter().collect();
    let mut items = Vec::new();
    for entry in walk(from).build().skip(1) {
        let path = entry.with_context(|| format!("cannot read {old}"))?.into_path();
        ensure!(
            !path.ends_with(".git"),
            "{old} holds a git repository or a submodule, which is for git to move or delete"
        );
        let link = fs::read_link(&path).ok();
        let has_items =
            link.is_none() && !is_cache(&path) && fs::read_dir(&path).is_ok_and(|mut inside| inside.next().is_some());
        if !has_items {
            items.push(MovedItem { is_ignored_inside: !visible.contains(&path), link, path });
        }
    }
    Ok(items)
}

/// The links elsewhere in the repository that lead into `dir`.
pub fn links_into(paths: &Paths, dir: &Path) -> Vec<PathBuf> {
    let outside =
        walk(paths.home()).build().flatten().filter(|entry| entry.path_is_symlink() && !entry.path().starts_with(dir));
    let leads_in = |path: &PathBuf| dunce::canonicalize(path).is_ok_and(|target| target.starts_with(dir));
    outside.map(ignore::DirEntry::into_path).filter(leads_in).collect()
}

fn is_cache(path: &Path) -> bool {
    CACHES.iter().chain(&[".git"]).any(|name| path.ends_with(name))
}

fn walk(dir: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(dir);
    walk.standard_filters(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| !entry.path().parent().is_some_and(is_cache));
    walk
}
