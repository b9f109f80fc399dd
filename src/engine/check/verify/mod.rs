//! `--verify`: the engine plans a copy before and after the change, and must find the same to do.
//!
//! The copy has a local backend with copies of the states, so no real state is read, locked or written here.

mod changes;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;

use anyhow::{Context, Result, bail};

use self::changes::Changes;
use crate::addr::{Name, Target};
use crate::diagnostic::{count, list};
use crate::engine::{self, Engine, Scratch, Trial};
use crate::model::{Node, Storage};
use crate::plan::Plan;
use crate::rewrite::change::StateChange;

/// For each workspace, what the engine would do, or why it refuses.
type Planned = BTreeMap<Name, Result<Changes, String>>;

#[derive(Default)]
pub struct Verdict {
    /// What was shown, and what could not be.
    pub remarks: Vec<String>,
    /// Reasons to write nothing.
    pub objections: Vec<String>,
}

/// A root that the plan changes.
struct Subject<'p> {
    before: Node<'p>,
    after: Node<'p>,
    engine: Engine,
    version: Target,
}

pub fn verify(plan: &Plan, variables: &[OsString]) -> Result<Verdict> {
    let (subjects, mut verdict) = (subjects(plan)?, Verdict::default());
    if subjects.is_empty() {
        return Ok(verdict);
    }
    let read = subjects.iter().flat_map(|it| engine::folders_read(it.before).chain(engine::folders_read(it.after)));
    let moved = plan.changes.moves.iter().filter(|it| !it.is_state).flat_map(|it| [&it.from, &it.to]);
    let written = plan.changes.files.iter().map(|file| &file.path).chain(moved);
    let folders = read.chain(written.filter_map(|path| Some(path.ancestors().skip(1).find(|it| it.exists())?.into())));
    let scratch = Scratch::new(plan.before.paths.home(), &folders.collect())?;

    let progress = crate::progress::start("Verifying with the engine", Some(2 * subjects.len()));
    let run = |subject: &Subject<'_>, node: Node<'_>, rebinds: &[StateChange]| {
        planned(&scratch, subject, node, rebinds, variables).inspect(|_| progress.inc(1))
    };
    let before: Vec<Planned> = subjects.iter().map(|it| run(it, it.before, &[])).collect::<Result<_>>()?;
    for step in plan.changes.moves.iter().filter(|step| !step.is_state) {
        scratch.copy(&step.from, &scratch.path(&step.to))?;
        scratch.write(&scratch.path(&step.from), None)?;
    }
    for file in &plan.changes.files {
        let bytes = file.after.as_ref().map(|after| after.bytes());
        scratch.write(&scratch.path(&file.path), bytes.as_deref().map(|bytes| [bytes]).as_ref().map(|it| &it[..]))?;
    }
    let mut is_any_planned = false;
    for (subject, mut before) in subjects.iter().zip(before) {
        for (workspace, after) in run(subject, subject.after, &plan.changes.states)? {
            is_any_planned |= after.is_ok();
            let before = before.remove(&workspace).unwrap_or_else(|| Err(String::new()));
            judge(subject, &workspace, &before, &after, &mut verdict);
        }
    }
    if !is_any_planned && verdict.objections.is_empty() {
        verdict.objections = std::mem::take(&mut verdict.remarks);
    }
    Ok(verdict)
}

fn subjects(plan: &Plan) -> Result<Vec<Subject<'_>>> {
    let edited: BTreeSet<_> = plan.changes.files.iter().map(|file| &file.path).collect();
    let mut subjects = Vec::new();
    for before in plan.before.selected() {
        let (root, dir) = (before.root(), &before.module().dir);
        // A root that is split lives on as the new one that calls it.
        let calls_it = |top: &Node<'_>| top.folder().local_callees().any(|callee| callee == before.folder_id());
        let heir = plan.after.tops().filter(|top| top.root().is_new).find(calls_it);
        let Some(after) = heir.or_else(|| plan.after.root_at(before.folder_id())) else { continue };
        let mut files = before.all().chain(after.all()).flat_map(|node| node.module().files());
        let has_step = plan.steps.iter().any(|step| step.root == before.root_id);
        if !has_step && !files.any(|file| edited.contains(&file.source.path)) {
            continue;
        }
        let name = plan.before.show_folder(before.folder_id());
        if matches!(root.storage, Storage::Unread(_)) && root.states.is_empty() {
            bail!("--verify needs the state of {name}, which is in a backend: add --remote");
        }
        if root.states.iter().any(|state| state.origin.is_encrypted()) {
            bail!("the state of {name} is encrypted, and --verify would leave a plain copy on the disk while it runs");
        }
        let (engine, version) = super::engine_for(before, dir)?;
        if !version.has_expressions() {
            bail!("--verify reads plans with `show -json`, which {version} lacks");
        }
        subjects.push(Subject { before, after, engine, version });
    }
    Ok(subjects)
}

