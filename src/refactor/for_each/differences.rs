//! Compares copies of a block. What they share stays in the first, and what differs goes into a table.

use rustc_hash::FxHashMap;

use super::{Subject, key_template};
use crate::addr::Name;
use crate::config::{Declared, Written};
use crate::edit::Edit;
use crate::model::Symbol;
use crate::rewrite::Stop;
use crate::rewrite::draft::hcl::{self, Position};
use crate::rewrite::expression::{printed, standalone};
use crate::rewrite::names;
use crate::source::Span;
use crate::syntax::{self, Block, Expr, ExprKind};

/// The arguments of a provisioner that are the same for every instance.
const STATIC_INSIDE: [&str; 4] = ["when", "on_failure", "iterator", "labels"];
/// The nested blocks that `dynamic` cannot make.
const META_BLOCKS: [&str; 4] = ["lifecycle", "provisioner", "connection", "dynamic"];

/// A column for each value that differs, with its text in each copy.
#[derive(Default)]
pub struct Table {
    columns: Vec<(String, Vec<String>)>,
    positions: FxHashMap<String, usize>,
    /// The names that needed a number, by the name without it and the texts.
    numbered: FxHashMap<(String, Vec<String>), String>,
    numbers: names::Numbers,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The members of one copy's object, each on a line.
    pub fn row(&self, row: usize) -> String {
        self.columns.iter().map(|(name, texts)| format!("{name} = {}\n", texts[row])).collect()
    }

    /// What reads the column of these texts. It is named by as little of `path` as tells it from the others.
    fn column(&mut self, path: &[&str], texts: Vec<String>) -> String {
        let suffixes: Vec<String> = (0..path.len()).rev().map(|start| identifier(&path[start..])).collect();
        let fits = |name: &str| self.positions.get(name).is_none_or(|&it| self.columns[it].1 == texts);
        let name = match suffixes.iter().find(|name| fits(name)) {
            Some(name) => name.clone(),
            None => {
                let key = (suffixes.last().cloned().unwrap_or_default(), texts.clone());
                self.numbered.entry(key).or_insert_with(|| self.numbers.first_free(&suffixes, fits)).clone()
            }
        };
        if !self.positions.contains_key(&name) {
            self.positions.insert(name.clone(), self.columns.len());
            self.columns.push((name.clone(), texts));
        }
        format!("each.value.{name}")
    }
}

fn identifier(words: &[&str]) -> String {
    let name: String = words.join("_").chars().map(|it| if it.is_alphanumeric() { it } else { '_' }).collect();
    let name = name.to_lowercase();
    if syntax::member_name(&name) == name { name } else { format!("value_{name}") }
}

/// The edits to the first copy, and the table that they read.
pub fn unify(copies: &[Subject<'_>], keys: &[Name]) -> Result<(Vec<Edit>, Table), Stop> {
    let mut unifier = Unifier { copies, keys, edits: Vec::new(), table: Table::default(), bound: vec!["self"] };
    let blocks: Vec<&Block> = copies.iter().map(|copy| &**copy.block.base()).collect();
    unifier.block(&[], &blocks)?;
    Ok((unifier.edits, unifier.table))
}

struct Unifier<'a, 'p> {
    copies: &'a [Subject<'p>],
    keys: &'a [Name],
    edits: Vec<Edit>,
    table: Table,
    /// The names that mean something only inside the block.
    bound: Vec<&'p str>,
}

