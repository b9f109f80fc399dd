//! What a refactoring works with. It edits in passes, each on the text that the ones before it left, and says which
//! objects move. Recording the moves and proving the result are done for it.

use std::path::Path;
use std::sync::Arc;

use super::attempt::{Attempt, Stopped};
use super::change::FileChange;
use super::draft::{Draft, StepId};
use super::shortcut::Shortcuts;
use super::step::{FileEdit, Migration, Step};
use crate::addr::Relocation;
use crate::diagnostic::Diagnostic;
use crate::edit::Edit;
use crate::model::{FolderId, Node, Project};
use crate::proof::Claim;
use crate::source::{Location, Source, Span};

/// Why a refactoring does not go ahead.
pub enum Stop {
    /// The command makes no sense for these files.
    Usage(String),
    Blocked(Vec<Diagnostic>),
}

impl Stop {
    pub fn if_any(blockers: Vec<Diagnostic>) -> Result<(), Self> {
        if blockers.is_empty() { Ok(()) } else { Err(Self::Blocked(blockers)) }
    }

    pub fn blockers(&self) -> usize {
        match self {
            Self::Usage(_) => 0,
            Self::Blocked(blockers) => blockers.len(),
        }
    }
}

impl From<Diagnostic> for Stop {
    fn from(blocker: Diagnostic) -> Self {
        Self::Blocked(vec![blocker])
    }
}

pub struct Job<'a> {
    /// The module that the command acts on.
    pub folder: FolderId,
    pub shortcuts: &'a Shortcuts,
    /// The moves of its `cases` are for some states only. No `moved` block can say them, so with any of those, all
    /// moves go into the states.
    pub claim: Claim,
    /// The resources, data sources and calls that get another address, as the folder sees them. They move at once.
    pub moves: Vec<(FolderId, Relocation)>,
    /// The user has asked for the moves to go into the states.
    pub in_state: bool,
    /// Warnings and notes, for when the refactoring goes ahead.
    pub messages: Vec<Diagnostic>,
    /// Blockers in the operation's own words. If the proof fails, they are shown in place of its findings.
    pub explanations: Vec<Diagnostic>,
    pub attempt: Attempt<'a>,
    /// What the passes are listed as.
    step: Step,
}

impl<'a> Job<'a> {
    pub fn new(attempt: Attempt<'a>, shortcuts: &'a Shortcuts, migration: Migration, start: Node<'_>) -> Self {
        Self {
            folder: start.folder_id(),
            shortcuts,
            claim: Claim::default(),
            moves: Vec::new(),
            in_state: false,
            messages: Vec::new(),
            explanations: Vec::new(),
            attempt,
            step: Step::new(migration, start.root_id, "").of(start.folder_id()),
        }
    }

    /// Makes `node` the module that the command acts on, and lists the next steps under its root.
    pub fn enter(&mut self, node: Node<'_>) {
        self.folder = node.folder_id();
        self.step = Step {
            number: Some(self.attempt.steps.len()),
            ..Step::new(self.step.migration, node.root_id, "").of(self.folder)
        };
    }

    /// With every edit so far. A folder has the same id in every version.
    pub fn project(&self) -> Arc<Project> {
        Arc::clone(&self.attempt.project)
    }

    /// An empty module at `dir`, for a pass to put files in.
    pub fn add_folder(&mut self, dir: &Path) -> FolderId {
        let (project, folder) = self.project().with_folder(dir);
        self.set_layout(project);
        folder
    }

    /// Goes on with the same text, and other folders or roots.
    pub fn set_layout(&mut self, project: Project) {
        self.attempt.project = Arc::new(project);
    }

    /// The project as `trial` would leave it. This job stays as it is.
    pub fn try_out(&self, trial: impl FnOnce(&mut Job<'_>) -> Result<(), Stop>) -> Result<Arc<Project>, Stop> {
        let project = self.project();
        let mut job = Job::new(
            Attempt::new(&project, self.attempt.restrictions),
            self.shortcuts,
            self.step.migration,
            project.top(self.step.root),
        );
        trial(&mut job)?;
        Ok(job.project())
    }

    /// Starts a numbered step. The passes up to the next one belong to it.
    pub fn begin(&mut self, title: String, details: Vec<String>, location: Option<Location>) {
        self.step = Step { title, details, location, number: Some(self.attempt.steps.len()), ..self.step.clone() };
    }

    /// The step that has just begun, as the one at `position` among several that the next pass makes at once.
    pub fn step_at(&self, position: usize) -> Step {
        Step { number: Some(self.attempt.steps.len() + position), ..self.step.clone() }
    }

    /// Adds a line to what the present step says, from its next pass on.
    pub fn add_detail(&mut self, detail: String) {
        self.step.details.push(detail);
    }

    /// Deletes files that nothing else in the project uses, as the present step. The project goes on having them.
    pub fn delete_unused_files(&mut self, files: &[Arc<Source>]) {
        let mut step = self.step.clone();
        for file in files {
            let (path, before) = (file.path.clone(), Some(Arc::clone(file)));
            let edits = vec![Edit::replace(Span::new(0, file.text.len()), "")];
            step.files.push(FileEdit { path: path.clone(), base: before.clone(), edits });
            self.attempt.files.insert(path.clone(), FileChange { path, before, after: None });
        }
        self.attempt.steps.push(step);
    }

    /// Makes the edits that `pass` drafts, unless it refuses.
    pub fn edit<T>(&mut self, pass: impl FnOnce(&mut Draft<'_>, StepId) -> Result<T, Stop>) -> Result<T, Stop> {
        let (before, restrictions) = (self.project(), self.attempt.restrictions);
        let mut draft = Draft::new(&before, restrictions);
        let step = draft.step(self.step.clone());
        let value = pass(&mut draft, step)?;
        let blockers = |stopped: Stopped| Stop::Blocked(stopped.into_iter().map(|(_, blocker)| blocker).collect());
        self.attempt.take(draft).map_err(blockers)?;
        let after = &self.attempt.project;
        let edited = if Arc::ptr_eq(after, &before) { &[] } else { after.last_edited() };
        let objections = |folder| {
            restrictions.objections(&before, folder, &before.folder(folder).module.files().next()?.at(Span::at(0)))
        };
        let mut blockers = Vec::new();
        for &folder in edited {
            blockers.extend(objections(folder).into_iter().flatten());
            // A test that cannot be read may name what has changed.
            for test in &before.folder(folder).tests {
                blockers.extend(test.error.iter().map(|it| Diagnostic::unreadable(test.at(it.span), &it.message)));
            }
        }
        Stop::if_any(blockers)?;
        Ok(value)
    }
}
