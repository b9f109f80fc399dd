//! Functions of numbers.

use crate::config::Type;
use crate::eval::concrete::{NoValue, Number, Outcome, Value};

/// The engines refuse a longer range.
const MAX_RANGE: usize = 1024;

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    let numbers = || arguments.iter().map(Value::number).collect::<Outcome<Vec<_>>>();
    let number = match (name, arguments) {
        ("abs", [value]) => {
            let number = value.number()?;
            if number.is_negative() { number.negated() } else { Some(number) }
        }
        ("floor", [value]) => Some(value.number()?.floor()),
        ("ceil", [value]) => Some(value.number()?.ceiling()),
        ("min", _) => numbers()?.into_iter().reduce(|least, next| if next < least { next } else { least }),
        ("max", _) => numbers()?.into_iter().reduce(|most, next| if next > most { next } else { most }),
        ("sum", [list]) => Some(sum(&list.elements()?)?),
        ("range", _) => return range(&numbers()?),
        _ => None,
    };
    number.map(Value::Number).ok_or(NoValue::Unknown)
}

fn sum(elements: &[Value]) -> Outcome<Number> {
    let (first, rest) = elements.split_first().ok_or(NoValue::Error)?;
    let mut total = first.number()?;
    for element in rest {
        total = total.plus(&element.number()?).ok_or(NoValue::Unknown)?;
    }
    Ok(total)
}

fn range(arguments: &[Number]) -> Outcome {
    let towards = |start: &Number, end: &Number| Number::counted(if end < start { -1 } else { 1 });
    let zero = Number::counted(0);
    let (start, end, step) = match arguments {
        [end] => (&zero, end, towards(&zero, end)),
        [start, end] => (start, end, towards(start, end)),
        [start, end, step] if !step.is_zero() => (start, end, step.clone()),
        _ => return Err(NoValue::Unknown),
    };
    if start != end && (end < start) != step.is_negative() {
        return Err(NoValue::Error);
    }
    let mut numbers = Vec::new();
    let mut next = start.clone();
    while if step.is_negative() { next > *end } else { next < *end } {
        if numbers.len() == MAX_RANGE {
            return Err(NoValue::Error);
        }
        numbers.push(Value::Number(next.clone()));
        next = next.plus(&step).ok_or(NoValue::Unknown)?;
    }
    Ok(Value::List(Type::Number, numbers.into()))
}
