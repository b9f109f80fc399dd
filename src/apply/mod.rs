//! Writing a change set safely, undoing it, and recovering from a crash. `docs/safety.md` gives the protocol.

mod backup;
mod bounds;
mod check;
mod disk;
mod failure;
mod homes;
mod journal;
mod locks;
mod push;
mod record;
mod remote;
mod rollback;
mod staged;
#[cfg(test)]
mod tests;
mod transaction;
mod undo;
mod write;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Context;

pub use failure::Failure;
pub use staged::Stage;
pub use undo::undo;
pub use write::write;

use journal::Journal;

/// Whether an apply or an undo died part of the way through. Writes nothing.
pub fn interrupted(home: &Path) -> anyhow::Result<bool> {
    Ok(is_unfinished(home)? && !Journal::is_in_use(home))
}

/// Rolls back an interrupted apply or undo, and says what it restored.
pub fn recover(home: &Path, variables: &[OsString]) -> Result<Option<String>, Failure> {
    if !is_unfinished(home)? {
        return Ok(None);
    }
    let mut journal = Journal::open(home)?;
    journal.variables = variables.to_vec();
    rollback::recover(&journal)
}

/// Notes that the engine is about to run `what` in `root`, so that undo can say what it does not bring back.
pub fn record_engine_run(home: &Path, root: &Path, what: &str) -> anyhow::Result<()> {
    let root = dunce::canonicalize(root).with_context(|| format!("cannot open {}", root.display()))?;
    Journal::open(home)?.save_run(&root, what)
}

fn is_unfinished(home: &Path) -> anyhow::Result<bool> {
    Ok(Journal::entries_in(home)?.iter().any(|entry| entry.is_unfinished()))
}
