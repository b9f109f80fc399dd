//! `--format json`. Every field is a promise, which `docs/ci.md` states.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::Findings;
use crate::plan::Plan;
use crate::report::{Tense, roots, summary};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    format_version: u32,
    applied: bool,
    summary: Summary,
    roots: Vec<Root>,
    steps: Vec<Step<'a>>,
    diagnostics: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Summary {
    steps: usize,
    files: usize,
    states: usize,
    blockers: usize,
    resources_checked: usize,
    resources_unchecked: usize,
    deployments_rehearsed: usize,
    deployments_not_rehearsed: usize,
}

#[derive(Serialize)]
struct Root {
    path: String,
    target: String,
    changes: bool,
    blockers: Vec<usize>,
    states: crate::report::states::Listing,
}

#[derive(Serialize)]
struct Step<'a> {
    migration: &'static str,
    root: String,
    title: &'a str,
    details: &'a [String],
    file: Option<&'a str>,
    line: Option<usize>,
    files: Vec<String>,
}

#[derive(Serialize)]
struct Message<'a> {
    id: &'static str,
    severity: &'static str,
    summary: &'a str,
    why: &'a str,
    next: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also: Vec<Place<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: usize,
}

pub fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let findings = Findings::of(plan, tense);
    let show = |path: &Path| plan.before.paths.in_repository(path);
    let roots = roots::outcomes(plan).into_iter().map(|outcome| Root {
        path: show(&outcome.top.module().dir),
        target: outcome.top.target().flag(),
        changes: outcome.changes(),
        states: crate::report::states::Listing::of(outcome.top),
        blockers: outcome.blockers.into_iter().collect(),
    });
    let steps = plan.steps.iter().zip(&findings.steps).map(|(step, finding)| {
        let moved = step.moves.iter().flat_map(|moved| [&moved.from, &moved.to]);
        Step {
            migration: step.migration.id(),
            root: show(&plan.after.top(step.root).module().dir),
            title: &finding.title,
            details: &finding.details,
            file: finding.file.as_deref(),
            line: finding.line,
            files: step.files.iter().map(|file| &file.path).chain(moved).map(|path| show(path)).collect(),
        }
    });
    let messages = findings.messages.iter().map(|finding| Message {
        id: finding.topic.id(),
        severity: finding.severity.name(),
        summary: &finding.title,
        why: finding.details.first().map_or("", String::as_str),
        next: finding.details.last().map_or("", String::as_str),
        file: finding.file.as_deref(),
        line: finding.line,
        also: finding.also.iter().map(|(file, line)| Place { file, line: *line }).collect(),
    });
    let report = Report {
        format_version: FORMAT_VERSION,
        applied: tense == Tense::Applied,
        summary: Summary {
            steps: plan.steps.len(),
            files: summary::changed_files(plan),
            states: plan.changes.states.len(),
            blockers: plan.blockers().count(),
            resources_checked: plan.checked,
            resources_unchecked: plan.unchecked,
            deployments_rehearsed: plan.rehearsal.as_ref().map_or(0, |it| it.deployments),
            deployments_not_rehearsed: plan.rehearsal.as_ref().map_or(0, |it| it.left_out.len()),
        },
        roots: roots.collect(),
        steps: steps.collect(),
        diagnostics: messages.collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}
