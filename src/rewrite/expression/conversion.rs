//! Makes up for what a variable did to its argument: its type, the defaults of `optional()`, and `nullable = false`.
//!
//! Each function gives `None` where no expression can do the same.

use super::inference::Inference;
use super::selection::Key;
use super::simplify::literal;
use super::tree::Expression;
use super::usage::Usage;
use crate::config::{Field, Type};
use crate::eval::{Known, concrete};
use crate::syntax::ExprKind;

/// What a variable does to its argument, or to one part of it.
pub struct Conversion {
    pub kind: Type,
    /// What takes the place of null.
    pub default: Option<Expression>,
    /// It is an optional attribute that was not given.
    pub is_absent: bool,
}

impl Conversion {
    pub fn new(kind: Type, default: Option<Expression>) -> Self {
        Self { kind, default, is_absent: false }
    }

    fn of_field(field: &Field, is_absent: bool) -> Self {
        let default = field.default.as_deref().filter(|_| field.has_fallback()).and_then(Expression::read);
        Self { kind: field.kind.clone(), default, is_absent }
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
                (!is_absent || matches!(given, Type::Object(_))).then(|| Self::of_field(field, is_absent))
            }
        }
    }

    /// What `keys` select from the variable. An object is not converted whole where only one attribute is read.
    pub fn applied(&self, given: Expression, keys: &[Key], usage: Usage, facts: &Inference<'_>) -> Option<Expression> {
        let known = facts.of(&given.tree);
        let given = match &self.default {
            // An object is converted attribute by attribute, which fails on null.
            Some(default) if given.value().is_null() || (known.is_null && self.kind.has_objects()) => {
                return Self::new(self.kind.clone(), None).applied(default.clone(), keys, usage, facts);
            }
            Some(default) if !known.is_never_null => {
                let usage = if keys.is_empty() { usage } else { Usage::Exact };
                let whole = Converter { usage, facts }.or_default(given, default, &self.kind)?;
                return Some(keys.iter().fold(whole, Expression::select));
            }
            _ => given,
        };
        if let Some((key, rest)) = keys.split_first()
            && *given.kind() != ExprKind::Null
            && let Some(part) = self.of_part(&known.kind, key)
        {
            let given = if part.is_absent { Expression::null() } else { given.select(key) };
            return part.applied(given, rest, usage, facts);
        }
        let usage = if keys.is_empty() { usage } else { usage.ordered() };
        let whole = Converter { usage, facts }.converted(given, &self.kind)?;
        Some(keys.iter().fold(whole, Expression::select))
    }
}

#[derive(Clone, Copy)]
struct Converter<'a, 'p> {
    usage: Usage,
    facts: &'a Inference<'p>,
}

impl Converter<'_, '_> {
    /// The two results of a conditional get one type, so it takes only those that have one already.
    fn or_default(self, given: Expression, default: &Expression, kind: &Type) -> Option<Expression> {
        let is_set = Expression::binary(given.clone(), "!=", Expression::null());
        let exact = Self { usage: Usage::Exact, ..self };
        let value = if *kind == Type::String { self.converted(given, kind) } else { exact.converted(given, kind) }?;
        let constant = concrete::convert(&default.value(), kind).ok()?;
        let (own, default_type) = (self.facts.of(&value.tree).kind, constant.kind());
        let is_empty = constant.entries().is_ok_and(|entries| entries.is_empty());
        let takes_the_type = is_empty || own.element().is_some_and(Type::is_primitive);
        if kind.is_exact()
            || (own.is_exact() && own == default_type && !matches!(own, Type::Tuple(_) | Type::Object(_)))
        {
            let text = if takes_the_type { constant.to_literal() } else { constant.to_hcl() };
            return Some(Expression::conditional(is_set, value, Expression::read(&text?)?));
        }
        let position = Expression::conditional(is_set, Expression::number(0), Expression::number(1));
        Some(Expression::tuple(vec![value, Expression::read(&constant.to_hcl()?)?]).select(&Key::index(position)))
    }

