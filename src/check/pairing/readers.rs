//! Who refers to whom, block by block, with variables, locals and outputs followed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::description::Description;
use crate::addr::{Address, Name};
use crate::eval::concrete::Value;
use crate::eval::expansion::{Expansion, Selection};

/// A block and one of its arguments. A root's output has the root's empty address, and its own name.
pub type Reader = (Address, Name);

/// For the block of each of `objects`, without keys, what reads it, sorted.
pub fn readers(
    expansion: &Expansion<'_>,
    selection: &Selection,
    objects: &[Description<'_>],
) -> FxHashMap<Address, Vec<Reader>> {
    let wanted = objects.iter().map(|object| object.address.without_keys()).collect();
    let mut search = Search { wanted, known: FxHashMap::default() };
    let mut found: FxHashMap<Address, Vec<Reader>> = FxHashMap::default();
    let mut note = |reader: &Address, name: &Name, value: &Value| {
        for block in search.blocks_in(value) {
            found.entry(block).or_default().push((reader.clone(), name.clone()));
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

/// Many arguments share one large value, so each symbol is gone through once.
struct Search {
    wanted: FxHashSet<Address>,
    /// By a symbol's digest.
    known: FxHashMap<u64, Vec<Address>>,
}

impl Search {
    /// Those of the wanted blocks that `value` reads.
    fn blocks_in(&mut self, value: &Value) -> Vec<Address> {
        let mut blocks = Vec::new();
        self.add(value, &mut blocks);
        blocks.sort();
        blocks.dedup();
        blocks
    }

    fn add(&mut self, value: &Value, blocks: &mut Vec<Address>) {
        let Value::Symbol(symbol) = value else {
            for child in value.children() {
                self.add(child, blocks);
            }
            return;
        };
        if !symbol.reads_objects {
            return;
        }
        if !self.known.contains_key(&symbol.digest) {
            let own = match value.as_object() {
                Some(address) => self.wanted.get(&address.without_keys()).into_iter().cloned().collect(),
                None => self.blocks_in(&Value::tuple(value.parts().cloned())),
            };
            self.known.insert(symbol.digest, own);
        }
        blocks.extend_from_slice(&self.known[&symbol.digest]);
    }
}
