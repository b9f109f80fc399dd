//! `missing-move`, `destroys` and `not-compared`, in words. One block gets one message, however many instances it has.

use std::collections::{BTreeMap, BTreeSet};

use super::blocks::Remedy;
use super::lookup::{Lookup, location};
use super::losses::{Gap, Loss, Trial};
use super::shifts::Shift;
use super::versions::Versions;
use crate::addr::{Address, Relocation};
use crate::diagnostic::{Code, Diagnostic, Severity, count, list, shell_word};
use crate::model::{FolderId, Node, Project};

const REPLACES: &str = "The engine would destroy the object and create another, and would not call that an error.";
const LEFT_OUT: &str =
    "The change moves this object under another call only. A variable decides whether this call exists. If it does:";

fn with_place(message: Diagnostic, top: Node<'_>, address: &Address, label: &str) -> Diagnostic {
    let Some(at) = location(top, address) else {
        return if message.labels.is_empty() { message.in_file(&top.module().dir) } else { message };
    };
    let is_shown = message.labels.iter().any(|(other, _)| other.span == at.span && other.source.text == at.source.text);
    if is_shown { message } else { message.label(at, label) }
}

fn with_both(
    message: Diagnostic,
    (before, old): (Node<'_>, &Address),
    (after, new): (Node<'_>, &Address),
) -> Diagnostic {
    with_place(with_place(message, after, new, ""), before, old, "in the base")
}

/// A move that `--fix` would write. `command` is how to have that done.
pub fn mendable(versions: &Versions, remedy: &Remedy, command: &str) -> Diagnostic {
    let (folder, relocation) = &remedy.statement;
    let (from, to) = (relocation.from.inside(&remedy.home), relocation.to.inside(&remedy.home));
    let (before, after) = (versions.older(remedy.root), versions.after.top(remedy.root));
    let message = Diagnostic::new(Code::MissingMove, format!("{from} has become {to}, and no moved block says so"))
        .why(REPLACES)
        .next(format!("Run {command}, or {}", add_block(&versions.after, *folder, relocation)));
    let depth = from.enclosing().count();
    let old = remedy.saves.enclosing().find(|it| it.enclosing().count() <= depth).unwrap_or_default();
    with_both(message, (before, &old), (after, &to))
}

fn add_block(project: &Project, folder: FolderId, relocation: &Relocation) -> String {
    let place = match project.show_folder(folder).as_str() {
        "." => "the current folder".to_owned(),
        dir => dir.to_owned(),
    };
    format!("add this block to {place}:\nmoved {{\n  from = {}\n  to   = {}\n}}", relocation.from, relocation.to)
}

pub fn shifted(trial: &Trial<'_>, shifts: &[Shift]) -> Vec<Diagnostic> {
    let mut by_block: BTreeMap<&Address, Vec<&Shift>> = BTreeMap::new();
    for shift in shifts {
        by_block.entry(&shift.counted).or_default().push(shift);
    }
    let mut found = Vec::new();
    for (counted, shifts) in by_block {
        let moves = list(shifts.iter().map(|shift| format!("{} is now {}", shift.old, shift.new)));
        let local = counted.below(counted.enclosing().count() - 1);
        let message = Diagnostic::new(Code::MissingMove, format!("the list behind {counted} has shifted: {moves}"))
            .why("Each object keeps its index and gets another's arguments. No moved block can shift indexes that are declared.")
            .next(format!("Take this edit back, run `tfmigrate for-each {local}` in that module, and edit the list after that."));
        found.push(with_place(message, trial.after, counted, ""));
    }
    found
}

/// The losses that no block has been found for.
pub fn unmended(versions: &Versions, trial: &Trial<'_>) -> Vec<Diagnostic> {
    let mut lookup = Lookup::default();
    let mut moved: BTreeMap<Address, Vec<(&Loss, &[Address])>> = BTreeMap::new();
    let mut destroyed: BTreeMap<Address, BTreeMap<Address, Vec<&Address>>> = BTreeMap::new();
    for loss in trial.losses.iter().filter(|loss| versions.covers(trial.before, &loss.old)) {
        let candidates = loss.successor.candidates();
        if candidates.is_empty() {
            let gone = outermost_gone(&mut lookup, trial.after, loss);
            destroyed.entry(gone.without_keys()).or_default().entry(gone).or_default().push(&loss.old);
        } else {
            moved.entry(loss.old.without_keys()).or_default().push((loss, candidates));
        }
    }
    let moved = moved.into_values().map(|losses| unsure(trial, &losses));
    moved.chain(destroyed.iter().map(|(block, gone)| destroys(trial, block, gone))).collect()
}

/// The call that has gone with the object, or else the object itself.
fn outermost_gone<'p>(lookup: &mut Lookup<'p>, after: Node<'p>, loss: &Loss) -> Address {
    if loss.old != loss.landing {
        return loss.old.clone();
    }
    let gone = loss.old.enclosing().filter(|around| lookup.standing(after, around).is_absent());
    gone.last().unwrap_or_else(|| loss.old.clone())
}

fn unsure(trial: &Trial<'_>, losses: &[(&Loss, &[Address])]) -> Diagnostic {
    let (loss, candidates) = losses[0];
    let names: Vec<String> = candidates.iter().take(5).map(Address::to_string).collect();
    let mut summary = format!("{} is gone, and may have become {}", loss.old, names.join(" or "));
    if losses.len() > 1 {
        summary += &format!("; likewise {}", list(losses[1..].iter().map(|(loss, _)| &loss.old)));
    }
    let advice = how_to_move(trial.after, &Relocation { from: loss.landing.clone(), to: candidates[0].clone() });
    let mut message = Diagnostic::new(Code::MissingMove, summary).why(REPLACES).next(format!(
        "If the object is meant to go, put `# tfmigrate:ignore missing-move` above the new block. {advice}"
    ));
    if losses.iter().all(|(loss, _)| loss.is_left_out) {
        message.severity = Severity::Warning;
        message.why = format!("{LEFT_OUT} {REPLACES}");
    }
    with_both(message, (trial.before, &loss.old), (trial.after, &candidates[0]))
}

fn how_to_move(top: Node<'_>, relocation: &Relocation) -> String {
    let Relocation { from, to } = relocation;
    let is_open = from.has_unknown_key() || to.has_unknown_key();
    match (top.target().has_moved_blocks(), is_open) {
        (true, true) => "Otherwise write a moved block for each key. Variables decide them.".to_owned(),
        (true, false) => format!("If it is {to}, {}", add_block(top.project, top.folder_id(), relocation)),
        (false, true) => {
            format!("{} has no moved blocks, so otherwise run `terraform state mv` for each key.", top.target())
        }
        (false, false) => {
            let [from, to] = [from, to].map(|end| shell_word(&end.to_string()));
            let root = top.project.paths.name(&top.module().dir);
            format!(
                "{} has no moved blocks, so otherwise run `terraform state mv {from} {to}` in each workspace of {root}.",
                top.target()
            )
        }
    }
}

/// `gone` holds instances of `block`, each with the objects in it.
fn destroys(trial: &Trial<'_>, block: &Address, gone: &BTreeMap<Address, Vec<&Address>>) -> Diagnostic {
    let inside: BTreeSet<&Address> =
        gone.iter().flat_map(|(gone, objects)| objects.iter().copied().filter(move |it| *it != gone)).collect();
    let mut why = "Nothing takes its place, and no removed block says that this is meant.".to_owned();
    if !inside.is_empty() {
        why += &format!(" It holds {}: {}.", count(inside.len(), "object"), list(&inside));
    }
    let is_declared = trial.after.declaring(block).is_some();
    let next = match is_declared {
        true => "If it is meant, put `# tfmigrate:ignore destroys` above the block.",
        false => "If it has moved, add a moved block. If it is meant, a removed block says so.",
    };
    let message =
        Diagnostic::new(Code::Destroys, format!("{} would be destroyed", list(gone.keys()))).why(why).next(next);
    match is_declared {
        true => with_place(message, trial.after, block, ""),
        false => with_place(message, trial.before, block, "in the base"),
    }
}

pub fn not_compared(before: Node<'_>, after: Node<'_>, gap: &Gap) -> Diagnostic {
    let note = |summary| Diagnostic::new(Code::NotCompared, summary);
    let (message, block) = match gap {
        Gap::Keys(block) => {
            let message = note(format!("the keys of {block} were not compared"));
            (message.why("What decides them has changed, and only the engine knows its value."), block)
        }
        Gap::Module(block) => {
            let message = note(format!("the objects in {block} were not compared"));
            (
                message.why(
                    "Its module is not here in both versions: it is not downloaded, or has another source or version.",
                ),
                block,
            )
        }
        Gap::Setting(provider, setting) => {
            let message = note(format!("the {setting} of {provider} was edited, and was not compared"));
            return message.why("The files do not fix its value.").in_file(&after.module().dir);
        }
    };
    with_place(message, if after.declaring(block).is_some() { after } else { before }, block, "")
}
