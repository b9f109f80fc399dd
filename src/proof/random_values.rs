//! `uuid()` gives another value each time. Two blocks that read one local with it get the same value, and would get two
//! if each had a copy of the call. Their terms are equal either way, so the calls are counted.

use super::comparison::Comparison;
use super::finding::Aspect;
use crate::config::functions;
use crate::model::Node;
use crate::syntax::ExprKind;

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
            if calls(&new, function) > calls(&old, function) {
                let summary = format!("a call of {function}() would be copied, and each copy would give another value");
                self.differs(Aspect::Evaluation, self.after, None, summary);
            }
        }
    }
}

/// Those in provider blocks do not count, since no object keeps their values.
fn calls(modules: &[Node<'_>], function: &str) -> usize {
    let mut calls = 0;
    let files = modules.iter().flat_map(|node| node.module().files());
    for file in files.filter(|file| file.mentions(&format!("{function}("))) {
        for block in file.document().body.blocks.iter().filter(|block| block.kind != "provider") {
            block.body.walk(&mut |expr| {
                calls += usize::from(matches!(&expr.kind, ExprKind::Call(it) if it.name == function))
            });
        }
    }
    calls
}
