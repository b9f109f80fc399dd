//! Which root and which Terragrunt unit of the base each one of the working tree is. Their folders may have moved.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Match, Node, Project, Root, RootId, StateLocation, TerragruntUnit};

/// The share of its lines that a root keeps when its folder moves.
const SAME_TEXT: f64 = 0.6;
/// The same, where its backend now names another state.
const SAME_TEXT_FOR_ANOTHER_STATE: f64 = 0.8;

/// A unit, with the root that it deploys if that is here.
pub type Unit<'p> = (Option<Node<'p>>, &'p TerragruntUnit);

#[derive(Clone, Copy)]
pub struct UnitPair<'p> {
    pub old: Unit<'p>,
    /// `None` if it is gone.
    pub new: Option<Unit<'p>>,
}

pub struct Matched<'p> {
    /// By the root of the working tree.
    pub roots: FxHashMap<RootId, Node<'p>>,
    pub deleted: Vec<Node<'p>>,
    pub units: Vec<UnitPair<'p>>,
}

impl<'p> Matched<'p> {
    pub fn new(base: &'p Project, project: &'p Project) -> Self {
        let mut by_dir: FxHashMap<&Path, Node<'p>> = base.tops().map(|top| (&*top.module().dir, top)).collect();
        let mut matched = Self { roots: FxHashMap::default(), deleted: Vec::new(), units: units(base, project) };
        let mut arrived = Vec::new();
        for top in project.tops() {
            match by_dir.remove(&*top.module().dir) {
                Some(old) if has_moved_out(old, top) || is_abandoned(old, top) => {
                    matched.deleted.push(old);
                    arrived.push(top);
                }
                Some(old) if has_lost_its_units(old, top) => {}
                Some(old) => _ = matched.roots.insert(top.root_id, old),
                None => arrived.push(top),
            }
        }
        matched.deleted.extend(by_dir.into_values());
        matched.deleted.sort_by_key(|old| old.root_id);
        matched.follow_folders(&arrived);
        matched
    }

    /// The best pairs come first. Most have the same state or the same text, and need no comparison with the others.
    fn follow_folders(&mut self, arrived: &[Node<'p>]) {
        let (Some(old), Some(new)) = (self.deleted.first(), arrived.first()) else { return };
        let (in_base, in_change) = (folders(old.project), folders(new.project));
        let olds: Vec<Outline<'p>> = self.deleted.iter().map(|&top| Outline::of(top, &in_change)).collect();
        let news: Vec<Outline<'p>> = arrived.iter().map(|&top| Outline::of(top, &in_base)).collect();
        self.pair_by(&olds, &news, |it| it.state.as_ref());
        self.pair_by(&olds, &news, |it| Some((&it.name, &it.lines)));
        self.pair_by(&olds, &news, |_| Some(()));
        let taken = self.taken();
        self.deleted.retain(|old| !taken.contains(&old.root_id));
    }

    /// Compares those roots that have no partner yet and have the same `key`.
    fn pair_by<'o, K: Eq + Hash>(
        &mut self,
        olds: &'o [Outline<'p>],
        news: &'o [Outline<'p>],
        key: impl Fn(&'o Outline<'p>) -> Option<K>,
    ) {
        let mut taken = self.taken();
        let mut groups: FxHashMap<K, Vec<&Outline<'p>>> = FxHashMap::default();
        for new in news.iter().filter(|new| !self.roots.contains_key(&new.top.root_id)) {
            if let Some(key) = key(new) {
                groups.entry(key).or_default().push(new);
            }
        }
        let mut ranked = Vec::new();
        for old in olds.iter().filter(|old| !taken.contains(&old.top.root_id)) {
            for new in key(old).and_then(|key| groups.get(&key)).into_iter().flatten() {
                // A call that changes its source leaves one module uncalled, and another no longer so.
                if old.state.is_some() || !(old.is_in_both && new.is_in_both) {
                    ranked.extend(old.likeness(new).map(|likeness| (likeness, old.top, new.top.root_id)));
                }
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, old, new) in ranked {
            if !self.roots.contains_key(&new) && taken.insert(old.root_id) {
                self.roots.insert(new, old);
            }
        }
    }

    /// The roots of the base that have a partner.
    fn taken(&self) -> BTreeSet<RootId> {
        self.roots.values().map(|old| old.root_id).collect()
    }

    /// A unit keeps its state when its `source` comes to name another folder. For each such unit, the root that it
    /// deployed and the root that it deploys now, each with that unit alone.
    pub fn redirected_units(&self) -> Vec<(Root, Root)> {
        let mut pairs = Vec::new();
        for pair in &self.units {
            let ((Some(old), old_unit), Some((Some(top), unit))) = (pair.old, pair.new) else { continue };
            if self.roots.get(&top.root_id).is_some_and(|same| same.root_id == old.root_id) {
                continue;
            }
            let mut new = Root { units: vec![unit.clone()], ..top.root().clone() };
            new.states.retain(|state| top.root().unit_of(state).is_some_and(|keeper| keeper.dir == unit.dir));
            pairs.push((Root { units: vec![old_unit.clone()], ..old.root().clone() }, new));
        }
        pairs
    }
}

