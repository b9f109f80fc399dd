//! Structural changes to a JSON configuration that keep the rest of its bytes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Outline;
use super::layout::{Layout, New, NewEntry, indentation, set_member};
use super::schema::Scope;
use super::tree::{self, Entry, Node, Shape};
use crate::edit::Edit;
use crate::source::Span;

/// The edits for all of one file's structural changes. They are made together so that the commas come out right.
///
/// `remove` holds the spans of members and array elements. A container that only grouped blocks goes with the last of
/// them; a block's body, an argument's value and the document stay, even when emptied.
///
/// Each of `set` is the span of an object or array (`Span::default()` for the document), a path of keys below it, and
/// JSON text. Missing keys are added. If the path leads to an array the value is appended, and any other value but
/// `null` becomes an array of the two. What is removed counts as missing.
///
/// `text` is one that `parse_json` accepts, and the spans are from its tree. Other spans change nothing.
pub fn change(text: &str, remove: &[Span], set: &[(Span, Vec<String>, String)]) -> Vec<Edit> {
    let Ok(root) = tree::parse(text) else { return Vec::new() };
    let mut outline = Outline { text, levels: Vec::new() };
    if outline.body(&root, Scope::File).is_err() {
        return Vec::new();
    }
    let mut changes = Changes {
        text,
        layout: Layout::of(text, &root),
        levels: outline.levels.into_iter().collect(),
        removed: remove.iter().copied().collect(),
        added: FxHashMap::default(),
        joined: FxHashMap::default(),
        replaced: FxHashMap::default(),
    };
    for (span, path, value) in set {
        if let Some(node) = if *span == Span::default() { Some(&root) } else { find(&root, *span) } {
            changes.set(node, path, New::parse(value));
        }
    }
    let mut edits = Vec::new();
    changes.value(&root, "", changes.layout.unit.is_some(), &mut edits);
    edits.retain(|edit| !(edit.span.is_empty() && edit.text.is_empty()));
    edits
}

fn find(node: &Node, span: Span) -> Option<&Node> {
    if node.span == span {
        return Some(node);
    }
    let holder = node.entries.get(node.entries.partition_point(|entry| entry.value.span.end() < span.end()))?;
    find(&holder.value, span)
}

/// Each table is keyed by the span of a value in the file.
struct Changes<'a> {
    text: &'a str,
    layout: Layout<'a>,
    levels: FxHashSet<Span>,
    removed: FxHashSet<Span>,
    /// New entries at the end of an object or array.
    added: FxHashMap<Span, Vec<NewEntry>>,
    /// New elements that join a value in an array.
    joined: FxHashMap<Span, Vec<NewEntry>>,
    /// What takes the place of a `null`.
    replaced: FxHashMap<Span, New>,
}

