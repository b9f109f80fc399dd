//! `split-root`: a folder that is deployed by itself and is also called gives its life as a root to `standalone/`.
//!
//! No provider block moves here. Once the folder is only a module, `lift-provider` lifts its blocks as any other's.

mod blockers;
mod carry;
mod history;
mod paths;
mod thin_root;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::lift;
use crate::addr::{Address, ModuleInstance, ModulePath, Name};
use crate::config::Module;
use crate::diagnostic::{Code, Diagnostic, list, shell_word};
use crate::model::{Callee, Folder, FolderId, Node, Project, Root, RootId, STANDALONE, Storage};
use crate::proof::{Case, Claim};
use crate::rewrite::names;
use crate::rewrite::{Draft, Migration, Step};
use crate::syntax;

/// How the thin root calls the folder above it.
pub const SOURCE: &str = "../";

/// A root that may be split.
#[derive(Clone, Debug)]
pub struct Split {
    pub root: RootId,
    pub folder: FolderId,
    pub standalone: FolderId,
    /// The name of the thin root's call.
    pub call: Name,
    /// The modules whose blocks cannot be lifted without it.
    pub subjects: Vec<FolderId>,
}

/// The project with an empty folder for each root that is also called.
///
/// Which of them are used depends on the restrictions, and their ids must not, since those remember refusals by id.
pub fn reserve(project: &Project) -> Option<(Project, Vec<Split>)> {
    let mut folders = project.folders.clone();
    let mut splits = Vec::new();
    for top in project.selected().filter(|top| project.is_called(top.folder_id())) {
        let standalone = FolderId(folders.len());
        folders.push_back_mut(Arc::new(caller_of(top, STANDALONE)));
        splits.push(Split {
            root: top.root_id,
            folder: top.folder_id(),
            standalone,
            call: call_name(top.module()),
            subjects: Vec::new(),
        });
    }
    (!splits.is_empty()).then(|| (project.with_layout(folders, project.roots.clone()), splits))
}

/// An empty folder called `name` in the root's own, from which [`SOURCE`] leads back to it.
pub(super) fn caller_of(top: Node<'_>, name: &str) -> Folder {
    let module = Module::new(top.module().dir.join(name), Vec::new());
    Folder { module, callees: [(SOURCE.into(), Callee::Local(top.folder_id()))].into(), ..Folder::default() }
}

/// After the folder, and unlike any of its own calls, past or present: none can be moved into itself.
pub(super) fn call_name(module: &Module) -> Name {
    let folder = module.dir.file_name().unwrap_or_default().to_string_lossy();
    let stem: String = folder.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let stem = if syntax::is_identifier(&stem) { stem } else { format!("module_{stem}") };
    let taken = history::objects(module);
    let is_free = |name: &str| !taken.contains(&Address::of_module(ModuleInstance::default().child(name, None)));
    names::first_free(&[stem], is_free).into()
}

/// Writes the thin roots that some lift is waiting for, and keeps only those in `splits`.
pub fn plan(draft: &mut Draft<'_>, splits: &mut Vec<Split>) {
    let project = draft.project;
    let restrictions = draft.restrictions;
    splits.retain_mut(|split| {
        let top = project.top(split.root);
        let can_lift = |&folder: &FolderId| {
            let first = lift::own_blocks(project, folder).first().map(|provider| provider.block.location());
            !restrictions.is_refused(folder)
                && first.is_some_and(|at| restrictions.objections(project, folder, &at).is_none())
        };
        split.subjects = project.below([split.folder]).into_iter().filter(can_lift).collect();
        if split.subjects.is_empty() {
            return false;
        }
        let is_waiting = restrictions.is_refused(split.folder)
            || restrictions.is_refused(split.standalone)
            || restrictions.is_held(split.folder);
        let found = if is_waiting { vec![blockers::waiting(top)] } else { write(draft, top, split) };
        for blocker in &found {
            for &subject in &split.subjects {
                draft.refuse(subject, blocker.clone());
            }
        }
        found.is_empty()
    });
}

