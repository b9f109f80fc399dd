//! How far a step reaches into one instance of a module. Most modules need not be compared block by block.

use std::collections::BTreeSet;

use super::comparison::{Comparison, Routes};
use super::untouched::{self, Edits};
use crate::addr::{Address, Name};
use crate::eval::{Place, TooDeep, download_path};
use crate::model::{Node, Statement};

pub(super) enum Effect<'p> {
    /// All in it and below it is as it was.
    None,
    /// All that the module itself still declares has the value that it had. Only these calls lead to other changes.
    Below(Vec<&'p Name>),
    Any,
}

/// The modules, without keys, in which the step moves or removes an object.
#[derive(Default)]
pub(super) struct Disturbed {
    directly: BTreeSet<Address>,
    /// Those, and every module above one.
    at_any_depth: BTreeSet<Address>,
}

impl Disturbed {
    pub fn new(routes: &Routes<'_>, removed: impl Iterator<Item = Address>) -> Self {
        let old: BTreeSet<_> = routes.old.statements().iter().map(Statement::absolute).collect();
        let new: BTreeSet<_> = routes.new.statements().iter().map(Statement::absolute).collect();
        let claimed: Vec<_> = routes.claimed.statements().iter().map(Statement::absolute).collect();
        let changed = old.symmetric_difference(&new).chain(&claimed);
        let mut disturbed = Self::default();
        for end in changed.flat_map(|it| [it.from.without_keys(), it.to.without_keys()]).chain(removed) {
            let modules: Vec<Address> = end.enclosing().skip(1).chain([Address::default()]).collect();
            disturbed.directly.insert(modules[0].clone());
            disturbed.at_any_depth.extend(modules);
        }
        disturbed
    }

    fn has(&self, node: Node<'_>) -> bool {
        !self.at_any_depth.is_empty() && self.at_any_depth.contains(&Address::of_module(node.instance()))
    }
}

impl<'p> Comparison<'p> {
    /// With `has_same_arguments`, the call is known to give each variable what it gave.
    pub(super) fn effect(
        &mut self,
        old: &Place<'p>,
        new: &Place<'p>,
        has_same_arguments: bool,
    ) -> Result<Effect<'p>, TooDeep> {
        let is_untouched = self.is_untouched(old.node, new.node);
        if !is_untouched && !self.may_keep_own_values(old, new) {
            return Ok(Effect::Any);
        }
        if !has_same_arguments && !self.has_same_variables(old, new)? {
            return Ok(Effect::Any);
        }
        if is_untouched {
            return Ok(Effect::None);
        }
        let mut changed = Vec::new();
        for (call, child) in old.node.calls() {
            match (child, new.node.call(&call.name)) {
                (Some(was), Some((_, Some(is)))) if !untouched::shows_other_outputs(was, is) => {
                    if self.is_untouched(was, is) {
                        continue;
                    }
                    let only_deletes = self.is_judged_by_text(was, is) && self.untouched.tree(was, is) != Edits::Other;
                    if !only_deletes && !self.has_same_outputs(old, new, &call.name)? {
                        return Ok(Effect::Any);
                    }
                    changed.push(&call.name);
                }
                (None, Some((_, None))) if !self.is_disturbed_call(old.node, &call.name) => {}
                _ => return Ok(Effect::Any),
            }
        }
        Ok(Effect::Below(changed))
    }

    /// Whether all in and below the module is as it was, given the same variables.
    fn is_untouched(&self, old: Node<'p>, new: Node<'p>) -> bool {
        self.is_judged_by_text(old, new) && self.untouched.tree(old, new) == Edits::None
    }

    fn is_judged_by_text(&self, old: Node<'p>, new: Node<'p>) -> bool {
        !self.changes_meaning(old, new) && !self.disturbed.has(old) && !self.disturbed.has(new)
    }

    /// Whether the same text may mean something else in the newer version.
    fn changes_meaning(&self, old: Node<'p>, new: Node<'p>) -> bool {
        (self.claim.is_upgrade && self.before.root().is_leaving_0_11())
            || self.has_moved()
            || self.is_across()
            || self.region_argument().is_some()
            || self.claim.moved_dir.is_some()
            || download_path(old) != download_path(new)
            || (old.is_root() && (self.claim.transfer.is_some() || !self.claim.variables.is_empty()))
    }

    /// Whether the module keeps its values, if its variables and the outputs of its calls do.
    fn may_keep_own_values(&self, old: &Place<'p>, new: &Place<'p>) -> bool {
        // After these steps, the same attribute of the same object can be another value.
        let changes_reads =
            self.claim.is_upgrade || self.claim.provider_upgrade.is_some() || self.claim.frozen.is_some();
        let has_other_interface =
            old.node.is_root() && old.node.module().outputs.keys().ne(new.node.module().outputs.keys());
        !changes_reads
            && !has_other_interface
            && old.instance == new.instance
            && !self.changes_meaning(old.node, new.node)
            && !self.disturbed.directly.contains(&Address::of_module(old.node.instance()))
            && self.untouched.module(old.node, new.node) != Edits::Other
    }

    fn is_disturbed_call(&self, node: Node<'p>, call: &str) -> bool {
        self.disturbed.at_any_depth.contains(&Address::of_module(node.instance().child(call, None)))
    }

    /// A root's variables are where values start.
    fn has_same_variables(&mut self, old: &Place<'p>, new: &Place<'p>) -> Result<bool, TooDeep> {
        for name in new.node.module().variables.keys().filter(|_| !old.node.is_root()) {
            if self.evaluator.variable_value(old, name)? != self.evaluator.variable_value(new, name)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// For one call of a module that may keep its own values. A read of an output that is gone is a fault of loading.
    fn has_same_outputs(&mut self, old: &Place<'p>, new: &Place<'p>, call: &Name) -> Result<bool, TooDeep> {
        let (olds, news) = (self.instances_of_calls(old, &[call], &[])?, self.instances_of_calls(new, &[call], &[])?);
        if olds.len() != news.len() {
            return Ok(false);
        }
        for ((old, old_conditions), (new, new_conditions)) in olds.iter().zip(&news) {
            if old.instance != new.instance || old_conditions != new_conditions {
                return Ok(false);
            }
            let outputs = &new.node.module().outputs;
            for name in old.node.module().outputs.keys().filter(|name| outputs.contains_key(*name)) {
                if self.evaluator.output_value(old, name)? != self.evaluator.output_value(new, name)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
