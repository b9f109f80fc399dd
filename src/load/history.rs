//! Finds, for each provider configuration that a state names or a module needs, and that the files have lost, the last version that had it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::folders::Folders;
use super::git::{Commit, Line, Repository};
use super::store::{Kind, Listing, Store, read_text};
use super::{downloaded, inputs, target};
use crate::addr::{Name, ProviderAddr};
use crate::config::FileName;
use crate::eval::{Evaluator, Input};
use crate::model::{Binding, Forgotten, History, Node, Past, Project, Root, RootId, Shared, relative};
use crate::refactor::options::{LostProviders, lost_providers};
use crate::syntax;

/// Fills in `Root::history`. Git runs only if a configuration is gone.
pub(super) fn recall(project: &mut Project) {
    let archive = OnceCell::new();
    let mut histories = Vec::new();
    for top in project.selected() {
        let LostProviders { named, missing } = lost_providers(top);
        let wanted: BTreeSet<&ProviderAddr> = named.into_iter().chain(&missing).collect();
        if wanted.is_empty() {
            continue;
        }
        let history = match archive.get_or_init(|| Archive::open(project)) {
            Ok(archive) => archive.search(top, wanted, &missing),
            Err(why) => wanted.into_iter().map(|addr| (addr.clone(), Err(*why))).collect(),
        };
        histories.push((top.root_id, history));
    }
    for (root, history) in histories {
        project.root_mut(root).history = history;
    }
}

/// Whether one of the latest versions of a selected root had this call.
pub fn had_call(project: &Project, path: &crate::addr::ModulePath) -> bool {
    const LATEST: usize = 500;
    let Ok(archive) = Archive::open(project) else { return false };
    let Some((name, above)) = path.0.split_last() else { return false };
    for commit in archive.commits().take(LATEST) {
        let store = Store::Commit(commit);
        for top in project.selected() {
            let Some(past) = version(top, &store, &top.module().dir, Some(above.iter().cloned().collect())) else {
                continue;
            };
            let parent = past.top(RootId(0)).find(&crate::addr::ModulePath(above.to_vec()));
            if parent.is_some_and(|parent| parent.call(name).is_some()) {
                return true;
            }
        }
    }
    false
}

struct Archive {
    repository: Arc<Repository>,
    own: OnceCell<Vec<String>>,
    merged: OnceCell<Vec<String>>,
}

impl Archive {
    fn open(project: &Project) -> Result<Self, Forgotten> {
        let top = project.paths.git.as_deref().ok_or(Forgotten::NoRepository)?;
        let repository = Repository::open(top).map_err(|_| Forgotten::GitFailed)?;
        Ok(Self { repository, own: OnceCell::new(), merged: OnceCell::new() })
    }

    /// The branch's own line comes before merged branches, whose newer commits can have older settings.
    fn commits(&self) -> impl Iterator<Item = Commit> {
        let lines = [(&self.own, Line::Own), (&self.merged, Line::WithMerged)];
        let older = lines.into_iter().flat_map(|(known, line)| known.get_or_init(|| self.repository.versions(line)));
        let mut seen = BTreeSet::new();
        let revisions = ["HEAD"].into_iter().chain(older.map(String::as_str));
        revisions.filter_map(|revision| self.repository.commit(revision)).filter(move |it| seen.insert(it.id.clone()))
    }

    /// `unnamed` has those of `wanted` that no state names.
    fn search(&self, top: Node<'_>, mut wanted: BTreeSet<&ProviderAddr>, unnamed: &[ProviderAddr]) -> History {
        let mut history = History::new();
        let mut trail = Trail { dirs: vec![top.module().dir.clone()], last_seen: Some(Store::Disk) };
        for commit in self.commits() {
            let store = Store::Commit(commit.clone());
            let Some(dir) = trail.folder_in(&store, top.project.paths.home()) else { continue };
            let calls = wanted.iter().flat_map(|addr| &addr.module.0).cloned().collect();
            let Some(outline) = version(top, &store, &dir, Some(calls)) else { continue };
            // The objects have had another configuration since, so an older block says nothing about them.
            wanted.retain(|addr| !(unnamed.contains(addr) && is_passed(outline.top(RootId(0)), addr)));
            if wanted.is_empty() {
                break;
            }
            let found: Vec<_> = wanted.iter().filter(|addr| outline.top(RootId(0)).block_at(addr).is_some()).collect();
            if found.is_empty() {
                continue;
            }
            let Some(project) = version(top, &store, &dir, None).map(Arc::new) else { continue };
            for &addr in found {
                let lost = project.top(RootId(0)).block_at(addr).and_then(|block| lost(top, &store, &block));
                let past = Past { commit: commit.short_id(), project: Arc::clone(&project), lost };
                history.insert(addr.clone(), Ok(past));
            }
            wanted.retain(|addr| !history.contains_key(addr));
            if wanted.is_empty() {
                break;
            }
        }
        let why = if self.repository.is_shallow { Forgotten::Shallow } else { Forgotten::NeverCommitted };
        history.extend(wanted.into_iter().map(|addr| (addr.clone(), Err(why))));
        history
    }
}

/// Whether the module of `addr` gets that alias from a module above it.
fn is_passed(top: Node<'_>, addr: &ProviderAddr) -> bool {
    let Some(node) = top.find(&addr.module) else { return false };
    node.resolve(&addr.reference()).node().is_some_and(|owner| owner.id() != node.id())
}

/// Follows a root's folder back through the commits that moved it.
struct Trail {
    /// The places that it has had, the newest first.
    dirs: Vec<PathBuf>,
    /// The version that was looked at last, if it had the root.
    last_seen: Option<Store>,
}

