//! Moves blocks to another module: up to the nearest module that is above both, and down from there.

use super::Pair;
use super::rename::Names;
use crate::addr::{ModulePath, Relocation};
use crate::model::{FolderId, Symbol};
use crate::refactor::carry::{self, Arrival, Departure};
use crate::refactor::lookup;
use crate::rewrite::names::Taken;
use crate::rewrite::{Job, Stop};

/// All of `pairs` are from the module at `from` to that at `to`.
pub(super) fn carry(job: &mut Job<'_>, from: &ModulePath, to: &ModulePath, pairs: &[Pair]) -> Result<(), Stop> {
    let shared = from.0.iter().zip(&to.0).take_while(|(a, b)| a == b).count();
    for Pair { from: call, .. } in pairs {
        if matches!(&call.symbol, Symbol::Call(name) if from.child(name).contains(to)) {
            return Err(Stop::Usage(format!("{call} cannot move into itself")));
        }
    }
    let project = job.project();
    let start = lookup::start(&project, job.folder)?;
    let at = |path: &ModulePath, depth: usize| lookup::module(start, &ModulePath(path.0[..depth].to_vec()));
    for path in [from, to] {
        for depth in shared + 1..=path.0.len() {
            carry::check_sole_instance(at(path, depth)?)?;
        }
    }

    let mut symbols: Vec<Symbol> = pairs.iter().map(|pair| pair.from.symbol.clone()).collect();
    for depth in (shared..from.0.len()).rev() {
        let parent = at(from, depth)?.folder_id();
        let names = names_in(job, parent, &mut symbols, pairs);
        carry::up(job, &Departure { parent, call: &from.0[depth], replaces_call: false }, names)?;
    }
    for depth in shared..to.0.len() {
        let names = names_in(job, at(to, depth + 1)?.folder_id(), &mut symbols, pairs);
        carry::down(job, &Arrival { parent: at(to, depth)?.folder_id(), call: &to.0[depth] }, names)?;
    }

    let home = at(from, shared)?.folder_id();
    for (from, to) in pairs.iter().filter_map(|pair| pair.from.address().zip(pair.to.address())) {
        job.moves.push((home, Relocation { from: from.below(shared), to: to.below(shared) }));
    }
    Ok(())
}

/// The names that `symbols` get in the next module, which they then have. On the way, any free one will do.
fn names_in(job: &Job<'_>, folder: FolderId, symbols: &mut [Symbol], pairs: &[Pair]) -> Names {
    let mut taken = Taken::of(&job.project().folder(folder).module);
    let mut names = Names::new();
    for (symbol, pair) in symbols.iter_mut().zip(pairs) {
        let new = taken.claim(symbol, &[pair.to.symbol.name().to_owned()]);
        names.insert(std::mem::replace(symbol, new.clone()), new);
    }
    names
}
