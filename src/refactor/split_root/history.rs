//! The moves that take a root's objects into the call of its thin root.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::{Address, ModuleInstance, Relocation};
use crate::config::Module;
use crate::model::Node;
use crate::rewrite::moves::holds_objects;

/// Whether objects may exist under the root's present addresses.
pub(super) fn may_have_state(top: Node<'_>) -> bool {
    !top.root().has_read_every_state() || top.root().resources().next().is_some()
}

/// The module's resources, data sources and calls.
fn declared(module: &Module) -> impl Iterator<Item = Address> {
    let top = ModuleInstance::default;
    let resources =
        module.resources().map(move |(_, resource)| Address::of_resource(top(), resource.addr.clone(), None));
    resources.chain(module.calls.iter().map(move |call| Address::of_module(top().child(&call.name, None))))
}

/// The module's resources and calls, with those that only its `moved` and `removed` blocks still name.
pub(super) fn objects(module: &Module) -> BTreeSet<Address> {
    declared(module).chain(module.history.addresses().map(Address::outermost)).filter(holds_objects).collect()
}

/// The resources and calls that the root's states hold outside `module.CALL`.
pub(super) fn recorded(top: Node<'_>, call: &str) -> BTreeSet<Address> {
    let thin = Address::of_module(ModuleInstance::default().child(call, None));
    let held = top.root().resources().map(|(_, it)| Address::of_resource((*it.module).clone(), it.addr.clone(), None));
    held.map(|address| address.outermost()).filter(|address| *address != thin && holds_objects(address)).collect()
}

/// Engines refuse two moves to one address. So an object that the module itself renames enters the call under its
/// oldest name, and the module's own blocks take it from there.
pub(super) fn moves(top: Node<'_>, call: &str) -> Vec<Relocation> {
    let mut all = objects(top.module());
    all.extend(recorded(top, call));
    let renames = top.module().history.moved.iter().map(|moved| &moved.relocation);
    let renames = renames.filter(|rename| rename.is_whole() && all.contains(&rename.to));
    let older: BTreeMap<&Address, &Address> = renames.map(|rename| (&rename.to, &rename.from)).collect();
    let mut moves = Vec::new();
    for object in &all {
        let to = match older.iter().find(|(_, from)| **from == object) {
            Some((&newer, _)) => newer.clone(),
            None => {
                let names = std::iter::successors(Some(object), |name| older.get(name).copied());
                let oldest = names.take(older.len() + 1).last().unwrap_or(object);
                oldest.inside(&ModuleInstance::default().child(call, None))
            }
        };
        moves.push(Relocation { from: object.clone(), to });
    }
    moves
}

/// What moves with no block to say so: data sources, and everything where the engine has no `moved`.
pub(super) fn silent_moves(top: Node<'_>, call: &str) -> impl Iterator<Item = Relocation> {
    let thin = ModuleInstance::default().child(call, None);
    let silent = declared(top.module()).filter(move |it| !holds_objects(it) || !top.target().has_moved_blocks());
    silent.map(move |from| Relocation { to: from.inside(&thin), from })
}
