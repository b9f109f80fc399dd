//! Reads commits through the `git` program. It changes nothing, and fetches nothing.

mod commit;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::commit::parse_tree;
use super::store::Kind;
use crate::addr::Name;
use crate::config::ConfigFile;

/// How many changes to configuration files are looked at.
const MAX_COMMITS: &str = "--max-count=20000";
/// After the id of a submodule's commit, this names its folder.
const OF_SUBMODULE: &str = "^{tree}";

pub struct Repository {
    top: PathBuf,
    pub is_shallow: bool,
    /// The outermost files and folders that a sparse checkout leaves out. Commits do not list them either.
    left_out: FxHashSet<PathBuf>,
    /// Whether a file or folder of a commit was asked for, and was not there.
    lacks_objects: AtomicBool,
    reader: Mutex<Reader>,
    /// By object id: most folders and files are the same from one commit to the next.
    trees: Mutex<FxHashMap<String, Arc<Tree>>>,
    parsed: Mutex<FxHashMap<(PathBuf, String), Arc<ConfigFile>>>,
}

/// Which commits [`Repository::versions`] goes through.
#[derive(Clone, Copy)]
pub enum Line {
    Own,
    WithMerged,
}

/// One version of a repository's files. They have the absolute paths that they would have in the working tree.
#[derive(Clone)]
pub struct Commit {
    repository: Arc<Repository>,
    pub id: String,
    top: Item,
}

/// The configuration files of a commit, not yet read.
pub struct CommittedFiles(Vec<(PathBuf, Item)>);

type Tree = BTreeMap<Name, Item>;

#[derive(Clone)]
struct Item {
    kind: Kind,
    id: String,
}

struct Object {
    id: String,
    bytes: Vec<u8>,
}

/// A running `git cat-file`.
struct Reader {
    child: Child,
    answers: BufReader<ChildStdout>,
}

fn command(top: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(top).env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null()).stderr(Stdio::null());
    // A hook sets these, and they may be relative to a folder other than `top`.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    command
}

fn lines(command: &mut Command) -> Option<Vec<String>> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
}

pub fn submodules(top: &Path) -> Vec<PathBuf> {
    let listing = ["config", "--file", ".gitmodules", "--null", "--get-regexp", r"^submodule\..*\.path$"];
    let entries = lines(command(top).args(listing)).unwrap_or_default().join("\n");
    entries.split('\0').filter_map(|entry| Some(top.join(entry.split_once('\n')?.1))).collect()
}

/// The value of the `filter` attribute for each of `paths`.
pub fn filters(top: &Path, paths: &[&Path]) -> Option<Vec<String>> {
    /// Keeps a command line short enough for every system.
    const AT_ONCE: usize = 100;
    let mut filters = Vec::new();
    for paths in paths.chunks(AT_ONCE) {
        let answers = lines(command(top).args(["check-attr", "-z", "filter", "--"]).args(paths))?.join("\n");
        filters.extend(answers.split('\0').skip(2).step_by(3).map(str::to_owned));
    }
    (filters.len() == paths.len()).then_some(filters)
}

/// Where the submodules that are checked out keep their objects, as a search path.
fn stores_of_submodules(top: &Path) -> Option<OsString> {
    let each = ["submodule", "--quiet", "foreach", "--recursive", "git rev-parse --absolute-git-dir"];
    let stores =
        lines(command(top).args(each)).unwrap_or_default().into_iter().map(|dir| Path::new(&dir).join("objects"));
    let inherited = std::env::var_os("GIT_ALTERNATE_OBJECT_DIRECTORIES").unwrap_or_default();
    std::env::join_paths(stores.chain(std::env::split_paths(&inherited))).ok()
}

fn left_out_by_sparse_checkout(top: &Path) -> FxHashSet<PathBuf> {
    let listing = lines(command(top).args(["ls-files", "-t", "-z"])).unwrap_or_default().join("\n");
    let mut left_out = FxHashSet::default();
    for file in listing.split('\0').filter_map(|entry| entry.strip_prefix("S ")) {
        let file = top.join(file);
        left_out.extend(file.ancestors().take_while(|path| !path.exists()).last().map(Path::to_owned));
    }
    left_out
}

