//! Makes up for what a variable did to its argument: its type, the defaults of `optional()`, and `nullable = false`.
//!
//! Each function gives `None` where no expression can do the same.

use super::fold::literal;
use super::key::{Key, literal_member};
use super::text::{Slot, fitted};
use super::usage::Usage;
use crate::config::{Field, Module, Type, Variable, functions};
use crate::eval::concrete::{self, Value};
use crate::syntax::{self, Expr, ExprKind, Member, Step};

const MAX_LOCALS_FOLLOWED: usize = 4;

/// What a variable does to its argument, or to one part of it.
pub struct Treatment {
    pub kind: Type,
    /// The text of the value that takes the place of null.
    pub fallback: Option<String>,
    /// It is an optional attribute that was not given.
    pub is_absent: bool,
}

impl Treatment {
    /// `fallback` is the variable's default under `nullable = false`, as text for the place that it goes to.
    pub fn new(kind: Type, fallback: Option<String>) -> Self {
        Self { kind, fallback, is_absent: false }
    }

    /// For the part that `key` selects from an argument of type `given`, if it can be converted by itself.
    pub fn of_part(&self, given: &Type, key: &Key) -> Option<Self> {
        match &self.kind {
            Type::Any => Some(Self::new(Type::Any, None)),
            Type::Map(element) if element.is_exact_object() => Some(Self::new((**element).clone(), None)),
            kind => {
                let field = kind.field(key.name()?)?;
                let is_absent = field.default.is_some() && given.field(&field.name).is_none();
                // Only an object's type shows that it lacks an attribute.
                if is_absent && !matches!(given, Type::Object(_)) {
                    return None;
                }
                let fallback = if field.has_fallback() { field.default.clone() } else { None };
                Some(Self { kind: field.kind.clone(), fallback, is_absent })
            }
        }
    }

    /// What `keys` select from the variable, given the `text` of its argument in `module`.
    ///
    /// An object is not converted whole where only one of its attributes is read.
    pub fn applied(&self, text: String, keys: &[Key], usage: Usage, module: &Module) -> Option<String> {
        let text = self.or_fallback(text, module)?;
        let value = syntax::parse_expression(&text)?;
        let actual = infer(&value, module);
        if let Some((key, rest)) = keys.split_first()
            && value.kind != ExprKind::Null
            && let Some(part) = self.of_part(&actual, key)
        {
            let text = if part.is_absent { "null".into() } else { key.applied(text)? };
            return part.applied(text, rest, usage, module);
        }
        let whole_usage = if keys.is_empty() { usage } else { usage.ordered() };
        let mut text = converted(text, &value, &actual, &self.kind, whole_usage)?;
        for key in keys {
            text = key.applied(text)?;
        }
        Some(text)
    }

    fn or_fallback(&self, text: String, module: &Module) -> Option<String> {
        let Some(fallback) = &self.fallback else { return Some(text) };
        let value = syntax::parse_expression(&text)?;
        if concrete::constant(&value).is_null() {
            return Some(fallback.clone());
        }
        if never_null(&value, module) {
            return Some(text);
        }
        // The two results of a conditional must have one type, which unlike objects and tuples do not.
        let has_one_type = match &self.kind {
            Type::List(element) | Type::Set(element) | Type::Map(element) => element.is_primitive(),
            Type::Any => {
                let kind = infer(&syntax::parse_expression(fallback)?, module);
                kind.is_primitive() && (kind == Type::String || kind == infer(&value, module))
            }
            kind => kind.is_primitive(),
        };
        let operand = fitted(text, &value, Slot::Operand);
        has_one_type.then(|| format!("{operand} != null ? {operand} : {fallback}"))
    }
}

