//! `check`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::args::{OutputArgs, PlanArgs, PlanFormat, ProjectArgs};
use super::variables::Variables;
use super::{Exit, Outcome, migrate, output};
use crate::check::DataFiles;
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::model::Paths;
use crate::plan::{Plan, check};
use crate::report::Tense;
use crate::{apply, load};

#[derive(Args)]
#[command(mut_arg("dir", |dir| dir.help("A root, a module, or any folder above them [default: .]")))]
pub struct CheckArgs {
    /// Look for DIR in this folder
    #[arg(long, short = 'C', value_name = "FOLDER")]
    chdir: Option<PathBuf>,
    /// The commit to compare with. A branch means its merge base with HEAD
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    base: String,
    /// Write the missing moved blocks, where the pairing is sure
    #[arg(long)]
    fix: bool,
    /// With --fix, only show the blocks
    #[arg(long)]
    dry_run: bool,
    /// With --fix, first have the engine plan a copy, and require that it keeps each object that is moved
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    rehearsal: super::rehearse::RehearseArgs,
    /// Make every warning an error
    #[arg(long)]
    strict: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: PlanFormat,
    /// Exit 2 when --fix --dry-run has blocks to write
    #[arg(long)]
    detailed_exitcode: bool,
    /// In the text format, print only the findings and the summary
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    variables: Variables,
}

pub fn check(args: CheckArgs) -> Outcome {
    let paths = load::locate(&args.chdir.unwrap_or_default().join(args.project.dir()))?;
    let common = PlanArgs {
        project: args.project,
        verify: args.verify,
        rehearsal: args.rehearsal,
        variables: args.variables,
        ..PlanArgs::default()
    };
    let writes = args.fix && !args.dry_run;
    if writes {
        migrate::recover(&paths, &common.variables)?;
    }
    let index = load::base::index_of_hook(&paths);
    // Blocks are written to the working tree. They count for a commit only once they are staged.
    if writes && index.is_some() {
        let fixed = compare(paths.clone(), &common, &args.base, None, true, args.strict)?;
        if !fixed.changes.is_empty() {
            super::engine_checks::verify(&fixed, &common)?;
            apply::write_for(Some(super::undo::command_line()), paths.home(), &fixed.changes)?;
            let files = list(fixed.changes.files.iter().map(|file| paths.show(&file.path)));
            output::aside(|out| writeln!(out, "Wrote moved blocks to {files}. Stage them, and commit again."));
        }
    }
    let fixes = args.fix && !(writes && index.is_some());
    let plan = compare(paths.clone(), &common, &args.base, index.as_deref(), fixes, args.strict)?;
    super::engine_checks::verify(&plan, &common)?;
    let is_written = writes && !plan.changes.is_empty();
    if is_written {
        apply::write_for(Some(super::undo::command_line()), paths.home(), &plan.changes)?;
    }
    let output = OutputArgs { format: args.format, quiet: args.quiet, detailed_exitcode: args.detailed_exitcode };
    migrate::show(&plan, output, if is_written { Tense::Applied } else { Tense::Planned("") })?;
    let exit = if plan.blockers().next().is_some() {
        Exit::NeedsPerson
    } else if args.detailed_exitcode && !is_written && !plan.steps.is_empty() {
        Exit::Pending
    } else {
        Exit::Fine
    };
    // The process is about to end, and freeing thousands of files one by one would only delay that.
    std::mem::forget(plan);
    Ok(exit)
}

/// `index` is that of a commit hook, whose staged files then take the place of the working tree.
fn compare(
    paths: Paths,
    common: &PlanArgs,
    base: &str,
    index: Option<&Path>,
    fixes: bool,
    strict: bool,
) -> Result<Plan> {
    let options = common.options();
    let (change, revision) =
        rayon::join(|| load::base::read_change(paths.clone(), &options, index), || load::base::find(&paths, base));
    let (project, files) = change?;
    let base = load::base::read(&project, &options, base, revision?)?;
    // A unit with a remote source has no configuration here, and still has a state that can move.
    let has_units =
        |it: &crate::model::Project| it.foreign_units.iter().any(|unit| unit.dir.starts_with(&it.paths.dir));
    if !load::has_configuration(&base.project) && !has_units(&base.project) && !has_units(&project) {
        load::require_configuration(&project)?;
    }
    let mut notes = base.notes.clone();
    if apply::interrupted(project.paths.home())? {
        notes.push(interrupted(&project.paths));
    }
    let request = check::Request {
        base: base.name.clone(),
        files: DataFiles { before: &base.files, after: &files, have_changed: &|| base.has_other_data() },
        notes,
        fixes,
        is_strict: strict || project.settings.check.strict,
    };
    let mut plan = check::plan(&base.project, &project, request);
    common.rehearsal.rehearse_check(&mut plan, &base.project, strict || project.settings.check.strict)?;
    std::mem::forget((project, base));
    Ok(plan)
}

fn interrupted(paths: &Paths) -> Diagnostic {
    let message = Diagnostic::new(Code::NotCompared, "an earlier run of tfmigrate was interrupted")
        .in_file(paths.home())
        .why("Some files or states may be half-written, and were compared as they are.")
        .next(format!("Run {} to restore them, and then this again.", paths.command("undo")));
    Diagnostic { severity: Severity::Warning, ..message }
}
