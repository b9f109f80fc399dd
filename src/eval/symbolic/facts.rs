//! What is known of a term without its value: its type, and whether it is null, sensitive or a set.

use super::Evaluator;
use super::term::{CHOOSE, COUNT, EPHEMERAL, FOR_EACH, JOIN, OR_DEFAULT, SELECT, SPLAT, Term, TermId, Terms};
use crate::addr::Mode;
use crate::config::{Field, Type, functions};
use crate::eval::concrete;
use crate::eval::schema::Attribute;

/// Whatever needs a `No` does not hold for `Unknown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    No,
    Unknown,
    Yes,
}

impl Fact {
    fn no_if(is_excluded: bool) -> Self {
        if is_excluded { Self::No } else { Self::Unknown }
    }
}

/// What the rewriting may rely on.
pub struct Known {
    /// [`Type::Any`] wherever it is not known.
    pub kind: Type,
    pub is_null: bool,
    pub is_never_null: bool,
    pub is_no_set: bool,
    pub is_ephemeral: bool,
}

impl Evaluator<'_> {
    pub fn known_of(&self, value: TermId) -> Known {
        let terms = &self.terms;
        Known {
            kind: terms.full_type(value),
            is_null: terms.is_null(value),
            is_never_null: terms.never_null(value),
            is_no_set: terms.is_no_set(value),
            is_ephemeral: terms.is_ephemeral(value),
        }
    }
}

/// What follows from a term's parts.
pub(super) struct Facts {
    /// [`Type::Any`] wherever it is not known.
    pub kind: Type,
    null: Fact,
    /// Whether any part of it is.
    sensitive: Fact,
    set: Fact,
    /// How many of the names that are bound around it it needs.
    pub bound: usize,
    /// One more than the highest [`Term::Key`] in it.
    pub keys: u32,
    pub is_ephemeral: bool,
    pub is_constant: bool,
    /// A plan may not know it yet.
    pub reads_an_object: bool,
    /// The engine surely fails on it, or on a part that it always evaluates.
    pub fails: bool,
    /// Its size as a tree, up to the largest `u32`.
    pub size: u32,
}

impl Terms {
    pub fn nullness(&self, id: TermId) -> Fact {
        self.facts(id).null
    }

    /// A null of any type.
    pub fn is_null(&self, id: TermId) -> bool {
        self.nullness(id) == Fact::Yes
    }

    pub fn never_null(&self, id: TermId) -> bool {
        self.nullness(id) == Fact::No
    }

    /// Whether it can be left out of an expression without a mark going with it.
    pub fn lends_no_mark(&self, id: TermId) -> bool {
        self.ignores_marks || (self.facts(id).sensitive == Fact::No && !self.is_ephemeral(id))
    }

    /// No law takes such a term apart, since that could leave out the part that fails.
    pub fn surely_fails(&self, id: TermId) -> bool {
        self.facts(id).fails
    }

    pub fn is_no_set(&self, id: TermId) -> bool {
        self.facts(id).set == Fact::No
    }

    /// With the types of tuples and objects that are written out, which are too large to keep for every term.
    pub(super) fn full_type(&self, id: TermId) -> Type {
        match &self[id] {
            _ if self.size(id) >= Self::MAX_FOLDED => self.type_of(id).clone(),
            Term::Tuple(items) => Type::Tuple(items.iter().map(|&item| self.full_type(item)).collect()),
            Term::Object(members) => {
                Type::Object(members.iter().map(|(name, it)| Field::required(name, self.full_type(*it))).collect())
            }
            Term::Sensitive(inner) => self.full_type(*inner),
            _ => self.type_of(id).clone(),
        }
    }

