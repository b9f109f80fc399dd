//! Values, as the protocol carries them: msgpack, with the types left to the schema.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rmpv::Value as Packed;
use serde_json::Value as Json;

use super::messages::DynamicValue;
use crate::catalogue::{Field, Nested, Nesting, Schema, Shape, ValueType};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    /// Known after apply.
    Unknown,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// Also a number that is too large or too exact for the two above.
    String(String),
    /// A list, a set or a tuple.
    List(Vec<Value>),
    /// A map or an object.
    Map(BTreeMap<String, Value>),
    /// Where the schema allows any type: the type as JSON, and the value.
    Typed(Vec<u8>, Box<Value>),
}

impl Value {
    pub fn decode(message: Option<&DynamicValue>) -> Result<Self> {
        match message.map(|message| &message.msgpack[..]) {
            None | Some([]) => Ok(Self::Null),
            Some(mut bytes) => Self::unpack(rmpv::decode::read_value(&mut bytes)?).context("a malformed value"),
        }
    }

    pub fn encode(&self) -> Option<DynamicValue> {
        let mut msgpack = Vec::new();
        rmpv::encode::write_value(&mut msgpack, &self.pack()).ok()?;
        Some(DynamicValue { msgpack, json: Vec::new() })
    }

    fn unpack(packed: Packed) -> Option<Self> {
        Some(match packed {
            Packed::Nil => Self::Null,
            Packed::Ext(..) => Self::Unknown,
            Packed::Boolean(value) => Self::Bool(value),
            Packed::Integer(number) => number.as_i64().map_or_else(|| Self::String(number.to_string()), Self::Integer),
            Packed::F32(number) => Self::Float(number.into()),
            Packed::F64(number) => Self::Float(number),
            Packed::String(text) => Self::String(text.into_str()?),
            Packed::Array(mut items) => match &mut items[..] {
                [Packed::Binary(value_type), _] => {
                    Self::Typed(std::mem::take(value_type), Box::new(Self::unpack(items.pop()?)?))
                }
                _ => Self::List(items.into_iter().map(Self::unpack).collect::<Option<_>>()?),
            },
            Packed::Map(members) => {
                let member = |(key, value): (Packed, Packed)| Some((key.try_into().ok()?, Self::unpack(value)?));
                Self::Map(members.into_iter().map(member).collect::<Option<_>>()?)
            }
            Packed::Binary(_) => return None,
        })
    }

    fn pack(&self) -> Packed {
        match self {
            Self::Null => Packed::Nil,
            Self::Unknown => Packed::Ext(0, vec![0]),
            Self::Bool(value) => (*value).into(),
            Self::Integer(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::String(text) => text.as_str().into(),
            Self::List(items) => Packed::Array(items.iter().map(Self::pack).collect()),
            Self::Map(members) => {
                Packed::Map(members.iter().map(|(key, value)| (key.as_str().into(), value.pack())).collect())
            }
            Self::Typed(value_type, value) => Packed::Array(vec![Packed::Binary(value_type.clone()), value.pack()]),
        }
    }

    pub fn string(text: impl Into<String>) -> Self {
        Self::String(text.into())
    }

    /// The value in a place where the schema allows any type.
    pub fn typed(self, value_type: &ValueType) -> Self {
        Self::Typed(value_type.to_json().to_string().into_bytes(), Box::new(self))
    }

    /// The member of an object or a map, or null.
    pub fn member(&self, name: &str) -> &Self {
        match self {
            Self::Map(members) => members.get(name).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }

    /// The elements of a list, or none.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A string, number or bool as a configuration would convert it to text.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Bool(value) => Some(value.to_string()),
            Self::Integer(number) => Some(number.to_string()),
            Self::Float(number) => Some(number.to_string()),
            Self::String(text) => Some(text.clone()),
            _ => None,
        }
    }
}

/// What the engine sends for a field that is not written.
pub fn absent(field: &Field) -> Value {
    match &field.shape {
        Shape::Blocks(nested) if nested.nesting == Nesting::Group => written(&nested.schema, &Json::Null),
        Shape::Blocks(nested) => nest(nested, Vec::new()),
        Shape::Value(_) | Shape::Attributes(_) => Value::Null,
    }
}

/// The value of a field that holds these objects.
pub fn nest(nested: &Nested, mut objects: Vec<Value>) -> Value {
    match nested.nesting {
        Nesting::Single | Nesting::Group => objects.pop().unwrap_or_default(),
        Nesting::List | Nesting::Set => Value::List(objects),
        Nesting::Map => {
            Value::Map(objects.into_iter().zip(1..).map(|(it, number)| (format!("k{number}"), it)).collect())
        }
    }
}

/// The objects that a field holds.
pub fn objects<'a>(nested: &Nested, value: &'a Value) -> Vec<&'a Value> {
    match (nested.nesting, value) {
        (Nesting::Map, Value::Map(members)) => members.values().collect(),
        (_, Value::Map(_)) => vec![value],
        _ => value.items().iter().collect(),
    }
}

/// The configuration that this JSON stands for, with nested blocks as arrays of objects.
pub fn written(schema: &Schema, json: &Json) -> Value {
    let mut members = BTreeMap::new();
    for (name, field) in &schema.fields {
        members.insert(name.clone(), json.get(name).map_or_else(|| absent(field), |json| written_field(field, json)));
    }
    Value::Map(members)
}

pub fn written_field(field: &Field, json: &Json) -> Value {
    match (field.nested(), json) {
        (Some(nested), Json::Array(blocks)) => {
            nest(nested, blocks.iter().map(|block| written(&nested.schema, block)).collect())
        }
        _ => written_value(&field.value_type(), json),
    }
}

pub fn written_value(value_type: &ValueType, json: &Json) -> Value {
    let element = |json| written_value(value_type.element().unwrap_or(value_type), json);
    match (value_type, json) {
        (_, Json::Null) => Value::Null,
        (_, Json::Bool(value)) => Value::Bool(*value),
        (_, Json::Number(number)) => number.as_i64().map_or_else(|| Value::string(number.to_string()), Value::Integer),
        (_, Json::String(text)) => Value::string(text),
        (ValueType::Tuple(types), Json::Array(items)) => {
            Value::List(types.iter().zip(items).map(|(item_type, item)| written_value(item_type, item)).collect())
        }
        (_, Json::Array(items)) => Value::List(items.iter().map(element).collect()),
        (ValueType::Object(types), _) => {
            Value::Map(types.iter().map(|(name, it)| (name.clone(), written_value(it, &json[name]))).collect())
        }
        (_, Json::Object(members)) => Value::Map(members.iter().map(|(key, it)| (key.clone(), element(it))).collect()),
    }
}
