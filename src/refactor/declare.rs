//! `declare-alias`: each module declares the configurations that it receives, and each call passes them.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::ProviderRef;
use crate::config::{Format, Module, Provider};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Binding, FolderId, Node, Project, RootId};
use crate::rewrite::draft::StepId;
use crate::rewrite::{Draft, Migration, Step};
use crate::source::Location;
use crate::syntax::quote;

/// A configuration that a module receives.
pub(super) struct Declaration<'p> {
    pub reference: ProviderRef,
    /// The provider's source, where the module may not know it yet.
    pub source: Option<String>,
    /// The module's block for it, and the step that removes that.
    pub replaces: Option<(StepId, &'p Provider)>,
    /// False for a default that every caller leaves to be inherited.
    pub is_passed: bool,
}

/// Whether a module's version constraints stay in its provider blocks, as proxies may hold them before 0.15.
pub(super) fn keeps_versions_in_blocks(project: &Project, folder: FolderId) -> bool {
    !project.target_of(folder).has_sources()
        && project.instances(folder).all(|node| !node.target().has_configuration_aliases())
}

/// `configuration_aliases` in a linked file would be asked of the callers of every folder that has it.
fn uses_proxies(draft: &Draft<'_>, folder: FolderId) -> bool {
    !draft.project.target_of(folder).has_configuration_aliases() || !draft.can_require(folder)
}

/// Adds a step that declares each of `declarations` in `folder`.
pub(super) fn write(draft: &mut Draft<'_>, root: RootId, folder: FolderId, declarations: &[Declaration<'_>]) -> StepId {
    let step = describe(draft, root, folder, declarations);
    declarations.iter().for_each(|declaration| declare(draft, step, folder, declaration));
    step
}

fn describe(draft: &mut Draft<'_>, root: RootId, folder: FolderId, declarations: &[Declaration<'_>]) -> StepId {
    let names = list(declarations.iter().map(|declaration| &declaration.reference));
    let means = match (
        declarations.iter().all(|declaration| declaration.reference.is_default()),
        uses_proxies(draft, folder),
    ) {
        (true, _) if draft.project.target_of(folder).has_sources() => "with required_providers",
        (_, true) => "with a proxy block",
        _ => "with configuration_aliases",
    };
    let title = format!("Declare {names} in {} {means}", draft.project.show_folder(folder));
    draft.step(Step::new(Migration::DeclareAlias, root, title).of(folder))
}

fn declare(draft: &mut Draft<'_>, step: StepId, folder: FolderId, declaration: &Declaration<'_>) {
    let (project, reference) = (draft.project, &declaration.reference);
    let (module, target) = (&project.folder(folder).module, project.target_of(folder));
    let version = declaration.replaces.and_then(|(_, provider)| provider.version());
    let (kept_version, moved_version) =
        (version.filter(|_| keeps_versions_in_blocks(project, folder)), version.filter(|_| target.has_sources()));
    let listed_alias = reference.alias.as_ref().filter(|_| !uses_proxies(draft, folder));

    let is_unknown = module.requirement(&reference.name).is_none();
    let is_foreign = declaration
        .source
        .as_ref()
        .and_then(|source| source.parse().ok())
        .is_some_and(|source| module.source_of(&reference.name) != source);
    let would_warn = declaration.is_passed && target.has_configuration_aliases() && draft.can_require(folder);
    if listed_alias.is_some()
        || moved_version.is_some()
        || (is_unknown && (would_warn || (is_foreign && target.has_sources())))
    {
        let wanted = draft.require(step, folder, &reference.name);
        wanted.source = declaration.source.clone().filter(|_| is_unknown);
        // A lifted block takes its comments to the root. A proxy's say what the alias is for.
        let proxy = declaration.replaces.filter(|(removes, _)| *removes == step);
        let comments = proxy.map_or(Vec::new(), |(_, proxy)| proxy.comments());
        wanted.aliases.extend(listed_alias.map(|alias| (alias.clone(), comments)));
        wanted.versions.extend(moved_version.map(str::to_owned));
    }

    let arguments =
        [("alias", reference.alias.as_deref().filter(|_| listed_alias.is_none())), ("version", kept_version)];
    let arguments: Vec<_> = arguments.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let lines: String = arguments.iter().map(|(name, value)| format!("{name} = {}\n", quote(value))).collect();
    let proxy = (!arguments.is_empty()).then(|| format!("provider {} {{\n{lines}}}", quote(&reference.name)));
    let Some((removes, provider)) = declaration.replaces else {
        draft.step_mut(step).location.get_or_insert_with(|| first_mention(module, reference));
        return proxy.into_iter().for_each(|proxy| add_proxy(draft, step, folder, &proxy));
    };
    draft.step_mut(step).location.get_or_insert_with(|| provider.block.location());
    let (base, overrides) = (provider.block.base(), &provider.block.parts()[1..]);
    overrides.iter().for_each(|part| draft.remove_block(removes, &part.file, part.span));
    match (proxy, base.file.format) {
        (None, _) => draft.remove_block(removes, &base.file, base.span),
        (Some(proxy), Format::Hcl) => draft.replace_block((removes, step), &base.file, base.span, &proxy),
        (Some(_), Format::Json) => {
            let settings = base
                .body
                .attributes
                .iter()
                .filter(|attribute| arguments.iter().all(|(name, _)| attribute.name != *name));
            let spans =
                settings.map(|attribute| attribute.span()).chain(base.body.blocks.iter().map(|block| block.span));
            spans.for_each(|span| draft.remove_item(removes, &base.file, span));
        }
    }
}

