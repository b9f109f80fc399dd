//! Replaces a variable by its argument, and makes up for what the variable did to it: defaults, types, marks.

use super::translate::{Scope, Slot, Stuck, Translator, Usage, fitted, literal_member};
use crate::config::{Call, Field, Module, Type, functions};
use crate::providers::Node;
use crate::syntax::{self, Expr, ExprKind, Step};

impl Translator<'_> {
    /// The text for `var.NAME` and for as many of `steps` as the number returned.
    pub(super) fn variable(
        &mut self,
        node: Node<'_>,
        name: &str,
        steps: &[Step],
        usage: Usage,
    ) -> Result<(String, usize), Stuck> {
        let (variable, (parent, call)) = node.module().variable(name).zip(node.caller()).ok_or(Stuck::Here)?;
        let (scope, mut written) = match call.block.value(name).filter(|_| Call::is_input(name)) {
            Some(argument) => (Scope { call: Some(call), ..Scope::of(parent) }, argument),
            None => (Scope::of(node), variable.default().ok_or(Stuck::Here)?),
        };
        let mut kind = if node.target().has_expressions() { variable.kind() } else { Type::Any };
        let mut fallback =
            variable.fallback().map(|fallback| self.fragment(&Scope::of(node), fallback, Usage::Exact)).transpose()?;

        // Only the member that is read is taken from an object that is written out.
        let (mut used, mut is_absent) = (0, false);
        while let Some((name, member)) =
            steps.get(used).and_then(Step::name).and_then(|name| Some((name, literal_member(written.expr, name)?)))
        {
            let field = kind.field(name).cloned();
            match (member, &field) {
                (Some(member), _) if field.is_some() || kind == Type::Any => written = written.with(member),
                (None, Some(Field { default: Some(_), .. })) => is_absent = true,
                _ => break,
            }
            (kind, fallback) = field
                .map_or((Type::Any, None), |field| (field.kind, field.default.filter(|default| default != "null")));
            used += 1;
            if is_absent {
                break;
            }
        }

        let is_lenient = usage != Usage::Exact && kind.only_makes_strings();
        let inner = if is_lenient && fallback.is_none() { usage } else { Usage::Exact };
        let text = if is_absent { "null".into() } else { self.fragment(&scope, written, inner)? };
        let mut text = or_else(text, fallback)?;
        let root = node.top().module();
        let mut value = parse(&text)?;
        if value.kind != ExprKind::Null && infer(&value, root, 0) != kind {
            // The object is not converted whole where only one of its required attributes is read.
            while let Some(field) = steps
                .get(used)
                .and_then(Step::name)
                .and_then(|name| kind.field(name))
                .filter(|field| field.default.is_none())
            {
                text = format!("{}.{}", fitted(text, &value, Slot::Base), field.name);
                (kind, value, used) = (field.kind.clone(), parse(&text)?, used + 1);
            }
            text = converted(text, &infer(&value, root, 0), &kind, usage, used < steps.len())?;
        }
        if variable.is_sensitive() {
            value.walk(&mut |part| {
                self.secrets.extend(part.as_str().filter(|_| value.references().is_empty()).map(str::to_owned))
            });
            // A provider ignores the mark, so there it only tells a reader that a literal is a secret.
            let is_literal_secret = value.references().is_empty() && value.as_str() != Some("");
            let needs_mark = value.kind != ExprKind::Null && (usage == Usage::Exact || is_literal_secret);
            if needs_mark && node.target().has_configuration_aliases() {
                text = format!("sensitive({text})");
            }
        }
        Ok((text, used))
    }
}

fn parse(text: &str) -> Result<Expr, Stuck> {
    syntax::parse_expression(text).ok_or(Stuck::Here)
}

/// `text`, or `fallback` where that is null.
fn or_else(text: String, fallback: Option<String>) -> Result<String, Stuck> {
    let Some(fallback) = fallback else { return Ok(text) };
    let value = parse(&text)?;
    Ok(match value.kind {
        ExprKind::Null => fallback,
        ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Tuple(_) | ExprKind::Object(_) => {
            text
        }
        _ => {
            let operand = fitted(text, &value, Slot::Operand);
            format!("{operand} != null ? {operand} : {fallback}")
        }
    })
}

