//! `plan` and `apply`.

use std::sync::Arc;

use super::args::{ApplyArgs, OutputArgs, PlanArgs};
use super::variables::Variables;
use super::{Exit, Outcome, output};
use crate::apply::{self, Failure, TooManyStates};
use crate::diagnostic::count;
use crate::load;
use crate::model::Paths;
use crate::plan::Plan;
use crate::report::{self, Format, Tense};
use crate::rewrite::Migration;

pub fn plan(args: &PlanArgs) -> Outcome {
    let paths = load::locate(args.project.dir())?;
    let is_interrupted = apply::interrupted(paths.home())?;
    if is_interrupted {
        let command = paths.command("apply");
        output::aside(|out| {
            writeln!(
                out,
                "warning: an apply or undo was interrupted, so this plan may read half-written files. {command} first restores them."
            )
        });
    }
    let mut plan = make(paths, args)?;
    args.rehearsal.rehearse(&mut plan, false)?;
    show(&plan, args.output, Tense::Planned(&args.flags()))?;
    super::engine_checks::verify(&plan, args)?;
    let exit = match args.output.detailed_exitcode {
        _ if plan.is_refused_by_the_rehearsal() => Exit::NeedsPerson,
        true if is_interrupted || plan.blockers().next().is_some() => Exit::NeedsPerson,
        true if !plan.steps.is_empty() => Exit::Pending,
        _ => Exit::Fine,
    };
    // The process is about to end, and freeing thousands of files one by one would only delay that.
    std::mem::forget(plan);
    Ok(exit)
}

pub fn apply(args: &ApplyArgs) -> Outcome {
    let paths = load::locate(args.plan.project.dir())?;
    recover(&paths, &args.plan.variables)?;
    if !args.plan.removal.remove.is_empty() {
        return super::remove::apply(&paths, args);
    }
    let mut plan = make(paths, &args.plan)?;
    args.plan.rehearsal.rehearse(&mut plan, true)?;
    super::engine_checks::verify(&plan, &args.plan)?;
    write(&plan, &args.plan)?;
    let exit = if plan.blockers().next().is_some() { Exit::NeedsPerson } else { Exit::Fine };
    std::mem::forget(plan);
    Ok(exit)
}

pub fn recover(paths: &Paths, variables: &Variables) -> Result<(), Failure> {
    if let Some(restored) = apply::recover(paths.home(), &variables.engine_args())? {
        output::aside(|out| writeln!(out, "{restored}"));
    }
    Ok(())
}

pub fn make(paths: Paths, args: &PlanArgs) -> anyhow::Result<Plan> {
    let mut options = args.options();
    let paths = Paths { flags: args.given(), ..paths };
    let project = Arc::new(load::load(paths, &options)?);
    if let Some(request) = &mut options.removal {
        super::remove::leave_out_finished(&project, request)?;
    }
    let _progress = crate::progress::start("Planning", None);
    let plan = crate::plan::plan(&project, &options)?;
    super::remove::with_schemas(plan, options)
}

pub fn write(plan: &Plan, args: &PlanArgs) -> Result<(), Failure> {
    let paths = &plan.before.paths;
    let mut backups = Vec::new();
    if !plan.changes.is_empty() {
        let written = apply::write_for(Some(super::undo::command_line()), paths.home(), &plan.changes);
        backups = written.map_err(|failure| with_way_in_parts(failure, plan, args))?.backups;
    }
    show(plan, args.output, Tense::Applied)?;
    output::backups(paths, &backups);
    Ok(())
}

/// A rebind is derived from the files and the state, so it can follow the edits root by root.
fn with_way_in_parts(failure: Failure, plan: &Plan, args: &PlanArgs) -> Failure {
    let Failure::Error(error) = &failure else { return failure };
    let Some(&too_many) = error.downcast_ref::<TooManyStates>() else { return failure };
    let Some(rebind) = plan.steps.iter().find(|step| step.migration == Migration::RebindState) else { return failure };
    let paths = &plan.before.paths;
    let mut advice = "Or go in parts. Run ".to_owned();
    if !plan.changes.files.is_empty() {
        advice +=
            &format!("{} for the files, then ", paths.command(&format!("apply{} --skip rebind-state", args.flags())));
    }
    let first = paths.again_in(&plan.after.top(rebind.root).module().dir, "apply");
    let most = count(too_many.most(), "state");
    failure.followed_by(format!("{advice}{first}, and the same for each other root, or each folder of at most {most}."))
}

pub fn show(plan: &Plan, style: OutputArgs, tense: Tense<'_>) -> Result<(), Failure> {
    match style.format.into() {
        Format::Text if style.quiet => output::styled(|out| report::render_briefly(plan, tense, out)),
        Format::Text => output::styled(|out| report::render(plan, Format::Text, tense, out)),
        Format::Diff => {
            output::aside(|out| report::render_messages(plan, out));
            output::raw(|out| report::render(plan, Format::Diff, tense, out))
        }
        format => output::raw(|out| report::render(plan, format, tense, out)),
    }
}
