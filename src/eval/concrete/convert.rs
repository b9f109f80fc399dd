//! Converting a value to a type, and finding the one type that several values share.

use std::rc::Rc;

use super::{Marks, Members, NoValue, Outcome, Value, constant};
use crate::config::{Field, Type};
use crate::syntax;

/// What a variable of type `kind` holds when it is given `value`, with the defaults of `optional()` filled in.
pub fn convert(value: &Value, kind: &Type) -> Outcome {
    match (value, kind) {
        (_, Type::Any) | (Value::Symbol(_), _) | (Value::Sketch(_), Type::String) => Ok(value.clone()),
        (_, Type::Other(_)) => Err(NoValue::Unknown),
        (Value::Marked(marks, inner), _) => Ok(convert(inner, kind)?.marked(*marks)),
        (Value::Unknown(_) | Value::Sketch(_), _) => Ok(Value::Unknown(kind.without_optionals())),
        (Value::Null(own), _) => null(own, kind),
        (_, Type::String) => Ok(Value::String(value.text()?)),
        (_, Type::Number) => Ok(Value::Number(value.number()?)),
        (_, Type::Bool) => Ok(Value::Bool(value.flag()?)),
        (_, Type::List(element)) => {
            let (element, elements) = collection(value, sequence(value)?, element)?;
            Ok(Value::List(element, elements.into()))
        }
        (_, Type::Set(element)) => {
            // The engines unify a set's elements only for `set(any)`, and not for an `any` further in.
            let given = sequence(value)?;
            let are_alike = given.windows(2).all(|pair| pair[0].kind() == pair[1].kind());
            if **element != Type::Any && !element.is_exact() && !are_alike {
                return Err(NoValue::Unknown);
            }
            let (element, elements) = collection(value, given, element)?;
            Ok(Value::set(element, elements))
        }
        (_, Type::Map(element)) => {
            let members = value.as_members().ok_or(NoValue::Error)?;
            let (element, elements) = collection(value, members.values(), element)?;
            Ok(Value::Map(element, Rc::new(members.keys().cloned().zip(elements).collect())))
        }
        (Value::Tuple(elements), Type::Tuple(kinds)) if elements.len() == kinds.len() => {
            let converted = elements.iter().zip(kinds).map(|(element, kind)| convert_part(element, kind));
            Ok(Value::Tuple(converted.collect::<Outcome<_>>()?))
        }
        (_, Type::Tuple(_)) => Err(NoValue::Unknown),
        (_, Type::Object(fields)) => object(value.as_members().ok_or(NoValue::Error)?, fields),
    }
}

/// An element that cannot be worked out leaves the shape around it known.
fn convert_part(value: &Value, kind: &Type) -> Outcome {
    match convert(value, kind) {
        Err(NoValue::Unknown) => Ok(Value::Unknown(kind.without_optionals())),
        outcome => outcome,
    }
}

fn sequence(value: &Value) -> Outcome<&[Value]> {
    value.as_sequence().ok_or(NoValue::Error)
}

fn null(own: &Type, wanted: &Type) -> Outcome {
    let wanted = wanted.without_optionals();
    if *own == Type::Any || (wanted.is_exact() && is_convertible(own, &wanted)) || *own == wanted {
        return Ok(Value::Null(wanted));
    }
    match (own, &wanted) {
        (Type::List(_), Type::List(element))
        | (Type::Set(_), Type::Set(element))
        | (Type::Map(_), Type::Map(element))
            if **element == Type::Any =>
        {
            Ok(Value::Null(own.clone()))
        }
        _ => Err(NoValue::Unknown),
    }
}

/// Whether the engines surely have a conversion between the types. They ask that even of a null or an empty list.
fn is_convertible(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Type::Any, _) => true,
        (Type::Number | Type::Bool, Type::String) | (Type::String, Type::Number | Type::Bool) => true,
        (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to)) | (Type::Map(from), Type::Map(to)) => {
            is_convertible(from, to)
        }
        _ => false,
    }
}

/// The elements of `source` converted to `wanted`, and the one type that they then have.
fn collection<'v>(
    source: &Value,
    elements: impl IntoIterator<Item = &'v Value>,
    wanted: &Type,
) -> Outcome<(Type, Vec<Value>)> {
    let converted = elements.into_iter().map(|element| convert_part(element, wanted)).collect::<Outcome<Vec<_>>>()?;
    // Some of the engines' conversions drop the marks of a null.
    if converted.iter().any(|element| element.is_null() && element.marks() != Marks::NONE) {
        return Err(NoValue::Unknown);
    }
    if converted.is_empty() {
        let wanted = wanted.without_optionals();
        return match source {
            Value::List(own, _) | Value::Set(own, _) | Value::Map(own, _) if wanted == Type::Any => {
                Ok((own.clone(), converted))
            }
            Value::List(own, _) | Value::Set(own, _) | Value::Map(own, _) if !is_convertible(own, &wanted) => {
                Err(NoValue::Unknown)
            }
            _ => Ok((wanted, converted)),
        };
    }
    if wanted.is_exact() {
        return Ok((wanted.without_optionals(), converted));
    }
    match common_type(&converted) {
        Some(common) => {
            let unified = converted.iter().map(|element| convert_part(element, &common)).collect::<Outcome<_>>()?;
            Ok((common, unified))
        }
        None if have_no_common_type(&converted) => Err(NoValue::Error),
        None => Ok((Type::UNKNOWN, converted.iter().map(in_any_company).collect())),
    }
}

