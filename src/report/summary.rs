//! The closing lines of the text format: each root's outcome, the totals, and the next command.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::Tense;
use super::roots::{self, Outcome};
use super::style::{ADDED, BOLD, DIM, REMOVED, printable};
use crate::diagnostic::{Code, Trait, count, list};
use crate::plan::Plan;
use crate::rewrite::Migration;

/// With more roots to list than this, those with the same outcome share a line.
const LISTED: usize = 20;

pub(super) fn changed_files(plan: &Plan) -> usize {
    let moved = plan.changes.moves.iter().filter(|step| !step.is_state).map(|step| &step.from);
    plan.changes.files.iter().map(|file| &file.path).chain(moved).collect::<BTreeSet<_>>().len()
}

pub(super) fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    if let Some(checked) = &plan.check {
        super::rehearsal::render(plan, out)?;
        return super::check::summary(plan, checked, tense, out);
    }
    super::states::render(plan, out)?;
    let blockers = plan.blockers().count();
    let is_idle = blockers == 0 && plan.steps.is_empty();
    if !is_idle && let Some(removal) = &plan.removal {
        super::rehearsal::render(plan, out)?;
        return stages(plan, removal.ahead, tense, out);
    }
    if !plan.is_refactoring && plan.after.selected().count() > 1 && !is_idle {
        by_root(plan, tense, out)?;
    }
    checked(plan, out)?;
    super::rehearsal::render(plan, out)?;
    if is_idle {
        return writeln!(out, "{}", why_idle(plan));
    }
    if !plan.steps.is_empty() {
        next_command(plan, tense, out)?;
    }
    let rest = match plan.steps.is_empty() {
        true if plan.is_refactoring => "Nothing was changed.",
        true => "Nothing else to do.",
        false => "The steps above do not depend on that.",
    };
    needs_a_person(plan, rest, out)
}

fn checked(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    if plan.steps.iter().any(|step| step.migration == Migration::Upgrade) {
        return upgraded(plan, out);
    }
    let kept = if plan.is_refactoring { "stay as they are" } else { "keep their provider settings" };
    match (plan.checked, plan.unchecked) {
        (0, 0) => {}
        (1, 0) if plan.is_refactoring => writeln!(out, "Checked: the 1 resource stays as it is.")?,
        (all, 0) if plan.is_refactoring => writeln!(out, "Checked: all {all} resources stay as they are.")?,
        (1, 0) => writeln!(out, "Checked: the 1 resource keeps its provider settings.")?,
        (all, 0) => writeln!(out, "Checked: all {all} resources keep their provider settings.")?,
        (0, unchecked) => writeln!(out, "Unchecked: {}, named above.", count(unchecked, "resource"))?,
        (same, unchecked) => writeln!(
            out,
            "Checked: {same} of {} resources {kept}. Unchecked: {unchecked}, named above.",
            same + unchecked
        )?,
    }
    Ok(())
}

fn upgraded(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let all = plan.checked + plan.unchecked;
    match plan.checked {
        0 => {}
        same if same == all => {
            writeln!(out, "Checked: each object keeps its id, account and region ({}).", count(all, "resource"))?
        }
        same => writeln!(
            out,
            "Checked: {same} of {all} resources keep their ids, accounts and regions. The others are named above."
        )?,
    }
    writeln!(out, "Not shown: that the next plan is empty, which is up to the provider. --verify asks it.")
}

fn why_idle(plan: &Plan) -> &'static str {
    if plan.diagnostics.iter().any(|message| message.has(Trait::StopsTheEngine)) {
        "No step can be made yet, and the engine will fail here. Follow the warning above."
    } else if super::states::has_unread(&plan.before) {
        "Nothing to do in what was read."
    } else {
        "Nothing to do."
    }
}

fn next_command(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let paths = &plan.before.paths;
    let size = [(plan.steps.len(), "step"), (changed_files(plan), "file"), (plan.changes.states.len(), "state")];
    let size = size.map(|(number, noun)| count(number, noun)).join(", ");
    match tense {
        Tense::Planned(_) if plan.is_refactoring => writeln!(out, "{size}. Leave out --dry-run to make these changes."),
        Tense::Planned(flags) => {
            writeln!(out, "{size}. Run {} to make these changes.", printable(&paths.command(&format!("apply{flags}"))))
        }
        Tense::Applied => writeln!(out, "Applied {size}. Run {} to reverse it.", printable(&paths.command("undo"))),
    }
}

