//! Other versions of a project. Each shares with the one that it is made from all that is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::instances::Instances;
use super::locations::Locations;
use super::{Project, Shared, edited};
use crate::config::Module;
use crate::model::tree::Tree;
use crate::model::{Folder, FolderId, Root, RootId};
use crate::source::Source;

impl Project {
    /// The same place on disk, with other folders and roots. A root keeps its tree, and what is worked out there, while
    /// neither it nor any of its folders changes.
    pub fn with_layout(&self, folders: Shared<Folder>, roots: Shared<Root>) -> Self {
        let tree = |(id, root): (usize, &Arc<Root>)| match self.roots.get(id).zip(self.trees.get(id)) {
            Some((old, tree)) if Arc::ptr_eq(old, root) && tree.is_made_of(&folders) => Arc::clone(tree),
            _ => Arc::new(Tree::expand(&folders, root)),
        };
        let trees: Vec<_> = Vec::from_iter(&roots).into_par_iter().enumerate().with_min_len(64).map(tree).collect();
        let mut instances = vec![Instances::default(); folders.len()];
        for (id, (root, tree)) in roots.iter().zip(&trees).enumerate() {
            for (index, folder) in tree.folders().enumerate() {
                instances[folder.0].add(RootId(id), index, root.target);
            }
        }
        Self {
            partial: (0..trees.len()).filter(|&id| !trees[id].is_whole).map(RootId).collect(),
            trees: trees.into_iter().collect(),
            instances: instances.into_iter().map(Arc::new).collect(),
            locations: Arc::new(Locations::of(&folders)),
            readers: Arc::default(),
            last_edited: Vec::new(),
            folders,
            roots,
            ..self.clone()
        }
    }

    /// The project with one more folder, which has no files yet.
    pub fn with_folder(&self, dir: &Path) -> (Self, FolderId) {
        if let Some(known) = self.folder_at(dir) {
            return (self.clone(), known);
        }
        let folder = Folder { module: Module::new(dir.to_owned(), Vec::new()), ..Folder::default() };
        (self.with_folders(self.folders.push_back(Arc::new(folder))), FolderId(self.folders.len()))
    }

    fn with_folders(&self, folders: Shared<Folder>) -> Self {
        self.with_layout(folders, self.roots.clone())
    }

    /// The project as it is once the override files are deleted. `None` if it has none.
    pub fn without_overrides(&self) -> Option<Self> {
        let strip = |folder: &Arc<Folder>| match folder.module.has_overrides() {
            true => Arc::new(
                folder
                    .with_entries(folder.module.entries.iter().filter(|entry| !entry.is_override()).cloned().collect()),
            ),
            false => Arc::clone(folder),
        };
        self.folders
            .iter()
            .any(|folder| folder.module.has_overrides())
            .then(|| self.with_folders(self.folders.iter().map(strip).collect()))
    }

    /// The project with these files parsed afresh, created or (for `None`) deleted.
    pub fn with_files(&self, files: &BTreeMap<PathBuf, Option<Arc<Source>>>) -> Self {
        let folders = edited::folders(self, files);
        let mut next = Self { foreign_units: edited::foreign_units(self, files), ..self.clone() };
        let mut keeps_locations = !files.iter().any(|(path, text)| text.is_none() && self.locations.is_linked(path));
        let mut stale: BTreeSet<RootId> = self.partial.iter().copied().collect();
        for (id, folder) in &folders {
            keeps_locations &= Locations::stay_the_same(self.folder(*id), folder);
            stale.extend(self.instances[id.0].nodes.iter().map(|(root, _)| *root));
            next.folders[id.0] = Arc::clone(folder);
        }
        for (id, root) in edited::roots(self, files) {
            stale.insert(id);
            if !root.files().eq(self.roots[id.0].files()) {
                next.readers = Arc::default();
            }
            next.roots[id.0] = Arc::new(root);
        }
        if !keeps_locations {
            next.locations = Arc::new(Locations::of(&next.folders));
        }
        next.expand_again(stale.into_iter().collect());
        next.last_edited = folders.into_iter().map(|(id, _)| id).collect();
        next
    }

    /// `stale` has every root that is `partial`.
    fn expand_again(&mut self, stale: Vec<RootId>) {
        let expand = |root: &RootId| Tree::expand(&self.folders, &self.roots[root.0]);
        let trees: Vec<Tree> = stale.par_iter().with_min_len(64).map(expand).collect();
        self.partial.clear();
        for (root, tree) in stale.into_iter().zip(trees) {
            self.partial.extend((!tree.is_whole).then_some(root));
            let old = std::mem::replace(&mut self.trees[root.0], Arc::new(tree));
            if !old.folders().eq(self.trees[root.0].folders()) {
                self.move_instances(root, &old);
            }
        }
    }

    /// Lists the nodes of the present tree of `root` in place of those of `old`.
    fn move_instances(&mut self, root: RootId, old: &Tree) {
        let mut by_folder: BTreeMap<FolderId, Vec<usize>> = old.folders().map(|folder| (folder, Vec::new())).collect();
        for (index, folder) in self.trees[root.0].folders().enumerate() {
            by_folder.entry(folder).or_default().push(index);
        }
        for (folder, indexes) in by_folder {
            Arc::make_mut(&mut self.instances[folder.0]).replace(root, &indexes, |root| self.roots[root.0].target);
        }
    }
}
