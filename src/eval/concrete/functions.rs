//! The operators and built-in functions that sets of keys are made with. Any other gives an unknown value.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{MAX_SIZE, Value, unified};
use crate::addr::Name;
use crate::config::Type;

pub(super) fn operate(operator: &str, a: &Value, b: &Value) -> Option<Value> {
    let numbers = || a.number().zip(b.number());
    Some(match operator {
        "==" => Value::Bool(a.equals(b)?),
        "!=" => Value::Bool(!a.equals(b)?),
        "&&" => Value::Bool(a.flag()? & b.flag()?),
        "||" => Value::Bool(a.flag()? | b.flag()?),
        "<" => Value::Bool(a.number()? < b.number()?),
        "<=" => Value::Bool(a.number()? <= b.number()?),
        ">" => Value::Bool(a.number()? > b.number()?),
        ">=" => Value::Bool(a.number()? >= b.number()?),
        "+" => Value::Number(a.number()?.checked_add(b.number()?)?),
        "-" => Value::Number(a.number()?.checked_sub(b.number()?)?),
        "*" => Value::Number(a.number()?.checked_mul(b.number()?)?),
        "/" => Value::Number(numbers().filter(|(a, b)| a.checked_rem(*b) == Some(0)).map(|(a, b)| a / b)?),
        "%" => Value::Number(a.number()?.checked_rem(b.number()?)?),
        _ => return None,
    })
}

pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    let any = || Box::new(Type::Any);
    let set = |items: BTreeSet<Name>| Some(Value::Set(Rc::new(items)));
    match (name, arguments) {
        ("tostring", [value]) => value.converted(&Type::String),
        ("tonumber", [value]) => value.converted(&Type::Number),
        ("tolist", [value]) => value.converted(&Type::List(any())),
        ("toset", [value]) => value.converted(&Type::Set(any())),
        ("tomap", [value]) => value.converted(&Type::Map(any())),
        ("length", [value]) => Some(Value::Number(value.entries()?.len().try_into().ok()?)),
        ("keys", [Value::Map(members)]) => texts(members.keys().cloned()),
        ("values", [map @ Value::Map(_)]) => Value::list(map.elements()?),
        ("lookup", [Value::Map(members), key, default @ ..]) => members.get(&key.text()?).or(default.first()).cloned(),
        ("element", [list @ Value::List(items), index]) => {
            list.select(&Value::Number(index.number()?.checked_rem(items.len().try_into().ok()?)?))
        }
        ("merge", _) => {
            let mut merged = BTreeMap::new();
            for argument in arguments.iter().filter(|argument| !matches!(argument, Value::Null)) {
                let Value::Map(members) = argument else { return None };
                merged.extend(members.iter().map(|(key, value)| (key.clone(), value.clone())));
            }
            Some(Value::Map(Rc::new(merged)))
        }
        ("zipmap", [keys, values]) => {
            let (keys, values) = (strings(keys)?, values.elements()?);
            (keys.len() == values.len()).then(|| Value::Map(Rc::new(keys.into_iter().zip(values).collect())))
        }
        ("concat", _) => Value::list(arguments.iter().map(Value::elements).collect::<Option<Vec<_>>>()?.concat()),
        ("flatten", [list]) => {
            let mut flat = Vec::new();
            flatten(list, &mut flat, &mut 0)?;
            Value::list(flat)
        }
        ("contains", [list, wanted]) => {
            let matches: Option<Vec<bool>> = list.elements()?.iter().map(|item| item.equals(wanted)).collect();
            Some(Value::Bool(matches?.contains(&true)))
        }
        ("distinct", [list]) => {
            let mut seen = BTreeSet::new();
            texts(strings(list)?.into_iter().filter(|item| seen.insert(item.clone())))
        }
        ("compact", [list]) => texts(strings(list)?.into_iter().filter(|item| !item.is_empty())),
        ("sort", [list]) => {
            let mut items = strings(list)?;
            items.sort();
            texts(items)
        }
        ("slice", [Value::List(items), start, end]) => {
            let index = |value: &Value| usize::try_from(value.number()?).ok();
            Value::list(items.get(index(start)?..index(end)?)?.to_vec())
        }
        ("setunion", _) => {
            set(arguments.iter().map(strings).collect::<Option<Vec<_>>>()?.concat().into_iter().collect())
        }
        ("setsubtract" | "setintersection", [a, b]) => {
            let other: BTreeSet<Name> = strings(b)?.into_iter().collect();
            set(strings(a)?.into_iter().filter(|item| other.contains(item) == (name == "setintersection")).collect())
        }
        // Its order is that of the arguments only when both are lists.
        ("setproduct", [Value::List(a), Value::List(b)]) if a.len() * b.len() <= MAX_SIZE => {
            let (a, b) = (unified(a.to_vec()), unified(b.to_vec()));
            let pairs = a.iter().flat_map(|a| b.iter().map(|b| Value::list(vec![a.clone(), b.clone()])));
            Value::list(pairs.collect::<Option<_>>()?)
        }
        ("range", _) => range(&arguments.iter().map(Value::number).collect::<Option<Vec<_>>>()?),
        _ => of_text(name, arguments),
    }
}