    pub(super) fn derive(&self, term: &Term) -> Facts {
        let kind = self.infer(term);
        let mut facts = Facts {
            null: self.derive_null(term),
            sensitive: self.derive_sensitive(term),
            set: self.derive_set(term, &kind),
            kind,
            bound: 0,
            keys: 0,
            is_ephemeral: false,
            is_constant: !matches!(
                term,
                Term::Origin(_)
                    | Term::Instance(_)
                    | Term::Key(_)
                    | Term::Bound(_)
                    | Term::Binder(_)
                    | Term::Sensitive(_)
                    | Term::Apply(..)
            ),
            reads_an_object: matches!(term, Term::Instance(_)),
            fails: false,
            size: 1,
        };
        for child in term.children() {
            let child = self.facts(child);
            facts.bound = facts.bound.max(child.bound);
            facts.keys = facts.keys.max(child.keys);
            facts.is_ephemeral |= child.is_ephemeral;
            facts.is_constant &= child.is_constant;
            facts.reads_an_object |= child.reads_an_object;
            facts.fails |= child.fails;
            facts.size = facts.size.saturating_add(child.size);
        }
        facts.fails = term.is_failure()
            || (facts.fails && term.always_evaluated().into_iter().any(|part| self.surely_fails(part)));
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
        facts
    }

    /// The one instance that `id` is, or that stands for it among those of a `count` or a `for_each`.
    pub(super) fn instance_behind(&self, id: TermId) -> Option<TermId> {
        if matches!(self[id], Term::Instance(_)) {
            return Some(id);
        }
        let [all, _] = *self.operands(id, SELECT)? else { return None };
        let [_, instance] = *self.operands(all, COUNT).or_else(|| self.operands(all, FOR_EACH))? else { return None };
        matches!(self[instance], Term::Instance(_)).then_some(instance)
    }

    /// What the provider's schema says of `term`, if that is an attribute of a resource.
    pub(super) fn attribute(&self, term: &Term) -> Option<Attribute> {
        let (SELECT, &[base, key]) = term.as_apply()? else { return None };
        self.schemas.get(&self.instance_behind(base)?)?.attribute(self.as_text(key)?)
    }

    fn infer(&self, term: &Term) -> Type {
        if let Some(attribute) = self.attribute(term) {
            return attribute.kind;
        }
        match term {
            Term::Bool(_) => Type::Bool,
            Term::Number(_) => Type::Number,
            Term::Text(_) => Type::String,
            Term::Convert(kind, inner) => match (kind.element(), self.element_type(*inner)) {
                (Some(Type::Any), Some(element)) => kind.of_element(element),
                _ => kind.clone(),
            },
            Term::Sensitive(inner) => self.type_of(*inner).clone(),
            Term::Apply(name, arguments) => match (name.as_str(), &arguments[..]) {
                (EPHEMERAL, [inner]) => self.type_of(*inner).clone(),
                (OR_DEFAULT, [value, default]) if self.have_one_exact_type(*value, *default) => {
                    self.type_of(*value).clone()
                }
                (SELECT, [base, key]) => self.type_of(*base).select(self.as_text(*key)),
                (CHOOSE, [_, a, b]) if self.type_of(*a) == self.type_of(*b) => self.type_of(*a).clone(),
                (CHOOSE, [_, a, b]) if self.is_converted_constant(*b, self.type_of(*a)) => self.type_of(*a).clone(),
                ("==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" | "!", _) => Type::Bool,
                ("+" | "-" | "*" | "/" | "%", _) => Type::Number,
                (JOIN, _) => Type::String,
                (name, _) => functions::result_type(name),
            },
            _ => Type::Any,
        }
    }

    fn have_one_exact_type(&self, value: TermId, constant: TermId) -> bool {
        let kind = self.type_of(value);
        (kind.is_exact() && kind == self.type_of(constant)) || self.is_converted_constant(constant, kind)
    }

    /// Whether `id` is what a variable of the exact type `kind` could hold, with the defaults of `optional()` in it.
    fn is_converted_constant(&self, id: TermId, kind: &Type) -> bool {
        let is_candidate =
            kind.has_objects() && kind.is_exact() && self.is_constant(id) && self.size(id) < Self::MAX_FOLDED;
        is_candidate && self.value(id).is_some_and(|value| concrete::convert(&value, kind) == Ok(value))
    }

