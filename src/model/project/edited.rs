//! The folders of a project once some of its files have other text.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Project;
use crate::addr::Name;
use crate::config::{ConfigFile, Entry, FileName, Format, InputKind, Inputs, ModuleSource};
use crate::model::deployments::TerragruntUnit;
use crate::model::folder::{Callee, Folder, FolderId};
use crate::model::root::{Root, RootId};
use crate::model::tree::Node;
use crate::source::Source;

/// `None` is a file that is gone.
type Texts = BTreeMap<PathBuf, Option<Arc<Source>>>;
type Parsed<'a> = FxHashMap<&'a OsStr, Option<Arc<ConfigFile>>>;

/// Those that change, in order.
pub(super) fn folders(project: &Project, files: &Texts) -> Vec<(FolderId, Arc<Folder>)> {
    let parse = |source: &Arc<Source>| Arc::new(ConfigFile::parse(Arc::clone(source), Format::of(&source.path)));
    let parsed: Parsed<'_> =
        files.par_iter().map(|(path, source)| (path.as_os_str(), source.as_ref().map(parse))).collect();

    let owners: BTreeSet<FolderId> = files.keys().flat_map(|path| project.possible_owners(path)).collect();
    let mut in_dir: FxHashMap<FolderId, Vec<&Path>> = FxHashMap::default();
    for path in files.keys().filter(|path| FileName::parse(name_of(path)).is_some()) {
        if let Some(id) = path.parent().and_then(|dir| project.folder_at(dir)) {
            in_dir.entry(id).or_default().push(path);
        }
    }
    let edit = |id: FolderId| {
        let folder = project.folder(id);
        let is_edited = |file: &&Arc<ConfigFile>| parsed.contains_key(file.source.path.as_os_str());
        let on_disk = folder.all_files().filter(|file| file.is_on_disk());
        let known: FxHashSet<&OsStr> = on_disk.filter(is_edited).map(|file| file.source.path.as_os_str()).collect();
        let mut created = Vec::new();
        for path in in_dir.get(&id).into_iter().flatten().filter(|path| !known.contains(path.as_os_str())) {
            created.extend(parsed[path.as_os_str()].clone().map(|file| Entry { name: name_of(path).into(), file }));
        }
        if created.is_empty() && known.is_empty() && !folder.tests.iter().any(|file| is_edited(&file)) {
            return None;
        }
        let mut edited = edited(folder, &parsed, &created);
        find_new_callees(&mut edited, project);
        Some((id, Arc::new(edited)))
    };
    Vec::from_iter(owners).into_par_iter().with_max_len(32).filter_map(edit).collect()
}

/// The roots that change: each with the new text of its inputs, and the `.tfvars` files that are new in or below its folder.
pub(super) fn roots(project: &Project, files: &Texts) -> Vec<(RootId, Root)> {
    let mut by_root: BTreeMap<RootId, Vec<&Arc<Source>>> = BTreeMap::new();
    for (path, source) in files.iter().filter(|(path, _)| FileName::parse(name_of(path)).is_none()) {
        for &root in project.roots_reading(path) {
            by_root.entry(root).or_default();
        }
        let Some(source) = source.as_ref().filter(|_| Inputs::is_var_file(name_of(path))) else { continue };
        let mut folders = path.ancestors().filter_map(|dir| project.folder_at(dir));
        let owner = folders.find(|&folder| project.root_at(folder).is_some());
        for top in owner.into_iter().flat_map(|folder| project.instances(folder)).filter(|node| node.is_root()) {
            by_root.entry(top.root_id).or_default().push(source);
        }
    }
    by_root.into_iter().map(|(id, var_files)| (id, edited_root(project.top(id), files, &var_files))).collect()
}

/// `var_files` are those of `files` that lie in or below its folder.
fn edited_root(top: Node<'_>, files: &Texts, var_files: &[&Arc<Source>]) -> Root {
    let mut root = top.root().clone();
    update_var_files(&mut root.inputs, files);
    update_var_files(&mut root.given, files);
    for unit in root.units.iter_mut().chain(&mut root.other_units) {
        update_unit(unit, files);
    }
    let known: FxHashSet<PathBuf> = root.all_inputs().map(|inputs| inputs.source.path.clone()).collect();
    for &source in var_files.iter().filter(|source| !known.contains(&source.path)) {
        let is_beside = source.path.parent() == Some(&top.module().dir);
        let is_auto_loaded = is_beside && Inputs::is_auto_loaded(name_of(&source.path));
        let kind = if is_auto_loaded { InputKind::AutoLoaded } else { InputKind::OnRequest };
        root.inputs.push(Arc::new(Inputs::of_var_file(Arc::clone(source), kind)));
    }
    root.sort_inputs();
    root
}

pub(super) fn foreign_units(project: &Project, files: &Texts) -> Arc<[TerragruntUnit]> {
    if !project.foreign_units.iter().any(|unit| is_unit_edited(unit, files)) {
        return Arc::clone(&project.foreign_units);
    }
    let mut units = project.foreign_units.to_vec();
    for unit in &mut units {
        update_unit(unit, files);
    }
    units.into()
}

fn is_unit_edited(unit: &TerragruntUnit, files: &Texts) -> bool {
    unit.files().any(|file| files.contains_key(&file.source.path))
}

fn update_unit(unit: &mut TerragruntUnit, files: &Texts) {
    if is_unit_edited(unit, files) {
        unit.update(files);
    }
    update_var_files(&mut unit.other_inputs, files);
}

fn update_var_files(all: &mut Vec<Arc<Inputs>>, files: &Texts) {
    all.retain_mut(|old| match files.get(&old.source.path) {
        Some(Some(source)) if old.is_whole_file() => {
            let mut new = Inputs::of_var_file(Arc::clone(source), old.kind);
            new.path.clone_from(&old.path);
            *old = Arc::new(new);
            true
        }
        Some(None) => false,
        _ => true,
    });
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn edited(folder: &Folder, parsed: &Parsed<'_>, created: &[Entry]) -> Folder {
    let file = |old: &Arc<ConfigFile>| match parsed.get(old.source.path.as_os_str()) {
        // What Terragrunt generates has the path of the file that says so.
        Some(new) if old.is_on_disk() => new.clone(),
        _ => Some(Arc::clone(old)),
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
fn find_new_callees(folder: &mut Folder, project: &Project) {
    let sources: Vec<Name> = folder.module.calls.iter().filter_map(|call| call.source()).map(Name::from).collect();
    for source in sources {
        if let ModuleSource::Relative(path) = ModuleSource::of(&source)
            && let Some(callee) = project.folder_at(&folder.module.dir.join(path).clean())
        {
            folder.callees.entry(source).or_insert(Callee::Local(callee));
        }
    }
}
