//! Reads each selected root's states, in every workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use crate::addr::Name;
use crate::backend;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::Engine;
use crate::model::{Folder, Paths, Root, Storage};
use crate::plan::Options;
use crate::state::Origin;

pub(super) fn read(roots: &mut [Root], folders: &[Folder], paths: &Paths, options: &Options) -> Result<()> {
    let given = options
        .state
        .as_deref()
        .map(|path| dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display())))
        .transpose()?;
    let selected = || roots.iter().filter(|root| root.is_selected).map(|root| root.folder);
    let owner = selected()
        .find(|folder| folders[folder.0].module.dir == paths.dir)
        .or(selected().next().filter(|_| selected().count() == 1));
    if given.is_some() && owner.is_none() {
        bail!(
            "--state is one root's state, and {} holds {} roots; name that root's folder",
            paths.show(&paths.dir),
            selected().count()
        );
    }
    let doing = if options.remote { "Pulling the states of roots" } else { "Reading the states of roots" };
    let progress = crate::progress::start(doing, Some(selected().count()));
    roots.par_iter_mut().filter(|root| root.is_selected).try_for_each(|root| {
        let given = given.as_deref().filter(|_| owner == Some(root.folder));
        read_root(root, &folders[root.folder.0], paths, given, options).map(|()| progress.inc(1))
    })?;

    let mut owners: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    for (index, root) in roots.iter().enumerate() {
        let local = root.states.iter().filter_map(|state| {
            if let Origin::Local(path) = &state.origin { dunce::canonicalize(path).ok() } else { None }
        });
        local.for_each(|path| owners.entry(path).or_default().push(index));
    }
    for (path, owners) in owners.into_iter().filter(|(_, owners)| owners.len() > 1) {
        let blocker = unreadable(paths, &path, "more than one root or workspace keeps its state there")
            .next("Run tfmigrate on the one root that it belongs to.");
        owners.into_iter().for_each(|index| roots[index].diagnostics.push(blocker.clone()));
    }
    Ok(())
}

fn read_root(root: &mut Root, folder: &Folder, paths: &Paths, given: Option<&Path>, options: &Options) -> Result<()> {
    let (module, declared) = (&folder.module, folder.module.backend());
    let (dir, kind) = (&module.dir, declared.map_or("local", |backend| backend.kind()));
    let mut files: Vec<(Name, PathBuf)> = Vec::new();
    if !root.units.is_empty() {
        // The engine cannot reach a unit's backend without Terragrunt.
        root.storage = Storage::Unread("Terragrunt".into());
        let known = root.units.iter().filter_map(|unit| unit.state.clone()).filter(|path| path.exists());
        let own = Some(dir.join("terraform.tfstate")).filter(|path| path.exists());
        let known: std::collections::BTreeSet<PathBuf> = known.chain(own).collect();
        files = known.into_iter().map(|path| ("default".into(), path)).collect();
    } else if kind == "local" {
        // `init -backend-config` can say where the state is.
        let initialized =
            declared.and_then(|_| backend::initialized(dir)).filter(|initialized| initialized.kind == kind);
        let (path, workspaces) =
            initialized.map_or((None, None), |initialized| (initialized.path, initialized.workspace_dir));
        let setting = |name| declared.and_then(|backend| backend.setting(name));
        match backend::local_states(
            dir,
            path.as_deref().or(setting("path")),
            workspaces.as_deref().or(setting("workspace_dir")),
        ) {
            Ok(found) => files = found,
            Err(error) => root.diagnostics.push(unreadable(paths, dir, &error.to_string())),
        }
    } else {
        root.storage = Storage::Unread(kind.into());
    }
    // Through the engine an encrypted local state can be read too.
    if options.remote && given.is_none() && root.units.is_empty() && (kind != "local" || module.encrypts_state()) {
        let engine = Engine::find(options.to.map(|target| target.flavor()))?;
        match backend::pull_all(&engine, dir, module.encrypts_state()) {
            Ok(states) => (root.storage, root.states) = (Storage::Pulled, states.into_iter().map(Arc::new).collect()),
            Err(error) => root.diagnostics.push(
                unreadable(paths, dir, &format!("{error:#}"))
                    .next("Make sure that the engine's `init` and `state pull` work there, then run this again."),
            ),
        }
        return Ok(());
    }
    if let Some(given) = given {
        files.retain(|(workspace, path)| {
            workspace != "default" && dunce::canonicalize(path).is_ok_and(|path| path != given)
        });
        files.insert(0, ("default".into(), given.to_owned()));
    }
    for (workspace, path) in files {
        match backend::read_local(&path, workspace) {
            Ok(state) => root.states.extend(state.map(Arc::new)),
            Err(error) => root.diagnostics.push(unreadable(paths, &path, &error.to_string())),
        }
    }
    Ok(())
}

fn unreadable(paths: &Paths, path: &Path, reason: &str) -> Diagnostic {
    let next = match reason.contains("encrypted") {
        true => format!("Run {} to have the engine decrypt it.", paths.command("plan --remote")),
        false => format!("Restore the state from a backup, then run {}.", paths.command("plan")),
    };
    Diagnostic::new(Code::UnreadableState, format!("cannot use the state at {}: {reason}", paths.show(path)))
        .in_file(path)
        .why("A root's files and its state must change together, so nothing that this root uses was changed.")
        .next(next)
}
