//! The rehearsal: the real engine, on stand-in providers, deploys the old files and then plans the new ones.
//!
//! It is a judge that shares no reasoning with the prover. It needs no credentials, network, real state or `init`, and
//! runs nothing of the user's: `strip.rs`, `layout.rs` and `run.rs` each have their part of that.

mod attempt;
mod caller;
mod claimed;
mod doubt;
mod inputs;
mod layout;
mod losses;
mod made_up;
mod run;
mod stand_in;
mod states;
mod strip;
mod subjects;
mod verdict;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use self::attempt::{Attempt, Seen};
use self::made_up::Reads;
use self::run::{EngineError, OutOfTime};
use self::stand_in::{Cloud, Server, schemas};
use self::subjects::Subject;
use self::verdict::Verdict;
use super::{DeferInterrupts, Engine};
use crate::addr::Target;
use crate::diagnostic::Diagnostic;
use crate::model::Project;
use crate::plan::{Plan, Rehearsed};

/// How long `auto` goes on.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Older engines take no provider that `init` has not installed.
const OLDEST_ENGINE: Target = Target::terraform(1, 5);

/// An engine and its stand-ins keep about this many cores busy.
const CORES_FOR_EACH: usize = 2;
/// An engine can take half a gigabyte.
const MOST_AT_ONCE: usize = 4;

/// What was rehearsed, and what the engine objects to. `base` is the older commit of a `check`.
pub fn rehearse(plan: &Plan, base: Option<&Project>, has_time_limit: bool) -> Result<(Rehearsed, Vec<Diagnostic>)> {
    let interrupts = DeferInterrupts::new()?;
    let deadline = has_time_limit.then(|| Instant::now() + TIME_LIMIT);
    let subjects = base.map_or_else(|| subjects::of_plan(plan), |base| subjects::of_check(base, plan));
    let progress = crate::progress::start("Rehearsing with the engine", Some(subjects.len()));
    let mut rehearsed = Rehearsed::default();
    let mut objections = Vec::new();
    if subjects.is_empty() && base.is_none() {
        rehearsed.left_out.push(("the change".into(), "no deployment here uses the files that it edits".into()));
    }
    let at_once = (rayon::current_num_threads() / CORES_FOR_EACH).clamp(1, MOST_AT_ONCE);
    for batch in subjects.chunks(at_once) {
        let verdicts: Vec<_> = batch.par_iter().map(|subject| judge(plan, subject, deadline)).collect();
        interrupts.check()?;
        for (subject, verdict) in batch.iter().zip(verdicts) {
            match verdict {
                Ok(verdict) => {
                    rehearsed.deployments += subject.roots.len();
                    rehearsed.engines.insert(verdict.engine);
                    rehearsed.has_claimed_changes |= verdict.has_claimed_changes;
                    rehearsed.has_objections |= plan.check.is_none() && !verdict.objections.is_empty();
                    objections.extend(verdict.objections);
                }
                Err(reason) => {
                    rehearsed.left_out.extend(subject.roots.iter().map(|root| (root.name(), format!("{reason:#}"))));
                }
            }
            progress.inc(1);
        }
    }
    Ok((rehearsed, objections))
}

/// Serves stand-ins for the selected roots while `work` runs, which gets the value of `TF_REATTACH_PROVIDERS`.
pub fn serve_stand_ins(project: &Project, work: impl FnOnce(&str)) -> Result<()> {
    let modules = layout::modules(project.selected());
    let reads = Reads::of(&modules);
    let schemas = schemas::infer(&modules, &[], &reads);
    let folder = crate::platform::private_folder("tfmigrate-")?;
    let server = Server::start(folder.path(), schemas, &Arc::new(Cloud::new(reads, false, Default::default())))?;
    work(&server.reattach(&modules));
    Ok(())
}

/// An error is the reason why the subject is not rehearsed.
fn judge(plan: &Plan, subject: &Subject<'_>, deadline: Option<Instant>) -> Result<Verdict> {
    ensure!(deadline.is_none_or(|deadline| Instant::now() < deadline), OutOfTime);
    let (engine, version) = engine_for(subject)?;
    let subject = &caller::added_where_needed(plan, subject);
    let seen = deploy_and_plan(Attempt { plan, subject, engine: &engine, deadline, is_lenient: false }, version)?;
    verdict::of(plan, subject, version, &seen)
}

fn deploy_and_plan(strict: Attempt<'_>, version: Target) -> Result<Vec<Seen>> {
    let seen = match strict.run() {
        Err(error) if error.is::<EngineError>() => Attempt { is_lenient: true, ..strict }.run(),
        other => other,
    };
    seen.map_err(|error| match error.is::<EngineError>() {
        true => error.context(format!("{version} cannot deploy the old files on stand-ins")),
        false => error,
    })
}

fn engine_for(subject: &Subject<'_>) -> Result<(Engine, Target)> {
    let top = subject.roots[0].before.top;
    let engine = Engine::find(Some(top.target().flavor()))?;
    ensure!(!engine.is_wrapper(), "the engine is run through a wrapper, which could do anything");
    let dir = &top.module().dir;
    let existing = dir.ancestors().find(|above| above.is_dir()).unwrap_or(dir);
    let version = engine.version_by(run::without_credentials(&engine, existing))?;
    ensure!(
        version.first_version() >= OLDEST_ENGINE.first_version(),
        "it takes {OLDEST_ENGINE} or later, and the engine is {version}"
    );
    Ok((engine, version))
}
