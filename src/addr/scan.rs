//! The pieces that all addresses are made of.

use super::{InstanceKey, Name};
use crate::syntax;

/// The unread rest of an address.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub &'a str);

impl Scanner<'_> {
    pub fn is_done(self) -> bool {
        self.0.is_empty()
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(prefix) else { return false };
        self.0 = rest;
        true
    }

    pub fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    pub fn name(&mut self) -> Option<Name> {
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-') || !c.is_ascii();
        let (name, rest) = self.0.split_at(self.0.find(|c| !is_part(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        (!name.is_empty()).then(|| name.into())
    }

    /// `[0]` or `["key"]`, if one comes next.
    pub fn key(&mut self) -> Option<InstanceKey> {
        let inside = self.0.strip_prefix('[')?;
        let (key, rest) = if inside.starts_with('"') {
            let (literal, rest) = inside.split_at(literal_length(inside)?);
            (InstanceKey::Name(unquote(literal)?), rest)
        } else {
            let (digits, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit())?);
            (InstanceKey::Index(digits.parse().ok()?), rest)
        };
        self.0 = rest.strip_prefix(']')?;
        Some(key)
    }

    /// Every `module.NAME[KEY]` at the start, with the dots between them and the one after.
    pub fn modules(&mut self) -> Option<Vec<(Name, Option<InstanceKey>)>> {
        let mut steps = Vec::new();
        while self.eat("module.") {
            steps.push((self.name()?, self.key()));
            if self.is_done() {
                break;
            }
            self.expect(".")?;
            if self.is_done() {
                return None;
            }
        }
        Some(steps)
    }
}

/// How long the string literal at the start of `text` is, with both quotes.
fn literal_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((offset, character)) = characters.next() {
        match character {
            '"' => return Some(offset + 1),
            '\\' => _ = characters.next(),
            _ => {}
        }
    }
    None
}

fn unquote(literal: &str) -> Option<Name> {
    if !literal.contains(['\\', '$', '%']) {
        return Some(literal[1..literal.len() - 1].into());
    }
    if let Some(text) = syntax::parse_expression(literal).as_ref().and_then(syntax::Expr::as_str) {
        return Some(text.into());
    }
    // Older engines wrote `${` into an address without escaping it.
    serde_json::from_str::<String>(literal).ok().map(Name::from)
}
