//! What a value loses on its way through a root's output and a `terraform_remote_state`: it is no longer sensitive,
//! and if it is null it is not there at all.

use rustc_hash::FxHashMap;

use super::place::Place;
use super::term::{CHOOSE, SELECT, Term, TermId};
use super::{Evaluator, TooDeep};
use crate::addr::{Address, Flavor, Name};
use crate::config::{Type, secrets};
use crate::model::{Moves, Node, RootId};
use crate::state::{Instance, State};
use crate::syntax::ExprKind;

const UNMARKED: &str = "{unmarked}";
const ABSENT_IF_NULL: &str = "{absent if null}";

/// How much of a value is sensitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    None,
    Part,
    Whole,
}

#[derive(Default)]
struct Known {
    values: FxHashMap<TermId, Secrecy>,
    /// What the schema marks, by the block in the states and the attribute. Its instances all share that.
    schemas: FxHashMap<(RootId, Address, Option<Name>), bool>,
}

impl<'p> Evaluator<'p> {
    /// What a reader of `top`'s state gets for an output that has `value`.
    pub(super) fn as_stored(&mut self, top: Node<'_>, value: TermId) -> Result<TermId, TooDeep> {
        let mut stored = value;
        if self.secrecy(top, value)? != Secrecy::None {
            stored = self.terms.apply(UNMARKED, vec![stored]);
        }
        if self.may_be_null(top, value) {
            stored = self.terms.apply(ABSENT_IF_NULL, vec![stored]);
        }
        Ok(stored)
    }

    /// The value itself, for a call that gives back what it has lost: `try(STORED, null)` or `sensitive(STORED)`.
    pub(super) fn restored(&mut self, top: Node<'_>, function: &str, arguments: &[TermId]) -> Option<TermId> {
        let first = *arguments.first().filter(|_| self.joint.is_some())?;
        if function == "sensitive" && self.secrecy(top, first) == Ok(Secrecy::Whole) {
            return Some(first);
        }
        let Term::Apply(loss, inner) = self.terms[first].clone() else { return None };
        let is_restored = match (function, loss.as_str(), arguments) {
            ("try", ABSENT_IF_NULL, &[_, fallback]) => self.terms[fallback] == Term::Null,
            ("sensitive", UNMARKED, _) => self.secrecy(top, inner[0]) == Ok(Secrecy::Whole),
            _ => false,
        };
        is_restored.then(|| inner[0])
    }

    /// `value` is one of the root `top`.
    pub fn secrecy(&mut self, top: Node<'_>, value: TermId) -> Result<Secrecy, TooDeep> {
        self.secrecy_of(top, value, &mut Known::default())
    }

    fn secrecy_of(&mut self, top: Node<'_>, value: TermId, known: &mut Known) -> Result<Secrecy, TooDeep> {
        if let Some(&secrecy) = known.values.get(&value) {
            return Ok(secrecy);
        }
        // A resource's conditions can read the resource itself.
        known.values.insert(value, Secrecy::None);
        let term = self.terms[value].clone();
        let secrecy = match (&term, self.attribute_in(value)) {
            (_, Some((object, name))) => self.attribute_secrecy(top, &object, Some(&name), known)?,
            (Term::Instance(object), _) => self.attribute_secrecy(top, object, None, known)?.min(Secrecy::Part),
            (Term::Sensitive(_), _) => Secrecy::Whole,
            (Term::Apply(name, _), _) if matches!(name.as_str(), "nonsensitive" | UNMARKED) => Secrecy::None,
            _ => {
                let mut most = Secrecy::None;
                for part in term.children() {
                    most = most.max(self.secrecy_of(top, part, known)?);
                }
                match &term {
                    Term::Tuple(_) | Term::Object(_) | Term::Binder(_) => most.min(Secrecy::Part),
                    Term::Apply(name, _) if name == "{Count}" || name == "{ForEach}" => most.min(Secrecy::Part),
                    Term::Apply(..) if most == Secrecy::Part && self.has_secret_shape(top, value, known)? => {
                        Secrecy::Whole
                    }
                    _ if most == Secrecy::Part && *self.terms.type_of(value) == Type::String => Secrecy::Whole,
                    _ => most,
                }
            }
        };
        known.values.insert(value, secrecy);
        Ok(secrecy)
    }

