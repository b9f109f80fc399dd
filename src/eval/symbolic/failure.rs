//! Whether the engine can fail on a term.
//!
//! `a.b[0].id` of no instances and `a.b["x"].id` of none surely fail, so they are the same to a `try`, and to a
//! conditional that does not choose them. Whatever the older version evaluates is taken to work.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Fact;
use super::laws::Law;
use super::reader::Reader;
use super::term::{
    CHOOSE, COUNT, ENABLED, EPHEMERAL, FOR_EACH, JOIN, SELECT, SPLAT, Term, TermId, Terms, UNMARKED, UNTYPED_IF_NULL,
};
use super::{Evaluator, Scope};
use crate::config::Type;
use crate::model::FolderId;

const FAILURE: &str = "{failure}";

/// The `count`, `for_each` and `enabled` that decide whether something is evaluated at all.
pub type Guards = Rc<[TermId]>;

/// The terms that the older version evaluates without fail.
#[derive(Default)]
pub struct Working {
    terms: FxHashMap<TermId, Vec<Guards>>,
    /// Also those that are evaluated only sometimes, but not those whose failure `try` or `can` would catch.
    mentioned: FxHashSet<TermId>,
}

/// The results of each conditional that was evaluated. The engine fails unless they have a type in common.
#[derive(Default)]
pub(super) struct Conditionals {
    older: FxHashSet<[TermId; 2]>,
    /// Those that the types alone do not vouch for, with the module and the text of one.
    newer: Vec<([TermId; 2], FolderId, String)>,
    seen: FxHashSet<[TermId; 2]>,
}

impl Working {
    fn has(&self, term: TermId, guards: &[TermId]) -> bool {
        let holds_whenever = |own: &Guards| own.iter().all(|guard| guards.contains(guard));
        self.terms.get(&term).is_some_and(|all| all.iter().any(holds_whenever))
    }
}

impl Evaluator<'_> {
    /// Notes that the older version evaluates `value` whenever `guards` let it.
    pub fn note_working(&self, working: &mut Working, value: TermId, guards: &Guards) {
        let mut waiting = vec![value];
        while let Some(term) = waiting.pop() {
            if self.terms.size(term) > 1 && !working.has(term, guards) {
                working.terms.entry(term).or_default().push(Rc::clone(guards));
                waiting.extend(self.terms[term].always_evaluated());
            }
        }
        waiting.push(value);
        while let Some(term) = waiting.pop() {
            let catches = matches!(self.terms[term].as_apply(), Some(("try" | "can", _)));
            if self.terms.size(term) > 1 && !catches && working.mentioned.insert(term) {
                waiting.extend(self.terms[term].children());
            }
        }
    }

    /// Adds each term without the conversions that it works without.
    pub fn note_plainer_forms(&mut self, working: &mut Working) {
        let mut known: Vec<_> = working.terms.iter().map(|(term, guards)| (*term, guards.clone())).collect();
        known.sort();
        for (term, guards) in known {
            for form in self.terms.plainer_forms(term) {
                working.terms.entry(form).or_default().extend(guards.iter().cloned());
            }
        }
    }

    /// Whether the engine fails on `value` while `guards` let it be evaluated.
    pub fn fails(&mut self, working: &Working, value: TermId, guards: &[TermId]) -> Fact {
        let mut waiting = vec![value];
        let mut seen = FxHashSet::default();
        while let Some(term) = waiting.pop() {
            if self.terms.size(term) == 1 && !self.terms.is_failure(term) || !seen.insert(term) {
                continue;
            }
            if self.terms.is_failure(term) {
                return Fact::Yes;
            }
            if working.has(term, guards) {
                continue;
            }
            match self.terms.needed_to_work(term, working) {
                Some(parts) => waiting.extend(parts),
                None if self.terms.plainer_forms(term).iter().any(|&form| working.has(form, guards)) => {}
                None => return Fact::Unknown,
            }
        }
        Fact::No
    }

    pub(super) fn note_conditional(&mut self, scope: &Scope<'_, '_>, results: [TermId; 2], text: impl Fn() -> String) {
        let Some(past) = &self.past else { return };
        let node = scope.place.node;
        if std::ptr::eq(node.project, past.top.project) {
            self.conditionals.older.insert(results);
        } else if self.conditionals.seen.insert(results) && !self.terms.have_a_common_type(results) {
            self.conditionals.newer.push((results, node.folder_id(), text()));
        }
    }

    /// A conditional of the newer version whose results may have no type in common, with its module.
    pub fn doubtful_conditional(&mut self) -> Option<(FolderId, String)> {
        let Conditionals { older, newer, .. } = &mut self.conditionals;
        newer.retain(|(results, ..)| !older.contains(results));
        if newer.is_empty() {
            return None;
        }
        // A string takes whatever could be made a string.
        let terms = &mut self.terms;
        let mut as_strings = |results: &[TermId; 2]| {
            let has_string = results.iter().any(|&result| *terms.type_of(result) == Type::String);
            has_string.then(|| results.map(|result| terms.as_read(result, &Reader::TEXT)))
        };
        let mut sorted = Vec::from_iter(older.iter().copied());
        sorted.sort();
        let known: FxHashSet<_> = sorted.iter().filter_map(&mut as_strings).collect();
        newer.retain(|(results, ..)| as_strings(results).is_none_or(|results| !known.contains(&results)));
        newer.first().map(|(_, folder, text)| (*folder, text.clone()))
    }
}

