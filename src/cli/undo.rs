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
        for file in &undone.files {
            writeln!(out, "Restored {}", paths.show(file))?;
        }
        for state in &undone.states {
            writeln!(out, "Restored {state}")?;
        }
        for note in &undone.notes {
            writeln!(out, "{note}")?;
        }
        writeln!(
            out,
            "Undid the last apply: {}, {}.",
            count(undone.files.len(), "file"),
            count(undone.states.len(), "state")
        )
    })?;
    Ok(Exit::Fine)
}