impl Repository {
    /// An error has git's own words, which often name the cure.
    pub fn open(top: &Path) -> Result<Arc<Self>> {
        let questions = ["rev-parse", "--is-shallow-repository", "--git-path", "info/sparse-checkout"];
        let output = command(top).args(questions).stderr(Stdio::piped()).output().context("cannot run `git`")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        let facts = String::from_utf8_lossy(&output.stdout);
        let (is_shallow, sparse_patterns) = facts.split_once('\n').unwrap_or_default();
        let is_sparse = top.join(sparse_patterns.trim_end()).is_file();
        let mut reader = command(top);
        if top.join(".gitmodules").exists() {
            let stores = stores_of_submodules(top).context("cannot name the submodules' objects to git")?;
            reader.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", stores);
        }
        let mut child = reader.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().context("cannot read from `git`")?);
        Ok(Arc::new(Self {
            top: top.to_owned(),
            is_shallow: is_shallow == "true",
            left_out: if is_sparse { left_out_by_sparse_checkout(top) } else { FxHashSet::default() },
            lacks_objects: AtomicBool::new(false),
            reader: Mutex::new(Reader { child, answers }),
            trees: Mutex::default(),
            parsed: Mutex::default(),
        }))
    }

    /// The revision before each change to a configuration file, newest first.
    pub fn versions(&self, line: Line) -> Vec<String> {
        let mut command = command(&self.top);
        command.args(["rev-list", MAX_COMMITS]);
        match line {
            Line::Own => command.arg("--first-parent"),
            Line::WithMerged => command.args(["--full-history", "--date-order"]),
        };
        command.args(["HEAD", "--", "*.tf", "*.tf.json", "*.tofu", "*.tofu.json", "*.hcl"]);
        lines(&mut command).unwrap_or_default().into_iter().map(|commit| format!("{commit}^")).collect()
    }

    /// The commit that `revision` names, in any form that git takes.
    pub fn commit(self: &Arc<Self>, revision: &str) -> Option<Commit> {
        let commit = self.object(&format!("{revision}^{{commit}}"))?;
        let tree = commit.bytes.strip_prefix(b"tree ")?.get(..commit.id.len())?;
        let top = Item { kind: Kind::Folder, id: String::from_utf8_lossy(tree).into_owned() };
        Some(Commit { repository: Arc::clone(self), id: commit.id, top })
    }

    /// The commit that the branch which is checked out had at `time`.
    pub fn commit_at(self: &Arc<Self>, time: &str) -> Option<Commit> {
        let mut command = command(&self.top);
        command.args(["rev-list", "-1", "--first-parent", &format!("--before={time}"), "HEAD"]);
        self.commit(lines(&mut command)?.first()?)
    }

    /// Whether the branch that is checked out has no commit yet.
    pub fn is_unborn(&self) -> bool {
        lines(command(&self.top).args(["symbolic-ref", "HEAD"])).is_some() && self.object("HEAD").is_none()
    }

    pub fn is_branch(&self, revision: &str) -> bool {
        let mut command = command(&self.top);
        command.args(["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision]);
        let names = lines(&mut command).unwrap_or_default();
        names.iter().any(|name| name.starts_with("refs/heads/") || name.starts_with("refs/remotes/"))
    }

    /// The newest commit that both `HEAD` and `other` descend from.
    pub fn merge_base(self: &Arc<Self>, other: &Commit) -> Option<Commit> {
        self.commit(lines(command(&self.top).args(["merge-base", "HEAD", &other.id]))?.first()?)
    }

    /// The submodules that are not checked out, and that the index has at another commit than `base` does.
    pub fn unread_submodules(&self, base: &Commit) -> Vec<PathBuf> {
        if !self.top.join(".gitmodules").exists() {
            return Vec::new();
        }
        let diff = ["diff-index", "--cached", "-z", "--ignore-submodules=none", &base.id, "--"];
        let text = lines(command(&self.top).args(diff)).unwrap_or_default().join("\n");
        let fields: Vec<&str> = text.split('\0').collect();
        let updated = fields.chunks_exact(2).filter(|change| change[0].starts_with(":160000 160000"));
        updated.map(|change| self.top.join(change[1])).filter(|dir| !dir.join(".git").exists()).collect()
    }

    /// What is staged in `index`, as if it were committed. Nothing is written.
    pub fn staged(self: &Arc<Self>, index: &Path) -> Option<Commit> {
        let listing = lines(command(&self.top).env("GIT_INDEX_FILE", index).args(["ls-files", "--stage", "-z"]))?;
        let id_of = |dir: &str| format!("staged /{dir}");
        let mut trees: FxHashMap<String, Tree> = FxHashMap::from_iter([(id_of(""), Tree::new())]);
        for entry in listing.join("\n").split('\0') {
            let Some((facts, mut path)) = entry.split_once('\t') else { continue };
            let (mode, id) = (facts.split(' ').next()?, facts.split(' ').nth(1)?.to_owned());
            let mut item = match mode {
                "160000" => Item { kind: Kind::Folder, id: id + OF_SUBMODULE },
                "120000" => Item { kind: Kind::Link, id },
                _ => Item { kind: Kind::File, id },
            };
            while !path.is_empty() {
                let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
                trees.entry(id_of(dir)).or_default().insert(name.into(), item);
                (path, item) = (dir, Item { kind: Kind::Folder, id: id_of(dir) });
            }
        }
        self.trees.lock().ok()?.extend(trees.into_iter().map(|(id, tree)| (id, Arc::new(tree))));
        let top = Item { kind: Kind::Folder, id: id_of("") };
        Some(Commit { repository: Arc::clone(self), id: "staged".into(), top })
    }

    /// The files of the working tree, or of the index, that may not be as `base` has them. `None` if git cannot tell.
    pub fn changed_since(&self, base: &Commit) -> Option<Vec<String>> {
        let list = |arguments: &[&str]| Some(lines(command(&self.top).args(arguments))?.join("\n"));
        let (edited, added) = std::thread::scope(|scope| {
            let edited = scope.spawn(|| list(&["diff-index", "--name-only", "-z", &base.id, "--"]));
            let added = list(&["ls-files", "--others", "--exclude-standard", "-z"]);
            edited.join().ok().flatten().zip(added)
        })?;
        Some(edited.split_terminator('\0').chain(added.split_terminator('\0')).map(str::to_owned).collect())
    }

    /// Has commits use these files wherever they hold the same bytes, which saves reading and parsing them.
    fn remember(&self, files: Vec<&Arc<ConfigFile>>) {
        let identify = |file: &Arc<ConfigFile>| {
            let bytes = file.source.bytes();
            let mut blob = sha1_smol::Sha1::from(format!("blob {}\0", bytes.len()));
            blob.update(&bytes);
            ((file.source.path.clone(), blob.digest().to_string()), Arc::clone(file))
        };
        let known: Vec<_> = files.into_par_iter().filter(|file| file.error.is_none()).map(identify).collect();
        if let Ok(mut parsed) = self.parsed.lock() {
            parsed.extend(known);
        }
    }

    /// Whether some of what was read so far is missing, as in a partial clone.
    pub fn lacks_objects(&self) -> bool {
        self.lacks_objects.load(Ordering::Relaxed)
    }

    fn content(&self, item: &Item) -> Option<Object> {
        let object = self.object(&item.id);
        // A submodule need not be checked out.
        if object.is_none() && !item.id.ends_with(OF_SUBMODULE) {
            self.lacks_objects.store(true, Ordering::Relaxed);
        }
        object
    }

    /// The file as a checkout would write it at `path`. That decrypts what git-crypt keeps, if it is unlocked.
    fn filtered(&self, path: &Path, item: &Item) -> Option<Vec<u8>> {
        let mut command = command(&self.top);
        command.args(["cat-file", "--filters", "--path"]).arg(path.strip_prefix(&self.top).ok()?).arg(&item.id);
        Some(command.output().ok().filter(|output| output.status.success())?.stdout)
    }

    fn object(&self, name: &str) -> Option<Object> {
        if name.contains(char::is_control) {
            return None;
        }
        let mut reader = self.reader.lock().ok()?;
        reader.child.stdin.as_mut()?.write_all(format!("{name}\n").as_bytes()).ok()?;
        next_answer(&mut reader.answers)
    }

    /// Asks for all of `items` at once, which spares git a wait for each question. `read` gets them as they arrive.
    fn read_all<T: Send>(&self, items: &[(PathBuf, Item)], read: impl Fn(&Path, Object) -> T + Sync) -> Vec<T> {
        let Ok(mut reader) = self.reader.lock() else { return Vec::new() };
        let Reader { child, answers } = &mut *reader;
        let Some(input) = child.stdin.as_mut().filter(|_| !items.is_empty()) else { return Vec::new() };
        let questions: String = items.iter().flat_map(|(_, item)| [&item.id, "\n"]).collect();
        std::thread::scope(|scope| {
            scope.spawn(|| input.write_all(questions.as_bytes()));
            let objects = items.iter().filter_map(|(path, _)| Some((path, next_answer(answers)?)));
            objects.par_bridge().map(|(path, object)| read(path, object)).collect()
        })
    }

    fn tree(&self, item: &Item) -> Option<Arc<Tree>> {
        if item.kind != Kind::Folder {
            return None;
        }
        if let Some(known) = self.trees.lock().ok()?.get(&item.id) {
            return Some(Arc::clone(known));
        }
        let tree = Arc::new(parse_tree(&self.content(item)?));
        self.trees.lock().ok()?.insert(item.id.clone(), Arc::clone(&tree));
        Some(tree)
    }
}

fn next_answer(answers: &mut BufReader<ChildStdout>) -> Option<Object> {
    let mut header = String::new();
    answers.read_line(&mut header).ok()?;
    // `ID KIND SIZE`, or `NAME missing` with no content.
    let (start, size) = header.trim_end().rsplit_once(' ')?;
    let mut bytes = vec![0; size.parse::<usize>().ok()? + 1];
    answers.read_exact(&mut bytes).ok()?;
    bytes.pop();
    let (id, _kind) = start.split_once(' ')?;
    Some(Object { id: id.to_owned(), bytes })
}

impl Drop for Reader {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.child.wait();
    }
}