    fn converted(self, given: Expression, kind: &Type) -> Option<Expression> {
        let known = self.facts.of(&given.tree);
        if *kind == Type::Any || known.kind == *kind {
            return Some(given);
        }
        let constant = given.value();
        // Objects that are written out keep their lines.
        let keeps_lines = kind.has_objects() && is_written_out(&given) && !given.tree.unwrapped().children().is_empty();
        if constant.is_known() {
            let value = concrete::convert(&constant, kind).ok()?;
            let written = literal(&value, self.usage);
            if value == constant || written.as_ref().is_some_and(|it| it.value() == constant) {
                return Some(given);
            }
            if !keeps_lines {
                return written;
            }
        }
        match (kind, given.kind()) {
            (_, ExprKind::Call(call)) if call.name == "sensitive" && !kind.is_primitive() => {
                let inner = self.converted(given.part(call.arguments.first()?), kind)?;
                Some(Expression::call("sensitive", vec![inner]))
            }
            _ if self.reader_converts(&known, kind) => Some(given),
            (Type::List(element) | Type::Set(element), ExprKind::Tuple(items)) => {
                let items = items.iter().map(|item| self.converted(given.part(item), element));
                Some(self.collection(kind, Expression::tuple(items.collect::<Option<_>>()?)))
            }
            (Type::Map(element), ExprKind::Object(members)) if given.tree.has_plain_keys() => {
                let mut converted = Vec::new();
                for member in members {
                    converted.push((member.key.as_str()?, self.converted(given.part(&member.value), element)?));
                }
                Some(self.collection(kind, Expression::object(converted)))
            }
            (Type::List(element) | Type::Map(element), ExprKind::For(each))
                if element.is_exact_object() && !each.groups && each.value.has_plain_keys() =>
            {
                Some(given.with_part(&each.value, self.converted(given.part(&each.value), element)?))
            }
            // A local's elements can be converted one by one too.
            (Type::List(element) | Type::Set(element), _)
                if !element.is_primitive() && matches!(known.kind, Type::Tuple(_)) =>
            {
                let Type::Tuple(items) = &known.kind else { return None };
                let item =
                    |index| self.converted(given.clone().select(&Key::index(Expression::number(index))), element);
                Some(self.collection(kind, Expression::tuple((0..items.len()).map(item).collect::<Option<_>>()?)))
            }
            (Type::Map(element), _) if element.has_objects() && matches!(known.kind, Type::Object(_)) => {
                let Type::Object(fields) = &known.kind else { return None };
                let mut converted = Vec::new();
                for Field { name, .. } in fields.iter() {
                    converted.push((name.as_str(), self.converted(given.clone().select(&Key::named(name)), element)?));
                }
                Some(self.collection(kind, Expression::object(converted)))
            }
            (Type::Object(fields), _) => self.object(&given, &known.kind, fields),
            _ if self.usage == Usage::Elements => Some(given),
            _ => by_function(given, &known.kind, kind),
        }
    }

    fn reader_converts(self, known: &Known, kind: &Type) -> bool {
        let keeps_order = self.usage != Usage::Ordered || !holds_lists(kind, known);
        self.usage.is_loose()
            && self.usage != Usage::Elements
            && kind.only_makes_strings()
            && (self.usage != Usage::Flag || matches!(known.kind, Type::Bool))
            && keeps_order
    }

    fn collection(self, kind: &Type, members: Expression) -> Expression {
        let is_plain = self.usage == Usage::Elements && !matches!(kind, Type::Set(_));
        if is_plain { members } else { Expression::call(&format!("to{}", kind.keyword()), vec![members]) }
    }

    /// Attribute by attribute, where the text or the type of `given` shows which it has.
    fn object(self, given: &Expression, own: &Type, fields: &[Field]) -> Option<Expression> {
        let Type::Object(_) = own else { return None };
        let mut members = Vec::new();
        for field in fields {
            let value = match given.tree.unwrapped().member(&field.name) {
                Some(member) => given.part(&member.value),
                None if own.field(&field.name).is_some() => given.clone().select(&Key::named(&field.name)),
                None => field.default.as_ref().map(|_| Expression::null())?,
            };
            members.push((
                field.name.as_str(),
                Conversion::of_field(field, false).applied(value, &[], self.usage, self.facts)?,
            ));
        }
        Some(Expression::object(members))
    }
}

fn is_written_out(expression: &Expression) -> bool {
    matches!(expression.kind(), ExprKind::Tuple(_) | ExprKind::Object(_))
}

/// Whether `kind` makes a list of what may be a set, which has no index.
fn holds_lists(kind: &Type, known: &Known) -> bool {
    let holds_inner_lists = kind.element().is_some_and(|element| matches!(element, Type::List(_)));
    (matches!(kind, Type::List(_)) && !known.is_no_set)
        || (holds_inner_lists && !matches!(known.kind, Type::Tuple(_) | Type::Object(_)))
}

/// `tolist` and the like leave the elements as they are. Only a conditional converts those, and only to strings.
fn by_function(given: Expression, own: &Type, kind: &Type) -> Option<Expression> {
    let function = format!("to{}", kind.keyword());
    let keeps_elements = |element: &Type| *element == Type::Any || own.element() == Some(element);
    if kind.is_primitive() || kind.element().is_some_and(keeps_elements) {
        return Some(Expression::call(&function, vec![given]));
    }
    let example = match kind {
        _ if kind.element() != Some(&Type::String) => return None,
        Type::Map(_) => "tomap({ key = \"\" })",
        _ => "tolist([\"\"])",
    };
    let strings = Expression::conditional(Expression::bool(true), given, Expression::read(example)?);
    Some(if matches!(kind, Type::Set(_)) {
        Expression::call(&function, vec![strings])
    } else {
        strings.in_parentheses()
    })
}
