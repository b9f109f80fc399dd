//! Makes the tables of `src/catalogue/` by asking real providers to plan changes. `docs/catalogue.md` says how to use it.

mod plugin;
mod probe;
#[path = "../../src/engine/protocol/mod.rs"]
mod protocol;
mod releases;
mod store;
mod stub;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand};
use tfmigrate_catalogue::catalogue;

use catalogue::stakes::Stake;
use catalogue::table::PROVIDER;
use plugin::Plugin;
use protocol::messages::{Block, Schema};
use releases::Release;
use store::{Store, Type, Types};
use stub::Stub;

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Providers such as `random`, or major versions such as `aws-6` [default: all]
    #[arg(long = "provider", short, global = true)]
    providers: Vec<String>,
    #[arg(long, global = true, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../src/catalogue/tables"))]
    tables: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Install the provider programs from conda-forge
    Install,
    /// Probe the providers and write their tables. Run it under e2e/loopback
    Make(Choice),
    /// Probe the providers again, and fail if the tables say anything else. Run it under e2e/loopback
    Check,
    /// Print the tables as text
    Show,
    /// Count the arguments that have an answer
    Coverage {
        /// Also list those that have none: the top-level ones, and all of each type that holds data
        #[arg(long)]
        open: bool,
    },
}

#[derive(Args, Default)]
struct Choice {
    /// Probe only the types that match this regular expression, and keep what the table has for the others
    #[arg(long)]
    types: Option<regex::Regex>,
    /// Print what the provider refuses
    #[arg(long)]
    verbose: bool,
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    for release in releases::chosen(&cli.providers)? {
        let stored = || Store::open(&cli.tables, &release.name)?.types(release.major);
        match &cli.command {
            Command::Install => release.install(&lab()?)?,
            Command::Make(choice) => {
                let types = probe_release(&release, choice, &stored()?)?;
                let mut store = Store::open(&cli.tables, &release.name)?;
                store.replace(&release, &types)?;
                store.save()?;
            }
            Command::Check => {
                let types = probe_release(&release, &Choice::default(), &Types::new())?;
                ensure!(types == stored()?, "the table of {release} is not what the provider says now");
                println!("{release}: the table is right");
            }
            Command::Show => {
                for ((name, keyword), known) in stored()? {
                    writeln!(stdout(), "= {name} {keyword} {}\n{}", release.version, store::text_of(&known.schema)?)?;
                }
            }
            Command::Coverage { open } if release.is_probed => print_coverage(&release, &stored()?, *open),
            Command::Coverage { .. } => {}
        }
    }
    Ok(())
}

fn lab() -> Result<PathBuf> {
    let usual = || Some(std::env::home_dir()?.join(".cache/tfmigrate-lab"));
    std::env::var_os("TFMIGRATE_LAB").map(PathBuf::from).or_else(usual).context("set TFMIGRATE_LAB")
}

fn probe_release(release: &Release, choice: &Choice, earlier: &Types) -> Result<Types> {
    let stub = Stub::start()?;
    let mut plugin = Plugin::new(release.program(&lab()?)?, &stub)?;
    let mut types = read_schemas(&mut plugin)?;
    if !release.is_probed {
        return Ok(types);
    }
    let settings = serde_json::from_str(&release.config.to_string().replace("STUB", &stub.url()))?;
    let provider = &types[&(PROVIDER.to_owned(), PROVIDER.to_owned())].schema;
    plugin.configure(probe::config::written(provider, &settings))?;
    let seeds = probe::seeds::read()?;
    for (key, known) in types.iter_mut().filter(|(key, _)| key.1 == "resource") {
        if choice.types.as_ref().is_none_or(|pattern| pattern.is_match(&key.0)) {
            let is_deep = release.is_newest || Stake::of(&key.0).0 != Stake::Other;
            let subject = probe::Subject {
                is_deep,
                name: &key.0,
                schema: &known.schema,
                seed: seeds.get(&key.0),
                settings: &settings,
            };
            known.schema = Arc::new(probe::probe(&mut plugin, subject, choice.verbose)?);
        } else if let Some(kept) = earlier.get(key) {
            *known = kept.clone();
        }
    }
    Ok(types)
}

fn read_schemas(plugin: &mut Plugin<'_>) -> Result<Types> {
    let (all, protocol) = plugin.schemas()?;
    let provider = [(PROVIDER.to_owned(), all.provider.unwrap_or_default())].into();
    let kinds = [
        (PROVIDER, provider),
        ("resource", all.resources),
        ("data", all.data_sources),
        ("ephemeral", all.ephemeral_resources),
    ];
    let mut types = Types::new();
    for (keyword, schemas) in kinds {
        for (name, Schema { version, block }) in schemas {
            let schema = plugin::read_schema(&block.unwrap_or_else(Block::default), protocol)?;
            types.insert((name, keyword.to_owned()), Type { schema_version: version, schema: Arc::new(schema) });
        }
    }
    Ok(types)
}

fn print_coverage(release: &Release, types: &Types, lists_open: bool) {
    let resources: Vec<_> = types.iter().filter(|(key, _)| key.1 == "resource").collect();
    let mut top_level = Vec::new();
    let mut with_data = Vec::new();
    for ((type_name, _), known) in &resources {
        let holds_data = Stake::of(type_name).0 == Stake::Data;
        let mut waiting = vec![(type_name.clone(), &*known.schema, true)];
        while let Some((above, schema, is_top)) = waiting.pop() {
            for (name, field) in probe::arguments(schema, is_top) {
                let path = format!("{above}.{name}");
                if lists_open && !field.is_answered() {
                    println!("{release}: {path}");
                }
                if is_top {
                    top_level.push(field.is_answered());
                }
                if holds_data {
                    with_data.push(field.is_answered());
                    waiting.extend(field.nested().map(|nested| (path, &*nested.schema, false)));
                }
            }
        }
    }
    println!("{release}: {} types", resources.len());
    for (what, answers) in [("top-level arguments", top_level), ("arguments of types that hold data", with_data)] {
        let open = answers.iter().filter(|is_answered| !**is_answered).count();
        if !answers.is_empty() {
            let share = 100.0 * (answers.len() - open) as f64 / answers.len() as f64;
            println!("  {} {what}, {open} open, {share:.1}% answered", answers.len());
        }
    }
}
