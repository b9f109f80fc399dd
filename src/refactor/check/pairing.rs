//! Finds the new address of each object that is gone.
//!
//! A pair is sure only if each is the other's best match by a clear lead. Pairing goes in rounds, since one pair is
//! evidence for others: once a bucket is paired, its policy refers to the same object in both versions.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::likeness::{self, Grade, Kinship, Likeness, Witness};
use super::lookup::Lookup;
use super::losses::{Loss, Successor, Trial};
use super::portrait::{Painter, Portrait};
use super::readers::{self, Reader};
use super::scenarios::Switches;
use super::whereabouts;
use crate::addr::{Address, ModuleInstance, Name};
use crate::catalogue::identity::{Role, family};
use crate::eval::TermId;
use crate::model::Moves;

/// With more new objects of a kind than this, an old one is compared only with those that share something with it.
const MAX_RIVALS: usize = 64;
/// A chain of references that is longer than this is left to a person.
const MAX_ROUNDS: usize = 24;

/// Something that few objects share.
#[derive(PartialEq, Eq, Hash)]
enum Clue {
    Kind,
    Argument(Name, TermId),
    Reads(Address),
    /// The address without its first step, which a renamed call leaves as it is.
    Inside(Address),
    Key(String),
}

struct Candidate {
    old: usize,
    new: usize,
    likeness: Likeness,
    grade: Grade,
}

struct Pairing<'a, 'p> {
    lookup: &'a mut Lookup<'p>,
    moves: &'a Moves<'p>,
    /// In the order of the losses.
    olds: Vec<Option<Portrait<'p>>>,
    news: Vec<Portrait<'p>>,
    index: FxHashMap<(Name, Clue), Vec<usize>>,
    /// For `olds` and for `news`: whether tfvars files switch it off everywhere.
    are_off: [Vec<bool>; 2],
    readers: [FxHashMap<Address, Vec<Reader>>; 2],
    paired: BTreeMap<Address, Address>,
    taken: BTreeSet<usize>,
    /// The same as `paired`, without keys.
    paired_blocks: FxHashMap<Address, Address>,
    /// For two module instances: how many objects went from the one to the other, less how many surely did not.
    traffic: FxHashMap<(ModuleInstance, ModuleInstance), isize>,
}

/// Fills in each loss's `successor` and `possible`.
pub fn pair<'p>(trial: &mut Trial<'p>, lookup: &mut Lookup<'p>, moves: &Moves<'p>) {
    if trial.losses.is_empty() || trial.created.is_empty() {
        return;
    }
    let mut painter = Painter::new(trial.before);
    let olds: Vec<_> = trial.losses.iter().map(|loss| painter.draw(lookup, &loss.old, &[])).collect();
    let mut painter = Painter::new(trial.after);
    let kinds: BTreeSet<&str> = olds.iter().flatten().map(|old| family(&old.kind)).collect();
    let is_wanted = |it: &&Address| it.resource.as_ref().is_none_or(|addr| kinds.contains(family(&addr.kind)));
    let mut news: Vec<_> =
        trial.created.iter().filter(is_wanted).filter_map(|it| painter.draw(lookup, it, &[])).collect();
    news.retain(|new| kinds.contains(family(&new.kind)));
    if news.is_empty() {
        return;
    }
    let readers = [trial.before, trial.after].map(|top| readers::readers(lookup, top));
    let mut switches = [trial.before, trial.after].map(Switches::of);
    let are_off = [
        trial.losses.iter().map(|loss| loss.provider.is_none() && switches[0].is_off(&loss.old)).collect(),
        news.iter().map(|new| switches[1].is_off(&new.address)).collect(),
    ];
    let mut pairing = Pairing {
        are_off,
        lookup,
        moves,
        olds,
        news,
        index: FxHashMap::default(),
        readers,
        paired: BTreeMap::new(),
        taken: BTreeSet::new(),
        paired_blocks: FxHashMap::default(),
        traffic: FxHashMap::default(),
    };
    pairing.build_index();
    pairing.run(&mut trial.losses);
    if trial.losses.iter().any(|loss| !loss.recorded.is_empty() && !matches!(loss.successor, Successor::Sure(_))) {
        let mut painter = Painter::new(trial.before);
        let draw = |loss: &Loss| painter.draw(pairing.lookup, &loss.old, &loss.recorded);
        pairing.olds = trial.losses.iter().map(draw).collect();
        pairing.run(&mut trial.losses);
    }
}

