//! A root's calls, expanded: one node for each path to a module.

use std::sync::{Arc, OnceLock};

use super::folder::{Callee, Folder, FolderId};
use super::project::{Project, Shared};
use super::root::{Root, RootId};
use crate::addr::{ModuleInstance, ModulePath, Target};
use crate::config::{Call, Module};
use crate::diagnostic::{Code, Diagnostic};

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 50_000;

#[derive(Debug)]
struct Slot {
    id: FolderId,
    folder: Arc<Folder>,
    /// The parent's slot, and the position of the call among its calls.
    caller: Option<(usize, usize)>,
    /// By the position of the call. `None` where the module could not be read.
    children: Vec<Option<u32>>,
    is_downloaded: bool,
}

/// Parents come before their children.
#[derive(Debug, Default)]
pub(super) struct Tree {
    slots: Vec<Slot>,
    pub problems: Vec<Diagnostic>,
    /// What the catalogue has for each provider that the tree locks or constrains. Made on first use.
    pub provider_versions: OnceLock<super::catalogue::ProviderVersions>,
    /// Made on first use.
    pub objects: OnceLock<super::objects::ObjectIndex>,
    /// It has every folder that it was made from. One with a problem, or an unreadable download, has left some out.
    pub is_whole: bool,
}

impl Tree {
    pub fn expand(folders: &Shared<Folder>, root: &Root) -> Self {
        let new_slot = |id: FolderId, caller, is_downloaded| Slot {
            id,
            folder: Arc::clone(&folders[id.0]),
            caller,
            children: Vec::new(),
            is_downloaded,
        };
        let mut tree = Self { slots: vec![new_slot(root.folder, None, false)], is_whole: true, ..Self::default() };
        let mut next = 0;
        while let Some(slot) = tree.slots.get(next) {
            let (folder, is_downloaded) = (&folders[slot.id.0], slot.is_downloaded);
            for (position, call) in folder.module.calls.iter().enumerate() {
                let callee = match folder.callee(call) {
                    Callee::Local(callee) => Some((*callee, is_downloaded)),
                    Callee::Remote if !root.downloaded.is_empty() => {
                        root.downloaded.get(&tree.path(next).child(&call.name)).map(|callee| (*callee, true))
                    }
                    Callee::Remote | Callee::Missing(_) => None,
                };
                // A downloaded module that cannot be read is as good as one that was not downloaded.
                let is_unreadable =
                    callee.is_some_and(|(it, is_downloaded)| is_downloaded && !folders[it.0].module.errors.is_empty());
                tree.is_whole &= !is_unreadable;
                let callee = callee.filter(|_| !is_unreadable);
                if let Some(problem) = callee.and_then(|(callee, _)| tree.refuse(next, call, callee)) {
                    tree.slots.truncate(1);
                    tree.slots[0].children.clear();
                    tree.problems.push(problem);
                    tree.is_whole = false;
                    return tree;
                }
                let child = callee.map(|(folder, is_downloaded)| {
                    tree.slots.push(new_slot(folder, Some((next, position)), is_downloaded));
                    tree.slots.len() as u32 - 1
                });
                tree.slots[next].children.push(child);
            }
            next += 1;
        }
        tree
    }

    fn refuse(&self, slot: usize, call: &Call, callee: FolderId) -> Option<Diagnostic> {
        let limit = |summary: String| {
            Diagnostic::new(Code::Limit, summary)
                .why("That is far more than real configurations have, so the tree was not read any further.")
                .next("Split this root, or leave it out with --exclude.")
        };
        let problem = if self.lineage(slot).any(|above| self.slots[above].id == callee) {
            Diagnostic::new(Code::ModuleCycle, format!("module.{} calls a module that it is already inside", call.name))
                .why("The calls never end, so no engine can load this root.")
                .next("Correct this source, or remove one call of the cycle.")
        } else if self.lineage(slot).count() > MAX_DEPTH {
            limit(format!("modules are nested more than {MAX_DEPTH} deep"))
        } else if self.slots.len() >= MAX_NODES {
            limit(format!("one root reaches more than {MAX_NODES} module instances"))
        } else {
            return None;
        };
        Some(problem.at(call.block.value("source").map_or_else(|| call.block.location(), |source| source.location())))
    }

