//! `undo`.

use std::path::PathBuf;

use clap::Args;

use super::variables::Variables;
use super::{Exit, Outcome, output};
use crate::diagnostic::count;
use crate::plan::Options;
use crate::{apply, load};

#[derive(Args)]
pub struct UndoArgs {
    /// The folder that was applied
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Read remote states through the engine, to see whether one has absorbed a moved block that would go
    #[arg(long)]
    remote: bool,
    /// Complete a partial backend, as the engine's -backend-config does
    #[arg(long, value_name = "FILE|NAME=VALUE")]
    backend_config: Vec<String>,
    /// Take each matching file as the backend configuration of one more state
    #[arg(long, value_name = "GLOB")]
    each_backend_config: Vec<String>,
    /// Confirm that no local state is on another machine, and that a partial backend has no other state
    #[arg(long)]
    no_other_states: bool,
    #[command(flatten)]
    variables: Variables,
}

pub fn undo(args: UndoArgs) -> Outcome {
    let UndoArgs { dir, remote, backend_config, each_backend_config, no_other_states, variables } = args;
    let paths = load::locate(&dir)?;
    let engine_variables = variables.engine_args();
    let options = Options {
        remote,
        backend_config,
        each_backend_config,
        no_other_states,
        engine_variables,
        ..Options::default()
    };
    let undone = apply::undo(&paths.dir, &options)?;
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
