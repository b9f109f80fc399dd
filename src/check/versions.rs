//! The base and the working tree, with the roots that the change can reach.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::affected::AffectedModules;
use super::deployments::may_have_objects;
use super::moved_from::{self, Taken};
use super::roots::{Matched, UnitPair};
use super::state::has_orphans;
use super::upstream::Upstream;
use crate::addr::Address;
use crate::config::{Entry, Inputs};
use crate::diagnostic::Trait;
use crate::model::{Files, Folder, FolderId, Node, Project, Root, RootId};

/// How much of what is found in a root is reported.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Whole,
    /// It lies outside the named folder, and calls modules inside it.
    ItsModules,
    /// It is a module. As a root, it stands for the callers that cannot be seen.
    ModuleAlone,
    /// It only shares an edited module with the others, so a block in that module must be right for it too.
    Nothing,
}

/// What `file` and `fileset` read.
#[derive(Clone, Copy)]
pub struct DataFiles<'f> {
    pub before: &'f dyn Files,
    pub after: &'f dyn Files,
    /// Whether any file that is no configuration differs. To answer takes a run of git.
    pub have_changed: &'f (dyn Fn() -> bool + Sync),
}

#[derive(Clone)]
pub struct Versions<'f> {
    /// It has only the roots that are compared. Each has the id that it has in `after`.
    before: Arc<Project>,
    /// The compared roots come first, then those that are new, then the rest.
    pub after: Arc<Project>,
    /// `after` as it was read, without the blocks that are being tried.
    unmended: Arc<Project>,
    pub files: Option<DataFiles<'f>>,
    /// For each root that is compared or new.
    reach: Vec<Reach>,
    /// For each folder of `after`.
    edited: Vec<bool>,
    pub(super) affected: Arc<AffectedModules<'f>>,
    pub(super) upstream: Arc<Upstream>,
    /// The roots of the base that no root is now.
    pub(super) deleted: Vec<Node<'f>>,
    /// Each Terragrunt unit of the base.
    pub(super) units: Vec<UnitPair<'f>>,
    taken: Arc<OnceLock<Taken>>,
}

impl<'f> Versions<'f> {
    pub fn new(base: &'f Project, project: &'f Project, files: Option<DataFiles<'f>>) -> Self {
        let edited = edited_folders(base, project);
        let matched = Matched::new(base, project);
        let is_touched = |top: &Node<'_>| {
            matched
                .roots
                .get(&top.root_id)
                .is_none_or(|old| !has_same_inputs(*old, *top) || !has_same_folders(*old, *top))
                || top.all().any(|node| edited[node.folder_id().0])
                || needs_a_look(top.root())
                || (top.root().is_selected && has_orphans(*top))
        };
        let readers = readers_of_changed_files(project, files);
        let reads_them = |top: &Node<'_>| !readers.is_empty() && top.all().any(|it| readers.contains(&it.folder_id()));
        let mut touched: Vec<Node<'_>> = project.tops().filter(|top| is_touched(top) || reads_them(top)).collect();
        let affected = Arc::new(AffectedModules::new(project, files));
        let compared = touched.iter().filter_map(|&top| Some((*matched.roots.get(&top.root_id)?, top)));
        let writers =
            compared.filter(|&(old, new)| !has_same_inputs(old, new) || affected.of(old, new).has_affected_output);
        let upstream = Upstream::new(project, files, writers);
        touched.extend(project.tops().filter(|&top| upstream.reaches(top)));
        touched.sort_by_key(|top| top.root_id);
        touched.dedup_by_key(|top| top.root_id);
        let mut touched: Vec<_> = touched.into_iter().map(|top| (top, reach(top))).collect();
        let concerned = touched.iter().filter(|(_, reach)| *reach != Reach::Nothing).flat_map(|(top, _)| top.all());
        let concerned: BTreeSet<FolderId> = concerned.map(Node::folder_id).filter(|id| edited[id.0]).collect();
        touched
            .retain(|(top, reach)| *reach != Reach::Nothing || top.all().any(|it| concerned.contains(&it.folder_id())));
        touched.sort_by_key(|(top, _)| !matched.roots.contains_key(&top.root_id));