/// Counts the blockers, if there are any. `rest` says what becomes of everything else.
fn needs_a_person(plan: &Plan, rest: &str, out: &mut dyn Write) -> io::Result<()> {
    let blockers = plan.blockers().count();
    if blockers == 0 {
        return Ok(());
    }
    let verb = if blockers == 1 { "needs" } else { "need" };
    writeln!(out, "{REMOVED}{} {verb} a person.{REMOVED:#} {rest}", count(blockers, "blocker"))
}

/// For a removal, whose last `ahead` steps have to wait.
fn stages(plan: &Plan, ahead: usize, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let all = count(plan.steps.len(), "step");
    let command = |words: &str| printable(&plan.before.paths.command(words)).into_owned();
    match (tense, ahead) {
        _ if plan.steps.is_empty() => {}
        (Tense::Planned(flags), 0) => {
            writeln!(out, "{all}. Run {} to make these changes.", command(&format!("apply{flags}")))?
        }
        (Tense::Planned(flags), _) => writeln!(
            out,
            "{all}. Run {} to go as far as edits can, or add --run to have the engine do the rest.",
            command(&format!("apply{flags}"))
        )?,
        (Tense::Applied, 0) => writeln!(out, "The removal is done. The module's source stays.")?,
        (Tense::Applied, _) if ahead == plan.steps.len() => writeln!(out, "No edit is due yet, with {all} ahead.")?,
        (Tense::Applied, _) => writeln!(out, "Applied the first of {all}. Run {} to reverse it.", command("undo"))?,
    }
    needs_a_person(plan, "The call stays until then.", out)
}

fn name(outcome: &Outcome<'_>) -> String {
    printable(&outcome.top.project.show_folder(outcome.top.folder_id())).into_owned()
}

fn by_root(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let outcomes = roots::outcomes(plan);
    let changed: Vec<_> = outcomes.iter().filter(|outcome| outcome.changes()).collect();
    let blocked: Vec<_> = outcomes.iter().filter(|outcome| !outcome.blockers.is_empty()).collect();
    let idle = outcomes.iter().filter(|outcome| !outcome.changes() && outcome.blockers.is_empty()).count();
    let verb = if tense == Tense::Applied { "changed" } else { "to change" };
    let all = count(outcomes.len(), "root");
    let both = changed.iter().filter(|outcome| !outcome.blockers.is_empty()).count();
    let in_part = if both == 0 { String::new() } else { format!(" {both} {verb} in part,") };
    let whole = changed.len() - both;
    let stopped = blocked.len() - both;
    writeln!(out, "{BOLD}{all}:{BOLD:#} {whole} {verb},{in_part} {stopped} blocked, {idle} with nothing to do")?;

    let listed = [&changed, &blocked].into_iter().filter(|group| group.len() <= LISTED).flatten();
    let width = listed.map(|outcome| name(outcome).chars().count()).max().unwrap_or_default();
    if changed.len() > LISTED {
        writeln!(out, "  {ADDED}{verb:9}{ADDED:#}  {}", list(changed.iter().map(|outcome| name(outcome))))?;
    } else {
        for outcome in &changed {
            let files = count(outcome.files, "file");
            let states = count(outcome.states, "state");
            writeln!(out, "  {ADDED}{verb:9}{ADDED:#}  {:width$}  {files}, {states}", name(outcome))?;
        }
    }
    let mut by_code: BTreeMap<Code, BTreeSet<String>> = BTreeMap::new();
    for outcome in &blocked {
        let blockers = outcome.blockers.iter().map(|&position| &plan.diagnostics[position]);
        if blocked.len() > LISTED {
            for blocker in blockers {
                by_code.entry(blocker.code).or_default().insert(name(outcome));
            }
            continue;
        }
        let reasons = blockers.map(|blocker| match super::message::place(blocker, &plan.before.paths) {
            Some(place) => format!("{} at {}", blocker.code.id(), printable(&place)),
            None => blocker.code.id().to_owned(),
        });
        writeln!(out, "  {REMOVED}{:9}{REMOVED:#}  {:width$}  {}", "blocked", name(outcome), list(reasons))?;
    }
    for (code, names) in by_code {
        let roots = count(names.len(), "root");
        writeln!(out, "  {REMOVED}{:9}{REMOVED:#}  {} stops {roots}: {}", "blocked", code.id(), list(names))?;
    }
    if changed.len().max(blocked.len()) > LISTED {
        writeln!(out, "  {DIM}`--format json` lists every root.{DIM:#}")?;
    }
    writeln!(out)
}
