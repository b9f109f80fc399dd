//! Makes the plan's edits to states in the rehearsal's own states.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::claimed;
use super::stand_in::Outputs;
use super::subjects::{Root, Subject};
use crate::addr::{Address, Mode, ModuleInstance, ModulePath, Relocation, ResourceAddr};
use crate::config::Merged;
use crate::model::Node;
use crate::model::deployments::Known;
use crate::plan::Plan;
use crate::rewrite::change::StateChange;
use crate::state::{Editor, Resource, State};

/// `states` has one state for each of the subject's roots, as its old files deployed it.
pub fn edited(plan: &Plan, subject: &Subject<'_>, states: &[Arc<State>]) -> Result<Vec<Arc<State>>> {
    let mut editors: Vec<Editor> = states.iter().map(Editor::new).collect();
    for ((editor, root), state) in editors.iter_mut().zip(&subject.roots).zip(states) {
        // They hold no object, and are read again. One that has moved would still need its old provider.
        for resource in state.resources.iter().filter(|it| it.addr.mode == Mode::Data) {
            editor.forget(&address_of(resource));
        }
        match plan.claim.provider_upgrade {
            Some(_) => editor.retype(&retypes(plan, root, state))?,
            None => editor.relocate(&moves(plan, root, state))?,
        };
        for object in leaving(plan, root, state) {
            editor.forget(&object);
        }
    }
    if let (Some(transfer), [source, destination]) = (&plan.transfer, &mut editors[..]) {
        for relocation in &transfer.moved {
            source.transfer(destination, relocation)?;
        }
    }
    let mut results = Vec::new();
    for editor in editors {
        let result = StateChange::edited(editor)?.result().context("the moves do not fit the rehearsal's state")?;
        results.push(Arc::new(result));
    }
    Ok(results)
}

/// The objects that no real state has by the time that the new files are planned, or that are of no concern.
fn leaving(plan: &Plan, root: &Root<'_>, rehearsed: &State) -> Vec<Address> {
    let (old, new) = (root.old_top(), root.new_top());
    // With `removed` blocks it is for the engine to forget them.
    let forgets_in_state = removed_blocks(new) <= removed_blocks(old);
    // `--remove` deletes a call only once its objects are destroyed.
    let is_removed = |object: &Address| {
        let path = object.below(root.depth()).module.path();
        let mut calls = plan.claim.removed.iter().filter(|(of, call)| *of == old.root_id && call.contains(&path));
        calls.any(|(_, call)| has_no_call(root.after.top, call))
    };
    let takes_a_release = claimed::takes_a_release(plan);
    let mut leaving = Vec::new();
    for object in objects(rehearsed) {
        let is_forgotten = forgets_in_state && claimed::is_forgotten(plan, root, &object);
        let is_dropped_by_release = takes_a_release && block_of(new, &object).is_none();
        if is_forgotten || is_removed(&object) || is_dropped_by_release {
            leaving.push(object);
        }
    }
    leaving
}

fn has_no_call(top: Node<'_>, call: &ModulePath) -> bool {
    let Some((name, above)) = call.0.split_last() else { return false };
    top.find(&ModulePath(above.to_vec())).is_none_or(|parent| parent.call(name).is_none())
}

/// The changes of type that the rules of `upgrade` make in a state.
fn retypes(plan: &Plan, root: &Root<'_>, rehearsed: &State) -> Vec<Relocation> {
    let mut retypes = Vec::new();
    for resource in rehearsed.resources.iter().filter(|it| it.addr.mode == Mode::Managed) {
        let from = address_of(resource);
        let changes = claimed::upgrade_of(plan, root.old_top(), &from);
        if let Some(kind) = changes.iter().filter(|change| !change.moved).find_map(|change| change.becomes.as_deref()) {
            let retyped = ResourceAddr { kind: kind.into(), ..resource.addr.clone() };
            retypes.push(Relocation { to: Address { resource: Some(retyped), ..from.clone() }, from });
        }
    }
    retypes
}

/// An object moves as it does in the real state. One that no real state has moves as the step claims.
fn moves(plan: &Plan, root: &Root<'_>, rehearsed: &State) -> Vec<Relocation> {
    let real = if let Known::Read(real) = root.before.state { Some(real) } else { None };
    let change = plan.changes.states.iter().find(|change| real.is_some_and(|real| Arc::ptr_eq(&change.state, real)));
    if change.is_none() && plan.claim.moves.is_empty() {
        return Vec::new();
    }
    let real_objects = real.map(|real| objects(real)).unwrap_or_default();
    let mut moves = Vec::new();
    for from in objects(rehearsed) {
        let to = match real_objects.contains(&from) {
            true => change.and_then(|change| change.patch.moved.get(&from)).cloned(),
            false => claimed_move(plan, root.old_top(), &from),
        };
        moves.extend(to.map(|to| Relocation { from, to }));
    }
    moves
}

fn claimed_move(plan: &Plan, top: Node<'_>, object: &Address) -> Option<Address> {
    (0..=object.module.0.len()).find_map(|depth| {
        let module = ModuleInstance(object.module.0[..depth].to_vec());
        let folder = top.find(&module.path())?.folder_id();
        let mut moves = plan.claim.moves.iter().filter(|(of, _)| *of == folder);
        Some(moves.find_map(|(_, relocation)| relocation.apply(&object.below(depth)))?.inside(&module))
    })
}

fn removed_blocks(top: Node<'_>) -> usize {
    top.all().map(|node| node.module().blocks_of("removed").count()).sum()
}

/// Whether the real state has every object that the rehearsal made. Moves in a state are only for what it has.
pub fn has_all(real: Known<'_>, rehearsed: &State) -> bool {
    matches!(real, Known::Read(real) if objects(rehearsed).is_subset(&objects(real)))
}

/// The block that declares `object`, whatever its keys are.
pub fn block_of<'p>(top: Node<'p>, object: &Address) -> Option<&'p Merged> {
    top.find(&object.module.path())?.module().resource(object.resource.as_ref()?)
}

pub fn outputs(state: &State) -> Outputs {
    let json: Json = serde_json::from_slice(state.bytes()).unwrap_or_default();
    json["outputs"].as_object().cloned().unwrap_or_default()
}

fn objects(state: &State) -> BTreeSet<Address> {
    let mut objects = BTreeSet::new();
    for resource in state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed) {
        objects.extend(state.instances(resource).into_iter().map(|it| Address { key: it.key, ..address_of(resource) }));
    }
    objects
}

fn address_of(resource: &Resource) -> Address {
    Address::of_resource((*resource.module).clone(), resource.addr.clone(), None)
}
