//! The concrete evaluator. A result is exactly the engine's value, with its type and marks, or else it is unknown.
//!
//! A value that does not depend on an unknown part, as in `true ? "a" : unknown`, is still given. The engine could fail
//! on that part or take a mark from it, so `try`, `can` and `issensitive` of such a value are unknown.

mod convert;
mod deployment;
mod environment;
mod expr;
mod functions;
mod instances;
mod modules;
mod number;
mod operators;
mod print;
mod recorded;
mod symbol;
mod template;
mod value;
pub mod yaml;

pub use convert::convert;
pub use deployment::{Defaults, backend_setting, variables};
pub use environment::{Budget, Environment, Found, Selector};
pub use functions::call;
pub use instances::{Instances, instances};
pub use modules::Modules;
pub use number::Number;
pub use operators::{binary, conditional, index, unary};
pub use recorded::{Gap, PublicAttributes, recorded};
pub use symbol::{Form, Operator, Symbol};
pub use template::HOLE;
pub use value::{Marks, Members, Value};

use crate::addr::Name;
use crate::model::Node;
use crate::syntax::Expr;

/// Why an operation gives no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// The engine may give a value, or fail.
    Unknown,
    /// Every engine fails, so that `try` moves on.
    Error,
}

pub type Outcome<T = Value> = Result<T, NoValue>;

/// What cannot be worked out, or is an error, comes out as unknown.
pub fn evaluate(expr: &Expr, environment: &dyn Environment) -> Value {
    expr::Walk::new(environment).expr(expr).unwrap_or(Value::UNKNOWN)
}

/// The value of an expression that reads no names.
pub fn constant(expr: &Expr) -> Value {
    evaluate(expr, &environment::Empty::default())
}

/// The value that the files fix in every workspace and instance. A root's variable is unknown, whatever its default.
pub fn value(node: Node<'_>, expr: &Expr) -> Value {
    Modules::default().value(node, expr)
}

pub fn text(node: Node<'_>, expr: &Expr) -> Option<Name> {
    value(node, expr).text().ok()
}

#[cfg(test)]
mod tests;
