//! Values known only by their origin. Equal terms have equal values in every workspace.
//!
//! Terms are interned, so comparing two is instant and locals that double at each step stay small.
//! Each constructor simplifies only in ways that keep the value.

use rustc_hash::FxHashMap;

use crate::addr::Name;
use crate::config::{Field, Type, functions};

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
    /// Something that only the engine knows, by its absolute address: a root's variable, a resource.
    Origin(String),
    /// A name bound by `for` or `dynamic`, by how many binders lie between.
    Bound(usize),
    Convert(Type, TermId),
    /// A function by its name, or an operator by a symbol that no function has.
    Apply(Name, Vec<TermId>),
}

pub const SELECT: &str = "[]";
pub const CHOOSE: &str = "?:";
const JOIN: &str = "${}";

#[derive(Default)]
pub struct Terms {
    terms: Vec<(Term, Type)>,
    ids: FxHashMap<Term, TermId>,
    loosened: FxHashMap<TermId, TermId>,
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
        self.terms.push((term.clone(), self.infer(&term)));
        self.ids.insert(term, id);
        id
    }

    pub fn text(&mut self, text: &str) -> TermId {
        self.intern(Term::Text(text.into()))
    }

    pub fn apply(&mut self, name: &str, arguments: Vec<TermId>) -> TermId {
        self.intern(Term::Apply(name.into(), arguments))
    }

    pub fn type_of(&self, id: TermId) -> &Type {
        &self.terms[id.0 as usize].1
    }

    pub fn as_text(&self, id: TermId) -> Option<&str> {
        match &self[id] {
            Term::Text(text) => Some(text),
            _ => None,
        }
    }

    /// An operator's result, worked out where literals settle it.
    pub fn operate(&mut self, operator: &str, operands: Vec<TermId>) -> TermId {
        let settled = match (operator, &operands[..], operands.first().map(|&first| &self[first])) {
            (CHOOSE, &[_, then, otherwise], Some(Term::Bool(holds))) => return if *holds { then } else { otherwise },
            ("!", _, Some(Term::Bool(flag))) => Some(!flag),
            ("==" | "!=", &[a, b], _) => self.are_equal(a, b).map(|is_equal| is_equal == (operator == "==")),
            _ => None,
        };
        self.intern(settled.map_or_else(|| Term::Apply(operator.into(), operands), Term::Bool))
    }

    fn are_equal(&self, a: TermId, b: TermId) -> Option<bool> {
        match (&self[a], &self[b]) {
            (Term::Null, Term::Null) | (Term::Bool(_), Term::Bool(_)) => Some(a == b),
            (Term::Text(one), Term::Text(other)) if one.is_ascii() && other.is_ascii() => Some(a == b),
            (Term::Null, _) if self.never_null(b) => Some(false),
            (_, Term::Null) if self.never_null(a) => Some(false),
            _ => None,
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

    pub fn never_null(&self, id: TermId) -> bool {
        match &self[id] {
            Term::Bool(_) | Term::Number(_) | Term::Text(_) | Term::Tuple(_) | Term::Object(_) => true,
            Term::Convert(_, inner) => self.never_null(*inner),
            Term::Apply(name, arguments) => match (name.as_str(), &arguments[..]) {
                (JOIN, _) => true,
                (SELECT, &[base, key]) => {
                    self.as_text(key).and_then(|name| self.type_of(base).field(name)).is_some_and(Field::has_fallback)
                }
                (CHOOSE, &[condition, value, fallback]) => {
                    let tests_value = matches!(&self[condition], Term::Apply(test, operands)
                        if test == "!=" && matches!(operands[..], [a, b] if a == value && self[b] == Term::Null));
                    tests_value && self.never_null(fallback)
                }
                _ => false,
            },
            _ => false,
        }
    }

    fn infer(&self, term: &Term) -> Type {
        match term {
            Term::Bool(_) => Type::Bool,
            Term::Number(_) => Type::Number,
            Term::Text(_) => Type::String,
            Term::Convert(kind, _) => kind.clone(),
            Term::Apply(name, arguments) => match (name.as_str(), &arguments[..]) {
                (SELECT, [base, key]) => self.type_of(*base).select(self.as_text(*key)),
                (CHOOSE, [_, a, b]) if self.type_of(*a) == self.type_of(*b) => self.type_of(*a).clone(),
                ("==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" | "!", _) => Type::Bool,
                ("split", _) => Type::List(Box::new(Type::String)),
                (name, _) if name == JOIN || functions::returns_string(name) => Type::String,
                _ => Type::Any,
            },
            _ => Type::Any,
        }
    }

    pub fn object(&mut self, members: impl IntoIterator<Item = (Name, TermId)>) -> TermId {
        let members: std::collections::BTreeMap<_, _> = members.into_iter().collect();
        self.intern(Term::Object(members.into_iter().collect()))
    }

    /// The string that a template of these parts gives.
    pub fn join(&mut self, parts: Vec<TermId>) -> TermId {
        /// Past this a nested template stays nested, or text that doubles at each step would fill the memory.
        const MAX_FLAT: usize = 4096;
        let mut flat: Vec<TermId> = Vec::new();
        for part in parts {
            let part = self.loosen(part);
            let pieces = match &self[part] {
                Term::Apply(name, pieces) if name == JOIN && pieces.len() < MAX_FLAT => pieces.clone(),
                _ => vec![part],
            };
            for piece in pieces {
                match (flat.last().and_then(|&last| self.as_text(last)), self.as_text(piece)) {
                    (_, Some("")) => {}
                    (Some(before), Some(text)) if before.len() + text.len() < 16 * MAX_FLAT => {
                        let joined = self.text(&format!("{before}{text}"));
                        flat.pop();
                        flat.push(joined);
                    }
                    _ => flat.push(piece),
                }
            }
        }
        match flat[..] {
            [] => self.text(""),
            [only] if *self.type_of(only) == Type::String => only,
            _ => self.apply(JOIN, flat),
        }
    }

    /// A file's path in the one spelling that all of its spellings share.
    pub fn as_path(&mut self, path: TermId) -> TermId {
        let strip = |text: &str| text.trim_start_matches("./").to_owned();
        match self[path].clone() {
            Term::Text(text) => self.text(&strip(&text)),
            Term::Apply(name, mut parts) if name == JOIN => {
                if let Some(first) = parts.first_mut()
                    && let Some(text) = self.as_text(*first).map(strip).filter(|text| !text.is_empty())
                {
                    *first = self.text(&text);
                }
                self.apply(JOIN, parts)
            }
            _ => path,
        }
    }

    fn member(&self, object: TermId, key: TermId) -> Option<TermId> {
        let (Term::Object(members), name) = (&self[object], self.as_text(key)?) else { return None };
        members.iter().find(|(other, _)| other == name).map(|(_, member)| *member)
    }

    /// An attribute or an element.
    pub fn select(&mut self, base: TermId, key: TermId) -> TermId {
        let name = self.as_text(key).map(Name::from);
        match (self[base].clone(), name) {
            (Term::Object(members), Some(name)) => {
                if let Some((_, member)) = members.iter().find(|(other, _)| *other == name) {
                    return *member;
                }
            }
            (Term::Tuple(items), None) => {
                if let Term::Number(digits) = &self[key]
                    && let Some(item) = digits.parse().ok().and_then(|index: usize| items.get(index))
                {
                    return *item;
                }
            }
            (Term::Convert(kind, inner), Some(name)) => {
                if let Some(field) = kind.field(&name).filter(|field| field.default.is_none()) {
                    let selected = self.select(inner, key);
                    return self.convert(&field.kind, selected);
                }
            }
            _ => {}
        }
        self.apply(SELECT, vec![base, key])
    }

    /// The value that a variable of type `kind` holds when it is given `value`.
    pub fn convert(&mut self, kind: &Type, value: TermId) -> TermId {
        if *kind == Type::Any || self.type_of(value) == kind {
            return value;
        }
        let shape = |make: fn(Box<Type>) -> Type| make(Box::new(Type::Any));
        let (kind, value) = match (kind, self[value].clone()) {
            (_, Term::Null) => return value,
            (Type::String, Term::Bool(flag)) => return self.text(&flag.to_string()),
            (Type::String, Term::Number(digits))
                if digits.parse::<i64>().is_ok_and(|number| number.to_string() == digits) =>
            {
                return self.text(&digits);
            }
            (Type::List(_), Term::Convert(inner, value)) if inner == shape(Type::List) => {
                return self.convert(kind, value);
            }
            (Type::Set(_), Term::Convert(inner, value)) if inner == shape(Type::Set) => {
                return self.convert(kind, value);
            }
            (Type::Map(_), Term::Convert(inner, value)) if inner == shape(Type::Map) => {
                return self.convert(kind, value);
            }
            (Type::List(element) | Type::Set(element), Term::Tuple(items)) => {
                let items = items.into_iter().map(|item| self.convert(element, item)).collect();
                (
                    shape(if matches!(kind, Type::List(_)) { Type::List } else { Type::Set }),
                    self.intern(Term::Tuple(items)),
                )
            }
            (Type::Map(element), Term::Object(members)) if members.is_empty() || !element.is_exact_object() => {
                let members: Vec<_> =
                    members.into_iter().map(|(name, member)| (name, self.convert(element, member))).collect();
                (shape(Type::Map), self.object(members))
            }
            _ => (kind.clone(), value),
        };
        self.intern(Term::Convert(kind, value))
    }

    /// The value as a reader that converts for itself sees it: a provider's argument, or a template.
    pub fn loosen(&mut self, id: TermId) -> TermId {
        if let Some(&loosened) = self.loosened.get(&id) {
            return loosened;
        }
        let loosened = match self[id].clone() {
            Term::Bool(_) | Term::Number(_) => {
                let text = self.convert(&Type::String, id);
                if self.as_text(text).is_some() { text } else { id }
            }
            Term::Convert(kind, inner) if kind.only_makes_strings() => self.loosen(inner),
            Term::Tuple(items) => {
                let items = items.into_iter().map(|item| self.loosen(item)).collect();
                self.intern(Term::Tuple(items))
            }
            Term::Object(members) => {
                let members: Vec<_> = members.into_iter().map(|(name, member)| (name, self.loosen(member))).collect();
                self.object(members)
            }
            Term::Apply(name, arguments) => match (name.as_str(), &arguments[..]) {
                (CHOOSE, &[condition, a, b]) => {
                    let arguments = vec![condition, self.loosen(a), self.loosen(b)];
                    self.apply(CHOOSE, arguments)
                }
                (SELECT, &[base, key]) => {
                    let base = self.loosen(base);
                    self.select(base, key)
                }
                (name, _) if functions::gathers_elements(name) => {
                    let arguments: Vec<_> = arguments.iter().map(|&argument| self.loosen(argument)).collect();
                    let found = match (name, &arguments[..]) {
                        ("lookup", &[map, key, ..]) => self.member(map, key),
                        _ => None,
                    };
                    found.unwrap_or_else(|| self.apply(name, arguments))
                }
                _ => id,
            },
            _ => id,
        };
        self.loosened.insert(id, loosened);
        loosened
    }
}
