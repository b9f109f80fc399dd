//! An alias that a module has lost its block for, and that nobody passes to it: a lift begun by hand.
//!
//! ```hcl
//! module "cdn" { source = "./cdn" }    # no `providers`, though cdn now has configuration_aliases = [aws.edge]
//! ```
//!
//! The root gets the old settings back from git history, and its call passes them. `declare-alias` then carries them
//! through any modules between.

use std::collections::{BTreeMap, BTreeSet};

use super::recover::{self, Restorer};
use super::verify::is_same;
use crate::addr::{Name, ProviderAddr, ProviderRef, ProviderType};
use crate::config::Call;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Binding, Node, Past};
use crate::rewrite::{Draft, Migration, Step};

/// An alias that a module needs, and that the root's call does not pass.
pub(super) struct Gap<'p> {
    pub node: Node<'p>,
    reference: &'p ProviderRef,
    /// The root's call that leads to `node`.
    call: &'p Call,
    /// The name under which that call would pass it.
    slot: &'p ProviderRef,
}

impl<'p> Gap<'p> {
    fn find(node: Node<'p>, reference: &'p ProviderRef) -> Option<Self> {
        let mut slot = reference;
        for child in node.lineage() {
            if slot.is_default() || child.module().provider(slot).is_some_and(|block| child.owns(block)) {
                return None;
            }
            let (parent, call) = child.caller()?;
            match call.passes(slot) {
                None if parent.is_root() => return Some(Self { node, reference, call, slot }),
                None => {}
                Some(passed) => slot = &passed.parent.reference,
            }
        }
        None
    }

    /// Whether `addr` was a block of this module, for this provider.
    pub fn is_near(&self, addr: &ProviderAddr) -> bool {
        addr.provider.kind() == self.node.source_of(&self.reference.name).kind && addr.module == self.node.path()
    }

    /// Whether `addr` is the block that the module would have had under this alias.
    fn is_left_by(&self, addr: &ProviderAddr) -> bool {
        addr.alias == self.reference.alias && self.is_near(addr)
    }

    /// The one block that the states bind this alias's resources to. It has another name if the alias is new.
    fn recorded(&self) -> Option<&'p ProviderAddr> {
        let module = self.node.module();
        let path = self.node.path();
        let mut blocks = BTreeSet::new();
        for (_, resource) in self.node.root().resources() {
            let declared = module.resource(&resource.addr).and_then(|block| block.summary());
            if declared.is_some_and(|it| it.uses() == *self.reference) && resource.module.path() == path {
                blocks.extend(resource.bindings.iter().map(|slot| &*slot.provider));
            }
        }
        if blocks.len() == 1 { blocks.pop_first() } else { None }
    }

    fn is_missing(&self) -> bool {
        matches!(self.node.resolve(self.reference), Binding::Missing)
    }

    fn past(&self) -> Option<(&'p ProviderAddr, &'p Past)> {
        let history = &self.node.root().history;
        let recorded = if self.is_missing() { self.recorded() } else { None };
        let addr = recorded.or_else(|| history.keys().find(|addr| self.is_left_by(addr)))?;
        Some((addr, history.get(addr)?.as_ref().ok()?))
    }
}

pub(super) fn gaps(top: Node<'_>) -> Vec<Gap<'_>> {
    let mut gaps = Vec::new();
    for node in top.all().filter(|node| !node.is_root()) {
        let module = node.module();
        let expected = module.requirements.iter().flat_map(|requirement| &requirement.aliases);
        let needed = module.used.iter().chain(module.passed_on()).chain(expected);
        let aliases: BTreeSet<&ProviderRef> = needed.filter(|reference| !reference.is_default()).collect();
        gaps.extend(aliases.into_iter().filter_map(|reference| Gap::find(node, reference)));
    }
    gaps
}

/// The blocks to look for in history besides those that a state names, since a state may not have been read.
pub fn missing_blocks(top: Node<'_>, named: &BTreeSet<&ProviderAddr>) -> Vec<ProviderAddr> {
    let mut missing = Vec::new();
    for gap in gaps(top) {
        if gap.is_missing() && !named.iter().any(|addr| gap.is_left_by(addr)) {
            let provider = ProviderType::Qualified(gap.node.source_of(&gap.reference.name));
            missing.push(ProviderAddr {
                module: gap.node.path(),
                provider,
                alias: gap.reference.alias.clone(),
                key: None,
            });
        }
    }
    missing
}

pub fn reconnect(draft: &mut Draft<'_>) {
    let project = draft.project;
    for top in project.selected().filter(|top| !top.root().history.is_empty()) {
        if draft.restrictions.is_held(top.folder_id()) || project.is_called(top.folder_id()) {
            continue;
        }
        let mut by_entry: BTreeMap<(&Name, &ProviderRef), Vec<Gap<'_>>> = BTreeMap::new();
        for gap in gaps(top) {
            by_entry.entry((&gap.call.name, gap.slot)).or_default().push(gap);
        }
        let mut restorer = Restorer::new(top);
        for gaps in by_entry.values() {
            fill(draft, &mut restorer, gaps);
        }
    }
}

/// Gives the root's call the one entry that all of `gaps` lack, if one is right for them all.
fn fill<'p>(draft: &mut Draft<'p>, restorer: &mut Restorer<'p>, gaps: &[Gap<'p>]) {
    let Some((gap, (addr, past))) = gaps.iter().find_map(|gap| Some((gap, gap.past()?))) else { return };
    let Some(old) = past.block(addr) else { return };
    let top = gap.node.top();
    let folder = gap.node.folder_id();
    let would_suit = |other: &Gap<'_>| match other.past() {
        Some((addr, past)) => std::ptr::eq(other, gap) || past.block(addr).is_some_and(|its| is_same(&its, &old)),
        None => other.is_missing() || !other.node.module().used.contains(other.reference),
    };
    let is_inherited = past.lost.is_none() && is_same(&old, &gap.node.resolve(gap.reference));
    let is_linked = draft.project.is_shared(&gap.call.block.base().file.source, top.folder_id());
    if is_inherited || is_linked || !gaps.iter().all(would_suit) {
        return;
    }
    if !draft.admits_unhurried(folder, &gap.call.block.location()) {
        return;
    }
    match restorer.restore(draft, addr, &Vec::new(), folder) {
        Ok(value) => {
            let title = format!(
                "Pass {value} to {} as {}, with the settings of commit {}",
                gap.node.path(),
                gap.reference,
                past.commit
            );
            let step = Step::new(Migration::LiftProvider, top.root_id, title).of(folder).at(gap.call.block.location());
            let step = draft.step(step);
            draft.pass(step, top.folder_id(), gap.call, gap.slot, &value.to_string());
        }
        Err(failure) if gap.is_missing() => draft.refuse(folder, blocker(gap, past, &failure)),
        Err(_) => {}
    }
}

fn blocker(gap: &Gap<'_>, past: &Past, failure: &recover::Failure) -> Diagnostic {
    let summary = format!("{} has lost its block for {}, and no call passes it", gap.node.path(), gap.reference);
    Diagnostic::new(Code::MissingProvider, summary)
        .label(gap.call.block.location(), "not passed by this call")
        .why(format!("Another configuration could put the resources in another account or region. {}", failure.reason))
        .next(format!(
            "Put the module back as it was in commit {}, then run {} to lift the block. Or write its settings in the \
             root, and name that block in the call's `providers` map.",
            past.commit,
            gap.node.project.paths.again("apply")
        ))
}
