//! What the engine has still to do, read from each state.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Request;
use super::action::{Action, Verb};
use super::scope::Scope;
use crate::addr::{Address, Mode, ModuleInstance, ModulePath, Target};
use crate::config::Declared;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Moves, Node};
use crate::state::{Instance, Resource, State};

#[derive(Default)]
pub struct Progress {
    /// In order, workspace by workspace.
    pub actions: Vec<Action>,
    pub blockers: Vec<Diagnostic>,
}

impl Progress {
    pub fn of(scope: &Scope<'_>, request: &Request) -> Self {
        let mut progress = Self::default();
        for top in scope.tops() {
            let verb = if request.keep_objects { Verb::Forget } else { Verb::Destroy };
            let modules = scope.paths(top.root_id).cloned().collect();
            let unread = Action {
                verb,
                root: top.root_id,
                state: None,
                modules,
                targets: Vec::new(),
                lines: Vec::new(),
                caution: None,
            };
            for state in &top.root().states {
                progress.add(scope, top, state, &unread);
            }
            if top.root().lacks_a_state() && top.root().states.is_empty() {
                progress.actions.push(unread);
            }
        }
        progress
    }

    fn add(&mut self, scope: &Scope<'_>, top: Node<'_>, state: &Arc<State>, template: &Action) {
        let mut objects = Vec::new();
        let mut targets = BTreeSet::new();
        for resource in state.resources.iter().filter(|it| scope.covers(top.root_id, &it.module.path())) {
            for object in state.instances(resource) {
                objects.push(address(resource, &object));
                targets.extend(target(&resource.module, template));
            }
        }
        let mut reasons = pending_blocks(scope, top, state);
        reasons.extend(orphans(scope, top, state));
        let destroys = template.verb == Verb::Destroy && !objects.is_empty();
        let Dependents { taken: dependents, ignored } =
            if destroys { Dependents::of(scope, top, state) } else { Dependents::default() };
        if !dependents.is_empty() && top.target() == Target::terraform(0, 13) {
            self.blockers.push(stuck(scope, top, &dependents));
        }
        reasons.extend(
            dependents.iter().map(|it| format!("{it} depends on it in the state, so a destroy now would take it too")),
        );
        let caution = match (reasons.is_empty(), ignored.is_empty()) {
            (false, _) => Some("Only once the apply above is done:".to_owned()),
            (true, false) => {
                Some(format!("Only with {}: a later engine would destroy {} too.", top.target(), list(ignored)))
            }
            (true, true) => None,
        };

        let action = |verb, lines, caution| Action {
            verb,
            lines,
            caution,
            state: Some(Arc::clone(state)),
            targets: targets.iter().cloned().collect(),
            ..template.clone()
        };
        if !reasons.is_empty() {
            self.actions.push(action(Verb::Apply, reasons, None));
        }
        if !objects.is_empty() {
            self.actions.push(action(template.verb, objects, caution));
        }
    }
}

/// The objects outside the modules that the state records as depending on them.
#[derive(Default)]
struct Dependents {
    /// A targeted destroy would take these too.
    taken: Vec<String>,
    /// Up to 0.12 an apply does not clear the record, and a destroy goes by the block where there is one.
    ignored: Vec<String>,
}

impl Dependents {
    fn of(scope: &Scope<'_>, top: Node<'_>, state: &State) -> Self {
        let is_inside = |path: &ModulePath| scope.covers(top.root_id, path);
        let mut found = Self::default();
        for resource in &state.resources {
            if resource.addr.mode != Mode::Managed || is_inside(&resource.module.path()) {
                continue;
            }
            for object in state.instances(resource) {
                if !object.dependencies.iter().any(|on| is_inside(&on.0)) {
                    continue;
                }
                if top.target() < Target::terraform(0, 13) && has_block(top, resource) {
                    found.ignored.push(address(resource, &object));
                } else {
                    found.taken.push(address(resource, &object));
                }
            }
        }
        found
    }
}

/// An object with no block is destroyed through the configuration that the state names, so that must outlive it.
fn orphans(scope: &Scope<'_>, top: Node<'_>, state: &State) -> Vec<String> {
    let is_inside = |path: &ModulePath| scope.covers(top.root_id, path);
    let mut reasons = Vec::new();
    for resource in state.resources.iter().filter(|resource| !is_inside(&resource.module.path())) {
        if resource.bindings.iter().any(|binding| is_inside(&binding.provider.module)) && !has_block(top, resource) {
            for object in state.instances(resource) {
                reasons.push(format!("{} has no block, and needs the module's provider", address(resource, &object)));
            }
        }
    }
    reasons
}

fn has_block(top: Node<'_>, resource: &Resource) -> bool {
    top.find(&resource.module.path()).is_some_and(|node| node.module().resource(&resource.addr).is_some())
}

fn address(resource: &Resource, object: &Instance) -> String {
    let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), object.key.clone());
    if object.deposed { format!("{address} (deposed)") } else { address.to_string() }
}

/// A call with no key stands for all its instances, but only at the end of an address, and not in 0.13's `state rm`.
fn target(module: &ModuleInstance, action: &Action) -> Option<ModuleInstance> {
    let path = action.modules.iter().find(|path| path.contains(&module.path()))?;
    let mut calls = module.0[..path.0.len()].to_vec();
    if action.verb == Verb::Destroy {
        calls.last_mut()?.1 = None;
    }
    Some(ModuleInstance(calls))
}

/// `moved` and `removed` blocks that have yet to take objects into the modules or out of them.
fn pending_blocks(scope: &Scope<'_>, top: Node<'_>, state: &State) -> Vec<String> {
    let is_inside = |address: &Address| scope.covers(top.root_id, &address.module.path());
    let moves = Moves::of(top);
    let mut pending = Vec::new();
    for resource in &state.resources {
        let whole = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
        if !moves.concerns(&whole) && !is_inside(&whole) {
            continue;
        }
        for object in state.instances(resource) {
            let address = whole.clone().with_last_key(object.key);
            let (landing, statements) = moves.route(&address);
            if is_inside(&address) != is_inside(&landing) {
                pending.extend(statements.iter().filter_map(|statement| statement.block));
            } else if is_inside(&address) {
                pending.extend(top.removal_of(&landing).map(|removed| &removed.block));
            }
        }
    }
    let describe = |block: &Declared| {
        let path = scope.project.paths.show(&block.file.source.path);
        format!("The {} block at {path}:{} is not applied yet", block.kind, block.location().line())
    };
    Vec::from_iter(pending.into_iter().map(describe).collect::<BTreeSet<_>>())
}

/// Terraform 0.13 rewrites an object's dependencies only when it changes that object.
fn stuck(scope: &Scope<'_>, top: Node<'_>, dependents: &[String]) -> Diagnostic {
    let summary = format!("a targeted destroy of {} would also destroy {}", scope.names(), list(dependents));
    let blocker = Diagnostic::new(Code::StaleDependency, summary)
        .in_file(&top.module().dir)
        .why("The state records the dependency, and on Terraform 0.13 an apply with no changes does not clear it.")
        .next(format!(
            "Run {} to lift the module's providers. Then delete the call and the references to it by hand: a plain \
             `terraform apply` destroys only the module's own objects.",
            scope.project.paths.command("apply")
        ));
    blocker.maybe_at(scope.calls.first().map(|removed| removed.call.block.location()))
}
