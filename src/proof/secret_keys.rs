//! No `for_each` becomes sensitive. The engine would refuse it.

use super::comparison::Comparison;
use super::finding::Aspect;
use crate::config::Written;
use crate::eval::{Evaluator, Secrecy};
use crate::model::{Node, Symbol};

impl<'p> Comparison<'p> {
    /// A `count` may be sensitive, and a `for_each` may not. `formerly` is the older version of `node`.
    pub(super) fn secret_keys(&mut self, node: Node<'p>, formerly: Option<Node<'p>>) {
        for (symbol, collection) in collections(node) {
            let old = formerly.and_then(|old| symbol.block_in(old.module())?.value("for_each"));
            if old.is_some_and(|old| old.text() == collection.text()) || !is_secret(node, collection) {
                continue;
            }
            // Secrecy is partly a guess, and one that the older version shares is a wrong one.
            if !self.examined.0.iter().any(|&old| has_secret_keys(old)) {
                let summary = format!(
                    "{} would refuse the result: the for_each of {symbol} is sensitive, or may be",
                    node.target()
                );
                self.differs(Aspect::Loading, node, Some(collection.location()), summary);
            }
        }
    }
}

fn has_secret_keys(node: Node<'_>) -> bool {
    collections(node).into_iter().any(|(_, collection)| is_secret(node, collection))
}

/// With an evaluator of its own, since what a case assumes of a value hides its marks.
fn is_secret(node: Node<'_>, collection: Written<'_>) -> bool {
    let mut evaluator = Evaluator::default();
    let place = evaluator.any_place(node);
    let value = evaluator.value(&place, collection.expr);
    !matches!(value.and_then(|value| evaluator.secrecy(node.top(), value)), Ok(Secrecy::None | Secrecy::Part))
}

/// The `for_each` of each resource and call.
fn collections(node: Node<'_>) -> Vec<(Symbol, Written<'_>)> {
    let mut found = Vec::new();
    for symbol in Symbol::all_in(node.module()).into_iter().filter(|symbol| symbol.address().is_some()) {
        if let Some(collection) = symbol.block_in(node.module()).and_then(|block| block.value("for_each")) {
            found.push((symbol, collection));
        }
    }
    found
}