/// A number goes with a bool only beside a string, and none of the three goes with a collection.
fn have_no_common_type(values: &[Value]) -> bool {
    let kinds: Vec<Type> = values.iter().map(Value::kind).collect();
    kinds.iter().all(|kind| kind.is_known() && *kind != Type::Any) && kinds.iter().any(Type::is_primitive)
}

fn object(members: &Members, fields: &[Field]) -> Outcome {
    let mut converted = Members::new();
    for field in fields {
        let given = members.get(&field.name);
        let value = match (given, &field.default) {
            (None, None) => return Err(NoValue::Error),
            (Some(given), _) if !given.is_null() || !field.has_fallback() => convert_part(given, &field.kind)?,
            (_, default) => {
                let default = default.as_deref().and_then(syntax::parse_expression).ok_or(NoValue::Unknown)?;
                convert_part(&constant(&default), &field.kind)?
            }
        };
        converted.insert(field.name.clone(), value);
    }
    Ok(Value::Object(Rc::new(converted)))
}

/// What is known of `value` after it was unified with values of unknown type: a string stays itself.
pub(super) fn in_any_company(value: &Value) -> Value {
    match value.unmarked() {
        Value::String(_) | Value::Sketch(_) => value.clone(),
        _ => Value::UNKNOWN,
    }
}

pub(super) fn common_type(values: &[Value]) -> Option<Type> {
    unify(&values.iter().map(Value::kind).collect::<Vec<_>>())
}

/// The type that the engines convert values of these types to. `None` if that is not known, or there is none.
pub fn unify(kinds: &[Type]) -> Option<Type> {
    let first = kinds.first()?;
    if !kinds.iter().all(Type::is_known) {
        return None;
    }
    if kinds.iter().all(|kind| kind == first) {
        return Some(first.clone());
    }
    let all = |test: fn(&Type) -> bool| kinds.iter().all(test);
    if all(|kind| kind.is_primitive() || *kind == Type::Any) {
        return unify_primitives(kinds);
    }
    if all(|kind| matches!(kind, Type::Object(_) | Type::Map(_))) {
        return unify_keyed(kinds);
    }
    if all(|kind| matches!(kind, Type::Tuple(_) | Type::List(_))) {
        return unify_ordered(kinds);
    }
    if all(|kind| matches!(kind, Type::Tuple(_) | Type::List(_) | Type::Set(_))) {
        return unify_with_sets(kinds);
    }
    None
}

/// A string takes numbers and bools. An untyped null goes with anything.
fn unify_primitives(kinds: &[Type]) -> Option<Type> {
    match (kinds.contains(&Type::String), kinds.contains(&Type::Number), kinds.contains(&Type::Bool)) {
        (true, _, _) => Some(Type::String),
        (false, true, false) => Some(Type::Number),
        (false, false, true) => Some(Type::Bool),
        _ => None,
    }
}

/// Objects with the same attributes stay objects. Any others become a map.
fn unify_keyed(kinds: &[Type]) -> Option<Type> {
    fn names(kind: &Type) -> Option<Vec<&str>> {
        let Type::Object(fields) = kind else { return None };
        Some(fields.iter().map(|field| field.name.as_str()).collect())
    }
    match names(&kinds[0]) {
        Some(first) if kinds.iter().all(|kind| names(kind).as_ref() == Some(&first)) => {
            let fields = first.into_iter().zip(unify_by_position(kinds)?);
            Some(Type::Object(fields.map(|(name, kind)| Field::required(name, kind)).collect()))
        }
        _ => Some(Type::Map(Box::new(unify_all_parts(kinds)?))),
    }
}

/// Tuples of the same length stay tuples. Any others become a list.
fn unify_ordered(kinds: &[Type]) -> Option<Type> {
    let length = parts(&kinds[0]).len();
    if kinds.iter().all(|kind| matches!(kind, Type::Tuple(elements) if elements.len() == length)) {
        return Some(Type::Tuple(unify_by_position(kinds)?));
    }
    Some(Type::List(Box::new(unify_all_parts(kinds)?)))
}

/// A list wins over a set, and a set over a tuple. Beside other shapes, the winner's elements decide the type.
fn unify_with_sets(kinds: &[Type]) -> Option<Type> {
    let element = unify_all_parts(kinds)?;
    let list = Type::List(Box::new(element.clone()));
    let set = Type::Set(Box::new(element));
    if kinds.iter().all(|kind| matches!(kind, Type::Set(_))) {
        return Some(set);
    }
    let winner = if kinds.iter().any(|kind| matches!(kind, Type::List(_))) { list } else { set };
    if kinds.contains(&winner) { Some(winner) } else { None }
}

fn unify_by_position(kinds: &[Type]) -> Option<Vec<Type>> {
    let rows: Vec<Vec<&Type>> = kinds.iter().map(parts).collect();
    let column = |index: usize| rows.iter().map(|row| row[index].clone()).collect::<Vec<_>>();
    (0..rows[0].len()).map(|index| unify(&column(index))).collect()
}

fn unify_all_parts(kinds: &[Type]) -> Option<Type> {
    unify(&kinds.iter().flat_map(parts).cloned().collect::<Vec<_>>())
}

fn parts(kind: &Type) -> Vec<&Type> {
    match kind {
        Type::List(element) | Type::Set(element) | Type::Map(element) => vec![element],
        Type::Tuple(elements) => elements.iter().collect(),
        Type::Object(fields) => fields.iter().map(|field| &field.kind).collect(),
        _ => Vec::new(),
    }
}
