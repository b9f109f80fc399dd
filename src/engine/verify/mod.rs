//! `--verify`: the engine plans a copy before and after the change, and must find the same to do.

mod between_roots;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::changes::Changes;
use crate::addr::Target;
use crate::diagnostic::{count, list};
use crate::engine::{self, Engine, Scratch, Trial};
use crate::model::{Node, Storage, Unread};
use crate::plan::Plan;
use crate::rewrite::change::StateChange;
use crate::state::{Origin, State};

/// For each of a subject's states, what the engine would do, or why it refuses.
type Planned = Vec<Result<Changes, String>>;

#[derive(Default)]
pub struct Verdict {
    /// What was shown, and what could not be.
    pub remarks: Vec<String>,
    /// Reasons to write nothing.
    pub objections: Vec<String>,
}

/// A root that the plan changes, or one Terragrunt unit of it.
struct Subject<'p> {
    before: Node<'p>,
    after: Node<'p>,
    engine: Engine,
    version: Target,
    unit: Option<&'p Path>,
    /// The real folder whose modules and providers it can use.
    installed: &'p Path,
    /// With none that was read, it has one that is absent.
    states: Vec<Arc<State>>,
}

pub fn verify(plan: &Plan, variables: &[OsString]) -> Result<Verdict> {
    let mut subjects = subjects(plan)?;
    let mut verdict = Verdict::default();
    if let Some(transfer) = &plan.transfer {
        between_roots::pair(&mut subjects, transfer);
    }
    if subjects.is_empty() {
        return Ok(verdict);
    }
    let scratch = copy_for(plan, &subjects)?;

    let progress = crate::progress::start("Verifying with the engine", Some(2 * subjects.len()));
    let run = |subject: &Subject<'_>, node: Node<'_>, rebinds: &[StateChange]| {
        planned(&scratch, subject, node, rebinds, variables).inspect(|_| progress.inc(1))
    };
    let before: Vec<Planned> = subjects.iter().map(|it| run(it, it.before, &[])).collect::<Result<_>>()?;
    scratch.change_files(&plan.changes)?;
    if let Some(transfer) = &plan.transfer {
        let subjects = subjects.iter().zip(before).collect();
        return between_roots::compare(&scratch, plan, transfer, subjects, variables);
    }
    let mut is_any_planned = false;
    for (subject, before) in subjects.iter().zip(before) {
        let after = run(subject, subject.after, &plan.changes.states)?;
        for ((state, before), after) in subject.states.iter().zip(before).zip(after) {
            is_any_planned |= after.is_ok();
            judge(plan, subject, state, &before, &after, &mut verdict);
        }
    }
    if !is_any_planned && verdict.objections.is_empty() {
        verdict.objections = std::mem::take(&mut verdict.remarks);
    }
    Ok(verdict)
}

/// A copy of the folders that the subjects read, and of those that the plan writes in.
fn copy_for(plan: &Plan, subjects: &[Subject<'_>]) -> Result<Scratch> {
    let mut folders = BTreeSet::new();
    for subject in subjects {
        folders.extend(engine::folders_read(subject.before).chain(engine::folders_read(subject.after)));
        folders.extend(subject.unit.map(Path::to_owned));
    }
    folders.extend(engine::folders_written(&plan.changes));
    folders.retain(|folder| folder.exists());
    let home = plan.before.paths.home();
    if subjects.iter().all(|subject| subject.unit.is_none()) {
        return Scratch::new(home, &folders);
    }
    // Terragrunt copies all that is above the `//` of a source, and follows no link.
    folders.insert(home.to_owned());
    let scratch = Scratch::with_all_around(&folders)?;
    scratch.mark_repository(home)?;
    Ok(scratch)
}

fn subjects(plan: &Plan) -> Result<Vec<Subject<'_>>> {
    let mut subjects = Vec::new();
    for (before, after) in engine::changed_roots(plan) {
        let root = before.root();
        // A root that is still to be made has nothing installed, and gets what the blocks had before.
        let dir = match &plan.transfer {
            Some(transfer) if before.module().entries.is_empty() => &plan.before.top(transfer.source).module().dir,
            _ => &before.module().dir,
        };
        let name = plan.before.show_folder(before.folder_id());
        if matches!(root.storage, Storage::Unread(_)) && root.states.is_empty() {
            bail!("--verify needs the state of {name}, which is in a backend: add --remote");
        }
        if root.states.iter().any(|state| state.origin.is_encrypted()) {
            bail!("the state of {name} is encrypted, and --verify would leave a plain copy on the disk while it runs");
        }
        if root.units.len() > 1
            && let Some(Unread::Unit(unit)) = root.unread.first()
        {
            bail!("--verify needs the state of the Terragrunt unit {}: add --remote", plan.before.paths.show(unit));
        }
        let mut units: Vec<Option<&Path>> = root.units.iter().map(|unit| Some(unit.dir.as_path())).collect();
        if units.is_empty() {
            units.push(None);
        }
        for unit in units {
            subjects.push(subject(before, after, unit, dir)?);
        }
    }
    Ok(subjects)
}

