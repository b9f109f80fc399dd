//! `declare-alias`: each module declares the configurations that it receives, and each call passes them.

mod mend;

pub use mend::{define_passed_names, plan};

use crate::addr::ProviderRef;
use crate::config::{Module, Provider};
use crate::diagnostic::list;
use crate::model::{FolderId, Project, RootId};
use crate::rewrite::draft::StepId;
use crate::rewrite::{Draft, Migration, Step};
use crate::source::{Location, Source, Span};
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

/// Where the `version` of a module's provider block goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VersionHome {
    Requirements,
    /// It stays, as proxies may hold one before 0.15.
    Proxy,
    /// The module is shared by engines that have neither in common.
    Roots,
}

impl VersionHome {
    pub fn of(project: &Project, folder: FolderId, provider: &Provider) -> Self {
        let target = project.target_of(folder);
        // On 0.12 that lets a block with nothing else in it go for good.
        let holds_nothing_else = provider.reference.is_default() && !provider.is_configured();
        if target.has_sources() || (target.has_expressions() && holds_nothing_else) {
            return Self::Requirements;
        }
        let refuses_proxy = project.instances(folder).any(|node| node.target().has_configuration_aliases());
        if refuses_proxy { Self::Roots } else { Self::Proxy }
    }
}

/// `configuration_aliases` in a linked file would be asked of the callers of every folder that has it.
fn uses_proxies(draft: &Draft<'_>, folder: FolderId) -> bool {
    !draft.project.target_of(folder).has_configuration_aliases() || !draft.can_require(folder)
}

/// Adds a step that declares each of `declarations` in `folder`.
pub(super) fn write(draft: &mut Draft<'_>, root: RootId, folder: FolderId, declarations: &[Declaration<'_>]) -> StepId {
    let references: Vec<&ProviderRef> = declarations.iter().map(|declaration| &declaration.reference).collect();
    let step = describe(draft, root, folder, &references);
    for declaration in declarations {
        declare(draft, step, folder, declaration);
    }
    step
}

fn describe(draft: &mut Draft<'_>, root: RootId, folder: FolderId, references: &[&ProviderRef]) -> StepId {
    let are_defaults = references.iter().all(|reference| reference.is_default());
    let means = if are_defaults && draft.project.target_of(folder).has_expressions() {
        "required_providers"
    } else if uses_proxies(draft, folder) {
        "a proxy block"
    } else {
        "configuration_aliases"
    };
    let title = format!("Declare {} in {} with {means}", list(references), draft.project.show_folder(folder));
    draft.step(Step::new(Migration::DeclareAlias, root, title).of(folder))
}

fn declare(draft: &mut Draft<'_>, step: StepId, folder: FolderId, declaration: &Declaration<'_>) {
    require(draft, step, folder, declaration);
    let arguments = proxy_arguments(draft, folder, declaration);
    let reference = &declaration.reference;
    let at = match declaration.replaces {
        Some((removes, provider)) => {
            replace_block(draft, (removes, step), provider, &arguments);
            provider.block.location()
        }
        None => {
            if !arguments.is_empty() {
                add_proxy(draft, step, folder, &proxy_block(reference, &arguments));
            }
            first_mention(&draft.project.folder(folder).module, reference)
        }
    };
    draft.step_mut(step).location.get_or_insert(at);
}

impl<'p> Declaration<'p> {
    /// The block that it replaces, if that has a version which goes to `home`.
    fn versioned(&self, project: &Project, folder: FolderId, home: VersionHome) -> Option<&'p Provider> {
        let (_, provider) = self.replaces?;
        (provider.version().is_some() && VersionHome::of(project, folder, provider) == home).then_some(provider)
    }
}

