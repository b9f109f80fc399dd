//! One pass over a state's bytes that finds its resources and provider strings.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::json::{Members, Text, range_in, range_of, read};
use super::parts::Parts;
use super::resource_text::ResourceText;
use super::{Binding, Body, Layout, Resource, Slot, StateError};
use crate::addr::{Mode, ModuleInstance, ProviderAddr, ResourceAddr, Version};

/// How many resources one thread reads at a time.
const BATCH: usize = 1024;

#[derive(Default)]
pub(super) struct Parsed {
    pub format: u32,
    pub serial: u64,
    pub lineage: String,
    pub engine_version: Option<Version>,
    pub resources: Vec<Resource>,
    pub layout: Layout,
}

#[derive(Deserialize)]
struct Document<'a> {
    version: u64,
    #[serde(borrow)]
    terraform_version: Option<&'a RawValue>,
    serial: Option<&'a RawValue>,
    lineage: Option<&'a RawValue>,
    resources: Option<Vec<ResourceText<'a>>>,
    modules: Option<Vec<Module3<'a>>>,
    check_results: Option<&'a RawValue>,
}

/// What tells a document that is not ours to read from one that is damaged.
#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    encrypted_data: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Module3<'a> {
    #[serde(borrow)]
    path: Vec<Text<'a>>,
    resources: Option<Members<'a>>,
}

/// A format 4 instance or a format 3 resource.
#[derive(Deserialize)]
struct Bound<'a> {
    #[serde(borrow)]
    provider: Option<&'a RawValue>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed, StateError> {
    if bytes.is_empty() {
        return Ok(Parsed { format: 4, ..Parsed::default() });
    }
    in_parts(bytes).map_or_else(|| as_a_whole(bytes), Ok)
}

/// `None` for a state that is laid out in another way, or that has a fault.
fn in_parts(bytes: &[u8]) -> Option<Parsed> {
    #[derive(Deserialize)]
    struct Frame<'a> {
        #[serde(borrow)]
        resources: &'a RawValue,
    }
    let parts = Parts::of(bytes)?;
    let frame = parts.frame(bytes);
    let list = serde_json::from_slice::<Frame>(&frame).ok()?.resources;
    if range_in(&frame, list).start + 1 != parts.list.start {
        return None;
    }
    let mut parsed = as_a_whole(&frame).ok()?;
    let batches: Option<Vec<_>> =
        parts.resources.par_chunks(BATCH).with_max_len(1).map(|ranges| read_batch(bytes, ranges)).collect();
    let mut slots = Vec::with_capacity(parts.resources.len());
    parsed.resources.reserve_exact(parts.resources.len());
    for mut batch in batches? {
        for binding in batch.resources.iter_mut().flat_map(|resource| &mut resource.bindings) {
            binding.slot.0 += slots.len();
        }
        parsed.resources.append(&mut batch.resources);
        slots.append(&mut batch.slots);
    }
    parsed.layout = Layout {
        serial: Some(parts.place(parsed.layout.serial?)),
        restamped: parsed.layout.restamped.into_iter().map(|range| parts.place(range)).collect(),
        slots,
        ..Layout::default()
    };
    Some(parsed)
}

/// Neighbouring resources, whose slots are numbered from 0.
struct Batch {
    resources: Vec<Resource>,
    slots: Vec<Range<usize>>,
}

fn read_batch(bytes: &[u8], ranges: &[Range<usize>]) -> Option<Batch> {
    let mut reader = Reader::new(bytes);
    let mut resources = Vec::with_capacity(ranges.len());
    for range in ranges {
        resources.push(reader.resource(ResourceText::read(&bytes[range.clone()])?).ok()?);
    }
    Some(Batch { resources, slots: reader.slots })
}

fn as_a_whole(bytes: &[u8]) -> Result<Parsed, StateError> {
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let document: Document = serde_json::from_slice(json).map_err(|error| diagnose(json, &error))?;
    let mut reader = Reader::new(bytes);
    let (format, resources) = match (document.version, document.resources, document.modules) {
        (4, resources, None) => {
            let resources = resources.unwrap_or_default().into_iter();
            (4, resources.map(|resource| reader.resource(resource)).collect::<Result<_, _>>()?)
        }
        (3, None, modules) => (3, reader.modules(modules.unwrap_or_default())?),
        (3 | 4, ..) => return Err(malformed(1, "its content does not match its format version")),
        (other, ..) => return Err(StateError::UnknownFormat(other)),
    };
    let serial = match document.serial {
        Some(serial) => read(serial)
            .filter(|&serial: &u64| i64::try_from(serial).is_ok())
            .ok_or_else(|| reader.error(serial, "the serial is not a whole number in range"))?,
        None if resources.is_empty() => 0,
        None => return Err(malformed(1, "it has no serial")),
    };
    let restamped = [document.terraform_version, document.check_results].into_iter().flatten();
    Ok(Parsed {
        format,
        serial,
        lineage: document.lineage.and_then(read).unwrap_or_default(),
        engine_version: document.terraform_version.and_then(read).and_then(|Text(text)| text.parse().ok()),
        resources,
        layout: Layout {
            serial: document.serial.map(|serial| range_in(bytes, serial)),
            restamped: restamped.map(|value| range_in(bytes, value)).collect(),
            slots: reader.slots,
            ..Layout::default()
        },
    })
}

