//! The one trait of the commands that reshape modules, and a request to run one of them.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{lookup, mv};
use crate::addr::ModulePath;
use crate::model::{FolderId, Node, Project};
use crate::rewrite::{Job, Migration, Stop};

/// The model goes in. Edits, a claim and blockers come out, through the [`Job`].
pub trait Operation: Debug + Send + Sync {
    /// What its steps are listed as, and which page of `migrations/` explains them.
    fn migration(&self) -> Migration;

    /// The addresses that it acts on, as they were typed. A folder that has none of them can be passed over.
    fn addresses(&self) -> &[String] {
        &[]
    }

    fn reach(&self) -> Reach {
        Reach::default()
    }

    /// Acts on `job.folder`.
    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop>;

    /// Acts on all of `folders`, as one change.
    fn run_in_all(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        run_in_each(self, job, folders)
    }
}

/// One folder after the other.
pub fn run_in_each(operation: &(impl Operation + ?Sized), job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
    for (position, &folder) in folders.iter().enumerate() {
        let project = job.project();
        let node = lookup::start(&project, folder)?;
        // Through a shared module or a linked file, an earlier folder's edit was this one's too.
        if position > 0 && lacks_all(node, operation.addresses()) {
            continue;
        }
        job.enter(node);
        operation.run(job)?;
    }
    Ok(())
}

fn lacks_all(node: Node<'_>, addresses: &[String]) -> bool {
    let is_missing = |address: &String| matches!(mv::matching(node, address), Err(Stop::Usage(_)));
    !addresses.is_empty() && addresses.iter().all(is_missing)
}

/// What an operation can edit besides the modules that it acts on. Every root that uses any of it is proved.
#[derive(Default)]
pub struct Reach {
    /// A folder that is named stands for every module at or below it.
    pub is_recursive: bool,
    /// Every local module that they call, at any depth.
    pub has_callees: bool,
    /// Modules that are called. A `*` in a name stands for any call.
    pub modules: Vec<ModulePath>,
    /// The folders that have this word and a `terraform_remote_state`.
    pub readers_of: Option<String>,
    /// Another root, which need not exist.
    pub root: Option<PathBuf>,
    /// Another module, as each folder that is acted on names it. It need not exist.
    pub source: Option<PathBuf>,
    /// The folders that have this name in a path.
    pub mentioning: Option<String>,
}

impl Reach {
    /// The modules that these addresses lead into.
    pub fn of_addresses<'a>(addresses: impl IntoIterator<Item = &'a String>) -> Self {
        let outlines = addresses.into_iter().filter_map(|address| mv::outline(address));
        Self { modules: outlines.map(|(path, _)| path).collect(), ..Self::default() }
    }
}

/// A folder that `-C` names.
#[derive(Clone, Debug)]
pub struct NamedFolder {
    /// Absolute, with links resolved.
    pub dir: PathBuf,
    /// A glob matched it, so it need not have what the command names.
    pub is_optional: bool,
}

#[derive(Clone, Debug)]
pub struct Refactoring {
    pub folders: Vec<NamedFolder>,
    pub operation: Arc<dyn Operation>,
    /// Write the moves into the states, and no `moved` block.
    pub in_state: bool,
}

/// The modules that a refactoring acts on.
#[derive(Default)]
pub struct Selection {
    /// Never empty.
    pub folders: Vec<FolderId>,
    pub passed_over: Vec<PathBuf>,
}

impl Refactoring {
    pub fn select(&self, project: &Project) -> Result<Selection, Stop> {
        let is_recursive = self.operation.reach().is_recursive;
        // With one folder, the operation has the better words for an address that is not there.
        let addresses = if self.folders.len() > 1 { self.operation.addresses() } else { &[] };
        let mut selection = Selection::default();
        let mut first_problem = None;
        let candidates = candidates(project, &self.folders, is_recursive);
        for named in &self.folders {
            let folders = candidates.get(named.dir.as_path()).cloned().unwrap_or_default();
            match modules_in(project, named, folders, addresses) {
                Ok(found) => selection.folders.extend(found),
                Err(problem) if named.is_optional => {
                    selection.passed_over.push(named.dir.clone());
                    first_problem.get_or_insert(problem);
                }
                Err(problem) => return Err(problem),
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        selection.folders.retain(|folder| seen.insert(*folder));
        match first_problem {
            Some(problem) if selection.folders.is_empty() => Err(problem),
            _ => Ok(selection),
        }
    }
}

/// The modules that each named folder stands for. A Terragrunt unit's folder stands for the module that it deploys.
fn candidates<'n>(
    project: &Project,
    named: &'n [NamedFolder],
    is_recursive: bool,
) -> FxHashMap<&'n Path, Vec<FolderId>> {
    let depth = if is_recursive { usize::MAX } else { 1 };
    let by_named = |places: Vec<(&Path, FolderId)>| {
        let mut found: FxHashMap<&Path, Vec<FolderId>> = named.iter().map(|it| (&*it.dir, Vec::new())).collect();
        for (dir, folder) in places {
            for above in dir.ancestors().take(depth) {
                if let Some(folders) = found.get_mut(above) {
                    folders.push(folder);
                }
            }
        }
        found
    };
    let with_files = project.folder_ids().filter(|&id| !project.folder(id).module.entries.is_empty());
    let mut modules = by_named(with_files.map(|id| (&*project.folder(id).module.dir, id)).collect());
    let units = project.units().filter_map(|(top, unit)| Some((&*unit.dir, top?.folder_id())));
    for (dir, deployed) in by_named(units.collect()) {
        let folders = modules.entry(dir).or_default();
        if folders.is_empty() {
            *folders = deployed;
        }
        // A root can have a state and no files yet.
        if folders.is_empty() {
            folders.extend(project.folder_at(dir).filter(|&folder| project.root_at(folder).is_some()));
        }
    }
    modules
}

fn modules_in(
    project: &Project,
    named: &NamedFolder,
    folders: Vec<FolderId>,
    addresses: &[String],
) -> Result<Vec<FolderId>, Stop> {
    let dir = project.paths.show(&named.dir);
    if folders.is_empty() {
        return Err(Stop::Usage(format!(
            "there are no Terraform or OpenTofu files in {dir}; name the module's own folder with --chdir"
        )));
    }
    let used: Vec<Node<'_>> = folders.into_iter().filter_map(|folder| first_use(project, folder)).collect();
    let Some(&first) = used.first() else {
        return Err(Stop::Usage(format!(
            "{dir} is downloaded, excluded or ignored by git, and so is every root that uses it"
        )));
    };
    if lacks_all(first, addresses) {
        mv::matching(first, &addresses[0])?;
    }
    Ok(used.into_iter().map(Node::folder_id).collect())
}

/// A folder whose files are only linked from elsewhere is used as one of the folders that have them.
fn first_use(project: &Project, folder: FolderId) -> Option<Node<'_>> {
    let sharers = project.folder(folder).module.files().flat_map(|file| project.sharers(&file.source));
    std::iter::once(&folder).chain(sharers).find_map(|&folder| project.first_use(folder))
}