/// Returns what stands in the way.
fn write<'p>(draft: &mut Draft<'p>, top: Node<'p>, split: &Split) -> Vec<Diagnostic> {
    let project = draft.project;
    let moves = carry::moves(top);
    let mut found = blockers::find(top, split, &moves);
    found.extend(paths::blockers(top));

    let title = format!("Move the deployment of {} to a thin root", project.show_folder(split.folder));
    let step = Step { subjects: split.subjects.clone(), moves, ..Step::new(Migration::SplitRoot, split.root, title) };
    let first = split.subjects.iter().find_map(|&subject| lift::own_blocks(project, subject).into_iter().next());
    let step = draft.step(Step { location: first.map(|provider| provider.block.location()), ..step });
    found.extend(thin_root::write(draft, step, top, split));
    let note = note(top, &draft.step_mut(step).moves);
    draft.report(note);
    found
}

fn note(top: Node<'_>, moves: &[crate::rewrite::change::Move]) -> Diagnostic {
    let paths = &top.project.paths;
    let module = top.module();
    let old = paths.show(&module.dir);
    let new = paths.show(&module.dir.join(STANDALONE));
    let init = format!("`cd {} && {} init`", shell_word(&new), top.target().flavor().program());
    let staying = carry::local_states(top).filter(|path| moves.iter().all(|moved| moved.from != *path));
    let staying: BTreeSet<String> = staying.map(|path| paths.show(path)).collect();
    let state = match module.backend().filter(|backend| backend.kind() != "local") {
        Some(_) => {
            " with the same -backend-config as before and no -migrate-state, as the state stays where it is".into()
        }
        None if !staying.is_empty() => format!(" so that it uses {}, which did not move", list(staying)),
        None => String::new(),
    };
    let note = Diagnostic::new(Code::NewRoot, format!("{old} is now deployed from {new}"))
        .why(format!("Pipelines must now point at {new}, where relative paths given as variables also start."))
        .next(format!(
            "Run {init}{state}. Select the workspace again. Other checkouts must move their untracked tfvars and states there too."
        ));
    note.in_file(&module.dir)
}

pub fn claim(before: &Project, splits: &[Split]) -> Claim {
    let mut claim = Claim::default();
    for split in splits {
        let top = before.top(split.root);
        // Where other roots call the folder, nothing moves.
        let moves = history::silent_moves(top, &split.call).map(|relocation| (split.folder, relocation)).collect();
        claim.cases.push(Case { root: split.root, state: None, assumptions: Vec::new(), moves });
        claim.trusts_states |= !top.target().has_moved_blocks();
    }
    claim
}

/// The project in which each root of `splits` is its thin root.
pub fn repoint(project: &Project, splits: &[Split]) -> Project {
    let mut roots = project.roots.clone();
    for split in splits {
        let old = &project.roots[split.root.0];
        let mut root = Root { is_new: true, ..called_from(old, split.standalone, &split.call) };
        // The engine can reach the backend again only after an `init` in the new folder.
        if let (Storage::Pulled, Some(backend)) = (&old.storage, project.folder(split.standalone).module.backend()) {
            root.storage = Storage::Unread(backend.kind().into());
            root.states.clear();
        }
        roots[split.root.0] = Arc::new(root);
    }
    project.with_layout(project.folders.clone(), roots)
}

/// `root` with its top at `folder`, which has the old top as its module `call`.
pub(super) fn called_from(root: &Root, folder: FolderId, call: &Name) -> Root {
    let below = |path: &ModulePath| ModulePath([std::slice::from_ref(call), &path.0].concat());
    let downloaded = root.downloaded.iter().map(|(path, folder)| (below(path), *folder)).collect();
    Root { folder, downloaded, ..root.clone() }
}
