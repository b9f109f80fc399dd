//! `--freeze-outputs`: a reference becomes the value that it has in every state.

use std::collections::BTreeSet;

use super::Request;
use super::scope::Scope;
use super::sites::Site;
use crate::addr::ModuleInstance;
use crate::config::Format;
use crate::edit::Edit;
use crate::eval::concrete::{self, Gap, Value};
use crate::model::Node;
use crate::rewrite::expression::escaped_for;
use crate::source::Span;
use crate::state::State;
use crate::syntax::{Expr, ExprKind, Part, Reference, Step};

pub(super) fn edit(scope: &Scope<'_>, request: &Request, site: &Site<'_>) -> Result<Edit, Gap> {
    let frozen = fixed_part(site.reference)?;
    let value = last_value(scope, request, site, &frozen)?;
    if !scope.project.target_of(site.owner.0).has_expressions() && value.as_str().is_none() {
        return refuse("for Terraform 0.11 only text can be frozen");
    }
    if let (Some(text), Some(interpolation)) = (value.as_str(), interpolation(site, frozen.span))
        && is_plain(text)
    {
        return Ok(Edit::replace(interpolation, text));
    }
    let Some(mut literal) = value.to_hcl() else { return refuse("its type cannot be written down") };
    if literal.starts_with('-') {
        literal = format!("({literal})");
    }
    if site.file.format == Format::Json && !site.file.source[frozen.span].starts_with("module") {
        return refuse("the JSON string that holds it has escapes");
    }
    Ok(Edit::replace(frozen.span, escaped_for(site.file.format, &literal)))
}

fn refuse<T>(reason: &str) -> Result<T, Gap> {
    Err(Gap::Other(reason.to_owned()))
}

/// The reference up to its first computed index, which stays and picks from the frozen value.
fn fixed_part(reference: Reference<'_>) -> Result<Expr, Gap> {
    let is_fixed =
        |step: &&Step| step.key().is_none_or(|key| matches!(key.kind, ExprKind::Number(_) | ExprKind::String(_)));
    let steps: Vec<Step> = reference.steps.iter().take_while(is_fixed).cloned().collect();
    if steps.len() == reference.steps.len() {
        return Ok(reference.expr.clone());
    }
    if steps.iter().any(Step::is_splat) {
        return refuse("only the engine can work out an index after a splat");
    }
    let root = Expr { span: reference.prefix(0), kind: ExprKind::Variable(reference.root.into()) };
    Ok(Expr { span: reference.prefix(steps.len()), kind: ExprKind::Traversal(Box::new(root), steps) })
}

/// The one value that `expr` has in every instance of every folder that has the site, in every workspace.
fn last_value(scope: &Scope<'_>, request: &Request, site: &Site<'_>, expr: &Expr) -> Result<Value, Gap> {
    let project = scope.project;
    let folders: BTreeSet<_> = project.sharers(&site.file.source).iter().copied().chain([site.owner.0]).collect();
    let mut values = Vec::new();
    for node in folders.into_iter().flat_map(|folder| project.instances(folder)) {
        if node.root().lacks_a_state() {
            return refuse("a state was not read (add --remote, or run this where the local state is)");
        }
        if scope.covers(node.root_id, &node.path()) {
            continue;
        }
        for state in &node.root().states {
            for instance in deployed(node, state) {
                values.push(concrete::recorded(state, &request.public, node, &instance, expr)?);
            }
        }
    }
    values.dedup();
    match values.len() {
        0 => refuse("no state holds its value"),
        1 => Ok(values.remove(0)),
        _ => refuse("its value differs between workspaces or instances"),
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
