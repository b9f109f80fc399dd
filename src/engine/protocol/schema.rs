//! Schemas, as the protocol carries them.

use std::sync::Arc;

use anyhow::{Context, Result};
use prost::Message;

use super::Protocol;
use super::messages::{Attribute, AttributeV5, AttributeV6, Block, NestedAttributes, NestedBlock};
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

/// In protocol 6.
pub fn write(schema: &Schema) -> Block {
    let number =
        |nested: &Nested| NESTINGS.iter().zip(1..).find(|(it, _)| **it == nested.nesting).map_or(0, |(_, it)| it);
    let mut block = Block::default();
    for (name, field) in &schema.fields {
        let Flags { required, optional, computed, sensitive, deprecated, write_only } = field.flags;
        let (value_type, nested) = match &field.shape {
            Shape::Value(value_type) => (value_type.to_json().to_string().into_bytes(), None),
            Shape::Attributes(nested) => {
                let attributes = write(&nested.schema).attributes;
                (Vec::new(), Some(NestedAttributes { attributes, nesting: number(nested) }))
            }
            Shape::Blocks(nested) => {
                let Nested { min_items, max_items, .. } = *nested;
                let inner = Some(write(&nested.schema));
                block.blocks.push(NestedBlock {
                    name: name.clone(),
                    block: inner,
                    nesting: number(nested),
                    min_items,
                    max_items,
                });
                continue;
            }
        };
        let common = Attribute { name: name.clone(), value_type, required, optional, computed, sensitive, deprecated };
        block.attributes.push([common.encode_to_vec(), AttributeV6 { nested, write_only }.encode_to_vec()].concat());
    }
    block
}
