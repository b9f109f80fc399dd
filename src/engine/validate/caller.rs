//! A root that calls one module, and passes it every provider configuration and variable that it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::addr::{Name, ProviderRef, ProviderSource, Target};
use crate::engine::Scratch;
use crate::model::{Node, relative};
use crate::syntax::{is_identifier, quote};

/// Validation knows no variable's value, so this one fits any argument.
const UNKNOWN: &str = "var.unknown";

/// The part of `providers schema -json` that is about provider blocks.
#[derive(Deserialize)]
pub(super) struct Schemas {
    #[serde(default)]
    pub provider_schemas: BTreeMap<String, Schema>,
}

#[derive(Deserialize)]
pub(super) struct Schema {
    #[serde(default)]
    pub provider: Value,
}

pub(super) struct Caller<'p> {
    pub dir: PathBuf,
    /// The name of the call.
    pub name: String,
    node: Node<'p>,
    version: Target,
}

impl<'p> Caller<'p> {
    /// It stands beside the module and has links to its other files, so paths from the working folder hold.
    pub fn create(scratch: &Scratch, node: Node<'p>, version: Target) -> Result<Self> {
        let real = &node.module().dir;
        let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let dir = scratch.path(real).with_file_name(format!(".caller of {name}"));
        fs::create_dir(&dir)?;
        let name = if name.is_ascii() && is_identifier(&name) { name } else { "this".into() };
        for other in &node.folder().others {
            let is_for_a_root = ["terraform.tfstate", ".terraform"].iter().any(|start| other.starts_with(start))
                || [".tfvars", ".tftest.", ".tofutest.", ".tfquery."].iter().any(|kind| other.contains(kind))
                || other == "tests";
            let path = real.join(other.as_str());
            if other == ".terraform.lock.hcl" {
                scratch.copy(&path, &dir.join(other.as_str()))?;
            } else if !is_for_a_root || other == ".terraform-version" {
                scratch.link(&path, &dir.join(other.as_str()))?;
            }
        }
        let caller = Self { dir, name, node, version };
        caller.write(scratch, &[])?;
        Ok(caller)
    }

    /// `schemas` has the provider blocks' schemas by provider, if the blocks are to have their required arguments.
    pub fn write(&self, scratch: &Scratch, schemas: &[(String, Value)]) -> Result<()> {
        let module = self.node.module();
        // Any other default is inherited.
        let is_passed = |reference: &&ProviderRef| match module.provider(reference) {
            Some(provider) => {
                !provider.is_configured() && (provider.version().is_none() || !self.version.has_configuration_aliases())
            }
            None => !reference.is_default() || module.passed_on().any(|other| other == *reference),
        };
        let passed: BTreeSet<&ProviderRef> = module.mentioned().filter(is_passed).collect();
        let mut sources: BTreeMap<Name, ProviderSource> =
            passed.iter().map(|it| (it.name.clone(), module.source_of(&it.name))).collect();
        let mut blocks: BTreeMap<ProviderRef, String> =
            passed.iter().map(|it| ((*it).clone(), String::new())).collect();
        for (source, schema) in schemas {
            let body = required(schema);
            if body.is_empty() {
                continue;
            }
            let Ok(source) = source.parse::<ProviderSource>() else { continue };
            let is_it = |other: &ProviderSource| {
                other.short() == source.short() || (!self.version.has_sources() && other.kind == source.kind)
            };
            let name = match sources.iter().find(|(_, other)| is_it(other)) {
                Some((name, _)) => name.clone(),
                None if sources.contains_key(&source.kind) => format!("{}-{}", source.namespace, source.kind).into(),
                None => source.kind.clone(),
            };
            sources.entry(name.clone()).or_insert(source);
            blocks.entry(ProviderRef::default_of(name.clone())).or_default();
            for (_, text) in blocks.iter_mut().filter(|(reference, _)| reference.name == name) {
                text.clone_from(&body);
            }
        }
        if !self.version.has_sources() {
            sources.clear();
        }

        let mut text = String::from("variable \"unknown\" {}\nterraform {\nrequired_providers {\n");
        for (name, source) in &sources {
            writeln!(text, "{name} = {{ source = {} }}", quote(&source.to_string()))?;
        }
        text += "}\n}\n";
        for (reference, body) in &blocks {
            let alias: String = reference.alias.iter().map(|alias| format!("alias = {}\n", quote(alias))).collect();
            writeln!(text, "provider {} {{\n{alias}{body}}}", quote(&reference.name))?;
        }
        let source = relative(&scratch.path(&module.dir), &self.dir);
        writeln!(text, "module {} {{\nsource = {}", quote(&self.name), quote(&source))?;
        for (name, _) in module.variables.iter().filter(|(_, block)| block.value("default").is_none()) {
            writeln!(text, "{name} = {UNKNOWN}")?;
        }
        text += "providers = {\n";
        for reference in passed {
            writeln!(text, "{reference} = {reference}")?;
        }
        text += "}\n}\n";
        scratch.write(&self.dir.join("tfmigrate-caller.tf"), text.as_bytes())
    }
}

/// A provider can require more than its schema says, as azurerm does with `features`. `errors` then names it.
pub(super) fn with_demands(mut schema: Value, errors: &str) -> Value {
    for (kind, key, value) in [("attributes", "required", Value::from(true)), ("block_types", "min_items", 1.into())] {
        for (name, member) in schema.get_mut(kind).and_then(Value::as_object_mut).into_iter().flatten() {
            if member.is_object() && errors.contains(&format!("\"{name}\" is required")) {
                member[key] = value.clone();
            }
        }
    }
    schema
}

/// The least that a block of this schema must hold.
fn required(schema: &Value) -> String {
    let members = |key: &str| schema[key].as_object().into_iter().flatten();
    let attributes = members("attributes").filter(|(_, attribute)| attribute["required"] == true);
    let blocks = members("block_types").map(|(name, kind)| {
        let least = kind["min_items"].as_u64().unwrap_or_default();
        format!("{name} {{\n{}}}\n", required(&kind["block"])).repeat(least.min(16) as usize)
    });
    attributes.map(|(name, _)| format!("{name} = {UNKNOWN}\n")).chain(blocks).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_block_gets_only_what_its_schema_requires() {
        let schema = json!({
            "attributes": { "region": { "required": true }, "profile": { "optional": true } },
            "block_types": {
                "features": { "min_items": 1, "block": { "attributes": { "mode": { "required": true } } } },
                "assume_role": { "block": { "attributes": { "role_arn": { "required": true } } } },
            },
        });
        assert_eq!(super::required(&schema), "region = var.unknown\nfeatures {\nmode = var.unknown\n}\n");
        let schema = super::with_demands(schema, "The argument \"assume_role\" is required, but");
        assert!(super::required(&schema).ends_with("assume_role {\nrole_arn = var.unknown\n}\n"));
    }
}
