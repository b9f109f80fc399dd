//! Functions of strings, and encodings.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use path_clean::PathClean;
use unicode_segmentation::UnicodeSegmentation;

use super::{MAX_SIZE, texts};
use crate::eval::concrete::{NoValue, Outcome, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    match (name, arguments) {
        ("jsonencode", [value]) => value.to_json().map(Value::string).ok_or(NoValue::Unknown),
        ("jsondecode", [text]) => Value::from_json(&text.text()?).ok_or(NoValue::Unknown),
        ("startswith", [text, start]) => Ok(Value::Bool(text.text()?.starts_with(&*start.text()?))),
        ("endswith", [text, end]) => Ok(Value::Bool(text.text()?.ends_with(&*end.text()?))),
        ("strcontains", [text, part]) => Ok(Value::Bool(text.text()?.contains(&*part.text()?))),
        ("split", [separator, text]) => Ok(split(&separator.text()?, &text.text()?)),
        _ => to_text(name, arguments).map(Value::string),
    }
}

fn to_text(name: &str, arguments: &[Value]) -> Outcome<String> {
    Ok(match (name, arguments) {
        ("lower", [text]) => ascii(text)?.to_ascii_lowercase(),
        ("upper", [text]) => ascii(text)?.to_ascii_uppercase(),
        ("title", [text]) => title(&ascii(text)?),
        ("trimspace", [text]) => text.text()?.trim().to_owned(),
        ("chomp", [text]) => text.text()?.trim_end_matches(['\r', '\n']).to_owned(),
        ("trim", [text, cut]) => {
            let cut = cut.text()?;
            text.text()?.trim_matches(|character| cut.contains(character)).to_owned()
        }
        ("trimprefix", [text, prefix]) => {
            let text = text.text()?;
            text.strip_prefix(&*prefix.text()?).unwrap_or(&text).to_owned()
        }
        ("trimsuffix", [text, suffix]) => {
            let text = text.text()?;
            text.strip_suffix(&*suffix.text()?).unwrap_or(&text).to_owned()
        }
        ("strrev", [text]) => text.text()?.graphemes(true).rev().collect(),
        ("substr", [text, offset, length]) => substring(&text.text()?, offset.integer()?, length.integer()?)?,
        ("join", [separator, lists @ ..]) if !lists.is_empty() => join(&separator.text()?, lists)?,
        ("basename", [path]) => base_name(&portable_path(path)?).to_owned(),
        ("dirname", [path]) => folder_name(&portable_path(path)?),
        ("base64encode", [text]) => BASE64_STANDARD.encode(text.text()?.as_bytes()),
        ("base64decode", [text]) => {
            let bytes = BASE64_STANDARD.decode(text.text()?.as_bytes()).map_err(|_| NoValue::Unknown)?;
            String::from_utf8(bytes).map_err(|_| NoValue::Error)?
        }
        _ => return Err(NoValue::Unknown),
    })
}

/// The engines change the case of other letters by rules that are not Rust's.
fn ascii(value: &Value) -> Outcome<String> {
    let text = value.text()?;
    if text.is_ascii() { Ok(text.into()) } else { Err(NoValue::Unknown) }
}

fn title(text: &str) -> String {
    let mut titled = String::new();
    let mut starts_word = true;
    for character in text.chars() {
        titled.push(if starts_word { character.to_ascii_uppercase() } else { character });
        starts_word = !character.is_ascii_alphanumeric() && character != '_';
    }
    titled
}

fn split(separator: &str, text: &str) -> Value {
    if separator.is_empty() {
        return Value::strings(text.chars().map(String::from));
    }
    Value::strings(text.split(separator))
}

/// A negative offset counts from the end, and a negative length takes all the rest.
fn substring(text: &str, offset: i64, length: i64) -> Outcome<String> {
    let characters: Vec<&str> = text.graphemes(true).collect();
    let start = if offset < 0 { offset + characters.len() as i64 } else { offset };
    if start < 0 || (offset < 0 && length == 0) {
        return Err(NoValue::Unknown);
    }
    Ok(characters.into_iter().skip(start as usize).take(usize::try_from(length).unwrap_or(usize::MAX)).collect())
}

fn join(separator: &str, lists: &[Value]) -> Outcome<String> {
    let mut pieces = Vec::new();
    for list in lists {
        pieces.extend(texts(list)?);
    }
    if pieces.len() * separator.len() > MAX_SIZE {
        return Err(NoValue::Unknown);
    }
    Ok(pieces.join(separator))
}

/// A backslash separates folders only on Windows.
fn portable_path(value: &Value) -> Outcome<String> {
    let path = value.text()?;
    if path.contains('\\') { Err(NoValue::Unknown) } else { Ok(path.into()) }
}

fn base_name(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if path.is_empty() => ".",
        Some("") | None => "/",
        Some(name) => name,
    }
}

fn folder_name(path: &str) -> String {
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    Path::new(folder).clean().to_string_lossy().replace('\\', "/")
}
