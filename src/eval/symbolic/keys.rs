//! A `for_each` without the conversions that leave its keys as they are. A variable of type `map(string)` has the keys
//! of its argument, and so has one of type `set(string)` whose argument holds strings.

use super::laws::Law;
use super::term::{Term, TermId, Terms};
use crate::config::Type;

impl Terms {
    pub(super) fn with_same_keys(&mut self, collection: TermId) -> TermId {
        match self[collection] {
            Term::Convert(Type::Set(_), _) => match self.strings_behind(collection) {
                Some(strings) => self.intern(Term::Convert(Type::Set(Box::new(Type::Any)), strings)),
                None => collection,
            },
            _ => self.without_elements(self.without_conversion_to_map(collection), true),
        }
    }

    pub(super) fn without_conversion_to_map(&self, collection: TermId) -> TermId {
        match self[collection] {
            Term::Convert(Type::Map(_), inner) => self.by(Law::SameKeys, self.without_conversion_to_map(inner)),
            _ => collection,
        }
    }

    pub(super) fn with_same_length(&mut self, collection: TermId) -> TermId {
        match self[collection] {
            Term::Convert(Type::List(_) | Type::Map(_), inner) => {
                let measured = self.with_same_length(inner);
                self.by(Law::SameKeys, measured)
            }
            Term::Sensitive(inner) => {
                let measured = self.with_same_length(inner);
                self.sensitive(measured)
            }
            _ => self.without_elements(collection, false),
        }
    }

    /// The innermost value that holds strings, and that has only been made a list or a set since.
    fn strings_behind(&self, id: TermId) -> Option<TermId> {
        if let Term::Convert(Type::List(element) | Type::Set(element), inner) = &self[id]
            && matches!(**element, Type::String | Type::Any)
            && let Some(strings) = self.strings_behind(*inner)
        {
            return Some(strings);
        }
        self.holds_strings(id).then_some(id)
    }

    fn holds_strings(&self, id: TermId) -> bool {
        if let Type::List(element) | Type::Set(element) = self.type_of(id)
            && **element == Type::String
        {
            return true;
        }
        if self.size(id) >= Self::MAX_FOLDED {
            return false;
        }
        match &self[id] {
            Term::Tuple(items) => items.iter().all(|&item| *self.type_of(item) == Type::String),
            Term::Convert(Type::List(element) | Type::Set(element), inner) => {
                **element == Type::Any && self.holds_strings(*inner)
            }
            Term::Apply(name, arguments) => match name.as_str() {
                "compact" | "fileset" | "formatlist" | "keys" | "sort" => true,
                "concat" | "distinct" | "setunion" => arguments.iter().all(|&it| self.holds_strings(it)),
                _ => self.element_of_for(id).is_some_and(|element| *self.type_of(element) == Type::String),
            },
            _ => false,
        }
    }
}
