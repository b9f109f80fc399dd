//! One resource type, data source or provider block, in every table that speaks for it.

use std::sync::{Arc, OnceLock};

use super::provider::{KnownProvider, Release};
use super::schema::{Field, Schema, ValueType};
use super::table::Entry;
use crate::addr::Mode;

pub struct TypeInRelease {
    pub release: Release,
    entry: Entry<'static>,
    schema: OnceLock<Arc<Schema>>,
}

impl TypeInRelease {
    pub(super) fn new(release: Release, entry: Entry<'static>) -> Self {
        Self { release, entry, schema: OnceLock::new() }
    }

    pub fn name(&self) -> &'static str {
        self.entry.name
    }

    /// What the provider writes into a state's objects.
    pub fn schema_version(&self) -> u32 {
        self.entry.schema_version
    }

    pub fn schema(&self) -> &Arc<Schema> {
        self.schema.get_or_init(|| self.entry.schema().unwrap_or_default())
    }
}

/// Only what all the tables agree on is known. A table that lacks the type or the argument has no say, since that
/// version of the provider would refuse the configuration.
///
/// A path is the names of nested blocks, and then of an argument or attribute: `["root_block_device", "encrypted"]`.
#[derive(Clone, Copy, Default)]
pub struct KnownType {
    entries: &'static [TypeInRelease],
    keyword: &'static str,
    provider: KnownProvider,
}

impl KnownType {
    pub(super) fn new(entries: &'static [TypeInRelease], keyword: &'static str, provider: KnownProvider) -> Self {
        Self { entries, keyword, provider }
    }

    pub fn provider(self) -> KnownProvider {
        self.provider
    }

    /// The oldest is first.
    pub fn releases(self) -> impl DoubleEndedIterator<Item = &'static TypeInRelease> {
        self.entries.iter().filter(move |it| it.entry.keyword == self.keyword && self.provider.admits(it.release))
    }

    /// The whole schema in the newest table that has the type.
    pub fn newest(self) -> Option<&'static TypeInRelease> {
        self.releases().next_back()
    }

    /// What `read` says of the field at `path`, if every table that has the field gives the same.
    pub fn agreed<T: PartialEq>(self, path: &[&str], read: impl Fn(&'static Field) -> T) -> Option<T> {
        the_same(self.releases().filter_map(|it| it.schema().field(path)).map(read))
    }

    /// The type that an argument is converted to, and that a reference gives. The path can go on into an attribute that
    /// holds objects, such as a security group's `ingress`. An empty one gives the type of the whole object.
    pub fn value_type(self, path: &[&str]) -> Option<ValueType> {
        the_same(self.releases().filter_map(|it| type_at(it.schema(), path)))
    }

    /// Whether the provider marks it, what it is in, or any part of it as sensitive.
    pub fn is_sensitive(self, path: &[&str]) -> Option<bool> {
        the_same(self.releases().filter_map(|it| is_sensitive_at(it.schema(), path)))
    }

    /// Whether an object of the type `kind` is the same one whatever region its provider has. `sets` says whether its
    /// block has an argument.
    pub fn is_global(self, kind: &str, sets: impl Fn(&str) -> bool) -> bool {
        let known = self.provider().in_any_version().known_type(Mode::Managed, kind);
        let has = |name: &str| known.releases().any(|it| it.schema().fields.contains_key(name));
        if self.provider().name() == Some("google") {
            return self.newest().is_some() && !has("region") && !has("zone") && has("location") && sets("location");
        }
        let rules = super::rules::Rule::all().iter().filter(|rule| Some(rule.provider) == self.provider().name());
        rules.filter_map(|rule| rule.region.as_ref()).any(|region| {
            let is_bound = region.bound.iter().any(|it| it == kind) || region.bound_by_block.contains_key(kind);
            region.is_global(kind) && !is_bound && !has(&region.name)
        })
    }
}

fn the_same<T: PartialEq>(mut answers: impl Iterator<Item = T>) -> Option<T> {
    let first = answers.next()?;
    answers.all(|answer| answer == first).then_some(first)
}

fn type_at(schema: &Schema, path: &[&str]) -> Option<ValueType> {
    let Some((name, rest)) = path.split_first() else { return Some(schema.value_type()) };
    let field = schema.fields.get(*name)?;
    if let Some(nested) = field.nested().filter(|_| !rest.is_empty()) {
        return type_at(&nested.schema, rest);
    }
    let whole = field.value_type();
    let mut part = &whole;
    for name in rest {
        part = match part {
            ValueType::List(element) | ValueType::Set(element) => element,
            other => other,
        };
        let ValueType::Object(members) = part else { return None };
        part = members.get(*name)?;
    }
    Some(part.clone())
}

fn is_sensitive_at(schema: &Schema, path: &[&str]) -> Option<bool> {
    let Some((name, rest)) = path.split_first() else {
        return Some(schema.fields.values().any(Field::has_sensitive_part));
    };
    let field = schema.fields.get(*name)?;
    match field.nested() {
        Some(nested) if !field.flags.sensitive => is_sensitive_at(&nested.schema, rest),
        _ => Some(field.flags.sensitive),
    }
}
