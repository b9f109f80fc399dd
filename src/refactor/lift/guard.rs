//! A call's arguments are not evaluated while its `count` is 0, but a root's provider block always is.

use std::collections::BTreeSet;

use super::translate::{Scope, Translator};
use crate::model::Node;
use crate::model::references::through_locals;
use crate::rewrite::expression::Usage;
use crate::syntax::{Expr, ExprKind, Reference, Step};

impl Translator<'_> {
    /// Whether `value`, a setting of `owner` in the root's terms, could fail while an optional call above is off.
    pub(super) fn fails_while_off(&mut self, owner: Node<'_>, value: &Expr) -> bool {
        let calls = owner
            .lineage()
            .filter_map(Node::caller)
            .filter(|(_, call)| call.is_optional() || call.block.enabled().is_some());
        let counts: Vec<_> = calls
            .filter_map(|(parent, call)| {
                Some((parent, call.repetition().or(call.block.enabled()).filter(|count| count.text() != "1")?))
            })
            .collect();
        if counts.is_empty() {
            return false;
        }
        let is_plain = |(root, steps): (&str, &[Step])| matches!(root, "var" | "local") && steps.len() == 1;
        if value.unwrapped().as_call("try").is_some() || value.unwrapped().as_reference().is_some_and(is_plain) {
            return false;
        }
        let mark = self.exports.mark();
        let conditions: Vec<Expr> = (counts.into_iter())
            .filter_map(|(parent, count)| self.fragment(&Scope::of(parent), count, Usage::Exact).ok())
            .map(|condition| condition.tree)
            .collect();
        self.exports.rewind(mark);

        let read = through_locals(owner.top().module(), conditions.iter().flat_map(Expr::references).collect());
        let tested: BTreeSet<Vec<&str>> = read.iter().map(path).collect();
        value.references().iter().any(|reference| {
            let is_instance = |step: &Step| step.key().is_some_and(|key| matches!(key.kind, ExprKind::Number(_)));
            reference.steps.iter().any(is_instance) || tested.iter().any(|tested| path(reference).starts_with(tested))
        })
    }
}

fn path<'e>(reference: &Reference<'e>) -> Vec<&'e str> {
    [reference.root].into_iter().chain(reference.steps.iter().map_while(Step::name)).collect()
}