fn of_text(name: &str, arguments: &[Value]) -> Option<Value> {
    let text = match (name, arguments) {
        ("lower", [text]) => text.text().filter(|text| text.is_ascii())?.to_ascii_lowercase().to_string(),
        ("upper", [text]) => text.text().filter(|text| text.is_ascii())?.to_ascii_uppercase().to_string(),
        ("trimspace", [text]) => text.text()?.trim().to_owned(),
        ("join", [separator, list]) => strings(list)?.join(&separator.text()?),
        ("split", [separator, text]) => {
            return texts(text.text()?.split(separator.text().filter(|it| !it.is_empty())?.as_str()).map(Name::from));
        }
        ("replace", [text, old, new]) => {
            let old = old.text().filter(|old| !old.is_empty() && !old.starts_with('/'))?;
            str::replace(&text.text()?, old.as_str(), &new.text()?)
        }
        ("format", [pattern, values @ ..]) => {
            let pattern = pattern.text()?;
            let (mut pieces, mut values) = (pattern.split('%'), values.iter());
            let mut text = pieces.next()?.to_owned();
            for piece in pieces {
                text += &values.next()?.text()?;
                text += piece.strip_prefix(['s', 'd'])?;
            }
            text
        }
        _ => return None,
    };
    (text.len() <= MAX_SIZE).then(|| Value::Text(text.into()))
}

fn texts(items: impl IntoIterator<Item = Name>) -> Option<Value> {
    Value::list(items.into_iter().map(Value::Text).collect())
}

fn strings(list: &Value) -> Option<Vec<Name>> {
    list.elements()?.iter().map(|item| item.text().filter(|_| matches!(item, Value::Text(_)))).collect()
}

/// An unknown element could be a list of any length.
fn flatten(list: &Value, flat: &mut Vec<Value>, visited: &mut usize) -> Option<()> {
    list.elements()?.into_iter().try_for_each(|item| {
        *visited += 1;
        match item {
            _ if *visited > MAX_SIZE => return None,
            Value::Unknown => return None,
            Value::List(_) | Value::Set(_) => flatten(&item, flat, visited)?,
            _ => flat.push(item),
        }
        Some(())
    })
}

fn range(arguments: &[i64]) -> Option<Value> {
    let (start, end, step) = match *arguments {
        [end] => (0, end, if end < 0 { -1 } else { 1 }),
        [start, end] => (start, end, if end < start { -1 } else { 1 }),
        [start, end, step] if step != 0 => (start, end, step),
        _ => return None,
    };
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let numbers = numbers.take_while(|number| if step > 0 { *number < end } else { *number > end });
    Value::list(numbers.take(MAX_SIZE + 1).map(Value::Number).collect())
}
