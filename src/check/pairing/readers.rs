//! Who refers to whom, block by block, with variables, locals and outputs followed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::description::Parts;
use crate::addr::{Address, Name};
use crate::eval::concrete::Value;
use crate::eval::expansion::{Expansion, Selection};

/// A block and one of its arguments. A root's output has the root's empty address, and its own name.
pub type Reader = (Address, Name);

/// For each block, without keys, what reads it, sorted.
pub fn readers(expansion: &Expansion<'_>, selection: &Selection) -> FxHashMap<Address, Vec<Reader>> {
    let mut found: FxHashMap<Address, Vec<Reader>> = FxHashMap::default();
    let mut note = |reader: &Address, name: &Name, value: &Value| {
        if value.reads_objects() {
            for object in Parts::of(value).objects {
                found.entry(object.without_keys()).or_default().push((reader.clone(), name.clone()));
            }
        }
    };
    let mut seen = FxHashSet::default();
    for object in expansion.objects(selection) {
        let block = object.address.without_keys();
        if seen.insert(block.clone()) {
            for (name, value) in expansion.arguments(&object).iter() {
                note(&block, name, value);
            }
        }
    }
    for (name, value) in expansion.root_outputs() {
        note(&Address::default(), name, &value);
    }
    for readers in found.values_mut() {
        readers.sort();
        readers.dedup();
    }
    found
}
