//! What an expression in a Terragrunt file comes to, as far as the files alone tell.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

/// Stands in a string for a piece that is not known. It reads as a name wherever it lands in generated HCL.
pub(super) const HOLE: &str = "TFMIGRATE_UNKNOWN";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Value {
    #[default]
    Unknown,
    Flag(bool),
    /// May have holes.
    Text(Rc<str>),
    List(Rc<[Value]>),
    Map(Rc<BTreeMap<String, Value>>),
}

impl Value {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::Text(text.as_ref().into())
    }

    pub fn path(path: &Path) -> Self {
        Self::text(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    pub fn map<K: ToString>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Map(Rc::new(members.into_iter().map(|(key, value)| (key.to_string(), value)).collect()))
    }

    /// The string, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Text(text) if !text.contains(HOLE) => Some(text),
            _ => None,
        }
    }

    /// As a template would show it.
    pub fn shown(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Flag(true) => "true",
            Self::Flag(false) => "false",
            Self::Unknown | Self::List(_) | Self::Map(_) => HOLE,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        self.shown().parse().ok()
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(members) => members.get(key),
            Self::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The keys and values that a `for` goes through.
    pub fn entries(&self) -> Option<Vec<(Self, Self)>> {
        match self {
            Self::Map(members) => Some(members.iter().map(|(key, value)| (Self::text(key), value.clone())).collect()),
            Self::List(items) => Some(
                items.iter().enumerate().map(|(index, item)| (Self::text(index.to_string()), item.clone())).collect(),
            ),
            _ => None,
        }
    }
}
