//! The proof: with the edited text parsed afresh, every resource has the provider settings that it had before.
//!
//! It reads only the two versions of the project, through the resolver, and knows nothing of how the edits were made.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use crate::addr::ProviderRef;
use crate::config::{ConfigFile, Resource};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Evaluator, TooDeep};
use crate::model::{Binding, FolderId, Node, Project, RootId, faults};
use crate::rewrite::change::StateChange;
use crate::rewrite::{Refusal, Step};

pub(super) fn failure(summary: String) -> Diagnostic {
    Diagnostic::new(Code::Proof, summary)
        .why("tfmigrate could not show that its rewrite keeps every resource's provider settings, so it left this part alone.")
        .next("Make this change by hand, or mark the provider block with `# tfmigrate:ignore`. Please report it too.")
}

/// What is wrong, and the module that is to blame if one stands out.
struct Flaw {
    culprit: Option<FolderId>,
    blocker: Diagnostic,
}

/// Returns how many resources were compared.
pub(super) fn prove(
    before: &Project,
    after: &Project,
    roots: &BTreeSet<RootId>,
    steps: &[Step],
) -> Result<usize, Vec<Refusal>> {
    if roots.is_empty() {
        return Ok(0);
    }
    let (plain_before, plain_after) = (before.without_overrides(), after.without_overrides());
    let plain = (plain_before.as_ref().unwrap_or(before), plain_after.as_ref().unwrap_or(after));
    let mut states: BTreeMap<RootId, Vec<&StateChange>> = BTreeMap::new();
    steps.iter().for_each(|step| states.entry(step.root).or_default().extend(&step.state));
    let results: Vec<_> = (roots.par_iter())
        .map(|&root| {
            let mut proof = Proof::default();
            if plain_before.is_some() || plain_after.is_some() {
                proof.tree(plain.0.top(root), plain.1.top(root));
            }
            let checked = proof.tree(before.top(root), after.top(root));
            states
                .get(&root)
                .into_iter()
                .flatten()
                .for_each(|change| proof.state(before.top(root), after.top(root), change));
            (root, checked, proof.flaws)
        })
        .collect();

    let subjects: BTreeSet<FolderId> = steps.iter().flat_map(|step| step.subjects.iter().copied()).collect();
    let mut refusals = Vec::new();
    for (root, _, flaws) in results.iter().filter(|(.., flaws)| !flaws.is_empty()) {
        let to_blame = |flaw: &Flaw| flaw.culprit.filter(|culprit| subjects.contains(culprit));
        let blamed = flaws.iter().filter_map(|flaw| Some((to_blame(flaw)?, flaw.blocker.clone())));
        let mut blamed: Vec<Refusal> = blamed.collect();
        if blamed.is_empty() {
            // Through a linked file, the culprit can be a module that this root does not reach.
            let reached: BTreeSet<FolderId> =
                after.top(*root).all().map(Node::folder_id).filter(|folder| subjects.contains(folder)).collect();
            blamed.extend(
                if reached.is_empty() { &subjects } else { &reached }
                    .iter()
                    .map(|&subject| (subject, flaws[0].blocker.clone())),
            );
        }
        refusals.append(&mut blamed);
    }
    if results.iter().all(|(.., flaws)| flaws.is_empty()) {
        Ok(results.iter().map(|(_, checked, _)| checked).sum())
    } else {
        Err(refusals)
    }
}

#[derive(Default)]
struct Proof {
    evaluator: Evaluator,
    flaws: Vec<Flaw>,
}

impl Proof {
    fn tree(&mut self, before: Node<'_>, after: Node<'_>) -> usize {
        let mut checked = 0;
        for old in before.all() {
            match old.counterpart(after.project) {
                Some(new) => checked += self.module(old, new),
                None => self.flaw(old, format!("{} would no longer be called", old.path())),
            }
        }
        checked
    }

    fn flaw(&mut self, node: Node<'_>, summary: String) {
        let blocker = failure(summary).in_file(&node.module().dir);
        let blocker = node.caller().into_iter().fold(blocker, |blocker, (_, call)| blocker.at(call.block.location()));
        self.flaws.push(Flaw { culprit: Some(node.folder_id()), blocker });
    }