fn subject<'p>(before: Node<'p>, after: Node<'p>, unit: Option<&'p Path>, dir: &'p Path) -> Result<Subject<'p>> {
    let root = before.root();
    let (engine, version) = match unit {
        Some(unit) => {
            let engine = Engine::terragrunt()?;
            let version = engine.version(unit)?;
            (engine, version)
        }
        None => super::engine_for(before, dir)?,
    };
    if !version.has_expressions() {
        bail!("--verify reads plans with `show -json`, which {version} lacks");
    }
    let is_its = |state: &&Arc<State>| root.units.len() < 2 || root.unit_of(state).map(|it| it.dir.as_path()) == unit;
    let mut states: Vec<_> = root.states.iter().filter(is_its).cloned().collect();
    if states.is_empty() {
        states.push(Arc::new(State::absent(Origin::Local(dir.to_owned()), "default".into())));
    }
    Ok(Subject { before, after, engine, version, unit, installed: unit.unwrap_or(dir), states })
}

fn planned(
    scratch: &Scratch,
    subject: &Subject<'_>,
    node: Node<'_>,
    changes: &[StateChange],
    variables: &[OsString],
) -> Result<Planned> {
    if node.module().entries.is_empty() && subject.unit.is_none() {
        return Ok(subject.states.iter().map(|_| Ok(Changes::default())).collect());
    }
    let dir = scratch.path(subject.unit.unwrap_or(&node.module().dir));
    if let Some(text) = node.lock_file_without_excluded() {
        scratch.write(&dir.join(".terraform.lock.hcl"), text.as_bytes())?;
    }
    let trial = Trial { scratch, engine: &subject.engine, version: subject.version, dir, node: Some(node) };
    let call = if node.root().is_new { node.module().calls.first().map(|call| call.name.as_str()) } else { None };
    let ready = trial.init_locally(subject.installed, call, variables)?;
    let mut planned = Planned::new();
    for state in &subject.states {
        if !ready.is_success {
            planned.push(Err(ready.text.clone()));
            continue;
        }
        let change = changes.iter().find(|change| Arc::ptr_eq(&change.state, state) && !change.is_empty());
        let changed = change.map(|it| it.result().context("the address changes do not fit the state")).transpose()?;
        trial.put_state(changed.as_ref().unwrap_or(state), variables)?;
        let mut outcome = trial.plan(&state.workspace, variables)?;
        if let (Ok(changes), Some(change)) = (&mut outcome, change) {
            changes.trace_back(&change.patch.moved);
        }
        planned.push(outcome);
    }
    Ok(planned)
}

fn judge(
    plan: &Plan,
    subject: &Subject<'_>,
    state: &State,
    before: &Result<Changes, String>,
    after: &Result<Changes, String>,
    verdict: &mut Verdict,
) {
    let engine = subject.version;
    let name = name_of(subject, state);
    match (before, after) {
        (Ok(before), Ok(after)) if plan.check.is_some() => match before.harms(after) {
            none if none.is_empty() => {
                verdict.remarks.push(format!("Verified {name}: {engine} keeps each object that is moved."))
            }
            harms => verdict.objections.push(format!(
                "With the moved blocks, {engine} would still destroy objects of {name}:{}",
                indented(&harms.join("\n"))
            )),
        },
        (Ok(before), Ok(after)) => match before.differences(after) {
            same if same.is_empty() => verdict.remarks.push(format!(
                "Verified {name}: {engine} plans the same before and after ({} pending).",
                count(after.pending().len(), "change")
            )),
            different => verdict.objections.push(format!(
                "{engine} plans other changes for {name} after the migration:{}",
                indented(&different.join("\n"))
            )),
        },
        (Err(reason), Ok(after)) => {
            let reason = reason.lines().find_map(|line| line.split_once("Error: ")).map_or("an error", |(_, it)| it);
            let (lost, pending) = (after.lost(state), after.pending());
            if !lost.is_empty() {
                return verdict.objections.push(format!(
                    "{engine} rejects {name} as it is ({reason}), and after the migration it does not find {}",
                    list(lost)
                ));
            }
            verdict.remarks.push(format!(
                "Partly verified {name}: {engine} rejects the old configuration ({reason}), so there is nothing to compare \
                 with. It plans the new one and finds every object, with {} pending.{}",
                count(pending.len(), "change"),
                indented(&pending.join("\n"))
            ));
        }
        (Ok(_), Err(reason)) => {
            verdict.objections.push(format!("{engine} cannot plan {name} after the migration:{}", indented(reason)))
        }
        (Err(_), Err(reason)) => {
            let text = format!("{engine} can plan {name} neither before nor after the migration:{}", indented(reason));
            // With no state it may be an example or a module that nothing calls, and it has no objects to lose.
            if state.is_absent() {
                verdict.remarks.push(format!("Not verified: {text}"))
            } else {
                verdict.objections.push(text)
            }
        }
    }
}

/// As in `live/prod (workspace default)`. The states of a partial backend differ only in their keys.
fn name_of(subject: &Subject<'_>, state: &State) -> String {
    let top = subject.before;
    let place = top.project.paths.show(subject.unit.unwrap_or(&top.module().dir));
    match state.origin.remote().and_then(|remote| remote.key.as_ref()) {
        Some(key) if top.root().is_partial => format!("{place} ({key}, workspace {})", state.workspace),
        _ => format!("{place} (workspace {})", state.workspace),
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("\n    {line}").trim_end_matches(' ').to_owned()).collect()
}
