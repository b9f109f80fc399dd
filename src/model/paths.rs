//! Where a project is, and how its paths are shown.

use std::fmt;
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
    /// The flags of this run.
    pub flags: Vec<Flag>,
}

/// A flag that was given. A value that may be a secret is left out.
#[derive(Clone, Debug)]
pub struct Flag {
    pub name: &'static str,
    pub value: Option<String>,
}

impl Flag {
    /// Whether a command made of `words` needs this flag too, to see what this run saw.
    fn goes_with(&self, words: &str) -> bool {
        let has = |name: &str| words.split(' ').any(|word| word.strip_prefix("--") == Some(name));
        match self.name {
            "exclude" | "backend-config" | "each-backend-config" | "var" | "var-file" => true,
            "to" | "remote" | "no-other-states" => !has(self.name),
            "state" => !has("remote"),
            "unroll" | "split-root" => !has(self.name) && !has("remove"),
            _ => false,
        }
    }
}

/// With a space before it.
impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, " --{} {}", self.name, shell_word(value)),
            None => write!(f, " --{}", self.name),
        }
    }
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

    /// A folder inside a sentence, where `.` would read as a full stop.
    pub fn name(&self, dir: &Path) -> String {
        if dir == self.cwd { "the current folder".into() } else { self.show(dir) }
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

    /// The command to run next: `words`, and the flags of this run that say what to read and how.
    pub fn again(&self, words: &str) -> String {
        self.again_in(&self.dir, words)
    }

    pub fn again_in(&self, dir: &Path, words: &str) -> String {
        let kept: String = self.flags.iter().filter(|flag| flag.goes_with(words)).map(Flag::to_string).collect();
        self.command_in(dir, &format!("{words}{kept}"))
    }

    /// What to do about a file that does not parse, in a folder that nothing calls.
    pub fn way_past(&self, file: &Path) -> String {
        let dir = file.parent().unwrap_or(file);
        let comment = "write `# tfmigrate:ignore syntax-error` in it";
        if self.dir.starts_with(dir) {
            return format!("Correct the file. If it is only a template or a fixture, {comment}.");
        }
        let shown = self.show(dir);
        let glob = if shown.contains('/') { shown } else { format!("./{shown}") };
        let command = self.again(&format!("plan --exclude {}", shell_word(&glob)));
        format!("Correct the file. If it is only a template or a fixture, run {command}, or {comment}.")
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
