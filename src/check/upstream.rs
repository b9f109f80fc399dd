//! The outputs that a change gives another value, for the Terragrunt units and the roots that read them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::versions::DataFiles;
use crate::addr::{Address, Name, ResourceAddr};
use crate::eval::concrete::{self, Defaults, Value};
use crate::eval::expansion::{Comparison, Expansion, Given, KnownOutputs, Sameness, failure};
use crate::eval::readers;
use crate::model::deployments::dependencies::label_and_output;
use crate::model::{Deployment, Moves, Node, Project, RootId, TerragruntUnit};
use crate::syntax::{self, Expr};

#[derive(Clone, Copy)]
pub enum Version {
    Base,
    Change,
}

/// An output whose two values surely differ.
#[derive(Clone, PartialEq)]
enum Changed {
    /// The files give both. They are kept as HCL, which threads can share.
    Known([String; 2]),
    Unknown,
    /// The change deletes it, or gives it another name.
    Gone,
}

type Outputs = BTreeMap<Name, Changed>;

#[derive(Default)]
pub struct Upstream {
    /// By the folder of the unit that has them.
    of_units: FxHashMap<PathBuf, Outputs>,
    /// By the folder of a module, what its `terraform_remote_state` blocks read.
    of_remote_states: FxHashMap<PathBuf, Vec<(ResourceAddr, Arc<Outputs>)>>,
}

impl Changed {
    /// `None` if it is whatever a reader has always got.
    fn value(&self, version: Version) -> Option<Value> {
        let position = version as usize;
        let known = match (self, version) {
            (Self::Known(texts), _) => syntax::parse_expression(&texts[position]),
            (Self::Unknown, _) => None,
            (Self::Gone, Version::Base) => return None,
            (Self::Gone, Version::Change) => return Some(failure()),
        };
        let unknown = || Value::result_of("output", [Value::string(position.to_string())]);
        Some(known.map_or_else(unknown, |it| concrete::constant(&it)))
    }
}

impl Upstream {
    /// `roots` gives both versions of each root whose outputs the change can affect.
    pub fn new<'p>(
        project: &'p Project,
        files: Option<DataFiles<'p>>,
        roots: impl Iterator<Item = (Node<'p>, Node<'p>)>,
    ) -> Self {
        let dependencies = project.units().flat_map(|(_, unit)| &unit.dependencies);
        let needed: FxHashSet<&Path> = dependencies.filter_map(|it| it.dir.as_deref()).collect();
        let sources = remote_states(project);
        let mut upstream = Self::default();
        if needed.is_empty() && sources.is_empty() {
            return upstream;
        }
        let mut writers = Vec::new();
        for (old, new) in roots {
            let mut of_deployments = Vec::new();
            for (was, is) in same_deployments(old, new) {
                let unit = is.unit.filter(|unit| needed.contains(&*unit.dir));
                if unit.is_some() || !sources.is_empty() {
                    let outputs = changed_outputs(&was, &is, files);
                    upstream.of_units.extend(unit.map(|unit| (unit.dir.clone(), outputs.clone())));
                    of_deployments.push(outputs);
                }
            }
            writers.push((new, of_any(&of_deployments)));
        }
        upstream.of_units.retain(|_, outputs| !outputs.is_empty());
        writers.retain(|(_, outputs)| !outputs.is_empty());
        let written: FxHashMap<RootId, _> =
            writers.into_iter().map(|(top, outputs)| (top.root_id, Arc::new(outputs))).collect();
        for (node, addr) in sources.into_iter().filter(|_| !written.is_empty()) {
            if let Some(outputs) = readers::surely_read(node, addr).find_map(|top| written.get(&top.root_id)) {
                let of_module = upstream.of_remote_states.entry(node.module().dir.clone()).or_default();
                of_module.push((addr.clone(), Arc::clone(outputs)));
            }
        }
        upstream
    }

    /// Whether any deployment of the root may read one of them.
    pub fn reaches(&self, top: Node<'_>) -> bool {
        let reads_a_unit = |unit: &TerragruntUnit| {
            unit.dependencies.iter().filter_map(|it| it.dir.as_ref()).any(|dir| self.of_units.contains_key(dir))
        };
        top.root().units.iter().any(reads_a_unit)
            || (!self.of_remote_states.is_empty()
                && top.all().any(|node| self.of_remote_states.contains_key(&node.module().dir)))
    }

    /// For [`Given::remote_outputs`].
    pub fn remote_outputs(&self, top: Node<'_>, version: Version) -> FxHashMap<(PathBuf, ResourceAddr), KnownOutputs> {
        let mut found = FxHashMap::default();
        for dir in top.all().filter(|_| !self.of_remote_states.is_empty()).map(|node| &node.module().dir) {
            for (addr, outputs) in self.of_remote_states.get(dir).into_iter().flatten() {
                let outputs = Arc::clone(outputs);
                let known: KnownOutputs = Rc::new(move |name| outputs.get(name)?.value(version));
                found.insert((dir.clone(), addr.clone()), known);
            }
        }
        found
    }

    /// The value of `expr` in a unit's `inputs`, if it is nothing but a read of one of them.
    pub fn value_of(&self, unit: &TerragruntUnit, expr: &Expr, version: Version) -> Option<Value> {
        let (label, step) = label_and_output(expr.unwrapped())?;
        let (_, steps) = expr.unwrapped().as_reference()?;
        let output = step.filter(|step| steps.last().is_some_and(|last| last.span == step.span))?.name()?;
        self.of_dependency(unit, label)?.get(output)?.value(version)
    }

    /// The values of those that `expr` reads anywhere.
    pub fn values_in(&self, unit: &TerragruntUnit, expr: &Expr, version: Version) -> Vec<Value> {
        let mut values = Vec::new();
        expr.walk(&mut |part| {
            let Some((label, step)) = label_and_output(part) else { return };
            for (name, changed) in self.of_dependency(unit, label).into_iter().flatten() {
                if step.is_none_or(|step| step.name() == Some(name)) {
                    values.extend(changed.value(version));
                }
            }
        });
        values
    }

    fn of_dependency(&self, unit: &TerragruntUnit, label: &str) -> Option<&Outputs> {
        self.of_units.get(unit.dependencies.iter().rfind(|it| it.label == label)?.dir.as_ref()?)
    }
}

