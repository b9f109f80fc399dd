//! One rehearsal of one subject: the engine deploys the old files, and then plans the new ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};

use super::inputs::Variables;
use super::layout::{self, Layout};
use super::made_up::Reads;
use super::run::{EngineError, Run};
use super::stand_in::{Cloud, Server, schemas};
use super::states;
use super::subjects::{Root, Subject};
use crate::addr::Name;
use crate::engine::changes::Changes;
use crate::engine::{self, Engine, Scratch};
use crate::eval::readers;
use crate::model::Node;
use crate::plan::Plan;
use crate::state::State;

pub struct Attempt<'a> {
    pub plan: &'a Plan,
    pub subject: &'a Subject<'a>,
    pub engine: &'a Engine,
    pub deadline: Option<Instant>,
    /// Conditions are left out, root outputs may be sensitive, and computed values are known in the first plan. More
    /// files deploy like that, and less is seen.
    pub is_lenient: bool,
}

/// What the engine made of one root.
pub struct Seen {
    /// What the old files deployed.
    pub state: Arc<State>,
    /// What the old files go on changing, such as a time.
    pub before: Changes,
    pub after: Result<Changes, EngineError>,
    pub variables: Variables,
}

/// The copy and its stand-ins.
struct Stage<'a> {
    attempt: &'a Attempt<'a>,
    layout: Layout<'a>,
    cloud: Arc<Cloud>,
    server: Server,
    reattach: String,
}

impl<'a> Attempt<'a> {
    /// One result for each root. It fails where the old files cannot be deployed like this.
    pub fn run(&self) -> Result<Vec<Seen>> {
        let old = layout::modules(self.subject.roots.iter().map(|root| root.before.top));
        let new = layout::modules(self.subject.roots.iter().map(|root| root.after.top));
        let both = [&old[..], &new].concat();
        let mut folders: BTreeSet<PathBuf> =
            both.iter().filter_map(|node| nearest_folder(&node.module().dir)).collect();
        folders.extend(engine::folders_written(&self.plan.changes));
        let scratch = Scratch::of_links(self.plan.before.paths.home(), &folders)?;

        let reads = Reads::of(&both);
        let schemas = schemas::infer(&old, &new, &reads);
        let layout = Layout::new(&scratch, &both, &reads, self.is_lenient)?;
        let renamed_outputs = self.plan.claim.outputs.iter().map(|it| (it.to.clone(), it.from.clone())).collect();
        let cloud = Arc::new(Cloud::new(reads, self.is_lenient, renamed_outputs));
        let server =
            Server::start(&scratch.own("plugins"), schemas, &cloud).context("the stand-ins cannot be served")?;
        let reattach = server.reattach(&both);
        let seen = Stage { attempt: self, layout, cloud, server, reattach }.run();
        // Whatever went wrong, Ctrl-C is the cause to report.
        scratch.check().and(seen)
    }
}

fn nearest_folder(dir: &Path) -> Option<PathBuf> {
    dir.ancestors().find(|above| above.is_dir()).map(Path::to_owned)
}