impl Term {
    pub(super) fn is_failure(&self) -> bool {
        matches!(self.as_apply(), Some((FAILURE, _)))
    }

    /// The parts whose failure would be that of the whole.
    pub(super) fn always_evaluated(&self) -> Vec<TermId> {
        match self.as_apply() {
            Some(("try" | "can" | "&&" | "||", _)) => Vec::new(),
            Some((CHOOSE | COUNT | FOR_EACH | ENABLED | SPLAT, [first, ..])) => vec![*first],
            _ if matches!(self, Self::Binder(_)) => Vec::new(),
            _ => self.children(),
        }
    }
}

impl Terms {
    pub(super) fn failure(&mut self) -> TermId {
        self.apply(FAILURE, Vec::new())
    }

    pub(super) fn is_failure(&self, id: TermId) -> bool {
        self[id].is_failure()
    }

    /// Adds the conversions that work if that of `value` to `kind` does.
    pub(super) fn implied_conversions(&mut self, kind: &Type, value: TermId, found: &mut Vec<TermId>) {
        let element = kind.element().filter(|element| element.is_primitive());
        let kinds = match (kind, element) {
            (Type::List(_) | Type::Set(_), Some(it)) => {
                vec![Type::List(it.clone().into()), Type::Set(it.clone().into())]
            }
            (Type::Map(_), Some(_)) => vec![kind.clone()],
            _ if kind.is_primitive() => vec![kind.clone(), Type::String],
            _ => return,
        };
        found.extend(kinds.iter().map(|kind| self.convert(kind, value)));
        let parts = match (&self[value], element) {
            (Term::Tuple(_) | Term::Object(_), Some(_)) => self[value].children(),
            // A template makes a string of each part.
            (Term::Apply(name, parts), None) if name == JOIN && parts.len() > 1 => parts.to_vec(),
            _ => Vec::new(),
        };
        for part in parts {
            self.implied_conversions(element.unwrap_or(&Type::String), part, found);
        }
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
            [only] => self.by(Law::MissingMember, only),
            [first, ..] if self.is_constant(first) && self.value(first).is_some() => self.by(Law::Constant, first),
            [first, ..] if self.is_attribute_of_object(first) => self.by(Law::MissingMember, first),
            _ => self.apply("try", hopeful),
        }
    }

    fn is_attribute_of_object(&self, id: TermId) -> bool {
        let Some(&[base, name]) = self.operands(id, SELECT) else { return false };
        let has_attribute = |name| self.schemas.get(&base).is_some_and(|schema| schema.type_of(name).is_primitive());
        matches!(&self[base], Term::Instance(address) if address.resource.is_some())
            && self.as_text(name).is_some_and(has_attribute)
    }

    /// The parts that must work for `id` to work. `None` if it can fail even so.
    fn needed_to_work(&self, id: TermId, working: &Working) -> Option<Vec<TermId>> {
        let is_text = |part: &TermId| self.type_of(*part).is_primitive() && self.never_null(*part);
        let (name, arguments) = match &self[id] {
            Term::Convert(kind, inner) => return self.surely_converts(*inner, kind).then(|| vec![*inner]),
            Term::Apply(name, arguments) => (name.as_str(), &arguments[..]),
            other => return Some(other.children()),
        };
        match (name, arguments) {
            (COUNT | FOR_EACH | ENABLED | "can", _) => Some(Vec::new()),
            ("try", [.., last]) => Some(vec![*last]),
            (EPHEMERAL | UNMARKED | UNTYPED_IF_NULL | "==" | "!=", _) => Some(arguments.to_vec()),
            (JOIN, _) if arguments.iter().all(is_text) => Some(arguments.to_vec()),
            (CHOOSE, [condition, ..]) if *self.type_of(*condition) == Type::Bool && self.never_null(*condition) => {
                Some(arguments.to_vec())
            }
            // The engine checks the name of a resource's attribute wherever it is written. It does not check an output's.
            (SELECT, &[base, key]) if self.as_text(key).is_some() => match &self[base] {
                Term::Instance(address) => {
                    (address.resource.is_some() || working.mentioned.contains(&id)).then(Vec::new)
                }
                _ => {
                    let has_it = self.type_of(base).field(self.as_text(key)?).is_some() && self.never_null(base);
                    has_it.then(|| vec![base])
                }
            },
            (SPLAT, &[all, each]) => {
                let is_attribute = matches!(self.operands(each, SELECT), Some(&[base, _]) if self.size(base) == 1);
                let are_instances =
                    self.operands(all, COUNT).is_some_and(|it| matches!(self[it[1]], Term::Instance(_)));
                (is_attribute && are_instances).then(Vec::new)
            }
            _ => None,
        }
    }

    fn surely_converts(&self, value: TermId, kind: &Type) -> bool {
        let own = self.type_of(value);
        let keeps_elements = match (kind, &self[value]) {
            (Type::List(_) | Type::Set(_), Term::Tuple(_)) | (Type::Map(_), Term::Object(_)) => {
                self.is_empty(value) || (kind.element() == Some(&Type::Any) && self.is_uniform(value))
            }
            (Type::List(element), Term::Apply(name, _)) if name == SPLAT => {
                self.splatted_type(value) == Some((**element).clone())
            }
            (Type::List(element) | Type::Set(element), _) if matches!(own, Type::List(_) | Type::Set(_)) => {
                own.element() == Some(element)
            }
            _ => false,
        };
        self[value] == Term::Null || (*kind == Type::String && own.is_primitive()) || keeps_elements
    }

    /// The type of the attribute in `a.b[*].id`.
    fn splatted_type(&self, splat: TermId) -> Option<Type> {
        let [all, each] = *self.operands(splat, SPLAT)? else { return None };
        let [element, name] = *self.operands(each, SELECT)? else { return None };
        let schema = self.schemas.get(self.operands(all, COUNT)?.last()?).filter(|_| self.size(element) == 1)?;
        Some(schema.type_of(self.as_text(name)?))
    }

    /// Terms that stand for `id` and for all that work if it does. A conversion at the top stays, since it can fail.
    fn plainer_forms(&mut self, id: TermId) -> Vec<TermId> {
        let (kind, value) = match self[id].clone() {
            Term::Convert(kind, inner) => (kind, inner),
            Term::Apply(..) => (Type::Any, id),
            _ => return Vec::new(),
        };
        let readers = match kind {
            Type::Any => vec![Reader::TEXT, Reader::TEXT.of_elements()],
            _ => vec![Reader::Of(kind.clone())],
        };
        let mut forms = Vec::new();
        for reader in readers {
            let read = self.as_read(value, &reader);
            let read = self.intern(Term::Convert(kind.clone(), read));
            forms.push(self.apply("{as read}", vec![read]));
        }
        forms
    }

    fn have_a_common_type(&self, results: [TermId; 2]) -> bool {
        let [one, other] = results.map(|result| if let Term::Sensitive(inner) = self[result] { inner } else { result });
        self.takes_the_type(one, other) || self.takes_the_type(other, one)
    }

    /// Whether `value` can surely be converted to the type of `other`, or to a collection that takes both.
    fn takes_the_type(&self, value: TermId, other: TermId) -> bool {
        let (own, kind) = (self.type_of(value), self.type_of(other));
        if value == other || self[value] == Term::Null || self.is_failure(value) {
            return true;
        }
        let whole = self.full_type(value).without_optionals();
        if (whole.is_exact() && whole == self.full_type(other).without_optionals())
            || (own.is_primitive() && *kind == Type::String)
        {
            return true;
        }
        let is_sequence =
            |id| matches!(self[id], Term::Tuple(_)) || matches!(self.type_of(id), Type::List(_) | Type::Set(_));
        let is_keyed = |id| matches!(self[id], Term::Object(_)) || matches!(self.type_of(id), Type::Map(_));
        let are_alike = (is_sequence(value) && is_sequence(other)) || (is_keyed(value) && is_keyed(other));
        let is_written_out = matches!(self[value], Term::Tuple(_) | Term::Object(_));
        if are_alike && is_written_out && self.is_empty(value) {
            return kind.element().is_some() || self.is_uniform(other) || self.holds_primitives(other, true);
        }
        are_alike && self.holds_primitives(value, false) && self.holds_primitives(other, true)
    }

    /// Whether all elements are strings, numbers or bools, and with `needs_a_string` at least one is a string.
    fn holds_primitives(&self, collection: TermId, needs_a_string: bool) -> bool {
        let kinds: Vec<&Type> = match &self[collection] {
            Term::Tuple(_) | Term::Object(_) => {
                self[collection].children().iter().map(|&it| self.type_of(it)).collect()
            }
            _ => vec![self.type_of(collection).element().unwrap_or(&Type::Any)],
        };
        kinds.iter().all(|kind| kind.is_primitive()) && (!needs_a_string || kinds.contains(&&Type::String))
    }
}