/// `text`, a value of type `actual`, as a value of type `kind`.
fn converted(text: String, actual: &Type, kind: &Type, usage: Usage, is_indexed: bool) -> Result<String, Stuck> {
    let holds = |element: &Type| match actual {
        _ if *element == Type::Any => true,
        Type::Tuple(items) => items.iter().all(|item| item == element),
        Type::Object(fields) => fields.iter().all(|field| field.kind == *element),
        _ => false,
    };
    let is_lenient = usage != Usage::Exact && kind.only_makes_strings();
    let function = match kind {
        _ if actual == kind || *kind == Type::Any => return Ok(text),
        // It could be a set, which has no index.
        Type::List(_) if is_lenient && is_indexed && !matches!(actual, Type::Tuple(_) | Type::List(_)) => "tolist",
        _ if is_lenient => return Ok(text),
        Type::String => "tostring",
        Type::Number => "tonumber",
        Type::Bool => "tobool",
        Type::List(element) if holds(element) => "tolist",
        Type::Set(element) if holds(element) => "toset",
        Type::Map(element) if holds(element) => "tomap",
        _ => return Err(Stuck::Here),
    };
    Ok(format!("{function}({text})"))
}

/// The type of an expression of the root, as far as its text shows it.
fn infer(expr: &Expr, root: &Module, locals_followed: usize) -> Type {
    const MAX_LOCALS_FOLLOWED: usize = 4;
    let of = |inner: &Expr| infer(inner, root, locals_followed);
    let expr = expr.unwrapped();
    if let Some((name, steps)) = expr.as_reference() {
        let start = match (name, steps.first().and_then(Step::name)) {
            ("var", Some(name)) => root.variable(name).map_or(Type::Any, |variable| variable.kind()),
            ("local", Some(name)) if locals_followed < MAX_LOCALS_FOLLOWED => {
                root.local(name).map_or(Type::Any, |local| infer(local.expr, root, locals_followed + 1))
            }
            ("path" | "terraform", Some(_)) | ("each", Some("key")) => Type::String,
            _ => return Type::Any,
        };
        return steps[1..]
            .iter()
            .fold(start, |kind, step| if step.is_splat() { Type::Any } else { kind.select(step.name()) });
    }
    match &expr.kind {
        ExprKind::Bool(_) | ExprKind::Unary("!", _) => Type::Bool,
        ExprKind::Binary(operator, _) if !matches!(*operator, "+" | "-" | "*" | "/" | "%") => Type::Bool,
        ExprKind::Number(_) => Type::Number,
        ExprKind::String(_) | ExprKind::Template(_) => Type::String,
        ExprKind::Tuple(items) => Type::Tuple(items.iter().map(of).collect()),
        ExprKind::Object(members) => {
            let fields = members.iter().map(|member| {
                Some(Field { name: member.key.as_str()?.into(), kind: of(&member.value), default: None })
            });
            fields.collect::<Option<Vec<_>>>().map_or(Type::Any, |mut fields| {
                fields.sort_by(|a, b| a.name.cmp(&b.name));
                Type::Object(fields)
            })
        }
        ExprKind::Conditional(operands) => {
            Some(of(&operands[1])).filter(|kind| *kind == of(&operands[2])).unwrap_or(Type::Any)
        }
        ExprKind::Call(call) => match (call.name.as_str(), &call.arguments[..]) {
            ("sensitive", [inner]) => of(inner),
            ("tonumber", _) => Type::Number,
            ("tobool", _) => Type::Bool,
            ("tolist" | "toset", [inner]) => match of(inner) {
                Type::Tuple(items) if !items.is_empty() && items.iter().all(|item| *item == items[0]) => {
                    (if call.name == "tolist" { Type::List } else { Type::Set })(Box::new(items[0].clone()))
                }
                _ => Type::Any,
            },
            (name, _) if functions::returns_string(name) => Type::String,
            _ => Type::Any,
        },
        _ => Type::Any,
    }
}
