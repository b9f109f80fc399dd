//! `undo`.

use std::path::Path;

use super::{Exit, Outcome, migrate, output};
use crate::diagnostic::count;
use crate::{apply, load};

pub fn undo(dir: &Path) -> Outcome {
    let paths = load::locate(dir)?;
    migrate::recover(&paths)?;
    let undone = apply::undo(paths.home(), &paths.dir)?;
    output::styled(|out| {
        undone
            .files
            .iter()
            .map(|file| paths.show(file))
            .chain(undone.states.iter().cloned())
            .try_for_each(|name| writeln!(out, "Restored {name}"))?;
        undone.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        writeln!(
            out,
            "Undid the last apply: {}, {}.",
            count(undone.files.len(), "file"),
            count(undone.states.len(), "state")
        )
    })?;
    Ok(Exit::Fine)
}
