//! Reads folders, and the folders that they call. Each file is parsed once, in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use path_clean::PathClean;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::addr::Name;
use crate::config::{Call, ConfigFile, Entry, FileName, Format, Module};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Callee, Folder, FolderId};
use crate::source::{self, Source, Span};
use crate::syntax::{self, ExprKind, SyntaxError};

#[derive(Default)]
pub(super) struct Folders {
    pub all: Vec<Folder>,
    /// The files of Terragrunt units. Their folders seldom hold configuration.
    pub units: BTreeSet<PathBuf>,
    ids: FxHashMap<PathBuf, FolderId>,
    linked: Mutex<FxHashMap<PathBuf, Arc<ConfigFile>>>,
}

impl Folders {
    /// Reads those of `dirs` that hold configuration.
    pub fn read(&mut self, dirs: Vec<PathBuf>) {
        self.read_with_callees(dirs, false);
    }

    pub fn id(&mut self, dir: PathBuf) -> Option<FolderId> {
        self.read_with_callees(vec![dir.clone()], true);
        self.ids.get(&dir).copied()
    }

    /// A folder that was already read.
    pub fn find(&self, dir: &Path) -> Option<FolderId> {
        self.ids.get(dir).copied()
    }

    fn read_with_callees(&mut self, mut dirs: Vec<PathBuf>, keeps_empty: bool) {
        dirs.retain(|dir| !self.ids.contains_key(dir));
        let first = self.all.len();
        let read: Vec<Folder> = dirs.into_par_iter().map(|dir| self.folder(dir)).collect();
        for folder in read {
            let unit = super::terragrunt::UNIT_FILES.into_iter().find(|name| folder.has(name));
            self.units.extend(unit.map(|name| folder.module.dir.join(name)));
            if !keeps_empty && folder.module.entries.is_empty() {
                continue;
            }
            self.ids.insert(folder.module.dir.clone(), FolderId(self.all.len()));
            self.all.push(folder);
        }
        let sources: Vec<_> = self.all[first..].par_iter().map(|folder| self.sources(folder)).collect();
        let called = sources.iter().flat_map(BTreeMap::values).flatten().filter(|dir| !self.ids.contains_key(*dir));
        let unread: BTreeSet<PathBuf> = called.cloned().collect();
        if !unread.is_empty() {
            self.read_with_callees(unread.into_iter().collect(), true);
        }
        for (folder, sources) in self.all[first..].iter_mut().zip(sources) {
            let callee = |dir: Result<PathBuf, PathBuf>| {
                dir.map_or_else(Callee::Missing, |dir| {
                    self.ids.get(&dir).map_or(Callee::Missing(dir), |id| Callee::Local(*id))
                })
            };
            folder.callees = sources.into_iter().map(|(source, dir)| (source, callee(dir))).collect();
        }
    }

