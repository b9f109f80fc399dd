//! Operators, conditionals and selection, on values that may be symbols.

use crate::catalogue::attributes::is_an_id;
use crate::eval::concrete::{self, NoValue, Operator, Value};

/// What an expression gives where every engine fails on it.
pub fn failure() -> Value {
    failure_on(&[])
}

/// The same, of a function or of what has such a failure in it. The fault may be this evaluator's own, so a failure on
/// other operands is not taken for the same value.
pub(super) fn failure_on(operands: &[Value]) -> Value {
    match operands.iter().find(|operand| is_failure(operand)) {
        Some(failure) => failure.clone(),
        None => Value::result_of("error", operands),
    }
}

pub(super) fn is_failure(value: &Value) -> bool {
    matches!(value.as_call(), Some(("error", _)))
}

/// Whether the concrete evaluator has left no part of it as an unknown that says nothing.
pub(super) fn is_named(value: &Value) -> bool {
    !matches!(value, Value::Unknown(_)) && value.children().all(is_named)
}

pub(super) fn any_key(loops: usize) -> Value {
    Value::operation(Operator::AnyKey(loops), [])
}

/// The element of an unknown collection that has [`any_key`].
pub(super) fn any_element(collection: &Value, loops: usize) -> Value {
    match (collection.as_operation(), collection.as_call()) {
        (_, Some(("toset", _))) => any_key(loops),
        (Some((Operator::For, [.., value])), _) => value.clone(),
        _ => select(collection, &any_key(loops)),
    }
}

pub(super) fn not(operand: &Value) -> Value {
    match (operand.flag(), operand.as_call()) {
        (Ok(flag), _) => Value::Bool(!flag),
        (_, Some(("!", [inner]))) => inner.clone(),
        _ => Value::result_of("!", [operand.clone()]),
    }
}

pub(super) fn and(left: &Value, right: &Value) -> Value {
    match (left.flag(), right.flag()) {
        (Ok(false), _) | (_, Ok(false)) => Value::Bool(false),
        (Ok(true), Ok(true)) => Value::Bool(true),
        (Ok(true), _) => right.clone(),
        (_, Ok(true)) => left.clone(),
        _ if *left == not(right) => Value::Bool(false),
        _ => Value::result_of("&&", [left.clone(), right.clone()]),
    }
}

pub(super) fn or(left: &Value, right: &Value) -> Value {
    match (left.flag(), right.flag()) {
        (Ok(true), _) | (_, Ok(true)) => Value::Bool(true),
        (Ok(false), Ok(false)) => Value::Bool(false),
        (Ok(false), _) => right.clone(),
        (_, Ok(false)) => left.clone(),
        _ if *left == not(right) => Value::Bool(true),
        _ => Value::result_of("||", [left.clone(), right.clone()]),
    }
}

/// The operands of `a && b && c`. `true` has none.
pub fn conjuncts(condition: &Value) -> Vec<&Value> {
    /// Conditions share their parts, so there could be exponentially many.
    const MAX_CONJUNCTS: usize = 64;
    let mut found = Vec::new();
    let mut waiting = vec![condition];
    while let Some(condition) = waiting.pop() {
        match condition.as_call() {
            Some(("&&", operands)) if found.len() < MAX_CONJUNCTS => waiting.extend(operands),
            _ if *condition == Value::Bool(true) => {}
            _ => found.push(condition),
        }
    }
    found
}

pub(super) fn unary(operator: &str, operand: &Value) -> Value {
    match concrete::unary(operator, operand) {
        _ if operator == "!" => not(operand),
        Ok(value) if value.is_known() => value,
        _ => Value::result_of(operator, [operand.clone()]),
    }
}

pub(super) fn binary(operator: &str, left: &Value, right: &Value) -> Value {
    match operator {
        "&&" => return and(left, right),
        "||" => return or(left, right),
        _ if is_failure(left) || is_failure(right) => return failure_on(&[left.clone(), right.clone()]),
        "!=" => return not(&binary("==", left, right)),
        "==" if is_never(left, right) || is_never(right, left) => return Value::Bool(false),
        "==" if *right == Value::Bool(true) && left.is_unknown() => return left.clone(),
        _ => {}
    }
    match concrete::binary(operator, left, right) {
        Ok(value) if value.is_known() => value,
        Err(NoValue::Error) => failure(),
        _ => Value::result_of(operator, [left.clone(), right.clone()]),
    }
}

