//! How much an object that is gone looks like one that is new, and what follows from that.

use std::collections::BTreeSet;

use super::super::diff::may_be_one;
use super::description::{Argument, Description, KEYS};
use crate::addr::{Address, InstanceKey};
use crate::catalogue::identity::Role;
use crate::config::Repetition;
use crate::eval::expansion::{Comparison, Sameness, repetition_of};

/// What the arguments alone say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resemblance {
    /// An argument that identifies them differs, so they are two objects.
    pub conflicts: bool,
    /// An argument that names them agrees.
    pub shares_a_name: bool,
    pub shares_a_label: bool,
    /// Both refer to an object that has moved too.
    pub follows_an_object: bool,
    /// An argument that identifies them could not be shown to agree.
    pub is_doubtful: bool,
    /// Some other argument surely differs.
    pub is_edited: bool,
    /// The new one has every argument of the old one, with the same value.
    pub is_exact: bool,
    /// They agree in something that unrelated objects seldom share.
    pub is_distinctive: bool,
    /// How far the arguments that both have agree, from 0 to 1.
    pub share: f64,
    /// About how many arguments differ.
    pub distance: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Against,
    #[default]
    None,
    For,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Likeness {
    pub arguments: Resemblance,
    pub has_same_provider: bool,
    /// Whether the new one is in the instance of the module that the old one was in.
    pub is_in_same_module: bool,
    /// Whether what referred to the old one now refers to the new one.
    pub readers: Evidence,
    /// Whether the other objects of the old one's module went to the new one's.
    pub neighbours: Evidence,
    /// How far their addresses are made of the same words, from 0 to 1.
    pub name: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Unlike,
    Likely,
    Sure,
}

/// An argument that only one side has says little: modules set many to their defaults.
const ONE_SIDED: f64 = 0.2;
/// How much a flag or a number counts beside another argument.
const TRIVIAL: f64 = 0.4;
/// What share of its arguments an object keeps: when its block gains or loses keys, when it moves, and at the least.
const KEPT_WHEN_RESHAPED: f64 = 0.5;
const KEPT_WHEN_MOVED: f64 = 0.6;
const KEPT_AT_LEAST: f64 = 0.3;
/// What share of their words two addresses have in common, to be alike and to be nearly the same.
const ALIKE_NAMES: f64 = 0.5;
const NEARLY_SAME_NAMES: f64 = 0.8;
/// A lead in arguments, and in names, that is more than chance.
const ARGUMENT_LEAD: f64 = 0.3;
const NAME_LEAD: f64 = 0.1;
/// How far two values agree that are made of the same parts, and what it adds that they may be equal.
const SAME_PARTS: f64 = 0.6;
const MAY_BE_EQUAL: f64 = 0.2;

/// `destination` says where an old object that an argument refers to is now.
pub fn resemblance(
    comparison: &Comparison<'_>,
    old: &Description<'_>,
    new: &Description<'_>,
    destination: &dyn Fn(&Address) -> Address,
) -> Resemblance {
    let mut found = Resemblance { is_exact: true, ..Resemblance::default() };
    let mut compared = 0.0;
    let mut agreed = 0.0;
    for was in &old.arguments {
        let Some(is) = new.argument(&was.name) else {
            // A state has every attribute, and the files set only some.
            found.is_exact &= old.object.is_none() || was.name == KEYS;
            found.distance += ONE_SIDED;
            continue;
        };
        let agreement = agreement(comparison, was, is, destination);
        let weight = if was.is_trivial && is.is_trivial { TRIVIAL } else { 1.0 };
        compared += weight;
        agreed += weight * agreement.share();
        found.distance += 1.0 - agreement.share();
        found.note(was, agreement);
        let has_moved = |object: &Address| destination(object) != *object;
        found.follows_an_object |= agreement == Agreement::Same && was.made_of.objects.iter().any(has_moved);
    }
    found.distance += ONE_SIDED * new.arguments.iter().filter(|is| old.argument(&is.name).is_none()).count() as f64;
    found.is_exact &= compared > 0.0 || (new.arguments.is_empty() && old.object.is_some());
    found.share = if compared > 0.0 { agreed / compared } else { f64::from(found.is_exact) };
    found
}

