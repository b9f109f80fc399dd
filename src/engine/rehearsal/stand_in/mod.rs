//! Providers that stand in for the real ones, served by this process on private sockets.

mod messages;
mod provider;
mod renames;
pub mod schemas;
mod server;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use renames::Renames;
use serde_json::Value as Json;
pub use server::Server;

use super::made_up::{FOR_INPUTS, Reads};
use crate::catalogue::ValueType;
use crate::engine::protocol::value::{self, Value};

/// A root's outputs by name, each with its `value` and its `type`.
pub type Outputs = serde_json::Map<String, Json>;

/// What all the stand-ins of one rehearsal share.
#[derive(Default)]
pub struct Cloud {
    pub reads: Reads,
    /// Computed values are then known in the plan that creates their object, for files whose `for_each` reads one.
    pub is_lenient: bool,
    renames: Renames,
    /// How many objects have been made.
    objects: AtomicU64,
    /// The outputs of the roots that have been planned, by the name under which remote states read them.
    outputs: Mutex<BTreeMap<String, Outputs>>,
    /// Where the engine runs now.
    working_folder: Mutex<PathBuf>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cloud {
    pub fn new(reads: Reads, is_lenient: bool, renames: Renames) -> Self {
        Self { reads, is_lenient, renames, ..Self::default() }
    }

    pub fn set_working_folder(&self, dir: PathBuf) {
        *locked(&self.working_folder) = dir;
    }

    fn working_folder(&self) -> PathBuf {
        locked(&self.working_folder).clone()
    }

    /// Has whatever reads the outputs of `root` get these.
    pub fn publish(&self, root: String, outputs: Outputs) {
        locked(&self.outputs).insert(root, outputs);
    }

    pub fn published(&self, root: &str) -> Option<Outputs> {
        locked(&self.outputs).get(root).cloned()
    }

    /// Those of a root of this rehearsal, or else every output that the files read from any remote state.
    fn outputs_of(&self, root: Option<&str>) -> Value {
        if let Some(outputs) = root.and_then(|root| self.published(root)) {
            return object(outputs.into_iter().filter_map(|(name, output)| {
                let value_type = ValueType::from_json(&output["type"])?;
                Some((name, value::written_value(&value_type, &output["value"]), value_type))
            }));
        }
        object(self.reads.members("outputs").map(|name| {
            let renamed = self.renames.outputs.iter().find(|(_, new)| new == name);
            let old_name = renamed.map_or(name.as_str(), |(old, _)| old);
            let value_type = self.reads.likely_type(old_name);
            (name.clone(), self.made_up(old_name, &value_type, FOR_INPUTS), value_type)
        }))
    }

    fn made_up(&self, name: &str, value_type: &ValueType, seed: u64) -> Value {
        if *value_type == ValueType::Dynamic {
            let likely = self.reads.likely_type(name);
            return self.made_up(name, &likely, seed).typed(&likely);
        }
        value::written_value(value_type, &self.reads.value(name, value_type, seed))
    }
}

fn object(members: impl Iterator<Item = (String, Value, ValueType)>) -> Value {
    let (values, types) = members.map(|(name, value, value_type)| ((name.clone(), value), (name, value_type))).unzip();
    Value::Map(values).typed(&ValueType::Object(types))
}
