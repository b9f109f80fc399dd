//! Schemas, as the protocol carries them.

use std::sync::Arc;

use anyhow::{Context, Result};
use prost::Message;

use super::Protocol;
use super::messages::{Attribute, AttributeV5, AttributeV6, Block};
use crate::catalogue::{Field, Flags, Nested, Nesting, Schema, Shape, Trials, ValueType};

/// By the protocol's number for each, less one.
const NESTINGS: [Nesting; 5] = [Nesting::Single, Nesting::List, Nesting::Set, Nesting::Map, Nesting::Group];

fn nesting(number: i32) -> Result<Nesting> {
    NESTINGS.get(usize::try_from(number - 1)?).copied().context("an unknown way to nest blocks")
}

pub fn read(block: &Block, protocol: Protocol) -> Result<Schema> {
    let mut schema = read_attributes(&block.attributes, protocol)?;
    for nested in &block.blocks {
        let inner = nested.block.as_ref().context("a nested block has no schema")?;
        let required = nested.min_items > 0;
        let field = Field {
            shape: Shape::Blocks(Nested {
                nesting: nesting(nested.nesting)?,
                min_items: nested.min_items,
                max_items: nested.max_items,
                schema: Arc::new(read(inner, protocol)?),
            }),
            flags: Flags { required, optional: !required, deprecated: inner.deprecated, ..Flags::default() },
            trials: Trials::default(),
        };
        schema.fields.insert(nested.name.clone(), field);
    }
    Ok(schema)
}

fn read_attributes(attributes: &[Vec<u8>], protocol: Protocol) -> Result<Schema> {
    let mut schema = Schema::default();
    for bytes in attributes {
        let Attribute { name, value_type, required, optional, computed, sensitive, deprecated } =
            Attribute::decode(&bytes[..])?;
        let AttributeV6 { nested, write_only } = match protocol {
            Protocol::V5 => AttributeV6 { nested: None, write_only: AttributeV5::decode(&bytes[..])?.write_only },
            Protocol::V6 => AttributeV6::decode(&bytes[..])?,
        };
        let shape = match nested {
            Some(nested) => Shape::Attributes(Nested {
                nesting: nesting(nested.nesting)?,
                min_items: 0,
                max_items: 0,
                schema: Arc::new(read_attributes(&nested.attributes, protocol)?),
            }),
            None => Shape::Value(ValueType::from_json(&serde_json::from_slice(&value_type)?).context("unknown type")?),
        };
        let flags = Flags { required, optional, computed, sensitive, deprecated, write_only };
        schema.fields.insert(name, Field { shape, flags, trials: Trials::default() });
    }
    Ok(schema)
}
