//! Reads the commit that `--applied` names.

use anyhow::{Context, Result};
use regex::Regex;

use super::git::{Commit, Repository};
use crate::model::{Paths, Project};
use crate::plan::Options;

pub struct AppliedCommit {
    /// As in `v1.4 (1a2b3c4d5e)`.
    pub name: String,
    paths: Paths,
    commit: Commit,
}

impl AppliedCommit {
    /// The whole repository there. The files that `present` has unchanged are not read again.
    pub fn read(&self, present: &Project) -> Result<Project> {
        let files = self.commit.configuration_files();
        super::load_commit(self.paths.clone(), &Options::default(), &self.commit, files, present)
    }
}

/// `revision` is a commit in any form that git takes, or a date.
pub fn find(paths: &Paths, revision: &str) -> Result<AppliedCommit> {
    let top = paths.git.as_ref().context("--applied names a commit, and this is no git repository")?;
    let repository = Repository::open(top)?;
    // Git takes any words for a date, and most of them for now. For a day it takes the present time of day.
    let time = match Regex::new(r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d\S*)?$")?.captures(revision) {
        Some(date) if date.get(1).is_none() => Some(format!("{revision} 00:00:00")),
        Some(_) => Some(revision.to_owned()),
        None => None,
    };
    let commit = repository.commit(revision).or_else(|| repository.commit_at(&time?)).with_context(|| {
        format!("--applied {revision} is neither a commit of this clone nor a date, as in 2026-01-31, that it has one before")
    })?;
    let name = format!("{revision} ({})", commit.short_id());
    Ok(AppliedCommit { name, paths: Paths { dir: top.clone(), ..paths.clone() }, commit })
}
