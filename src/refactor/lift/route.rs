//! Decides what each call passes, so that every lifted block's settings reach its module from the root.
//!
//! A call is written once and can stand in many places: in a module with several callers, or in a linked file. So
//! each decision is made for all of a call's places together, and holds with and without override files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::alias::{self, AliasRequest, Aliases};
use super::subjects::Subjects;
use crate::addr::{ModulePath, Name, ProviderRef};
use crate::config::{Call, Provider};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Awaited, Evaluator, Settings, TooDeep};
use crate::model::{Binding, Callee, FolderId, Node, Project};
use crate::refactor::declare::VersionHome;
use crate::rewrite::names;
use crate::rewrite::{Draft, Refusal};
use crate::source::Span;

/// A module graph that doubles at each level would otherwise double the configurations too.
const MAX_NEEDS: usize = 1000;

/// A configuration that a module must now be given.
#[derive(Clone, Debug)]
pub(super) struct Need<'p> {
    /// The module's name for it.
    pub slot: ProviderRef,
    /// The block that it stands for, its module, and the calls that lead there.
    pub provider: &'p Provider,
    pub subject: FolderId,
    pub path: ModulePath,
}

impl Need<'_> {
    /// The block's module, as `call` of `parent` reaches it.
    pub fn owner<'n>(&self, parent: Node<'n>, call: &Call) -> Option<Node<'n>> {
        parent.call(&call.name)?.1?.find(&self.path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// The caller gets a new configuration: as a block if it is a root, and from its own callers if not.
    New,
    Reused,
    /// The caller's default is the same, and reaches the module without an entry.
    Inherited,
}

/// How one call meets one need.
#[derive(Clone, Debug)]
pub(super) struct Route<'p> {
    pub need: Need<'p>,
    /// The caller's name for what it passes.
    pub value: ProviderRef,
    pub way: Way,
}

#[derive(Default)]
pub(super) struct Routes<'p> {
    pub needs: BTreeMap<FolderId, Vec<Need<'p>>>,
    /// By the caller and the position of the call.
    pub calls: BTreeMap<(FolderId, usize), Vec<Route<'p>>>,
}

/// Settings in each place of a call, with and without override files.
pub(super) type Fingerprint = Vec<Option<Settings>>;

/// What a folder can pass, by its settings and in order of preference.
type Available = FxHashMap<Fingerprint, Vec<(ProviderRef, Awaited)>>;

/// Decides for one folder.
struct Router<'a, 'p> {
    project: &'p Project,
    plain: Option<&'a Project>,
    subjects: &'a Subjects<'p>,
    /// Those of the folders that it calls.
    routes: &'a Routes<'p>,
    memory: &'a mut Memory<'p>,
    aliases: Aliases,
}

/// What one folder's decisions leave for the next.
struct Memory<'p> {
    evaluator: Evaluator<'static>,
    taken: BTreeMap<FolderId, BTreeSet<ProviderRef>>,
    /// What a call in a linked file was given by the first folder that has it.
    linked: FxHashMap<(&'p Path, Span, ProviderRef), (ProviderRef, Way)>,
}

impl Memory<'_> {
    fn new() -> Self {
        Self { evaluator: Evaluator::minding_order(), taken: BTreeMap::new(), linked: FxHashMap::default() }
    }
}

/// What was decided for one folder.
#[derive(Default)]
struct Decision<'p> {
    needs: Vec<Need<'p>>,
    /// By the position of the call.
    calls: Vec<(usize, Vec<Route<'p>>)>,
    refusals: Vec<Refusal>,
}

impl<'p> Routes<'p> {
    pub fn decide(draft: &mut Draft<'p>, plain: Option<&Project>, subjects: &Subjects<'p>) -> Self {
        let project = draft.project;
        let (alone, entwined): (Vec<_>, Vec<_>) =
            project.bottom_up().into_iter().partition(|&folder| stands_alone(project, folder));
        let mut routes = Self::default();
        let mut memory = Memory::new();
        for folder in entwined {
            let decision = Router::new(project, plain, subjects, &routes, &mut memory).route(folder);
            routes.add(draft, folder, decision);
        }
        let decide =
            |&folder: &FolderId| Router::new(project, plain, subjects, &routes, &mut Memory::new()).route(folder);
        let decisions: Vec<_> = alone.par_iter().with_max_len(8).map(decide).collect();
        for (folder, decision) in alone.into_iter().zip(decisions) {
            routes.add(draft, folder, decision);
        }
        routes
    }

