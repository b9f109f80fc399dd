//! `plan FILE...` and `apply FILE...`.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};

use super::args::{PlanArgs, PlanFormat};
use super::{Exit, Outcome, migrate, output};
use crate::apply::migration_files::Run;
use crate::apply::{self, Failure};
use crate::diagnostic::{count, shell_word};
use crate::load::migration_files::{self, Job, is_migration_file};
use crate::migration_file::Outcome::Idle;
use crate::{load, report};

const NOT_REHEARSED: &str = "Not rehearsed: a migration file has no old files to deploy, and this one skips the engine's \
    plan of the real state, so nothing was written. Have it planned, or run this again with --rehearse auto.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Plan,
    Apply,
}

pub fn are_given(args: &PlanArgs) -> bool {
    !args.more_files.is_empty() || is_migration_file(args.project.dir())
}

/// Beside a history of the other tool, `apply` with no argument is meant to run migration files, and not to edit modules.
pub fn refuse_history_mode(args: &PlanArgs) -> anyhow::Result<()> {
    let is_ours = args.given().iter().any(|flag| flag.name != "backend-config") || !args.removal.remove.is_empty();
    if args.project.dir.is_some() || is_ours {
        return Ok(());
    }
    let paths = load::locate(Path::new("."))?;
    let Some(history) = migration_files::settings(&paths)?.history else { return Ok(()) };
    bail!(
        "{}:{}: with this history, minamijoyo/tfmigrate's `apply` runs the migration files that it has not run. That \
         mode is not supported, so nothing was done. Name the files to run, or run `tfmigrate apply .` to migrate the \
         modules here.",
        paths.show(&history.source.path),
        history.line()
    )
}

/// Any failure exits 1, as with the other tool.
pub fn run(args: &PlanArgs, verb: Verb) -> Outcome {
    attempt(args, verb).map_err(|failure| Failure::Error(anyhow!("{failure}")))
}

fn attempt(args: &PlanArgs, verb: Verb) -> Outcome {
    let paths = load::locate(Path::new("."))?;
    let settings = migration_files::settings(&paths)?;
    let files: Vec<PathBuf> = files(args)?.iter().map(|file| migration_files::find(file, &settings)).collect();
    match verb {
        Verb::Apply => migrate::recover(&paths, &args.variables)?,
        Verb::Plan if apply::interrupted(paths.home())? => {
            return Err(anyhow!("an apply or undo was interrupted. Run `tfmigrate undo`, which rolls it back.").into());
        }
        Verb::Plan => {}
    }
    let options = args.options();
    let job = Job::load(&files, &paths, &options)?;
    let mut run = Run::new(&job, &paths, &options);
    let planned = run.plan(0..files.len())?;
    output::styled(|out| {
        for (file, outcomes) in job.files.iter().zip(&planned.outcomes) {
            if args.output.quiet && !outcomes.iter().any(|outcome| matches!(outcome, Idle(_))) {
                continue;
            }
            let states = [file.from, file.to].map(|position| &*job.states[position].state);
            report::render_migration_file(&file.parsed, states, outcomes, &paths, out)?;
        }
        Ok(())
    })?;
    for remark in run.check(&planned)? {
        say(&remark)?;
    }

    let changed = planned.changes.iter().filter(|change| !change.is_empty()).count();
    if changed == 0 {
        say("Nothing to do.")?;
        return Ok(Exit::Fine);
    }
    if args.rehearsal.is_required()? {
        if job.files.iter().any(skips_a_plan) {
            say(NOT_REHEARSED)?;
            return Ok(Exit::NeedsPerson);
        }
        say("In place of a rehearsal, the engine has planned the real state with the real providers.")?;
    }
    let states = count(changed, "state");
    if verb == Verb::Plan {
        let names: String = files.iter().map(|file| format!(" {}", shell_word(&file.to_string_lossy()))).collect();
        say(&format!("{states} to change. Run `tfmigrate apply{}{names}` to make these changes.", args.flags()))?;
        return Ok(if args.output.detailed_exitcode { Exit::Pending } else { Exit::Fine });
    }
    output::backups(&paths, &run.write(planned, &files)?);
    say(&format!("Changed {states}. Run `tfmigrate undo` to reverse it."))?;
    if settings.history.is_some() {
        say("warning: the history that .tfmigrate.hcl names does not record this run.")?;
    }
    Ok(Exit::Fine)
}

fn skips_a_plan(file: &migration_files::File) -> bool {
    let file = &file.parsed.file;
    file.from.skip_plan || file.to.as_ref().is_some_and(|side| side.skip_plan)
}

fn say(text: &str) -> Result<(), Failure> {
    output::styled(|out| writeln!(out, "{}", report::printable_lines(text)))
}

fn files(args: &PlanArgs) -> anyhow::Result<Vec<PathBuf>> {
    let files = [args.project.dir.as_slice(), &args.more_files].concat();
    if let Some(other) = files.iter().find(|file| !is_migration_file(file)) {
        bail!("{} is no migration file. Give one folder, or only .hcl and .json files", other.display());
    }
    let allowed = ["backend-config", "var", "var-file", "remote", "verify"];
    if let Some(flag) = args.given().iter().find(|flag| !allowed.contains(&flag.name)) {
        bail!("--{} does not go with migration files", flag.name);
    }
    if !args.removal.remove.is_empty() {
        bail!("--remove does not go with migration files");
    }
    if !matches!(args.output.format, PlanFormat::Text) {
        bail!("--format does not go with migration files");
    }
    Ok(files)
}
