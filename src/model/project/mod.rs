//! Everything that was read, as one value. Edits make a new version of it; none is ever changed.

mod edited;
mod instances;
mod locations;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rpds::VectorSync;
use rustc_hash::FxHashMap;

use self::instances::Instances;
use self::locations::Locations;
use super::checkout::{Checkout, NoCheckout};
use super::deployments::TerragruntUnit;
use super::folder::{Folder, FolderId};
use super::paths::Paths;
use super::root::{Root, RootId};
use super::settings::Settings;
use super::tree::{Node, Tree};
use crate::addr::Target;
use crate::config::ConfigFile;
use crate::diagnostic::Diagnostic;
use crate::source::Source;
use crate::syntax::Block;

/// Answers whether git ignores a file, which need not exist.
pub type IsIgnored = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// A list whose copies share their elements, so that a version of a project costs only as much as what differs.
pub type Shared<T> = VectorSync<Arc<T>>;

#[derive(Clone)]
pub struct Project {
    pub paths: Paths,
    pub folders: Shared<Folder>,
    pub roots: Shared<Root>,
    pub is_ignored: IsIgnored,
    pub checkout: Arc<dyn Checkout>,
    pub settings: Arc<Settings>,
    /// The Terragrunt units that deploy no root of this project. They can still read the outputs of one.
    pub foreign_units: Arc<[TerragruntUnit]>,
    /// For each root.
    trees: Shared<Tree>,
    /// The roots whose trees have left out a folder, and so do not show all that they depend on.
    partial: Vec<RootId>,
    /// For each folder.
    instances: Shared<Instances>,
    locations: Arc<Locations>,
    /// For each file of inputs or of a Terragrunt unit, the roots that have it. Made on first use.
    readers: Arc<OnceLock<FxHashMap<PathBuf, Vec<RootId>>>>,
    pub(super) indexes: super::index::Indexes,
    /// The folders that [`Self::with_files`] changed to make this version.
    last_edited: Vec<FolderId>,
}

impl Project {
    pub fn new(paths: Paths, folders: Shared<Folder>, roots: Shared<Root>, is_ignored: IsIgnored) -> Self {
        let empty = Self {
            paths,
            folders: Shared::default(),
            roots: Shared::default(),
            is_ignored,
            checkout: Arc::new(NoCheckout),
            settings: Arc::default(),
            foreign_units: Arc::default(),
            trees: Shared::default(),
            partial: Vec::new(),
            instances: Shared::default(),
            locations: Arc::default(),
            readers: Arc::default(),
            indexes: Default::default(),
            last_edited: Vec::new(),
        };
        empty.with_layout(folders, roots)
    }

    pub fn folder(&self, id: FolderId) -> &Folder {
        &self.folders[id.0]
    }

    /// No tree depends on what the callers change, which is what is known of the root's states.
    pub fn root_mut(&mut self, id: RootId) -> &mut Root {
        Arc::make_mut(&mut self.roots[id.0])
    }

    pub fn root_ids(&self) -> impl Iterator<Item = RootId> + Clone + use<> {
        (0..self.roots.len()).map(RootId)
    }

    /// As [`Self::folder_ids`], to be worked on at once.
    pub fn par_folder_ids(&self) -> impl IndexedParallelIterator<Item = FolderId> + use<> {
        (0..self.folders.len()).into_par_iter().map(FolderId)
    }

    pub fn folder_ids(&self) -> impl Iterator<Item = FolderId> + use<> {
        (0..self.folders.len()).map(FolderId)
    }

    pub fn show_folder(&self, id: FolderId) -> String {
        self.paths.show(&self.folder(id).module.dir)
    }

    /// The node of a root's own module.
    pub fn top(&self, root_id: RootId) -> Node<'_> {
        self.node(root_id, 0)
    }

    fn node(&self, root_id: RootId, index: usize) -> Node<'_> {
        Node { project: self, root_id, tree: &self.trees[root_id.0], index }
    }

    pub fn tops(&self) -> impl Iterator<Item = Node<'_>> + Clone {
        self.root_ids().map(|root| self.top(root))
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
        self.instances[folder.0].nodes.iter().map(|&(root, index)| self.node(root, index))
    }

    /// Every place where one root uses a folder.
    pub fn instances_in(&self, root: RootId, folder: FolderId) -> impl Iterator<Item = Node<'_>> {
        let all = &self.instances[folder.0];
        all.nodes[all.of_root(root)].iter().map(|&(root, index)| self.node(root, index))
    }

    /// `dir` is absolute and clean.
    pub fn folder_at(&self, dir: &Path) -> Option<FolderId> {
        self.locations.folder_at(&self.folders, dir)
    }

    /// The roots that take inputs from the file at `path`, or that a Terragrunt unit with that file deploys.
    pub fn roots_reading(&self, path: &Path) -> &[RootId] {
        let readers = self.readers.get_or_init(|| {
            let mut readers: FxHashMap<PathBuf, Vec<RootId>> = FxHashMap::default();
            for (id, root) in self.roots.iter().enumerate() {
                for path in root.files().collect::<BTreeSet<_>>() {
                    readers.entry(path.to_owned()).or_default().push(RootId(id));
                }
            }
            readers
        });
        readers.get(path).map_or(&[], Vec::as_slice)
    }

    /// The folders whose test files may run the module in `folder`.
    pub fn testers(&self, folder: FolderId) -> &[FolderId] {
        self.locations.testers(&self.folder(folder).module.dir)
    }

    /// The folders that may have the file at `path`: the one that it is in, those that link to it, and those that it tests.
    pub fn possible_owners(&self, path: &Path) -> Vec<FolderId> {
        let mut owners = [self.locations.sharers(path), self.locations.companion_owners(path)].concat();
        owners.extend(path.parent().and_then(|dir| self.folder_at(dir)));
        owners
    }

    /// Whether `folder` is new, or has another text than in the older version `before`.
    pub fn is_edited_since(&self, before: &Self, folder: FolderId) -> bool {
        before.folders.get(folder.0).is_none_or(|old| !Arc::ptr_eq(old, &self.folders[folder.0]))
    }

    /// The folders whose text differs from that of the version which this one was made from by editing files.
    pub fn last_edited(&self) -> &[FolderId] {
        &self.last_edited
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
        self.instances[folder.0].own_root.map(|root| self.top(root))
    }

    /// The root that the engine runs when it is started in `dir`, itself or through Terragrunt.
    pub fn deployed_from(&self, dir: &Path) -> Option<Node<'_>> {
        let roots = self.indexes.by_start.get_or_init(|| {
            let mut roots = FxHashMap::default();
            let of_units = self.units().filter_map(|(top, unit)| Some((&unit.dir, top?)));
            for (dir, top) in of_units.chain(self.tops().map(|top| (&top.module().dir, top))) {
                roots.entry(dir.clone()).or_insert(top.root_id);
            }
            roots
        });
        roots.get(dir).map(|&root| self.top(root))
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
                    file.blocks().iter().filter(|block| block.kind == "module" && names.contains(block.label(0)));
                found.extend(blocks.map(|block| (file, block)));
            }
        }
        found
    }

    /// A shared module is written for its oldest caller.
    pub fn target_of(&self, folder: FolderId) -> Target {
        self.instances[folder.0].oldest_target.unwrap_or(Target::OLDEST)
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
}
