//! Tells a move that its author left out from one that was forgotten.
//!
//! ```hcl
//! module "london" {
//!   source = "./region"
//!   count  = contains(var.regions, "london") ? 1 : 0
//! }
//! ```
//!
//! Only whoever runs the engine knows whether `module.london[0]` exists. Where a change moves an object of
//! `module.dublin[0]` and not the same one of `module.london[0]`, its author most likely knows that it does not.

use rustc_hash::FxHashSet;

use super::bad_moves::Added;
use super::lookup::{Lookup, Standing, blocks_to};
use super::losses::{Successor, Trial};
use super::scenarios::Switches;
use crate::addr::Address;
use crate::config::Merged;
use crate::model::Node;

/// Marks each loss that nothing shows to be real, and whose twin under another call has a new `moved` block.
pub fn mark<'p>(trial: &mut Trial<'p>, lookup: &mut Lookup<'p>, added: &Added<'p>) {
    if trial.is_of_a_state || trial.losses.is_empty() {
        return;
    }
    let relocations = added.relocations();
    let mut olds = Side::new(trial.before, relocations.iter().map(|it| &it.from));
    let mut news = Side::new(trial.after, relocations.iter().map(|it| &it.to));
    for loss in &mut trial.losses {
        let candidates = loss.successor.candidates().to_vec();
        if candidates.is_empty() {
            continue;
        }
        if olds.is_left_out(lookup, &loss.old) || candidates.iter().all(|new| news.is_left_out(lookup, new)) {
            loss.successor = Successor::Likely(candidates);
            loss.is_left_out = true;
        }
    }
}

/// One version of the root, and the ends that the new `moved` blocks have in it.
struct Side<'p> {
    top: Node<'p>,
    /// Each end without its keys.
    ends: FxHashSet<Address>,
    blocks: FxHashSet<*const Merged>,
    switches: Option<Switches<'p>>,
}

impl<'p> Side<'p> {
    fn new<'a>(top: Node<'p>, ends: impl Iterator<Item = &'a Address>) -> Self {
        let ends: FxHashSet<Address> = ends.map(Address::without_keys).collect();
        let blocks = ends.iter().filter_map(|end| block_of(top, end)).collect();
        Self { top, ends, blocks, switches: None }
    }

    fn is_left_out(&mut self, lookup: &mut Lookup<'p>, address: &Address) -> bool {
        let is_twin = |around: Address| {
            let has_a_moved_block = block_of(self.top, &around).is_some_and(|block| self.blocks.contains(&block));
            has_a_moved_block && !self.ends.contains(&around.without_keys())
        };
        if address.has_unknown_key() || !address.enclosing().any(is_twin) {
            return false;
        }
        let module = Address::of_module(address.module.clone());
        lookup.standing(self.top, &module) == Standing::Undecided
            && !self.switches.get_or_insert_with(|| Switches::with_defaults(self.top)).is_on(&module)
    }
}

/// Calls of one folder share its blocks, so a block's place in memory says which one it is.
fn block_of(top: Node<'_>, address: &Address) -> Option<*const Merged> {
    let blocks = blocks_to(top, address);
    let is_declared = blocks.len() == address.enclosing().count();
    if is_declared { blocks.last().copied().map(std::ptr::from_ref) } else { None }
}