/// Whether `value` cannot be `other`, which is null or the empty string.
fn is_never(value: &Value, other: &Value) -> bool {
    let is_there = match value.as_operation() {
        Some((Operator::Text, pieces)) => other.is_null() || pieces.iter().any(Value::is_known),
        Some((Operator::Select, [object, name])) => {
            object.as_object().is_some_and(|it| it.resource.is_some()) && name.as_str().is_some_and(is_an_id)
        }
        _ => value.as_object().is_some(),
    };
    is_there && (other.is_null() || other.as_str() == Some(""))
}

pub(super) fn conditional(condition: &Value, then: &Value, otherwise: &Value) -> Value {
    match (condition.flag(), condition.as_call()) {
        (Ok(true), _) => then.clone(),
        (Ok(false), _) => otherwise.clone(),
        _ if then == otherwise => then.clone(),
        _ if is_failure(condition) => condition.clone(),
        (_, Some(("!", [opposite]))) => conditional(opposite, otherwise, then),
        _ if *then == Value::Bool(true) && *otherwise == Value::Bool(false) => condition.clone(),
        _ => Value::operation(Operator::Conditional, [condition.clone(), then.clone(), otherwise.clone()]),
    }
}

/// `collection[key]` or `collection.key`.
///
/// A known key is taken into what only chooses among known values. So `local.sizes[var.env].disk` is made of each
/// environment's `disk` alone, and an edit to another member is no edit to it.
pub(super) fn select(collection: &Value, key: &Value) -> Value {
    select_within(collection, key, MAX_CHOICES)
}

/// How many choices in a row a key is taken into.
const MAX_CHOICES: usize = 6;

fn select_within(collection: &Value, key: &Value, room: usize) -> Value {
    if is_failure(collection) || is_failure(key) {
        return failure_on(&[collection.clone(), key.clone()]);
    }
    let symbol = || Value::operation(Operator::Select, [collection.clone(), key.clone()]);
    if key.is_unknown() || room == 0 {
        return symbol();
    }
    let Some((operator, operands)) = collection.as_operation() else {
        return match concrete::index(collection, key) {
            Ok(element) => element,
            Err(NoValue::Error) => failure(),
            Err(NoValue::Unknown) => symbol(),
        };
    };
    let inner = |value: &Value| select_within(value, key, room - 1);
    let of_each = |choices: &Value| match choices.as_members() {
        Some(members) => Some(Value::object(members.iter().map(|(name, choice)| (name, inner(choice))))),
        None => Some(Value::tuple(choices.as_sequence()?.iter().map(inner))),
    };
    let selected = match (operator, operands) {
        (Operator::Conditional, [condition, then, otherwise]) => {
            Some(conditional(condition, &inner(then), &inner(otherwise)))
        }
        (Operator::Select, [choices, chosen]) => of_each(choices).map(|choices| choose(&choices, chosen)),
        (Operator::Call(name), [choices, chosen, default]) if name == "lookup" => {
            of_each(choices).map(|choices| Value::result_of(name, [choices, chosen.clone(), inner(default)]))
        }
        (Operator::Call(name), maps) if name == "merge" => key.as_str().map(|name| merged_member(maps, name)),
        (Operator::Data(_), [arguments]) => key.as_str().and_then(|name| arguments.member(name)).cloned(),
        _ => None,
    };
    selected.unwrap_or_else(symbol)
}

/// For one of several known choices, as in `local.sizes[var.env]`: the same choice among what `apply` makes of them.
pub(super) fn of_each_choice(value: &Value, apply: impl Fn(&Value) -> Value) -> Option<Value> {
    let (Operator::Select, [choices, key]) = value.as_operation()? else { return None };
    Some(choose(&Value::object(choices.as_members()?.iter().map(|(name, choice)| (name, apply(choice)))), key))
}

/// Where all the choices are one, the key does not matter.
fn choose(choices: &Value, key: &Value) -> Value {
    match choices.children().next() {
        Some(first) if choices.children().all(|choice| choice == first) => first.clone(),
        _ => Value::operation(Operator::Select, [choices.clone(), key.clone()]),
    }
}

fn merged_member(maps: &[Value], name: &str) -> Value {
    let mut sources = Vec::new();
    for map in maps.iter().rev() {
        match map.member(name) {
            Some(member) if sources.is_empty() => return member.clone(),
            Some(member) => {
                sources.push(Value::object([(name, member.clone())]));
                break;
            }
            None if map.is_unknown() => {
                let only_that = |choice: &Value| match choice.as_members() {
                    Some(members) => Value::object(members.get(name).map(|member| (name, member.clone()))),
                    None => choice.clone(),
                };
                sources.push(of_each_choice(map, only_that).unwrap_or_else(|| map.clone()));
            }
            None => {}
        }
    }
    sources.reverse();
    let source = if sources.len() == 1 { sources.remove(0) } else { Value::result_of("merge", sources) };
    Value::operation(Operator::Select, [source, Value::string(name)])
}