/// `text`, which reads as `value` and has the type `actual`, as a value of type `kind`.
fn converted(text: String, value: &Expr, actual: &Type, kind: &Type, usage: Usage) -> Option<String> {
    if actual == kind || *kind == Type::Any {
        return Some(text);
    }
    let constant = concrete::constant(value);
    if constant.is_known() && (kind.is_primitive() || constant.is_null()) {
        return converted_constant(&constant, kind, usage);
    }
    match conversion_call(actual, kind, usage) {
        Conversion::Needless => Some(text),
        Conversion::Call(function) => Some(format!("{function}({text})")),
        Conversion::Unwritable => converted_constant(&constant, kind, usage),
    }
}

fn converted_constant(constant: &Value, kind: &Type, usage: Usage) -> Option<String> {
    let value = concrete::convert(constant, kind).ok()?;
    if value.all_marks().sensitive { value.to_hcl() } else { literal(&value, usage) }
}

enum Conversion {
    Needless,
    Call(&'static str),
    Unwritable,
}

fn conversion_call(actual: &Type, kind: &Type, usage: Usage) -> Conversion {
    let reader_converts =
        usage.is_loose() && kind.only_makes_strings() && (usage.takes_any_number() || !has_numbers(actual));
    if reader_converts {
        return if usage == Usage::Ordered { keeping_order(actual, kind) } else { Conversion::Needless };
    }
    // These functions convert only the collection, so its elements must have their type already.
    let holds = |element: &Type| match actual {
        _ if *element == Type::Any => true,
        Type::Tuple(items) => items.iter().all(|item| item == element) && (usage.is_loose() || !items.is_empty()),
        Type::Object(fields) => fields.iter().all(|it| it.kind == *element) && (usage.is_loose() || !fields.is_empty()),
        Type::List(own) | Type::Set(own) | Type::Map(own) => **own == *element,
        _ => false,
    };
    match kind {
        Type::String => Conversion::Call("tostring"),
        Type::Number => Conversion::Call("tonumber"),
        Type::Bool => Conversion::Call("tobool"),
        Type::List(element) if holds(element) => Conversion::Call("tolist"),
        Type::Set(element) if holds(element) => Conversion::Call("toset"),
        Type::Map(element) if holds(element) => Conversion::Call("tomap"),
        _ => Conversion::Unwritable,
    }
}

/// The argument could be a set, or hold sets, and a set has no index.
fn keeping_order(actual: &Type, kind: &Type) -> Conversion {
    match kind {
        Type::List(_) if !matches!(actual, Type::Tuple(_) | Type::List(_)) => Conversion::Call("tolist"),
        Type::List(element) | Type::Map(element)
            if matches!(**element, Type::List(_)) && !matches!(actual, Type::Tuple(_) | Type::Object(_)) =>
        {
            Conversion::Unwritable
        }
        _ => Conversion::Needless,
    }
}

fn has_numbers(kind: &Type) -> bool {
    match kind {
        Type::Number => true,
        Type::List(element) | Type::Set(element) | Type::Map(element) => has_numbers(element),
        Type::Tuple(items) => items.iter().any(has_numbers),
        Type::Object(fields) => fields.iter().any(|field| has_numbers(&field.kind)),
        _ => false,
    }
}

/// Whether the text of `expr`, or of the locals of `module` that it names, shows that it is not null.
pub fn never_null(expr: &Expr, module: &Module) -> bool {
    let mut expr = expr.unwrapped();
    for _ in 0..=MAX_LOCALS_FOLLOWED {
        match &expr.kind {
            ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Template(_) => return true,
            ExprKind::Tuple(_) | ExprKind::Object(_) => return true,
            _ => {}
        }
        let Some(definition) = part_of_local(expr, module) else { return false };
        expr = definition.unwrapped();
    }
    false
}

/// Whether `expr` is a variable of `module` with `nullable = false`.
pub fn has_fallback(expr: &Expr, module: &Module) -> bool {
    let Some(("var", [name])) = expr.unwrapped().as_reference() else { return false };
    let fallback = name.name().and_then(|name| module.variable(name)).and_then(Variable::fallback);
    fallback.is_some_and(|fallback| fallback.expr.kind != ExprKind::Null)
}

/// The text that defines `local.a.b`, if it is written out.
fn part_of_local<'m>(expr: &Expr, module: &'m Module) -> Option<&'m Expr> {
    let ("local", [name, steps @ ..]) = expr.as_reference()? else { return None };
    let mut part = module.local(name.name()?)?.expr;
    for step in steps {
        part = literal_member(part, step.name()?)?;
    }
    Some(part)
}

