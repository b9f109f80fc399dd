//! Values as the engines have them, with their types and marks.

use std::collections::BTreeMap;
use std::ops::BitOr;
use std::rc::Rc;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{NoValue, Number, Outcome, Symbol};
use crate::addr::Name;
use crate::config::{Field, Type};

pub type Members = BTreeMap<Name, Value>;

/// A collection can be known while its elements are not.
///
/// `==` says that two are built alike, and so holds between two unknowns. The engines' `==` is [`super::binary`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// Any value of this type, null included. The type can be [`Type::UNKNOWN`].
    Unknown(Type),
    /// An unknown string, with [`super::HOLE`] for each piece that is not known. Only Terragrunt's files have these.
    Sketch(Name),
    /// An unknown that says what it is made of. Only an [`crate::eval::expansion::Expansion`] has these.
    Symbol(Rc<Symbol>),
    /// The literal `null` has the type [`Type::Any`].
    Null(Type),
    Bool(bool),
    Number(Number),
    /// In Unicode's form NFC: build it with [`Value::string`].
    String(Name),
    Tuple(Rc<[Value]>),
    Object(Rc<Members>),
    /// With the type of its elements, as are a set and a map.
    List(Type, Rc<[Value]>),
    /// Its elements are known, distinct, unmarked and in the engines' order: build it with [`Value::set`].
    Set(Type, Rc<[Value]>),
    Map(Type, Rc<Members>),
    /// Has a mark, and is never directly around another: build it with [`Value::marked`].
    Marked(Marks, Rc<Value>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    pub sensitive: bool,
    pub ephemeral: bool,
}

impl Marks {
    pub const NONE: Self = Self { sensitive: false, ephemeral: false };
    pub const SENSITIVE: Self = Self { sensitive: true, ephemeral: false };
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { sensitive: self.sensitive || other.sensitive, ephemeral: self.ephemeral || other.ephemeral }
    }
}

