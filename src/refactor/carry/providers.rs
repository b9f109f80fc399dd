//! A block that moves keeps its provider configuration, under the name that its new module has for that.

use std::collections::{BTreeMap, BTreeSet};

use super::adjust::Adjustments;
use super::moved_blocks::MovedBlocks;
use crate::addr::{Name, ProviderRef, ProviderSource};
use crate::config::{Call, Module, Requirement};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Node, Symbol};
use crate::refactor::declare;
use crate::rewrite::Stop;
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::names;

/// The call that what moves moves through.
#[derive(Clone, Copy)]
pub struct Sides<'p> {
    pub parent: Node<'p>,
    pub call: &'p Call,
    pub child: Node<'p>,
}

/// What what moves asks of the module that it leaves.
struct Needs {
    /// Each resource with its configuration.
    resources: Vec<(Symbol, ProviderRef)>,
    /// Each call, with a configuration of its module and the one that it gets for that.
    calls: Vec<(Symbol, ProviderRef, ProviderRef)>,
}

impl Needs {
    /// `remapped` are the defaults that have another meaning on the other side, so that a call can no longer inherit them.
    fn of(moving: &MovedBlocks<'_>, remapped: &[&ProviderRef]) -> Result<Self, Stop> {
        let mut needs = Self { resources: Vec::new(), calls: Vec::new() };
        for (old, new) in &moving.names {
            let Some(block) = old.block_in(moving.module()) else { continue };
            let mut named = Vec::from_iter(block.summary().and_then(|resource| resource.provider.as_deref()));
            needs.resources.extend(block.summary().map(|resource| (new.clone(), resource.uses())));
            if let Symbol::Call(name) = old
                && let Some((call, called)) = moving.node.call(name)
            {
                named.extend(call.passed.iter().map(|passed| &passed.parent));
                let passed = call.passed.iter().map(|it| (it.child.reference.clone(), it.parent.reference.clone()));
                let inherited = remapped.iter().filter_map(|default| inherited(moving.node, call, called, default));
                needs.calls.extend(passed.chain(inherited).map(|(slot, value)| (new.clone(), slot, value)));
            }
            if let Some(keyed) = named.iter().find(|provider| provider.key.is_some()) {
                let blocker = Diagnostic::new(Code::CannotMove, format!("{old} picks one instance of a provider"))
                    .at(block.base().file.at(keyed.span))
                    .why("A provider with for_each cannot be passed to a module whole.")
                    .next("Leave this block where it is.");
                return Err(blocker.into());
            }
        }
        Ok(needs)
    }

    fn references(&self) -> BTreeSet<&ProviderRef> {
        self.resources.iter().map(|(_, it)| it).chain(self.calls.iter().map(|(.., it)| it)).collect()
    }

    fn adjust(&self, folder: FolderId, mapped: &BTreeMap<ProviderRef, ProviderRef>, adjustments: &mut Adjustments) {
        adjustments.arrival = Some(folder);
        let changed = |old: &ProviderRef| mapped.get(old).filter(|new| *new != old).cloned();
        for (symbol, old) in &self.resources {
            adjustments.providers.extend(changed(old).map(|new| (folder, symbol.clone(), new)));
        }
        for (symbol, slot, old) in &self.calls {
            adjustments.passed.extend(changed(old).map(|new| (folder, symbol.clone(), slot.clone(), new)));
        }
    }
}

/// The entry that says what `call` inherits of `default`, if it may use that.
fn inherited(
    node: Node<'_>,
    call: &Call,
    called: Option<Node<'_>>,
    default: &ProviderRef,
) -> Option<(ProviderRef, ProviderRef)> {
    let source = node.source_of(&default.name);
    let name = called.and_then(|called| called.module().name_of(&source)).unwrap_or_else(|| default.name.clone());
    let slot = ProviderRef::default_of(name);
    let may_use = called.is_none_or(|called| uses(called, &source));
    (may_use && call.passes(&slot).is_none()).then(|| (slot, default.clone()))
}

fn uses(node: Node<'_>, source: &ProviderSource) -> bool {
    node.module().mentioned().any(|it| it.is_default() && node.source_of(&it.name) == *source)
        || node.calls().any(|(_, child)| child.is_none_or(|child| uses(child, source)))
}

/// The entries of the call's map that give a default another configuration than it would inherit.
fn remapping(call: &Call) -> impl Iterator<Item = (&ProviderRef, &ProviderRef)> {
    let entries = call.passed.iter().map(|passed| (&passed.child.reference, &passed.parent.reference));
    entries.filter(|(slot, value)| slot.is_default() && !value.is_default())
}

