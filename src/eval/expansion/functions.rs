//! Function calls whose arguments may have symbols in them.

use super::operators::{conditional, failure_on, is_failure, is_named, not, of_each_choice, or, select};
use super::{text, types};
use crate::config::Type;
use crate::eval::concrete::yaml::{self, Scalars};
use crate::eval::concrete::{self, Members, NoValue, Operator, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Value {
    if arguments.iter().any(is_failure) {
        return failure_on(arguments);
    }
    if let ("sensitive" | "nonsensitive", [value]) = (name, arguments) {
        return value.clone();
    }
    if let ("toset", [value]) = (name, arguments)
        && let Some((Operator::Filtered, [entries])) = value.as_operation()
        && let Some(set) = entries.as_sequence().and_then(filtered_set)
    {
        return set;
    }
    match concrete::call(name, arguments) {
        Ok(value) if is_named(&value) => value,
        Err(NoValue::Error) => failure_on(arguments),
        _ => in_part(name, arguments).unwrap_or_else(|| Value::result_of(name, arguments)),
    }
}

/// What is known of a result all the same.
fn in_part(name: &str, arguments: &[Value]) -> Option<Value> {
    if matches!(name, "yamldecode" | "jsondecode" | "lookup")
        && let [first, rest @ ..] = arguments
        && !rest.first().is_some_and(Value::is_unknown)
        && let Some(result) = of_each_choice(first, |choice| call(name, &[std::slice::from_ref(choice), rest].concat()))
    {
        return Some(result);
    }
    Some(match (name, arguments) {
        ("basename", [path]) => Value::string(text::parts(path).last()?.as_str()?.rsplit_once('/')?.1),
        ("tostring" | "tonumber" | "tobool" | "tomap", [value]) => value.clone(),
        ("tolist", [value]) => value.as_sequence().map_or_else(|| value.clone(), |all| Value::tuple(all.to_vec())),
        ("toset", [value]) if !value.is_unknown() => types::convert(value, &Type::Set(Box::new(Type::Any))),
        ("length", [value]) => match value.as_operation()? {
            (Operator::Conditional, [condition, then, otherwise]) if !then.is_unknown() || !otherwise.is_unknown() => {
                let [then, otherwise] = [then, otherwise].map(|it| call(name, std::slice::from_ref(it)));
                conditional(condition, &then, &otherwise)
            }
            _ => return None,
        },
        ("format", [pattern, values @ ..]) => text::format(pattern.as_str()?, values)?,
        ("join", [separator, list]) => text::join(separator, list.as_sequence()?),
        ("lower" | "upper", [value]) => of_each_piece(name, value, &[])?,
        ("replace", [value, old, _]) if old.as_str()?.len() == 1 => of_each_piece(name, value, &arguments[1..])?,
        ("element", [list, index]) if index.is_unknown() => select(list, index),
        ("lookup", [map, key]) => select(map, key),
        ("lookup", [map, key, default]) if !key.is_unknown() => {
            let members = map.as_members()?;
            members.get(&key.text().ok()?).unwrap_or(default).clone()
        }
        ("compact", [list]) => compact(list.as_sequence()?)?,
        ("coalesce", _) => coalesce(arguments)?,
        ("concat", _) => Value::tuple(arguments.iter().map(Value::as_sequence).collect::<Option<Vec<_>>>()?.concat()),
        ("merge", _) if !arguments.iter().any(Value::is_unknown) => {
            let members = arguments.iter().filter_map(Value::as_members).flatten();
            Value::object(members.map(|(name, member)| (name, member.clone())))
        }
        ("flatten", [list]) => flatten(list.as_sequence()?),
        ("distinct", [list]) => {
            Value::tuple(types::convert(list, &Type::Set(Box::new(Type::Any))).as_sequence()?.to_vec())
        }
        ("reverse", [list]) => Value::tuple(list.as_sequence()?.iter().rev().cloned()),
        ("setproduct", [left, right]) => {
            let (left, right) = (left.as_sequence()?, right.as_sequence()?);
            (left.len() * right.len() < MAX_PRODUCT).then_some(())?;
            Value::tuple(left.iter().flat_map(|a| right.iter().map(|b| Value::tuple([a.clone(), b.clone()]))))
        }
        ("csvdecode", [document]) => rows(document.as_str()?)?,
        ("yamldecode", [document]) => yaml::decode(document.as_str()?, Scalars::Likely).filter(is_named)?,
        _ => return None,
    })
}

/// The engine takes a byte-order mark for part of the first column's name, and the library does not.
fn rows(document: &str) -> Option<Value> {
    let mut reader = csv::Reader::from_reader(document.as_bytes());
    let names = reader.headers().ok().filter(|_| !document.starts_with('\u{feff}'))?.clone();
    let mut rows = Vec::new();
    for record in reader.records() {
        rows.push(Value::object(names.iter().zip(record.ok()?.iter().map(Value::string))));
    }
    Some(Value::tuple(rows))
}

const MAX_PRODUCT: usize = 100_000;

/// `lower("A-${var.b}")` is `"a-${lower(var.b)}"`.
fn of_each_piece(name: &str, value: &Value, rest: &[Value]) -> Option<Value> {
    let (Operator::Text, pieces) = value.as_operation()? else { return None };
    let of_piece = |piece: &Value| {
        let arguments = [std::slice::from_ref(piece), rest].concat();
        if piece.is_unknown() { Value::result_of(name, arguments) } else { call(name, &arguments) }
    };
    Some(text::joined(&pieces.iter().map(of_piece).collect::<Vec<_>>()))
}

fn coalesce(arguments: &[Value]) -> Option<Value> {
    let rest: Vec<Value> = arguments.iter().filter(|it| !it.is_null() && it.as_str() != Some("")).cloned().collect();
    let first = rest.first()?;
    let is_text = matches!(first.as_operation(), Some((Operator::Text, _)));
    Some(if rest.len() == 1 || is_text || !first.is_unknown() {
        first.clone()
    } else {
        Value::result_of("coalesce", rest)
    })
}

/// `compact(["a", var.b ? "b" : null])` has `"b"` on that condition. `None` if an element is unknown in another way.
fn compact(elements: &[Value]) -> Option<Value> {
    let is_dropped = |value: &Value| value.is_null() || value.as_str() == Some("");
    let mut entries = Vec::new();
    for element in elements.iter().filter(|element| !is_dropped(element)) {
        let (condition, value) = match element.as_operation() {
            Some((Operator::Conditional, [condition, kept, other])) if is_dropped(other) => (condition.clone(), kept),
            Some((Operator::Conditional, [condition, other, kept])) if is_dropped(other) => (not(condition), kept),
            _ => (Value::Bool(true), element),
        };
        value.as_str().filter(|text| !text.is_empty())?;
        entries.push(Value::tuple([condition, value.clone()]));
    }
    Some(Value::operation(Operator::Filtered, [Value::tuple(entries)]))
}

/// Where an element could be a list of any length, the result is unknown, and is made of the elements found so far.
fn flatten(elements: &[Value]) -> Value {
    let mut flat = Vec::new();
    let mut waiting: Vec<&Value> = elements.iter().rev().collect();
    while let Some(element) = waiting.pop() {
        match element.as_sequence() {
            Some(inner) => waiting.extend(inner.iter().rev()),
            None => flat.push(element.clone()),
        }
    }
    let may_be_a_list = |it: &Value| it.is_unknown() && it.as_object().is_none() && !it.kind().is_primitive();
    if flat.iter().any(may_be_a_list) { Value::result_of("flatten", [Value::tuple(flat)]) } else { Value::tuple(flat) }
}

/// A set of known strings, each with its own condition.
fn filtered_set(entries: &[Value]) -> Option<Value> {
    let mut by_name = Members::new();
    for entry in entries {
        let [condition, value] = entry.as_sequence()? else { return None };
        let name = value.text().ok()?;
        let earlier = by_name.get(&name).and_then(|entry| entry.children().next());
        let condition = earlier.map_or_else(|| condition.clone(), |earlier| or(earlier, condition));
        by_name.insert(name, Value::tuple([condition, value.clone()]));
    }
    Some(Value::operation(Operator::Filtered, [Value::object(by_name)]))
}
