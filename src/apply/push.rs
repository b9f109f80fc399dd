//! A remote state whose objects move, as one step of a transaction.
//!
//! The engine holds the backend's lock only while it pushes. The serial and the lineage catch a write between the
//! pull and the push.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::failure::{Failure, listed, shown};
use super::record::{PushEntry, parse_state};
use super::{disk, remote};
use crate::addr::Address;
use crate::backend::Connections;
use crate::state::{Editor, State};

/// What a push has come to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// It has not landed, whatever else has been written there.
    Pending,
    Landed,
    /// It has landed, and someone has written the state since.
    Overwritten,
}

impl PushEntry {
    pub fn describe(&self) -> String {
        self.backend.describe(&shown(&self.backend.dir), &self.workspace)
    }

    pub fn pull(&self, connections: &Connections) -> Result<State> {
        connections.to(&self.backend)?.pull_if_there(&self.workspace)
    }

    pub fn progress(&self, found: &State) -> Progress {
        let digest = found.digest();
        if digest == self.before {
            return Progress::Pending;
        }
        if digest == self.after {
            return Progress::Landed;
        }
        let addresses: BTreeSet<String> = found.addresses().iter().map(Address::to_string).collect();
        let is_unmoved = self.gone.iter().all(|address| addresses.contains(address))
            && !self.came.iter().any(|address| addresses.contains(address));
        if is_unmoved { Progress::Pending } else { Progress::Overwritten }
    }

    /// Replaces `pulled` with `bytes`, unless someone has written the state since it was pulled.
    pub fn push(&self, connections: &Connections, pulled: &State, bytes: &[u8]) -> Result<(), Failure> {
        self.require_unchanged(connections, pulled)?;
        self.send(connections, pulled, bytes)
    }

    /// An engine lets anything replace a state with no objects, and 0.11 takes an equal serial.
    pub fn require_unchanged(&self, connections: &Connections, pulled: &State) -> Result<(), Failure> {
        let now = self.pull(connections)?;
        if (now.serial, now.fingerprint()) != (pulled.serial, pulled.fingerprint()) {
            return Err(remote::overtaken(&self.describe()));
        }
        Ok(())
    }

    /// Call [`Self::require_unchanged`] just before.
    pub fn send(&self, connections: &Connections, pulled: &State, bytes: &[u8]) -> Result<(), Failure> {
        let Err(error) = connections.to(&self.backend)?.push(&self.workspace, &[bytes]) else { return Ok(()) };
        let is_overtaken =
            self.pull(connections).is_ok_and(|now| now.serial != pulled.serial && now.digest() != self.after);
        Err(remote::refusal(&self.describe(), error, is_overtaken))
    }

    /// Raises the serial of a state that this has not reached. The engine that a dead process started may still be
    /// pushing, and is then refused. Tells whether the push was still to come.
    pub fn forestall(&self, connections: &Connections) -> Result<bool, Failure> {
        let now = self.pull(connections)?;
        if now.digest() == self.before && !now.is_absent() {
            let same = now.rewrite(&[], now.serial_for_push()).context("cannot raise the serial")?;
            self.push(connections, &now, &same.pieces().concat())?;
        }
        Ok(self.progress(&now) == Progress::Pending)
    }

    /// What to push over `current` to bring back the state as it was before this entry. `others` are the other states
    /// of the transaction, which have the objects that left.
    pub fn restored(&self, current: &State, others: &[&State]) -> Result<Vec<u8>> {
        let lost = || anyhow!("{} is missing or damaged, so {} cannot be put back", shown(&self.kept), self.describe());
        let kept = parse_state(&self.kept, disk::read(&self.kept)?.ok_or_else(lost)?).ok_or_else(lost)?;
        let kept = match (kept.is_absent(), self.backend.encrypted) {
            (true, _) => emptied(current)?,
            (false, false) => kept.bytes().to_vec(),
            (false, true) => kept.filled(current, others).with_context(|| {
                format!(
                    "{} is encrypted, so no copy was kept of {}. The backend's own history may have one",
                    self.describe(),
                    listed(self.gone.iter().cloned())
                )
            })?,
        };
        let kept = parse_state(&self.kept, kept).filter(|kept| kept.digest() == self.before).ok_or_else(lost)?;
        Ok(kept.rewrite(&[], current.serial_for_push()).ok_or_else(lost)?.pieces().concat())
    }

    /// The entry that takes this one back. `kept` is where the present content will be kept.
    pub fn reversed(&self, kept: &Path) -> Self {
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
            gone: self.came.clone(),
            came: self.gone.clone(),
            kept: kept.to_owned(),
            ..self.clone()
        }
    }
}

/// No engine command deletes a state, so one that was created stays, with no objects.
fn emptied(current: &State) -> Result<Vec<u8>> {
    let copy = parse_state(Path::new(""), current.bytes().to_vec()).context("cannot read the state")?;
    let mut editor = Editor::new(&copy.into());
    editor.forget(&Address::default());
    let patch = editor.finish()?;
    Ok(current.patched(&patch, current.serial).context("cannot empty the state")?.pieces().concat())
}
