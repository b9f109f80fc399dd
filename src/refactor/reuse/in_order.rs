//! Pairs very many blocks with no search: within each type by their names, then by their literals, then in file order.

use std::collections::{BTreeMap, BTreeSet};

use super::solver::Solver;
use crate::config::{Merged, Module};
use crate::model::Symbol;

impl Solver<'_, '_> {
    /// `theirs` are the module's blocks.
    pub(super) fn pair_in_order(&mut self, theirs: &[Symbol]) {
        self.pairs.extend(self.namesakes());
        let taken: BTreeSet<&Symbol> = self.pairs.values().collect();
        let ours = by_type(self.subject.blocks.iter().filter(|it| !self.pairs.contains_key(it)), self.caller());
        let theirs = by_type(theirs.iter().filter(|it| !taken.contains(it)), self.module());
        let mut pairs = Vec::new();
        for (our_blocks, their_blocks) in ours.iter().filter_map(|(kind, ours)| Some((ours, theirs.get(kind)?))) {
            let arguments = always_literal(their_blocks);
            pairs.extend(self.sorted(our_blocks, &arguments).into_iter().zip(self.sorted(their_blocks, &arguments)));
        }
        pairs.retain(|(ours, theirs)| self.can_pair(ours, theirs));
        self.pairs.extend(pairs);
    }

    /// By the values of `arguments`, and then as they are written.
    fn sorted(&self, blocks: &[(&Symbol, &Merged)], arguments: &[&str]) -> Vec<Symbol> {
        let mut blocks = blocks.to_vec();
        blocks.sort_by_cached_key(|(_, block)| {
            let values = Vec::from_iter(arguments.iter().map(|name| block.value(name).map(|it| self.normal(it.expr))));
            (values, &block.base().file.source.path, block.base().span)
        });
        blocks.into_iter().map(|(symbol, _)| symbol.clone()).collect()
    }
}

fn by_type<'s, 'm>(
    symbols: impl Iterator<Item = &'s Symbol>,
    module: &'m Module,
) -> BTreeMap<Symbol, Vec<(&'s Symbol, &'m Merged)>> {
    let mut found: BTreeMap<Symbol, Vec<_>> = BTreeMap::new();
    for symbol in symbols {
        found.entry(symbol.named("")).or_default().extend(symbol.block_in(module).map(|block| (symbol, block)));
    }
    found
}

/// The arguments that each of `blocks` sets with no reference.
fn always_literal<'m>(blocks: &[(&Symbol, &'m Merged)]) -> Vec<&'m str> {
    let is_literal = |block: &Merged, name| block.value(name).is_some_and(|it| it.expr.references().is_empty());
    let names = blocks.iter().take(1).flat_map(|(_, first)| first.attributes()).map(|(_, it)| it.name.as_str());
    names.filter(|name| blocks.iter().all(|(_, block)| is_literal(block, name))).collect()
}
