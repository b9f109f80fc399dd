//! Whether an instance that existed still does, where the files give neither the old keys nor the new ones.

use crate::eval::concrete::{Operator, Value};
use crate::eval::expansion::{Comparison, Sameness, conjuncts};

/// Whether a condition of the working tree holds wherever all of `old` did.
pub fn is_implied(comparison: &Comparison<'_>, new: &Value, old: &[&Value]) -> bool {
    let holds = |part: &Value| conjuncts(part).iter().all(|it| is_implied(comparison, it, old));
    let is_wider = |was: &&Value| match (was.as_call(), new.as_call()) {
        _ if comparison.values(was, new) == Sameness::Same => true,
        (Some(("keys", [were])), Some(("keys", [are]))) => has_all(comparison, are, were),
        (Some(("||", either)), _) => either.iter().all(|it| is_implied(comparison, new, &conjuncts(it))),
        _ => false,
    };
    old.iter().any(is_wider) || matches!(new.as_call(), Some(("||", either)) if either.iter().any(holds))
}

/// Whether a `for` over the same unknown collection now makes other keys of it, or has gained an `if`.
pub fn is_keyed_anew(comparison: &Comparison<'_>, new: &[&Value], old: &[&Value]) -> bool {
    fn loop_of<'v>(condition: &&'v Value) -> Option<&'v [Value]> {
        let ("keys", [keys]) = condition.as_call()? else { return None };
        let (Operator::For, parts) = keys.as_operation()? else { return None };
        Some(parts)
    }
    let is_same = |was: &Value, is: &Value| comparison.values(was, is) == Sameness::Same;
    let always = Value::Bool(true);
    new.iter().filter_map(loop_of).any(|is| {
        old.iter().filter_map(loop_of).any(|was| match (was, is) {
            ([source, condition, _, key], [new_source, new_condition, _, new_key]) => {
                is_same(source, new_source)
                    && (!is_same(key, new_key) || (*condition == always && *new_condition != always))
            }
            _ => false,
        })
    })
}

/// Whether the keys `new` have each of the keys `old`.
fn has_all(comparison: &Comparison<'_>, new: &Value, old: &Value) -> bool {
    let are = parts(new);
    let is_there = |(position, was): (usize, &Value)| {
        let has_it = |is: &&Value| comparison.values(was, is) == Sameness::Same || has_grown(comparison, was, is);
        are.get(position).is_some_and(has_it) || are.iter().any(has_it)
    };
    parts(old).into_iter().enumerate().all(is_there)
}

/// The elements of a collection, and the unknown collections whose elements it has.
fn parts(keys: &Value) -> Vec<&Value> {
    match (keys.as_call(), keys.as_sequence()) {
        (Some(("concat" | "setunion" | "compact" | "distinct" | "sort" | "toset", lists)), _) => {
            lists.iter().flat_map(parts).collect()
        }
        (Some(("flatten", [list])), _) if !list.is_unknown() => parts(list),
        (_, Some(elements)) => elements.iter().collect(),
        _ => vec![keys],
    }
}

/// Whether the unknown collection `is` is made like `was`, of collections that have at most gained elements.
fn has_grown(comparison: &Comparison<'_>, was: &Value, is: &Value) -> bool {
    match (was.as_operation(), is.as_operation()) {
        (Some((Operator::Select, [were, key])), Some((Operator::Select, [are, same]))) if key == same => {
            let mut choices = were.as_members().into_iter().flatten();
            were.as_members().is_some()
                && choices.all(|(name, was)| are.member(name).is_some_and(|is| has_all(comparison, is, was)))
        }
        (Some((Operator::For, [source, were @ ..])), Some((Operator::For, [new_source, are @ ..]))) => {
            let mut loops = Loops { comparison, sources: [source, new_source], steps_left: MAX_STEPS };
            source.is_unknown()
                && were.iter().zip(are).all(|(was, is)| loops.make_the_same(was, is))
                && has_all(comparison, new_source, source)
        }
        _ => false,
    }
}

/// Values share their parts, so to go through all of one can take exponential time.
const MAX_STEPS: usize = 2_000;

/// A `for` expression in both versions.
struct Loops<'a> {
    comparison: &'a Comparison<'a>,
    sources: [&'a Value; 2],
    steps_left: usize,
}

impl Loops<'_> {
    /// Whether two parts of their bodies make the same of one element, wherever in the list that is.
    fn make_the_same(&mut self, was: &Value, is: &Value) -> bool {
        let Some(steps_left) = self.steps_left.checked_sub(1) else { return false };
        self.steps_left = steps_left;
        let is_an_index = |value: &Value| matches!(value.as_operation(), Some((Operator::AnyKey(_), _)));
        let is_alike = match (was.as_operation(), is.as_operation(), was.as_members(), is.as_members()) {
            (Some((Operator::Select, [source, key])), Some((Operator::Select, [new_source, same])), ..)
                if [source, new_source] == self.sources && is_an_index(key) =>
            {
                return key == same;
            }
            (Some((operator, were)), Some((other, are)), ..) => {
                operator == other && were.len() == are.len() && !is_an_index(was)
            }
            (.., Some(were), Some(are)) => were.keys().eq(are.keys()),
            _ if was.parts().next().is_none() => return self.comparison.values(was, is) == Sameness::Same,
            _ => was.as_sequence().is_some_and(|were| is.as_sequence().is_some_and(|are| were.len() == are.len())),
        };
        is_alike && was.parts().zip(is.parts()).all(|(was, is)| self.make_the_same(was, is))
    }
}
