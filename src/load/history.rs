//! Finds, for each stranded provider configuration, the last version of its root that had it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use rustc_hash::FxHashMap;

use super::folders::read_text;
use super::git::Git;
use crate::addr::{Flavor, Name, ProviderAddr};
use crate::config::{ConfigFile, Entry, FileName, Module};
use crate::eval::{Evaluator, Input};
use crate::model::{Binding, Callee, Folder, FolderId, Forgotten, Node, Past, Project, Root, RootId, relative};
use crate::refactor::rebind;
use crate::source::{self, Source};
use crate::syntax;

/// Fills in `Root::history`. Git runs only if something is stranded.
pub(super) fn recall(project: &mut Project) {
    let wanted: Vec<(RootId, ProviderAddr)> = project
        .selected()
        .flat_map(|top| rebind::stranded(top).into_keys().map(move |addr| (top.root_id, addr.clone())))
        .collect();
    if wanted.is_empty() {
        return;
    }
    let git = project.paths.git.as_deref().ok_or(Forgotten::NoRepository);
    let mut archive = git.and_then(|top| Git::open(top).ok_or(Forgotten::GitFailed)).map(|(git, is_shallow)| Archive {
        git,
        is_shallow,
        files: FxHashMap::default(),
    });
    let versions = Default::default();
    for (root, addr) in wanted {
        let past = archive.as_mut().map_err(|why| *why).and_then(|it| it.search(project.top(root), &addr, &versions));
        Arc::make_mut(&mut project.roots[root.0]).history.insert(addr, past);
    }
}

struct Archive {
    git: Git,
    is_shallow: bool,
    /// By path and hash: most files are the same from one commit to the next.
    files: FxHashMap<(PathBuf, Vec<u8>), Arc<ConfigFile>>,
}

impl Archive {
    /// The branch's own line comes before merged branches, whose newer commits can have older settings.
    fn search(
        &mut self,
        top: Node<'_>,
        addr: &ProviderAddr,
        versions: &[OnceCell<Vec<String>>; 2],
    ) -> Result<Past, Forgotten> {
        if let Some(past) = self.look(top, addr, "HEAD") {
            return Ok(past);
        }
        for (known, follows_merges) in versions.iter().zip([false, true]) {
            let versions = known.get_or_init(|| self.git.versions(follows_merges));
            if let Some(past) = versions.iter().find_map(|version| self.look(top, addr, version)) {
                return Ok(past);
            }
        }
        Err(if self.is_shallow { Forgotten::Shallow } else { Forgotten::NeverCommitted })
    }

    fn look(&mut self, top: Node<'_>, addr: &ProviderAddr, version: &str) -> Option<Past> {
        let mut commit = self.git.object(version)?.id;
        self.project(top, &commit, &|call| addr.module.0.contains(call))?.top(RootId(0)).block_at(addr)?;
        let project = Arc::new(self.project(top, &commit, &|_| true)?);
        let lost = self.lost(top, &commit, &project.top(RootId(0)).block_at(addr)?);
        commit.truncate(10);
        Some(Past { commit, project, lost })
    }

    /// The root as it was, with the modules of the calls that `follows` picks. Downloaded modules are today's.
    fn project(&mut self, top: Node<'_>, commit: &str, follows: &dyn Fn(&Name) -> bool) -> Option<Project> {
        let (today, flavor) = (top.root(), top.target().flavor());
        let mut folders = if today.downloaded.is_empty() { Vec::new() } else { top.project.folders.clone() };
        let first = folders.len();
        let mut modules = vec![self.module(commit, &top.module().dir, flavor)?];
        let mut ids = BTreeMap::from([(top.module().dir.clone(), FolderId(first))]);
        while let Some(module) = modules.get(folders.len() - first).cloned() {
            let mut callees = BTreeMap::new();
            let sources = module.calls.iter().filter(|call| follows(&call.name)).filter_map(|call| call.source());
            for source in sources {
                let dir = module.dir.join(source.replace('\\', "/")).clean();
                if let Some(callee) = (!ids.contains_key(&dir)).then(|| self.module(commit, &dir, flavor)).flatten() {
                    ids.insert(dir.clone(), FolderId(first + modules.len()));
                    modules.push(callee);
                }
                callees.extend(ids.get(&dir).map(|id| (source.into(), Callee::Local(*id))));
            }
            folders.push(Arc::new(Folder { module, callees, ..Folder::default() }));
        }
        let root = Root {
            target: today.target,
            downloaded: today.downloaded.clone(),
            ..Root::new(FolderId(first), true, None)
        };
        Some(Project::new(top.project.paths.clone(), folders, vec![Arc::new(root)], Arc::new(|_| false)))
    }

