//! Writing a change set safely, undoing it, and recovering from a crash. `docs/safety.md` gives the protocol.

mod absorbed;
mod backup;
mod bounds;
mod check;
mod disk;
mod failure;
mod homes;
pub mod journal;
mod lock_list;
mod locks;
pub mod migration_files;
mod push;
mod receipt;
pub mod record;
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
pub use locks::TooManyStates;
pub use staged::Stage;
pub use undo::{Change, preview_undo, undo};
pub use write::{write, write_for};

use self::journal::Journal;
use crate::config::Format;

/// Whether an apply or an undo died part of the way through. Writes nothing.
pub fn interrupted(home: &Path) -> anyhow::Result<bool> {
    Ok(is_unfinished(home)? && !Journal::is_in_use(home))
}

/// Rolls back an interrupted apply or undo, and says what it restored.
pub fn recover(home: &Path, variables: &[OsString]) -> Result<Option<String>, Failure> {
    let was_killed_with_locks = lock_list::exists(&home.join(journal::FOLDER)) && !Journal::is_in_use(home);
    if !is_unfinished(home)? && !was_killed_with_locks {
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

/// Whether an apply on record found a call of this name in one of the files of `dir`, and left none there.
pub fn deleted_call(home: &Path, dir: &Path, name: &str) -> anyhow::Result<bool> {
    let has_call = |path: &Path, text: &Option<String>| {
        let text = text.as_deref().unwrap_or_default();
        let document = Format::of(path).parse(text);
        document.is_ok_and(|document| document.body.blocks_of("module").any(|block| block.label(0) == name))
    };
    for entry in Journal::entries_in(home)?.into_iter().filter(|entry| entry.status == journal::Status::Applied) {
        for file in Journal::peek(home, entry)?.files.iter().filter(|file| file.path.parent() == Some(dir)) {
            if has_call(&file.path, &file.before) && !has_call(&file.path, &file.after) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn is_unfinished(home: &Path) -> anyhow::Result<bool> {
    Ok(Journal::entries_in(home)?.iter().any(|entry| entry.is_unfinished()))
}
