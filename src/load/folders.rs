//! Reads folders, and the folders that they call. Each file is parsed once, in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use path_clean::PathClean;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::discover;
use super::store::{Kind, Listing, Store};
use crate::addr::Name;
use crate::config::{ConfigFile, Entry, FileName, Format, Inputs, Module, ModuleSource};
use crate::model::{Callee, Folder, FolderId, IsIgnored};
use crate::source::{Source, Span};

#[derive(Default)]
pub(super) struct Folders {
    pub store: Store,
    pub all: Vec<Folder>,
    /// The files of Terragrunt units. Their folders seldom hold configuration.
    pub units: BTreeSet<PathBuf>,
    /// Every `.tfvars` file that was seen.
    pub var_files: BTreeSet<PathBuf>,
    /// Every `.tfbackend` file that was seen.
    pub backend_files: BTreeSet<PathBuf>,
    pub terragrunt_stacks: BTreeSet<PathBuf>,
    /// The files of Terraform Stacks, whose components call modules.
    pub stacks: BTreeSet<PathBuf>,
    /// A module in one of these is as good as one that is not downloaded. It is of another repository, and calls none here.
    pub absent_submodules: Vec<PathBuf>,
    /// If set, only the calls of these names are followed.
    pub followed: Option<BTreeSet<Name>>,
    ids: FxHashMap<PathBuf, FolderId>,
    linked: Mutex<FxHashMap<PathBuf, Arc<ConfigFile>>>,
}

/// Where a local source leads.
enum Lead {
    Folder(PathBuf),
    Nowhere(PathBuf),
}

/// What becomes of a folder that holds no configuration.
#[derive(Clone, Copy, PartialEq)]
enum Empty {
    Kept,
    Dropped,
}

impl Folders {
    pub fn new(store: Store) -> Self {
        Self { store, ..Self::default() }
    }

    /// Reads the folders at and below `top` that hold configuration.
    pub fn read_below(&mut self, top: &Path, is_ignored: &IsIgnored) {
        let mut listings = discover::folders(&self.store, top);
        listings.retain(|listing| !self.ids.contains_key(&listing.dir));
        let read = |listing: Listing| {
            let folder = self.folder(listing);
            // The first question about a folder reads its ignore files. Asked now, it holds up no other thread.
            if let Some(entry) = folder.module.entries.first() {
                is_ignored(&folder.module.dir.join(&entry.name));
            }
            folder
        };
        let folders = listings.into_par_iter().with_max_len(4).map(read).collect();
        self.add_with_callees(folders, Empty::Dropped);
    }

    pub fn id(&mut self, dir: PathBuf) -> Option<FolderId> {
        self.read_with_callees(vec![dir.clone()]);
        self.find(&dir)
    }

    /// A folder that was already read.
    pub fn find(&self, dir: &Path) -> Option<FolderId> {
        self.ids.get(dir).copied()
    }