impl<'p> Unifier<'_, 'p> {
    fn first(&self) -> &'p Declared {
        self.copies[0].block.base()
    }

    fn written(&self, row: usize, expr: &'p Expr) -> Written<'p> {
        self.copies[row].block.base().written(expr)
    }

    /// `blocks` has one block of each copy, all at `path`.
    fn block(&mut self, path: &[&'p str], blocks: &[&'p Block]) -> Result<(), Stop> {
        let outer = self.bound.len();
        self.bound.extend(blocks[0].iterator());
        let mut arguments = Vec::new();
        let mut closing = Vec::new();
        for name in distinct(blocks.iter().flat_map(|block| &block.body.attributes).map(|it| it.name.as_str())) {
            let values: Vec<Option<&Expr>> = blocks.iter().map(|block| block.body.value(name)).collect();
            let text = match name {
                "depends_on" if path.is_empty() => self.dependencies(&values),
                _ => self.argument(&[path, &[name]].concat(), &values)?,
            };
            match (text, values[0]) {
                (Some(text), Some(value)) => self.edits.push(Edit::replace(value.span, text)),
                (Some(text), None) if name == "depends_on" => closing.push(format!("\n{name} = {text}")),
                (Some(text), None) => arguments.push(format!("{name} = {text}")),
                (None, _) => {}
            }
        }
        for kind in distinct(blocks.iter().flat_map(|block| &block.body.blocks).map(Block::yields)) {
            let of_kind = |block: &&'p Block| block.body.blocks.iter().filter(|it| it.yields() == kind).collect();
            closing.extend(self.nested(&[path, &[kind]].concat(), &blocks.iter().map(of_kind).collect::<Vec<_>>())?);
        }
        self.add(blocks[0], arguments, closing);
        self.bound.truncate(outer);
        Ok(())
    }

    /// Adds what only other copies have: `arguments` beside those of `block`, and `closing` at its end.
    fn add(&mut self, block: &Block, mut arguments: Vec<String>, mut closing: Vec<String>) {
        let source = &self.first().file.source;
        let first_nested = block.body.blocks.first().map(|nested| nested.span.start());
        let leading =
            block.body.attributes.iter().rfind(|it| first_nested.is_some_and(|start| it.span().end() < start));
        if let Some(last) = leading
            && !arguments.is_empty()
        {
            self.edits.push(hcl::add_after_item(source, last.span(), &arguments.join("\n")));
            arguments.clear();
        }
        arguments.append(&mut closing);
        if !arguments.is_empty() {
            self.edits.extend(hcl::add_items(source, block.braces, Position::Last, &arguments.join("\n")));
        }
    }

    /// The text that takes the place of the first copy's value. `None` leaves it.
    fn argument(&mut self, path: &[&'p str], values: &[Option<&'p Expr>]) -> Result<Option<String>, Stop> {
        let spelled: Vec<Option<String>> = values.iter().map(|value| value.map(|it| printed(it.unwrapped()))).collect();
        if spelled.iter().all(|text| *text == spelled[0]) {
            return Ok(None);
        }
        let is_static = match path {
            ["source" | "version"] => matches!(self.copies[0].symbol, Symbol::Call(_)),
            [name] => matches!(*name, "provider" | "providers"),
            [outer, .., name] => *outer == "lifecycle" || (*outer == "provisioner" && STATIC_INSIDE.contains(name)),
            [] => false,
        };
        if is_static {
            return Err(self.refusal(path, "The engine takes one value of it for all instances."));
        }
        if values.iter().zip(self.keys).all(|(value, key)| value.and_then(Expr::as_str) == Some(key)) {
            return Ok(Some("each.key".into()));
        }
        if self.members(path, values)? {
            return Ok(None);
        }
        let written = values.iter().enumerate().map(|(row, value)| Some(self.written(row, (*value)?)));
        if let Some(text) = written.collect::<Option<Vec<_>>>().and_then(|all| key_template::common(&all, self.keys)) {
            return Ok(Some(text));
        }
        let mut texts = Vec::new();
        for (row, value) in values.iter().enumerate() {
            texts.push(match value {
                Some(value) => self.lifted(path, self.written(row, value))?,
                None => self.unset(path)?,
            });
        }
        Ok(Some(self.table.column(path, texts)))
    }

    /// Goes into objects that all have the same keys. Returns whether they do.
    fn members(&mut self, path: &[&'p str], values: &[Option<&'p Expr>]) -> Result<bool, Stop> {
        let names = |value: &Option<&'p Expr>| {
            let ExprKind::Object(members) = &(*value)?.kind else { return None };
            let mut names: Vec<&str> = members.iter().map(|member| member.key.as_str()).collect::<Option<_>>()?;
            names.sort_unstable();
            Some(names)
        };
        let Some(Expr { kind: ExprKind::Object(first), .. }) = values[0] else { return Ok(false) };
        if names(&values[0]).is_none() || values.iter().any(|value| names(value) != names(&values[0])) {
            return Ok(false);
        }
        for member in first {
            let name = member.key.as_str().unwrap_or_default();
            let inner: Vec<_> = values.iter().map(|value| Some(&(*value)?.member(name)?.value)).collect();
            if let Some(text) = self.argument(&[path, &[name]].concat(), &inner)? {
                self.edits.push(Edit::replace(member.value.span, text));
            }
        }
        Ok(true)
    }

    fn lifted(&self, path: &[&str], value: Written<'_>) -> Result<String, Stop> {
        match value.expr.references().iter().find(|reference| self.bound.contains(&reference.root)) {
            Some(inside) => Err(self.refusal(path, &format!("It reads `{}`, which a for_each cannot.", inside.root))),
            None => Ok(standalone(value)),
        }
    }

    /// What leaving an argument out means. To a provider that is null, and to a module its variable's default.
    fn unset(&self, path: &[&str]) -> Result<String, Stop> {
        let Subject { node, symbol: Symbol::Call(name), .. } = self.copies[0] else { return Ok("null".into()) };
        let child = node.call(name).and_then(|(_, child)| child);
        match child.and_then(|child| child.module().variable(path[0])?.default()) {
            Some(default) => Ok(standalone(default)),
            None => Err(self.refusal(path, "Only some set it, and its default is not known until `init` has run.")),
        }
    }

    /// Every instance waits for what any copy waited for.
    fn dependencies(&self, lists: &[Option<&'p Expr>]) -> Option<String> {
        let entries = |list: &Option<&Expr>| -> Vec<String> {
            list.iter().flat_map(|list| list.children()).map(|(entry, _)| printed(entry)).collect()
        };
        let all = distinct(lists.iter().flat_map(entries));
        (all != entries(&lists[0])).then(|| format!("[{}]", all.join(", ")))
    }

    /// `blocks` has each copy's blocks of one type. Returns a block to add, where the first copy has none to replace.
    fn nested(&mut self, path: &[&'p str], blocks: &[Vec<&'p Block>]) -> Result<Option<String>, Stop> {
        let shape = |list: &[&'p Block]| -> Vec<_> { list.iter().map(|it| (&it.kind, &it.labels)).collect() };
        if blocks.iter().all(|list| shape(list) == shape(&blocks[0])) {
            for position in 0..blocks[0].len() {
                self.block(path, &blocks.iter().map(|list| list[position]).collect::<Vec<_>>())?;
            }
            return Ok(None);
        }
        let text = self.dynamic(path, blocks)?;
        let Some((first, others)) = blocks[0].split_first() else { return Ok(Some(format!("\n{text}"))) };
        let source = &self.first().file.source;
        self.edits.push(Edit::replace(first.span, hcl::nested(source, first.span.start(), &text)));
        for other in others {
            let previous_end = source.text[..other.span.start()].trim_end().len();
            self.edits.push(Edit::delete(Span::new(previous_end, other.span.end())));
        }
        Ok(None)
    }

    /// One `dynamic` block, for copies that have different numbers of a block.
    fn dynamic(&mut self, path: &[&'p str], blocks: &[Vec<&'p Block>]) -> Result<String, Stop> {
        let all: Vec<&Block> = blocks.iter().flatten().copied().collect();
        let is_plain = |it: &&Block| !META_BLOCKS.contains(&it.kind.as_str()) && it.body.blocks.is_empty();
        if !all.iter().all(is_plain) || META_BLOCKS.contains(&path[0]) {
            return Err(self.refusal(
                path,
                "The copies have different numbers of this block, and no plain dynamic block gives that.",
            ));
        }
        let names = distinct(all.iter().flat_map(|block| &block.body.attributes).map(|it| it.name.as_str()));
        let mut lists = Vec::new();
        for (row, list) in blocks.iter().enumerate() {
            let mut objects = String::new();
            for block in list {
                objects += &format!("{{\n{}}},\n", self.object(path, row, block, &names)?);
            }
            lists.push(if list.is_empty() { "[]".to_owned() } else { format!("[\n{objects}]") });
        }
        let kind = &all[0].kind;
        let content: String = names.iter().map(|name| format!("{name} = {kind}.value.{name}\n")).collect();
        let collection = self.table.column(path, lists);
        Ok(format!("dynamic \"{kind}\" {{\nfor_each = {collection}\ncontent {{\n{content}}}\n}}"))
    }

    fn object(&self, path: &[&str], row: usize, block: &'p Block, names: &[&str]) -> Result<String, Stop> {
        let mut members = String::new();
        for name in names {
            let text = match block.body.value(name) {
                Some(value) => self.lifted(path, self.written(row, value))?,
                None => "null".to_owned(),
            };
            members += &format!("{} = {text}\n", syntax::member_name(name));
        }
        Ok(members)
    }

    fn refusal(&self, path: &[&str], why: &str) -> Stop {
        let blocker = self.copies[0]
            .blocker(&format!("differs from another copy in {}", path.join(".")))
            .why(why)
            .next("Make the copies agree in it, or leave out those that differ; then run this again.");
        blocker.into()
    }
}

/// In the order of their first appearance.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut found = Vec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}
