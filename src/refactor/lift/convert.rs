//! Replaces a variable by its argument, and makes up for what the variable did to it: defaults, types, marks.

use super::select::{Key, parse};
use super::translate::{Scope, Slot, Stuck, Translator, Usage, literal_member};
use crate::config::{Call, Field, Module, Type, functions};
use crate::model::Node;
use crate::rewrite::text::fitted;
use crate::syntax::{Expr, ExprKind, Part, Step};

const MAX_LOCALS_FOLLOWED: usize = 4;

impl Translator<'_> {
    /// The text for what `keys` select from `var.NAME`.
    pub(super) fn variable(&mut self, node: Node<'_>, name: &str, keys: &[Key], usage: Usage) -> Result<String, Stuck> {
        let (variable, (parent, call)) = node.module().variable(name).zip(node.caller()).ok_or(Stuck::Here)?;
        variable.0.parts().iter().for_each(|part| self.reads(&part.file));
        let (scope, written) = match call.block.value(name).filter(|_| Call::is_input(name)) {
            Some(argument) => (Scope { call: Some(call), ..Scope::of(parent) }, argument),
            None => (Scope::of(node), variable.default().ok_or(Stuck::Here)?),
        };
        let mut kind = if node.target().has_expressions() { variable.kind() } else { Type::Any };
        let mut fallback =
            variable.fallback().map(|fallback| self.fragment(&Scope::of(node), fallback, Usage::Exact)).transpose()?;

        // The rest of the argument may have no text in the root, so the caller selects as much as it can.
        let module = scope.node.module();
        let (mut given, mut part, mut used) = (infer(written.expr, module, 0), Some(written.expr), 0);
        let mut is_set =
            never_null(written.expr, module, 0) || (!scope.node.is_root() && has_fallback(written.expr, module));
        let mut is_absent = false;
        while let Some(key) = keys.get(used).filter(|_| (fallback.is_none() || is_set) && !is_absent) {
            let Some(inner) = descend(&kind, &given, key).filter(|_| part.is_none_or(|it| it.kind != ExprKind::Null))
            else {
                break;
            };
            part = part.and_then(|part| key.part_of(part));
            is_set = part.is_some_and(|part| never_null(part, module, 0))
                || key.name.as_deref().and_then(|name| given.field(name)).is_some_and(Field::has_fallback);
            given = given.select(key.name.as_deref());
            (kind, fallback, is_absent, used) = (inner.kind, inner.fallback, inner.is_absent, used + 1);
        }
        fallback = fallback.filter(|_| !is_set);
        let is_lenient = usage != Usage::Exact && kind.only_makes_strings() && fallback.is_none();
        let inner = match usage {
            _ if !is_lenient => Usage::Exact,
            _ if used < keys.len() => Usage::Ordered,
            _ => usage,
        };
        let mut text = if is_absent { "null".into() } else { self.select(&scope, written, &keys[..used], inner)? };

        // An object is not converted whole where only one of its attributes is read.
        let root = node.top().module();
        let value = loop {
            text = or_else(text, fallback, &kind, root)?;
            let value = parse(&text)?;
            let next = keys.get(used).filter(|_| value.kind != ExprKind::Null);
            match next.and_then(|key| Some((key, descend(&kind, &infer(&value, root, 0), key)?))) {
                Some((key, inner)) => {
                    text = if inner.is_absent { "null".into() } else { key.applied(text)? };
                    (kind, fallback, used) = (inner.kind, inner.fallback, used + 1);
                }
                None => break value,
            }
        };
        if value.kind != ExprKind::Null {
            text = converted(text, &infer(&value, root, 0), &kind, usage, used < keys.len())?;
        }
        text = keys[used..].iter().try_fold(text, |text, key| key.applied(text))?;
        if variable.is_sensitive() {
            self.secrets.extend(literals(&value));
            // A provider ignores the mark, so there it only tells a reader that a literal is a secret.
            let is_literal_secret = !literals(&value).is_empty();
            let needs_mark = value.kind != ExprKind::Null && (usage == Usage::Exact || is_literal_secret);
            if needs_mark && node.target().has_configuration_aliases() && value.as_call("sensitive").is_none() {
                text = format!("sensitive({text})");
            }
        }
        Ok(text)
    }
}

