//! A variable does things to its argument: it puts its default in place of a null, converts and marks. Where the
//! variable goes, an expression does them.

use crate::config::{Call, Field, Type, Variable};
use crate::eval::Evaluator;
use crate::eval::concrete;
use crate::model::Node;
use crate::rewrite::Shortcuts;
use crate::rewrite::expression::{self, Slot};
use crate::syntax::{self, Expr, ExprKind};

/// What `var.NAME` of `child` is, when its argument or else its default is the HCL `given`.
pub fn received(child: Node<'_>, name: &str, given: String, shortcuts: &Shortcuts) -> String {
    let Some((variable, expr)) = child.module().variable(name).zip(syntax::parse_expression(&given)) else {
        return given;
    };
    if child.caller().is_some_and(|(parent, call)| changes_nothing(parent, call, child, name)) {
        return given;
    }
    let Some(exact) = exact(variable, &given, &expr) else { return given };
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
fn exact(variable: Variable<'_>, given: &str, expr: &Expr) -> Option<String> {
    let mut value = given.to_owned();
    if let Some(fallback) = variable.fallback() {
        value = or_else(value, expr, expression::as_hcl(fallback));
    }
    let value = converted(&value, &variable.kind())?;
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

fn converted(given: &str, kind: &Type) -> Option<String> {
    if *kind == Type::Any {
        return Some(given.to_owned());
    }
    let expr = syntax::parse_expression(given)?;
    let constant = concrete::constant(&expr);
    if constant.is_known() {
        let value = concrete::convert(&constant, kind).ok()?;
        return if value == constant { Some(given.to_owned()) } else { value.to_hcl() };
    }
    let whole = format!("{}{given}", syntax::EXPRESSION_PREFIX);
    let part = |inner: &Expr| match whole[inner.span.range()].starts_with("<<") {
        true => expression::printed(inner),
        false => whole[inner.span.range()].to_owned(),
    };
    let function = format!("to{}", kind.keyword());
    Some(match (kind, &expr.unwrapped().kind) {
        (Type::String, ExprKind::Template(_)) => given.to_owned(),
        (Type::List(element) | Type::Set(element), ExprKind::Tuple(items)) => {
            let items: Vec<String> = items.iter().map(|item| converted(&part(item), element)).collect::<Option<_>>()?;
            format!("{function}([{}])", items.join(", "))
        }
        (Type::Map(element), ExprKind::Object(members)) => {
            let line =
                |it: &syntax::Member| Some(format!("{} = {}\n", part(&it.key), converted(&part(&it.value), element)?));
            let object = format!("{{\n{}}}", members.iter().map(line).collect::<Option<String>>()?);
            // Its members are converted one by one, and `tomap` would hide that from the proof.
            if element.is_exact_object() { object } else { format!("{function}({object})") }
        }
        (Type::Object(fields), ExprKind::Object(_)) => {
            let line = |field: &Field| {
                let value =
                    attribute(field, expr.unwrapped().member(&field.name).map(|it| (part(&it.value), &it.value)))?;
                Some(format!("{} = {}\n", syntax::member_name(&field.name), converted(&value, &field.kind)?))
            };
            format!("{{\n{}}}", fields.iter().map(line).collect::<Option<String>>()?)
        }
        (Type::Map(element), _) if element.is_exact_object() => return None,
        (Type::Object(_) | Type::Tuple(_) | Type::Other(_) | Type::Any, _) => return None,
        _ => format!("{function}({})", part(&expr)),
    })
}

/// An object's attribute with its `optional()` default.
fn attribute(field: &Field, given: Option<(String, &Expr)>) -> Option<String> {
    match (given, field.default.clone()) {
        (Some((text, expr)), Some(default)) if field.has_fallback() => Some(or_else(text, expr, default)),
        (Some((text, _)), _) => Some(text),
        (None, default) => default,
    }
}
