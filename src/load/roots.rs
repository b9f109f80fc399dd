//! Tells roots from modules.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::model::{Folder, FolderId, IsIgnored, Paths, Root, relative};
use crate::plan::Options;
use crate::refactor::split_root::STANDALONE;

/// A root is a folder that nothing calls, or one that shows that it is deployed by itself.
pub(super) fn find(folders: &[Folder], paths: &Paths, options: &Options, is_ignored: &IsIgnored) -> Result<Vec<Root>> {
    let called: BTreeSet<FolderId> = folders.iter().flat_map(Folder::local_callees).collect();
    let links =
        folders.iter().flat_map(|folder| folder.module.entries.iter().filter(|entry| folder.module.is_link(entry)));
    let linked: BTreeSet<&Path> = links.map(|entry| entry.file.source.path.as_path()).collect();
    let is_only_linked = |folder: &Folder| {
        let is_lent = |path: &Path| linked.contains(path) && path.parent() == Some(&folder.module.dir);
        !linked.is_empty()
            && folder.module.files().all(|file| is_lent(&file.source.path))
            && local_evidence(folder).is_none()
    };
    let is_excluded = exclusion(paths, options)?;
    let root = |id: FolderId, evidence| {
        let module = &folders[id.0].module;
        let is_selected = module.dir.starts_with(&paths.dir)
            && !is_excluded(&module.dir)
            && !module.entries.iter().all(|entry| is_ignored(&module.dir.join(entry.name.as_str())));
        Root::new(id, is_selected, evidence)
    };

    let candidates =
        folders.iter().enumerate().filter(|(_, folder)| !folder.module.entries.is_empty() && !is_only_linked(folder));
    let thin = folders.iter().filter(|folder| folder.module.dir.ends_with(STANDALONE));
    let above =
        |thin: &Folder| thin.local_callees().find(|id| thin.module.dir.parent() == Some(&folders[id.0].module.dir));
    let split: BTreeSet<FolderId> = thin.filter_map(above).collect();
    let candidates = candidates.map(|(id, folder)| (FolderId(id), evidence(folder, split.contains(&FolderId(id)))));
    let candidates: Vec<_> = candidates.collect();
    let (mut roots, mut reached) = (Vec::new(), BTreeSet::new());
    // Folders that only a cycle of calls reaches come second, so that the cycle is reported.
    for only_cycles in [false, true] {
        for (id, evidence) in &candidates {
            if if only_cycles {
                !reached.contains(id) && reaches(folders, *id).contains(id)
            } else {
                evidence.is_some()
                    || !called.contains(id)
                    || (options.as_module && folders[id.0].module.dir == paths.dir)
            } {
                roots.push(root(*id, evidence.clone()));
                reached.extend(reaches(folders, *id).into_iter().chain([*id]));
            }
        }
    }
    Ok(roots)
}

pub(super) fn reaches(folders: &[Folder], start: FolderId) -> BTreeSet<FolderId> {
    let (mut found, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(folder) = waiting.pop() {
        waiting.extend(folders[folder.0].local_callees().filter(|callee| found.insert(*callee)));
    }
    found
}

/// Tells whether `--exclude` matches a folder, or one above it.
pub(super) fn exclusion(paths: &Paths, options: &Options) -> Result<impl Fn(&Path) -> bool + use<>> {
    let (excluded, top, cwd) = (globs(&options.exclude)?, paths.dir.clone(), paths.cwd.clone());
    Ok(move |dir: &Path| {
        let mut above = dir.ancestors().take_while(|dir| dir.starts_with(&top));
        !excluded.is_empty() && above.any(|dir| [&top, &cwd].iter().any(|base| excluded.is_match(relative(dir, base))))
    })
}

fn globs(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let trimmed = pattern.trim_start_matches("./").trim_end_matches('/');
        // As in .gitignore, a bare name matches at any depth.
        let anywhere = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        for pattern in [trimmed, trimmed.trim_end_matches("/**")] {
            let glob = GlobBuilder::new(&format!("{anywhere}{pattern}")).literal_separator(true).build();
            set.add(glob.with_context(|| format!("--exclude {pattern} is not a glob"))?);
        }
    }
    Ok(set.build()?)
}

/// A folder that `is_split` has a thin root. It keeps its path, and the emptied folders of its workspaces.
fn evidence(folder: &Folder, is_split: bool) -> Option<String> {
    if is_split && folder.module.backend().is_none() && !folder.has("terragrunt.hcl") {
        let states = crate::backend::local_states(&folder.module.dir, None, None);
        return local_evidence(folder).filter(|_| !states.is_ok_and(|states| states.is_empty()));
    }
    let is_example = folder.module.dir.parent().and_then(Path::file_name).is_some_and(|name| name == "examples");
    let backend = folder.module.backend().map(|_| "it has a backend".to_owned());
    backend.or_else(|| local_evidence(folder)).or_else(|| is_example.then(|| "it is an example".into()))
}

/// Files that show a deployment from this very folder.
fn local_evidence(folder: &Folder) -> Option<String> {
    let shows_it = |name: &str| {
        let name = name.strip_suffix(".json").unwrap_or(name);
        matches!(name, "terraform.tfstate" | "terraform.tfstate.d" | "terraform.tfvars" | "terragrunt.hcl")
            || name.ends_with(".auto.tfvars")
    };
    folder.others.iter().find(|name| shows_it(name)).map(|name| format!("it has {name}"))
}
