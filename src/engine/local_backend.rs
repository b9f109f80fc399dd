//! The engine in a scratch copy of a root, with a local backend and copies of its states.
//!
//! No real state is read, locked or written here.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::changes::Changes;
use crate::addr::Address;
use crate::engine::{self, Answer, Trial};
use crate::state::{Origin, State};

impl Trial<'_> {
    fn states(&self) -> PathBuf {
        self.scratch.own("states")
    }

    fn variables<'v>(&self, subcommand: &str, variables: &'v [OsString]) -> &'v [OsString] {
        engine::variables_for(self.version, subcommand, variables)
    }

    /// Sets the copy up with a local backend that has no state yet. `installed` and `call` are as for [`Trial::init`].
    pub fn init_locally(&self, installed: &Path, call: Option<&str>, variables: &[OsString]) -> Result<Answer> {
        self.scratch.remove_folder(&self.states())?;
        self.override_backend()?;
        if self.engine.is_terragrunt() {
            return self.init_unit(installed, variables);
        }
        // The engine would offer to move these into the new backend. Other roots may read them, so they come back.
        let mut hidden = Vec::new();
        for name in ["terraform.tfstate", "terraform.tfstate.d"] {
            if fs::rename(self.dir.join(name), self.scratch.own(name)).is_ok() {
                hidden.push(name);
            }
        }
        let answer = self.init(installed, call, self.variables("init", variables));
        for name in hidden {
            fs::rename(self.scratch.own(name), self.dir.join(name))?;
        }
        answer
    }

    fn override_backend(&self) -> Result<()> {
        let backend = serde_json::json!({ "terraform": [{ "backend": { "local": {
            "path": self.states().join("default/terraform.tfstate").to_string_lossy(),
            "workspace_dir": self.states().to_string_lossy(),
        }}}]});
        self.scratch.write_last_override(&self.dir, &backend)
    }

    /// Terragrunt's own `init` would pass the real backend's settings. So it only lays its folder out, with the
    /// unit's override file, and the engine is set up there directly.
    fn init_unit(&self, unit: &Path, variables: &[OsString]) -> Result<Answer> {
        let laid_out = self.ask(self.command("default").arg("version"))?;
        if !laid_out.is_success {
            return Ok(laid_out);
        }
        let (dir, engine) = self.engine.inside_terragrunt(&self.dir)?;
        if let Some(node) = self.node {
            for entry in node.module().entries.iter().filter(|it| it.file.is_on_disk() && it.file.generator.is_none()) {
                ensure!(
                    fs::read(dir.join(entry.name.as_str())).is_ok_and(|bytes| bytes == *entry.file.source.bytes()),
                    "the Terragrunt unit {} takes {} from elsewhere, so a copy of the change cannot be tried there",
                    node.project.paths.show(unit),
                    entry.name
                );
            }
        }
        let mut installed = unit.to_owned();
        if unit.join(".terragrunt-cache").exists() {
            installed = self.engine.inside_terragrunt(unit)?.0;
        }
        self.scratch.remove(&dir.join("terraform.tfstate"))?;
        Trial { engine: &engine, dir, ..*self }.init(&installed, None, self.variables("init", variables))
    }

    /// The engine encrypts a state that is stored encrypted, so that no plain copy reaches the disk.
    pub fn put_state(&self, state: &State, variables: &[OsString]) -> Result<()> {
        let path = self.states().join(state.workspace.as_str()).join("terraform.tfstate");
        if !state.origin.is_encrypted() || state.is_absent() {
            return self.scratch.write(&path, state.bytes());
        }
        self.scratch.remove(&path)?;
        let mut command = self.command(&state.workspace);
        command.args(["state", "push"]).args(self.variables("state", variables)).arg("-");
        engine::run(&mut command, &[state.bytes()]).map(drop)
    }

    /// What the engine would do, or why it refuses.
    pub(super) fn plan(&self, workspace: &str, variables: &[OsString]) -> Result<Result<Changes, String>> {
        let file = self.scratch.own("plan");
        let mut out = OsString::from("-out=");
        out.push(&file);
        let mut command = self.command(workspace);
        let answer = self.ask(command.args(["plan", "-input=false", "-lock=false"]).args(variables).arg(out))?;
        if !answer.is_success {
            return Ok(Err(answer.text));
        }
        let mut command = self.command(workspace);
        let json = engine::run(command.args(["show", "-json"]).args(self.variables("show", variables)).arg(file), &[])?;
        Ok(Ok(Changes::read(&json).context("cannot read the engine's plan")?))
    }

    /// Gives the state with the imported object.
    pub fn import(&self, state: &State, to: &Address, id: &str, variables: &[OsString]) -> Result<State> {
        self.put_state(state, variables)?;
        let mut command = self.command(&state.workspace);
        command.args(["import", "-input=false", "-lock=false"]).args(variables).args([&to.to_string(), id]);
        let answer = self.ask(&mut command)?;
        ensure!(answer.is_success, "the engine cannot import {to}:\n{}", answer.text);
        let mut command = self.command(&state.workspace);
        let output = engine::run(command.args(["state", "pull"]).args(self.variables("state", variables)), &[])?;
        Ok(State::parse(Origin::Local(self.states()), state.workspace.clone(), engine::state_in(output)?)?)
    }
}
