//! The formats for programs. They share one list of findings, with secrets masked and paths from the repository's top.

pub(super) mod github;
pub(super) mod json;
pub(super) mod markdown;
pub(super) mod sarif;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use similar::TextDiff;

use super::Tense;
use super::explain::Topic;
use super::mask::Mask;
use crate::diagnostic::{Diagnostic, Severity};
use crate::plan::Plan;
use crate::rewrite::Step;
use crate::source::{Location, Source};

/// A step or a message.
struct Finding {
    topic: Topic,
    /// A step is a warning while it is still to be made, and a note once it is.
    severity: Severity,
    title: String,
    /// A step's details, or a message's why and next.
    details: Vec<String>,
    file: Option<String>,
    line: Option<usize>,
    /// The other files and lines that a message is about.
    also: Vec<(String, usize)>,
}

impl Finding {
    fn text(&self) -> String {
        let lines = [&self.title].into_iter().chain(&self.details).filter(|line| !line.is_empty());
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

struct Findings {
    steps: Vec<Finding>,
    messages: Vec<Finding>,
}

impl Findings {
    fn of(plan: &Plan, tense: Tense<'_>) -> Self {
        let originals = plan.changes.files.iter().map(|file| (file.path.as_path(), file.before.as_ref())).collect();
        let modules = plan.before.folders.iter().map(|folder| &folder.module);
        let fronts = modules.filter_map(|module| {
            let files = || module.entries.iter().filter(|entry| entry.file.is_on_disk());
            let front = files().find(|entry| entry.name.starts_with("main.")).or_else(|| files().next())?;
            Some((module.dir.as_path(), front.file.source.path.as_path()))
        });
        let finder = Finder { plan, mask: Mask::new(plan), originals, fronts: fronts.collect() };
        let severity = if tense == Tense::Applied { Severity::Note } else { Severity::Warning };
        Self {
            steps: plan.steps.par_iter().map(|step| finder.step(step, severity)).collect(),
            messages: plan.diagnostics.par_iter().map(|diagnostic| finder.message(diagnostic)).collect(),
        }
    }

    /// The most urgent first, since CI systems show only so many.
    fn by_urgency(self) -> Vec<Finding> {
        let mut all: Vec<Finding> = self.steps.into_iter().chain(self.messages).collect();
        all.sort_by_key(|finding| finding.severity);
        all
    }
}

struct Finder<'p> {
    plan: &'p Plan,
    mask: Mask,
    /// Each changed file's text on disk, if it is not new.
    originals: FxHashMap<&'p Path, Option<&'p Arc<Source>>>,
    /// The file that stands for each folder: CI systems annotate only files.
    fronts: FxHashMap<&'p Path, &'p Path>,
}

impl Finder<'_> {
    fn step(&self, step: &Step, severity: Severity) -> Finding {
        let edited = step.files.iter().find_map(|file| Some(file.base.as_ref()?.at(file.edits.first()?.span)));
        let root = &self.plan.after.top(step.root).module().dir;
        let (file, line) = self.place(step.location.as_ref().or(edited.as_ref()), Some(root));
        let details = step.details.iter().map(|detail| self.mask.for_publishing(detail)).collect();
        let title = self.mask.for_publishing(&step.title);
        Finding { topic: Topic::Migration(step.migration), severity, title, details, file, line, also: Vec::new() }
    }

    fn message(&self, diagnostic: &Diagnostic) -> Finding {
        let (file, line) = self.place(diagnostic.location(), diagnostic.path.as_deref());
        let [title, why, next] =
            [&diagnostic.summary, &diagnostic.why, &diagnostic.next].map(|text| self.mask.for_publishing(text));
        let topic = Topic::Message(diagnostic.code);
        let also =
            diagnostic.also.iter().map(|at| self.place(Some(at), None)).filter_map(|(file, line)| file.zip(line));
        Finding {
            topic,
            severity: diagnostic.severity,
            title,
            details: vec![why, next],
            file,
            line,
            also: Vec::from_iter(also.collect::<BTreeSet<_>>()),
        }
    }

    /// A place in the files as they were read. A later migration's location is in text that earlier ones edited.
    fn place(&self, location: Option<&Location>, otherwise: Option<&Path>) -> (Option<String>, Option<usize>) {
        let (path, line) = match location.map(|location| (location, self.originals.get(location.source.path.as_path())))
        {
            None => (otherwise, None),
            Some((location, Some(None))) => (location.source.path.parent(), None),
            Some((location, Some(Some(original)))) if !Arc::ptr_eq(original, &location.source) => {
                (Some(&*original.path), Some(original_line(original, location)))
            }
            Some((location, _)) => (Some(&*location.source.path), Some(location.line())),
        };
        let file = path.map(|path| self.fronts.get(path).copied().unwrap_or(path));
        (file.map(|file| self.plan.before.paths.in_repository(file)), line)
    }
}

fn original_line(original: &Source, location: &Location) -> usize {
    let diff = TextDiff::from_lines(&original.text, &location.source.text);
    let line = location.line() - 1;
    let found = diff
        .ops()
        .iter()
        .find(|op| op.new_range().contains(&line))
        .map(|op| op.old_range().start + (line - op.new_range().start).min(op.old_range().len().saturating_sub(1)));
    (found.unwrap_or_default() + 1).min(original.text.lines().count().max(1))
}