impl Stage<'_> {
    fn run(&self) -> Result<Vec<Seen>> {
        let Attempt { plan, subject, .. } = self.attempt;
        let (old_variables, new_variables) = self.variables();
        let olds: Vec<Node<'_>> = subject.roots.iter().map(|root| root.before.top).collect();
        let mut deployed = Vec::new();
        for index in in_order(&olds) {
            let run = self.enter(&olds, index, &old_variables[index])?;
            let mut before = Changes::default();
            if !olds[index].module().entries.is_empty() {
                run.deploy()?;
                before = run.plan(olds.len() > 1)?;
                self.cloud.publish(layout::root_name(olds[index]), &before);
            }
            deployed.push((index, Arc::new(run.state()?), before));
        }
        deployed.sort_by_key(|(index, ..)| *index);
        let (states, mut befores): (Vec<_>, Vec<_>) =
            deployed.into_iter().map(|(_, state, before)| (state, before)).unzip();
        if let (Some(transfer), [source, destination]) = (&plan.transfer, &mut befores[..]) {
            source.hand_over(destination, &transfer.moved);
        }

        let edited = states::edited(plan, subject, &states)?;
        self.layout.scratch.change_files(&plan.changes)?;
        let news: Vec<Node<'_>> = subject.roots.iter().map(|root| root.after.top).collect();
        let mut afters = Vec::new();
        for index in in_order(&news) {
            let run = self.enter(&news, index, &new_variables[index])?;
            run.put_state(&edited[index])?;
            let after = match run.plan(news.len() > 1).map_err(anyhow::Error::downcast::<EngineError>) {
                Ok(after) => Ok(after),
                Err(error) => Err(error?),
            };
            if let Ok(after) = &after {
                self.cloud.publish(layout::root_name(news[index]), after);
            }
            afters.push((index, after));
        }
        afters.sort_by_key(|(index, _)| *index);
        let all = states.into_iter().zip(befores).zip(afters).zip(new_variables);
        Ok(all.map(|(((state, before), (_, after)), variables)| Seen { state, before, after, variables }).collect())
    }

    /// Writes the root at `index` into the copy, and gives the engine for it.
    fn enter<'s>(&'s self, tops: &[Node<'_>], index: usize, variables: &'s Variables) -> Result<Run<'s>> {
        let (scratch, top) = (self.layout.scratch, tops[index]);
        let data_dir = scratch.own(&format!("data-{index}"));
        self.layout.write(top, tops.get(index ^ 1).copied(), &data_dir)?;
        let dir = scratch.path(&top.module().dir);
        self.cloud.set_working_folder(dir.clone());
        Ok(Run {
            scratch,
            engine: self.attempt.engine,
            server: &self.server,
            reattach: &self.reattach,
            deadline: self.attempt.deadline,
            dir,
            shown: top.project.show_folder(top.folder_id()).into(),
            data_dir,
            workspace: &self.attempt.subject.roots[index].workspace,
            variables,
        })
    }

    /// For each root, before and after. A variable that is renamed, or that goes to the other root, keeps its value.
    fn variables(&self) -> (Vec<Variables>, Vec<Variables>) {
        let Attempt { plan, subject, .. } = self.attempt;
        let mut olds = Vec::new();
        let mut news = Vec::new();
        for root in &subject.roots {
            let old_name = |name: &Name| old_name(plan, root, name);
            let from_source: Vec<Variables> = olds.iter().map(Variables::without_files).collect();
            let is_carried = |name: &Name| carried(plan, root, name).unwrap_or_else(|| name.clone());
            let old = Variables::of(&root.before, &self.cloud, is_carried, &from_source.iter().collect::<Vec<_>>());
            let own = if plan.check.is_some() { Variables::default() } else { old.clone() };
            news.push(Variables::of(
                &root.after,
                &self.cloud,
                old_name,
                &[&own].into_iter().chain(&from_source).collect::<Vec<_>>(),
            ));
            olds.push(old);
        }
        (olds, news)
    }
}

fn old_name(plan: &Plan, root: &Root<'_>, name: &Name) -> Name {
    let renamed = plan.claim.variables.iter().find(|it| it.folder == root.before.top.folder_id() && it.to == *name);
    renamed.map(|it| it.from.clone()).or_else(|| carried(plan, root, name)).unwrap_or_else(|| name.clone())
}

/// The source root's variable that this one of the destination stands for.
fn carried(plan: &Plan, root: &Root<'_>, name: &Name) -> Option<Name> {
    let transfer = plan.transfer.as_ref().filter(|transfer| transfer.destination == root.before.top.root_id)?;
    transfer.variables.iter().find(|(_, new)| new == name).map(|(old, _)| old.clone())
}

/// The positions of the roots, each after the one that it reads.
fn in_order(tops: &[Node<'_>]) -> Vec<usize> {
    match tops {
        [first, second] if readers::waits_for(*first, *second) => vec![1, 0],
        _ => (0..tops.len()).collect(),
    }
}