    /// Each local source that any of the folder's files names, with the folder that it leads to or the path where none is.
    fn sources(&self, folder: &Folder) -> BTreeMap<Name, Result<PathBuf, PathBuf>> {
        let blocks = folder.module.entries.iter().chain(&folder.hidden).flat_map(|entry| &entry.file.blocks);
        let sources =
            blocks.filter(|block| block.kind == "module").filter_map(|block| block.body.value("source")?.as_str());
        let resolve = |source: &str| {
            let is_relative = ["./", "../", ".\\", "..\\"].iter().any(|prefix| source.starts_with(prefix))
                || matches!(source, "." | "..");
            // Engines join the paths as text, and only then follow links.
            let path = folder.module.dir.join(source.replace('\\', "/")).clean();
            let is_in_registry = !is_relative && !source.starts_with('/') && source.split('/').count() == 3;
            match self.resolve(&path).filter(|_| !is_in_registry) {
                // Older engines also take a folder's bare or absolute path.
                Some(dir) => Some(Ok(dir)),
                None => is_relative.then_some(Err(path)),
            }
        };
        sources.filter_map(|source| Some((source.into(), resolve(source)?))).collect()
    }

    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        if self.ids.contains_key(path) {
            Some(path.to_owned())
        } else {
            dunce::canonicalize(path).ok().filter(|dir| dir.is_dir())
        }
    }

    /// OpenTofu's view of the folder, in which `x.tofu` hides `x.tf`.
    fn folder(&self, dir: PathBuf) -> Folder {
        let (mut files, mut others, mut links) = (Vec::new(), Vec::new(), Vec::new());
        let listing = fs::read_dir(&dir).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in listing.iter().flatten() {
            let (name, kind) = (Name::from(entry.file_name().to_string_lossy()), entry.file_type().ok());
            match FileName::parse(&name).map(|name| name.format).zip(kind.filter(|kind| !kind.is_dir())) {
                Some((format, kind)) => files.push((name, entry.path(), format, kind.is_symlink())),
                None => {
                    links.extend(kind.is_some_and(|kind| kind.is_symlink()).then(|| name.clone()));
                    others.push(name);
                }
            }
        }
        others.sort_unstable();
        let read = |(name, path, format, is_link)| Entry {
            name,
            file: if is_link { self.linked_file(path, format) } else { file(path, format) },
        };
        let entries: Vec<Entry> = files.into_par_iter().with_min_len(4).map(read).collect();
        let is_hidden = |entry: &Entry| {
            let twin = || entry.name.rsplit_once(".tf").map(|(stem, suffix)| format!("{stem}.tofu{suffix}"));
            entries.iter().any(|other| other.name.contains(".tofu") && twin().is_some_and(|twin| other.name == twin))
        };
        let (hidden, entries) = entries.iter().cloned().partition(is_hidden);
        let mut module = Module::new(dir, entries);
        module.errors.extend(listing.err().map(|error| {
            (Source::new(&module.dir, "").at(Span::default()), format!("cannot list the folder: {error}"))
        }));
        let tests = if module.entries.is_empty() { Vec::new() } else { tests(&module.dir, &others) };
        Folder { module, hidden, others, tests, links, ..Folder::default() }
    }

    fn linked_file(&self, path: PathBuf, format: Format) -> Arc<ConfigFile> {
        let path = dunce::canonicalize(&path).unwrap_or(path);
        if let Some(known) = self.linked.lock().ok().and_then(|linked| linked.get(&path).cloned()) {
            return known;
        }
        let file = file(path.clone(), format);
        self.linked.lock().map_or(Arc::clone(&file), |mut linked| Arc::clone(linked.entry(path).or_insert(file)))
    }

    /// Records which folders a broken file or a computed `source` could be calling.
    pub fn suspect(&mut self) {
        for index in 0..self.all.len() {
            let (module, mut suspects) = (&self.all[index].module, Vec::new());
            for (location, message) in &module.errors {
                let named = module
                    .files()
                    .flat_map(|file| file.quoted_paths())
                    .filter_map(|path| self.resolve(&module.dir.join(path).clean()));
                suspects.extend(
                    named
                        .filter_map(|dir| self.ids.get(&dir))
                        .map(|id| (*id, Diagnostic::unreadable(location.clone(), message))),
                );
            }
            for call in module.calls.iter().filter(|call| call.source().is_none()) {
                let blocker = Diagnostic::new(
                    Code::UnknownSource,
                    format!("the source of module.{} is computed, and could be a module that would change", call.name),
                )
                .at(call.block.location())
                .why("A caller that is not migrated with its module would silently get other provider settings.")
                .next("Write the source as a plain string for this migration, then plan again.");
                let (start, end) = fixed_ends(module, call);
                let is_local = start.is_empty() || start.starts_with('.');
                let could_be = |dir: &Path| {
                    dir.to_string_lossy().ends_with(end.trim_start_matches(['.', '/']).trim_end_matches('/'))
                };
                let candidates = self
                    .all
                    .iter()
                    .enumerate()
                    .filter(|(other, folder)| is_local && *other != index && could_be(&folder.module.dir));
                suspects.extend(
                    candidates
                        .filter(|(_, folder)| {
                            !folder.module.dir.starts_with(&module.dir) || folder.module.backend().is_none()
                        })
                        .map(|(id, _)| (FolderId(id), blocker.clone())),
                );
            }
            self.all[index].suspects.extend(suspects);
        }
    }
}

/// The text that a computed `source` starts and ends with, as far as literals, locals and defaults show.
fn fixed_ends(module: &Module, call: &Call) -> (String, String) {
    let end = |last: bool| {
        let mut expr = call.block.value("source")?.expr;
        for _ in 0..16 {
            expr = match (&expr.unwrapped().kind, expr.unwrapped().as_reference()) {
                (ExprKind::String(text), _) => return Some(text.to_string()),
                (ExprKind::Template(parts), _) => match if last { parts.last()? } else { parts.first()? } {
                    syntax::Part::Text(text) => return Some(text.to_string()),
                    syntax::Part::Interpolation(_, inner) => inner,
                    _ => return None,
                },
                (_, Some(("local", [name]))) => module.local(name.name()?)?.expr,
                (_, Some(("var", [name]))) if !last => module.variable(name.name()?)?.default()?.expr,
                _ => return None,
            };
        }
        None
    };
    (end(false).unwrap_or_default(), end(true).unwrap_or_default())
}

/// `others` names what is in `dir` beside its configuration.
fn tests(dir: &Path, others: &[Name]) -> Vec<Arc<ConfigFile>> {
    let is_test = |name: &str| name.ends_with(".tftest.hcl") || name.ends_with(".tofutest.hcl");
    let beside = others.iter().filter(|name| is_test(name)).map(|name| dir.join(name.as_str()));
    let listing = others.iter().filter(|name| *name == "tests").flat_map(|name| fs::read_dir(dir.join(name.as_str())));
    let below = listing.flatten().flatten().filter(|entry| is_test(&entry.file_name().to_string_lossy()));
    beside.chain(below.map(|entry| entry.path())).map(|path| file(path, Format::Hcl)).collect()
}

fn file(path: PathBuf, format: Format) -> Arc<ConfigFile> {
    Arc::new(match read_text(&path) {
        Ok(text) => ConfigFile::parse(Source::new(path, text), format),
        Err(error) => {
            let message = match fs::read_link(&path) {
                Ok(target) => format!("cannot read the file that this one links to, {}: {error}", target.display()),
                Err(_) => format!("cannot read the file: {error}"),
            };
            let error = SyntaxError { span: Span::default(), message };
            ConfigFile::broken(Source::new(path, ""), format, error)
        }
    })
}

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let limit = syntax::MAX_FILE_BYTES as u64 + 1;
    if metadata.len() >= limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(source::decode(bytes))
}
