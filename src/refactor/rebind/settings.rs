//! The values that provider settings have when the engine is run on one state.

use std::collections::BTreeMap;

use crate::config::{InputKind, Inputs, Provider};
use crate::eval::concrete::{self, Members, Modules, Value};
use crate::model::{Binding, Node};
use crate::state::{Place, State};
use crate::syntax::Block;

/// Settings, and blocks of them, that do not decide where objects are or whose they are.
#[rustfmt::skip]
const INCIDENTAL: &[&str] = &[
    "add_terraform_attribution_label", "batching", "default_labels", "default_tags", "features", "ignore_tags",
    "max_retries", "request_timeout", "retry_mode", "user_agent",
];

/// By path, as in `assume_role.role_arn`. Those that are incidental or null are left out.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Values(BTreeMap<String, Value>);

/// Whether a variable that no file and no flag sets is taken to have its default.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Defaults {
    Unknown,
    Assumed,
}

/// The root's variables, as far as auto-loaded tfvars, Terragrunt's inputs and the command line fix them. A default
/// proves nothing, since the environment can set the variable.
pub(super) fn variables(top: Node<'_>, state: &State, defaults: Defaults) -> Members {
    let root = top.root();
    let unit = root.unit_of(state).or(if root.units.len() == 1 { root.units.first() } else { None });
    let mut files: Vec<&Inputs> =
        root.inputs.iter().chain(unit.iter().flat_map(|it| &it.inputs)).map(|it| &**it).collect();
    files.sort_by_key(|file| file.kind != InputKind::Terragrunt);
    let (on_request, loaded): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.kind == InputKind::OnRequest);
    let value_of = |name: &str| {
        if let Some(given) = last_value(root.given.iter().map(|it| &**it), name) {
            return given;
        }
        let value = match last_value(loaded.iter().copied(), name) {
            Some(value) => value,
            None if defaults == Defaults::Assumed => {
                let default = top.module().variable(name).and_then(|variable| variable.default());
                default.map_or(Value::UNKNOWN, |default| concrete::constant(default.expr))
            }
            None => Value::UNKNOWN,
        };
        // This state may be the one that is deployed with `-var-file`.
        let mut rivals = on_request.iter().filter_map(|file| file.value(name));
        let is_doubtful = root.given.is_empty() && rivals.any(|rival| concrete::constant(rival) != value);
        if is_doubtful { Value::UNKNOWN } else { value }
    };
    top.module().variables.keys().map(|name| (name.clone(), value_of(name))).collect()
}

fn last_value<'a>(files: impl DoubleEndedIterator<Item = &'a Inputs>, name: &str) -> Option<Value> {
    files.rev().find_map(|file| match file.value(name) {
        Some(value) => Some(concrete::constant(value)),
        None if file.is_complete => None,
        None => Some(Value::UNKNOWN),
    })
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
        if value.is_null() || INCIDENTAL.contains(&name) || name.starts_with("skip_") {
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
        let role = self.text("assume_role.role_arn").or(self.text("assume_role_with_web_identity.role_arn"));
        let account = role.and_then(|arn| arn.split(':').nth(4)).or(self.text("allowed_account_ids"));
        let places = [
            (Place::Region, self.text("region")),
            (Place::Account, account),
            (Place::Project, self.text("project")),
            (Place::Subscription, self.text("subscription_id")),
        ];
        places.into_iter().filter_map(|(place, value)| Some((place, value?.to_owned()))).collect()
    }

    /// Whether the two surely sign in as the same user, in whichever region.
    pub fn has_credentials_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|values| values.0.iter().filter(|(path, _)| *path != "region"));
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
