//! The blocks that move, what they read, what reads them, and their text at the other end.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::addr::Mode;
use crate::config::{ConfigFile, Declared, FileName, Format, Module, Written, functions};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::{self, Edit};
use crate::model::{Callee, Declarations, FolderId, Node, Role, Symbol, Use, references, relative};
use crate::refactor::mv::rename::Names;
use crate::rewrite::draft::{Draft, StepId, heading};
use crate::rewrite::expression::respell;
use crate::rewrite::{Stop, expression};
use crate::source::Span;
use crate::syntax::{self, Block, Reference};

/// What goes along if nothing else reads it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Along {
    Locals,
    LocalsAndData,
}

pub struct MovedBlocks<'p> {
    /// The module that it leaves.
    pub node: Node<'p>,
    /// Each resource, data source, call and local, with its name at the other end.
    pub names: Names,
    /// Every use in the module and its tests.
    pub uses: Vec<Use<'p>>,
    /// Blocks that declare no symbol, such as `check`.
    pub extras: Vec<(&'p Arc<ConfigFile>, &'p Block)>,
    /// Those inside what moves go into its text, and the others into the files.
    edits: BTreeMap<&'p Path, (&'p Arc<ConfigFile>, BTreeMap<Span, Edit>)>,
}

/// One top-level block, or one local.
struct Piece<'p> {
    file: &'p Arc<ConfigFile>,
    block: &'p Block,
    /// Without its comments.
    span: Span,
    symbol: Option<Symbol>,
    /// The value of a local. The rest of its block is not part of it.
    value: Option<&'p syntax::Expr>,
}

/// What moves as it is to be written.
#[derive(Default)]
pub struct BlockTexts<'p> {
    /// Each a line of a `locals` block, with its comments.
    pub locals: Vec<String>,
    pub blocks: Vec<String>,
    /// For each of `blocks` that came from a file, the stem of that file's name.
    stems: Vec<&'p str>,
    /// Blocks of JSON files: where each was, its path of keys and its body.
    pub json: Vec<(&'p Arc<ConfigFile>, Vec<String>, String)>,
}

impl<'p> MovedBlocks<'p> {
    pub fn new(node: Node<'p>, names: Names) -> Self {
        let mut uses = references::in_module(node.module());
        uses.extend(node.folder().queries.iter().flat_map(references::in_file));
        uses.extend(references::in_tests(node.project, node.folder_id()));
        uses.retain(|found| found.role != Role::Past);
        Self { node, names, uses, extras: Vec::new(), edits: BTreeMap::new() }
    }

    /// For blocks that leave their root: the `import` blocks for it go along.
    pub fn with_imports(mut self) -> Self {
        let is_its_import =
            |it: &&Use<'_>| it.block.kind == "import" && it.role == Role::Target && self.names.contains_key(&it.symbol);
        self.extras = self.uses.iter().filter(is_its_import).map(|found| (found.file, found.block)).collect();
        self
    }