    /// Whether `value` is a `for` whose keys or condition are sensitive, which marks all of its result.
    fn has_secret_shape(&mut self, top: Node<'_>, value: TermId, known: &mut Known) -> Result<bool, TooDeep> {
        for part in self.terms.shape_of_for(value) {
            if self.secrecy_of(top, part, known)? == Secrecy::Whole {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The object and the name, if `value` is one attribute of an object.
    fn attribute_in(&self, value: TermId) -> Option<(Address, Name)> {
        let (base, key) = self.selection(value)?;
        let object = match (&self.terms[base], self.selection(base).map(|(all, _)| &self.terms[all])) {
            (Term::Instance(object), _) => object,
            // One of the instances that a `count` or a `for_each` makes.
            (_, Some(Term::Apply(_, parts))) => match parts.last().map(|&last| &self.terms[last]) {
                Some(Term::Instance(object)) => object,
                _ => return None,
            },
            _ => return None,
        };
        Some((object.clone(), self.terms.as_text(key)?.into()))
    }

    fn selection(&self, value: TermId) -> Option<(TermId, TermId)> {
        match &self.terms[value] {
            Term::Apply(name, operands) if name == SELECT => Some((operands[0], operands[1])),
            _ => None,
        }
    }

    /// An attribute is sensitive by its argument or by the provider's schema. With no `name`, any attribute counts.
    fn attribute_secrecy(
        &mut self,
        top: Node<'_>,
        object: &Address,
        name: Option<&str>,
        known: &mut Known,
    ) -> Result<Secrecy, TooDeep> {
        let Some(addr) = &object.resource else {
            let is_secret = name.is_some_and(|name| secrets::is_secret_attribute("", name));
            return Ok(if is_secret { Secrecy::Whole } else { Secrecy::None });
        };
        let joint = self.joint.clone();
        let (home, address) = joint.as_ref().map_or((top, object.clone()), |joint| joint.find(object));
        let mut most = Secrecy::None;
        if let Some(place) = Place::at(home, &address.module)
            && let Some(block) = place.node.module().resource(addr)
        {
            for (argument, value) in self.arguments(&place, addr, block, address.key.as_ref())? {
                if name.is_none_or(|name| argument == name) {
                    most = most.max(self.secrecy_of(top, value, known)?);
                }
            }
        }
        if most != Secrecy::None {
            return Ok(most);
        }
        let (top, block) = self.recorded_as(top, object);
        let question = (top.root_id, block.clone(), name.map(Name::from));
        let is_secret = *known.schemas.entry(question).or_insert_with(|| is_marked_by_schema(top, &block, name));
        Ok(if is_secret { Secrecy::Whole } else { Secrecy::None })
    }

    /// The root whose states have `object`, and its block there.
    fn recorded_as<'n>(&self, top: Node<'n>, object: &Address) -> (Node<'n>, Address)
    where
        'p: 'n,
    {
        let (top, address) = self.joint.as_ref().map_or((top, object.clone()), |joint| joint.origin(object));
        (top, address.without_keys())
    }

    /// Whether the files or the states show a way for `value`, which is one of the root `top`, to be null.
    pub fn may_be_null(&self, top: Node<'_>, value: TermId) -> bool {
        if self.terms.never_null(value) {
            return false;
        }
        if let Some((object, name)) = self.attribute_in(value) {
            let is_null = |(state, instance): &(&State, Instance)| {
                state.attribute(instance, &name).is_some_and(|recorded| recorded.get() == "null")
            };
            let (top, block) = self.recorded_as(top, &object);
            return objects_of(top, &block).iter().any(is_null);
        }
        match &self.terms[value] {
            Term::Null => true,
            Term::Convert(_, inner) | Term::Sensitive(inner) => self.may_be_null(top, *inner),
            Term::Origin(name) => {
                let module = self.joint.as_ref().map_or(top.module(), |joint| joint.source.module());
                let default = name.strip_prefix("var.").and_then(|name| module.variable(name)?.default());
                default.is_some_and(|default| default.expr.kind == ExprKind::Null)
            }
            Term::Apply(name, arguments) => match name.as_str() {
                "one" => true,
                CHOOSE | "lookup" => arguments.iter().skip(1).any(|&it| self.may_be_null(top, it)),
                "try" => arguments.iter().any(|&it| self.may_be_null(top, it)),
                _ => false,
            },
            _ => false,
        }
    }
}

/// No schema is read. A recent Terraform marks in the state what the schema marks, and otherwise the name tells.
fn is_marked_by_schema(top: Node<'_>, block: &Address, name: Option<&str>) -> bool {
    let kind = block.resource.as_ref().map_or("", |addr| addr.kind.as_str());
    let recorded = objects_of(top, block);
    let is_recent = |state: &State| state.engine_version.is_some_and(|it| (it.major, it.minor) >= (1, 10));
    let is_complete = recorded.iter().any(|(state, _)| is_recent(state) && state.flavor() != Some(Flavor::OpenTofu));
    let is_marked = |name: &str| {
        recorded.iter().any(|(_, instance)| instance.is_sensitive(name))
            || (!is_complete && secrets::is_secret_attribute(kind, name))
    };
    match (name, recorded.first()) {
        (Some(name), _) => is_marked(name),
        (None, Some((state, instance))) => state.attribute_names(instance).iter().any(|name| is_marked(name)),
        (None, None) => false,
    }
}

/// The objects that `block` has in the states that were read.
fn objects_of<'n>(top: Node<'n>, block: &Address) -> Vec<(&'n State, Instance)> {
    let kind = block.resource.as_ref().map(|addr| &addr.kind);
    let pending = Moves::of(top);
    let mut found = Vec::new();
    for (state, resource) in top.root().resources().filter(|(_, it)| Some(&it.addr.kind) == kind) {
        for instance in state.instances(resource) {
            let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), instance.key.clone());
            if pending.follow(&address).without_keys() == *block {
                found.push((state, instance));
            }
        }
    }
    found
}
