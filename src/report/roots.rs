//! What a plan comes to for each root: whether it changes, and which blockers stop it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Node, Project, RootId};
use crate::plan::Plan;
use crate::rewrite::Restrictions;
use crate::source::Span;

pub(super) struct Outcome<'p> {
    pub top: Node<'p>,
    /// How many changed files are in its tree. A shared module's count for each root that has it.
    pub files: usize,
    pub states: usize,
    pub has_steps: bool,
    /// Positions in the plan's diagnostics.
    pub blockers: BTreeSet<usize>,
}

impl Outcome<'_> {
    /// A root can both change and be blocked, in different units.
    pub fn changes(&self) -> bool {
        self.has_steps || self.files > 0
    }
}

pub(super) fn outcomes(plan: &Plan) -> Vec<Outcome<'_>> {
    let mut edited: FxHashMap<&Path, usize> = FxHashMap::default();
    for dir in plan.changes.files.iter().filter_map(|file| file.path.parent()) {
        *edited.entry(dir).or_default() += 1;
    }
    let files_in = |folder: FolderId| {
        let old = plan.before.folders.get(folder.0);
        let new = &plan.after.folders[folder.0];
        // A folder can also change through a link to a file that is elsewhere.
        let is_changed = old.is_none_or(|old| !Arc::ptr_eq(old, new));
        edited.get(new.module.dir.as_path()).copied().unwrap_or(usize::from(is_changed))
    };
    let outcome = |top: Node<'_>| {
        let folders: BTreeSet<FolderId> = top.all().map(Node::folder_id).collect();
        let top = plan.after.top(top.root_id);
        let files = folders.into_iter().map(files_in).sum();
        (top.root_id, Outcome { top, files, states: 0, has_steps: false, blockers: BTreeSet::new() })
    };
    let mut outcomes: BTreeMap<RootId, Outcome<'_>> = match &plan.check {
        Some(checked) => checked.roots.iter().map(|&root| outcome(plan.after.top(root))).collect(),
        None => plan.after.selected().map(outcome).collect(),
    };
    for step in &plan.steps {
        outcomes.entry(step.root).and_modify(|outcome| {
            outcome.has_steps = true;
            outcome.states += usize::from(step.state.is_some());
        });
    }
    if plan.blockers().next().is_some() {
        let matcher = Matcher::new(plan);
        for (position, blocker) in plan.diagnostics.iter().enumerate().filter(|(_, message)| message.is_blocker()) {
            let found_in = plan.check.as_ref().map(|checked| checked.found_in[position].iter().copied().collect());
            for root in found_in.unwrap_or_else(|| matcher.stopped_by(blocker)) {
                outcomes.entry(root).and_modify(|outcome| _ = outcome.blockers.insert(position));
            }
        }
    }
    outcomes.into_values().collect()
}

type Key<'p> = (Code, &'p str, Option<(&'p Path, Span)>);

fn key(blocker: &Diagnostic) -> Key<'_> {
    if let Some(cause) = &blocker.cause {
        return (blocker.code, cause, None);
    }
    let place = blocker.location().map(|location| (location.source.path.as_path(), location.span));
    (blocker.code, &blocker.summary, place)
}

/// Finds the roots that a blocker stops, through the folders that they reach.
struct Matcher<'p> {
    project: &'p Project,
    by_dir: FxHashMap<&'p Path, FolderId>,
    /// The modules that were refused or held back, by the reason.
    subjects: FxHashMap<Key<'p>, Vec<FolderId>>,
    /// The roots that reading found a fault in.
    faulty: FxHashMap<Key<'p>, Vec<RootId>>,
    /// The kinds of blocker that keep a root from being read whole, and so hold everything that it uses.
    holding: BTreeSet<Code>,
}

impl<'p> Matcher<'p> {
    fn new(plan: &'p Plan) -> Self {
        let project = &*plan.before;
        let mut subjects: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut faulty: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (folder, blocker) in &plan.refused {
            subjects.entry(key(blocker)).or_default().push(*folder);
        }
        for (suspect, blocker) in project.folders.iter().flat_map(|folder| &folder.suspects) {
            subjects.entry(key(blocker)).or_default().extend(waiting(project, [*suspect]));
        }
        for top in project.selected() {
            for fault in top.root().diagnostics.iter().chain(project.tree_problems(top.root_id)) {
                faulty.entry(key(fault)).or_default().push(top.root_id);
            }
        }
        let by_dir = project.folder_ids().map(|id| (project.folder(id).module.dir.as_path(), id)).collect();
        let holding = Restrictions::new(project).problems.iter().map(|problem| problem.code).collect();
        Self { project, by_dir, subjects, faulty, holding }
    }

    fn stopped_by(&self, blocker: &'p Diagnostic) -> BTreeSet<RootId> {
        let project = self.project;
        let users = |folder: FolderId| project.instances(folder).map(|node| node.root_id);
        let subjects = self.subjects.get(&key(blocker));
        let mut roots: BTreeSet<RootId> = match self.faulty.get(&key(blocker)) {
            Some(roots) => roots.iter().copied().collect(),
            None => self.homes(blocker).into_iter().flat_map(users).collect(),
        };
        if self.holding.contains(&blocker.code) {
            let tops: Vec<FolderId> = roots.iter().map(|&root| project.top(root).folder_id()).collect();
            roots.extend(waiting(project, tops).flat_map(users));
        }
        roots.extend(subjects.into_iter().flatten().copied().filter(|id| id.0 < project.folders.len()).flat_map(users));
        roots
    }

    /// The folders that have the place which a blocker points at.
    fn homes(&self, blocker: &Diagnostic) -> Vec<FolderId> {
        let sources: Vec<_> = blocker.location().into_iter().chain(&blocker.also).map(|at| &at.source).collect();
        let mut paths: Vec<_> = sources.iter().map(|source| &source.path).collect();
        if paths.is_empty() {
            paths.extend(&blocker.path);
        }
        let own = paths.into_iter().filter_map(|path| path.ancestors().take(2).find_map(|dir| self.by_dir.get(dir)));
        sources.iter().flat_map(|source| self.project.sharers(source)).chain(own).copied().collect()
    }
}

/// The modules at or below `folders` that have a provider to be lifted.
fn waiting(project: &Project, folders: impl IntoIterator<Item = FolderId>) -> impl Iterator<Item = FolderId> {
    let has_own = |node: Node<'_>| {
        !node.is_root() && node.module().providers.iter().any(|provider| node.owns(provider) && !provider.is_ignored())
    };
    let has_work = move |folder: &FolderId| {
        !project.folder(*folder).module.providers.is_empty() && project.instances(*folder).any(has_own)
    };
    project.below(folders).into_iter().filter(has_work)
}
