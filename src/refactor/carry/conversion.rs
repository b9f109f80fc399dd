//! A variable does things to its argument: it puts its default in place of a null, converts and marks. Where the
//! variable goes, an expression does them.

use crate::config::{Call, Field, Module, Type, Variable};
use crate::eval::Evaluator;
use crate::eval::concrete;
use crate::model::Node;
use crate::rewrite::Shortcuts;
use crate::rewrite::expression::conversion::infer;
use crate::rewrite::expression::{self, Slot};
use crate::syntax::{self, Expr, ExprKind};

/// What `var.NAME` of `child` is, when its argument or else its default is the HCL `given`.
pub fn received(child: Node<'_>, name: &str, given: String, shortcuts: &Shortcuts) -> String {
    let Some((variable, expr)) = child.module().variable(name).zip(syntax::parse_expression(&given)) else {
        return given;
    };
    let Some((parent, call)) = child.caller() else { return given };
    if changes_nothing(parent, call, child, name) {
        return given;
    }
    let Some(exact) = exact(parent.module(), variable, &given, &expr) else { return given };
    // A reader that wants a string converts by itself, and most are such readers.
    if exact == given || shortcuts.allow(format!("no conversion of {}", child.path().qualify(name))) {
        given
    } else {
        exact
    }
}

fn changes_nothing(parent: Node<'_>, call: &Call, child: Node<'_>, name: &str) -> bool {
    let mut evaluator = Evaluator::default();
    let outside = evaluator.any_place(parent);
    let inside = evaluator.any_child(&outside, call, child);
    let Some(given) = call.input(name).or_else(|| child.module().variable(name)?.default()) else { return true };
    evaluator.value(&outside, given.expr) == evaluator.variable_value(&inside, &name.into())
}

/// `None` where no expression does the same.
fn exact(caller: &Module, variable: Variable<'_>, given: &str, expr: &Expr) -> Option<String> {
    let mut value = given.to_owned();
    if let Some(fallback) = variable.fallback() {
        value = or_else(value, expr, expression::as_hcl(fallback));
    }
    let value = converted(caller, &value, &variable.kind())?;
    Some(if variable.is_sensitive() { expression::marked_sensitive(&value) } else { value })
}

fn or_else(given: String, expr: &Expr, fallback: String) -> String {
    match expr.unwrapped().kind {
        ExprKind::Null => fallback,
        ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Template(_) => given,
        ExprKind::Tuple(_) | ExprKind::Object(_) => given,
        _ => {
            let operand = expression::fitted(given, expr, Slot::Operand);
            format!("{operand} != null ? {operand} : {fallback}")
        }
    }
}

/// `given` is an expression of `caller`.
fn converted(caller: &Module, given: &str, kind: &Type) -> Option<String> {
    let expr = syntax::parse_expression(given)?;
    if *kind == Type::Any || (expr.as_reference().is_some() && infer(&expr, caller) == *kind) {
        return Some(given.to_owned());
    }
    let constant = concrete::constant(&expr);
    if constant.is_known() {
        let value = concrete::convert(&constant, kind).ok()?;
        return if value == constant { Some(given.to_owned()) } else { value.to_hcl() };
    }
    let part = |inner: &Expr| text_of(given, inner);
    let function = format!("to{}", kind.keyword());
    Some(match (kind, &expr.unwrapped().kind) {
        (Type::String, ExprKind::Template(_)) => given.to_owned(),
        (Type::List(element) | Type::Set(element), ExprKind::Tuple(items)) => {
            let items: Option<Vec<String>> = items.iter().map(|item| converted(caller, &part(item), element)).collect();
            format!("{function}([{}])", items?.join(", "))
        }
        (Type::Map(element), ExprKind::Object(members)) if expr.has_plain_keys() => {
            let mut lines = String::new();
            for member in members {
                lines += &format!("{} = {}\n", part(&member.key), converted(caller, &part(&member.value), element)?);
            }
            // Its members are converted one by one, and `tomap` would hide that from the proof.
            if element.is_exact_object() { format!("{{\n{lines}}}") } else { format!("{function}({{\n{lines}}})") }
        }
        (Type::Object(fields), _) => converted_object(caller, given, &expr, fields)?,
        (Type::List(element) | Type::Set(element) | Type::Map(element), _) if **element == Type::String => {
            of_strings(expression::fitted(part(&expr), &expr, Slot::Operand), kind)
        }
        (Type::Map(element), _) if element.is_exact_object() => return None,
        (Type::Tuple(_) | Type::Other(_) | Type::Any, _) => return None,
        _ => format!("{function}({})", part(&expr)),
    })
}

/// The text of `inner`, which is a part of what `given` parses to.
fn text_of(given: &str, inner: &Expr) -> String {
    let whole = format!("{}{given}", syntax::EXPRESSION_PREFIX);
    let text = &whole[inner.span.range()];
    if text.starts_with("<<") { expression::printed(inner) } else { text.to_owned() }
}

/// `tolist` and the like leave the elements as they are. Only a conditional converts them, and keeps a null.
fn of_strings(operand: String, kind: &Type) -> String {
    match kind {
        Type::Map(_) => format!("(true ? {operand} : tomap({{ key = \"\" }}))"),
        Type::Set(_) => format!("toset(true ? {operand} : tolist([\"\"]))"),
        _ => format!("(true ? {operand} : tolist([\"\"]))"),
    }
}

/// Attribute by attribute, where the text or the type of `expr` shows which it has.
fn converted_object(caller: &Module, given: &str, expr: &Expr, fields: &[Field]) -> Option<String> {
    let own = infer(expr, caller);
    let is_written_out = matches!(expr.unwrapped().kind, ExprKind::Object(_));
    if !is_written_out && !matches!(own, Type::Object(_)) {
        return None;
    }
    let mut lines = String::new();
    for field in fields {
        let text = if is_written_out {
            expr.unwrapped().member(&field.name).map(|member| text_of(given, &member.value))
        } else {
            let base = expression::fitted(given.to_owned(), expr, Slot::Base);
            own.field(&field.name).map(|_| format!("{base}.{}", field.name))
        };
        let value = converted(caller, &attribute(field, text)?, &field.kind)?;
        lines += &format!("{} = {value}\n", syntax::member_name(&field.name));
    }
    Some(format!("{{\n{lines}}}"))
}

/// An object's attribute with its `optional()` default.
fn attribute(field: &Field, given: Option<String>) -> Option<String> {
    match (given, field.default.clone()) {
        (Some(text), Some(default)) if field.has_fallback() => {
            let expr = syntax::parse_expression(&text)?;
            Some(or_else(text, &expr, default))
        }
        (Some(text), _) => Some(text),
        (None, default) => default,
    }
}
