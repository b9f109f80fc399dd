//! Names for new aliases and outputs: short, and with no word twice.

use crate::syntax::{self, Expr, ExprKind, Reference, Step};

/// Last attributes that say less than the one before them, as in `certificate_authority[0].data`.
const VAGUE: [&str; 5] = ["data", "value", "result", "output", "outputs"];

/// The words of `parts` joined by `_`, each only once.
pub(super) fn joined<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut words: Vec<&str> = Vec::new();
    for part in parts {
        let earlier = words.len();
        for word in part.split(|character: char| !character.is_alphanumeric()) {
            if !word.is_empty() && !words[..earlier].contains(&word) {
                words.push(word);
            }
        }
    }
    words.join("_")
}

/// Names for an output of `value`, best first. `setting` is the argument that reads it.
pub(super) fn for_output(value: &str, setting: &str) -> [String; 2] {
    let parsed = syntax::parse_expression(value);
    let references = parsed.as_ref().map(sources).unwrap_or_default();
    let mut described: Vec<(String, &str)> = references.iter().map(describe).collect();
    described.dedup();
    let names = match &described[..] {
        [] => [setting.to_owned(), setting.to_owned()],
        [(thing, attribute)] => [joined([thing, *attribute]), joined([thing, *attribute, setting])],
        [(thing, attribute), ..] => [joined([thing, setting]), joined([thing, *attribute, setting])],
    };
    names.map(|name| if syntax::is_identifier(&name) { name } else { joined(["value", &name]) })
}

/// The references that a value is made of. A condition only chooses.
fn sources(value: &Expr) -> Vec<Reference<'_>> {
    match &value.unwrapped().kind {
        ExprKind::Conditional(operands) => operands[1..].iter().flat_map(sources).collect(),
        _ => value.references(),
    }
}

/// The kind of thing that a reference reads, and the attribute: `eks_cluster` and `endpoint`.
fn describe<'e>(reference: &Reference<'e>) -> (String, &'e str) {
    let names: Vec<&str> = reference.steps.iter().filter_map(Step::name).collect();
    let (thing, attributes) = match (reference.root, &names[..]) {
        ("var" | "local", [name, attributes @ ..]) => ((*name).to_owned(), attributes),
        ("module", [name, attributes @ ..]) => ((*name).to_owned(), attributes),
        ("terraform_data" | "null_resource", [name, attributes @ ..]) => ((*name).to_owned(), attributes),
        ("data", ["terraform_remote_state" | "external", name, attributes @ ..]) => ((*name).to_owned(), attributes),
        ("data" | "ephemeral", [kind, _, attributes @ ..]) => (noun(kind), attributes),
        (kind, attributes) => (noun(kind), attributes.get(1..).unwrap_or_default()),
    };
    let telling = attributes.iter().rfind(|attribute| !VAGUE.contains(attribute));
    (thing, telling.copied().unwrap_or_default())
}

/// The last two words of a resource type, without its provider.
fn noun(kind: &str) -> String {
    let words: Vec<&str> = kind.split('_').collect();
    let first = words.len().saturating_sub(2).max(1).min(words.len() - 1);
    words[first..].join("_")
}