/// The engines keep every string, and every key, in this form.
pub(super) fn normalized(text: &str) -> Name {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

impl Value {
    pub const UNKNOWN: Self = Self::Unknown(Type::UNKNOWN);
    pub const NULL: Self = Self::Null(Type::Any);

    pub fn string(text: impl AsRef<str>) -> Self {
        Self::String(normalized(text.as_ref()))
    }

    /// A length or an index.
    pub fn count(count: usize) -> Self {
        Self::Number(Number::counted(count as i64))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(elements.into_iter().collect())
    }

    /// The last of repeated keys wins.
    pub fn object(members: impl IntoIterator<Item = (impl AsRef<str>, Self)>) -> Self {
        Self::Object(Rc::new(members.into_iter().map(|(key, value)| (normalized(key.as_ref()), value)).collect()))
    }

    /// A `list(string)`.
    pub fn strings(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::List(Type::String, texts.into_iter().map(Self::string).collect())
    }

    /// A set of elements that all have the type `kind`. It is unknown if its size or its order is.
    pub fn set(kind: Type, elements: impl IntoIterator<Item = Self>) -> Self {
        let (elements, marks) = Self::tuple(elements).stripped();
        let mut elements = elements.elements().unwrap_or_default();
        if !elements.iter().all(Self::is_known) {
            return Self::Unknown(Type::Set(Box::new(kind)));
        }
        elements.sort_by_cached_key(|element| match element {
            Self::Bool(flag) => (*flag, None, None),
            Self::Number(number) => (false, Some(number.clone()), None),
            Self::String(text) => (false, None, Some(text.clone())),
            // Null comes last.
            _ => (true, None, Some(Name::default())),
        });
        elements.dedup();
        // Anything but strings, numbers and bools is in the order of its hash.
        if elements.len() > 1 && !kind.is_primitive() {
            return Self::Unknown(Type::Set(Box::new(kind)));
        }
        Self::Set(kind, elements.into()).marked(marks)
    }

    /// With these marks beside its own.
    pub fn marked(self, marks: Marks) -> Self {
        match self {
            _ if marks == Marks::NONE => self,
            Self::Marked(own, inner) => Self::Marked(own | marks, inner),
            _ => Self::Marked(marks, Rc::new(self)),
        }
    }

    /// Its own marks. Its elements can have others.
    pub fn marks(&self) -> Marks {
        if let Self::Marked(marks, _) = self { *marks } else { Marks::NONE }
    }

    /// Without its own marks.
    pub fn unmarked(&self) -> &Self {
        if let Self::Marked(_, inner) = self { inner } else { self }
    }

    /// Every mark, at any depth.
    pub fn all_marks(&self) -> Marks {
        self.children().fold(self.marks(), |marks, child| marks | child.all_marks())
    }

    /// Without any mark at any depth, and the marks that it had.
    pub fn stripped(&self) -> (Self, Marks) {
        let marks = self.all_marks();
        if marks == Marks::NONE {
            return (self.clone(), marks);
        }
        let all = |elements: &[Self]| elements.iter().map(|element| element.stripped().0).collect();
        let each = |members: &Members| members.iter().map(|(key, value)| (key.clone(), value.stripped().0)).collect();
        let bare = match self.unmarked() {
            Self::Tuple(elements) => Self::Tuple(all(elements)),
            Self::List(kind, elements) => Self::List(kind.clone(), all(elements)),
            Self::Object(members) => Self::Object(Rc::new(each(members))),
            Self::Map(kind, members) => Self::Map(kind.clone(), Rc::new(each(members))),
            other => other.clone(),
        };
        (bare, marks)
    }

    /// Its type, which has [`Type::UNKNOWN`] wherever that is not known.
    pub fn kind(&self) -> Type {
        match self {
            Self::Unknown(kind) if !kind.is_exact() => Type::UNKNOWN,
            Self::Unknown(kind) | Self::Null(kind) => kind.clone(),
            Self::Symbol(symbol) => symbol.kind(),
            Self::Bool(_) => Type::Bool,
            Self::Number(_) => Type::Number,
            Self::String(_) | Self::Sketch(_) => Type::String,
            Self::Tuple(elements) => Type::Tuple(elements.iter().map(Self::kind).collect()),
            Self::Object(members) => {
                Type::Object(members.iter().map(|(name, value)| Field::required(name, value.kind())).collect())
            }
            Self::List(kind, _) => Type::List(Box::new(kind.clone())),
            Self::Set(kind, _) => Type::Set(Box::new(kind.clone())),
            Self::Map(kind, _) => Type::Map(Box::new(kind.clone())),
            Self::Marked(_, inner) => inner.kind(),
        }
    }

    /// Not even its shape is known.
    pub fn is_unknown(&self) -> bool {
        matches!(self.unmarked(), Self::Unknown(_) | Self::Sketch(_) | Self::Symbol(_))
    }

    /// All of it is known.
    pub fn is_known(&self) -> bool {
        !self.is_unknown() && self.children().all(Self::is_known)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.unmarked(), Self::Null(_))
    }

    /// The elements of a tuple, a list or a set, whatever its marks.
    pub fn as_sequence(&self) -> Option<&[Self]> {
        match self.unmarked() {
            Self::Tuple(elements) | Self::List(_, elements) | Self::Set(_, elements) => Some(elements),
            _ => None,
        }
    }

    /// The members of an object or a map, whatever its marks.
    pub fn as_members(&self) -> Option<&Members> {
        match self.unmarked() {
            Self::Object(members) | Self::Map(_, members) => Some(members),
            _ => None,
        }
    }

    /// The text of a string, whatever its marks.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self.unmarked() { Some(text) } else { None }
    }

    pub fn member(&self, name: &str) -> Option<&Self> {
        self.as_members()?.get(name)
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let members = self.as_members().into_iter().flat_map(Members::values);
        self.as_sequence().unwrap_or_default().iter().chain(members)
    }

    pub(super) fn elements(&self) -> Outcome<Vec<Self>> {
        self.as_sequence().map(<[Self]>::to_vec).ok_or(NoValue::Unknown)
    }

    /// Each key and element, in the order that `for` takes them.
    pub fn entries(&self) -> Outcome<Vec<(Self, Self)>> {
        match self.unmarked() {
            Self::Tuple(elements) | Self::List(_, elements) => {
                Ok(elements.iter().enumerate().map(|(index, element)| (Self::count(index), element.clone())).collect())
            }
            Self::Set(_, elements) => Ok(elements.iter().map(|element| (element.clone(), element.clone())).collect()),
            Self::Object(members) | Self::Map(_, members) => {
                Ok(members.iter().map(|(key, value)| (Self::String(key.clone()), value.clone())).collect())
            }
            other => Err(other.misused()),
        }
    }

    /// Converted to a string, as a template would write it, whatever its marks.
    pub fn text(&self) -> Outcome<Name> {
        match self.unmarked() {
            Self::String(text) => Ok(text.clone()),
            Self::Number(number) => Ok(number.to_string().into()),
            Self::Bool(flag) => Ok(flag.to_string().into()),
            other => Err(other.misused()),
        }
    }

    /// Converted to a number, whatever its marks.
    pub fn number(&self) -> Outcome<Number> {
        match self.unmarked() {
            Self::Number(number) => Ok(number.clone()),
            Self::String(text) => Number::parse(text).ok_or_else(|| {
                // The engines also read `Inf` and `1p4`.
                let could_be_number = |byte: u8| byte.is_ascii_digit() || b"+-._eEpPIinf".contains(&byte);
                if !text.is_empty() && text.bytes().all(could_be_number) { NoValue::Unknown } else { NoValue::Error }
            }),
            other => Err(other.misused()),
        }
    }

    /// Converted to a bool, whatever its marks.
    pub fn flag(&self) -> Outcome<bool> {
        match self.unmarked() {
            Self::Bool(flag) => Ok(*flag),
            Self::String(text) if text == "true" || text == "1" => Ok(true),
            Self::String(text) if text == "false" || text == "0" => Ok(false),
            other => Err(other.misused()),
        }
    }

    /// Converted to a number that is whole and not huge.
    pub(super) fn integer(&self) -> Outcome<i64> {
        self.number()?.to_i64().ok_or(NoValue::Unknown)
    }

    /// What comes of using this where it does not have the shape that is needed.
    pub(super) fn misused(&self) -> NoValue {
        if self.is_unknown() { NoValue::Unknown } else { NoValue::Error }
    }
}