        let mut olds = Vec::new();
        let mut news = Vec::new();
        let mut reaches = Vec::new();
        for (old, new) in modules_alone(base, project, &edited) {
            olds.push(Arc::new(old));
            news.push(Arc::new(new));
            reaches.push(Reach::ModuleAlone);
        }
        for (old, new) in matched.redirected_units() {
            reaches.push(if new.is_selected { Reach::Whole } else { Reach::Nothing });
            olds.push(Arc::new(as_deployed(&old, &new, project)));
            news.push(Arc::new(new));
        }
        for (top, reach) in &touched {
            let old = matched.roots.get(&top.root_id);
            olds.extend(old.map(|old| Arc::new(as_deployed(old.root(), top.root(), project))));
            news.push(Arc::clone(&project.roots[top.root_id.0]));
            reaches.push(*reach);
        }
        let listed: BTreeSet<RootId> = touched.iter().map(|(top, _)| top.root_id).collect();
        let others = project.tops().filter(|top| !listed.contains(&top.root_id));
        news.extend(others.map(|top| Arc::clone(&project.roots[top.root_id.0])));
        let after = Arc::new(project.with_layout(project.folders.clone(), news.into_iter().collect()));
        Self {
            before: Arc::new(base.with_layout(base.folders.clone(), olds.into_iter().collect())),
            unmended: Arc::clone(&after),
            affected,
            upstream: Arc::new(upstream),
            after,
            files,
            reach: reaches,
            edited,
            deleted: matched.deleted,
            units: matched.units,
            taken: Arc::default(),
        }
    }

    /// The same comparison, once blocks have been added to the working tree.
    pub fn with_after(&self, after: &Arc<Project>) -> Self {
        Self { after: Arc::clone(after), affected: Arc::new(AffectedModules::new(after, self.files)), ..self.clone() }
    }

    /// Each root that is compared or new.
    pub fn roots(&self) -> impl Iterator<Item = RootId> + use<> {
        (0..self.reach.len()).map(RootId)
    }

    /// `None` for a root that is new.
    pub fn in_base(&self, root: RootId) -> Option<Node<'_>> {
        (root.0 < self.before.roots.len()).then(|| self.before.top(root))
    }

    /// Whether the base has no root that this one is.
    pub fn is_new(&self, root: RootId) -> bool {
        (self.before.roots.len()..self.reach.len()).contains(&root.0)
    }

    /// What the root is compared with. One that was never committed has only its states to show what it was.
    pub fn older(&self, root: RootId) -> Node<'_> {
        self.in_base(root).unwrap_or_else(|| self.unmended.top(root))
    }

    pub(super) fn taken_by_other_roots(&self) -> &Taken {
        self.taken.get_or_init(|| moved_from::taken_by_other_roots(&self.before, &self.unmended))
    }

    pub fn is_module_alone(&self, root: RootId) -> bool {
        self.reach[root.0] == Reach::ModuleAlone
    }

    pub fn has_modules_alone(&self) -> bool {
        self.reach.first() == Some(&Reach::ModuleAlone)
    }

    pub fn is_reported(&self, root: RootId) -> bool {
        self.reach[root.0] != Reach::Nothing
    }

    /// Whether a finding about `address` belongs to the folder that the user named. `top` is of either version.
    pub fn covers(&self, top: Node<'_>, address: &Address) -> bool {
        if self.reach[top.root_id.0] != Reach::ItsModules {
            return self.is_reported(top.root_id);
        }
        let mut names = address.module.0.iter().map(|(name, _)| name);
        let nodes = std::iter::successors(Some(top), |node| node.call(names.next()?)?.1);
        // A call belongs to the module that makes it.
        nodes.take(address.enclosing().count().max(1)).any(is_inside)
    }

    pub fn is_edited(&self, node: Node<'_>) -> bool {
        self.edited[node.folder_id().0]
    }

    /// Whether anything but its inputs can make a root's objects other than they were.
    pub(super) fn has_other_files(&self, root: RootId) -> bool {
        let after = self.after.top(root);
        after.all().any(|node| self.is_edited(node))
            || !has_same_folders(self.older(root), after)
            || after.all().any(|it| reads_files(it.folder())) && self.files.is_some_and(|it| (it.have_changed)())
    }

    /// Whether a root that may be deployed calls the module that `root` stands for.
    pub(super) fn has_deployed_caller(&self, root: RootId) -> bool {
        let is_deployed = |top: Node<'_>| top.deployments().iter().any(may_have_objects);
        let is_real = |id: RootId| self.reach.get(id.0) != Some(&Reach::ModuleAlone);
        let mut uses = self.after.instances(self.after.top(root).folder_id());
        uses.any(|node| is_real(node.root_id) && is_deployed(node.top()))
    }

    /// Whether `new` is the module `old`, perhaps in a folder that has been renamed.
    pub fn is_one_module(&self, old: Node<'_>, new: Node<'_>) -> bool {
        let has = |project: &Project, dir: &Path| {
            project.folders.iter().any(|it| it.module.dir == dir && !it.module.entries.is_empty())
        };
        let (was, is) = (&old.module().dir, &new.module().dir);
        was == is || (!has(&self.after, was) && !has(&self.before, is))
    }

    pub fn takes_moved_blocks(&self, node: Node<'_>) -> bool {
        let is_users = !node.is_downloaded() && node.module().dir.starts_with(self.after.paths.home());
        let is_generated = node.module().files().all(|file| file.generator.is_some());
        is_users && !is_generated && self.after.target_of(node.folder_id()).has_moved_blocks()
    }
}

fn edited_folders(base: &Project, project: &Project) -> Vec<bool> {
    let by_dir: FxHashMap<&Path, &Folder> = base.folders.iter().map(|it| (it.module.dir.as_path(), &**it)).collect();
    let is_edited = |folder: &Arc<Folder>| {
        by_dir.get(folder.module.dir.as_path()).is_none_or(|old| !are_same(&old.module.entries, &folder.module.entries))
    };
    project.folders.iter().map(is_edited).collect()
}

