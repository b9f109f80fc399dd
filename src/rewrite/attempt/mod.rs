//! One try at a plan: pass after pass, each on the text that the ones before it left.

mod proof;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::proof::failure;
use crate::config::{ConfigFile, FileName, Inputs};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit;
use crate::model::{FolderId, Node, Project, RootId};
use crate::rewrite::change::FileChange;
use crate::rewrite::{Draft, FileEdit, Refusal, Restrictions, Step};
use crate::source::{Source, Span};

/// The modules to leave out of the next attempt.
pub type Stopped = Vec<Refusal>;

/// Paths compare many times as fast by their bytes as by their components.
type EditsByFile<'a> = BTreeMap<&'a OsStr, Vec<(&'a Step, &'a FileEdit)>>;

pub struct Attempt<'g> {
    pub original: Arc<Project>,
    pub restrictions: &'g Restrictions,
    /// With every edit so far.
    pub project: Arc<Project>,
    pub steps: Vec<Step>,
    pub checked: usize,
    pub unchecked: usize,
    pub doubted: BTreeSet<crate::rewrite::Doubted>,
    /// The modules that were stopped because their rewrite failed the proof. Another rewrite may pass it.
    pub unproved: BTreeSet<FolderId>,
    pub diagnostics: Vec<Diagnostic>,
    pub secrets: Vec<String>,
    pub files: BTreeMap<PathBuf, FileChange>,
    /// The new files that are programs.
    pub executables: BTreeSet<PathBuf>,
}

impl<'g> Attempt<'g> {
    pub fn new(project: &Arc<Project>, restrictions: &'g Restrictions) -> Self {
        let (steps, diagnostics, secrets, files) = Default::default();
        Self {
            original: Arc::clone(project),
            restrictions,
            project: Arc::clone(project),
            steps,
            checked: 0,
            unchecked: 0,
            doubted: BTreeSet::new(),
            unproved: BTreeSet::new(),
            diagnostics,
            secrets,
            files,
            executables: BTreeSet::new(),
        }
    }

