//! Makes each object's recorded dependencies follow the moves.
//!
//! A dependency names a block, without keys. It becomes every block to which that block's objects have gone in this
//! state, which can be several, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::Style;
use super::{Editor, Object};
use crate::addr::{Address, Relocation};
use crate::state::json::Text;
use crate::state::parse::flat_address;
use crate::state::rewrite::quote;
use crate::state::{Body, State};

/// Where the objects of each block are now, by the state that they were read from.
struct Successors<'a> {
    editor: &'a Editor,
    blocks: BTreeMap<(*const State, Address), BTreeSet<Address>>,
}

impl Editor {
    pub(super) fn follow_dependencies(&mut self, style: &Style) {
        let has_arrivals = self.model.is_some();
        if self.left.is_empty() && self.renames.is_empty() && !has_arrivals {
            return;
        }
        let mut entries = BTreeMap::new();
        let successors = Successors::of(self);
        let mut verdicts = FxHashMap::default();
        let key = Finder::new("\"depend");
        for (address, entry) in &self.entries {
            let mut content = match (&entry.content, entry.position) {
                (Some(content), _) => content.clone(),
                (None, Some(position)) if successors.may_concern(position, &key, &mut verdicts) => {
                    super::Content::read(&self.state, address, position)
                }
                (None, _) => continue,
            };
            let mut is_changed = false;
            for object in content.objects.each_mut() {
                is_changed |= successors.rewrite(object, &address.without_keys(), style);
            }
            if is_changed {
                entries.insert(address.clone(), super::Entry::new(entry.position, Some(content)));
            }
        }
        self.entries.extend(entries);
    }

    /// Where the moves of whole blocks have taken `address`. `None` if to another state.
    pub(super) fn renamed(&self, mut address: Address) -> Option<Address> {
        for (from, to) in &self.renames {
            if from.resource.is_some() && from.resource != address.resource {
                continue;
            }
            if from.contains(&address) {
                address = Relocation { from: from.clone(), to: to.clone()? }.apply(&address)?;
            }
        }
        Some(address)
    }
}

impl<'a> Successors<'a> {
    fn of(editor: &'a Editor) -> Self {
        let mut blocks: BTreeMap<_, BTreeSet<Address>> = BTreeMap::new();
        let left_names: FxHashSet<_> = editor.left.iter().map(|block| &block.resource).collect();
        for (address, entry) in &editor.entries {
            match &entry.content {
                Some(content) => {
                    for object in content.objects.in_order() {
                        let source = (Arc::as_ptr(&object.home), object.block.clone());
                        blocks.entry(source).or_default().insert(address.without_keys());
                    }
                }
                None if left_names.contains(&address.resource) => {
                    let source = (Arc::as_ptr(&editor.state), address.without_keys());
                    blocks.entry(source).or_default().insert(address.without_keys());
                }
                None => {}
            }
        }
        Self { editor, blocks }
    }

    /// What `dependency` of an object from `home` becomes. `None` if it stays as it is.
    fn of_block(&self, home: &Arc<State>, dependency: &Address) -> Option<Vec<Address>> {
        let block = dependency.without_keys();
        let is_native = Arc::ptr_eq(home, &self.editor.state);
        let now = match self.blocks.get(&(Arc::as_ptr(home), block.clone())) {
            Some(found) => found.iter().cloned().collect(),
            None if !is_native => Vec::new(),
            // A move would have read it.
            None if self.editor.entries.get(&block).is_some_and(|entry| entry.content.is_none()) => return None,
            // It has no object here, as with `count = 0`, or it is a module.
            None if !self.editor.left.contains(&block) => Vec::from_iter(self.editor.renamed(block.clone())),
            None => Vec::from_iter(self.editor.renamed(block.clone()).filter(|now| *now != block)),
        };
        (now != [block]).then_some(now)
    }

    /// A quick look at a resource's bytes, which never misses a dependency that changes.
    fn may_concern(&self, position: usize, key: &Finder<'_>, verdicts: &mut FxHashMap<String, bool>) -> bool {
        let state = &self.editor.state;
        let Body::Array(range) = &state.resources[position].body else { return true };
        let bytes = &state.bytes()[range.clone()];
        for at in key.find_iter(bytes) {
            if bytes[at..].starts_with(b"\"depends_on\"") {
                return true;
            }
            let Some(rest) = bytes[at..].strip_prefix(b"\"dependencies\"") else { continue };
            let Some(list) = rest.trim_ascii_start().strip_prefix(b":") else { continue };
            let Some(Ok(names)) = serde_json::Deserializer::from_slice(list).into_iter::<Vec<Text>>().next() else {
                continue;
            };
            for Text(name) in names {
                if !verdicts.contains_key(&*name) {
                    let changes = name.parse().is_ok_and(|address| self.of_block(state, &address).is_some());
                    verdicts.insert(name.clone().into_owned(), changes);
                }
                if verdicts[&*name] {
                    return true;
                }
            }
        }
        false
    }

    /// `block` is where the object is now.
    fn rewrite(&self, object: &mut Object, block: &Address, style: &Style) -> bool {
        let mut is_changed = false;
        for member in ["dependencies", "depends_on"] {
            let old: Vec<String> = object.fields.get(member).unwrap_or_default();
            let mut new = BTreeSet::new();
            for name in &old {
                let names = match member {
                    "dependencies" => self.absolute(object, block, name),
                    _ => self.relative(object, block, name),
                };
                new.extend(names.unwrap_or_else(|| vec![name.clone()]));
            }
            if new == old.into_iter().collect() {
                continue;
            }
            is_changed = true;
            let names: Vec<String> = new.iter().map(|name| quote(name)).collect();
            if names.is_empty() && object.home.format > 3 {
                object.fields.remove(member);
            } else {
                object.fields.set(member, style.array(&names, 5));
            }
        }
        is_changed
    }

    fn absolute(&self, object: &Object, block: &Address, name: &str) -> Option<Vec<String>> {
        let now = self.of_block(&object.home, &name.parse().ok()?)?;
        Some(now.iter().filter(|other| *other != block).map(Address::to_string).collect())
    }

    /// Up to early 0.12, a dependency is a reference within the object's own module, such as `aws_vpc.main.*`.
    fn relative(&self, object: &Object, block: &Address, name: &str) -> Option<Vec<String>> {
        let (resource, _) = flat_address(name.split('[').next()?)?;
        let mut module = object.block.module.clone();
        let then = match resource.kind.as_str() {
            "local" | "var" => return None,
            "module" => {
                module.0.push((resource.name, None));
                Address::of_module(module)
            }
            _ => Address::of_resource(module, resource, None),
        };
        let before = reference(&then, &object.block)?;
        let now = match self.of_block(&object.home, &then) {
            Some(now) => now,
            None => vec![then],
        };
        let after: Vec<String> =
            now.iter().filter(|other| *other != block).filter_map(|it| reference(it, block)).collect();
        (after != [before]).then_some(after)
    }
}

/// How an object of `block` names `dependency`. It cannot name what is outside its module.
fn reference(dependency: &Address, block: &Address) -> Option<String> {
    match dependency.module.0.strip_prefix(&block.module.0[..])?.first() {
        Some((call, _)) => Some(format!("module.{call}")),
        None => dependency.resource.as_ref().map(ToString::to_string),
    }
}
