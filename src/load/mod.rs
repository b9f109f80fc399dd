//! Finds and reads a project: its folders, its roots, their states and their targets.

mod absent;
pub mod applied;
mod backend_configs;
pub mod base;
mod checkout;
pub mod contents;
mod data_files;
pub mod destination;
mod discover;
mod downloaded;
mod focus;
mod folders;
mod git;
mod history;
mod inputs;
pub mod migration_files;
pub mod pending;
mod roots;
mod settings;
mod states;
mod store;
mod suspects;
mod take_over;
mod target;
mod terragrunt;
mod upgrade;
mod version_files;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

pub use self::checkout::WorkingTree;
pub use self::focus::named_folders;
use self::folders::Folders;
use self::git::{Commit, CommittedFiles};
pub use self::history::had_call;
use self::store::Store;
use crate::diagnostic::{Diagnostic, Severity, Trait};
use crate::model::{Folder, Paths, Project, Root, Settings, TerragruntUnit};
use crate::plan::Options;

/// Resolves `dir` and finds the repository around it.
pub fn locate(dir: &Path) -> Result<Paths> {
    let cwd = dunce::canonicalize(".").context("cannot read the current folder")?;
    let resolved = dunce::canonicalize(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    if !resolved.is_dir() {
        bail!("{} is a file; give the folder of a root, or any folder above roots", dir.display());
    }
    let git = resolved.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned);
    Ok(Paths { dir: resolved, git, cwd, flags: Vec::new() })
}

/// Reads the whole repository, since a module's callers can be anywhere in it. Only roots in `paths.dir` are selected.
pub fn load(paths: Paths, options: &Options) -> Result<Project> {
    let mut project = load_even_if_empty(paths, options)?;
    require_configuration(&project)?;
    history::recall(&mut project);
    Ok(project)
}

/// The working tree and its states, with nothing from git's history.
pub fn load_even_if_empty(paths: Paths, options: &Options) -> Result<Project> {
    load_with_states(paths, options, &Store::Disk)
}

fn load_with_states(paths: Paths, options: &Options, store: &Store) -> Result<Project> {
    let progress = crate::progress::start("Reading the configuration", None);
    let mut files = read_files(&paths, options, store.clone())?;
    drop(progress);
    states::read(&mut files.roots, &files.folders, &files.tree, &paths, options)?;
    let mut project = assemble(paths, files, options, store)?;
    if let Some(refactoring) = &options.refactoring {
        project = destination::add_if_new(project, refactoring, options)?;
    }
    pending::warn(&mut project);
    Ok(project)
}

/// `check` needs no state. One that it only came across, such as a pointer of Git LFS in a pipeline, stops nothing.
fn excuse_unreadable_states(project: &mut Project) {
    let is_about_a_state = |message: &Diagnostic| message.has(Trait::OfState) && message.is_blocker();
    for id in project.root_ids() {
        if !project.roots[id.0].diagnostics.iter().any(is_about_a_state) {
            continue;
        }
        for message in project.root_mut(id).diagnostics.iter_mut().filter(|message| is_about_a_state(message)) {
            message.severity = Severity::Warning;
            message.why = "The root was compared by its files alone.".into();
        }
    }
}

/// Whether the named folder has anything to work on.
pub fn has_configuration(project: &Project) -> bool {
    let dir = &project.paths.dir;
    let has_files = |folder: &Arc<Folder>| folder.module.dir.starts_with(dir) && !folder.module.entries.is_empty();
    let has_unit = |root: &Arc<Root>| root.units.iter().any(|unit| unit.dir.starts_with(dir));
    project.folders.iter().any(has_files) || project.roots.iter().any(has_unit)
}

pub fn require_configuration(project: &Project) -> Result<()> {
    if !has_configuration(project) {
        bail!("there are no Terraform or OpenTofu files in {} or below it", project.paths.show(&project.paths.dir));
    }
    Ok(())
}

/// As `load`, with no states.
pub fn load_files(paths: Paths, options: &Options) -> Result<Project> {
    let files = read_files(&paths, options, Store::Disk)?;
    assemble(paths, files, options, &Store::Disk)
}

/// The project as it is in `commit`, under the paths of the working tree. It has no states, and may have no roots. Its
/// downloaded modules are those on disk, where they are the releases that it asks for.
///
/// The files that `present` has unchanged are not read again.
fn load_commit(
    paths: Paths,
    options: &Options,
    commit: &Commit,
    files: CommittedFiles,
    present: &Project,
) -> Result<Project> {
    commit.read_ahead(files, present.folders.iter().flat_map(|folder| folder.module.files()).collect());
    let store = Store::Commit(commit.clone());
    let files = read_files(&paths, options, store.clone())?;
    assemble(paths, files, options, &store)
}

