//! The values that provider settings have when the engine is run on one state.

use std::collections::BTreeMap;

use crate::catalogue::SettingRole;
use crate::catalogue::settings::{REGION, place_in};
use crate::config::Provider;
use crate::eval::concrete::{self, Defaults, Members, Modules, Value};
use crate::model::{Binding, Node};
use crate::state::{Place, State};
use crate::syntax::Block;

/// By path, as in `assume_role.role_arn`. Those that are null, or say nothing of where objects are, are left out.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Values(BTreeMap<String, Value>);

/// The root's variables, as far as the inputs of the deployment of `state` fix them.
pub(super) fn variables(top: Node<'_>, state: &State, defaults: Defaults) -> Members {
    let deployments = top.deployments();
    let Some(own) = deployments.iter().find(|deployment| deployment.has_state(state)) else {
        return top.module().variables.keys().map(|name| (name.clone(), Value::UNKNOWN)).collect();
    };
    let mut values = concrete::variables(own, defaults);
    if !own.var_files.is_empty() || !top.root().given.is_empty() {
        return values;
    }
    // This state may be the one that is deployed with `-var-file`.
    for file in deployments.iter().filter(|other| other.is_possible()).flat_map(|other| &other.var_files) {
        for (name, rival) in file.entries() {
            if let Some(value) = values.get_mut(name).filter(|value| **value != concrete::constant(rival)) {
                *value = Value::UNKNOWN;
            }
        }
    }
    values
}

impl Values {
    pub fn of(binding: &Binding<'_>, variables: &Members) -> Self {
        let mut values = Self::default();
        let Binding::Block { node, provider, .. } = binding else { return values };
        let modules = Modules::default().with_inputs(variables);
        let evaluate = |expr: &_| modules.value(*node, expr).stripped().0;
        for (_, attribute) in provider.block.attributes().filter(|(_, it)| Provider::is_setting(&it.name)) {
            values.add(attribute.name.to_string(), evaluate(&attribute.value));
        }
        for (_, block) in provider.block.blocks() {
            values.add_block("", block, &evaluate);
        }
        values
    }

    /// Of repeated blocks, such as a chain of roles, the last decides.
    fn add_block(&mut self, above: &str, block: &Block, evaluate: &dyn Fn(&crate::syntax::Expr) -> Value) {
        let path = format!("{above}{}", block.yields());
        if block.iterator().is_some() {
            return self.add(path, Value::UNKNOWN);
        }
        for attribute in &block.body.attributes {
            self.add(format!("{path}.{}", attribute.name), evaluate(&attribute.value));
        }
        for nested in &block.body.blocks {
            self.add_block(&format!("{path}."), nested, evaluate);
        }
    }

    fn add(&mut self, path: String, value: Value) {
        let name = path.split('.').next().unwrap_or_default();
        if value.is_null() || matches!(SettingRole::of(name), SettingRole::Harmless | SettingRole::Tagging) {
            return;
        }
        match (value.as_members(), value.as_sequence()) {
            // JSON, and some providers, write a block as an object.
            (Some(members), _) => {
                for (name, member) in members.clone() {
                    self.add(format!("{path}.{name}"), member);
                }
            }
            (_, Some([only])) => self.add(path, only.clone()),
            _ => _ = self.0.insert(path, value.text().map_or(value, Value::string)),
        }
    }

    fn text(&self, path: &str) -> Option<&str> {
        self.0.get(path)?.as_str().filter(|text| !text.is_empty())
    }

    /// Where the configuration puts its objects, as far as it says so.
    pub fn places(&self) -> BTreeMap<Place, String> {
        let text_of = |path: &[&str]| self.text(&path.join(".")).map(str::to_owned);
        let places = [Place::Region, Place::Account, Place::Project, Place::Subscription];
        places.into_iter().filter_map(|place| Some((place, place_in(place, text_of)?))).collect()
    }

    /// Whether the two surely sign in as the same user, in whichever region.
    pub fn has_credentials_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|values| values.0.iter().filter(|(path, _)| *path != REGION));
        own.clone().all(|(_, value)| value.is_known()) && own.eq(others)
    }

    /// The settings that surely differ: both have another value, or only one has any.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let is_open = |values: &Self, path: &str| {
            values.0.iter().any(|(above, value)| !value.is_known() && path.starts_with(above.as_str()))
        };
        let mut paths: Vec<String> = self.0.keys().chain(other.0.keys()).cloned().collect();
        paths.sort();
        paths.dedup();
        paths.retain(|path| !is_open(self, path) && !is_open(other, path) && self.0.get(path) != other.0.get(path));
        paths
    }
}
