//! Which objects of a root's states each of its blocks has, once the `moved` blocks have acted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::moved::Moves;
use super::tree::Node;
use crate::addr::{Address, InstanceKey};
use crate::state::{Instance, State};

/// By the block's address without keys.
#[derive(Debug, Default)]
pub(super) struct ObjectIndex(FxHashMap<Address, Objects>);

#[derive(Debug, Default)]
struct Objects {
    /// Their keys in the state, by the positions of that state and of their resource in it.
    keys: BTreeMap<(usize, usize), BTreeSet<Option<InstanceKey>>>,
    /// Each with the position of its state. Reading them takes long, so it waits until they are asked for.
    read: OnceLock<Vec<(usize, Instance)>>,
}

impl ObjectIndex {
    fn of(top: Node<'_>) -> Self {
        let pending = Moves::of(top);
        let mut index = Self::default();
        for (state_position, state) in top.root().states.iter().enumerate() {
            for (position, resource) in state.resources.iter().enumerate() {
                for address in state.addresses_of(resource) {
                    let block = pending.follow(&address).without_keys();
                    if block.resource.as_ref().is_some_and(|addr| addr.kind == resource.addr.kind) {
                        let keys = &mut index.0.entry(block).or_default().keys;
                        keys.entry((state_position, position)).or_default().insert(address.key);
                    }
                }
            }
        }
        index
    }
}

impl<'p> Node<'p> {
    /// The objects that `block` of this root has in the states that were read. Those of another type are left out.
    pub fn objects_of(self, block: &Address) -> Vec<(&'p State, &'p Instance)> {
        let index = self.tree.objects.get_or_init(|| ObjectIndex::of(self.top()));
        let Some(objects) = index.0.get(block) else { return Vec::new() };
        let read = objects.read.get_or_init(|| objects.read_from(&self.root().states));
        read.iter().map(|(state, instance)| (&*self.root().states[*state], instance)).collect()
    }
}

impl Objects {
    fn read_from(&self, states: &[Arc<State>]) -> Vec<(usize, Instance)> {
        let mut found = Vec::new();
        for (&(position, resource), keys) in &self.keys {
            let state = &states[position];
            for instance in state.instances(&state.resources[resource]) {
                if keys.contains(&instance.key) {
                    found.push((position, instance));
                }
            }
        }
        found
    }
}
