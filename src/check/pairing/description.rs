//! What is known of one object, in the form that two are compared in.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::addr::{Address, Name};
use crate::catalogue::identity::{self, Role};
use crate::eval::concrete::{Form, Members, Operator, Value};
use crate::eval::expansion::{Expansion, Object};

/// Among the arguments, this name has what decides keys that are not known.
pub const KEYS: &str = "{instances}";

pub struct Description<'p> {
    pub address: Address,
    /// A resource's type, or a call's source without its version.
    pub kind: Name,
    /// `None` for an object that only a state has.
    pub object: Option<Object<'p>>,
    /// Sorted by name.
    pub arguments: Vec<Argument>,
}

/// `metadata.name` and the like count as arguments of their own.
pub struct Argument {
    pub name: Name,
    pub role: Role,
    pub value: Value,
    pub made_of: Parts,
    /// It is a flag, a number or nothing at all, which unrelated objects share.
    pub is_trivial: bool,
}

/// What a value is made of, in whatever way.
#[derive(Default)]
pub struct Parts {
    /// The words of its text, and the names of inputs and of data sources' types.
    pub words: BTreeSet<Name>,
    pub objects: BTreeSet<Address>,
}

impl Parts {
    fn of(value: &Value) -> Self {
        let mut parts = Self::default();
        let mut seen = FxHashSet::default();
        let mut waiting = vec![value];
        while let Some(value) = waiting.pop() {
            if matches!(value, Value::Symbol(symbol) if !seen.insert(symbol.digest)) {
                continue;
            }
            match value.form() {
                Some(Form::Input(name)) => _ = parts.words.insert(name.clone()),
                Some(Form::Object(address)) => _ = parts.objects.insert(address.clone()),
                // `.id` and `.arn` are two ways to name one object.
                Some(Form::Operation(Operator::Select, operands)) if operands[0].as_object().is_some() => {
                    waiting.push(&operands[0]);
                    continue;
                }
                Some(Form::Operation(Operator::Data(kind), _)) => _ = parts.words.insert(kind.clone()),
                Some(Form::Operation(..)) => {}
                None => {
                    let text = value.text().unwrap_or_default();
                    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
                    parts.words.extend(words.map(Name::from));
                }
            }
            waiting.extend(value.parts());
        }
        parts
    }
}

impl<'p> Description<'p> {
    pub fn of(expansion: &Expansion<'p>, object: &Object<'p>) -> Self {
        Self::new(object.address.clone(), Some(object.clone()), (*expansion.arguments(object)).clone())
    }

    pub fn new(address: Address, object: Option<Object<'p>>, mut members: Members) -> Self {
        for (outer, inner) in identity::NESTED {
            let block = members.get(*outer).map(|it| it.as_sequence().and_then(<[_]>::first).unwrap_or(it));
            if let Some(value) = block.and_then(|block| block.member(inner)).cloned() {
                members.insert(format!("{outer}.{inner}").into(), value);
            }
        }
        if let Some(object) = object.as_ref().filter(|_| address.has_unknown_key()) {
            let deciding = object.conditions().into_iter().filter_map(|it| match it.as_call() {
                Some(("keys" | "count", [collection])) => Some(collection.clone()),
                _ => None,
            });
            members.insert(KEYS.into(), Value::tuple(deciding));
        }
        let kind = address.resource.as_ref().map(|addr| addr.kind.clone());
        let mut arguments = Vec::new();
        for (name, value) in members {
            let made_of = Parts::of(&value);
            let is_flag = |text: Name| matches!(text.as_str(), "true" | "false") || text.parse::<f64>().is_ok();
            let is_trivial =
                (made_of.words.is_empty() && made_of.objects.is_empty()) || value.text().is_ok_and(is_flag);
            arguments.push(Argument { role: identity::role(kind.as_deref(), &name), name, value, made_of, is_trivial });
        }
        let source = || object.as_ref()?.call?.source()?.split('?').next().map(Name::from);
        Self { kind: kind.or_else(source).unwrap_or_default(), address, object, arguments }
    }

    pub fn argument(&self, name: &str) -> Option<&Argument> {
        let position = self.arguments.binary_search_by(|argument| argument.name.as_str().cmp(name)).ok()?;
        Some(&self.arguments[position])
    }
}
