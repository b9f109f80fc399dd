//! Functions that search a string, with or without a regular expression.

use regex::{Captures, Regex};

use super::MAX_SIZE;
use crate::config::Type;
use crate::eval::concrete::{NoValue, Outcome, Value};

/// Syntax that means one thing to the engines' library and another to ours.
const UNSHARED: [&str; 12] = ["&&", "--", "~~", r"\<", r"\>", r"\b{", r"\u", r"\U", r"\p", r"\P", "[[", "[^["];

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    match (name, arguments) {
        ("replace", [text, old, new]) => replace(&text.text()?, &old.text()?, &new.text()?).map(Value::string),
        ("regex", [pattern, text]) => {
            let text = text.text()?;
            let pattern = compile(&pattern.text()?, &text)?;
            groups(&pattern, Some(&pattern.captures(&text).ok_or(NoValue::Error)?))
        }
        ("regexall", [pattern, text]) => {
            let text = text.text()?;
            let pattern = compile(&pattern.text()?, &text)?;
            let matches = pattern.captures_iter(&text).map(|found| groups(&pattern, Some(&found)));
            Ok(Value::List(groups(&pattern, None)?.kind(), matches.collect::<Outcome<_>>()?))
        }
        _ => Err(NoValue::Unknown),
    }
}

/// Between slashes, `old` is a regular expression.
fn replace(text: &str, old: &str, new: &str) -> Outcome<String> {
    let pattern = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    let Some(pattern) = pattern else {
        let is_too_long = text.matches(old).count() * new.len() > MAX_SIZE;
        return if is_too_long { Err(NoValue::Unknown) } else { Ok(text.replace(old, new)) };
    };
    if (text.len() + 1) * new.len() > MAX_SIZE || !new.is_ascii() {
        return Err(NoValue::Unknown);
    }
    Ok(compile(pattern, text)?.replace_all(text, new).into_owned())
}

/// `\d`, `\s` and `\w` agree between the libraries only on ASCII without a vertical tab.
fn compile(pattern: &str, text: &str) -> Outcome<Regex> {
    let is_plain = pattern.is_ascii() && text.is_ascii() && !text.contains('\x0b');
    let has_flags =
        pattern.split("(?").skip(1).any(|rest| !["P<", ":", "i)", "s)", "m)"].iter().any(|it| rest.starts_with(it)));
    if !is_plain || has_flags || UNSHARED.iter().any(|syntax| pattern.contains(syntax)) {
        return Err(NoValue::Unknown);
    }
    Regex::new(pattern).map_err(|_| NoValue::Unknown)
}

/// The whole match if the pattern has no groups, else a tuple of them, or an object if they have names.
fn groups(pattern: &Regex, found: Option<&Captures<'_>>) -> Outcome {
    let group = |index: usize| match found.and_then(|found| found.get(index)) {
        Some(group) => Value::string(group.as_str()),
        None => Value::Null(Type::String),
    };
    let names: Vec<&str> = pattern.capture_names().flatten().collect();
    match pattern.captures_len() - 1 {
        0 => Ok(group(0)),
        count if names.is_empty() => Ok(Value::tuple((1..=count).map(group))),
        count if names.len() == count => Ok(Value::object(names.into_iter().zip((1..=count).map(group)))),
        _ => Err(NoValue::Error),
    }
}
