//! The default output: numbered steps, each with its diff, then messages and a summary.

use std::io::{self, Write};

use rayon::prelude::*;
use similar::ChangeTag;

use super::mask::Mask;
use super::style::{ADDED, BOLD, DIM, PLACE, REMOVED, printable};
use super::{Tense, diff, message, summary};
use crate::model::Node;
use crate::plan::Plan;
use crate::rewrite::Step;

/// The column where a step's migration is named.
const TITLE_WIDTH: usize = 70;

pub(super) fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mask = Mask::new(plan);
    let draw = |(index, step): (usize, &Step)| {
        let mut text = Vec::new();
        self::step(plan, index + 1, step, &mask, &mut text).map(|()| text)
    };
    let drawn: Vec<Vec<u8>> = plan.steps.par_iter().enumerate().map(draw).collect::<io::Result<_>>()?;
    let mut steps = drawn.iter().zip(&plan.steps).peekable();
    let is_alone = plan.after.selected().count() == 1;
    for top in plan.after.selected() {
        if is_alone || steps.peek().is_some_and(|(_, step)| step.root == top.root_id) {
            writeln!(out, "{}\n", heading(top))?;
        }
        while let Some((text, _)) = steps.next_if(|(_, step)| step.root == top.root_id) {
            out.write_all(text)?;
        }
    }
    // An upgrade note is sorted last and shown last, so that it can be copied whole.
    let has_note = plan.diagnostics.last().is_some_and(|last| last.code == crate::diagnostic::Code::UpgradeNote);
    let (messages, note) = plan.diagnostics.split_at(plan.diagnostics.len() - usize::from(has_note));
    message::render_all(messages, &plan.before.paths, &mask, out)?;
    summary::render(plan, tense, out)?;
    note.iter().try_for_each(|note| write!(out, "\n{}", message::render(note, &plan.before.paths, &mask)))
}

pub(super) fn heading(top: Node<'_>) -> String {
    let (name, root) = (top.project.show_folder(top.folder_id()), top.root());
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
    step.details.iter().try_for_each(|detail| writeln!(out, "     {}", printable(&mask.apply(detail))))?;
    step.moves.iter().try_for_each(|step| writeln!(out, "     {} -> {}", show(&step.from), show(&step.to)))?;
    for file in &step.files {
        for hunk in diff::hunks(file) {
            let place = if file.base.is_some() { format!(":{}", hunk.line) } else { " (new)".into() };
            writeln!(out, "\n   {PLACE}{}{place}{PLACE:#}", show(&file.path))?;
            hunk.lines.iter().try_for_each(|(tag, line)| diff_line(*tag, &mask.apply(line), out))?;
        }
    }
    writeln!(out)
}
