//! Other configurations in the repository that read a root's outputs through `terraform_remote_state`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::concrete::{self, Members, Modules};
use crate::addr::{ResourceAddr, Target};
use crate::config::Repetition;
use crate::model::deployments::Setting;
use crate::model::{FolderId, Match, Node, Project, StateLocation, Unread};
use crate::state::{Origin, State};
use crate::syntax::{Block, Expr, Step, StepKind};

/// What the name after a `terraform_remote_state` selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Attribute,
    /// An output of the other root, written as 0.11 had it: with no `.outputs`.
    Output,
    /// On 0.11, an output if the other root has one of this name. That root was not found.
    Either,
}

/// Among the steps after the data source's name, the position of the one that selects from an instance.
pub fn attribute_position(repetition: Repetition, steps: &[Step]) -> usize {
    match (repetition, steps.first()) {
        // 0.11 takes the one instance of a `count` without an index.
        (Repetition::Count, Some(Step { kind: StepKind::Attribute(_), .. })) => 0,
        (Repetition::Once, Some(first)) if !first.is_splat() => 0,
        _ => 1,
    }
}

/// On 0.11, an output named `backend`, `environment` or `workspace` wins over the attribute of that name.
pub fn reading(node: Node<'_>, source: &ResourceAddr, name: &str, engine: Target) -> Reading {
    match name {
        "backend" | "environment" | "workspace" if !engine.has_expressions() => {}
        "id" | "backend" | "config" | "count" | "defaults" | "environment" | "outputs" | "workspace" => {
            return Reading::Attribute;
        }
        _ => return Reading::Output,
    }
    let Some(block) = node.module().resource(source) else { return Reading::Attribute };
    let locations = locations_read(node.project, node.folder_id(), block.base());
    let others = node.project.tops().filter(|top| top.root_id != node.root_id);
    let read: Vec<Node<'_>> =
        others.filter(|&top| node.project.state_owners().matching(top.root_id, &locations) != Match::No).collect();
    match read.iter().filter(|top| top.module().outputs.contains_key(name)).count() {
        _ if read.is_empty() => Reading::Either,
        0 => Reading::Attribute,
        all if all == read.len() => Reading::Output,
        _ => Reading::Either,
    }
}

/// The state that the data source `source` reads, in each use of `folder` and with each deployment's inputs.
pub(super) fn locations_read(project: &Project, folder: FolderId, source: &Block) -> Vec<StateLocation> {
    let mut locations = Vec::new();
    for node in project.instances(folder) {
        let by_files = location_read(node, source, None);
        if by_files.is_complete() {
            locations.push(by_files);
            continue;
        }
        let deployments = node.deployments();
        let has_var_files = deployments.iter().any(|deployment| !deployment.var_files.is_empty());
        for deployment in &deployments {
            let location =
                location_read(node, source, Some(&concrete::variables(deployment, concrete::Defaults::Unknown)));
            // Where only a `-var-file` says which state to read, the root is not run without one.
            if location.is_complete() || !has_var_files || !deployment.var_files.is_empty() {
                locations.push(location);
            }
        }
    }
    locations.dedup();
    locations
}

/// The file that the data source `source` reads, if its backend is the local one and the files fix the path.
pub fn local_file_read(node: Node<'_>, source: &Block) -> Option<PathBuf> {
    let location = location_read(node, source, None);
    location.get("path").filter(|_| location.is_local()).map(PathBuf::from)
}

fn location_read(node: Node<'_>, source: &Block, variables: Option<&Members>) -> StateLocation {
    let modules = variables.map_or_else(Modules::default, |variables| Modules::default().with_inputs(variables));
    let text = |expr: &Expr| modules.value(node, expr).stripped().0.text().ok();
    let Some(backend) = source.body.value("backend").and_then(text) else { return StateLocation::default() };
    let config = source.body.value("config").map(|config| modules.value(node, config).stripped().0);
    let setting = |name: &str| match &config {
        Some(config) if config.as_members().is_some() => concrete::backend_setting(config, name),
        Some(_) => Setting::Unknown,
        None => Setting::of(source.body.blocks_of("config").find_map(|config| config.body.value(name)), text),
    };
    // Terragrunt runs the engine in a copy of the root.
    let dir = node.root().units.is_empty().then_some(node.top().module().dir.as_path());
    StateLocation::new(&backend, dir, setting)
}

