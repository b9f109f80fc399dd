//! Turns sure pairs into as few `moved` blocks as will do.
//!
//! A block goes in the innermost module that holds both ends. There it acts for every caller, so it must be right
//! in every deployment; where it is not, it goes one call further out.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::diff::{Basis, Diff, Successor, keys};
use super::versions::Versions;
use crate::addr::{Address, InstanceKey, ModuleInstance, Name, Relocation};
use crate::diagnostic::count;
use crate::model::{FolderId, Moves, Node, RootId};
use crate::rewrite::{Draft, Migration, Step};

/// A `moved` block, in a folder of the newer version.
pub type Statement = (FolderId, Relocation);

pub struct Remedy {
    pub statement: Statement,
    /// The first place that needs it.
    pub root: RootId,
    pub home: ModuleInstance,
    /// Every root that it moves something in.
    pub roots: BTreeSet<RootId>,
    /// The old address of one object that it saves.
    pub saves: Address,
    /// A default switches off all that it saves.
    pub is_for_unset_variables: bool,
}

/// What one deployment loses.
pub struct Losses<'p> {
    before: Node<'p>,
    pub after: Node<'p>,
    pub deployment: String,
    basis: Basis,
    /// The name of its workspace, if that is a guess.
    guessed_workspace: Option<Name>,
    pub lost: Vec<Lost>,
    created: FxHashSet<Address>,
    /// Each instance of a resource or a call that has an object before the change, and its whole block.
    occupied: FxHashSet<Address>,
    /// Each instance of a resource or a call that has an object after it.
    declared: FxHashSet<Address>,
}

pub struct Lost {
    pub old: Address,
    landing: Address,
    sure: Option<Address>,
    possible: Vec<Address>,
    is_reported: bool,
}

impl<'p> Diff<'_, 'p> {
    /// `present` has the blocks that a comparison with the defaults has dealt with.
    pub fn losses_to_fix(&self, guessed_workspace: Option<Name>, present: &FxHashSet<Address>) -> Option<Losses<'p>> {
        let mut lost = Vec::new();
        for loss in &self.losses {
            let old = loss.deployed.old.clone();
            let sure = if let Successor::Sure(new) = &loss.successor { Some(new.clone()) } else { None };
            let has_known_keys = sure.as_ref().is_some_and(|new| !new.has_unknown_key());
            if self.basis != Basis::NoDefaults || has_known_keys || !present.contains(&old.without_keys()) {
                let is_reported = self.reports(&loss.deployed) && loss.blocked.is_none();
                lost.push(Lost {
                    old,
                    landing: loss.landing.clone(),
                    sure,
                    possible: loss.possible.clone(),
                    is_reported,
                });
            }
        }
        if lost.is_empty() {
            return None;
        }
        let olds = self.kept.iter().map(|it| &it.deployed).chain(self.losses.iter().map(|it| &it.deployed));
        let mut occupied = with_enclosing(olds.map(|deployed| &deployed.address));
        let news = self.kept.iter().map(|kept| &kept.new).chain(&self.created);
        let mut declared = with_enclosing(news.map(|object| &object.address));
        let unchanged: Vec<Address> =
            occupied.union(&declared).filter(|it| self.is_partly_listed(it)).cloned().collect();
        declared.extend(unchanged.iter().cloned());
        occupied.extend(unchanged);
        occupied.extend(occupied.clone().into_iter().map(|instance| instance.with_last_key(None)));
        Some(Losses {
            before: self.old.top,
            after: self.new.top,
            deployment: self.deployment.clone(),
            basis: self.basis,
            guessed_workspace,
            lost,
            created: self.created.iter().map(|it| it.address.clone()).collect(),
            occupied,
            declared,
        })
    }
}

/// The addresses, and each instance of a call around them.
fn with_enclosing<'a>(addresses: impl Iterator<Item = &'a Address>) -> FxHashSet<Address> {
    let mut found = FxHashSet::default();
    for address in addresses {
        for around in address.enclosing() {
            if !found.insert(around) {
                break;
            }
        }
    }
    found
}

/// A loss, and how many calls lead to the module that a statement would be in.
#[derive(Clone, Copy)]
struct Use {
    deployment: usize,
    loss: usize,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Modules,
    Resources,
}

struct Planner<'a, 'p> {
    versions: &'p Versions<'p>,
    deployments: &'a [Losses<'p>],
    barred: &'a BTreeSet<Statement>,
    moves: Vec<Moves<'p>>,
    /// For each deployment and loss: where the object is with the blocks so far.
    positions: Vec<Vec<Address>>,
    /// For each deployment: the new addresses that a sure pair has.
    claimed: Vec<BTreeSet<&'a Address>>,
    remedies: Vec<Remedy>,
}

