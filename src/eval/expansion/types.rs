//! What a variable's type makes of a value that may have symbols in it.

use super::operators::is_named;
use crate::config::{Field, Type};
use crate::eval::concrete::{self, Value};
use crate::syntax;

/// A symbol is taken to have the type already.
pub(super) fn convert(value: &Value, kind: &Type) -> Value {
    if let Ok(converted) = concrete::convert(value, kind)
        && is_named(&converted)
    {
        return converted;
    }
    match (kind, value.as_sequence(), value.as_members()) {
        (Type::List(element), Some(elements), _) => Value::tuple(elements.iter().map(|it| convert(it, element))),
        (Type::Set(element), Some(elements), _) => set(elements.iter().map(|it| convert(it, element))),
        (Type::Map(element), _, Some(members)) => {
            Value::object(members.iter().map(|(name, member)| (name, convert(member, element))))
        }
        (Type::Object(fields), _, Some(members)) => {
            Value::object(fields.iter().map(|field| (&field.name, member(members.get(&field.name), field))))
        }
        _ => value.clone(),
    }
}

fn member(given: Option<&Value>, field: &Field) -> Value {
    match given.filter(|given| !given.is_null()) {
        Some(given) => convert(given, &field.kind),
        None => {
            let default = field.default.as_deref().and_then(syntax::parse_expression);
            default.map_or(Value::NULL, |default| convert(&concrete::constant(&default), &field.kind))
        }
    }
}

/// A set whose order the engine alone knows. Its elements stay as they were written.
fn set(elements: impl Iterator<Item = Value>) -> Value {
    let mut seen = rustc_hash::FxHashSet::default();
    Value::Set(Type::UNKNOWN, elements.filter(|element| seen.insert(element.clone())).collect())
}
