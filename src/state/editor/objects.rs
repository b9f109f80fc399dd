//! The objects of one resource, which can be taken out by key and keep their order.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fields::Fields;
use crate::addr::{Address, InstanceKey};
use crate::state::State;

#[derive(Clone)]
pub(super) struct Object {
    pub key: Option<InstanceKey>,
    pub fields: Fields,
    /// The state that it was read from, and its block there. Its dependencies are in the terms of that state.
    pub home: Arc<State>,
    pub block: Address,
    /// Its address there.
    pub start: Address,
}

#[derive(Clone, Default)]
pub(super) struct Objects {
    /// An instance can have deposed objects beside its current one. Each has the number that it got when it was added.
    by_key: BTreeMap<Option<InstanceKey>, Vec<(usize, Object)>>,
    added: usize,
}

impl Objects {
    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Option<InstanceKey>> {
        self.by_key.keys()
    }

    pub fn has(&self, key: Option<&InstanceKey>) -> bool {
        self.by_key.contains_key(&key.cloned())
    }

    /// In the order in which they were added.
    pub fn in_order(&self) -> Vec<&Object> {
        in_order(self.by_key.values().flatten().map(|(number, object)| (*number, object)))
    }

    /// To change anything but their keys.
    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Object> {
        self.by_key.values_mut().flatten().map(|(_, object)| object)
    }

    pub fn take(&mut self, key: Option<&InstanceKey>) -> Vec<Object> {
        in_order(self.by_key.remove(&key.cloned()).into_iter().flatten())
    }

    pub fn take_all(&mut self) -> Vec<Object> {
        in_order(std::mem::take(&mut self.by_key).into_values().flatten())
    }

    pub fn add(&mut self, objects: impl IntoIterator<Item = Object>) {
        for object in objects {
            self.by_key.entry(object.key.clone()).or_default().push((self.added, object));
            self.added += 1;
        }
    }
}

impl FromIterator<Object> for Objects {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        let mut all = Self::default();
        all.add(objects);
        all
    }
}

fn in_order<T>(numbered: impl Iterator<Item = (usize, T)>) -> Vec<T> {
    let mut numbered: Vec<_> = numbered.collect();
    numbered.sort_by_key(|(number, _)| *number);
    numbered.into_iter().map(|(_, object)| object).collect()
}
