//! Mends what was undeclared or not passed before any lift, and turns proxies into `configuration_aliases`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Declaration, declare, describe, first_mention, uses_proxies};
use crate::addr::{Name, ProviderRef};
use crate::config::{Call, Provider};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Binding, FolderId, Node, RootId};
use crate::rewrite::draft::StepId;
use crate::rewrite::{Draft, Migration, Step};

/// What each module now passes on to its calls, and so must be passed itself.
type PassedOn = BTreeMap<FolderId, BTreeSet<ProviderRef>>;

/// A configuration that one call does not pass.
struct Unpassed<'p> {
    reference: ProviderRef,
    child: Node<'p>,
    parent: Node<'p>,
    call: &'p Call,
}

pub fn plan(draft: &mut Draft<'_>) {
    let project = draft.project;
    let mut passed_on = PassedOn::new();
    for folder in project.bottom_up() {
        if project.is_called(folder)
            && let Some(node) = project.first_use(folder)
        {
            mend(draft, node, &mut passed_on);
        }
    }
}

fn mend<'p>(draft: &mut Draft<'p>, node: Node<'p>, passed_on: &mut PassedOn) {
    let folder = node.folder_id();
    let needed = needed(node, &passed_on.remove(&folder).unwrap_or_default());
    let unpassed = unpassed(node, &needed);
    let undeclared: Vec<&ProviderRef> = needed.iter().filter(|it| is_undeclared(node, it, &unpassed)).collect();
    let proxies = if uses_proxies(draft, folder) { Vec::new() } else { proxies(node) };

    let first = undeclared.first().copied().or(unpassed.first().map(|unpassed| &unpassed.reference));
    let at = match (first, proxies.first()) {
        (Some(reference), _) => first_mention(node.module(), reference),
        (None, Some(proxy)) => proxy.block.location(),
        (None, None) => return,
    };
    if !draft.admits_unhurried(folder, &at) {
        return;
    }
    declare_all(draft, node, undeclared.into_iter().chain(proxies.iter().map(|proxy| &proxy.reference)).collect());
    let mut steps = BTreeMap::new();
    for unpassed in &unpassed {
        if let Some(value) = pass(draft, unpassed, &mut steps) {
            passed_on.entry(unpassed.parent.folder_id()).or_default().insert(value);
        }
    }
}

/// The configurations that every call of the module must pass by name.
fn needed(node: Node<'_>, newly_passed: &BTreeSet<ProviderRef>) -> BTreeSet<ProviderRef> {
    let module = node.module();
    let mut needed: BTreeSet<&ProviderRef> = module.used.iter().collect();
    needed.extend(module.requirements.iter().flat_map(|requirement| &requirement.aliases));
    needed.extend(always_passed(node));
    needed.retain(|reference| !reference.is_default());
    // From 0.12 on a module can pass on even a default only if it was passed that explicitly.
    let passed_on = module.passed_on().chain(newly_passed);
    needed.extend(passed_on.filter(|reference| !reference.is_default() || node.target().has_expressions()));
    needed.into_iter().filter(|reference| module.provider(reference).is_none()).cloned().collect()
}

fn always_passed(node: Node<'_>) -> Vec<&ProviderRef> {
    let mut calls = node.project.instances(node.folder_id()).filter_map(Node::caller).map(|(_, call)| call);
    let Some(first) = calls.next() else { return Vec::new() };
    let mut passed: Vec<&ProviderRef> = first.passed.iter().map(|passed| &passed.child.reference).collect();
    for call in calls {
        passed.retain(|reference| call.passes(reference).is_some());
    }
    passed
}

fn unpassed<'p>(node: Node<'p>, needed: &BTreeSet<ProviderRef>) -> Vec<Unpassed<'p>> {
    let mut unpassed = Vec::new();
    for reference in needed {
        for child in node.project.instances(node.folder_id()) {
            if let Some((parent, call)) = child.caller()
                && call.passes(reference).is_none()
            {
                unpassed.push(Unpassed { reference: reference.clone(), child, parent, call });
            }
        }
    }
    unpassed
}

fn is_undeclared(node: Node<'_>, reference: &ProviderRef, unpassed: &[Unpassed<'_>]) -> bool {
    if reference.is_default() {
        let will_be_passed = unpassed.iter().any(|other| other.reference == *reference);
        return will_be_passed && node.module().requirement(&reference.name).is_none();
    }
    let is_root_too = node.project.root_at(node.folder_id()).is_some();
    !is_root_too && !node.module().expects(reference)
}

