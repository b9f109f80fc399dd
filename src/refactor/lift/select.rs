//! Takes only the part of a value that is read, however many variables and locals it came through.

use super::translate::{Scope, Slot, Stuck, Translator, Usage, literal_member};
use crate::config::Written;
use crate::model::Node;
use crate::rewrite::text::fitted;
use crate::syntax::{self, Expr, ExprKind, Step};

/// An attribute or an index, in the root's terms.
#[derive(Clone)]
pub(super) struct Key {
    text: String,
    pub name: Option<String>,
    index: Option<usize>,
}

impl Key {
    /// The part of a written-out collection that this key selects.
    pub fn part_of<'e>(&self, collection: &'e Expr) -> Option<&'e Expr> {
        match &collection.unwrapped().kind {
            ExprKind::Tuple(items) => items.get(self.index?),
            _ => literal_member(collection, self.name.as_deref()?)?,
        }
    }

    /// What it selects from the value that `text` gives.
    pub fn applied(&self, text: String) -> Result<String, Stuck> {
        let value = parse(&text)?;
        Ok(match self.part_of(&value) {
            Some(part) => syntax::print(part, &mut |_| None),
            None => fitted(text, &value, Slot::Base) + &self.text,
        })
    }
}

pub(super) fn parse(text: &str) -> Result<Expr, Stuck> {
    syntax::parse_expression(text).ok_or(Stuck::Here)
}

/// The value of a condition that literals settle.
pub(super) fn decide(condition: &Expr) -> Option<bool> {
    use ExprKind::{Bool, Null, Number, Object, String, Template, Tuple};
    match &condition.unwrapped().kind {
        Bool(flag) => Some(*flag),
        ExprKind::Unary("!", inner) => decide(inner).map(|flag| !flag),
        ExprKind::Binary(operator @ ("==" | "!="), operands) => {
            let is_equal = match (&operands[0].unwrapped().kind, &operands[1].unwrapped().kind) {
                (Null, Null) => true,
                (Bool(a), Bool(b)) => a == b,
                // Engines compare other text only after normalising it.
                (String(a), String(b)) if a.is_ascii() && b.is_ascii() => a == b,
                (Null, other) | (other, Null) => {
                    matches!(other, Bool(_) | Number(_) | String(_) | Template(_) | Tuple(_) | Object(_))
                        .then_some(false)?
                }
                _ => return None,
            };
            Some(is_equal == (*operator == "=="))
        }
        _ => None,
    }
}

impl Translator<'_> {
    /// `steps`, as far as the first that is a splat or reads a bound name.
    pub(super) fn keys<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        steps: &'n [Step],
    ) -> Result<Vec<Key>, Stuck> {
        let is_free = |step: &&Step| !step.is_splat() && step.key().is_none_or(|key| !scope.binds_in(key));
        let mut keys = Vec::new();
        for step in steps.iter().take_while(is_free) {
            let text = self.step(scope, written, step)?;
            let parsed = parse(&format!("base{text}"))?;
            let step = parsed.as_reference().and_then(|(_, steps)| steps.first()).ok_or(Stuck::Here)?;
            let index = match step.key().map(|key| &key.kind) {
                Some(ExprKind::Number(digits)) => digits.parse().ok(),
                _ => None,
            };
            keys.push(Key { name: step.name().map(str::to_owned), index, text });
        }
        Ok(keys)
    }

    /// The text for what `keys` select from `written`.
    pub(super) fn select<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        keys: &[Key],
        usage: Usage,
    ) -> Result<String, Stuck> {
        let Some((first, rest)) = keys.split_first() else { return self.fragment(scope, written, usage) };
        if let Some(part) = first.part_of(written.expr) {
            return self.select(scope, written.with(part), rest, usage);
        }
        if let Some((root @ ("var" | "local"), [name, steps @ ..])) = written.expr.unwrapped().as_reference()
            && let Some(name) = name.name().filter(|_| !scope.node.is_root() && !steps.iter().any(Step::is_splat))
        {
            self.admit(scope.node, written)?;
            let mark = self.exports.mark();
            let own = self.keys(scope, written, steps);
            match own.and_then(|own| self.named(scope.node, root, name, &[&own[..], keys].concat(), usage)) {
                Err(Stuck::Here) => self.exports.rewind(mark),
                result => return result,
            }
        }
        let whole = self.fragment(scope, written, if usage == Usage::Exact { usage } else { Usage::Ordered })?;
        keys.iter().try_fold(whole, |text, key| key.applied(text))
    }

    /// The text for what `keys` select from `var.NAME` or `local.NAME`.
    pub(super) fn named(
        &mut self,
        node: Node<'_>,
        root: &str,
        name: &str,
        keys: &[Key],
        usage: Usage,
    ) -> Result<String, Stuck> {
        match root {
            "var" => self.variable(node, name, keys, usage),
            _ => self.select(&Scope::of(node), node.module().local(name).ok_or(Stuck::Here)?, keys, usage),
        }
    }
}
