//! Answers the planner's questions about the working tree. Git is started only once one of them needs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::discover;
use super::git::{self, Commit, Repository};
use crate::model::{Checkout, IsIgnored, Paths, Protection};
use crate::source::Source;

pub struct WorkingTree {
    top: Option<PathBuf>,
    pub(super) is_ignored: IsIgnored,
    head: OnceLock<Head>,
}

enum Head {
    /// There is no repository, or it has no commit yet.
    None,
    Commit(Commit),
    /// Git cannot read the repository.
    Unknown,
}

impl WorkingTree {
    pub fn new(paths: &Paths) -> Self {
        Self { top: paths.git.clone(), is_ignored: discover::ignored_by_git(paths), head: OnceLock::new() }
    }

    /// The top of a repository that may have commits.
    pub(super) fn repository(&self) -> Option<&Path> {
        self.top.as_deref().filter(|top| top.join(".git/HEAD").exists() || top.join(".git").is_file())
    }

    /// Starts git now, for a caller that has other work to do meanwhile.
    pub(super) fn find_head(&self) {
        self.head();
    }

    fn head(&self) -> &Head {
        self.head.get_or_init(|| match self.repository().map(Repository::open) {
            Some(Ok(repository)) => repository.commit("HEAD").map_or(Head::None, Head::Commit),
            Some(Err(_)) => Head::Unknown,
            None => Head::None,
        })
    }

    /// Whether `HEAD` has, or may have, a file or a folder at `path`.
    pub fn may_be_committed(&self, path: &Path) -> bool {
        match self.head() {
            Head::None => false,
            Head::Commit(commit) => commit.resolve(path).is_some(),
            Head::Unknown => true,
        }
    }

    /// The folders of the submodules that are not checked out.
    pub(super) fn absent_submodules(&self) -> Vec<PathBuf> {
        let Some(top) = self.repository().filter(|top| top.join(".gitmodules").exists()) else { return Vec::new() };
        let is_empty = |dir: &PathBuf| fs::read_dir(dir).map_or(true, |mut entries| entries.next().is_none());
        git::submodules(top).into_iter().filter(is_empty).collect()
    }

    /// Those of `paths` that go through a filter other than Git LFS's, which stores plain text.
    fn encrypted<'p>(&self, paths: &[&'p Path]) -> FxHashSet<&'p Path> {
        let Some(top) = self.repository() else { return FxHashSet::default() };
        let inside: Vec<&Path> = paths.iter().copied().filter(|path| path.starts_with(top)).collect();
        let mut dirs = FxHashSet::default();
        for path in &inside {
            for dir in path.ancestors().skip(1).take_while(|dir| dir.starts_with(top)) {
                if !dirs.insert(dir) {
                    break;
                }
            }
        }
        let mut lists = dirs.iter().map(|dir| dir.join(".gitattributes")).chain([top.join(".git/info/attributes")]);
        if !lists.any(|list| fs::read(list).is_ok_and(|text| memchr::memmem::find(&text, b"filter=").is_some())) {
            return FxHashSet::default();
        }
        match git::filters(top, &inside) {
            Some(filters) => {
                let is_encrypting = |filter: &str| !matches!(filter, "unspecified" | "unset" | "set" | "lfs");
                inside
                    .into_iter()
                    .zip(filters)
                    .filter(|(_, filter)| is_encrypting(filter))
                    .map(|(path, _)| path)
                    .collect()
            }
            // Then what is there may be a secret, and what is new may be stored in plain.
            None => inside.into_iter().filter(|path| path.exists()).collect(),
        }
    }
}

impl Checkout for WorkingTree {
    fn protections(&self, paths: &[&Path]) -> Vec<Protection> {
        let encrypted = self.encrypted(paths);
        let protection = |path: &&Path| {
            let is_outside = self.top.as_ref().is_some_and(|top| !path.starts_with(top));
            // Git goes on storing a file that was added before a pattern matched it, or with --force.
            let is_stored = || matches!(self.head(), Head::Commit(commit) if commit.resolve(path).is_some());
            if encrypted.contains(path) {
                Protection::Encrypted
            } else if is_outside || ((self.is_ignored)(path) && !(path.exists() && is_stored())) {
                Protection::Ignored
            } else {
                Protection::None
            }
        };
        paths.iter().map(protection).collect()
    }

    fn is_modified(&self, file: &Source) -> bool {
        let is_encrypted = || !self.encrypted(&[&file.path]).is_empty();
        self.committed_text(&file.path).is_some_and(|text| text.lines().ne(file.text.lines()) && !is_encrypted())
    }

    fn committed_text(&self, path: &Path) -> Option<String> {
        match self.head() {
            Head::None => None,
            Head::Commit(commit) => commit.text(path),
            Head::Unknown => self.text(path),
        }
    }

    fn has(&self, path: &Path) -> bool {
        path.exists()
    }

    fn are_alike(&self, one: &Path, other: &Path) -> bool {
        let (Ok(one), Ok(other)) = (dunce::canonicalize(one), dunce::canonicalize(other)) else { return false };
        let is_copied = |file: &Path| {
            let copy = pathdiff::diff_paths(file, &one).map(|within| path_clean::clean(other.join(within)));
            fs::read(file).is_ok_and(|bytes| copy.is_some_and(|copy| fs::read(copy).is_ok_and(|copy| copy == bytes)))
        };
        let entries = ignore::WalkBuilder::new(&one).standard_filters(false).build();
        one == other
            || entries.into_iter().all(|entry| entry.is_ok_and(|it| it.path().is_dir() || is_copied(it.path())))
    }

    fn text(&self, path: &Path) -> Option<String> {
        super::store::read_text(path).ok()
    }
}
