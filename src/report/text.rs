//! The default output: numbered steps, one diff for each file, then messages and a summary.

use std::io::{self, Write};

use rayon::prelude::*;
use similar::ChangeTag;

use super::mask::Mask;
use super::style::{ADDED, BOLD, DIM, PLACE, REMOVED, printable};
use super::{Tense, message, patch, summary};
use crate::diagnostic::Trait;
use crate::model::Node;
use crate::plan::Plan;
use crate::rewrite::Step;
use crate::rewrite::change::FileChange;

/// The column where a step's migration is named.
const TITLE_WIDTH: usize = 70;
/// The lines below a step that fit on a screen with it. The rest are counted.
const DETAILS_SHOWN: usize = 20;

pub(super) fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mask = Mask::new(plan);
    let mut steps = (1..).zip(&plan.steps).peekable();
    let is_alone = plan.after.selected().count() == 1 && plan.check.is_none();
    for top in plan.after.tops().filter(|top| top.root().is_selected || plan.check.is_some()) {
        let has_steps = steps.peek().is_some_and(|(_, step)| step.root == top.root_id);
        if is_alone || has_steps {
            writeln!(out, "{}\n", heading(top))?;
        }
        while let Some((number, step)) = steps.next_if(|(_, step)| step.root == top.root_id) {
            self::step(plan, number, step, &mask, out)?;
        }
        if has_steps {
            writeln!(out)?;
        }
    }
    let draw = |file: &FileChange| {
        let mut text = Vec::new();
        diff(plan, file, &mask, &mut text).map(|()| text)
    };
    for text in plan.changes.files.par_iter().map(draw).collect::<io::Result<Vec<_>>>()? {
        out.write_all(&text)?;
    }
    for (number, file) in edits_ahead(plan) {
        writeln!(out, "{DIM}Later, in step {number}:{DIM:#}")?;
        diff(plan, &file, &mask, out)?;
    }
    conclude(plan, tense, &mask, out)
}

/// Only the messages and the summary.
pub fn render_briefly(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    conclude(plan, tense, &Mask::new(plan), out)
}

fn conclude(plan: &Plan, tense: Tense<'_>, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
    // An upgrade note is sorted last and shown last, so that it can be copied whole.
    let has_note = plan.diagnostics.last().is_some_and(|last| last.has(Trait::ForCopying));
    let (messages, notes) = plan.diagnostics.split_at(plan.diagnostics.len() - usize::from(has_note));
    message::render_all(messages, &plan.before.paths, mask, out)?;
    summary::render(plan, tense, out)?;
    for note in notes {
        write!(out, "\n{}", message::render(note, &plan.before.paths, mask))?;
    }
    Ok(())
}

/// What the stages of a removal that have to wait will change, each with its step's number.
fn edits_ahead(plan: &Plan) -> Vec<(usize, FileChange)> {
    let due = plan.steps.len().saturating_sub(plan.removal.as_ref().map_or(0, |removal| removal.ahead));
    let mut changes = Vec::new();
    for (number, step) in (1..).zip(&plan.steps).skip(due) {
        for file in &step.files {
            let text = crate::edit::apply(file.base.as_ref().map_or("", |base| &base.text), &file.edits);
            let after = Some(crate::source::Source::new(&file.path, text.unwrap_or_default()));
            changes.push((number, FileChange { path: file.path.clone(), before: file.base.clone(), after }));
        }
    }
    changes
}

pub(super) fn heading(top: Node<'_>) -> String {
    let name = top.project.show_folder(top.folder_id());
    let root = top.root();
    format!("{BOLD}{}:{BOLD:#} {} (from {})", printable(&name), root.target, printable(&root.target_origin))
}

pub(super) fn diff_line(tag: ChangeTag, line: &str, out: &mut dyn Write) -> io::Result<()> {
    let style = match tag {
        ChangeTag::Insert => ADDED,
        ChangeTag::Delete => REMOVED,
        ChangeTag::Equal => anstyle::Style::new(),
    };
    match (tag, line.trim_end()) {
        (ChangeTag::Equal, "") => writeln!(out),
        (_, "") => writeln!(out, "{style}   {tag}{style:#}"),
        (_, line) => writeln!(out, "{style}   {tag} {}{style:#}", printable(line)),
    }
}

fn step(plan: &Plan, number: usize, step: &Step, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
    let show = |path: &std::path::Path| printable(&plan.before.paths.show(path)).into_owned();
    let title = format!("{number}. {}", printable(&mask.apply(&step.title)));
    writeln!(out, "{BOLD}{title:TITLE_WIDTH$}{BOLD:#} {DIM}{}{DIM:#}", step.migration)?;
    let moves = step.moves.iter().map(|moved| format!("{} -> {}", show(&moved.from), show(&moved.to)));
    let lines = step.details.iter().map(|detail| printable(&mask.apply(detail)).into_owned()).chain(moves);
    let all = step.details.len() + step.moves.len();
    // "And 1 more" would take the line that it saves.
    let shown = if all > DETAILS_SHOWN + 1 { DETAILS_SHOWN } else { all };
    for line in lines.take(shown) {
        writeln!(out, "     {line}")?;
    }
    if shown < all {
        writeln!(out, "     {DIM}and {} more, which `--format json` lists{DIM:#}", all - shown)?;
    }
    Ok(())
}

/// The hunks of `--format diff`, each under the line where it starts.
fn diff(plan: &Plan, file: &FileChange, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
    let name = plan.before.paths.show(&file.path);
    for (position, hunk) in patch::compare(file).unified_diff().iter_hunks().enumerate() {
        let line = hunk.ops().first().map_or(0, |op| op.old_range().start) + 1;
        match (&file.before, &file.after) {
            _ if position > 0 => writeln!(out, "   {DIM}... line {line}{DIM:#}")?,
            (None, _) => writeln!(out, "{PLACE}{} (new){PLACE:#}", printable(&name))?,
            (_, None) => writeln!(out, "{PLACE}{} (deleted){PLACE:#}", printable(&name))?,
            _ => writeln!(out, "{PLACE}{}:{line}{PLACE:#}", printable(&name))?,
        }
        for change in hunk.iter_changes() {
            diff_line(change.tag(), &mask.apply(change.value().trim_start_matches('\u{feff}')), out)?;
        }
    }
    writeln!(out)
}
