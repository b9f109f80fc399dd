//! Runs migration files: their actions in memory, then the engine's check, then one transaction.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::Failure;
use super::receipt::Receipt;
use super::write::{in_order, write};
use crate::addr::{Address, Flavor};
use crate::engine::Engine;
use crate::engine::settled::StandIn;
use crate::load::WorkingTree;
use crate::load::migration_files::{File, Job, Subject, explain};
use crate::load::pending::receipt;
use crate::migration_file::{Outcome, States};
use crate::model::Paths;
use crate::plan::Options;
use crate::rewrite::change::{ChangeSet, FileChange, StateChange};
use crate::rewrite::protection::protect_states;
use crate::source::Source;
use crate::state::{Editor, State};

pub struct Run<'a> {
    job: &'a Job,
    paths: &'a Paths,
    options: &'a Options,
    stand_ins: BTreeMap<&'a Path, StandIn<'a>>,
}

pub struct Planned {
    /// For each file that was run.
    pub outcomes: Vec<Vec<Outcome>>,
    /// For each of the job's states.
    pub changes: Vec<StateChange>,
}

impl<'a> Run<'a> {
    pub fn new(job: &'a Job, paths: &'a Paths, options: &'a Options) -> Self {
        Self { job, paths, options, stand_ins: BTreeMap::new() }
    }

    /// Carries out the files at these positions, in memory.
    pub fn plan(&mut self, files: Range<usize>) -> Result<Planned> {
        let job = self.job;
        let paths = self.paths;
        let mut import = |position: usize, editor: &Editor, to: &Address, id: &str| {
            let imported =
                result_of(editor).and_then(|state| self.stand_in(&job.states[position])?.import(&state, to, id));
            imported.map_err(|error| format!("{error:#}"))
        };
        let editors = job.states.iter().map(|subject| Editor::new(&subject.state)).collect();
        let mut states = States { editors, import: &mut import };
        let (tasks, ranges) = job.tasks();
        let mut outcomes = Vec::new();
        for (file, range) in job.files[files.clone()].iter().zip(&ranges[files]) {
            if Receipt::of(job, file, paths).shows_a_run() {
                outcomes.push(vec![Outcome::Recorded]);
                continue;
            }
            let mut of_file = states.catch_up(file.from, &file.parsed).map_err(|it| explain(&it, paths))?;
            for position in range.clone() {
                of_file.extend(states.run(&tasks[position], &tasks[position + 1..]).map_err(|it| explain(&it, paths))?);
            }
            outcomes.push(of_file);
        }
        for (editor, subject) in states.editors.iter_mut().zip(&job.states) {
            rebind_arrivals(editor, subject, paths);
        }
        let changes = states.editors.into_iter().map(StateChange::edited).collect::<Result<_, _>>()?;
        Ok(Planned { outcomes, changes })
    }

