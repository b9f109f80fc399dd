//! Values, as the protocol carries them: msgpack, with the types left to the schema.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rmpv::Value as Packed;

use super::messages::{AttributePath, DynamicValue};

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

    /// What a path leads to, or null.
    pub fn at(&self, path: &AttributePath) -> &Self {
        let mut value = self;
        for step in &path.steps {
            value = match (value, step.name.as_ref().or(step.key.as_ref()), step.index) {
                (Self::Unknown, _, _) => break,
                (_, Some(name), _) => value.member(name),
                (_, None, Some(index)) => value.items().get(index as usize).unwrap_or(&Self::Null),
                // The protocol cannot name an element of a set.
                (_, None, None) => break,
            };
        }
        value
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