fn add_proxy(draft: &mut Draft<'_>, step: StepId, folder: FolderId, proxy: &str) {
    let module = &draft.project.folder(folder).module;
    let neighbour = module
        .providers
        .iter()
        .map(|provider| provider.block.base())
        .rfind(|block| block.file.format == Format::Hcl && draft.is_own(folder, &block.file));
    match neighbour {
        Some(neighbour) => draft.append(step, &neighbour.file, proxy),
        None => draft.append_to(step, folder, "providers", proxy),
    }
}

/// Where a module names a configuration, or else its first call.
fn first_mention(module: &Module, reference: &ProviderRef) -> Location {
    let in_resource = module.resources().find(|(_, resource)| resource.uses() == *reference);
    let in_resource = in_resource
        .map(|(file, resource)| file.at(resource.provider.as_ref().map_or(resource.header, |provider| provider.span)));
    let in_call = || {
        let mut passed = module.calls.iter().flat_map(|call| call.passed.iter().map(move |passed| (call, passed)));
        passed
            .find(|(_, passed)| passed.parent.reference == *reference)
            .map(|(call, passed)| call.passing_block().file.at(passed.parent.span))
    };
    let in_requirement =
        || module.requirement(&reference.name).map(|requirement| requirement.block.file.at(requirement.entry.span()));
    let anywhere = || module.calls.first().map(|call| call.block.location());
    in_resource
        .or_else(in_call)
        .or_else(in_requirement)
        .or_else(anywhere)
        .unwrap_or_else(|| crate::source::Source::new(&module.dir, "").at(Default::default()))
}

/// Mends what was undeclared or not passed before any lift, and turns proxies into `configuration_aliases`.
pub fn plan(draft: &mut Draft<'_>) {
    // What each module now passes on to its calls, and so must be passed itself.
    let mut passed_on: BTreeMap<FolderId, BTreeSet<ProviderRef>> = BTreeMap::new();
    for folder in draft.project.bottom_up() {
        if let Some(node) = draft.project.first_use(folder).filter(|_| draft.project.is_called(folder)) {
            mend(draft, node, &mut passed_on);
        }
    }
}