/// `barred` holds the blocks that have done harm when they were tried.
pub fn plan<'p>(versions: &'p Versions<'p>, deployments: &[Losses<'p>], barred: &BTreeSet<Statement>) -> Vec<Remedy> {
    let mut planner = Planner {
        versions,
        deployments,
        barred,
        moves: deployments.iter().map(|deployment| Moves::of(deployment.after)).collect(),
        positions: deployments
            .iter()
            .map(|deployment| deployment.lost.iter().map(|it| it.landing.clone()).collect())
            .collect(),
        claimed: deployments.iter().map(|deployment| deployment.lost.iter().filter_map(sure).collect()).collect(),
        remedies: Vec::new(),
    };
    // What a module's move leaves to do is said in its new name.
    while planner.pass(Level::Modules) {}
    planner.pass(Level::Resources);
    planner.remedies
}

fn sure(loss: &Lost) -> Option<&Address> {
    loss.sure.as_ref()
}

impl<'p> Planner<'_, 'p> {
    /// Moves each object once at most, and says whether any has moved.
    fn pass(&mut self, level: Level) -> bool {
        let index = self.index();
        let mut tried = BTreeSet::new();
        let mut touched = BTreeSet::new();
        for (deployment, loss) in self.pending() {
            let Some(new) = sure(&self.deployments[deployment].lost[loss]) else { continue };
            let position = self.positions[deployment][loss].clone();
            for absolute in self.ways_to(deployment, new).iter().flat_map(|to| relocations(&position, to, level)) {
                for (home, statement) in self.homes(deployment, &absolute) {
                    if touched.contains(&(deployment, loss)) || !tried.insert(statement.clone()) {
                        continue;
                    }
                    let mut uses = index.get(&(statement.0, statement.1.from.clone())).cloned().unwrap_or_default();
                    uses.retain(|it| self.destination(*it, &statement.1).is_some());
                    if uses.iter().any(|it| touched.contains(&(it.deployment, it.loss)))
                        || !self.is_right(&statement, &uses)
                    {
                        continue;
                    }
                    touched.extend(uses.iter().map(|it| (it.deployment, it.loss)));
                    self.adopt(statement, &uses, (deployment, loss), home);
                }
            }
        }
        !touched.is_empty()
    }

    /// `new`, and each address from which the blocks that are there lead to it. The engine allows only one block with
    /// a given `to`, so a move onto a resource that was renamed before has to go to its first name.
    fn ways_to(&self, deployment: usize, new: &Address) -> Vec<Address> {
        const MAX_RENAMES: usize = 16;
        let moves = &self.moves[deployment];
        let mut found = vec![new.clone()];
        while let Some(earlier) = found.last().and_then(|last| moves.step_back(last)) {
            if found.len() > MAX_RENAMES || moves.route(&earlier).0 != *new {
                break;
            }
            found.push(earlier);
        }
        found
    }

    /// The losses with a sure successor that they have not reached.
    fn pending(&self) -> Vec<(usize, usize)> {
        let mut pending = Vec::new();
        for (deployment, positions) in self.positions.iter().enumerate() {
            for (loss, position) in positions.iter().enumerate() {
                let lost = &self.deployments[deployment].lost[loss];
                if lost.is_reported && sure(lost).is_some_and(|new| new != position) {
                    pending.push((deployment, loss));
                }
            }
        }
        pending
    }

    /// The losses that a block would concern, by its folder and its `from`.
    fn index(&self) -> FxHashMap<(FolderId, Address), Vec<Use>> {
        let mut index: FxHashMap<_, Vec<Use>> = FxHashMap::default();
        for (deployment, positions) in self.positions.iter().enumerate() {
            for (loss, position) in positions.iter().enumerate() {
                let mut node = Some(self.deployments[deployment].after);
                let mut depth = 0;
                while let Some(home) = node {
                    // No block goes into a module that the change leaves as it is.
                    if depth == 0 || self.versions.is_edited(home) {
                        let inside = position.below(depth);
                        let ends: BTreeSet<_> =
                            inside.enclosing().flat_map(|it| [it.clone().with_last_key(None), it]).collect();
                        for end in ends {
                            index.entry((home.folder_id(), end)).or_default().push(Use { deployment, loss, depth });
                        }
                    }
                    node = position.module.0.get(depth).and_then(|(name, _)| home.call(name)?.1);
                    depth += 1;
                }
            }
        }
        index
    }

    /// Where a block for `absolute` could be written, the innermost first.
    fn homes(&self, deployment: usize, absolute: &Relocation) -> Vec<(ModuleInstance, Statement)> {
        let Losses { before, after, ref guessed_workspace, .. } = self.deployments[deployment];
        let (from, to) = (&absolute.from, &absolute.to);
        let room = |end: &Address| end.module.0.len() - usize::from(end.resource.is_none());
        let shared = from.module.0.iter().zip(&to.module.0).take_while(|(one, other)| one == other).count();
        let mut homes = Vec::new();
        for depth in (0..=shared.min(room(from)).min(room(to))).rev() {
            let home = ModuleInstance(from.module.0[..depth].to_vec());
            let relocation = Relocation { from: from.below(depth), to: to.below(depth) };
            let Some(node) = after.find(&home.path()) else { continue };
            // Where the module is as it was, or the call has another source, it is the caller that moved things.
            let old = before.find(&home.path());
            let had_another_source = old.is_some_and(|old| !self.versions.is_one_module(old, node));
            let is_its_doing = match depth {
                0 => is_deployed(node) || !name_keys(&relocation.to).any(|key| is_a_default(old, node, key)),
                _ => self.versions.is_edited(node) && !had_another_source && spells_its_keys(old, node, &relocation.to),
            };
            let rests_on_a_guess = |key: &str| guessed_workspace.as_ref().is_some_and(|name| key.contains(&**name));
            let can_be_written = !relocation.from.has_unknown_key()
                && !relocation.to.has_unknown_key()
                && !name_keys(&relocation.to).any(rests_on_a_guess);
            if is_its_doing && can_be_written && self.versions.takes_moved_blocks(node) {
                homes.push((home, (node.folder_id(), relocation)));
            }
        }
        homes
    }

    fn home_of(&self, it: Use) -> ModuleInstance {
        ModuleInstance(self.positions[it.deployment][it.loss].module.0[..it.depth].to_vec())
    }

    /// Where the object ends up with `relocation`, and with the blocks that are there and take it further.
    fn destination(&self, it: Use, relocation: &Relocation) -> Option<Address> {
        let moved = relocation.apply(&self.positions[it.deployment][it.loss].below(it.depth))?;
        Some(self.moves[it.deployment].route(&moved.inside(&self.home_of(it))).0)
    }

    fn is_right(&self, statement: &Statement, uses: &[Use]) -> bool {
        let relocation = &statement.1;
        let homes: BTreeSet<_> = uses.iter().map(|it| (it.deployment, self.home_of(*it))).collect();
        if self.barred.contains(statement)
            || !homes.iter().all(|(deployment, home)| self.is_legal(*deployment, home, relocation))
        {
            return false;
        }
        let mut saved = 0;
        let mut strangers = 0;
        for &it in uses {
            let (deployment, loss) = (&self.deployments[it.deployment], &self.deployments[it.deployment].lost[it.loss]);
            let Some(destination) = self.destination(it, relocation) else { continue };
            match sure(loss) {
                Some(new) if *new == destination => saved += 1,
                _ if self.claimed[it.deployment].contains(&destination) => return false,
                Some(_) if relocation.from.resource.is_some() || deployment.created.contains(&destination) => {
                    return false;
                }
                // A later block takes it on from there.
                Some(new) if destination.module == new.module => saved += 1,
                Some(_) => strangers += 1,
                None => {
                    strangers +=
                        usize::from(deployment.created.contains(&destination) && !loss.possible.contains(&destination))
                }
            }
        }
        saved > 0 && strangers <= if relocation.from.resource.is_some() { 0 } else { saved }
    }

    /// The engine rejects a `from` that is still declared and a second block with the same `to`, and does not merge two
    /// resources or two modules.
    fn is_legal(&self, deployment: usize, home: &ModuleInstance, relocation: &Relocation) -> bool {
        let Losses { after, occupied, declared, .. } = &self.deployments[deployment];
        let (from, to) = (relocation.from.inside(home), relocation.to.inside(home));
        if self.moves[deployment].ends_at(&to, relocation.is_whole()) {
            return false;
        }
        if relocation.is_whole() {
            return after.declaring(&from).is_none() && !occupied.contains(&to);
        }
        (to.resource.is_some() || to.last_key().is_none() || !occupied.contains(&to)) && !declared.contains(&from)
    }

    fn adopt(&mut self, statement: Statement, uses: &[Use], (deployment, loss): (usize, usize), home: ModuleInstance) {
        let destinations: BTreeMap<_, _> = uses
            .iter()
            .filter_map(|&it| Some(((it.deployment, it.loss), self.destination(it, &statement.1)?)))
            .collect();
        for ((deployment, loss), destination) in destinations {
            self.positions[deployment][loss] = destination;
        }
        let saves_one = |it: &&Use| {
            let loss = &self.deployments[it.deployment].lost[it.loss];
            loss.is_reported && loss.sure.is_some()
        };
        let mut bases = uses.iter().filter(saves_one).map(|it| self.deployments[it.deployment].basis);
        let is_for_unset_variables = bases.all(|basis| basis == Basis::NoDefaults);
        self.remedies.push(Remedy {
            statement,
            root: self.deployments[deployment].after.root_id,
            home,
            roots: uses.iter().map(|it| self.deployments[it.deployment].after.root_id).collect(),
            is_for_unset_variables,
            saves: self.deployments[deployment].lost[loss].old.clone(),
        });
    }
}

