//! `--freeze-outputs`: a reference becomes the value that it has in every state.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Request;
use super::scope::Scope;
use super::sites::Site;
use super::value::{Place, Reader, Unknown};
use crate::addr::ModuleInstance;
use crate::config::Format;
use crate::edit::Edit;
use crate::model::{Node, Storage};
use crate::source::Span;
use crate::state::State;
use crate::syntax::{self, ExprKind, Part, Step};

pub(super) fn edit(scope: &Scope<'_>, request: &Request, site: &Site<'_>) -> Result<Edit, Unknown> {
    let (reference, refuse) = (site.reference, |reason: &str| Err(Unknown::Other(reason.to_owned())));
    // An index that is computed stays, and picks from the frozen value.
    let is_fixed =
        |step: &&Step| step.key().is_none_or(|key| matches!(key.kind, ExprKind::Number(_) | ExprKind::String(_)));
    let steps = &reference.steps[..reference.steps.iter().take_while(is_fixed).count()];
    if steps.len() < reference.steps.len() && steps.iter().any(Step::is_splat) {
        return refuse("only the engine can work out an index after a splat");
    }
    let project = scope.project;
    let folders = project.sharers(&site.file.source).iter().copied().chain([site.owner.0]);
    let mut values = Vec::new();
    for node in folders.collect::<BTreeSet<_>>().into_iter().flat_map(|folder| project.instances(folder)) {
        if matches!(node.root().storage, Storage::Unread(_)) {
            return refuse("the state was not read (add --remote)");
        }
        for state in node.root().states.iter().filter(|_| !scope.covers(node.root_id, &node.path())) {
            for instance in deployed(node, state) {
                let mut reader = Reader::new(state, &request.public);
                values.push(reader.reference(&Place { node, instance }, reference.root, steps)?);
            }
        }
    }
    values.dedup();
    let value = match &values[..] {
        [] => return refuse("no state holds its value"),
        [value] => value,
        _ => return refuse("its value differs between workspaces or instances"),
    };
    if !project.target_of(site.owner.0).has_expressions() && !value.is_string() {
        return refuse("for Terraform 0.11 only text can be frozen");
    }
    let span = if steps.len() == reference.steps.len() { reference.expr.span } else { reference.prefix(steps.len()) };
    if let Some((text, interpolation)) = value.as_str().filter(|text| is_plain(text)).zip(interpolation(site, span)) {
        return Ok(Edit::replace(interpolation, text));
    }
    match site.file.format {
        Format::Hcl => Ok(Edit::replace(span, literal(value))),
        Format::Json if site.file.source[span].starts_with("module") => {
            let quoted = Value::from(literal(value)).to_string();
            Ok(Edit::replace(span, &quoted[1..quoted.len() - 1]))
        }
        Format::Json => refuse("the JSON string that holds it has escapes"),
    }
}

/// The instances of a module that have anything in `state`.
fn deployed(node: Node<'_>, state: &State) -> BTreeSet<ModuleInstance> {
    let path = node.path();
    let inside = state.resources.iter().filter(|resource| path.contains(&resource.module.path()));
    inside.map(|resource| ModuleInstance(resource.module.0[..path.0.len()].to_vec())).collect()
}

/// Whether the text means itself in a quoted string, a heredoc and JSON alike.
fn is_plain(text: &str) -> bool {
    text.trim() == text && !text.chars().any(|it| it.is_control() || "\"\\$%{".contains(it))
}

/// The `${...}` that holds `span` and nothing else.
fn interpolation(site: &Site<'_>, span: Span) -> Option<Span> {
    let mut found = None;
    site.block.body.walk(&mut |expr| {
        let ExprKind::Template(parts) = &expr.kind else { return };
        let mut holders = parts.iter().filter_map(|part| match part {
            Part::Interpolation(whole, inner) if inner.span == span => Some(*whole),
            _ => None,
        });
        found = found.or(holders.next());
    });
    found.filter(|whole| site.file.source[*whole].starts_with("${") && !site.file.source[*whole].contains('~'))
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => syntax::quote(text),
        Value::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Value::Object(members) if members.is_empty() => "{}".to_owned(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| format!("{} = {}", syntax::quote(key), literal(value)));
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}
