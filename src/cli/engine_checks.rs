//! `validate` and `--verify`.

use std::path::Path;

use anstyle::AnsiColor;

use super::args::PlanArgs;
use super::{Exit, Outcome, output};
use crate::apply::Failure;
use crate::diagnostic::count;
use crate::engine::{validate, verify};
use crate::plan::{Options, Plan};
use crate::{load, progress};

pub fn validate(dir: &Path) -> Outcome {
    let project = load::load(load::locate(dir)?, &Options::default())?;
    let modules = validate::modules(&project);
    let mut invalid = 0;
    let progress = progress::start("Validating", Some(modules.len()));
    validate::validate(&modules, |node, answer| {
        invalid += usize::from(!answer.is_success);
        let (word, colour) = if answer.is_success { ("valid", AnsiColor::Green) } else { ("invalid", AnsiColor::Red) };
        let name = project.show_folder(node.folder_id());
        let style = colour.on_default().bold();
        // The engine's own line of praise says nothing more.
        let text =
            if answer.is_success { answer.text.split("Success!").next().unwrap_or_default() } else { &answer.text };
        let text = if text.trim().is_empty() { String::new() } else { format!("\n{}\n\n", text.trim()) };
        let _ = progress.suspend(|| output::styled(|out| write!(out, "{name}: {style}{word}{style:#}\n{text}")));
        progress.inc(1);
    })?;
    drop(progress);
    output::styled(|out| writeln!(out, "{}, {invalid} invalid.", count(modules.len(), "module")))?;
    Ok(if invalid == 0 { Exit::Fine } else { Exit::Error })
}

/// Does nothing without `--verify`. What it says goes to stderr, so that any format's output stays whole.
pub fn verify(plan: &Plan, args: &PlanArgs) -> Result<(), Failure> {
    if !args.verify || plan.changes.is_empty() {
        return Ok(());
    }
    let verdict = verify::verify(plan, &args.variables.engine_args())?;
    for remark in &verdict.remarks {
        output::aside(|out| writeln!(out, "{remark}"));
    }
    if verdict.objections.is_empty() {
        return Ok(());
    }
    Err(Failure::NeedsPerson(format!("{}\n--verify failed, so nothing was written.", verdict.objections.join("\n"))))
}
