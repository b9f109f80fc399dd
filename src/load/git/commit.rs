//! The folders and files of one commit.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{Commit, CommittedFiles, Item, OF_SUBMODULE, Object, Tree};
use crate::addr::Name;
use crate::config::{ConfigFile, FileName, Format};
use crate::load::store::Kind;
use crate::source::{self, Source};

/// Past this many links in one path, they are taken to form a cycle.
const MAX_LINKS: usize = 40;

/// Each entry is `MODE NAME`, a zero byte, and the raw bytes of an id. A submodule is its commit's folder.
pub(super) fn parse_tree(object: &Object) -> Tree {
    let mut tree = Tree::new();
    let mut rest = &object.bytes[..];
    while let Some(end) = memchr::memchr(0, rest) {
        let Some((hash, next)) = rest[end + 1..].split_at_checked(object.id.len() / 2) else { break };
        let entry = String::from_utf8_lossy(&rest[..end]);
        rest = next;
        let (kind, name) = match entry.split_once(' ') {
            Some(("40000", name)) => (Kind::Folder, name),
            Some(("160000", name)) => (Kind::Folder, name),
            Some(("120000", name)) => (Kind::Link, name),
            Some((mode, name)) if mode.starts_with("100") => (Kind::File, name),
            _ => continue,
        };
        let mut id = String::with_capacity(object.id.len());
        let digits = hash.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        id.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
        if entry.starts_with("160000") {
            id += OF_SUBMODULE;
        }
        tree.insert(name.into(), Item { kind, id });
    }
    tree
}

impl Commit {
    /// As messages show it.
    pub fn short_id(&self) -> String {
        self.id.chars().take(10).collect()
    }

    /// Reads every folder. That is much quicker than to ask for them one by one.
    pub fn configuration_files(&self) -> CommittedFiles {
        let repository = &self.repository;
        let mut folders = vec![(repository.top.clone(), self.top.clone())];
        let mut files = Vec::new();
        while !folders.is_empty() {
            let trees = repository.read_all(&folders, |dir, object| (dir.to_owned(), parse_tree(&object), object.id));
            folders.clear();
            let Ok(mut known) = repository.trees.lock() else { break };
            for (dir, tree, id) in trees {
                for (name, item) in &tree {
                    if item.kind == Kind::Folder {
                        folders.push((dir.join(name), item.clone()));
                    } else if item.kind == Kind::File && FileName::parse(name).is_some() {
                        files.push((dir.join(name), item.clone()));
                    }
                }
                known.insert(id, Arc::new(tree));
            }
            folders.retain(|(dir, _)| !repository.left_out.contains(dir));
        }
        CommittedFiles(files)
    }

    /// Parses all of `files` at once, but for those that have the same bytes among `present`.
    pub fn read_ahead(&self, files: CommittedFiles, present: Vec<&Arc<ConfigFile>>) -> Option<()> {
        let (repository, CommittedFiles(mut files)) = (&self.repository, files);
        repository.remember(present);
        let parsed = repository.parsed.lock().ok()?;
        files.retain(|(path, item)| !parsed.contains_key(&(path.clone(), item.id.clone())));
        drop(parsed);
        let parse = |path: &Path, Object { id, bytes }| {
            // It may be encrypted. `Self::text` has git decrypt it.
            let text = Some(bytes).filter(|bytes| !bytes.contains(&0)).map(source::decode)?;
            Some(((path.to_owned(), id), Arc::new(ConfigFile::parse(Source::new(path, text), Format::of(path)))))
        };
        let files = repository.read_all(&files, parse);
        repository.parsed.lock().ok()?.extend(files.into_iter().flatten());
        Some(())
    }

    pub fn list(&self, dir: &Path) -> Option<Vec<(Name, Kind)>> {
        let tree = self.repository.tree(&self.find(dir)?.1)?;
        let mut entries: Vec<_> = tree.iter().map(|(name, item)| (name.clone(), item.kind)).collect();
        if !self.repository.left_out.is_empty() {
            entries.retain(|(name, _)| !self.repository.left_out.contains(&dir.join(name)));
        }
        Some(entries)
    }

    /// `path` with its links resolved, and what is there.
    pub fn resolve(&self, path: &Path) -> Option<(PathBuf, Kind)> {
        self.find(path).map(|(path, item)| (path, item.kind))
    }

    pub fn text(&self, path: &Path) -> Option<String> {
        let (path, item) = self.find(path).filter(|(_, item)| item.kind == Kind::File)?;
        if path.ancestors().any(|it| self.repository.left_out.contains(it)) {
            return None;
        }
        let stored = self.repository.content(&item)?.bytes;
        let is_binary = stored.contains(&0);
        let filtered = if is_binary { self.repository.filtered(&path, &item) } else { None };
        Some(source::decode(filtered.unwrap_or(stored)))
    }

    pub fn parse(&self, path: &Path, format: Format) -> Option<Arc<ConfigFile>> {
        let key = (path.to_owned(), self.find(path)?.1.id);
        if let Some(known) = self.repository.parsed.lock().ok()?.get(&key) {
            return Some(Arc::clone(known));
        }
        let file = Arc::new(ConfigFile::parse(Source::new(path, self.text(path)?), format));
        self.repository.parsed.lock().ok()?.insert(key, Arc::clone(&file));
        Some(file)
    }

    /// Follows `path` as a file system would. A link that leaves the repository leads nowhere.
    fn find(&self, path: &Path) -> Option<(PathBuf, Item)> {
        let top = &self.repository.top;
        let mut path = path.to_owned();
        'links: for _ in 0..MAX_LINKS {
            let mut reached = top.clone();
            let mut items = vec![self.top.clone()];
            let mut components = path.strip_prefix(top).ok()?.components();
            while let Some(component) = components.next() {
                if component == Component::ParentDir {
                    items.pop();
                    reached.pop();
                    continue;
                }
                let tree = self.repository.tree(items.last()?)?;
                let item = tree.get(component.as_os_str().to_str()?)?;
                if item.kind == Kind::Link {
                    let target = String::from_utf8(self.repository.content(item)?.bytes).ok()?;
                    path = reached.join(target).join(components.as_path());
                    continue 'links;
                }
                items.push(item.clone());
                reached.push(component);
            }
            return Some((reached, items.pop()?));
        }
        None
    }
}
