//! Makes the plan's edits to states in the rehearsal's own states.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::subjects::{Root, Subject};
use crate::addr::{Address, Mode, ModuleInstance, Relocation};
use crate::model::Node;
use crate::model::deployments::Known;
use crate::plan::Plan;
use crate::rewrite::change::StateChange;
use crate::state::{Editor, Resource, State};

/// `states` has one state for each of the subject's roots, as its old files deployed it.
pub fn edited(plan: &Plan, subject: &Subject<'_>, states: &[Arc<State>]) -> Result<Vec<State>> {
    let mut editors: Vec<Editor> = states.iter().map(Editor::new).collect();
    for (editor, root) in editors.iter_mut().zip(&subject.roots) {
        // They hold no object, and are read again. One that has moved would still need its old provider.
        for resource in Arc::clone(editor.state()).resources.iter().filter(|it| it.addr.mode == Mode::Data) {
            editor.forget(&address_of(resource));
        }
        editor.relocate(&moves(plan, root, editor.state()))?;
        // With `removed` blocks it is for the engine to forget them.
        if removed_blocks(root.after.top) <= removed_blocks(root.before.top) {
            for object in objects(editor.state()).iter().filter(|it| plan.claim.forgets(root.before.top.root_id, it)) {
                editor.forget(object);
            }
        }
    }
    if let (Some(transfer), [source, destination]) = (&plan.transfer, &mut editors[..]) {
        for relocation in &transfer.moved {
            source.transfer(destination, relocation)?;
        }
    }
    let result = |editor| StateChange::edited(editor)?.result().context("the moves do not fit the rehearsal's state");
    editors.into_iter().map(result).collect()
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
            false => claimed_move(plan, root.before.top, &from),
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
