//! What the installed providers say of their resources' attributes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::Engine;
use crate::addr::{Mode, Name};
use crate::config::Type;
use crate::eval::concrete::PublicAttributes;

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
    /// The attributes that are not sensitive, with their types.
    pub fn public_attributes(&self, dir: &Path, variables: &[OsString]) -> anyhow::Result<PublicAttributes> {
        let mut command = self.plumbing(dir, None);
        command.args(["providers", "schema", "-json"]);
        command.args(super::variables_for(self.version(dir)?, "providers", variables));
        let output = super::run(&mut command, &[])?;
        let schemas: Schemas = serde_json::from_slice(&output).context("cannot read the providers' schemas")?;
        // Two providers can have a type of one name, so each attribute has what every one of them says.
        let mut kinds: BTreeMap<(Mode, Name, Name), Vec<Option<Type>>> = BTreeMap::new();
        for provider in schemas.provider_schemas.into_values() {
            let managed = provider.resource_schemas.into_iter().map(|(kind, schema)| (Mode::Managed, kind, schema));
            let data = provider.data_source_schemas.into_iter().map(|(kind, schema)| (Mode::Data, kind, schema));
            for (mode, kind, schema) in managed.chain(data) {
                for (name, attribute) in schema.block.attributes {
                    kinds.entry((mode, Name::from(&kind), name.into())).or_default().push(attribute.public_type());
                }
            }
        }
        kinds.retain(|_, all| all.iter().all(|kind| *kind == all[0]));
        Ok(kinds.into_iter().filter_map(|(key, mut all)| Some((key, all.swap_remove(0)?))).collect())
    }
}

impl Attribute {
    fn public_type(&self) -> Option<Type> {
        if self.sensitive { None } else { Type::from_json(self.r#type.as_ref()?) }
    }
}
