//! Objects whose provider configuration is gone, and what a person is told about them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::choice::spelled;
use super::locate::Locator;
use super::{evidence, show_state};
use crate::addr::{Mode, ProviderAddr, ProviderRef, ProviderSource, ProviderType};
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
    let (mut locator, mut is_missing) = (Locator::new(top), FxHashMap::default());
    for state in &top.root().states {
        for resource in &state.resources {
            for addr in resource.bindings.iter().map(|slot| &slot.provider) {
                if *is_missing.entry(Arc::as_ptr(addr)).or_insert_with(|| locator.orphan(addr).addr.is_none())
                    && locator.locate(state, resource, addr).is_orphan()
                    && needs_provider(top, state, resource)
                {
                    found.entry(&**addr).or_default().push((state, resource));
                }
            }
        }
    }
    found.values_mut().for_each(|objects| objects.dedup_by_key(|(_, resource)| std::ptr::from_ref(*resource)));
    found
}

/// The configurations that a state names, and whose blocks are no longer in the files.
pub fn gone(top: Node<'_>) -> BTreeSet<&ProviderAddr> {
    let slots = top.root().states.iter().flat_map(|state| &state.resources).flat_map(|resource| &resource.bindings);
    let mut seen = rustc_hash::FxHashSet::default();
    let mut gone: BTreeSet<_> =
        slots.filter(|it| seen.insert(Arc::as_ptr(&it.provider))).map(|it| &*it.provider).collect();
    if gone.is_empty() {
        return gone;
    }
    let locator = Locator::new(top);
    gone.retain(|addr| {
        let is_root_default = addr.module.is_root() && addr.alias.is_none();
        // Nothing can be said of a module that was not read.
        !is_root_default && top.block_at(addr).is_none() && locator.orphan(addr).binding.is_some()
    });
    gone
}

/// Newer engines drop a data source that has lost its block without asking its provider.
fn needs_provider(top: Node<'_>, state: &State, resource: &Resource) -> bool {
    (resource.addr.mode == Mode::Managed || !top.target().has_configuration_aliases())
        && !state.instances(resource).is_empty()
}

/// The provider that the objects belong to.
pub(super) fn source_of(top: Node<'_>, addr: &ProviderAddr) -> ProviderSource {
    match &addr.provider {
        ProviderType::Qualified(source) if !source.is_legacy() && top.target().has_sources() => {
            let declared = top.module().name_of(source).map(|name| top.source_of(&name));
            declared.unwrap_or_else(|| source.short().on(top.target().flavor()))
        }
        legacy => top.source_of(legacy.kind()),
    }
}

/// The root's configurations of that provider, the default first.
pub(super) fn candidates(top: Node<'_>, addr: &ProviderAddr) -> BTreeSet<ProviderRef> {
    let (source, module) = (source_of(top, addr), top.module());
    let default = ProviderRef::default_of(module.name_of(&source).unwrap_or_else(|| source.kind.clone()));
    let all = module.providers.iter().map(|provider| provider.reference.clone()).chain([default]);
    let is_repeated = |it: &ProviderRef| module.provider(it).is_some_and(|it| it.block.value("for_each").is_some());
    all.filter(|reference| top.source_of(&reference.name) == source && !is_repeated(reference)).collect()
}

/// `reason` says why the block could not be recovered.
pub(super) fn blocker(top: Node<'_>, addr: &ProviderAddr, objects: &Objects<'_>, reason: &str) -> Diagnostic {
    let paths = &top.project.paths;
    let names: BTreeSet<_> = objects.iter().map(|(_, it)| it.module.path().qualify(&it.addr)).collect();
    let files: BTreeSet<_> = objects.iter().map(|(state, _)| show_state(paths, state)).collect();
    let needs = if names.len() == 1 { "needs" } else { "need" };
    let summary =
        format!("{} in {} {needs} {}, which is gone", count(names.len(), "resource"), list(files), addr.short());
    let found = objects.iter().flat_map(|(state, resource)| state.evidence(resource));
    let found: BTreeSet<_> = found.map(|evidence| format!("{} {}", evidence.place, evidence.value)).collect();
    let found = if found.is_empty() { String::new() } else { format!(" The state shows {}.", list(found)) };
    let why = format!("The engine cannot plan or destroy {} without it. {reason}{found}", list(names));

    let bindings: Vec<_> = candidates(top, addr).into_iter().map(|it| (top.resolve(&it), it)).collect();
    let confirmed = |binding: &Binding<'_>| {
        let verdicts = objects.iter().map(|(state, resource)| evidence::weigh(state, binding, [(*resource, false)]));
        verdicts.map(|verdict| verdict.ok().map(|places| places.len())).sum::<Option<usize>>()
    };
    let likely = bindings.iter().filter(|(binding, _)| confirmed(binding).is_some_and(|places| places > 0));
    let example = match &likely.collect::<Vec<_>>()[..] {
        [(_, only)] => only.to_string(),
        _ => format!("{}.ALIAS", addr.provider.kind()),
    };
    let described = bindings.iter().map(|(binding, reference)| {
        let places = evidence::known_places(binding).into_iter().map(|(place, value)| format!("{place} {value}"));
        Some(list(places)).filter(|it| !it.is_empty()).map_or(reference.to_string(), |it| format!("{reference} ({it})"))
    });
    let remote = if top.root().storage == crate::model::Storage::Pulled { " --remote" } else { "" };
    let flag = shell_word(&format!("{}={example}", spelled(addr)));
    let command = paths.command_in(&top.module().dir, &format!("apply{remote} --rebind {flag}"));
    let next = match (&addr.key, bindings.is_empty()) {
        (Some(_), _) => "Restore the provider block with its `for_each`, and apply once with the engine.".into(),
        (None, true) => format!("Give the root a provider block with the old settings, then run {command}."),
        (None, false) => format!(
            "Name the root's configuration that has the old settings, or add one: {command}. The root has {}.",
            list(described)
        ),
    };
    Diagnostic::new(Code::Stranded, summary).in_file(&top.module().dir).why(why).next(next)
}
