//! What changing an argument from one value to another does, by the trials and the overlay.

use std::cmp::Ordering;

use super::known_type::KnownType;
use super::overlay::exceptions::Exception;
use super::schema::{Field, Schema};
use super::trials::Effect;

/// As much of an argument's value as decides what a change does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Not written, or null.
    Unset,
    /// A string, number or bool, as text.
    Text(String),
    /// A collection with this many elements, or this many nested blocks.
    Elements(usize),
    /// Anything else, and a value that is not known.
    Other,
}

impl Operand {
    fn is_zero(&self) -> bool {
        match self {
            Self::Text(text) => matches!(text.as_str(), "" | "0" | "false"),
            other => *other == Self::Elements(0),
        }
    }
}

impl KnownType {
    /// What it does to an object when the argument at `path` goes from `old` to another value, `new`. `sibling` gives
    /// the new value of a top-level argument.
    ///
    /// For nested blocks, ask about the block where their number changes, and about each argument that changes in a
    /// block that stays. An added or removed block's own arguments are set or unset with it.
    pub fn effect(
        self,
        path: &[&str],
        old: &Operand,
        new: &Operand,
        sibling: &dyn Fn(&str) -> Operand,
    ) -> Option<Effect> {
        let mut effects = Vec::new();
        for known in self.releases().filter(|it| it.release.is_probed) {
            let Some((field, is_part)) = field_at(known.schema(), path) else { continue };
            let change = Change { field, exception: Exception::of(known.name(), path) };
            let probed = if is_part { field.trials.change.map(doubted) } else { change.effect(old, new) };
            let probed = probed.filter(|effect| !field.ignores_samples() || !effect.keeps_object());
            effects.push(change.with_exception(probed, old, new, sibling));
        }
        // Older releases are probed less deeply. One with no answer has no say, as one with only a schema has none.
        effects.last().copied().flatten()?;
        effects.into_iter().flatten().reduce(Effect::either)
    }
}

/// The field at `path`; or, with `true`, the attribute that holds what the path names.
fn field_at<'s>(schema: &'s Schema, path: &[&str]) -> Option<(&'s Field, bool)> {
    let (name, rest) = path.split_first()?;
    let field = schema.fields.get(*name)?;
    match field.nested() {
        Some(nested) if !rest.is_empty() => field_at(&nested.schema, rest),
        _ => Some((field, !rest.is_empty())),
    }
}

impl Field {
    /// Whether an object has this nested block also where the files do not. So the provider ignores its removal.
    pub fn is_filled_in(&self) -> bool {
        self.nested().is_some() && !self.flags.computed && self.trials.unset == Some(Effect::NoChange)
    }
}

/// For a change that may turn out to be none.
fn doubted(effect: Effect) -> Effect {
    effect.either(Effect::NoChange)
}

struct Change<'a> {
    field: &'a Field,
    exception: Option<&'static Exception>,
}

