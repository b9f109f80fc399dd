//! `uuid()` gives another value each time. Two blocks that read one local with it get the same value, and would get two
//! if each had a copy of the call. Their terms are equal either way, so the calls are counted.

use super::comparison::Comparison;
use super::finding::Aspect;
use crate::config::functions;
use crate::model::Node;
use crate::syntax::{Block, Expr};

impl Comparison<'_> {
    pub(super) fn random_values(&mut self) {
        let (old, new) = match &self.claim.transfer {
            None => self.examined.clone(),
            Some(transfer) if self.is_across() => {
                let roots = [transfer.source, transfer.destination];
                let old = roots.iter().flat_map(|&root| self.before.project.top(root).all());
                let new = roots.iter().flat_map(|&root| self.after.project.top(root).all());
                (old.collect(), new.collect())
            }
            Some(_) => return,
        };
        for function in functions::RANDOM {
            let (was, is) = (calls(&old, function), calls(&new, function));
            if is.all > was.all || (is.all == was.all && is.repeated > was.repeated) {
                let summary = format!("a call of {function}() would be copied, and each copy would give another value");
                self.differs(Aspect::Evaluation, self.after, None, summary);
            }
        }
    }
}

#[derive(Default)]
struct Calls {
    all: usize,
    /// Those that are evaluated once for each instance or element.
    repeated: usize,
}

/// Those in provider blocks do not count, since no object keeps their values.
fn calls(modules: &[Node<'_>], function: &str) -> Calls {
    let mut calls = Calls::default();
    for node in modules {
        for file in node.module().files().filter(|file| file.mentions(&format!("{function}("))) {
            let is_repeated = node.lineage().filter_map(Node::caller).any(|(_, call)| call.repetition().is_some());
            for block in file.document().body.blocks.iter().filter(|block| block.kind != "provider") {
                calls.add_block(block, function, is_repeated);
            }
        }
    }
    calls
}

impl Calls {
    fn add_block(&mut self, block: &Block, function: &str, is_repeated: bool) {
        let repeats = |name: &str| block.kind != "locals" && matches!(name, "count" | "for_each");
        let is_body_repeated = is_repeated || block.body.attributes.iter().any(|it| repeats(&it.name));
        for argument in &block.body.attributes {
            self.add(&argument.value, function, if repeats(&argument.name) { is_repeated } else { is_body_repeated });
        }
        for nested in &block.body.blocks {
            self.add_block(nested, function, is_body_repeated);
        }
    }

    fn add(&mut self, expr: &Expr, function: &str, is_repeated: bool) {
        if expr.as_call(function).is_some() {
            self.all += 1;
            self.repeated += usize::from(is_repeated);
        }
        for (child, loop_names) in expr.children() {
            self.add(child, function, is_repeated || !loop_names.is_empty());
        }
    }
}
