//! A provider's schema for one type: its arguments, attributes and nested blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::trials::{Effect, Trials};

/// The type of an attribute's value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// Whatever type the value has.
    Dynamic,
    String,
    Number,
    Bool,
    List(Box<ValueType>),
    Set(Box<ValueType>),
    Map(Box<ValueType>),
    Tuple(Vec<ValueType>),
    Object(BTreeMap<String, ValueType>),
}

impl ValueType {
    /// Reads the form that states and schemas have, such as `["list", "string"]`.
    pub fn from_json(json: &serde_json::Value) -> Option<Self> {
        let element = || Self::from_json(&json[1]).map(Box::new);
        Some(match json.as_str().or_else(|| json[0].as_str())? {
            "dynamic" => Self::Dynamic,
            "string" => Self::String,
            "number" => Self::Number,
            "bool" => Self::Bool,
            "list" => Self::List(element()?),
            "set" => Self::Set(element()?),
            "map" => Self::Map(element()?),
            "tuple" => Self::Tuple(json[1].as_array()?.iter().map(Self::from_json).collect::<Option<_>>()?),
            "object" => {
                let mut members = BTreeMap::new();
                for (name, member) in json[1].as_object()? {
                    members.insert(name.clone(), Self::from_json(member)?);
                }
                Self::Object(members)
            }
            _ => return None,
        })
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Dynamic => json!("dynamic"),
            Self::String => json!("string"),
            Self::Number => json!("number"),
            Self::Bool => json!("bool"),
            Self::List(element) => json!(["list", element.to_json()]),
            Self::Set(element) => json!(["set", element.to_json()]),
            Self::Map(element) => json!(["map", element.to_json()]),
            Self::Tuple(items) => json!(["tuple", items.iter().map(Self::to_json).collect::<Vec<_>>()]),
            Self::Object(members) => {
                let members = members.iter().map(|(name, member)| (name.clone(), member.to_json()));
                json!(["object", members.collect::<serde_json::Map<_, _>>()])
            }
        }
    }

    /// The type of one element of a list, set or map.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }
}

/// The body of a resource, a data source or a provider configuration, or of something nested in one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Schema {
    pub fields: BTreeMap<String, Field>,
}

/// An argument, an attribute or a kind of nested block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub shape: Shape,
    pub flags: Flags,
    /// What the real provider planned when this was changed.
    pub trials: Trials,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub deprecated: bool,
    pub write_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Value(ValueType),
    /// Written as blocks: `rule { ... }`.
    Blocks(Nested),
    /// Written as a value, whose attributes have flags of their own: `rule = { ... }`.
    Attributes(Nested),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Nested {
    pub nesting: Nesting,
    pub min_items: u32,
    /// 0 is no limit.
    pub max_items: u32,
    /// Shared, since some types repeat one block in tens of thousands of places.
    pub schema: Arc<Schema>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nesting {
    Single,
    /// A single block that is never null.
    Group,
    List,
    Set,
    Map,
}

impl Schema {
    /// The field at a path of names through nested blocks, as in `["root_block_device", "encrypted"]`.
    pub fn field(&self, path: &[&str]) -> Option<&Field> {
        let (name, rest) = path.split_first()?;
        let field = self.fields.get(*name)?;
        if rest.is_empty() { Some(field) } else { field.nested()?.schema.field(rest) }
    }

    /// The type of the whole object.
    pub fn value_type(&self) -> ValueType {
        ValueType::Object(self.fields.iter().map(|(name, field)| (name.clone(), field.value_type())).collect())
    }
}

impl Field {
    pub fn nested(&self) -> Option<&Nested> {
        match &self.shape {
            Shape::Value(_) => None,
            Shape::Blocks(nested) | Shape::Attributes(nested) => Some(nested),
        }
    }

    /// Whether a configuration can set it.
    pub fn is_argument(&self) -> bool {
        self.flags.required || self.flags.optional
    }

    /// Whether this top-level field is one that providers' SDKs add, and that does not reach the object.
    pub fn is_the_sdks(&self, name: &str) -> bool {
        (name == "id" && self.flags.computed) || name == "timeouts"
    }

    /// Whether it is known what changing it does, or for nested blocks what adding one does.
    pub fn is_answered(&self) -> bool {
        let is_changed = self.trials.change.is_some() && !self.ignores_samples();
        is_changed || (self.nested().is_some() && self.trials.set.is_some())
    }

    /// Whether the provider saw no difference between the samples. It may see one between real values.
    pub fn ignores_samples(&self) -> bool {
        self.trials.change == Some(Effect::NoChange) && !self.flags.write_only
    }

    /// The type of what a reference to it gives.
    pub fn value_type(&self) -> ValueType {
        let nested = match &self.shape {
            Shape::Value(value_type) => return value_type.clone(),
            Shape::Blocks(nested) | Shape::Attributes(nested) => nested,
        };
        let object = nested.schema.value_type();
        match nested.nesting {
            Nesting::Single | Nesting::Group => object,
            Nesting::List => ValueType::List(Box::new(object)),
            Nesting::Set => ValueType::Set(Box::new(object)),
            Nesting::Map => ValueType::Map(Box::new(object)),
        }
    }

    /// Whether it, or anything nested in it, is sensitive.
    pub fn has_sensitive_part(&self) -> bool {
        self.flags.sensitive
            || self.nested().is_some_and(|nested| nested.schema.fields.values().any(Self::has_sensitive_part))
    }
}
