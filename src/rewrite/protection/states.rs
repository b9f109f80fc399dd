//! A state that takes objects from another is kept out of git as that one is.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Checkout, Paths, Protection};
use crate::rewrite::change::{ChangeSet, FileChange};
use crate::source::Source;
use crate::state::{Origin, State};

/// Has git ignore the new states that need it. Gives the states that would leak all the same.
pub fn protect_states(paths: &Paths, checkout: &dyn Checkout, changes: &mut ChangeSet) -> Vec<(PathBuf, Diagnostic)> {
    let protection = |state: &State| match &state.origin {
        Origin::Local(path) => checkout.protections(&[path]).pop(),
        Origin::Remote(_) => None,
    };
    let mut leaks = Vec::new();
    let mut to_ignore = Vec::new();
    for change in changes.states.iter().filter(|change| !change.patch.sources.is_empty()) {
        let (state, path) = (&change.state, change.state.origin.path());
        if protection(state) != Some(Protection::None) {
            continue;
        }
        for source in changes.states.iter().filter(|other| change.patch.sources.contains(&other.state.id())) {
            let next = match (protection(&source.state), state.is_absent()) {
                (Some(Protection::Ignored), true) => None,
                (None, true) if paths.git.is_some() => None,
                (Some(Protection::None) | None, _) => continue,
                (Some(Protection::Ignored), false) => Some("Have git ignore it too, then run this again."),
                (Some(Protection::Encrypted), _) => {
                    Some("Add it to .gitattributes with the same filter, then run this again.")
                }
            };
            let Some(next) = next else {
                to_ignore.push(path.to_owned());
                continue;
            };
            let summary = format!("{} would get objects from {}", paths.show(path), paths.show_state(&source.state));
            let why = "Git would store it as plain text, and does not store the other so. A state holds secrets.";
            leaks.push((path.to_owned(), Diagnostic::new(Code::Protected, summary).in_file(path).why(why).next(next)));
        }
    }
    for path in to_ignore {
        ignore(checkout, changes, &path);
    }
    leaks
}

/// Adds `path` to the `.gitignore` beside it, with the engine's backups if it is a state.
pub(super) fn ignore(checkout: &dyn Checkout, changes: &mut ChangeSet, path: &Path) {
    let workspaces = path.ancestors().find(|above| above.ends_with("terraform.tfstate.d"));
    let (Some(dir), Some(name)) = (workspaces.unwrap_or(path).parent(), path.file_name()) else { return };
    let name = name.to_string_lossy();
    let patterns = match name.ends_with(".tfstate") {
        true => vec!["*.tfstate".to_owned(), "*.tfstate.*".to_owned()],
        false => vec![format!("/{}*", globset::escape(&name))],
    };
    let list = dir.join(".gitignore");
    let position = changes.files.iter().position(|file| file.path == list).unwrap_or_else(|| {
        let before = checkout.text(&list).map(|text| Source::new(&list, text));
        changes.files.push(FileChange { path: list.clone(), after: before.clone(), before });
        changes.files.len() - 1
    });
    let file = &mut changes.files[position];
    let mut text = file.after.as_ref().map(|after| after.text.clone()).unwrap_or_default();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for pattern in patterns {
        if !text.lines().any(|line| line == pattern) {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
            text += &format!("{gap}{pattern}{newline}");
        }
    }
    file.after = Some(Source::new(list, text));
}
