//! The plan for a change that the engine has a part in: the edits that are due, and then the steps that are still ahead.

use std::sync::Arc;

use anyhow::Result;

use super::Plan;
use super::advice::Audience;
use crate::diagnostic::Diagnostic;
use crate::model::Project;
use crate::refactor::options::{Staged, Stages};
use crate::rewrite::Restrictions;

pub(super) fn plan(project: &Arc<Project>, staged: &Staged<'_>) -> Result<Plan> {
    let restrictions = Restrictions::new(project);
    let Stages { mut attempt, claim, mut blockers, ahead, guarded, removal } = staged.stages(project, &restrictions)?;
    blockers.append(&mut attempt.diagnostics);
    blockers.retain(Diagnostic::is_blocker);
    let mut plan = attempt.into_plan(blockers, Audience::Staged);
    plan.steps.extend(ahead);
    plan.changes.states.extend(guarded);
    Ok(Plan { removal: Some(removal), claim, ..plan })
}
