//! What a user can choose, and which operations that asks for. `plan/` and `load/` learn of them only here.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::modernize::Choices;
pub use super::modernize::{Migrations, Outcome};
use super::operation::Refactoring;
pub use super::remove::{Removal, Stages};
use super::{rebind, remove, take_over};
use crate::addr::{ProviderAddr, Target};
use crate::model::{Flag, Node, Project};
use crate::rewrite::{Migration, Restrictions};

/// The three ways in which a change is planned.
pub enum Command<'o> {
    /// It is made whole or not at all.
    Refactoring(&'o Refactoring),
    /// The engine has to run between its edits.
    Staged(Staged<'o>),
    /// Each unit is made or left out by itself.
    Migrations(Migrations<'o>),
}

pub struct Staged<'o>(&'o remove::Request);

impl Staged<'_> {
    pub fn stages<'g>(&self, project: &Arc<Project>, restrictions: &'g Restrictions) -> Result<Stages<'g>> {
        remove::stages(project, restrictions, self.0)
    }
}

/// The provider configurations that a root's files no longer have. A migration can bring them back from git's history.
pub struct LostProviders<'p> {
    /// A state names them.
    pub named: BTreeSet<&'p ProviderAddr>,
    /// A module expects them, and no call passes them.
    pub missing: Vec<ProviderAddr>,
}

pub fn lost_providers(top: Node<'_>) -> LostProviders<'_> {
    let named = rebind::gone(top);
    LostProviders { missing: rebind::missing_blocks(top, &named), named }
}

/// How to load a project and what to plan for it. Each field is the command-line flag of its name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The engine to write for. By default it is detected for each root.
    pub to: Option<Target>,
    /// The root's state, if that is not where its backend keeps it.
    pub state: Option<PathBuf>,
    /// Read and write remote states through the engine.
    pub remote: bool,
    /// Values for the engine's `-backend-config`: files, or `NAME=VALUE`.
    pub backend_config: Vec<String>,
    /// Globs of files, each the backend configuration of one more state.
    pub each_backend_config: Vec<String>,
    /// No local state is on another machine, and a partial backend has no other state.
    pub no_other_states: bool,
    /// `-var` and `-var-file`, as the engine takes them.
    pub(crate) engine_variables: Vec<std::ffi::OsString>,
    /// Globs of roots to leave out. They still count as callers.
    pub exclude: Vec<String>,
    /// Move the deployment of a folder that is also called to a thin root in standalone/.
    pub split_root: bool,
    /// Write one call for each key where instances need provider settings of their own.
    pub unroll: bool,
    /// Treat DIR as a published module and not as a root, and print an upgrade note for its callers.
    pub as_module: bool,
    /// If not empty, plan only these migrations.
    pub only: Vec<Migration>,
    /// Do not plan these migrations.
    pub skip: Vec<Migration>,
    /// `--remove`, and the flags that go with it.
    pub(crate) removal: Option<remove::Request>,
    /// The command that reshapes a module, in place of the migrations.
    pub(crate) refactoring: Option<Refactoring>,
    /// Under `undo`: the folders whose files come back.
    pub(crate) undone_folders: Vec<PathBuf>,
    /// The downloaded modules to take another release of.
    pub(crate) bump: Vec<take_over::Bump>,
    /// The downloaded modules to copy into the repository.
    pub(crate) vendor: Vec<crate::addr::ModulePath>,
    /// The configurations that stranded objects get.
    pub(crate) rebind: Vec<rebind::Choice>,
}

impl Options {
    pub(crate) fn command(&self, project: &Arc<Project>) -> Result<Command<'_>> {
        Ok(match (&self.refactoring, &self.removal) {
            (Some(refactoring), _) => Command::Refactoring(refactoring),
            (None, Some(request)) => Command::Staged(Staged(request)),
            (None, None) => Command::Migrations(Migrations::new(project, self.choices())?),
        })
    }

    /// The flags that decide what is read, for a printed command.
    pub(crate) fn reading_flags(&self) -> Vec<Flag> {
        let mut valued: Vec<(&'static str, String)> = Vec::new();
        valued.extend(self.to.map(|target| ("to", target.flag())));
        valued.extend(self.state.iter().map(|path| ("state", path.display().to_string())));
        valued.extend(self.backend_config.iter().map(|value| ("backend-config", crate::state::shown_setting(value))));
        valued.extend(self.each_backend_config.iter().map(|glob| ("each-backend-config", glob.clone())));
        valued.extend(self.exclude.iter().map(|glob| ("exclude", glob.clone())));
        let mut flags: Vec<Flag> = valued.into_iter().map(|(name, value)| Flag { name, value: Some(value) }).collect();
        for (name, is_set) in [("remote", self.remote), ("no-other-states", self.no_other_states)] {
            if is_set {
                flags.push(Flag { name, value: None });
            }
        }
        flags
    }

    /// Whether the command is about some modules and all of their users, and not about the roots in a folder.
    pub(crate) fn acts_on_modules(&self) -> bool {
        self.refactoring.is_some() || !self.undone_folders.is_empty()
    }

    /// Whether the plan can differ by whether a root that has no state here has ever been committed.
    pub(crate) fn minds_unseen_states(&self) -> bool {
        self.acts_on_modules() || self.removal.is_some() || self.split_root || self.unroll
    }

    pub(crate) fn wants(&self, migration: Migration) -> bool {
        self.choices().wants(migration)
    }

    fn choices(&self) -> Choices<'_> {
        let Self { only, skip, split_root, unroll, as_module, rebind, .. } = self;
        Choices { only, skip, split_root: *split_root, unroll: *unroll, as_module: *as_module, rebind }
    }
}
