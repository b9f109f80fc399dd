//! The changes that are tried on one argument, and on one kind of nested block.

use super::planning::Object;
use super::{Probe, arguments, config};
use crate::catalogue::{Effect, Field, Nesting, Trials, ValueType};
use crate::protocol::value::Value;

/// How many of an argument's listed values are tried in turn.
const NEIGHBOURS: usize = 5;
/// Among how many of them every pair is tried, once the answers are mixed.
const MOST_PAIRED: usize = 10;

impl Probe<'_, '_> {
    /// `base` has the block that the argument is in.
    pub(super) fn try_argument(&mut self, base: &Object, path: &[String], field: &Field) -> Trials {
        let mut trials = Trials::default();
        let Some((unset, set)) = self.set_up(base, path, field, &mut trials) else { return trials };
        self.try_values(&set, path, field, &mut trials);
        if unset.is_some() {
            trials.unset = self.effect(&set, path, Value::Null);
        }
        // A hook that decides by the new value mostly takes an unknown one for a replacement.
        let is_in_place = trials.change.is_some_and(Effect::keeps_object);
        let is_doubted = path.len() == 1 || trials.change == Some(Effect::NoChange);
        if is_in_place
            && is_doubted
            && self.crashes == 0
            && self.effect(&set, path, Value::Unknown) == Some(Effect::Replace)
        {
            trials.change = Some(Effect::PerhapsReplace);
        }
        if trials.can_replace() {
            self.try_spellings(&set, path, &mut trials);
            if let Some(unset) = &unset {
                self.try_defaults(unset, path, field, &mut trials);
            }
        }
        summarised(trials, unset.is_some())
    }

    /// An object without the argument, if there can be one, and an object with it.
    fn set_up(
        &mut self,
        base: &Object,
        path: &[String],
        field: &Field,
        trials: &mut Trials,
    ) -> Option<(Option<Object>, Object)> {
        let block = &path[..path.len() - 1];
        let mut config = self.with_needs(&base.config, path);
        if config == base.config && field.flags.required {
            return Some((None, base.clone()));
        }
        if *self.get(&config, path) == Value::Null {
            // To set the default would show nothing.
            let is_default = *self.get(&base.planned, path) == self.sample(path, field, 0);
            let value = self.sample(path, field, usize::from(is_default));
            if config == base.config
                && let Ok((effect, set)) = self.change(base, path, value.clone())
                && effect != Effect::NoChange
            {
                trials.set = Some(effect);
                return Some((Some(base.clone()), set));
            }
            config = self.with(&config, path, value);
        }
        let set = self.create_with_repairs(config, block, Some(path))?;
        if field.flags.required {
            return Some((None, set));
        }
        let unset = self.create(self.with(&set.config, path, Value::Null)).ok();
        if let Some(unset) = &unset {
            trials.set = self.effect(unset, path, self.get(&set.config, path).clone());
        }
        Some((unset, set))
    }

    fn effect(&mut self, object: &Object, path: &[String], value: Value) -> Option<Effect> {
        self.change(object, path, value).ok().map(|(effect, _)| effect)
    }

    /// The effects of a change to `value`, and of the change back.
    fn there_and_back(&mut self, object: &Object, path: &[String], value: Value) -> (Option<Effect>, Option<Effect>) {
        let (there, mut changed) = match self.change(object, path, value) {
            Ok(found) => found,
            Err(refusal) => {
                self.note(path, &refusal);
                return (None, None);
            }
        };
        if there == Effect::NoChange {
            let Ok(created) = self.create(changed.config) else { return (Some(there), None) };
            changed = created;
        }
        (Some(there), self.effect(&changed, path, self.get(&object.config, path).clone()))
    }

    fn try_values(&mut self, set: &Object, path: &[String], field: &Field, trials: &mut Trials) {
        let value_type = field.value_type();
        let samples = self.samples(path, &value_type);
        let written = self.subject.seed.and_then(|seed| seed.values.get(&path.join(".")));
        let first = self.get(&set.config, path).clone();
        let count = written.map_or(samples.values.len(), Vec::len);
        let others: Vec<Value> =
            (0..count).map(|index| self.sample(path, field, index)).filter(|it| *it != first).collect();
        let mut grown = Vec::new();
        let mut shrunk = Vec::new();
        let mut all = Vec::new();
        for other in others.iter().take(NEIGHBOURS - 1) {
            let (there, back) = self.there_and_back(set, path, other.clone());
            all.extend(there.into_iter().chain(back));
            if let (Value::Integer(old), Value::Integer(new)) = (&first, other) {
                grown.extend(if old < new { there } else { back });
                shrunk.extend(if old < new { back } else { there });
            }
        }
        if let (Value::List(old), Some(Value::List(new)), 1) = (&first, others.first(), path.len()) {
            let (there, back) = self.there_and_back(set, path, Value::List([&old[..], new].concat()));
            all.extend(there.into_iter().chain(back));
            grown.extend(there);
            shrunk.extend(back);
        }
        trials.change = all.into_iter().reduce(Effect::either);
        if trials.change == Some(Effect::PerhapsReplace) {
            trials.grow = grown.into_iter().reduce(Effect::either);
            trials.shrink = shrunk.into_iter().reduce(Effect::either);
            if (samples.is_enum || written.is_some()) && trials.grow.is_none() && value_type.element().is_none() {
                trials.pairs = self.try_pairs(set, path, field, count.min(MOST_PAIRED));
            }
        }
    }

