//! The folders of a project once some of its files have other text.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::{Callee, Folder, FolderId};
use super::project::Project;
use super::root::Root;
use crate::addr::Name;
use crate::config::{ConfigFile, Entry, FileName, Format, InputKind, Inputs, ModuleSource};
use crate::source::Source;

/// `None` is a file that is gone.
type Parsed<'a> = FxHashMap<&'a OsStr, Option<Arc<ConfigFile>>>;

pub(super) fn folders(project: &Project, files: &BTreeMap<PathBuf, Option<Arc<Source>>>) -> Vec<Arc<Folder>> {
    let by_dir: FxHashMap<&Path, FolderId> =
        project.folder_ids().map(|id| (project.folder(id).module.dir.as_path(), id)).collect();
    let parse = |source: &Arc<Source>| Arc::new(ConfigFile::parse(Arc::clone(source), Format::of(&source.path)));
    let parsed: Parsed<'_> =
        files.par_iter().map(|(path, source)| (path.as_os_str(), source.as_ref().map(parse))).collect();

    // For each folder, those of `files` that it has already.
    let known = |folder: &Arc<Folder>| -> FxHashSet<&OsStr> {
        let paths = folder.all_files().filter_map(|file| parsed.get_key_value(file.source.path.as_os_str()));
        paths.map(|(path, _)| *path).collect()
    };
    let known: Vec<FxHashSet<&OsStr>> = project.folders.par_iter().map(known).collect();
    let mut created: FxHashMap<FolderId, Vec<Entry>> = FxHashMap::default();
    for path in files.keys() {
        let name = name_of(path);
        if FileName::parse(name).is_some()
            && let Some(&id) = path.parent().and_then(|dir| by_dir.get(dir))
            && let Some(file) = &parsed[path.as_os_str()]
            && !known[id.0].contains(path.as_os_str())
        {
            created.entry(id).or_default().push(Entry { name: name.into(), file: Arc::clone(file) });
        }
    }
    let edit = |(id, folder): (usize, &Arc<Folder>)| {
        let created = created.get(&FolderId(id)).map_or(&[][..], Vec::as_slice);
        let is_edited = |file: &Arc<ConfigFile>| parsed.contains_key(file.source.path.as_os_str());
        if created.is_empty() && known[id].is_empty() && !folder.tests.iter().any(is_edited) {
            return Arc::clone(folder);
        }
        let mut edited = edited(folder, &parsed, created);
        find_new_callees(&mut edited, &by_dir);
        Arc::new(edited)
    };
    project.folders.par_iter().with_max_len(32).enumerate().map(edit).collect()
}

/// Each root with the new text of its `.tfvars` files, and with those that are new in or below its folder.
pub(super) fn roots(project: &Project, files: &BTreeMap<PathBuf, Option<Arc<Source>>>) -> Vec<Arc<Root>> {
    let dir_of = |root: &Root| project.folder(root.folder).module.dir.as_path();
    let dirs: FxHashSet<&Path> = project.roots.iter().map(|root| dir_of(root)).collect();
    let mut by_owner: FxHashMap<&Path, Vec<&PathBuf>> = FxHashMap::default();
    for path in files.keys().filter(|path| Inputs::is_var_file(name_of(path))) {
        if let Some(owner) = path.ancestors().find(|dir| dirs.contains(dir)) {
            by_owner.entry(owner).or_default().push(path);
        }
    }
    let mut roots = project.roots.clone();
    for root in &mut roots {
        let dir = dir_of(root);
        let Some(paths) = by_owner.get(dir) else { continue };
        let inputs = &mut Arc::make_mut(root).inputs;
        inputs.retain(|old| paths.binary_search(&&old.source.path).is_err());
        for &path in paths {
            let is_auto_loaded = path.parent() == Some(dir) && Inputs::is_auto_loaded(name_of(path));
            let kind = if is_auto_loaded { InputKind::AutoLoaded } else { InputKind::OnRequest };
            inputs.extend(files[path].iter().map(|source| Arc::new(Inputs::of_var_file(Arc::clone(source), kind))));
        }
        inputs.sort_by_cached_key(|file| (file.precedence(), file.source.path.clone()));
    }
    roots
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn edited(folder: &Folder, parsed: &Parsed<'_>, created: &[Entry]) -> Folder {
    let file = |old: &Arc<ConfigFile>| match parsed.get(old.source.path.as_os_str()) {
        Some(new) => new.clone(),
        None => Some(Arc::clone(old)),
    };
    let entry = |old: &Entry| Some(Entry { name: old.name.clone(), file: file(&old.file)? });
    let entries = folder.module.entries.iter().filter_map(entry).chain(created.iter().cloned());
    Folder {
        hidden: folder.hidden.iter().filter_map(entry).collect(),
        tests: folder.tests.iter().filter_map(file).collect(),
        queries: folder.queries.iter().filter_map(file).collect(),
        ..folder.with_entries(entries.collect())
    }
}

/// A `source` that an edit has written leads to a folder that the project has.
fn find_new_callees(folder: &mut Folder, by_dir: &FxHashMap<&Path, FolderId>) {
    let sources: Vec<Name> = folder.module.calls.iter().filter_map(|call| call.source()).map(Name::from).collect();
    for source in sources {
        if let ModuleSource::Relative(path) = ModuleSource::of(&source)
            && let Some(&callee) = by_dir.get(folder.module.dir.join(path).clean().as_path())
        {
            folder.callees.entry(source).or_insert(Callee::Local(callee));
        }
    }
}