/// Each root of its own project whose state the data source `addr` of `reader` names.
pub fn surely_read<'p>(reader: Node<'p>, addr: &ResourceAddr) -> impl Iterator<Item = Node<'p>> + use<'p> {
    let roots = reader.project.state_owners().sure_owners(&locations_of(reader, addr));
    roots.into_iter().map(move |root| reader.project.top(root))
}

fn locations_of(reader: Node<'_>, addr: &ResourceAddr) -> Vec<StateLocation> {
    let block = reader.module().resource(addr);
    block.map(|block| locations_read(reader.project, reader.folder_id(), block.base())).unwrap_or_default()
}

/// Where the root's files say that its state is.
pub fn own_location(top: Node<'_>) -> StateLocation {
    StateLocation::of_root(top.module().backend(), Some(&top.module().dir), &[])
}

/// Where a root with the local backend keeps the default workspace's state, and the folder of the others. `None` for
/// any other backend, and where the files do not say so in plain words.
pub fn local_places(top: Node<'_>) -> Option<[PathBuf; 2]> {
    let (backend, location) = (top.module().backend(), own_location(top));
    let is_local = location.is_local() && (backend.is_some() || !top.root().unread.iter().any(Unread::needs_remote));
    let [file, folder] = [location.get("path")?, location.get("workspace_dir")?].map(PathBuf::from);
    let is_there = |state: &Arc<State>| match &state.origin {
        Origin::Local(path) => *path == file || path.starts_with(&folder),
        Origin::Remote(_) => backend.is_some() || state.origin.is_encrypted(),
    };
    (is_local && top.root().states.iter().all(is_there)).then_some([file, folder])
}

/// Whether the data source `addr` of the root `reader` has exactly the outputs of `read`, in the same workspace.
pub fn mirrors(reader: Node<'_>, addr: &ResourceAddr, read: Node<'_>) -> bool {
    if !addr.is_remote_state() || !reader.is_root() {
        return false;
    }
    let Some([block]) = reader.module().resource(addr).map(|merged| merged.parts()) else { return false };
    if ["count", "for_each", "defaults"].iter().any(|name| block.body.value(name).is_some()) {
        return false;
    }
    let follows = match block.body.value("workspace") {
        Some(workspace) if crate::syntax::print(workspace.unwrapped(), &mut |_| None) == "terraform.workspace" => true,
        Some(_) => return false,
        None => false,
    };
    let has_workspaces = [reader, read].into_iter().any(may_have_workspaces);
    let (own, named) = (own_location(read), location_read(reader, block, None));
    let is_whole = if own.is_local() { local_places(read).is_some() } else { !read.root().is_partial };
    let is_same_place =
        is_whole && own.matches(&named) == Match::Sure && (!has_workspaces || own.has_workspaces_of(&named));
    is_same_place && (follows || !has_workspaces)
}

fn may_have_workspaces(top: Node<'_>) -> bool {
    let root = top.root();
    let speaks_of_them = |node: Node<'_>| node.module().files().any(|file| file.mentions("terraform.workspace"));
    if own_location(top).only_workspace().is_some() {
        return false;
    }
    root.states.iter().any(|state| state.workspace != "default")
        || (!root.has_read_every_state() && top.all().any(speaks_of_them))
}

/// Whether the root `reader` reads the state of `read`, or that of a root which does.
pub fn waits_for(reader: Node<'_>, read: Node<'_>) -> bool {
    let mut seen = BTreeSet::from([reader.root_id]);
    let mut waiting = vec![reader];
    while let Some(top) = waiting.pop() {
        let needed = top.root().units.iter().flat_map(|unit| &unit.dependencies).filter_map(|it| it.dir.as_deref());
        let needed = needed.filter_map(|dir: &Path| top.project.deployed_from(dir));
        waiting.extend(needed.filter(|other| seen.insert(other.root_id)));
        for node in top.all() {
            for (_, source) in node.module().resources().filter(|(_, it)| it.addr.is_remote_state()) {
                waiting.extend(surely_read(node, &source.addr).filter(|other| seen.insert(other.root_id)));
            }
        }
    }
    seen.contains(&read.root_id)
}