fn name_keys(address: &Address) -> impl Iterator<Item = &str> {
    keys(address).filter_map(|key| key.as_ref().and_then(InstanceKey::as_name))
}

/// A folder that shows no sign of being deployed may be a module, whose callers replace its defaults.
fn is_deployed(top: Node<'_>) -> bool {
    let root = top.root();
    let has_provider = root.is_selected && top.module().providers.iter().any(|provider| provider.is_configured());
    root.evidence.is_some()
        || has_provider
        || !root.inputs.is_empty()
        || !root.units.is_empty()
        || !root.states.is_empty()
}

fn mentions(text: &str, key: &str) -> bool {
    [format!("\"{key}\""), format!(" {key} "), format!(" {key}="), format!("\t{key} ")]
        .iter()
        .any(|it| text.contains(it))
}

/// Whether the key is in a default that a caller may have replaced. None has yet, if `old` lacks the variable.
fn is_a_default(old: Option<Node<'_>>, node: Node<'_>, key: &str) -> bool {
    let was_there = |name: &str| old.is_none_or(|old| old.module().variable(name).is_some());
    let variables = node.module().variables.iter().filter(|(name, _)| was_there(name));
    let mut defaults = variables.filter_map(|(_, variable)| variable.value("default"));
    defaults.any(|default| mentions(&format!(" {}", default.text()), key))
}

