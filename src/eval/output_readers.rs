//! The places that read a root's outputs, in other roots and in Terragrunt units.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::readers::locations_read;
use crate::config::ConfigFile;
use crate::model::deployments::dependencies::DependencyReads;
use crate::model::{FolderId, Match, Node, Project, Role, RootId, StateLocation, Symbol, Use, references};
use crate::source::{Location, Span};
use crate::syntax::{Block, Step};

/// One reference that may read an output of a root through a `terraform_remote_state`.
pub struct Read<'p> {
    pub file: &'p Arc<ConfigFile>,
    pub location: Location,
    /// The step that names the output. `None` if all the outputs are handed on.
    pub name: Option<Span>,
    /// The data source names a state of the root, in each of its own deployments.
    pub is_sure: bool,
}

/// Finds the readers of some names once, for any number of roots.
pub struct OutputReaders<'p> {
    project: &'p Project,
    by_output: BTreeMap<String, RemoteReads<'p>>,
    pub of_units: DependencyReads<'p>,
}

#[derive(Default)]
struct RemoteReads<'p> {
    all: Vec<RemoteRead<'p>>,
    /// Positions in `all`, by the root whose key the state has. Those under `None` may be of any root.
    by_root: BTreeMap<Option<RootId>, Vec<usize>>,
}

struct RemoteRead<'p> {
    reference: Use<'p>,
    source: &'p Block,
    locations: Vec<StateLocation>,
}

impl<'p> OutputReaders<'p> {
    /// Only `outputs` can be asked about.
    pub fn new(project: &'p Project, outputs: &BTreeSet<&str>) -> Self {
        let of_units = DependencyReads::new(project, outputs);
        let mut readers = Self { project, by_output: BTreeMap::new(), of_units };
        if outputs.is_empty() {
            return readers;
        }
        for folder in project.folder_ids() {
            let files = project.folder(folder).module.files().filter(|file| file.mentions("terraform_remote_state"));
            for reference in files.flat_map(references::in_file).filter(|found| found.role == Role::Value) {
                readers.add(folder, &reference, outputs);
            }
        }
        readers
    }

    fn add(&mut self, folder: FolderId, reference: &Use<'p>, outputs: &BTreeSet<&str>) {
        let project = self.project;
        let Symbol::Resource(addr) = &reference.symbol else { return };
        let Some(block) = project.folder(folder).module.resource(addr).filter(|_| addr.is_remote_state()) else {
            return;
        };
        for output in selected(project, folder, reference.rest, outputs) {
            let reads = self.by_output.entry(output.to_owned()).or_default();
            let locations = locations_read(project, folder, block.base());
            let roots = match project.state_owners().candidates(&locations) {
                Some(roots) => roots.into_iter().map(Some).collect(),
                None => vec![None],
            };
            for root in roots {
                reads.by_root.entry(root).or_default().push(reads.all.len());
            }
            reads.all.push(RemoteRead { reference: reference.clone(), source: block.base(), locations });
        }
    }

    /// A place that may read `output` of the root. A reader counts unless it surely reads another state.
    pub fn first(&self, top: Node<'_>, output: &str) -> Option<Location> {
        let of_units = self.of_units.of(top, output);
        let of_unit = of_units.iter().find(|(read, _)| !read.is_mock).map(|(read, _)| read.location());
        self.of_roots(top, output).next().map(|read| read.location).or(of_unit)
    }

    /// A place in a root that does without `output` as long as the root has none of that name, and would then use it.
    pub fn first_waiting(&self, top: Node<'_>, output: &str) -> Option<Location> {
        let reads = self.by_output.get(output)?.candidates(self.project, top.root_id);
        let waits = |read: &&RemoteRead<'_>| {
            self.project.state_owners().matching(top.root_id, &read.locations) != Match::No
                && (read.has_default(output) || read.step(output).is_none() || read.reference.may_fail())
        };
        reads.into_iter().find(waits).map(|read| read.reference.location())
    }

    /// Every place in a root that may read `output`.
    pub fn of_roots(&self, top: Node<'_>, output: &str) -> impl Iterator<Item = Read<'p>> {
        let root = top.root_id;
        let reads = self.by_output.get(output).into_iter().flat_map(move |it| it.candidates(self.project, root));
        let owners = self.project.state_owners();
        reads.filter(move |read| owners.matching(root, &read.locations) != Match::No).map(move |read| Read {
            file: read.reference.file,
            location: read.reference.location(),
            name: read.step(output).map(|step| step.span),
            is_sure: !read.has_default(output) && owners.is_sure(root, &read.locations),
        })
    }
}

impl RemoteRead<'_> {
    /// A default stands in for the output under that name only.
    fn has_default(&self, output: &str) -> bool {
        let defaults = self.source.body.value("defaults");
        defaults.is_some_and(|it| it.member(output).is_some() || it.as_reference().is_some())
    }

    /// The step after `outputs`, if it names `output`.
    fn step(&self, output: &str) -> Option<&Step> {
        let next = self.reference.rest.iter().skip_while(|step| step.name() != Some("outputs")).nth(1);
        next.filter(|step| step.name() == Some(output))
    }
}

impl<'p> RemoteReads<'p> {
    fn candidates(&self, project: &Project, root: RootId) -> Vec<&RemoteRead<'p>> {
        if project.state_owners().may_have_any_key(root) {
            return self.all.iter().collect();
        }
        let positions = [Some(root), None].into_iter().filter_map(|root| self.by_root.get(&root)).flatten();
        BTreeSet::from_iter(positions).into_iter().map(|&position| &self.all[position]).collect()
    }
}

/// Those of `outputs` that a reference in `folder` with these `steps` may read.
fn selected<'o>(project: &Project, folder: FolderId, steps: &[Step], outputs: &BTreeSet<&'o str>) -> BTreeSet<&'o str> {
    let names: Vec<&str> = steps.iter().filter_map(Step::name).collect();
    let mut found: BTreeSet<&str> = names.iter().filter_map(|name| outputs.get(*name).copied()).collect();
    if names.last().is_none_or(|last| *last == "outputs") {
        // All the outputs are handed on, so any mention of a name from there down could be the read.
        let below = project.below([folder]);
        let files = Vec::from_iter(below.into_iter().flat_map(|folder| project.folder(folder).module.files()));
        found.extend(outputs.iter().filter(|output| files.iter().any(|file| file.mentions(output))));
    }
    found
}
