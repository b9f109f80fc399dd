//! The project once one of its folders has moved, with all that is in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::{Callee, Folder, FolderId};
use super::project::Project;
use crate::config::{ConfigFile, Entry, Module, ModuleSource};
use crate::source::Source;

/// Both are absolute.
#[derive(Clone, Debug)]
pub struct MovedDir {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// A file, a link, or a folder that moves as one.
#[derive(Clone, Debug)]
pub struct MovedItem {
    pub path: PathBuf,
    /// What a link says.
    pub link: Option<PathBuf>,
    /// A `.gitignore` that moves along covers it.
    pub is_ignored_inside: bool,
}

impl MovedDir {
    /// Where what is at `path` will be.
    pub fn apply(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.from).map_or_else(|_| path.to_owned(), |inside| self.to.join(inside).clean())
    }

    /// Whether `path`, which starts in `dir`, would no longer lead to the same thing.
    pub fn misleads(&self, dir: &Path, path: &Path) -> bool {
        self.apply(&dir.join(path).clean()) != self.apply(dir).join(path).clean()
    }
}

impl Project {
    /// Each local `source` of the selected roots is followed afresh, so that one which was left behind leads nowhere.
    pub fn with_moved_dir(&self, moved: &MovedDir) -> Self {
        let by_dir: FxHashMap<PathBuf, FolderId> =
            self.folder_ids().map(|id| (moved.apply(&self.folder(id).module.dir), id)).collect();
        let in_use: FxHashSet<FolderId> = self.below(self.selected().map(|top| top.folder_id())).into_iter().collect();
        let mut folders = self.folders.clone();
        for id in
            self.folder_ids().filter(|&id| in_use.contains(&id) || self.folder(id).module.dir.starts_with(&moved.from))
        {
            let mut folder = relocated(self.folder(id), moved);
            for source in folder.module.calls.iter().filter_map(|call| call.source()) {
                if let ModuleSource::Relative(path) = ModuleSource::of(source) {
                    let dir = folder.module.dir.join(path).clean();
                    // The way can lead through a link, which has not changed unless the caller has moved.
                    let known = folder
                        .callees
                        .get(source)
                        .filter(|_| folder.module.dir == self.folder(id).module.dir && !dir.starts_with(&moved.from));
                    let callee = by_dir.get(&dir).map(|&id| Callee::Local(id)).or(known.cloned());
                    folder.callees.insert(source.into(), callee.unwrap_or(Callee::Missing(dir)));
                }
            }
            folders[id.0] = Arc::new(folder);
        }
        let mut roots = self.roots.clone();
        for top in self.tops().filter(|top| !top.root().units.is_empty()) {
            for unit in &mut Arc::make_mut(&mut roots[top.root_id.0]).units {
                unit.copied = unit.copied.as_deref().map(|dir| moved.apply(dir));
            }
        }
        self.with_layout(folders, roots)
    }
}

fn relocated(folder: &Folder, moved: &MovedDir) -> Folder {
    let file = |old: &Arc<ConfigFile>| match old.source.path.starts_with(&moved.from) {
        true => {
            Arc::new(ConfigFile::parse(Source::new(moved.apply(&old.source.path), old.source.text.clone()), old.format))
        }
        false => Arc::clone(old),
    };
    let entries = folder.module.entries.iter().map(|old| Entry { name: old.name.clone(), file: file(&old.file) });
    let module = Module::new(moved.apply(&folder.module.dir), entries.collect());
    let module = if folder.module.keeps_own_maps() { module.keeping_own_maps() } else { module };
    Folder { module, ..folder.clone() }
}