/// `to`'s name for the provider that `from` calls `name`.
pub fn local_name(from: &Module, name: &Name, to: &Module) -> Name {
    let source = from.source_of(name).short();
    let is_known = |name: &&Name| to.requirement(name).is_some() || to.mentioned().any(|it| it.name == **name);
    let mut known = to.requirements.iter().map(|it| &it.name).chain(to.mentioned().map(|it| &it.name));
    match known.find(|other| to.source_of(other).short() == source) {
        _ if is_known(&name) && to.source_of(name).short() == source => name.clone(),
        Some(other) => other.clone(),
        None if is_known(&name) => format!("{}-{name}", source.namespace).into(),
        None => name.clone(),
    }
}

/// Gives `folder` an entry in `required_providers` under `new_name`, like the one that `from` has for `name`.
fn require(draft: &mut Draft<'_>, step: StepId, (from, name): (&Module, &str), (folder, new_name): (FolderId, &str)) {
    let is_built_in = from.source_of(name) == ProviderSource::implied("terraform") && from.requirement(name).is_none();
    let to = &draft.project.folder(folder).module;
    if is_built_in || to.requirement(new_name).is_some() || !draft.project.target_of(folder).has_sources() {
        return;
    }
    let original = from.requirement(name);
    let is_needed = original.is_some() || name != new_name || to.files().next().is_none();
    if is_needed {
        let wanted = draft.require(step, folder, new_name);
        let written = original.and_then(Requirement::written_source).map(str::to_owned);
        wanted.source = Some(written.unwrap_or_else(|| from.source_of(name).to_string()));
        wanted.versions.extend(original.and_then(|it| it.version()?.as_str()).map(str::to_owned));
    }
}

/// Whether each root that is acted on, and that may come to share a module with `node`, asks for the same versions.
fn is_pinned_alike(node: Node<'_>, name: &str) -> bool {
    let source = node.module().source_of(name);
    let pin = |module: &Module| {
        let entry = module.requirement(&module.name_of(&source)?)?;
        Some(entry.version()?.as_str()?.replace(' ', ""))
    };
    let has_it_already = |top: &Node<'_>| node.project.instances_in(top.root_id, node.folder_id()).next().is_some();
    node.project
        .selected()
        .filter(|top| top.folder_id() != node.folder_id())
        .all(|top| has_it_already(&top) || pin(top.module()) == pin(node.module()))
}

pub fn down<'p>(
    draft: &mut Draft<'p>,
    step: StepId,
    moving: &MovedBlocks<'p>,
    Sides { parent, call, child }: Sides<'p>,
    adjustments: &mut Adjustments,
) -> Result<(), Stop> {
    let (outer, inner) = (parent.module(), child.module());
    let remapped: Vec<ProviderRef> =
        remapping(call).map(|(_, value)| ProviderRef::default_of(value.name.clone())).collect();
    let needs = Needs::of(moving, &remapped.iter().collect::<Vec<_>>())?;
    let mut mapped: BTreeMap<ProviderRef, ProviderRef> = BTreeMap::new();
    let mut entries = Vec::new();
    let mut inherited = Vec::new();
    // A new module that needs one configuration of a provider has that as its default, so that any caller can use it.
    let is_new_and_flat =
        inner.files().next().is_none() && !moving.names.iter().any(|(it, _)| matches!(it, Symbol::Call(_)));
    let is_only_configuration =
        |old: &ProviderRef| is_new_and_flat && needs.references().iter().all(|it| *it == old || it.name != old.name);
    for old in needs.references() {
        let name = local_name(outer, &old.name, inner);
        let is_new = inner.requirement(&name).is_none();
        require(draft, step, (outer, &old.name), (child.folder_id(), &name));
        if is_new && !is_pinned_alike(parent, &old.name) {
            draft.require_any_version(child.folder_id(), &name);
        }
        let is_its_own = |slot: &ProviderRef| inner.provider(slot).is_some_and(|provider| child.owns(provider));
        let mut passed = call.passed.iter().filter(|it| it.parent.reference == *old && it.parent.key.is_none());
        let default = ProviderRef::default_of(name.clone());
        let new = if let Some(passed) = passed.find(|passed| !is_its_own(&passed.child.reference)) {
            passed.child.reference.clone()
        } else if old.is_default() && call.passes(&default).is_none() && !is_its_own(&default) {
            // A module can pass a default on only if it was given that explicitly.
            let is_passed_on = needs.calls.iter().any(|(.., value)| value == old);
            if is_passed_on {
                entries.push((default.clone(), old))
            } else {
                inherited.push((default.clone(), old))
            }
            default
        } else if is_only_configuration(old) && call.passes(&default).is_none() {
            entries.push((default.clone(), old));
            default
        } else {
            let is_free = |slot: &ProviderRef| {
                inner.mentioned().chain(mapped.values()).all(|it| it != slot) && call.passes(slot).is_none()
            };
            let wish = old.alias.as_deref().unwrap_or("default");
            let aliased = |alias: &str| ProviderRef { name: name.clone(), alias: Some(alias.into()) };
            let slot = aliased(&names::first_free(&[wish.to_owned()], |alias| is_free(&aliased(alias))));
            entries.push((slot.clone(), old));
            slot
        };
        mapped.insert(old.clone(), new);
    }
    // Readers take a `providers` map to be complete.
    if !entries.is_empty() && !parent.project.is_called(parent.folder_id()) && inner.files().next().is_none() {
        entries.extend(inherited.into_iter().filter(|(_, old)| outer.provider(old).is_some()));
    }
    for (slot, value) in entries {
        declare_slot(draft, step, child.folder_id(), &slot);
        adjustments.passed.push((parent.folder_id(), Symbol::Call(call.name.clone()), slot, value.clone()));
    }
    for name in moving.function_providers() {
        require(draft, step, (outer, &name), (child.folder_id(), &name));
    }
    needs.adjust(child.folder_id(), &mapped, adjustments);
    Ok(())
}

