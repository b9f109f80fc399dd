//! A variable does things to its argument: it puts its default in place of a null, converts and marks. Where the
//! variable goes, an expression does them.

use crate::config::{Call, Field, Module, Type, Variable};
use crate::eval::Evaluator;
use crate::eval::concrete;
use crate::model::Node;
use crate::rewrite::expression::conversion::infer;
use crate::rewrite::expression::{self, Slot};
use crate::rewrite::{Shortcut, Shortcuts};
use crate::syntax::{self, Expr, ExprKind, Member};

/// What `var.NAME` of `child` is, when its argument or else its default is the HCL `given`.
pub fn received(child: Node<'_>, name: &str, given: String, shortcuts: &Shortcuts) -> String {
    let Some((variable, expr)) = child.module().variable(name).zip(syntax::parse_expression(&given)) else {
        return given;
    };
    let Some((parent, call)) = child.caller() else { return given };
    if changes_nothing(parent, call, child, name) {
        return given;
    }
    let write = |is_exact| Converter { caller: parent.module(), is_exact }.argument(variable, &given, &expr);
    let Some(exact) = write(true).filter(|exact| *exact != given) else { return given };
    let name = child.path().qualify(name);
    // A reader that wants a string converts by itself, and most are such readers. Few mind the type of a null.
    let as_given = shortcuts.allow(Shortcut::OmitConversion(name.clone()));
    let plain = write(false).filter(|plain| *plain != given && shortcuts.allow(Shortcut::OmitTypes(name.clone())));
    if as_given { given } else { plain.unwrap_or(exact) }
}

fn changes_nothing(parent: Node<'_>, call: &Call, child: Node<'_>, name: &str) -> bool {
    let mut evaluator = Evaluator::default();
    let outside = evaluator.any_place(parent);
    let inside = evaluator.any_child(&outside, call, child);
    let Some(given) = call.input(name).or_else(|| child.module().variable(name)?.default()) else { return true };
    evaluator.value(&outside, given.expr) == evaluator.variable_value(&inside, &name.into())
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

#[derive(Clone, Copy)]
struct Converter<'m> {
    /// Where the argument is written.
    caller: &'m Module,
    /// Otherwise it fills in optional attributes and converts literals, and calls no function for a type.
    is_exact: bool,
}

/// Each gives `None` where no expression does the same.
impl Converter<'_> {
    fn argument(self, variable: Variable<'_>, given: &str, expr: &Expr) -> Option<String> {
        let mut value = given.to_owned();
        if let Some(fallback) = variable.fallback() {
            value = or_else(value, expr, expression::as_hcl(fallback));
        }
        let value = self.value(&value, &variable.kind())?;
        Some(if variable.is_sensitive() { expression::marked_sensitive(&value) } else { value })
    }

    fn value(self, given: &str, kind: &Type) -> Option<String> {
        let expr = syntax::parse_expression(given)?;
        if *kind == Type::Any || (expr.as_reference().is_some() && infer(&expr, self.caller) == *kind) {
            return Some(given.to_owned());
        }
        let constant = concrete::constant(&expr);
        if constant.is_known() {
            let value = concrete::convert(&constant, kind).ok()?;
            let text = if self.is_exact || matches!(kind, Type::Set(_)) { value.to_hcl() } else { value.to_literal() };
            if value == constant || (!self.is_exact && text == constant.to_literal()) {
                return Some(given.to_owned());
            }
            // Objects that are written out keep their lines.
            let is_written_out = matches!(expr.kind, ExprKind::Tuple(_) | ExprKind::Object(_));
            if !has_objects(kind) || !is_written_out || expr.children().is_empty() {
                return text;
            }
        }
        match (kind, &expr.unwrapped().kind) {
            (Type::String, ExprKind::Template(_)) => Some(given.to_owned()),
            (Type::List(element) | Type::Set(element), ExprKind::Tuple(items)) => {
                let items: Option<Vec<_>> = items.iter().map(|it| self.value(&text_of(given, it), element)).collect();
                Some(self.typed(kind, format!("[{}]", items?.join(", "))))
            }
            (Type::Map(element), ExprKind::Object(members)) if expr.has_plain_keys() => {
                let object = self.map(given, members, element)?;
                // Its members are converted one by one, and `tomap` would hide that from the proof.
                Some(if element.is_exact_object() { object } else { self.typed(kind, object) })
            }
            (Type::Object(fields), _) => self.object(given, &expr, fields),
            _ if !self.is_exact => Some(given.to_owned()),
            (Type::List(element) | Type::Set(element) | Type::Map(element), _) if **element == Type::String => {
                Some(of_strings(expression::fitted(text_of(given, &expr), &expr, Slot::Operand), kind))
            }
            (Type::Map(element), _) if element.is_exact_object() => None,
            (Type::Tuple(_) | Type::Other(_) | Type::Any, _) => None,
            _ => Some(self.typed(kind, text_of(given, &expr))),
        }
    }

    fn typed(self, kind: &Type, text: String) -> String {
        if self.is_exact || matches!(kind, Type::Set(_)) { format!("to{}({text})", kind.keyword()) } else { text }
    }

    fn map(self, given: &str, members: &[Member], element: &Type) -> Option<String> {
        let mut lines = String::new();
        for member in members {
            let value = self.value(&text_of(given, &member.value), element)?;
            lines += &format!("{} = {value}\n", text_of(given, &member.key));
        }
        Some(format!("{{\n{lines}}}"))
    }

    /// Attribute by attribute, where the text or the type of `expr` shows which it has.
    fn object(self, given: &str, expr: &Expr, fields: &[Field]) -> Option<String> {
        let own = infer(expr, self.caller);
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
            let value = self.value(&attribute(field, text)?, &field.kind)?;
            lines += &format!("{} = {value}\n", syntax::member_name(&field.name));
        }
        Some(format!("{{\n{lines}}}"))
    }
}

fn has_objects(kind: &Type) -> bool {
    match kind {
        Type::List(element) | Type::Set(element) | Type::Map(element) => has_objects(element),
        kind => matches!(kind, Type::Object(_)),
    }
}

/// The text of `inner`, which is a part of what `given` parses to.
fn text_of(given: &str, inner: &Expr) -> String {
    let prefix = syntax::EXPRESSION_PREFIX.len();
    let text = &given[inner.span.start() - prefix..inner.span.end() - prefix];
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
