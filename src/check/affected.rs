//! The blocks that a change can affect, by their text alone. Only their objects are compared.
//!
//! A block is affected if it was edited, or if it has two words in a row that name an affected block, as `var` and
//! `size` do. That finds every reference with no parsing, and a few that are none.
//! Each module is looked at once, however many calls it has.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::versions::{DataFiles, reads_files};
use crate::addr::{Address, Name};
use crate::config::functions;
use crate::config::{ConfigFile, Entry, Format, Module};
use crate::eval::expansion::{Blocks, NamedBlocks};
use crate::model::{Node, Project};
use crate::syntax::{self, TokenKind};

/// What the change does to a module whose inputs and providers are as they were.
#[derive(Clone)]
pub struct Affected {
    pub blocks: Blocks,
    pub has_affected_output: bool,
}

impl Affected {
    pub fn wholly(old: Node<'_>, new: Node<'_>) -> Self {
        let has_affected_output = !old.module().outputs.is_empty() || !new.module().outputs.is_empty();
        Self { blocks: Blocks::All, has_affected_output }
    }
}

pub struct AffectedModules<'f> {
    files: Option<DataFiles<'f>>,
    /// For each folder of the working tree.
    known: Vec<OnceLock<Affected>>,
}

impl<'f> AffectedModules<'f> {
    pub fn new(after: &Project, files: Option<DataFiles<'f>>) -> Self {
        Self { files, known: vec![OnceLock::new(); after.folders.len()] }
    }

    pub fn of(&self, old: Node<'_>, new: Node<'_>) -> Affected {
        let has_problems = |node: Node<'_>| !node.project.tree_problems(node.root_id).is_empty();
        if old.module().dir.as_os_str() != new.module().dir.as_os_str() || has_problems(old) || has_problems(new) {
            return Affected::wholly(old, new);
        }
        // Each root downloads its own modules, so what is below a folder then differs from root to root.
        match self.known.get(new.folder_id().0) {
            Some(known) if old.root().downloaded.is_empty() && new.root().downloaded.is_empty() => {
                known.get_or_init(|| self.work_out(old, new)).clone()
            }
            _ => self.work_out(old, new),
        }
    }

    fn work_out(&self, old: Node<'_>, new: Node<'_>) -> Affected {
        let module = new.module();
        let Some(mut affected) = edited(old.module(), module) else { return Affected::wholly(old, new) };
        let mut calls = FxHashMap::default();
        // The calls whose own blocks may be as they were, while their outputs are not.
        let mut with_affected_outputs = Vec::new();
        for (call, child) in new.calls() {
            let inside = match (old.call(&call.name).and_then(|(_, child)| child), child) {
                (Some(was), Some(is)) => self.of(was, is),
                (None, None) => continue,
                _ => Affected { blocks: Blocks::All, has_affected_output: true },
            };
            if inside.has_affected_output {
                with_affected_outputs.push(("module", call.name.as_str()));
            }
            if !inside.blocks.is_empty() {
                calls.insert(call.name.clone(), inside.blocks);
            }
        }
        let has_other_data = reads_files(new.folder()) && self.files.is_some_and(|files| (files.have_changed)());
        if !affected.is_empty() || !with_affected_outputs.is_empty() || has_other_data {
            // JSON can spell a name with escapes.
            if module.files().any(|file| file.format == Format::Json) {
                return Affected::wholly(old, new);
            }
            add_readers(module, &mut affected, with_affected_outputs, has_other_data);
        }
        if affected.iter().any(|part| matches!(part.kind, "provider" | "terraform")) {
            return Affected::wholly(old, new);
        }
        let mut named = NamedBlocks { resources: FxHashSet::default(), calls };
        for part in &affected {
            match part.kind {
                "resource" => _ = named.resources.insert(part.name.into()),
                "module" => _ = named.calls.insert(part.name.into(), Blocks::All),
                _ => {}
            }
        }
        // An object that stays as it is can be in the way of a move.
        if !named.resources.is_empty() || !named.calls.is_empty() {
            for end in module.history.addresses().filter_map(Part::named_by) {
                match end.kind {
                    "module" => _ = named.calls.insert(end.name.into(), Blocks::All),
                    _ => _ = named.resources.insert(end.name.into()),
                }
            }
        }
        let has_affected_output = affected.iter().any(|part| part.kind == "output");
        Affected { blocks: Blocks::Only(Arc::new(named)), has_affected_output }
    }
}

/// A top-level block, or one local.
#[derive(Clone, Copy)]
struct Part<'m> {
    /// `resource` stands for data sources too.
    kind: &'m str,
    /// What a reference has before its name: `var`, `local`, `module` or a type. Empty if nothing can refer to it.
    prefix: &'m str,
    name: &'m str,
    text: &'m str,
}

/// The prefix and the name of a part.
type Mention<'m> = (&'m str, &'m str);

/// `2-var.size` has the word `2-var`, so only what follows the last `-` of a prefix counts.
fn mention<'m>(prefix: &'m str, name: &'m str) -> Mention<'m> {
    (prefix.rsplit('-').next().unwrap_or(prefix), name)
}

impl<'m> Part<'m> {
    fn all_of(file: &'m ConfigFile) -> Vec<Self> {
        let mut parts = Vec::new();
        for resource in &file.resources {
            parts.push(Self {
                kind: "resource",
                prefix: &resource.addr.kind,
                name: &resource.addr.name,
                text: &file.source[resource.span],
            });
        }
        for block in file.blocks() {
            if block.kind != "locals" {
                let prefix = match block.kind.as_str() {
                    "variable" => "var",
                    "module" => "module",
                    _ => "",
                };
                parts.push(Self { kind: &block.kind, prefix, name: block.label(0), text: &file.source[block.span] });
                continue;
            }
            for local in &block.body.attributes {
                parts.push(Self {
                    kind: "locals",
                    prefix: "local",
                    name: &local.name,
                    text: &file.source[local.span()],
                });
            }
        }
        parts
    }

