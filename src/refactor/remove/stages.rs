//! The stages of a removal. Each one that is ahead is a step, and only the edits that are due are made.

use std::sync::Arc;

use anyhow::Result;

use super::guards::{protected, unseen_states};
use super::progress::Progress;
use super::referrers::Referrers;
use super::scope::Scope;
use super::{Action, Request, Verb};
use crate::diagnostic::Diagnostic;
use crate::model::Project;
use crate::proof::{Claim, Orphans};
use crate::rewrite::attempt::{Attempt, Stopped, failure};
use crate::rewrite::change::StateChange;
use crate::rewrite::{Restrictions, Step};

pub struct Stages<'g> {
    /// The edits that are due.
    pub attempt: Attempt<'g>,
    pub claim: Claim,
    pub blockers: Vec<Diagnostic>,
    /// The engine's part, and the edits that wait for it.
    pub ahead: Vec<Step>,
    /// The states that must be as they were read when the edits are written.
    pub guarded: Vec<StateChange>,
    pub removal: Removal,
}

/// Where a removal stands once its plan's changes are made.
#[derive(Default)]
pub struct Removal {
    /// What the engine has still to do, in order.
    pub actions: Vec<Action>,
    /// How many of the plan's steps are still ahead. They are the last ones.
    pub ahead: usize,
    /// Whether a provider's schema could lift a blocker.
    pub wants_schemas: bool,
}

pub fn stages<'g>(project: &Arc<Project>, restrictions: &'g Restrictions, request: &Request) -> Result<Stages<'g>> {
    let refuse = |blockers, wants_schemas| Stages {
        attempt: Attempt::new(project, restrictions),
        claim: Claim::default(),
        blockers,
        ahead: Vec::new(),
        guarded: Vec::new(),
        removal: Removal { wants_schemas, ..Removal::default() },
    };
    if request.modules.is_empty() {
        return Ok(refuse(restrictions.problems.clone(), false));
    }
    let scope = match Scope::find(project, &request.modules) {
        // The call may be in the file that could not be read.
        Err(_) if !restrictions.problems.is_empty() => return Ok(refuse(restrictions.problems.clone(), false)),
        Err(_) if Scope::is_past(project, &request.modules) => return Ok(refuse(Vec::new(), false)),
        found => found?,
    };
    let mut blockers = scope.objections(restrictions);
    if !blockers.is_empty() {
        return Ok(refuse(blockers, false));
    }
    let (referrers, progress) = (Referrers::of(&scope, request), Progress::of(&scope, request));
    blockers.extend(referrers.blockers.iter().cloned().chain(progress.blockers));
    if progress.actions.iter().any(|action| action.verb == Verb::Destroy) {
        blockers.extend(referrers.indirect.iter().cloned().chain(protected(&scope)));
    }
    if !blockers.is_empty() {
        return Ok(refuse(blockers, referrers.wants_schemas));
    }
    Ok(detach_and_delete(Attempt::new(project, restrictions), &scope, &referrers, progress.actions, request)
        .unwrap_or_else(|blockers| refuse(blockers, false)))
}

fn detach_and_delete<'g>(
    mut attempt: Attempt<'g>,
    scope: &Scope<'_>,
    referrers: &Referrers,
    actions: Vec<Action>,
    request: &Request,
) -> Result<Stages<'g>, Vec<Diagnostic>> {
    let blockers = |stopped: Stopped| stopped.into_iter().map(|(_, blocker)| blocker).collect::<Vec<_>>();
    let claim = referrers.claim(scope, request);
    attempt.run(|draft| referrers.detach(scope, draft)).map_err(blockers)?;
    attempt.prove_stage(scope.project, claim.clone()).map_err(blockers)?;

    let detached = Arc::clone(&attempt.project);
    let scope = Scope::find(&detached, &request.modules).map_err(|error| vec![failure(error.to_string())])?;
    let referrers = Referrers::of(&scope, request);
    if !referrers.blockers.is_empty() || !referrers.is_detached() {
        return Err(vec![failure(format!("something would still refer to {}", scope.names()))]);
    }
    let unseen = unseen_states(&scope, request);
    let is_due = actions.is_empty() && unseen.is_empty();
    let mut later = Attempt::new(&detached, attempt.restrictions);
    let last = if is_due { &mut attempt } else { &mut later };
    last.run(|draft| referrers.delete(&scope, draft)).map_err(blockers)?;
    // Until the engine has done its part, the states still have what needs the modules' providers.
    let orphans = if is_due { Orphans::Kept } else { Orphans::Later };
    last.prove(&detached, &Claim { orphans, frozen: None, ..referrers.claim(&scope, request) }).map_err(blockers)?;

    let mut ahead: Vec<_> = actions.iter().map(|action| action.step(&detached, request)).collect();
    ahead.append(&mut later.steps);
    let mut guarded = Vec::new();
    if is_due {
        // An apply that lands between the reading and the writing could put objects back.
        let states = scope.tops().into_iter().flat_map(|top| &top.root().states);
        guarded.extend(states.map(|state| StateChange::rebound(state, Vec::new())));
        if let Some(last) = attempt.steps.iter_mut().max_by_key(|step| step.root).filter(|_| guarded.is_empty()) {
            let note = "No state was found, so there is nothing to destroy. If it is elsewhere, name it with --state.";
            last.details.push(note.to_owned());
        }
    }
    let removal = Removal { actions, ahead: ahead.len(), wants_schemas: false };
    Ok(Stages { attempt, claim, blockers: unseen, ahead, guarded, removal })
}
