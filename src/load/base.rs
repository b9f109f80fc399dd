//! Reads what `check` compares: a commit, and the working tree or what is staged.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use path_clean::PathClean;

use super::data_files::StoredFiles;
use super::git::{Commit, CommittedFiles, Repository};
use super::store::Store;
use crate::config::{Call, Entry, FileName, Inputs};
use crate::diagnostic::{Code, Diagnostic, shell_word};
use crate::model::{Folder, Paths, Project, Shared};
use crate::plan::Options;

pub struct Base {
    pub project: Project,
    /// As in `main (1a2b3c4d5e)`.
    pub name: String,
    pub notes: Vec<Diagnostic>,
    pub files: StoredFiles,
    commit: Option<(Arc<Repository>, Commit)>,
    /// The files that git lists as changed since, if it can tell.
    changed: OnceLock<Option<Vec<String>>>,
    has_other_data: OnceLock<bool>,
}

impl Base {
    /// With no commit to compare with.
    fn without_commit(project: Project, name: &str) -> Self {
        let files = StoredFiles::new(Store::Disk, &project);
        Self {
            project,
            name: name.into(),
            notes: Vec::new(),
            files,
            commit: None,
            changed: OnceLock::new(),
            has_other_data: OnceLock::new(),
        }
    }

    /// Whether any file that is no configuration may have changed since.
    pub fn has_other_data(&self) -> bool {
        let Some((repository, commit)) = &self.commit else { return false };
        let is_data = |path: &String| {
            let name = path.rsplit('/').next().unwrap_or_default();
            FileName::parse(name).is_none() && !Inputs::is_auto_loaded(name)
        };
        // Git also lists a file that was only touched or copied. In a hook, the disk does not show what is staged.
        let differs = |path: &String| {
            let path = self.project.paths.home().join(path);
            let is_on_disk = |text: String| Store::Disk.text(&path).is_ok_and(|now| now == text);
            index_of_hook(&self.project.paths).is_some() || !commit.text(&path).is_some_and(is_on_disk)
        };
        let has_any = |changed: &Vec<String>| changed.iter().any(|path| is_data(path) && differs(path));
        let changed = self.changed.get_or_init(|| repository.changed_since(commit));
        *self.has_other_data.get_or_init(|| changed.as_ref().is_none_or(has_any))
    }
}

/// The index that is about to be committed, if this runs in a commit hook.
pub fn index_of_hook(paths: &Paths) -> Option<PathBuf> {
    let index = std::env::var_os("GIT_INDEX_FILE").filter(|index| !index.is_empty())?;
    let top = paths.git.as_ref()?;
    [&paths.cwd, top].map(|dir| dir.join(&index)).into_iter().find(|path| path.is_file())
}

/// What is compared with the base: what is staged in `index`, or else the working tree.
pub fn read_change(paths: Paths, options: &Options, index: Option<&Path>) -> Result<(Project, StoredFiles)> {
    let store = match index.zip(paths.git.as_ref()) {
        Some((index, top)) => {
            Store::Commit(Repository::open(top)?.staged(index).context("git cannot list what is staged")?)
        }
        None => Store::Disk,
    };
    let mut project = super::load_with_states(paths, options, &store)?;
    if options.state.is_none() && !options.remote {
        super::excuse_unreadable_states(&mut project);
    }
    let files = StoredFiles::new(store, &project);
    Ok((project, files))
}

/// The commit to compare with, before any of its files is read.
pub enum Revision {
    NoRepository,
    NoCommit,
    Found { repository: Arc<Repository>, commit: Commit, files: CommittedFiles },
}

/// This waits for git, and needs nothing of the working tree, so the two can be read at once.
pub fn find(paths: &Paths, revision: &str) -> Result<Revision> {
    let Some(top) = &paths.git else { return Ok(Revision::NoRepository) };
    let repository = Repository::open(top).with_context(|| {
        format!("git cannot read the repository at {} (`git status` must work there)", top.display())
    })?;
    let Some(commit) = choose(&repository, revision)? else { return Ok(Revision::NoCommit) };
    Ok(Revision::Found { files: commit.configuration_files(), repository, commit })
}

