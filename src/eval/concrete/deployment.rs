//! The values that a deployment gives to its root's variables.

use super::{HOLE, Members, Value, constant};
use crate::model::deployments::{Setting, UNKNOWN_PART};
use crate::model::{Deployment, Given};

/// Whether a variable that nothing here sets is taken to have its default. The environment can set it too.
#[derive(Clone, Copy, PartialEq)]
pub enum Defaults {
    Unknown,
    Assumed,
}

/// For [`super::Modules::with_inputs`].
pub fn variables(deployment: &Deployment<'_>, defaults: Defaults) -> Members {
    let mut values = Members::new();
    for (name, given) in deployment.variables() {
        let value = match given {
            Given::Value(_, value) => constant(value),
            Given::Nothing if defaults == Defaults::Assumed => {
                let default = deployment.top.module().variable(name).and_then(|variable| variable.default());
                default.map_or(Value::UNKNOWN, |default| constant(default.expr))
            }
            Given::Nothing | Given::Unknown(_) => Value::UNKNOWN,
        };
        values.insert(name.clone(), value);
    }
    values
}

/// One setting in the `config` of a `terraform_remote_state`, or of Terragrunt's `remote_state`. A dot leads into an object.
pub fn backend_setting(config: &Value, name: &str) -> Setting {
    let mut value = config;
    for step in name.split('.') {
        // Older configurations write a nested block as a list of one.
        if let Some([only]) = value.as_sequence() {
            value = only;
        }
        match value.member(step) {
            Some(member) if !member.is_null() => value = member,
            None if value.is_unknown() => return Setting::Unknown,
            _ => return Setting::Unset,
        }
    }
    match value.unmarked() {
        Value::Sketch(text) => Setting::InPart(text.replace(HOLE, UNKNOWN_PART).into()),
        _ => value.text().map_or(Setting::Unknown, Setting::Known),
    }
}
