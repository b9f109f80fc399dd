//! A value as a reader that converts for itself sees it. `port = "80"` and `port = 80` are the same to a provider.

use super::term::{CHOOSE, EACH_VALUE, JOIN, SELECT, Term, TermId, Terms};
use crate::config::{Type, functions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reader {
    /// A template, or a function that takes strings.
    Text,
    /// An argument whose type a provider's schema gives. If that is a bool, it takes `"1"` and `"0"`, but no number.
    Argument,
}

impl Terms {
    pub fn loosen(&mut self, id: TermId, reader: Reader) -> TermId {
        if let Some(&loosened) = self.loosened.get(&(id, reader)) {
            return loosened;
        }
        let loosened = match self[id].clone() {
            Term::Bool(_) | Term::Number(_) if !self.needs_its_type(id, reader) => self.convert(&Type::String, id),
            Term::Convert(_, inner) if self[inner] == Term::Null => inner,
            Term::Convert(kind, inner) if self.reader_would_convert(&kind, inner, reader) => self.loosen(inner, reader),
            Term::Convert(Type::Set(_), inner) if self.is_empty(inner) => inner,
            Term::Sensitive(inner) => {
                let inner = self.loosen(inner, reader);
                self.sensitive(inner)
            }
            Term::Tuple(items) => {
                let items = self.loosen_all(&items, reader);
                self.tuple(items)
            }
            Term::Object(members) => {
                let members: Vec<_> =
                    members.into_iter().map(|(name, member)| (name, self.loosen(member, reader))).collect();
                self.object(members)
            }
            Term::Apply(name, arguments) => self.loosen_result(&name, &arguments, reader).unwrap_or(id),
            _ => id,
        };
        self.loosened.insert((id, reader), loosened);
        loosened
    }

    fn loosen_all(&mut self, ids: &[TermId], reader: Reader) -> Vec<TermId> {
        ids.iter().map(|&id| self.loosen(id, reader)).collect()
    }

    /// Whether it is a number that could be 0 or 1, and so means something else to `reader` as a string.
    fn needs_its_type(&self, id: TermId, reader: Reader) -> bool {
        let may_be_flag = match &self[id] {
            Term::Number(digits) => digits == "0" || digits == "1",
            _ => *self.type_of(id) == Type::Number,
        };
        reader == Reader::Argument && may_be_flag
    }

    fn reader_would_convert(&self, kind: &Type, inner: TermId, reader: Reader) -> bool {
        if self.is_empty(inner) {
            return matches!(kind, Type::List(_) | Type::Map(_));
        }
        // A list can be indexed, and the set that it was made of cannot.
        let orders_a_set = matches!(self.type_of(inner), Type::Set(_));
        kind.only_makes_strings() && !orders_a_set && !self.needs_its_type(inner, reader)
    }

    /// For the operators and functions that hand an argument on.
    fn loosen_result(&mut self, name: &str, arguments: &[TermId], reader: Reader) -> Option<TermId> {
        match (name, arguments) {
            (CHOOSE, &[condition, then, otherwise]) => {
                if let Some((chosen, other)) = self.settled(condition, then, otherwise)
                    && !self.needs_its_type(chosen, reader)
                    && !matches!(self.type_of(other), Type::Set(_))
                {
                    return Some(self.loosen(chosen, reader));
                }
                let arguments = vec![condition, self.loosen(then, reader), self.loosen(otherwise, reader)];
                Some(self.apply(CHOOSE, arguments))
            }
            (SELECT, &[base, key]) => {
                let base = self.loosen(base, reader);
                Some(self.select(base, key))
            }
            (EACH_VALUE, &[collection, key]) => {
                let collection = self.loosen(collection, reader);
                Some(self.apply(EACH_VALUE, vec![collection, key]))
            }
            _ if functions::gathers_elements(name) => {
                let arguments = self.loosen_all(arguments, reader);
                Some(self.restructure(name, &arguments).unwrap_or_else(|| self.apply(name, arguments)))
            }
            _ => None,
        }
    }

    /// A file's path with its literal start respelled.
    pub fn respell_path(&mut self, path: TermId, respell: impl Fn(&str) -> String) -> TermId {
        let mut parts = match &self[path] {
            Term::Apply(name, parts) if name == JOIN => parts.clone(),
            _ => vec![path],
        };
        let Some(start) = self.as_text(parts[0]).map(respell) else { return path };
        parts[0] = self.text(&start);
        self.join(parts)
    }
}
