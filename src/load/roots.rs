//! Tells roots from modules.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::folders::Folders;
use super::store::Store;
use crate::addr::Name;
use crate::config::{Backend, Ignores, Inputs};
use crate::diagnostic::Code;
use crate::model::{Folder, FolderId, IsIgnored, Paths, Root, STANDALONE, Settings, relative};
use crate::plan::Options;
use crate::source::{Source, Span};

/// A root is a folder that nothing calls, or one that shows that it is deployed by itself.
pub(super) fn find(
    read: &Folders,
    paths: &Paths,
    options: &Options,
    is_excluded: &dyn Fn(&Path) -> bool,
    is_ignored: &IsIgnored,
) -> Vec<Root> {
    let folders = &read.all[..];
    let called: BTreeSet<FolderId> = folders.iter().flat_map(Folder::local_callees).collect();
    let is_left_out = |file: &Path| is_ignored(file) || is_excluded(file);
    let root = |id: FolderId, evidence| {
        let module = &folders[id.0].module;
        let is_selected = module.dir.starts_with(&paths.dir)
            && !is_excluded(&module.dir)
            && !module.entries.iter().all(|entry| is_left_out(&module.dir.join(entry.name.as_str())));
        Root::new(id, is_selected, evidence)
    };

    let mut roots = Vec::new();
    let mut reached = BTreeSet::new();
    let mut others = Vec::new();
    for (id, evidence) in candidates(read, paths) {
        let is_published = options.as_module && folders[id.0].module.dir == paths.dir;
        if evidence.is_some() || !called.contains(&id) || is_published {
            roots.push(root(id, evidence));
            reached.extend(reaches(folders, id));
        } else {
            others.push(id);
        }
    }
    // Folders that only a cycle of calls reaches come second, so that the cycle is reported.
    for id in others {
        if !reached.contains(&id) && reaches(folders, id).contains(&id) {
            roots.push(root(id, None));
            reached.extend(reaches(folders, id));
        }
    }
    let mut ignores = Ignores::default();
    let mut is_a_copy = |root: &Root| {
        let mut calls = folders[root.folder.0].module.calls.iter();
        calls.any(|call| ignores.accepts_at(&call.block.location(), Code::OutsideCaller))
    };
    roots.retain(|root| root.is_selected || !is_a_copy(root));
    roots
}

/// Gives each root its entries in `tfmigrate.toml`. A folder that has one is a root.
pub(super) fn add_declared(
    roots: &mut Vec<Root>,
    folders: &Folders,
    paths: &Paths,
    settings: &Settings,
    is_excluded: &dyn Fn(&Path) -> bool,
) {
    for entry in &settings.deployments {
        let Some(folder) = folders.find(&entry.root) else { continue };
        let position = roots.iter().position(|root| root.folder == folder).unwrap_or_else(|| {
            roots.push(Root::new(folder, entry.root.starts_with(&paths.dir) && !is_excluded(&entry.root), None));
            roots.len() - 1
        });
        roots[position].evidence.get_or_insert_with(|| "tfmigrate.toml lists it".into());
        roots[position].declared.push(entry.clone());
    }
}

/// Each folder with configuration of its own, and what shows that it is deployed.
fn candidates(read: &Folders, paths: &Paths) -> Vec<(FolderId, Option<String>)> {
    let folders = &read.all;
    let mut linked: BTreeSet<&Path> = BTreeSet::new();
    let mut split = BTreeSet::new();
    for folder in folders {
        let module = &folder.module;
        if module.has_links {
            let links = module.entries.iter().filter(|it| module.is_link(it));
            linked.extend(links.map(|it| it.file.source.path.as_path()));
        }
        if module.dir.ends_with(STANDALONE) {
            split.extend(folder.local_callees().find(|id| module.dir.parent() == Some(&folders[id.0].module.dir)));
        }
    }
    let is_only_linked = |folder: &Folder| {
        let is_lent = |path: &Path| linked.contains(path) && path.parent() == Some(&folder.module.dir);
        folder.module.files().all(|file| is_lent(&file.source.path)) && local_sign(&read.store, folder).is_none()
    };
    let mut candidates = Vec::new();
    for (index, folder) in folders.iter().enumerate() {
        if !folder.module.entries.is_empty() && !is_only_linked(folder) {
            candidates.push((FolderId(index), evidence(&read.store, paths, folder, split.contains(&FolderId(index)))));
        }
    }
    candidates
}

pub(super) fn reaches(folders: &[Folder], start: FolderId) -> BTreeSet<FolderId> {
    let mut found = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(folder) = waiting.pop() {
        waiting.extend(folders[folder.0].local_callees().filter(|callee| found.insert(*callee)));
    }
    found
}

