//! Which engine each root is written for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;

use super::store::Store;
use super::{upgrade, version_files};
use crate::addr::{Constraint, Flavor, ProviderType, Target, Version};
use crate::config::Entry;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::Engine;
use crate::model::{Folder, Node, Paths, Project, Root, Storage};
use crate::plan::Options;
use crate::state::Origin;

/// A target, and where it came from.
type Found = (Target, String);

pub(super) struct Detector<'a> {
    paths: &'a Paths,
    options: &'a Options,
    store: &'a Store,
    pinned: Mutex<FxHashMap<PathBuf, Option<Found>>>,
}

impl<'a> Detector<'a> {
    pub fn new(paths: &'a Paths, options: &'a Options, store: &'a Store) -> Self {
        Self { paths, options, store, pinned: Mutex::default() }
    }

    pub fn detect(&self, top: Node<'_>, root: &mut Root) -> Result<()> {
        let (from_state, floor) = (self.of_states(top), floor(top));
        let flagged = self.options.to.map(|target| (target, "--to".to_owned()));
        let found = if root.storage == Storage::Pulled {
            self.of_engine(top, flagged.clone())?
        } else {
            let (target, origin) =
                from_state.or_else(|| self.of_version_files(top)).unwrap_or_else(|| newest_admitted(top, floor));
            root.current = Some(target);
            // The files may be ahead of a state that no engine has written since.
            match floor
                .map(|floor| floor.on(target.flavor()))
                .filter(|floor| *floor > target && origin != "required_version")
            {
                Some(floor) => {
                    root.pinned = self.of_version_files(top).map(|(pinned, _)| pinned).filter(|_| flagged.is_none());
                    (floor, format!("its syntax, which is newer than {origin}"))
                }
                None => (target, origin),
            }
        };
        // Outside an upgrade, syntax that only 0.11 accepts is a mistake.
        if flagged.is_none() && found.0.has_expressions() && root.current != Some(Target::OLDEST) {
            let message = format!("{} cannot read this; only Terraform 0.11 can", found.0);
            let places = entries(top).filter_map(|entry| Some(entry.file.at(entry.file.era.legacy_syntax?)));
            let next = "Correct the file, or run `terraform 0.12upgrade` there. For a root on 0.11, give --to 0.11.";
            root.diagnostics.extend(places.map(|place| Diagnostic::unreadable(place, &message).next(next)));
        }
        (root.target, root.target_origin) = flagged.unwrap_or(found);
        if root.current.is_some_and(|current| !current.has_sources()) {
            let pinned = self.of_version_files(top);
            root.diagnostics.extend(upgrade::stop_on_the_way(top, root));
            if let (None, Some(ahead)) = (self.options.to, pinned.or_else(|| required_instead(top, root.target))) {
                root.diagnostics.extend(upgrade::state_left_behind(top, root, ahead));
            }
        }
        Ok(())
    }

    /// The oldest of the workspaces decides.
    fn of_states(&self, top: Node<'_>) -> Option<Found> {
        let found = top.root().states.iter().filter_map(|state| {
            let Origin::Local(path) = &state.origin else { return None };
            let flavor =
                state.flavor().or_else(|| flavor(top)).or_else(|| Some(self.of_version_files(top)?.0.flavor()));
            let version = state.engine_version?;
            let flavor = flavor.filter(|_| state.flavor().is_some() || version >= Version::new(1, 6, 0));
            let mut addresses = state.resources.iter().flat_map(|resource| &resource.bindings);
            let is_qualified =
                addresses.next().is_some_and(|binding| matches!(binding.provider.provider, ProviderType::Qualified(_)));
            let floor = if is_qualified { Target::terraform(0, 13) } else { Target::OLDEST };
            Some((
                Target::of(flavor.unwrap_or(Flavor::Terraform), version).max(floor),
                crate::model::relative(path, &top.module().dir),
            ))
        });
        found.min()
    }

    /// A push stamps the state with the engine's version, so it must be the engine that the root is meant for.
    fn of_engine(&self, top: Node<'_>, flagged: Option<Found>) -> Result<Found> {
        let target = match top.root().states.iter().find_map(|state| state.origin.remote()) {
            Some(remote) => crate::backend::engine_of(remote)?.version(&remote.dir)?,
            None => Engine::find(self.options.to.map(Target::flavor))?.version(&top.module().dir)?,
        };
        if let Some((other, origin)) =
            flagged.into_iter().chain(self.of_version_files(top)).find(|(other, _)| *other != target)
        {
            bail!(
                "the engine is {target}, but {origin} asks for {other}, and a push stamps the state with the engine's version; set TFMIGRATE_EXEC_PATH to {other}"
            );
        }
        Ok((target, "the engine".into()))
    }

