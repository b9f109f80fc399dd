//! Functions that move elements without looking at them. Elements may be unknown, and keep their own marks.

use std::rc::Rc;

use unicode_segmentation::UnicodeSegmentation;

use super::{MAX_SIZE, position, texts};
use crate::config::Type;
use crate::eval::concrete::convert::{common_type, convert};
use crate::eval::concrete::{Marks, Members, NoValue, Outcome, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    let bare: Vec<Value> = arguments.iter().map(|argument| argument.unmarked().clone()).collect();
    let result = match (name, &bare[..]) {
        ("length", [value]) => length(value)?,
        ("keys", [collection]) => keys(collection)?,
        ("values", [Value::Object(members)]) => Value::tuple(members.values().cloned()),
        ("values", [Value::Map(kind, members)]) => Value::List(kind.clone(), members.values().cloned().collect()),
        ("lookup", [_, _] | [_, _, _]) => return lookup(arguments),
        ("element", [Value::Tuple(elements) | Value::List(_, elements), index]) => element(elements, index)?,
        ("slice", [list, start, end]) => slice(list, position(start)?, position(end)?)?,
        ("merge", _) => merge(&bare)?,
        ("concat", [_, ..]) => concat(&bare)?,
        ("flatten", [list]) => flatten(list)?,
        ("zipmap", [keys, values]) => zipmap(keys, values)?,
        _ => return Err(NoValue::Unknown),
    };
    Ok(result.marked(arguments.iter().fold(Marks::NONE, |marks, argument| marks | argument.marks())))
}

fn length(value: &Value) -> Outcome {
    match value {
        Value::String(text) => Ok(Value::count(text.graphemes(true).count())),
        Value::Tuple(elements) | Value::List(_, elements) | Value::Set(_, elements) => Ok(Value::count(elements.len())),
        Value::Object(members) | Value::Map(_, members) => Ok(Value::count(members.len())),
        Value::Unknown(_) | Value::Sketch(_) | Value::Symbol(_) => Ok(Value::Unknown(Type::Number)),
        _ => Err(NoValue::Error),
    }
}

fn keys(collection: &Value) -> Outcome {
    match collection {
        Value::Object(members) => Ok(Value::tuple(members.keys().map(Value::string))),
        Value::Map(_, members) => Ok(Value::strings(members.keys())),
        other => Err(other.misused()),
    }
}

/// A default's marks count only where it is used. A map converts it to the type of its elements.
fn lookup(arguments: &[Value]) -> Outcome {
    let collection = &arguments[0];
    let key = &arguments[1];
    let members = collection.as_members().ok_or_else(|| collection.misused())?;
    let default = match (arguments.get(2), collection.unmarked()) {
        (Some(default), Value::Map(kind, _)) => Some(convert(default, kind)),
        (default, _) => default.cloned().map(Ok),
    };
    let found = match (members.get(&key.text()?), default) {
        (_, Some(Err(reason))) => return Err(reason),
        (None, None) => return Err(NoValue::Error),
        (Some(found), _) => found.clone(),
        (None, Some(default)) => default?,
    };
    Ok(found.marked(collection.marks() | key.marks()))
}

/// Only newer engines count a negative index from the end.
fn element(elements: &[Value], index: &Value) -> Outcome {
    let position = position(index)?.checked_rem(elements.len()).ok_or(NoValue::Error)?;
    Ok(elements[position].clone())
}

fn slice(list: &Value, start: usize, end: usize) -> Outcome {
    let part = |elements: &[Value]| elements.get(start..end).map(Rc::from).ok_or(NoValue::Error);
    match list {
        Value::Tuple(elements) => Ok(Value::Tuple(part(elements)?)),
        Value::List(kind, elements) => Ok(Value::List(kind.clone(), part(elements)?)),
        other => Err(other.misused()),
    }
}

/// Maps of one type give such a map. Anything else gives an object.
fn merge(arguments: &[Value]) -> Outcome {
    let mut merged = Members::new();
    for argument in arguments {
        match argument {
            Value::Object(members) | Value::Map(_, members) => {
                merged.extend(members.iter().map(|(key, value)| (key.clone(), value.clone())));
            }
            Value::Null(Type::Any | Type::Map(_)) => {}
            _ => return Err(NoValue::Unknown),
        }
    }
    let are_all_maps = arguments.iter().all(|it| matches!(it, Value::Map(..) | Value::Null(Type::Map(_))));
    if !are_all_maps || arguments.is_empty() {
        return Ok(Value::Object(Rc::new(merged)));
    }
    let kinds: Vec<Type> = arguments.iter().map(Value::kind).collect();
    match &kinds[0] {
        Type::Map(element) if kinds.len() == 1 => Ok(Value::Map((**element).clone(), Rc::new(merged))),
        _ if !kinds.iter().all(Type::is_known) => Err(NoValue::Unknown),
        Type::Map(element) if kinds.iter().all(|kind| *kind == kinds[0]) => {
            Ok(Value::Map((**element).clone(), Rc::new(merged)))
        }
        _ => Ok(Value::Object(Rc::new(merged))),
    }
}

/// Lists that have a common type give such a list. Beside a tuple, nothing is converted.
fn concat(arguments: &[Value]) -> Outcome {
    if !arguments.iter().all(|argument| matches!(argument, Value::Tuple(_) | Value::List(..))) {
        return Err(NoValue::Unknown);
    }
    if arguments.iter().map(|argument| argument.children().count()).sum::<usize>() > MAX_SIZE {
        return Err(NoValue::Unknown);
    }
    let joined = Value::tuple(arguments.iter().flat_map(Value::children).cloned());
    if arguments.iter().any(|argument| matches!(argument, Value::Tuple(_))) {
        return Ok(joined);
    }
    convert(&joined, &common_type(arguments).ok_or(NoValue::Unknown)?)
}

fn flatten(list: &Value) -> Outcome {
    let mut flat = Vec::new();
    let mut marks = Marks::NONE;
    flatten_into(list, &mut flat, &mut marks)?;
    Ok(Value::tuple(flat).marked(marks))
}

fn flatten_into(list: &Value, flat: &mut Vec<Value>, marks: &mut Marks) -> Outcome<()> {
    *marks = *marks | list.marks();
    for element in list.as_sequence().ok_or(NoValue::Unknown)? {
        match element.unmarked() {
            Value::Tuple(_) | Value::List(..) | Value::Set(..) => flatten_into(element, flat, marks)?,
            // It could be a list of any length.
            Value::Unknown(kind) if !kind.is_primitive() => return Err(NoValue::Unknown),
            Value::Symbol(_) | Value::Null(Type::Any | Type::Tuple(_) | Type::List(_) | Type::Set(_)) => {
                return Err(NoValue::Unknown);
            }
            _ => flat.push(element.clone()),
        }
    }
    Ok(())
}

fn zipmap(keys: &Value, values: &Value) -> Outcome {
    let names = texts(keys).map_err(|_| NoValue::Unknown)?;
    let elements = values.elements()?;
    if names.len() != elements.len() {
        return Err(NoValue::Error);
    }
    let members = Rc::new(names.into_iter().zip(elements).collect());
    let zipped = match values {
        Value::List(kind, _) => Value::Map(kind.clone(), members),
        Value::Tuple(_) => Value::Object(members),
        _ => return Err(NoValue::Unknown),
    };
    Ok(zipped.marked(keys.all_marks()))
}