/// Tells whether `--exclude` or `tfmigrate.toml` matches a file or a folder, or one above it. That can be outside DIR.
/// What the user names is not left out for a setting.
pub(super) fn exclusion(
    paths: &Paths,
    options: &Options,
    settings: &Settings,
) -> Result<impl Fn(&Path) -> bool + use<>> {
    let (flagged, dir, cwd) = (globs(&options.exclude)?, paths.dir.clone(), paths.cwd.clone());
    let (listed, top) = (globs(&settings.exclude).context("cannot use tfmigrate.toml")?, settings.top.clone());
    let mut named = vec![dir.clone()];
    named.extend(
        options.refactoring.iter().flat_map(|it| &it.folders).filter(|it| !it.is_optional).map(|it| it.dir.clone()),
    );
    Ok(move |path: &Path| {
        let is_flagged = |it: &Path| [&dir, &cwd].iter().any(|base| flagged.is_match(relative(it, base)));
        let is_listed = |it: &Path| it.strip_prefix(&top).is_ok_and(|it| listed.is_match(it));
        let mut below_dir = path.ancestors().take_while(|above| *above == dir || !dir.starts_with(above));
        let mut below_named = path.ancestors().take_while(|above| !named.iter().any(|dir| dir.starts_with(above)));
        (!flagged.is_empty() && below_dir.any(is_flagged)) || (!listed.is_empty() && below_named.any(is_listed))
    })
}

/// A pattern also matches itself, as the folder `{{cookiecutter.name}}` should.
fn globs(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let trimmed = pattern.trim_start_matches("./").trim_end_matches('/');
        // As in .gitignore, a bare name matches at any depth.
        let anywhere = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let glob = |text: &str| GlobBuilder::new(&format!("{anywhere}{text}")).literal_separator(true).build();
        set.add(glob(&globset::escape(trimmed))?);
        if Path::new(trimmed).exists() && glob(trimmed).is_err() {
            continue;
        }
        for text in [trimmed, trimmed.trim_end_matches("/**")] {
            set.add(glob(text).with_context(|| format!("cannot exclude {pattern}, which is not a glob"))?);
        }
    }
    Ok(set.build()?)
}

/// A folder that `is_split` has a thin root. It keeps its path, and the emptied folders of its workspaces.
fn evidence(store: &Store, paths: &Paths, folder: &Folder, is_split: bool) -> Option<String> {
    let local =
        || local_sign(store, folder).map(|name| format!("it has {}", paths.show(&folder.module.dir.join(name))));
    if is_split && folder.module.backend().is_none() && !folder.has("terragrunt.hcl") {
        let states = crate::backend::local_states(&folder.module.dir, None, None);
        return local().filter(|_| !states.is_ok_and(|states| states.is_empty()));
    }
    let is_example = folder.module.dir.parent().and_then(Path::file_name).is_some_and(|name| name == "examples");
    let is_accepted = |backend: &Backend<'_>| Ignores::default().accepts_at(&backend.location(), Code::RootAndModule);
    let backend = folder.module.backend().filter(|backend| !is_accepted(backend)).map(|backend| {
        let at = backend.location();
        format!("it has a backend, at {}:{}", paths.show(&at.source.path), at.line())
    });
    backend.or_else(local).or_else(|| is_example.then(|| "it is an example".into()))
}

/// A file that shows a deployment from this very folder.
fn local_sign<'f>(store: &Store, folder: &'f Folder) -> Option<&'f Name> {
    let shows_it = |name: &str| match name {
        "terraform.tfstate" => !is_empty_state(&folder.module.dir.join(name)),
        "terraform.tfstate.d" => !crate::backend::local_states(&folder.module.dir, None, None)
            .is_ok_and(|states| states.iter().all(|(_, path)| is_empty_state(path))),
        "terragrunt.hcl" | "terragrunt.hcl.json" => true,
        _ if Inputs::is_auto_loaded(name) => {
            let path = folder.module.dir.join(name);
            let text = store.text(&path).unwrap_or_default();
            !Ignores::default().accepts_at(&Source::new(path, text).at(Span::default()), Code::RootAndModule)
        }
        _ => false,
    };
    folder.others.iter().find(|name| shows_it(name))
}

/// As a trial run leaves one. Such a state is small, so a large one is not read twice.
fn is_empty_state(path: &Path) -> bool {
    const SMALL: u64 = 16 << 10;
    path.metadata().is_ok_and(|metadata| metadata.len() < SMALL)
        && crate::backend::read_local(path, "default".into())
            .is_ok_and(|it| it.is_none_or(|it| it.resources.is_empty()))
}
