//! A root whose local state is not here: whether it has none, or may have one on another machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::checkout::WorkingTree;
use crate::model::{Folder, Paths};
use crate::plan::Options;

pub(super) struct AbsentStates<'a> {
    tree: &'a WorkingTree,
    home: &'a Path,
    /// The user says that there is none.
    is_denied: bool,
    /// Asking git takes as long as a small plan. So it is asked only for a command that can rely on the answer.
    asks_git: bool,
    /// The folders that `run` blocks of test files name.
    run_by_tests: BTreeSet<PathBuf>,
}

impl<'a> AbsentStates<'a> {
    pub fn new(tree: &'a WorkingTree, folders: &[Folder], paths: &'a Paths, options: &Options) -> Self {
        let mut run_by_tests = BTreeSet::new();
        for folder in folders {
            let runs = folder.tests.iter().flat_map(|file| file.blocks()).filter(|block| block.kind == "run");
            let sources =
                runs.flat_map(|run| run.body.blocks_of("module")).filter_map(|it| it.body.value("source")?.as_str());
            run_by_tests.extend(sources.map(|source| folder.module.dir.join(source).clean()));
        }
        let asks_git = options.minds_unseen_states();
        Self { tree, home: paths.home(), is_denied: options.no_other_states, asks_git, run_by_tests }
    }

    pub fn may_exist_for_root(&self, folder: &Folder) -> bool {
        let module = &folder.module;
        let mut names = module.dir.strip_prefix(self.home).unwrap_or(Path::new("")).iter();
        let is_a_trial =
            names.any(|name| name == "examples" || name == "fixtures") || self.run_by_tests.contains(&module.dir);
        if is_a_trial && module.backend().is_none() {
            return false;
        }
        self.may_exist_for(&module.dir)
    }

    /// What is in no commit has not reached another machine.
    pub fn may_exist_for(&self, path: &Path) -> bool {
        !self.is_denied
            && if self.asks_git { self.tree.may_be_committed(path) } else { self.tree.repository().is_some() }
    }

    pub fn is_denied(&self) -> bool {
        self.is_denied
    }
}