/// Asks for the entry of `required_providers`, if the declaration needs one.
fn require(draft: &mut Draft<'_>, step: StepId, folder: FolderId, declaration: &Declaration<'_>) {
    let project = draft.project;
    let reference = &declaration.reference;
    let listed_alias = if uses_proxies(draft, folder) { None } else { reference.alias.as_ref() };
    let versioned = declaration.versioned(project, folder, VersionHome::Requirements);
    let is_unknown = project.folder(folder).module.requirement(&reference.name).is_none();
    if listed_alias.is_none() && versioned.is_none() && !(is_unknown && must_be_known(draft, folder, declaration)) {
        return;
    }
    let wanted = draft.require(step, folder, &reference.name);
    if is_unknown && project.target_of(folder).has_sources() {
        wanted.source.clone_from(&declaration.source);
    }
    if let Some(provider) = versioned {
        wanted.take_version(provider);
    }
    if let Some(alias) = listed_alias {
        // A lifted block takes its comments to the root. A proxy's say what the alias is for.
        let comments = match declaration.replaces {
            Some((removes, proxy)) if removes == step => proxy.comments(),
            _ => Vec::new(),
        };
        wanted.aliases.insert(alias.clone(), comments);
    }
}

/// Whether the engine would warn about the provider's name, or take it for another provider.
fn must_be_known(draft: &Draft<'_>, folder: FolderId, declaration: &Declaration<'_>) -> bool {
    let target = draft.project.target_of(folder);
    let implied = draft.project.folder(folder).module.source_of(&declaration.reference.name);
    let source = declaration.source.as_ref().and_then(|source| source.parse().ok());
    let is_foreign = target.has_sources() && source.is_some_and(|source| implied != source);
    is_foreign || (declaration.is_passed && !uses_proxies(draft, folder))
}

/// What the module's proxy block holds. With nothing, it needs none.
fn proxy_arguments<'d>(
    draft: &Draft<'_>,
    folder: FolderId,
    declaration: &'d Declaration<'_>,
) -> Vec<(&'static str, &'d str)> {
    let mut arguments = Vec::new();
    if uses_proxies(draft, folder)
        && let Some(alias) = &declaration.reference.alias
    {
        arguments.push(("alias", alias.as_str()));
    }
    if let Some(version) = declaration.versioned(draft.project, folder, VersionHome::Proxy).and_then(Provider::version)
    {
        arguments.push(("version", version));
    }
    arguments
}

pub(super) fn proxy_block(reference: &ProviderRef, arguments: &[(&str, &str)]) -> String {
    let lines: String = arguments.iter().map(|(name, value)| format!("{name} = {}\n", quote(value))).collect();
    format!("provider {} {{\n{lines}}}", quote(&reference.name))
}

/// Removes `provider`, or leaves a proxy with `arguments` in its place.
fn replace_block(
    draft: &mut Draft<'_>,
    (removes, adds): (StepId, StepId),
    provider: &Provider,
    arguments: &[(&str, &str)],
) {
    let base = provider.block.base();
    for part in &provider.block.parts()[1..] {
        draft.remove_block(removes, &part.file, part.span);
    }
    if arguments.is_empty() {
        return draft.remove_block(removes, &base.file, base.span);
    }
    let kept = Vec::from_iter(arguments.iter().map(|(name, _)| *name));
    draft.reduce_block((removes, adds), base, &kept, &proxy_block(&provider.reference, arguments));
}

pub(super) fn add_proxy(draft: &mut Draft<'_>, step: StepId, folder: FolderId, proxy: &str) {
    let module = &draft.project.folder(folder).module;
    let mut blocks = module.providers.iter().map(|provider| provider.block.base());
    match blocks.rfind(|block| draft.takes_blocks(folder, &block.file)) {
        Some(neighbour) => draft.append(step, &neighbour.file, proxy),
        None => draft.append_to(step, folder, "providers", proxy),
    }
}

/// Where a module names a configuration, or else its first call.
fn first_mention(module: &Module, reference: &ProviderRef) -> Location {
    if let Some((file, resource)) = module.resources().find(|(_, resource)| resource.uses() == *reference) {
        return file.at(resource.provider.as_ref().map_or(resource.header, |provider| provider.span));
    }
    for call in &module.calls {
        if let Some(passed) = call.passed.iter().find(|passed| passed.parent.reference == *reference) {
            return call.passing_block().file.at(passed.parent.span);
        }
    }
    if let Some(requirement) = module.requirement(&reference.name) {
        return requirement.block.file.at(requirement.entry.span());
    }
    match module.calls.first() {
        Some(call) => call.block.location(),
        None => Source::new(&module.dir, "").at(Span::default()),
    }
}
