//! What 0.11 asks of a value that crosses a call. A variable with no type takes only a string there.

use crate::catalogue::attributes::is_likely_a_string;
use crate::config::Type;
use crate::model::{Node, references};
use crate::syntax::{Expr, ExprKind, Reference, Step};

const MAX_FOLLOWED: usize = 16;

/// Every other function of 0.11 gives a string, or what converts to one.
const MAP_FUNCTIONS: [&str; 4] = ["map", "merge", "transpose", "zipmap"];
const LIST_FUNCTIONS: [&str; 14] = [
    "chunklist",
    "coalescelist",
    "compact",
    "concat",
    "distinct",
    "flatten",
    "formatlist",
    "keys",
    "list",
    "matchkeys",
    "slice",
    "sort",
    "split",
    "values",
];

/// `a.b[*].id` as `a.b.*.id`, and `a.b[0].id` as `a.b.0.id`.
pub fn respelled(reference: &str) -> String {
    let Some((start, attributes)) = reference.split_once("].") else { return reference.to_owned() };
    format!("{}.{attributes}", start.replace('[', "."))
}

/// `string`, `list` or `map`. `None` where the files do not show it.
pub fn type_of(node: Node<'_>, expr: &Expr) -> Option<&'static str> {
    of_expr(node, expr, 0)
}

fn of_expr(node: Node<'_>, expr: &Expr, followed: usize) -> Option<&'static str> {
    let expr = expr.unwrapped();
    if expr.as_reference().is_some() {
        return of_reference(node, *expr.references().first()?, followed);
    }
    match &expr.kind {
        ExprKind::Tuple(_) => Some("list"),
        ExprKind::Object(_) => Some("map"),
        ExprKind::Call(call) if LIST_FUNCTIONS.contains(&call.name.as_str()) => Some("list"),
        ExprKind::Call(call) if MAP_FUNCTIONS.contains(&call.name.as_str()) => Some("map"),
        ExprKind::Traversal(..) => None,
        _ => Some("string"),
    }
}

fn of_reference(node: Node<'_>, reference: Reference<'_>, followed: usize) -> Option<&'static str> {
    let last = reference.steps.last()?.name()?;
    if followed > MAX_FOLLOWED {
        return None;
    }
    match (reference.root, reference.steps) {
        (_, steps) if steps.iter().any(Step::is_splat) => Some("list"),
        ("var", [_]) => {
            let variable = node.module().variable(last)?;
            match (variable.kind(), variable.default()) {
                (Type::List(_), _) => Some("list"),
                (Type::Map(_), _) => Some("map"),
                (Type::Any, Some(default)) => of_expr(node, default.expr, followed + 1),
                _ => Some("string"),
            }
        }
        ("local", [_]) | ("module", [_, _]) => {
            let (node, value) = references::definition(node, reference)?;
            of_expr(node, value.expr, followed + 1)
        }
        ("var" | "local" | "module", _) => None,
        ("path" | "terraform", _) => Some("string"),
        _ => is_likely_a_string(last).then_some("string"),
    }
}
