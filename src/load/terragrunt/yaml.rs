//! `yamldecode`, with which many units read their source and their settings.

use yaml_rust2::{Yaml, YamlLoader};

use crate::eval::concrete::Value;

/// Words that YAML 1.1, which Terragrunt follows, takes for a flag unless they are quoted.
const FLAGS: &[&str] = &["n", "no", "off", "on", "y", "yes"];

/// Only the structure and the plain text are known. Versions of YAML disagree on numbers, dates and flags.
pub(super) fn decode(text: &str) -> Option<Value> {
    // An alias can multiply a document's size, and `<<` merges one.
    if text.contains('*') && text.contains('&') {
        return None;
    }
    match &YamlLoader::load_from_str(text).ok()?[..] {
        [document] => Some(value(document)),
        _ => None,
    }
}

fn value(node: &Yaml) -> Value {
    match node {
        Yaml::Array(items) => Value::tuple(items.iter().map(value)),
        Yaml::Hash(members) => {
            let members = members.iter().map(|(key, member)| Some((text(key)?, value(member))));
            members.collect::<Option<Vec<_>>>().map_or(Value::UNKNOWN, Value::object)
        }
        _ => text(node).map_or(Value::UNKNOWN, Value::string),
    }
}

fn text(node: &Yaml) -> Option<&str> {
    let is_number_or_date = |text: &str| text.chars().all(|c| c.is_ascii_digit() || "-+_:TZ ".contains(c));
    node.as_str().filter(|text| !FLAGS.contains(&text.to_lowercase().as_str()) && !is_number_or_date(text))
}