/// The blocks that every call passes a configuration to.
fn proxies(node: Node<'_>) -> Vec<&Provider> {
    let is_proxy = |provider: &Provider| node.project.instances(node.folder_id()).all(|place| !place.owns(provider));
    node.module().providers.iter().filter(|provider| is_proxy(provider) && !provider.is_ignored()).collect()
}

fn declare_all<'p>(draft: &mut Draft<'p>, node: Node<'p>, references: Vec<&ProviderRef>) {
    if references.is_empty() {
        return;
    }
    let step = describe(draft, node.root_id, node.folder_id(), &references);
    for reference in references {
        let replaces = node.module().provider(reference).map(|proxy| (step, proxy));
        let declaration = Declaration { reference: reference.clone(), source: None, replaces, is_passed: true };
        declare(draft, step, node.folder_id(), &declaration);
    }
}

/// Returns the caller's name for what it now passes. `steps` has one for each call.
fn pass<'p>(
    draft: &mut Draft<'p>,
    &Unpassed { ref reference, child, parent, call }: &Unpassed<'p>,
    steps: &mut BTreeMap<(FolderId, &'p Name), StepId>,
) -> Option<ProviderRef> {
    let can_be_passed = match child.resolve(reference) {
        Binding::Missing => false,
        Binding::Implicit { .. } => parent.target().has_configuration_aliases(),
        _ => true,
    };
    if !can_be_passed {
        draft.refuse(child.folder_id(), missing(child, reference));
        return None;
    }
    let name = match parent.module().name_of(&child.module().source_of(&reference.name)) {
        Some(name) if parent.target().has_sources() => name,
        _ => reference.name.clone(),
    };
    let value = ProviderRef { name, alias: reference.alias.clone() };
    let step = *steps.entry((parent.folder_id(), &call.name)).or_insert_with(|| {
        let title = format!("Pass {} the providers that it uses", child.path());
        let step = Step::new(Migration::DeclareAlias, parent.root_id, title);
        draft.step(step.of(child.folder_id()).at(call.block.location()))
    });
    draft.pass(step, parent.folder_id(), call, reference, &value.to_string());
    if parent.is_root() && value.is_default() && parent.module().provider(&value).is_none() {
        draft.require(step, parent.folder_id(), &value.name);
    }
    Some(value)
}

fn missing(node: Node<'_>, reference: &ProviderRef) -> Diagnostic {
    let root = node.project.paths.name(&node.top().module().dir);
    let blocker = Diagnostic::new(Code::MissingProvider, format!("{} needs {reference}, which no module above it configures", node.path()))
        .at(first_mention(node.module(), reference))
        .why("There is nothing to pass, and choosing another configuration could put the resources in another account or region.")
        .next(format!("Add a provider block for it to {root}, or name the right one in the call's `providers` map."));
    match node.caller() {
        Some((_, call)) => blocker.label(call.block.location(), "not passed by this call"),
        None => blocker,
    }
}

/// Engines from 0.15 on warn where a default provider is passed, in or on, by a name that the module does not define.
/// That is worth an edit only in the trees that change anyway.
pub fn define_passed_names(draft: &mut Draft<'_>, changed: &BTreeSet<RootId>) {
    let project = draft.project;
    let nodes = changed.iter().flat_map(|&root| project.top(root).all());
    let folders: BTreeSet<FolderId> = nodes.map(Node::folder_id).collect();
    for node in folders.into_iter().filter_map(|folder| project.first_use(folder)) {
        let folder = node.folder_id();
        let undefined = undefined_names(node);
        let Some(first) = undefined.first() else { continue };
        let at = first_mention(node.module(), first);
        let may_change = !uses_proxies(draft, folder) && draft.restrictions.objections(project, folder, &at).is_none();
        if !may_change || !draft.admits_unhurried(folder, &at) {
            continue;
        }
        let title = format!("Declare {} in {} with required_providers", list(&undefined), project.show_folder(folder));
        let step = draft.step(Step::new(Migration::DeclareAlias, node.root_id, title).of(folder).at(at));
        for reference in undefined {
            draft.require(step, folder, &reference.name);
        }
    }
}

fn undefined_names(node: Node<'_>) -> BTreeSet<&ProviderRef> {
    let module = node.module();
    let calls = node.project.instances(node.folder_id()).filter_map(Node::caller);
    let passed_in = calls.flat_map(|(_, call)| &call.passed).map(|passed| &passed.child.reference);
    let is_defined = |reference: &ProviderRef| {
        module.requirement(&reference.name).is_some() || module.provider(reference).is_some_and(Provider::is_configured)
    };
    module.passed_on().chain(passed_in).filter(|reference| reference.is_default() && !is_defined(reference)).collect()
}
