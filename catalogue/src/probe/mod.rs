//! Finds what changing each argument of one resource type does, by asking the provider to plan it.
//!
//! The limits count calls and not seconds, so that a slow machine makes the same table.

pub mod config;
mod learning;
mod planning;
mod repair;
mod samples;
pub mod seeds;
mod trials;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;

use crate::catalogue::{Field, Schema, Shape, Trials};
use crate::plugin::Plugin;
use crate::protocol::value::Value;
use config::Path;
use samples::Samples;
use seeds::Seed;

/// After this many calls no more blocks inside blocks are started. Only types that nest very deep get here.
const MOST_CALLS: usize = 2500;
/// A type with more fields than this, such as a web ACL, takes up to a second for each call. It gets none of those blocks.
const MOST_FIELDS: usize = 5000;
/// After this many crashes the rest of the type stays open. Each costs a restart.
const MOST_CRASHES: usize = 6;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub name: &'a str,
    pub schema: &'a Schema,
    pub seed: Option<&'a Seed>,
    /// Whether blocks inside blocks are probed. That doubles the time.
    pub is_deep: bool,
    /// The provider's configuration.
    pub settings: &'a serde_json::Value,
}

struct Probe<'a, 'p> {
    plugin: &'a mut Plugin<'p>,
    subject: Subject<'a>,
    is_verbose: bool,
    calls: usize,
    crashes: usize,
    /// The provider could not be started again.
    failure: Option<anyhow::Error>,
    /// Whether the type is built on the old SDK, which checks no values while it plans.
    is_legacy: bool,
    learnt: BTreeMap<Path, Samples>,
    found: BTreeMap<Path, Trials>,
}

/// The schema with the trials filled in.
pub fn probe(plugin: &mut Plugin<'_>, subject: Subject<'_>, is_verbose: bool) -> Result<Schema> {
    for (path, text) in subject.seed.iter().flat_map(|seed| &seed.files) {
        plugin.write_file(path, text)?;
    }
    let mut probe = Probe {
        plugin,
        subject,
        is_verbose,
        calls: 0,
        crashes: 0,
        failure: None,
        is_legacy: false,
        learnt: BTreeMap::new(),
        found: BTreeMap::new(),
    };
    probe.run();
    eprintln!("{}: {} calls, {} crashes", subject.name, probe.calls, probe.crashes);
    match probe.failure {
        Some(error) => Err(error),
        None => Ok(with_trials(subject.schema, &[], &probe.found)),
    }
}

pub fn arguments(schema: &Schema, is_top: bool) -> impl Iterator<Item = (&String, &Field)> {
    schema.fields.iter().filter(move |(name, field)| field.is_argument() && !(is_top && field.is_the_sdks(name)))
}

impl<'a> Probe<'a, '_> {
    /// Takes the blocks in order of depth, so that a limit cuts off only the deepest.
    fn run(&mut self) {
        let is_deep = self.subject.is_deep && count_fields(self.subject.schema) <= MOST_FIELDS;
        let empty = config::written(self.subject.schema, &serde_json::Value::Null);
        let mut waiting = VecDeque::from([(Path::new(), self.subject.schema, empty, None)]);
        while let Some((path, schema, outer, parent)) = waiting.pop_front() {
            if (!is_deep || self.calls > MOST_CALLS) && path.len() > 1 {
                break;
            }
            let Some(base) = self.enter(&path, schema, &outer) else { continue };
            for (name, field) in arguments(schema, path.is_empty()) {
                let inner = config::child(&path, name);
                match field.nested() {
                    Some(nested) => waiting.push_back((inner, &nested.schema, base.config.clone(), Some(field))),
                    None => {
                        let trials = self.try_argument(&base, &inner, field);
                        self.found.insert(inner, trials);
                    }
                }
            }
            if let Some(field) = parent {
                let trials = self.try_blocks(&base, &path, field);
                self.found.insert(path, trials);
            }
        }
    }

    fn field(&self, path: &[String]) -> Option<&'a Field> {
        self.subject.schema.field(&path.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn get<'v>(&self, config: &'v Value, path: &[String]) -> &'v Value {
        config::get(self.subject.schema, config, path)
    }

    fn with(&self, config: &Value, path: &[String], value: Value) -> Value {
        config::with(self.subject.schema, config, path, value)
    }

    /// The configuration with these top-level arguments and blocks written into it.
    fn with_written(&self, config: &Value, written: &serde_json::Map<String, serde_json::Value>) -> Value {
        let mut config = config.clone();
        for (name, json) in written {
            if let Some(field) = self.subject.schema.fields.get(name) {
                config = self.with(&config, std::slice::from_ref(name), config::written_field(field, json));
            }
        }
        config
    }
}

fn count_fields(schema: &Schema) -> usize {
    schema.fields.values().map(|field| 1 + field.nested().map_or(0, |nested| count_fields(&nested.schema))).sum()
}

fn with_trials(schema: &Schema, path: &[String], found: &BTreeMap<Path, Trials>) -> Schema {
    let mut schema = schema.clone();
    for (name, field) in &mut schema.fields {
        let path = config::child(path, name);
        let Some(trials) = found.get(&path) else { continue };
        field.trials = trials.clone();
        if let Shape::Blocks(nested) | Shape::Attributes(nested) = &mut field.shape {
            nested.schema = Arc::new(with_trials(&nested.schema, &path, found));
        }
    }
    schema
}
