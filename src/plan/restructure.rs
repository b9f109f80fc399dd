//! The migrations that change the shape of a tree so that its providers can be lifted. Each is proved by itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::attempt::{Attempt, Stopped};
use super::{split_proof, unroll_proof};
use crate::model::FolderId;
use crate::plan::Options;
use crate::refactor::split_root::{self, Split};
use crate::refactor::unroll;
use crate::rewrite::Migration;

/// Returns the splits that were made.
pub(super) fn split_roots(attempt: &mut Attempt<'_>, options: &Options) -> Result<Vec<Split>, Stopped> {
    let before = Arc::clone(&attempt.project);
    let is_wanted = options.split_root && options.wants(Migration::LiftProvider);
    let Some((reserved, mut splits)) = is_wanted.then(|| split_root::reserve(&before)).flatten() else {
        return Ok(Vec::new());
    };
    attempt.project = Arc::new(reserved);
    attempt.run(|draft| split_root::plan(draft, &mut splits))?;
    attempt.project = Arc::new(split_root::repoint(&attempt.project, &splits));
    split_proof::prove(&before, &attempt.project, &splits)?;
    Ok(splits)
}

/// One call at a time, since each can refer to the others. A new call can uncover another that is repeated inside it.
pub(super) fn unroll(
    attempt: &mut Attempt<'_>,
    options: &Options,
    cautious: &BTreeSet<FolderId>,
) -> Result<(), Stopped> {
    let mut has_more = options.unroll && options.wants(Migration::LiftProvider);
    while std::mem::take(&mut has_more) {
        for repeated in unroll::find(&attempt.project, attempt.gate, cautious) {
            let (before, mut names) = (Arc::clone(&attempt.project), None);
            attempt.run(|draft| names = unroll::plan(draft, &repeated))?;
            if let Some(names) = names {
                unroll_proof::prove(&before, &attempt.project, &repeated, &names)?;
                has_more = true;
            }
        }
    }
    Ok(())
}
