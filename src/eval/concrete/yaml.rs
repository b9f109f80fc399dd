//! `yamldecode`, with which units and modules read their settings from files.

use std::collections::BTreeMap;

use yaml_rust2::parser::Parser;
use yaml_rust2::yaml::Hash;
use yaml_rust2::{Event, Yaml, YamlLoader};

use super::{Number, Value};
use crate::addr::Name;

/// Words that YAML 1.1, which Terragrunt follows, takes for a flag unless they are quoted.
const FLAGS: &[&str] = &["n", "no", "off", "on", "y", "yes"];

/// In bytes. An alias is a copy, so aliases of aliases can multiply a document's size.
const MAX_GROWTH: usize = 1 << 20;

/// The key that merges another mapping into its own.
const MERGE: &str = "<<";

/// Versions of YAML disagree on numbers, dates and flags.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalars {
    /// Only what all versions read alike is known.
    Sure,
    /// Each is read as YAML 1.2 has it. That is enough to tell whether two documents say the same.
    Likely,
}

pub fn decode(text: &str, scalars: Scalars) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('*') && expanded_size(text)? > text.len() + MAX_GROWTH {
        return None;
    }
    let reader = Reader { scalars, has_leading_zeros: has_leading_zeros(text) };
    match &YamlLoader::load_from_str(text).ok()?[..] {
        [document] => Some(value(document, reader)),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Reader {
    scalars: Scalars,
    /// `010` is ten or eight, by the version. The parser does not say how an integer was written.
    has_leading_zeros: bool,
}

fn has_leading_zeros(text: &str) -> bool {
    let words = text.split(|c: char| c.is_whitespace() || "[]{},".contains(c));
    let mut numbers = words.map(|word| word.trim_start_matches(['-', '+']));
    numbers.any(|word| word.len() > 1 && word.starts_with('0') && word.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// About how many bytes the document has with each alias written out.
fn expanded_size(text: &str) -> Option<usize> {
    let mut parser = Parser::new_from_str(text);
    let mut size = 0usize;
    let mut by_anchor = BTreeMap::new();
    // Each open collection's anchor, with the size at its start.
    let mut open = Vec::new();
    loop {
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => return Some(size),
            Event::Alias(anchor) => size = size.checked_add(*by_anchor.get(&anchor)?)?,
            Event::Scalar(scalar, _, anchor, _) => {
                by_anchor.insert(anchor, scalar.len() + 1);
                size = size.checked_add(scalar.len() + 1)?;
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => open.push((anchor, size)),
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, start) = open.pop()?;
                size = size.checked_add(1)?;
                by_anchor.insert(anchor, size - start);
            }
            _ => {}
        }
    }
}

fn value(node: &Yaml, reader: Reader) -> Value {
    match node {
        Yaml::Array(items) => Value::tuple(items.iter().map(|item| value(item, reader))),
        Yaml::Hash(mapping) => members(mapping, reader).map_or(Value::UNKNOWN, Value::object),
        Yaml::Boolean(_) | Yaml::Null => scalar(node),
        Yaml::Integer(_) if !reader.has_leading_zeros => scalar(node),
        _ if reader.scalars == Scalars::Likely => scalar(node),
        _ => text(node).map_or(Value::UNKNOWN, Value::string),
    }
}

fn scalar(node: &Yaml) -> Value {
    match node {
        Yaml::String(text) => Value::string(text),
        Yaml::Boolean(flag) => Value::Bool(*flag),
        Yaml::Integer(number) => Value::Number(Number::counted(*number)),
        Yaml::Real(digits) => Number::parse(digits).map_or_else(|| Value::string(digits), Value::Number),
        Yaml::Null => Value::NULL,
        _ => Value::UNKNOWN,
    }
}

/// Readers agree on a merge only where it comes first, and names one mapping.
fn members(mapping: &Hash, reader: Reader) -> Option<BTreeMap<Name, Value>> {
    let mut found = BTreeMap::new();
    for (key, member) in mapping {
        let name = value(key, reader).text().ok()?;
        match name.as_str() {
            MERGE if found.is_empty() => found = members(member.as_hash()?, reader)?,
            MERGE => return None,
            _ => _ = found.insert(name, value(member, reader)),
        }
    }
    Some(found)
}

fn text(node: &Yaml) -> Option<&str> {
    let is_number_or_date = |text: &str| text.chars().all(|c| c.is_ascii_digit() || "-+_:TZ ".contains(c));
    node.as_str().filter(|text| !FLAGS.contains(&text.to_lowercase().as_str()) && !is_number_or_date(text))
}
