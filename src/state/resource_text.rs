//! One resource of a format 4 state, as pieces of its text.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::json::{Text, range_in};

#[derive(Deserialize)]
pub(super) struct ResourceText<'a> {
    #[serde(borrow)]
    pub module: Option<&'a RawValue>,
    pub mode: &'a RawValue,
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub name: Text<'a>,
    pub provider: Option<&'a RawValue>,
    pub instances: Option<Instances<'a>>,
}

/// The value of `instances`, which is most of a state.
pub(super) struct Instances<'a> {
    pub text: &'a str,
    /// It is a list in which no instance can name a provider, so it need not be read a second time.
    pub is_plain: bool,
}

/// The members that engines write, of which only `instances` can end in a bracket.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Usual<'a> {
    #[serde(borrow)]
    module: Option<&'a RawValue>,
    mode: &'a RawValue,
    #[serde(rename = "type")]
    kind: Text<'a>,
    name: Text<'a>,
    #[serde(rename = "each")]
    _each: Option<Text<'a>>,
    provider: &'a RawValue,
    #[serde(rename = "instances")]
    _instances: IgnoredAny,
}

impl<'a> ResourceText<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let text = std::str::from_utf8(bytes).ok()?;
        Self::as_engines_write_it(text).or_else(|| serde_json::from_str(text).ok())
    }

    /// Passing over the instances is twice as fast as asking for their text. They come last, after the provider.
    fn as_engines_write_it(text: &'a str) -> Option<Self> {
        let Usual { module, mode, kind, name, provider, .. } = serde_json::from_str(text).ok()?;
        let after_provider = &text[range_in(text.as_bytes(), provider).end..];
        let instances = after_provider.strip_prefix(",\n      \"instances\": ")?.strip_suffix("\n    }")?;
        let are_strings = module.into_iter().chain([mode, provider]).all(|value| value.get().starts_with('"'));
        if !are_strings || !instances.ends_with(']') {
            return None;
        }
        Some(Self { module, mode, kind, name, provider: Some(provider), instances: Some(Instances::new(instances)) })
    }
}

impl<'a> Instances<'a> {
    fn new(text: &'a str) -> Self {
        static PROVIDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\"provider\""));
        Self { text, is_plain: text.starts_with('[') && PROVIDER.find(text.as_bytes()).is_none() }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Instances<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|value| Self::new(value.get()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instances(before: &str, after: &str) -> Option<String> {
        let head = r#""mode": "managed", "type": "a", "name": "b""#;
        let text = format!("{{{head}{before}, \"provider\": \"p\",\n      \"instances\": [{{}}]{after}\n    }}");
        Some(ResourceText::read(text.as_bytes())?.instances?.text.to_owned())
    }

    #[test]
    fn the_instances_are_found_whatever_stands_beside_them() {
        for (before, after) in
            [("", ""), (", \"each\": \"map\"", ""), ("", ", \"later\": []"), ("", ", \"module\": []")]
        {
            assert_eq!(instances(before, after).as_deref(), Some("[{}]"), "{before} {after}");
        }
        assert_eq!(instances("", ", \"instances\": []"), None);
        assert_eq!(instances("", "]"), None);
    }
}
