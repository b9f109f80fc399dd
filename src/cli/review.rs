//! `check`.

use std::path::PathBuf;

use clap::Args;

use super::args::PlanFormat;
use super::{Exit, Outcome, migrate};
use crate::addr::Target;
use crate::plan::{Options, check};
use crate::report::Tense;
use crate::{apply, load};

#[derive(Args)]
pub struct CheckArgs {
    /// A root, a module, or any folder above them
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The commit to compare with. A branch means its merge base with HEAD
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    base: String,
    /// Write the missing moved blocks, where the pairing is sure
    #[arg(long)]
    fix: bool,
    /// With --fix, only show the blocks
    #[arg(long)]
    dry_run: bool,
    /// Make it an error to destroy an object that no removed block names
    #[arg(long)]
    strict: bool,
    /// The engine whose rules apply [default: detected for each root]
    #[arg(long, value_name = "VERSION")]
    to: Option<Target>,
    /// The root's state, if it is not where its backend keeps it
    #[arg(long, value_name = "FILE", conflicts_with = "remote")]
    state: Option<PathBuf>,
    /// Read remote states, in every workspace, through the engine
    #[arg(long)]
    remote: bool,
    /// Leave out the roots that match
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: PlanFormat,
    /// Exit 2 when --fix --dry-run has blocks to write
    #[arg(long)]
    detailed_exitcode: bool,
}

pub fn check(args: &CheckArgs) -> Outcome {
    let paths = load::locate(&args.dir)?;
    let writes = args.fix && !args.dry_run;
    if writes {
        migrate::recover(&paths)?;
    }
    let options = Options {
        to: args.to,
        state: args.state.clone(),
        remote: args.remote,
        exclude: args.exclude.clone(),
        ..Options::default()
    };
    let project = load::load_even_if_empty(paths, &options)?;
    let base = load::base::read(&project, &options, &args.base)?;
    if !load::has_configuration(&base.project) {
        load::require_configuration(&project)?;
    }
    let plan = check::plan(
        &base.project,
        &project,
        &check::Request { base: base.name, fixes: args.fix, is_strict: args.strict },
    );
    let is_written = writes && !plan.changes.is_empty();
    if is_written {
        apply::write(project.paths.home(), &plan.changes)?;
    }
    migrate::show(&plan, args.format, if is_written { Tense::Applied } else { Tense::Planned("") })?;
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
