//! Finds the new address of each object that is gone.
//!
//! A pair is sure only if each is the other's best match by a clear lead. Pairing goes in rounds, since one pair is
//! evidence for others: once a bucket is paired, its policy refers to the same object in both versions.

mod description;
mod keys;
mod likeness;
mod readers;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use self::description::{Argument, Description};
use self::likeness::{Evidence, Grade, Kinship, Likeness};
use self::readers::Reader;
use super::diff::{Diff, Loss, Successor, keys, may_be_one};
use super::findings::provider_changed;
use super::findings::unreadable::Soundness;
use crate::addr::{Address, ModuleInstance, Name};
use crate::catalogue::identity::{Role, family};
use crate::config::Call;
use crate::diagnostic::Code;
use crate::eval::concrete::Value;
use crate::eval::expansion::{Comparison, Object, Sameness};

/// An old object is compared with all the new ones that share something with it, unless more than this many share that.
const MAX_RIVALS: usize = 64;
/// A chain of references that is longer than this is left to a person.
const MAX_ROUNDS: usize = 24;

/// Something that two objects can share.
#[derive(PartialEq, Eq, Hash)]
enum Clue {
    Argument(Name, Value),
    Reads(Address),
    Module(ModuleInstance),
    /// The address without its first step, which a renamed call leaves as it is.
    Inside(Address),
    Key(String),
    Kind,
}

struct Candidate {
    old: usize,
    new: usize,
    likeness: Likeness,
    grade: Grade,
}

struct Pairing<'a, 'p> {
    diff: &'a Diff<'a, 'p>,
    /// In the order of the losses.
    olds: Vec<Description<'p>>,
    news: Vec<Description<'p>>,
    index: FxHashMap<(Name, Clue), Vec<usize>>,
    readers: [FxHashMap<Address, Vec<Reader>>; 2],
    paired: FxHashMap<Address, Address>,
    taken: FxHashSet<usize>,
    /// The same as `paired`, without keys.
    paired_blocks: FxHashMap<Address, Address>,
    /// For two module instances: how many objects went from the one to the other, less how many surely did not.
    traffic: FxHashMap<(ModuleInstance, ModuleInstance), isize>,
}

/// Fills in each loss's `successor` and `possible`. What was migrated is paired too, so that references to it follow.
pub fn pair(diff: &mut Diff<'_, '_>) {
    let migrated = diff.migrated.len();
    let mut losses = std::mem::take(&mut diff.migrated);
    losses.append(&mut diff.losses);
    if !losses.is_empty() && !diff.created.is_empty() {
        find_successors(diff, &mut losses);
    }
    diff.losses = losses.split_off(migrated);
    diff.migrated = losses;
    settle(diff);
}

fn find_successors<'p>(diff: &Diff<'_, 'p>, losses: &mut [Loss<'p>]) {
    let olds: Vec<_> = losses.iter().map(|loss| describe(diff, loss, |role| role == Role::Name)).collect();
    let kinds: BTreeSet<&str> = olds.iter().map(|old| family(&old.kind)).collect();
    let is_wanted = |new: &Object<'p>| new.kind().is_none_or(|kind| kinds.contains(family(kind)));
    let mut news: Vec<_> =
        keys::candidates(diff, losses, is_wanted).iter().map(|it| Description::of(diff.new, it)).collect();
    news.retain(|new| kinds.contains(family(&new.kind)));
    if news.is_empty() {
        return;
    }
    let mut index: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (position, new) in news.iter().enumerate() {
        for clue in clues(new, &Address::clone) {
            index.entry((family(&new.kind).into(), clue)).or_default().push(position);
        }
    }
    let readers = [(diff.old, &olds), (diff.new, &news)]
        .map(|(version, objects)| readers::readers(version, &diff.selection, objects));
    let (paired, taken, paired_blocks, traffic) = Default::default();
    let mut pairing = Pairing { diff, olds, news, index, readers, paired, taken, paired_blocks, traffic };
    pairing.run(losses);
    if losses.iter().any(|loss| loss.deployed.is_in_a_state() && !matches!(loss.successor, Successor::Sure(_))) {
        pairing.olds = losses.iter().map(|loss| describe(diff, loss, |_| true)).collect();
        pairing.run(losses);
    }
}

/// What a state has for an argument of a role that `is_recorded` picks goes before what the base makes of it.
fn describe<'p>(diff: &Diff<'_, 'p>, loss: &Loss<'p>, is_recorded: fn(Role) -> bool) -> Description<'p> {
    let deployed = &loss.deployed;
    let mut members = deployed.object.as_ref().map(|it| (*diff.old.arguments(it)).clone()).unwrap_or_default();
    let kind = deployed.old.resource.as_ref().map(|addr| addr.kind.as_str());
    let is_whole = is_recorded(Role::Setting) || deployed.object.is_none();
    for (name, text) in deployed.recorded() {
        let is_known = members.get(&name).is_some_and(Value::is_known);
        let reads_objects = members.get(&name).is_some_and(Value::reads_objects);
        if !reads_objects && (is_whole || (is_known && is_recorded(crate::catalogue::identity::role(kind, &name)))) {
            members.insert(name, Value::string(text));
        }
    }
    Description::new(deployed.old.clone(), deployed.object.clone(), members)
}