    /// `slot` and every one above it.
    fn lineage(&self, slot: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(slot), |&slot| self.slots[slot].caller.map(|(parent, _)| parent))
    }

    fn path(&self, slot: usize) -> ModulePath {
        let callers = self.lineage(slot).filter_map(|slot| self.slots[slot].caller);
        let mut calls: Vec<_> =
            callers.map(|(parent, call)| self.slots[parent].folder.module.calls[call].name.clone()).collect();
        calls.reverse();
        ModulePath(calls)
    }

    pub fn folders(&self) -> impl Iterator<Item = FolderId> {
        self.slots.iter().map(|slot| slot.id)
    }

    /// Whether expanding its root again among `folders` would give the same.
    pub fn is_made_of(&self, folders: &Shared<Folder>) -> bool {
        let is_there = |slot: &Slot| folders.get(slot.id.0).is_some_and(|folder| Arc::ptr_eq(folder, &slot.folder));
        self.is_whole && self.slots.iter().all(is_there)
    }
}

/// A module at one place in one root's tree.
#[derive(Clone, Copy)]
pub struct Node<'p> {
    pub project: &'p Project,
    pub root_id: RootId,
    pub(super) tree: &'p Tree,
    pub(super) index: usize,
}

/// Tells nodes apart, also across versions of a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    /// Where the version is in memory.
    project: usize,
    root: RootId,
    /// Its position in the tree.
    pub index: usize,
}

impl<'p> Node<'p> {
    fn slot(self) -> &'p Slot {
        &self.tree.slots[self.index]
    }

    pub fn id(self) -> NodeId {
        NodeId { project: std::ptr::from_ref(self.project).addr(), root: self.root_id, index: self.index }
    }

    pub fn root(self) -> &'p Root {
        &self.project.roots[self.root_id.0]
    }

    pub fn top(self) -> Self {
        Self { index: 0, ..self }
    }

    pub fn target(self) -> Target {
        self.root().target
    }

    pub fn folder_id(self) -> FolderId {
        self.slot().id
    }

    pub fn folder(self) -> &'p Folder {
        &self.slot().folder
    }

    pub fn module(self) -> &'p Module {
        &self.folder().module
    }

    pub fn is_root(self) -> bool {
        self.index == 0
    }

    /// Whether its folder is in `examples/` or `fixtures/`, and has no backend.
    pub fn is_an_example(self) -> bool {
        let module = self.module();
        let mut names = module.dir.strip_prefix(self.project.paths.home()).into_iter().flatten();
        let has_such_a_name =
            names.any(|name| ["example", "examples", "fixture", "fixtures"].iter().any(|it| name == *it));
        has_such_a_name && module.backend().is_none()
    }

    /// Whether it is a root that has no files, and no object in a state that was read.
    pub fn has_nothing_yet(self) -> bool {
        self.is_root() && self.module().entries.is_empty() && self.root().resources().next().is_none()
    }

    pub fn is_downloaded(self) -> bool {
        self.slot().is_downloaded
    }

    /// The parent, and its call of this module.
    pub fn caller(self) -> Option<(Self, &'p Call)> {
        let (index, position) = self.slot().caller?;
        let parent = Self { index, ..self };
        Some((parent, &parent.module().calls[position]))
    }

    /// This node and every one above it.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        self.tree.lineage(self.index).map(move |index| Self { index, ..self })
    }

    /// Each call, with its module if that could be read.
    pub fn calls(self) -> impl Iterator<Item = (&'p Call, Option<Self>)> {
        self.module().calls.iter().enumerate().map(move |(position, call)| (call, self.child(position)))
    }

    pub fn call(self, name: &str) -> Option<(&'p Call, Option<Self>)> {
        let position = self.module().call_position(name)?;
        Some((&self.module().calls[position], self.child(position)))
    }

    fn child(self, position: usize) -> Option<Self> {
        let index = (*self.slot().children.get(position)?)?;
        Some(Self { index: index as usize, ..self })
    }

    /// Its path as an address with no keys.
    pub fn instance(self) -> ModuleInstance {
        self.path().instance()
    }

    pub fn path(self) -> ModulePath {
        self.tree.path(self.index)
    }

    /// The node at `path` below this one.
    pub fn find(self, path: &ModulePath) -> Option<Self> {
        path.0.iter().try_fold(self, |node, name| node.call(name)?.1)
    }

    /// The node at the same place in another version of the project.
    pub fn counterpart(self, project: &Project) -> Option<Node<'_>> {
        match self.caller() {
            Some((parent, call)) => parent.counterpart(project)?.call(&call.name)?.1,
            None => Some(project.top(self.root_id)),
        }
    }

    /// This node, and all that it calls at any depth.
    pub fn subtree(self) -> Vec<Self> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            found.extend(node.calls().filter_map(|(_, child)| child));
            next += 1;
        }
        found
    }

    /// Every node of this node's tree, parents first.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (0..self.tree.slots.len()).map(move |index| Self { index, ..self })
    }
}
