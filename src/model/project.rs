//! Everything that was read, as one value. Edits make a new version of it; none is ever changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::checkout::{Checkout, NoCheckout};
use super::deployments::TerragruntUnit;
use super::folder::{Folder, FolderId};
use super::locations::Locations;
use super::paths::Paths;
use super::root::{Root, RootId};
use super::settings::Settings;
use super::tree::{Node, Tree};
use crate::addr::Target;
use crate::config::{ConfigFile, Module};
use crate::diagnostic::Diagnostic;
use crate::source::Source;
use crate::syntax::Block;

/// Answers whether git ignores a file, which need not exist.
pub type IsIgnored = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

pub struct Project {
    pub paths: Paths,
    pub folders: Vec<Arc<Folder>>,
    pub roots: Vec<Arc<Root>>,
    pub is_ignored: IsIgnored,
    pub checkout: Arc<dyn Checkout>,
    pub settings: Arc<Settings>,
    /// The Terragrunt units that deploy no root of this project. They can still read the outputs of one.
    pub foreign_units: Arc<[TerragruntUnit]>,
    pub(super) trees: Vec<Arc<Tree>>,
    pub(super) indexes: super::index::Indexes,
    /// The nodes of all trees, in order of their folders and then of their roots.
    instances: Vec<(RootId, usize)>,
    /// For each folder, where its nodes start among `instances`. One more marks the end.
    instance_starts: Vec<usize>,
    /// For each folder, the oldest target among its users.
    targets: Vec<Option<Target>>,
    /// For each folder, the first root that it is.
    own_roots: Vec<Option<RootId>>,
    locations: Arc<Locations>,
}

impl Project {
    pub fn new(paths: Paths, folders: Vec<Arc<Folder>>, roots: Vec<Arc<Root>>, is_ignored: IsIgnored) -> Self {
        let trees = roots.par_iter().with_min_len(64).map(|root| Arc::new(Tree::expand(&folders, root))).collect();
        let locations = Arc::new(Locations::of(&folders));
        Self::of_trees(paths, folders, roots, is_ignored, trees, locations)
    }

    fn of_trees(
        paths: Paths,
        folders: Vec<Arc<Folder>>,
        roots: Vec<Arc<Root>>,
        is_ignored: IsIgnored,
        trees: Vec<Arc<Tree>>,
        locations: Arc<Locations>,
    ) -> Self {
        let mut instance_starts = vec![0; folders.len() + 1];
        let mut targets: Vec<Option<Target>> = vec![None; folders.len()];
        let mut own_roots = vec![None; folders.len()];
        for (id, (root, tree)) in roots.iter().zip(&trees).enumerate() {
            own_roots[root.folder.0].get_or_insert(RootId(id));
            for folder in tree.folders() {
                instance_starts[folder.0 + 1] += 1;
                targets[folder.0] = Some(targets[folder.0].map_or(root.target, |other| other.min(root.target)));
            }
        }
        for folder in 0..folders.len() {
            instance_starts[folder + 1] += instance_starts[folder];
        }
        let mut instances = vec![(RootId(0), 0); instance_starts[folders.len()]];
        let mut free = instance_starts.clone();
        for (id, tree) in trees.iter().enumerate() {
            for (index, folder) in tree.folders().enumerate() {
                instances[free[folder.0]] = (RootId(id), index);
                free[folder.0] += 1;
            }
        }
        let (settings, foreign_units) = Default::default();
        let checkout = Arc::new(NoCheckout);
        Self {
            paths,
            folders,
            roots,
            is_ignored,
            trees,
            indexes: Default::default(),
            checkout,
            settings,
            foreign_units,
            instances,
            instance_starts,
            targets,
            own_roots,
            locations,
        }
    }

    pub fn folder(&self, id: FolderId) -> &Folder {
        &self.folders[id.0]
    }

    pub fn folder_ids(&self) -> impl Iterator<Item = FolderId> + use<> {
        (0..self.folders.len()).map(FolderId)
    }

    pub fn show_folder(&self, id: FolderId) -> String {
        self.paths.show(&self.folder(id).module.dir)
    }

