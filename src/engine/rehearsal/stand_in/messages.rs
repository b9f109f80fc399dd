//! The messages that only a stand-in uses, with only the fields that it needs, and its schemas as a message.

use std::collections::BTreeMap;

use prost::Message;

use crate::catalogue::{Flags, Nested, Schema, Shape};
use crate::engine::protocol::messages::{
    Attribute, AttributeV6, Block, DynamicValue, Function, NESTINGS, NestedAttributes, NestedBlock,
};

/// The answer to a request to upgrade a state, to read an object or a data source, or to apply a change.
#[derive(Clone, PartialEq, Message)]
pub struct StateResponse {
    #[prost(message, optional, tag = "1")]
    pub state: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UpgradeRequest {
    #[prost(message, optional, tag = "3")]
    pub stored: Option<StoredState>,
}

#[derive(Clone, PartialEq, Message)]
pub struct StoredState {
    #[prost(bytes = "vec", tag = "1")]
    pub json: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadRequest {
    #[prost(message, optional, tag = "2")]
    pub state: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ApplyRequest {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "3")]
    pub planned: Option<DynamicValue>,
    #[prost(bytes = "vec", tag = "5")]
    pub private: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ApplyResponse {
    #[prost(message, optional, tag = "1")]
    pub state: Option<DynamicValue>,
    #[prost(bytes = "vec", tag = "2")]
    pub private: Vec<u8>,
    #[prost(bool, tag = "4")]
    pub legacy_type_system: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportRequest {
    #[prost(string, tag = "1")]
    pub type_name: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportResponse {
    #[prost(message, repeated, tag = "1")]
    pub imported: Vec<Imported>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Imported {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub state: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OpenEphemeralResponse {
    #[prost(message, optional, tag = "3")]
    pub result: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Functions {
    #[prost(btree_map = "string, message", tag = "1")]
    pub functions: BTreeMap<String, Function>,
}

#[derive(Clone, PartialEq, Message)]
pub struct CallRequest {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub arguments: Vec<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct CallResponse {
    #[prost(message, optional, tag = "1")]
    pub result: Option<DynamicValue>,
}

/// In protocol 6.
pub fn block_of(schema: &Schema) -> Block {
    let number =
        |nested: &Nested| NESTINGS.iter().zip(1..).find(|(it, _)| **it == nested.nesting).map_or(0, |(_, it)| it);
    let mut block = Block::default();
    for (name, field) in &schema.fields {
        let Flags { required, optional, computed, sensitive, deprecated, write_only } = field.flags;
        let (value_type, nested) = match &field.shape {
            Shape::Value(value_type) => (value_type.to_json().to_string().into_bytes(), None),
            Shape::Attributes(nested) => {
                let attributes = block_of(&nested.schema).attributes;
                (Vec::new(), Some(NestedAttributes { attributes, nesting: number(nested) }))
            }
            Shape::Blocks(nested) => {
                let Nested { min_items, max_items, .. } = *nested;
                let inner = Some(block_of(&nested.schema));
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