impl Trail {
    fn folder_in(&mut self, store: &Store, home: &Path) -> Option<PathBuf> {
        let newer = self.last_seen.take();
        let mut dir = self.dirs.iter().find(|dir| !file_names(store, dir).is_empty()).cloned();
        if dir.is_none() {
            dir = moved_from(store, &newer?, self.dirs.last()?, home);
            self.dirs.extend(dir.clone());
        }
        self.last_seen = dir.as_ref().map(|_| store.clone());
        dir
    }
}

fn file_names(store: &Store, dir: &Path) -> Vec<Name> {
    let listing = store.list(dir.to_owned());
    let files = listing.names().filter(|(name, kind)| *kind != Kind::Folder && FileName::parse(name).is_some());
    files.map(|(name, _)| name).collect()
}

/// The folder that vanished when `dir` appeared, if one is more like it than any other, and shares half its lines.
fn moved_from(older: &Store, newer: &Store, dir: &Path, home: &Path) -> Option<PathBuf> {
    let lines = |store: &Store, dir: &Path| -> BTreeSet<String> {
        let texts = file_names(store, dir).into_iter().filter_map(|name| store.text(&dir.join(name)).ok());
        texts.flat_map(|text| text.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>()).collect()
    };
    let own = lines(newer, dir);
    let mut by_likeness: BTreeMap<(usize, usize), Vec<PathBuf>> = BTreeMap::new();
    for Listing { dir: other, .. } in super::discover::folders(older, home) {
        if file_names(older, &other).is_empty() || !file_names(newer, &other).is_empty() {
            continue;
        }
        let shared = lines(older, &other).intersection(&own).count();
        let same_ending = other.iter().rev().zip(dir.iter().rev()).take_while(|(a, b)| a == b).count();
        if shared * 2 >= own.len() {
            by_likeness.entry((same_ending, shared)).or_default().push(other);
        }
    }
    let (_, mut best) = by_likeness.pop_last()?;
    if best.len() == 1 { best.pop() } else { None }
}

/// The root as it was at `dir`, with the modules of the `followed` calls, or of all.
fn version(top: Node<'_>, store: &Store, dir: &Path, followed: Option<BTreeSet<Name>>) -> Option<Project> {
    let mut folders = Folders::new(store.clone());
    folders.followed = followed;
    let mut root = Root { target: top.target(), ..Root::new(folders.id(dir.to_owned())?, true, None) };
    if folders.followed.is_none() {
        inputs::read(std::slice::from_mut(&mut root), &folders);
    }
    // Git has no downloaded modules. Today's count where they are what that version asked for.
    folders.store = Store::Disk;
    downloaded::read_modules(&mut root, &mut folders, &top.module().dir);
    let folders = folders.all.into_iter().map(|folder| Arc::new(target::as_read_by(root.target, folder))).collect();
    Some(Project::new(top.project.paths.clone(), folders, Shared::from_iter([Arc::new(root)]), Arc::new(|_| false)))
}

/// The same text can mean something else today: a file that it reads, or a root variable, may have changed.
fn lost(top: Node<'_>, store: &Store, block: &Binding<'_>) -> Option<String> {
    let owner = block.node()?;
    let mut evaluator = Evaluator::default();
    let settings = evaluator.settings(block).ok()??;
    let in_module = format!("{}/", relative(&owner.module().dir, &owner.top().module().dir));
    evaluator.inputs(&settings).into_iter().find_map(|input| match input {
        Input::Variable(name) => {
            is_reset(owner.top(), top, name).then(|| format!("var.{name}, whose value has changed since"))
        }
        Input::File(path) => lost_file(top, owner, store, path, Mention::Read),
        Input::Text(text) if !owner.is_root() && text.starts_with(&in_module) => {
            lost_file(top, owner, store, text, Mention::InModule)
        }
        Input::Text(text) if text.contains('/') => lost_file(top, owner, store, text, Mention::Possible),
        Input::Text(_) => None,
    })
}

/// How sure it is that a text names a file.
enum Mention {
    /// A function reads it.
    Read,
    /// It starts with the module's path, and may be just the start of a name.
    InModule,
    Possible,
}

fn lost_file(top: Node<'_>, owner: Node<'_>, store: &Store, text: &str, mention: Mention) -> Option<String> {
    if text.starts_with(['~', '/']) {
        return None;
    }
    let old_path = owner.top().module().dir.join(text).clean();
    let path = top.module().dir.join(text).clean();
    let name = top.project.paths.show(&path);
    if !path.exists() {
        let is_gone = match mention {
            Mention::Read => true,
            Mention::InModule => !path.parent()?.exists(),
            Mention::Possible => false,
        };
        return (is_gone || store.resolve(&old_path).is_some()).then(|| format!("{name}, which is gone"));
    }
    let old = store.text(&old_path).ok()?;
    let now = read_text(&path).ok()?;
    old.lines().ne(now.lines()).then(|| format!("{name}, which has changed since"))
}

/// Whether the variable's default, or a tfvars file that was committed then, gives it another value today.
fn is_reset(then: Node<'_>, now: Node<'_>, variable: &str) -> bool {
    let print = |expr| syntax::print(expr, &mut |_| None);
    let Some(declared) = now.module().variable(variable) else { return false };
    let old_default = then.module().variable(variable).and_then(|variable| variable.default());
    if old_default.map(|it| print(it.expr)) != declared.default().map(|it| print(it.expr)) {
        return true;
    }
    then.root().inputs.iter().any(|old| {
        let path = now.module().dir.join(relative(&old.path, &then.module().dir)).clean();
        let new = now.root().inputs.iter().find(|new| new.path == path);
        old.value(variable).map(print) != new.and_then(|new| new.value(variable)).map(print)
    })
}
