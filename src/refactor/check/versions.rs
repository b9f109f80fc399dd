//! The base and the working tree, with the roots that the change can reach matched up.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::losses::has_orphans;
use crate::addr::Address;
use crate::config::Entry;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Folder, FolderId, Node, Project, Root, RootId};

/// How much of what is found in a root is reported.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Whole,
    /// It lies outside the named folder, and calls modules inside it.
    ItsModules,
    /// The named folder is a module. As a root, it stands for the callers that cannot be seen.
    ModuleAlone,
    /// It only shares an edited module with the others, so a block in that module must be right for it too.
    Nothing,
}

#[derive(Clone)]
pub struct Versions {
    /// It has only the roots that are compared. Each has the id that it has in `after`.
    before: Arc<Project>,
    /// The compared roots come first, then those that are new, then the rest.
    pub after: Arc<Project>,
    /// `after` as it was read, without the blocks that are being tried.
    unmended: Arc<Project>,
    /// For each root that is compared or new.
    reach: Vec<Reach>,
    /// For each folder of `after`.
    edited: Vec<bool>,
    /// The folders of the deployed roots that only the base has.
    pub deleted: Vec<String>,
}

impl Versions {
    pub fn new(base: &Project, project: &Project) -> Self {
        let by_dir: FxHashMap<&Path, &Folder> =
            base.folders.iter().map(|it| (it.module.dir.as_path(), &**it)).collect();
        let is_edited = |folder: &Arc<Folder>| {
            by_dir
                .get(folder.module.dir.as_path())
                .is_none_or(|old| !are_same(&old.module.entries, &folder.module.entries))
        };
        let edited: Vec<bool> = project.folders.iter().map(is_edited).collect();
        let (matched, unmatched) = match_roots(base, project);
        let is_touched = |top: &Node<'_>| {
            let has_other_inputs = |old: &Node<'_>| !inputs(old.root()).eq(inputs(top.root()));
            matched.get(&top.root_id).is_none_or(|old| has_other_inputs(old) || !has_same_folders(*old, *top))
                || top.all().any(|node| edited[node.folder_id().0])
                || top.root().diagnostics.iter().any(is_reason_to_look)
                || (top.root().is_selected && has_orphans(*top))
        };
        let mut touched: Vec<_> = project.tops().filter(is_touched).map(|top| (top, reach(top))).collect();
        let concerned = touched.iter().filter(|(_, reach)| *reach != Reach::Nothing).flat_map(|(top, _)| top.all());
        let concerned: BTreeSet<FolderId> = concerned.map(Node::folder_id).filter(|id| edited[id.0]).collect();
        touched
            .retain(|(top, reach)| *reach != Reach::Nothing || top.all().any(|it| concerned.contains(&it.folder_id())));
        touched.sort_by_key(|(top, _)| !matched.contains_key(&top.root_id));

