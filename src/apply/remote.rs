//! Rebinding states that only the engine can reach. Pushes cannot be one transaction, so each can be repeated.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::backup;
use super::failure::{Failure, shown};
use super::journal::Journal;
use super::record::RemoteEntry;
use crate::backend::Connections;
use crate::state::{Rebind, State};

impl RemoteEntry {
    pub fn describe(&self) -> String {
        self.backend.describe(&shown(&self.backend.dir), &self.workspace)
    }

    pub fn reversed(&self) -> Self {
        let rebinds = self.rebinds.iter().map(Rebind::reversed).collect();
        Self { before: self.after.clone(), after: self.before.clone(), rebinds, ..self.clone() }
    }

    pub fn workspace_exists(&self, connections: &Connections) -> Result<bool> {
        Ok(connections.to(&self.backend)?.workspaces()?.iter().any(|name| *name == self.workspace))
    }

    pub fn pull(&self, connections: &Connections) -> Result<State> {
        connections.to(&self.backend)?.pull(&self.workspace)
    }

    /// Pushes the rebinds if the stored state is still the entry's before. Gives the backup, if one may be kept.
    pub fn push(&self, journal: &Journal, connections: &Connections) -> Result<Option<PathBuf>, Failure> {
        let state = self.pull(connections)?;
        if state.fingerprint() != self.before {
            return Err(overtaken(&self.describe()));
        }
        let backup =
            if self.backend.encrypted { None } else { Some(backup::keep(journal, &self.backend.dir, &state)?) };
        let rewrite = state.rewrite(&self.rebinds, state.serial_for_push());
        let rewrite = rewrite.context("the address changes do not fit the state")?;
        let Err(error) = connections.to(&self.backend)?.push(&self.workspace, &rewrite.pieces()) else {
            return Ok(backup);
        };
        let is_overtaken =
            self.pull(connections).is_ok_and(|now| now.serial != state.serial && now.fingerprint() != self.after);
        Err(refusal(&self.describe(), error, is_overtaken))
    }
}

pub fn overtaken(state: &str) -> Failure {
    Failure::NeedsPerson(format!("someone else has written {state}. Their change is kept."))
}

/// Why a push failed. Engines word a lost race in many ways, so the state itself has to tell if it `is_overtaken`.
pub fn refusal(state: &str, error: anyhow::Error, is_overtaken: bool) -> Failure {
    if error.to_string().contains("state lock") {
        return Failure::NeedsPerson(format!("cannot get the lock on {state}: {error}"));
    }
    if is_overtaken { overtaken(state) } else { error.context(format!("cannot push {state}")).into() }
}