    pub fn module(&self) -> &'p Module {
        self.node.module()
    }

    /// Whether the reference is part of what moves.
    pub fn carries(&self, found: &Use<'_>) -> bool {
        found.owner().is_some_and(|owner| self.names.contains_key(&owner))
            || self.extras.iter().any(|(_, block)| std::ptr::eq(*block, found.block))
    }

    /// Adds what only what moves reads. `name` gives each its name at the other end.
    pub fn take_along(&mut self, along: Along, name: impl FnMut(&Symbol) -> Symbol) {
        self.take_along_if(along, |_| true, name);
    }

    pub fn take_along_if(
        &mut self,
        along: Along,
        is_allowed: impl Fn(&Symbol) -> bool,
        mut name: impl FnMut(&Symbol) -> Symbol,
    ) {
        let module = self.module();
        let may_go = |symbol: &Symbol| {
            let is_wanted = match symbol {
                Symbol::Local(_) => true,
                Symbol::Resource(addr) => along == Along::LocalsAndData && addr.mode != Mode::Managed,
                _ => false,
            };
            is_wanted && is_allowed(symbol) && symbol.is_declared_in(module) && self.obstacle(symbol).is_none()
        };
        let (project, folder) = (self.node.project, self.node.folder_id());
        let gone: Declarations = self.names.keys().map(|symbol| (folder, symbol.clone())).collect();
        let read = project.index(folder).behind(self.names.keys().cloned(), may_go);
        let candidates = &read.into_iter().map(|symbol| (folder, symbol)).collect::<Declarations>() - &gone;
        for (_, symbol) in project.unused(&candidates, &gone) {
            self.names.insert(symbol.clone(), name(&symbol));
        }
    }

    fn declaration(&self, symbol: &Symbol) -> Option<&'p Declared> {
        match symbol {
            Symbol::Local(name) => self.module().locals_block(name),
            _ => Some(symbol.block_in(self.module())?.base()),
        }
    }

    pub fn can_leave(&self, symbol: &Symbol) -> bool {
        self.obstacle(symbol).is_none()
    }

    /// Why the text of `symbol` cannot be taken out of its file.
    fn obstacle(&self, symbol: &Symbol) -> Option<&'static str> {
        let declared = self.declaration(symbol)?;
        let (project, file) = (self.node.project, &declared.file);
        let mut hidden = self.node.folder().hidden.iter();
        if let Some(reason) = self.obstacle_to_copy(symbol) {
            Some(reason)
        } else if file.generator.is_some() {
            Some("is in a generated file")
        } else if project.is_shared(&file.source, self.node.folder_id()) {
            Some("is in a file that other folders link to")
        } else if file.outline.binary_search(&declared.span).is_err() {
            Some("belongs to a check block")
        } else if hidden.any(|entry| names(&entry.file, symbol)) {
            Some("is also named in a file that only the other engine reads")
        } else {
            None
        }
    }

    fn obstacle_to_copy(&self, symbol: &Symbol) -> Option<&'static str> {
        let declared = self.declaration(symbol)?;
        if declared.is_override || symbol.block_in(self.module()).is_some_and(|block| block.parts().len() > 1) {
            return Some("is changed by an override file");
        }
        (self.node.project.is_ignored)(&declared.file.source.path).then_some("is in a file that git ignores")
    }

    /// For blocks that leave their files.
    pub fn check_movable(&self) -> Result<(), Stop> {
        let mut blockers = self.blockers(Self::obstacle);
        for found in &self.uses {
            let crosses = self.carries(found) != self.names.contains_key(&found.symbol);
            if crosses && (found.role == Role::Trigger || found.argument == "expect_failures") {
                let summary =
                    format!("{} would name {} across the boundary of a module or a root", found.argument, found.symbol);
                let blocker = Diagnostic::new(Code::CannotMove, summary)
                    .at(found.location())
                    .why("It can only name a resource of its own module.")
                    .next("Move both blocks together, or have it name something that stays with it.");
                blockers.push(blocker);
            }
        }
        blockers.extend(self.shared_reader());
        Stop::if_any(blockers)
    }

    /// A reference to what moves that other folders have too, where it means a block of their own.
    fn shared_reader(&self) -> Option<Diagnostic> {
        let is_shared = |found: &&Use<'_>| self.node.project.is_shared(&found.file.source, self.node.folder_id());
        let mut readers =
            self.uses.iter().filter(|found| self.names.contains_key(&found.symbol) && !self.carries(found));
        let found = readers.find(is_shared).filter(|found| self.obstacle(&found.symbol).is_none())?;
        let blocker =
            Diagnostic::new(Code::Linked, format!("a file that other folders link to reads {}", found.symbol))
                .at(found.location())
                .why("The reference would have to change for this folder, and stay as it is for the others.")
                .next("Give this folder a copy of the file in place of the link, then run this again.");
        Some(blocker)
    }

    /// For blocks whose files stay as they are.
    pub fn check_copyable(&self) -> Result<(), Stop> {
        Stop::if_any(self.blockers(Self::obstacle_to_copy))
    }

    fn blockers(&self, obstacle: impl Fn(&Self, &Symbol) -> Option<&'static str>) -> Vec<Diagnostic> {
        let blocker = |symbol: &Symbol| {
            let blocker = Diagnostic::new(Code::CannotMove, format!("{symbol} {}", obstacle(self, symbol)?))
                .maybe_at(symbol.location_in(self.module()))
                .why("Only a block that is written once, in an ordinary file of its own folder, can be moved whole.")
                .next("Make it such a block, then run this again.");
            Some(blocker)
        };
        self.names.keys().filter_map(blocker).collect()
    }

    fn pieces(&self) -> Vec<Piece<'p>> {
        let mut pieces = Vec::new();
        let checks: Vec<_> = self.extras.iter().filter(|(_, block)| block.kind == "check").collect();
        for symbol in self.names.keys() {
            let Some(declared) = self.declaration(symbol) else { continue };
            let local = line_of_local(declared, symbol);
            let span = local.map_or(declared.span, |local| local.span());
            // A data source in a `check` travels inside that.
            if !checks.iter().any(|(file, block)| Arc::ptr_eq(file, &declared.file) && block.span.contains(span)) {
                let (symbol, value) = (Some(symbol.clone()), local.map(|local| &local.value));
                pieces.push(Piece { file: &declared.file, block: declared, span, symbol, value });
            }
        }
        pieces.extend(self.extras.iter().map(|&(file, block)| Piece {
            file,
            block,
            span: block.span,
            symbol: None,
            value: None,
        }));
        pieces.sort_by_key(|piece| (&piece.file.source.path, piece.span));
        pieces
    }

    /// Each `path.module` in what moves.
    pub fn own_paths(&self) -> Vec<(&'p Arc<ConfigFile>, Reference<'p>)> {
        let mut found = Vec::new();
        for piece in self.pieces().into_iter().filter(|piece| piece.file.source[piece.span].contains("path")) {
            let inside = match piece.value {
                Some(value) => value.references(),
                None => piece.block.references().into_iter().map(|(_, reference)| reference).collect(),
            };
            let paths = inside.into_iter().filter(|it| it.is("path", "module"));
            found.extend(paths.map(|reference| (piece.file, reference)));
        }
        found
    }

    /// Every expression in what moves, outer ones first.
    pub fn walk(&self, visit: &mut impl FnMut(&'p Arc<ConfigFile>, &'p Block, &'p syntax::Expr)) {
        for piece in self.pieces() {
            let mut visit = |expr| visit(piece.file, piece.block, expr);
            match piece.value {
                Some(value) => value.walk(&mut visit),
                None => piece.block.body.walk(&mut visit),
            }
        }
    }

    /// The providers whose functions what moves calls, by their local names.
    pub fn function_providers(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        self.walk(&mut |_, _, expr| {
            let syntax::ExprKind::Call(call) = &expr.kind else { return };
            names.extend(functions::provider_of(&call.name).map(str::to_owned));
        });
        names
    }

    pub fn edit(&mut self, file: &'p Arc<ConfigFile>, edit: Edit) {
        self.edits.entry(&file.source.path).or_insert_with(|| (file, BTreeMap::new())).1.insert(edit.span, edit);
    }

    /// Has `found` name `text` in place of its symbol.
    pub fn redirect(&mut self, found: &Use<'p>, text: impl ToString) {
        self.edit(found.file, Edit::replace(found.span, text.to_string()));
    }

    /// Gives the declarations their new names, and the calls a `source` that leads from `dir` to where it did.
    pub fn address_to(&mut self, dir: &Path) {
        for (old, new) in self.names.clone() {
            let Some(declared) = self.declaration(&old) else { continue };
            let span = line_of_local(declared, &old).map_or(declared.name_span, |local| local.name_span);
            if old != new && !matches!(old, Symbol::Provider(_)) {
                self.edit(&declared.file, respell(&declared.file.source, span, old.name(), new.name()));
            }
            if let Symbol::Call(name) = &old
                && let Some(call) = self.module().call(name)
                && let (Callee::Local(callee), Some(source)) =
                    (self.node.folder().callee(call), call.block.value("source"))
            {
                let path = local_source(&self.node.project.folder(*callee).module.dir, dir);
                self.edit(source.file, Edit::replace(source.expr.span, syntax::quote(&path)));
            }
        }
    }

    fn edits_in(&self, file: &ConfigFile, span: Span) -> impl Iterator<Item = &Edit> {
        let edits = self.edits.get(file.source.path.as_path()).into_iter();
        let near = edits.flat_map(move |(_, edits)| edits.range(Span::at(span.start())..Span::at(span.end())));
        near.map(|(_, edit)| edit).filter(move |edit| span.contains(edit.span))
    }

    /// Drops the edits to text that goes.
    pub fn forget(&mut self, file: &ConfigFile, span: Span) {
        let inside: Vec<Span> = self.edits_in(file, span).map(|edit| edit.span).collect();
        if let Some((_, edits)) = self.edits.get_mut(file.source.path.as_path()) {
            for edited in inside {
                edits.remove(&edited);
            }
        }
    }

    fn text(&self, file: &ConfigFile, span: Span) -> String {
        // The edits are of separate references. Were they not, the proof would refuse the unchanged text.
        edit::splice(&file.source.text, span, self.edits_in(file, span))
            .unwrap_or_else(|_| file.source[span].to_owned())
    }

    /// An expression as HCL, with the edits inside it.
    pub fn expression(&self, written: Written<'_>) -> String {
        expression::value_as_hcl(written.file.format, self.text(written.file, written.expr.span))
    }

    /// The headings whose blocks all move, by the block that is to carry each: its place and its text.
    pub fn headings(&self) -> BTreeMap<(&'p Path, Span), (Span, &'p str)> {
        let mut headings = BTreeMap::new();
        let has_all = |locals: &Block| {
            locals.body.attributes.iter().all(|it| self.names.contains_key(&Symbol::Local(it.name.clone())))
        };
        for of_file in self.pieces().chunk_by(|a, b| Arc::ptr_eq(a.file, b.file)) {
            let file = of_file[0].file;
            let mut leaving: BTreeMap<Span, &Block> = of_file.iter().map(|it| (it.block.span, it.block)).collect();
            leaving.retain(|_, block| block.kind != "locals" || has_all(block));
            for section in heading::emptied(file, |block| leaving.contains_key(&block)) {
                if let Some(&first) = section.blocks.iter().find(|block| leaving[block].kind != "locals") {
                    headings.insert((file.source.path.as_path(), first), (section.heading, section.text(file)));
                }
            }
        }
        headings
    }

    pub fn texts(&self) -> BlockTexts<'p> {
        self.texts_of(|_| true)
    }

    /// `is_wanted` gets `None` for a block that declares no symbol.
    pub fn texts_of(&self, is_wanted: impl Fn(Option<&Symbol>) -> bool) -> BlockTexts<'p> {
        let mut texts = BlockTexts::default();
        let headings = self.headings();
        for Piece { file, block, span, symbol, .. } in
            self.pieces().into_iter().filter(|it| is_wanted(it.symbol.as_ref()))
        {
            let new = symbol.as_ref().and_then(|symbol| self.names.get(symbol)).cloned();
            match (file.format, &symbol) {
                (Format::Hcl, Some(Symbol::Local(_))) => {
                    texts.locals.push(self.text(file, syntax::with_comments(&file.source, span)));
                }
                (Format::Hcl, _) => {
                    let heading = headings.get(&(file.source.path.as_path(), span)).map_or("", |(_, text)| text);
                    texts
                        .blocks
                        .push(format!("{heading}{}", self.text(file, syntax::with_comments(&file.source, span))));
                    let name = file.source.path.file_name().and_then(|name| FileName::parse(name.to_str()?));
                    texts.stems.push(name.map_or("main", |name| name.stem));
                }
                (Format::Json, Some(Symbol::Local(name))) => {
                    let value = self.module().local(name).map(|value| self.expression(value));
                    texts.locals.extend(new.zip(value).map(|(new, value)| format!("{} = {value}", new.name())));
                }
                (Format::Json, _) => {
                    let mut path: Vec<String> =
                        [&block.kind].into_iter().chain(&block.labels).map(|it| it.to_string()).collect();
                    if let Some((last, new)) = path.last_mut().zip(new) {
                        *last = if let Symbol::Provider(it) = &new { &it.name } else { new.name() }.to_owned();
                    }
                    texts.json.push((file, path, self.text(file, block.braces)));
                }
            }
        }
        texts
    }

    /// Takes what moves out of its files, and makes the edits to what stays.
    pub fn leave(&mut self, draft: &mut Draft<'_>, step: StepId) {
        let mut locals = Vec::new();
        let headings = self.headings();
        for piece in self.pieces() {
            self.forget(piece.file, piece.span);
            if let Some((heading, _)) = headings.get(&(piece.file.source.path.as_path(), piece.span)) {
                draft.remove_block(step, piece.file, *heading);
            }
            match piece.symbol {
                Some(Symbol::Local(name)) => locals.push(name),
                _ => draft.remove_block(step, piece.file, piece.span),
            }
        }
        draft.remove_locals(step, self.node.folder_id(), &locals);
        for (file, edits) in std::mem::take(&mut self.edits).into_values() {
            draft.edit(step, file, edits.into_values());
        }
    }

    /// The first of its blocks in the files.
    pub fn first_block(&self) -> Option<(&'p Arc<ConfigFile>, &'p Block)> {
        let mut blocks = self.pieces().into_iter().filter(|piece| !matches!(piece.symbol, Some(Symbol::Local(_))));
        blocks.next().map(|piece| (piece.file, piece.block))
    }
}

