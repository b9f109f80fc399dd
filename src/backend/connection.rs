//! The engine, made ready to reach one backend.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use tempfile::TempDir;

use super::local::initialized_in;
use crate::addr::{Flavor, Target};
use crate::config::{ConfigFile, Entry, FileName, Module};
use crate::engine::{self, Engine, Installation, Scratch};
use crate::source::{Source, decode};
use crate::state::{Remote, Route};

pub struct Connection {
    pub remote: Remote,
    engine: Engine,
    /// With `-backend-config` the engine runs in a copy, so that the user's `.terraform/` stays as it is.
    copy: Option<Scratch>,
    version: OnceLock<Target>,
    /// Stands for `.terraform/` once the files call a module that is not installed there.
    data: OnceLock<TempDir>,
}

/// Opens each backend once, since that can take an `init`.
#[derive(Default)]
pub struct Connections(RefCell<FxHashMap<Remote, Rc<Connection>>>);

impl Connections {
    pub fn to(&self, remote: &Remote) -> Result<Rc<Connection>> {
        let mut open = self.0.borrow_mut();
        if !open.contains_key(remote) {
            open.insert(remote.clone(), Rc::new(Connection::open(remote)?));
        }
        Ok(Rc::clone(&open[remote]))
    }
}

/// The engine that reaches `remote`.
pub fn engine_of(remote: &Remote) -> Result<Engine> {
    match remote.route {
        Route::Terragrunt => Engine::terragrunt(),
        Route::Initialized | Route::Configured(_) => Engine::find(remote.opentofu.then_some(Flavor::OpenTofu)),
    }
}

impl Connection {
    pub fn open(remote: &Remote) -> Result<Self> {
        let engine = engine_of(remote)?;
        let mut connection =
            Self { remote: remote.clone(), engine, copy: None, version: OnceLock::new(), data: OnceLock::new() };
        if let Route::Configured(settings) = &remote.route {
            connection.copy = Some(Scratch::with_all_around(&BTreeSet::from([remote.dir.clone()]))?);
            connection
                .init(settings)
                .with_context(|| format!("cannot set up the backend of {}", remote.dir.display()))?;
        }
        Ok(connection)
    }

    fn init(&self, settings: &[String]) -> Result<()> {
        let Some(scratch) = &self.copy else { return Ok(()) };
        let dir = scratch.path(&self.remote.dir);
        // The engine would offer to move these into the backend.
        scratch.remove(&dir.join("terraform.tfstate"))?;
        scratch.remove_folder(&dir.join("terraform.tfstate.d"))?;
        let installation = Installation { scratch, version: self.version()?, dir: &dir };
        let init = |plugins: &[std::ffi::OsString]| {
            let mut command = self.command(&["init", "-input=false"], None)?;
            command.env_remove("TF_WORKSPACE").args(plugins);
            command.args(settings.iter().map(|setting| format!("-backend-config={setting}")));
            Ok(engine::run(&mut command, &[]))
        };
        installation.attempt(&self.remote.dir, None, init, Result::is_ok)?.map(drop)
    }

    fn version(&self) -> Result<Target> {
        if let Some(version) = self.version.get() {
            return Ok(*version);
        }
        let version = self.engine.version(&self.remote.dir)?;
        Ok(*self.version.get_or_init(|| version))
    }

    /// A subcommand, with the user's variables if it takes them.
    pub fn command(&self, words: &[&str], workspace: Option<&str>) -> Result<Command> {
        let dir = self.copy.as_ref().map_or_else(|| self.remote.dir.clone(), |copy| copy.path(&self.remote.dir));
        let mut command = self.engine.plumbing(&dir, workspace);
        if let Some(scratch) = &self.copy {
            scratch.confine(&mut command);
        }
        command.envs(self.data.get().map(|data| ("TF_DATA_DIR", data.path())));
        command.args(words);
        if !self.remote.variables.is_empty() {
            command.args(engine::variables_for(self.version()?, words[0], &self.remote.variables));
        }
        Ok(command)
    }

    /// Engines from 1.0 on reach no state while a call is not installed, and so it is after a call is added or renamed.
    pub(super) fn install_modules(&self) -> Result<()> {
        if self.data.get().is_none() {
            let data = engine::with_own_modules(&self.data_dir(&self.working_dir()?))?;
            self.data.get_or_init(|| data);
        }
        engine::run(&mut self.command(&["get"], None)?, &[]).map(drop).context("cannot install the modules")
    }

    /// Where the engine itself runs.
    fn working_dir(&self) -> Result<PathBuf> {
        Ok(match (&self.copy, &self.remote.route) {
            (Some(copy), _) => copy.path(&self.remote.dir),
            (None, Route::Terragrunt) => self.engine.inside_terragrunt(&self.remote.dir)?.0,
            (None, _) => self.remote.dir.clone(),
        })
    }

    fn data_dir(&self, working_dir: &Path) -> PathBuf {
        if self.copy.is_some() { working_dir.join(".terraform") } else { engine::data_dir(working_dir) }
    }

    /// Fills in what shows only once the backend is set up: its key, and any encryption that Terragrunt brings.
    pub fn identify(&mut self) {
        let Ok(working_dir) = self.working_dir() else { return };
        if self.remote.route == Route::Terragrunt {
            self.remote.encrypted |= has_encryption_block(&working_dir);
        }
        self.remote.key = initialized_in(&self.data_dir(&working_dir)).map(|initialized| initialized.key);
    }

    /// The workspace that the engine would use.
    pub fn current_workspace(&self) -> Result<crate::addr::Name> {
        let output = engine::run(&mut self.command(&["workspace", "show"], None)?, &[])?;
        let output = String::from_utf8_lossy(&output);
        Ok(output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default().trim().into())
    }
}

/// Whether the configuration files in `dir` tell OpenTofu to encrypt the state.
fn has_encryption_block(dir: &Path) -> bool {
    let mut entries = Vec::new();
    for listed in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = listed.file_name().to_string_lossy().into_owned();
        let Some(FileName { format, .. }) = FileName::parse(&name) else { continue };
        let Ok(bytes) = fs::read(listed.path()) else { continue };
        let file = ConfigFile::parse(Source::new(listed.path(), decode(bytes)), format);
        entries.push(Entry { name: name.into(), file: Arc::new(file) });
    }
    Module::new(dir.to_owned(), entries).encrypts_state()
}
