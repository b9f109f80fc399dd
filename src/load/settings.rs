//! Reads `tfmigrate.toml`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use path_clean::PathClean;

use super::store::Store;
use crate::config::{FileName, Format};
use crate::model::{DeclaredDeployment, Paths, Settings, relative};

pub(super) fn read(store: &Store, paths: &Paths) -> Result<Settings> {
    // With no repository, the file says where the top is.
    let mut above = paths.home().ancestors().take(if paths.git.is_some() { 1 } else { usize::MAX });
    let Some(top) = above.find(|dir| store.has(&dir.join(Settings::FILE))) else { return Ok(Settings::default()) };
    let settings = parse(store, top).with_context(|| format!("cannot use {}", paths.show(&top.join(Settings::FILE))));
    match store {
        Store::Disk => settings,
        // A commit cannot be corrected any more.
        Store::Commit(_) => Ok(settings.unwrap_or_default()),
    }
}

fn parse(store: &Store, top: &Path) -> Result<Settings> {
    let mut settings: Settings = toml::from_str(&store.text(&top.join(Settings::FILE))?)?;
    if let Some(name) = &settings.moved_file {
        let is_ordinary = FileName::parse(name).is_some_and(|it| it.format == Format::Hcl && !it.is_override());
        ensure!(
            is_ordinary && !name.contains(['/', '\\']),
            "moved_file must be a name such as moved.tf, and is {name:?}"
        );
    }
    for entry in &mut settings.deployments {
        resolve(entry, store, top)?;
    }
    settings.top = top.to_owned();
    Ok(settings)
}

/// A file is named from the root, as the engine takes it, or else from the top.
fn resolve(entry: &mut DeclaredDeployment, store: &Store, top: &Path) -> Result<()> {
    let root = store.folder_at(&top.join(&entry.root).clean());
    let root = root.with_context(|| format!("the root of a [[deployment]], {}, is no folder", entry.root.display()))?;
    let find = |name: &Path| [&root, top].map(|dir| dir.join(name).clean()).into_iter().find(|it| store.has(it));
    // A file of secrets is often on other machines only. It then counts as one that may set anything.
    for file in &mut entry.var_files {
        *file = find(file).unwrap_or_else(|| root.join(&file).clean());
    }
    for value in entry.backend_config.iter_mut().filter(|value| !value.contains('=')) {
        if let Some(file) = find(Path::new(value)) {
            *value = relative(&file, &root);
        }
    }
    entry.root = root;
    Ok(())
}