fn are_same(olds: &[Entry], news: &[Entry]) -> bool {
    let is_same = |(old, new): (&Entry, &Entry)| old.name == new.name && old.has_the_text_of(new);
    olds.len() == news.len() && olds.iter().zip(news).all(is_same)
}

pub(super) fn reads_files(folder: &Folder) -> bool {
    folder.module.files().any(|file| file.may_read_files)
}

fn readers_of_changed_files(project: &Project, files: Option<DataFiles<'_>>) -> BTreeSet<FolderId> {
    let Some(files) = files else { return BTreeSet::new() };
    let readers: BTreeSet<FolderId> = project.folder_ids().filter(|&id| reads_files(project.folder(id))).collect();
    if !readers.is_empty() && (files.have_changed)() { readers } else { BTreeSet::new() }
}

fn is_inside(node: Node<'_>) -> bool {
    !node.is_downloaded() && node.module().dir.starts_with(&node.project.paths.dir)
}

fn reach(top: Node<'_>) -> Reach {
    let is_ignored = || top.module().files().all(|file| (top.project.is_ignored)(&file.source.path));
    if top.root().is_selected {
        Reach::Whole
    } else if !is_inside(top) && top.all().any(is_inside) && !is_ignored() {
        Reach::ItsModules
    } else {
        Reach::Nothing
    }
}

/// A state that the user asked for and that cannot be read, or a migration that is due.
fn needs_a_look(root: &Root) -> bool {
    root.has_pending_migration || root.diagnostics.iter().any(|it| it.has(Trait::OfState) && it.is_blocker())
}

/// A link can lead a call to another folder while no file changes.
fn has_same_folders(old: Node<'_>, new: Node<'_>) -> bool {
    old.all().map(|node| node.module().dir.as_os_str()).eq(new.all().map(|node| node.module().dir.as_os_str()))
}

fn has_same_inputs(old: Node<'_>, new: Node<'_>) -> bool {
    let (was, is) = (old.root(), new.root());
    let committed = input_paths(was);
    let is_committed = |file: &&Inputs| committed.contains(&*file.path) || !(new.project.is_ignored)(&file.path);
    let backends = |root: &Root| root.backend_configs.iter().map(|it| it.settings.clone()).collect::<Vec<_>>();
    let declared =
        |root: &Root| root.declared.iter().map(|it| (it.workspace(), it.var_files.clone())).collect::<Vec<_>>();
    are_same_inputs(was.all_inputs(), is.all_inputs().filter(is_committed))
        && was.units.iter().map(|unit| &unit.dir).eq(is.units.iter().map(|unit| &unit.dir))
        && backends(was) == backends(is)
        && declared(was) == declared(is)
}

/// What a Terragrunt file gives can come from any other, so its values count beside its text.
pub(super) fn are_same_inputs<'a>(
    olds: impl Iterator<Item = &'a Inputs>,
    news: impl Iterator<Item = &'a Inputs>,
) -> bool {
    let content = |file: &'a Inputs| (&file.path, &file.source.text, file.entries().collect::<Vec<_>>());
    olds.map(content).eq(news.map(content))
}

fn input_paths(root: &Root) -> FxHashSet<&Path> {
    root.all_inputs().map(|file| &*file.path).collect()
}

/// The older root, for the engine of the newer one. A `.tfvars` file that git ignores is taken to have been there.
fn as_deployed(old: &Root, new: &Root, project: &Project) -> Root {
    let mut root = Root { target: new.target, is_selected: new.is_selected, ..old.clone() };
    let committed = input_paths(old);
    let is_ignored = |file: &&Arc<Inputs>| !committed.contains(&*file.path) && (project.is_ignored)(&file.path);
    root.inputs.extend(new.inputs.iter().filter(is_ignored).cloned());
    root.sort_inputs();
    for unit in &mut root.units {
        if let Some(now) = new.units.iter().find(|it| it.dir == unit.dir) {
            unit.other_inputs.extend(now.other_inputs.iter().filter(is_ignored).cloned());
        }
    }
    root
}

/// The named folder if it is a module, and each edited module in it, as roots of the base and of the working tree.
fn modules_alone(base: &Project, project: &Project, edited: &[bool]) -> Vec<(Root, Root)> {
    let dir = &project.paths.dir;
    let is_wanted = |id: &FolderId| {
        let own = &project.folder(*id).module.dir;
        let is_changed = edited[id.0] || (own == dir && project.below([*id]).iter().any(|it| edited[it.0]));
        let is_used = own == dir || project.first_use(*id).is_some();
        is_changed && is_used && own.starts_with(dir) && project.root_at(*id).is_none()
    };
    let wanted: Vec<FolderId> = project.folder_ids().filter(is_wanted).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let olds: FxHashMap<&Path, FolderId> = base.folder_ids().map(|id| (&*base.folder(id).module.dir, id)).collect();
    let mut found = Vec::new();
    for new in wanted {
        let Some(&old) = olds.get(&*project.folder(new).module.dir) else { continue };
        let target = project.target_of(new);
        let root = |folder| Root { target, target_origin: "its callers".into(), ..Root::new(folder, false, None) };
        found.push((root(old), root(new)));
    }
    found
}