    /// The block in which an address starts.
    fn named_by(address: &'m Address) -> Option<Self> {
        match address.module.0.first() {
            Some((name, _)) => Some(Self { kind: "module", prefix: "module", name, text: "" }),
            None => address.resource.as_ref().map(|it| Self {
                kind: "resource",
                prefix: &it.kind,
                name: &it.name,
                text: "",
            }),
        }
    }

    fn identity(&self) -> [&'m str; 3] {
        [self.kind, self.prefix, self.name]
    }

    fn is_history(&self) -> bool {
        matches!(self.kind, "moved" | "removed" | "import")
    }

    fn mention(&self) -> Option<Mention<'m>> {
        (!self.prefix.is_empty()).then(|| mention(self.prefix, self.name))
    }

    /// Those in its strings too, and none in its comments.
    fn words(&self) -> Vec<&'m str> {
        let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-' || !c.is_ascii();
        let text = self.text;
        let code = syntax::tokens(text).filter(|token| token.kind != TokenKind::Comment);
        let words = code.flat_map(|token| text[token.span.range()].split(|c| !is_in_a_name(c)));
        words.filter(|word| !word.is_empty()).collect()
    }

    /// Whether the two differ at most in comments and spacing.
    fn says_the_same(&self, other: &Self) -> bool {
        fn code(text: &str) -> Vec<&str> {
            let tokens = syntax::tokens(text).filter(|token| token.kind != TokenKind::Comment);
            let mut code: Vec<&str> =
                tokens.map(|it| if it.kind == TokenKind::Newline { "\n" } else { &text[it.span.range()] }).collect();
            code.dedup_by(|a, b| *a == "\n" && *b == "\n");
            code
        }
        self.text == other.text || code(self.text) == code(other.text)
    }
}

/// What was added, deleted or edited. `None` where the text does not show that.
fn edited<'m>(old: &'m Module, new: &'m Module) -> Option<Vec<Part<'m>>> {
    let (were, are) = (parts_of_edited_files(old, new)?, parts_of_edited_files(new, old)?);
    let is_same = |was: &Part<'_>, is: &Part<'_>| was.identity() == is.identity() && was.says_the_same(is);
    let mut edited = Vec::new();
    // Most edits leave the order of the blocks as it is.
    let in_place = were.iter().zip(&are).take_while(|(was, is)| is_same(was, is)).count();
    let mut by_name: FxHashMap<[&str; 3], [Vec<Part<'m>>; 2]> = FxHashMap::default();
    for (version, parts) in [were, are].iter().enumerate() {
        for part in &parts[in_place..] {
            by_name.entry(part.identity()).or_default()[version].push(*part);
        }
    }
    for [were, are] in by_name.into_values() {
        if were.len() != are.len() || !were.iter().zip(&are).all(|(was, is)| is_same(was, is)) {
            edited.extend(were.into_iter().chain(are));
        }
    }
    if edited.iter().any(Part::is_history) {
        edited.extend(old.history.addresses().chain(new.history.addresses()).filter_map(Part::named_by));
    }
    Some(edited)
}

/// Those of `module`'s files that `other` does not have as they are.
fn parts_of_edited_files<'m>(module: &'m Module, other: &Module) -> Option<Vec<Part<'m>>> {
    let others: FxHashMap<&Name, &Entry> = other.entries.iter().map(|entry| (&entry.name, entry)).collect();
    let mut parts = Vec::new();
    for entry in &module.entries {
        if others.get(&entry.name).is_some_and(|other| entry.has_the_text_of(other)) {
            continue;
        }
        if entry.is_override() || entry.file.format == Format::Json || entry.file.error.is_some() {
            return None;
        }
        parts.extend(Part::all_of(&entry.file));
    }
    Some(parts)
}

/// Adds each part that reads an affected one, or an output of one of `calls`, or a file if those have changed.
fn add_readers<'m>(module: &'m Module, affected: &mut Vec<Part<'m>>, calls: Vec<Mention<'m>>, has_other_data: bool) {
    /// Stands for each function that reads files.
    const FILES: Mention<'_> = ("", "file");
    let parts: Vec<Part<'m>> = module.files().flat_map(|file| Part::all_of(file)).collect();
    let mut waiting: Vec<Mention<'m>> = affected.iter().filter_map(Part::mention).chain(calls).collect();
    waiting.extend(has_other_data.then_some(FILES));
    let known = parts.iter().filter_map(Part::mention).chain(waiting.iter().copied());
    let mut readers: FxHashMap<Mention<'m>, Vec<usize>> = known.map(|it| (it, Vec::new())).collect();
    for (position, part) in parts.iter().enumerate().filter(|(_, part)| !part.is_history()) {
        let words = part.words();
        // `module "app"` does not read `module.app`.
        for pair in words.windows(2).skip(usize::from(part.kind == "module")) {
            if let Some(readers) = readers.get_mut(&mention(pair[0], pair[1])) {
                readers.push(position);
            }
        }
        if has_other_data && functions::may_read_files(part.text) {
            readers.entry(FILES).or_default().push(position);
        }
    }
    let mut is_added = vec![false; parts.len()];
    while let Some(mention) = waiting.pop() {
        for position in readers.remove(&mention).unwrap_or_default() {
            if !std::mem::replace(&mut is_added[position], true) {
                affected.push(parts[position]);
                waiting.extend(parts[position].mention());
            }
        }
    }
}
