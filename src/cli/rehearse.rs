//! `--rehearse`.

use std::env;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::engine::rehearsal;
use crate::model::Project;
use crate::plan::{Plan, Rehearsed};

const VARIABLE: &str = "TFMIGRATE_REHEARSE";

#[derive(Args, Clone, Copy, Default)]
pub struct RehearseArgs {
    /// Have the engine deploy the old files on stand-in providers, and plan the new ones [default: auto]
    /// [env: TFMIGRATE_REHEARSE]
    #[arg(long, value_enum, value_name = "WHEN")]
    pub rehearse: Option<When>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum When {
    /// A refactoring that is about to write, for up to ten seconds
    Auto,
    /// Every deployment, also for plan, apply, check and dry runs. It exits 3 if one cannot be rehearsed
    Always,
    Never,
}

impl RehearseArgs {
    fn when(self) -> Result<When> {
        match (self.rehearse, env::var(VARIABLE).unwrap_or_default().as_str()) {
            (Some(when), _) => Ok(when),
            (None, "") => Ok(When::Auto),
            (None, text) => When::from_str(text, true).map_err(|_| anyhow!("{VARIABLE} must be auto, always or never")),
        }
    }

    pub fn is_required(self) -> Result<bool> {
        Ok(self.when()? == When::Always)
    }

    /// For a plan of changes to files. `writes` is false for a dry run.
    pub fn rehearse(self, plan: &mut Plan, writes: bool) -> Result<()> {
        match self.when()? {
            _ if plan.changes.is_empty() => Ok(()),
            When::Always => require_all(plan, None),
            When::Auto if writes && plan.is_refactoring => {
                let (rehearsed, objections) = rehearsal::rehearse(plan, None, true)?;
                plan.add_rehearsal(rehearsed, objections);
                Ok(())
            }
            When::Auto | When::Never => Ok(()),
        }
    }

    pub fn rehearse_check(self, plan: &mut Plan, base: &Project, is_strict: bool) -> Result<()> {
        if !self.is_required()? {
            return Ok(());
        }
        require_all(plan, Some(base))?;
        for message in plan.diagnostics.iter_mut().filter(|it| is_strict && it.severity == Severity::Warning) {
            message.severity = Severity::Error;
        }
        Ok(())
    }
}

fn require_all(plan: &mut Plan, base: Option<&Project>) -> Result<()> {
    let (rehearsed, mut messages) = rehearsal::rehearse(plan, base, false)?;
    for (name, reason) in &rehearsed.left_out {
        let blocker =
            Diagnostic::new(Code::NotRehearsed, format!("{name} was not rehearsed: {}", reason.trim_end_matches('.')))
                .why("--rehearse always requires the engine's word on every deployment.")
                .next("Remove the cause, or run this again with --rehearse auto to let the proof decide here.");
        messages.push(blocker);
    }
    plan.add_rehearsal(Rehearsed { is_required: true, ..rehearsed }, messages);
    Ok(())
}
