//! The migrations of `plan` and `apply`, in their order.

mod restructure;
mod take_over;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::{as_module, declare, lift, rebind, remote_state, sources, test_files, unquote, versions};
use crate::diagnostic::Diagnostic;
use crate::model::{FolderId, Project};
use crate::proof::{Claim, Orphans};
use crate::rewrite::change::ChangeSet;
use crate::rewrite::{Attempt, Migration, Step, Stopped};

/// Each field is the flag of its name.
pub struct Choices<'a> {
    pub only: &'a [Migration],
    pub skip: &'a [Migration],
    pub split_root: bool,
    pub unroll: bool,
    pub as_module: bool,
    pub rebind: &'a [rebind::Choice],
}

impl Choices<'_> {
    pub fn wants(&self, migration: Migration) -> bool {
        (self.only.is_empty() || self.only.contains(&migration)) && !self.skip.contains(&migration)
    }
}

/// The migrations, ready to run on one project.
pub struct Migrations<'a> {
    /// The one to plan for. Under `--as-module` it has a made-up root that calls the module.
    pub project: Arc<Project>,
    choices: Choices<'a>,
    caller: Option<as_module::Caller>,
}

/// The parts of a finished plan that a made-up root can show in.
pub struct Outcome<'a> {
    pub after: &'a mut Arc<Project>,
    pub steps: &'a mut Vec<Step>,
    pub changes: &'a mut ChangeSet,
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

impl<'a> Migrations<'a> {
    /// Fails if a choice names something that `project` lacks.
    pub fn new(project: &Arc<Project>, choices: Choices<'a>) -> Result<Self> {
        rebind::check_choices(project, choices.rebind)?;
        if !choices.as_module {
            return Ok(Self { project: Arc::clone(project), choices, caller: None });
        }
        let (called, caller) = as_module::with_caller(as_module::published(project)?);
        Ok(Self { project: Arc::new(called), choices, caller: Some(caller) })
    }

    pub fn has_made_up_root(&self) -> bool {
        self.caller.is_some()
    }

    /// `cautious` holds the modules whose first rewrite failed the proof.
    pub fn run(&self, attempt: &mut Attempt<'_>, cautious: &BTreeSet<FolderId>) -> Result<(), Stopped> {
        let mut cautious = cautious.clone();
        cautious.extend(self.caller.iter().flat_map(|caller| caller.self_locating(&self.project)));
        run(attempt, &self.choices, &cautious)
    }

    /// Takes the made-up root out of a plan. `before` is the project as it was read.
    pub fn remove_made_up_root(&self, before: &Project, outcome: Outcome<'_>) {
        if let Some(caller) = &self.caller {
            caller.remove_from(before, outcome);
        }
    }
}

fn run(attempt: &mut Attempt<'_>, choices: &Choices<'_>, cautious: &BTreeSet<FolderId>) -> Result<(), Stopped> {
    let read = Arc::clone(&attempt.project);
    take_over::begin(attempt, &read)?;
    let original = Arc::clone(&attempt.project);
    restructure::split_roots(attempt, choices)?;
    let split = Arc::clone(&attempt.project);
    // These two say, in the target's terms, what the files meant all along.
    if [Migration::LiftProvider, Migration::DeclareAlias, Migration::RebindState].iter().any(|it| choices.wants(*it)) {
        attempt.run(sources::plan)?;
    }
    if choices.wants(Migration::RemoteState) {
        attempt.run(remote_state::plan)?;
    }
    attempt.prove_stage(&split, Claim { is_upgrade: true, ..Claim::default() })?;
    if choices.wants(Migration::LiftProvider) {
        attempt.run(rebind::reconnect)?;
    }
    restructure::unroll(attempt, choices, cautious)?;
    let baseline = Arc::clone(&attempt.project);
    if choices.wants(Migration::LiftProvider) {
        attempt.run(|draft| _ = lift::plan(draft, cautious))?;
    }
    if choices.wants(Migration::DeclareAlias) {
        attempt.run(declare::plan)?;
    }
    let changed = attempt.changed_roots();
    if choices.wants(Migration::LiftProvider) {
        attempt.run(|draft| rebind::recover(draft, choices.rebind))?;
        attempt.run(|draft| versions::plan(draft, |top| changed.contains(&top.root_id)))?;
    }
    if choices.wants(Migration::DeclareAlias) {
        attempt.run(|draft| declare::define_passed_names(draft, &changed))?;
    }
    if let Some(migration) =
        [Migration::LiftProvider, Migration::DeclareAlias].into_iter().find(|it| choices.wants(*it))
    {
        attempt.run(|draft| test_files::plan(draft, &original, migration))?;
    }
    if choices.wants(Migration::UnquoteReferences) {
        attempt.run(unquote::plan)?;
    }
    if choices.wants(Migration::RebindState) {
        attempt.run(|draft| rebind::plan(draft, &original, choices.rebind))?;
    }
    let orphans = if choices.wants(Migration::RebindState) { Orphans::KeptSince(original) } else { Orphans::Later };
    attempt.prove(&baseline, &Claim { orphans, ..Claim::default() })?;
    take_over::finish(attempt, &read)
}
