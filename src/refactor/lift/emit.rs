//! Writes the routes: blocks in the roots, `providers` entries in the calls, declarations in the modules.

use std::collections::{BTreeMap, BTreeSet};

use super::export::Exports;
use super::ordinary::{Ordinary, Translations};
use super::route::{Route, Routes, Way};
use super::to_root::RootBlocks;
use super::{RepeatedCall, notes};
use crate::addr::ProviderRef;
use crate::config::Call;
use crate::diagnostic::{count, list};
use crate::model::{Callee, FolderId, Node, Project};
use crate::refactor::declare::{self, Declaration};
use crate::rewrite::draft::StepId;
use crate::rewrite::{Draft, Migration, Step};

pub(super) struct Emitter<'a, 'p> {
    pub draft: &'a mut Draft<'p>,
    pub ordinary: Ordinary<'a>,
    pub ahead: Translations,
    pub routes: &'a Routes<'p>,
    pub exports: Exports,
    pub blocks: RootBlocks<'p>,
    pub repeated_calls: Vec<RepeatedCall>,
    /// The modules that were written, each with its lifting step.
    written: BTreeMap<FolderId, StepId>,
}

pub(super) fn write<'p>(
    draft: &mut Draft<'p>,
    plain: Option<&Project>,
    routes: &Routes<'p>,
    cautious: &BTreeSet<FolderId>,
) -> Vec<RepeatedCall> {
    let project = draft.project;
    let (exports, blocks, written) = Default::default();
    let ordinary = Ordinary { plain, cautious };
    let ahead = ordinary.translate_ahead(project, routes);
    let mut emitter = Emitter { draft, ordinary, ahead, routes, exports, blocks, repeated_calls: Vec::new(), written };
    project.selected().for_each(|top| emitter.root(top));
    super::unused_variables::warn(emitter.draft, routes, &emitter.exports);
    emitter.blocks.write(emitter.draft);
    emitter.exports.write(emitter.draft, &emitter.written);
    emitter.repeated_calls
}

