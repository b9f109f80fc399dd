//! The migrations of `plan` and `apply`, in their order.

mod restructure;
mod take_over;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{declare, lift, rebind, remote_state, sources, test_files, unquote, versions};
use crate::model::FolderId;
use crate::proof::{Claim, Orphans};
use crate::rewrite::{Attempt, Migration, Stopped};

/// Each field is the flag of its name.
pub struct Choices<'a> {
    pub only: &'a [Migration],
    pub skip: &'a [Migration],
    pub split_root: bool,
    pub unroll: bool,
    pub rebind: &'a [rebind::Choice],
}

impl Choices<'_> {
    pub fn wants(&self, migration: Migration) -> bool {
        (self.only.is_empty() || self.only.contains(&migration)) && !self.skip.contains(&migration)
    }

    /// Whether each choice names something that `project` has.
    pub fn check(&self, project: &crate::model::Project) -> anyhow::Result<()> {
        rebind::check_choices(project, self.rebind)
    }
}

/// `cautious` holds the modules whose first rewrite failed the proof.
pub fn run(attempt: &mut Attempt<'_>, choices: &Choices<'_>, cautious: &BTreeSet<FolderId>) -> Result<(), Stopped> {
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
        attempt.run(|draft| lift::plan(draft, cautious))?;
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
