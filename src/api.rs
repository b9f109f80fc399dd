//! The public API: load, plan, render, apply.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::apply::{self, Failure};
use crate::plan::Options;
use crate::report::{self, Format, Tense};
use crate::{engine, load as loading, model, plan, threads};

/// Why something could not be done.
#[derive(Debug)]
pub struct Error(Failure);

impl Error {
    /// Whether nothing is broken, but a person must act first: a state is locked, or a file changed meanwhile.
    pub fn needs_person(&self) -> bool {
        matches!(self.0, Failure::NeedsPerson(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Failure::NeedsPerson(message) => f.write_str(message),
            Failure::Error(error) => write!(f, "{error:#}"),
        }
    }
}

impl std::error::Error for Error {}

fn on_threads<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Error> {
    threads::run(work).map_err(Failure::Error).and_then(|result| result).map_err(Error)
}

/// The configuration and the states at and below a folder, as they were read.
pub struct Project(Arc<model::Project>, Options);

/// Reads `dir`, which is a root or any folder above roots.
pub fn load(dir: impl AsRef<Path>, options: &Options) -> Result<Project, Error> {
    let dir = dir.as_ref();
    on_threads(|| Ok(Project(Arc::new(loading::load(loading::locate(dir)?, options)?), options.clone())))
}

impl Project {
    /// Plans the migrations and proves the result. Writes nothing.
    pub fn plan(&self) -> Result<Plan, Error> {
        on_threads(|| Ok(Plan(plan::plan(&self.0, &self.1)?)))
    }
}

/// Proved steps, and the blockers of what they leave alone.
pub struct Plan(plan::Plan);

impl Plan {
    /// Whether [`Plan::apply`] would write anything.
    pub fn has_changes(&self) -> bool {
        !self.0.changes.is_empty()
    }

    /// Whether some part needs a person. The other parts can still be applied.
    pub fn is_blocked(&self) -> bool {
        self.0.blockers().next().is_some()
    }

    /// Writes the plan as `tfmigrate plan` prints it, without colours.
    pub fn render(&self, format: Format, out: &mut dyn Write) -> Result<(), Error> {
        let bytes = on_threads(|| {
            let mut bytes = Vec::new();
            report::render(&self.0, format, Tense::Planned(""), &mut bytes).map_err(anyhow::Error::new)?;
            Ok(if format == Format::Text { anstream::adapter::strip_bytes(&bytes).into_vec() } else { bytes })
        })?;
        out.write_all(&bytes).map_err(|error| Error(Failure::Error(error.into())))
    }

    /// Writes files and states under the engine's lock, with a journal that `tfmigrate undo` can reverse.
    ///
    /// Nothing is written if any of them has changed since it was loaded.
    pub fn apply(&self) -> Result<(), Error> {
        on_threads(|| {
            if self.has_changes() {
                apply::write(self.0.before.paths.home(), &self.0.changes)?;
            }
            Ok(())
        })
    }
}

/// For the project's own tests: serves the rehearsal's stand-in providers for the files at and below `dir`, while `work`
/// runs. `work` gets the value of `TF_REATTACH_PROVIDERS`.
pub fn serve_stand_ins(dir: &Path, work: impl FnOnce(&str) + Send) -> Result<(), Error> {
    on_threads(|| {
        let project = loading::load_files(loading::locate(dir)?, &Options::default())?;
        Ok(engine::rehearsal::serve_stand_ins(&project, work)?)
    })
}