fn planned(
    scratch: &Scratch,
    subject: &Subject<'_>,
    node: Node<'_>,
    rebinds: &[StateChange],
    variables: &[OsString],
) -> Result<Planned> {
    let (dir, states) = (scratch.path(&node.module().dir), scratch.own("states"));
    let trial = Trial { scratch, engine: &subject.engine, version: subject.version, dir, node };
    let ready = init(&trial, subject.before)?;
    let root = subject.before.root();
    let default = (root.states.is_empty()).then_some((Name::from("default"), None));
    let mut planned = Planned::new();
    for (workspace, state) in root.states.iter().map(|it| (it.workspace.clone(), Some(it))).chain(default) {
        if !ready.is_success {
            planned.insert(workspace, Err(ready.text.clone()));
            continue;
        }
        if let Some(state) = state {
            let change =
                rebinds.iter().find(|change| std::sync::Arc::ptr_eq(&change.state, state) && !change.is_empty());
            let changed =
                change.map(|it| it.result().context("the address changes do not fit the state")).transpose()?;
            let bytes = changed.as_ref().unwrap_or(state).bytes();
            scratch.write(&states.join(workspace.as_str()).join("terraform.tfstate"), Some(&[bytes]))?;
        }
        let mut out = OsString::from("-out=");
        out.push(scratch.own("plan"));
        let mut command = trial.command(&workspace);
        let answer = trial.ask(command.args(["plan", "-input=false", "-lock=false"]).args(variables).arg(out))?;
        let changes = match answer.is_success {
            true => {
                let json =
                    engine::run(trial.command(&workspace).args(["show", "-json"]).arg(scratch.own("plan")), &[])?;
                Ok(Changes::read(&json).context("cannot read the engine's plan")?)
            }
            false => Err(answer.text),
        };
        planned.insert(workspace, changes);
    }
    if states.exists() {
        fs::remove_dir_all(states)?;
    }
    Ok(planned)
}

/// Sets the copy up with a local backend that has no state yet.
fn init(trial: &Trial<'_>, installed: Node<'_>) -> Result<engine::Answer> {
    let (scratch, states) = (trial.scratch, trial.scratch.own("states"));
    let backend = serde_json::json!({ "terraform": { "backend": { "local": {
        "path": states.join("default/terraform.tfstate").to_string_lossy(),
        "workspace_dir": states.to_string_lossy(),
    }}}});
    // The last override file wins, and this name sorts after every other.
    let names = fs::read_dir(&trial.dir)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let last = names.filter(|name| name.contains("override.")).max().unwrap_or_default();
    let name = if last.ends_with(OVERRIDE) { last } else { format!("{}{OVERRIDE}", last.trim_start_matches('.')) };
    scratch.write(&trial.dir.join(name), Some(&[backend.to_string().as_bytes()]))?;

    // The engine would offer to move these into the new backend. Other roots may read them, so they come back.
    let hidden = ["terraform.tfstate", "terraform.tfstate.d"].map(|name| (trial.dir.join(name), scratch.own(name)));
    let hidden: Vec<_> = hidden.iter().filter(|(path, _)| path.is_symlink() || path.exists()).collect();
    hidden.iter().try_for_each(|(path, aside)| fs::rename(path, aside))?;
    let call = trial.node.module().calls.first().filter(|_| trial.node.root().is_new);
    let answer = trial.init(&installed.module().dir, call.map(|call| call.name.as_str()), &[]);
    hidden.iter().try_for_each(|(path, aside)| fs::rename(aside, path))?;
    answer
}

const OVERRIDE: &str = "~tfmigrate_override.tf.json";

fn judge(
    subject: &Subject<'_>,
    workspace: &str,
    before: &Result<Changes, String>,
    after: &Result<Changes, String>,
    verdict: &mut Verdict,
) {
    let (top, engine) = (subject.before, subject.version);
    let state = top.root().states.iter().find(|state| state.workspace == workspace);
    let name = format!("{} (workspace {workspace})", top.project.show_folder(top.folder_id()));
    let indented = |text: &str| {
        text.lines().map(|line| format!("\n    {line}").trim_end_matches(' ').to_owned()).collect::<String>()
    };
    match (before, after) {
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
            let (lost, pending) = (state.map(|state| after.lost(state)).unwrap_or_default(), after.pending());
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
            if state.is_some() {
                verdict.objections.push(text)
            } else {
                verdict.remarks.push(format!("Not verified: {text}"))
            }
        }
    }
}
