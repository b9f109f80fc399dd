//! Selecting part of a value, which can be done on the spot where the value is written out.

use super::text::{Slot, fitted, printed};
use crate::syntax::{self, Expr, ExprKind};

/// An attribute or an index.
#[derive(Clone)]
pub struct Key {
    /// With its dot or its brackets.
    text: String,
    name: Option<String>,
    index: Option<usize>,
}

impl Key {
    /// Reads one step, such as `.a` or `[0]`.
    pub fn parse(text: String) -> Option<Self> {
        let parsed = syntax::parse_expression(&format!("base{text}"))?;
        let step = parsed.as_reference()?.1.first()?;
        let index = match step.key().map(|key| &key.kind) {
            Some(ExprKind::Number(digits)) => digits.parse().ok(),
            _ => None,
        };
        Some(Self { name: step.name().map(str::to_owned), index, text })
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The part of a written-out collection that this key selects.
    pub fn part_of<'e>(&self, collection: &'e Expr) -> Option<&'e Expr> {
        match &collection.unwrapped().kind {
            ExprKind::Tuple(items) => items.get(self.index?),
            _ => literal_member(collection, self.name()?),
        }
    }

    /// What it selects from the value that `text` gives.
    pub fn applied(&self, text: String) -> Option<String> {
        let value = syntax::parse_expression(&text)?;
        Some(match self.part_of(&value) {
            Some(part) => printed(part),
            None => fitted(text, &value, Slot::Base) + &self.text,
        })
    }
}

/// The member `name` of an object that is written out with plain keys.
pub fn literal_member<'e>(object: &'e Expr, name: &str) -> Option<&'e Expr> {
    if !object.has_plain_keys() {
        return None;
    }
    object.unwrapped().member(name).map(|member| &member.value)
}

impl Expr {
    /// Whether it is an object whose keys are all written out.
    pub fn has_plain_keys(&self) -> bool {
        match &self.unwrapped().kind {
            ExprKind::Object(members) => members.iter().all(|member| member.key.as_str().is_some()),
            _ => false,
        }
    }
}
