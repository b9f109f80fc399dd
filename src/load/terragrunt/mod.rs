//! Terragrunt: the folder that a unit deploys is a root, and what the unit generates counts as that root's.

mod evaluate;
mod functions;
mod generated;
mod inputs;
mod origin;
mod stack;
mod unit;
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::evaluate::Files;
use self::generated::Usage;
use self::stack::Stacks;
use self::unit::{Code as Deploys, Fault, Generated, Origin, Unit};
use super::folders::Folders;
use super::store::Store;
use crate::config::{Bearing, Unknown};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Folder, FolderId, Paths, Root, StateLocation, TerragruntUnit};
use crate::source::Span;

pub(super) const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
pub(super) const STACK_FILE: &str = "terragrunt.stack.hcl";

/// Whether the files of the unit in `dir` have OpenTofu encrypt its state.
pub(super) fn encrypts_state(dir: &Path) -> bool {
    let repository = dir.ancestors().find(|above| above.join(".git").exists());
    Unit::read(Origin::of(&dir.join(UNIT_FILES[0])), &Files::new(Store::Disk), repository).model.is_encrypted
}

/// Each unit, with the folder that it deploys if that is known and is here.
pub(super) struct Units(Vec<(Unit, Option<FolderId>)>);

/// What the units are attached for.
pub(super) struct Purpose<'a> {
    pub paths: &'a Paths,
    /// Tells an excluded or ignored unit by its folder.
    pub is_left_out: &'a dyn Fn(&Path) -> bool,
    /// A lift adds providers to a root, so all that a unit generates bears on it. For a refactoring the prover decides.
    pub is_refactoring: bool,
}

