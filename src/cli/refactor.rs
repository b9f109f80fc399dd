//! The commands that reshape a module. Each is `plan` or `apply` with another source of steps.

use std::path::{Path, PathBuf};

use clap::Args;

use super::args::{ApplyArgs, PlanArgs, PlanFormat, ProjectArgs};
use super::variables::Variables;
use super::{Outcome, migrate};
use crate::load;
use crate::model::locator::Locator;
use crate::refactor::request::{Operation, Refactoring};
use crate::refactor::{extract, for_each, mv, to_root};

/// The flags that all of them take.
#[derive(Args)]
#[command(mut_arg("dir", |dir| dir.long("chdir").short('C').help("Act on the module in this folder")))]
pub struct RefactorArgs {
    #[command(flatten)]
    project: ProjectArgs,
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
    /// Write the moves into the states, in place of moved blocks. It is the default before Terraform 1.1
    #[arg(long)]
    in_state: bool,
    /// First have the engine plan a copy before and after, and require the same resource changes
    #[arg(long)]
    verify: bool,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    format: PlanFormat,
    /// With --dry-run, exit 2 when there is something to do, and 3 when something needs a person
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    variables: Variables,
}

#[derive(Args)]
pub struct MvArgs {
    /// A resource, a data source, module.NAME, one key of a for_each, var.NAME, local.NAME, output.NAME or
    /// provider.TYPE.ALIAS. A * matches part of a name
    from: String,
    /// The new address, which can be inside or outside a local module. A * takes what the * in FROM matched
    #[arg(id = "destination", value_name = "TO", required_unless_present = "to_root")]
    to: Option<String>,
    /// Move the blocks to the root in this folder, and their objects to its states. It can be a new one
    #[arg(long, value_name = "DIR")]
    to_root: Option<PathBuf>,
    #[command(flatten)]
    common: RefactorArgs,
}

#[derive(Args)]
pub struct ExtractArgs {
    /// The resources, data sources and module calls. A * matches part of a name
    #[arg(required = true, value_name = "ADDR")]
    blocks: Vec<String>,
    /// The new call
    #[arg(long, value_name = "module.NAME")]
    into: Locator,
    /// The new module's folder, from that of its caller [default: ./modules/NAME]
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
    #[command(flatten)]
    common: RefactorArgs,
}

#[derive(Args)]
pub struct InlineArgs {
    /// A call of a local module
    #[arg(value_name = "module.NAME")]
    call: Locator,
    #[command(flatten)]
    common: RefactorArgs,
}

#[derive(Args)]
pub struct ForEachArgs {
    /// A resource, a data source or a module call, or with --as its copies. A * matches part of a name
    #[arg(required = true, value_name = "ADDR")]
    blocks: Vec<String>,
    /// The key of a block that has one instance
    #[arg(long, conflicts_with = "keys")]
    key: Option<String>,
    /// The key of each index of a count, or of each copy, in order
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keys: Vec<String>,
    /// Merge the blocks into this one
    #[arg(long = "as", value_name = "ADDR")]
    merged: Option<Locator>,
    #[command(flatten)]
    common: RefactorArgs,
}

pub fn for_each(args: ForEachArgs) -> Outcome {
    let ForEachArgs { blocks, key, keys, merged, common } = args;
    let keys = key.into_iter().chain(keys).map(Into::into).collect();
    run(common, Operation::ForEach(for_each::Request { blocks, keys, merged }))
}

pub fn prune(args: RefactorArgs) -> Outcome {
    run(args, Operation::Prune)
}

pub fn extract(args: ExtractArgs) -> Outcome {
    let ExtractArgs { blocks, into, source, common } = args;
    run(common, Operation::Extract(extract::Request { blocks, into, source }))
}

pub fn inline(args: InlineArgs) -> Outcome {
    run(args.common, Operation::Inline(args.call))
}

pub fn mv(args: MvArgs) -> Outcome {
    let MvArgs { from, to, to_root, common } = args;
    let Some(dir) = to_root else {
        return run(common, Operation::Mv(mv::Request { from, to: to.unwrap_or_default() }));
    };
    let paths = load::locate(&common.project.dir)?;
    let dir = load::destination::resolve(&paths, &dir)?;
    let file_number = load::destination::next_file_number(paths.git.as_deref().unwrap_or(above_both(&paths.dir, &dir)));
    run(common, Operation::ToRoot(to_root::Request { from, to, dir, file_number }))
}

fn above_both<'a>(one: &'a Path, other: &Path) -> &'a Path {
    one.ancestors().find(|above| other.starts_with(above)).unwrap_or(one)
}

fn run(args: RefactorArgs, operation: Operation) -> Outcome {
    let RefactorArgs { mut project, dry_run, in_state, verify, format, detailed_exitcode, variables } = args;
    let paths = load::locate(&project.dir)?;
    // With no repository to say how far to look for the module's callers, the current folder does.
    if paths.git.is_none() && paths.dir.starts_with(&paths.cwd) {
        project.dir = paths.cwd;
    }
    if let (None, Some(other)) = (&paths.git, operation.reach().root) {
        project.dir = above_both(&paths.dir, &other).to_owned();
    }
    let refactoring = Some(Refactoring { dir: paths.dir, operation, in_state });
    let plan = PlanArgs { project, verify, format, detailed_exitcode, variables, refactoring, ..PlanArgs::default() };
    if dry_run {
        return migrate::plan(&plan);
    }
    migrate::apply(&ApplyArgs { plan, ..ApplyArgs::default() })
}
