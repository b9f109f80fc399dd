//! Plans `check`: finds what the change loses, tries the missing `moved` blocks, and keeps those that the prover confirms.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::attempt::Attempt;
use super::{Options, Plan};
use crate::config::Ignores;
use crate::diagnostic::{Code, Diagnostic, Severity, count, list};
use crate::model::{Project, RootId};
use crate::refactor::check::{self, Remedy, Versions};
use crate::rewrite::Gate;

pub struct Request {
    /// The base, as the summary names it.
    pub base: String,
    pub fixes: bool,
    pub is_strict: bool,
}

/// What a plan of `check` has beside its steps and messages.
pub struct Checked {
    pub base: String,
    /// The roots that the change reaches.
    pub roots: Vec<RootId>,
    /// The calls whose inputs have changed, and whose modules were not read.
    pub unread_calls: usize,
    /// How many of the findings `--fix` would mend.
    pub mendable: usize,
    /// For each message, the roots that it was found in.
    pub found_in: Vec<BTreeSet<RootId>>,
}

pub fn plan(base: &Project, project: &Project, request: &Request) -> Plan {
    let versions = Versions::new(base, project);
    let gate = Gate::default();
    let Mended { mut attempt, remedies, mut messages, unread_calls } = mend(&versions, &gate);
    let mut mendable = 0;
    if !request.fixes {
        attempt = Attempt::new(&versions.after, &gate);
        mendable = remedies.len();
        messages.extend(unwritten(&versions, &remedies, "this again with --fix"));
    }
    if request.is_strict {
        for (_, message) in &mut messages {
            if matches!(message.code, Code::Destroys | Code::MissingMove) {
                message.severity = Severity::Error;
            }
        }
    }
    let (mut diagnostics, mut found_in): (Vec<Diagnostic>, Vec<_>) = tidy(&versions, messages).into_iter().unzip();
    let mut roots = versions.roots();
    roots.retain(|&root| versions.is_reported(root) && !versions.is_module_alone(root));
    let plan = attempt.into_plan(Vec::new());
    diagnostics.extend(plan.refused.iter().map(|(_, blocker)| blocker.clone()));
    found_in.resize(diagnostics.len(), BTreeSet::new());
    let checked = Checked { base: request.base.clone(), roots, unread_calls, mendable, found_in };
    Plan { diagnostics, check: Some(checked), ..plan }
}

/// Warnings for `plan`: the objects of a state that the files no longer declare, and that have a likely successor.
pub(super) fn unmoved(project: &Project, options: &Options) -> Vec<Diagnostic> {
    if !project.selected().collect::<Vec<_>>().into_par_iter().any(check::has_orphans) {
        return Vec::new();
    }
    let versions = Versions::new(project, project);
    let gate = Gate::default();
    let Mended { remedies, mut messages, .. } = mend(&versions, &gate);
    let flags: String = options.reading_flags().iter().map(ToString::to_string).collect();
    let command = project.paths.command(&format!("check --fix{flags}"));
    messages.extend(unwritten(&versions, &remedies, &command));
    messages.retain(|(_, message)| message.code == Code::MissingMove);
    let warning = |(message, _)| Diagnostic { severity: Severity::Warning, ..message };
    tidy(&versions, messages).into_iter().map(warning).collect()
}

/// The working tree with every block that is sure.
struct Mended<'g> {
    attempt: Attempt<'g>,
    remedies: Vec<Remedy>,
    /// What is still found then.
    messages: Vec<(RootId, Diagnostic)>,
    unread_calls: usize,
}

fn mend<'g>(versions: &Versions, gate: &'g Gate) -> Mended<'g> {
    let review = check::review(versions);
    let unread_calls = review.unread_calls;
    let mut barred = BTreeSet::new();
    // Each round bars at least one more block, and there are only so many to try.
    loop {
        let remedies = review.remedies(versions, &barred);
        let mut attempt = Attempt::new(&versions.after, gate);
        if remedies.is_empty() {
            return Mended { attempt, remedies, messages: review.into_messages(versions), unread_calls };
        }
        if let Err(refusals) = attempt.run(|draft| check::write(draft, &remedies)) {
            let is_refused = |it: &&Remedy| refusals.iter().any(|(folder, _)| *folder == it.statement.0);
            let refused: Vec<_> = remedies.iter().filter(is_refused).collect();
            let refused = if refused.is_empty() { remedies.iter().collect() } else { refused };
            barred.extend(refused.into_iter().map(|remedy| remedy.statement.clone()));
            continue;
        }
        let mended = versions.with_after(&attempt.project);
        let second = check::review(&mended);
        let faulty = review.faulty(&second, &remedies);
        if faulty.is_empty() {
            return Mended { attempt, remedies, messages: second.into_messages(&mended), unread_calls };
        }
        barred.extend(faulty.into_iter().map(|remedy| remedy.statement.clone()));
    }
}

fn unwritten(versions: &Versions, remedies: &[Remedy], command: &str) -> Vec<(RootId, Diagnostic)> {
    let mut messages = Vec::new();
    for remedy in remedies {
        let message = check::mendable(versions, remedy, command);
        messages.extend(remedy.roots.iter().map(|&root| (root, message.clone())));
    }
    messages
}

/// One message for each cause, the most urgent first. The same places with the same code are the same cause.
fn tidy(versions: &Versions, messages: Vec<(RootId, Diagnostic)>) -> Vec<(Diagnostic, BTreeSet<RootId>)> {
    let mut ignores = Ignores::default();
    let mut causes = BTreeMap::new();
    for (root, message) in messages {
        if ignores.accepts(&message) {
            continue;
        }
        let place = message.location().map(|at| (at.source.path.clone(), at.span));
        // One block can be where many moves end.
        let detail = match (&place, message.code) {
            (None, _) => format!("{} {:?}", message.summary, message.path),
            (_, Code::MissingMove) => {
                format!("{} {:?}", message.next, message.labels.last().map(|(at, _)| (&at.source.path, at.span)))
            }
            (_, Code::StrandedByChange | Code::ProviderChanged) => {
                format!("{:?}", message.labels.last().map(|(at, _)| at.span))
            }
            _ => String::new(),
        };
        let cause = (message.severity, place, message.code, detail);
        causes.entry(cause).or_insert((message, BTreeSet::new())).1.insert(root);
    }
    let mut tidied: Vec<_> = causes.into_values().collect();
    for (message, roots) in &mut tidied {
        roots.retain(|&root| versions.is_reported(root));
        name_roots(versions, message, roots);
    }
    if !versions.deleted.is_empty() {
        let summary =
            format!("{} gone, and not compared: {}", count(versions.deleted.len(), "root"), list(&versions.deleted));
        let note = Diagnostic::new(Code::NotCompared, summary)
            .why("Whatever such a root has deployed keeps running, unmanaged.");
        tidied.push((note, BTreeSet::new()));
    }
    tidied
}

/// A place in a module does not show which roots are meant.
fn name_roots(versions: &Versions, message: &mut Diagnostic, roots: &BTreeSet<RootId>) {
    let project: &Arc<Project> = &versions.after;
    let tops: Vec<_> =
        roots.iter().filter(|&&root| !versions.is_module_alone(root)).map(|&root| project.top(root)).collect();
    let folder = message.location().and_then(|at| at.source.path.parent());
    if folder.is_some()
        && tops.iter().any(|top| Some(top.module().dir.as_path()) != folder && top.module().dir != project.paths.cwd)
    {
        let names = list(tops.iter().map(|top| project.show_folder(top.folder_id())));
        message.why = format!("{} This is so in {names}.", message.why).trim().to_owned();
    }
}
