//! What a value loses on its way through a root's output and a `terraform_remote_state`: it is no longer sensitive,
//! and if it is null it is not there at all.

use rustc_hash::FxHashMap;

use super::place::Place;
use super::term::{
    ABSENT_IF_NULL, CHOOSE, COUNT, ENABLED, FOR_EACH, SELECT, SPLAT, Term, TermId, UNMARKED, UNTYPED_IF_NULL,
};
use super::{Evaluator, TooDeep};
use crate::addr::{Address, Flavor, Name};
use crate::config::{Type, secrets};
use crate::eval::schema::Schema;
use crate::model::{Node, RootId};
use crate::state::{Instance, State};

/// How much of a value is sensitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    None,
    /// Any of it may be, or none.
    Unknown,
    /// Some of its elements are.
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
        let stored = self.without_marks(top, value)?;
        Ok(if self.may_be_null(top, value) { self.terms.apply(ABSENT_IF_NULL, vec![stored]) } else { stored })
    }

    pub(super) fn without_marks(&mut self, top: Node<'_>, value: TermId) -> Result<TermId, TooDeep> {
        Ok(if self.secrecy(top, value)? == Secrecy::None { value } else { self.terms.apply(UNMARKED, vec![value]) })
    }

    /// A root's output as its state has it: marked as a whole or not at all, and not there if it is null.
    pub fn stored_output(&mut self, top: &Place<'_>, name: &str) -> Result<TermId, TooDeep> {
        let mut value = self.output_value(top, name)?;
        let is_sensitive = matches!(self.terms[value], Term::Sensitive(_));
        loop {
            value = match &self.terms[value] {
                Term::Sensitive(inner) => *inner,
                Term::Convert(_, inner) if self.terms[*inner] == Term::Null => *inner,
                Term::Apply(loss, inner) if loss == UNTYPED_IF_NULL || (loss == UNMARKED && is_sensitive) => inner[0],
                _ => return Ok(if is_sensitive { self.terms.sensitive(value) } else { value }),
            };
        }
    }

    /// The value itself, for a call that gives back what it has lost: `try(STORED, null)` or `sensitive(STORED)`.
    pub(super) fn restored(&mut self, top: Node<'_>, function: &str, arguments: &[TermId]) -> Option<TermId> {
        let first = *arguments.first().filter(|_| self.joint.is_some())?;
        if function == "sensitive" && self.secrecy(top, first) == Ok(Secrecy::Whole) {
            return Some(first);
        }
        let Term::Apply(loss, inner) = self.terms[first].clone() else { return None };
        match (function, loss.as_str(), arguments) {
            ("try", ABSENT_IF_NULL, &[_, null]) if self.terms.is_null(null) => {
                let own = self.terms.type_of(self.terms.operands(inner[0], UNMARKED).map_or(inner[0], |it| it[0]));
                let has_its_type = own.is_exact() && own.without_optionals() == *self.terms.type_of(null);
                Some(if has_its_type { inner[0] } else { self.terms.apply(UNTYPED_IF_NULL, vec![inner[0]]) })
            }
            ("sensitive", UNMARKED, _) => (self.secrecy(top, inner[0]) == Ok(Secrecy::Whole)).then(|| inner[0]),
            ("sensitive", UNTYPED_IF_NULL, _) => {
                let marked = self.restored(top, function, &inner)?;
                Some(self.terms.apply(UNTYPED_IF_NULL, vec![marked]))
            }
            _ => None,
        }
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
            // The marks of a `count` do not reach its instances.
            (Term::Apply(name, parts), _) if matches!(name.as_str(), COUNT | FOR_EACH | ENABLED) => {
                self.secrecy_of(top, parts[1], known)?.min(Secrecy::Part)
            }
            (Term::Apply(name, parts), _) if name == SPLAT => match self.attribute_of_each(parts[0], parts[1]) {
                Some((object, name)) => self.attribute_secrecy(top, &object, Some(&name), known)?.min(Secrecy::Part),
                None => self.secrecy_of(top, parts[0], known)?.min(Secrecy::Unknown),
            },
            _ => {
                let mut most = Secrecy::None;
                for part in term.children() {
                    most = most.max(self.secrecy_of(top, part, known)?);
                }
                match (&term, most) {
                    (_, Secrecy::None) | (Term::Convert(..), Secrecy::Whole) => most,
                    (Term::Convert(Type::Set(_), _), Secrecy::Part) => Secrecy::Whole,
                    (Term::Tuple(_) | Term::Object(_) | Term::Binder(_) | Term::Convert(..), _) => {
                        most.min(Secrecy::Part)
                    }
                    _ if self.has_secret_shape(top, value, known)? => Secrecy::Whole,
                    _ if self.spreads_marks(top, value, known)? => Secrecy::Whole,
                    _ if term.is_for() => most.min(Secrecy::Part),
                    _ => Secrecy::Unknown,
                }
            }
        };
        known.values.insert(value, secrecy);
        Ok(secrecy)
    }

    /// Whether all of `value` is sensitive because an operand is. Not so `try`, or `lookup` with a sensitive default.
    fn spreads_marks(&mut self, top: Node<'_>, value: TermId, known: &mut Known) -> Result<bool, TooDeep> {
        let Term::Apply(name, operands) = self.terms[value].clone() else { return Ok(false) };
        let reads_all =
            self.terms.type_of(value).is_primitive() && !matches!(name.as_str(), "length" | SELECT | CHOOSE);
        let (deciding, least) = match name.as_str() {
            "can" | "try" => return Ok(false),
            _ if reads_all => (&operands[..], Secrecy::Part),
            "merge" | "concat" | SELECT => (&operands[..], Secrecy::Whole),
            _ => (&operands[..operands.len().min(1)], Secrecy::Whole),
        };
        for &operand in deciding {
            if self.secrecy_of(top, operand, known)? >= least {
                return Ok(true);
            }
        }
        // Only newer engines lend the marks of one result to the other.
        let Some(&[_, then, otherwise]) = self.terms.operands(value, CHOOSE) else { return Ok(false) };
        Ok(self.secrecy_of(top, then, known)?.min(self.secrecy_of(top, otherwise, known)?) == Secrecy::Whole)
    }

    /// The object and the name, for `a.b[*].name`.
    fn attribute_of_each(&self, all: TermId, each: TermId) -> Option<(Address, Name)> {
        let Term::Instance(object) = &self.terms[*self.terms.operands(all, COUNT)?.last()?] else { return None };
        let [element, key] = *self.terms.operands(each, SELECT)? else { return None };
        (self.terms.size(element) == 1).then_some((object.clone(), self.terms.as_text(key)?.into()))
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
        let [base, key] = *self.terms.operands(value, SELECT)? else { return None };
        let base = self.terms.operands(base, ENABLED).map_or(base, |parts| parts[1]);
        let Term::Instance(object) = &self.terms[self.terms.instance_behind(base)?] else { return None };
        Some((object.clone(), self.terms.as_text(key)?.into()))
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
            // Only its files show which outputs of a module are sensitive.
            return Ok(Secrecy::Unknown);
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
        let schema = Place::at(home, &address.module).map(|place| Schema::of_resource(place.node, addr));
        if name.is_none() && schema.as_ref().is_some_and(Schema::has_sensitive_attributes) {
            return Ok(Secrecy::Part);
        }
        match schema.zip(name).and_then(|(schema, name)| Some((schema.is_sensitive(name)?, schema.type_of(name)))) {
            Some((false, _)) => return Ok(Secrecy::None),
            Some((true, kind)) => return Ok(if kind.has_objects() { Secrecy::Unknown } else { Secrecy::Whole }),
            None => {}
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

    /// The type that a null has, where the value can have none other.
    pub fn exact_type(&self, value: TermId) -> Option<Type> {
        Some(self.terms.type_of(value).without_optionals()).filter(Type::is_exact)
    }

    /// The type under which a variable gets `value` unchanged from its text. A state shows which attributes are strings.
    pub fn type_as_input(&self, top: Node<'_>, value: TermId) -> Option<Type> {
        self.exact_type(value).or_else(|| {
            let (object, name) = self.attribute_in(value)?;
            let (top, block) = self.recorded_as(top, &object);
            let is_string = |(state, instance): &(&State, &Instance)| {
                state.attribute(instance, &name).is_some_and(|it| state.format > 3 && it.get().starts_with('"'))
            };
            top.objects_of(&block).iter().any(is_string).then_some(Type::String)
        })
    }

    /// Whether neither the files nor the states show that `value`, which is one of the root `top`, is never null.
    pub fn may_be_null(&self, top: Node<'_>, value: TermId) -> bool {
        if self.terms.never_null(value) {
            return false;
        }
        if let Some((object, name)) = self.attribute_in(value) {
            let is_null = |(state, instance): &(&State, &Instance)| state.is_null(instance, &name);
            let (top, block) = self.recorded_as(top, &object);
            let recorded = top.objects_of(&block);
            // A provider gives a value to what it computes.
            let is_computed = self.terms.attribute(&self.terms[value]).is_some_and(|it| it.is_computed);
            return if recorded.is_empty() { !is_computed } else { recorded.iter().any(is_null) };
        }
        match &self.terms[value] {
            Term::Convert(_, inner) | Term::Sensitive(inner) => self.may_be_null(top, *inner),
            Term::Apply(name, arguments) if name == CHOOSE => {
                arguments[1..].iter().any(|&it| self.may_be_null(top, it))
            }
            Term::Apply(name, arguments) if name == "try" => arguments.iter().any(|&it| self.may_be_null(top, it)),
            _ => true,
        }
    }
}

/// Where the schema is not known. A recent Terraform marks in the state what the schema marks, and otherwise the name tells.
fn is_marked_by_schema(top: Node<'_>, block: &Address, name: Option<&str>) -> bool {
    let kind = block.resource.as_ref().map_or("", |addr| addr.kind.as_str());
    let recorded = top.objects_of(block);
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
