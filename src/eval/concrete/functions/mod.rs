//! The built-in functions whose result depends only on their arguments. Any other gives an unknown value.
//!
//! Each family is asked in turn, and answers [`NoValue::Unknown`] for a name that is not its own.

mod collections;
mod format;
mod networks;
mod numbers;
mod patterns;
mod sequences;
mod text;

use super::{Marks, NoValue, Outcome, Value, convert};
use crate::addr::Name;
use crate::config::{Type, functions};

/// The most elements, or bytes of text, that one call may make.
const MAX_SIZE: usize = 1 << 20;

type Family = fn(&str, &[Value]) -> Outcome;

/// These look at values, and give the result every mark that is anywhere in an argument.
const READING: [Family; 6] = [text::call, networks::call, patterns::call, format::call, numbers::call, sequences::call];

/// A call of a built-in function, other than `try` and `can`, which need expressions.
pub fn call(name: &str, arguments: &[Value]) -> Outcome {
    match known(name, arguments) {
        Err(NoValue::Unknown) if functions::result_type(name) == Type::String => Ok(Value::Unknown(Type::String)),
        outcome => outcome,
    }
}

fn known(name: &str, arguments: &[Value]) -> Outcome {
    for family in [marks, conversion, collections::call] {
        match family(name, arguments) {
            Err(NoValue::Unknown) => {}
            outcome => return outcome,
        }
    }
    let (stripped, marks) = Value::tuple(arguments.iter().cloned()).stripped();
    // It keeps some marks on its elements, and drops others.
    if name == "setproduct" && marks != Marks::NONE {
        return Err(NoValue::Unknown);
    }
    // The conversion of an argument can drop the marks of a null in it.
    if marks != Marks::NONE && arguments.iter().flat_map(Value::children).any(has_a_marked_null) {
        return Err(NoValue::Unknown);
    }
    let stripped = stripped.as_sequence().unwrap_or_default();
    for family in READING {
        match family(name, stripped) {
            Err(NoValue::Unknown) => {}
            outcome => return Ok(outcome?.marked(marks)),
        }
    }
    Err(NoValue::Unknown)
}

fn has_a_marked_null(value: &Value) -> bool {
    (value.is_null() && value.marks() != Marks::NONE) || value.children().any(has_a_marked_null)
}

fn marks(name: &str, arguments: &[Value]) -> Outcome {
    match (name, arguments) {
        ("sensitive", [value]) => Ok(value.clone().marked(Marks::SENSITIVE)),
        ("nonsensitive", [value]) => Ok(value.unmarked().clone().marked(Marks { sensitive: false, ..value.marks() })),
        ("issensitive", [value]) if !value.is_unknown() && !value.marks().ephemeral => {
            Ok(Value::Bool(value.marks().sensitive))
        }
        _ => Err(NoValue::Unknown),
    }
}

fn conversion(name: &str, arguments: &[Value]) -> Outcome {
    let any = Box::new(Type::Any);
    let kind = match name {
        "tostring" => Type::String,
        "tonumber" => Type::Number,
        "tobool" => Type::Bool,
        "tolist" => Type::List(any),
        "toset" => Type::Set(any),
        "tomap" => Type::Map(any),
        _ => return Err(NoValue::Unknown),
    };
    let [value] = arguments else { return Err(NoValue::Unknown) };
    convert(value, &kind)
}

/// An index or a length that is given as an argument.
fn position(value: &Value) -> Outcome<usize> {
    usize::try_from(value.integer()?).map_err(|_| NoValue::Unknown)
}

/// The elements of an argument that is converted to `list(string)`.
fn texts(list: &Value) -> Outcome<Vec<Name>> {
    convert(list, &Type::List(Box::new(Type::String)))?.elements()?.iter().map(Value::text).collect()
}
