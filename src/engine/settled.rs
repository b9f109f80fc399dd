//! For migration files: whether a root plans no change against a new state, and what `import` brings in.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::addr::{Address, Target};
use crate::engine::{Engine, Scratch, Trial};
use crate::state::State;

/// A scratch copy of one root, set up for the engine.
pub struct StandIn<'a> {
    scratch: Scratch,
    engine: Engine,
    version: Target,
    dir: &'a Path,
    variables: &'a [OsString],
}

/// What the engine would do.
#[derive(Default)]
pub struct Pending {
    pub resources: Vec<String>,
    pub outputs: Vec<String>,
}

impl<'a> StandIn<'a> {
    /// `home` is the repository.
    pub fn new(home: &Path, dir: &'a Path, engine: Engine, variables: &'a [OsString]) -> Result<Self> {
        let version = engine.version(dir)?;
        // Terragrunt copies a unit's source, which can be anywhere in the repository, and follows no link to it.
        let copied = if engine.is_terragrunt() && dir.starts_with(home) { home } else { dir };
        let scratch = Scratch::with_all_around(&BTreeSet::from([copied.to_owned(), dir.to_owned()]))?;
        if engine.is_terragrunt() {
            scratch.mark_repository(home)?;
        }
        let stand_in = Self { scratch, engine, version, dir, variables };
        let answer = stand_in.trial().init_locally(dir, None, variables)?;
        ensure!(answer.is_success, "the engine's `init` fails in a copy of {}:\n{}", dir.display(), answer.text);
        Ok(stand_in)
    }

    fn trial(&self) -> Trial<'_> {
        let dir = self.scratch.path(self.dir);
        Trial { scratch: &self.scratch, engine: &self.engine, version: self.version, dir, node: None }
    }

    pub fn import(&self, state: &State, to: &Address, id: &str) -> Result<State> {
        self.trial().import(state, to, id, self.variables)
    }

    pub fn pending(&self, state: &State) -> Result<Pending> {
        let trial = self.trial();
        trial.put_state(state, self.variables)?;
        if !self.version.has_expressions() {
            return self.pending_on_0_11(&trial, state);
        }
        match trial.plan(&state.workspace, self.variables)? {
            Ok(changes) => Ok(Pending { resources: changes.pending(), outputs: changes.pending_outputs() }),
            Err(reason) => bail!("{reason}"),
        }
    }

    /// It has no `show -json`, so only its exit code tells.
    fn pending_on_0_11(&self, trial: &Trial<'_>, state: &State) -> Result<Pending> {
        let mut command = trial.command(&state.workspace);
        command.args(["plan", "-input=false", "-lock=false", "-detailed-exitcode"]).args(self.variables);
        let output = command.stdin(std::process::Stdio::null()).output()?;
        match output.status.code() {
            Some(0) => Ok(Pending::default()),
            Some(2) => {
                Ok(Pending { resources: vec!["Terraform 0.11 does not say which".to_owned()], outputs: Vec::new() })
            }
            _ => bail!("{}", String::from_utf8_lossy(&output.stderr).trim()),
        }
    }
}
