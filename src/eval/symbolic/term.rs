//! Values known only by their origin. Equal terms have equal values in every workspace.
//!
//! Terms are interned, so comparing two is instant and locals that double at each step stay small.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::loosen::Reader;
use crate::addr::{Address, InstanceKey, Mode, Name};
use crate::config::{Field, Repetition, Type, functions};
use crate::eval::concrete::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Null,
    Bool(bool),
    Number(Name),
    Text(Name),
    Tuple(Vec<TermId>),
    /// Sorted by name.
    Object(Vec<(Name, TermId)>),
    /// Something that only the engine knows, by its name: a root's variable, the workspace.
    Origin(String),
    /// One instance of a resource, or of a module that was not read.
    Instance(Address),
    /// Any key of a `count` or `for_each` that the files do not fix, by how many such keys lie around it.
    Key(u32),
    /// A name bound by `for` or `dynamic`, by how many names were bound after it.
    Bound(usize),
    /// The inside of a `for` or a `dynamic` block, which binds a key and a value.
    Binder(TermId),
    Convert(Type, TermId),
    Sensitive(TermId),
    /// A function by its name, or an operator by a symbol that no function has.
    Apply(Name, Vec<TermId>),
}

pub const SELECT: &str = "[]";
pub const CHOOSE: &str = "?:";
pub const JOIN: &str = "${}";
pub const EACH_VALUE: &str = "each.value";
pub const EPHEMERAL: &str = "{ephemeral}";

impl Term {
    pub fn children(&self) -> Vec<TermId> {
        match self {
            Self::Tuple(items) | Self::Apply(_, items) => items.clone(),
            Self::Object(members) => members.iter().map(|(_, member)| *member).collect(),
            Self::Binder(inner) | Self::Convert(_, inner) | Self::Sensitive(inner) => vec![*inner],
            _ => Vec::new(),
        }
    }
}

/// What follows from a term's parts.
struct Facts {
    kind: Type,
    /// How many of the names that are bound around it it needs.
    bound: usize,
    /// One more than the highest [`Term::Key`] in it.
    keys: u32,
    is_ephemeral: bool,
    is_constant: bool,
    /// Its size as a tree, up to the largest `u32`.
    size: u32,
}

/// The keys of a block's instances, in order.
pub type Keys = Rc<[Option<InstanceKey>]>;

/// Answers that take a walk over a whole collection. Each of its instances would otherwise ask for that walk again.
#[derive(Default)]
pub(super) struct Memo {
    /// The keys that a `count` or a `for_each` of this value gives, if it fixes them.
    pub keys: FxHashMap<(Repetition, TermId), Option<Keys>>,
    /// By the function and its arguments.
    pub calls: FxHashMap<(Name, Vec<TermId>), TermId>,
    pub values: RefCell<FxHashMap<TermId, Option<Value>>>,
    pub is_uniform: RefCell<FxHashMap<TermId, bool>>,
}

#[derive(Default)]
pub struct Terms {
    terms: Vec<(Term, Facts)>,
    ids: FxHashMap<Term, TermId>,
    pub(super) loosened: FxHashMap<(TermId, Reader), TermId>,
    pub(super) memo: Memo,
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.0 as usize].0
    }
}

impl Terms {
    pub fn intern(&mut self, term: Term) -> TermId {
        if let Some(&id) = self.ids.get(&term) {
            return id;
        }
        let id = TermId(self.terms.len() as u32);
        self.terms.push((term.clone(), self.derive(&term)));
        self.ids.insert(term, id);
        id
    }

    /// From now on, whatever would give `term` gives `value`.
    pub fn assume(&mut self, term: TermId, value: TermId) {
        self.ids.insert(self[term].clone(), value);
        self.memo.keys.clear();
        self.memo.calls.clear();
    }

    pub fn null(&mut self) -> TermId {
        self.intern(Term::Null)
    }

    pub fn text(&mut self, text: &str) -> TermId {
        self.intern(Term::Text(text.into()))
    }

    pub fn number(&mut self, number: usize) -> TermId {
        self.intern(Term::Number(number.to_string().into()))
    }

    pub fn origin(&mut self, name: impl Into<String>) -> TermId {
        self.intern(Term::Origin(name.into()))
    }

    pub fn tuple(&mut self, items: Vec<TermId>) -> TermId {
        self.intern(Term::Tuple(items))
    }

    /// Of repeated names, the last wins.
    pub fn object(&mut self, members: impl IntoIterator<Item = (Name, TermId)>) -> TermId {
        let members: BTreeMap<_, _> = members.into_iter().collect();
        self.intern(Term::Object(members.into_iter().collect()))
    }

    pub fn apply(&mut self, name: &str, arguments: Vec<TermId>) -> TermId {
        self.intern(Term::Apply(name.into(), arguments))
    }

    pub fn sensitive(&mut self, value: TermId) -> TermId {
        if matches!(self[value], Term::Sensitive(_)) { value } else { self.intern(Term::Sensitive(value)) }
    }

    /// `each.key` or `count.index`.
    pub fn of_key(&mut self, key: &InstanceKey) -> TermId {
        match key {
            InstanceKey::Index(index) => self.intern(Term::Number(index.to_string().into())),
            InstanceKey::Name(name) => self.text(name),
            InstanceKey::Unknown(id) => TermId(*id),
        }
    }

    pub fn as_key(&self, id: TermId) -> InstanceKey {
        match &self[id] {
            Term::Text(name) => InstanceKey::Name(name.clone()),
            _ => self.as_index(id).map_or(InstanceKey::Unknown(id.0), |index| InstanceKey::Index(index as u64)),
        }
    }

