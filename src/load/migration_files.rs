//! Reads migration files, and the states that they name.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::folders::Folders;
use super::store::{Store, read_text};
use super::{backend_configs, states};
use crate::backend::{self, Connection};
use crate::engine::Engine;
use crate::migration_file::{Fault, Parsed, Settings, Side, Task};
use crate::model::Paths;
use crate::plan::Options;
use crate::source::Source;
use crate::state::{Origin, Route, State};

/// The files of one run.
pub struct Job {
    pub files: Vec<File>,
    /// Each once, however many files name it.
    pub states: Vec<Subject>,
}

pub struct File {
    pub parsed: Parsed,
    /// Positions among the job's states.
    pub from: usize,
    pub to: usize,
}

/// A state, with the root that it belongs to.
pub struct Subject {
    pub dir: PathBuf,
    pub is_unit: bool,
    pub state: Arc<State>,
}

/// Whether `plan` and `apply` are given a migration file in place of a folder.
pub fn is_migration_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_configuration =
        crate::config::FileName::parse(&name).is_some() || super::terragrunt::UNIT_FILES.contains(&&*name);
    (name.ends_with(".hcl") || name.ends_with(".json")) && !is_configuration && !path.is_dir()
}

/// What `env.NAME` reads.
pub(super) fn environment() -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// A fault as one line, which starts with its file and line.
pub fn explain(fault: &Fault, paths: &Paths) -> anyhow::Error {
    anyhow!("{}:{}: {}", paths.show(&fault.at.source.path), fault.at.line(), fault.message)
}

/// The other tool's settings, if the current folder has them.
pub fn settings(paths: &Paths) -> Result<Settings> {
    let path = paths.cwd.join(Settings::FILE);
    if !path.is_file() {
        return Ok(Settings::default());
    }
    let text = read_text(&path).with_context(|| format!("cannot read {}", Settings::FILE))?;
    Settings::read(&Source::new(path, text), &environment()).map_err(|fault| explain(&fault, paths))
}

/// `file`, or where it is not found, its namesake in the other tool's `migration_dir`.
pub fn find(file: &Path, settings: &Settings) -> PathBuf {
    let other = settings.migration_dir.as_ref().map(|dir| Path::new(dir).join(file));
    other.filter(|other| !file.exists() && other.exists()).unwrap_or_else(|| file.to_owned())
}

/// The values of `-backend-config` among the flags that the engine would add to its `init`.
fn backend_config_in(flags: &str) -> Vec<String> {
    let mut words = shlex::split(flags).unwrap_or_default().into_iter();
    let mut values = Vec::new();
    while let Some(word) = words.next() {
        match word.trim_start_matches('-').strip_prefix("backend-config") {
            Some("") => values.extend(words.next()),
            Some(rest) => values.extend(rest.strip_prefix('=').map(str::to_owned)),
            None => {}
        }
    }
    values
}

impl Job {
    /// No state is read until every file has been.
    pub fn load(files: &[PathBuf], paths: &Paths, options: &Options) -> Result<Self> {
        let env = environment();
        let mut all = Vec::new();
        for path in files {
            let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
            let source = Source::new(path_clean::clean(paths.cwd.join(path)), text);
            all.push(Parsed::read(&source, &env).map_err(|fault| explain(&fault, paths))?);
        }
        let mut job = Self { files: Vec::new(), states: Vec::new() };
        for parsed in all {
            let place = format!("{}:{}", paths.show(&parsed.header.source.path), parsed.header.line());
            let from = job.state(&parsed.file.from, paths, options).context(place.clone())?;
            let to = match &parsed.file.to {
                Some(side) => job.state(side, paths, options).context(place)?,
                None => from,
            };
            job.files.push(File { parsed, from, to });
        }
        Ok(job)
    }

