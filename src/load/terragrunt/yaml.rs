//! `yamldecode`, with which many units read their source and their settings.

use std::collections::BTreeMap;

use yaml_rust2::parser::Parser;
use yaml_rust2::yaml::Hash;
use yaml_rust2::{Event, Yaml, YamlLoader};

use crate::eval::concrete::Value;

/// Words that YAML 1.1, which Terragrunt follows, takes for a flag unless they are quoted.
const FLAGS: &[&str] = &["n", "no", "off", "on", "y", "yes"];

/// In bytes. An alias is a copy, so aliases of aliases can multiply a document's size.
const MAX_GROWTH: usize = 1 << 20;

/// The key that merges another mapping into its own.
const MERGE: &str = "<<";

/// Only the structure and the plain text are known. Versions of YAML disagree on numbers, dates and flags.
pub(super) fn decode(text: &str) -> Option<Value> {
    if text.contains('*') && expanded_size(text)? > text.len() + MAX_GROWTH {
        return None;
    }
    match &YamlLoader::load_from_str(text).ok()?[..] {
        [document] => Some(value(document)),
        _ => None,
    }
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

fn value(node: &Yaml) -> Value {
    match node {
        Yaml::Array(items) => Value::tuple(items.iter().map(value)),
        Yaml::Hash(mapping) => members(mapping).map_or(Value::UNKNOWN, Value::object),
        _ => text(node).map_or(Value::UNKNOWN, Value::string),
    }
}

/// Readers agree on a merge only where it comes first, and names one mapping.
fn members(mapping: &Hash) -> Option<BTreeMap<&str, Value>> {
    let mut found = BTreeMap::new();
    for (key, member) in mapping {
        match text(key)? {
            MERGE if found.is_empty() => found = members(member.as_hash()?)?,
            MERGE => return None,
            name => _ = found.insert(name, value(member)),
        }
    }
    Some(found)
}

fn text(node: &Yaml) -> Option<&str> {
    let is_number_or_date = |text: &str| text.chars().all(|c| c.is_ascii_digit() || "-+_:TZ ".contains(c));
    node.as_str().filter(|text| !FLAGS.contains(&text.to_lowercase().as_str()) && !is_number_or_date(text))
}
