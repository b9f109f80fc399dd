//! Which modules may be changed.
//!
//! A module can change only if every root that reaches it was read whole and can change with it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::config::Call;
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::model::{Callee, FolderId, Node, Project};
use crate::source::Location;

/// A blocker, and the module whose unit it stops.
pub type Refusal = (FolderId, Diagnostic);

#[derive(Default)]
pub struct Restrictions {
    /// What keeps selected roots from being read whole. Each is reported whether or not there is work to do, but only
    /// as a warning where there is no sign of any.
    pub problems: Vec<Diagnostic>,
    /// The faults that hold nothing back.
    pub warnings: Vec<Diagnostic>,
    /// For each folder that something unread could touch, the reasons that are not blockers in `problems`.
    held: BTreeMap<FolderId, Vec<Diagnostic>>,
    /// For each folder, the roots that reach it and are not selected.
    outside: BTreeMap<FolderId, Vec<FolderId>>,
    refused: BTreeSet<FolderId>,
}

impl Restrictions {
    pub fn new(project: &Project) -> Self {
        let mut restrictions = Self::default();
        let is_alone = project.selected().count() == 1;
        for top in project.tops() {
            if top.root().is_selected {
                restrictions.add_problems(top, is_alone);
                continue;
            }
            for folder in project.below([top.folder_id()]) {
                restrictions.outside.entry(folder).or_default().push(top.folder_id());
            }
        }
        for (suspect, reason) in project.folders.iter().flat_map(|folder| &folder.suspects) {
            if reason.is_blocker() {
                for folder in project.below([*suspect]) {
                    restrictions.held.entry(folder).or_default().push(reason.clone());
                }
            }
        }
        restrictions
    }

