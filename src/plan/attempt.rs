//! Makes a plan of an attempt that nothing has stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::Plan;
use super::advice::{self, Audience};
use crate::config::Ignores;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::model::{FolderId, Node, Project, RootId, file_reads};
use crate::rewrite::change::ChangeSet;
use crate::rewrite::{Attempt, Stopped, protection};

impl Attempt<'_> {
    /// If text would lose its protection, or is read as data, this drops every change, and gives the modules whose steps write it.
    fn protect(
        &mut self,
        changed: &BTreeSet<RootId>,
        changes: &mut ChangeSet,
        messages: &mut Vec<Diagnostic>,
    ) -> Stopped {
        // A blocker can quote a value too.
        let is_stopped = changed.is_empty() && messages.iter().any(Diagnostic::is_blocker);
        let roots: Vec<Node<'_>> =
            self.original.selected().filter(|top| is_stopped || changed.contains(&top.root_id)).collect();
        let verdict = protection::protect(&self.original, &roots, changes);
        let shown = || self.steps.iter().flat_map(|step| &step.details).chain(messages.iter().map(|it| &it.summary));
        self.secrets.extend(verdict.hidden.into_iter().filter(|secret| protection::must_hide(secret, shown())));
        let mut refused = verdict.leaks;
        for (path, message) in read_as_data(&self.original, changed, changes) {
            if message.is_blocker() { refused.push((path, message)) } else { messages.push(message) }
        }
        if refused.is_empty() {
            return Stopped::new();
        }
        let mut stopped = Stopped::new();
        for (path, blocker) in &refused {
            let writers = self.steps.iter().filter(|step| {
                step.files.iter().any(|file| file.path == *path) || step.moves.iter().any(|moved| moved.to == *path)
            });
            stopped.extend(writers.flat_map(|step| &step.subjects).map(|&subject| (subject, blocker.clone())));
        }
        messages.retain(Diagnostic::is_blocker);
        messages.extend(refused.into_iter().map(|(_, blocker)| blocker));
        *changes = ChangeSet::default();
        self.steps.clear();
        self.project = Arc::clone(&self.original);
        (self.checked, self.unchecked) = (0, 0);
        stopped
    }

    pub(super) fn into_plan(mut self, mut diagnostics: Vec<Diagnostic>, audience: Audience) -> Plan {
        let changed = self.changed_roots();
        diagnostics.append(&mut self.diagnostics);
        diagnostics.extend(advice::advise(&self.original, &self.project, &changed, &self.steps, audience));
        self.steps.sort_by_key(|step| step.root);

        let original = Arc::clone(&self.original);
        let nodes = changed.iter().flat_map(|&root| original.top(root).all());
        let read: BTreeSet<FolderId> = nodes.map(|node| node.folder_id()).collect();
        let read: Vec<_> = read.into_iter().map(|folder| original.folder(folder)).collect();
        let listing = |folder: &&crate::model::Folder| {
            let on_disk = folder.module.entries.iter().chain(&folder.hidden).filter(|entry| entry.file.is_on_disk());
            let names: BTreeSet<_> = on_disk.map(|entry| entry.name.as_str().into()).collect();
            (folder.module.dir.clone(), names.into_iter().collect())
        };
        let mut changes = ChangeSet {
            files: std::mem::take(&mut self.files).into_values().filter(|file| file.before != file.after).collect(),
            executables: std::mem::take(&mut self.executables),
            modes: BTreeMap::new(),
            moves: self.steps.iter().flat_map(|step| step.moves.iter().cloned()).collect(),
            states: self.steps.iter().filter_map(|step| step.state.clone()).collect(),
            inputs: read
                .iter()
                .flat_map(|folder| folder.module.files())
                .filter(|file| file.is_on_disk())
                .map(|file| Arc::clone(&file.source))
                .collect(),
            folders: read.par_iter().map(listing).collect(),
        };
        let refused = self.protect(&changed, &mut changes, &mut diagnostics);
        Plan {
            refused,
            before: self.original,
            after: self.project,
            steps: self.steps,
            diagnostics: super::messages::tidy(diagnostics),
            changes,
            checked: self.checked,
            unchecked: self.unchecked,
            secrets: self.secrets,
            removal: None,
            check: None,
            transfer: None,
            claim: Default::default(),
            with_caller: None,
            rehearsal: None,
            is_refactoring: false,
        }
    }
}

/// A message for each place that reads a file which `changes` would write, with that file. It blocks in the roots that
/// are `changed`. Another root may be there to publish the code, and then every edit reaches it.
fn read_as_data(project: &Project, changed: &BTreeSet<RootId>, changes: &ChangeSet) -> Vec<(PathBuf, Diagnostic)> {
    let added_or_deleted = changes.files.iter().filter(|file| file.before.is_none() || file.after.is_none());
    let written = file_reads::ChangedFiles {
        all: changes.files.iter().map(|file| file.path.clone()).collect(),
        added_or_deleted: added_or_deleted.map(|file| file.path.clone()).collect(),
    };
    let mut ignores = Ignores::default();
    let mut messages = Vec::new();
    for file_reads::Reader { folder, at, file } in file_reads::readers_of(project, &written) {
        if ignores.accepts_at(&at, Code::ReadAsData) {
            continue;
        }
        let summary = format!("this reads {} as data, and the change writes that file", project.paths.show(file));
        let mut message = Diagnostic::new(Code::ReadAsData, summary)
            .at(at)
            .why("Its value changes with the file, and so does each object that depends on it.")
            .next("Leave Terraform's own files out of it, or put `# tfmigrate:ignore read-as-data` above the block.");
        if !project.instances(folder).any(|node| changed.contains(&node.root_id)) {
            message.severity = Severity::Warning;
        }
        messages.push((file.clone(), message));
    }
    messages
}