    /// Every action in order, and which of them are each file's.
    pub fn tasks(&self) -> (Vec<Task<'_>>, Vec<Range<usize>>) {
        let mut tasks = Vec::new();
        let mut ranges = Vec::new();
        for File { parsed, from, to } in &self.files {
            let start = tasks.len();
            for (action, at) in parsed.file.actions.iter().zip(&parsed.places) {
                tasks.push(Task { action, at, from: *from, to: *to });
            }
            ranges.push(start..tasks.len());
        }
        (tasks, ranges)
    }

    fn state(&mut self, side: &Side, paths: &Paths, options: &Options) -> Result<usize> {
        let dir = dunce::canonicalize(&side.dir).ok().filter(|dir| dir.is_dir());
        let dir =
            dir.with_context(|| format!("there is no folder {} (folders are named from the current one)", side.dir))?;
        if let Some(known) = self.states.iter().position(|it| it.dir == dir && it.state.workspace == side.workspace) {
            return Ok(known);
        }
        let subject = read_state(dir, side, paths, options)?;
        if let Some(other) = self.states.iter().find(|other| is_same(&other.state, &subject.state)) {
            anyhow::bail!("{} and {} keep their state in one place", paths.show(&other.dir), paths.show(&subject.dir));
        }
        self.states.push(subject);
        Ok(self.states.len() - 1)
    }
}

/// One `--backend-config` that has the key can lead two roots to one state.
fn is_same(one: &State, other: &State) -> bool {
    match (&one.origin, &other.origin) {
        (Origin::Local(one), Origin::Local(other)) => one == other,
        (Origin::Remote(a), Origin::Remote(b)) => {
            a.key == b.key && one.workspace == other.workspace && !one.is_absent() && one.lineage == other.lineage
        }
        _ => false,
    }
}

fn read_state(dir: PathBuf, side: &Side, paths: &Paths, options: &Options) -> Result<Subject> {
    let mut folders = Folders::new(Store::Disk);
    // The modules that it calls say nothing of its state.
    folders.followed = Some(Default::default());
    let id = folders.id(dir.clone()).with_context(|| format!("cannot read {}", side.dir))?;
    let folder = &folders.all[id.0];
    let module = &folder.module;
    if let Some((at, error)) = module.errors.first() {
        anyhow::bail!("{}:{}: {error}", paths.show(&at.source.path), at.line());
    }
    let is_unit = super::terragrunt::UNIT_FILES.iter().any(|name| dir.join(name).exists())
        && (module.entries.is_empty()
            || !folder.has("terraform.tfstate")
            || Engine::find(None).is_ok_and(|it| it.is_terragrunt()));
    let mut values = Vec::new();
    if module.backend().is_some() {
        // As for the engine, the command line comes last, and wins.
        let from_environment = backend_config_in(&std::env::var("TF_CLI_ARGS_init").unwrap_or_default());
        for value in from_environment.iter().chain(&options.backend_config) {
            values.push(backend_configs::value_for(&dir, &paths.cwd, value)?);
        }
    }

    let is_local = !is_unit && states::backend_kind(folder) == "local" && !states::is_encrypted(folder);
    let places = backend::local_places(module, (!values.is_empty()).then_some(&values));
    let state = match places {
        Some(places) if is_local => {
            let path = places.file(&dir, &side.workspace);
            let found = backend::read_local(&path, side.workspace.clone());
            let found = found.map_err(|error| anyhow!("{}: {error}. {}", paths.show(&path), error.remedy()))?;
            found.unwrap_or_else(|| State::absent(Origin::Local(path), side.workspace.clone()))
        }
        _ => {
            let is_local_file = states::backend_kind(folder) == "local";
            let route = if is_unit {
                Route::Terragrunt
            } else if is_local_file || (values.is_empty() && backend::initialized(&dir).is_some()) {
                Route::Initialized
            } else {
                Route::Configured(values)
            };
            let mut connection = Connection::open(&states::remote(folder, &dir, route, options))?;
            connection.workspaces()?;
            connection.identify();
            connection.pull_if_there(&side.workspace)?
        }
    };
    Ok(Subject { dir, is_unit, state: Arc::new(state) })
}
