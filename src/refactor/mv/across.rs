//! Moves blocks to another module: up to the nearest module that is above both, and down from there.

use super::Pair;
use super::rename::Names;
use crate::addr::{Address, InstanceKey, ModulePath, Relocation};
use crate::model::{FolderId, Node, Symbol};
use crate::refactor::carry::repeated::{self, Direction};
use crate::refactor::carry::{self, Arrival, Departure};
use crate::refactor::lookup;
use crate::rewrite::names::Taken;
use crate::rewrite::{Job, Stop};

/// All of `pairs` are from the module at `from` to that at `to`.
pub(super) fn carry(job: &mut Job<'_>, from: &ModulePath, to: &ModulePath, pairs: &[Pair]) -> Result<(), Stop> {
    for Pair { from: call, .. } in pairs {
        if matches!(&call.symbol, Symbol::Call(name) if from.child(name).contains(to)) {
            return Err(Stop::Usage(format!("{call} cannot move into itself")));
        }
    }
    let project = job.project();
    let start = lookup::start(&project, job.folder)?;
    for path in [from, to] {
        for depth in shared_depth(from, to) + 1..=path.0.len() {
            carry::check_sole_caller(module_at(start, path, depth)?)?;
        }
    }
    carry_for_one_caller(job, from, to, pairs)
}

fn shared_depth(from: &ModulePath, to: &ModulePath) -> usize {
    from.0.iter().zip(&to.0).take_while(|(a, b)| a == b).count()
}

fn module_at<'p>(start: Node<'p>, path: &ModulePath, depth: usize) -> Result<Node<'p>, Stop> {
    lookup::module(start, &ModulePath(path.0[..depth].to_vec()))
}

/// As if the modules on the way had no other callers.
pub(super) fn carry_for_one_caller(
    job: &mut Job<'_>,
    from: &ModulePath,
    to: &ModulePath,
    pairs: &[Pair],
) -> Result<(), Stop> {
    let project = job.project();
    let start = lookup::start(&project, job.folder)?;
    let shared = shared_depth(from, to);
    let at = |path: &ModulePath, depth: usize| module_at(start, path, depth);
    let home = at(from, shared)?.folder_id();
    let ends = pairs.iter().filter_map(|pair| pair.from.address().zip(pair.to.address()));
    let moves: Vec<Relocation> =
        ends.map(|(from, to)| Relocation { from: from.below(shared), to: to.below(shared) }).collect();
    let one_call = match (&from.0[shared..], &to.0[shared..]) {
        ([call], []) => Some((call, Direction::Out)),
        ([], [call]) => Some((call, Direction::In)),
        _ => None,
    };
    let is_repeated =
        |call: &str| project.folder(home).module.call(call).is_some_and(|call| call.repetition().is_some());
    if let Some((call, direction)) = one_call.filter(|(call, _)| is_repeated(call)) {
        let names = pairs.iter().map(|pair| (pair.from.symbol.clone(), pair.to.symbol.clone())).collect();
        let keys = repeated::carry(job, home, call, direction, &names)?;
        job.moves.extend(moves.iter().flat_map(|it| keys.iter().map(|key| (home, of_instance(it, direction, key)))));
        return Ok(());
    }
    for path in [from, to] {
        for depth in shared + 1..=path.0.len() {
            carry::check_one_instance(at(path, depth)?)?;
        }
    }

    let mut symbols: Vec<Symbol> = pairs.iter().map(|pair| pair.from.symbol.clone()).collect();
    for depth in (shared..from.0.len()).rev() {
        let parent = at(from, depth)?.folder_id();
        let names = names_in(job, parent, &mut symbols, pairs);
        carry::out_of_module(job, &Departure { parent, call: &from.0[depth], replaces_call: false }, names)?;
    }
    for depth in shared..to.0.len() {
        let names = names_in(job, at(to, depth + 1)?.folder_id(), &mut symbols, pairs);
        carry::into_module(job, &Arrival { parent: at(to, depth)?.folder_id(), call: &to.0[depth] }, names)?;
    }
    job.moves.extend(moves.into_iter().map(|relocation| (home, relocation)));
    Ok(())
}

/// The key passes between the block and the call.
fn of_instance(whole: &Relocation, direction: Direction, key: &InstanceKey) -> Relocation {
    let of_block = |address: &Address| address.clone().with_last_key(Some(key.clone()));
    let of_call = |address: &Address| {
        let mut address = address.clone();
        address.module.0[0].1 = Some(key.clone());
        address
    };
    match direction {
        Direction::In => Relocation { from: of_block(&whole.from), to: of_call(&whole.to) },
        Direction::Out => Relocation { from: of_call(&whole.from), to: of_block(&whole.to) },
    }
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