fn malformed(line: usize, message: impl Into<String>) -> StateError {
    StateError::Malformed { line, message: message.into() }
}

fn diagnose(json: &[u8], error: &serde_json::Error) -> StateError {
    if json.starts_with(b"\0GITCRYPT\0") {
        return StateError::GitCrypt;
    }
    if json.starts_with(b"version https://git-lfs.") {
        return StateError::LfsPointer;
    }
    // A file that is cut short can end in the middle of a character.
    if let Err(error) = std::str::from_utf8(json)
        && error.error_len().is_some()
    {
        return StateError::NotUtf8(error.valid_up_to());
    }
    match serde_json::from_slice(json) {
        Ok(Header { encrypted_data: Some(_), .. }) => return StateError::Encrypted,
        Ok(Header { version: Some(version @ (..3 | 5..)), .. }) => return StateError::UnknownFormat(version),
        _ => {}
    }
    let text = error.to_string();
    let message = text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message);
    let message = match error.classify() {
        Category::Eof => "it ends too early, as if it was cut short",
        // The other messages of this category quote the value.
        Category::Data if !message.starts_with("missing field") && !message.starts_with("duplicate field") => {
            "a value has the wrong type"
        }
        _ => message,
    };
    malformed(error.line(), message)
}

/// Shares the addresses, of which even a huge state has few.
struct Reader<'a> {
    bytes: &'a [u8],
    slots: Vec<Range<usize>>,
    modules: FxHashMap<&'a str, Arc<ModuleInstance>>,
    providers: FxHashMap<&'a str, Arc<ProviderAddr>>,
    root: Arc<ModuleInstance>,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            slots: Vec::new(),
            modules: FxHashMap::default(),
            providers: FxHashMap::default(),
            root: Arc::default(),
        }
    }

    fn error(&self, at: &RawValue, message: &str) -> StateError {
        self.error_in(at.get(), message)
    }

    fn error_in(&self, text: &str, message: &str) -> StateError {
        let before = &self.bytes[..range_of(self.bytes, text).start];
        malformed(memchr::memchr_iter(b'\n', before).count() + 1, message)
    }

    fn module(&mut self, value: Option<&'a RawValue>) -> Result<Arc<ModuleInstance>, StateError> {
        let Some(value) = value.filter(|value| value.get() != "\"\"") else { return Ok(Arc::clone(&self.root)) };
        intern(&mut self.modules, value).ok_or_else(|| self.error(value, "this is not a module address"))
    }

    fn binding(&mut self, value: &'a RawValue) -> Option<Binding> {
        let provider = intern(&mut self.providers, value)?;
        self.slots.push(range_in(self.bytes, value));
        Some(Binding { provider, slot: Slot(self.slots.len() - 1) })
    }

    fn resource(&mut self, resource: ResourceText<'a>) -> Result<Resource, StateError> {
        let mode = match resource.mode.get() {
            "\"managed\"" => Mode::Managed,
            "\"data\"" => Mode::Data,
            "\"ephemeral\"" => Mode::Ephemeral,
            _ => return Err(self.error(resource.mode, "this is not a resource mode")),
        };
        let mut strings: SmallVec<[&RawValue; 1]> = resource.provider.into_iter().collect();
        if let Some(instances) = resource.instances.as_ref().filter(|instances| !instances.is_plain) {
            let bound: Vec<Bound> = serde_json::from_str(instances.text)
                .map_err(|_| self.error_in(instances.text, "this is not a list of instances"))?;
            strings.extend(bound.iter().filter_map(|instance| instance.provider));
        }
        let bindings = strings
            .into_iter()
            .filter(|string| string.get() != "\"\"")
            .map(|string| self.binding(string).ok_or_else(|| self.error(string, "this is not a provider address")))
            .collect::<Result<_, _>>()?;
        Ok(Resource {
            module: self.module(resource.module)?,
            addr: ResourceAddr { mode, kind: resource.kind.0.into(), name: resource.name.0.into() },
            bindings,
            body: Body::Array(resource.instances.map_or(0..0, |instances| range_of(self.bytes, instances.text))),
        })
    }

    fn modules(&mut self, modules: Vec<Module3<'a>>) -> Result<Vec<Resource>, StateError> {
        let mut resources = Vec::new();
        for Module3 { path, resources: entries } in modules {
            // Every path starts with "root".
            let module = Arc::new(ModuleInstance(path.into_iter().skip(1).map(|call| (call.0.into(), None)).collect()));
            let mut positions = FxHashMap::default();
            for (key, entry) in entries.unwrap_or_default().0 {
                let (addr, index) =
                    flat_address(&key).ok_or_else(|| self.error(entry, "this resource has no address"))?;
                let bound: Bound = read(entry).ok_or_else(|| self.error(entry, "this is not a resource"))?;
                let position = *positions.entry(addr.clone()).or_insert_with(|| {
                    let body = Body::Entries(Vec::new());
                    resources.push(Resource { module: Arc::clone(&module), addr, bindings: SmallVec::new(), body });
                    resources.len() - 1
                });
                let resource = &mut resources[position];
                // Before 0.11 the string was empty, or a reference such as `aws.edge`, and named no module.
                resource.bindings.extend(bound.provider.and_then(|string| self.binding(string)));
                if let Body::Entries(entries) = &mut resource.body {
                    entries.push((index.and_then(|index| index.parse().ok()), range_in(self.bytes, entry)));
                }
            }
        }
        Ok(resources)
    }
}

