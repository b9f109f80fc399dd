//! Values known only by their origin. Equal terms have equal values in every workspace.
//!
//! Terms are interned, so comparing two is instant and locals that double at each step stay small.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::reader::Reader;
use crate::addr::{Address, InstanceKey, Name};
use crate::config::{Repetition, Type};
use crate::eval::concrete::Value;
use crate::eval::schema::Schema;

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
pub const SPLAT: &str = "[*]";
/// How the name of a `for` that is not written out starts. Whether it has keys comes next.
pub const FOR: &str = "[for ";
/// All the instances of a block, given what decides them and one that stands for all.
pub const COUNT: &str = "{Count}";
pub const FOR_EACH: &str = "{ForEach}";
/// The one instance of a block with OpenTofu's `enabled`, or else null.
pub const ENABLED: &str = "{enabled}";
/// A value, or else a default if it is null, where no conditional would give the same marks.
pub const OR_DEFAULT: &str = "{default}";
/// What a value loses on its way through a state.
pub const UNMARKED: &str = "{unmarked}";
pub const ABSENT_IF_NULL: &str = "{absent if null}";
pub const UNTYPED_IF_NULL: &str = "{untyped if null}";

impl Term {
    pub fn as_apply(&self) -> Option<(&str, &[TermId])> {
        match self {
            Self::Apply(name, operands) => Some((name, operands)),
            _ => None,
        }
    }

    pub fn is_for(&self) -> bool {
        self.as_apply().is_some_and(|(name, _)| name.starts_with(FOR))
    }

    pub fn children(&self) -> Vec<TermId> {
        match self {
            Self::Tuple(items) | Self::Apply(_, items) => items.clone(),
            Self::Object(members) => members.iter().map(|(_, member)| *member).collect(),
            Self::Binder(inner) | Self::Convert(_, inner) | Self::Sensitive(inner) => vec![*inner],
            _ => Vec::new(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut TermId> {
        match self {
            Self::Tuple(items) | Self::Apply(_, items) => items.iter_mut().collect(),
            Self::Object(members) => members.iter_mut().map(|(_, member)| member).collect(),
            Self::Binder(inner) | Self::Convert(_, inner) | Self::Sensitive(inner) => vec![inner],
            _ => Vec::new(),
        }
    }
}

/// The keys of a block's instances, in order.
pub type Keys = Rc<[Option<InstanceKey>]>;

/// Answers that take a walk over a whole collection. Each of its instances would otherwise ask for that walk again.
#[derive(Default)]
pub(super) struct Memo {
    /// The keys that a `count` or a `for_each` of this value gives, if it fixes them.
    pub keys: FxHashMap<(Repetition, TermId), Option<Keys>>,
    /// By the function, its arguments, and whether marks are ignored.
    pub calls: FxHashMap<(Name, Vec<TermId>, bool), TermId>,
    pub as_read: FxHashMap<(TermId, Reader, bool), TermId>,
    pub values: RefCell<FxHashMap<TermId, Option<Value>>>,
    pub is_uniform: RefCell<FxHashMap<TermId, bool>>,
}

#[derive(Default)]
pub struct Terms {
    terms: Vec<(Term, Facts)>,
    ids: FxHashMap<Term, TermId>,
    /// For each instance of a resource.
    pub(super) schemas: FxHashMap<TermId, Schema>,
    /// The value in hand goes to a provider's settings, where no mark counts.
    pub(super) ignores_marks: bool,
    /// One bit for each law.
    pub(super) laws_used: Cell<u32>,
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
        self.memo.as_read.clear();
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

    /// Those of `id`, if it applies the operator or the function `name`.
    pub fn operands(&self, id: TermId, name: &str) -> Option<&[TermId]> {
        let (own, operands) = self[id].as_apply()?;
        (own == name).then_some(operands)
    }

    pub(super) fn facts(&self, id: TermId) -> &Facts {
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

    pub fn is_empty(&self, id: TermId) -> bool {
        match &self[id] {
            Term::Tuple(items) => items.is_empty(),
            Term::Object(members) => members.is_empty(),
            Term::Convert(Type::List(_) | Type::Set(_) | Type::Map(_), inner) => self.is_empty(*inner),
            _ => false,
        }
    }
}
