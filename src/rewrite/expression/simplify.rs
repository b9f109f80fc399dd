//! Writing down what has become constant: `split("/", "a/b")[0]` is `"a"`, and `true ? a : b` is `a`.

use super::inference::Inference;
use super::tree::Expression;
use super::usage::Usage;
use crate::config::Type;
use crate::eval::concrete::{Marks, Value};
use crate::syntax::{Expr, ExprKind};

/// A literal for `expression`, if it is a constant that reads better that way.
pub fn folded(expression: &Expression, usage: Usage) -> Option<Expression> {
    if !expression.tree.references().is_empty() || !is_computation(&expression.tree) {
        return None;
    }
    let value = expression.value();
    if value.all_marks() != Marks::NONE {
        return None;
    }
    literal(&value, usage).filter(|literal| literal.text.len() < expression.text.len())
}

/// An encoding stays as it is, since it says what the text is.
fn is_computation(expr: &Expr) -> bool {
    let mut is_encoded = false;
    expr.walk(&mut |part| {
        is_encoded |=
            matches!(&part.kind, ExprKind::Call(call) if call.name.ends_with("encode") || call.name == "base64decode");
    });
    let computes = matches!(
        expr.unwrapped().kind,
        ExprKind::Call(_)
            | ExprKind::Traversal(..)
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Conditional(_)
    );
    computes && !is_encoded
}

/// With no more conversions written out than `usage` needs.
pub(super) fn literal(value: &Value, usage: Usage) -> Option<Expression> {
    let needs_no_types = match usage {
        _ if value.all_marks().sensitive => false,
        Usage::Exact => false,
        Usage::Elements => !matches!(value.kind(), Type::Set(_)),
        _ => value.is_null() || value.kind().only_makes_strings(),
    };
    Expression::read(&if needs_no_types { value.to_literal() } else { value.to_hcl() }?)
}

/// The result that can take the place of a conditional whose condition has become `condition`.
///
/// The other result can change it: `true ? 1 : "a"` is `"1"`, and `true ? ["b", "a"] : toset([])` is sorted.
pub fn chosen_result<'e>(
    condition: &Expression,
    [_, then, otherwise]: &'e [Expr; 3],
    usage: Usage,
    inference: &Inference<'_>,
) -> Option<&'e Expr> {
    let (chosen, other) = if truth(condition)? { (then, otherwise) } else { (otherwise, then) };
    let (kind, beside) = (inference.of(chosen).kind, inference.of(other));
    let is_unchanged = match (&chosen.unwrapped().kind, &kind) {
        _ if kind == beside.kind && kind.is_exact() => true,
        _ if !usage.is_loose() => false,
        (ExprKind::Null, _) | (_, Type::String | Type::Bool | Type::Object(_) | Type::Map(_) | Type::List(_)) => true,
        (_, Type::Number) => usage.takes_any_number(),
        (ExprKind::Tuple(items), _) if items.is_empty() => true,
        _ => beside.is_no_set && beside.kind != Type::Any,
    };
    is_unchanged.then_some(chosen)
}

/// The value of a condition that literals settle, as in `"a" != ""` or `"${var.name}-a" == null`.
fn truth(condition: &Expression) -> Option<bool> {
    if let ExprKind::Binary(operator @ ("==" | "!="), operands) = condition.kind() {
        let [left, right] = operands.each_ref().map(|operand| &operand.unwrapped().kind);
        if let (ExprKind::Template(_), ExprKind::Null) | (ExprKind::Null, ExprKind::Template(_)) = (left, right) {
            return Some(*operator == "!=");
        }
    }
    condition.value().flag().ok()
}
