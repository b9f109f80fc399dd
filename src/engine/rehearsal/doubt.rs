//! Where an objection of the engine comes from the stand-ins, and says nothing of the real deployment.

use super::attempt::Seen;
use super::run::EngineError;
use super::subjects::Root;
use super::verdict::Objection;
use super::{claimed, states};
use crate::addr::{Address, Mode, Target};
use crate::plan::Plan;

/// How an engine refuses a part of the language that came after it.
const TOO_OLD: &[&str] =
    &["Call to unknown function", "Reserved argument name", "Resource type mismatch", "Unsupported block type"];

/// How an engine refuses files whatever the values and the providers' schemas are.
const WHATEVER_THE_VALUES: &[&str] = &[
    "Ambiguous move",
    "Cycle",
    "Cyclic dependency",
    "Duplicate ",
    "Missing resource instance key",
    "Moved object still exists",
    "Provider configuration not present",
    "Reference to undeclared",
    "Unexpected resource instance key",
];

/// The reason why the root counts as not rehearsed. `None` if the objection stands.
pub fn about(plan: &Plan, root: &Root<'_>, engine: Target, seen: &Seen, objection: &Objection) -> Option<String> {
    let target = root.after.top.target();
    let is_other_engine = engine < target || engine.flavor() != target.flavor();
    let error = seen.after.as_ref().err();
    let says = |starts: &[&str]| error.is_some_and(|error| starts_with_any(error, starts));
    if (is_other_engine && says(TOO_OLD)) || !target.has_expressions() {
        return Some(format!("the change is written for {target}, which {engine} reads in another way"));
    }
    if says(WHATEVER_THE_VALUES) {
        return None;
    }
    if plan.claim.provider_upgrade.is_some() && !objection.objects.iter().any(|it| it.has_no_block) {
        Some("stand-ins cannot tell whether the old and the new form mean the same to the real provider".into())
    } else if claimed::takes_a_release(plan) && error.is_some() {
        Some(format!("the new release may need other inputs or files, since on stand-ins {engine} {}", objection.words))
    } else if plan.claim.frozen.is_some() {
        Some("the frozen values are those of the real state, and the rehearsal has made-up ones".into())
    } else if plan.claim.cases.iter().any(|case| !case.assumptions.is_empty()) {
        Some("the new keys rest on real values, and the rehearsal has made-up ones".into())
    } else if error.is_none() && moves_in_state(plan) && !states::has_all(root.before.state, &seen.state) {
        Some("the moves are made in a state that does not have the objects that the rehearsal made".into())
    } else {
        None
    }
}

fn starts_with_any(error: &EngineError, starts: &[&str]) -> bool {
    // Keys come from values.
    starts.iter().any(|start| error.summary.starts_with(start)) && error.summary != "Duplicate object key"
}

fn moves_in_state(plan: &Plan) -> bool {
    let moves_objects = |from: &Address| from.resource.as_ref().is_none_or(|it| it.mode == Mode::Managed);
    let has_moves = plan.claim.moves.iter().any(|(_, it)| moves_objects(&it.from))
        || plan.changes.states.iter().any(|it| !it.patch.moved.is_empty());
    has_moves && plan.transfer.is_none() && plan.claim.provider_upgrade.is_none()
}