impl<'p> Pairing<'_, 'p> {
    fn build_index(&mut self) {
        for (position, new) in self.news.iter().enumerate() {
            for clue in clues(new, &Address::clone) {
                self.index.entry((family(&new.kind).into(), clue)).or_default().push(position);
            }
        }
    }

    fn run(&mut self, losses: &mut [Loss]) {
        self.count_conflicts();
        let mut candidates = self.candidates();
        for _ in 0..MAX_ROUNDS {
            let sure = self.sure(&candidates);
            if sure.is_empty() {
                break;
            }
            for (old, new) in sure {
                self.record(&losses[old].old, new);
                losses[old].successor = Successor::Sure(self.news[new].address.clone());
            }
            candidates = self.candidates();
        }
        for group in candidates.chunk_by(|a, b| a.old == b.old) {
            let address = |candidate: &Candidate| self.news[candidate.new].address.clone();
            let mut likely: Vec<_> = group.iter().filter(|it| it.grade >= Grade::Likely).collect();
            likely.sort_by(|a, b| a.likeness.arguments.distance.total_cmp(&b.likeness.arguments.distance));
            let loss = &mut losses[group[0].old];
            loss.possible = group.iter().filter(|it| !it.likeness.arguments.conflicts).map(address).collect();
            if !likely.is_empty() {
                loss.successor = Successor::Likely(likely.into_iter().map(address).collect());
            }
        }
    }

    fn record(&mut self, old: &Address, new: usize) {
        self.taken.insert(new);
        let new = &self.news[new].address;
        self.paired.insert(old.clone(), new.clone());
        self.paired_blocks.insert(old.without_keys(), new.without_keys());
        for modules in modules_around(old, new) {
            *self.traffic.entry(modules).or_default() += 1;
        }
    }

    /// Two calls of one module whose objects have other names are two things, however alike their nameless parts are.
    fn count_conflicts(&mut self) {
        let mut conflicts = Vec::new();
        for old in self.olds.iter().flatten() {
            for new in self.rivals(old).into_iter().map(|new| &self.news[new]) {
                if old.address.resource != new.address.resource || old.address.key != new.address.key {
                    continue;
                }
                let differs = |was: &super::portrait::Feature| {
                    new.feature(&was.name).is_some_and(|is| self.lookup.evaluator.surely_differ(was.value, is.value))
                };
                if old.features.iter().filter(|it| matches!(it.role, Role::Name | Role::Scope)).any(differs) {
                    conflicts.extend(modules_around(&old.address, &new.address));
                }
            }
        }
        for modules in conflicts {
            *self.traffic.entry(modules).or_default() -= 1;
        }
    }

    fn destination(&self, old: &Address) -> Address {
        self.paired.get(old).cloned().unwrap_or_else(|| self.moves.follow(old))
    }

    fn rivals(&self, old: &Portrait<'p>) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for clue in clues(old, &|address| self.destination(address)) {
            if let Some(sharers) = self.index.get(&(family(&old.kind).into(), clue))
                && sharers.len() <= MAX_RIVALS
            {
                found.extend(sharers.iter().filter(|new| !self.taken.contains(new)));
            }
        }
        found
    }

    /// Sorted by the old object.
    fn candidates(&mut self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for position in 0..self.olds.len() {
            let Some(old) = &self.olds[position] else { continue };
            if !self.paired.contains_key(&old.address) {
                candidates.extend(self.rivals(old).into_iter().filter_map(|new| self.compare(position, new)));
            }
        }
        candidates
    }

    fn compare(&mut self, old_position: usize, new_position: usize) -> Option<Candidate> {
        let old = self.olds[old_position].as_ref()?;
        let new = &self.news[new_position];
        // An object cannot go where there will be none, and what never existed does not become one.
        if self.are_off[0][old_position] != self.are_off[1][new_position] {
            return None;
        }
        let arguments = likeness::resemblance(&self.lookup.evaluator, old, new, &|it| self.destination(it));
        if arguments.conflicts {
            return None;
        }
        let sites = old.site.as_ref().zip(new.site.as_ref());
        let likeness = Likeness {
            arguments,
            has_same_provider: sites.is_none_or(|(was, is)| whereabouts::is_kept(self.lookup, was, is)),
            readers: self.readers_say(&old.address, &new.address),
            neighbours: self.neighbours_say(&old.address, &new.address),
            name: likeness::name_likeness(&old.address, &new.address),
        };
        let mut grade = likeness.grade(Kinship::of(&old.address, &new.address), varies_by_key(old, new));
        // Only the provider knows whether it can move an object to another type.
        if old.kind != new.kind {
            grade = grade.min(Grade::Likely);
        }
        Some(Candidate { old: old_position, new: new_position, likeness, grade })
    }

    fn readers_say(&self, old: &Address, new: &Address) -> Witness {
        let (Some(were), Some(are)) =
            (self.readers[0].get(&old.without_keys()), self.readers[1].get(&new.without_keys()))
        else {
            return Witness::Silent;
        };
        let mut witness = Witness::Silent;
        for (block, argument) in were {
            let now =
                self.paired_blocks.get(block).cloned().unwrap_or_else(|| self.moves.route(block).0.without_keys());
            if are.binary_search(&(now, argument.clone())).is_ok() {
                return Witness::For;
            }
            witness = Witness::Against;
        }
        witness
    }

    fn neighbours_say(&self, old: &Address, new: &Address) -> Witness {
        let traffic = modules_around(old, new).into_iter().filter_map(|modules| self.traffic.get(&modules));
        match traffic.copied().last().unwrap_or(0) {
            ..0 => Witness::Against,
            0 => Witness::Silent,
            _ if old.resource == new.resource => Witness::For,
            _ => Witness::Silent,
        }
    }

    /// The pairs that beat every rival for either of their ends. Those with a name in common come a round earlier.
    fn sure(&self, candidates: &[Candidate]) -> Vec<(usize, usize)> {
        let mut by_old: FxHashMap<usize, Vec<&Candidate>> = FxHashMap::default();
        let mut by_new: FxHashMap<usize, Vec<&Candidate>> = FxHashMap::default();
        for candidate in candidates.iter().filter(|it| it.grade >= Grade::Likely) {
            by_old.entry(candidate.old).or_default().push(candidate);
            by_new.entry(candidate.new).or_default().push(candidate);
        }
        let wins = |candidate: &&Candidate| {
            let mut rivals = by_old[&candidate.old].iter().chain(&by_new[&candidate.new]);
            rivals.all(|rival| std::ptr::eq(*rival, *candidate) || candidate.likeness.beats(&rival.likeness))
        };
        let mut sure: Vec<&Candidate> = candidates.iter().filter(|it| it.grade == Grade::Sure).filter(wins).collect();
        let is_named = |it: &&Candidate| it.likeness.arguments.shares_a_name;
        if sure.iter().any(is_named) {
            sure.retain(is_named);
        }
        sure.into_iter().map(|candidate| (candidate.old, candidate.new)).collect()
    }
}

