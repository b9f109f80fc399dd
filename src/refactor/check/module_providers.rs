//! `new-module-provider` and `stranded`: a module that gets a provider of its own, and one that goes with it.

use std::collections::{BTreeMap, BTreeSet};

use super::lookup::{Lookup, location};
use super::losses::{Loss, Successor, Trial};
use super::versions::Versions;
use super::{providers, whereabouts};
use crate::addr::{Address, ProviderAddr};
use crate::config::Ignores;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::Node;

/// `before` is `None` for a root that the base does not have.
pub fn gained(versions: &Versions, before: Option<Node<'_>>, after: Node<'_>) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for node in after.all() {
        let Some((_, call)) = node.caller() else { continue };
        for provider in node.module().providers.iter().filter(|provider| node.owns(provider)) {
            let had_it =
                |old: Node<'_>| old.module().provider(&provider.reference).is_some_and(|block| old.owns(block));
            let is_covered = versions.covers(after, &Address::of_module(node.instance().child("", None)));
            if !is_covered
                || before.is_some_and(|before| {
                    formerly(versions, before, node).is_none_or(|olds| olds.into_iter().any(had_it))
                })
            {
                continue;
            }
            let summary = format!("{} configures the provider {} itself", node.path(), provider.reference);
            let message = Diagnostic::new(Code::NewModuleProvider, summary)
                .at(provider.block.location())
                .label(call.block.location(), "it is called here")
                .why(
                    "Such a module cannot be deleted while it has objects, and takes no count, for_each or depends_on.",
                )
                .next(format!(
                    "Run {} to move the block to the root.",
                    after.project.paths.command_in(&after.module().dir, "plan")
                ));
            found.push(message);
        }
    }
    found
}

/// The modules of the base that `node` may be: the one at its path, or one of its folder whose call is gone.
/// `None` if the base has a call there whose module was not read.
fn formerly<'p>(versions: &Versions, before: Node<'p>, node: Node<'_>) -> Option<Vec<Node<'p>>> {
    let path = node.path();
    if let Some(old) = before.find(&path) {
        return Some(vec![old]);
    }
    if before.declaring(&Address::of_module(node.instance())).is_some() {
        return None;
    }
    let was_renamed =
        |old: &Node<'p>| !old.is_root() && versions.is_one_module(*old, node) && node.top().find(&old.path()).is_none();
    Some(before.all().filter(was_renamed).collect())
}

/// Takes out of `trial` the losses whose provider configuration goes with them. `removed` are those that a `removed`
/// block accounts for: even forgetting an object needs its configuration.
pub fn stranded<'p>(
    versions: &Versions,
    trial: &mut Trial<'p>,
    lookup: &mut Lookup<'p>,
    removed: &[Loss],
) -> Vec<Diagnostic> {
    let (before, after) = (trial.before, trial.after);
    let mut objects: BTreeMap<ProviderAddr, BTreeSet<Address>> = BTreeMap::new();
    let mut note = |loss: &Loss| {
        let gone = needs(lookup, before, loss).into_iter().find(|addr| is_gone(lookup, before, after, addr));
        gone.map(|addr| objects.entry(addr.short()).or_default().insert(loss.old.clone())).is_some()
    };
    trial.losses.retain(|loss| loss.successor != Successor::None || !note(loss));
    let mut ignores = Ignores::default();
    for loss in removed {
        let block = after.removal_of(&loss.landing).map(|removed| removed.block.location());
        if !block.is_some_and(|at| ignores.accepts_at(&at, Code::StrandedByChange)) {
            note(loss);
        }
    }
    let mut found = Vec::new();
    for (addr, objects) in objects {
        let Some(first) = objects.first().filter(|first| versions.covers(before, first)) else { continue };
        let binding = before.block_at(&addr);
        let name = binding.as_ref().map_or_else(|| addr.to_string(), providers::name_of);
        let mut next = match addr.module.is_root() {
            true => "Keep the provider block until this change has been applied everywhere.".to_owned(),
            false => {
                let command =
                    after.project.paths.command_in(&after.module().dir, &format!("plan --remove {}", addr.module));
                format!("Restore the module, then run {command}.")
            }
        };
        if !trial.is_of_a_state {
            next += " If the objects are gone already, show that with --remote or --state, or add a removed block for \
                     them with `# tfmigrate:ignore stranded` above it.";
        }
        let mut message =
            Diagnostic::new(Code::StrandedByChange, format!("{name} is deleted together with {}", list(&objects)))
                .why("The engine needs the configuration to destroy or forget the objects, and stops without it.")
                .next(next);
        let places = [
            first.enclosing().last().and_then(|it| location(before, &it)),
            binding.as_ref().and_then(providers::block_of),
        ];
        message.labels.extend(places.into_iter().flatten().map(|at| (at, "in the base".to_owned())));
        found.push(if message.labels.is_empty() { message.in_file(&after.module().dir) } else { message });
    }
    found
}

fn needs<'p>(lookup: &mut Lookup<'p>, before: Node<'p>, loss: &Loss) -> Vec<ProviderAddr> {
    if let Some(recorded) = &loss.provider {
        return vec![ProviderAddr::clone(recorded)];
    }
    let Some(site) = lookup.site(before, &loss.old) else { return Vec::new() };
    let passed = site.call.iter().flat_map(|call| &call.passed).map(|passed| Some(&passed.child.reference));
    passed.chain([None]).filter_map(|reference| whereabouts::binding(&site, reference)?.addr()).collect()
}

/// A root has a default configuration even with no block, but that does not know where the old one's objects are.
fn is_gone<'p>(lookup: &mut Lookup<'p>, before: Node<'p>, after: Node<'p>, addr: &ProviderAddr) -> bool {
    if after.block_at(addr).is_some() {
        return false;
    }
    if !addr.module.is_root() || addr.alias.is_some() {
        let is_declared = after.declaring(&Address::of_module(addr.module.instance())).is_some();
        let is_unread = is_declared && after.find(&addr.module).is_none();
        let is_expected = addr.module.is_root() && before.block_at(addr).is_none() && before.root().states.is_empty();
        return !is_unread && !is_expected;
    }
    let settings = before.block_at(addr).and_then(|binding| lookup.evaluator.settings(&binding).ok()?);
    let located = settings.map(|settings| whereabouts::locate(&lookup.evaluator, &settings)).unwrap_or_default();
    located.iter().any(|(_, setting)| *setting != whereabouts::Setting::Unset)
}
