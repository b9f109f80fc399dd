//! Learns which values a block's arguments take, by having the provider validate wrong ones.

use super::config::{self, Path};
use super::planning::Object;
use super::samples::{self, Samples};
use super::{Probe, arguments};
use crate::catalogue::{Field, Schema, Shape, ValueType};
use crate::protocol::messages::{ConfigRequest, Diagnostic};
use crate::protocol::value::Value;

/// A complaint with one of these is about which arguments are set, and not about a value.
#[rustfmt::skip]
const COMBINATIONS: &[&str] = &[
    "onflict", "Invalid combination", "Invalid Attribute Combination", "Missing required", "Write-only", "WriteOnly",
];

/// The framework's schemas mark no block as required. It says so when it validates.
const MISSING_BLOCK: &str = "must have a configuration value";

impl Probe<'_, '_> {
    /// Adds the block at `path` to `outer`, with the least that the provider accepts in it, and creates that object.
    pub(super) fn enter(&mut self, path: &Path, schema: &Schema, outer: &Value) -> Option<Object> {
        let mut config = self.with_needs(outer, path);
        let is_there = self.field(path).is_some_and(|field| *self.get(&config, path) != config::absent(field));
        if !is_there {
            config = self.with_least(&config, path, schema);
            self.learn(path, schema, &config);
            config = self.with_least(&config, path, schema);
            config = self.with_required_blocks(config);
        }
        if let Some(seed) = self.subject.seed.filter(|_| path.is_empty()) {
            config = self.with_written(&config, &seed.config);
        }
        self.create_with_repairs(config, path, None)
    }

    pub(super) fn with_needs(&self, config: &Value, path: &[String]) -> Value {
        let needs = self.subject.seed.and_then(|seed| seed.needs.get(&path.join(".")));
        needs.map_or_else(|| config.clone(), |needs| self.with_written(config, needs))
    }

    fn with_least(&self, config: &Value, path: &[String], schema: &Schema) -> Value {
        match self.field(path) {
            Some(field) => self.with(config, path, self.sample(path, field, 0)),
            None => self.least(path, schema, 0),
        }
    }

    /// An object with only what is required.
    pub(super) fn least(&self, path: &[String], schema: &Schema, index: usize) -> Value {
        let member = |(name, field): (&String, &Field)| match field.flags.required {
            true => (name.clone(), self.sample(&config::child(path, name), field, index)),
            false => (name.clone(), config::absent(field)),
        };
        Value::Map(schema.fields.iter().map(member).collect())
    }

    pub(super) fn samples(&self, path: &[String], value_type: &ValueType) -> Samples {
        let name = path.last().map_or("", String::as_str);
        self.learnt.get(path).cloned().unwrap_or_else(|| Samples::guess(name, samples::leaf(value_type)))
    }

    pub(super) fn sample(&self, path: &[String], field: &Field, index: usize) -> Value {
        if let Some(written) = self.subject.seed.and_then(|seed| seed.values.get(&path.join("."))) {
            return config::written_field(field, &written[index % written.len()]);
        }
        match &field.shape {
            Shape::Value(value_type) => samples::value(value_type, &self.samples(path, value_type), index),
            Shape::Blocks(nested) | Shape::Attributes(nested) => {
                config::nest(nested, vec![self.least(path, &nested.schema, index)])
            }
        }
    }

    /// Learns the values of the block's arguments, and of the blocks that it must have.
    fn learn(&mut self, path: &[String], schema: &Schema, config: &Value) {
        let mut pending = Vec::new();
        for (name, field) in arguments(schema, path.is_empty()) {
            let inner = config::child(path, name);
            match &field.shape {
                Shape::Value(value_type) if !self.learnt.contains_key(&inner) => pending.push((inner, value_type)),
                Shape::Blocks(nested) | Shape::Attributes(nested) if field.flags.required => {
                    self.learn(&inner, &nested.schema, config);
                }
                _ => {}
            }
        }
        // The old SDK does not look at the value of an argument that conflicts with another.
        for conflicting in self.learn_together(pending, config) {
            self.learn_together(vec![conflicting], config);
        }
    }

    /// Tries one format after another on the arguments that get complaints. It returns those that conflict.
    fn learn_together<'t>(
        &mut self,
        mut pending: Vec<(Path, &'t ValueType)>,
        config: &Value,
    ) -> Vec<(Path, &'t ValueType)> {
        let mut conflicting = Vec::new();
        for format in [None].into_iter().chain(Samples::formats().map(Some)) {
            if pending.is_empty() {
                break;
            }
            let mut trial = config.clone();
            for (path, value_type) in &pending {
                let samples = format.clone().unwrap_or_else(|| self.samples(path, value_type));
                config::put(self.subject.schema, &mut trial, path, samples::value(value_type, &samples, 0));
            }
            let complaints = self.validate(&trial);
            for (path, value_type) in std::mem::take(&mut pending) {
                let about = complaints.iter().filter(|(about, _)| *about == path).map(|(_, text)| text.as_str());
                let (combinations, wrong): (Vec<&str>, Vec<&str>) =
                    about.partition(|text| COMBINATIONS.iter().any(|words| text.contains(words)));
                let leaf = samples::leaf(value_type);
                if let Some(samples) = wrong.iter().find_map(|text| Samples::from_complaint(text, leaf)) {
                    self.learnt.insert(path, samples);
                } else if !wrong.is_empty() && *leaf == ValueType::String {
                    pending.push((path, value_type));
                } else if let Some(format) = &format {
                    self.learnt.insert(path, format.clone());
                } else if !combinations.is_empty() && *leaf != ValueType::Bool {
                    conflicting.push((path, value_type));
                }
            }
        }
        conflicting
    }

    fn with_required_blocks(&mut self, mut config: Value) -> Value {
        while !self.is_legacy {
            let mut is_complete = true;
            for (path, text) in self.validate(&config) {
                let Some(field) = self.field(&path).filter(|_| text.contains(MISSING_BLOCK)) else { continue };
                let Some(nested) = field.nested() else { continue };
                let added = self.with_least(&config, &path, &nested.schema);
                if *self.get(&config, &path) == config::absent(field) && added != config {
                    self.learn(&path, &nested.schema, &added);
                    config = self.with_least(&config, &path, &nested.schema);
                    is_complete = false;
                }
            }
            if is_complete {
                break;
            }
        }
        config
    }

    /// Each error, after the path of the argument that it is about.
    fn validate(&mut self, config: &Value) -> Vec<(Path, String)> {
        let request = ConfigRequest { type_name: self.subject.name.into(), config: config.encode() };
        let diagnostics = self.ask(|plugin| plugin.validate(request)).map(|answer| answer.diagnostics);
        let errors = diagnostics.into_iter().flatten().filter(|it| it.severity == Diagnostic::ERROR);
        let complaint = |error: Diagnostic| {
            let steps = error.attribute.into_iter().flat_map(|path| path.steps);
            let mut path: Path = steps.filter_map(|step| step.name).collect();
            path.extend(names_inside_set(&error.detail));
            (path, format!("{} {}", error.summary, error.detail))
        };
        errors.map(complaint).collect()
    }
}

/// A path in the protocol ends at a set. The framework's text has the rest, as in `rule[Value({...})].storage_class`.
fn names_inside_set(detail: &str) -> Vec<String> {
    let mut names = Vec::new();
    for after_element in detail.split("})].").skip(1) {
        let rest = after_element.split([' ', '\n', '"', '(']).next().unwrap_or_default();
        names.extend(rest.split('.').filter_map(|step| step.split('[').next()).map(str::to_owned));
    }
    names
}
