//! Runs the migrations in order and proves the result. Planning is pure: `plan`, `--dry-run` and `apply` share it.
//!
//! A blocker found at any point refuses one module. Planning then starts again without it, so each unit is either
//! wholly in the plan or not at all, and what is written is exactly what was proved.

mod advice;
mod attempt;
pub mod check;
pub mod messages;
mod options;
mod published;
mod refactoring;
mod rehearsed;
mod removal;
pub mod undo;
mod upgrade;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};

use self::advice::Audience;
pub use self::options::Options;
pub use self::rehearsed::Rehearsed;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Project};
use crate::proof::Claim;
use crate::refactor::modernize;
use crate::rewrite::change::ChangeSet;
use crate::rewrite::{Attempt, Gate, Refusal, Step, Stopped};

pub struct Plan {
    pub before: Arc<Project>,
    /// The project with the plan's edits made.
    pub after: Arc<Project>,
    /// Root by root, in the order that they are made.
    pub steps: Vec<Step>,
    /// Blockers, then warnings, then notes.
    pub diagnostics: Vec<Diagnostic>,
    /// The modules that blockers took out of the plan.
    pub refused: Vec<Refusal>,
    pub changes: ChangeSet,
    /// How many resources the prover found to be the same.
    pub checked: usize,
    /// How many it could not compare.
    pub unchecked: usize,
    /// Literal text that was moved and must not be shown.
    pub secrets: Vec<String>,
    /// Set under `--remove`.
    pub removal: Option<removal::Removal>,
    /// Set under `check`.
    pub check: Option<check::Checked>,
    /// Set under `--to-root`.
    pub transfer: Option<crate::proof::Transfer>,
    /// What a refactoring or a removal says that it changes.
    pub claim: Claim,
    /// Set under `--as-module`: `after`, with the caller that was made up for the module.
    pub with_caller: Option<Arc<Project>>,
    /// Set once the engine has been asked to rehearse it.
    pub rehearsal: Option<Rehearsed>,
    /// It is for one of the commands that reshape a module, and not for `plan` or `apply`.
    pub is_refactoring: bool,
}

impl Plan {
    pub fn blockers(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_blocker())
    }
}

pub fn plan(project: &Arc<Project>, options: &Options) -> Result<Plan> {
    if let Some(refactoring) = &options.refactoring {
        return refactoring::plan(project, refactoring);
    }
    if let Some(request) = &options.removal {
        return removal::plan(project, request);
    }
    let choices = options.choices();
    choices.check(project)?;
    let migrations = || match options.as_module {
        true => published::plan(project, options),
        false => settle(project, Audience::Lift, |attempt, cautious| modernize::run(attempt, &choices, cautious)),
    };
    let (plan, unmoved) = rayon::join(migrations, || check::unmoved(project, options));
    let mut plan = plan?;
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

/// Tries `run` until nothing stops it. Its second argument holds the modules whose first rewrite failed the proof.
fn settle(
    project: &Arc<Project>,
    audience: Audience,
    run: impl Fn(&mut Attempt<'_>, &BTreeSet<FolderId>) -> Result<(), Stopped>,
) -> Result<Plan> {
    let mut gate = Gate::new(project);
    let mut cautious = BTreeSet::new();
    let mut blockers: Vec<Refusal> = Vec::new();
    loop {
        let mut attempt = Attempt::new(project, &gate);
        let refusals = match run(&mut attempt, &cautious) {
            Ok(()) => {
                let reasons = blockers.iter().map(|(_, blocker)| blocker);
                let plan = attempt.into_plan(gate.problems.iter().chain(reasons).cloned().collect(), audience);
                if plan.refused.is_empty() {
                    return Ok(Plan { refused: blockers, ..plan });
                }
                plan.refused
            }
            Err(refusals) => refusals,
        };
        let tried = cautious.clone();
        let mut is_new = false;
        for (subject, blocker) in &refusals {
            if blocker.code == Code::Proof && !tried.contains(subject) {
                is_new |= cautious.insert(*subject);
            } else {
                is_new |= gate.refuse(*subject);
                blockers.push((*subject, blocker.clone()));
            }
        }
        if !is_new {
            bail!(
                "could not plan: {}",
                refusals.first().map_or("an edit could not be made", |(_, blocker)| &blocker.summary)
            );
        }
    }
}