/// The type of an expression of `module`, as far as its text shows it. Elsewhere it is [`Type::Any`].
pub fn infer(expr: &Expr, module: &Module) -> Type {
    Inference { module, locals_followed: 0 }.of(expr)
}

#[derive(Clone, Copy)]
struct Inference<'m> {
    module: &'m Module,
    locals_followed: usize,
}

impl Inference<'_> {
    fn of(self, expr: &Expr) -> Type {
        let expr = expr.unwrapped();
        if let Some((root, steps)) = expr.as_reference() {
            return self.of_reference(root, steps);
        }
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Unary("-", _) | ExprKind::Binary("+" | "-" | "*" | "/" | "%", _) => {
                Type::Number
            }
            ExprKind::Bool(_) | ExprKind::Unary(..) | ExprKind::Binary(..) => Type::Bool,
            ExprKind::String(_) | ExprKind::Template(_) => Type::String,
            ExprKind::Tuple(items) => Type::Tuple(items.iter().map(|item| self.of(item)).collect()),
            ExprKind::Object(members) => self.of_object(members).unwrap_or(Type::Any),
            ExprKind::Conditional(operands) => {
                let kind = self.of(&operands[1]);
                if kind == self.of(&operands[2]) { kind } else { Type::Any }
            }
            ExprKind::Call(call) => self.of_call(&call.name, &call.arguments),
            _ => Type::Any,
        }
    }

    fn of_reference(self, root: &str, steps: &[Step]) -> Type {
        let mut kind = match (root, steps.first().and_then(Step::name)) {
            ("var", Some(name)) => self.module.variable(name).map_or(Type::Any, Variable::kind),
            ("local", Some(name)) if self.locals_followed < MAX_LOCALS_FOLLOWED => {
                let further = Self { locals_followed: self.locals_followed + 1, ..self };
                self.module.local(name).map_or(Type::Any, |local| further.of(local.expr))
            }
            ("path", Some(_)) | ("terraform", Some("workspace")) | ("each", Some("key")) => Type::String,
            _ => return Type::Any,
        };
        for step in &steps[1..] {
            kind = if step.is_splat() { Type::Any } else { kind.select(step.name()) };
        }
        kind
    }

    fn of_object(self, members: &[Member]) -> Option<Type> {
        let mut fields = Vec::new();
        for member in members {
            fields.push(Field::required(member.key.as_str()?, self.of(&member.value)));
        }
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        Some(Type::Object(fields))
    }

    fn of_call(self, name: &str, arguments: &[Expr]) -> Type {
        match (name, arguments) {
            ("sensitive", [inner]) => self.of(inner),
            ("split", _) => Type::List(Box::new(Type::String)),
            ("tonumber" | "length", _) => Type::Number,
            ("tobool", _) => Type::Bool,
            ("tolist", [inner]) => self.element_of(inner).map_or(Type::Any, Type::List),
            ("toset", [inner]) => self.element_of(inner).map_or(Type::Any, Type::Set),
            _ if functions::returns_string(name) => Type::String,
            _ => Type::Any,
        }
    }

    /// The one type of a tuple's elements.
    fn element_of(self, tuple: &Expr) -> Option<Box<Type>> {
        let Type::Tuple(items) = self.of(tuple) else { return None };
        let first = items.first()?;
        items.iter().all(|item| item == first).then(|| Box::new(first.clone()))
    }
}
