//! Type constraints of variables.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::addr::Name;
use crate::catalogue::ValueType;
use crate::syntax::{self, Expr, ExprKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// No constraint, and so no conversion.
    Any,
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    /// Sorted by name.
    Object(Arc<[Field]>),
    /// A constraint that was not understood, by its text.
    Other(String),
}

/// Real objects nest hundreds of attributes, and their own names tell nearly all of them apart.
impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Any | Self::String | Self::Number | Self::Bool => {}
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.hash(state),
            Self::Tuple(items) => items.hash(state),
            Self::Object(fields) => fields.iter().for_each(|field| field.name.hash(state)),
            Self::Other(text) => text.hash(state),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Name,
    pub kind: Type,
    /// For `optional()`: the default as HCL, which is `null` when none is given.
    pub default: Option<String>,
}

impl Type {
    /// As part of a value's type: not known. There [`Type::Any`] is the type of the literal `null`.
    pub const UNKNOWN: Self = Self::Other(String::new());

    pub fn read(expr: &Expr) -> Self {
        Self::understand(expr).unwrap_or_else(|| Self::Other(syntax::print(expr, &mut |_| None)))
    }

    fn understand(expr: &Expr) -> Option<Self> {
        Some(match &expr.unwrapped().kind {
            ExprKind::Variable(name) | ExprKind::String(name) => match name.as_str() {
                "any" => Self::Any,
                "string" => Self::String,
                "number" => Self::Number,
                "bool" => Self::Bool,
                "list" => Self::List(Box::new(Self::Any)),
                "map" => Self::Map(Box::new(Self::Any)),
                _ => return None,
            },
            ExprKind::Call(call) => match (call.name.as_str(), &call.arguments[..]) {
                ("list", [element]) => Self::List(Box::new(Self::understand(element)?)),
                ("set", [element]) => Self::Set(Box::new(Self::understand(element)?)),
                ("map", [element]) => Self::Map(Box::new(Self::understand(element)?)),
                ("tuple", [Expr { kind: ExprKind::Tuple(items), .. }]) => {
                    Self::Tuple(items.iter().map(Self::understand).collect::<Option<_>>()?)
                }
                ("object", [Expr { kind: ExprKind::Object(members), .. }]) => {
                    let fields = members.iter().map(|member| Field::read(member.key.as_str()?, &member.value));
                    let mut fields = fields.collect::<Option<Vec<_>>>()?;
                    fields.sort_by(|a, b| a.name.cmp(&b.name));
                    Self::Object(fields.into())
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Reads the form that states and schemas have, such as `["list", "string"]`.
    pub fn from_json(json: &serde_json::Value) -> Option<Self> {
        ValueType::from_json(json).as_ref().map(Self::from)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        match self {
            Self::Object(fields) => fields.iter().find(|field| field.name == name),
            _ => None,
        }
    }

    /// The type of what an index or the attribute `name` selects from a value of this type.
    pub fn select(&self, name: Option<&str>) -> Self {
        match self {
            Self::List(element) | Self::Map(element) => (**element).clone(),
            _ => name.and_then(|name| self.field(name)).map_or(Self::Any, |field| field.kind.clone()),
        }
    }

    /// The type of the elements of a list, a set or a map.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The same kind of collection, with other elements.
    pub fn of_element(&self, element: Self) -> Self {
        match self {
            Self::List(_) => Self::List(Box::new(element)),
            Self::Set(_) => Self::Set(Box::new(element)),
            Self::Map(_) => Self::Map(Box::new(element)),
            _ => self.clone(),
        }
    }

    /// Whether it is an object, or a collection of those at any depth.
    pub fn has_objects(&self) -> bool {
        matches!(self, Self::Object(_)) || self.element().is_some_and(Self::has_objects)
    }

    /// An object type with no `any` in it, so that each element of a collection converts by itself.
    pub fn is_exact_object(&self) -> bool {
        matches!(self, Self::Object(_)) && self.is_exact()
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    /// The word that a constraint of this type starts with.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Any | Self::Other(_) => "any",
            Self::String => "string",
            Self::Number => "number",
            Self::Bool => "bool",
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Object(_) => "object",
        }
    }

    /// The type of a value that was converted to this constraint.
    pub fn without_optionals(&self) -> Self {
        match self {
            Self::List(element) => Self::List(Box::new(element.without_optionals())),
            Self::Set(element) => Self::Set(Box::new(element.without_optionals())),
            Self::Map(element) => Self::Map(Box::new(element.without_optionals())),
            Self::Tuple(items) => Self::Tuple(items.iter().map(Self::without_optionals).collect()),
            Self::Object(fields) => {
                Self::Object(fields.iter().map(|it| Field::required(&it.name, it.kind.without_optionals())).collect())
            }
            other => other.clone(),
        }
    }

    /// Every part of it was understood.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Other(_) => false,
            Self::Any | Self::String | Self::Number | Self::Bool => true,
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.is_known(),
            Self::Tuple(items) => items.iter().all(Self::is_known),
            Self::Object(fields) => fields.iter().all(|field| field.kind.is_known()),
        }
    }

    /// It has no `any` in it, so that it is the type of every value that is converted to it.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::Any | Self::Other(_) => false,
            Self::String | Self::Number | Self::Bool => true,
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.is_exact(),
            Self::Tuple(items) => items.iter().all(Self::is_exact),
            Self::Object(fields) => fields.iter().all(|field| field.kind.is_exact()),
        }
    }

