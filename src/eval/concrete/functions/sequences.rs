//! Functions that search, filter, order and combine lists and sets.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{MAX_SIZE, texts};
use crate::addr::Name;
use crate::config::Type;
use crate::eval::concrete::convert::{common_type, convert, unify};
use crate::eval::concrete::operators::equals;
use crate::eval::concrete::{NoValue, Outcome, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    match (name, arguments) {
        ("contains", [list, wanted]) => Ok(Value::Bool(find(list, wanted)?.is_some())),
        ("index", [list @ (Value::Tuple(_) | Value::List(..)), wanted]) => {
            find(list, wanted)?.map(Value::count).ok_or(NoValue::Error)
        }
        ("alltrue", [list]) => Ok(Value::Bool(!flags(list)?.contains(&false))),
        ("anytrue", [list]) => Ok(Value::Bool(flags(list)?.contains(&true))),
        ("coalesce", [_, ..]) => coalesce(arguments),
        ("coalescelist", [_, ..]) => coalesce_list(arguments),
        ("compact", [list]) => compact(list),
        ("distinct", [list]) => distinct(list),
        ("sort", [list]) => {
            let mut sorted = texts(list)?;
            sorted.sort();
            Ok(Value::strings(sorted))
        }
        ("one", [list]) => one(list),
        ("setunion" | "setintersection", [_, ..]) | ("setsubtract", [_, _]) => combine_sets(name, arguments),
        ("setproduct", [_, _, ..]) => product(arguments),
        ("transpose", [map]) => transpose(map),
        _ => Err(NoValue::Unknown),
    }
}

fn find(list: &Value, wanted: &Value) -> Outcome<Option<usize>> {
    if wanted.is_null() {
        return Err(NoValue::Unknown);
    }
    for (index, element) in list.as_sequence().ok_or(NoValue::Unknown)?.iter().enumerate() {
        if equals(element, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Null counts as false.
fn flags(list: &Value) -> Outcome<Vec<bool>> {
    let list = convert(list, &Type::List(Box::new(Type::Bool)))?;
    list.elements()?.iter().map(|element| if element.is_null() { Ok(false) } else { element.flag() }).collect()
}

fn coalesce(arguments: &[Value]) -> Outcome {
    let kind = common_type(arguments).ok_or(NoValue::Unknown)?;
    // An unknown argument may have marks, even if it is not the one that is chosen.
    if !arguments.iter().all(Value::is_known) {
        return Ok(Value::Unknown(kind));
    }
    let chosen = arguments.iter().find(|argument| !argument.is_null() && argument.as_str() != Some(""));
    convert(chosen.ok_or(NoValue::Error)?, &kind)
}

fn coalesce_list(arguments: &[Value]) -> Outcome {
    if !arguments.iter().all(|argument| matches!(argument, Value::Tuple(_) | Value::List(..))) {
        return Err(NoValue::Unknown);
    }
    arguments.iter().find(|list| list.children().next().is_some()).cloned().ok_or(NoValue::Error)
}

fn compact(list: &Value) -> Outcome {
    let mut kept = Vec::new();
    for element in convert(list, &Type::List(Box::new(Type::String)))?.elements()? {
        if !element.is_null() && element.as_str() != Some("") {
            kept.push(element.text()?);
        }
    }
    Ok(Value::strings(kept))
}

fn distinct(list: &Value) -> Outcome {
    let list = convert(list, &Type::List(Box::new(Type::Any)))?;
    match &list {
        Value::List(kind, elements) if list.is_known() && kind.is_known() => {
            let mut seen = FxHashSet::default();
            Ok(Value::List(kind.clone(), elements.iter().filter(|element| seen.insert(*element)).cloned().collect()))
        }
        _ => Err(NoValue::Unknown),
    }
}

fn one(list: &Value) -> Outcome {
    match (list.as_sequence().ok_or_else(|| list.misused())?, list) {
        ([], Value::List(kind, _) | Value::Set(kind, _)) if kind.is_known() => Ok(Value::Null(kind.clone())),
        ([], Value::Tuple(_)) => Ok(Value::NULL),
        ([], _) => Err(NoValue::Unknown),
        ([only], _) => Ok(only.clone()),
        _ => Err(NoValue::Error),
    }
}

fn combine_sets(name: &str, arguments: &[Value]) -> Outcome {
    let mut kinds = Vec::new();
    let mut sets = Vec::new();
    for argument in arguments {
        let set = convert(argument, &Type::Set(Box::new(Type::Any)))?;
        let Value::Set(kind, elements) = &set else { return Err(NoValue::Unknown) };
        // `[]` has no say in the type.
        if !elements.is_empty() || *kind != Type::Any {
            kinds.push(kind.clone());
        }
        sets.push(set);
    }
    let kind = if kinds.is_empty() { Type::Any } else { unify(&kinds).ok_or(NoValue::Unknown)? };
    let set_type = Type::Set(Box::new(kind.clone()));
    let mut result = convert(&sets[0], &set_type)?.elements()?;
    for set in &sets[1..] {
        let other: FxHashSet<Value> = convert(set, &set_type)?.elements()?.into_iter().collect();
        match name {
            "setunion" => result.extend(other),
            "setintersection" => result.retain(|element| other.contains(element)),
            _ => result.retain(|element| !other.contains(element)),
        }
    }
    Ok(Value::set(kind, result))
}

/// Only of lists and tuples: with a set among them the result is a set of tuples, whose order is not known.
fn product(arguments: &[Value]) -> Outcome {
    let mut kinds = Vec::new();
    let mut rows = vec![Vec::new()];
    for argument in arguments {
        let list = convert(argument, &Type::List(Box::new(Type::Any))).map_err(|_| NoValue::Unknown)?;
        let Value::List(kind, elements) = list else { return Err(NoValue::Unknown) };
        if matches!(argument, Value::Set(..)) || rows.len() * elements.len() * arguments.len() > MAX_SIZE {
            return Err(NoValue::Unknown);
        }
        let mut longer = Vec::new();
        for row in &rows {
            longer.extend(elements.iter().map(|element| [row, std::slice::from_ref(element)].concat()));
        }
        rows = longer;
        kinds.push(kind);
    }
    Ok(Value::List(Type::Tuple(kinds), rows.into_iter().map(Value::tuple).collect()))
}

fn transpose(map: &Value) -> Outcome {
    let mut owners: BTreeMap<Name, Vec<&Name>> = BTreeMap::new();
    let map = convert(map, &Type::Map(Box::new(Type::List(Box::new(Type::String)))))?;
    for (key, list) in map.as_members().ok_or(NoValue::Unknown)? {
        for text in texts(list)? {
            owners.entry(text).or_default().push(key);
        }
    }
    let members = owners.into_iter().map(|(text, keys)| (text, Value::strings(keys)));
    Ok(Value::Map(Type::List(Box::new(Type::String)), Rc::new(members.collect())))
}
