//! A value as a reader that converts for itself sees it. `port = "80"` and `port = 80` are the same to a provider.

use super::laws::Law;
use super::term::{CHOOSE, EACH_VALUE, JOIN, SELECT, Term, TermId, Terms, UNTYPED_IF_NULL};
use crate::config::Type;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reader {
    /// It converts the value to this type. With [`Type::Any`] it converts nothing.
    Of(Type),
    /// It picks elements by index or by key, and hands each to this reader.
    Elements(Box<Reader>),
}

impl Reader {
    pub const TEXT: Self = Self::Of(Type::String);

    pub fn of_elements(&self) -> Self {
        Self::Elements(Box::new(self.clone()))
    }

    /// What reads one element, or the member `name`.
    fn of_member(&self, name: Option<&str>) -> Self {
        match self {
            Self::Elements(reader) => (**reader).clone(),
            Self::Of(kind) => Self::Of(kind.element().cloned().unwrap_or_else(|| kind.select(name))),
        }
    }

    /// Whether converting to `kind` first makes no difference to it, whatever the value.
    fn makes_conversion(&self, kind: &Type) -> bool {
        match (self, kind) {
            (Self::Of(own), _) if own == kind && own.is_exact() => true,
            // A bool can be made of `"1"`, and not of `1`.
            (Self::Of(Type::Number), Type::String) => true,
            (Self::Of(Type::List(_) | Type::Set(_)), Type::List(element))
            | (Self::Of(Type::Set(_)), Type::Set(element))
            | (Self::Of(Type::Map(_)) | Self::Elements(_), Type::Map(element)) => {
                self.of_member(None).makes_conversion(element)
            }
            _ => false,
        }
    }
}

impl Terms {
    /// One term for all the values that `reader` cannot tell from `id`.
    pub fn as_read(&mut self, id: TermId, reader: &Reader) -> TermId {
        if matches!(reader, Reader::Of(Type::Any | Type::Other(_))) {
            return id;
        }
        if self.size(id) == 1 {
            return self.freshly_read(id, reader);
        }
        let question = (id, reader.clone(), self.ignores_marks);
        if let Some(&known) = self.memo.as_read.get(&question) {
            return known;
        }
        let read = self.freshly_read(id, reader);
        self.memo.as_read.insert(question, read);
        read
    }

    fn freshly_read(&mut self, id: TermId, reader: &Reader) -> TermId {
        match (self[id].clone(), reader) {
            (Term::Bool(_) | Term::Number(_) | Term::Text(_), Reader::Of(kind)) if kind.is_primitive() => {
                match kind {
                    _ if self.type_of(id) == kind => id,
                    // Neither `true` nor `"true"` is a number.
                    Type::Number if *self.type_of(id) == Type::Bool => self.convert(&Type::String, id),
                    _ => self.fold_conversion(kind, id).unwrap_or(id),
                }
            }
            (Term::Convert(_, inner), _) if self[inner] == Term::Null => self.by(Law::ReaderConverts, inner),
            (Term::Convert(_, inner), _) if self.is_needless(id, inner, reader) => {
                let read = self.as_read(inner, reader);
                self.by(Law::ReaderConverts, read)
            }
            (Term::Sensitive(inner), _) => {
                let inner = self.as_read(inner, reader);
                self.sensitive(inner)
            }
            (Term::Tuple(items), _) => {
                let items = self.all_as_read(&items, &reader.of_member(None));
                self.tuple(items)
            }
            (Term::Object(mut members), _) => {
                for (name, member) in &mut members {
                    *member = self.as_read(*member, &reader.of_member(Some(name)));
                }
                self.object(members)
            }
            (Term::Apply(name, arguments), _) => self.result_as_read(&name, &arguments, reader).unwrap_or(id),
            _ => id,
        }
    }

    fn all_as_read(&mut self, ids: &[TermId], reader: &Reader) -> Vec<TermId> {
        ids.iter().map(|&id| self.as_read(id, reader)).collect()
    }

    /// Whether `reader` gets the same from `inner` as from its conversion `converted`.
    fn is_needless(&self, converted: TermId, inner: TermId, reader: &Reader) -> bool {
        let kind = self.type_of(converted);
        let Some(element) = kind.element() else {
            let spells_a_bool = *kind == Type::String && *self.type_of(inner) == Type::Bool;
            return reader.makes_conversion(kind) || (spells_a_bool && *reader == Reader::Of(Type::Bool));
        };
        let takes_the_collection = match (reader, kind) {
            (Reader::Of(Type::List(_) | Type::Set(_)), Type::List(_))
            | (Reader::Of(Type::Set(_)), Type::Set(_))
            | (Reader::Of(Type::Map(_)) | Reader::Elements(_), Type::Map(_)) => true,
            (Reader::Of(Type::List(_)), Type::Set(_)) => self.is_empty(inner),
            (Reader::Elements(_), Type::List(_)) => self.is_no_set(inner),
            _ => false,
        };
        let keeps_elements = self.element_type(inner).as_ref() == Some(element)
            || (self.is_uniform(inner) && (*element == Type::Any || self.is_empty(inner)));
        takes_the_collection && (keeps_elements || reader.of_member(None).makes_conversion(element))
    }

