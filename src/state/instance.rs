//! A resource's objects, read only when they are asked for.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::{Members, Text, range_in, read};
use super::parse::flat_address;
use super::{Body, Resource, State};
use crate::addr::{InstanceKey, ModulePath, ResourceAddr};

#[derive(Clone, Debug)]
pub struct Instance {
    pub key: Option<InstanceKey>,
    /// Replaced, and waiting to be destroyed.
    pub deposed: bool,
    /// From the root. Older engines could depend on a whole module, which has no resource here.
    pub dependencies: Vec<(ModulePath, Option<ResourceAddr>)>,
    pub schema_version: u32,
    pub(super) tainted: bool,
    pub(super) attributes: Range<usize>,
    /// The attributes that are sensitive, or have a sensitive part.
    sensitive: Vec<String>,
}

impl Instance {
    /// Whether the state marks the attribute, or a part of it, as sensitive.
    pub fn is_sensitive(&self, name: &str) -> bool {
        self.sensitive.iter().any(|sensitive| sensitive == name)
    }
}

impl State {
    /// An object with fields of an unknown shape is still listed: it exists, whatever else can be said of it.
    pub fn instances(&self, resource: &Resource) -> Vec<Instance> {
        let module = resource.module.path();
        match &resource.body {
            Body::Array(range) => {
                let objects: Vec<&RawValue> = serde_json::from_slice(&self.bytes[range.clone()]).unwrap_or_default();
                objects.into_iter().map(|object| self.instance(&read(object).unwrap_or_default(), &module)).collect()
            }
            Body::Entries(entries) => {
                entries.iter().flat_map(|(index, range)| self.entry(*index, &self.members(range), &module)).collect()
            }
        }
    }

    /// The keys of a resource's objects. Most have none, which shows without reading them.
    pub fn keys(&self, resource: &Resource) -> Vec<Option<InstanceKey>> {
        static KEY: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("index_key"));
        if let Body::Array(range) = &resource.body
            && let bytes = &self.bytes[range.clone()]
            && KEY.find(bytes).is_none()
        {
            return Vec::from_iter(bytes.contains(&b'{').then_some(None));
        }
        let mut keys: Vec<_> = self.instances(resource).into_iter().map(|object| object.key).collect();
        keys.dedup();
        keys
    }

    /// A top-level attribute, unless the state marks it sensitive. Format 3 holds every value as a string.
    pub fn attribute(&self, instance: &Instance, name: &str) -> Option<&RawValue> {
        if instance.is_sensitive(name) {
            return None;
        }
        self.attributes(instance).raw(name)
    }

    /// Whether a top-level attribute, sensitive or not, is null or absent.
    pub fn is_null(&self, instance: &Instance, name: &str) -> bool {
        let Some(stored) = self.attributes(instance).raw(name).and_then(read::<Value>) else { return true };
        // An attribute of no fixed type is stored with its type, as in `{"value": null, "type": "string"}`.
        stored.is_null() || (stored.get("type").is_some() && stored.get("value").is_some_and(Value::is_null))
    }

    pub fn attribute_names(&self, instance: &Instance) -> Vec<String> {
        self.attributes(instance).0.into_iter().map(|(name, _)| name.into_owned()).collect()
    }

    /// Each attribute's name and its JSON without spaces, the sensitive ones too. They are only to be compared.
    pub fn attribute_texts(&self, instance: &Instance) -> Vec<(String, String)> {
        let compact = |value: &RawValue| read::<Value>(value).map(|it| it.to_string()).unwrap_or_default();
        self.attributes(instance).0.into_iter().map(|(name, value)| (name.into_owned(), compact(value))).collect()
    }

    pub(super) fn attributes(&self, instance: &Instance) -> Members<'_> {
        self.members(&instance.attributes)
    }

    fn members(&self, range: &Range<usize>) -> Members<'_> {
        serde_json::from_slice(&self.bytes[range.clone()]).unwrap_or_default()
    }

    fn attributes_range(&self, object: &Members) -> Range<usize> {
        let attributes = object.raw("attributes").or_else(|| object.raw("attributes_flat"));
        attributes.map_or(0..0, |attributes| range_in(&self.bytes, attributes))
    }

    fn instance(&self, object: &Members, module: &ModulePath) -> Instance {
        let absolute: Vec<Text> = object.get("dependencies").unwrap_or_default();
        let absolute = absolute.iter().filter_map(|address| ResourceAddr::parse_absolute(&address.0).ok());
        let paths: Vec<Value> = object.get("sensitive_attributes").unwrap_or_default();
        Instance {
            key: (object.get("index_key").map(InstanceKey::Index))
                .or_else(|| object.text("index_key").map(|key| InstanceKey::string(&key))),
            deposed: object.text("deposed").is_some_and(|key| !key.is_empty()),
            dependencies: absolute.chain(depends_on(object, module)).collect(),
            schema_version: object.get("schema_version").unwrap_or(0),
            tainted: object.text("status").is_some_and(|status| status == "tainted"),
            attributes: self.attributes_range(object),
            sensitive: paths.iter().filter_map(|path| Some(path[0]["value"].as_str()?.to_owned())).collect(),
        }
    }

    /// The current and the deposed objects of one format 3 entry.
    fn entry(&self, index: Option<u64>, entry: &Members, module: &ModulePath) -> Vec<Instance> {
        let current = entry.get::<Members>("primary").map(|object| (object, false));
        let deposed: Vec<Option<Members>> = entry.get("deposed").unwrap_or_default();
        let objects = current.into_iter().chain(deposed.into_iter().flatten().map(|object| (object, true)));
        let instance = |(object, deposed)| Instance {
            key: index.map(InstanceKey::Index),
            deposed,
            dependencies: depends_on(entry, module),
            schema_version: 0,
            tainted: Members::get(&object, "tainted") == Some(true),
            attributes: self.attributes_range(&object),
            sensitive: Vec::new(),
        };
        objects.map(instance).collect()
    }
}

/// Up to early 0.12, dependencies were references within the resource's own module.
fn depends_on(object: &Members, module: &ModulePath) -> Vec<(ModulePath, Option<ResourceAddr>)> {
    let references: Vec<Text> = object.get("depends_on").unwrap_or_default();
    let resolve = |Text(reference): &Text| {
        let (addr, _) = flat_address(reference.split('[').next()?)?;
        match addr.kind.as_str() {
            "module" => Some((module.child(&addr.name), None)),
            "local" | "var" => None,
            _ => Some((module.clone(), Some(addr))),
        }
    };
    references.iter().filter_map(resolve).collect()
}