impl<'a, 'p> Emitter<'a, 'p> {
    fn calls(&self, folder: FolderId) -> impl Iterator<Item = (&'p Call, FolderId, &'a [Route<'p>])> + use<'a, 'p> {
        let (routes, caller) = (self.routes, self.draft.project.folder(folder));
        caller.module.calls.iter().enumerate().filter_map(move |(position, call)| {
            let Callee::Local(callee) = *caller.callee(call) else { return None };
            let own = routes.calls.get(&(folder, position)).map_or(&[][..], Vec::as_slice);
            (!own.is_empty()).then_some((call, callee, own))
        })
    }

    fn root(&mut self, top: Node<'p>) {
        let mut repeated = BTreeSet::new();
        // The next call that wants one of these would have to write it. Trying that now saves planning again for each.
        let mut refused = BTreeSet::new();
        for (call, callee, routes) in self.calls(top.folder_id()) {
            let step = self.draft.step(describe(top, call, routes));
            for route in routes {
                let refusals = self.draft.refusals();
                let writes_it = route.way == Way::New || refused.remove(&route.value);
                if writes_it && self.add_to_root(step, top, call, route) {
                    repeated.insert(&route.value);
                }
                if self.draft.refusals() > refusals {
                    refused.insert(&route.value);
                }
                if route.way != Way::New {
                    self.hand_over_comments(step, top, route);
                }
                self.keep_version(step, top, route);
            }
            self.call(step, top, call, routes, &repeated);
            self.module(step, top, callee);
        }
        // A module whose needs end in a module between, which has the same settings already, is not reached above.
        for node in top.all().filter(|node| !node.is_root()) {
            if !self.written.contains_key(&node.folder_id()) && self.calls(node.folder_id()).next().is_some() {
                let title = format!("Pass {}'s providers to the modules that repeat them", node.path());
                let step = self.draft.step(Step::new(Migration::LiftProvider, top.root_id, title));
                self.module(step, top, node.folder_id());
            }
        }
    }

    /// `repeated` holds the caller's configurations that have `for_each`.
    fn call(
        &mut self,
        step: StepId,
        caller: Node<'p>,
        call: &'p Call,
        routes: &[Route<'p>],
        repeated: &BTreeSet<&ProviderRef>,
    ) {
        let folder = caller.folder_id();
        let has_map = !call.passed.is_empty() || routes.iter().any(|route| route.way != Way::Inherited);
        for route in routes {
            let summary = self.draft.step_mut(step);
            summary.subjects.push(route.need.subject);
            summary.location.get_or_insert_with(|| route.need.provider.block.location());
            // Engines inherit past a map, but readers expect a map to be complete.
            let is_spelled_out = has_map && caller.is_root() && caller.module().provider(&route.value).is_some();
            if route.way != Way::Inherited || is_spelled_out {
                let key = if repeated.contains(&route.value) { "[each.key]" } else { "" };
                self.draft.pass(step, folder, call, &route.need.slot, &format!("{}{key}", route.value));
            }
            notes::overridden(self.draft, caller, call, route);
        }
    }

    fn module(&mut self, lifts: StepId, top: Node<'p>, folder: FolderId) {
        let project = self.draft.project;
        let Some(node) = project.first_use(folder).filter(|_| !self.written.contains_key(&folder)) else { return };
        self.written.insert(folder, lifts);
        let needs = self.routes.needs.get(&folder).map_or(&[][..], Vec::as_slice);
        let declarations = needs.iter().map(|need| {
            let requirement = project.folder(need.subject).module.requirement(&need.provider.reference.name);
            Declaration {
                reference: need.slot.clone(),
                source: requirement.and_then(|requirement| requirement.written_source()).map(str::to_owned),
                replaces: need.path.is_root().then_some((lifts, need.provider)),
                is_passed: self.is_ever_passed(folder, &need.slot),
            }
        });
        let declarations: Vec<_> = declarations.collect();
        let declares = declare::write(self.draft, top.root_id, folder, &declarations);
        self.draft.step_mut(declares).subjects = needs.iter().map(|need| need.subject).collect();
        self.draft.step_mut(lifts).subjects.extend(needs.iter().map(|need| need.subject));
        notes::interface(self.draft, folder, needs);
        for (call, callee, routes) in self.calls(folder) {
            self.call(lifts, node, call, routes, &BTreeSet::new());
            self.module(lifts, top, callee);
        }
    }

    /// Whether any call names `slot` in its map, or has a map that will.
    fn is_ever_passed(&self, folder: FolderId, slot: &ProviderRef) -> bool {
        self.draft.project.instances(folder).filter_map(Node::caller).any(|(parent, call)| {
            let position = parent.module().call_position(&call.name);
            let routes = position.and_then(|position| self.routes.calls.get(&(parent.folder_id(), position)));
            call.passes(slot).is_some()
                || !call.passed.is_empty()
                || routes.into_iter().flatten().any(|route| route.way != Way::Inherited)
        })
    }
}

fn describe(top: Node<'_>, call: &Call, routes: &[Route<'_>]) -> Step {
    let owner = |route: &Route<'_>| match route.need.path.is_root() {
        true => format!("module.{}", call.name),
        false => format!("module.{}.{}", call.name, route.need.path),
    };
    let verb = |route: &Route<'_>| if route.way == Way::New { "as" } else { "reusing" };
    let first = &routes[0];
    if routes.len() <= 2 && routes.iter().all(|route| route.need.path == first.need.path && verb(route) == verb(first))
    {
        let (blocks, values) = (
            list(routes.iter().map(|route| &route.need.provider.reference)),
            list(routes.iter().map(|route| &route.value)),
        );
        return Step::new(
            Migration::LiftProvider,
            top.root_id,
            format!("Lift {blocks} out of {}, {} {values}", owner(first), verb(first)),
        );
    }
    let details = routes
        .iter()
        .map(|route| format!("{} of {}, {} {}", route.need.provider.reference, owner(route), verb(route), route.value));
    let title = format!("Lift {} out of module.{}", count(routes.len(), "provider"), call.name);
    Step { details: details.collect(), ..Step::new(Migration::LiftProvider, top.root_id, title) }
}
