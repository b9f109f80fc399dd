//! A throwaway copy of some folders, for the engine to run in.
//!
//! The folders are copied, since a plan can write into them. What lies beside them is linked, so that a path such as
//! `../policies/a.json` still leads somewhere.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::DeferInterrupts;
use crate::config::FileName;
use crate::platform;
use crate::rewrite::change::ChangeSet;

pub(super) const DATA_DIR: &str = ".terraform";
const LEFT_OUT: &[&str] = &[".git", ".terraform", ".terragrunt-cache", ".tfmigrate"];
/// Too large to copy, and no plan writes there.
const LINKED: &[&str] = &["node_modules", ".venv"];

/// How a folder's own files come into the copy.
#[derive(Clone, Copy, PartialEq)]
enum Files {
    Copied,
    Linked,
}

pub struct Scratch {
    /// Comes first, so that it is deleted before Ctrl-C can end the process again.
    _dir: TempDir,
    interrupts: DeferInterrupts,
    /// The path of `_dir`, with links resolved.
    top: PathBuf,
    /// The real folder that holds all that is copied.
    base: PathBuf,
    own_files: Files,
}

impl Scratch {
    /// `home` is the repository. Every path is absolute, with links resolved.
    pub fn new(home: &Path, folders: &BTreeSet<PathBuf>) -> Result<Self> {
        Self::create(home, folders, Files::Copied)
    }

    /// For where no provider runs, so that nothing writes into the folders. They hold links to their files.
    pub fn of_links(home: &Path, folders: &BTreeSet<PathBuf>) -> Result<Self> {
        Self::create(home, folders, Files::Linked)
    }

    fn create(home: &Path, folders: &BTreeSet<PathBuf>, own_files: Files) -> Result<Self> {
        let interrupts = DeferInterrupts::new()?;
        let dir = platform::private_folder("tfmigrate-").context("cannot create a temporary folder")?;
        let base = home.ancestors().find(|above| folders.iter().all(|folder| folder.starts_with(above)));
        let base = base.context("the modules are on different drives")?.to_owned();
        let scratch = Self { top: dunce::canonicalize(dir.path())?, _dir: dir, interrupts, base, own_files };
        fs::create_dir_all(scratch.own("plugins"))?;
        scratch.fill(&scratch.base, folders, Files::Linked)?;
        Ok(scratch)
    }

    /// Makes the copy of `folders` afresh, with none of the changes that it has had.
    pub fn restore(&self, folders: &BTreeSet<PathBuf>) -> Result<()> {
        self.remove_folder(&self.path(&self.base))?;
        self.fill(&self.base, folders, Files::Linked)
    }

    /// For where it is not known what the folders refer to. The copy has links to all above them that can be listed.
    pub fn with_all_around(folders: &BTreeSet<PathBuf>) -> Result<Self> {
        let first = folders.first().context("there is no folder to copy")?;
        let top = first.ancestors().take_while(|above| above.read_dir().is_ok()).last();
        Self::new(top.unwrap_or(first), folders)
    }

    /// Makes the copy of `home` a repository if that is one, since Terragrunt finds paths from there.
    pub fn mark_repository(&self, home: &Path) -> Result<()> {
        let copy = self.path(home);
        if home.join(".git").exists() && dunce::canonicalize(&copy).is_ok_and(|real| real.starts_with(&self.top)) {
            super::run(Command::new("git").args(["init", "--quiet"]).arg(copy).env_remove("GIT_DIR"), &[])?;
        }
        Ok(())
    }

    /// Fails once Ctrl-C has been pressed.
    pub fn check(&self) -> Result<()> {
        self.interrupts.check()
    }

    /// Where the copy of `real` is.
    pub fn path(&self, real: &Path) -> PathBuf {
        // The name is kept for `basename(path.cwd)`.
        let copy = self.top.join("copy").join(self.base.file_name().unwrap_or_default());
        real.strip_prefix(&self.base)
            .map_or_else(|_| real.to_owned(), |inside| copy.join(inside).components().collect())
    }

    /// A place that is the copy of nothing.
    pub fn own(&self, name: &str) -> PathBuf {
        self.top.join(name)
    }

    /// Keeps all that `command` writes of its own in the scratch folder.
    pub fn confine(&self, command: &mut Command) {
        command.env("TF_DATA_DIR", DATA_DIR).env("TF_IN_AUTOMATION", "1").env("TF_INPUT", "0");
        // Providers leave sockets there when they are interrupted.
        command.env("TMPDIR", self.own(""));
        // The user's own cache must keep its guarantees, so only ours may be filled without checksums.
        if env::var_os("TF_PLUGIN_CACHE_DIR").is_none_or(|dir| !Path::new(&dir).is_absolute()) {
            command.env("TF_PLUGIN_CACHE_DIR", self.own("plugins"));
            command.env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1");
        }
        // Other flags for `init` set up the real backend.
        let flags = env::var("TF_CLI_ARGS_init").ok().and_then(|flags| shlex::split(&flags)).unwrap_or_default();
        let kept = flags.iter().map(String::as_str).filter(|flag| flag.starts_with("-plugin-dir="));
        command.env("TF_CLI_ARGS_init", shlex::try_join(kept).unwrap_or_default());
    }

