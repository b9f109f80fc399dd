//! Reading JSON in place.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Where `value` is in `bytes`, which it must be borrowed from.
pub(super) fn range_in(bytes: &[u8], value: &RawValue) -> Range<usize> {
    range_of(bytes, value.get())
}

pub(super) fn range_of(bytes: &[u8], text: &str) -> Range<usize> {
    let start = text.as_ptr().addr() - bytes.as_ptr().addr();
    start..start + text.len()
}

/// `value` as a `T`, if it has that shape.
pub(super) fn read<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's members in their order, with the values unread.
#[derive(Default)]
pub(super) struct Members<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Members<'a> {
    /// The last member of that name, as for the engine.
    pub fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.0.iter().rev().find(|(key, _)| key == name).map(|&(_, value)| value)
    }

    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        read(self.raw(name)?)
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get::<Text>(name).map(|text| text.0)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Members<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Object;

        impl<'de> Visitor<'de> for Object {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::new();
                while let Some((Text(key), value)) = map.next_entry()? {
                    members.push((key, value));
                }
                Ok(Members(members))
            }
        }

        deserializer.deserialize_map(Object)
    }
}
