//! Text keeps its protection. Every plan passes through here, so no operation has to think of it.
//!
//! What comes from a file that git ignores or encrypts never reaches one that git stores in plain. A new file is no more
//! readable than the one that its text comes from, and a new state or `.tfvars` file is ignored if that one is.

mod literals;
mod states;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::literals::Literal;
pub use self::states::protect_states;
use super::change::{ChangeSet, FileChange};
use crate::config::secrets::{self, Scanner};
use crate::config::{InputKind, Inputs};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Node, Project, Protection};
use crate::source::Source;

/// What the group and all others need to read a file.
const READABLE: u32 = 0o044;

#[derive(Default)]
pub struct Verdict {
    /// Each file that would leak, and why. If there are any, nothing may be written.
    pub leaks: Vec<(PathBuf, Diagnostic)>,
    /// Protected text, which the output must not show.
    pub hidden: Vec<String>,
}

/// A text that must not reach a plain file.
struct Secret {
    text: String,
    /// Where it is from, in words that follow "from".
    origin: String,
    protection: Protection,
}

/// `roots` are those that `changes` were made for, as they were read. This may add a `.gitignore`, and modes.
pub fn protect(project: &Project, roots: &[Node<'_>], changes: &mut ChangeSet) -> Verdict {
    let sources = sources(roots);
    let mut verdict = Verdict::default();
    keep_modes(&sources, changes);
    let secrets = secrets(project, roots, &sources);
    if !secrets.is_empty() {
        let paths: Vec<&Path> = changes.files.iter().map(|file| file.path.as_path()).collect();
        let mut to_ignore = Vec::new();
        for (file, protection) in changes.files.iter().zip(project.checkout.protections(&paths)) {
            let Some(secret) = leaked(file, &secrets, &sources).filter(|_| protection == Protection::None) else {
                continue;
            };
            let is_var_file = file.path.file_name().is_some_and(|name| Inputs::is_var_file(&name.to_string_lossy()));
            if is_var_file && file.before.is_none() && secret.protection == Protection::Ignored {
                to_ignore.push(file.path.clone());
            } else {
                verdict.leaks.push((file.path.clone(), leak(project, &file.path, secret)));
            }
        }
        for path in to_ignore {
            states::ignore(&*project.checkout, changes, &path);
        }
        verdict.hidden = secrets.into_iter().map(|secret| secret.text).collect();
    }
    verdict.leaks.extend(moved_into_the_open(project, changes));
    verdict.leaks.extend(protect_states(&project.paths, &*project.checkout, changes));
    verdict
}

/// Git's patterns go by path, so a file that moves can leave its own behind.
fn moved_into_the_open(project: &Project, changes: &ChangeSet) -> Vec<(PathBuf, Diagnostic)> {
    let ends: Vec<&Path> = changes.moves.iter().flat_map(|moved| [moved.from.as_path(), moved.to.as_path()]).collect();
    let mut leaks = Vec::new();
    for (moved, ends) in changes.moves.iter().zip(project.checkout.protections(&ends).chunks(2)) {
        if let [protection @ (Protection::Ignored | Protection::Encrypted), Protection::None] = *ends
            && !moved.stays_ignored
        {
            let secret = Secret { text: String::new(), origin: origin(project, &moved.from, protection), protection };
            let blocker = leak(project, &moved.to, &secret);
            let next = format!("Add {} to .gitignore, then run this again.", project.paths.in_repository(&moved.to));
            leaks
                .push((moved.to.clone(), if protection == Protection::Ignored { blocker.next(next) } else { blocker }));
        }
    }
    leaks
}

fn origin(project: &Project, path: &Path, protection: Protection) -> String {
    let how = if protection == Protection::Ignored { "does not store" } else { "encrypts" };
    format!("{}, which git {how}", project.paths.show(path))
}

/// Every file of the user's that text can come from, with its protection.
type Sources<'p> = Vec<(&'p Arc<Source>, Protection)>;

fn sources<'p>(roots: &[Node<'p>]) -> Sources<'p> {
    let Some(project) = roots.first().map(|top| top.project) else { return Vec::new() };
    let mut files: Vec<&Arc<Source>> = Vec::new();
    let mut folders = BTreeSet::new();
    for top in roots {
        for node in top.all().filter(|node| !node.is_downloaded() && folders.insert(node.folder_id())) {
            files.extend(node.folder().all_files().filter(|file| file.is_on_disk()).map(|file| &file.source));
        }
        let given = top.root().given.iter().filter(|file| file.is_whole_file()).map(|file| &**file);
        files.extend(top.root().all_inputs().chain(given).map(|file| &file.source));
        files.extend(top.root().units.iter().flat_map(|unit| unit.files()).map(|file| &file.source));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    files.retain(|file| seen.insert(file.path.as_os_str()));
    let paths: Vec<&Path> = files.iter().map(|file| file.path.as_path()).collect();
    let mut sources: Sources<'_> = files.iter().copied().zip(project.checkout.protections(&paths)).collect();
    // A module that `--bump` takes over is ignored because it can be fetched again.
    let is_a_download = |path: &Path| path.starts_with(project.paths.home()) && !(project.is_ignored)(path);
    sources.retain(|(file, protection)| *protection != Protection::Ignored || !is_a_download(&file.path));
    sources
}