impl Resemblance {
    fn note(&mut self, argument: &Argument, agreement: Agreement) {
        let identifies = matches!(argument.role, Role::Name | Role::Scope);
        self.is_exact &= agreement == Agreement::Same;
        match agreement {
            Agreement::Same if argument.is_trivial => {}
            Agreement::Same => {
                self.is_distinctive = true;
                self.shares_a_name |= argument.role == Role::Name;
                self.shares_a_label |= argument.role == Role::Label;
            }
            Agreement::Differs(_) if identifies && argument.name != KEYS => self.conflicts = true,
            _ if identifies => self.is_doubtful = true,
            Agreement::Differs(_) => {
                self.is_edited |= argument.role == Role::Setting && !argument.name.starts_with("tags")
            }
            Agreement::Unknown(_) => {}
        }
    }
}

/// Where two values are not the same, with the share of their parts that they have in common.
#[derive(Clone, Copy, PartialEq)]
enum Agreement {
    Same,
    Unknown(f64),
    Differs(f64),
}

impl Agreement {
    fn share(self) -> f64 {
        match self {
            Self::Same => 1.0,
            Self::Unknown(common) => MAY_BE_EQUAL + SAME_PARTS * common,
            Self::Differs(common) => SAME_PARTS * common,
        }
    }
}

fn agreement(
    comparison: &Comparison<'_>,
    was: &Argument,
    is: &Argument,
    destination: &dyn Fn(&Address) -> Address,
) -> Agreement {
    let (old, new) = (&was.made_of, &is.made_of);
    let sameness = comparison.values(&was.value, &is.value);
    if sameness == Sameness::Same {
        return Agreement::Same;
    }
    let objects: BTreeSet<Address> = old.objects.iter().map(destination).collect();
    let common_objects = objects.intersection(&new.objects).count();
    let common_words = old.words.intersection(&new.words).count();
    let all = objects.len() + new.objects.len() + old.words.len() + new.words.len();
    let common = 2 * (common_objects + common_words);
    let share = if all == 0 { 1.0 } else { common as f64 / all as f64 };
    let is_another_object = match (objects.first(), new.objects.first()) {
        (Some(one), Some(other)) => objects.len() == 1 && new.objects.len() == 1 && is_another_of_its_kind(one, other),
        _ => false,
    };
    if is_another_object || sameness == Sameness::Differs {
        Agreement::Differs(share)
    } else if common == all {
        Agreement::Same
    } else {
        Agreement::Unknown(share)
    }
}

fn is_another_of_its_kind(one: &Address, other: &Address) -> bool {
    let kind = |address: &Address| address.resource.as_ref().map(|addr| addr.kind.clone());
    kind(one) == kind(other) && !may_be_one(one, other)
}

/// How two addresses of one block differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kinship {
    /// They are of different blocks.
    None,
    /// The block, or a call around it, has gained or lost `count` or `for_each`.
    Reshaped,
    /// One key has gone and another has come. That is what replacing an element of a list looks like, too.
    OtherKey,
}

impl Kinship {
    pub fn of(old: &Address, new: &Address) -> Self {
        if old.without_keys() != new.without_keys() {
            return Self::None;
        }
        let is_other_key = |(was, is): (&Option<InstanceKey>, &Option<InstanceKey>)| {
            was != is && repetition_of(was) == repetition_of(is) && repetition_of(was) != Repetition::Once
        };
        let calls = old.module.0.iter().zip(&new.module.0).map(|((_, was), (_, is))| (was, is));
        if calls.chain([(&old.key, &new.key)]).any(is_other_key) { Self::OtherKey } else { Self::Reshaped }
    }
}

impl Likeness {
    /// `varies_by_key` says whether the block's instances have arguments that tell them apart.
    pub fn grade(&self, kinship: Kinship, varies_by_key: bool) -> Grade {
        let grade = match kinship {
            _ if self.arguments.conflicts => Grade::Unlike,
            _ if self.is_named_alike() && (kinship != Kinship::OtherKey || varies_by_key) => Grade::Sure,
            _ if self.neighbours == Evidence::Against => Grade::Unlike,
            Kinship::OtherKey => self.grade_of_another_key(varies_by_key),
            Kinship::Reshaped if self.arguments.share >= KEPT_WHEN_RESHAPED => Grade::Sure,
            Kinship::Reshaped => Grade::Likely,
            Kinship::None => self.grade_of_another_block(),
        };
        match grade {
            Grade::Sure if !self.has_same_provider => Grade::Likely,
            Grade::Likely if !self.has_same_provider => Grade::Unlike,
            grade => grade,
        }
    }