    fn module(&mut self, old: Node<'_>, new: Node<'_>) -> usize {
        let (was, is) = (old.module(), new.module());
        let resources = |node: Node<'_>| {
            node.module()
                .resources()
                .map(|(_, resource)| (resource.addr.clone(), resource.uses()))
                .collect::<BTreeMap<_, _>>()
        };
        let is_same = |(a, b): (&Arc<ConfigFile>, &Arc<ConfigFile>)| {
            let is_same = |(a, b): (&Resource, &Resource)| a.addr == b.addr && a.uses() == b.uses();
            Arc::ptr_eq(a, b)
                || (a.resources.len() == b.resources.len() && a.resources.iter().zip(&b.resources).all(is_same))
        };
        let [were, are] = [was, is].map(|module| module.files().filter(|file| !file.resources.is_empty()));
        let count = was.resources().count();
        if !(count == is.resources().count() && were.zip(are).all(is_same)) && resources(old) != resources(new) {
            self.flaw(
                old,
                format!(
                    "the resources of {} or their providers would change",
                    old.project.show_folder(old.folder_id())
                ),
            );
        }
        // Blocks count even where nothing uses them: orphans in a state do, and so can modules that were not read.
        let declared = was.providers.iter().map(|provider| &provider.reference);
        for reference in was.used.iter().chain(declared).collect::<BTreeSet<_>>() {
            self.compare(&old.resolve(reference), &new.resolve(reference), || old.path().qualify(reference));
        }
        for (call, _) in old.calls().filter(|(_, child)| child.is_none()) {
            let now = new.call(&call.name).map(|(call, _)| call);
            for passed in &call.passed {
                let value = now.and_then(|call| call.passes(&passed.child.reference));
                let binding = value.map_or(Binding::Missing, |value| new.resolve(&value.parent.reference));
                self.compare(&old.resolve(&passed.parent.reference), &binding, || {
                    old.path().child(&call.name).qualify(&passed.child.reference)
                });
            }
        }
        let gained = is
            .providers
            .iter()
            .map(|provider| &provider.reference)
            .filter(|reference| reference.is_default() && was.provider(reference).is_none());
        for reference in gained.filter(|_| !old.root().is_new) {
            self.compare(&old.resolve(reference), &new.resolve(reference), || old.path().qualify(reference));
        }
        let now = faults(new);
        let known = if now.is_empty() { BTreeSet::new() } else { faults(old) };
        for (reference, fault) in now.difference(&known) {
            self.flaw(
                old,
                format!("{} would refuse the result: {} {fault}", new.target(), new.path().qualify(reference)),
            );
        }
        count
    }

    fn compare(&mut self, old: &Binding<'_>, new: &Binding<'_>, name: impl Fn() -> String) {
        if let Some(flaw) = self.differs(old, new, name) {
            self.flaws.push(flaw);
        }
    }

    fn differs(&mut self, old: &Binding<'_>, new: &Binding<'_>, name: impl Fn() -> String) -> Option<Flaw> {
        let location = if let Binding::Block { provider, .. } = old { Some(provider.block.location()) } else { None };
        let blocker = match (self.evaluator.settings(old), self.evaluator.settings(new)) {
            (Ok(None), _) => return None,
            (Ok(was), Ok(is)) if was == is => return None,
            (Ok(_), Ok(_)) => {
                location.into_iter().fold(failure(format!("the settings of {} would change", name())), Diagnostic::at)
            }
            (Err(TooDeep), _) | (_, Err(TooDeep)) => Diagnostic::too_deep(
                location.or_else(|| Some(new.node()?.caller()?.1.block.location()))?,
                TooDeep::LIMIT,
            ),
        };
        Some(Flaw { culprit: old.node().map(Node::folder_id), blocker })
    }

    /// Each new address names a configuration, and one with the old address's settings where those can be seen.
    fn state(&mut self, before: Node<'_>, after: Node<'_>, change: &StateChange) {
        let new: rustc_hash::FxHashMap<_, _> = change.rebinds.iter().map(|(slot, addr)| (*slot, addr)).collect();
        let mut proved = rustc_hash::FxHashSet::default();
        for (resource, binding) in change
            .state
            .resources
            .iter()
            .flat_map(|resource| resource.bindings.iter().map(move |binding| (resource, binding)))
        {
            let Some(&to) = new.get(&binding.slot) else { continue };
            let (from, pair) = (&binding.provider, (Arc::as_ptr(&binding.provider), Arc::as_ptr(to)));
            if proved.contains(&pair) || (from.module == to.module && from.alias == to.alias) {
                continue;
            }
            let (old, new) =
                (before.block_at(from).unwrap_or(Binding::Missing), after.block_at(to).unwrap_or(Binding::Missing));
            if matches!(new, Binding::Missing) && to.alias.is_some() {
                return self.flaw(after, format!("the state would name {}, which is not configured", to.short()));
            }
            let new = if matches!(new, Binding::Missing) {
                after.resolve(&ProviderRef::default_of(to.provider.kind()))
            } else {
                new
            };
            // A resource that the user has since given another provider follows its block, and only an orphan the state.
            let has_block = || {
                before
                    .find(&resource.module.path())
                    .is_some_and(|node| node.module().resources().any(|(_, block)| block.addr == resource.addr))
            };
            match self.differs(&old, &new, || from.short().to_string()).filter(|_| !from.module.is_root()) {
                None => _ = proved.insert(pair),
                Some(flaw) if !has_block() => return self.flaws.push(flaw),
                Some(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests;
