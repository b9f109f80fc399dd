//! The elements of a collection that is not written out. A `for` and a `for_each` see only its keys and one element at
//! a time, so a conversion of the whole is one of each element, and an object that a `for` builds keeps its shape.

use rustc_hash::FxHashMap;

use super::laws::Law;
use super::term::{FOR, Term, TermId, Terms};
use super::{Evaluated, Evaluator, Scope};
use crate::config::Type;

/// What a name of the inner `for` was bound to when it made the element with some key.
const BOUND_FOR_KEY: &str = "{bound for key}";

impl Terms {
    /// The key and the condition, if `id` is a `for` that is not written out.
    pub(super) fn shape_of_for(&self, id: TermId) -> Vec<TermId> {
        let Some((mut parts, value)) = self.parts_of_for(id) else { return Vec::new() };
        parts.remove(value);
        parts
    }

    /// Any element, if `id` is a `for` that is not written out and that makes a tuple.
    pub(super) fn element_of_for(&self, id: TermId) -> Option<TermId> {
        let (parts, 0) = self.parts_of_for(id)? else { return None };
        parts.first().copied()
    }

    /// Its key if it has one, its value, and its condition if it has one; and the position of the value.
    fn parts_of_for(&self, id: TermId) -> Option<(Vec<TermId>, usize)> {
        let (name, operands) = self[id].as_apply()?;
        let has_key = name.strip_prefix(FOR)?.starts_with("true");
        let Term::Binder(parts) = self[*operands.last()?] else { return None };
        Some((self[parts].children(), usize::from(has_key)))
    }

    /// The object that a `for` writes out for each element, unless it groups them.
    pub(super) fn object_of_for(&self, id: TermId) -> Option<TermId> {
        let (parts, value) = self.parts_of_for(id).filter(|_| self.is_closed(id))?;
        let groups = self[id].as_apply()?.0.ends_with("true]");
        (!groups && matches!(self[parts[value]], Term::Object(_))).then_some(parts[value])
    }

    /// The `for` that `id` is, with another value for each element.
    pub(super) fn for_with_value(&mut self, id: TermId, value: TermId) -> TermId {
        let (Some((mut parts, position)), Term::Apply(name, operands)) = (self.parts_of_for(id), self[id].clone())
        else {
            return id;
        };
        parts[position] = value;
        let parts = self.tuple(parts);
        let body = self.intern(Term::Binder(parts));
        self.apply(&name, vec![operands[0], body])
    }

    /// What is converted, and the type of its elements, if that keeps the keys. A list gives a set new ones.
    fn converted_by_element(&self, collection: TermId, minds_keys: bool) -> Option<(TermId, Type)> {
        match &self[collection] {
            Term::Convert(Type::Map(element), inner) => Some((*inner, (**element).clone())),
            Term::Convert(Type::List(element), inner) if !minds_keys || self.is_no_set(*inner) => {
                Some((*inner, (**element).clone()))
            }
            _ => None,
        }
        .filter(|(inner, element)| element.is_exact() && !self.is_null(*inner))
    }

    /// `collection` with only what decides its keys, where [`Evaluator::element_in`] accounts for the rest.
    pub(super) fn without_elements(&mut self, collection: TermId, minds_keys: bool) -> TermId {
        if let Some((inner, _)) = self.converted_by_element(collection, minds_keys) {
            return self.without_elements(inner, minds_keys);
        }
        if self.object_of_for(collection).is_none() {
            return collection;
        }
        let null = self.null();
        self.for_with_value(collection, null)
    }

    /// `body`, which is `depth` loops further in than the `for` with these `keys`, as it is for the element at `key`.
    fn at_key(&mut self, body: TermId, depth: usize, [keys, key]: [TermId; 2], done: &mut Done) -> TermId {
        if self.facts(body).bound <= 2 * depth {
            return body;
        }
        if let Some(&known) = done.get(&(body, depth)) {
            return known;
        }
        let mut term = self[body].clone();
        let result = if let Term::Bound(distance) = term {
            let key = match self[key] {
                Term::Bound(own) => self.intern(Term::Bound(own + 2 * depth)),
                _ => key,
            };
            let name = self.number(distance - 2 * depth);
            self.apply(BOUND_FOR_KEY, vec![keys, name, key])
        } else {
            let inner = depth + usize::from(matches!(term, Term::Binder(_)));
            for child in term.children_mut() {
                *child = self.at_key(*child, inner, [keys, key], done);
            }
            self.intern(term)
        };
        done.insert((body, depth), result);
        result
    }
}

type Done = FxHashMap<(TermId, usize), TermId>;

impl Evaluator<'_> {
    /// The element of `collection` at `key`. `plain` is that of [`Terms::without_elements`].
    pub(super) fn element_in(
        &mut self,
        scope: &Scope<'_, '_>,
        collection: TermId,
        minds_keys: bool,
        [key, plain]: [TermId; 2],
    ) -> Evaluated {
        let element = if let Some((inner, kind)) = self.terms.converted_by_element(collection, minds_keys) {
            let given = self.element_in(scope, inner, minds_keys, [key, plain])?;
            self.receive(scope, &kind, given)?
        } else if let Some(object) = self.terms.object_of_for(collection) {
            let keys = self.terms.without_elements(collection, minds_keys);
            self.terms.at_key(object, 0, [keys, key], &mut Done::default())
        } else {
            return Ok(plain);
        };
        Ok(self.terms.by(Law::ElementOfLoop, element))
    }
}
