mod crashes;
pub mod fault;
mod two_states;
mod undoing;
mod writing;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::*;
use crate::addr::ProviderAddr;
use crate::rewrite::change::{ChangeSet, FileChange, Move, StateChange};
use crate::source::{Source, decode};
use crate::{backend, platform};

const STATE: &str = include_str!("../../../testdata/states/terraform-1.15.tfstate");

/// Each file's mode and bytes, and each folder.
type Tree = BTreeMap<PathBuf, Option<(Option<u32>, String)>>;

struct Repo {
    home: PathBuf,
    _folder: tempfile::TempDir,
}

impl Repo {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let repo = Self { home: dunce::canonicalize(folder.path()).unwrap(), _folder: folder };
        repo.put("main.tf", b"\xef\xbb\xbf# Z\xfcrich\r\nmodule \"app\" {}");
        repo.put("app/main.tf", "provider \"null\" {\n  alias = \"own\"\n}\n# the rest\n");
        repo.put("terraform.tfstate", STATE);
        repo.put("node/terraform.tfstate", STATE);
        repo.put("node/terraform.tfvars", "name = \"solo\"\n");
        disk::create(&repo.path("app/providers.tf"), Some(0o750), b"provider \"null\" {}\n").unwrap();
        repo
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn text(&self, name: &str) -> String {
        decode(fs::read(self.path(name)).unwrap())
    }

    fn source(&self, name: &str) -> Arc<Source> {
        Source::new(self.path(name), self.text(name))
    }

    fn change(&self, name: &str, after: Option<&str>) -> FileChange {
        let path = self.path(name);
        FileChange {
            before: path.exists().then(|| self.source(name)),
            after: after.map(|it| Source::new(&path, it)),
            path,
        }
    }

    /// Binds what has an alias to `alias` in the root.
    fn rebind(&self, name: &str, alias: &str) -> StateChange {
        let state = backend::read_local(&self.path(name), "default".into()).unwrap().unwrap();
        let bindings = state.resources.iter().flat_map(|it| &it.bindings).filter(|it| it.provider.alias.is_some());
        let lifted =
            |old: &ProviderAddr| ProviderAddr { module: <_>::default(), alias: Some(alias.into()), ..old.clone() };
        let rebinds = bindings.map(|binding| (binding.slot, Arc::new(lifted(&binding.provider)))).collect();
        StateChange::rebound(&Arc::new(state), rebinds)
    }

    /// One of each kind of change. One file and one state grow, and the others shrink.
    fn changes(&self) -> ChangeSet {
        let moved = |name: &str, is_state| Move {
            from: self.path("node").join(name),
            to: self.path("node/standalone").join(name),
            is_state,
            keeps_meaning: false,
            stays_ignored: false,
        };
        ChangeSet {
            files: vec![
                self.change("main.tf", Some(&format!("provider \"null\" {{}}\r\n{}", self.text("main.tf")))),
                self.change("app/main.tf", Some("# the rest\n")),
                self.change("app/providers.tf", None),
                self.change("new/deep/versions.tf", Some("terraform {}\n")),
            ],
            moves: vec![moved("terraform.tfstate", true), moved("terraform.tfvars", false)],
            states: vec![
                self.rebind("terraform.tfstate", "a"),
                self.rebind("node/terraform.tfstate", "a_much_longer_alias"),
            ],
            ..ChangeSet::default()
        }
    }

    fn apply(&self) -> super::write::Written {
        write(&self.home, &self.changes()).unwrap()
    }

    fn undo(&self) -> Result<super::undo::Undone, Failure> {
        undo(&self.home, &Default::default())
    }

    /// Without the journal and the backups.
    fn tree(&self) -> Tree {
        let walk = ignore::WalkBuilder::new(&self.home)
            .standard_filters(false)
            .filter_entry(|it| it.file_name() != ".tfmigrate")
            .build();
        let paths = walk
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| path.extension().is_none_or(|it| it != "backup"));
        let content = |path: &Path| Some((platform::mode(&path.metadata().unwrap()), decode(fs::read(path).ok()?)));
        paths.map(|path| (path.strip_prefix(&self.home).unwrap().to_owned(), content(&path))).collect()
    }
}

fn with_serial_raised(state: &str, by: u64) -> String {
    let serial = record::parse_state(Path::new(""), state.into()).unwrap().serial;
    state.replace(&format!("\"serial\": {serial},"), &format!("\"serial\": {},", serial + by))
}

fn with_serials_raised(mut tree: Tree, by: u64) -> Tree {
    let states = tree.iter_mut().filter(|(path, _)| path.ends_with("terraform.tfstate"));
    states.flat_map(|(_, file)| file).for_each(|(_, text)| *text = with_serial_raised(text, by));
    tree
}

#[track_caller]
fn needs_person<T: std::fmt::Debug>(result: Result<T, Failure>, words: &str) {
    assert!(matches!(&result, Err(Failure::NeedsPerson(message)) if message.contains(words)), "{result:?}");
}
