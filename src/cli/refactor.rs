//! The commands that reshape a module. Each is `plan` or `apply` with another source of steps.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;
use clap::Args;

use super::args::{ApplyArgs, OutputArgs, PlanArgs, ProjectArgs, ReadingArgs};
use super::variables::Variables;
use super::{Outcome, migrate};
use crate::load;
use crate::model::MovedDir;
use crate::model::locator::Locator;
use crate::refactor::operation::{NamedFolder, Operation, Refactoring};
use crate::refactor::{
    extract, for_each, forget, inline, mv, mv_folder, prune, prune_folder, prune_unused, to_file, to_root, upgrade,
};

/// The flags that all of them take.
#[derive(Args)]
#[command(next_help_heading = "Every refactoring")]
pub struct RefactorArgs {
    /// Act on the module in this folder. Repeat it, or give a glob, to change several as one [default: .]
    #[arg(long, short = 'C', value_name = "DIR")]
    chdir: Vec<PathBuf>,
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
    /// Write the moves into the states, in place of moved blocks. It is the default before Terraform 1.1
    #[arg(long)]
    in_state: bool,
    /// First have the engine plan a copy before and after, and require the same resource changes
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    rehearsal: super::rehearse::RehearseArgs,
    #[command(flatten)]
    reading: ReadingArgs,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Args)]
pub struct MvArgs {
    /// FROM and TO. FROM is a resource, a data source, module.NAME, one key of a for_each, var.NAME, local.NAME,
    /// output.NAME or provider.TYPE.ALIAS. TO can be inside or outside a local module. A * in FROM matches part of a
    /// name, and fills the * in TO. Two paths that start with ./ or ../ move a folder
    #[arg(required = true, value_name = "ADDR")]
    addresses: Vec<String>,
    /// Move the blocks at every ADDR to this file of their folder. ADDR can also be check.NAME, or terraform, locals,
    /// moved, import or removed for all blocks of that kind
    #[arg(long, value_name = "FILE", conflicts_with = "to_root")]
    to_file: Option<String>,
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
    /// The module's folder, new or existing, from that of its caller [default: ./modules/NAME]
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
    #[command(flatten)]
    common: RefactorArgs,
}

#[derive(Args)]
pub struct InlineArgs {
    /// A call of a local module
    #[arg(value_name = "module.NAME")]
    call: String,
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
    /// Merge the blocks into this one. It is new, or has a for_each whose keys are written out
    #[arg(long = "as", value_name = "ADDR")]
    merged: Option<Locator>,
    #[command(flatten)]
    common: RefactorArgs,
}

#[derive(Args)]
pub struct ForgetArgs {
    /// The resources and module calls, or single keys of their for_each. A * matches part of a name
    #[arg(required = true, value_name = "ADDR")]
    blocks: Vec<String>,
    #[command(flatten)]
    common: RefactorArgs,
}

#[derive(Args)]
pub struct PruneArgs {
    /// Take your word that every deployment has been applied at this commit or date, or later. Needs no state
    #[arg(long, value_name = "REV", group = "what")]
    applied: Option<String>,
    /// Delete dead code instead: the locals, variables, outputs and provider aliases that nothing uses
    #[arg(long, group = "what")]
    unused: bool,
    /// With --unused: only these, and what they leave unused. It can also be a data source, provider.NAME for an entry of
    /// required_providers, or ./FOLDER for a module that nothing calls
    #[arg(value_name = "ADDR", requires = "unused")]
    names: Vec<String>,
    /// Also prune modules that may be published, with --applied or --unused. That can break their callers elsewhere
    #[arg(long, requires = "what")]
    published: bool,
    #[command(flatten)]
    common: RefactorArgs,
}

#[derive(Args)]
pub struct UpgradeArgs {
    /// Act on every module at or below this folder, and on the local modules that those call [default: .]
    #[arg(conflicts_with = "chdir")]
    dir: Option<PathBuf>,
    /// Also raise this provider's constraints, run the rules that the version needs, and list what is left
    #[arg(long, value_name = "NAME=VERSION")]
    provider: Vec<upgrade::Raise>,
    /// Run only this rule, which can be an optional one, and those that --provider needs. `explain` lists them
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    rule: Vec<String>,
    /// Leave this rule out
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    skip: Vec<String>,
    #[command(flatten)]
    common: RefactorArgs,
}

pub fn upgrade(args: UpgradeArgs) -> Outcome {
    let UpgradeArgs { dir, provider, rule, skip, mut common } = args;
    common.chdir.extend(dir);
    run(common, upgrade::Request { providers: provider, rules: rule, skipped: skip })
}

pub fn for_each(args: ForEachArgs) -> Outcome {
    let ForEachArgs { blocks, key, keys, merged, common } = args;
    let keys = key.into_iter().chain(keys).map(Into::into).collect();
    run(common, for_each::Request { blocks, keys, merged })
}

pub fn prune(args: PruneArgs) -> Outcome {
    let covers_published = args.published;
    match &args.names[..] {
        [dir] if is_folder(dir) => return prune_folder(args.common, dir),
        names if names.iter().any(|name| is_folder(name)) => return Err(anyhow!("name a folder by itself").into()),
        _ if args.unused => return run(args.common, prune_unused::Request { names: args.names, covers_published }),
        _ => {}
    }
    let paths = load::locate(&load::named_folders(&args.common.chdir)?[0].dir)?;
    let applied = args.applied.map(|revision| load::applied::find(&paths, &revision)).transpose()?;
    let applied = applied.map(|it| prune::Applied { name: it.name.clone(), read: Arc::new(move |now| it.read(now)) });
    run(args.common, prune::Request { applied, covers_published })
}

