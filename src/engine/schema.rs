//! What the installed providers say of their resources' attributes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::Engine;
use crate::addr::{Mode, Name};

#[derive(Deserialize)]
struct Schemas {
    #[serde(default)]
    provider_schemas: BTreeMap<String, Provider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    resource_schemas: BTreeMap<String, Schema>,
    data_source_schemas: BTreeMap<String, Schema>,
}

#[derive(Deserialize)]
struct Schema {
    block: Block,
}

#[derive(Deserialize)]
struct Block {
    #[serde(default)]
    attributes: BTreeMap<String, Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    /// Missing where the attribute has attributes of its own, which can be sensitive.
    r#type: Option<Value>,
    sensitive: bool,
}

impl Engine {
    /// The attributes that are not sensitive and can be written as a literal, which a set cannot.
    pub fn public_attributes(&self, dir: &Path) -> anyhow::Result<BTreeSet<(Mode, Name, Name)>> {
        let output = super::run(self.plumbing(dir, None).args(["providers", "schema", "-json"]), &[])?;
        let schemas: Schemas = serde_json::from_slice(&output).context("cannot read the providers' schemas")?;
        let (mut public, mut private) = (BTreeSet::new(), BTreeSet::new());
        for provider in schemas.provider_schemas.into_values() {
            for (mode, schemas) in
                [(Mode::Managed, provider.resource_schemas), (Mode::Data, provider.data_source_schemas)]
            {
                for (kind, schema) in schemas {
                    for (name, attribute) in schema.block.attributes {
                        let is_literal = attribute.r#type.is_some_and(|it| !it.to_string().contains("[\"set\""));
                        let all = if is_literal && !attribute.sensitive { &mut public } else { &mut private };
                        all.insert((mode, Name::from(&kind), Name::from(name)));
                    }
                }
            }
        }
        // Two providers can have a type of one name.
        Ok(&public - &private)
    }
}