    /// The node of a root's own module.
    pub fn top(&self, root_id: RootId) -> Node<'_> {
        Node { project: self, root_id, index: 0 }
    }

    pub fn tops(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.roots.len()).map(|root| self.top(RootId(root)))
    }

    pub fn selected(&self) -> impl Iterator<Item = Node<'_>> {
        self.tops().filter(|top| top.root().is_selected)
    }

    /// Why a root's tree could not be expanded.
    pub fn tree_problems(&self, root: RootId) -> &[Diagnostic] {
        &self.trees[root.0].problems
    }

    /// Every place where a folder is used, as a root or through a call.
    pub fn instances(&self, folder: FolderId) -> impl Iterator<Item = Node<'_>> + Clone {
        self.instances_of(folder).iter().map(|&(root_id, index)| Node { project: self, root_id, index })
    }

    /// Every place where one root uses a folder.
    pub fn instances_in(&self, root: RootId, folder: FolderId) -> impl Iterator<Item = Node<'_>> {
        let all = self.instances_of(folder);
        let own = all[all.partition_point(|(other, _)| *other < root)..].iter().take_while(move |it| it.0 == root);
        own.map(|&(root_id, index)| Node { project: self, root_id, index })
    }

    fn instances_of(&self, folder: FolderId) -> &[(RootId, usize)] {
        &self.instances[self.instance_starts[folder.0]..self.instance_starts[folder.0 + 1]]
    }

    /// `dir` is absolute and clean.
    pub fn folder_at(&self, dir: &Path) -> Option<FolderId> {
        self.locations.folder_at(&self.folders, dir)
    }

    /// The folders whose modules may have the file at `path`: the one that it is in, and those that link to it.
    pub fn possible_owners(&self, path: &Path) -> Vec<FolderId> {
        let mut owners = self.locations.sharers(path).to_vec();
        owners.extend(path.parent().and_then(|dir| self.folder_at(dir)));
        owners
    }

    /// Whether `folder` is new, or has another text than in the older version `before`.
    pub fn is_edited_since(&self, before: &Self, folder: FolderId) -> bool {
        before.folders.get(folder.0).is_none_or(|old| !Arc::ptr_eq(old, &self.folders[folder.0]))
    }

    /// The first use of a folder that the user's own selected roots make.
    pub fn first_use(&self, folder: FolderId) -> Option<Node<'_>> {
        self.instances(folder).find(|node| node.root().is_selected && !node.is_downloaded())
    }

    /// The same, or else the first use of it as a download.
    pub fn any_use(&self, folder: FolderId) -> Option<Node<'_>> {
        self.first_use(folder).or_else(|| self.instances(folder).find(|node| node.root().is_selected))
    }

    pub fn root_at(&self, folder: FolderId) -> Option<Node<'_>> {
        self.own_roots[folder.0].map(|root| self.top(root))
    }

    /// The root that the engine runs when it is started in `dir`, itself or through Terragrunt.
    pub fn deployed_from(&self, dir: &Path) -> Option<Node<'_>> {
        self.tops().find(|top| top.module().dir == dir || top.root().units.iter().any(|unit| unit.dir == dir))
    }

    /// Every Terragrunt unit, with the root that it deploys if that is here.
    pub fn units(&self) -> impl Iterator<Item = (Option<Node<'_>>, &TerragruntUnit)> {
        let own = self.tops().flat_map(|top| top.root().units.iter().map(move |unit| (Some(top), unit)));
        own.chain(self.foreign_units.iter().map(|unit| (None, unit)))
    }

    pub fn is_called(&self, folder: FolderId) -> bool {
        self.instances(folder).any(|node| !node.is_root())
    }

    /// The `module` blocks that call `folder`, with those that override them or that another engine reads.
    pub fn calls_of(&self, folder: FolderId) -> Vec<(&Arc<ConfigFile>, &Block)> {
        let mut calls: BTreeMap<FolderId, BTreeSet<&str>> = BTreeMap::new();
        for (parent, call) in self.instances(folder).filter_map(Node::caller) {
            calls.entry(parent.folder_id()).or_default().insert(&call.name);
        }
        let mut found = Vec::new();
        for (parent, names) in calls {
            for file in self.folder(parent).all_files() {
                let blocks =
                    file.blocks.iter().filter(|block| block.kind == "module" && names.contains(block.label(0)));
                found.extend(blocks.map(|block| (file, block)));
            }
        }
        found
    }

    /// A shared module is written for its oldest caller.
    pub fn target_of(&self, folder: FolderId) -> Target {
        self.targets[folder.0].unwrap_or(Target::OLDEST)
    }

    /// The folders that have a file through links, its own among them. Empty for an ordinary file.
    pub fn sharers(&self, file: &Source) -> &[FolderId] {
        self.locations.sharers(&file.path)
    }

    /// Whether an edit to the file would reach a folder in use other than `folder`.
    pub fn is_shared(&self, file: &Source, folder: FolderId) -> bool {
        self.sharers(file).iter().any(|&other| other != folder && self.instances(other).next().is_some())
    }

    /// `start` and every folder that they call, at any depth.
    pub fn below(&self, start: impl IntoIterator<Item = FolderId>) -> BTreeSet<FolderId> {
        let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(start));
        while let Some(folder) = waiting.pop() {
            if found.insert(folder) {
                waiting.extend(self.folder(folder).local_callees());
            }
        }
        found
    }

    /// The folders in use, each after all that it calls.
    pub fn bottom_up(&self) -> Vec<FolderId> {
        let depth = |folder: FolderId| self.instances(folder).map(|node| node.lineage().count()).max();
        let mut folders: Vec<_> =
            self.folder_ids().filter_map(|folder| Some((std::cmp::Reverse(depth(folder)?), folder))).collect();
        folders.sort();
        folders.into_iter().map(|(_, folder)| folder).collect()
    }

    /// The same place on disk, with other folders and roots.
    pub fn with_layout(&self, folders: Vec<Arc<Folder>>, roots: Vec<Arc<Root>>) -> Self {
        let locations = Arc::new(Locations::of(&folders));
        self.next_version(folders, roots, locations)
    }

    /// A root keeps its tree, and what is worked out there, while neither it nor any of its folders changes.
    fn next_version(&self, folders: Vec<Arc<Folder>>, roots: Vec<Arc<Root>>, locations: Arc<Locations>) -> Self {
        let is_same =
            |folder: FolderId| folders.get(folder.0).is_some_and(|it| Arc::ptr_eq(it, &self.folders[folder.0]));
        let tree = |(id, root): (usize, &Arc<Root>)| match self.roots.get(id).zip(self.trees.get(id)) {
            Some((old, tree)) if Arc::ptr_eq(old, root) && tree.is_whole && tree.folders().all(is_same) => {
                Arc::clone(tree)
            }
            _ => Arc::new(Tree::expand(&folders, root)),
        };
        let trees = roots.iter().enumerate().map(tree).collect();
        Self {
            checkout: Arc::clone(&self.checkout),
            settings: Arc::clone(&self.settings),
            foreign_units: Arc::clone(&self.foreign_units),
            ..Self::of_trees(self.paths.clone(), folders, roots, Arc::clone(&self.is_ignored), trees, locations)
        }
    }

    /// The project with one more folder, which has no files yet.
    pub fn with_folder(&self, dir: &Path) -> (Self, FolderId) {
        if let Some(known) = self.folder_ids().find(|&id| self.folder(id).module.dir == dir) {
            return (self.with_folders(self.folders.clone()), known);
        }
        let mut folders = self.folders.clone();
        folders.push(Arc::new(Folder { module: Module::new(dir.to_owned(), Vec::new()), ..Folder::default() }));
        (self.with_folders(folders), FolderId(self.folders.len()))
    }

    fn with_folders(&self, folders: Vec<Arc<Folder>>) -> Self {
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
        let (folders, roots) = (super::edited::folders(self, files), super::edited::roots(self, files));
        let deletes_a_link =
            files.iter().any(|(path, text)| text.is_none() && !self.locations.sharers(path).is_empty());
        let edited = if deletes_a_link {
            self.with_layout(folders, roots)
        } else {
            self.next_version(folders, roots, Arc::clone(&self.locations))
        };
        Self { foreign_units: super::edited::foreign_units(self, files), ..edited }
    }
}
