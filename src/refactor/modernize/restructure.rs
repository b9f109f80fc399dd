//! The migrations that change the shape of a tree so that its providers can be lifted. Each is proved by itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Choices;
use crate::model::FolderId;
use crate::refactor::split_root;
use crate::refactor::unroll;
use crate::rewrite::{Attempt, Migration, Stopped};

pub(super) fn split_roots(attempt: &mut Attempt<'_>, choices: &Choices<'_>) -> Result<(), Stopped> {
    let before = Arc::clone(&attempt.project);
    let is_wanted = choices.split_root && choices.wants(Migration::LiftProvider);
    let Some((reserved, mut splits)) = is_wanted.then(|| split_root::reserve(&before)).flatten() else {
        return Ok(());
    };
    attempt.project = Arc::new(reserved);
    attempt.run(|draft| split_root::plan(draft, &mut splits))?;
    attempt.project = Arc::new(split_root::repoint(&attempt.project, &splits));
    attempt.prove_stage(&before, split_root::claim(&before, &splits))
}

/// Group by group, since calls can refer to each other. A new call can uncover another that is repeated inside it.
pub(super) fn unroll(
    attempt: &mut Attempt<'_>,
    choices: &Choices<'_>,
    cautious: &BTreeSet<FolderId>,
) -> Result<(), Stopped> {
    let mut has_more = choices.unroll && choices.wants(Migration::LiftProvider);
    while std::mem::take(&mut has_more) {
        let repeated = unroll::find(&attempt.project, attempt.restrictions, cautious);
        for group in unroll::groups(&attempt.project, repeated) {
            let before = Arc::clone(&attempt.project);
            let mut claim = None;
            attempt.run(|draft| claim = unroll::plan(draft, &group))?;
            if let Some(claim) = claim {
                attempt.prove_stage(&before, claim)?;
                has_more = true;
            }
        }
    }
    Ok(())
}
