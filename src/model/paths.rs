//! Where a project is, and how its paths are shown.

use std::path::{Path, PathBuf};

use crate::diagnostic::shell_word;
use crate::state::{Origin, State};

/// Absolute paths, with links resolved.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    /// The folder that the user named.
    pub dir: PathBuf,
    /// The top level of the git repository that it is in.
    pub git: Option<PathBuf>,
    pub cwd: PathBuf,
}

impl Paths {
    /// The folder that holds `.tfmigrate/`.
    pub fn home(&self) -> &Path {
        self.git.as_deref().unwrap_or(&self.dir)
    }

    /// For a person at a terminal: from the current folder.
    pub fn show(&self, path: &Path) -> String {
        let is_near = self.cwd.starts_with(self.home()) || path.starts_with(&self.cwd);
        if is_near { relative(path, &self.cwd) } else { path.display().to_string() }
    }

    /// A state, as messages name it.
    pub fn show_state(&self, state: &State) -> String {
        match &state.origin {
            Origin::Local(path) => self.show(path),
            Origin::Remote(remote) => remote.describe(&self.show(&remote.dir), &state.workspace),
        }
    }

    /// For patches and CI systems: from the top of the repository.
    pub fn in_repository(&self, path: &Path) -> String {
        let outside_git = if self.dir.starts_with(&self.cwd) { &self.cwd } else { &self.dir };
        relative(path, self.git.as_ref().unwrap_or(outside_git))
    }

    /// A tfmigrate command line for this project, in backticks.
    pub fn command(&self, words: &str) -> String {
        self.command_in(&self.dir, words)
    }

    pub fn command_in(&self, dir: &Path, words: &str) -> String {
        match self.show(dir).as_str() {
            "." => format!("`tfmigrate {words}`"),
            dir if dir.starts_with('-') => format!("`tfmigrate {words} {}`", shell_word(&format!("./{dir}"))),
            dir => format!("`tfmigrate {words} {}`", shell_word(dir)),
        }
    }
}

/// `path` from `base`, with forward slashes; `.` for `base` itself.
pub fn relative(path: &Path, base: &Path) -> String {
    let relative = pathdiff::diff_paths(path, base).unwrap_or_else(|| path.to_owned());
    let text = relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if text.is_empty() { ".".into() } else { text }
}
