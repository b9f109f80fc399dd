//! Which calls go, in which roots.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use crate::addr::ModulePath;
use crate::config::Call;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{FolderId, Node, Project, RootId};
use crate::rewrite::Restrictions;

/// A call that goes, at one place in one root's tree.
#[derive(Clone)]
pub struct RemovedCall<'p> {
    pub parent: Node<'p>,
    pub call: &'p Call,
    pub path: ModulePath,
}

pub struct Scope<'p> {
    pub project: &'p Project,
    /// None is inside another.
    pub calls: Vec<RemovedCall<'p>>,
    /// The folders from each root down to the calls, with a use of each. Only these can refer to the modules.
    pub(super) folders: BTreeMap<FolderId, Node<'p>>,
}

impl<'p> Scope<'p> {
    /// Fails for an address that names no call, or unrelated calls in several roots.
    pub fn find(project: &'p Project, modules: &[ModulePath]) -> Result<Self> {
        let mut calls = Vec::new();
        for path in modules.iter().collect::<BTreeSet<_>>() {
            let found: Vec<_> = project.selected().filter_map(|top| locate(top, path)).collect();
            let blocks: BTreeSet<_> = found.iter().map(|removed| &removed.call.block.base().file.source.path).collect();
            match blocks.len() {
                0 => bail!(not_found(project, path)),
                1 => calls.extend(found),
                _ => bail!(
                    "{} each have their own {path}; give the folder of one root",
                    list(found.iter().map(|removed| project.show_folder(removed.parent.top().folder_id())))
                ),
            }
        }
        let all = Self { project, calls: calls.clone(), folders: BTreeMap::new() };
        calls.retain(|removed| !all.covers(removed.parent.root_id, &removed.parent.path()));
        let above = calls.iter().flat_map(|removed| removed.parent.lineage());
        let folders = above.map(|node| (node.folder_id(), node)).collect();
        Ok(Self { project, calls, folders })
    }

    /// Whether the modules are surely gone: no state has them, and no call is left that could have been meant.
    pub fn is_past(project: &Project, modules: &[ModulePath]) -> bool {
        project.selected().all(|top| top.module().calls.is_empty() && !top.root().lacks_a_state())
            && !modules.iter().any(|path| has_objects(project, path))
    }

    /// Whether no selected root calls the module, and no state that was read has an object in it.
    pub fn is_gone(project: &Project, path: &ModulePath) -> bool {
        project.selected().all(|top| locate(top, path).is_none()) && !has_objects(project, path)
    }