    fn add(&mut self, draft: &mut Draft<'p>, folder: FolderId, decision: Decision<'p>) {
        for (subject, blocker) in decision.refusals {
            draft.refuse(subject, blocker);
        }
        self.calls.extend(decision.calls.into_iter().map(|(position, routes)| ((folder, position), routes)));
        if !decision.needs.is_empty() {
            self.needs.insert(folder, decision.needs);
        }
    }

    /// Whether `folder` hands `slot` to a call, which it can do only if it was handed it explicitly itself.
    pub fn passes_on(&self, project: &Project, folder: FolderId, slot: &ProviderRef) -> bool {
        let mut routes = self.calls.range((folder, 0)..(folder, usize::MAX)).flat_map(|(_, routes)| routes);
        project.folder(folder).module.passed_on().any(|passed| passed == slot)
            || routes.any(|route| route.way != Way::Inherited && route.value == *slot)
    }
}

impl<'a, 'p> Router<'a, 'p> {
    fn new(
        project: &'p Project,
        plain: Option<&'a Project>,
        subjects: &'a Subjects<'p>,
        routes: &'a Routes<'p>,
        memory: &'a mut Memory<'p>,
    ) -> Self {
        Self { project, plain, subjects, routes, memory, aliases: Aliases::default() }
    }

