//! `mv ./OLD ./NEW`: moves the folder of a module or a root, and has every path into it and out of it follow.

mod computed;
mod path_prefix;
mod paths;
mod settings;
mod terragrunt;

use std::path::{Path, PathBuf};

use super::operation::{Operation, Reach};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{FolderId, MovedDir, MovedItem, Node, Project, file_reads};
use crate::rewrite::change::Move;
use crate::rewrite::{Job, Migration, Stop};
use crate::source::Location;

#[derive(Clone, Debug)]
pub struct Request {
    pub moved: MovedDir,
    pub items: Vec<MovedItem>,
    /// The links that lead into the folder from outside.
    pub links: Vec<PathBuf>,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::MvFolder
    }

    fn reach(&self) -> Reach {
        reach(&self.moved.from)
    }

    fn run_in_all(&self, job: &mut Job<'_>, _: &[FolderId]) -> Result<(), Stop> {
        self.run(job)
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let (project, moved) = (job.project(), &self.moved);
        let mut blockers = self.broken_links(&project);
        blockers.extend(project.selected().flat_map(|top| paths::obstacles(top, moved)));
        blockers.extend(self.changed_filesets(&project));
        blockers.extend(computed::obstacles(&project, moved, &self.items));
        job.begin(
            format!("Move {} to {}", project.paths.show(&moved.from), project.paths.show(&moved.to)),
            Vec::new(),
            None,
        );
        job.edit(|draft, step| {
            for folder in project
                .folder_ids()
                .filter(|&id| project.folder(id).module.dir.starts_with(&moved.from) || project.first_use(id).is_some())
            {
                let at = project.folder(folder).module.files().next().map(|file| file.at(Default::default()));
                let is_moved =
                    project.folder(folder).module.dir.starts_with(&moved.from) && project.first_use(folder).is_some();
                blockers.extend(
                    at.filter(|_| is_moved)
                        .and_then(|at| draft.restrictions.objections(&project, folder, &at))
                        .unwrap_or_default(),
                );
                for (file, edit) in paths::edits(&project, folder, moved) {
                    draft.edit(step, file, [edit]);
                }
            }
            draft.step_mut(step).files.extend(terragrunt::edits(&project, moved, &mut blockers));
            draft.step_mut(step).files.extend(settings::edit(&project, moved));
            Stop::if_any(blockers)
        })?;
        job.set_layout(job.project().with_moved_dir(moved));
        job.claim.moved_dir = Some(moved.clone());
        job.messages.extend(notes(&project, moved));
        job.edit(|draft, step| {
            draft.step_mut(step).moves = self.items.iter().map(|item| self.move_of(&project, item)).collect();
            Ok(())
        })
    }
}

/// The modules in `dir`, and those that may have a path into it.
pub fn reach(dir: &Path) -> Reach {
    let name = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Reach { is_recursive: true, mentioning: Some(name), ..Reach::default() }
}

/// Where a file outside `dir` names something in it. Those are the paths that a move of `dir` would have to edit.
pub fn paths_into(project: &Project, dir: &Path) -> Vec<Location> {
    let moved = MovedDir { from: dir.to_owned(), to: dir.with_file_name(".moved") };
    let mut found = Vec::new();
    for folder in project.folder_ids() {
        found.extend(paths::edits(project, folder, &moved).into_iter().map(|(file, edit)| file.at(edit.span)));
    }
    let mut unfollowed = Vec::new();
    for file in terragrunt::edits(project, &moved, &mut unfollowed) {
        found.extend(file.base.iter().flat_map(|source| file.edits.iter().map(|edit| source.at(edit.span))));
    }
    found.extend(unfollowed.iter().filter_map(Diagnostic::location).cloned());
    found.retain(|at| !at.source.path.starts_with(dir));
    found
}

impl Request {
    fn move_of(&self, project: &Project, item: &MovedItem) -> Move {
        let mut states = project.tops().flat_map(|top| &top.root().states);
        let is_state =
            item.path.extension().is_some_and(|it| it == "tfstate") || states.any(|it| it.origin.path() == item.path);
        let is_state = is_state && item.link.is_none();
        Move {
            from: item.path.clone(),
            to: self.moved.apply(&item.path),
            is_state,
            keeps_meaning: item.link.is_some(),
            stays_ignored: item.is_ignored_inside,
        }
    }

    fn changed_filesets(&self, project: &Project) -> Vec<Diagnostic> {
        let places: Vec<PathBuf> =
            self.items.iter().flat_map(|it| [it.path.clone(), self.moved.apply(&it.path)]).collect();
        let blocker = |at| {
            Diagnostic::new(Code::CannotMove, "this would match other files once the folder has moved")
                .at(at)
                .why("The names that it gives can be the keys or the arguments of objects.")
                .next("Move the folder by hand, and run `tfmigrate check --fix` to write the moved blocks.")
        };
        file_reads::filesets_into(project, &self.moved.from, &places).into_iter().map(blocker).collect()
    }

    fn broken_links(&self, project: &Project) -> Vec<Diagnostic> {
        let breaks = |item: &&MovedItem| {
            let (Some(target), Some(dir)) = (&item.link, item.path.parent()) else { return false };
            self.moved.misleads(dir, target)
        };
        let links = self.items.iter().filter(breaks).map(|item| &item.path).chain(&self.links);
        let blocker = |link: &PathBuf| {
            Diagnostic::new(Code::Linked, format!("the link {} would lead nowhere", project.paths.show(link)))
                .in_file(link)
                .why("tfmigrate does not write links.")
                .next("Put a copy of the file in its place for the move, and link it again afterwards.")
                .caused_by("a folder that moves")
        };
        links.map(blocker).collect()
    }
}

fn notes(project: &Project, moved: &MovedDir) -> Vec<Diagnostic> {
    let new = project.paths.show(&moved.to);
    let has_new_path = |top: Node<'_>| {
        let path = top.module().backend().filter(|it| it.kind() == "local").and_then(|it| it.setting("path"));
        path.is_some_and(|path| moved.misleads(&top.module().dir, Path::new(path)))
    };
    // The state is where it was, and a plain `init` would offer to copy it.
    let command = if project.selected().any(has_new_path) { "init -reconfigure" } else { "init" };
    let init = Diagnostic::new(Code::RunInit, format!("the files are now in {new}"))
        .why("The engine keeps a list of where each module is.")
        .next(format!("Run `{command}` before the next plan, in each root that uses them."));
    let is_moved = |top: &Node<'_>| top.module().dir.starts_with(&moved.from) && top.root().evidence.is_some();
    let roots: Vec<Node<'_>> = project.selected().filter(is_moved).collect();
    let Some(first) = roots.first() else { return vec![init] };
    let names = list(roots.iter().map(|top| project.paths.name(&top.module().dir)));
    let warning = Diagnostic::new(Code::UnseenUsers, format!("{names} may also be named where tfmigrate cannot see"))
        .in_file(&first.module().dir)
        .why("Git does not move what it ignores. In another checkout, a local state and .tfvars files stay behind.")
        .next(format!("Move those there before the engine runs, and point pipelines and workspace settings at {new}."));
    vec![warning, init]
}
