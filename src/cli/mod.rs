//! Arguments and exit codes.

mod args;
mod check;
mod engine_checks;
mod manual;
mod migrate;
mod migration_files;
mod output;
mod providers;
mod refactor;
mod rehearse;
mod remove;
mod undo;
mod variables;

use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};
use self::migration_files::Verb;
use crate::apply::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Fine = 0,
    Error = 1,
    Pending = 2,
    NeedsPerson = 3,
}

type Outcome = Result<Exit, Failure>;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => crate::threads::run(|| run(cli.command))
            .map_err(Failure::Error)
            .and_then(|outcome| outcome)
            .unwrap_or_else(output::failure),
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() { Exit::Error } else { Exit::Fine }
        }
    };
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Plan(args) if migration_files::are_given(&args) => migration_files::run(&args, Verb::Plan),
        Command::Apply(args) if migration_files::are_given(&args.plan) => {
            migration_files::run(&args.plan, if args.dry_run { Verb::Plan } else { Verb::Apply })
        }
        Command::Plan(args) => migrate::plan(&args),
        Command::Apply(args) if args.dry_run => migrate::plan(&args.plan),
        Command::Apply(args) => {
            migration_files::refuse_history_mode(&args.plan)?;
            migrate::apply(&args)
        }
        Command::Undo(args) => undo::undo(args),
        Command::Mv(args) => refactor::mv(args),
        Command::Extract(args) => refactor::extract(args),
        Command::Inline(args) => refactor::inline(args),
        Command::ForEach(args) => refactor::for_each(args),
        Command::Prune(args) => refactor::prune(args),
        Command::Forget(args) => refactor::forget(args),
        Command::Upgrade(args) => refactor::upgrade(args),
        Command::Check(args) => check::check(args),
        Command::Validate { dir } => engine_checks::validate(&dir),
        Command::Providers(args) => providers::providers(&args),
        Command::Explain { id } => manual::explain(id.as_deref()),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
    }
}
