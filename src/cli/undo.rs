//! `undo`.

use std::path::Path;

use super::variables::Variables;
use super::{Exit, Outcome, output};
use crate::diagnostic::count;
use crate::{apply, load};

pub fn undo(dir: &Path, variables: &Variables) -> Outcome {
    let paths = load::locate(dir)?;
    let undone = apply::undo(&paths.dir, &variables.engine_args())?;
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
