//! Finds and reads a project: its folders, its roots, their states and their targets.

mod discover;
mod downloaded;
mod folders;
mod git;
mod history;
mod namesake;
mod roots;
mod states;
mod target;
mod terragrunt;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use self::folders::Folders;
use crate::model::{Paths, Project, Root};
use crate::plan::Options;

/// Resolves `dir` and finds the repository around it.
pub fn locate(dir: &Path) -> Result<Paths> {
    let cwd = dunce::canonicalize(".").context("cannot read the current folder")?;
    let resolved = dunce::canonicalize(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    if !resolved.is_dir() && namesake::owns(&resolved) {
        bail!("{} {}", dir.display(), namesake::ADVICE);
    }
    if !resolved.is_dir() {
        bail!("{} is a file; give the folder of a root, or any folder above roots", dir.display());
    }
    let git = resolved.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned);
    Ok(Paths { dir: resolved, git, cwd })
}

/// Reads the whole repository, since a module's callers can be anywhere in it. Only roots in `paths.dir` are selected.
pub fn load(paths: Paths, options: &Options) -> Result<Project> {
    let progress = crate::progress::start("Reading the configuration", None);
    let mut folders = Folders::default();
    folders.read(discover::folders(paths.home()));
    let mut units = terragrunt::Units::read(&mut folders, &paths);
    if paths.git.is_none() {
        // With no repository to bound the search, other callers are looked for beside the modules that are called.
        let above =
            paths.dir.ancestors().find(|above| folders.all.iter().all(|folder| folder.module.dir.starts_with(above)));
        above.filter(|above| *above != paths.dir).into_iter().for_each(|above| folders.read(discover::folders(above)));
        units = terragrunt::Units::read(&mut folders, &paths);
    }
    if !units.any_in(&paths.dir)
        && !folders
            .all
            .iter()
            .any(|folder| folder.module.dir.starts_with(&paths.dir) && !folder.module.entries.is_empty())
    {
        bail!("there are no Terraform or OpenTofu files in {} or below it", paths.show(&paths.dir));
    }
    let is_ignored = discover::ignored_by_git(&paths);
    let mut roots = roots::find(&folders.all, &paths, options, &is_ignored)?;
    let is_excluded = roots::exclusion(&paths, options)?;
    units.attach(&mut folders.all, &mut roots, &paths, |dir| {
        is_excluded(dir) || is_ignored(&dir.join(terragrunt::UNIT_FILES[0]))
    });
    roots.iter_mut().filter(|root| root.is_selected).for_each(|root| downloaded::read(root, &mut folders));
    folders.suspect();
    drop(progress);
    states::read(&mut roots, &folders.all, &paths, options)?;

    let shared = |roots: Vec<Root>| roots.into_iter().map(Arc::new).collect();
    let mut folders: Vec<_> = folders.all.into_iter().map(Arc::new).collect();
    let draft = Project::new(paths, folders.clone(), shared(roots.clone()), is_ignored);
    let detector = target::Detector::new(&draft.paths, options);
    roots
        .par_iter_mut()
        .zip(draft.tops().collect::<Vec<_>>())
        .try_for_each(|(root, top)| detector.detect(top, root))?;
    target::choose_files(&draft, &mut roots, &mut folders);
    target::choose_maps(&draft, &mut roots, &mut folders);
    let mut project = Project::new(draft.paths, folders, shared(roots), draft.is_ignored);
    history::recall(&mut project);
    Ok(project)
}
