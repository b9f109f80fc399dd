//! Reads what the engine planned for the new files against what the plan claims.

use super::attempt::Seen;
use super::run::EngineError;
use super::states;
use super::subjects::{Root, Subject};
use crate::addr::{Address, Mode, Target};
use crate::check::{self, Worth};
use crate::config::{Ignores, Merged};
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::engine::changes::{Changes, Pending};
use crate::plan::Plan;
use crate::source::Location;

/// How an engine refuses a part of the language that came after it.
const TOO_OLD: &[&str] = &["Reserved argument name", "Resource type mismatch", "Unsupported block type"];

pub enum Verdict {
    /// With what the engine objects to.
    Rehearsed(Vec<Diagnostic>),
    NotRehearsed(String),
}

pub fn of(plan: &Plan, subject: &Subject<'_>, engine: Target, seen: &[Seen]) -> Verdict {
    let mut objections = Vec::new();
    for (root, seen) in subject.roots.iter().zip(seen) {
        if plan.check.is_some() {
            match &seen.after {
                Ok(after) => objections.extend(losses(plan, root, engine, seen, after)),
                Err(error) => {
                    return Verdict::NotRehearsed(format!("{engine} cannot plan the new files on stand-ins: {error}"));
                }
            }
            continue;
        }
        let Some(words) = objection(plan, root, seen) else { continue };
        if let Some(reason) = doubt(plan, root, engine, seen) {
            return Verdict::NotRehearsed(reason);
        }
        let blocker = Diagnostic::new(Code::Rehearsal, format!("in the rehearsal of {}, {engine} {words}", root.name()))
            .in_file(&root.before.top.module().dir)
            .why("The proof found no change, so this is a fault in tfmigrate or in its stand-in providers. Nothing was written.")
            .next("Please report it. If the engine's words do not hold for your real providers, run this again with --rehearse never.");
        objections.push(blocker);
    }
    Verdict::Rehearsed(objections)
}

/// What the engine does that the plan does not claim.
fn objection(plan: &Plan, root: &Root<'_>, seen: &Seen) -> Option<String> {
    let after = match &seen.after {
        Ok(after) => after,
        Err(error) => return Some(format!("refuses the new files: {error}")),
    };
    let top = root.before.top;
    let is_claimed = |it: &Pending| {
        it.action == "forget" && it.recorded.parse().is_ok_and(|it| plan.claim.forgets(top.root_id, &it))
    };
    let objects = seen.before.added_in(after).into_iter().filter(|it| !is_claimed(it));
    let mut changes: Vec<String> = objects.map(|it| format!("{} {}", it.action, it.address)).collect();
    let changed_outputs = seen.before.outputs_changed_in(after, |name| {
        let renamed = plan.claim.outputs.iter().find(|it| it.folder == top.folder_id() && it.from == name);
        let has_left = plan.transfer.is_some() && root.after.top.module().output(name).is_none();
        (!has_left).then(|| renamed.map_or(name, |it| it.to.as_str()))
    });
    changes.extend(changed_outputs.into_iter().map(|name| format!("change output.{name}")));
    (!changes.is_empty()).then(|| seen.variables.hidden_in(&format!("plans to {}", list(changes))))
}

/// Why the engine's objection says nothing of the real deployment.
fn doubt(plan: &Plan, root: &Root<'_>, engine: Target, seen: &Seen) -> Option<String> {
    let target = root.after.top.target();
    let is_other_engine = engine < target || engine.flavor() != target.flavor();
    let is_too_old = |error: &EngineError| TOO_OLD.iter().any(|words| error.summary.starts_with(words));
    let moves_in_state =
        plan.claim.moves.iter().any(|(_, it)| it.from.resource.as_ref().is_none_or(|it| it.mode == Mode::Managed))
            || plan.changes.states.iter().any(|it| !it.patch.moved.is_empty());
    if is_other_engine && seen.after.as_ref().is_err_and(is_too_old) {
        Some(format!("the change is written for {target}, which {engine} cannot read"))
    } else if seen.after.is_err() {
        None
    } else if plan.claim.cases.iter().any(|case| !case.assumptions.is_empty())
        && !states::has_all(root.before.state, &seen.state)
    {
        Some("the new keys rest on real values, and the rehearsal has made-up ones".into())
    } else if moves_in_state && plan.transfer.is_none() && !states::has_all(root.before.state, &seen.state) {
        Some("the moves are made in a state that does not have the objects that the rehearsal made".into())
    } else {
        None
    }
}

/// For `check`: what the engine destroys, and what it replaces at a loss, where the files alone did not show that.
fn losses(plan: &Plan, root: &Root<'_>, engine: Target, seen: &Seen, after: &Changes) -> Vec<Diagnostic> {
    let top = root.after.top;
    let mut ignores = Ignores::default();
    let mut findings = Vec::new();
    for pending in seen.before.added_in(after).into_iter().filter(|pending| pending.destroys) {
        let Ok(address) = pending.address.parse::<Address>() else { continue };
        let Some(resource) = &address.resource else { continue };
        let (code, verb) =
            if pending.action == "delete" { (Code::Destroys, "destroys") } else { (Code::Replaces, "replaces") };
        let worth = Worth::of_type(top.project, &resource.kind);
        let least = if code == Code::Destroys { Worth::Harmless } else { Worth::Other };
        let is_meant = top.removal_of(&address).is_some() || check::accepts(top, &mut ignores, code, &address);
        // The files alone show every block that is gone.
        let declared = top.find(&address.module.path()).and_then(|node| node.module().resource(resource));
        let Some(declared) = declared.filter(|_| worth > least && !is_meant) else { continue };
        let is_at_it = |found: &&Diagnostic| found.labels.iter().any(|(at, _)| is_in(declared, at));
        if plan.diagnostics.iter().filter(is_at_it).any(|found| found.code != Code::NotCompared) {
            continue;
        }
        let block = address.without_keys();
        let finding =
            Diagnostic::new(code, format!("in the rehearsal of {}, {engine} {verb} an object of {block}", root.name()))
                .at(declared.location())
                .why(
                    format!(
                        "The engine deployed the base on stand-in providers, and then planned the change. {}",
                        worth.explained()
                    )
                    .trim_end(),
                )
                .next(format!("If it is meant, write `# tfmigrate:ignore {}` above the block.", code.id()));
        findings.push(Diagnostic {
            severity: if worth.is_precious() { Severity::Error } else { Severity::Warning },
            ..finding
        });
    }
    findings.dedup_by(|a, b| a.summary == b.summary);
    findings
}

fn is_in(block: &Merged, at: &Location) -> bool {
    block.parts().iter().any(|part| part.file.source.path == at.source.path && part.span.contains(at.span))
}
