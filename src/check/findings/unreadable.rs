//! Whether both versions of a root were read well enough to be compared.

use std::collections::BTreeSet;

use crate::addr::ModulePath;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::model::{Callee, Node};
use crate::source::Location;

/// A file that does not parse, or a local module that is not there.
struct Flaw {
    code: Code,
    summary: String,
    at: Location,
    kind: Kind,
    /// Nothing of its file was read, so any edit to that is hidden.
    hides_its_file: bool,
}

#[derive(PartialEq, Eq)]
enum Kind {
    BrokenFile,
    /// With the path of its call.
    MissingModule(ModulePath),
    /// The calls form a cycle, or pass a limit.
    EndlessTree,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Soundness {
    Whole,
    /// Some of the base is unknown. What it does declare can be followed, and nothing can be called new.
    FlawedBase,
    /// What is missing from the working tree may only be unreadable.
    Broken,
}

/// A flaw that the change brings is an error. One that the base has as well is a note.
pub fn assess(before: Option<Node<'_>>, after: Node<'_>) -> (Soundness, Vec<Diagnostic>) {
    let olds = before.map(flaws).unwrap_or_default();
    let news = flaws(after);
    let is_in = |flaw: &Flaw, others: &[Flaw]| {
        others.iter().any(|other| {
            let (file, other_file) = (&flaw.at.source, &other.at.source);
            let is_same_file = file.text == other_file.text || (!flaw.hides_its_file && file.path == other_file.path);
            other.summary == flaw.summary && (flaw.kind != Kind::BrokenFile || is_same_file)
        })
    };
    let mut soundness = Soundness::Whole;
    let mut messages = Vec::new();
    for flaw in olds.iter().filter(|flaw| !is_in(flaw, &news) && flaw.kind == Kind::BrokenFile) {
        soundness = Soundness::FlawedBase;
        let message = Diagnostic::new(
            Code::NotCompared,
            format!("{} cannot be read in the base: {}", show(after, flaw), flaw.summary),
        )
        .at(flaw.at.clone())
        .why("What it declared there was not compared.")
        .next("Give --base a commit in which it can be read. For a submodule, fetch the commit that the base names.");
        messages.push(message);
    }
    for flaw in &news {
        let message = if is_in(flaw, &olds) || !before.is_some_and(|before| hides_something(flaw, before)) {
            Diagnostic::new(
                Code::NotCompared,
                format!("{} was not compared in full: {}", show(after, flaw), flaw.summary),
            )
        } else {
            soundness = Soundness::Broken;
            let message = Diagnostic::new(flaw.code, &flaw.summary).why("The roots that use it were not compared.");
            Diagnostic { severity: Severity::Error, ..message }
        };
        let next = match flaw.kind {
            Kind::MissingModule(_) => "Correct the source. For a submodule, run `git submodule update --init`.",
            _ => "Correct the file.",
        };
        messages.push(message.at(flaw.at.clone()).next(next));
    }
    (soundness, messages)
}

/// A new call of a module that is not there loses no object. Most often it is in a submodule that is not checked out.
fn hides_something(flaw: &Flaw, before: Node<'_>) -> bool {
    let Kind::MissingModule(call) = &flaw.kind else { return true };
    before.find(call).is_some_and(|old| !old.module().entries.is_empty())
}

fn show(top: Node<'_>, flaw: &Flaw) -> String {
    top.project.paths.show(&flaw.at.source.path)
}

fn flaws(top: Node<'_>) -> Vec<Flaw> {
    let mut found = Vec::new();
    for problem in top.project.tree_problems(top.root_id) {
        found.extend(problem.location().map(|at| Flaw {
            code: problem.code,
            summary: problem.summary.clone(),
            at: at.clone(),
            kind: Kind::EndlessTree,
            hides_its_file: false,
        }));
    }
    let mut seen = BTreeSet::new();
    for node in top.all().filter(|node| !node.is_downloaded() && seen.insert(node.folder_id())) {
        let errors = node.module().errors.iter();
        let unread: BTreeSet<_> =
            node.module().files().filter(|it| it.error.is_some()).map(|it| &it.source.path).collect();
        found.extend(errors.map(|(at, message)| Flaw {
            code: Code::Syntax,
            summary: message.clone(),
            at: at.clone(),
            kind: Kind::BrokenFile,
            hides_its_file: unread.contains(&at.source.path),
        }));
        for (call, child) in node.calls() {
            let is_empty =
                child.is_some_and(|child| child.module().entries.is_empty() && child.folder().others.is_empty());
            if is_empty || matches!(node.folder().callee(call), Callee::Missing(_)) {
                let summary = format!(
                    "module.{} calls {}, which is missing or empty",
                    call.name,
                    call.source().unwrap_or_default()
                );
                let path = node.path().child(&call.name);
                found.push(Flaw {
                    code: Code::MissingModule,
                    summary,
                    at: call.block.location(),
                    kind: Kind::MissingModule(path),
                    hides_its_file: false,
                });
            }
        }
    }
    found
}
