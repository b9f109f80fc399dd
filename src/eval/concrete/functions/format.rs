//! `format` and `formatlist`, with the verbs `%s`, `%d`, `%t`, `%q` and `%v`, a width, and the flags `0` and `-`.

use unicode_segmentation::UnicodeSegmentation;

use super::MAX_SIZE;
use crate::eval::concrete::{NoValue, Outcome, Value};

const MAX_WIDTH: usize = 1_000;

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    match (name, arguments) {
        ("format", [pattern, values @ ..]) => format(&pattern.text()?, values).map(Value::string),
        ("formatlist", [pattern, values @ ..]) => format_list(&pattern.text()?, values),
        _ => Err(NoValue::Unknown),
    }
}

fn format(pattern: &str, values: &[Value]) -> Outcome<String> {
    let mut text = String::new();
    let mut values = values.iter();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        if let Some(after) = after.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        let (verb, after) = Verb::read(after).ok_or(NoValue::Unknown)?;
        text += &verb.write(values.next().ok_or(NoValue::Error)?)?;
        rest = after;
        if text.len() > MAX_SIZE {
            return Err(NoValue::Unknown);
        }
    }
    if values.next().is_some() { Err(NoValue::Error) } else { Ok(text + rest) }
}

/// Lists are gone through side by side, and any other value is repeated.
fn format_list(pattern: &str, values: &[Value]) -> Outcome {
    let lengths: Vec<usize> = values.iter().filter_map(Value::as_sequence).map(<[Value]>::len).collect();
    let length = lengths.first().copied().unwrap_or(1);
    if !values.iter().all(|value| value.is_known() && !value.is_null()) || lengths.iter().any(|it| *it != length) {
        return Err(NoValue::Unknown);
    }
    let mut texts = Vec::new();
    let mut size = 0;
    for index in 0..length {
        let row: Vec<Value> =
            values.iter().map(|it| it.as_sequence().map_or(it, |list| &list[index]).clone()).collect();
        let text = format(pattern, &row)?;
        size += text.len();
        if size > MAX_SIZE {
            return Err(NoValue::Unknown);
        }
        texts.push(text);
    }
    Ok(Value::strings(texts))
}

enum Padding {
    SpacesBefore,
    SpacesAfter,
    Zeros,
}

struct Verb {
    padding: Padding,
    width: usize,
    letter: char,
}

impl Verb {
    /// Reads what follows a `%`, and gives the text after it.
    fn read(text: &str) -> Option<(Self, &str)> {
        let (padding, text) = match text.as_bytes() {
            [b'0', b'1'..=b'9', ..] => (Padding::Zeros, &text[1..]),
            [b'-', b'1'..=b'9', ..] => (Padding::SpacesAfter, &text[1..]),
            _ => (Padding::SpacesBefore, text),
        };
        let (digits, text) = text.split_at(text.find(|character: char| !character.is_ascii_digit())?);
        let width = if digits.is_empty() { 0 } else { digits.parse().ok()? };
        let letter = text.chars().next()?;
        if width > MAX_WIDTH || !"sdtqv".contains(letter) {
            return None;
        }
        Some((Self { padding, width, letter }, &text[1..]))
    }

    fn write(&self, value: &Value) -> Outcome<String> {
        if value.is_null() {
            return Err(NoValue::Unknown);
        }
        let text = match (self.letter, value) {
            ('s', _) | ('v', Value::String(_)) => value.text()?.into(),
            ('t', _) if self.width == 0 => value.flag()?.to_string(),
            ('q', _) => Value::String(value.text()?).to_json().ok_or(NoValue::Unknown)?,
            ('d', _) => return self.write_integer(value),
            // A large or a small number gets an exponent.
            ('v', Value::Number(_)) if value.integer()?.unsigned_abs() >= 100_000 => return Err(NoValue::Unknown),
            ('v', _) if self.width == 0 => value.to_json().ok_or(NoValue::Unknown)?,
            _ => return Err(NoValue::Unknown),
        };
        let missing = self.width.saturating_sub(text.graphemes(true).count());
        Ok(match self.padding {
            Padding::SpacesBefore => " ".repeat(missing) + &text,
            Padding::SpacesAfter => text + &" ".repeat(missing),
            Padding::Zeros => "0".repeat(missing) + &text,
        })
    }

    fn write_integer(&self, value: &Value) -> Outcome<String> {
        if !value.number()?.is_integer() {
            return Err(NoValue::Error);
        }
        let integer = value.integer()?;
        let width = self.width;
        Ok(match self.padding {
            Padding::SpacesBefore => format!("{integer:>width$}"),
            Padding::SpacesAfter => format!("{integer:<width$}"),
            Padding::Zeros => format!("{integer:0width$}"),
        })
    }
}
