//! What is done with a value, which decides how exactly its type must be kept.

use crate::config::{Type, functions};
use crate::syntax::{Call, Expr, ExprKind, Part};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Exact,
    /// Its elements and attributes are read, and neither the type of a collection nor that of a null shows.
    Elements,
    /// It is converted to a bool, which can be made of `"1"` and `"0"`, but of no number.
    Flag,
    /// It is converted to a string or a number, or to a collection of those.
    Text,
    /// As `Text`, but a set will not do in place of a list.
    Ordered,
    /// It starts the path of a file that is read.
    Path,
}

impl Usage {
    /// For an argument or a parameter of type `kind`.
    pub fn of_type(kind: &Type) -> Self {
        match kind {
            Type::Any | Type::Other(_) => Self::Exact,
            Type::Bool => Self::Flag,
            _ => kind.element().map_or(Self::Text, Self::of_type),
        }
    }

    pub fn is_loose(self) -> bool {
        self != Self::Exact
    }

    /// Whether the number 1 will do in place of `"1"`.
    pub fn takes_any_number(self) -> bool {
        matches!(self, Self::Text | Self::Ordered | Self::Path)
    }

    /// For a collection that is indexed, or whose order shows otherwise.
    pub fn ordered(self) -> Self {
        match self {
            Self::Text | Self::Ordered | Self::Path => Self::Ordered,
            Self::Exact | Self::Flag => Self::Exact,
            Self::Elements => self,
        }
    }

    /// How `parent`, which is used in this way, uses the child at `position` among its [`Expr::children`].
    pub fn of_child(self, parent: &Expr, child: &Expr, position: usize) -> Self {
        match &parent.kind {
            ExprKind::Parens(_) => self,
            ExprKind::Template(parts) => self.in_template(parts, child),
            ExprKind::Object(_) if position.is_multiple_of(2) => Self::Exact,
            ExprKind::Tuple(_) | ExprKind::Object(_) if self == Self::Ordered => Self::Text,
            ExprKind::Tuple(_) | ExprKind::Object(_) => self,
            ExprKind::Conditional(operands) if position > 0 => self.beside(&operands[3 - position]),
            ExprKind::Call(call) => self.in_call(call, position),
            _ => Self::Exact,
        }
    }

    fn in_template(self, parts: &[Part], child: &Expr) -> Self {
        let holds_child = |part: &Part| matches!(part, Part::Interpolation(_, inner) if std::ptr::eq(inner, child));
        match parts.iter().position(holds_child) {
            Some(0) if parts.len() == 1 || self == Self::Path => self,
            Some(_) => Self::Text,
            None => Self::Exact,
        }
    }

    /// One result of a conditional lends its type to the `other`.
    fn beside(self, other: &Expr) -> Self {
        match &other.unwrapped().kind {
            ExprKind::Number(_) if !self.takes_any_number() => Self::Exact,
            ExprKind::Tuple(items) if items.len() > 1 => self.ordered(),
            _ if self == Self::Path => Self::Text,
            _ => self,
        }
    }

    fn in_call(self, call: &Call, position: usize) -> Self {
        match call.name.as_str() {
            _ if call.expands => Self::Exact,
            name if position == 0 && functions::reads_path(name) => Self::Path,
            "keys" => self.ordered(),
            name if functions::gathers_elements(name) && (name, position) != ("lookup", 1) => self.ordered(),
            name => Self::of_type(&functions::parameter_type(name, position)),
        }
    }
}