        let mut olds = Vec::new();
        let mut news = Vec::new();
        let mut reaches = Vec::new();
        if let Some((old, new)) = module_alone(base, project, &edited) {
            olds.push(Arc::new(old));
            news.push(Arc::new(new));
            reaches.push(Reach::ModuleAlone);
        }
        for (old, new) in redirected_units(base, project, &matched) {
            reaches.push(if new.is_selected { Reach::Whole } else { Reach::Nothing });
            olds.push(Arc::new(as_deployed(&old, &new)));
            news.push(Arc::new(new));
        }
        for (top, reach) in &touched {
            olds.extend(matched.get(&top.root_id).map(|old| Arc::new(as_deployed(old.root(), top.root()))));
            news.push(Arc::clone(&project.roots[top.root_id.0]));
            reaches.push(*reach);
        }
        let listed: BTreeSet<RootId> = touched.iter().map(|(top, _)| top.root_id).collect();
        news.extend(
            project
                .tops()
                .filter(|top| !listed.contains(&top.root_id))
                .map(|top| Arc::clone(&project.roots[top.root_id.0])),
        );
        let deployed = unmatched.iter().filter(|old| old.root().is_selected && old.module().backend().is_some());
        let after = Arc::new(project.with_layout(project.folders.clone(), news));
        Self {
            before: Arc::new(base.with_layout(base.folders.clone(), olds)),
            unmended: Arc::clone(&after),
            after,
            reach: reaches,
            edited,
            deleted: deployed.map(|old| base.show_folder(old.folder_id())).collect(),
        }
    }

    /// The same comparison, once blocks have been added to the working tree.
    pub fn with_after(&self, after: &Arc<Project>) -> Self {
        Self { after: Arc::clone(after), ..self.clone() }
    }

    /// Each root that is compared or new.
    pub fn roots(&self) -> Vec<RootId> {
        (0..self.reach.len()).map(RootId).collect()
    }

    /// `None` for a root that is new.
    pub fn in_base(&self, root: RootId) -> Option<Node<'_>> {
        (root.0 < self.before.roots.len()).then(|| self.before.top(root))
    }

    /// What the root is compared with. One that was never committed has only its states to show what it was.
    pub fn older(&self, root: RootId) -> Node<'_> {
        self.in_base(root).unwrap_or_else(|| self.unmended.top(root))
    }

    pub fn is_module_alone(&self, root: RootId) -> bool {
        self.reach[root.0] == Reach::ModuleAlone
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
fn is_reason_to_look(message: &Diagnostic) -> bool {
    message.code == Code::PendingMigration || (message.code == Code::UnreadableState && message.is_blocker())
}

/// A link can lead a call to another folder while no file changes.
fn has_same_folders(old: Node<'_>, new: Node<'_>) -> bool {
    old.all().map(|node| node.module().dir.as_os_str()).eq(new.all().map(|node| node.module().dir.as_os_str()))
}

/// A Terragrunt unit keeps its state when its `source` comes to name another folder. For each such unit, the root that
/// it deployed and the root that it deploys now, each with that unit alone.
fn redirected_units(base: &Project, project: &Project, matched: &FxHashMap<RootId, Node<'_>>) -> Vec<(Root, Root)> {
    let mut deployed = FxHashMap::default();
    for top in base.tops() {
        deployed.extend(top.root().units.iter().map(|unit| (&unit.dir, (top, unit))));
    }
    let mut pairs = Vec::new();
    for top in project.tops() {
        for unit in &top.root().units {
            let Some((old, old_unit)) = deployed.get(&unit.dir) else { continue };
            if matched.get(&top.root_id).is_some_and(|same| same.root_id == old.root_id) {
                continue;
            }
            let mut new = Root { units: vec![unit.clone()], ..top.root().clone() };
            new.states.retain(|state| top.root().unit_of(state).is_some_and(|keeper| keeper.dir == unit.dir));
            pairs.push((Root { units: vec![(*old_unit).clone()], ..old.root().clone() }, new));
        }
    }
    pairs
}

fn are_same(olds: &[Entry], news: &[Entry]) -> bool {
    let is_same = |(old, new): (&Entry, &Entry)| {
        old.name == new.name && (Arc::ptr_eq(&old.file, &new.file) || old.file.source.text == new.file.source.text)
    };
    olds.len() == news.len() && olds.iter().zip(news).all(is_same)
}

fn inputs(root: &Root) -> impl Iterator<Item = &str> {
    let of_units = root.units.iter().flat_map(|unit| unit.files()).map(|file| &file.source);
    root.all_inputs().map(|file| &file.source).chain(of_units).map(|source| source.text.as_str())
}

/// The older root, with the states and the engine of the newer one.
fn as_deployed(old: &Root, new: &Root) -> Root {
    Root {
        folder: old.folder,
        downloaded: old.downloaded.clone(),
        inputs: old.inputs.clone(),
        units: old.units.clone(),
        declared: old.declared.clone(),
        backend_configs: old.backend_configs.clone(),
        ..new.clone()
    }
}

fn module_alone(base: &Project, project: &Project, edited: &[bool]) -> Option<(Root, Root)> {
    let named = |project: &Project| project.folder_ids().find(|&id| project.folder(id).module.dir == project.paths.dir);
    let (old, new) = (named(base)?, named(project)?);
    if project.root_at(new).is_some() || !project.below([new]).iter().any(|id| edited[id.0]) {
        return None;
    }
    let root = |folder| Root {
        target: project.target_of(new),
        target_origin: "its callers".into(),
        ..Root::new(folder, false, None)
    };
    Some((root(old), root(new)))
}

/// For each root of `project`, the root of `base` that it is; and the roots of `base` that are left.
fn match_roots<'b>(base: &'b Project, project: &Project) -> (FxHashMap<RootId, Node<'b>>, Vec<Node<'b>>) {
    let mut by_dir: FxHashMap<&Path, Node<'b>> = base.tops().map(|top| (top.module().dir.as_path(), top)).collect();
    let mut matched = FxHashMap::default();
    let mut arrived = Vec::new();
    let mut left = Vec::new();
    let backends: BTreeSet<_> = project.tops().map(state_named).collect();
    for top in project.tops() {
        match by_dir.remove(top.module().dir.as_path()) {
            Some(old) if has_moved_out(old, top, &backends) => {
                left.push(old);
                arrived.push(top);
            }
            Some(old) => _ = matched.insert(top.root_id, old),
            None => arrived.push(top),
        }
    }
    left.extend(by_dir.into_values());
    left.sort_by_key(|old| old.root_id);
    if left.is_empty() || arrived.is_empty() {
        return (matched, left);
    }
    let olds: Vec<Outline> = left.iter().map(|&top| Outline::of(top)).collect();
    let news: Vec<Outline> = arrived.iter().map(|&top| Outline::of(top)).collect();
    let mut ranked = Vec::new();
    for (old, was) in olds.iter().enumerate() {
        ranked.extend(news.iter().enumerate().filter_map(|(new, is)| Some((was.likeness(is)?, old, new))));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut taken = BTreeSet::new();
    for (_, old, new) in ranked {
        if !matched.contains_key(&arrived[new].root_id) && taken.insert(left[old].root_id) {
            matched.insert(arrived[new].root_id, left[old]);
        }
    }
    left.retain(|old| !taken.contains(&old.root_id));
    (matched, left)
}

/// The settings of a root's backend, if they say which state is meant.
type StateName = Vec<(String, String)>;

fn state_named(top: Node<'_>) -> StateName {
    let mut settings = Vec::new();
    let Some(backend) = top.module().backend().filter(|backend| backend.kind() != "local") else { return settings };
    let bodies = [&backend.block.body].into_iter().chain(backend.block.body.blocks.iter().map(|it| &it.body));
    for attribute in bodies.flat_map(|body| &body.attributes) {
        if matches!(attribute.name.as_str(), "key" | "prefix" | "name" | "path" | "address") {
            settings.extend(attribute.value.as_str().map(|value| (attribute.name.to_string(), value.to_owned())));
        }
    }
    if !settings.is_empty() {
        let store = backend.setting("bucket").or(backend.setting("storage_account_name"));
        settings.extend(store.map(|name| ("store".into(), name.into())));
    }
    settings
}

/// Whether another folder now has the state of `old`, while its own folder holds `new`. That is so after `prod` is
/// renamed to `prod-old`, and a new `prod` is made.
fn has_moved_out(old: Node<'_>, new: Node<'_>, present: &BTreeSet<StateName>) -> bool {
    let state = state_named(old);
    !state.is_empty() && state != state_named(new) && present.contains(&state)
}

/// What tells whether a root is one whose folder has been renamed.
struct Outline {
    backend: StateName,
    blocks: BTreeSet<String>,
    lines: BTreeSet<String>,
    name: String,
}

impl Outline {
    fn of(top: Node<'_>) -> Self {
        let module = top.module();
        let resources = module.resources().map(|(_, resource)| resource.addr.to_string());
        let lines = module.files().flat_map(|file| file.source.text.lines()).map(|line| line.trim().to_owned());
        Self {
            backend: state_named(top),
            blocks: resources.chain(module.calls.iter().map(|call| call.name.to_string())).collect(),
            lines: lines.collect(),
            name: module.dir.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }

    /// `None` if they are two roots.
    fn likeness(&self, other: &Self) -> Option<f64> {
        let share = |ours: &BTreeSet<String>, theirs: &BTreeSet<String>| {
            2.0 * ours.intersection(theirs).count() as f64 / (ours.len() + theirs.len()).max(1) as f64
        };
        let text = share(&self.lines, &other.lines);
        let score = text + share(&self.blocks, &other.blocks) + f64::from(self.name == other.name);
        if self.backend.is_empty() || other.backend.is_empty() {
            return (text >= 0.6).then_some(score);
        }
        (self.backend == other.backend).then_some(score + 3.0)
    }
}
