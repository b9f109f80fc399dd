//! What planning asks of git and of the disk, for the few files where it matters. `load/` answers.

use std::path::Path;

use crate::source::Source;

/// How a file is kept out of the repository's plain text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// Git stores it as it is.
    None,
    /// Git ignores it, or it is outside the repository.
    Ignored,
    /// Git stores it through a filter such as git-crypt.
    Encrypted,
}

pub trait Checkout: Send + Sync {
    /// One answer for each path. The files need not exist.
    fn protections(&self, paths: &[&Path]) -> Vec<Protection>;

    /// Whether `HEAD` has this file with other text.
    fn is_modified(&self, file: &Source) -> bool;

    /// The file as `HEAD` has it. Where git cannot tell, it is taken to be committed as it is.
    fn committed_text(&self, path: &Path) -> Option<String>;

    fn text(&self, path: &Path) -> Option<String>;

    /// Whether a file or a folder is there.
    fn has(&self, path: &Path) -> bool;

    /// Whether both are there, and are one file or folder, or have the same files with the same bytes.
    fn are_alike(&self, one: &Path, other: &Path) -> bool;
}

/// One version of the files that `file` and `fileset` read.
pub trait Files: Sync {
    fn text(&self, path: &Path) -> Option<String>;

    /// The files in `dir` and at most `depth` folders below it, each named from `dir` with forward slashes.
    fn below(&self, dir: &Path, depth: usize) -> Vec<String>;
}

/// For a project that was not read from the working tree.
pub(super) struct NoCheckout;

impl Checkout for NoCheckout {
    fn protections(&self, paths: &[&Path]) -> Vec<Protection> {
        vec![Protection::None; paths.len()]
    }

    fn is_modified(&self, _: &Source) -> bool {
        false
    }

    fn committed_text(&self, _: &Path) -> Option<String> {
        None
    }

    fn has(&self, _: &Path) -> bool {
        false
    }

    fn are_alike(&self, _: &Path, _: &Path) -> bool {
        false
    }

    fn text(&self, _: &Path) -> Option<String> {
        None
    }
}