    /// The nearest one wins.
    fn of_version_files(&self, top: Node<'_>) -> Option<Found> {
        let dir = &top.module().dir;
        if let Some(found) = self.pinned_in(dir, |name| top.folder().has(name)) {
            return Some(found);
        }
        let mut above = dir
            .ancestors()
            .skip(1)
            .take_while(|above| self.paths.git.as_ref().is_none_or(|git| above.starts_with(git)));
        let mut pinned = self.pinned.lock().ok()?;
        above.find_map(|dir| pinned.entry(dir.to_owned()).or_insert_with(|| self.pinned_in(dir, |_| true)).clone())
    }

    fn pinned_in(&self, dir: &Path, may_have: impl Fn(&str) -> bool) -> Option<Found> {
        let (target, name) = version_files::pinned_in(self.store, dir, may_have)?;
        Some((target, self.paths.show(&dir.join(name))))
    }
}

fn entries(top: Node<'_>) -> impl Iterator<Item = &Entry> {
    top.all().filter(|node| !node.is_downloaded()).flat_map(|node| &node.module().entries)
}

/// OpenTofu, if the lock file or the files themselves show it.
fn flavor(top: Node<'_>) -> Option<Flavor> {
    let locked = top.root().locked.iter().filter_map(|source| Flavor::of_registry(source.host.as_ref()?)).max();
    let has_repeated_provider =
        || top.module().providers.iter().any(|provider| provider.block.value("for_each").is_some());
    let requirements = || top.all().filter(|node| !node.is_downloaded()).flat_map(|node| &node.module().requirements);
    let names_its_registry = || {
        let mut hosts = requirements().filter_map(|requirement| requirement.source.as_ref()?.host.as_ref());
        hosts.any(|host| host == Flavor::OpenTofu.registry())
    };
    locked.or_else(|| {
        (entries(top).any(Entry::is_tofu)
            || top.module().encrypts_state()
            || top.all().any(|node| !node.is_downloaded() && node.module().blocks_of("language").next().is_some())
            || has_repeated_provider()
            || names_its_registry())
        .then_some(Flavor::OpenTofu)
    })
}

/// The oldest engine that can read the whole tree, if that is newer than 0.11.
fn floor(top: Node<'_>) -> Option<Target> {
    let has_only_tofu = |node: Node<'_>| {
        let entries = &node.module().entries;
        !entries.is_empty() && entries.iter().all(Entry::is_tofu) && node.folder().hidden.is_empty()
    };
    let of_names = top.all().any(has_only_tofu).then_some(Target::terraform(1, 8));
    entries(top).filter_map(|entry| entry.file.era.floor).chain(of_names).max()
}

/// The engine that `required_version` asks for, if it excludes `target`.
fn required_instead(top: Node<'_>, target: Target) -> Option<Found> {
    if constraint(top).admits_release(target) {
        return None;
    }
    Some((newest_admitted(top, floor(top)).0, "required_version".into()))
}

/// Every `required_version` of the tree, as one.
fn constraint(top: Node<'_>) -> Constraint {
    let mut seen = BTreeSet::new();
    let constraints =
        top.all().filter(|node| seen.insert(node.folder_id())).flat_map(|node| node.module().required_versions());
    constraints.fold(Constraint::default(), |all, (_, constraint)| all.and(&constraint))
}

fn newest_admitted(top: Node<'_>, floor: Option<Target>) -> Found {
    let constraint = constraint(top);
    let has = |test: fn(&crate::config::Era) -> bool| entries(top).any(|entry| test(&entry.file.era));
    let is_legacy =
        floor.is_none() && top.root().locked.is_empty() && has(|era| era.legacy_style || era.legacy_syntax.is_some());
    if is_legacy && constraint.admits_release(Target::OLDEST) {
        return (Target::OLDEST, "its syntax".into());
    }
    let known = || Target::known(flavor(top).unwrap_or(Flavor::Terraform));
    let admitted = || known().filter(|target| constraint.admits_release(*target));
    let has_legacy_forms = has(|era| era.legacy_forms) && floor.is_none_or(|floor| !floor.rejects_legacy_forms());
    let newest = known().next().unwrap_or(Target::OLDEST);
    match (admitted().next(), admitted().find(|target| has_legacy_forms && !target.rejects_legacy_forms())) {
        (Some(first), Some(older)) if older != first => (older, "its syntax".into()),
        (Some(first), _) if first != newest => (first, "required_version".into()),
        _ => match oldest_admitted_after(newest, &constraint) {
            Some(later) if admitted().next().is_none() => (later, "required_version".into()),
            _ => (newest, "the default".into()),
        },
    }
}

