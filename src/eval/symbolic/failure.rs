//! A selection that surely fails. `a.b[0].id` of no instances and `a.b["x"].id` of none are the same to a `try`, and to
//! a conditional that does not choose them.

use super::term::{Term, TermId, Terms};
use crate::config::Type;

const FAILURE: &str = "{failure}";

impl Terms {
    pub(super) fn failure(&mut self) -> TermId {
        self.apply(FAILURE, Vec::new())
    }

    pub(super) fn is_failure(&self, id: TermId) -> bool {
        matches!(&self[id], Term::Apply(name, _) if name == FAILURE)
    }

    /// Whether `collection[key]` surely fails.
    pub(super) fn lacks(&self, collection: TermId, key: TermId) -> bool {
        if self.is_failure(collection) || self.is_failure(key) || self.is_null(collection) || self.is_empty(collection)
        {
            return true;
        }
        let shape = match self[collection] {
            Term::Convert(Type::List(_) | Type::Map(_), inner) => inner,
            _ => collection,
        };
        match &self[shape] {
            Term::Tuple(items) => self.as_index(key).is_some_and(|index| index >= items.len()),
            Term::Object(_) => self.as_text(key).is_some() && self.member(shape, key).is_none(),
            _ => false,
        }
    }

    /// `try(...)`, without the arguments that surely fail.
    pub(super) fn first_that_works(&mut self, arguments: &[TermId]) -> TermId {
        let hopeful: Vec<TermId> = arguments.iter().copied().filter(|&it| !self.is_failure(it)).collect();
        match hopeful[..] {
            [] => self.failure(),
            [only] => only,
            [first, ..] if self.is_constant(first) && self.value(first).is_some() => first,
            _ => self.apply("try", hopeful),
        }
    }
}
