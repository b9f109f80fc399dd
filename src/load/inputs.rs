//! Reads the `.tfvars` files of roots and of Terragrunt units.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use rayon::prelude::*;

use super::folders::Folders;
use super::store::Store;
use crate::config::{InputKind, Inputs};
use crate::model::Root;
use crate::source::Source;

pub(super) fn read(roots: &mut [Root], folders: &Folders) {
    let by_owner = by_owner(folders);
    let read_in = |dir: &Path| {
        let paths = by_owner.get(dir).into_iter().flatten();
        let mut files: Vec<_> = paths.map(|path| Arc::new(var_file(&folders.store, dir, path))).collect();
        files.sort_by_key(|file| file.precedence());
        files
    };
    roots.par_iter_mut().for_each(|root| {
        let dir = &folders.all[root.folder.0].module.dir;
        root.inputs = read_in(dir);
        for unit in root.units.iter_mut().filter(|unit| unit.dir != *dir) {
            unit.inputs.extend(read_in(&unit.dir));
        }
    });
}

/// A file such as `env/prod.tfvars` belongs to the nearest folder above it that has configuration or is a unit.
fn by_owner(folders: &Folders) -> BTreeMap<&Path, Vec<&PathBuf>> {
    let is_owner = |dir: &&Path| folders.find(dir).is_some() || folders.units.contains(&dir.join("terragrunt.hcl"));
    let mut by_owner: BTreeMap<&Path, Vec<&PathBuf>> = BTreeMap::new();
    for path in &folders.var_files {
        if let Some(owner) = path.ancestors().skip(1).find(is_owner) {
            by_owner.entry(owner).or_default().push(path);
        }
    }
    by_owner
}

fn var_file(store: &Store, owner: &Path, path: &Path) -> Inputs {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_auto_loaded = path.parent() == Some(owner) && Inputs::is_auto_loaded(&name);
    let kind = if is_auto_loaded { InputKind::AutoLoaded } else { InputKind::OnRequest };
    match store.text(path) {
        Ok(text) => Inputs::of_var_file(Source::new(path, text), kind),
        Err(_) => Inputs { source: Source::new(path, ""), kind, values: Vec::new(), is_complete: false },
    }
}

/// Reads the engine's `-var=NAME=VALUE` and `-var-file=PATH`. A value is a string, as it is for the usual types.
pub(super) fn given(arguments: &[std::ffi::OsString]) -> anyhow::Result<Vec<Arc<Inputs>>> {
    let mut given = Vec::new();
    for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
        let source = if let Some(path) = argument.strip_prefix("-var-file=") {
            Source::new(path, Store::Disk.text(Path::new(path)).with_context(|| format!("cannot read {path}"))?)
        } else if let Some((name, value)) = argument.strip_prefix("-var=").and_then(|rest| rest.split_once('=')) {
            Source::new("--var.json", serde_json::json!({ name: value }).to_string())
        } else {
            continue;
        };
        given.push(Arc::new(Inputs::of_var_file(source, InputKind::OnRequest)));
    }
    Ok(given)
}
