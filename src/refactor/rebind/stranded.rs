//! Objects whose provider configuration is gone, and what a person is told about them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{Agreement, Placement, RootState};
use super::locate::{Locator, qualified_source};
use super::recover::Failure;
use crate::addr::{Mode, ProviderAddr, ProviderRef, ProviderSource};
use crate::diagnostic::{Code, Diagnostic, count, list, shell_word};
use crate::model::{Binding, Node};
use crate::state::{Resource, State};

pub type Objects<'p> = Vec<(&'p State, &'p Resource)>;

/// What keeps the engine from planning, by the configuration that it needs.
pub fn stranded(top: Node<'_>) -> BTreeMap<&ProviderAddr, Objects<'_>> {
    let mut found: BTreeMap<_, Objects<'_>> = BTreeMap::new();
    if top.root().states.is_empty() {
        return found;
    }
    let mut locator = Locator::new(top);
    let mut is_missing = FxHashMap::default();
    for state in &top.root().states {
        for resource in &state.resources {
            for addr in resource.bindings.iter().map(|slot| &slot.provider) {
                if *is_missing.entry(Arc::as_ptr(addr)).or_insert_with(|| locator.orphan(addr).addr.is_none())
                    && locator.locate(state, resource, addr).is_orphan()
                    && resource.addr.mode == Mode::Managed
                    && !state.instances(resource).is_empty()
                {
                    found.entry(&**addr).or_default().push((state, resource));
                }
            }
        }
    }
    for objects in found.values_mut() {
        objects.dedup_by_key(|(_, resource)| std::ptr::from_ref(*resource));
    }
    found
}

/// The configurations that a state names, and whose blocks are no longer in the files.
pub fn gone(top: Node<'_>) -> BTreeSet<&ProviderAddr> {
    let slots = top.root().states.iter().flat_map(|state| &state.resources).flat_map(|resource| &resource.bindings);
    let mut seen = FxHashSet::default();
    let mut gone: BTreeSet<_> =
        slots.filter(|it| seen.insert(Arc::as_ptr(&it.provider))).map(|it| &*it.provider).collect();
    if gone.is_empty() {
        return gone;
    }
    let locator = Locator::new(top);
    gone.retain(|addr| {
        // Nothing can be said of a module that was not read.
        !addr.is_root_default() && top.block_at(addr).is_none() && locator.orphan(addr).binding.is_some()
    });
    gone
}

/// The provider that the objects belong to.
pub(super) fn source_of(top: Node<'_>, addr: &ProviderAddr) -> ProviderSource {
    qualified_source(top, addr).unwrap_or_else(|| top.source_of(addr.provider.kind()))
}

/// The root's configurations of that provider, the default first.
pub(super) fn candidates(top: Node<'_>, addr: &ProviderAddr) -> BTreeSet<ProviderRef> {
    let source = source_of(top, addr);
    let module = top.module();
    let default = ProviderRef::default_of(module.name_of(&source).unwrap_or_else(|| source.kind.clone()));
    let all = module.providers.iter().map(|provider| provider.reference.clone()).chain([default]);
    let is_repeated = |it: &ProviderRef| module.provider(it).is_some_and(|it| it.block.value("for_each").is_some());
    all.filter(|reference| top.source_of(&reference.name) == source && !is_repeated(reference)).collect()
}

/// For a data source, which holds no object. A block is more likely than the environment to have all it needs.
pub(super) fn any_configuration<'p>(top: Node<'p>, addr: &ProviderAddr) -> Option<Binding<'p>> {
    let bindings = candidates(top, addr).into_iter().map(|reference| top.resolve(&reference));
    bindings.min_by_key(|binding| !matches!(binding, Binding::Block { .. }))
}

pub(super) fn blocker(top: Node<'_>, addr: &ProviderAddr, objects: &Objects<'_>, failure: &Failure) -> Diagnostic {
    let paths = &top.project.paths;
    let names: BTreeSet<_> = objects.iter().map(|(_, it)| it.module.path().qualify(&it.addr)).collect();
    let files: BTreeSet<_> = objects.iter().map(|(state, _)| paths.show_state(state)).collect();
    let needs = if names.len() == 1 { "needs" } else { "need" };
    let summary =
        format!("{} in {} {needs} {}, which is gone", count(names.len(), "resource"), list(files), addr.short());
    let found = objects.iter().flat_map(|(state, resource)| state.evidence(resource));
    let found: BTreeSet<_> = found.map(|evidence| format!("{} {}", evidence.place, evidence.value)).collect();
    let found = if found.is_empty() { String::new() } else { format!(" The state shows {}.", list(found)) };
    let why = format!("The engine cannot plan or destroy {} without it. {}{found}", list(names), failure.reason);
    let command = |flags: String| paths.again_in(&top.module().dir, &format!("apply {flags}"));

    let (described, supported) = weigh_candidates(top, addr, objects);
    let example = match &supported[..] {
        [only] => only.to_string(),
        _ => format!("{}.ALIAS", addr.provider.kind()),
    };
    let rebind = command(format!("--rebind {}", shell_word(&format!("{}={example}", addr.spelled()))));
    let next = match &failure.restorable_from {
        _ if addr.key.is_some() => {
            "Restore the provider block with its `for_each`, and apply once with the engine.".into()
        }
        Some(commit) => format!(
            "Restore {} and its call from commit {commit}, then run {}. If you can write its settings in the root, {rebind} works too.",
            addr.module,
            command(format!("--remove {}", shell_word(&addr.module.to_string())))
        ),
        None if described.is_empty() => {
            format!("Give the root a provider block with the old settings, then run {rebind}.")
        }
        None => format!(
            "Name the root's configuration that has the old settings, or add one: {rebind}. The root has {}.",
            list(described)
        ),
    };
    Diagnostic::new(Code::Stranded, summary).in_file(&top.module().dir).why(why).next(next)
}

/// The objects of each state, with what that state shows about them.
pub(super) fn by_state<'a>(top: Node<'a>, objects: &Objects<'a>) -> Vec<(RootState<'a>, Objects<'a>)> {
    let by_state = objects.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
    by_state.map(|objects| (RootState::new(top, objects[0].0), objects.to_vec())).collect()
}

/// Each candidate with where it leads, and those that some object confirms and none contradicts.
fn weigh_candidates(top: Node<'_>, addr: &ProviderAddr, objects: &Objects<'_>) -> (Vec<String>, Vec<ProviderRef>) {
    let root_states = by_state(top, objects);
    let mut described = Vec::new();
    let mut supported = Vec::new();
    for reference in candidates(top, addr) {
        let binding = top.resolve(&reference);
        let mut known = BTreeSet::new();
        let mut agreements = Vec::new();
        for (root_state, objects) in &root_states {
            let places = root_state.places(&binding);
            agreements.extend(objects.iter().map(|(_, it)| root_state.agreement(it, Placement::ByProvider, &places)));
            known.extend(places);
        }
        let known = list(known.iter().map(|(place, value)| format!("{place} {value}")));
        described.push(if known.is_empty() { reference.to_string() } else { format!("{reference} ({known})") });
        if agreements.iter().any(|it| matches!(it, Agreement::Confirms(_)))
            && !agreements.iter().any(|it| matches!(it, Agreement::Contradicts(_)))
        {
            supported.push(reference);
        }
    }
    (described, supported)
}