    /// For the operators and functions that hand an argument on.
    fn result_as_read(&mut self, name: &str, arguments: &[TermId], reader: &Reader) -> Option<TermId> {
        let of_elements = reader.of_elements();
        let read = match (name, arguments, reader) {
            (CHOOSE, &[condition, then, otherwise], _) => {
                return self.choice_as_read(condition, then, otherwise, reader);
            }
            (UNTYPED_IF_NULL, &[value], _) | (JOIN, &[value], Reader::Of(Type::String)) => {
                return Some(self.as_read(value, reader));
            }
            (SELECT, &[base, key], _) => {
                let base = self.as_read(base, &of_elements);
                self.select(base, key)
            }
            (EACH_VALUE | "element", &[collection, key], _) => {
                let collection = self.as_read(collection, &of_elements);
                self.called(name, vec![collection, key])
            }
            // A map converts the default to the type of its elements, and an object does not.
            ("lookup", &[map, key, default], Reader::Of(kind))
                if *kind == Type::String || self[default] == Term::Null =>
            {
                let read = self.as_read(map, &of_elements);
                let converts_alike = self[default] == Term::Null
                    || matches!(self[read], Term::Object(_))
                    || self.element_type(read) == Some(Type::String);
                let default = self.as_read(default, reader);
                converts_alike.then(|| self.called(name, vec![read, key, default]))?
            }
            ("keys", &[map], Reader::Of(Type::List(_) | Type::Set(_)) | Reader::Elements(_)) => {
                let map = self.without_conversion_to_map(map);
                self.called(name, vec![map])
            }
            // Beside a null of no type, `merge` takes a set too.
            ("merge", _, _)
                if arguments.iter().any(|&it| self.is_null(it)) && !arguments.iter().all(|&it| self.is_no_set(it)) =>
            {
                return None;
            }
            ("merge", _, Reader::Of(Type::Map(_)) | Reader::Elements(_))
            | ("concat", _, Reader::Of(Type::List(_) | Type::Set(_)) | Reader::Elements(_)) => {
                let arguments = self.all_as_read(arguments, &reader.of_member(None).of_elements());
                self.called(name, arguments)
            }
            _ => return None,
        };
        Some(self.by(Law::ReaderConvertsElement, read))
    }

    fn choice_as_read(
        &mut self,
        condition: TermId,
        then: TermId,
        otherwise: TermId,
        reader: &Reader,
    ) -> Option<TermId> {
        if let Some((chosen, other)) = self.settled(condition, then, otherwise)
            && self.lends_no_mark(other)
            && (self.is_unchanged_beside(chosen, other, reader) || self.is_empty(chosen))
        {
            let read = self.as_read(chosen, reader);
            return Some(self.by(Law::ReaderConvertsResult, read));
        }
        let (read_then, read_otherwise) = (self.as_read(then, reader), self.as_read(otherwise, reader));
        let pairs = [(then, otherwise), (otherwise, then), (read_then, read_otherwise), (read_otherwise, read_then)];
        if !pairs.iter().all(|&(result, other)| self.is_unchanged_beside(result, other, reader)) {
            return None;
        }
        let read = self.apply(CHOOSE, vec![condition, read_then, read_otherwise]);
        Some(self.by(Law::ReaderConvertsResult, read))
    }

    /// Whether `reader` gets the same from `result` once a conditional has given it a type in common with `other`.
    fn is_unchanged_beside(&self, result: TermId, other: TermId, reader: &Reader) -> bool {
        let takes_strings = |reader: &Reader| matches!(reader, Reader::Of(Type::String | Type::Number));
        if self[other] == Term::Null || self.is_failure(other) || self.is_null(result) || self.is_failure(result) {
            return true;
        }
        match reader {
            Reader::Of(Type::Bool) => {
                matches!(self.type_of(result), Type::Bool | Type::String) || *self.type_of(other) == Type::Bool
            }
            Reader::Of(Type::Set(_) | Type::Map(_)) => takes_strings(&reader.of_member(None)),
            // A list makes a list of a set, and a set makes a set of a tuple.
            Reader::Of(Type::List(_)) => {
                let kind = self.type_of(result);
                let is_decisive = matches!(kind, Type::List(_)) || (kind.is_exact() && kind == self.type_of(other));
                takes_strings(&reader.of_member(None))
                    && (is_decisive || self.is_no_set(other) || self.is_empty(result))
            }
            Reader::Elements(element) => takes_strings(element) && self.is_no_set(result) && self.is_no_set(other),
            Reader::Of(_) => takes_strings(reader),
        }
    }
}
