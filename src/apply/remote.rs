//! Rebinding states that only the engine can reach. Pushes cannot be one transaction, so each can be repeated.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::backup;
use super::failure::{Failure, shown};
use super::journal::Journal;
use super::record::RemoteEntry;
use crate::addr::Flavor;
use crate::backend;
use crate::engine::Engine;
use crate::state::{Rebind, State};

impl RemoteEntry {
    pub fn describe(&self) -> String {
        format!("the remote state of {} (workspace {})", shown(&self.root), self.workspace)
    }

    pub fn reversed(&self) -> Self {
        let rebinds = self.rebinds.iter().map(Rebind::reversed).collect();
        Self { before: self.after.clone(), after: self.before.clone(), rebinds, ..self.clone() }
    }

    fn engine(&self) -> Result<Engine> {
        Engine::find(self.opentofu.then_some(Flavor::OpenTofu))
    }

    pub fn workspace_exists(&self) -> Result<bool> {
        Ok(backend::workspaces(&self.engine()?, &self.root)?.iter().any(|name| *name == self.workspace))
    }

    pub fn pull(&self) -> Result<State> {
        backend::pull(&self.engine()?, &self.root, self.workspace.as_str().into(), self.encrypted)
    }

    /// Pushes the rebinds if the stored state is still the entry's before. Gives the backup, if one may be kept.
    pub fn push(&self, journal: &Journal) -> Result<Option<PathBuf>, Failure> {
        let overtaken =
            || Failure::NeedsPerson(format!("someone else has written {}. Their change is kept.", self.describe()));
        let state = self.pull()?;
        if state.fingerprint() != self.before {
            return Err(overtaken());
        }
        let backup = if self.encrypted { None } else { Some(backup::keep(journal, &self.root, &state)?) };
        let Err(error) = backend::push(&self.engine()?, &self.root, &state, &self.rebinds) else { return Ok(backup) };
        if error.to_string().contains("state lock") {
            return Err(Failure::NeedsPerson(format!("cannot get the lock on {}: {error}", self.describe())));
        }
        // Engines word a lost race in many ways, and the state itself tells.
        match self.pull().map(|now| (now.serial, now.fingerprint())) {
            Ok((serial, now)) if serial != state.serial && now != self.after => Err(overtaken()),
            _ => Err(error).with_context(|| format!("cannot push {}", self.describe()))?,
        }
    }
}
