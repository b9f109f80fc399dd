//! The keys of a block with `count` or `for_each`.

use super::{Found, Marks, NoValue, Outcome, Selector, Value, value};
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

/// How the instances of a block are held: in a tuple, or in an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Counted,
    Keyed,
}

impl Shape {
    /// By the keys that a state has, and where it has none by the way that `path` reads them.
    pub fn of(keys: &[InstanceKey], path: &[Selector]) -> Outcome<Self> {
        match (keys.first(), path.first()) {
            (Some(InstanceKey::Index(_)), _) | (None, Some(Selector::Splat)) => Ok(Self::Counted),
            (Some(_), _) | (None, Some(Selector::Index(_))) => Ok(Self::Keyed),
            (None, _) => Err(NoValue::Unknown),
        }
    }
}

/// The instance that `path` picks among the sorted `keys`, or else all of them. `read` gets what `path` asks of each.
pub(super) fn among(
    keys: &[InstanceKey],
    shape: Shape,
    path: &[Selector],
    read: impl Fn(&InstanceKey, &[Selector]) -> Value,
) -> Outcome<Found> {
    let picked = match (path.first(), shape) {
        (Some(Selector::Index(key)), _) if key.marks() != Marks::NONE => return Err(NoValue::Unknown),
        (Some(Selector::Index(key)), Shape::Counted) => {
            InstanceKey::Index(key.integer()?.try_into().or(Err(NoValue::Error))?)
        }
        (Some(Selector::Index(key)), Shape::Keyed) => InstanceKey::Name(key.text()?),
        (Some(Selector::Attribute(name)), Shape::Keyed) => InstanceKey::Name(name.clone()),
        (Some(Selector::Attribute(_)), Shape::Counted) => return Err(NoValue::Unknown),
        (Some(Selector::Splat) | None, Shape::Keyed) => {
            let members = keys.iter().filter_map(|key| Some((key.as_name()?, read(key, &[]))));
            return Ok(Found { value: Value::object(members), used: 0 });
        }
        (Some(Selector::Splat) | None, Shape::Counted) => {
            if !keys.iter().cloned().eq((0..keys.len() as u64).map(InstanceKey::Index)) {
                return Err(NoValue::Unknown);
            }
            let rest = path.get(1..).unwrap_or_default();
            return Ok(Found { value: Value::tuple(keys.iter().map(|key| read(key, rest))), used: 0 });
        }
    };
    match keys.binary_search(&picked) {
        Ok(_) => Ok(Found { value: read(&picked, &path[1..]), used: 1 }),
        Err(_) => Err(NoValue::Error),
    }
}