/// The text that is written out in a value, and so could be a secret.
fn literals(value: &Expr) -> Vec<String> {
    /// Less than this between interpolations is punctuation or a scheme.
    const SHORTEST_PIECE: usize = 6;
    let (mut found, is_constant) = (Vec::new(), value.references().is_empty());
    value.walk(&mut |part| match &part.kind {
        ExprKind::String(text) if is_constant && !text.is_empty() => found.push(text.to_string()),
        ExprKind::Template(parts) => found.extend(parts.iter().filter_map(|part| match part {
            Part::Text(text) if text.len() >= SHORTEST_PIECE && !text.ends_with("://") => Some(text.to_string()),
            _ => None,
        })),
        _ => {}
    });
    found
}

/// What a type does to one part of a value.
struct Inner {
    kind: Type,
    fallback: Option<String>,
    /// It is an optional attribute that was not given.
    is_absent: bool,
}

/// `None` where `key` cannot be applied before a value of type `given` is converted to `kind`.
fn descend(kind: &Type, given: &Type, key: &Key) -> Option<Inner> {
    let plain = |kind: &Type| Some(Inner { kind: kind.clone(), fallback: None, is_absent: false });
    match kind {
        Type::Any => plain(kind),
        Type::Map(element) if element.is_exact_object() => plain(element),
        _ => {
            let field = kind.field(key.name.as_deref()?)?;
            let is_absent = field.default.is_some() && given.field(&field.name).is_none();
            let fallback = field.default.clone().filter(|_| field.has_fallback());
            (!is_absent || matches!(given, Type::Object(_))).then(|| Inner {
                kind: field.kind.clone(),
                fallback,
                is_absent,
            })
        }
    }
}

/// Whether `expr` is a variable with `nullable = false`.
fn has_fallback(expr: &Expr, module: &Module) -> bool {
    let Some(("var", [name])) = expr.unwrapped().as_reference() else { return false };
    let fallback = name.name().and_then(|name| module.variable(name)).and_then(|variable| variable.fallback());
    fallback.is_some_and(|fallback| fallback.expr.kind != ExprKind::Null)
}

fn never_null(expr: &Expr, module: &Module, locals_followed: usize) -> bool {
    let expr = expr.unwrapped();
    match (&expr.kind, expr.as_reference()) {
        (ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Template(_), _) => true,
        (ExprKind::Tuple(_) | ExprKind::Object(_), _) => true,
        (_, Some(("local", [name, steps @ ..]))) if locals_followed < MAX_LOCALS_FOLLOWED => {
            let local = name.name().and_then(|name| module.local(name));
            let part =
                local.and_then(|local| steps.iter().try_fold(local.expr, |it, step| literal_member(it, step.name()?)?));
            part.is_some_and(|part| never_null(part, module, locals_followed + 1))
        }
        _ => false,
    }
}

/// `text`, or `fallback` where that is null. Both are to be converted to `kind`.
fn or_else(text: String, fallback: Option<String>, kind: &Type, root: &Module) -> Result<String, Stuck> {
    let Some(fallback) = fallback else { return Ok(text) };
    let value = parse(&text)?;
    if value.kind == ExprKind::Null {
        return Ok(fallback);
    }
    if never_null(&value, root, 0) {
        return Ok(text);
    }
    // The two results of a conditional must have one type, which unlike objects and tuples do not.
    let is_primitive = |kind: &Type| matches!(kind, Type::String | Type::Number | Type::Bool);
    let has_one_type = match kind {
        Type::List(element) | Type::Set(element) | Type::Map(element) => is_primitive(element),
        _ => is_primitive(kind) || is_primitive(&infer(&parse(&fallback)?, root, 0)),
    };
    let operand = fitted(text, &value, Slot::Operand);
    if has_one_type { Ok(format!("{operand} != null ? {operand} : {fallback}")) } else { Err(Stuck::Here) }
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
    let is_indexed = is_indexed || usage == Usage::Ordered;
    let function = match kind {
        _ if actual == kind || *kind == Type::Any => return Ok(text),
        // It could be a set, which has no index.
        Type::List(_) if is_lenient && is_indexed && !matches!(actual, Type::Tuple(_) | Type::List(_)) => "tolist",
        Type::List(element) | Type::Map(element)
            if is_lenient
                && is_indexed
                && matches!(**element, Type::List(_))
                && !matches!(actual, Type::Tuple(_) | Type::Object(_)) =>
        {
            return Err(Stuck::Here);
        }
        _ if is_lenient => return Ok(text),
        Type::Map(element) if element.is_exact_object() && *actual != Type::Object(Vec::new()) => {
            return Err(Stuck::Here);
        }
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
            ("split", _) => Type::List(Box::new(Type::String)),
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
