//! Operators, conditionals and selection, on values.

use super::convert::{common_type, convert, in_any_company};
use super::{NoValue, Outcome, Value};
use crate::config::Type;

/// `!` or `-`.
pub fn unary(operator: &str, operand: &Value) -> Outcome {
    let (kind, result) = match operator {
        "!" => (Type::Bool, operand.flag().map(|flag| Value::Bool(!flag))),
        _ => (Type::Number, operand.number().and_then(|it| it.negated().map(Value::Number).ok_or(NoValue::Unknown))),
    };
    Ok(or_unknown(result, kind)?.marked(operand.marks()))
}

/// The operator as it is written.
pub fn binary(operator: &str, left: &Value, right: &Value) -> Outcome {
    let (left, left_marks) = left.stripped();
    let (right, right_marks) = right.stripped();
    let result = match operator {
        "+" | "-" | "*" | "/" | "%" => or_unknown(arithmetic(operator, &left, &right), Type::Number),
        _ => or_unknown(test(operator, &left, &right).map(Value::Bool), Type::Bool),
    };
    Ok(result?.marked(left_marks | right_marks))
}

/// Keeps the type of a result that is not known.
fn or_unknown(outcome: Outcome, kind: Type) -> Outcome {
    if outcome == Err(NoValue::Unknown) { Ok(Value::Unknown(kind)) } else { outcome }
}

fn arithmetic(operator: &str, left: &Value, right: &Value) -> Outcome {
    let left = left.number()?;
    let right = right.number()?;
    let result = match operator {
        "+" => left.plus(&right),
        "-" => left.minus(&right),
        "*" => left.times(&right),
        "/" => left.divided_by(&right),
        _ => left.remainder(&right),
    };
    result.map(Value::Number).ok_or(NoValue::Unknown)
}

fn test(operator: &str, left: &Value, right: &Value) -> Outcome<bool> {
    match operator {
        "==" => equals(left, right),
        "!=" => Ok(!equals(left, right)?),
        "<" => Ok(left.number()? < right.number()?),
        "<=" => Ok(left.number()? <= right.number()?),
        ">" => Ok(left.number()? > right.number()?),
        ">=" => Ok(left.number()? >= right.number()?),
        // Only newer engines pass over a faulty operand that does not matter.
        _ => match (left.flag(), right.flag()) {
            (Ok(left), Ok(right)) => Ok(if operator == "&&" { left && right } else { left || right }),
            _ => Err(NoValue::Unknown),
        },
    }
}

/// Of unmarked values. Nothing is converted: a tuple is not equal to a list. All nulls are equal.
pub(super) fn equals(left: &Value, right: &Value) -> Outcome<bool> {
    match (left, right) {
        _ if left.is_unknown() || right.is_unknown() => Err(NoValue::Unknown),
        (Value::Null(_), _) | (_, Value::Null(_)) => Ok(left.is_null() && right.is_null()),
        _ if left.is_known() && right.is_known() && left.kind().is_known() && right.kind().is_known() => {
            Ok(left == right)
        }
        _ => Err(NoValue::Unknown),
    }
}

/// `condition ? then : otherwise`. The result takes the type that both share, so `true ? 1 : "a"` is `"1"`.
pub fn conditional(condition: &Value, then: &Value, otherwise: &Value) -> Outcome {
    let kind = match (then.unmarked(), otherwise.unmarked()) {
        (Value::Null(Type::Any), other) | (other, Value::Null(Type::Any)) => Some(other.kind()),
        _ => common_type(&[then.clone(), otherwise.clone()]),
    };
    let chosen = match condition.flag() {
        Ok(true) => then,
        Ok(false) => otherwise,
        Err(NoValue::Unknown) => return Ok(Value::Unknown(kind.unwrap_or(Type::UNKNOWN))),
        Err(NoValue::Error) => return Err(NoValue::Error),
    };
    let result = match kind {
        Some(kind) if kind == chosen.kind() => chosen.clone(),
        Some(kind) => convert(chosen, &kind)?,
        // There may be no common type, and then the engines fail.
        None if then.is_known() && otherwise.is_known() => return Err(NoValue::Unknown),
        None => in_any_company(chosen),
    };
    Ok(result.marked(condition.marks() | then.marks() | otherwise.marks()))
}

/// `collection[key]`
pub fn index(collection: &Value, key: &Value) -> Outcome {
    let element = match collection.unmarked() {
        Value::Tuple(elements) | Value::List(_, elements) => {
            let position = usize::try_from(key.integer()?).ok();
            position.and_then(|position| elements.get(position))
        }
        Value::Object(_) if key.marks() != super::Marks::NONE => return Err(NoValue::Unknown),
        Value::Object(members) | Value::Map(_, members) => members.get(&key.text()?),
        Value::Unknown(Type::List(element) | Type::Map(element)) => return Ok(Value::Unknown((**element).clone())),
        other => return Err(other.misused()),
    };
    Ok(element.ok_or(NoValue::Error)?.clone().marked(collection.marks() | key.marks()))
}

/// `object.name`
pub fn attribute(object: &Value, name: &str) -> Outcome {
    match object.unmarked() {
        Value::Object(_) | Value::Map(..) => index(object, &Value::string(name)),
        Value::Unknown(kind) => Ok(Value::Unknown(kind.select(Some(name)))),
        other => Err(other.misused()),
    }
}
