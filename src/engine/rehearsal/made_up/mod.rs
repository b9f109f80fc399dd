//! Makes up the values that only a cloud or a user could give. What the files do with a name shows the shape to give it.

mod reads;
mod text;

use serde_json::{Value as Json, json};

use self::reads::Read;
pub use self::reads::{Reads, provider_function};
use crate::catalogue::{self, ValueType};
use crate::config::Type;

/// The seed of the values that come from outside: variables, remote states, and modules that are not downloaded.
pub const FOR_INPUTS: u64 = u64::MAX;

/// Names can lead to each other in a circle.
const DEEPEST: usize = 4;
/// As many as a region has zones, which is what lists are mostly indexed by.
const LIST_LENGTH: u64 = 3;

pub fn seed(parts: &[&[u8]]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part).update(&[0]);
    }
    hasher.finalize().as_bytes()[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn mixed(outer: u64, name: &str) -> u64 {
    seed(&[&outer.to_le_bytes(), name.as_bytes()])
}

impl Reads {
    /// A type for something of this name that has none declared.
    pub fn likely_type(&self, name: &str) -> ValueType {
        self.type_within(name, DEEPEST)
    }

    fn type_within(&self, name: &str, depth: usize) -> ValueType {
        let by_name = catalogue::made_up_type(name);
        let Some(read) = self.get(name).filter(|_| depth > 0) else { return by_name };
        let names = if read.iterated.is_empty() || read.is_list {
            &read.members | &read.iterated
        } else {
            read.iterated.clone()
        };
        let members = names.iter().map(|member| (member.clone(), self.type_within(member, depth - 1)));
        let element = if names.is_empty() { ValueType::String } else { ValueType::Object(members.collect()) };
        match read {
            Read { is_json: true, .. } => ValueType::String,
            Read { is_list: true, .. } => ValueType::List(Box::new(element)),
            _ if !read.members.is_empty() && read.iterated.is_empty() => element,
            Read { is_map: true, .. } => ValueType::Map(Box::new(element)),
            Read { passed_as: Some(declared), .. } if element == ValueType::String => declared.clone(),
            _ => by_name,
        }
    }

    /// A value of a type that has no dynamic part. One that it has all the same is null.
    pub fn value(&self, name: &str, value_type: &ValueType, seed: u64) -> Json {
        // Only an input is given a form. An attribute would then have the same value in every object.
        let form = self.get(name).and_then(|read| read.form.as_ref()).filter(|_| seed == FOR_INPUTS);
        let outer = seed;
        let seed = mixed(outer, name);
        match value_type {
            ValueType::Dynamic => Json::Null,
            ValueType::Bool => json!(true),
            // Small, in case it is a `count`.
            ValueType::Number => json!(2),
            ValueType::String if self.get(name).is_some_and(|read| read.is_json && !read.members.is_empty()) => {
                let member =
                    |member: &String| (member.clone(), self.value(member, &catalogue::made_up_type(member), seed));
                Json::Object(self.members(name).filter(|member| *member != name).map(member).collect())
                    .to_string()
                    .into()
            }
            ValueType::String => {
                let text = catalogue::made_up_text(name, seed);
                match form {
                    Some(form) => form.given_to(text).into(),
                    None => text.into(),
                }
            }
            ValueType::List(element) | ValueType::Set(element) => {
                let length = if **element == ValueType::String { LIST_LENGTH } else { 1 };
                (0..length).map(|index| self.value(name, element, seed ^ index)).collect()
            }
            ValueType::Map(element) => {
                let keys = self.members(name).map(String::as_str).chain(["key"]);
                let value = |key| self.value(if key == "key" { name } else { key }, element, seed);
                Json::Object(keys.map(|key| (key.to_owned(), value(key))).collect())
            }
            ValueType::Tuple(items) => items.iter().map(|item| self.value(name, item, seed)).collect(),
            ValueType::Object(members) => {
                let members_seed = if outer == FOR_INPUTS { FOR_INPUTS } else { seed };
                Json::Object(
                    members.iter().map(|(name, it)| (name.clone(), self.value(name, it, members_seed))).collect(),
                )
            }
        }
    }

    /// The type to make up a variable's value of. With `fills_nulls` it has the optional attributes that have no default.
    pub fn type_of_variable(&self, name: &str, declared: &Type, fills_nulls: bool) -> ValueType {
        let element = |element: &Type| {
            Box::new(if *element == Type::Any {
                ValueType::String
            } else {
                self.type_of_variable(name, element, fills_nulls)
            })
        };
        match declared {
            Type::Any | Type::Other(_) => self.likely_type(name),
            Type::String => ValueType::String,
            Type::Number => ValueType::Number,
            Type::Bool => ValueType::Bool,
            Type::List(inner) | Type::Set(inner) => ValueType::List(element(inner)),
            Type::Map(inner) => ValueType::Map(element(inner)),
            Type::Tuple(items) => ValueType::Tuple(items.iter().map(|item| *element(item)).collect()),
            Type::Object(fields) => {
                let required =
                    fields.iter().filter(|field| field.default.is_none() || (fills_nulls && !field.has_fallback()));
                ValueType::Object(
                    required
                        .map(|it| (it.name.to_string(), self.type_of_variable(&it.name, &it.kind, fills_nulls)))
                        .collect(),
                )
            }
        }
    }
}