    /// Whether converting to it does nothing that a reader who wants strings would not do anyway.
    pub fn only_makes_strings(&self) -> bool {
        match self {
            Self::Any | Self::String => true,
            Self::List(element) | Self::Map(element) => element.only_makes_strings(),
            _ => false,
        }
    }
}

impl From<&ValueType> for Type {
    fn from(value_type: &ValueType) -> Self {
        match value_type {
            ValueType::Dynamic => Self::Any,
            ValueType::String => Self::String,
            ValueType::Number => Self::Number,
            ValueType::Bool => Self::Bool,
            ValueType::List(element) => Self::List(Box::new(Self::from(&**element))),
            ValueType::Set(element) => Self::Set(Box::new(Self::from(&**element))),
            ValueType::Map(element) => Self::Map(Box::new(Self::from(&**element))),
            ValueType::Tuple(items) => Self::Tuple(items.iter().map(Self::from).collect()),
            ValueType::Object(members) => {
                Self::Object(members.iter().map(|(name, member)| Field::required(name, member.into())).collect())
            }
        }
    }
}

/// As a constraint, without any `optional()`.
impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => write!(f, "{}({element})", self.keyword()),
            Self::Tuple(items) => {
                write!(f, "tuple([{}])", Vec::from_iter(items.iter().map(Self::to_string)).join(", "))
            }
            Self::Object(fields) => {
                let members = fields.iter().map(|it| format!("{} = {}", crate::syntax::member_name(&it.name), it.kind));
                write!(f, "object({{ {} }})", Vec::from_iter(members).join(", "))
            }
            _ => f.write_str(self.keyword()),
        }
    }
}

impl Field {
    pub fn required(name: &str, kind: Type) -> Self {
        Self { name: name.into(), kind, default: None }
    }

    /// Whether a default takes the place of null.
    pub fn has_fallback(&self) -> bool {
        self.default.as_deref().is_some_and(|default| default != "null")
    }

    fn read(name: &str, kind: &Expr) -> Option<Self> {
        let (kind, default) = match kind.as_call("optional") {
            Some([kind]) => (kind, Some("null".to_owned())),
            Some([kind, default]) => (kind, Some(syntax::print(default, &mut |_| None))),
            _ => (kind, None),
        };
        Some(Self { name: name.into(), kind: Type::understand(kind)?, default })
    }
}