impl BlockTexts<'_> {
    /// Writes each HCL block to the file of `folder` that has the name of its old one. The locals go before the first.
    pub fn write_to_namesakes(&self, draft: &mut Draft<'_>, step: StepId, folder: FolderId) {
        let mut files: BTreeMap<&str, BlockTexts<'_>> = BTreeMap::new();
        for (block, stem) in self.blocks.iter().zip(&self.stems) {
            files.entry(stem).or_default().blocks.push(block.clone());
        }
        if !self.locals.is_empty() {
            files.entry(self.stems.first().unwrap_or(&"main")).or_default().locals.clone_from(&self.locals);
        }
        for (stem, texts) in files {
            draft.append_to(step, folder, stem, &texts.text());
        }
    }

    /// All that is HCL, the locals first.
    pub fn text(&self) -> String {
        let locals = (!self.locals.is_empty()).then(|| format!("locals {{\n{}\n}}", self.locals.join("\n")));
        locals.iter().chain(&self.blocks).map(String::as_str).collect::<Vec<_>>().join("\n\n")
    }

    pub fn write_json(&self, draft: &mut Draft<'_>, step: StepId, folder: FolderId) {
        for (near, path, body) in &self.json {
            draft.add_json(step, folder, near, &path.iter().map(String::as_str).collect::<Vec<_>>(), body.clone());
        }
    }
}

/// Whether `file` declares `symbol` or refers to it.
fn names(file: &Arc<ConfigFile>, symbol: &Symbol) -> bool {
    references::declarations(file).iter().any(|(declared, _)| declared == symbol)
        || references::in_file(file).iter().any(|found| found.symbol == *symbol)
}

fn line_of_local<'p>(block: &'p Declared, symbol: &Symbol) -> Option<&'p syntax::Attribute> {
    let Symbol::Local(name) = symbol else { return None };
    block.body.attribute(name)
}

/// The `source` by which a call in `from` names the module in `dir`.
pub fn local_source(dir: &Path, from: &Path) -> String {
    match relative(dir, from).as_str() {
        path @ ("." | "..") => format!("{path}/"),
        path if path.starts_with("../") => path.to_owned(),
        path => format!("./{path}"),
    }
}