/// Before 0.15 a module names an alias that it receives in a block with nothing else.
fn declare_slot(draft: &mut Draft<'_>, step: StepId, folder: FolderId, slot: &ProviderRef) {
    if draft.project.target_of(folder).has_configuration_aliases() {
        let wanted = draft.require(step, folder, &slot.name);
        wanted.aliases.extend(slot.alias.clone().map(|alias| (alias, Vec::new())));
    } else if let Some(alias) = &slot.alias {
        declare::add_proxy(draft, step, folder, &declare::proxy_block(slot, &[("alias", alias)]));
    }
}

pub fn up<'p>(
    draft: &mut Draft<'p>,
    step: StepId,
    moving: &MovedBlocks<'p>,
    Sides { parent, call, child }: Sides<'p>,
    adjustments: &mut Adjustments,
) -> Result<(), Stop> {
    let (outer, inner) = (parent.module(), child.module());
    let needs = Needs::of(moving, &remapping(call).map(|(slot, _)| slot).collect::<Vec<_>>())?;
    let mut mapped = BTreeMap::new();
    for old in needs.references() {
        if let Some(provider) = inner.provider(old).filter(|provider| child.owns(provider)) {
            return Err(configures_its_own(child, provider).into());
        }
        let new = match call.passes(old) {
            Some(passed) => passed.parent.reference.clone(),
            None => ProviderRef { name: local_name(inner, &old.name, outer), alias: old.alias.clone() },
        };
        require(draft, step, (inner, &old.name), (parent.folder_id(), &new.name));
        mapped.insert(old.clone(), new);
    }
    for name in moving.function_providers() {
        require(draft, step, (inner, &name), (parent.folder_id(), &name));
    }
    needs.adjust(parent.folder_id(), &mapped, adjustments);
    Ok(())
}

/// For blocks that go to the root in `folder`, which has their configurations under the names of `mapped`.
pub fn to_root(
    draft: &mut Draft<'_>,
    step: StepId,
    moving: &MovedBlocks<'_>,
    (folder, mapped): (FolderId, &BTreeMap<ProviderRef, ProviderRef>),
    adjustments: &mut Adjustments,
) -> Result<(), Stop> {
    let remapped = mapped.iter().filter(|(old, new)| old.is_default() && !new.is_default()).map(|(old, _)| old);
    Needs::of(moving, &remapped.collect::<Vec<_>>())?.adjust(folder, mapped, adjustments);
    for (old, new) in mapped {
        require(draft, step, (moving.module(), &old.name), (folder, &new.name));
    }
    for name in moving.function_providers() {
        require(draft, step, (moving.module(), &name), (folder, &name));
    }
    Ok(())
}

pub fn configures_its_own(child: Node<'_>, provider: &crate::config::Provider) -> Diagnostic {
    let project = child.project;
    let summary = format!("{} configures {} itself", project.show_folder(child.folder_id()), provider.reference);
    Diagnostic::new(Code::CannotMove, summary)
        .at(provider.block.location())
        .why("A block that left the module would be managed through other provider settings.")
        .next(format!("Lift the provider first, with {}.", project.paths.command_in(project.paths.home(), "apply")))
}
