//! A scratch repository to run tfmigrate in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub struct Repo(TempDir);

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The project's own folder of that name.
pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file below `dir`, but for bookkeeping.
pub fn files(dir: &Path) -> BTreeMap<String, String> {
    let walk = ignore::WalkBuilder::new(dir).standard_filters(false).build().map(Result::unwrap);
    let named = walk.filter(|entry| entry.path().is_file()).map(|entry| {
        let name = entry.path().strip_prefix(dir).unwrap().to_string_lossy().replace('\\', "/");
        (name, String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned())
    });
    named
        .filter(|(name, _)| {
            !name.starts_with(".git/") && !name.starts_with(".tfmigrate/") && !name.ends_with(".backup")
        })
        .collect()
}

impl Repo {
    /// In `archive`, a line `-- path --` starts a file.
    pub fn new(archive: &str) -> Self {
        let repo = Self(TempDir::new().unwrap());
        fs::create_dir(repo.path(".git")).unwrap();
        for file in format!("\n{archive}").split("\n-- ").skip(1) {
            let (name, text) = file.split_once(" --").unwrap();
            repo.write(name, format!("{}\n", text.trim_matches('\n')));
        }
        repo
    }

    /// A copy of one of the project's own folders.
    pub fn copy_of(path: impl AsRef<Path>) -> Self {
        let repo = Self::new("");
        files(&project_path("").join(path)).iter().for_each(|(name, text)| repo.write(name, text));
        repo
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Writes a shell script that can be run.
    #[cfg(unix)]
    pub fn program(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(name), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn files(&self) -> BTreeMap<String, String> {
        files(self.0.path())
    }

    #[track_caller]
    pub fn git(&self, args: &str) {
        let mut command = std::process::Command::new("git");
        command
            .current_dir(self.path(""))
            .env("HOME", self.path(""))
            .env_remove("GIT_DIR")
            .env_remove("GIT_INDEX_FILE");
        let output =
            command.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args.split(' ')).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    }

    /// Commits every file, and makes this a real repository if it is none yet.
    pub fn commit(&self) {
        for args in ["init", "add -A", "commit -m change"] {
            self.git(args);
        }
    }

    /// tfmigrate, in this repository, with none of the user's settings.
    pub fn command(&self, args: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_tfmigrate"));
        command
            .args(shlex::split(args).unwrap())
            .current_dir(self.0.path())
            .env("HOME", self.0.path())
            .env("TFMIGRATE_REHEARSE", "never")
            .env("NO_COLOR", "1");
        for name in ["TFMIGRATE_EXEC_PATH", "TF_DATA_DIR", "TF_ENCRYPTION", "TF_WORKSPACE", "XDG_CONFIG_HOME"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, args: &str) -> Run {
        let output = self.command(args).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Run { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// Applies, and requires that this succeeds, changes something and leaves nothing to do.
    #[track_caller]
    pub fn migrate(&self, flags: &str) -> Run {
        let before = self.files();
        let run = self.run(&format!("apply {flags}")).exits(0);
        assert_ne!(before, self.files(), "nothing changed:\n{}", run.stdout);
        self.run(&format!("plan --detailed-exitcode {flags}")).exits(0);
        run
    }

    /// Applies, and requires that the blocker `id` stops everything.
    #[track_caller]
    pub fn blocked(&self, flags: &str, id: &str) -> Run {
        let before = self.files();
        let run = self.run(&format!("apply {flags}")).exits(3).says(&format!("blocked[{id}]"));
        assert_eq!(before, self.files());
        run
    }

    /// Plans, and runs the command with `flag` that a message advises, as it is printed.
    #[track_caller]
    pub fn follow(&self, flags: &str, flag: &str) -> Run {
        let advice = self.run(&format!("plan {flags}")).stdout;
        let mut commands = advice.split('`').filter_map(|piece| piece.strip_prefix("tfmigrate "));
        self.run(commands.find(|command| command.contains(flag)).expect(&advice)).exits(0)
    }

    /// Requires that a file holds `text`, whatever its spacing.
    #[track_caller]
    pub fn has(&self, name: &str, text: &str) -> &Self {
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(squeeze(&self.read(name)).contains(&squeeze(text)), "{name} lacks `{text}`:\n{}", self.read(name));
        self
    }

    #[track_caller]
    pub fn lacks(&self, name: &str, text: &str) -> &Self {
        assert!(!self.read(name).contains(text), "{name} holds `{text}`:\n{}", self.read(name));
        self
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn hides(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` is in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}
