//! The last value of an expression. A state holds no child outputs, so it is worked out from resources' attributes.
//!
//! Only an attribute that is surely no secret is ever read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::instances::{Shape, among};
use super::{Found, Marks, Modules, NoValue, Outcome, Selector, Value, convert};
use crate::addr::{InstanceKey, Mode, ModuleInstance, Name, ResourceAddr};
use crate::catalogue::KnownType;
use crate::catalogue::attributes::is_never_secret;
use crate::config::Type;
use crate::model::Node;
use crate::state::{Instance, State};
use crate::syntax::Expr;

/// The attributes that the installed providers' schemas show as not sensitive, each after its resource's mode and type.
pub type PublicAttributes = BTreeMap<(Mode, Name, Name), Type>;

/// Why a state does not give a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Sensitive(String),
    /// An attribute that no schema has shown to be public.
    MaybeSecret(String),
    Absent(String),
    Other(String),
}

impl Gap {
    pub fn wants_schema(&self) -> bool {
        matches!(self, Self::MaybeSecret(_))
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sensitive(what) => write!(f, "{what} is sensitive"),
            Self::MaybeSecret(what) => {
                write!(f, "no provider schema shows {what} as a plain value that is not sensitive")
            }
            Self::Absent(what) => write!(f, "the state has no {what}"),
            Self::Other(reason) => f.write_str(reason),
        }
    }
}

/// The value that `expr` had in one instance of `node` when `state` was written. All of it is known, and unmarked.
pub fn recorded(
    state: &State,
    public: &PublicAttributes,
    node: Node<'_>,
    instance: &ModuleInstance,
    expr: &Expr,
) -> Result<Value, Gap> {
    let record = Record { state, public, gaps: RefCell::default() };
    let value = Modules::default().with_record(&record).value_in(node, instance, expr);
    if value.is_known() && value.all_marks() == Marks::NONE {
        return Ok(value);
    }
    let fallback = || match value.is_known() {
        true => Gap::Sensitive("its value".into()),
        false => Gap::Other("only the engine can work out its value".into()),
    };
    Err(record.gaps.into_inner().into_iter().min().unwrap_or_else(fallback))
}

/// One state, as a source of values.
pub(super) struct Record<'a> {
    state: &'a State,
    public: &'a PublicAttributes,
    /// What was asked for and could not be given. The value may be known all the same.
    gaps: RefCell<Vec<Gap>>,
}

