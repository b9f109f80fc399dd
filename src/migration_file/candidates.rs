//! Finds the few addresses that an `xmv` can match, so that many patterns need not each be tried on every address.

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashMap;

use crate::addr::Address;

pub struct Candidates {
    addresses: Vec<Address>,
    /// For each piece of a pattern's text, the positions of the addresses that have it.
    by_literal: FxHashMap<String, Vec<usize>>,
}

impl Candidates {
    /// `literals` has no repeats.
    pub fn new(addresses: Vec<Address>, literals: &[&str]) -> Self {
        let mut positions = vec![Vec::new(); literals.len()];
        // With too many to search for at once, every address is a candidate.
        let Ok(searcher) = AhoCorasick::new(literals) else {
            return Self { addresses, by_literal: FxHashMap::default() };
        };
        for (position, address) in addresses.iter().enumerate() {
            for found in searcher.find_overlapping_iter(&address.to_string()) {
                let known: &mut Vec<usize> = &mut positions[found.pattern().as_usize()];
                if known.last() != Some(&position) {
                    known.push(position);
                }
            }
        }
        Self { addresses, by_literal: literals.iter().map(ToString::to_string).zip(positions).collect() }
    }

    /// The addresses that have the rarest of `literals`.
    pub fn with<'a>(&self, literals: impl Iterator<Item = &'a str>) -> Vec<&Address> {
        match literals.filter_map(|literal| self.by_literal.get(literal)).min_by_key(|positions| positions.len()) {
            Some(positions) => positions.iter().map(|&position| &self.addresses[position]).collect(),
            None => self.addresses.iter().collect(),
        }
    }
}