/// Each `terraform_remote_state`, with one use of its module.
fn remote_states(project: &Project) -> Vec<(Node<'_>, &ResourceAddr)> {
    let mut found = Vec::new();
    for node in project.folder_ids().filter_map(|folder| project.instances(folder).next()) {
        let addresses = node.module().resources().map(|(_, resource)| &resource.addr);
        found.extend(addresses.filter(|addr| addr.is_remote_state()).map(|addr| (node, addr)));
    }
    found
}

fn same_deployments<'p>(old: Node<'p>, new: Node<'p>) -> Vec<(Deployment<'p>, Deployment<'p>)> {
    let identity = |it: &Deployment<'p>| {
        (it.unit.map(|unit| &unit.dir), it.var_files.iter().map(|file| &file.path).collect::<Vec<_>>())
    };
    let olds: FxHashMap<_, _> = old.deployments().into_iter().map(|it| (identity(&it), it)).collect();
    let with_old = |is: Deployment<'p>| Some((olds.get(&identity(&is))?.clone(), is));
    new.deployments().into_iter().filter_map(with_old).collect()
}

fn changed_outputs<'p>(was: &Deployment<'p>, is: &Deployment<'p>, files: Option<DataFiles<'p>>) -> Outputs {
    let outputs_of = |deployment: &Deployment<'p>, files| -> BTreeMap<&Name, Value> {
        let mut variables = concrete::variables(deployment, Defaults::Assumed);
        variables.retain(|_, value| !value.is_unknown());
        let given = Given { variables, workspace: is.workspace.clone(), files, ..Given::default() };
        Expansion::new(deployment.top, given).root_outputs().into_iter().collect()
    };
    let (olds, news) = (outputs_of(was, files.map(|it| it.before)), outputs_of(is, files.map(|it| it.after)));
    let moves = Moves::of(is.top);
    let comparison = Comparison::new(|old: &Address, new: &Address| match moves.follow(old) {
        landing if landing == *new => Sameness::Same,
        // An object whose block is gone may have been renamed.
        landing if landing.without_keys() != new.without_keys() && is.top.declaring(&landing).is_some() => {
            Sameness::Differs
        }
        _ => Sameness::Unknown,
    });
    let mut outputs = Outputs::new();
    for (name, old) in olds {
        if !news.contains_key(name) {
            outputs.insert(name.clone(), Changed::Gone);
        } else if let Some(new) = news.get(name).filter(|new| comparison.values(&old, new) == Sameness::Differs) {
            let texts = old.to_hcl().zip(new.to_hcl());
            outputs.insert(name.clone(), texts.map_or(Changed::Unknown, |texts| Changed::Known(texts.into())));
        }
    }
    outputs
}

/// For a reader of any one of a root's deployments.
fn of_any(deployments: &[Outputs]) -> Outputs {
    let mut outputs = Outputs::new();
    for (name, changed) in deployments.iter().flatten() {
        let is_everywhere = || deployments.iter().all(|other| other.get(name) == Some(changed));
        outputs.entry(name.clone()).or_insert_with(|| if is_everywhere() { changed.clone() } else { Changed::Unknown });
    }
    outputs
}
