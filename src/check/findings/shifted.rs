//! `missing-move` for a `count` whose list has shifted: taking `b` out of `[a, b, c]` turns the object `b` into `c`, and
//! destroys `c`. No `moved` block mends that, since the engine rejects one whose `from` is still declared.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::diff::{Diff, keys, keys_mut};
use super::super::state::Deployed;
use super::replacement::Replacements;
use super::{Cause, Finding, with_place};
use crate::addr::{Address, InstanceKey, Name};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::eval::concrete::Value;
use crate::eval::expansion::{ANY_INDEX, Expansion, Object, Sameness};

/// The instances of one block whose addresses differ only in one index.
#[derive(Default)]
struct Row<'a, 'p> {
    kept: Vec<(&'a Deployed<'p>, &'a Object<'p>)>,
    lost: Vec<&'a Deployed<'p>>,
    created: Vec<&'a Object<'p>>,
}

/// Each row that `address` is in: the address with one index left open, and where that index is.
fn rows_of(address: &Address) -> Vec<(Address, usize)> {
    let positions = keys(address).enumerate().filter(|(_, key)| matches!(key, Some(InstanceKey::Index(_))));
    let row = |(position, _)| {
        let mut row = address.clone();
        keys_mut(&mut row).nth(position).into_iter().for_each(|key| *key = Some(ANY_INDEX));
        (row, position)
    };
    positions.map(row).collect()
}

pub fn find<'p>(
    diff: &Diff<'_, 'p>,
    replacements: &Replacements<'_, 'p>,
    explained: &mut FxHashSet<Address>,
) -> Vec<Finding> {
    let mut rows: BTreeMap<(Address, usize), Row<'_, 'p>> = BTreeMap::new();
    for kept in &diff.kept {
        for key in rows_of(&kept.new.address) {
            rows.entry(key).or_default().kept.push((&kept.deployed, &kept.new));
        }
    }
    for loss in &diff.losses {
        for key in rows_of(&loss.landing) {
            rows.entry(key).or_default().lost.push(&loss.deployed);
        }
    }
    for new in &diff.created {
        for key in rows_of(&new.address) {
            rows.entry(key).or_default().created.push(new);
        }
    }
    let mut findings = Vec::new();
    for ((address, position), row) in &rows {
        let shifts = row.shifts(diff, replacements);
        let Some((first, new)) = shifts.first() else { continue };
        let is_harmless = row.lost.is_empty() && row.kept.iter().all(|(_, new)| replacements.is_surely_kept(new));
        if is_harmless || !diff.reports(first) || diff.accepts(Code::MissingMove, new) {
            continue;
        }
        explained.extend(row.kept.iter().map(|(old, _)| *old).chain(row.lost.iter().copied()).map(|it| it.old.clone()));
        let counted = address.enclosing().find(|it| it.enclosing().count() == position + 1).unwrap_or_default();
        findings.push(
            diff.finding(first, message(diff, &counted.with_last_key(None), &shifts, &row.lost))
                .because_of(Cause::NewAddress),
        );
    }
    findings
}

impl<'a, 'p> Row<'a, 'p> {
    /// Each old object, with the other index that now has its arguments.
    fn shifts(&self, diff: &Diff<'_, 'p>, replacements: &Replacements<'_, 'p>) -> Vec<(&'a Deployed<'p>, &'a Address)> {
        if self.kept.len() + self.lost.len() + self.created.len() < 2 {
            return Vec::new();
        }
        let mut edited: BTreeSet<Name> = BTreeSet::new();
        let mut olds = self.lost.clone();
        let mut news = self.created.clone();
        for &(deployed, new) in &self.kept {
            let Some(old) = &deployed.object else { continue };
            let (were, are) = (diff.old.arguments(old), diff.new.arguments(new));
            let differs = |name: &&Name| {
                are.get(*name).is_some_and(|is| replacements.comparison.values(&were[*name], is) != Sameness::Same)
            };
            let names: Vec<&Name> = were.keys().filter(differs).collect();
            if !names.is_empty() {
                olds.push(deployed);
                news.push(new);
                // What is made of the index or of a neighbour in the row does not shift with the list.
                edited.extend(names.into_iter().filter(|name| !were[*name].reads_objects()).cloned());
            }
        }
        olds.sort_by_key(|deployed| &deployed.old);
        let mut found = Vec::new();
        for name in &edited {
            let value = |expansion: &Expansion<'p>, object: &Object<'p>| expansion.arguments(object).get(name).cloned();
            let by_value: FxHashMap<Option<Value>, &Address> =
                news.iter().map(|it| (value(diff.new, it), &it.address)).collect();
            let distinct: FxHashSet<_> = olds.iter().filter_map(|it| value(diff.old, it.object.as_ref()?)).collect();
            if by_value.len() < news.len() || distinct.len() < olds.len() {
                continue;
            }
            let heir = |old: &Deployed<'p>| by_value.get(&Some(value(diff.old, old.object.as_ref()?)?)).copied();
            let shifts = olds
                .iter()
                .filter_map(|&old| Some((old, heir(old).filter(|it| **it != diff.moves.follow(&old.address))?)));
            let shifts: Vec<_> = shifts.collect();
            if shifts.len() > found.len() {
                found = shifts;
            }
        }
        found
    }
}

fn message(
    diff: &Diff<'_, '_>,
    counted: &Address,
    shifts: &[(&Deployed<'_>, &Address)],
    lost: &[&Deployed<'_>],
) -> Diagnostic {
    let moves = list(shifts.iter().map(|(deployed, new)| format!("{} is now {new}", deployed.old)));
    let local = counted.below(counted.enclosing().count() - 1);
    let mut why = "Each object keeps its index and gets another's arguments.".to_owned();
    if !lost.is_empty() {
        why += &format!(" {} would be destroyed.", list(lost.iter().map(|deployed| &deployed.old)));
    }
    let message = Diagnostic::new(Code::MissingMove, format!("the list behind {counted} has shifted: {moves}"))
        .caused_by("shifted")
        .why(why + " No moved block can shift indexes that are declared.")
        .next(format!(
            "Take this edit back, run `tfmigrate for-each {local}` in that module, and edit the list after that."
        ));
    with_place(message, diff.new.top, counted, "")
}
