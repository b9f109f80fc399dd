//! The command line, as clap reads it.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::variables::Variables;
use crate::addr::Target;
use crate::model::Flag;
use crate::plan::Options;
use crate::report::Format;
use crate::rewrite::Migration;

const EXIT_CODES: &str =
    "Exit codes: 0 fine, 1 error, 2 changes pending (with --detailed-exitcode), 3 something needs a person.";

/// A command's help, which shows these command lines before its options.
fn with_examples(commands: &[&str]) -> String {
    let heading = anstyle::Style::new().bold().underline();
    let lines: String = commands.iter().map(|command| format!("  tfmigrate {command}\n")).collect();
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{heading}Examples:{heading:#}\n{lines}\n{{all-args}}{{after-help}}"
    )
}

/// Changes Terraform code and state together, and proves offline that nothing real changes.
#[derive(Parser)]
#[command(name = "tfmigrate", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the steps, their diffs and the state changes. Writes nothing
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["plan live/prod", "plan tfmigrate/001_split.hcl"]))]
    Plan(PlanArgs),
    /// Carry out the plan
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["apply live/prod", "apply --remove module.old"]))]
    Apply(ApplyArgs),
    /// Rename something, or move it into or out of a module, and update every reference
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["mv aws_vpc.main aws_vpc.this -C 'envs/*'", "mv aws_s3_bucket.logs module.storage.aws_s3_bucket.logs", "mv module.db --to-root ../data", "mv ./modules/net ./modules/base/net", "mv 'aws_iam_*.*' --to-file iam.tf"]))]
    Mv(super::refactor::MvArgs),
    /// Make a new module of some blocks
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["extract aws_vpc.main 'aws_subnet.*' --into module.network"]))]
    Extract(super::refactor::ExtractArgs),
    /// Replace a module call with the module's contents
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["inline module.network"]))]
    Inline(super::refactor::InlineArgs),
    /// Turn one block, a count, or several copies into a for_each
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["for-each aws_subnet.private", "for-each module.dev module.prod --as module.env"]))]
    ForEach(super::refactor::ForEachArgs),
    /// Delete the moved, removed and import blocks that every state has absorbed, or dead code
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["prune --applied v1.4.0", "prune --unused"]))]
    Prune(super::refactor::PruneArgs),
    /// Stop managing objects, which keep running
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["forget aws_s3_bucket.archive module.legacy"]))]
    Forget(super::refactor::ForgetArgs),
    /// Follow what providers have deprecated or removed, in the code and in the states
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["upgrade", "upgrade --provider aws=6 --rule aws-region"]))]
    Upgrade(super::refactor::UpgradeArgs),
    /// Say what a change since a commit would destroy or misplace, and write the moved blocks that it lacks
    #[command(after_help = EXIT_CODES, help_template = with_examples(&["check --base main --fix"]))]
    Check(super::check::CheckArgs),
    /// Reverse the last command that wrote, byte for byte
    Undo(super::undo::UndoArgs),
    /// Validate modules by themselves with the real engine, in a scratch copy
    Validate {
        /// A module, or any folder above modules
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Show which provider configuration each module really uses
    Providers(super::providers::ProvidersArgs),
    /// List the migrations and messages, or explain one of them or a resource type
    Explain {
        /// A migration, a message or a resource type, such as lift-provider or aws_db_instance
        id: Option<String>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

/// Which project to read, and how.
#[derive(Args, Default)]
pub struct ProjectArgs {
    /// A root, or any folder above roots [default: .]
    #[arg(help_heading = None)]
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

/// Which states and roots to read, and for which engine.
#[derive(Args, Default)]
#[command(next_help_heading = "States and engines")]
pub struct ReadingArgs {
    /// The engine to write for: 0.11 to 1.15, or tofu-1.6 to tofu-1.11 [default: detected for each root]
    #[arg(long, value_name = "VERSION")]
    pub to: Option<Target>,
    /// The root's state, if it is not where its backend keeps it
    #[arg(long, value_name = "FILE", conflicts_with = "remote")]
    pub state: Option<PathBuf>,
    /// Read and write remote states, in every workspace, through the engine
    #[arg(long)]
    pub remote: bool,
    /// Complete a partial backend, as the engine's -backend-config does
    #[arg(long, value_name = "FILE|NAME=VALUE", conflicts_with = "state")]
    pub backend_config: Vec<String>,
    /// Take each matching file as the backend configuration of one more state
    #[arg(long, value_name = "GLOB", conflicts_with = "state")]
    pub each_backend_config: Vec<String>,
    /// Confirm that no local state is on another machine, and that a partial backend has no other state
    #[arg(long)]
    pub no_other_states: bool,
    /// Leave out the roots that match. They still count as callers of shared modules
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
}

#[derive(Args, Default)]
pub struct PlanArgs {
    /// Plan only this migration (see `tfmigrate explain`)
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub only: Vec<Migration>,
    /// Do not plan this migration
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub skip: Vec<Migration>,
    /// Move the deployment of a folder that is also called to a thin root in standalone/
    #[arg(long, conflicts_with = "remove")]
    pub split_root: bool,
    /// Bind stranded objects to a configuration of the root, as in module.old.aws=aws.ireland
    #[arg(long, value_name = "OLD=NEW", conflicts_with = "remove")]
    pub rebind: Vec<crate::refactor::rebind::Choice>,
    /// Take a release of a downloaded module that has dropped its provider block, as in module.vpc=5.0.0
    #[arg(long, value_name = "CALL=VERSION", conflicts_with_all = ["remove", "as_module", "verify", "only", "skip"])]
    pub bump: Vec<crate::refactor::take_over::Bump>,
    /// Copy a downloaded module to modules/vendor/, and lift its provider there
    #[arg(long, value_name = "CALL", value_parser = crate::refactor::take_over::parse_call)]
    #[arg(conflicts_with_all = ["remove", "as_module", "only", "skip"])]
    pub vendor: Vec<crate::addr::ModulePath>,
    /// First have the engine plan a copy before and after, and require the same resource changes
    #[arg(long, conflicts_with = "remove")]
    pub verify: bool,
    #[command(flatten)]
    pub rehearsal: super::rehearse::RehearseArgs,
    /// Write one call for each key where instances need provider settings of their own
    #[arg(long)]
    pub unroll: bool,
    /// Treat DIR as a published module and not as a root, and print an upgrade note for its callers
    #[arg(long, conflicts_with_all = ["state", "remote", "verify", "rebind"])]
    pub as_module: bool,
    #[command(flatten)]
    pub removal: super::remove::RemoveArgs,
    #[command(flatten)]
    pub project: ProjectArgs,
    /// Migration files (.hcl or .json), one or more in place of DIR, which are run in order
    #[arg(value_name = "FILE", help_heading = None)]
    pub more_files: Vec<PathBuf>,
    #[command(flatten)]
    pub variables: Variables,
    #[command(flatten)]
    pub output: OutputArgs,
    #[arg(skip)]
    pub refactoring: Option<crate::refactor::operation::Refactoring>,
}

#[derive(Args, Default)]
pub struct ApplyArgs {
    /// Only show the plan
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub run: super::remove::RunArgs,
    #[command(flatten)]
    pub plan: PlanArgs,
}

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    pub format: PlanFormat,
    /// In the text format, print only the messages and the summary
    #[arg(long, short)]
    pub quiet: bool,
    /// Where nothing is written: exit 2 when there is something to do, and 3 when something needs a person
    #[arg(long)]
    pub detailed_exitcode: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum PlanFormat {
    /// Numbered steps with their diffs
    #[default]
    Text,
    /// A patch for `git apply`
    Diff,
    /// Steps, messages and roots, for programs
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// A pull request comment
    Markdown,
}

impl From<PlanFormat> for Format {
    fn from(format: PlanFormat) -> Self {
        match format {
            PlanFormat::Text => Self::Text,
            PlanFormat::Diff => Self::Diff,
            PlanFormat::Json => Self::Json,
            PlanFormat::Sarif => Self::Sarif,
            PlanFormat::Github => Self::Github,
            PlanFormat::Markdown => Self::Markdown,
        }
    }
}

impl ProjectArgs {
    pub fn dir(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new("."))
    }
}

impl ReadingArgs {
    pub fn options(&self) -> Options {
        Options {
            to: self.to,
            state: self.state.clone(),
            remote: self.remote,
            backend_config: self.backend_config.clone(),
            each_backend_config: self.each_backend_config.clone(),
            no_other_states: self.no_other_states,
            exclude: self.exclude.clone(),
            ..Options::default()
        }
    }
}

impl PlanArgs {
    pub fn options(&self) -> Options {
        Options {
            only: self.only.clone(),
            skip: self.skip.clone(),
            as_module: self.as_module,
            unroll: self.unroll,
            removal: super::remove::request(self),
            refactoring: self.refactoring.clone(),
            split_root: self.split_root,
            rebind: self.rebind.clone(),
            bump: self.bump.clone(),
            vendor: self.vendor.clone(),
            engine_variables: self.variables.engine_args(),
            ..self.project.reading.options()
        }
    }

    /// The flags that decide what is planned, each after a space, for a printed command.
    pub fn flags(&self) -> String {
        self.given().iter().map(Flag::to_string).chain([self.removal.flags()]).collect()
    }

    /// Those flags, but for `--remove` and its own.
    pub fn given(&self) -> Vec<Flag> {
        let mut valued: Vec<(&'static str, String)> = Vec::new();
        valued.extend(self.only.iter().map(|migration| ("only", migration.to_string())));
        valued.extend(self.skip.iter().map(|migration| ("skip", migration.to_string())));
        valued.extend(self.rebind.iter().map(|choice| ("rebind", choice.to_string())));
        valued.extend(self.bump.iter().map(|bump| ("bump", bump.to_string())));
        valued.extend(self.vendor.iter().map(|call| ("vendor", call.to_string())));
        let switches = [
            ("verify", self.verify),
            ("as-module", self.as_module),
            ("unroll", self.unroll),
            ("split-root", self.split_root),
        ];
        valued.extend(self.variables.shown());
        let valued = valued.into_iter().map(|(name, value)| Flag { name, value: Some(value) });
        let switches = switches.into_iter().filter(|(_, is_set)| *is_set);
        let switches = switches.map(|(name, _)| Flag { name, value: None });
        self.project.reading.options().reading_flags().into_iter().chain(valued).chain(switches).collect()
    }
}
