//! Written help for the types whose providers refuse what the probe makes up.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Seed {
    /// Top-level arguments and blocks to start from.
    pub config: Map<String, Value>,
    /// The values to try, by the argument's path, as in `sku.name`.
    pub values: BTreeMap<String, Vec<Value>>,
    /// Other top-level arguments and blocks that one needs beside it, by its path.
    pub needs: BTreeMap<String, Map<String, Value>>,
    /// Files that the provider reads while it plans, by their paths from its working folder.
    pub files: BTreeMap<String, String>,
    /// The object's `id`.
    pub id: Option<String>,
}

pub fn read() -> anyhow::Result<BTreeMap<String, Seed>> {
    let listed: BTreeMap<String, toml::Value> = toml::from_str(include_str!("../../seeds.toml"))?;
    let mut seeds = BTreeMap::new();
    for (names, seed) in listed {
        for name in names.split(' ') {
            seeds.insert(name.to_owned(), seed.clone().try_into()?);
        }
    }
    Ok(seeds)
}
