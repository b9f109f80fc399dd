//! The keys of a block with `count` or `for_each`.

use super::{Value, value};
use crate::addr::InstanceKey;
use crate::model::Node;

/// More instances than this count as unknown.
const MAX_COUNT: u64 = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instances {
    pub keys: Vec<InstanceKey>,
    /// `each.value` is the key.
    pub is_set: bool,
}

impl Instances {
    /// `None` if the value is unknown, or one that the engines refuse.
    pub fn of_count(count: &Value) -> Option<Self> {
        let count = u64::try_from(count.integer().ok()?).ok()?;
        if count > MAX_COUNT {
            return None;
        }
        Some(Self { keys: (0..count).map(InstanceKey::Index).collect(), is_set: false })
    }

    /// `None` if the keys are unknown, or the value is one that the engines refuse.
    pub fn of_for_each(collection: &Value) -> Option<Self> {
        let keys = match collection {
            Value::Set(_, elements) => elements.iter().map(|it| it.as_str().map(InstanceKey::string)).collect(),
            Value::Object(members) | Value::Map(_, members) => {
                Some(members.keys().cloned().map(InstanceKey::Name).collect())
            }
            _ => None,
        };
        Some(Self { keys: keys?, is_set: matches!(collection, Value::Set(..)) })
    }
}

/// `None` unless `node` repeats its call of that name over keys that are the same in every workspace.
pub fn instances(node: Node<'_>, call: &str) -> Option<Instances> {
    let (call, _) = node.call(call)?;
    match call.block.value("for_each") {
        Some(collection) => Instances::of_for_each(&value(node, collection.expr)),
        None => Instances::of_count(&value(node, call.block.value("count")?.expr)),
    }
}
