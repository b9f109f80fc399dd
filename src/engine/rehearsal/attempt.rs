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
use super::stand_in::{Cloud, Renames, Server, schemas};
use super::subjects::{Root, Subject};
use super::{claimed, states};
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
    /// Conditions and imports are left out, root outputs may be sensitive, and computed values are known in the first
    /// plan. More files deploy like that, and less is seen.
    pub is_lenient: bool,
}

/// What the engine made of one root.
pub struct Seen {
    /// What the old files deployed.
    pub state: Arc<State>,
    /// What the old files go on changing, such as a time. They are planned only if the new ones change something.
    pub before: Changes,
    pub after: Result<Changes, EngineError>,
    pub variables: Variables,
}

/// The old or the new files. Each list has one entry for each of the subject's roots.
struct Version<'a> {
    tops: Vec<Node<'a>>,
    variables: Vec<Variables>,
}

/// The copy and its stand-ins.
struct Stage<'a> {
    attempt: &'a Attempt<'a>,
    layout: Layout<'a>,
    /// The real folders that the copy is of.
    folders: BTreeSet<PathBuf>,
    cloud: Arc<Cloud>,
    server: Server,
    reattach: String,
}

impl<'a> Attempt<'a> {
    /// One result for each root. It fails where the old files cannot be deployed like this.
    pub fn run(&self) -> Result<Vec<Seen>> {
        let plan = self.plan;
        let old = layout::modules(self.subject.roots.iter().map(Root::old_top));
        let new = layout::modules(self.subject.roots.iter().map(Root::new_top));
        let both = [&new[..], &old].concat();
        let on_disk = both.iter().filter(|node| !layout::is_new_release(**node));
        let mut folders: BTreeSet<PathBuf> = on_disk.filter_map(|node| nearest_folder(&node.module().dir)).collect();
        folders.extend(engine::folders_written(&plan.changes));
        let scratch = Scratch::of_links(plan.before.paths.home(), &folders)?;

        let reads = Reads::of(&both);
        let renames = Renames::of(plan, &old);
        let may_add_arguments =
            plan.check.is_some() || plan.claim.provider_upgrade.is_some() || claimed::takes_a_release(plan);
        let mut schemas = match may_add_arguments {
            true => schemas::infer(&both, &[], &reads),
            false => schemas::infer(&old, &new, &reads),
        };
        if plan.claim.provider_upgrade.is_some() {
            schemas.values_mut().for_each(|schemas| schemas.prepare_for_upgrade(&renames));
        }
        let layout = Layout::new(&scratch, self, &both, &reads)?;
        let cloud = Arc::new(Cloud::new(reads, self.is_lenient, renames));
        let server = Server::start(&scratch.own("plugins"), schemas, &cloud)
            .context("the stand-ins cannot have a socket in the temporary folder")?;
        let reattach = server.reattach(&both);
        let seen = Stage { attempt: self, layout, folders, cloud, server, reattach }.run();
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
        let (old_variables, new_variables) = Variables::before_and_after(plan, subject, &self.cloud);
        let old = Version { tops: subject.roots.iter().map(Root::old_top).collect(), variables: old_variables };
        let new = Version { tops: subject.roots.iter().map(Root::new_top).collect(), variables: new_variables };

        let states = self.deploy(&old)?;
        self.layout.scratch.change_files(&plan.changes)?;
        let afters = self.plan(&new, &states::edited(plan, subject, &states)?)?;
        let befores = match afters.iter().all(|after| after.as_ref().is_ok_and(Changes::keeps_everything)) {
            true => states.iter().map(|_| Changes::default()).collect(),
            false => self.plan_old_files(&old, &states)?,
        };
        let all = states.into_iter().zip(befores).zip(afters).zip(new.variables);
        Ok(all.map(|(((state, before), after), variables)| Seen { state, before, after, variables }).collect())
    }

    fn deploy(&self, version: &Version<'_>) -> Result<Vec<Arc<State>>> {
        let mut states = Vec::new();
        for index in in_order(&version.tops) {
            let (top, run) = (version.tops[index], self.enter(version, index)?);
            if !top.module().entries.is_empty() {
                run.deploy()?;
            }
            let state = run.state()?;
            if version.tops.len() > 1 && !state.is_absent() {
                self.cloud.publish(layout::root_name(top), states::outputs(&state));
            }
            states.push((index, Arc::new(state)));
        }
        Ok(by_position(states))
    }

    fn plan(&self, version: &Version<'_>, states: &[Arc<State>]) -> Result<Vec<Result<Changes, EngineError>>> {
        let mut plans = Vec::new();
        for index in in_order(&version.tops) {
            let (top, state) = (version.tops[index], &states[index]);
            if top.module().entries.is_empty() && state.is_absent() {
                plans.push((index, Ok(Changes::default())));
                continue;
            }
            let run = self.enter(version, index)?;
            run.put_state(state)?;
            let may_be_read = plans.len() + 1 < version.tops.len();
            let changes = match run.plan(may_be_read) {
                Ok(changes) => Ok(changes),
                Err(error) => Err(error.downcast::<EngineError>()?),
            };
            if may_be_read && let Ok(changes) = &changes {
                let outputs = changes.outputs().into_iter().map(|(name, output)| (name.clone(), output));
                self.cloud.publish(layout::root_name(top), outputs.collect());
            }
            plans.push((index, changes));
        }
        Ok(by_position(plans))
    }

    fn plan_old_files(&self, old: &Version<'_>, states: &[Arc<State>]) -> Result<Vec<Changes>> {
        self.layout.scratch.restore(&self.folders)?;
        let mut plans = self.plan(old, states)?.into_iter().collect::<Result<Vec<_>, _>>()?;
        if let (Some(transfer), [source, destination]) = (&self.attempt.plan.transfer, &mut plans[..]) {
            source.hand_over(destination, &transfer.moved);
        }
        Ok(plans)
    }

    /// Writes the root at `index` into the copy, and gives the engine for it.
    fn enter<'s>(&'s self, version: &'s Version<'_>, index: usize) -> Result<Run<'s>> {
        let (scratch, top) = (self.layout.scratch, version.tops[index]);
        let data_dir = scratch.own(&format!("data-{index}"));
        let other = version.tops.get(index ^ 1).copied();
        self.layout.write(top, other, &data_dir)?;
        let mut variables = version.variables[index].clone();
        if let Some(other) = other
            && let Some(outputs) = self.cloud.published(&layout::root_name(other))
        {
            variables.read_dependency(top, other, &outputs);
        }
        let dir = scratch.path(&top.module().dir);
        self.cloud.set_working_folder(dir.clone());
        Ok(Run {
            scratch,
            engine: self.attempt.engine,
            server: &self.server,
            reattach: &self.reattach,
            deadline: self.attempt.deadline,
            dir,
            top,
            data_dir,
            workspace: &self.attempt.subject.roots[index].workspace,
            variables,
        })
    }
}

/// The positions of the roots, each after the one that it reads.
fn in_order(tops: &[Node<'_>]) -> Vec<usize> {
    match tops {
        [first, second] if readers::waits_for(*first, *second) => vec![1, 0],
        _ => (0..tops.len()).collect(),
    }
}

fn by_position<T>(mut results: Vec<(usize, T)>) -> Vec<T> {
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
