//! Plans a creation or a change, and reads the plan as the engine does.

use std::collections::BTreeMap;

use super::config::{self, Path};
use super::{MOST_CRASHES, Probe};
use crate::catalogue::{Effect, Field, Schema, ValueType};
use crate::plugin::{Crash, Plugin};
use crate::protocol::messages::{AttributePath, Diagnostic, PlanRequest};
use crate::protocol::value::Value;

/// An object as it would be after an apply. What only the cloud knows is made up.
#[derive(Clone)]
pub struct Object {
    pub config: Value,
    pub state: Value,
    /// The plan that led to it, with its unknown values.
    pub planned: Value,
    /// The paths that replace it even with no change. They come from what was made up, and so say nothing.
    noise: Vec<Path>,
}

struct Plan {
    planned: Value,
    /// The paths that force a replacement, and whose values differ.
    replacing: Vec<Path>,
}

/// The provider's words, or none after a crash.
pub type Refusal = String;

impl Probe<'_, '_> {
    pub(super) fn ask<A>(
        &mut self,
        call: impl FnOnce(&mut Plugin<'_>) -> anyhow::Result<Result<A, Crash>>,
    ) -> Option<A> {
        if self.crashes >= MOST_CRASHES || self.failure.is_some() {
            return None;
        }
        self.calls += 1;
        match call(self.plugin) {
            Ok(Ok(answer)) => return Some(answer),
            Ok(Err(Crash)) => self.crashes += 1,
            Err(error) => self.failure = Some(error),
        }
        None
    }

    fn plan(&mut self, prior: &Value, config: &Value) -> Result<Plan, Refusal> {
        let request = PlanRequest {
            type_name: self.subject.name.into(),
            prior: prior.encode(),
            proposed: config::proposed(self.subject.schema, prior, config).encode(),
            config: config.encode(),
            private: Vec::new(),
        };
        let answer = self.ask(|plugin| plugin.plan(request)).ok_or_else(String::new)?;
        self.is_legacy = answer.legacy_type_system;
        if let Some(error) = answer.diagnostics.iter().find(|it| it.severity == Diagnostic::ERROR) {
            return Err(format!("{} {}", error.summary, error.detail));
        }
        let planned = Value::decode(answer.planned.as_ref()).map_err(|error| error.to_string())?;
        let differing = answer.requires_replace.iter().filter(|path| prior.at(path) != planned.at(path));
        let names = |path: &AttributePath| path.steps.iter().filter_map(|step| step.name.clone()).collect::<Path>();
        let replacing = differing.map(names).filter(|path| path != &["id"]).collect();
        Ok(Plan { planned, replacing })
    }

    pub(super) fn create(&mut self, config: Value) -> Result<Object, Refusal> {
        let planned = self.plan(&Value::Null, &config)?.planned;
        let mut state = self.applied(&[], self.subject.schema, &planned, &Value::Null);
        let mut again = self.plan(&state, &config)?;
        if !again.replacing.is_empty() {
            state = self.applied(&[], self.subject.schema, &again.planned, &state);
            again = self.plan(&state, &config)?;
        }
        Ok(Object { config, state, planned, noise: again.replacing })
    }

    /// Plans another value for the field at `path`. It gives the effect, and the object after that change.
    pub(super) fn change(
        &mut self,
        object: &Object,
        path: &[String],
        value: Value,
    ) -> Result<(Effect, Object), Refusal> {
        let config = self.with(&object.config, path, value);
        let Plan { planned, mut replacing } = self.plan(&object.state, &config)?;
        let is_related = |other: &Path| other.starts_with(path) || path.starts_with(other);
        if replacing.iter().any(|other| is_related(other) && object.noise.contains(other)) {
            return Err("it replaces the made-up object even with no change".into());
        }
        replacing.retain(|other| !object.noise.contains(other));
        // Google's `labels` replace by way of `effective_labels`.
        let derived = format!("effective_{}", path.last().map_or("", String::as_str));
        let effect = if replacing.iter().any(|other| is_related(other) || other.last() == Some(&derived)) {
            Effect::Replace
        } else if !replacing.is_empty() {
            // Another argument is to blame: one that this one feeds, or one that was made up.
            Effect::PerhapsReplace
        } else if planned.member(&path[0]) == object.state.member(&path[0]) {
            Effect::NoChange
        } else {
            Effect::Update
        };
        let state = self.applied(&[], self.subject.schema, &planned, &object.state);
        Ok((effect, Object { config, state, planned, noise: object.noise.clone() }))
    }

    /// A planned object with a value in the place of each unknown one.
    fn applied(&self, path: &[String], schema: &Schema, planned: &Value, prior: &Value) -> Value {
        if !matches!(planned, Value::Map(_)) {
            return Value::Null;
        }
        let mut members = BTreeMap::new();
        for (name, field) in &schema.fields {
            let (planned, prior) = (planned.member(name), prior.member(name));
            let value = match (field.nested(), planned) {
                (_, Value::Unknown) if *prior != Value::Null => prior.clone(),
                (_, Value::Unknown) => self.made_up(&config::child(path, name), field),
                (None, _) | (_, Value::Null) => known(planned),
                (Some(nested), _) => {
                    let (path, priors) = (config::child(path, name), config::objects(nested, prior));
                    let objects = config::objects(nested, planned).into_iter().enumerate().map(|(index, object)| {
                        self.applied(&path, &nested.schema, object, priors.get(index).unwrap_or(&&Value::Null))
                    });
                    config::nest(nested, objects.collect())
                }
            };
            members.insert(name.clone(), value);
        }
        Value::Map(members)
    }

    fn made_up(&self, path: &[String], field: &Field) -> Value {
        if path == ["id"] && field.value_type() == ValueType::String {
            return Value::string(self.subject.seed.and_then(|seed| seed.id.as_deref()).unwrap_or("probe"));
        }
        match (self.is_legacy, field.nested()) {
            // The old SDK takes a null for a value that is still to be computed.
            (true, _) => config::zero(&field.value_type()),
            // The framework checks formats, and keeps a computed value only if it is not null.
            (false, None) if field.is_argument() => self.sample(path, field, 1),
            (false, _) => config::absent(field),
        }
    }
}

fn known(value: &Value) -> Value {
    match value {
        Value::Unknown => Value::Null,
        Value::List(items) => Value::List(items.iter().map(known).collect()),
        Value::Map(members) => Value::Map(members.iter().map(|(key, it)| (key.clone(), known(it))).collect()),
        other => other.clone(),
    }
}