/// A project before its targets are known.
struct Files {
    folders: Vec<Folder>,
    roots: Vec<Root>,
    foreign_units: Vec<TerragruntUnit>,
    settings: Settings,
    tree: WorkingTree,
}

fn read_files(paths: &Paths, options: &Options, store: Store) -> Result<Files> {
    let settings = settings::read(&store, paths)?;
    let mut folders = Folders::new(store);
    let tree = WorkingTree::new(paths);
    let is_ignored = Arc::clone(&tree.is_ignored);
    if options.acts_on_modules() {
        folders.absent_submodules = tree.absent_submodules();
    }
    let asks_git = options.minds_unseen_states() && matches!(folders.store, Store::Disk);
    rayon::join(|| folders.read_below(paths.home(), &is_ignored), || asks_git.then(|| tree.find_head()));
    let mut units = terragrunt::Units::read(&mut folders, paths);
    if paths.git.is_none() {
        // With no repository to bound the search, other callers are looked for beside the modules that are called.
        let holds_all = |above: &&Path| folders.all.iter().all(|folder| folder.module.dir.starts_with(above));
        if let Some(above) = paths.dir.ancestors().find(holds_all).filter(|above| *above != paths.dir) {
            folders.read_below(above, &is_ignored);
            units = terragrunt::Units::read(&mut folders, paths);
        }
    }
    let is_excluded = roots::exclusion(paths, options, &settings)?;
    // A refactoring concerns the module's users, wherever they are.
    let everywhere = Paths { dir: paths.dir.ancestors().last().unwrap_or(&paths.dir).to_owned(), ..paths.clone() };
    let scope = if options.acts_on_modules() { &everywhere } else { paths };
    let mut roots = roots::find(&folders, scope, options, &is_excluded, &is_ignored);
    roots::add_declared(&mut roots, &folders, scope, &settings, &is_excluded);
    let is_left_out = |dir: &Path| is_excluded(dir) || is_ignored(&dir.join(terragrunt::UNIT_FILES[0]));
    let purpose =
        terragrunt::Purpose { paths: scope, is_left_out: &is_left_out, is_refactoring: options.acts_on_modules() };
    let foreign_units = units.attach(&mut folders.all, &mut roots, &purpose);
    if options.acts_on_modules() {
        focus::narrow(&mut roots, &folders.all, options);
    }
    inputs::read(&mut roots, &folders);
    backend_configs::read(&mut roots, &folders);
    suspects::record(&mut folders, paths, |file| is_excluded(file) || is_ignored(file));
    for root in roots.iter_mut().filter(|root| root.is_selected) {
        downloaded::read_lock_file(root, &folders);
    }
    let is_working_tree = matches!(std::mem::take(&mut folders.store), Store::Disk);
    let given = inputs::given(&options.engine_variables)?;
    for root in roots.iter_mut().filter(|root| root.is_selected) {
        let dir = folders.all[root.folder.0].module.dir.clone();
        downloaded::read_modules(root, &mut folders, &dir);
        root.given.clone_from(&given);
    }
    if is_working_tree {
        take_over::read(&mut roots, &mut folders, paths, options)?;
    }
    for root in &mut roots {
        root.are_states_sought = false;
    }
    Ok(Files { folders: folders.all, roots, foreign_units, settings, tree })
}

/// Gives each root its target, and each folder the files that its engines read.
fn assemble(paths: Paths, files: Files, options: &Options, store: &Store) -> Result<Project> {
    let Files { folders, mut roots, foreign_units, settings, tree } = files;
    let shared = |roots: Vec<Root>| roots.into_iter().map(Arc::new).collect();
    let mut folders: Vec<_> = folders.into_iter().map(Arc::new).collect();
    let draft =
        Project::new(paths, folders.iter().cloned().collect(), shared(roots.clone()), Arc::clone(&tree.is_ignored));
    let detector = target::Detector::new(&draft.paths, options, store);
    let tops: Vec<_> = draft.tops().collect();
    roots.par_iter_mut().zip(tops).try_for_each(|(root, top)| detector.detect(top, root))?;
    target::choose_files(&draft, &mut roots, &mut folders);
    target::choose_maps(&draft, &mut roots, &mut folders);
    let mut project = Project::new(draft.paths, folders.into_iter().collect(), shared(roots), draft.is_ignored);
    project.foreign_units = foreign_units.into();
    project.settings = Arc::new(settings);
    project.checkout = Arc::new(tree);
    Ok(project)
}
