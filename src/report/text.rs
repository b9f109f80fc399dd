//! The default output: numbered steps, each with its diff, then messages and a summary.

use std::io::{self, Write};

use similar::ChangeTag;

use super::mask::Mask;
use super::style::{ADDED, BOLD, DIM, PLACE, REMOVED, printable};
use super::{Tense, diff, message};
use crate::diagnostic::count;
use crate::migration::Step;
use crate::plan::Plan;
use crate::providers::Node;

/// The column where a step's migration is named.
const TITLE_WIDTH: usize = 70;

pub(super) fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mask = Mask::new(plan);
    let mut steps = plan.steps.iter().enumerate().peekable();
    let is_alone = plan.after.selected().count() == 1;
    for top in plan.after.selected() {
        if is_alone || steps.peek().is_some_and(|(_, step)| step.root == top.root_id) {
            writeln!(out, "{}\n", heading(top))?;
        }
        while let Some((index, step)) = steps.next_if(|(_, step)| step.root == top.root_id) {
            self::step(plan, index + 1, step, &mask, out)?;
        }
    }
    // What needs a person comes last, where it is seen.
    for diagnostic in plan.diagnostics.chunk_by(|a, b| a.code.severity() == b.code.severity()).rev().flatten() {
        writeln!(out, "{}", message::render(diagnostic, &plan.before.paths, &mask))?;
    }
    summary(plan, tense, out)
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
    let paths = &plan.before.paths;
    writeln!(out, "{BOLD}{:TITLE_WIDTH$}{BOLD:#} {DIM}{}{DIM:#}", format!("{number}. {}", step.title), step.migration)?;
    step.details.iter().try_for_each(|detail| writeln!(out, "     {detail}"))?;
    step.moves
        .iter()
        .try_for_each(|step| writeln!(out, "     {} -> {}", paths.show(&step.from), paths.show(&step.to)))?;
    for file in &step.files {
        for hunk in diff::hunks(file) {
            let place = if file.base.is_some() { format!(":{}", hunk.line) } else { " (new)".into() };
            writeln!(out, "\n   {PLACE}{}{place}{PLACE:#}", paths.show(&file.path))?;
            hunk.lines.iter().try_for_each(|(tag, line)| diff_line(*tag, &mask.apply(line), out))?;
        }
    }
    writeln!(out)
}

fn summary(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (changes, blockers) = (&plan.changes, plan.blockers().count());
    if plan.checked > 0 {
        let subject = if plan.checked == 1 {
            "the 1 resource keeps its".into()
        } else {
            format!("all {} resources keep their", plan.checked)
        };
        writeln!(out, "Checked: {subject} provider settings.")?;
    }
    let files = changes.files.len() + changes.moves.iter().filter(|step| !step.is_state).count();
    let size = format!(
        "{}, {}, {}",
        count(plan.steps.len(), "step"),
        count(files, "file"),
        count(changes.states.len(), "state")
    );
    match tense {
        _ if plan.steps.is_empty() && blockers == 0 => writeln!(out, "Nothing to do.")?,
        _ if plan.steps.is_empty() => {}
        Tense::Planned(flags) => {
            writeln!(out, "{size}. Run {} to make these changes.", plan.before.paths.command(&format!("apply{flags}")))?
        }
        Tense::Applied => writeln!(out, "Applied {size}. Run {} to reverse it.", plan.before.paths.command("undo"))?,
    }
    if blockers > 0 {
        let rest = if plan.steps.is_empty() { "Nothing else to do." } else { "The steps above do not depend on that." };
        writeln!(
            out,
            "{REMOVED}{} {} a person.{REMOVED:#} {rest}",
            count(blockers, "blocker"),
            if blockers == 1 { "needs" } else { "need" }
        )?;
    }
    Ok(())
}