    pub fn run(&mut self, migration: impl FnOnce(&mut Draft<'_>)) -> Result<(), Stopped> {
        let project = Arc::clone(&self.project);
        let mut draft = Draft::new(&project, self.restrictions);
        migration(&mut draft);
        self.take(draft)
    }

    /// Makes the edits of a draft of the present project.
    pub fn take(&mut self, draft: Draft<'_>) -> Result<(), Stopped> {
        let drafted = draft.finish();
        if !drafted.refusals.is_empty() {
            return Err(drafted.refusals);
        }
        let mut by_file = EditsByFile::new();
        for step in &drafted.steps {
            for file in &step.files {
                by_file.entry(file.path.as_os_str()).or_default().push((step, file));
            }
        }
        if !by_file.is_empty() {
            self.make(&by_file)?;
        }
        self.steps.extend(drafted.steps);
        self.diagnostics.extend(drafted.diagnostics);
        self.secrets.extend(drafted.secrets);
        self.doubted.extend(drafted.doubted);
        Ok(())
    }

    /// Makes one migration's edits and parses the results afresh.
    fn make(&mut self, by_file: &EditsByFile<'_>) -> Result<(), Stopped> {
        let mut texts = BTreeMap::new();
        let mut stopped = Stopped::new();
        let mut unproved = Stopped::new();
        let refusals = |path: &Path, blocker: Diagnostic| -> Stopped {
            let subjects = by_file.get(path.as_os_str()).into_iter().flatten().flat_map(|(step, _)| &step.subjects);
            subjects.map(|&subject| (subject, blocker.clone())).collect()
        };
        let edited: FxHashSet<&OsStr> = by_file.keys().copied().collect();
        let known = files(&self.project, &edited);
        for (&path, parts) in by_file {
            let path = Path::new(path);
            let base = &parts[0].1.base;
            let edits = || parts.iter().flat_map(|(_, file)| &file.edits);
            let first = edits().next().map_or(Span::default(), |edit| edit.span);
            if let Some(blocker) = known.get(path.as_os_str()).and_then(|(_, file)| self.forbids(file, first)) {
                stopped.extend(refusals(path, blocker));
            }
            match edit::apply(base.as_ref().map_or("", |base| &base.text), edits()) {
                Ok(text) => {
                    let is_emptied = base.is_some() && is_blank(&text);
                    let must_stay = |&(folder, file): &(FolderId, &ConfigFile)| self.must_stay(folder, file);
                    // A pipeline that names the file with `-var-file` would fail without it.
                    let name = path.file_name().unwrap_or_default().to_string_lossy();
                    let is_named = Inputs::is_var_file(&name) && !Inputs::is_auto_loaded(&name);
                    let is_gone = is_emptied && !is_named && !known.get(path.as_os_str()).is_some_and(must_stay);
                    texts.insert(path.to_owned(), (!is_gone).then(|| Source::new(path, text)));
                }
                Err(overlap) => unproved.extend(refusals(path, proof::failure(overlap.to_string()).in_file(path))),
            }
        }
        let created = by_file.iter().filter(|(_, parts)| parts[0].1.base.is_none()).map(|(path, _)| Path::new(path));
        for path in created.filter_map(|path| self.emptied_beside(path, &texts)).collect::<Vec<_>>() {
            texts.insert(path, None);
        }
        let project = self.project.with_files(&texts);
        let edited = project.last_edited().iter().copied();
        for folder in edited.filter(|&folder| self.project.folder(folder).module.errors.is_empty()) {
            for (location, message) in &project.folder(folder).module.errors {
                let blocker = proof::failure(format!("the edited text would not load: {message}")).at(location.clone());
                for file in project.folder(folder).module.files() {
                    unproved.extend(refusals(&file.source.path, blocker.clone()));
                }
            }
        }
        self.unproved.extend(unproved.iter().map(|(subject, _)| *subject));
        stopped.append(&mut unproved);
        if !stopped.is_empty() {
            return Err(stopped);
        }
        for (path, after) in texts {
            let before = by_file.get(path.as_os_str()).and_then(|parts| parts[0].1.base.clone());
            self.files.entry(path.clone()).or_insert(FileChange { path, before, after: None }).after = after;
        }
        self.project = Arc::new(project);
        Ok(())
    }

    /// An emptied file goes, unless a link would dangle, its folder would stop being a module, or OpenTofu would start
    /// to read the `.tf` file of the same name.
    fn must_stay(&self, folder: FolderId, file: &ConfigFile) -> bool {
        let folder = self.project.folder(folder);
        !self.project.sharers(&file.source).is_empty() || folder.module.entries.len() == 1 || folder.hides_a_twin(file)
    }

    /// The file that was emptied, and stayed only because its folder had no other than the `new` one.
    fn emptied_beside(&self, new: &Path, texts: &BTreeMap<PathBuf, Option<Arc<Source>>>) -> Option<PathBuf> {
        FileName::parse(new.file_name()?.to_str()?)?;
        let [only] = &self.project.folder(self.project.folder_at(new.parent()?)?).module.entries[..] else {
            return None;
        };
        let source = &only.file.source;
        let edited = texts.get(&source.path).or_else(|| Some(&self.files.get(&source.path)?.after))?.as_ref()?;
        (is_blank(&edited.text) && self.project.sharers(source).is_empty()).then(|| source.path.clone())
    }

    /// Throws away the edits in `dirs`, and the messages about them.
    pub fn forget_edits_in(&mut self, dirs: &BTreeSet<&Path>) {
        let is_inside = |path: &Path| path.parent().is_some_and(|dir| dirs.contains(dir));
        self.files.retain(|path, _| !is_inside(path));
        for step in &mut self.steps {
            step.files.retain(|file| !is_inside(&file.path));
            step.location.take_if(|at| is_inside(&at.source.path));
        }
        self.steps.retain(|step| !step.is_empty());
        self.diagnostics.retain(|it| it.is_blocker() || it.location().is_none_or(|at| !is_inside(&at.source.path)));
    }

    /// Why a file may not be edited at `span`.
    fn forbids(&self, file: &ConfigFile, span: Span) -> Option<Diagnostic> {
        let (project, at) = (&self.project, file.at(Span::at(span.start())));
        if file.generator.is_none() && project.sharers(&file.source).is_empty() {
            return None;
        }
        let name = project.paths.show(&file.source.path);
        if let Some(generator) = file.generator {
            let home = match generator {
                "CDKTF" => "in the CDKTF program, then run `cdktf synth`",
                "Terramate" => "in its `generate_hcl` block, then run `terramate generate`",
                "Terragrunt" => "in its `generate` block in the Terragrunt configuration",
                _ => {
                    "where the file is generated from (or, if it is not, add `# tfmigrate:ignore generated-file` to that comment)"
                }
            };
            let blocker = Diagnostic::new(Code::Generated, format!("{name} would have to change, and is written by {generator}"))
                .at(at)
                .label(file.signature(), "this marks it as generated")
                .why("The edit would be lost the next time that the file is generated, and the rest of the change would stay.")
                .next(format!("Make the change {home}: the provider block belongs in the root, passed through the call's `providers` map."));
            return Some(blocker);
        }
        let (sharer, reasons) = project
            .sharers(&file.source)
            .iter()
            .find_map(|&sharer| Some((sharer, self.restrictions.objections(project, sharer, &at)?)))?;
        let blocker = Diagnostic::new(
            Code::Linked,
            format!("{name} is linked into {}, which cannot change now", project.show_folder(sharer)),
        )
        .at(at)
        .why("A linked file is edited once, and the edit must be right for every folder that has it.");
        Some(blocker.next(reasons.first().map_or("Resolve that folder's blockers first.", |reason| &reason.next)))
    }

    /// The selected roots that have a step or reach an edited folder.
    pub fn changed_roots(&self) -> BTreeSet<RootId> {
        let mut roots = self.roots_edited_since(&self.original);
        roots.extend(self.steps.iter().map(|step| step.root));
        roots
    }

    pub fn roots_edited_since(&self, before: &Project) -> BTreeSet<RootId> {
        let is_edited = |node: Node<'_>| self.project.is_edited_since(before, node.folder_id());
        self.project.selected().filter(|top| top.all().any(is_edited)).map(|top| top.root_id).collect()
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }
}

/// The configuration files at `paths`, each with a folder that has it.
fn files<'p>(project: &'p Project, paths: &FxHashSet<&OsStr>) -> FxHashMap<&'p OsStr, (FolderId, &'p ConfigFile)> {
    let owners: BTreeSet<FolderId> = paths.iter().flat_map(|path| project.possible_owners(Path::new(path))).collect();
    let all = owners.into_iter().flat_map(|id| {
        let on_disk = project.folder(id).module.files().filter(|file| file.is_on_disk());
        on_disk.map(move |file| (file.source.path.as_os_str(), (id, &**file)))
    });
    all.filter(|(path, _)| paths.contains(path)).collect()
}

/// It has only white space, or is an empty object in JSON.
fn is_blank(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim();
    text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text).trim().is_empty()
}
