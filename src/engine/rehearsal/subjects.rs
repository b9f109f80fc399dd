//! What there is to rehearse: each deployment of each root that the change reaches.

use std::collections::BTreeSet;

use super::caller::Caller;
use crate::addr::Name;
use crate::engine;
use crate::model::deployments::Deployment;
use crate::model::{Node, Project};
use crate::plan::Plan;

/// One deployment; or two that blocks move between, the source first.
pub struct Subject<'p> {
    pub roots: Vec<Root<'p>>,
}

#[derive(Clone)]
pub struct Root<'p> {
    pub before: Deployment<'p>,
    pub after: Deployment<'p>,
    pub workspace: Name,
    pub caller: Option<Caller>,
}

impl Root<'_> {
    /// The module in which the engine deploys the old files.
    pub fn old_top(&self) -> Node<'_> {
        self.caller.as_ref().map_or(self.before.top, |caller| caller.before.top(self.before.top.root_id))
    }

    /// The module in which the engine plans the new files.
    pub fn new_top(&self) -> Node<'_> {
        self.caller.as_ref().map_or(self.after.top, |caller| caller.after.top(self.after.top.root_id))
    }

    /// How many calls lie between the engine's root and the user's.
    pub fn depth(&self) -> usize {
        usize::from(self.caller.is_some())
    }

    /// As in `live/app with prod.tfvars (workspace prod)`.
    pub fn name(&self) -> String {
        let top = self.before.top;
        let mut name = top.project.paths.name(self.before.unit.map_or(&top.module().dir, |unit| &unit.dir));
        for file in &self.before.var_files {
            name += &format!(" with {}", top.project.paths.show(&file.path));
        }
        if self.workspace != "default" {
            name += &format!(" (workspace {})", self.workspace);
        }
        name
    }
}

pub fn of_plan(plan: &Plan) -> Vec<Subject<'_>> {
    let Some(transfer) = &plan.transfer else { return separately(engine::changed_roots(plan)) };
    let of = |id| deployments(plan.before.top(id), plan.after.top(id));
    let destinations = of(transfer.destination);
    let mut subjects = Vec::new();
    for source in of(transfer.source) {
        // The other root's files are the same in every workspace, so one that it does not have yet will do.
        let same_workspace = destinations.iter().filter(|it| it.workspace == source.workspace);
        let likeness = |it: &&Root<'_>| file_names(&it.after) == file_names(&source.before);
        let partner = same_workspace.clone().find(likeness).or(destinations.iter().find(likeness));
        if let Some(partner) = partner.or(same_workspace.clone().next()).or(destinations.first()) {
            let destination = Root { workspace: source.workspace.clone(), ..partner.clone() };
            subjects.push(Subject { roots: vec![source, destination] });
        }
    }
    subjects
}

fn file_names<'p>(deployment: &Deployment<'p>) -> Vec<Option<&'p std::ffi::OsStr>> {
    deployment.var_files.iter().map(|file| file.path.file_name()).collect()
}

/// The roots that `check` compared, as far as both commits have them.
pub fn of_check<'p>(base: &'p Project, plan: &'p Plan) -> Vec<Subject<'p>> {
    let compared = plan.check.iter().flat_map(|checked| &checked.roots).map(|&root| plan.after.top(root));
    let in_both = compared.filter_map(|after| Some((base.deployed_from(&after.module().dir)?, after)));
    separately(in_both.filter(|(_, after)| !after.module().entries.is_empty()).collect())
}

fn separately<'p>(roots: Vec<(Node<'p>, Node<'p>)>) -> Vec<Subject<'p>> {
    let mut ranked = Vec::new();
    for (before, after) in roots {
        ranked.extend(deployments(before, after).into_iter().enumerate());
    }
    // If time runs out, it is better to have seen every root once.
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, root)| Subject { roots: vec![root] }).collect()
}

/// Those that differ in their inputs or their workspace, or that have a state of their own.
fn deployments<'p>(before: Node<'p>, after: Node<'p>) -> Vec<Root<'p>> {
    let (olds, news) = (before.deployments(), after.deployments());
    let has_others = olds.iter().any(|it| !it.lacks_a_required_variable());
    let mut seen = BTreeSet::new();
    let mut roots = Vec::new();
    for old in olds.iter().filter(|it| !it.has_other_source()) {
        // Beside files that give the missing values, the bare root is not deployed.
        if has_others && old.lacks_a_required_variable() && old.workspace.is_none() {
            continue;
        }
        let workspace = old.workspace.clone().unwrap_or_else(|| "default".into());
        let is_it = |new: &&Deployment<'p>| new.name() == old.name();
        let new = news.iter().filter(is_it).find(|new| new.workspace == old.workspace).or(news.iter().find(is_it));
        // A new root has no deployments yet, and gets the files of the root that it comes from.
        let new = new.cloned().unwrap_or_else(|| Deployment { top: after, ..old.clone() });
        if seen.insert((old.name(), workspace.clone())) {
            roots.push(Root { before: old.clone(), after: new, workspace, caller: None });
        }
    }
    // What only a new root has.
    if before.module().entries.is_empty() {
        let with_own_files = news.iter().filter(|new| !new.var_files.is_empty());
        let bare = roots.first().cloned();
        roots.extend(with_own_files.filter_map(|new| Some(Root { after: new.clone(), ..bare.clone()? })));
    }
    roots
}