/// For a constraint such as `>= 1.40`, which only releases newer than any that tfmigrate knows can meet.
fn oldest_admitted_after(newest: Target, constraint: &Constraint) -> Option<Target> {
    let near = constraint.bounds().flat_map(|bound| [bound, Version { minor: bound.minor.saturating_add(1), ..bound }]);
    let targets = near.map(|version| Target::of(newest.flavor(), version));
    targets.filter(|target| *target > newest && constraint.admits_release(*target)).min()
}

/// Folders were read as OpenTofu reads them. Those that Terraform, or OpenTofu before 1.8, uses lose their `.tofu` files.
pub(super) fn choose_files(project: &Project, roots: &mut [Root], folders: &mut [Arc<Folder>]) {
    for id in project.folder_ids() {
        let folder = project.folder(id);
        let Some(tofu_file) = folder.module.entries.iter().find(|entry| entry.is_tofu()) else { continue };
        let reads_them: BTreeSet<bool> =
            project.instances(id).map(|node| roots[node.root_id.0].target.reads_tofu_files()).collect();
        let wires = |entry: &Entry| {
            entry.file.blocks().iter().any(|block| matches!(block.kind.as_str(), "provider" | "module"))
        };
        if reads_them.len() > 1
            && folder.module.entries.iter().filter(|it| it.is_tofu()).chain(&folder.hidden).any(wires)
        {
            let summary = format!("the engines that use {} read different files in it", project.show_folder(id));
            let blocker = Diagnostic::new(Code::MixedEngines, summary)
                .in_file(&tofu_file.file.source.path)
                .why("An edit that is right for one engine would be missing for the other.")
                .next("Give all roots one engine with --to, or keep provider blocks and module calls out of files that only one reads.");
            for node in project.instances(id) {
                roots[node.root_id.0].diagnostics.push(blocker.clone());
            }
        } else if reads_them.contains(&false) {
            folders[id.0] = Arc::new(without_tofu_files(folder));
        }
    }
}

/// A folder that only `target` uses.
pub(super) fn as_read_by(target: Target, folder: Folder) -> Folder {
    if target.reads_tofu_files() || !folder.module.entries.iter().any(Entry::is_tofu) {
        return folder;
    }
    without_tofu_files(&folder)
}

fn without_tofu_files(folder: &Folder) -> Folder {
    let (hidden, entries) = folder.module.entries.iter().chain(&folder.hidden).cloned().partition(Entry::is_tofu);
    Folder { hidden, ..folder.with_entries(entries) }
}

/// Engines before 0.13 ignore a `providers` map in an override file, and later ones take it in place of the call's own.
pub(super) fn choose_maps(project: &Project, roots: &mut [Root], folders: &mut [Arc<Folder>]) {
    for id in project.folder_ids() {
        let maps = folders[id.0].module.calls.iter().map(|call| call.passing_block());
        let Some(at) = maps.filter(|block| block.is_override).map(|block| block.location()).next() else { continue };
        let users: BTreeSet<usize> = project.instances(id).map(|node| node.root_id.0).collect();
        let is_old = |root: &Root| !root.target.has_sources();
        let was_old = |root: &Root| {
            is_old(root)
                || (root.is_upgraded()
                    && root.target_origin == "--to"
                    && root.current.is_some_and(|old| !old.has_sources()))
        };
        if users.iter().all(|&root| is_old(&roots[root])) {
            let folder = &folders[id.0];
            folders[id.0] = Arc::new(Folder { module: folder.module.clone().keeping_own_maps(), ..(**folder).clone() });
        } else if users.iter().any(|&root| was_old(&roots[root])) {
            let blocker = Diagnostic::new(Code::Override, "engines before and after 0.13 disagree about this call's providers")
                .at(at)
                .why("The older ones ignore a `providers` map in an override file, so the newer would move the module to other settings.")
                .next("Put the map that you mean into the call itself and delete the override's, then plan again.");
            for root in users {
                roots[root].diagnostics.push(blocker.clone());
            }
        }
    }
}