fn clues(portrait: &Portrait<'_>, destination: &dyn Fn(&Address) -> Address) -> Vec<Clue> {
    let address = &portrait.address;
    let mut clues = vec![Clue::Kind, Clue::Inside(address.below(address.module.0.len().min(1)))];
    let keys = address.module.0.iter().map(|(_, key)| key).chain([&address.key]);
    clues.push(Clue::Key(keys.flatten().map(ToString::to_string).collect()));
    for feature in &portrait.features {
        clues.push(Clue::Argument(feature.name.clone(), feature.value));
        if let [object] = &feature.made_of.objects[..] {
            clues.push(Clue::Reads(destination(object)));
        }
    }
    clues
}

/// The modules of two objects, and then the calls around them for as long as the rest of their addresses is the same.
fn modules_around(old: &Address, new: &Address) -> Vec<(ModuleInstance, ModuleInstance)> {
    let mut found = Vec::new();
    let (mut were, mut are) = (&old.module.0[..], &new.module.0[..]);
    while were != are && !were.is_empty() && !are.is_empty() {
        found.push((ModuleInstance(were.to_vec()), ModuleInstance(are.to_vec())));
        if were.last() != are.last() {
            break;
        }
        (were, are) = (&were[..were.len() - 1], &are[..are.len() - 1]);
    }
    found
}

/// Whether the instances of a block get arguments of their own. Where they do not, the key is all that an object is.
fn varies_by_key(old: &Portrait<'_>, new: &Portrait<'_>) -> bool {
    let reads_its_key = |portrait: &Portrait<'_>| {
        let parts = portrait.site.iter().flat_map(|site| site.block.parts());
        parts.map(|part| part.text()).any(|text| text.contains("each.") || text.contains("count.index"))
    };
    if old.address.module == new.address.module || old.address.resource.is_none() {
        return old.site.is_none() || reads_its_key(old) || reads_its_key(new);
    }
    new.features.iter().any(|feature| feature.role == Role::Name)
}