/// `project` is the working tree. The files that it has unchanged are not read again.
pub fn read(project: &Project, options: &Options, revision: &str, found: Revision) -> Result<Base> {
    let paths = &project.paths;
    let (repository, commit, files) = match found {
        Revision::Found { repository, commit, files } => (repository, commit, files),
        Revision::NoCommit => {
            let empty = project.with_layout(Shared::default(), Shared::default());
            return Ok(Base::without_commit(empty, "an empty repository"));
        }
        Revision::NoRepository if revision == "HEAD" && project.selected().any(|top| !top.root().states.is_empty()) => {
            return Ok(Base::without_commit(project.clone(), "the state alone, as there is no git repository"));
        }
        Revision::NoRepository => bail!(
            "{} is not in a git repository, and check compares with a commit; run `git init` and commit the deployed files",
            paths.dir.display()
        ),
    };
    let name = format!("{revision} ({})", commit.short_id());
    let notes = repository.unread_submodules(&commit).iter().filter_map(|dir| unread_submodule(project, dir)).collect();
    let id = commit.short_id();
    let reads_files = project.folders.iter().flat_map(|folder| folder.module.files()).any(|file| file.may_read_files);
    let (base, changed) = rayon::join(
        || super::load_commit(paths.clone(), options, &commit, files, project),
        || reads_files.then(|| repository.changed_since(&commit)),
    );
    let base = base?;
    if repository.lacks_objects() {
        bail!(
            "some files of {name} are not in this clone, and check fetches nothing. In a partial clone, \
             `git diff --stat {id}` fetches those that have changed; or clone with no --filter"
        );
    }
    Ok(Base {
        project: with_ignored_files(base, project),
        name,
        notes,
        files: StoredFiles::new(Store::Commit(commit.clone()), project),
        commit: Some((repository, commit)),
        changed: changed.map(OnceLock::from).unwrap_or_default(),
        has_other_data: OnceLock::new(),
    })
}

/// `None` if no call leads into it.
fn unread_submodule(project: &Project, dir: &Path) -> Option<Diagnostic> {
    let leads_into_it = |folder: &Folder| {
        folder
            .module
            .calls
            .iter()
            .filter_map(Call::source)
            .any(|source| folder.module.dir.join(source).clean().starts_with(dir))
    };
    if !project.folders.iter().any(|folder| leads_into_it(folder)) {
        return None;
    }
    let summary = format!("the submodule {} has changed, and is not checked out", project.paths.show(dir));
    Some(Diagnostic::new(Code::NotCompared, summary).in_file(dir).next("Run `git submodule update --init`."))
}

/// `None` before the first commit. A branch stands for the commit at which `HEAD` left it.
fn choose(repository: &Arc<Repository>, revision: &str) -> Result<Option<Commit>> {
    // A shallow clone most often has a single branch too, and a plain fetch brings no other.
    let every_branch = "origin '+refs/heads/*:refs/remotes/origin/*'";
    let deepen = format!(
        "this clone is shallow, so run `git fetch --unshallow {every_branch}` (`fetch-depth: 0` in GitHub Actions, `GIT_DEPTH: 0` in GitLab)"
    );
    if let Some((start, _)) = revision.split_once("..") {
        bail!("--base takes one revision, and the other end is the working tree; give --base {}", shell_word(start));
    }
    let Some(commit) = repository.commit(revision) else {
        if revision == "HEAD" && repository.is_unborn() {
            return Ok(None);
        }
        let remote = format!("origin/{revision}");
        if repository.commit(&remote).is_some() {
            bail!("there is no revision {revision} here; did you mean --base {}?", shell_word(&remote));
        }
        if repository.is_shallow {
            bail!("there is no revision {revision} here: {deepen}");
        }
        bail!(
            "there is no revision {revision} here: check the name, or bring it with `git fetch`. A clone of one branch needs `git fetch {every_branch}`"
        );
    };
    if !repository.is_branch(revision) {
        return Ok(Some(commit));
    }
    match repository.merge_base(&commit) {
        Some(base) => Ok(Some(base)),
        None if repository.is_shallow => bail!("the commit at which HEAD left {revision} is not here: {deepen}"),
        None => bail!(
            "HEAD and {revision} have no commit in common; to compare with its tip, give --base {}",
            commit.short_id()
        ),
    }
}

/// No commit has a file that git ignores, such as a generated `provider.tf`. It is taken to have been there all along.
fn with_ignored_files(base: Project, project: &Project) -> Project {
    let by_dir: rustc_hash::FxHashMap<_, _> =
        project.folders.iter().map(|folder| (&folder.module.dir, folder)).collect();
    let mut folders = base.folders.clone();
    let mut has_any = false;
    for (id, folder) in base.folders.iter().enumerate() {
        let Some(now) = by_dir.get(&folder.module.dir) else { continue };
        let is_ignored =
            |entry: &&Entry| !folder.has(&entry.name) && (project.is_ignored)(&now.module.dir.join(&entry.name));
        let ignored: Vec<Entry> = now.module.entries.iter().filter(is_ignored).cloned().collect();
        if !ignored.is_empty() {
            has_any = true;
            folders[id] = Arc::new(Folder::with_entries(folder, [folder.module.entries.clone(), ignored].concat()));
        }
    }
    if has_any { base.with_layout(folders, base.roots.clone()) } else { base }
}
