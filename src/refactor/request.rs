//! The commands that reshape a module, as data.

use std::path::PathBuf;

use super::{extract, for_each, inline, mv, prune, to_root};
use crate::addr::ModulePath;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::locator::Locator;
use crate::rewrite::{Job, Migration, Stop};

#[derive(Clone, Debug)]
pub struct Refactoring {
    /// The module that it acts on. Absolute, with links resolved.
    pub dir: PathBuf,
    pub operation: Operation,
    /// Write the moves into the states, and no `moved` block.
    pub in_state: bool,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Mv(mv::Request),
    Extract(extract::Request),
    Inline(Locator),
    ForEach(for_each::Request),
    Prune,
    ToRoot(to_root::Request),
}

/// What an operation can edit besides the module that it acts on. Every root that uses any of it is proved.
#[derive(Default)]
pub struct Reach {
    /// Modules below. A `*` in a name stands for any call.
    pub modules: Vec<ModulePath>,
    /// The folders that have this word and a `terraform_remote_state`.
    pub readers_of: Option<String>,
    /// Another root.
    pub root: Option<PathBuf>,
}

impl Operation {
    pub fn migration(&self) -> Migration {
        match self {
            Self::Mv(_) => Migration::Mv,
            Self::Extract(_) => Migration::Extract,
            Self::Inline(_) => Migration::Inline,
            Self::ForEach(_) => Migration::ForEach,
            Self::Prune => Migration::Prune,
            Self::ToRoot(_) => Migration::MvToRoot,
        }
    }

    pub fn reach(&self) -> Reach {
        match self {
            Self::Mv(request) => request.reach(),
            Self::ForEach(request) => request.reach(),
            Self::Extract(_) | Self::Prune => Reach::default(),
            Self::Inline(call) => Reach { modules: vec![call.module.path()], ..Reach::default() },
            Self::ToRoot(request) => Reach { root: Some(request.dir.clone()), ..Reach::default() },
        }
    }

    pub fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        match self {
            Self::Mv(request) => mv::run(job, request),
            Self::Extract(request) => extract::run(job, request),
            Self::Inline(call) => inline::run(job, call),
            Self::ForEach(request) => for_each::run(job, request),
            Self::Prune => prune::run(job),
            Self::ToRoot(request) => to_root::run(job, request),
        }
    }
}

/// The engine finds a module, even a local one, through a list that `init` writes.
pub fn run_init(call: &ModulePath) -> Diagnostic {
    Diagnostic::new(Code::RunInit, format!("{call} is a new call to the engine"))
        .why("It lists the calls that it has installed by their names.")
        .next("Run `init` before the next plan.")
}