    fn route(mut self, folder: FolderId) -> Decision<'p> {
        let mut decision = Decision::default();
        let own = self.subjects.get(&folder).into_iter().flatten();
        let mut needs: Vec<Need<'p>> = own
            .map(|&provider| Need {
                slot: provider.reference.clone(),
                provider,
                subject: folder,
                path: ModulePath::default(),
            })
            .collect();
        let mut available = None;
        self.aliases = self.aliases_for(folder);
        for (position, call) in self.project.folder(folder).module.calls.iter().enumerate() {
            let Callee::Local(callee) = *self.project.folder(folder).callee(call) else { continue };
            let mut routes = Vec::new();
            for need in self.routes.needs.get(&callee).cloned().unwrap_or_default() {
                if need.path.is_root() && !need.provider.is_configured() && call.passes(&need.slot).is_some() {
                    continue;
                }
                match self.choose(folder, call, callee, &need, &mut available) {
                    Ok((value, way)) => routes.push(Route { need, value, way }),
                    Err(TooDeep) => {
                        let blocker = Diagnostic::too_deep(need.provider.block.location(), TooDeep::LIMIT);
                        decision.refusals.push((need.subject, blocker));
                    }
                }
            }
            for Route { need, value, .. } in routes.iter().filter(|route| route.way == Way::New) {
                let path = ModulePath([call.name.clone()].into_iter().chain(need.path.0.iter().cloned()).collect());
                needs.push(Need { slot: value.clone(), path, ..need.clone() });
            }
            if !routes.is_empty() {
                decision.calls.push((position, routes));
            }
        }
        if needs.len() > MAX_NEEDS && self.project.is_called(folder) {
            let summary =
                format!("{} would be passed more than {MAX_NEEDS} configurations", self.project.show_folder(folder));
            let blocker = Diagnostic::new(Code::Limit, summary)
                .at(needs[0].provider.block.location())
                .why("Each call below it with settings of its own needs one, and that is far more than real modules have.")
                .next("Call those modules from the root, or mark the block with a `# tfmigrate:ignore` comment.");
            let subjects: BTreeSet<FolderId> = needs.iter().map(|need| need.subject).collect();
            decision.refusals.extend(subjects.into_iter().map(|subject| (subject, blocker.clone())));
        } else {
            decision.needs = needs;
        }
        decision
    }

    /// `available` holds what `folder` could pass, for its calls that are not in linked files.
    fn choose(
        &mut self,
        folder: FolderId,
        call: &'p Call,
        callee: FolderId,
        need: &Need<'p>,
        available: &mut Option<Available>,
    ) -> Result<(ProviderRef, Way), TooDeep> {
        let (project, block) = (self.project, call.block.base());
        let key = (block.file.source.path.as_path(), block.span, need.slot.clone());
        let is_linked = project.is_shared(&block.file.source, folder);
        if let Some(choice) = self.memory.linked.get(&key).filter(|_| is_linked) {
            return Ok(choice.clone());
        }
        let callers = &callers_of(project, folder, call)[..];
        let places: Vec<Node<'p>> = callers.iter().flat_map(|&caller| project.instances(caller)).collect();
        let (wanted, awaited) = self.fingerprint(&places, |place| {
            need.owner(place, call).map(|owner| owner.resolve(&need.provider.reference))
        })?;

        let mut for_this_call = None;
        let available = match if is_linked { &mut for_this_call } else { available } {
            Some(available) => available,
            empty => empty.insert(self.available(folder, &places)),
        };
        let name = self.local_name(folder, callee, &need.slot.name);
        let (passed, default) = (call.passes(&need.slot), ProviderRef::default_of(name.clone()));
        let must_pass =
            self.routes.passes_on(project, callee, &need.slot) || (need.path.is_root() && keeps_version(project, need));
        let can_inherit = need.slot.is_default() && passed.is_none() && !must_pass;
        // A state names the blocks of a root that was split, so none of them may stand in for another.
        let keeps_name = need.path.is_root() && project.root_at(folder).is_some_and(|top| top.root().is_new);
        // One that waits for more could be waiting for the module's own resources, which would be a cycle.
        let fits = |offer: Option<(Fingerprint, Awaited)>| {
            offer.is_some_and(|(settings, theirs)| settings == wanted && theirs.is_subset(&awaited))
        };
        let choice = if keeps_name {
            let new = self.new_reference(callers, call, name, need);
            available.entry(wanted).or_default().push((new.clone(), awaited));
            (new, Way::New)
        } else if can_inherit && fits(self.offers(&places, &default)) {
            (default, Way::Inherited)
        } else if let Some(passed) = passed.filter(|passed| fits(self.offers(&places, &passed.parent.reference))) {
            (passed.parent.reference.clone(), Way::Reused)
        } else if let Some((reference, _)) =
            available.get(&wanted).into_iter().flatten().find(|(_, theirs)| theirs.is_subset(&awaited))
        {
            (reference.clone(), Way::Reused)
        } else {
            let new = self.new_reference(callers, call, name, need);
            available.entry(wanted).or_default().push((new.clone(), awaited));
            (new, Way::New)
        };
        if is_linked {
            self.memory.linked.insert(key, choice.clone());
        }
        Ok(choice)
    }

    /// What each configuration that the calls of `folder` need would be called, were it new.
    fn aliases_for(&mut self, folder: FolderId) -> Aliases {
        let project = self.project;
        let caller = project.folder(folder);
        let mut wanted = Vec::new();
        for call in &caller.module.calls {
            let Callee::Local(callee) = *caller.callee(call) else { continue };
            wanted
                .extend(self.routes.needs.get(&callee).into_iter().flatten().map(|need| (call, callee, need.clone())));
        }
        if wanted.is_empty() {
            return Aliases::default();
        }
        let mut requests = Vec::new();
        for (call, callee, need) in &wanted {
            let callers = callers_of(project, folder, call);
            let places: Vec<Node<'p>> = callers.iter().flat_map(|&caller| project.instances(caller)).collect();
            let found =
                self.fingerprint(&places, |place| Some(need.owner(place, call)?.resolve(&need.provider.reference)));
            let Ok((fingerprint, _)) = found else { continue };
            let folder =
                project.folder(*callee).module.dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let places = alias::places(&self.memory.evaluator, &fingerprint);
            requests.push(AliasRequest { call, folder, need, fingerprint, places });
        }
        let mut existing = FxHashSet::default();
        for place in project.instances(folder) {
            for reference in caller.module.providers.iter().map(|provider| &provider.reference) {
                let Ok((fingerprint, _)) = self.fingerprint(&[place], |place| Some(place.resolve(reference))) else {
                    continue;
                };
                let places = alias::places(&self.memory.evaluator, &fingerprint);
                existing.extend(places.into_iter().map(|place| (reference.name.clone(), place)));
            }
        }
        alias::choose(&requests, &existing)
    }

    fn fingerprint(
        &mut self,
        places: &[Node<'_>],
        find: impl Fn(Node<'_>) -> Option<Binding<'_>>,
    ) -> Result<(Fingerprint, Awaited), TooDeep> {
        let plain = self.plain;
        let views = places
            .iter()
            .flat_map(|&place| [Some(place)].into_iter().chain(plain.map(|plain| place.counterpart(plain))));
        let settings: Result<_, _> = views
            .map(|place| self.memory.evaluator.settings(&place.and_then(&find).unwrap_or(Binding::Missing)))
            .collect();
        let awaited = self.memory.evaluator.take_awaited();
        Ok((settings?, awaited))
    }

    /// The settings that `reference` stands for, if it will be a root's lasting configuration in every place.
    fn offers(&mut self, places: &[Node<'_>], reference: &ProviderRef) -> Option<(Fingerprint, Awaited)> {
        let will_do = |place: &Node<'_>| match place.resolve(reference) {
            Binding::Block { node, provider, .. } => {
                let lifted = self.subjects.get(&node.folder_id()).into_iter().flatten();
                let file = &provider.block.base().file;
                (node.is_root() || lifted.into_iter().any(|other| other.reference == provider.reference))
                    && provider.block.value("for_each").is_none()
                    && file.generator.is_none()
                    && !(self.project.is_ignored)(&file.source.path)
            }
            // Terragrunt and the like can put a block where there is none to be seen.
            Binding::Implicit { top, .. } => !top.root().is_new && !top.folder().has("terragrunt.hcl"),
            Binding::Expected { .. } | Binding::Missing => false,
        };
        places
            .iter()
            .all(will_do)
            .then(|| self.fingerprint(places, |place| Some(place.resolve(reference))).ok())
            .flatten()
    }

    /// What `folder` declares, by its settings. Of two that are the same, the default is preferred.
    fn available(&mut self, folder: FolderId, places: &[Node<'_>]) -> Available {
        let is_declared = |reference: &&ProviderRef| {
            places.iter().all(|place| place.module().provider(reference).is_some() || place.module().expects(reference))
        };
        let declared: BTreeSet<&ProviderRef> =
            self.project.folder(folder).module.mentioned().filter(is_declared).collect();
        let mut available = Available::default();
        for reference in declared {
            if let Some((settings, awaited)) = self.offers(places, reference) {
                available.entry(settings).or_default().push((reference.clone(), awaited));
            }
        }
        available
    }

    /// The caller's name for the provider that the callee calls `name`.
    fn local_name(&self, folder: FolderId, callee: FolderId, name: &Name) -> Name {
        let project = self.project;
        if !project.instances(folder).any(|place| place.target().has_sources()) {
            return name.clone();
        }
        let (module, source) = (&project.folder(folder).module, self.routes.source_of(project, callee, name));
        let declared = module
            .requirements
            .iter()
            .map(|entry| &entry.name)
            .find(|other| module.source_of(other).short() == source.short());
        let is_free = || module.requirement(name).is_none() && module.mentioned().all(|other| other.name != *name);
        if module.source_of(name).short() == source.short() {
            return name.clone();
        }
        let implied = || module.name_of(&source).filter(|other| module.mentioned().any(|used| used.name == *other));
        declared.cloned().or_else(implied).unwrap_or_else(|| {
            if is_free() { name.clone() } else { format!("{}-{}", source.namespace, source.kind).into() }
        })
    }

    /// A name for a new configuration that means nothing yet in any of `callers`.
    fn new_reference(&mut self, callers: &[FolderId], call: &Call, name: Name, need: &Need<'_>) -> ProviderRef {
        let project = self.project;
        let mut wishes = self.aliases.get(&(call.name.clone(), need.slot.clone())).cloned().unwrap_or_default();
        if wishes.is_empty() {
            wishes.push("lifted".into());
        }
        let aliased = |alias: Option<&str>| ProviderRef { name: name.clone(), alias: alias.map(Name::from) };
        let mut is_free = |reference: &ProviderRef| {
            callers.iter().all(|&caller| {
                !self.memory.taken.entry(caller).or_insert_with(|| taken(project, caller)).contains(reference)
            })
        };
        let is_new_root = callers.iter().all(|&caller| project.root_at(caller).is_some_and(|top| top.root().is_new));
        let mut reference = aliased(need.slot.alias.as_deref());
        if !is_new_root || !is_free(&reference) {
            reference = aliased(Some(&names::first_free(&wishes, |alias| is_free(&aliased(Some(alias))))));
        }
        for &caller in callers {
            self.memory.taken.entry(caller).or_default().insert(reference.clone());
        }
        reference
    }
}

impl Routes<'_> {
    /// The provider that `name` will stand for in `folder`, which may not have a name for it yet.
    pub fn source_of(&self, project: &Project, folder: FolderId, name: &str) -> crate::addr::ProviderSource {
        match self.needs.get(&folder).into_iter().flatten().find(|need| need.slot.name == name) {
            Some(need) => project.folder(need.subject).module.source_of(&need.provider.reference.name),
            None => project.folder(folder).module.source_of(name),
        }
    }
}

/// A root that nothing calls and that shares no call with another folder. No other decision waits for its own.
fn stands_alone(project: &Project, folder: FolderId) -> bool {
    let is_linked = |call: &Call| project.is_shared(&call.block.base().file.source, folder);
    !project.is_called(folder) && !project.folder(folder).module.calls.iter().any(is_linked)
}

/// The folders that have `call`: just `folder`, unless its file is linked.
fn callers_of(project: &Project, folder: FolderId, call: &Call) -> Vec<FolderId> {
    let source = &call.block.base().file.source;
    if project.is_shared(source, folder) { project.sharers(source).to_vec() } else { vec![folder] }
}

/// Names that a new configuration would capture: the folder's own, those passed to it, those that modules below it
/// use without declaring, and those that its states bind orphans to.
fn taken(project: &Project, folder: FolderId) -> BTreeSet<ProviderRef> {
    let mut taken: BTreeSet<ProviderRef> = project.folder(folder).module.mentioned().cloned().collect();
    for below in project.below([folder]).into_iter().map(|below| &project.folder(below).module) {
        let undeclared = below
            .used
            .iter()
            .chain(below.passed_on())
            .filter(|used| below.provider(used).is_none() && !below.expects(used));
        taken.extend(undeclared.filter(|used| !used.is_default()).cloned());
    }
    for place in project.instances(folder) {
        taken.extend(
            place.caller().into_iter().flat_map(|(_, call)| &call.passed).map(|passed| passed.child.reference.clone()),
        );
    }
    if let Some(top) = project.root_at(folder).filter(|top| !top.root().is_new) {
        for resource in top.root().states.iter().flat_map(|state| &state.resources) {
            let at_root =
                resource.bindings.iter().map(|binding| &binding.provider).filter(|addr| addr.module.is_root());
            for addr in at_root.filter(|addr| addr.alias.is_some()) {
                let reference = addr.reference();
                let has_block =
                    |node: Node<'_>| node.module().resources().any(|(_, block)| block.addr == resource.addr);
                if !taken.contains(&reference) && !top.find(&resource.module.path()).is_some_and(has_block) {
                    taken.insert(reference);
                }
            }
        }
    }
    taken
}

/// Whether the module keeps its block's `version` in a proxy, since its oldest caller has nowhere better for it.
/// Engines from 0.15 on refuse to pass to such a block.
fn keeps_version(project: &Project, need: &Need<'_>) -> bool {
    need.provider.version().is_some() && VersionHome::of(project, need.subject, need.provider) == VersionHome::Proxy
}
