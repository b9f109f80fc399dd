//! Reads the `.tfvars` files, and gives each to the roots and the Terragrunt units that it belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use rayon::prelude::*;

use super::folders::Folders;
use super::store::Store;
use crate::config::{InputKind, Inputs, Module};
use crate::model::Root;
use crate::source::Source;

pub(super) fn read(roots: &mut [Root], folders: &Folders) {
    let files = VarFiles::read(folders);
    roots.par_iter_mut().for_each(|root| {
        let module = &folders.all[root.folder.0].module;
        root.inputs = files.in_or_below(&module.dir).to_vec();
        root.inputs.extend(files.beside(module));
        let mut known: BTreeSet<PathBuf> = root.inputs.iter().map(|file| file.path.clone()).collect();
        for path in root.declared.iter().flat_map(|entry| &entry.var_files) {
            if known.insert(path.clone()) {
                root.inputs.push(Arc::new(var_file(&folders.store, path, InputKind::OnRequest)));
            }
        }
        root.sort_inputs();
        for unit in root.units.iter_mut().chain(&mut root.other_units).filter(|unit| unit.home != module.dir) {
            unit.other_inputs.extend_from_slice(files.in_or_below(&unit.home));
        }
    });
}

#[derive(Default)]
struct VarFiles<'f> {
    by_owner: BTreeMap<&'f Path, Vec<Arc<Inputs>>>,
    /// Those in folders that hold no configuration, by each folder above them up to the first that does.
    below: BTreeMap<&'f Path, Vec<Arc<Inputs>>>,
}

impl<'f> VarFiles<'f> {
    fn read(folders: &'f Folders) -> Self {
        let read = |path: &'f PathBuf| {
            let owner = folders.owner_of(path);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_auto_loaded = path.parent() == owner && Inputs::is_auto_loaded(&name);
            let kind = if is_auto_loaded { InputKind::AutoLoaded } else { InputKind::OnRequest };
            (path, owner, Arc::new(var_file(&folders.store, path, kind)))
        };
        let mut files = Self::default();
        for (path, owner, file) in folders.var_files.par_iter().map(read).collect::<Vec<_>>() {
            if let Some(owner) = owner {
                files.by_owner.entry(owner).or_default().push(Arc::clone(&file));
            }
            if path.parent() == owner {
                continue;
            }
            for above in path.ancestors().skip(1) {
                files.below.entry(above).or_default().push(Arc::clone(&file));
                if Some(above) == owner {
                    break;
                }
            }
        }
        files
    }

    fn in_or_below(&self, dir: &Path) -> &[Arc<Inputs>] {
        self.by_owner.get(dir).map_or(&[], Vec::as_slice)
    }

    /// The files that set a variable of `module`, in the folders beside it that hold no configuration.
    fn beside(&self, module: &Module) -> impl Iterator<Item = Arc<Inputs>> {
        let around = module.dir.parent().and_then(|above| self.below.get(above)).into_iter().flatten();
        let sets_one = |file: &&Arc<Inputs>| match file.is_complete {
            true => file.values.iter().any(|value| module.variables.contains_key(&value.name)),
            false => module.variables.keys().any(|name| file.source.text.contains(name.as_str())),
        };
        around.filter(sets_one).cloned()
    }
}

/// One that cannot be read may set anything.
pub(super) fn var_file(store: &Store, path: &Path, kind: InputKind) -> Inputs {
    let mut inputs = match store.source(store.resolve_link(path)) {
        Ok(source) => Inputs::of_var_file(source, kind),
        Err(_) => Inputs::unknown(Source::new(path, ""), kind),
    };
    path.clone_into(&mut inputs.path);
    inputs
}

/// Reads the engine's `-var=NAME=VALUE` and `-var-file=PATH`. A value is a string, as it is for the usual types.
pub(super) fn given(arguments: &[std::ffi::OsString]) -> anyhow::Result<Vec<Arc<Inputs>>> {
    let mut given = Vec::new();
    for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
        let (source, kind) = if let Some(path) = argument.strip_prefix("-var-file=") {
            let source = Store::Disk.source(Store::Disk.resolve_link(Path::new(path)));
            (source.with_context(|| format!("cannot read {path}"))?, InputKind::Passed)
        } else if let Some((name, value)) = argument.strip_prefix("-var=").and_then(|rest| rest.split_once('=')) {
            (Source::new("--var.json", serde_json::json!({ name: value }).to_string()), InputKind::Flags)
        } else {
            continue;
        };
        given.push(Arc::new(Inputs::of_var_file(source, kind)));
    }
    Ok(given)
}
