//! The two roots, and whether blocks can go from the one to the other at all.

use std::path::Path;

use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{FolderId, Node, Project, TerragruntUnit};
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
        let there = project.deployed_from(dir).map(Node::folder_id);
        let there = there.or_else(|| project.folder_ids().find(|&id| project.folder(id).module.dir == dir));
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
        self.check_units()?;
        for top in [self.source, self.destination] {
            let name = project.show_folder(top.folder_id());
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

    /// Either both are deployed by Terragrunt, each by one unit, or neither is.
    fn check_units(self) -> Result<(), Stop> {
        let paths = &self.source.project.paths;
        for (top, other) in [(self.source, self.destination), (self.destination, self.source)] {
            let units = Vec::from_iter(top.root().units.iter().chain(&top.root().other_units));
            let Some(first) = units.first() else { continue };
            let name = paths.show(&top.module().dir);
            let blocker = if units.len() > 1 || top.root().units.is_empty() {
                let names = list(units.iter().map(|unit| paths.show(&unit.dir)));
                Diagnostic::new(Code::Terragrunt, format!("{name} is deployed by {names}"))
                    .why("Each unit of a module would gain or lose the blocks, and only one pair of states can follow.")
                    .next("Move the blocks by hand, and their objects with a `multi_state` migration file for each pair of units.")
            } else if other.root().units.is_empty() {
                Diagnostic::new(Code::Terragrunt, format!("Terragrunt deploys {name}, and not {}", shown(other)))
                    .why("Blocks go from a unit to a unit, whose files say where its state is and what it generates.")
                    .next("Give that folder a terragrunt.hcl and a .tf file, which can be empty, then run this again.")
            } else {
                continue;
            };
            return Err(blocker.at(first.at.clone()).into());
        }
        Ok(())
    }

    /// The source's unit and the destination's, if Terragrunt deploys them.
    pub fn units(self) -> Option<(&'p TerragruntUnit, &'p TerragruntUnit)> {
        self.source.root().units.first().zip(self.destination.root().units.first())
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

/// Where the engine, or Terragrunt, is run.
pub fn run_dir(top: Node<'_>) -> &Path {
    top.root().units.first().map_or(&top.module().dir, |unit| &unit.dir)
}

/// In a message, the current folder goes by its name.
pub fn shown(top: Node<'_>) -> String {
    match top.project.paths.show(run_dir(top)).as_str() {
        "." => run_dir(top).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        path => path.to_owned(),
    }
}

/// What tells `top` from `other`, as an identifier: `data` for `data/prod` beside `app/prod`.
pub fn label(top: Node<'_>, other: Node<'_>) -> String {
    let mut own = run_dir(top).iter().rev().zip(run_dir(other).iter().rev());
    let name = own.find(|(own, others)| own != others).map(|(own, _)| own.to_string_lossy());
    joined(&[&name.unwrap_or("other".into())])
}
