//! `undo`.

use std::path::PathBuf;

use clap::Args;

use super::variables::Variables;
use super::{Exit, Outcome, output};
use crate::apply::{self, Change};
use crate::diagnostic::{count, shell_word};
use crate::load;
use crate::plan::Options;

/// More files than this are counted.
const MAX_LISTED: usize = 20;

#[derive(Args)]
pub struct UndoArgs {
    /// The folder that was applied
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Say what would be reversed, and write nothing
    #[arg(long)]
    dry_run: bool,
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
    let UndoArgs { dir, dry_run, remote, backend_config, each_backend_config, no_other_states, variables } = args;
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
    let undone = if dry_run { apply::preview_undo(&paths.dir, &options)? } else { apply::undo(&paths.dir, &options)? };
    let [restore, delete, undo] =
        if dry_run { ["Would restore", "Would delete", "Would undo"] } else { ["Restored", "Deleted", "Undid"] };
    output::styled(|out| {
        for (change, file) in undone.files.iter().take(MAX_LISTED) {
            writeln!(out, "{} {}", if *change == Change::Deleted { delete } else { restore }, paths.show(file))?;
        }
        if undone.files.len() > MAX_LISTED {
            writeln!(out, "... and {} more", undone.files.len() - MAX_LISTED)?;
        }
        for state in &undone.states {
            writeln!(out, "{restore} {state}")?;
        }
        for note in &undone.notes {
            writeln!(out, "{note}")?;
        }
        let command = undone
            .command
            .as_ref()
            .map_or("the last apply".to_owned(), |it| format!("`{}`", it.replace(char::is_control, " ")));
        writeln!(
            out,
            "{undo} {command}: {}, {}.",
            count(undone.files.len(), "file"),
            count(undone.states.len(), "state")
        )
    })?;
    Ok(Exit::Fine)
}

/// The command of this process, for the journal. The value in a `NAME=VALUE` may be secret, and is left out.
pub fn command_line() -> String {
    let mut words = vec!["tfmigrate".to_owned()];
    for word in std::env::args_os().skip(1) {
        let word = word.to_string_lossy();
        let (flag, value) = word.split_at(word.find('=').filter(|_| word.starts_with('-')).map_or(0, |at| at + 1));
        words.push(format!(
            "{flag}{}",
            value.split_once('=').map_or_else(|| shell_word(value), |(name, _)| format!("{name}=..."))
        ));
    }
    words.join(" ")
}
