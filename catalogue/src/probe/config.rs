//! Builds and edits the configurations that are probed.

use std::collections::BTreeMap;

use crate::catalogue::{Field, Nested, Nesting, Schema, ValueType};
use crate::protocol::value::Value;
pub use crate::protocol::value::{absent, nest, objects, written, written_field};

/// The names of nested blocks, each standing for the first such block.
pub type Path = Vec<String>;

pub fn child(path: &[String], name: &str) -> Path {
    [path, &[name.to_owned()]].concat()
}

/// The value of the field at `path`, or null.
pub fn get<'a>(schema: &Schema, object: &'a Value, path: &[String]) -> &'a Value {
    let [name, rest @ ..] = path else { return object };
    let value = object.member(name);
    if rest.is_empty() {
        return value;
    }
    let Some(nested) = schema.fields.get(name).and_then(Field::nested) else { return &Value::Null };
    objects(nested, value).first().map_or(&Value::Null, |first| get(&nested.schema, first, rest))
}

/// The configuration with another value for the field at `path`. The blocks on the way must be there.
pub fn with(schema: &Schema, object: &Value, path: &[String], value: Value) -> Value {
    let mut changed = object.clone();
    put(schema, &mut changed, path, value);
    changed
}

pub fn put(schema: &Schema, object: &mut Value, path: &[String], value: Value) {
    let ([name, rest @ ..], Value::Map(members)) = (path, object) else { return };
    let (Some(field), Some(member)) = (schema.fields.get(name), members.get_mut(name)) else { return };
    let Some(nested) = field.nested().filter(|_| !rest.is_empty()) else {
        *member = value;
        return;
    };
    let first = match (nested.nesting, member) {
        (Nesting::Map, Value::Map(members)) => members.values_mut().next(),
        (_, Value::List(items)) => items.first_mut(),
        (_, single) => Some(single),
    };
    if let Some(first) = first {
        put(&nested.schema, first, rest, value);
    }
}

/// `false`, `0`, `""` or an empty collection.
pub fn zero(value_type: &ValueType) -> Value {
    match value_type {
        ValueType::String => Value::string(""),
        ValueType::Number => Value::Integer(0),
        ValueType::Bool => Value::Bool(false),
        ValueType::List(_) | ValueType::Set(_) => Value::List(Vec::new()),
        ValueType::Map(_) => Value::Map(BTreeMap::new()),
        ValueType::Dynamic | ValueType::Tuple(_) | ValueType::Object(_) => Value::Null,
    }
}

/// What the engine proposes to the provider: the configuration, with what is computed and unset taken from `prior`.
pub fn proposed(schema: &Schema, prior: &Value, config: &Value) -> Value {
    if !matches!(config, Value::Map(_)) {
        return config.clone();
    }
    let mut members = BTreeMap::new();
    for (name, field) in &schema.fields {
        let (prior, config) = (prior.member(name), config.member(name));
        let value = match (field.nested(), config) {
            (_, Value::Null) if field.flags.computed => prior.clone(),
            (None, _) | (_, Value::Null | Value::Unknown) => config.clone(),
            (Some(nested), _) => nest(nested, proposed_objects(nested, prior, config)),
        };
        members.insert(name.clone(), value);
    }
    Value::Map(members)
}

fn proposed_objects(nested: &Nested, prior: &Value, config: &Value) -> Vec<Value> {
    let priors = objects(nested, prior);
    let mut all = Vec::new();
    for (index, config) in objects(nested, config).into_iter().enumerate() {
        // An element of a set has no position. It is one that was there before if nothing in it changes.
        let prior = match nested.nesting {
            Nesting::Set => priors.iter().find(|prior| proposed(&nested.schema, prior, config) == ***prior),
            _ => priors.get(index),
        };
        all.push(proposed(&nested.schema, prior.unwrap_or(&&Value::Null), config));
    }
    all
}
