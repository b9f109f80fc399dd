//! The places that read a root's outputs, in other roots and in Terragrunt units.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::readers::locations_read;
use crate::config::ConfigFile;
use crate::model::deployments::dependencies::DependencyReads;
use crate::model::selections::{Selected, Selection, Selections};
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
    selection: Selection<'p>,
    source: &'p Block,
    locations: Vec<StateLocation>,
    /// No file that the outputs can reach has the name. Such a read counts only if it is surely of the root.
    is_unmentioned: bool,
}

impl<'p> OutputReaders<'p> {
    /// Only `outputs` can be asked about.
    pub fn new(project: &'p Project, outputs: &BTreeSet<&str>) -> Self {
        let of_units = DependencyReads::new(project, outputs);
        let mut readers = Self { project, by_output: BTreeMap::new(), of_units };
        if outputs.is_empty() {
            return readers;
        }
        let mut selections = Selections::new(project);
        for folder in project.folder_ids() {
            let files = project.folder(folder).module.files().filter(|file| file.mentions("terraform_remote_state"));
            for reference in files.flat_map(references::in_file).filter(|found| found.role == Role::Value) {
                readers.add(folder, &reference, outputs, &mut selections);
            }
        }
        readers
    }

    fn add(
        &mut self,
        folder: FolderId,
        reference: &Use<'p>,
        outputs: &BTreeSet<&str>,
        selections: &mut Selections<'p>,
    ) {
        let project = self.project;
        let Symbol::Resource(addr) = &reference.symbol else { return };
        let Some(block) = project.folder(folder).module.resource(addr).filter(|_| addr.is_remote_state()) else {
            return;
        };
        let found = match reference.rest.iter().position(|step| step.name() == Some("outputs")) {
            Some(position) => selections.of(folder, reference, &reference.rest[position + 1..]),
            None => without_outputs_step(reference),
        };
        for selection in found {
            for (output, is_unmentioned) in candidates(project, folder, &selection.selected, outputs) {
                let reads = self.by_output.entry(output.to_owned()).or_default();
                let locations = locations_read(project, folder, block.base());
                let roots = match project.state_owners().candidates(&locations) {
                    Some(roots) => roots.into_iter().map(Some).collect(),
                    None => vec![None],
                };
                for root in roots {
                    reads.by_root.entry(root).or_default().push(reads.all.len());
                }
                let selection = selection.clone();
                reads.all.push(RemoteRead { selection, source: block.base(), locations, is_unmentioned });
            }
        }
    }

    /// A place that may read `output` of the root. A reader counts unless it surely reads another state.
    pub fn first(&self, top: Node<'_>, output: &str) -> Option<Location> {
        self.of_roots(top, output).next().map(|read| read.location).or_else(|| self.first_in_a_unit(top, output))
    }

    /// A place that does without `output` as long as the root has none of that name, and would then use it.
    pub fn first_waiting(&self, top: Node<'_>, output: &str) -> Option<Location> {
        let waits = |read: &&RemoteRead<'_>| {
            let is_named = matches!(read.selection.selected, Selected::Named(..));
            !is_named || read.has_default(output) || read.selection.is_optional()
        };
        let in_a_root = self.reads(top.root_id, output).into_iter().find(waits);
        in_a_root.map(|read| read.selection.at.location()).or_else(|| self.first_in_a_unit(top, output))
    }

    fn first_in_a_unit(&self, top: Node<'_>, output: &str) -> Option<Location> {
        self.of_units.of(top, output).iter().find(|(read, _)| !read.is_mock).map(|(read, _)| read.location())
    }

    /// Every place in a root that may read `output`.
    pub fn of_roots(&self, top: Node<'_>, output: &str) -> impl Iterator<Item = Read<'p>> {
        let root = top.root_id;
        self.reads(root, output).into_iter().map(move |read| Read {
            file: read.selection.at.file,
            location: read.selection.at.location(),
            name: if let Selected::Named(_, span) = read.selection.selected { span } else { None },
            is_sure: !read.has_default(output) && self.project.state_owners().is_sure(root, &read.locations),
        })
    }

    fn reads(&self, root: RootId, output: &str) -> Vec<&RemoteRead<'p>> {
        let mut reads = self.by_output.get(output).map(|it| it.candidates(self.project, root)).unwrap_or_default();
        reads.retain(|read| match self.project.state_owners().matching(root, &read.locations) {
            Match::Sure => true,
            Match::Possible | Match::SameKey => !read.is_unmentioned,
            Match::No => false,
        });
        reads
    }
}

impl RemoteRead<'_> {
    /// A default stands in for the output under that name only.
    fn has_default(&self, output: &str) -> bool {
        let defaults = self.source.body.value("defaults");
        defaults.is_some_and(|it| it.member(output).is_some() || it.as_reference().is_some())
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

/// The reference takes the data source as a whole, or names an output right after it, as 0.11 does.
fn without_outputs_step<'p>(reference: &Use<'p>) -> Vec<Selection<'p>> {
    let names = reference.rest.iter().filter_map(Step::name);
    let mut selected: Vec<Selected> = names.map(|name| Selected::Named(name.into(), None)).collect();
    if reference.rest.last().is_none_or(|step| step.key().is_some() || step.is_splat()) {
        selected.push(Selected::Later);
    }
    selected.into_iter().map(|selected| Selection { at: reference.clone(), selected, has_fallback: false }).collect()
}

/// Those of `outputs` that a selection from a remote state in `folder` may read, each with whether no file that the value
/// can reach has its name.
fn candidates<'o>(
    project: &Project,
    folder: FolderId,
    selected: &Selected,
    outputs: &BTreeSet<&'o str>,
) -> Vec<(&'o str, bool)> {
    if let Selected::Named(name, _) = selected {
        return Vec::from_iter(outputs.get(name.as_str()).map(|&output| (output, false)));
    }
    let above = project.instances(folder).flat_map(Node::lineage).map(Node::folder_id);
    let reached = project.below(above.chain([folder]));
    let files = Vec::from_iter(reached.into_iter().flat_map(|folder| project.folder(folder).module.files()));
    let all = outputs.iter().map(|&output| (output, !files.iter().any(|file| file.mentions(output))));
    all.filter(|&(_, is_unmentioned)| !is_unmentioned || *selected != Selected::Later).collect()
}