    /// The one type that the elements of a collection have. `None` if it has `any` in it, or they are none.
    pub(super) fn element_type(&self, collection: TermId) -> Option<Type> {
        let element = match &self[collection] {
            Term::Tuple(_) | Term::Object(_) => {
                let members = self[collection].children();
                let first = self.type_of(*members.first()?);
                members.iter().all(|&member| self.type_of(member) == first).then_some(first)
            }
            _ => self.type_of(collection).element(),
        };
        element.filter(|element| element.is_exact()).cloned()
    }

    fn derive_null(&self, term: &Term) -> Fact {
        if let Some(attribute) = self.attribute(term) {
            return Fact::no_if(attribute.is_always_set);
        }
        let (name, arguments) = match term {
            Term::Null => return Fact::Yes,
            Term::Convert(_, inner) | Term::Sensitive(inner) => return self.nullness(*inner),
            Term::Origin(name) => return Fact::no_if(name.starts_with("path.") || name == "terraform.workspace"),
            Term::Bound(_) => return Fact::Unknown,
            Term::Apply(name, arguments) => (name.as_str(), &arguments[..]),
            _ => return Fact::No,
        };
        Fact::no_if(match (name, arguments) {
            (JOIN | SPLAT | COUNT | FOR_EACH, _) => true,
            ("==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" | "!" | "+" | "-" | "*" | "/" | "%", _) => true,
            (SELECT, &[base, key]) => {
                self.as_text(key).and_then(|name| self.type_of(base).field(name)).is_some_and(Field::has_fallback)
            }
            (CHOOSE, &[condition, then, otherwise]) => {
                (self.never_null(then) || self.tests_for_null(condition, then)) && self.never_null(otherwise)
            }
            ("merge", _) => arguments.iter().any(|&argument| self.never_null(argument)),
            ("try", _) => arguments.iter().all(|&argument| self.never_null(argument)),
            _ => term.is_for() || functions::never_returns_null(name),
        })
    }

    /// Whether `condition` is `value != null`.
    fn tests_for_null(&self, condition: TermId, value: TermId) -> bool {
        let Some(&[tested, null]) = self.operands(condition, "!=") else { return false };
        tested == self.without_conversions(value) && self.is_null(null)
    }

    fn derive_sensitive(&self, term: &Term) -> Fact {
        if let Some(attribute) = self.attribute(term) {
            return Fact::no_if(attribute.is_never_sensitive);
        }
        let of_parts = term.children().into_iter().map(|part| self.facts(part).sensitive).max().unwrap_or(Fact::No);
        match term {
            Term::Sensitive(_) => Fact::Yes,
            Term::Instance(_) => Fact::Unknown,
            // A function can pass over the sensitive part.
            Term::Apply(..) => of_parts.min(Fact::Unknown),
            _ => of_parts,
        }
    }

    fn derive_set(&self, term: &Term, kind: &Type) -> Fact {
        match (term, kind) {
            (_, Type::Set(_)) => Fact::Yes,
            (Term::Sensitive(inner), _) => self.facts(*inner).set,
            (Term::Apply(name, arguments), Type::Any) => Fact::no_if(match (name.as_str(), &arguments[..]) {
                (SPLAT | COUNT | FOR_EACH | "jsondecode" | "yamldecode" | "merge" | "zipmap", _) => true,
                (CHOOSE, [_, results @ ..]) | ("try", results) => results.iter().all(|&it| self.is_no_set(it)),
                _ => term.is_for() || functions::returns_sequence(name),
            }),
            (Term::Origin(_) | Term::Bound(_), _) | (_, Type::Other(_)) => Fact::Unknown,
            _ => Fact::No,
        }
    }
}