    pub fn tops(&self) -> Vec<Node<'p>> {
        let roots: BTreeSet<RootId> = self.calls.iter().map(|removed| removed.parent.root_id).collect();
        roots.into_iter().map(|root| self.project.top(root)).collect()
    }

    pub fn paths(&self, root: RootId) -> impl Iterator<Item = &ModulePath> {
        self.calls.iter().filter(move |removed| removed.parent.root_id == root).map(|removed| &removed.path)
    }

    /// Whether the module at `path` goes, by itself or with one above it.
    pub fn covers(&self, root: RootId, path: &ModulePath) -> bool {
        self.paths(root).any(|removed| removed.contains(path))
    }

    pub(super) fn loses_call(&self, folder: FolderId, name: &str) -> bool {
        self.calls.iter().any(|removed| removed.parent.folder_id() == folder && removed.call.name == name)
    }

    /// The addresses, for a sentence.
    pub fn names(&self) -> String {
        list(self.calls.iter().map(|removed| &removed.path).collect::<BTreeSet<_>>())
    }

    /// Why the calls cannot be deleted, whatever refers to them.
    pub fn objections(&self, restrictions: &Restrictions) -> Vec<Diagnostic> {
        let mut blockers: Vec<_> =
            self.calls.iter().filter_map(|removed| downloaded(removed).or_else(|| self.shared(removed))).collect();
        if blockers.is_empty()
            && let Some(first) = self.calls.first()
        {
            let at = first.call.block.location();
            for reasons in self.folders.keys().filter_map(|&folder| restrictions.objections(self.project, folder, &at))
            {
                blockers.extend(if reasons.is_empty() { restrictions.problems.clone() } else { reasons });
            }
        }
        blockers
    }

    /// One block is the call for every use of its folder, and of each folder that links its file.
    fn shared(&self, removed: &RemovedCall<'_>) -> Option<Diagnostic> {
        let project = self.project;
        let linked = removed.call.block.parts().iter().flat_map(|part| project.sharers(&part.file.source));
        let folders: BTreeSet<FolderId> = linked.copied().chain([removed.parent.folder_id()]).collect();
        let uses = folders.into_iter().flat_map(|folder| project.instances(folder));
        let others: Vec<_> = uses
            .map(|node| (node, node.path().child(&removed.call.name)))
            .filter(|(node, path)| !self.covers(node.root_id, path))
            .collect();
        if others.is_empty() {
            return None;
        }
        let name = |(node, path): &(Node<'_>, ModulePath)| match node.root_id == removed.parent.root_id {
            true => path.to_string(),
            false => format!("{path} in {}", project.show_folder(node.top().folder_id())),
        };
        let paths: BTreeSet<_> =
            self.calls.iter().map(|removed| &removed.path).chain(others.iter().map(|(_, path)| path)).collect();
        let flags: String = paths.iter().map(|path| format!(" --remove {path}")).collect();
        let holds_all =
            |dir: &&std::path::Path| others.iter().all(|(node, _)| node.top().module().dir.starts_with(dir));
        let dir = project.paths.dir.ancestors().find(holds_all)?;
        let summary = format!("deleting {} would also remove {}", removed.path, list(others.iter().map(name)));
        let blocker = Diagnostic::new(Code::SharedCall, summary)
            .at(removed.call.block.location())
            .why("This one block makes all of those calls, and their objects would be left without a configuration.")
            .next(format!(
                "To remove them all, run {}. To remove only this one, first give its parent a source of its own.",
                project.paths.command_in(dir, &format!("plan{flags}"))
            ));
        Some(blocker)
    }
}

fn locate<'p>(top: Node<'p>, path: &ModulePath) -> Option<RemovedCall<'p>> {
    let (name, above) = path.0.split_last()?;
    let parent = top.find(&ModulePath(above.to_vec()))?;
    Some(RemovedCall { parent, call: parent.call(name)?.0, path: path.clone() })
}

fn downloaded(removed: &RemovedCall<'_>) -> Option<Diagnostic> {
    let outermost = removed.parent.lineage().filter(|node| node.is_downloaded()).last()?;
    let summary = format!("{} is called by {}, which is downloaded", removed.path, outermost.path());
    let blocker = Diagnostic::new(Code::Downloaded, summary)
        .at(outermost.caller()?.1.block.location())
        .why("The next `init` would bring the call back.")
        .next(format!("Remove the call in that module's own repository, or remove all of {}.", outermost.path()));
    Some(blocker)
}

fn has_objects(project: &Project, path: &ModulePath) -> bool {
    let mut states = project.selected().flat_map(|top| &top.root().states);
    states.any(|state| state.resources.iter().any(|resource| path.contains(&resource.module.path())))
}

fn not_found(project: &Project, path: &ModulePath) -> String {
    if has_objects(project, path) {
        return format!(
            "no call of {path} was found, but the state still has objects in it. If the call was deleted, run {} to \
             give them a provider again. If it is inside a remote module, run the engine's `init`.",
            project.paths.command("plan")
        );
    }
    let nodes = project.selected().flat_map(Node::all);
    let known: BTreeSet<ModulePath> =
        nodes.flat_map(|node| node.module().calls.iter().map(move |call| node.path().child(&call.name))).collect();
    let mut nearest: Vec<_> = known.iter().collect();
    let wanted = path.to_string();
    nearest.sort_by_cached_key(|other| {
        (other.0.last() != path.0.last(), strsim::damerau_levenshtein(&wanted, &other.to_string()))
    });
    match &nearest[..nearest.len().min(3)] {
        [] => format!("there is no {path}, nor any other module call. It may be removed already."),
        [only] => format!("there is no {path}: it is removed already, or mistyped. The nearest is {only}."),
        some => format!("there is no {path}: it is removed already, or mistyped. The nearest are {}.", list(some)),
    }
}
