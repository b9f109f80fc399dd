//! `destroys`: an object is gone, with no successor and no `removed` block.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::super::diff::{Diff, Loss, Successor};
use super::super::stakes::Worth;
use super::{Cause, Finding, sentences, with_place};
use crate::addr::{Address, InstanceKey};
use crate::diagnostic::{Code, Diagnostic, Severity, count, list};

pub fn find(diff: &Diff<'_, '_>, explained: &FxHashSet<Address>) -> Vec<Finding> {
    let mut by_gone: BTreeMap<Address, Vec<(Worth, &Loss<'_>)>> = BTreeMap::new();
    for loss in diff.losses.iter().filter(|loss| loss.successor == Successor::None) {
        let old = &loss.deployed.old;
        let is_accepted = || [old, &loss.landing].iter().any(|address| diff.accepts(Code::Destroys, address));
        if diff.reports(&loss.deployed) && !explained.contains(old) && !is_accepted() {
            by_gone.entry(outermost_gone(diff, loss)).or_default().push((diff.worth(&loss.deployed), loss));
        }
    }
    by_gone.into_iter().map(|(gone, losses)| finding(diff, gone, losses)).collect()
}

/// The call that has gone with the object, or else the object itself.
fn outermost_gone<'p>(diff: &Diff<'_, 'p>, loss: &Loss<'p>) -> Address {
    let old = &loss.deployed.old;
    let gone = old.enclosing().filter(|around| diff.new.find(&diff.moves.follow(around)).is_absent());
    gone.last().filter(|_| *old == loss.landing).unwrap_or_else(|| old.clone())
}

fn finding<'p>(diff: &Diff<'_, 'p>, gone: Address, mut losses: Vec<(Worth, &Loss<'p>)>) -> Finding {
    losses.sort_by_key(|(worth, _)| std::cmp::Reverse(*worth));
    let (worth, worst) = losses[0];
    let mut inside: Vec<&Address> =
        losses.iter().map(|(_, loss)| &loss.deployed.old).filter(|it| **it != gone).collect();
    inside.extend(losses.iter().flat_map(|(_, loss)| &loss.deployed.inside));
    let mut what = worth.explained();
    if !inside.is_empty() {
        let of_first = what.replacen("It is", "The first is", 1).replacen("protects it", "protects the first", 1);
        what = sentences([&*format!("It holds {}: {}.", count(inside.len(), "object"), list(&inside)), &of_first]);
    }
    let is_declared = diff.new.top.declaring(&gone).is_some();
    let mut message = Diagnostic::new(Code::Destroys, "would be destroyed")
        .why(sentences(["Nothing takes its place, and no removed block says that this is meant.", &what]))
        .next(advice(diff, &gone, is_declared));
    message.severity = match worth {
        Worth::Harmless => Severity::Note,
        _ if worth.is_precious() => Severity::Error,
        _ => Severity::Warning,
    };
    message = match is_declared {
        true => with_place(message, diff.new.top, &gone, ""),
        false => with_place(message, diff.old.top, &gone, "in the base"),
    };
    // The instances of a call can hold different objects, and the message names them.
    if !inside.is_empty() || diff.old.top.declaring(&gone).is_none() {
        let name = gone.below(gone.enclosing().count() - 1);
        message = message.caused_by(name.to_string());
    }
    diff.finding(&worst.deployed, message).of(gone).because_of(Cause::Values)
}

fn advice(diff: &Diff<'_, '_>, gone: &Address, is_declared: bool) -> String {
    let depth = gone.enclosing().count() - 1;
    let mut local = gone.below(depth);
    if !is_declared || matches!(local.last_key(), Some(InstanceKey::Unknown(_))) {
        local = local.without_keys();
    }
    let home = diff.new.top.declaring(&Address::of_module(gone.module.clone())).filter(|_| depth > 0);
    let module = diff.new.top.find(&crate::addr::ModulePath(gone.module.path().0[..depth].to_vec()));
    let (module, named) = match module.filter(|node| !node.is_downloaded() && (depth == 0 || home.is_some())) {
        Some(module) => (module, local),
        None if gone.has_unknown_key() => (diff.new.top, gone.outermost()),
        None => (diff.new.top, gone.clone()),
    };
    let other_ways = if is_declared { "If it is meant" } else { "If it has moved, add a moved block. If it is meant" };
    let removed = if is_declared { "" } else { "add a removed block, or " };
    let folder = module.project.paths.name(&module.module().dir);
    format!("{other_ways}, {removed}put this line in any file of {folder}:\n# tfmigrate:ignore destroys {named}")
}
