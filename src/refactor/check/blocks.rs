//! Turns sure pairs into as few `moved` blocks as will do.
//!
//! A block goes in the innermost module that holds both ends. There it acts for every caller, so it must be right
//! in every trial; where it is not, it goes one call further out.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::lookup::Lookup;
use super::losses::{Loss, Successor, Trial};
use super::versions::Versions;
use crate::addr::{Address, ModuleInstance, Relocation};
use crate::model::{FolderId, Moves, Node, RootId};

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
}

/// A loss, and how many calls lead to the module that a statement would be in.
#[derive(Clone, Copy)]
struct Use {
    trial: usize,
    loss: usize,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Modules,
    Resources,
}

struct Planner<'a, 'p> {
    versions: &'p Versions,
    trials: &'a [Trial<'p>],
    barred: &'a BTreeSet<Statement>,
    lookups: Vec<Lookup<'p>>,
    moves: Vec<Moves<'p>>,
    /// For each trial and loss: where the object is with the blocks so far.
    positions: Vec<Vec<Address>>,
    /// For each trial: the new addresses that a sure pair has.
    claimed: Vec<BTreeSet<&'a Address>>,
    remedies: Vec<Remedy>,
}

/// `barred` holds the blocks that have failed the proof.
pub fn plan<'p>(versions: &'p Versions, trials: &[Trial<'p>], barred: &BTreeSet<Statement>) -> Vec<Remedy> {
    let mut planner = Planner {
        versions,
        trials,
        barred,
        lookups: trials.iter().map(|_| Lookup::default()).collect(),
        moves: trials.iter().map(|trial| Moves::of(trial.after)).collect(),
        positions: trials.iter().map(|trial| trial.losses.iter().map(|it| it.landing.clone()).collect()).collect(),
        claimed: trials.iter().map(|trial| trial.losses.iter().filter_map(sure).collect()).collect(),
        remedies: Vec::new(),
    };
    // What a module's move leaves to do is said in its new name.
    while planner.pass(Level::Modules) {}
    planner.pass(Level::Resources);
    planner.remedies
}

fn sure(loss: &Loss) -> Option<&Address> {
    if let Successor::Sure(new) = &loss.successor { Some(new) } else { None }
}