fn prune_folder(args: RefactorArgs, dir: &str) -> Outcome {
    let base = only_folder(&args)?;
    let dir = load::locate(&base.join(dir))?.dir;
    let paths = load::locate(project_dir(above_both(dir.parent().unwrap_or(&dir), &base), None)?.as_path())?;
    let ((files, others), links) =
        (load::contents::text_files(&paths, &dir)?, load::contents::links_into(&paths, &dir));
    let folders = vec![NamedFolder { dir: dir.clone(), is_optional: false }];
    run_in(paths.dir, folders, args, prune_folder::Request { dir, files, others, links })
}

/// What the paths of a command that acts on a folder start from.
fn only_folder(args: &RefactorArgs) -> anyhow::Result<PathBuf> {
    match &load::named_folders(&args.chdir)?[..] {
        [base] => Ok(base.dir.clone()),
        _ => Err(anyhow!("a folder moves or goes by itself, so give -C only once")),
    }
}

pub fn forget(args: ForgetArgs) -> Outcome {
    run(args.common, forget::Request { blocks: args.blocks })
}

pub fn extract(args: ExtractArgs) -> Outcome {
    let ExtractArgs { blocks, into, source, common } = args;
    run(common, extract::Request { blocks, into, source })
}

pub fn inline(args: InlineArgs) -> Outcome {
    run(args.common, inline::Request { call: args.call })
}

pub fn mv(args: MvArgs) -> Outcome {
    let MvArgs { addresses, to_file, to_root, common } = args;
    if let Some(file) = to_file {
        let file = file.strip_prefix("./").unwrap_or(&file).to_owned();
        return run(common, to_file::Request { blocks: addresses, file });
    }
    let (from, to, dir) = match (&addresses[..], to_root) {
        ([from, to], None) if is_folder(from) && is_folder(to) => return mv_folder(common, from, to),
        ([from, to], None) => return run(common, mv::Request { from: from.clone(), to: to.clone() }),
        ([from], Some(dir)) => (from.clone(), None, dir),
        ([from, to], Some(dir)) => (from.clone(), Some(to.clone()), dir),
        _ => return Err(anyhow!("mv takes FROM and TO, FROM [TO] with --to-root, or addresses with --to-file").into()),
    };
    let paths = load::locate(&load::named_folders(&common.chdir)?[0].dir)?;
    let dir = load::destination::resolve(&paths, &dir)?;
    let file_number = load::destination::next_file_number(paths.git.as_deref().unwrap_or(above_both(&paths.dir, &dir)));
    run(common, to_root::Request { from, to, dir, file_number })
}

fn is_folder(word: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| word.starts_with(start))
}

fn mv_folder(args: RefactorArgs, from: &str, to: &str) -> Outcome {
    let base = only_folder(&args)?;
    let old = load::locate(&base.join(from))?.dir;
    let new = load::destination::resolve(&load::locate(&base)?, Path::new(to))?;
    let paths = load::locate(project_dir(above_both(above_both(&old, &new), &base), None)?.as_path())?;
    let (items, links) = (load::contents::read(&paths, &old, &new)?, load::contents::links_into(&paths, &old));
    let folders = vec![NamedFolder { dir: old.clone(), is_optional: false }];
    run_in(paths.dir, folders, args, mv_folder::Request { moved: MovedDir { from: old, to: new }, items, links })
}

fn above_both<'a>(one: &'a Path, other: &Path) -> &'a Path {
    one.ancestors().find(|above| other.starts_with(above)).unwrap_or(one)
}

fn run(args: RefactorArgs, operation: impl Operation + 'static) -> Outcome {
    let folders = load::named_folders(&args.chdir)?;
    let above_all = folders.iter().fold(folders[0].dir.as_path(), |above, named| above_both(above, &named.dir));
    let reach = operation.reach();
    let other = reach.root.or(reach.source.map(|source| path_clean::clean(folders[0].dir.join(source))));
    run_in(project_dir(above_all, other)?, folders, args, operation)
}

fn run_in(dir: PathBuf, folders: Vec<NamedFolder>, args: RefactorArgs, operation: impl Operation + 'static) -> Outcome {
    let RefactorArgs { dry_run, in_state, verify, rehearsal, reading, variables, output, .. } = args;
    let project = ProjectArgs { dir: Some(dir), reading };
    let refactoring = Some(Refactoring { folders, operation: Arc::new(operation), in_state });
    let plan = PlanArgs { project, verify, rehearsal, output, variables, refactoring, ..PlanArgs::default() };
    if dry_run {
        return migrate::plan(&plan);
    }
    migrate::apply(&ApplyArgs { plan, ..ApplyArgs::default() })
}

/// `named` holds the folders that are acted on, and `other` is one more that may change.
fn project_dir(named: &Path, other: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    let paths = load::locate(named)?;
    if paths.git.is_some() {
        return Ok(paths.dir);
    }
    // With no repository to say how far to look for the module's callers, the current folder does.
    let dir = if paths.dir.starts_with(&paths.cwd) { &paths.cwd } else { &paths.dir };
    Ok(above_both(dir, other.as_ref().unwrap_or(dir)).to_owned())
}