impl Changes<'_> {
    fn remaining<'n>(&self, node: &'n Node) -> impl DoubleEndedIterator<Item = &'n Entry> {
        node.entries.iter().filter(|entry| !self.removed.contains(&entry.span()))
    }

    fn member<'n>(&self, object: &'n Node, key: &str) -> Option<&'n Node> {
        self.remaining(object).rfind(|member| member.name(self.text) == key).map(|member| &member.value)
    }

    fn set(&mut self, node: &Node, path: &[String], value: New) {
        match (node.shape, path) {
            (Shape::Object, [key, rest @ ..]) => match self.member(node, key) {
                Some(inner) => self.set(inner, rest, value),
                None => set_member(self.added.entry(node.span).or_default(), key, rest, value),
            },
            (Shape::Array, [key, ..]) => {
                let objects =
                    || self.remaining(node).map(|entry| &entry.value).filter(|inner| inner.shape == Shape::Object);
                let holder = objects().rfind(|object| self.member(object, key).is_some());
                let holder = holder.or_else(|| objects().next_back());
                match holder {
                    Some(object) => self.set(object, path, value),
                    None => match &mut self.added.entry(node.span).or_default()[..] {
                        [.., (_, object)] => object.set(path, value),
                        [] => self.set(node, &[], value.under(path)),
                    },
                }
            }
            (Shape::Array, []) => self.added.entry(node.span).or_default().push((None, value)),
            (Shape::Null, _) => match self.replaced.get_mut(&node.span) {
                Some(earlier) => earlier.set(path, value),
                None => drop(self.replaced.insert(node.span, value.under(path))),
            },
            _ => self.joined.entry(node.span).or_default().push((None, value.under(path))),
        }
    }

    fn is_gone(&self, entry: &Entry) -> bool {
        let Node { span, entries, .. } = &entry.value;
        let is_emptied_level = || {
            self.levels.contains(span)
                && !(self.added.contains_key(span) || self.joined.contains_key(span) || entries.is_empty())
                && entries.iter().all(|inner| self.is_gone(inner))
        };
        self.removed.contains(&entry.span()) || is_emptied_level()
    }

    fn margin(&self, offset: usize, extra: &str) -> String {
        let start = self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        format!("{}{extra}", indentation(&self.text[start..]))
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.text[..offset].trim_end_matches([' ', '\t']).ends_with('\n')
    }

    /// `extra` is the indentation that the value's lines gain. `spread` says that its neighbours have a line each.
    fn value(&self, node: &Node, extra: &str, spread: bool, edits: &mut Vec<Edit>) {
        let margin = || spread.then(|| self.margin(node.span.start(), extra));
        if let Some(new) = self.replaced.get(&node.span) {
            edits.push(Edit::replace(node.span, self.layout.value(new, margin().as_deref())));
        } else if let Some(others) = self.joined.get(&node.span) {
            let (outer, layout) = (margin(), &self.layout);
            let inner = layout.deeper(outer.as_deref());
            edits.push(Edit::insert(node.span.start(), format!("[{}", layout.line(inner.as_deref()))));
            let deeper = layout.deeper(spread.then_some(extra));
            self.entries(node, deeper.as_deref().unwrap_or(extra), spread, edits);
            let end = format!("{}{}]", layout.following(others, inner.as_deref()), layout.line(outer.as_deref()));
            edits.push(Edit::insert(node.span.end(), end));
        } else {
            self.entries(node, extra, spread, edits);
        }
    }

    fn entries(&self, node: &Node, extra: &str, spread: bool, edits: &mut Vec<Edit>) {
        let added = self.added.get(&node.span).map_or(&[][..], Vec::as_slice);
        let Some(first_kept) = node.entries.iter().position(|entry| !self.is_gone(entry)) else {
            if !(added.is_empty() && node.entries.is_empty()) {
                let margin = spread.then(|| self.margin(node.span.start(), extra));
                let inside = Span::new(node.span.start() + 1, node.span.end() - 1);
                edits.push(Edit::replace(inside, self.layout.inside(added, margin.as_deref())));
            }
            return;
        };
        let first = node.entries[0].span().start();
        let mut end = node.entries[first_kept].span().start();
        edits.push(Edit::delete(Span::new(first, end)));
        for (index, entry) in node.entries.iter().enumerate().skip(first_kept) {
            if self.is_gone(entry) {
                edits.push(Edit::delete(Span::new(end, entry.span().end())));
            } else {
                let on_own_line = self.starts_line(if index == first_kept { first } else { entry.span().start() });
                if on_own_line && !extra.is_empty() {
                    edits.push(Edit::insert(entry.span().start(), extra));
                }
                self.value(&entry.value, extra, on_own_line, edits);
            }
            end = entry.span().end();
        }
        if !added.is_empty() {
            let margin = self.starts_line(first).then(|| self.margin(first, extra));
            edits.push(Edit::insert(end, self.layout.following(added, margin.as_deref())));
        }
        if self.starts_line(node.span.end() - 1) {
            edits.push(Edit::insert(node.span.end() - 1, extra));
        }
    }
}
