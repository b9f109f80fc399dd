//! Terragrunt: the folder that a unit deploys is a root, and what the unit generates counts as that root's.

mod evaluate;
mod functions;
mod generated;
mod unit;
mod vocabulary;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::evaluate::Files;
use self::generated::Usage;
use self::unit::{Code as Deploys, Fault, Generated, Unit};
use super::folders::Folders;
use super::store::Store;
use crate::config::Inputs;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Folder, FolderId, Paths, Root, TerragruntUnit};
use crate::source::Span;

pub(super) const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];

/// Whether the files of the unit in `dir` have OpenTofu encrypt its state.
pub(super) fn encrypts_state(dir: &Path) -> bool {
    let repository = dir.ancestors().find(|above| above.join(".git").exists());
    Unit::read(&dir.join(UNIT_FILES[0]), &Files::new(Store::Disk), repository).is_encrypted
}

/// Each unit, with the folder that it deploys if that is known and is here.
pub(super) struct Units(Vec<(Unit, Option<FolderId>)>);

impl Units {
    /// Reads the units among `folders`, and the folders that they deploy.
    pub fn read(folders: &mut Folders, paths: &Paths) -> Self {
        let files = Files::new(folders.store.clone());
        let units: Vec<Unit> =
            folders.units.par_iter().map(|path| Unit::read(path, &files, paths.git.as_deref())).collect();
        let included: BTreeSet<PathBuf> = units.iter().flat_map(|unit| &unit.included).cloned().collect();
        let called: BTreeSet<FolderId> = folders.all.iter().flat_map(Folder::local_callees).collect();
        let mut found = Vec::new();
        for mut unit in units.into_iter().filter(|unit| !included.contains(&unit.dir.join(UNIT_FILES[0]))) {
            let own = folders.find(&unit.dir);
            let folder = match &unit.code {
                Deploys::Own => own,
                Deploys::Local(dir) => folders.resolve(dir).and_then(|dir| folders.id(dir)),
                // A repository often pins a release of itself, and will move on to the migrated files.
                Deploys::Remote(within) => {
                    folders.find(&paths.home().join(within)).filter(|id| !within.is_empty() && !called.contains(id))
                }
                Deploys::Unknown(_) => None,
            };
            if let Some((own, deployed)) = own.zip(folder)
                && own != deployed
            {
                overlay(&mut unit, &folders.all[own.0]);
            }
            found.push((unit, folder.filter(|id| !folders.all[id.0].module.entries.is_empty())));
        }
        Self(found)
    }

    /// Makes roots of what the units deploy. `is_left_out` tells an excluded or ignored unit by its folder.
    pub fn attach(
        self,
        folders: &mut [Folder],
        roots: &mut Vec<Root>,
        paths: &Paths,
        is_left_out: impl Fn(&Path) -> bool,
    ) {
        let called: BTreeSet<FolderId> = folders.iter().flat_map(Folder::local_callees).collect();
        let mut by_folder: BTreeMap<FolderId, Vec<&Unit>> = BTreeMap::new();
        for (unit, folder) in &self.0 {
            match (folder, &unit.code, unit.faults.last()) {
                (Some(folder), ..) => by_folder.entry(*folder).or_default().push(unit),
                (None, Deploys::Unknown(end), Some(fault)) if !is_left_out(&unit.dir) => {
                    let blocker = not_understood(paths, unit, fault);
                    for (id, folder) in folders.iter_mut().enumerate() {
                        let dir = folder.module.dir.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
                        if dir.ends_with(end.as_str()) {
                            folder.suspects.push((FolderId(id), blocker.clone()));
                        }
                    }
                }
                _ => {}
            }
        }
        for (id, units) in by_folder {
            let folder = &mut folders[id.0];
            let mut blockers: Vec<Diagnostic> =
                units.iter().filter_map(|unit| Some(not_understood(paths, unit, unit.faults.first()?))).collect();
            let usage = if called.contains(&id) { Usage::AlsoCalled } else { Usage::OnlyDeployed };
            match generated::merge(folder, &units, usage) {
                Ok(merged) => *folder = merged,
                Err(fault) => {
                    let has_it = |unit: &&&Unit| unit.generated.iter().any(|generated| generated.at == fault.0);
                    blockers.extend(units.iter().find(has_it).map(|unit| not_understood(paths, unit, &fault)));
                }
            }
            let position = roots.iter().position(|root| root.folder == id).unwrap_or_else(|| {
                roots.push(Root::new(
                    id,
                    folder.module.dir.starts_with(&paths.dir) && !is_left_out(&folder.module.dir),
                    None,
                ));
                roots.len() - 1
            });
            // Naming the folder itself takes in every unit of it, as naming a module's root takes in its workspaces.
            let is_named = folder.module.dir.starts_with(&paths.dir);
            let is_taken = |unit: &&Unit| (is_named || unit.dir.starts_with(&paths.dir)) && !is_left_out(&unit.dir);
            let (taken, left): (Vec<&Unit>, Vec<&Unit>) = units.iter().copied().partition(is_taken);
            let root = &mut roots[position];
            root.is_selected = !taken.is_empty() && (root.is_selected || !is_named);
            if root.is_selected {
                blockers.extend(left_out(paths, folder, &left));
            }
            folder.suspects.extend(blockers.into_iter().map(|blocker| (id, blocker)));
            root.evidence =
                units.first().map(|unit| format!("the Terragrunt unit {} deploys it", paths.show(&unit.dir)));
            root.units = units.iter().map(|unit| describe(unit, folders, id)).collect();
        }
    }
}