    pub fn as_text(&self, id: TermId) -> Option<&str> {
        match &self[id] {
            Term::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_index(&self, id: TermId) -> Option<usize> {
        match &self[id] {
            Term::Number(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    fn facts(&self, id: TermId) -> &Facts {
        &self.terms[id.0 as usize].1
    }

    pub fn type_of(&self, id: TermId) -> &Type {
        &self.facts(id).kind
    }

    /// Whether it means the same inside and outside any `for`.
    pub fn is_closed(&self, id: TermId) -> bool {
        self.facts(id).bound == 0
    }

    pub fn is_ephemeral(&self, id: TermId) -> bool {
        self.facts(id).is_ephemeral
    }

    /// Whether it is made of literals alone.
    pub fn is_constant(&self, id: TermId) -> bool {
        self.facts(id).is_constant
    }

    pub fn size(&self, id: TermId) -> u32 {
        self.facts(id).size
    }

    /// The first number for a [`Term::Key`] that `key` does not use.
    pub fn keys_in(&self, key: &Option<InstanceKey>) -> u32 {
        match key {
            Some(InstanceKey::Unknown(id)) => self.facts(TermId(*id)).keys,
            _ => 0,
        }
    }

    /// A null of any type.
    pub fn is_null(&self, id: TermId) -> bool {
        match &self[id] {
            Term::Null => true,
            Term::Convert(_, inner) | Term::Sensitive(inner) => self.is_null(*inner),
            _ => false,
        }
    }

    pub fn never_null(&self, id: TermId) -> bool {
        match &self[id] {
            Term::Bool(_) | Term::Number(_) | Term::Text(_) | Term::Tuple(_) | Term::Object(_) | Term::Key(_) => true,
            Term::Convert(_, inner) | Term::Sensitive(inner) => self.never_null(*inner),
            Term::Apply(name, arguments) => match (name.as_str(), &arguments[..]) {
                (JOIN, _) => true,
                (SELECT, &[base, key]) => {
                    self.as_text(key).and_then(|name| self.type_of(base).field(name)).is_some_and(Field::has_fallback)
                }
                (CHOOSE, &[condition, value, fallback]) => {
                    self.tests_for_null(condition, value) && self.never_null(fallback)
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// Whether `condition` is `value != null`.
    fn tests_for_null(&self, condition: TermId, value: TermId) -> bool {
        let Term::Apply(operator, operands) = &self[condition] else { return false };
        operator == "!=" && operands[0] == value && self.is_null(operands[1])
    }

    pub fn is_empty(&self, id: TermId) -> bool {
        match &self[id] {
            Term::Tuple(items) => items.is_empty(),
            Term::Object(members) => members.is_empty(),
            Term::Convert(Type::List(_) | Type::Set(_) | Type::Map(_), inner) => self.is_empty(*inner),
            _ => false,
        }
    }

    fn derive(&self, term: &Term) -> Facts {
        let mut facts =
            Facts { kind: self.infer(term), bound: 0, keys: 0, is_ephemeral: false, is_constant: true, size: 1 };
        for child in term.children() {
            let child = self.facts(child);
            facts.bound = facts.bound.max(child.bound);
            facts.keys = facts.keys.max(child.keys);
            facts.is_ephemeral |= child.is_ephemeral;
            facts.is_constant &= child.is_constant;
            facts.size = facts.size.saturating_add(child.size);
        }
        match term {
            Term::Bound(distance) => facts.bound = distance + 1,
            Term::Binder(_) => facts.bound = facts.bound.saturating_sub(2),
            Term::Key(number) => facts.keys = number + 1,
            Term::Apply(name, _) if name == EPHEMERAL => facts.is_ephemeral = true,
            Term::Apply(name, _) if name == "ephemeralasnull" => facts.is_ephemeral = false,
            Term::Instance(address) => {
                let keys = address.module.0.iter().map(|(_, key)| key).chain([&address.key]);
                facts.keys = keys.map(|key| self.keys_in(key)).max().unwrap_or(0);
                facts.is_ephemeral = address.resource.as_ref().is_some_and(|addr| addr.mode == Mode::Ephemeral);
            }
            _ => {}
        }
        facts.is_constant &= matches!(
            term,
            Term::Null
                | Term::Bool(_)
                | Term::Number(_)
                | Term::Text(_)
                | Term::Tuple(_)
                | Term::Object(_)
                | Term::Convert(..)
        );
        facts
    }

    fn infer(&self, term: &Term) -> Type {
        match term {
            Term::Bool(_) => Type::Bool,
            Term::Number(_) => Type::Number,
            Term::Text(_) => Type::String,
            Term::Convert(kind, _) => kind.clone(),
            Term::Sensitive(inner) => self.type_of(*inner).clone(),
            Term::Apply(name, arguments) => match (name.as_str(), &arguments[..]) {
                (EPHEMERAL, [inner]) => self.type_of(*inner).clone(),
                (SELECT, [base, key]) => self.type_of(*base).select(self.as_text(*key)),
                (CHOOSE, [_, a, b]) if self.type_of(*a) == self.type_of(*b) => self.type_of(*a).clone(),
                ("==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" | "!", _) => Type::Bool,
                ("+" | "-" | "*" | "/" | "%" | "length", [_, ..]) => Type::Number,
                ("split", _) => Type::List(Box::new(Type::String)),
                (name, _) if name == JOIN || functions::returns_string(name) => Type::String,
                _ => Type::Any,
            },
            _ => Type::Any,
        }
    }
}
