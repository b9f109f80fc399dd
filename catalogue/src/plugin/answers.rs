//! Reads what a real provider answers: its schemas, its errors, and the paths in its plans.

use std::sync::Arc;

use anyhow::{Context, Result};
use prost::Message;

use crate::catalogue::{Field, Flags, Nested, Nesting, Schema, Shape, Trials, ValueType};
use crate::protocol::messages::{Attribute, AttributePath, AttributeV6, Block, Diagnostic, NESTINGS};
use crate::protocol::value::Value;

/// The two versions differ in the names of their methods, and in one field of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5,
    V6,
}

#[derive(Clone, PartialEq, Message)]
struct AttributeV5 {
    #[prost(bool, tag = "10")]
    write_only: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Diagnostics {
    #[prost(message, repeated, tag = "1")]
    pub diagnostics: Vec<Diagnostic>,
}

impl Diagnostic {
    pub const ERROR: i32 = 1;
}

impl Value {
    /// What a path leads to, or null.
    pub fn at(&self, path: &AttributePath) -> &Self {
        let mut value = self;
        for step in &path.steps {
            value = match (value, step.name.as_ref().or(step.key.as_ref()), step.index) {
                (Self::Unknown, _, _) => break,
                (_, Some(name), _) => value.member(name),
                (_, None, Some(index)) => value.items().get(index as usize).unwrap_or(&Self::Null),
                // The protocol cannot name an element of a set.
                (_, None, None) => break,
            };
        }
        value
    }
}

fn nesting(number: i32) -> Result<Nesting> {
    NESTINGS.get(usize::try_from(number - 1)?).copied().context("an unknown way to nest blocks")
}

pub fn read_schema(block: &Block, protocol: Protocol) -> Result<Schema> {
    let mut schema = read_attributes(&block.attributes, protocol)?;
    for nested in &block.blocks {
        let inner = nested.block.as_ref().context("a nested block has no schema")?;
        let required = nested.min_items > 0;
        let field = Field {
            shape: Shape::Blocks(Nested {
                nesting: nesting(nested.nesting)?,
                min_items: nested.min_items,
                max_items: nested.max_items,
                schema: Arc::new(read_schema(inner, protocol)?),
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