impl<'p> Planner<'_, 'p> {
    /// Moves each object once at most, and says whether any has moved.
    fn pass(&mut self, level: Level) -> bool {
        let index = self.index();
        let mut tried = BTreeSet::new();
        let mut touched = BTreeSet::new();
        for (trial, loss) in self.pending() {
            let Some(new) = sure(&self.trials[trial].losses[loss]) else { continue };
            for absolute in relocations(&self.positions[trial][loss], new, level) {
                for (home, statement) in self.homes(trial, &absolute) {
                    if touched.contains(&(trial, loss)) || !tried.insert(statement.clone()) {
                        continue;
                    }
                    let mut uses = index.get(&(statement.0, statement.1.from.clone())).cloned().unwrap_or_default();
                    uses.retain(|it| self.destination(*it, &statement.1).is_some());
                    if uses.iter().any(|it| touched.contains(&(it.trial, it.loss))) || !self.is_right(&statement, &uses)
                    {
                        continue;
                    }
                    touched.extend(uses.iter().map(|it| (it.trial, it.loss)));
                    self.adopt(statement, &uses, (trial, loss), home);
                }
            }
        }
        !touched.is_empty()
    }

    /// The losses with a sure successor that they have not reached.
    fn pending(&self) -> Vec<(usize, usize)> {
        let mut pending = Vec::new();
        for (trial, positions) in self.positions.iter().enumerate() {
            for (loss, position) in positions.iter().enumerate() {
                let Trial { before, losses, .. } = &self.trials[trial];
                if sure(&losses[loss]).is_some_and(|new| new != position)
                    && self.versions.covers(*before, &losses[loss].old)
                {
                    pending.push((trial, loss));
                }
            }
        }
        pending
    }

    /// The losses that a block would concern, by its folder and its `from`.
    fn index(&self) -> FxHashMap<(FolderId, Address), Vec<Use>> {
        let mut index: FxHashMap<_, Vec<Use>> = FxHashMap::default();
        for (trial, positions) in self.positions.iter().enumerate() {
            for (loss, position) in positions.iter().enumerate() {
                let mut node = Some(self.trials[trial].after);
                let mut depth = 0;
                while let Some(home) = node {
                    let inside = position.below(depth);
                    let ends: BTreeSet<_> =
                        inside.enclosing().flat_map(|it| [it.clone().with_last_key(None), it]).collect();
                    for end in ends {
                        index.entry((home.folder_id(), end)).or_default().push(Use { trial, loss, depth });
                    }
                    node = inside.module.0.first().and_then(|(name, _)| home.call(name)?.1);
                    depth += 1;
                }
            }
        }
        index
    }

    /// Where a block for `absolute` could be written, the innermost first.
    fn homes(&self, trial: usize, absolute: &Relocation) -> Vec<(ModuleInstance, Statement)> {
        let Trial { before, after, .. } = self.trials[trial];
        let (from, to) = (&absolute.from, &absolute.to);
        let room = |end: &Address| end.module.0.len() - usize::from(end.resource.is_none());
        let shared = from.module.0.iter().zip(&to.module.0).take_while(|(one, other)| one == other).count();
        let mut homes = Vec::new();
        for depth in (0..=shared.min(room(from)).min(room(to))).rev() {
            let home = ModuleInstance(from.module.0[..depth].to_vec());
            let relocation = Relocation { from: from.below(depth), to: to.below(depth) };
            let Some(node) = after.find(&home.path()) else { continue };
            // Where the module is as it was, or the call has another source, it is the caller that moved things.
            let had_another_source =
                before.find(&home.path()).is_some_and(|old| !self.versions.is_one_module(old, node));
            let is_its_doing = depth == 0
                || (self.versions.is_edited(node) && !had_another_source && spells_its_keys(node, &relocation.to));
            let can_be_written = !relocation.from.has_unknown_key() && !relocation.to.has_unknown_key();
            if is_its_doing && can_be_written && self.versions.takes_moved_blocks(node) {
                homes.push((home, (node.folder_id(), relocation)));
            }
        }
        homes
    }

    fn home_of(&self, it: Use) -> ModuleInstance {
        ModuleInstance(self.positions[it.trial][it.loss].module.0[..it.depth].to_vec())
    }

    /// Where the object ends up with `relocation`, and with the blocks that are there and take it further.
    fn destination(&self, it: Use, relocation: &Relocation) -> Option<Address> {
        let moved = relocation.apply(&self.positions[it.trial][it.loss].below(it.depth))?;
        Some(self.moves[it.trial].route(&moved.inside(&self.home_of(it))).0)
    }

    fn is_right(&mut self, statement: &Statement, uses: &[Use]) -> bool {
        let relocation = &statement.1;
        let homes: BTreeSet<_> = uses.iter().map(|it| (it.trial, self.home_of(*it))).collect();
        if self.barred.contains(statement) || !homes.iter().all(|(trial, home)| self.is_legal(*trial, home, relocation))
        {
            return false;
        }
        let mut saved = 0;
        let mut strangers = 0;
        for &it in uses {
            let (trial, loss) = (&self.trials[it.trial], &self.trials[it.trial].losses[it.loss]);
            let Some(destination) = self.destination(it, relocation) else { continue };
            match sure(loss) {
                Some(new) if *new == destination => saved += 1,
                _ if self.claimed[it.trial].contains(&destination) => return false,
                Some(_) if relocation.from.resource.is_some() || trial.created.contains(&destination) => return false,
                // A later block takes it on from there.
                Some(new) if destination.module == new.module => saved += 1,
                Some(_) => strangers += 1,
                None => {
                    strangers +=
                        usize::from(trial.created.contains(&destination) && !loss.possible.contains(&destination))
                }
            }
        }
        saved > 0 && strangers <= if relocation.from.resource.is_some() { 0 } else { saved }
    }

    /// The engine rejects a `from` that is still declared, and does not merge two resources or two modules.
    fn is_legal(&mut self, trial: usize, home: &ModuleInstance, relocation: &Relocation) -> bool {
        let Trial { before, after, .. } = self.trials[trial];
        let (from, to) = (relocation.from.inside(home), relocation.to.inside(home));
        let lookup = &mut self.lookups[trial];
        if !relocation.is_whole() {
            let is_free = to.resource.is_some() || lookup.standing(before, &to).is_absent();
            return is_free && lookup.standing(after, &from).is_absent();
        }
        let mut has_block = |top, end: &Address| {
            let reached = lookup.find(top, end).site.map(|site| site.place.instance.0.len() + 1);
            reached == Some(end.enclosing().count())
        };
        let has_old_objects = !self.trials[trial].is_of_a_state && has_block(before, &to);
        let is_one_object = from.resource.is_some() && self.trials[trial].created.contains(&to);
        !has_block(after, &from) && (is_one_object || !has_old_objects)
    }

    fn adopt(&mut self, statement: Statement, uses: &[Use], (trial, loss): (usize, usize), home: ModuleInstance) {
        let destinations: BTreeMap<_, _> =
            uses.iter().filter_map(|&it| Some(((it.trial, it.loss), self.destination(it, &statement.1)?))).collect();
        for ((trial, loss), destination) in destinations {
            self.positions[trial][loss] = destination;
        }
        self.remedies.push(Remedy {
            statement,
            root: self.trials[trial].after.root_id,
            home,
            roots: uses.iter().map(|it| self.trials[it.trial].after.root_id).collect(),
            saves: self.trials[trial].losses[loss].old.clone(),
        });
    }
}

/// Whether the module has each name key of `end` in its own text. A key that it gets from a caller, or from a default
/// that a caller can replace, could be another for a caller in another repository.
fn spells_its_keys(node: Node<'_>, end: &Address) -> bool {
    let keys = end.module.0.iter().map(|(_, key)| key).chain([&end.key]);
    keys.filter_map(|key| key.as_ref()?.as_name()).all(|key| {
        let forms = [format!("\"{key}\""), format!(" {key} "), format!(" {key}="), format!("\t{key} ")];
        let mentions = |text: &str| forms.iter().any(|form| text.contains(form));
        let is_a_default = node.module().variables.values().flat_map(|it| it.parts()).any(|part| {
            part.body.value("default").is_some_and(|default| mentions(&format!(" {}", &part.file.source[default.span])))
        });
        let folders = node.project.below([node.folder_id()]);
        let mut files = folders.iter().flat_map(|&folder| node.project.folder(folder).module.files());
        !is_a_default && files.any(|file| mentions(&file.source.text))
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
