//! Runs the migrations in order and proves the result.
//!
//! A blocker found at any point refuses one module. Planning then starts again without it, so each unit is either
//! wholly in the plan or not at all, and what is written is exactly what was proved.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::advice::Audience;
use super::{Options, Plan, check};
use crate::model::Project;
use crate::refactor::options::{Migrations, Outcome};
use crate::rewrite::{Attempt, Refusal, Restrictions};

pub(super) fn plan(project: &Arc<Project>, migrations: &Migrations<'_>, options: &Options) -> Result<Plan> {
    let (plan, unmoved) = rayon::join(|| settle(migrations), || check::unmoved(project, options));
    let mut plan = plan?;
    if migrations.has_made_up_root() {
        plan.before = Arc::clone(project);
        plan.with_caller = Some(Arc::clone(&plan.after));
        let Plan { after, steps, changes, diagnostics, .. } = &mut plan;
        migrations.remove_made_up_root(project, Outcome { after, steps, changes, diagnostics });
    }
    if let Some(step) = plan.steps.iter().find(|step| !options.wants(step.migration)) {
        bail!(
            "leaving out {} would leave files half changed: \"{}\" is part of the same change",
            step.migration,
            step.title
        );
    }
    plan.diagnostics.extend(unmoved);
    plan.diagnostics.sort_by_key(|message| message.severity);
    Ok(plan)
}

/// Tries the migrations until nothing stops them. A module whose rewrite fails the proof first gets a cautious try.
fn settle(migrations: &Migrations<'_>) -> Result<Plan> {
    let project = &migrations.project;
    let audience = if migrations.has_made_up_root() { Audience::Publisher } else { Audience::Migrations };
    let mut restrictions = Restrictions::new(project);
    let mut cautious = BTreeSet::new();
    let mut blockers: Vec<Refusal> = Vec::new();
    loop {
        let mut attempt = Attempt::new(project, &restrictions);
        let (refusals, unproved) = match migrations.run(&mut attempt, &cautious) {
            Ok(()) => {
                let reasons = blockers.iter().map(|(_, blocker)| blocker);
                let plan = attempt.into_plan(
                    restrictions.problems.iter().chain(&restrictions.warnings).chain(reasons).cloned().collect(),
                    audience,
                );
                if plan.refused.is_empty() {
                    return Ok(Plan { refused: blockers, ..plan });
                }
                (plan.refused, BTreeSet::new())
            }
            Err(refusals) => (refusals, &attempt.unproved - &cautious),
        };
        let mut is_new = !unproved.is_empty();
        for (subject, blocker) in refusals.iter().filter(|(subject, _)| !unproved.contains(subject)) {
            is_new |= restrictions.refuse(*subject);
            blockers.push((*subject, blocker.clone()));
        }
        cautious.extend(unproved);
        if !is_new {
            bail!(
                "could not plan: {}",
                refusals.first().map_or("an edit could not be made", |(_, blocker)| &blocker.summary)
            );
        }
    }
}