    fn fill(&self, dir: &Path, folders: &BTreeSet<PathBuf>, above: Files) -> Result<()> {
        let files = if folders.contains(dir) { self.own_files } else { above };
        fs::create_dir_all(self.path(dir))?;
        for entry in fs::read_dir(dir).with_context(|| format!("cannot list {}", dir.display()))? {
            self.check()?;
            let entry = entry?;
            let real = entry.path();
            let name = entry.file_name();
            let kind = entry.file_type()?;
            let is = |names: &[&str]| names.iter().any(|other| name == *other);
            let leads_on = folders.range(real.clone()..).next().is_some_and(|folder| folder.starts_with(&real));
            let made = if kind.is_dir() && leads_on {
                self.fill(&real, folders, files)
            } else if is(LEFT_OUT) || real == self.top || real == super::data_dir(dir) {
                continue;
            } else if kind.is_symlink() {
                let Ok(target) = dunce::canonicalize(&real) else { continue };
                self.link(&target, &self.path(&real))
            } else if files == Files::Linked || is(LINKED) {
                platform::link(&real, &self.path(&real), kind.is_dir()).map_err(Into::into)
            } else if kind.is_dir() {
                self.fill(&real, folders, files)
            } else if kind.is_file() {
                fs::copy(&real, self.path(&real)).map(drop).with_context(|| format!("cannot copy {}", real.display()))
            } else {
                continue;
            };
            // Another user's files, such as a container's volume, matter only if the engine misses them.
            let may_be_missed = leads_on || FileName::parse(&name.to_string_lossy()).is_some();
            if may_be_missed || !made.as_ref().is_err_and(is_permission_denied) {
                made?;
            }
        }
        Ok(())
    }

    /// Makes `at` a link to the copy of `real`.
    pub fn link(&self, real: &Path, at: &Path) -> Result<()> {
        Ok(platform::link(&self.path(real), at, real.is_dir())?)
    }

    /// Deletes the file at `path`, if there is one. It fails if a link leads from there to the user's own files.
    pub fn remove(&self, path: &Path) -> Result<()> {
        self.create_folder(path.parent().unwrap_or(path))?;
        if path.symlink_metadata().is_ok() {
            fs::remove_file(path)?;
        }
        Ok(())
    }

    /// Deletes a folder of the copy, or the link that stands for it.
    pub fn remove_folder(&self, path: &Path) -> Result<()> {
        ensure!(path.starts_with(&self.top), "{} is outside the copy", path.display());
        if path.symlink_metadata().is_ok() {
            fs::remove_dir_all(path)?;
        }
        Ok(())
    }

    /// Deletes a file, a link or a folder.
    pub fn remove_entry(&self, path: &Path) -> Result<()> {
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) { self.remove_folder(path) } else { self.remove(path) }
    }

    /// Makes sure that `dir` is a folder of the copy, and that no link leads from it to the user's own.
    pub fn create_folder(&self, dir: &Path) -> Result<()> {
        let existing = dir.ancestors().find_map(|above| dunce::canonicalize(above).ok());
        ensure!(existing.is_some_and(|it| it.starts_with(&self.top)), "{} is outside the copy", dir.display());
        Ok(fs::create_dir_all(dir)?)
    }

    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.write_with_mode(path, platform::PRIVATE, bytes)
    }

    pub fn write_with_mode(&self, path: &Path, mode: u32, bytes: &[u8]) -> Result<()> {
        self.remove(path)?;
        Ok(platform::create_new(path, Some(mode))?.write_all(bytes)?)
    }

    /// Makes the changes to files in the copy. States are left to the caller.
    pub fn change_files(&self, changes: &ChangeSet) -> Result<()> {
        for moved in changes.moves.iter().filter(|moved| !moved.is_state) {
            self.copy(&moved.from, &self.path(&moved.to))?;
            self.remove(&self.path(&moved.from))?;
        }
        for file in &changes.files {
            let copy = self.path(&file.path);
            match (&file.after, changes.mode_for(file)) {
                (None, _) => self.remove(&copy)?,
                (Some(after), None) => self.write(&copy, &after.bytes())?,
                (Some(after), Some(mode)) => self.write_with_mode(&copy, mode, &after.bytes())?,
            }
        }
        Ok(())
    }

    /// Writes an override file into `dir` that wins over every other there.
    pub fn write_last_override(&self, dir: &Path, json: &serde_json::Value) -> Result<()> {
        const OVERRIDE: &str = "~tfmigrate_override.tf.json";
        let names = fs::read_dir(dir)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
        let last = names.filter(|name| name.contains("override.")).max().unwrap_or_default();
        let name = if last.ends_with(OVERRIDE) { last } else { format!("{}{OVERRIDE}", last.trim_start_matches('.')) };
        self.write(&dir.join(name), json.to_string().as_bytes())
    }

    /// Copies the files below `from` to the place `to` in the scratch folder.
    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let mut walk = ignore::WalkBuilder::new(from);
        walk.standard_filters(false).follow_links(true).filter_entry(|entry| entry.file_name() != ".git");
        for entry in walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            self.check()?;
            let copy: PathBuf = to.join(entry.path().strip_prefix(from)?).components().collect();
            self.remove(&copy)?;
            fs::copy(entry.path(), copy)?;
        }
        Ok(())
    }
}

fn is_permission_denied(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}