    fn is_named_alike(&self) -> bool {
        self.arguments.shares_a_name && !self.arguments.is_doubtful
    }

    fn grade_of_another_key(&self, varies_by_key: bool) -> Grade {
        let is_carried = self.neighbours == Evidence::For && self.arguments.share >= KEPT_WHEN_MOVED;
        if is_carried || (self.arguments.is_exact && varies_by_key) { Grade::Sure } else { Grade::Unlike }
    }

    fn grade_of_another_block(&self) -> Grade {
        let Resemblance { share, is_exact, is_edited, is_doubtful, is_distinctive, .. } = self.arguments;
        let is_read_alike = self.readers == Evidence::For;
        let is_followed = is_read_alike
            || self.neighbours == Evidence::For
            || self.arguments.shares_a_label
            || self.arguments.follows_an_object;
        let is_called_alike = self.name >= ALIKE_NAMES;
        if is_exact {
            return match self.readers {
                _ if is_followed || (is_distinctive && is_called_alike) => Grade::Sure,
                Evidence::Against if is_distinctive => Grade::Likely,
                Evidence::Against => Grade::Unlike,
                _ if is_distinctive || is_called_alike => Grade::Sure,
                _ => Grade::Likely,
            };
        }
        let is_vouched_for = match (is_edited, is_doubtful) {
            (false, false) => is_followed || is_called_alike,
            (false, true) => is_followed || self.name >= NEARLY_SAME_NAMES,
            (true, false) => is_followed,
            (true, true) => is_followed && is_called_alike,
        };
        if is_vouched_for && share >= KEPT_WHEN_MOVED {
            Grade::Sure
        } else if (is_read_alike && share >= KEPT_AT_LEAST)
            || (share >= KEPT_WHEN_MOVED && self.arguments.shares_a_name && !is_edited)
        {
            Grade::Likely
        } else {
            Grade::Unlike
        }
    }

    /// Arguments decide first, then who refers to whom, then names. A small lead decides nothing.
    pub fn beats(&self, rival: &Self) -> bool {
        let lead = |ours: f64, theirs: f64, margin: f64| ((ours - theirs).abs() >= margin).then_some(ours > theirs);
        let ahead = |ours: u8, theirs: u8| (ours != theirs).then_some(ours > theirs);
        ahead(self.is_named_alike().into(), rival.is_named_alike().into())
            .or(ahead(self.has_same_provider.into(), rival.has_same_provider.into()))
            .or(lead(rival.arguments.distance, self.arguments.distance, ARGUMENT_LEAD))
            .or(ahead(self.is_in_same_module.into(), rival.is_in_same_module.into()))
            .or(ahead(self.readers as u8, rival.readers as u8))
            .or(ahead(self.neighbours as u8, rival.neighbours as u8))
            .or(lead(self.name, rival.name, NAME_LEAD))
            .unwrap_or(false)
    }
}

/// The share of words that two addresses have in common, below the modules that both are in.
pub fn name_likeness(old: &Address, new: &Address) -> f64 {
    let same = old.module.0.iter().zip(&new.module.0).take_while(|(was, is)| was == is).count();
    let [were, are] = [old, new].map(|address| words(&address.below(same)));
    if were.is_empty() || are.is_empty() {
        return 0.0;
    }
    2.0 * were.intersection(&are).count() as f64 / (were.len() + are.len()) as f64
}

fn words(address: &Address) -> BTreeSet<String> {
    let calls = address.module.0.iter().map(|(name, key)| (name.as_str(), key));
    let own = address.resource.iter().map(|addr| (addr.name.as_str(), &address.key));
    let mut words = BTreeSet::new();
    for (name, key) in calls.chain(own) {
        for text in [name].into_iter().chain(key.as_ref().and_then(InstanceKey::as_name)) {
            words.extend(text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase));
        }
        // Of identical instances, each goes to its own index.
        if let Some(InstanceKey::Index(index @ 1..)) = key {
            words.insert(format!("[{index}]"));
        }
    }
    words.retain(|word| !matches!(word.as_str(), "" | "this" | "main" | "default"));
    words
}
