//! Whether an argument's value still suits it.

use std::cell::OnceCell;

use crate::catalogue::{Field, Nesting, Shape, ValueType};
use crate::config::{self, Type};
use crate::model::Node;
use crate::refactor::upgrade::values::parts_behind;
use crate::rewrite::expression::Inference;
use crate::syntax::{Expr, ExprKind};

/// The expressions of one module.
pub struct Values<'p> {
    node: Node<'p>,
    inference: OnceCell<Inference<'p>>,
}

impl<'p> Values<'p> {
    pub fn new(node: Node<'p>) -> Self {
        Self { node, inference: OnceCell::new() }
    }

    /// `older` is the same argument in the versions that the value may be written for.
    pub fn fits(&self, value: &Expr, field: &Field, older: &[&Field]) -> bool {
        if let Shape::Value(kind) = &field.shape
            && let Some(fits) = literal_fits(value, kind)
        {
            return fits;
        }
        let mut changed = older.iter().filter(|old| !has_same_type(old, field)).peekable();
        if changed.peek().is_none() {
            return true;
        }
        let wanted = argument_type(field);
        if wanted.is_primitive() {
            // The engine knows a local's value, and refuses an empty string where it wants a number.
            let is_refused =
                |part: &&Expr| part.as_str().is_some() && literal_fits(part, &field.value_type()) == Some(false);
            if parts_behind(self.node, value).iter().any(is_refused) {
                return false;
            }
        }
        let given = self.inference.get_or_init(|| Inference::new(self.node)).of(value).kind;
        // What was a block has been written anew, so its old type says nothing.
        let type_of = |old: &Field| (!matches!(old.shape, Shape::Blocks(_))).then(|| argument_type(old));
        changed.all(|old| converts(&given, type_of(old).as_ref(), &wanted))
    }

    /// Whether the files give it a value other than null, for some caller.
    pub fn has_one(&self, value: &Expr) -> bool {
        parts_behind(self.node, value).iter().any(|part| part.kind != ExprKind::Null)
    }

    /// Whether it may be true, for some caller.
    pub fn may_hold(&self, value: &Expr) -> bool {
        parts_behind(self.node, value).iter().any(|part| !matches!(part.kind, ExprKind::Null | ExprKind::Bool(false)))
    }

    /// A text that the value, or an element of it, may be, and that `is_wanted` picks.
    pub fn find(&self, value: &Expr, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        parts_behind(self.node, value).into_iter().find_map(|part| match &part.kind {
            ExprKind::String(text) | ExprKind::Number(text) if is_wanted(text) => Some(text.to_string()),
            _ => None,
        })
    }
}

fn has_same_type(old: &Field, new: &Field) -> bool {
    match (&old.shape, &new.shape) {
        (Shape::Value(old), Shape::Value(new)) => old == new,
        (Shape::Attributes(_), Shape::Attributes(_)) => argument_type(old) == argument_type(new),
        _ => false,
    }
}

/// `None` if the way that it is written does not decide.
fn literal_fits(value: &Expr, kind: &ValueType) -> Option<bool> {
    let is_primitive = matches!(kind, ValueType::String | ValueType::Number | ValueType::Bool);
    match (&value.unwrapped().kind, kind) {
        (ExprKind::Null, _) | (_, ValueType::Dynamic) => Some(true),
        (ExprKind::String(text), ValueType::Bool) => Some(matches!(text.as_str(), "true" | "false" | "1" | "0")),
        (ExprKind::String(text), ValueType::Number) => Some(text.parse::<f64>().is_ok()),
        (ExprKind::Number(_), ValueType::Bool) | (ExprKind::Bool(_), ValueType::Number) => Some(false),
        (ExprKind::String(_) | ExprKind::Number(_) | ExprKind::Bool(_) | ExprKind::Template(_), _) => {
            Some(is_primitive)
        }
        (ExprKind::Tuple(_) | ExprKind::Object(_), _) if is_primitive => Some(false),
        (ExprKind::Tuple(_), ValueType::Map(_) | ValueType::Object(_)) => Some(false),
        (ExprKind::Object(_), ValueType::List(_) | ValueType::Set(_)) => Some(false),
        _ => None,
    }
}

/// With the members that can be left out marked as optional.
fn argument_type(field: &Field) -> Type {
    let Shape::Attributes(nested) = &field.shape else { return Type::from(&field.value_type()) };
    let member = |(name, field): (&String, &Field)| config::Field {
        name: name.into(),
        kind: argument_type(field),
        default: (!field.flags.required).then(|| "null".to_owned()),
    };
    let object = Type::Object(nested.schema.fields.iter().map(member).collect());
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Type::List(Box::new(object)),
        Nesting::Set => Type::Set(Box::new(object)),
        Nesting::Map => Type::Map(Box::new(object)),
    }
}

/// Whether a value of the type `given` converts to `new`, and loses no member that `old` took. Where `given` is not
/// known, the value is taken to have the type `old`.
fn converts(given: &Type, old: Option<&Type>, new: &Type) -> bool {
    let old_element = old.and_then(Type::element);
    match (given, new) {
        (_, Type::Any) => true,
        (Type::Any | Type::Other(_), _) => match old {
            None | Some(Type::Any) => true,
            Some(old) => old == new || converts(old, Some(old), new),
        },
        (Type::String, Type::String | Type::Number | Type::Bool) => true,
        (Type::Number, Type::String | Type::Number) | (Type::Bool, Type::String | Type::Bool) => true,
        (Type::List(own) | Type::Set(own), Type::List(wanted) | Type::Set(wanted))
        | (Type::Map(own), Type::Map(wanted)) => converts(own, old_element, wanted),
        (Type::Tuple(items), Type::List(wanted) | Type::Set(wanted)) => {
            items.iter().all(|item| converts(item, old_element, wanted))
        }
        (Type::Object(members), Type::Map(wanted)) => members.iter().all(|it| converts(&it.kind, old_element, wanted)),
        (Type::Map(_), Type::Object(_)) => converts(&Type::UNKNOWN, old, new),
        (Type::Object(members), Type::Object(wanted)) => {
            let old_member = |name: &str| old.and_then(|old| old.field(name)).map(|it| &it.kind);
            let is_lost = |it: &config::Field| old_member(&it.name).is_some() && new.field(&it.name).is_none();
            let is_given = |it: &config::Field| match given.field(&it.name) {
                Some(own) => converts(&own.kind, old_member(&it.name), &it.kind),
                None => it.default.is_some(),
            };
            wanted.iter().all(is_given) && !members.iter().any(is_lost)
        }
        _ => false,
    }
}
