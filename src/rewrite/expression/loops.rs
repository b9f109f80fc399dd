//! `for` expressions that a rewrite builds.

use super::tree::Expression;
use crate::addr::Name;
use crate::syntax::{ExprKind, For};

/// A `for` without its result.
pub struct Loop {
    pub key_name: Option<Name>,
    pub value_name: Name,
    pub collection: Expression,
    pub condition: Option<Expression>,
}

impl Loop {
    /// `for NAME in COLLECTION`.
    pub fn over(collection: Expression, name: &str) -> Self {
        Self { key_name: None, value_name: name.into(), collection, condition: None }
    }

    /// The text before the result, as in `for name in var.names : `.
    pub fn opening(&self) -> String {
        let key = self.key_name.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
        format!("for {key}{} {} : ", self.value_name, after_keyword("in", &self.collection))
    }

    /// The text after the result, as in ` if var.enabled`.
    pub fn closing(&self) -> String {
        self.condition.as_ref().map(|condition| format!(" {}", after_keyword("if", condition))).unwrap_or_default()
    }

    pub fn into_tuple(self, value: Expression) -> Expression {
        let text = format!("[{}{value}{}]", self.opening(), self.closing());
        self.finish(None, value, text)
    }

    pub fn into_object(self, key: Expression, value: Expression) -> Expression {
        let text = format!("{{ {}{key} => {value}{} }}", self.opening(), self.closing());
        self.finish(Some(key), value, text)
    }

    fn finish(self, key: Option<Expression>, value: Expression, text: String) -> Expression {
        let each = For {
            key_name: self.key_name,
            value_name: self.value_name,
            collection: self.collection.tree,
            key: key.map(|key| key.tree),
            value: value.tree,
            groups: false,
            condition: self.condition.map(|condition| condition.tree),
        };
        Expression::built(ExprKind::For(Box::new(each)), text)
    }
}

/// `fmt` takes a keyword before a parenthesis for a function, and leaves no space there.
fn after_keyword(keyword: &str, operand: &Expression) -> String {
    if operand.text.starts_with('(') { format!("{keyword}{operand}") } else { format!("{keyword} {operand}") }
}
