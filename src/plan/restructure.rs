//! The migrations that change the shape of a tree so that its providers can be lifted. Each is proved by itself.

use std::sync::Arc;

use super::attempt::{Attempt, Stopped};
use super::split_proof;
use crate::migration::Migration;
use crate::migration::split_root::{self, Split};
use crate::options::Options;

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
