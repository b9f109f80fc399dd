//! Values as HCL, and to and from JSON.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Members, Number, Value, convert};
use crate::config::Type;
use crate::syntax::{member_name, quote};

impl Value {
    /// HCL on one line that has exactly this value, with its type and marks: `toset(["a"])`, `tostring(null)`.
    ///
    /// `None` if part of it is unknown, or nothing can be written that has its type.
    pub fn to_hcl(&self) -> Option<String> {
        match self {
            Self::Marked(marks, _) if marks.ephemeral => None,
            Self::Marked(_, inner) => Some(format!("sensitive({})", inner.to_hcl()?)),
            Self::Null(Type::Any) => self.to_literal(),
            Self::Null(kind) if kind.is_primitive() => Some(format!("to{}(null)", kind.keyword())),
            Self::Null(kind) => Some(format!("(true ? null : {})", example(kind)?.to_hcl()?)),
            Self::List(..) | Self::Set(..) | Self::Map(..) => self.collection_as_hcl(),
            _ => self.written(Self::to_hcl),
        }
    }

    /// HCL on one line that converts to this value where its type is asked for. Marks are left out.
    pub fn to_literal(&self) -> Option<String> {
        self.unmarked().written(Self::to_literal)
    }

    fn collection_as_hcl(&self) -> Option<String> {
        let kind = self.kind();
        let function = format!("to{}", kind.keyword());
        let is_empty = self.children().next().is_none();
        let written = format!("{function}({})", self.written(Self::to_hcl)?);
        match self {
            Self::List(element, _) | Self::Set(element, _) | Self::Map(element, _)
                if is_empty && *element != Type::Any =>
            {
                Some(format!("(true ? {} : {})", self.to_literal()?, example(&kind)?.to_hcl()?))
            }
            _ => Some(written),
        }
    }

    fn written(&self, part: fn(&Self) -> Option<String>) -> Option<String> {
        match self {
            Self::Unknown(_) | Self::Sketch(_) | Self::Symbol(_) | Self::Marked(..) => None,
            Self::Null(_) => Some("null".to_owned()),
            Self::Bool(flag) => Some(flag.to_string()),
            Self::Number(number) => Some(number.to_string()),
            Self::String(text) => Some(quote(text)),
            Self::Tuple(elements) | Self::List(_, elements) | Self::Set(_, elements) => {
                Some(format!("[{}]", elements.iter().map(part).collect::<Option<Vec<_>>>()?.join(", ")))
            }
            Self::Object(members) | Self::Map(_, members) if members.is_empty() => Some("{}".to_owned()),
            Self::Object(members) | Self::Map(_, members) => {
                let members =
                    members.iter().map(|(key, value)| Some(format!("{} = {}", member_name(key), part(value)?)));
                Some(format!("{{ {} }}", members.collect::<Option<Vec<_>>>()?.join(", ")))
            }
        }
    }

    /// As `jsonencode` writes it. Marks are left out.
    pub fn to_json(&self) -> Option<String> {
        match self.unmarked() {
            Self::String(text) => Some(json_string(text)),
            Self::Tuple(elements) | Self::List(_, elements) | Self::Set(_, elements) => {
                Some(format!("[{}]", elements.iter().map(Self::to_json).collect::<Option<Vec<_>>>()?.join(",")))
            }
            Self::Object(members) | Self::Map(_, members) => {
                let members =
                    members.iter().map(|(key, value)| Some(format!("{}:{}", json_string(key), value.to_json()?)));
                Some(format!("{{{}}}", members.collect::<Option<Vec<_>>>()?.join(",")))
            }
            other => other.to_literal(),
        }
    }

    /// As `jsondecode` reads it: with tuples and objects, and every digit of a number.
    pub fn from_json(text: &str) -> Option<Self> {
        read_json(serde_json::from_str(text).ok()?, 0)
    }
}

/// Some value of this type.
fn example(kind: &Type) -> Option<Value> {
    let value = match kind {
        Type::Any => Value::NULL,
        Type::String => Value::string(""),
        Type::Number => Value::count(0),
        Type::Bool => Value::Bool(false),
        Type::List(element) | Type::Set(element) => Value::tuple([example(element)?]),
        Type::Map(element) => Value::object([("key", example(element)?)]),
        Type::Tuple(elements) => Value::Tuple(elements.iter().map(example).collect::<Option<_>>()?),
        Type::Object(fields) => {
            let members = fields.iter().map(|field| Some((field.name.clone(), example(&field.kind)?)));
            Value::object(members.collect::<Option<Members>>()?)
        }
        Type::Other(_) => return None,
    };
    convert(&value, kind).ok()
}

/// The engines also escape what would mean something in HTML or JavaScript.
fn json_string(text: &str) -> String {
    let mut escaped = String::new();
    for character in serde_json::Value::from(text).to_string().chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn read_json(raw: &RawValue, depth: usize) -> Option<Value> {
    const MAX_DEPTH: usize = 64;
    let text = raw.get();
    match text.bytes().next()? {
        _ if depth > MAX_DEPTH => None,
        b'n' => Some(Value::NULL),
        b't' | b'f' => Some(Value::Bool(text == "true")),
        b'"' => Some(Value::string(serde_json::from_str::<String>(text).ok()?)),
        b'[' => {
            let elements: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            Some(Value::Tuple(elements.into_iter().map(|raw| read_json(raw, depth + 1)).collect::<Option<_>>()?))
        }
        b'{' => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
            let members = members.into_iter().map(|(key, raw)| Some((key, read_json(raw, depth + 1)?)));
            Some(Value::object(members.collect::<Option<Vec<_>>>()?))
        }
        _ => Number::parse(text).map(Value::Number),
    }
}