    /// Where the run is about this root alone, its faults are the answer.
    fn add_problems(&mut self, top: Node<'_>, is_alone: bool) {
        let mut problems = problems(top);
        let (mut faults, mut missing) = faults(top);
        let root = top.root();
        // An example that lacks a module cannot be deployed, so no object hangs on what that module would do.
        if !is_alone && top.is_an_example() && root.states.is_empty() && root.units.is_empty() {
            for fault in missing.drain(..) {
                let fault =
                    fault.why("It is in an example, which no engine can load as it is. That holds nothing back.");
                self.warnings.push(Diagnostic { severity: Severity::Warning, ..fault.next("Correct the source.") });
            }
        }
        faults.append(&mut missing);
        if problems.is_empty() && faults.is_empty() {
            return;
        }
        let is_urgent = is_alone || may_have_work(top);
        for folder in top.project.below([top.folder_id()]) {
            let reasons = self.held.entry(folder).or_default();
            if !is_urgent {
                reasons.extend_from_slice(&faults);
            }
        }
        let severity = if is_urgent { Severity::Blocker } else { Severity::Warning };
        problems.extend(faults.into_iter().map(|fault| Diagnostic { severity, ..fault }));
        self.problems.append(&mut problems);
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

    /// Whether nothing keeps `folder` from changing.
    pub fn is_open(&self, folder: FolderId) -> bool {
        !self.is_held(folder) && !self.outside.contains_key(&folder)
    }

    /// Why `folder` cannot take the change that `at` calls for. The list is empty if that is reported elsewhere.
    pub fn objections(&self, project: &Project, folder: FolderId, at: &Location) -> Option<Vec<Diagnostic>> {
        let outside = self.outside.get(&folder).map(|roots| {
            let blocker = outside_callers(project, folder, roots).at(at.clone());
            match first_call_left_out(project, folder) {
                Some(call) => blocker.label(call.block.location(), "this call would be left behind"),
                None => blocker,
            }
        });
        let held = self.held.get(&folder);
        (outside.is_some() || held.is_some()).then(|| held.into_iter().flatten().cloned().chain(outside).collect())
    }
}

/// The call by which a root that is not selected reaches `folder`.
fn first_call_left_out(project: &Project, folder: FolderId) -> Option<&Call> {
    let node = project.instances(folder).find(|node| !node.root().is_selected)?;
    Some(node.lineage().filter_map(Node::caller).last()?.1)
}

fn outside_callers(project: &Project, folder: FolderId, roots: &[FolderId]) -> Diagnostic {
    let paths = &project.paths;
    let dirs = || roots.iter().map(|&root| &project.folder(root).module.dir);
    let all = paths.dir.ancestors().find(|above| dirs().all(|dir| dir.starts_with(above))).unwrap_or(&paths.dir);
    let names = list(dirs().map(|dir| paths.name(dir)));
    let next = if all == paths.dir {
        "Those roots are excluded, or ignored by git. Include them. If they are only copies, delete them, or write \
         `# tfmigrate:ignore outside-caller` above a module call in each."
            .to_owned()
    } else {
        format!("Run {} to migrate them together.", paths.again_in(all, "plan"))
    };
    let module = project.show_folder(folder);
    if roots == [folder] {
        let evidence = project.root_at(folder).and_then(|top| top.root().evidence.as_deref());
        let summary =
            format!("{module} is also a root ({}), which this run leaves out", evidence.unwrap_or("nothing calls it"));
        return Diagnostic::new(Code::OutsideCaller, summary)
            .why("Changing it for its callers only would break its own deployment.")
            .next("Include it. If that file or backend is only left over, delete it, or write `# tfmigrate:ignore root-and-module` in it.");
    }
    let summary = format!("{module} is also used by {names}, which this run leaves out");
    Diagnostic::new(Code::OutsideCaller, summary)
        .why("Changing it for some callers only would break the others, or move their resources to other provider settings.")
        .next(next)
}

/// What keeps a root's tree or its states from being read.
fn problems(top: Node<'_>) -> Vec<Diagnostic> {
    let own = top.root().diagnostics.iter().filter(|diagnostic| diagnostic.is_blocker());
    own.chain(top.project.tree_problems(top.root_id)).cloned().collect()
}

/// Files that do not parse, and modules that are not there.
fn faults(top: Node<'_>) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
    let mut faults = Vec::new();
    let mut missing = Vec::new();
    let mut seen = BTreeSet::new();
    for node in top.all().filter(|node| !node.is_downloaded() && seen.insert(node.folder_id())) {
        for (location, message) in &node.module().errors {
            let fault = Diagnostic::unreadable(location.clone(), message);
            let is_called = top.project.is_called(node.folder_id());
            faults.push(if is_called { fault } else { fault.next(top.project.paths.way_past(&location.source.path)) });
        }
        for call in &node.module().calls {
            if let Callee::Missing(path) = node.folder().callee(call) {
                missing.push(missing_module(top.project, call, path));
            }
        }
    }
    (faults, missing)
}

fn missing_module(project: &Project, call: &Call, path: &Path) -> Diagnostic {
    let name = project.paths.show(path);
    Diagnostic::new(Code::MissingModule, format!("module.{} calls {name}, which is not a folder", call.name))
        .at(call.block.value("source").map_or_else(|| call.block.location(), |source| source.location()))
        .why("What that module configures and calls is unknown, so nothing that its callers use was changed.")
        .next(format!("Restore the folder or correct the source, then run {}.", project.paths.again("plan")))
        .caused_by(name)
}

/// Whether a root that cannot be read whole shows a provider inside a module: in the files, broken ones included, or
/// in a state.
fn may_have_work(top: Node<'_>) -> bool {
    let project = top.project;
    let own = project.below([top.folder_id()]);
    let suspects = own.iter().flat_map(|&folder| &project.folder(folder).suspects);
    let named = suspects.filter(|(_, reason)| reason.is_blocker()).map(|(suspect, _)| *suspect);
    let mut modules = project.below(named.chain(own.iter().copied())).into_iter().filter(|id| *id != top.folder_id());
    let has_provider = |id: FolderId| {
        let module = &project.folder(id).module;
        module.providers.iter().any(|provider| !provider.is_ignored())
            || module.files().any(|file| file.error.is_some() && file.mentions("provider"))
    };
    let mut bindings = top.root().resources().flat_map(|(_, resource)| &resource.bindings);
    modules.any(has_provider) || bindings.any(|binding| !binding.provider.module.is_root())
}
