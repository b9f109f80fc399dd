//! One renderer for each format.

mod check;
mod ci;
mod explain;
mod mask;
mod message;
mod migration_files;
mod patch;
mod providers;
mod rehearsal;
mod resource_type;
mod roots;
mod states;
mod style;
mod summary;
mod text;

use std::collections::BTreeSet;
use std::io::{self, Write};

use rayon::prelude::*;

pub use self::explain::{Topic, render_topics};
pub use self::migration_files::render_migration_file;
pub use self::providers::{Picture, render as render_providers};
pub use self::style::printable_lines;
pub use self::text::render_briefly;
use crate::diagnostic::{Diagnostic, Severity};
use crate::model::Project;
use crate::plan::Plan;
pub use resource_type::ResourceType;

/// How a plan is written out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Numbered steps with their diffs, for people. Has ANSI colours, which `anstream` removes where they do not belong.
    #[default]
    Text,
    /// A patch for `git apply`.
    Diff,
    /// Steps, messages and roots as versioned JSON.
    Json,
    /// SARIF 2.1.0.
    Sarif,
    /// Workflow commands for GitHub Actions.
    Github,
    /// A pull request comment.
    Markdown,
}

/// Whether the plan is still to be carried out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tense<'a> {
    /// With the flags that `apply` needs to make the same plan.
    Planned(&'a str),
    Applied,
}

pub fn render(plan: &Plan, format: Format, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Text => text::render(plan, tense, out),
        Format::Diff => patch::render(plan, out),
        Format::Json => ci::json::render(plan, tense, out),
        Format::Sarif => ci::sarif::render(plan, tense, out),
        Format::Github => ci::github::render(plan, tense, out),
        Format::Markdown => ci::markdown::render(plan, tense, out),
    }
}

/// Only the blockers and the warnings, for formats that have no place for them.
pub fn render_messages(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let mask = mask::Mask::new(plan);
    let shown = plan.diagnostics.par_iter().filter(|diagnostic| diagnostic.severity != Severity::Note);
    let texts: Vec<String> = shown.map(|diagnostic| message::render(diagnostic, &plan.before.paths, &mask)).collect();
    for text in texts {
        writeln!(out, "{text}")?;
    }
    Ok(())
}

/// Messages that belong to no plan.
pub fn render_problems(problems: &[Diagnostic], project: &Project, out: &mut dyn Write) -> io::Result<()> {
    let mask = mask::Mask::for_messages(project, problems);
    let mut seen = BTreeSet::new();
    for text in problems.iter().map(|problem| message::render(problem, &project.paths, &mask)) {
        if seen.insert(text.clone()) {
            writeln!(out, "{text}")?;
        }
    }
    Ok(())
}
