//! Reads what the engine planned for the new files against what the plan claims.

use anyhow::{Result, bail};

use super::attempt::Seen;
use super::subjects::{Root, Subject};
use super::{claimed, doubt, losses};
use crate::addr::Target;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::engine::changes::Pending;
use crate::plan::Plan;

pub struct Verdict {
    pub engine: Target,
    pub objections: Vec<Diagnostic>,
    /// The step is meant to change something, and the engine was not held to that part.
    pub has_claimed_changes: bool,
}

/// What the engine does that the plan does not claim.
pub struct Objection {
    /// As in "plans to delete a.b".
    pub words: String,
    pub objects: Vec<Pending>,
}

/// An error is the reason why what was seen says nothing of the real deployment.
pub fn of(plan: &Plan, subject: &Subject<'_>, engine: Target, seen: &[Seen]) -> Result<Verdict> {
    let has_claimed_changes =
        plan.removal.is_some() || plan.claim.provider_upgrade.is_some() || claimed::takes_a_release(plan);
    let mut verdict = Verdict { engine, objections: Vec::new(), has_claimed_changes };
    for (root, seen) in subject.roots.iter().zip(seen) {
        if plan.check.is_some() {
            verdict.objections.extend(losses::findings(plan, root, engine, seen)?);
            continue;
        }
        let Some(objection) = objection(plan, root, seen) else {
            verdict.has_claimed_changes |= seen.after.as_ref().is_ok_and(|it| !seen.before.added_in(it).is_empty());
            continue;
        };
        if let Some(reason) = doubt::about(plan, root, engine, seen, &objection) {
            bail!(reason);
        }
        let summary = format!("in the rehearsal of {}, {engine} {}", root.name(), objection.words);
        let blocker = Diagnostic::new(Code::Rehearsal, summary)
            .in_file(&root.before.top.module().dir)
            .why("The proof found no change, so this is a fault in tfmigrate or in its stand-in providers. Nothing was written.")
            .next("Please report it. If the engine's words do not hold for your real providers, run this again with --rehearse never.");
        verdict.objections.push(blocker);
    }
    Ok(verdict)
}

fn objection(plan: &Plan, root: &Root<'_>, seen: &Seen) -> Option<Objection> {
    let after = match &seen.after {
        Ok(after) => after,
        Err(error) => return Some(Objection { words: format!("refuses the new files: {error}"), objects: Vec::new() }),
    };
    let mut objects = seen.before.added_in(after);
    objects.retain(|pending| !claimed::is_claimed(plan, root, pending));
    let outputs = seen.before.outputs_changed_in(after, |name| claimed::output_name(plan, root, name));
    let mut changes: Vec<String> = objects.iter().map(|it| format!("{} {}", it.action, it.address)).collect();
    changes.extend(outputs.into_iter().map(|name| format!("change output.{name}")));
    if changes.is_empty() {
        return None;
    }
    Some(Objection { words: seen.variables.hidden_in(&format!("plans to {}", list(changes)), root.new_top()), objects })
}
