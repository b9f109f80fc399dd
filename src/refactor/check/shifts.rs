//! A `count` whose list has shifted: taking `b` out of `[a, b, c]` turns the object `b` into `c`, and destroys `c`.
//!
//! No `moved` block mends that, since the engine rejects one whose `from` is still declared.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::lookup::{ANY_INDEX, Lookup, keys_mut, plain};
use super::losses::{Trial, holds_objects};
use crate::addr::{Address, InstanceKey, Name};
use crate::eval::TermId;
use crate::model::Node;
use crate::proof::{Aspect, Finding};

/// The object at `old` is what `new` now describes.
pub struct Shift {
    pub old: Address,
    pub new: Address,
    /// The block with the `count`, in the newer version.
    pub counted: Address,
}

/// The instances of one block that differ only in one index, and that the change edits, destroys or creates.
#[derive(Default)]
struct Row {
    edited: BTreeSet<Name>,
    /// Each with the address that it lands on.
    olds: BTreeMap<Address, Address>,
    news: BTreeSet<Address>,
}

/// Takes the objects that have shifted out of `trial`.
pub fn take<'p>(trial: &mut Trial<'p>, lookup: &mut Lookup<'p>, findings: &[Finding]) -> Vec<Shift> {
    let mut rows: BTreeMap<(Address, usize), Row> = BTreeMap::new();
    for finding in findings {
        let Aspect::Argument { old, new, name } = &finding.aspect else { continue };
        let new = plain(trial.after, new);
        for key in rows_of(&new).into_iter().filter(|_| holds_objects(old)) {
            let row = rows.entry(key).or_default();
            row.edited.insert(name.clone());
            row.olds.insert(plain(trial.before, old), new.clone());
            row.news.insert(new.clone());
        }
    }
    for loss in &trial.losses {
        for key in rows_of(&loss.landing) {
            rows.entry(key).and_modify(|row| _ = row.olds.insert(loss.old.clone(), loss.landing.clone()));
        }
    }
    for new in &trial.created {
        for key in rows_of(new) {
            rows.entry(key).and_modify(|row| _ = row.news.insert(new.clone()));
        }
    }
    let mut shifts = Vec::new();
    for ((_, step), row) in rows.iter().filter(|(_, row)| row.olds.len() > 1 || row.news.len() > 1) {
        shifts.extend(row.shifts(trial, lookup, *step));
    }
    let shifted: BTreeSet<&Address> = shifts.iter().flat_map(|shift| [&shift.old, &shift.new]).collect();
    trial.losses.retain(|loss| !shifted.contains(&loss.old));
    trial.created.retain(|new| !shifted.contains(new));
    shifts
}

/// For each index in `address`: the address with that index left open, and which step it is.
fn rows_of(address: &Address) -> Vec<(Address, usize)> {
    let mut rows = Vec::new();
    for step in 0..=address.module.0.len() {
        let mut row = address.clone();
        if let Some(key @ Some(InstanceKey::Index(_))) = keys_mut(&mut row).nth(step) {
            *key = Some(ANY_INDEX);
        }
        if row != *address {
            rows.push((row, step));
        }
    }
    rows
}

impl Row {
    fn shifts<'p>(&self, trial: &Trial<'p>, lookup: &mut Lookup<'p>, step: usize) -> Vec<Shift> {
        let were: Vec<_> = self.olds.keys().map(|old| self.values(lookup, trial.before, old)).collect();
        let are: Vec<_> = self.news.iter().map(|new| self.values(lookup, trial.after, new)).collect();
        // An edit to every instance alike is beside the point.
        let varies = |all: &[Vec<Option<TermId>>], at: usize| all.iter().any(|values| values[at] != all[0][at]);
        let telling: Vec<usize> = (0..self.edited.len()).filter(|&at| varies(&were, at) || varies(&are, at)).collect();
        let signature = |values: &[Option<TermId>]| telling.iter().map(|&at| values[at]).collect::<Vec<_>>();
        let mut by_signature: FxHashMap<_, Vec<&Address>> = FxHashMap::default();
        for (new, values) in self.news.iter().zip(&are) {
            by_signature.entry(signature(values)).or_default().push(new);
        }
        let mut shifts = Vec::new();
        for ((old, landing), values) in self.olds.iter().zip(&were) {
            if let Some([new]) = by_signature.get(&signature(values)).map(Vec::as_slice)
                && *new != landing
                && !telling.is_empty()
            {
                let counted = new.enclosing().nth(new.enclosing().count() - 1 - step).unwrap_or_default();
                shifts.push(Shift { old: old.clone(), new: (*new).clone(), counted: counted.without_keys() });
            }
        }
        shifts
    }

    fn values<'p>(&self, lookup: &mut Lookup<'p>, top: Node<'p>, address: &Address) -> Vec<Option<TermId>> {
        let arguments = lookup.site(top, address).map(|site| lookup.arguments(&site)).unwrap_or_default();
        let value = |name| arguments.iter().find(|(other, _)| other == name).map(|(_, value)| *value);
        self.edited.iter().map(value).collect()
    }
}