fn mend<'p>(draft: &mut Draft<'p>, node: Node<'p>, passed_on: &mut BTreeMap<FolderId, BTreeSet<ProviderRef>>) {
    let (project, folder, module) = (draft.project, node.folder_id(), node.module());
    let calls = || project.instances(folder).filter_map(|node| Some((node, node.caller()?)));
    let newly_passed = passed_on.remove(&folder).unwrap_or_default();
    let expected = module.requirements.iter().flat_map(|requirement| &requirement.aliases);
    let passed = calls().take(1).flat_map(|(_, (_, call))| &call.passed).map(|passed| &passed.child.reference);
    let always_passed = passed.filter(|passed| calls().all(|(_, (_, call))| call.passes(passed).is_some()));
    let explicit = module.passed_on().chain(&newly_passed).filter(|_| node.target().has_expressions());
    let aliases = module
        .used
        .iter()
        .chain(module.passed_on())
        .chain(&newly_passed)
        .chain(expected)
        .chain(always_passed)
        .filter(|used| !used.is_default());
    let needed: BTreeSet<&ProviderRef> =
        aliases.chain(explicit).filter(|needed| module.provider(needed).is_none()).collect();
    let unpassed: Vec<_> = needed
        .iter()
        .flat_map(|&needed| {
            calls().filter(|(_, (_, call))| call.passes(needed).is_none()).map(move |place| (needed, place))
        })
        .collect();

    let is_root_too = project.root_at(folder).is_some();
    let undeclared = needed.iter().filter(|needed| match needed.is_default() {
        true => module.requirement(&needed.name).is_none() && unpassed.iter().any(|(other, _)| other == *needed),
        false => !module.expects(needed) && !is_root_too,
    });
    let is_proxy =
        |provider: &&Provider| project.instances(folder).all(|node| !node.owns(provider)) && !provider.is_ignored();
    let proxies: Vec<&Provider> =
        module.providers.iter().filter(is_proxy).filter(|_| !uses_proxies(draft, folder)).collect();
    let undeclared: Vec<&ProviderRef> = undeclared.copied().collect();
    let first = undeclared
        .first()
        .copied()
        .or(unpassed.first().map(|(needed, _)| *needed))
        .map(|first| first_mention(module, first));
    let Some(at) = first.or_else(|| proxies.first().map(|proxy| proxy.block.location())) else { return };
    if !draft.admits_unhurried(folder, &at) {
        return;
    }

    let declaration = |reference: &ProviderRef| Declaration {
        reference: reference.clone(),
        source: None,
        replaces: None,
        is_passed: true,
    };
    let all = undeclared.iter().copied().chain(proxies.iter().map(|proxy| &proxy.reference));
    let declarations: Vec<_> = all.map(declaration).collect();
    if !declarations.is_empty() {
        let step = describe(draft, node.root_id, folder, &declarations);
        for declaration in declarations {
            let replaces = module.provider(&declaration.reference).map(|proxy| (step, proxy));
            declare(draft, step, folder, &Declaration { replaces, ..declaration });
        }
    }
    let mut steps = BTreeMap::new();
    for (needed, (child, (parent, call))) in unpassed {
        let name = parent.module().name_of(&module.source_of(&needed.name)).filter(|_| parent.target().has_sources());
        let value = ProviderRef { name: name.unwrap_or_else(|| needed.name.clone()), alias: needed.alias.clone() };
        let is_unpassable =
            matches!(child.resolve(needed), Binding::Implicit { .. }) && !parent.target().has_configuration_aliases();
        if is_unpassable || matches!(child.resolve(needed), Binding::Missing) {
            draft.refuse(folder, missing(child, needed));
            continue;
        }
        let step = *steps.entry((parent.folder_id(), &call.name)).or_insert_with(|| {
            let title = format!("Pass {} the providers that it uses", child.path());
            draft.step(Step::new(Migration::DeclareAlias, parent.root_id, title).of(folder).at(call.block.location()))
        });
        draft.pass(step, parent.folder_id(), call, needed, &value.to_string());
        if parent.is_root() && value.is_default() && parent.module().provider(&value).is_none() {
            draft.require(step, parent.folder_id(), &value.name);
        }
        passed_on.entry(parent.folder_id()).or_default().insert(value);
    }
}

fn missing(node: Node<'_>, reference: &ProviderRef) -> Diagnostic {
    let blocker = Diagnostic::new(Code::MissingProvider, format!("{} needs {reference}, which no module above it configures", node.path()))
        .at(first_mention(node.module(), reference))
        .why("There is nothing to pass, and choosing another configuration could put the resources in another account or region.")
        .next(format!("Add a provider block for it to {}, or name the right one in the call's `providers` map.", node.project.show_folder(node.top().folder_id())));
    node.caller()
        .into_iter()
        .fold(blocker, |blocker, (_, call)| blocker.label(call.block.location(), "not passed by this call"))
}

/// Engines from 0.15 on warn where a default provider is passed, in or on, by a name that the module does not define.
/// That is worth an edit only in the trees that change anyway.
pub fn define_passed_names(draft: &mut Draft<'_>, changed: &BTreeSet<RootId>) {
    let project = draft.project;
    let folders: BTreeSet<FolderId> =
        changed.iter().flat_map(|&root| project.top(root).all()).map(Node::folder_id).collect();
    for node in folders.into_iter().filter_map(|folder| project.first_use(folder)) {
        let (folder, module) = (node.folder_id(), node.module());
        let passed_in = project.instances(folder).filter_map(Node::caller).flat_map(|(_, call)| &call.passed);
        let passed = module.passed_on().chain(passed_in.map(|passed| &passed.child.reference));
        let is_undefined = |passed: &&ProviderRef| {
            passed.is_default()
                && module.requirement(&passed.name).is_none()
                && !module.provider(passed).is_some_and(Provider::is_configured)
        };
        let undefined: BTreeSet<&ProviderRef> = passed.filter(is_undefined).collect();
        let Some(at) = undefined.first().map(|first| first_mention(module, first)) else { continue };
        if !uses_proxies(draft, folder)
            && draft.gate.objections(project, folder, &at).is_none()
            && draft.admits_unhurried(folder, &at)
        {
            let title =
                format!("Declare {} in {} with required_providers", list(&undefined), project.show_folder(folder));
            let step = draft.step(Step::new(Migration::DeclareAlias, node.root_id, title).of(folder).at(at));
            undefined.iter().for_each(|passed| _ = draft.require(step, folder, &passed.name));
        }
    }
}