    fn try_pairs(
        &mut self,
        set: &Object,
        path: &[String],
        field: &Field,
        count: usize,
    ) -> Vec<(String, String, Effect)> {
        let values: Vec<Value> = (0..count).map(|index| self.sample(path, field, index)).collect();
        let mut pairs = Vec::new();
        for old in &values {
            let Ok(object) = self.create(self.with(&set.config, path, old.clone())) else { continue };
            for new in values.iter().filter(|new| *new != old) {
                if let (Some(effect), Some(old), Some(new)) =
                    (self.effect(&object, path, new.clone()), old.text(), new.text())
                {
                    pairs.push((old, new, effect));
                }
            }
        }
        pairs
    }

    fn try_spellings(&mut self, set: &Object, path: &[String], trials: &mut Trials) {
        let Value::String(text) = self.get(&set.config, path).clone() else { return };
        let (trial, respelled) = match serde_json::from_str::<serde_json::Value>(&text) {
            Ok(json) if json.is_object() || json.is_array() => (&mut trials.json, format!("{json:#}")),
            _ if text == text.to_uppercase() => (&mut trials.case, text.to_lowercase()),
            _ => (&mut trials.case, text.to_uppercase()),
        };
        if respelled != text {
            // A respelling counts as any other change, unless it is known to be less.
            *trial = self.effect(set, path, Value::String(respelled)).filter(|effect| effect.keeps_object());
        }
    }

    fn try_defaults(&mut self, unset: &Object, path: &[String], field: &Field, trials: &mut Trials) {
        let default = self.get(&unset.planned, path).text().filter(|text| !text.is_empty());
        let settings = self.subject.settings.as_object().into_iter().flatten();
        let is_text = default.is_some() && field.value_type() == ValueType::String;
        let mut inherited = settings
            .filter(|(name, value)| is_text && !name.starts_with("skip_") && value.as_str() == default.as_deref());
        match inherited.next() {
            Some((setting, _)) => trials.inherits = Some(setting.clone()),
            None => trials.default = default,
        }
        if field.value_type() != ValueType::Dynamic {
            trials.zero = self.effect(unset, path, config::zero(&field.value_type()));
        }
    }

    /// `base` has one such block, with the least in it.
    pub(super) fn try_blocks(&mut self, base: &Object, path: &[String], field: &Field) -> Trials {
        let mut trials = Trials::default();
        let Some(nested) = field.nested() else { return trials };
        let blocks = self.get(&base.config, path).clone();
        let without = match field.flags.required {
            true => None,
            false => self.create(self.with(&base.config, path, config::absent(field))).ok(),
        };
        if let Some(without) = &without {
            trials.set = self.effect(without, path, blocks.clone());
            trials.unset = self.effect(base, path, config::absent(field));
        }
        let mut objects: Vec<Value> = config::objects(nested, &blocks).into_iter().cloned().collect();
        if nested.max_items == 1 || matches!(nested.nesting, Nesting::Single | Nesting::Group) {
            // There cannot be more of them, so only what is in the block can change.
            trials.change = Some(Effect::Update);
            return summarised(trials, without.is_some());
        }
        let mut second = self.least(path, &nested.schema, 1);
        // Two equal elements of a set are one.
        if objects.contains(&second)
            && let Some((name, inner)) = arguments(&nested.schema, false).next()
        {
            let value = self.sample(&config::child(path, name), inner, 1);
            config::put(&nested.schema, &mut second, std::slice::from_ref(name), value);
        }
        objects.push(second);
        let (grow, shrink) = self.there_and_back(base, path, config::nest(nested, objects));
        trials.change = grow.into_iter().chain(shrink).reduce(Effect::either);
        if trials.change == Some(Effect::PerhapsReplace) {
            (trials.grow, trials.shrink) = (grow, shrink);
        }
        summarised(trials, without.is_some())
    }
}

/// Where a change is an update and nothing replaces, the table keeps no more than that.
fn summarised(trials: Trials, can_be_unset: bool) -> Trials {
    let is_complete = trials.change == Some(Effect::Update) && (!can_be_unset || trials.set.is_some());
    if is_complete && !trials.can_replace() { Trials::in_place() } else { trials }
}
