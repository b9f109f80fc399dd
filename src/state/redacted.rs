//! What a state says, apart from how an engine prints it, and a copy of it that holds no value.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::{Members, range_in};
use super::{Body, State};
use crate::addr::Address;

/// The members of the document, and of an instance, that hold nothing but addresses and versions.
const PUBLIC: [&str; 12] = [
    "version",
    "terraform_version",
    "serial",
    "resources",
    "index_key",
    "status",
    "deposed",
    "provider",
    "schema_version",
    "dependencies",
    "depends_on",
    "create_before_destroy",
];

impl State {
    /// Every instance.
    pub fn addresses(&self) -> BTreeSet<Address> {
        self.resources.iter().flat_map(|resource| self.addresses_of(resource)).collect()
    }

    pub fn addresses_of(&self, resource: &super::Resource) -> Vec<Address> {
        let address = |key| Address::of_resource((*resource.module).clone(), resource.addr.clone(), key);
        self.instances(resource).into_iter().map(|instance| address(instance.key)).collect()
    }

    /// A hash of the objects and the outputs. An engine sorts what is pushed to it and adds members of its own, and
    /// this stays the same.
    pub fn digest(&self) -> String {
        let mut lines = BTreeSet::new();
        for resource in &self.resources {
            let providers: BTreeSet<_> = resource.bindings.iter().map(|it| it.provider.short().to_string()).collect();
            for instance in self.instances(resource) {
                let dependencies: BTreeSet<String> =
                    instance.dependencies.iter().map(|(module, resource)| format!("{module} {resource:?}")).collect();
                let attributes = blake3::hash(compact(&self.bytes[instance.attributes.clone()]).as_bytes());
                let (key, deposed, tainted) = (&instance.key, instance.deposed, instance.tainted);
                lines.insert(format!(
                    "{} {} {key:?} {deposed} {tainted} {providers:?} {dependencies:?} {attributes}\n",
                    resource.module, resource.addr
                ));
            }
        }
        let document: Members = serde_json::from_slice(&self.bytes).unwrap_or_default();
        let outputs = document.raw("outputs").map_or("{}".to_owned(), |outputs| compact(outputs.get().as_bytes()));
        blake3::hash((String::from_iter(lines) + &outputs).as_bytes()).to_string()
    }

    /// The state with a hash in place of each value. This can be kept on the disk for one that is stored encrypted.
    /// The lineage, which is itself left out, makes the hashes of no use for guessing.
    pub fn redacted(&self) -> Vec<u8> {
        self.with_values(|value| Some(self.placeholder(value).into_bytes())).unwrap_or_default()
    }

    /// Fills this redacted state from `donors`. `current` is the state that it was made from, as that is now. `None` if
    /// a value is in none of them.
    pub fn filled(&self, current: &State, donors: &[&State]) -> Option<Vec<u8>> {
        let mut values = FxHashMap::default();
        for donor in donors.iter().copied().chain([current]) {
            for range in donor.values() {
                let value = &donor.bytes[range];
                values.insert(current.placeholder(value).into_bytes(), value);
            }
        }
        self.with_values(|placeholder| values.get(placeholder).map(|value| value.to_vec()))
    }

    fn placeholder(&self, value: &[u8]) -> String {
        format!("\"{}\"", blake3::hash(format!("{} {}", self.lineage, compact(value)).as_bytes()))
    }

    /// The results of checks can hold values too. The next run works them out again, so they are left out.
    fn with_values(&self, new: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut done = 0;
        for range in self.values() {
            bytes.extend(&self.bytes[done..range.start]);
            done = range.end;
            if self.layout.restamped.contains(&range) {
                bytes.extend(b"null");
            } else {
                bytes.extend(new(&self.bytes[range])?);
            }
        }
        bytes.extend(&self.bytes[done..]);
        Some(bytes)
    }

    /// In order. Only format 4 can be encrypted.
    fn values(&self) -> Vec<Range<usize>> {
        let mut objects: Vec<Members> = Vec::from_iter(serde_json::from_slice(&self.bytes).ok());
        for resource in &self.resources {
            if let Body::Array(range) = &resource.body {
                objects.extend(serde_json::from_slice::<Vec<Members>>(&self.bytes[range.clone()]).unwrap_or_default());
            }
        }
        let members = objects.iter().flat_map(|object| &object.0);
        let private = members.filter(|(name, _)| !PUBLIC.contains(&&**name));
        let mut ranges: Vec<_> = private.map(|(_, value): &(_, &RawValue)| range_in(&self.bytes, value)).collect();
        ranges.sort_by_key(|range| range.start);
        ranges
    }
}

fn compact(json: &[u8]) -> String {
    serde_json::from_slice::<Value>(json)
        .map_or_else(|_| String::from_utf8_lossy(json).into_owned(), |it| it.to_string())
}