    fn stand_in(&mut self, subject: &'a Subject) -> Result<&StandIn<'a>> {
        match self.stand_ins.entry(&subject.dir) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                let state = &subject.state;
                let flavor = if state.origin.is_encrypted() { Some(Flavor::OpenTofu) } else { state.flavor() };
                let engine = if subject.is_unit { Engine::terragrunt() } else { Engine::find(flavor) }?;
                Ok(entry.insert(StandIn::new(self.paths.home(), &subject.dir, engine, &self.options.engine_variables)?))
            }
        }
    }

    /// Has the engine plan each root, also where no action had work: that may be a misspelt one. Gives what to tell the user.
    pub fn check(&mut self, planned: &Planned) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        for (position, change) in planned.changes.iter().enumerate() {
            let subject = &self.job.states[position];
            let name = format!("{} (workspace {})", self.paths.show(&subject.dir), subject.state.workspace);
            // The files in the folder go with the last migration that names it.
            let Some(last) = self.job.files.iter().rfind(|file| file.from == position || file.to == position) else {
                continue;
            };
            let file = &last.parsed.file;
            let side = match &file.to {
                Some(to) if last.to == position => to,
                _ => &file.from,
            };
            if side.skip_plan {
                remarks.push(format!("Not checked: {name}, as the file says to skip its plan."));
                continue;
            }
            let _progress = crate::progress::start("Planning with the engine", None);
            let state = match change.is_empty() {
                true => Arc::clone(&change.state),
                false => Arc::new(change.result().context("the changes do not fit the state")?),
            };
            let pending = self.stand_in(subject).and_then(|stand_in| stand_in.pending(&state));
            let pending =
                pending.with_context(|| format!("cannot plan {name} against the new state, so nothing was written"))?;
            let lines: String = pending.resources.iter().map(|line| format!("\n    {line}")).collect();
            match (lines.is_empty(), file.force) {
                (true, _) => remarks.push(format!("Checked: the engine plans no change to any object of {name}.")),
                (false, true) => {
                    remarks.push(format!("warning: the engine plans changes for {name}, and `force` is set:{lines}"))
                }
                (false, false) => bail!(
                    "with the new state the engine plans changes for {name}, so nothing was written:{lines}\n\
                     Correct the actions or the configuration. If those changes are meant, set `force = true`."
                ),
            }
            if !pending.outputs.is_empty() {
                let outputs = crate::diagnostic::list(&pending.outputs);
                remarks.push(format!("note: the next apply of {name} changes outputs: {outputs}."));
            }
        }
        Ok(remarks)
    }

    /// Gives the backups. `files` are those that the job was read from.
    pub fn write(self, planned: Planned, files: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
        let Self { paths, options, .. } = self;
        let write = |job: &Job, planned: Planned, ran: &[File]| {
            let files = receipts(job, ran, &planned.outcomes, paths);
            let states = planned.changes.into_iter().filter(|change| !change.is_empty()).collect();
            let mut changes = ChangeSet { states, files, ..ChangeSet::default() };
            if let Some((_, leak)) = protect_states(paths, &WorkingTree::new(paths), &mut changes).pop() {
                return Err(Failure::Error(anyhow::anyhow!("{}. {} {}", leak.summary, leak.why, leak.next)));
            }
            write(paths.home(), &changes)
        };
        if in_order(&planned.changes).is_ok() {
            return Ok(write(self.job, planned, &self.job.files)?.backups);
        }
        // Objects move both ways, so neither state can be written first. In one file they move one way.
        let mut backups = Vec::new();
        for position in 0..files.len() {
            let job = Job::load(files, paths, options)?;
            let planned = Run::new(&job, paths, options).plan(position..position + 1)?;
            backups.extend(write(&job, planned, &job.files[position..=position])?.backups);
        }
        Ok(backups)
    }
}

/// Gives each resource that has moved the provider configuration of its new block. The old one may be gone.
fn rebind_arrivals(editor: &mut Editor, subject: &Subject, paths: &Paths) {
    let arrivals = editor.arrivals();
    if arrivals.is_empty() {
        return;
    }
    // Files that cannot be loaded are for the engine's check to report.
    let paths = Paths { dir: subject.dir.clone(), ..paths.clone() };
    let Ok(project) = crate::load::load_files(paths, &Options::default()) else { return };
    let Some(top) = project.deployed_from(&subject.dir) else { return };
    for resource in arrivals {
        editor.rebind(&resource, |recorded| top.provider_for(&resource, recorded));
    }
}

/// Notes each file that had work, so that it is not run twice. One that moves objects to or from a remote state is also
/// noted by its text, so that `plan`, which reads no such state, stops warning of it. Undo deletes the notes.
fn receipts(job: &Job, files: &[File], outcomes: &[Vec<Outcome>], paths: &Paths) -> Vec<FileChange> {
    let mut receipts = BTreeMap::new();
    for (file, outcomes) in files.iter().zip(outcomes) {
        if outcomes.iter().any(|outcome| matches!(outcome, Outcome::Done(_))) {
            receipts.extend(Receipt::of(job, file, paths).change().map(|change| (change.path.clone(), change)));
        }
        let source = &file.parsed.header.source;
        let path = receipt(paths.home(), source);
        let is_remote = |position: usize| job.states[position].state.origin.remote().is_some();
        if file.from != file.to && (is_remote(file.from) || is_remote(file.to)) && !path.exists() {
            let after = Some(Source::new(&path, source.text.clone()));
            receipts.insert(path.clone(), FileChange { path, before: None, after });
        }
    }
    receipts.into_values().collect()
}

fn result_of(editor: &Editor) -> Result<State> {
    StateChange::edited(editor.clone())?.result().context("the changes do not fit the state")
}