/// What a plain file has as well is no secret.
fn secrets(project: &Project, roots: &[Node<'_>], sources: &Sources<'_>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (source, protection) in sources.iter().filter(|(_, protection)| *protection != Protection::None) {
        let origin = origin(project, &source.path, *protection);
        let secret = |literal: Literal| Secret { text: literal.text, origin: origin.clone(), protection: *protection };
        secrets.extend(literals::of(source).into_iter().map(secret));
    }
    for top in roots {
        secrets.extend(on_the_command_line(*top));
        secrets.extend(in_history(*top));
    }
    let public = literals::found_in(secrets.iter().map(|secret| secret.text.as_str()), plain(sources));
    let is_public = |position: usize| public.contains(&position);
    secrets.into_iter().enumerate().filter(|(position, _)| !is_public(*position)).map(|(_, secret)| secret).collect()
}

fn plain<'s>(sources: &'s Sources<'_>) -> impl Iterator<Item = &'s str> {
    sources.iter().filter(|(_, protection)| *protection == Protection::None).map(|(source, _)| source.text.as_str())
}

fn on_the_command_line(top: Node<'_>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (name, value) in top.root().given.iter().filter(|it| it.kind == InputKind::Flags).flat_map(|it| it.entries()) {
        if let (Some(variable), Some(text)) = (top.module().variable(name), value.as_str())
            && variable.is_sensitive()
        {
            secrets.push(Secret {
                text: text.into(),
                origin: format!("the sensitive var.{name}"),
                protection: Protection::Ignored,
            });
        }
    }
    secrets
}

/// Someone took these out of the files, and may have done so for that very reason.
fn in_history(top: Node<'_>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for past in top.root().history.values().flatten() {
        for file in past.project.folders.iter().flat_map(|folder| folder.module.files()) {
            for piece in Scanner::default().secrets_in(&file.source.text) {
                let origin = format!("commit {}, where it is a secret that the files no longer have", past.commit);
                secrets.push(Secret { text: piece.trim_matches('"').into(), origin, protection: Protection::Ignored });
            }
        }
    }
    secrets.retain(|secret| !secret.text.is_empty());
    secrets
}

/// A secret that `file` would gain.
fn leaked<'s>(file: &FileChange, secrets: &'s [Secret], sources: &Sources<'_>) -> Option<&'s Secret> {
    for new in literals::gained(file) {
        if let Some(secret) = secrets.iter().find(|secret| new.reveals(&secret.text)) {
            return Some(secret);
        }
        // A key can be a part of a secret, as `split` or `lower` leave it.
        if let Some(secret) = secrets.iter().find(|secret| new.is_key_from(&secret.text))
            && literals::found_in([new.text.as_str()], plain(sources)).is_empty()
        {
            return Some(secret);
        }
    }
    None
}

/// It shows no line, since that would show the secret.
fn leak(project: &Project, path: &Path, secret: &Secret) -> Diagnostic {
    let file = project.paths.show(path);
    let next = match secret.protection {
        Protection::Encrypted => format!(
            "Add {} to .gitattributes with the same filter, then run this again.",
            project.paths.in_repository(path)
        ),
        _ => "Move that text to a file that git stores, if it is no secret. Otherwise pass it in as a variable. \
              For the keys of `for-each`, add --in-state, or name them with --keys."
            .to_owned(),
    };
    Diagnostic::new(Code::Protected, format!("{file} would get text from {}", secret.origin))
        .in_file(path)
        .why(format!("Git would store {file} as plain text, so nothing was written."))
        .next(next)
}

/// Gives each new file no more permissions than any file that it has a line or a literal of.
fn keep_modes(sources: &Sources<'_>, changes: &mut ChangeSet) {
    let private = sources
        .iter()
        .filter_map(|(source, _)| Some((*source, source.mode.filter(|mode| mode & READABLE != READABLE)?)));
    let mut modes: BTreeMap<String, u32> = BTreeMap::new();
    if changes.files.iter().any(|file| file.before.is_none()) {
        for (source, mode) in private {
            for piece in literals::pieces(source) {
                *modes.entry(piece).or_insert(0o666) &= mode;
            }
        }
    }
    for file in changes.files.iter().filter(|file| file.before.is_none() && !modes.is_empty()) {
        let pieces = file.after.iter().flat_map(|after| literals::pieces(after));
        if let Some(mode) = pieces.filter_map(|piece| modes.get(&piece).copied()).reduce(|one, other| one & other) {
            changes.modes.insert(file.path.clone(), mode | 0o600);
        }
    }
}

/// Whether the output must hide `secret` where it has the lines `shown`. A short one is also an ordinary word.
pub fn must_hide<'s>(secret: &str, mut shown: impl Iterator<Item = &'s String>) -> bool {
    secret.len() >= secrets::LONG || shown.any(|line| line.contains(&format!("\"{secret}\"")))
}
