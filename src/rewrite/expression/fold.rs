//! Writing down what has become constant: `split("/", "a/b")[0]` is `"a"`.

use super::Usage;
use crate::config::Type;
use crate::eval::concrete::{self, Marks, Value};
use crate::syntax::{self, Expr, ExprKind};

/// A literal for the expression `text`, if it is a constant that reads better that way.
pub fn folded(text: &str, usage: Usage) -> Option<String> {
    let expr = syntax::parse_expression(text)?;
    if !expr.references().is_empty() || !is_computation(&expr) {
        return None;
    }
    let value = concrete::constant(&expr);
    if value.all_marks() != Marks::NONE {
        return None;
    }
    literal(&value, usage).filter(|literal| literal.len() < text.len())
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
pub(super) fn literal(value: &Value, usage: Usage) -> Option<String> {
    let converts_back = value.is_null() || value.kind().only_makes_strings();
    if usage.is_loose() && converts_back { value.to_literal() } else { value.to_hcl() }
}

/// Whether a conditional whose condition is settled can give way to `chosen`, of type `kind`.
///
/// The `other` result can change it: `true ? 1 : "a"` is `"1"`, and `true ? ["b", "a"] : toset([])` is sorted.
pub fn may_settle(chosen: &Expr, kind: &Type, other: &Type, usage: Usage) -> bool {
    if kind == other && kind.is_exact() {
        return true;
    }
    match (&chosen.unwrapped().kind, kind) {
        _ if !usage.is_loose() => false,
        (ExprKind::Null, _) | (_, Type::String | Type::Bool | Type::Object(_) | Type::Map(_) | Type::List(_)) => true,
        (_, Type::Number) => usage.takes_any_number(),
        (ExprKind::Tuple(items), _) if items.is_empty() => true,
        _ => !matches!(other, Type::Any | Type::Set(_) | Type::Other(_)),
    }
}
