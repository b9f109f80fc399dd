//! Which modules may be changed.
//!
//! A module can change only if every root that reaches it was read whole and can change with it.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Callee, FolderId, Node, Project};
use crate::source::Location;

/// A blocker, and the module whose unit it stops.
pub type Refusal = (FolderId, Diagnostic);

#[derive(Default)]
pub struct Gate {
    /// Blockers of the selected roots. They are reported whether or not there is work to do.
    pub problems: Vec<Diagnostic>,
    /// For each folder that something unread could touch, the reasons that are not in `problems`.
    held: BTreeMap<FolderId, Vec<Diagnostic>>,
    /// For each folder, the roots that reach it and are not selected.
    outside: BTreeMap<FolderId, Vec<FolderId>>,
    refused: BTreeSet<FolderId>,
}

impl Gate {
    pub fn new(project: &Project) -> Self {
        let mut gate = Self::default();
        for top in project.tops() {
            let (problems, reach) = (problems(top), || project.below([top.folder_id()]));
            if !top.root().is_selected {
                reach().into_iter().for_each(|folder| gate.outside.entry(folder).or_default().push(top.folder_id()));
            } else if !problems.is_empty() {
                reach().into_iter().for_each(|folder| _ = gate.held.entry(folder).or_default());
                gate.problems.extend(problems);
            }
        }
        for (suspect, reason) in project.folders.iter().flat_map(|folder| &folder.suspects) {
            project
                .below([*suspect])
                .into_iter()
                .for_each(|folder| gate.held.entry(folder).or_default().push(reason.clone()));
        }
        gate
    }

    /// Whether `folder` was not refused before.
    pub fn refuse(&mut self, folder: FolderId) -> bool {
        self.refused.insert(folder)
    }

    pub fn is_refused(&self, folder: FolderId) -> bool {
        self.refused.contains(&folder)
    }

    /// Whether `folder` is in the unit of a module that was refused.
    pub fn is_stalled(&self, project: &Project, folder: FolderId) -> bool {
        !self.refused.is_empty() && !project.below([folder]).is_disjoint(&self.refused)
    }

    /// Whether a selected root has a blocker of its own.
    pub fn is_held(&self, folder: FolderId) -> bool {
        self.held.contains_key(&folder)
    }

    /// Why `folder` cannot take the change that `at` calls for. The list is empty if that is reported elsewhere.
    pub fn objections(&self, project: &Project, folder: FolderId, at: &Location) -> Option<Vec<Diagnostic>> {
        let outside = self.outside.get(&folder).map(|roots| outside_callers(project, folder, roots).at(at.clone()));
        let held = self.held.get(&folder);
        (outside.is_some() || held.is_some()).then(|| held.into_iter().flatten().cloned().chain(outside).collect())
    }
}

fn outside_callers(project: &Project, folder: FolderId, roots: &[FolderId]) -> Diagnostic {
    let paths = &project.paths;
    let dirs = || roots.iter().map(|&root| &project.folder(root).module.dir);
    let all = paths.dir.ancestors().find(|above| dirs().all(|dir| dir.starts_with(above))).unwrap_or(&paths.dir);
    let names = list(dirs().map(|dir| if *dir == paths.cwd { "the current folder".into() } else { paths.show(dir) }));
    let next = match all == paths.dir {
        true => "Those roots are excluded, or ignored by git. Include them, or delete them if they are only copies."
            .to_owned(),
        false => format!("Run {} to migrate them together.", paths.command_in(all, "plan")),
    };
    Diagnostic::new(
        Code::OutsideCaller,
        format!("{} is also used by {names}, which this run leaves out", project.show_folder(folder)),
    )
    .why(
        "Changing it for some callers only would break the others, or move their resources to other provider settings.",
    )
    .next(next)
}

/// What keeps a root from being read whole.
fn problems(top: Node<'_>) -> Vec<Diagnostic> {
    let project = top.project;
    let mut problems: Vec<_> =
        top.root().diagnostics.iter().filter(|diagnostic| diagnostic.is_blocker()).cloned().collect();
    problems.extend_from_slice(project.tree_problems(top.root_id));
    let mut seen = BTreeSet::new();
    for node in top.all().filter(|node| !node.is_downloaded() && seen.insert(node.folder_id())) {
        problems.extend(
            node.module().errors.iter().map(|(location, message)| Diagnostic::unreadable(location.clone(), message)),
        );
        for call in &node.module().calls {
            if let (Callee::Missing(path), Some(source)) = (node.folder().callee(call), call.block.value("source")) {
                let summary = format!("module.{} calls {}, which is not a folder", call.name, project.paths.show(path));
                let problem = Diagnostic::new(Code::MissingModule, summary)
                    .at(source.location())
                    .why(
                        "What that module configures and calls is unknown, so nothing that this root uses was changed.",
                    )
                    .next(format!(
                        "Restore the folder or correct the source, then run {}.",
                        project.paths.command("plan")
                    ));
                problems.push(problem);
            }
        }
    }
    problems
}
