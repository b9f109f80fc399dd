//! What tells the instances of a resource or a module call apart.

use std::fmt;

use super::Name;
use crate::syntax;

/// A `count` index or a `for_each` key. It is shown with its brackets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    Index(u64),
    Name(Name),
    /// Stands for every key of a `count` or `for_each` that the files do not fix. It equals no written key, and is
    /// never parsed. The number tells two such keys apart.
    Unknown(u32),
}

impl InstanceKey {
    pub fn string(key: &str) -> Self {
        Self::Name(key.into())
    }

    pub fn as_name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            Self::Index(_) | Self::Unknown(_) => None,
        }
    }

    /// As HCL, without the brackets.
    pub fn literal(&self) -> String {
        match self {
            Self::Index(index) => index.to_string(),
            Self::Name(name) => syntax::quote(name),
            Self::Unknown(_) => "*".to_owned(),
        }
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.literal())
    }
}
