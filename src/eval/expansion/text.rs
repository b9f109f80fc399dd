//! Strings of which only some pieces are known.

use super::operators::{failure, is_failure};
use crate::eval::concrete::{Operator, Value};

#[derive(Clone, Copy)]
pub enum Piece<'v> {
    Character(char),
    Unknown(&'v Value),
}

/// `None` for what is no string, number, bool or symbol.
pub fn pieces(value: &Value) -> Option<Vec<Piece<'_>>> {
    let mut found = Vec::new();
    for part in parts(value) {
        match part.text() {
            Ok(text) => found.extend(text.chars().map(Piece::Character)),
            Err(_) if part.is_unknown() => found.push(Piece::Unknown(part)),
            Err(_) => return None,
        }
    }
    Some(found)
}

pub(super) fn parts(value: &Value) -> &[Value] {
    match value.as_operation() {
        Some((Operator::Text, parts)) => parts,
        _ => std::slice::from_ref(value),
    }
}

/// The values one after another, as a template writes them.
pub(super) fn joined(values: &[Value]) -> Value {
    /// A longer text stays one piece of what it is put into, so that text which doubles at each step stays small.
    const MAX_PIECES: usize = 256;
    let mut found = Vec::new();
    let mut known = String::new();
    for value in values {
        let own = if parts(value).len() > MAX_PIECES { std::slice::from_ref(value) } else { parts(value) };
        for part in own {
            match part.text() {
                Ok(text) => known += &text,
                Err(_) if is_failure(part) => return part.clone(),
                Err(_) if !part.is_unknown() => return failure(),
                Err(_) => {
                    if !known.is_empty() {
                        found.push(Value::string(std::mem::take(&mut known)));
                    }
                    found.push(part.clone());
                }
            }
        }
    }
    if !known.is_empty() || found.is_empty() {
        found.push(Value::string(known));
    }
    if found.len() == 1 { found.remove(0) } else { Value::operation(Operator::Text, found) }
}

/// `format`, where the pattern has only `%s`, `%d` and `%v`.
pub(super) fn format(pattern: &str, arguments: &[Value]) -> Option<Value> {
    let mut arguments = arguments.iter();
    let mut pieces = pattern.split('%');
    let mut values = vec![Value::string(pieces.next()?)];
    for piece in pieces {
        let rest = piece.strip_prefix(['s', 'd', 'v'])?;
        values.extend([arguments.next()?.clone(), Value::string(rest)]);
    }
    Some(joined(&values))
}

pub(super) fn join(separator: &Value, elements: &[Value]) -> Value {
    let values: Vec<Value> = elements.iter().flat_map(|element| [separator.clone(), element.clone()]).collect();
    joined(values.get(1..).unwrap_or_default())
}
