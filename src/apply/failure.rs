//! Why an apply, an undo or a recovery stopped.

use std::fmt;
use std::path::Path;

#[derive(Debug)]
pub enum Failure {
    /// A held lock, a changed input, or someone else's write.
    NeedsPerson(String),
    Error(anyhow::Error),
}

impl Failure {
    /// Adds what became of the work, on a line of its own.
    pub(crate) fn followed_by(self, outcome: impl fmt::Display) -> Self {
        match self {
            Self::NeedsPerson(message) => Self::NeedsPerson(format!("{message}\n{outcome}")),
            Self::Error(error) => Self::Error(anyhow::anyhow!("{error:#}\n{outcome}")),
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Error(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeedsPerson(message) => f.write_str(message),
            Self::Error(error) => write!(f, "{error:#}"),
        }
    }
}

impl std::error::Error for Failure {}

/// A path for a message: from the current folder, if it is below it.
pub(super) fn shown(path: &Path) -> String {
    let here = std::env::current_dir().ok();
    let path = here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.display().to_string() }
}

/// The start of a list that could be hundreds long.
pub(super) fn listed(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 8;
    let items: Vec<String> = items.into_iter().collect();
    match items.split_at_checked(MOST) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