/// A comment can say that a new object is not the old one. An address is surely new only if all of the base was read.
fn settle(diff: &mut Diff<'_, '_>) {
    let mut losses = std::mem::take(&mut diff.losses);
    losses.retain(|loss| {
        loss.blocked.is_some() || !loss.successor.candidates().iter().any(|new| diff.accepts(Code::MissingMove, new))
    });
    losses.retain(|loss| loss.successor == Successor::None || !diff.is_named(Code::Destroys, &loss.deployed.old));
    for loss in losses.iter_mut().chain(&mut diff.migrated) {
        let Successor::Sure(new) = loss.successor.clone() else { continue };
        diff.origins.insert(new.clone(), loss.deployed.old.clone());
        diff.paired.insert(loss.deployed.old.clone(), new.clone());
        if diff.compared.soundness == Soundness::FlawedBase {
            loss.successor = Successor::Likely(vec![new]);
        }
    }
    diff.losses = losses;
}

impl<'p> Pairing<'_, 'p> {
    fn run(&mut self, losses: &mut [Loss<'p>]) {
        self.count_conflicts();
        let mut candidates = self.candidates();
        for _ in 0..MAX_ROUNDS {
            let sure = sure(&candidates);
            if sure.is_empty() {
                break;
            }
            for (old, new) in sure {
                self.record(&losses[old].deployed.old, new);
                losses[old].successor = Successor::Sure(self.news[new].address.clone());
            }
            candidates = self.candidates();
        }
        for group in candidates.chunk_by(|a, b| a.old == b.old) {
            let address = |candidate: &Candidate| self.news[candidate.new].address.clone();
            let mut likely: Vec<_> = group.iter().filter(|it| it.grade >= Grade::Likely).collect();
            likely.sort_by(|a, b| a.likeness.arguments.distance.total_cmp(&b.likeness.arguments.distance));
            if likely.iter().any(|it| it.likeness.is_in_same_module) {
                likely.retain(|it| it.likeness.is_in_same_module);
            }
            let loss = &mut losses[group[0].old];
            loss.possible = group.iter().map(address).collect();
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
        let comparison = Comparison::new(|_, _| Sameness::Unknown);
        let mut conflicts = Vec::new();
        for old in &self.olds {
            for new in self.rivals(old).0.into_iter().map(|new| &self.news[new]) {
                if old.address.resource != new.address.resource || old.address.key != new.address.key {
                    continue;
                }
                let differs = |was: &Argument| {
                    new.argument(&was.name)
                        .is_some_and(|is| comparison.values(&was.value, &is.value) == Sameness::Differs)
                };
                if old.arguments.iter().filter(|it| matches!(it.role, Role::Name | Role::Scope)).any(differs) {
                    conflicts.extend(modules_around(&old.address, &new.address));
                }
            }
        }
        for modules in conflicts {
            *self.traffic.entry(modules).or_default() -= 1;
        }
    }

    fn destination(&self, old: &Address) -> Address {
        self.paired.get(old).cloned().unwrap_or_else(|| self.diff.moves.follow(old))
    }

    /// The new objects to compare `old` with, and whether they are only a sample of too many.
    fn rivals(&self, old: &Description<'p>) -> (BTreeSet<usize>, bool) {
        let clues = clues(old, &|address| self.destination(address));
        let groups: Vec<&Vec<usize>> =
            clues.into_iter().filter_map(|it| self.index.get(&(family(&old.kind).into(), it))).collect();
        let is_free = |new: &usize| !self.taken.contains(new);
        let few = groups.iter().filter(|group| group.len() <= MAX_RIVALS);
        let found: BTreeSet<usize> = few.flat_map(|group| group.iter().copied()).filter(is_free).collect();
        match groups.into_iter().filter(|group| group.len() > MAX_RIVALS).min_by_key(|group| group.len()) {
            Some(many) if found.is_empty() => (many.iter().copied().filter(is_free).take(MAX_RIVALS).collect(), true),
            _ => (found, false),
        }
    }

    /// Sorted by the old object.
    fn candidates(&self) -> Vec<Candidate> {
        let comparison =
            Comparison::new(
                |old, new| {
                    if may_be_one(&self.destination(old), new) { Sameness::Same } else { Sameness::Unknown }
                },
            );
        let mut candidates = Vec::new();
        for (position, old) in self.olds.iter().enumerate().filter(|(_, it)| !self.paired.contains_key(&it.address)) {
            let (rivals, is_a_sample) = self.rivals(old);
            for mut candidate in rivals.into_iter().filter_map(|new| self.compare(&comparison, position, new)) {
                if is_a_sample {
                    candidate.grade = candidate.grade.min(Grade::Likely);
                }
                candidates.push(candidate);
            }
        }
        candidates
    }

    fn compare(&self, comparison: &Comparison<'_>, old_position: usize, new_position: usize) -> Option<Candidate> {
        let (old, new) = (&self.olds[old_position], &self.news[new_position]);
        let arguments = likeness::resemblance(comparison, old, new, &|it| self.destination(it));
        if arguments.conflicts {
            return None;
        }
        let objects = old.object.as_ref().zip(new.object.as_ref());
        let place = objects.map_or(Sameness::Same, |(was, is)| provider_changed::place(self.diff, comparison, was, is));
        if place == Sameness::Differs {
            return None;
        }
        let likeness = Likeness {
            arguments,
            has_same_provider: place == Sameness::Same,
            is_in_same_module: self.module_of(&old.address) == new.address.module,
            readers: self.readers_say(&old.address, &new.address),
            neighbours: self.neighbours_say(comparison, &old.address, &new.address),
            name: likeness::name_likeness(&old.address, &new.address),
        };
        let mut grade = likeness.grade(Kinship::of(&old.address, &new.address), varies_by_key(old, new));
        // Only the provider knows whether it can move an object to another type.
        if old.kind != new.kind {
            grade = grade.min(Grade::Likely);
        }
        Some(Candidate { old: old_position, new: new_position, likeness, grade })
    }

    fn module_of(&self, old: &Address) -> ModuleInstance {
        self.diff.moves.follow(old).module
    }

    fn readers_say(&self, old: &Address, new: &Address) -> Evidence {
        let (Some(were), Some(are)) =
            (self.readers[0].get(&old.without_keys()), self.readers[1].get(&new.without_keys()))
        else {
            return Evidence::None;
        };
        let now = |block: &Address| {
            self.paired_blocks.get(block).cloned().unwrap_or_else(|| self.diff.moves.route(block).0.without_keys())
        };
        let is_followed =
            were.iter().any(|(block, argument)| are.binary_search(&(now(block), argument.clone())).is_ok());
        if is_followed { Evidence::For } else { Evidence::Against }
    }

    fn neighbours_say(&self, comparison: &Comparison<'_>, old: &Address, new: &Address) -> Evidence {
        let traffic = modules_around(old, new).into_iter().filter_map(|modules| self.traffic.get(&modules));
        match traffic.copied().last().unwrap_or(0) {
            ..=-1 => Evidence::Against,
            1.. if old.resource == new.resource => Evidence::For,
            0 if old.resource == new.resource && self.is_a_renamed_call(comparison, old, new) => Evidence::For,
            _ => Evidence::None,
        }
    }

    /// Whether the two are in calls of one module with the same key and inputs, of which the first is gone.
    fn is_a_renamed_call(&self, comparison: &Comparison<'_>, old: &Address, new: &Address) -> bool {
        let Some((was, is)) = modules_around(old, new).pop() else { return false };
        let [was, is] = [was, is].map(Address::of_module);
        let calls = self.diff.old.find(&was).declared().zip(self.diff.new.find(&is).declared());
        let Some((old_call, new_call)) = calls.filter(|_| self.diff.new.top.declaring(&was).is_none()) else {
            return false;
        };
        let [were, are] = [self.diff.old.arguments(&old_call), self.diff.new.arguments(&new_call)].map(Value::Object);
        was.last_key() == is.last_key()
            && old_call.call.and_then(Call::source) == new_call.call.and_then(Call::source)
            && comparison.values(&were, &are) == Sameness::Same
    }
}

/// The pairs that beat every rival for either of their ends. Those with a name in common come a round earlier.
fn sure(candidates: &[Candidate]) -> Vec<(usize, usize)> {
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

fn clues(description: &Description<'_>, destination: &dyn Fn(&Address) -> Address) -> Vec<Clue> {
    let address = &description.address;
    let mut clues = vec![
        Clue::Kind,
        Clue::Module(destination(address).module),
        Clue::Inside(address.below(address.module.0.len().min(1))),
        Clue::Key(keys(address).flatten().map(ToString::to_string).collect()),
    ];
    for argument in &description.arguments {
        clues.push(Clue::Argument(argument.name.clone(), argument.value.clone()));
        if argument.made_of.objects.len() == 1 {
            clues.extend(argument.made_of.objects.iter().map(|object| Clue::Reads(destination(object))));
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
fn varies_by_key(old: &Description<'_>, new: &Description<'_>) -> bool {
    let reads_its_key = |description: &Description<'_>| {
        let parts = description.object.iter().flat_map(|object| object.block.parts());
        parts.map(|part| part.text()).any(|text| text.contains("each.") || text.contains("count.index"))
    };
    if old.address.module == new.address.module || old.address.resource.is_none() {
        return old.object.is_none() || reads_its_key(old) || reads_its_key(new);
    }
    new.arguments.iter().any(|argument| argument.role == Role::Name)
}