    fn module(&mut self, commit: &str, dir: &Path, flavor: Flavor) -> Option<Module> {
        let folder = self.git.at(commit, dir).filter(|object| object.is_folder)?;
        let files = folder.files();
        let has_twin = |name: FileName<'_>| {
            files.iter().any(|(other, _)| FileName::parse(other) == Some(FileName { is_tofu: true, ..name }))
        };
        let mut entries = Vec::new();
        for &(name, hash) in &files {
            let Some(parsed) = FileName::parse(name) else { continue };
            if if flavor == Flavor::OpenTofu { !parsed.is_tofu && has_twin(parsed) } else { parsed.is_tofu } {
                continue;
            }
            let path = dir.join(name);
            let key = hash.map(|hash| (path.clone(), hash.to_vec()));
            let file = key.as_ref().and_then(|key| self.files.get(key).cloned()).or_else(|| {
                let text = source::decode(self.git.at(commit, &path)?.bytes);
                let file = Arc::new(ConfigFile::parse(Source::new(path, text), parsed.format));
                self.files.extend(key.map(|key| (key, Arc::clone(&file))));
                Some(file)
            });
            entries.extend(file.map(|file| Entry { name: name.into(), file }));
        }
        Some(Module::new(dir.to_owned(), entries))
    }

    /// The same text can mean something else today: a file that it reads, or a root variable, may have changed.
    fn lost(&mut self, top: Node<'_>, commit: &str, block: &Binding<'_>) -> Option<String> {
        let (mut evaluator, owner) = (Evaluator::default(), block.node()?);
        let settings = evaluator.settings(block).ok()??;
        let (dir, paths) = (&top.module().dir, &top.project.paths);
        let in_module = format!("{}/", relative(&owner.module().dir, dir));
        evaluator.inputs(&settings).into_iter().find_map(|input| match input {
            Input::Variable(name) => {
                top.module().variable(name)?;
                let has_changed = default(owner.top(), name) != default(top, name) || self.is_reset(top, commit, name);
                has_changed.then(|| format!("var.{name}, whose value has changed since"))
            }
            Input::File(text) | Input::Text(text) => {
                let is_file = matches!(input, Input::File(_)) || (!owner.is_root() && text.starts_with(&in_module));
                if !(is_file || text.contains('/')) || text.starts_with(['~', '/']) {
                    return None;
                }
                let path = dir.join(text).clean();
                let (old, name) = (self.git.at(commit, &path), paths.show(&path));
                if !path.exists() {
                    // Literal text can be just the start of a name.
                    let is_gone = matches!(input, Input::File(_)) || (is_file && !path.parent()?.exists());
                    return (is_gone || old.is_some()).then(|| format!("{name}, which is gone"));
                }
                let (old, now) = (source::decode(old.filter(|old| !old.is_folder)?.bytes), read_text(&path).ok()?);
                old.lines().ne(now.lines()).then(|| format!("{name}, which has changed since"))
            }
        })
    }

    /// Whether a tfvars file that was committed then gives the variable another value today.
    fn is_reset(&mut self, top: Node<'_>, commit: &str, variable: &str) -> bool {
        let dir = &top.module().dir;
        let Some(folder) = self.git.at(commit, dir) else { return false };
        let mut names = folder.files().into_iter().map(|(name, _)| name);
        names.any(|name| {
            let is_json = name.ends_with(".tfvars.json");
            let value = |text: String| {
                let document = if is_json { syntax::parse_json_values(&text) } else { syntax::parse_hcl(&text) };
                Some(syntax::print(document.ok()?.body.value(variable)?, &mut |_| None))
            };
            (is_json || name.ends_with(".tfvars"))
                && self.git.at(commit, &dir.join(name)).and_then(|old| value(source::decode(old.bytes)))
                    != read_text(&dir.join(name)).ok().and_then(value)
        })
    }
}

fn default(top: Node<'_>, variable: &str) -> Option<String> {
    Some(syntax::print(top.module().variable(variable)?.default()?.expr, &mut |_| None))
}
