//! The closing lines of `check`. With nothing found, they name no address and no file.

use std::io::{self, Write};

use super::Tense;
use super::style::{REMOVED, printable};
use crate::diagnostic::{Severity, count};
use crate::plan::Plan;
use crate::plan::check::Checked;

pub(super) fn summary(plan: &Plan, checked: &Checked, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let base = printable(&checked.base);
    let errors = plan.blockers().count();
    let number_of = |severity| plan.diagnostics.iter().filter(|message| message.severity == severity).count();
    let blocks = count(plan.steps.iter().map(|step| step.details.len()).sum(), "moved block");
    match tense {
        _ if plan.steps.is_empty() => {}
        Tense::Planned(_) => writeln!(out, "Without --dry-run, this writes {blocks}.")?,
        Tense::Applied => {
            writeln!(out, "Wrote {blocks}. Run {} to reverse it.", printable(&plan.before.paths.command("undo")))?
        }
    }
    let compared = match checked.roots.len() {
        0 if plan.diagnostics.is_empty() && plan.steps.is_empty() => {
            return writeln!(out, "No change since {base} reaches a root.");
        }
        0 => format!("Compared with {base}"),
        roots => format!("Compared {} with {base}", count(roots, "root")),
    };
    let warnings = count(number_of(Severity::Warning), "warning");
    if errors > 0 {
        let mendable = if checked.mendable > 0 { format!(" --fix mends {}.", checked.mendable) } else { String::new() };
        writeln!(out, "{compared}: {REMOVED}{}{REMOVED:#}, {warnings}.{mendable}", count(errors, "error"))
    } else if number_of(Severity::Warning) > 0 {
        writeln!(out, "{compared}: no error, {warnings}.")
    } else {
        writeln!(out, "{compared}: no findings.")
    }
}
