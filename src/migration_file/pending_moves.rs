//! The `moved` blocks that a state may have yet to absorb when a migration file is run on it.
//!
//! The file names each object as the configuration did, and lists these moves in comments, which the other tool skips.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Action;
use crate::addr::{Address, ModuleInstance, Relocation};
use crate::model::{Moves, Node, Statement};
use crate::state::Editor;

/// Starts a comment whose rest is a `mv` action.
pub(super) const MARK: &str = "# tfmigrate:if-pending ";

pub(super) fn comments(moves: &[Relocation]) -> String {
    moves.iter().map(|relocation| format!("{MARK}{}\n", Action::Move(relocation.clone()))).collect()
}

/// The moves of `top`'s tree that can bring an object into one of `blocks`, or take one out, at any remove.
pub fn around(top: Node<'_>, blocks: &[Address]) -> Vec<Relocation> {
    let moves = Moves::of(top);
    // Two addresses overlap only if they start with the same block of the root.
    let mut by_block: BTreeMap<Address, Vec<&Statement<'_>>> = BTreeMap::new();
    for statement in moves.statements() {
        let Relocation { from, to } = statement.absolute();
        for block in BTreeSet::from([from.outermost(), to.outermost()]) {
            by_block.entry(block).or_default().push(statement);
        }
    }
    let mut found = BTreeSet::new();
    let mut waiting = blocks.to_vec();
    while let Some(address) = waiting.pop() {
        let statements = by_block.get(&address.outermost()).into_iter().flatten();
        for relocation in statements.filter_map(|statement| as_it_meets(statement, &address)) {
            if found.insert(relocation.clone()) {
                waiting.push(relocation.from);
            }
        }
    }
    found.into_iter().collect()
}

/// The statement in the module instance that `address` is in, if either end overlaps `address`. A module's own blocks
/// go with its call, so they meet only an address inside it.
fn as_it_meets(statement: &Statement<'_>, address: &Address) -> Option<Relocation> {
    let path = statement.node.path();
    let is_inside = address.resource.is_some() || address.module.0.len() > path.0.len();
    if !is_inside || !path.contains(&address.module.path()) {
        return None;
    }
    let module = ModuleInstance(address.module.0[..path.0.len()].to_vec());
    let Relocation { from, to } = statement.relocation;
    let relocation = Relocation { from: from.inside(&module), to: to.inside(&module) };
    let overlaps = |end: &Address| end.contains(address) || address.contains(end);
    (overlaps(&relocation.from) || overlaps(&relocation.to)).then_some(relocation)
}

/// What `pending` has yet to do to the objects of `state` that start or end in what `actions` move.
pub fn to_make(state: &Editor, pending: &[Relocation], actions: &[Action]) -> Vec<Relocation> {
    if pending.is_empty() {
        return Vec::new();
    }
    let mut starts = BTreeSet::new();
    for action in actions {
        if let Action::Move(relocation) = action {
            starts.insert(&relocation.from);
        }
    }
    let is_moved = |address: &Address| address.containers().any(|around| starts.contains(&around));
    let mut moves = Vec::new();
    for from in state.instances(&Address::default()) {
        let to = follow(&from, pending);
        if from != to && (is_moved(&from) || is_moved(&to)) {
            moves.push(Relocation { from, to });
        }
    }
    moves
}

/// As for the engine, the move of an instance comes before that of its resource, and that before its module's.
fn follow(start: &Address, pending: &[Relocation]) -> Address {
    let mut unused: Vec<&Relocation> = pending.iter().collect();
    unused.sort_by_key(|it| Reverse((it.from.resource.is_some(), it.from.module.0.len(), !it.is_whole())));
    let mut address = start.clone();
    while let Some((position, next)) =
        unused.iter().enumerate().find_map(|(position, relocation)| Some((position, relocation.apply(&address)?)))
    {
        unused.remove(position);
        address = next;
    }
    address
}
