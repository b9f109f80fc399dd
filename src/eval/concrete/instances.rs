//! The keys of a call with `count` or `for_each`.

use std::fmt;

use super::{MAX_SIZE, Value, value};
use crate::addr::Name;
use crate::model::Node;
use crate::syntax::quote;

/// Shown as an HCL literal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Index(usize),
    Name(Name),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(f),
            Self::Name(name) => f.write_str(&quote(name)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instances {
    pub keys: Vec<Key>,
    /// `each.value` is the key.
    pub is_set: bool,
}

/// `None` unless `node` repeats its call of that name over keys that are the same in every workspace.
pub fn instances(node: Node<'_>, call: &str) -> Option<Instances> {
    let (call, _) = node.call(call)?;
    let collection = value(node, call.repetition()?.expr);
    let keys = match (&collection, call.block.value("for_each")) {
        (Value::Set(items), Some(_)) => items.iter().cloned().map(Key::Name).collect(),
        (Value::Map(members), Some(_)) => members.keys().cloned().map(Key::Name).collect(),
        (_, Some(_)) => return None,
        (count, None) => {
            (0..usize::try_from(count.number()?).ok().filter(|it| *it <= MAX_SIZE)?).map(Key::Index).collect()
        }
    };
    Some(Instances { keys, is_set: matches!(collection, Value::Set(_)) })
}
