//! `missing-move`: an address is gone, and it has a likely new one.
//!
//! Only a block that `--fix` would write is printed. Any other could destroy the object in some deployment.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::super::diff::{Diff, Loss};
use super::super::fix::Remedy;
use super::super::versions::Versions;
use super::{Cause, Defaults, Finding, with_place};
use crate::addr::Address;
use crate::diagnostic::{Code, Diagnostic, list, shell_word};
use crate::model::Node;

const WHY: &str = "The engine would destroy the object and create another, and would not call that an error.";
const MAX_CANDIDATES_SHOWN: usize = 5;

/// A move that `--fix` would write. `command` is how to have that done.
pub fn mendable(versions: &Versions<'_>, remedy: &Remedy, command: &str) -> Vec<Finding> {
    let (folder, relocation) = &remedy.statement;
    let (from, to) = (relocation.from.inside(&remedy.home), relocation.to.inside(&remedy.home));
    let (before, after) = (versions.older(remedy.root), versions.after.top(remedy.root));
    let place = match versions.after.show_folder(*folder).as_str() {
        "." => "the current folder".to_owned(),
        dir => dir.to_owned(),
    };
    let block = format!("moved {{\n  from = {}\n  to   = {}\n}}", relocation.from, relocation.to);
    let to = crate::model::Moves::of(after).route(&to).0;
    let message = Diagnostic::new(Code::MissingMove, format!("{from} has become {to}, and no moved block says so"))
        .why(WHY)
        .next(format!("Run {command}, or add this block to {place}:\n{block}"));
    let depth = from.enclosing().count();
    let old = remedy.saves.enclosing().find(|it| it.enclosing().count() <= depth).unwrap_or_default();
    let message = with_place(with_place(message, after, &to, ""), before, &old, "in the base");
    let in_root = |&root| {
        let top = versions.after.top(root);
        let is_elsewhere = !versions.is_module_alone(root) && top.module().dir != top.project.paths.cwd;
        let deployment = is_elsewhere.then(|| top.project.show_folder(top.folder_id()));
        let defaults = if remedy.is_for_unset_variables { Defaults::TheySwitchItOff } else { Defaults::Nothing };
        Finding { deployment, defaults, cause: Cause::NewAddress, ..Finding::new(root, message.clone()) }
    };
    remedy.roots.iter().map(in_root).collect()
}

/// One finding for each block, however many instances it has.
pub fn find(diff: &Diff<'_, '_>, explained: &FxHashSet<Address>) -> Vec<Finding> {
    let mut by_block: BTreeMap<Address, Vec<&Loss<'_>>> = BTreeMap::new();
    for loss in diff.losses.iter().filter(|loss| !loss.successor.candidates().is_empty()) {
        if diff.reports(&loss.deployed) && !explained.contains(&loss.deployed.old) {
            by_block.entry(loss.deployed.old.without_keys()).or_default().push(loss);
        }
    }
    by_block.into_values().map(|losses| unsure(diff, &losses)).collect()
}

fn unsure<'p>(diff: &Diff<'_, 'p>, losses: &[&Loss<'p>]) -> Finding {
    let (loss, old) = (losses[0], &losses[0].deployed.old);
    let candidates = loss.successor.candidates();
    let names: Vec<String> = candidates.iter().take(MAX_CANDIDATES_SHOWN).map(Address::to_string).collect();
    let mut summary = format!("{old} is gone, and may have become {}", names.join(" or "));
    if losses.len() > 1 {
        summary += &format!("; likewise {}", list(losses[1..].iter().map(|loss| &loss.deployed.old)));
    }
    let advice = how_to_move(diff.new.top, &loss.landing, candidates);
    let local = old.below(old.enclosing().count() - 1).without_keys();
    let message = Diagnostic::new(Code::MissingMove, summary).caused_by(local.to_string()).why(WHY).next(format!(
        "{advice} If the object is meant to go, put `# tfmigrate:ignore missing-move` above the new block."
    ));
    let message = with_place(with_place(message, diff.new.top, &candidates[0], ""), diff.old.top, old, "in the base");
    diff.finding(&loss.deployed, message).because_of(Cause::NewAddress)
}

fn how_to_move(top: Node<'_>, from: &Address, candidates: &[Address]) -> String {
    let is_open = from.has_unknown_key() || candidates[0].has_unknown_key();
    match (top.target().has_moved_blocks(), is_open, candidates) {
        (true, true, _) => "Write a moved block for each key. Variables decide them.".to_owned(),
        (true, false, _) => "If it has, write a moved block, and see that it is right in every deployment.".to_owned(),
        (false, false, [to]) => {
            let [from, to] = [from, to].map(|end| shell_word(&end.to_string()));
            let root = top.project.paths.name(&top.module().dir);
            let engine = top.target();
            format!(
                "{engine} has no moved blocks, so run `terraform state mv {from} {to}` in each workspace of {root}."
            )
        }
        (false, ..) => format!("{} has no moved blocks, so run `terraform state mv` for each object.", top.target()),
    }
}
