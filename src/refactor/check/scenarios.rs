//! The ways to deploy a root that the repository describes: its tfvars files, its Terragrunt units and its workspaces.
//!
//! Whoever runs the engine can give other values. So what a scenario shows never makes a pair sure, and never writes a key.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::lookup::{Lookup, Standing};
use crate::addr::{Address, Mode};
use crate::config::Inputs;
use crate::eval::Evaluator;
use crate::model::{Moves, Node};
use crate::syntax::Expr;

/// More ways to deploy one root than are worth trying.
const MAX_SCENARIOS: usize = 64;

/// The inputs of each deployment, by its name. Later files win.
pub fn variable_sets(top: Node<'_>) -> BTreeMap<Option<String>, Vec<&Inputs>> {
    let mut sets = BTreeMap::new();
    let deployments = top.deployments();
    let has_var_files = deployments.iter().any(|deployment| !deployment.var_files.is_empty());
    for deployment in deployments.iter().filter(|it| !has_var_files || !it.lacks_a_required_variable()) {
        sets.insert(Some(deployment.name()).filter(|name| !name.is_empty()), deployment.inputs());
    }
    sets
}

fn given_or_default<'a>(top: Node<'a>, given: &FxHashMap<&str, &'a Expr>, name: &str) -> Option<&'a Expr> {
    given.get(name).copied().or_else(|| Some(top.module().variable(name)?.default()?.expr))
}

/// An evaluator in which the root's variables have the values that `inputs` give them, or else their defaults.
pub fn with_inputs<'p>(top: Node<'_>, inputs: &[&Inputs]) -> Evaluator<'p> {
    let mut evaluator = Evaluator::default();
    let given = Inputs::in_effect(inputs);
    for name in top.module().variables.keys() {
        if let Some(value) = given_or_default(top, &given, name) {
            evaluator.set_variable(name, value);
        }
    }
    evaluator
}

/// Tells which instances the values in tfvars files switch off. A variable's default has no say.
pub struct Switches<'p> {
    top: Node<'p>,
    scenarios: Vec<Lookup<'p>>,
}

impl<'p> Switches<'p> {
    pub fn of(top: Node<'p>) -> Self {
        let mut wanted = Vec::new();
        for inputs in variable_sets(top).into_values().filter(|inputs| !inputs.is_empty()) {
            wanted.extend(workspaces(top, &inputs).into_iter().map(|workspace| (inputs.clone(), workspace)));
        }
        if wanted.len() > MAX_SCENARIOS {
            wanted.clear();
        }
        let scenario = |(inputs, workspace): (Vec<&Inputs>, String)| {
            let mut lookup = Lookup::default();
            lookup.evaluator.set_workspace(&workspace);
            let given = Inputs::in_effect(&inputs);
            for name in top.module().variables.keys() {
                if let Some(value) = given.get(name.as_str()) {
                    lookup.evaluator.set_variable(name, value);
                }
            }
            lookup
        };
        Self { top, scenarios: wanted.into_iter().map(scenario).collect() }
    }

    /// With one more scenario for each set of files, in which defaults fill in what those leave out.
    pub fn with_defaults(top: Node<'p>) -> Self {
        let mut switches = Self::of(top);
        for inputs in variable_sets(top).into_values() {
            switches.scenarios.push(Lookup::with(with_inputs(top, &inputs)));
        }
        switches
    }

    /// Whether some scenario surely has the instance.
    pub fn is_on(&mut self, address: &Address) -> bool {
        self.scenarios.iter_mut().any(|lookup| lookup.standing(self.top, address) == Standing::Declared)
    }

    /// Whether some scenario has no such instance, and none surely has it. One that decides nothing is a workspace
    /// that the files would refuse, or leaves the matter to the engine as the others do.
    pub fn is_off(&mut self, address: &Address) -> bool {
        let mut is_off = false;
        for lookup in &mut self.scenarios {
            let found = lookup.find(self.top, address);
            let has_some = address.has_unknown_key() && found.site.is_some_and(|site| site.open.is_none());
            match found.standing {
                Standing::Declared => return false,
                Standing::Undecided if has_some => return false,
                standing => is_off |= standing.is_absent(),
            }
        }
        is_off
    }
}

/// Where a root reads its workspace's name, that is most often a key of a map: `var.accounts[terraform.workspace]`.
fn workspaces(top: Node<'_>, inputs: &[&Inputs]) -> BTreeSet<String> {
    let mut names = BTreeSet::from(["default".to_owned()]);
    if top.module().files().any(|file| file.mentions(".workspace")) {
        for (_, value) in inputs.iter().flat_map(|file| file.entries()) {
            let value = crate::eval::concrete::constant(value);
            names.extend(value.as_members().into_iter().flat_map(|members| members.keys()).map(ToString::to_string));
        }
    }
    names
}

/// The instances that the base has in some scenario, and that the new values of the root's variables take away.
pub fn dropped<'p>(before: Node<'p>, after: Node<'p>, moves: &Moves<'p>) -> BTreeSet<Address> {
    let print = |value: Option<&Expr>| value.map(|expr| crate::syntax::print(expr, &mut |_| None));
    let olds = variable_sets(before);
    let mut found = BTreeSet::new();
    for (name, new_inputs) in variable_sets(after) {
        let Some(old_inputs) = olds.get(&name) else { continue };
        let (was, is) = (Inputs::in_effect(old_inputs), Inputs::in_effect(&new_inputs));
        let is_kept =
            |name: &str| print(given_or_default(before, &was, name)) == print(given_or_default(after, &is, name));
        if before.module().variables.keys().all(|name| is_kept(name)) {
            continue;
        }
        let mut old = Lookup::with(with_inputs(before, old_inputs));
        let mut new = Lookup::with(with_inputs(after, &new_inputs));
        for address in old.resources(before, |addr| addr.mode == Mode::Managed) {
            if old.standing(before, &address) == Standing::Declared
                && new.standing(after, &moves.follow(&address)) == Standing::NoSuchKey
            {
                found.insert(address);
            }
        }
    }
    found
}
