//! Reading and writing the resources of format 4.

use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::fields::{Fields, Style};
use super::{Conflict, Content, Editor, Object};
use crate::addr::{Address, InstanceKey};
use crate::state::rewrite::quote;
use crate::state::{Body, Patch, State};

/// Where the list of resources is in a state's bytes.
pub(in crate::state) struct Places {
    /// Between the brackets.
    inside: Range<usize>,
    pub resources: Vec<Range<usize>>,
}

impl Places {
    /// The state is known to be valid JSON. Its instances, which are most of it, are stepped over unread.
    pub fn of(state: &State) -> Option<Self> {
        let bytes = state.bytes();
        let start = member(bytes, "resources").filter(|&start| bytes[start] == b'[')? + 1;
        let mut resources = Vec::new();
        let mut at = start;
        for resource in &state.resources {
            let start = at + memchr::memchr(b'{', &bytes[at..])?;
            at = match &resource.body {
                Body::Array(instances) if !instances.is_empty() && bytes[next(bytes, instances.end)?] == b'}' => {
                    next(bytes, instances.end)? + 1
                }
                _ => end_of_value(bytes, start)?,
            };
            resources.push(start..at);
        }
        Some(Self { inside: start..next(bytes, at)?, resources })
    }
}

/// Where the value of a member of the whole document starts.
pub(super) fn member(bytes: &[u8], name: &str) -> Option<usize> {
    let mut at = 0;
    loop {
        let key = at + memchr::memchr(b'"', &bytes[at..])?;
        let key_end = end_of_value(bytes, key)?;
        let value = next(bytes, next(bytes, key_end)? + 1)?;
        if serde_json::from_slice::<String>(&bytes[key..key_end]).ok()? == name {
            return Some(value);
        }
        at = end_of_value(bytes, value)?;
    }
}

fn next(bytes: &[u8], from: usize) -> Option<usize> {
    Some(from + bytes.get(from..)?.iter().position(|byte| !byte.is_ascii_whitespace())?)
}

pub(super) fn end_of_value(bytes: &[u8], start: usize) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(&bytes[start..]).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(start + values.byte_offset())
}

pub(super) fn read(state: &Arc<State>, resource: &Address, position: usize, instances: &Range<usize>) -> Content {
    let bytes = state.bytes();
    let range = state.places().map_or(0..0, |places| places.resources[position].clone());
    let mut head = Fields::parse(&bytes[range]);
    head.set("instances", String::new());
    let texts: Vec<&RawValue> = serde_json::from_slice(&bytes[instances.clone()]).unwrap_or_default();
    let object = |text: &RawValue| {
        let fields = Fields::parse(text.get().as_bytes());
        let start = Address { key: key_of(&fields), ..resource.clone() };
        Object { key: start.key.clone(), fields, home: Arc::clone(state), block: resource.without_keys(), start }
    };
    Content { head, objects: texts.into_iter().map(object).collect() }
}

fn key_of(fields: &Fields) -> Option<InstanceKey> {
    let name = || fields.get::<String>("index_key").map(|key| InstanceKey::string(&key));
    fields.get("index_key").map(InstanceKey::Index).or_else(name)
}

/// A resource that is renamed keeps its place, and new ones go last. The engine sorts them when it next writes.
pub(super) fn write(editor: &Editor, style: &Style, patch: &mut Patch) -> Result<(), Conflict> {
    enum Fate {
        Gone,
        Same,
        Changed(String),
    }
    let state = &editor.state;
    let mut fates: Vec<Fate> = state.resources.iter().map(|_| Fate::Gone).collect();
    let mut added = Vec::new();
    for (address, entry) in &editor.entries {
        let text = entry.content.as_ref().map(|content| render(address, content, style));
        match entry.position {
            Some(position) => fates[position] = text.map_or(Fate::Same, Fate::Changed),
            None => added.extend(text),
        }
    }
    if state.is_absent() {
        patch.replace(state, 0..0, &editor.new_document(style, "resources", style.array(&added, 1)));
        return Ok(());
    }
    let places = state.places().ok_or(Conflict::Shape)?;
    let Some(first) = fates.iter().position(|fate| !matches!(fate, Fate::Gone)) else {
        patch.replace(state, places.inside.clone(), &style.items(&added, 1));
        return Ok(());
    };
    let ranges = &places.resources;
    patch.replace(state, ranges[0].start..ranges[first].start, "");
    for (position, fate) in fates.iter().enumerate().skip(first) {
        match fate {
            Fate::Same => {}
            Fate::Changed(text) => patch.replace(state, ranges[position].clone(), text),
            Fate::Gone => patch.replace(state, ranges[position - 1].end..ranges[position].end, ""),
        }
    }
    let end = ranges[ranges.len() - 1].end;
    let added: String = added.iter().map(|text| format!(",{}{text}", style.line(2))).collect();
    patch.replace(state, end..end, &added);
    Ok(())
}

fn render(address: &Address, content: &Content, style: &Style) -> String {
    let mut head = content.head.clone();
    if address.module.0.is_empty() {
        head.remove("module");
    } else {
        head.set_at(0, "module", quote(&address.module.to_string()));
    }
    if let Some(resource) = &address.resource {
        head.set("type", quote(&resource.kind));
        head.set("name", quote(&resource.name));
    }
    let objects = content.objects.in_order();
    // Terraform 0.12 goes by `each`, and not by the keys, to tell a list from a map.
    let each = match objects.last().map(|object| &object.key) {
        Some(Some(InstanceKey::Name(_))) => Some("map"),
        Some(Some(_)) => Some("list"),
        Some(None) | None => None,
    };
    let is_old = head.get::<String>("provider").is_some_and(|provider| !provider.contains("provider["));
    match each {
        Some(each) if is_old || head.raw("each").is_some() => {
            head.set_at(3 + usize::from(!address.module.0.is_empty()), "each", quote(each));
        }
        None if !objects.is_empty() => head.remove("each"),
        _ => {}
    }
    let objects: Vec<String> = objects.into_iter().map(|object| style.object(&with_key(object), 4)).collect();
    head.set("instances", style.array(&objects, 3));
    style.object(&head, 2)
}

fn with_key(object: &Object) -> Fields {
    let mut fields = object.fields.clone();
    match &object.key {
        key if *key == key_of(&fields) => {}
        Some(InstanceKey::Name(name)) => fields.set_at(0, "index_key", quote(name)),
        Some(index) => fields.set_at(0, "index_key", index.literal()),
        None => fields.remove("index_key"),
    }
    fields
}
