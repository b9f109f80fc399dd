//! `remove-module`: detach, apply, destroy, delete. What is left to do is read from the files and the states alone.

mod action;
mod cut;
mod deletions;
mod freeze;
mod guards;
mod progress;
mod providers;
mod referrers;
mod scope;
mod sites;
mod stages;

use std::sync::Arc;

pub use action::{Action, Verb};
pub use scope::Scope;
pub use stages::{Removal, Stages, stages};

use crate::addr::ModulePath;
pub use crate::eval::concrete::PublicAttributes;

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub modules: Vec<ModulePath>,
    pub freeze_outputs: bool,
    pub keep_objects: bool,
    /// The user's word that a partial backend has no state but those that were read.
    pub no_other_states: bool,
    /// `-var` and `-var-file` for printed commands, each after a space.
    pub variable_flags: String,
    /// `-state` for printed commands, after a space.
    pub state_flag: String,
    pub public: Arc<PublicAttributes>,
}
