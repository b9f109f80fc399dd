//! `prune --unused ./FOLDER`: deletes a module that nothing calls and nothing deploys.

use std::path::PathBuf;
use std::sync::Arc;

use super::mv_folder;
use super::operation::{Operation, Reach};
use crate::diagnostic::{Code, Diagnostic, count, list};
use crate::model::{FolderId, Node, Project, file_reads};
use crate::rewrite::{Job, Migration, Stop};
use crate::source::{Source, Span};

#[derive(Clone, Debug)]
pub struct Request {
    pub dir: PathBuf,
    /// The text files in it that git does not ignore.
    pub files: Vec<Arc<Source>>,
    /// All else that is in it.
    pub others: Vec<PathBuf>,
    /// The links that lead into it from outside.
    pub links: Vec<PathBuf>,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::PruneUnused
    }

    fn reach(&self) -> Reach {
        mv_folder::reach(&self.dir)
    }

    fn run_in_all(&self, job: &mut Job<'_>, _: &[FolderId]) -> Result<(), Stop> {
        self.run(job)
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let project = job.project();
        let name = project.paths.show(&self.dir);
        Stop::if_any(self.uses(job, &project))?;
        job.begin(format!("Delete {name}, which nothing uses"), vec![count(self.files.len(), "file")], None);
        // No module that stays changes, so the project is left as it is, and the prover has nothing to compare.
        job.delete_unused_files(&self.files);
        let warning = Diagnostic::new(Code::UnseenUsers, format!("{name} may be used where tfmigrate cannot see"))
            .in_file(&self.dir)
            .why("Another repository can call it, and a pipeline can deploy it with a backend of its own.");
        job.messages.push(warning);
        if !self.others.is_empty() {
            let others = list(self.others.iter().map(|path| project.paths.show(path)));
            let note = Diagnostic::new(Code::Kept, format!("{name} still holds {others}"))
                .in_file(&self.dir)
                .why("tfmigrate deletes no link, no binary file and nothing that git ignores.");
            job.messages.push(note);
        }
        Ok(())
    }
}

impl Request {
    /// A blocker for each thing that would miss the folder.
    fn uses(&self, job: &Job<'_>, project: &Project) -> Vec<Diagnostic> {
        let name = project.paths.show(&self.dir);
        let in_use = |how: &str| {
            Diagnostic::new(Code::StillRead, format!("{name} {how}"))
                .why("Only a module that nothing calls, reads or deploys is deleted.")
        };
        let mut blockers = Vec::new();
        let files: Vec<PathBuf> = self.files.iter().map(|file| file.path.clone()).collect();
        let filesets = file_reads::filesets_into(project, &self.dir, &files);
        for at in mv_folder::paths_into(project, &self.dir).into_iter().chain(filesets) {
            blockers.push(in_use("is still used").at(at).next("Take this out first, then run this again."));
        }
        for link in &self.links {
            blockers.push(in_use("has a link into it").in_file(link).next("Delete the link, then run this again."));
        }
        for folder in project.folder_ids().filter(|&id| project.folder(id).module.dir.starts_with(&self.dir)) {
            let module = &project.folder(folder).module;
            let is_only_an_example = |top: &Node<'_>| top.is_an_example() && top.root().states.is_empty();
            let root = project.root_at(folder).filter(|top| !is_only_an_example(top));
            if let Some(evidence) = root.and_then(|top| top.root().evidence.as_deref()) {
                let next = "Destroy its objects, or move them to another root, and delete the folder by hand.";
                blockers.push(in_use(&format!("is deployed ({evidence})")).in_file(&module.dir).next(next));
            }
            let Some(at) = module.files().next().map(|file| file.at(Span::default())) else { continue };
            blockers.extend(job.attempt.restrictions.objections(project, folder, &at).unwrap_or_default());
        }
        blockers
    }
}