impl Record<'_> {
    pub fn note(&self, gap: Gap) {
        self.gaps.borrow_mut().push(gap);
    }

    /// The keys of those instances of `call` in `parent` that have anything in the state.
    pub fn keys(&self, parent: &ModuleInstance, call: &str) -> Vec<InstanceKey> {
        let modules = self.state.resources.iter().map(|resource| &resource.module.0);
        let steps = modules.filter_map(|module| module.strip_prefix(&parent.0[..])?.first());
        let mut keys: Vec<_> = steps.filter(|(name, _)| name == call).filter_map(|(_, key)| key.clone()).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// The resource `addr` of `module`, followed by `path`.
    pub fn resource(
        &self,
        node: Node<'_>,
        module: &ModuleInstance,
        addr: &ResourceAddr,
        path: &[Selector],
    ) -> Outcome<Found> {
        let known = node.known_type(addr);
        let what = module.path().qualify(addr);
        let stored = self.state.resources.iter().filter(|it| it.addr == *addr && *it.module == *module);
        let current = stored.flat_map(|resource| self.state.instances(resource)).filter(|object| !object.deposed);
        let objects: BTreeMap<Option<InstanceKey>, Instance> = current.map(|it| (it.key.clone(), it)).collect();
        if let Some(only) = objects.get(&None) {
            let after_splat = if let [Selector::Splat, rest @ ..] = path { rest } else { path };
            return Ok(Found { value: self.object(addr, known, &what, only, after_splat.first()), used: 0 });
        }
        let keys: Vec<InstanceKey> = objects.keys().flatten().cloned().collect();
        let found = Shape::of(&keys, path).and_then(|shape| {
            among(&keys, shape, path, |key, rest| match objects.get(&Some(key.clone())) {
                Some(object) => self.object(addr, known, &what, object, rest.first()),
                None => Value::UNKNOWN,
            })
        });
        if found.is_err() {
            self.note(Gap::Absent(if keys.is_empty() { what } else { format!("such instance of {what}") }));
        }
        found
    }

    /// An object of the attribute that `wanted` names, or of all of them.
    fn object(
        &self,
        addr: &ResourceAddr,
        known: KnownType,
        what: &str,
        object: &Instance,
        wanted: Option<&Selector>,
    ) -> Value {
        let read = |name: &str| match self.attribute(addr, known, object, name, format!("{what}.{name}")) {
            Ok(value) => value,
            Err(gap) => {
                self.note(gap);
                Value::UNKNOWN
            }
        };
        match wanted.and_then(Selector::name) {
            Some(name) => Value::object([(name, read(name))]),
            // Format 3 spreads a collection over many names.
            None if self.state.format < 4 => Value::UNKNOWN,
            None => {
                Value::object(self.state.attribute_names(object).into_iter().map(|name| (name.clone(), read(&name))))
            }
        }
    }

    fn attribute(
        &self,
        addr: &ResourceAddr,
        known: KnownType,
        object: &Instance,
        name: &str,
        what: String,
    ) -> Result<Value, Gap> {
        let listed = match known.is_sensitive(&[name]) {
            Some(true) => return Err(Gap::Sensitive(what)),
            // A later release may have made it sensitive, so there the installed provider has to say.
            Some(false) if !known.provider().is_newer_than_tables() => {
                known.value_type(&[name]).map(|it| Type::from(&it))
            }
            _ => None,
        };
        let kind = self.public.get(&(addr.mode, addr.kind.clone(), name.into())).or(listed.as_ref());
        if kind.is_none() && !is_never_secret(name) {
            return Err(Gap::MaybeSecret(what));
        }
        // `terraform_data` copies its input to its output, and older engines do not copy the mark.
        let is_copy = addr.kind == "terraform_data" && name == "output";
        let has_hidden_source = is_copy && self.state.attribute(object, "input").is_none();
        let json = match self.state.attribute(object, name) {
            Some(json) if !has_hidden_source => json,
            _ => return Err(Gap::Other(format!("{what} is sensitive, or not in the state"))),
        };
        let value = match kind {
            Some(Type::Any) => with_own_type(json),
            Some(kind) => with_type(json, kind),
            // Only a schema gives the type of a null or a collection.
            None => match Value::from_json(json.get()) {
                Some(value) if value.kind().is_primitive() => Ok(value),
                _ => return Err(Gap::MaybeSecret(what)),
            },
        };
        value.map_err(|_| Gap::Other(format!("only the engine can work out the type of {what}")))
    }
}

fn with_type(json: &RawValue, kind: &Type) -> Outcome {
    if !kind.is_exact() {
        return Err(NoValue::Unknown);
    }
    convert(&Value::from_json(json.get()).ok_or(NoValue::Unknown)?, kind)
}

/// An attribute of no fixed type is stored with its type.
fn with_own_type(json: &RawValue) -> Outcome {
    #[derive(Deserialize)]
    struct Tagged<'a> {
        #[serde(borrow)]
        value: &'a RawValue,
        r#type: serde_json::Value,
    }
    match serde_json::from_str::<Option<Tagged<'_>>>(json.get()) {
        Ok(Some(tagged)) => with_type(tagged.value, &Type::from_json(&tagged.r#type).ok_or(NoValue::Unknown)?),
        Ok(None) => Ok(Value::NULL),
        Err(_) => Err(NoValue::Unknown),
    }
}