    /// A file such as `env/prod.tfvars` belongs to the nearest folder above it that has configuration or is a unit.
    pub fn owner_of<'p>(&self, file: &'p Path) -> Option<&'p Path> {
        let is_owner = |dir: &&Path| self.find(dir).is_some() || self.units.contains(&dir.join("terragrunt.hcl"));
        file.ancestors().skip(1).find(is_owner)
    }

    /// The folder at `path`, with links resolved.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        if self.ids.contains_key(path) { Some(path.to_owned()) } else { self.store.folder_at(path) }
    }

    fn read_with_callees(&mut self, mut dirs: Vec<PathBuf>) {
        dirs.retain(|dir| !self.ids.contains_key(dir));
        let folders = dirs.into_par_iter().map(|dir| self.folder(self.store.list(dir))).collect();
        self.add_with_callees(folders, Empty::Kept);
    }

    fn add_with_callees(&mut self, read: Vec<Folder>, empty: Empty) {
        let first = self.all.len();
        for folder in read {
            self.note_other_files(&folder);
            if empty == Empty::Kept || !folder.module.entries.is_empty() {
                self.ids.insert(folder.module.dir.clone(), FolderId(self.all.len()));
                self.all.push(folder);
            }
        }
        let leads: Vec<_> = self.all[first..].par_iter().map(|folder| self.leads(folder)).collect();
        let mut unread = BTreeSet::new();
        for lead in leads.iter().flat_map(BTreeMap::values) {
            if let Lead::Folder(dir) = lead
                && !self.ids.contains_key(dir)
            {
                unread.insert(dir.clone());
            }
        }
        if !unread.is_empty() {
            self.read_with_callees(unread.into_iter().collect());
        }
        for (index, leads) in (first..).zip(leads) {
            self.all[index].callees = leads.into_iter().map(|(source, lead)| (source, self.callee(lead))).collect();
        }
    }

    fn note_other_files(&mut self, folder: &Folder) {
        let dir = &folder.module.dir;
        let unit = super::terragrunt::UNIT_FILES.into_iter().find(|name| folder.has(name));
        self.units.extend(unit.map(|name| dir.join(name)));
        for name in &folder.others {
            let stem = name.strip_suffix(".hcl").or(name.strip_suffix(".json")).unwrap_or_default();
            if Inputs::is_var_file(name) {
                self.var_files.insert(dir.join(name));
            } else if name.ends_with(".tfbackend") {
                self.backend_files.insert(dir.join(name));
            } else if name == super::terragrunt::STACK_FILE {
                self.terragrunt_stacks.insert(dir.join(name));
            } else if stem.ends_with(".tfstack") || stem.ends_with(".tfcomponent") {
                self.stacks.insert(dir.join(name));
            }
        }
    }

    fn callee(&self, lead: Lead) -> Callee {
        match lead {
            Lead::Folder(dir) => self.find(&dir).map_or(Callee::Missing(dir), Callee::Local),
            Lead::Nowhere(path) => Callee::Missing(path),
        }
    }

    /// Each local source that any of the folder's files names.
    fn leads(&self, folder: &Folder) -> BTreeMap<Name, Lead> {
        let mut leads = BTreeMap::new();
        for block in folder.module.entries.iter().chain(&folder.hidden).flat_map(|entry| entry.file.blocks()) {
            if block.kind != "module" || self.followed.as_ref().is_some_and(|names| !names.contains(block.label(0))) {
                continue;
            }
            if let Some(source) = block.body.value("source").and_then(|source| source.unwrapped().as_str())
                && !leads.contains_key(source)
                && let Some(lead) = self.lead(&folder.module.dir, source)
            {
                leads.insert(source.into(), lead);
            }
        }
        leads
    }

    /// `None` for something that is downloaded.
    fn lead(&self, dir: &Path, source: &str) -> Option<Lead> {
        // Engines join the paths as text, and only then follow links.
        match ModuleSource::of(source) {
            ModuleSource::Relative(path) => {
                let path = dir.join(path).clean();
                if self.absent_submodules.iter().any(|submodule| path.starts_with(submodule)) {
                    return None;
                }
                Some(self.resolve(&path).map_or(Lead::Nowhere(path), Lead::Folder))
            }
            ModuleSource::FolderIfAny(path) => self.resolve(&dir.join(path).clean()).map(Lead::Folder),
            ModuleSource::Remote => None,
        }
    }

    /// OpenTofu's view of the folder, in which `x.tofu` hides `x.tf`.
    fn folder(&self, listing: Listing) -> Folder {
        let mut files = Vec::new();
        let mut others = Vec::new();
        let mut links = Vec::new();
        for (name, kind) in listing.names() {
            match FileName::parse(&name).map(|parsed| parsed.format) {
                Some(format) if kind != Kind::Folder => files.push((name, format, kind)),
                _ => {
                    if kind == Kind::Link {
                        links.push(name.clone());
                    }
                    others.push(name);
                }
            }
        }
        others.sort_unstable();
        let read = |(name, format, kind): (Name, Format, Kind)| {
            let path = listing.dir.join(&name);
            let file = if kind == Kind::Link { self.linked_file(path, format) } else { self.store.parse(path, format) };
            Entry { name, file }
        };
        let (hidden, entries) = split_hidden(files.into_par_iter().with_min_len(4).map(read).collect());
        let mut module = Module::new(listing.dir, entries);
        if let Err(error) = listing.entries {
            let at = Source::new(&module.dir, "").at(Span::default());
            module.errors.push((at, format!("cannot list the folder: {error}")));
        }
        let mut folder = Folder { module, hidden, others, links, ..Folder::default() };
        if !folder.module.entries.is_empty() {
            folder.tests = self.tests(&folder);
            folder.queries = self.companions(&folder.module.dir, &folder.others, &[".tfquery"]);
        }
        folder
    }

    fn linked_file(&self, path: PathBuf, format: Format) -> Arc<ConfigFile> {
        let path = self.store.resolve_link(&path);
        if let Some(known) = self.linked.lock().ok().and_then(|linked| linked.get(&path).cloned()) {
            return known;
        }
        let file = self.store.parse(path.clone(), format);
        self.linked.lock().map_or(Arc::clone(&file), |mut linked| Arc::clone(linked.entry(path).or_insert(file)))
    }

    fn tests(&self, folder: &Folder) -> Vec<Arc<ConfigFile>> {
        const ENDINGS: &[&str] = &[".tftest", ".tofutest"];
        let mut tests = self.companions(&folder.module.dir, &folder.others, ENDINGS);
        if folder.others.iter().any(|name| name == "tests") {
            let dir = folder.module.dir.join("tests");
            let mut names: Vec<Name> = self.store.list(dir.clone()).names().map(|(name, _)| name).collect();
            names.sort_unstable();
            tests.extend(self.companions(&dir, &names, ENDINGS));
        }
        tests.extend(self.mocks(&folder.module.dir, &tests));
        tests
    }

    /// The files that a `mock_provider` takes its overrides from. Its `source` starts at the module.
    fn mocks(&self, module: &Path, tests: &[Arc<ConfigFile>]) -> Vec<Arc<ConfigFile>> {
        let providers = tests.iter().flat_map(|file| file.blocks()).filter(|block| block.kind == "mock_provider");
        let sources = providers.filter_map(|block| block.body.value("source")?.as_str());
        let mut files = Vec::new();
        for dir in sources.map(|source| path_clean::clean(module.join(source))).collect::<BTreeSet<_>>() {
            let mut names: Vec<Name> = self.store.list(dir.clone()).names().map(|(name, _)| name).collect();
            names.sort_unstable();
            files.extend(self.companions(&dir, &names, &[".tfmock"]));
        }
        files
    }

    /// The files among `names` that have one of `endings` before their `.hcl` or `.json`.
    fn companions(&self, dir: &Path, names: &[Name], endings: &[&str]) -> Vec<Arc<ConfigFile>> {
        let mut files = Vec::new();
        for name in names.iter().filter(|name| !name.starts_with('.')) {
            let (stem, format) = match name.rsplit_once('.') {
                Some((stem, "hcl")) => (stem, Format::Hcl),
                Some((stem, "json")) => (stem, Format::Json),
                _ => continue,
            };
            if endings.iter().any(|ending| stem.ends_with(ending)) {
                files.push(self.store.parse(dir.join(name), format));
            }
        }
        files
    }
}

/// The files that a `.tofu` file hides, and the others.
fn split_hidden(entries: Vec<Entry>) -> (Vec<Entry>, Vec<Entry>) {
    if !entries.iter().any(Entry::is_tofu) {
        return (Vec::new(), entries);
    }
    let twin = |entry: &Entry| entry.name.rsplit_once(".tofu").map(|(stem, suffix)| format!("{stem}.tf{suffix}"));
    let hidden: FxHashSet<String> = entries.iter().filter_map(twin).collect();
    entries.into_iter().partition(|entry| hidden.contains(entry.name.as_str()))
}