fn describe(unit: &Unit, folders: &[Folder], id: FolderId) -> TerragruntUnit {
    let folder = &folders[id.0];
    let is_in_place = unit.dir == folder.module.dir && !unit.has_remote_state && folder.module.backend().is_none();
    let file = unit.dir.join("terraform.tfstate");
    let beside = (is_in_place && !unit.is_encrypted && file.exists()).then_some(file);
    let mut inputs = Vec::new();
    let mut unknowns = Vec::new();
    for file in &unit.files {
        inputs.extend(Inputs::of_terragrunt(&file.source, &file.body).map(Arc::new));
        unknowns.extend(vocabulary::unknowns(&file.source, &file.body, &|| deployed_files(folders, id)));
    }
    TerragruntUnit {
        dir: unit.dir.clone(),
        at: unit.at.clone(),
        state: unit.state.clone().or(beside),
        inputs,
        unknowns,
    }
}

/// The configuration files of a folder and of all that it calls, with those that a migration may add.
fn deployed_files(folders: &[Folder], id: FolderId) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for id in super::roots::reaches(folders, id).into_iter().chain([id]) {
        let module = &folders[id.0].module;
        let names = module.entries.iter().map(|entry| entry.name.as_str());
        files.extend(names.chain(["providers.tf", "versions.tf", "outputs.tf"]).map(|name| module.dir.join(name)));
    }
    files
}

/// Terragrunt copies a unit's own configuration files over those of its source.
fn overlay(unit: &mut Unit, own: &Folder) {
    for entry in own.module.entries.iter().filter(|entry| entry.file.generator != Some(generated::GENERATOR)) {
        unit.generated.push(Generated {
            name: entry.name.clone(),
            text: entry.file.source.text.clone(),
            at: unit.at.source.at(Span::default()),
            overwrites: true,
            is_sure: true,
        });
    }
}

fn not_understood(paths: &Paths, unit: &Unit, (at, reason): &Fault) -> Diagnostic {
    let escape = match unit.code {
        Deploys::Unknown(_) => ", or pass --exclude with the unit's folder if it deploys nothing that would change",
        _ => "",
    };
    Diagnostic::new(Code::Terragrunt, format!("the Terragrunt unit {} is not understood: {reason}", paths.show(&unit.dir)))
        .at(at.clone())
        .why("A lifted provider could collide with one that the unit generates, so nothing that it could deploy was changed.")
        .next(format!("Write this with literals and plain locals for the migration (see `tfmigrate explain terragrunt-unit`){escape}."))
}

fn left_out(paths: &Paths, folder: &Folder, units: &[&Unit]) -> Option<Diagnostic> {
    let source = &folder.module.dir;
    let names = list(units.iter().map(|unit| paths.show(&unit.dir)));
    let summary = format!("{} is also deployed by {names}, which this run leaves out", paths.show(source));
    let blocker = Diagnostic::new(Code::OutsideCaller, summary)
        .at(units.first()?.at.clone())
        .why("Every Terragrunt unit of a folder gets the same files, so they all change together.")
        .next(format!("Run {}, with none of them excluded or ignored by git.", paths.command_in(source, "plan")));
    Some(blocker)
}