/// Where `project` has configuration.
fn folders(project: &Project) -> FxHashSet<&Path> {
    let modules = project.folders.iter().map(|folder| &folder.module);
    modules.filter(|module| !module.entries.is_empty()).map(|module| &*module.dir).collect()
}

/// By folder, else by where the state is, else by what the unit's own file says.
fn units<'p>(base: &'p Project, project: &'p Project) -> Vec<UnitPair<'p>> {
    let mut by_dir: FxHashMap<&Path, Unit<'p>> = project.units().map(|unit| (&*unit.1.dir, unit)).collect();
    let mut pairs: Vec<_> = base.units().map(|old| UnitPair { old, new: by_dir.remove(&*old.1.dir) }).collect();
    let mut arrived: Vec<Unit<'p>> = by_dir.into_values().collect();
    arrived.sort_by_key(|(_, unit)| &unit.dir);
    let text = |unit: &TerragruntUnit| unit.merged.last().map(|(file, _)| file.source.text.replace("../", ""));
    let is_named_alike = |was: &TerragruntUnit, is: &TerragruntUnit| was.dir.file_name() == is.dir.file_name();
    let tests: [&dyn Fn(Unit<'p>, Unit<'p>) -> bool; 4] = [
        &|(_, was), (_, is)| was.location.matches(&is.location) >= Match::SameKey,
        &|(_, was), (_, is)| is_named_alike(was, is) && text(was) == text(is),
        &|(_, was), (_, is)| text(was) == text(is),
        &|(old, was), (new, is)| {
            is_named_alike(was, is) && old.zip(new).is_some_and(|(old, new)| old.module().dir == new.module().dir)
        },
    ];
    for is_it in tests {
        for pair in pairs.iter_mut().filter(|pair| pair.new.is_none()) {
            pair.new = arrived.iter().position(|new| is_it(pair.old, *new)).map(|position| arrived.remove(position));
        }
    }
    pairs
}

/// Where a root's backend says that its state is, if that is not in its folder.
pub fn remote_state(top: Node<'_>) -> Option<StateLocation> {
    let location = StateLocation::of_root(Some(top.module().backend()?), None, &[]);
    (!location.is_local() && location.key().is_some()).then_some(location)
}

/// Whether another folder now has the state of `old`, while its own folder holds `new`. That is so after `prod` is
/// renamed to `prod-old`, and a new `prod` is made.
fn has_moved_out(old: Node<'_>, new: Node<'_>) -> bool {
    let state = remote_state(old);
    state.is_some() && state != remote_state(new) && new.project.tops().any(|other| remote_state(other) == state)
}

/// Whether only units deployed the folder, and none does any more. Each of those is compared by itself.
fn has_lost_its_units(old: Node<'_>, new: Node<'_>) -> bool {
    let is_deployed = new.module().backend().is_some() || !new.root().states.is_empty() || !new.root().units.is_empty();
    !old.root().units.is_empty() && !is_deployed
}

/// Whether the root was deleted, but for some file with no backend, provider or object, such as its outputs.
fn is_abandoned(old: Node<'_>, new: Node<'_>) -> bool {
    let left = new.module();
    let has_nothing = left.backend().is_none() && left.providers.is_empty() && left.calls.is_empty();
    let is_whole = left.errors.is_empty() && new.root().units.is_empty() && new.root().states.is_empty();
    has_nothing && is_whole && left.resources().next().is_none() && remote_state(old).is_some()
}

/// What tells whether a root is one whose folder has been renamed.
struct Outline<'p> {
    top: Node<'p>,
    /// Whether both versions have configuration in its folder.
    is_in_both: bool,
    state: Option<StateLocation>,
    blocks: BTreeSet<String>,
    lines: BTreeSet<String>,
    name: String,
}

impl<'p> Outline<'p> {
    fn of(top: Node<'p>, other_folders: &FxHashSet<&Path>) -> Self {
        let module = top.module();
        let resources = module.resources().map(|(_, resource)| resource.addr.to_string());
        let lines = module.files().flat_map(|file| file.source.text.lines()).map(|line| line.trim().to_owned());
        Self {
            top,
            is_in_both: other_folders.contains(&*module.dir),
            state: remote_state(top),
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
        match (&self.state, &other.state) {
            // The state outranks all the rest.
            (Some(own), Some(others)) if own == others => Some(score + 3.0),
            (Some(_), Some(_)) => (text >= SAME_TEXT_FOR_ANOTHER_STATE && self.blocks == other.blocks).then_some(score),
            _ => (text >= SAME_TEXT).then_some(score),
        }
    }
}
