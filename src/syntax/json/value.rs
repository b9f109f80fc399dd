//! JSON values as expressions.

use super::schema::Reading;
use super::tree::{Decoded, Node, Shape, decode};
use crate::source::Span;
use crate::syntax::hcl::{parse_expression, parse_template};
use crate::syntax::{Expr, ExprKind, Member, Part, StepKind, SyntaxError};

pub fn lower(text: &str, node: &Node, reading: Reading) -> Result<Expr, SyntaxError> {
    let kind = match (node.shape, &text[node.span.range()]) {
        (Shape::String, _) => return string(text, node.span, reading),
        (Shape::Null, _) => ExprKind::Null,
        (Shape::Word, word @ ("true" | "false")) => ExprKind::Bool(word == "true"),
        (Shape::Word, digits) => ExprKind::Number(digits.into()),
        (Shape::Array, _) => {
            let elements = node.entries.iter().map(|element| lower(text, &element.value, reading));
            ExprKind::Tuple(elements.collect::<Result<_, _>>()?)
        }
        (Shape::Object, _) => {
            let members = node.entries.iter().filter_map(|entry| Some(member(text, entry.key?, &entry.value, reading)));
            ExprKind::Object(members.collect::<Result<_, _>>()?)
        }
    };
    Ok(Expr { span: node.span, kind })
}

fn member(text: &str, key: Span, value: &Node, reading: Reading) -> Result<Member, SyntaxError> {
    let mut key = string(text, key, reading)?;
    // As in the native form, a key that is one name is that name.
    if let ExprKind::Variable(name) = key.kind {
        key.kind = ExprKind::String(name);
    }
    let reading = match (reading, key.as_str()) {
        (Reading::Requirement, Some("configuration_aliases")) => Reading::Expression,
        _ => reading,
    };
    Ok(Member { key, value: lower(text, value, reading)? })
}

fn string(text: &str, span: Span, reading: Reading) -> Result<Expr, SyntaxError> {
    let decoded = decode(text, span);
    let parsed = match reading {
        // Terraform 0.11 has templates, and `*`, in some places where later engines have references.
        Reading::Expression => parse_expression(&decoded.value).or_else(|_| parse_template(&decoded.value)),
        Reading::Template if decoded.value.contains('{') => parse_template(&decoded.value),
        _ => return Ok(Expr { span, kind: ExprKind::String(decoded.value.into()) }),
    };
    let mut expr = parsed.map_err(|error| SyntaxError { span: decoded.in_file(error.span), ..error })?;
    relocate(&mut expr, &decoded);
    Ok(Expr { span, kind: expr.kind })
}

/// Moves spans from the string's value to the file.
fn relocate(expr: &mut Expr, string: &Decoded) {
    expr.span = string.in_file(expr.span);
    let each = |inner: &mut Expr| relocate(inner, string);
    match &mut expr.kind {
        ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Variable(_) => {}
        ExprKind::Template(parts) => relocate_parts(parts, string),
        ExprKind::Tuple(elements) => elements.iter_mut().for_each(each),
        ExprKind::Object(members) => members.iter_mut().flat_map(|Member { key, value }| [key, value]).for_each(each),
        ExprKind::Traversal(base, steps) => {
            each(base);
            for step in steps {
                step.span = string.in_file(step.span);
                if let StepKind::Index(key) = &mut step.kind {
                    each(key);
                }
            }
        }
        ExprKind::Call(call) => call.arguments.iter_mut().for_each(each),
        ExprKind::Parens(inner) | ExprKind::Unary(_, inner) => each(inner),
        ExprKind::Binary(_, operands) => operands.iter_mut().for_each(each),
        ExprKind::Conditional(choice) => choice.iter_mut().for_each(each),
        ExprKind::For(source) => {
            let always = [&mut source.collection, &mut source.value];
            always.into_iter().chain(&mut source.key).chain(&mut source.condition).for_each(each);
        }
    }
}

fn relocate_parts(parts: &mut [Part], string: &Decoded) {
    for part in parts {
        match part {
            Part::Text(_) => {}
            Part::Interpolation(span, expr) => {
                *span = string.in_file(*span);
                relocate(expr, string);
            }
            Part::If { condition, then, otherwise } => {
                relocate(condition, string);
                relocate_parts(then, string);
                relocate_parts(otherwise, string);
            }
            Part::For { collection, body, .. } => {
                relocate(collection, string);
                relocate_parts(body, string);
            }
        }
    }
}
