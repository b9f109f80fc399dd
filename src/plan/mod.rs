//! Tries what `Options` asks for until nothing stops it, and adds advice. It names no operation. Planning is pure:
//! `plan`, `--dry-run` and `apply` share it.

mod advice;
mod attempt;
pub mod check;
mod engines;
pub mod messages;
mod migrations;
mod refactoring;
mod rehearsed;
mod staged;
pub mod undo;

use std::sync::Arc;

use anyhow::Result;

pub use self::rehearsed::Rehearsed;
use crate::diagnostic::Diagnostic;
use crate::model::Project;
use crate::proof::Claim;
pub use crate::refactor::options::Options;
use crate::refactor::options::{Command, Removal};
use crate::rewrite::change::ChangeSet;
use crate::rewrite::{Refusal, Step};

pub struct Plan {
    pub before: Arc<Project>,
    /// The project with the plan's edits made.
    pub after: Arc<Project>,
    /// Root by root, in the order that they are made.
    pub steps: Vec<Step>,
    /// Blockers, then warnings, then notes.
    pub diagnostics: Vec<Diagnostic>,
    /// The modules that blockers took out of the plan.
    pub refused: Vec<Refusal>,
    pub changes: ChangeSet,
    /// How many resources the prover found to be the same.
    pub checked: usize,
    /// How many it could not compare.
    pub unchecked: usize,
    /// Literal text that was moved and must not be shown.
    pub secrets: Vec<String>,
    /// Set under `--remove`.
    pub removal: Option<Removal>,
    /// Set under `check`.
    pub check: Option<check::Checked>,
    /// Set under `--to-root`.
    pub transfer: Option<crate::proof::Transfer>,
    /// What a refactoring or a removal says that it changes.
    pub claim: Claim,
    /// Set under `--as-module`: `after`, with the caller that was made up for the module.
    pub with_caller: Option<Arc<Project>>,
    /// Set once the engine has been asked to rehearse it.
    pub rehearsal: Option<Rehearsed>,
    /// It is for one of the commands that reshape a module, and not for `plan` or `apply`.
    pub is_refactoring: bool,
}

impl Plan {
    pub fn blockers(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_blocker())
    }
}

pub fn plan(project: &Arc<Project>, options: &Options) -> Result<Plan> {
    match options.command(project)? {
        Command::Refactoring(refactoring) => refactoring::plan(project, refactoring),
        Command::Staged(staged) => staged::plan(project, &staged),
        Command::Migrations(migrations) => migrations::plan(project, &migrations, options),
    }
}