fn intern<'a, T: std::str::FromStr>(known: &mut FxHashMap<&'a str, Arc<T>>, value: &'a RawValue) -> Option<Arc<T>> {
    Some(Arc::clone(match known.entry(value.get()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(Arc::new(address(&read::<Text>(value)?.0)?)),
    }))
}

pub(super) fn address<T: std::str::FromStr>(text: &str) -> Option<T> {
    without_spaces(text).parse().ok()
}

/// The engine reads an address as HCL, which allows `provider. null`. Spaces inside a key are part of it.
fn without_spaces(address: &str) -> String {
    let (mut joined, mut is_quoted, mut is_escaped) = (String::new(), false, false);
    for (at, character) in address.char_indices() {
        let is_beside_mark =
            || joined.ends_with(['.', '[', ']']) || address[at..].trim_start().starts_with(['.', '[', ']']);
        if !is_quoted && character.is_whitespace() && is_beside_mark() {
            continue;
        }
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        joined.push(character);
    }
    joined.trim().to_owned()
}

/// Splits `data.aws_ami.base.0` into a resource and what follows it.
pub(super) fn flat_address(text: &str) -> Option<(ResourceAddr, Option<&str>)> {
    let (mode, text) = text.strip_prefix("data.").map_or((Mode::Managed, text), |rest| (Mode::Data, rest));
    let mut parts = text.splitn(3, '.');
    Some((ResourceAddr { mode, kind: parts.next()?.into(), name: parts.next()?.into() }, parts.next()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(parsed: &Parsed) -> String {
        let Layout { serial, restamped, slots, .. } = &parsed.layout;
        format!("{} {:?} {serial:?} {restamped:?} {slots:?}", parsed.serial, parsed.resources)
    }

    #[test]
    fn a_state_in_parts_is_the_state_as_a_whole_however_it_is_damaged() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cut = 0;
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/states")).unwrap() {
            let Ok(original) = std::fs::read_to_string(file.unwrap().path()) else { continue };
            for damage in 0..40 {
                let mut lines: Vec<&str> = original.lines().collect();
                let [one, other] = [(); 2].map(|()| random.usize(..lines.len()));
                match damage % 3 {
                    _ if damage == 0 => {}
                    0 => _ = lines.remove(one),
                    1 => lines.insert(one, lines[other]),
                    _ => lines.swap(one, other),
                }
                let text = lines.join("\n");
                if let Some(parsed) = in_parts(text.as_bytes()) {
                    assert_eq!(outline(&parsed), outline(&as_a_whole(text.as_bytes()).unwrap()), "{text}");
                    cut += 1;
                }
            }
        }
        assert!(cut > 20, "only {cut} states were read in parts");
    }

    #[test]
    fn slots_are_numbered_through_all_batches() {
        let resource = |number| {
            let head = format!(r#""mode": "managed", "type": "a", "name": "b{number}", "provider": "provider.a""#);
            format!("\n    {{{head},\n      \"instances\": []\n    }}")
        };
        let resources: Vec<String> = (0..2 * BATCH + 1).map(resource).collect();
        let text = format!("{{\"version\": 4, \"serial\": 1,\n  \"resources\": [{}\n  ]}}", resources.join(","));
        assert_eq!(outline(&in_parts(text.as_bytes()).unwrap()), outline(&as_a_whole(text.as_bytes()).unwrap()));
    }

    #[test]
    fn a_list_inside_an_output_is_not_the_list_of_resources() {
        let resource = r#"{"mode": "managed", "type": "a", "name": "b"}"#;
        let text = format!(
            "{{\"version\": 4, \"serial\": 1, \"resources\": [], \"outputs\": {{\n  \"resources\": [{resource}\n  ]}}}}"
        );
        assert!(parse(text.as_bytes()).unwrap().resources.is_empty());
    }
}