impl Change<'_> {
    fn effect(&self, old: &Operand, new: &Operand) -> Option<Effect> {
        let is_absent = |it: &Operand| *it == Operand::Unset || (self.field.nested().is_some() && it.is_zero());
        match (is_absent(old), is_absent(new)) {
            (true, true) => Some(Effect::NoChange),
            (true, false) => self.setting(new),
            (false, true) => self.unsetting(old),
            (false, false) => self.between(old, new),
        }
    }

    fn default(&self) -> Option<Operand> {
        let default = match self.exception {
            Some(Exception::CloudDefault(default)) => Some(*default),
            _ => self.field.trials.default.as_deref(),
        };
        default.map(|text| Operand::Text(text.to_owned()))
    }

    fn setting(&self, new: &Operand) -> Option<Effect> {
        let trials = &self.field.trials;
        match (self.default(), new) {
            (Some(default), Operand::Text(_)) => return self.between(&default, new),
            (Some(_), _) => return trials.change.map(doubted),
            (None, _) => {}
        }
        let set = trials.set?;
        // The object has a value already, which the cloud or the provider's configuration chose. This may be it.
        if self.field.is_filled_in() {
            return Some(doubted(set));
        }
        if self.field.flags.computed || trials.inherits.is_some() {
            return Some(doubted(set.max(trials.change?)));
        }
        match trials.change {
            _ if new.is_zero() && trials.zero.is_some() => trials.zero,
            // The provider took the sample for the same as no value.
            Some(change) if set == Effect::NoChange => Some(doubted(change)),
            _ if !trials.pairs.is_empty() => Some(Effect::PerhapsReplace),
            _ => Some(set),
        }
    }

    fn unsetting(&self, old: &Operand) -> Option<Effect> {
        let trials = &self.field.trials;
        if self.field.flags.computed && trials.unset == Some(Effect::NoChange) && trials.default.is_none() {
            return Some(Effect::NoChange);
        }
        match (self.default(), old) {
            (Some(default), Operand::Text(_)) => self.between(old, &default),
            (Some(_), _) => trials.change.map(doubted),
            (None, _) if trials.inherits.is_some() => trials.unset.map(doubted),
            (None, _) if old.is_zero() && trials.zero.is_some_and(Effect::keeps_object) => trials.zero,
            (None, _) => trials.unset,
        }
    }

    fn between(&self, old: &Operand, new: &Operand) -> Option<Effect> {
        let trials = &self.field.trials;
        let specific = match (old, new) {
            (Operand::Text(old), Operand::Text(new)) => self.between_texts(old, new),
            (Operand::Elements(old), Operand::Elements(new)) => match old.cmp(new) {
                Ordering::Greater => trials.shrink,
                // A longer collection may have lost an element all the same.
                Ordering::Less => trials.grow.filter(|it| !it.keeps_object() || self.field.nested().is_some()),
                Ordering::Equal => None,
            },
            _ => None,
        };
        specific.or(trials.change)
    }

    fn between_texts(&self, old: &str, new: &str) -> Option<Effect> {
        let trials = &self.field.trials;
        let is_respelled = matches!(self.exception, Some(Exception::Spelling(plain)) if plain(old) == plain(new));
        if old == new || is_respelled {
            return Some(Effect::NoChange);
        }
        if trials.case.is_some() && old.eq_ignore_ascii_case(new) {
            return trials.case;
        }
        let json = |text| serde_json::from_str::<serde_json::Value>(text).ok();
        if trials.json.is_some() && json(old).is_some_and(|old| Some(old) == json(new)) {
            return trials.json;
        }
        if let Some((_, _, effect)) = trials.pairs.iter().find(|(from, to, _)| from == old && to == new) {
            return Some(*effect);
        }
        if new.parse::<f64>().ok()? > old.parse().ok()? { trials.grow } else { trials.shrink }
    }

    fn with_exception(
        &self,
        probed: Option<Effect>,
        old: &Operand,
        new: &Operand,
        sibling: &dyn Fn(&str) -> Operand,
    ) -> Option<Effect> {
        match (self.exception, old, new) {
            _ if probed == Some(Effect::NoChange)
                && old != new
                && (*old == Operand::Unset || *new == Operand::Unset) =>
            {
                probed
            }
            (Some(Exception::InPlace), ..) => Some(Effect::Update),
            (Some(Exception::Perhaps(_)), ..) if probed != Some(Effect::NoChange) => Some(Effect::PerhapsReplace),
            (Some(Exception::Sibling { name, values, effect }), ..) => match sibling(name) {
                Operand::Text(value) if values.contains(&value.as_str()) => Some(*effect),
                Operand::Text(_) | Operand::Unset => Some(Effect::Update),
                Operand::Elements(_) | Operand::Other => Some(Effect::PerhapsReplace),
            },
            (Some(Exception::Values(_, decide)), Operand::Text(old), Operand::Text(new)) => Some(decide(old, new)),
            (Some(Exception::Values(..)), ..) => Some(Effect::PerhapsReplace),
            _ => probed,
        }
    }
}