impl Units {
    /// Reads the units among `folders`, and the folders that they deploy.
    pub fn read(folders: &mut Folders, paths: &Paths) -> Self {
        let called: BTreeSet<FolderId> = folders.all.iter().flat_map(Folder::local_callees).collect();
        let mut found = Vec::new();
        for mut unit in evaluate_all(folders, paths) {
            let own = folders.find(&unit.model.home);
            let folder = match &unit.code {
                Deploys::Own => own,
                Deploys::Local { dir, .. } => folders.resolve(dir).and_then(|dir| folders.id(dir)),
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

    /// Makes roots of what the units deploy. Gives the units that deploy nothing that is known to be here.
    pub fn attach(self, folders: &mut [Folder], roots: &mut Vec<Root>, purpose: &Purpose<'_>) -> Vec<TerragruntUnit> {
        let called: BTreeSet<FolderId> = folders.iter().flat_map(Folder::local_callees).collect();
        let mut by_folder: BTreeMap<FolderId, Vec<&Unit>> = BTreeMap::new();
        let mut foreign = Vec::new();
        for (unit, folder) in &self.0 {
            let is_release = matches!(unit.code, Deploys::Remote(_)) && purpose.is_refactoring;
            if let (Some(folder), false) = (folder, is_release) {
                by_folder.entry(*folder).or_default().push(unit);
                continue;
            }
            foreign.push(unit.model.clone());
            if !(purpose.is_left_out)(&unit.model.dir) {
                attach_perhaps(unit, *folder, folders, roots, purpose);
            }
        }
        for (id, units) in by_folder {
            let usage = if called.contains(&id) { Usage::AlsoCalled } else { Usage::OnlyDeployed };
            attach_surely(id, &units, usage, folders, root_of(id, folders, roots, purpose), purpose);
        }
        foreign
    }
}

/// The units that are deployed. A file that others include is none, nor is one that only a stack can give its values.
fn evaluate_all(folders: &Folders, paths: &Paths) -> Vec<Unit> {
    let files = Files::new(folders.store.clone());
    let repository = paths.git.as_deref();
    let stacks = Stacks { files: &files, repository };
    let mut of_stacks: Vec<Unit> =
        folders.terragrunt_stacks.par_iter().flat_map_iter(|path| stacks.units_of(path)).collect();
    let mut seen = BTreeSet::new();
    of_stacks.retain(|unit| !unit.faults.is_empty() || seen.insert(unit.model.dir.clone()));
    let mut units: Vec<Unit> =
        folders.units.par_iter().map(|path| Unit::read(Origin::of(path), &files, repository)).collect();

    let included: BTreeSet<PathBuf> = units.iter().chain(&of_stacks).flat_map(|unit| &unit.included).cloned().collect();
    let templates: BTreeSet<&Path> = of_stacks.iter().map(|unit| unit.model.home.as_path()).collect();
    units.retain(|unit| {
        let dir = &unit.model.dir;
        let needs_values = || unit.model.files().any(|file| file.source.text.contains("values."));
        let is_template = templates.contains(dir.as_path()) && needs_values();
        !included.contains(&dir.join(UNIT_FILES[0])) && !seen.contains(dir) && !is_template
    });
    units.append(&mut of_stacks);
    units
}

fn root_of<'r>(id: FolderId, folders: &[Folder], roots: &'r mut Vec<Root>, purpose: &Purpose<'_>) -> &'r mut Root {
    let position = roots.iter().position(|root| root.folder == id).unwrap_or_else(|| {
        let dir = &folders[id.0].module.dir;
        let is_selected = dir.starts_with(&purpose.paths.dir) && !(purpose.is_left_out)(dir);
        roots.push(Root { is_only_for_units: true, ..Root::new(id, is_selected, None) });
        roots.len() - 1
    });
    &mut roots[position]
}

/// For a unit that deploys a `release` of a folder, or whose source is computed and could be one of several.
fn attach_perhaps(
    unit: &Unit,
    release: Option<FolderId>,
    folders: &mut [Folder],
    roots: &mut Vec<Root>,
    purpose: &Purpose<'_>,
) {
    let mut candidates = Vec::from_iter(release);
    if let Deploys::Unknown(end) = &unit.code {
        let may_be_it = |id: &FolderId| {
            let module = &folders[id.0].module;
            !module.entries.is_empty()
                && module.dir.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").ends_with(end.as_str())
        };
        candidates.extend((0..folders.len()).map(FolderId).filter(may_be_it));
    }
    for id in candidates {
        if purpose.is_refactoring {
            let root = root_of(id, folders, roots, purpose);
            root.is_only_for_units |= release.is_some() && root.evidence.is_none();
            root.other_units.push(describe(unit, &unit.faults[..unit.faults.len().min(1)], folders, id));
        } else if let Some(fault) = unit.faults.last() {
            folders[id.0].suspects.push((id, not_understood(purpose.paths, unit, fault)));
        }
    }
}

fn attach_surely(
    id: FolderId,
    units: &[&Unit],
    usage: Usage,
    folders: &mut [Folder],
    root: &mut Root,
    purpose: &Purpose<'_>,
) {
    let paths = purpose.paths;
    let mut unmerged = None;
    match generated::merge(&folders[id.0], units, usage) {
        Ok(merged) => folders[id.0] = merged,
        Err(fault) => unmerged = Some(fault),
    }
    let mut blockers = Vec::new();
    for unit in units {
        let has_it = |fault: &&Fault| purpose.is_refactoring || unit.generated.iter().any(|file| file.at == fault.0);
        let fault = unit.faults.first().or(unmerged.as_ref().filter(has_it));
        if purpose.is_refactoring {
            root.units.push(describe(unit, fault.map_or(&[], std::slice::from_ref), folders, id));
        } else {
            root.units.push(describe(unit, &[], folders, id));
            blockers.extend(fault.map(|fault| not_understood(paths, unit, fault)));
        }
    }
    // Naming the folder itself takes in every unit of it, as naming a module's root takes in its workspaces.
    let folder = &mut folders[id.0];
    let is_named = folder.module.dir.starts_with(&paths.dir);
    let is_taken = |unit: &&Unit| {
        let is_inside = is_named || unit.model.dir.starts_with(&paths.dir);
        // Git ignores what a stack generates, and the stack is deployed all the same.
        let written_in =
            unit.model.dir.ancestors().filter(|dir| dir.ends_with(".terragrunt-stack")).last().and_then(Path::parent);
        is_inside && !(purpose.is_left_out)(written_in.unwrap_or(&unit.model.dir))
    };
    let (taken, left): (Vec<&Unit>, Vec<&Unit>) = units.iter().copied().partition(is_taken);
    root.is_selected = !taken.is_empty() && (root.is_selected || !is_named);
    if root.is_selected {
        blockers.extend(left_out(paths, folder, &left));
    }
    folder.suspects.extend(blockers.into_iter().map(|blocker| (id, blocker)));
    root.evidence = units.first().map(|unit| format!("the Terragrunt unit {} deploys it", paths.show(&unit.model.dir)));
}

/// The unit as one of the folder `id`. Each of the `faults` hides some of what it generates.
fn describe(unit: &Unit, faults: &[Fault], folders: &[Folder], id: FolderId) -> TerragruntUnit {
    let module = &folders[id.0].module;
    let mut model = unit.model.clone();
    if !unit.has_remote_state && unit.faults.is_empty() {
        let is_in_place = model.dir == module.dir && model.dir.join("terraform.tfstate").exists();
        if module.backend().is_some() || is_in_place {
            let runs_in = module.backend().is_none().then_some(module.dir.as_path());
            model.location =
                StateLocation::of_root(module.backend().filter(|it| it.parent.file.generator.is_none()), runs_in, &[]);
        }
        if module.backend().is_some_and(|backend| backend.parent.file.generator.is_some()) {
            model.location = unit.generated_location();
        }
    }
    for (file, _) in &unit.model.merged {
        model.unknowns.extend(vocabulary::unknowns(&file.source, &file.body, &|| deployed_files(folders, id)));
    }
    for (at, reason) in faults {
        let known: Vec<&str> = unit.generated.iter().map(|file| file.text.as_str()).collect();
        let what = format!("all that a Terragrunt unit generates ({reason})");
        model.unknowns.push(Unknown { at: at.clone(), what, bears_on: Bearing::Generated(known.join("\n").into()) });
    }
    model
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
            at: unit.model.at.source.at(Span::default()),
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
    Diagnostic::new(Code::Terragrunt, format!("the Terragrunt unit {} is not understood: {reason}", paths.show(&unit.model.dir)))
        .at(at.clone())
        .why("A lifted provider could collide with one that the unit generates, so nothing that it could deploy was changed.")
        .next(format!("Write this with literals and plain locals for the migration (see `tfmigrate explain terragrunt-unit`){escape}."))
}

fn left_out(paths: &Paths, folder: &Folder, units: &[&Unit]) -> Option<Diagnostic> {
    let source = &folder.module.dir;
    let names = list(units.iter().map(|unit| paths.show(&unit.model.dir)));
    let summary = format!("{} is also deployed by {names}, which this run leaves out", paths.show(source));
    let blocker = Diagnostic::new(Code::OutsideCaller, summary)
        .at(units.first()?.model.at.clone())
        .why("Every Terragrunt unit of a folder gets the same files, so they all change together.")
        .next(format!("Run {}, with none of them excluded or ignored by git.", paths.command_in(source, "plan")));
    Some(blocker)
}
