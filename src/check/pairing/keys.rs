//! The keys that the lost objects suggest for a new block whose keys the files leave open.

use super::super::conditions::is_implied;
use super::super::diff::{Diff, Loss, keys, keys_mut};
use crate::addr::{Address, InstanceKey};
use crate::catalogue::identity::{Role, role};
use crate::eval::concrete::{Operator, Value};
use crate::eval::expansion::{ANY_NAME, Comparison, Object, repetition_of};

/// Each object that would be created. One whose key is not known gives way to those that the lost objects suggest.
pub fn candidates<'p>(
    diff: &Diff<'_, 'p>,
    losses: &[Loss<'p>],
    is_wanted: impl Fn(&Object<'p>) -> bool,
) -> Vec<Object<'p>> {
    let comparison = diff.comparison();
    let mut found = Vec::new();
    for new in diff.created.iter().filter(|new| is_wanted(new)) {
        let mut addresses = Vec::new();
        if new.address.has_unknown_key() {
            for loss in losses.iter().filter(|loss| !loss.deployed.old.has_unknown_key()) {
                let by_state =
                    || with_the_same_keys(&comparison, loss, new).or_else(|| with_recorded_key(diff, loss, new));
                addresses.extend(if loss.deployed.is_in_a_state() {
                    by_state()
                } else {
                    with_key_in_name(diff, loss, new)
                });
            }
        }
        addresses.sort();
        addresses.dedup();
        if addresses.is_empty() || losses.iter().any(|loss| loss.deployed.old.has_unknown_key()) {
            found.push(new.clone());
        }
        found.extend(addresses.iter().filter_map(|address| diff.new.find(address).declared()));
    }
    found
}

/// What decided the old keys decides the new ones.
fn with_the_same_keys<'p>(comparison: &Comparison<'_>, loss: &Loss<'p>, new: &Object<'p>) -> Option<Address> {
    let old = loss.deployed.conditions();
    if !new.conditions().iter().all(|condition| is_implied(comparison, condition, &old)) {
        return None;
    }
    let mut known: Vec<_> = keys(&loss.deployed.old).filter(|key| key.is_some()).collect();
    let mut address = new.address.clone();
    let open: Vec<_> = keys_mut(&mut address).filter(|key| matches!(key, Some(InstanceKey::Unknown(_)))).collect();
    for key in open.into_iter().rev() {
        *key = known.pop().filter(|own| repetition_of(own) == repetition_of(key))?.clone();
    }
    Some(address)
}

/// With `name = "app-${each.key}"`, an object named `app-web` has the key `web`.
fn with_recorded_key<'p>(diff: &Diff<'_, 'p>, loss: &Loss<'p>, new: &Object<'p>) -> Option<Address> {
    // Another workspace could give the same index another key.
    if !diff.new.top.root().has_read_every_state() {
        return None;
    }
    let arguments = diff.new.arguments(new);
    let key = loss.deployed.recorded().into_iter().find_map(|(name, text)| key_in(arguments.get(&name)?, &text))?;
    with_key(new, key)
}

/// The same by the name that the base gives it. A name that is only the key would fit any object.
fn with_key_in_name<'p>(diff: &Diff<'_, 'p>, loss: &Loss<'p>, new: &Object<'p>) -> Option<Address> {
    let old = loss.deployed.object.as_ref().filter(|old| old.kind() == new.kind())?;
    let (were, are) = (diff.old.arguments(old), diff.new.arguments(new));
    let is_a_pattern = |value: &Value| matches!(value.as_operation(), Some((Operator::Text, _)));
    let mut names = are.iter().filter(|(name, value)| role(new.kind(), name) == Role::Name && is_a_pattern(value));
    with_key(new, names.find_map(|(name, written)| key_in(written, were.get(name)?.as_str()?))?)
}

fn with_key(new: &Object<'_>, key: InstanceKey) -> Option<Address> {
    let mut address = new.address.clone();
    *keys_mut(&mut address).find(|key| **key == Some(ANY_NAME))? = Some(key);
    (!address.has_unknown_key()).then_some(address)
}

fn key_in(written: &Value, text: &str) -> Option<InstanceKey> {
    let pieces = match written.as_operation()? {
        (Operator::Text, pieces) => pieces,
        _ => std::slice::from_ref(written),
    };
    let position = pieces.iter().position(|it| matches!(it.as_operation(), Some((Operator::AnyKey(_), _))))?;
    let known = |pieces: &[Value]| pieces.iter().map(Value::as_str).collect::<Option<String>>();
    let key = text.strip_prefix(&known(&pieces[..position])?)?.strip_suffix(&known(&pieces[position + 1..])?)?;
    Some(InstanceKey::string(key))
}
