//! `check`.

use std::path::PathBuf;

use clap::Args;

use super::args::{OutputArgs, PlanArgs, PlanFormat, ProjectArgs};
use super::variables::Variables;
use super::{Exit, Outcome, migrate};
use crate::plan::check;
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
    /// Make it an error to destroy an object that no removed block names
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
    let common =
        PlanArgs { project: args.project, verify: args.verify, variables: args.variables, ..PlanArgs::default() };
    let writes = args.fix && !args.dry_run;
    if writes {
        migrate::recover(&paths, &common.variables)?;
    }
    let options = common.options();
    let mut project = load::load_even_if_empty(paths, &options)?;
    if options.state.is_none() && !options.remote {
        load::excuse_unreadable_states(&mut project);
    }
    let base = load::base::read(&project, &options, &args.base)?;
    if !load::has_configuration(&base.project) {
        load::require_configuration(&project)?;
    }
    let mut plan = check::plan(
        &base.project,
        &project,
        &check::Request { base: base.name, fixes: args.fix, is_strict: args.strict || project.settings.check.strict },
    );
    plan.diagnostics.extend(base.notes);
    super::engine_checks::verify(&plan, &common)?;
    let is_written = writes && !plan.changes.is_empty();
    if is_written {
        apply::write(project.paths.home(), &plan.changes)?;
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
    std::mem::forget((plan, project, base.project));
    Ok(exit)
}
