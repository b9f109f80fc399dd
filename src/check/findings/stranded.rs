//! `stranded`: objects are deleted together with the provider configuration, or the instance of it, that they need.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::super::diff::{Diff, Loss, Successor, blocks_to};
use super::{Finding, provider_changed};
use crate::addr::{Address, ProviderAddr};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::eval::concrete::Value;
use crate::model::Binding;

pub fn find<'p>(diff: &Diff<'_, 'p>, explained: &mut FxHashSet<Address>) -> Vec<Finding> {
    if diff.compared.versions.is_module_alone(diff.compared.root) {
        return Vec::new();
    }
    let destroyed =
        diff.losses.iter().filter(|it| it.successor == Successor::None && !explained.contains(&it.deployed.old));
    // Even to forget an object, the engine needs its configuration.
    let is_accepted = |loss: &&Loss<'p>| {
        let removed = diff.new.top.removal_of(&loss.landing);
        removed.is_some_and(|removed| diff.accepts_at(Code::StrandedByChange, &removed.block.location()))
            || diff.accepts(Code::StrandedByChange, &loss.deployed.old)
    };
    let mut by_provider: BTreeMap<(ProviderAddr, String), Vec<&Loss<'p>>> = BTreeMap::new();
    for loss in destroyed.chain(&diff.removed).filter(|loss| diff.reports(&loss.deployed) && !is_accepted(loss)) {
        if let Some((addr, key)) = gone_provider(diff, loss) {
            by_provider.entry((addr.short(), key)).or_default().push(loss);
        }
    }
    explained.extend(by_provider.values().flatten().map(|loss| loss.deployed.old.clone()));
    by_provider
        .iter()
        .map(|((addr, key), losses)| diff.finding(&losses[0].deployed, message(diff, addr, key, losses)))
        .collect()
}

/// The configuration, and the key of its instance as it is written.
fn gone_provider<'p>(diff: &Diff<'_, 'p>, loss: &Loss<'p>) -> Option<(ProviderAddr, String)> {
    let Some(object) = &loss.deployed.object else {
        let recorded = loss.deployed.recorded_provider()?;
        let is_default = recorded.module.is_root() && recorded.alias.is_none();
        return (!is_default && is_gone(diff, recorded)).then(|| (recorded.clone(), String::new()));
    };
    for reference in provider_changed::references(object) {
        let (binding, key) = diff.old.provider_of(object, &reference);
        let Some(addr) = binding.addr().filter(|_| matches!(binding, Binding::Block { .. })) else { continue };
        if let (Some(Binding::Block { provider, node, .. }), Some(key)) = (diff.new.top.block_at(&addr), &key) {
            if node.is_root() && (provider.block.repetition().is_none() || diff.new.lacks_instance(provider, key)) {
                return Some((
                    addr,
                    key.text().map(|key| format!("[{}]", crate::syntax::quote(&key))).unwrap_or_default(),
                ));
            }
            continue;
        }
        // A root has a default configuration even with no block, but that does not know where the old one's objects are.
        let is_replaced = || {
            let settings = diff.old.settings(object, &binding, key.as_ref()).unwrap_or(Value::NULL);
            addr.module.is_root() && addr.alias.is_none() && !provider_changed::says_where(&settings)
        };
        if is_gone(diff, &addr) && !is_replaced() {
            return Some((addr, String::new()));
        }
    }
    None
}

fn is_gone(diff: &Diff<'_, '_>, addr: &ProviderAddr) -> bool {
    let after = diff.new.top;
    let is_declared = after.declaring(&Address::of_module(addr.module.instance())).is_some();
    let is_unread = is_declared && after.find(&addr.module).is_none();
    !is_unread && !matches!(after.block_at(addr), Some(Binding::Block { .. }))
}

fn message(diff: &Diff<'_, '_>, addr: &ProviderAddr, key: &str, losses: &[&Loss<'_>]) -> Diagnostic {
    let (before, after) = (diff.old.top, diff.new.top);
    let binding = before.block_at(addr);
    let name = binding.as_ref().map_or_else(|| addr.to_string(), provider_changed::name_of);
    let mut next = match addr.module.is_root() {
        true => "Keep the provider configuration until this change has been applied everywhere.".to_owned(),
        false => {
            let command =
                after.project.paths.command_in(&after.module().dir, &format!("plan --remove {}", addr.module));
            format!("Restore the module, then run {command}.")
        }
    };
    if !losses[0].deployed.is_in_a_state() {
        next += " If the objects are gone already, show that with --remote or --state, or add a removed block for \
                 them with `# tfmigrate:ignore stranded` above it.";
    }
    let objects = list(losses.iter().map(|loss| &loss.deployed.old));
    let mut message =
        Diagnostic::new(Code::StrandedByChange, format!("{name}{key} is deleted together with {objects}"))
            .caused_by(format!("{name}{key}"))
            .why("The engine needs the configuration to destroy or forget the objects, and stops without it.")
            .next(next);
    let outermost = blocks_to(before, &losses[0].deployed.old).first().map(|block| block.location());
    let places = [outermost, binding.as_ref().and_then(provider_changed::block_of)];
    message.labels.extend(places.into_iter().flatten().map(|at| (at, "in the base".to_owned())));
    if message.labels.is_empty() { message.in_file(&after.module().dir) } else { message }
}