/// Whether the module has each name key of `end` in its own text. A key that it gets from a caller, or from a default
/// that a caller can replace, could be another for a caller in another repository.
fn spells_its_keys(old: Option<Node<'_>>, node: Node<'_>, end: &Address) -> bool {
    name_keys(end).all(|key| {
        let folders = node.project.below([node.folder_id()]);
        let mut files = folders.iter().flat_map(|&folder| node.project.folder(folder).module.files());
        !is_a_default(old, node, key) && files.any(|file| mentions(&file.source.text, key))
    })
}

/// The moves that would take an object from `from` towards `to`, those that take most with it first.
fn relocations(from: &Address, to: &Address, level: Level) -> Vec<Relocation> {
    let mut ends = Vec::new();
    if level == Level::Resources {
        ends.extend(from.resource.is_some().then(|| (from.clone(), to.clone())));
    } else if from.resource == to.resource {
        let (mut were, mut are) = (&from.module.0[..], &to.module.0[..]);
        while were != are && !were.is_empty() && !are.is_empty() {
            let [from, to] = [were, are].map(|steps| Address::of_module(ModuleInstance(steps.to_vec())));
            ends.insert(0, (from, to));
            if were.last().map(|(name, _)| name) != are.last().map(|(name, _)| name) {
                break;
            }
            (were, are) = (&were[..were.len() - 1], &are[..are.len() - 1]);
        }
    }
    let mut found = Vec::new();
    for (from, to) in ends {
        if from.last_key().is_some() && from.last_key() == to.last_key() {
            found.push(Relocation { from: from.clone().with_last_key(None), to: to.clone().with_last_key(None) });
        }
        found.push(Relocation { from, to });
    }
    found
}

/// Adds the blocks, as one step for each folder.
pub fn write(draft: &mut Draft<'_>, remedies: &[Remedy]) {
    let mut by_folder: BTreeMap<FolderId, Vec<&Remedy>> = BTreeMap::new();
    for remedy in remedies {
        by_folder.entry(remedy.statement.0).or_default().push(remedy);
    }
    for (folder, remedies) in by_folder {
        let title = format!("Add {}", count(remedies.len(), "moved block"));
        let details = remedies.iter().map(|remedy| remedy.statement.1.to_string()).collect();
        let step = draft.step(Step { details, ..Step::new(Migration::AddMoved, remedies[0].root, title).of(folder) });
        let blocks: Vec<String> = remedies.iter().map(|remedy| remedy.statement.1.block()).collect();
        crate::rewrite::moves::append(draft, step, folder, &blocks);
    }
}
