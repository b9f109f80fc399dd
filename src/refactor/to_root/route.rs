//! The two roots, and whether blocks can go from the one to the other at all.

use std::path::Path;

use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Node, Project};
use crate::rewrite::Stop;
use crate::rewrite::names::joined;

/// Both are as they were read.
#[derive(Clone, Copy)]
pub struct Route<'p> {
    pub source: Node<'p>,
    pub destination: Node<'p>,
}

impl<'p> Route<'p> {
    pub fn find(project: &'p Project, folder: FolderId, dir: &Path) -> Result<Self, Stop> {
        let root = |folder: FolderId| {
            let name = project.show_folder(folder);
            match project.root_at(folder) {
                Some(top) if !project.is_called(folder) && top.root().is_selected => Ok(top),
                Some(_) if !project.is_called(folder) => {
                    Err(Stop::Usage(format!("{name} is excluded, or ignored by git")))
                }
                _ => Err(Stop::Usage(format!("{name} is called as a module, and --to-root needs two roots"))),
            }
        };
        let there = project.folder_ids().find(|&id| project.folder(id).module.dir == dir);
        let Some(there) = there.filter(|there| *there != folder) else {
            return Err(Stop::Usage("--to-root names the root that the blocks are in already".into()));
        };
        let route = Self { source: root(folder)?, destination: root(there)? };
        route.check()?;
        Ok(route)
    }

    fn check(self) -> Result<(), Stop> {
        let project = self.source.project;
        let dir = &self.destination.module().dir;
        let is_ignored = (project.is_ignored)(&dir.join("main.tf"));
        if is_ignored || !dir.starts_with(project.paths.home()) {
            let problem = if is_ignored { "is ignored by git" } else { "is outside the repository" };
            return Err(Diagnostic::new(Code::CannotMove, format!("{} {problem}", self.destination_name()))
                .in_file(dir)
                .why("Both roots must change in one commit, and one journal must cover them.")
                .next("Name a folder of this repository.")
                .into());
        }
        for top in [self.source, self.destination] {
            let name = project.show_folder(top.folder_id());
            if let Some(unit) = top.root().units.first() {
                return Err(Diagnostic::new(Code::Terragrunt, format!("Terragrunt deploys {name}"))
                    .at(unit.at.clone())
                    .why("Its variables and its backend come from the unit, whose files tfmigrate does not write.")
                    .next("Move the blocks by hand, and their objects with a `multi_state` migration file.")
                    .into());
            }
            if !top.target().has_expressions() {
                return Err(Diagnostic::new(Code::CannotMove, format!("{name} is for {}", top.target()))
                    .in_file(&top.module().dir)
                    .why("Only the language of 0.12 and later can be moved between roots.")
                    .next("Upgrade it first.")
                    .into());
            }
        }
        Ok(())
    }

    /// Whether the destination has no files yet.
    pub fn is_new(self) -> bool {
        self.destination.module().entries.is_empty()
    }

    pub fn source_name(self) -> String {
        shown(self.source)
    }

    pub fn destination_name(self) -> String {
        shown(self.destination)
    }
}

/// In a message, the current folder goes by its name.
pub fn shown(top: Node<'_>) -> String {
    match top.project.show_folder(top.folder_id()).as_str() {
        "." => top.module().dir.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        path => path.to_owned(),
    }
}

/// What tells `top` from `other`, as an identifier: `data` for `data/prod` beside `app/prod`.
pub fn label(top: Node<'_>, other: Node<'_>) -> String {
    let mut own = top.module().dir.iter().rev().zip(other.module().dir.iter().rev());
    let name = own.find(|(own, others)| own != others).map(|(own, _)| own.to_string_lossy());
    joined(&[&name.unwrap_or("other".into())])
}
