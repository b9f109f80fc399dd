//! The configurations of a root's backend: from `.tfbackend` files, `tfmigrate.toml` and the command line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::folders::Folders;
use super::store::Store;
use crate::backend;
use crate::model::deployments::BackendConfig;
use crate::model::{Paths, Root, relative};
use crate::plan::Options;

/// Gives each root those that the repository has. `tfmigrate.toml` takes the place of the files.
pub(super) fn read(roots: &mut [Root], folders: &Folders) {
    let mut by_owner: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
    for file in &folders.backend_files {
        by_owner.entry(folders.owner_of(file).unwrap_or(file)).or_default().push(file);
    }
    for root in roots {
        let dir = &folders.all[root.folder.0].module.dir;
        let mut all: Vec<Vec<String>> = root.declared.iter().map(|entry| entry.backend_config.clone()).collect();
        if all.is_empty() {
            all.extend(by_owner.get(dir.as_path()).into_iter().flatten().map(|file| vec![relative(file, dir)]));
        }
        all.sort();
        all.dedup();
        if all.iter().any(|values| !values.is_empty()) {
            root.backend_configs = all.into_iter().map(|values| configuration(&folders.store, dir, values)).collect();
        }
    }
}

pub(super) fn configuration(store: &Store, root: &Path, values: Vec<String>) -> BackendConfig {
    let read = |file: &str| store.text(&path_clean::clean(root.join(file))).ok();
    let settings = values.iter().filter_map(|value| backend::settings_in(value, read)).flatten().collect();
    BackendConfig { values, settings, states: None }
}

/// A root that declares a backend.
pub(super) struct Candidate<'a> {
    pub dir: &'a Path,
    pub is_partial: bool,
}

/// For each root, one list of `-backend-config` values for each state. With no list, the root is read as it is set up.
pub(super) fn assign(roots: &[Candidate<'_>], paths: &Paths, options: &Options) -> Result<Vec<Vec<Vec<String>>>> {
    if options.backend_config.is_empty() && options.each_backend_config.is_empty() {
        return Ok(vec![Vec::new(); roots.len()]);
    }
    if roots.is_empty() {
        bail!("no root in {} has a backend block that -backend-config could complete", paths.show(&paths.dir));
    }
    let mut files = vec![Vec::new(); roots.len()];
    for pattern in &options.each_backend_config {
        let found = files_of(pattern, roots, &paths.cwd)?;
        if found.iter().all(Vec::is_empty) {
            bail!("--each-backend-config {pattern} matches no file, from a root's folder or from the current one");
        }
        for (all, more) in files.iter_mut().zip(found) {
            all.extend(more);
        }
    }
    let mut assigned = Vec::new();
    for (root, mut files) in roots.iter().zip(files) {
        files.sort();
        files.dedup();
        // Among several roots, settings that are meant for partial backends must not redirect a whole one.
        let takes_shared = roots.len() == 1 || root.is_partial;
        let mut shared = Vec::new();
        if takes_shared {
            for value in &options.backend_config {
                shared.push(value_for(root.dir, &paths.cwd, value)?);
            }
        }
        let mut states: Vec<Vec<String>> =
            files.iter().map(|file| [&shared[..], &[relative(file, root.dir)]].concat()).collect();
        if states.is_empty() && !shared.is_empty() {
            states.push(shared);
        }
        assigned.push(states);
    }
    Ok(assigned)
}

/// `NAME=VALUE` as it is, or a file as it is named from `root`.
pub fn value_for(root: &Path, cwd: &Path, value: &str) -> Result<String> {
    if value.contains('=') {
        return Ok(value.to_owned());
    }
    let file = [root, cwd].into_iter().map(|base| base.join(value)).find(|file| file.is_file());
    let file = file.with_context(|| format!("--backend-config {value} is neither NAME=VALUE nor a file"))?;
    Ok(relative(&dunce::canonicalize(file)?, root))
}

/// The pattern is tried from each root, and then from the current folder.
fn files_of(pattern: &str, roots: &[Candidate<'_>], cwd: &Path) -> Result<Vec<Vec<PathBuf>>> {
    let from_here = matches(cwd, pattern)?;
    let owner = |file: &Path| roots.iter().map(|root| root.dir).filter(|dir| file.starts_with(dir)).max();
    let mut found = Vec::new();
    for root in roots {
        let mut files = matches(root.dir, pattern)?;
        if files.is_empty() {
            files.clone_from(&from_here);
        }
        files.retain(|file| match owner(file) {
            Some(owner) => owner == root.dir,
            None => roots.len() == 1 || root.is_partial,
        });
        found.push(files);
    }
    Ok(found)
}

fn matches(base: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let whole = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(pattern);
    let found = glob::glob(&whole.to_string_lossy());
    let mut files = Vec::new();
    for path in found.with_context(|| format!("--each-backend-config {pattern} is not a glob"))? {
        let path = path_clean::clean(path?);
        if path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}
