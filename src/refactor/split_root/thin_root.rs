//! The files of `standalone/`, and the removal from the old root of what only a root may have.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blockers::{cannot_split, would_be_tracked};
use super::{SOURCE, STANDALONE, Split, carry, history};
use crate::addr::{Relocation, Target};
use crate::config::{ConfigFile, Declared, FileName, Format};
use crate::diagnostic::Diagnostic;
use crate::edit::Edit;
use crate::model::Node;
use crate::rewrite::draft::StepId;
use crate::rewrite::draft::hcl::{self, Style};
use crate::rewrite::expression::as_hcl;
use crate::rewrite::expression::{copied, printed};
use crate::rewrite::{Draft, FileEdit};
use crate::source::Span;
use crate::syntax::{self, Block, Expr, quote};

struct Writer<'a, 'p> {
    draft: &'a mut Draft<'p>,
    step: StepId,
    top: Node<'p>,
    call: &'a str,
    /// The blocks of each new file, by its stem.
    files: BTreeMap<String, Vec<String>>,
    blockers: Vec<Diagnostic>,
}

/// Returns what stands in the way.
pub(super) fn write<'p>(draft: &mut Draft<'p>, step: StepId, top: Node<'p>, split: &Split) -> Vec<Diagnostic> {
    let mut writer = Writer { draft, step, top, call: &split.call, files: BTreeMap::new(), blockers: Vec::new() };
    let moves = if top.target().has_moved_blocks() { history::moves(top, &split.call) } else { Vec::new() };
    writer.required_version(&moves);
    writer.settings();
    writer.variables_and_call();
    writer.outputs();
    writer.imports();
    for relocation in &moves {
        writer.add("moved", relocation.block());
    }

    let native = top.module().files().find(|file| file.format == Format::Hcl);
    let style = native.map(|file| Style::of(&file.source)).unwrap_or_default();
    for (stem, blocks) in &writer.files {
        let edits = vec![Edit::insert(0, style.blocks(&(blocks.join("\n\n") + "\n")))];
        let file = FileEdit { path: writer.path(stem), base: None, edits };
        writer.draft.step_mut(step).files.push(file);
    }
    writer.blockers
}

impl<'p> Writer<'_, 'p> {
    fn path(&self, stem: &str) -> std::path::PathBuf {
        let module = self.top.module();
        let is_tofu = module.entries.iter().all(|entry| FileName::parse(&entry.name).is_some_and(|name| name.is_tofu));
        module.dir.join(STANDALONE).join(format!("{stem}.{}", if is_tofu { "tofu" } else { "tf" }))
    }

    fn add(&mut self, stem: &str, block: String) {
        self.files.entry(stem.to_owned()).or_default().push(block);
    }

    /// Adds text that comes from `file`. That of an override file, or of one that git ignores, keeps its file's name.
    fn add_from(&mut self, file: &Arc<ConfigFile>, stem: &str, block: String) {
        let is_ignored = &self.top.project.is_ignored;
        let from = &file.source.path;
        let entry = self.top.module().entries.iter().find(|entry| Arc::ptr_eq(&entry.file, file));
        let name = entry.and_then(|entry| FileName::parse(&entry.name));
        let stem = name.filter(|name| name.is_override() || is_ignored(from)).map_or(stem, |name| name.stem);
        if is_ignored(from) && !is_ignored(&self.path(stem)) {
            self.blockers.push(would_be_tracked(self.top, from, &self.path(stem)));
        }
        self.add(stem, block);
    }

    fn required_version(&mut self, moves: &[Relocation]) {
        let own = self.top.module().required_versions().next();
        let is_too_wide =
            !moves.is_empty() && own.as_ref().is_none_or(|(_, it)| it.admits_release(Target::terraform(1, 0)));
        let constraint = match own.and_then(|(written, _)| written.expr.as_str()) {
            Some(own) if !is_too_wide => own.to_owned(),
            Some(own) if own.contains(',') || !own.trim_start().starts_with('>') => format!("{own}, >= 1.1"),
            Some(_) => ">= 1.1".to_owned(),
            None => return,
        };
        self.add("versions", format!("terraform {{\nrequired_version = {}\n}}", quote(&constraint)));
    }

    /// Takes the backend, and what decrypts its state.
    fn settings(&mut self) {
        let is_for_roots = |block: &&Block| matches!(block.kind.as_str(), "backend" | "cloud" | "encryption");
        for parent in &self.top.module().settings {
            let file = &parent.file;
            let taken: Vec<&Block> = parent.body.blocks.iter().filter(is_for_roots).collect();
            if taken.is_empty() {
                continue;
            }
            for block in &taken {
                self.check_movable(file, block);
            }
            let texts: Vec<String> = taken.iter().map(|block| self.backend(file, block)).collect();
            self.add_from(file, "backend", format!("terraform {{\n{}\n}}", texts.join("\n\n")));
            if parent.body.attributes.is_empty() && taken.len() == parent.body.blocks.len() {
                self.draft.remove_block(self.step, file, parent.span);
                continue;
            }
            for block in taken {
                self.draft.remove_item(self.step, file, file.with_comments(block.span));
            }
        }
    }

    /// A local state outside the folder stays where it is, which is now one level further up.
    fn backend(&mut self, file: &Arc<ConfigFile>, block: &Block) -> String {
        let mut replacements = Vec::new();
        for attribute in &block.body.attributes {
            let (name, Some(path)) = (&attribute.name, attribute.value.as_str()) else { continue };
            let is_file =
                ["file", "credentials", "certificate_path", "config_path"].iter().any(|it| name.ends_with(it));
            let is_near = path.starts_with('.') || path.split('/').next().is_some_and(|it| self.top.folder().has(it));
            if block.label(0) == "local" && carry::leaves_folder(path) {
                replacements.push((attribute.value.span, quote(&format!("../{path}"))));
            } else if is_file && is_near {
                let blocker = cannot_split(self.top, "its backend reads a file by a relative path")
                    .at(file.at(attribute.value.span))
                    .why("The engine would run in standalone/, so it would name another file.");
                self.blockers.push(blocker.next("Give this setting with -backend-config, then plan again."));
            }
        }
        copied(file, block, &replacements, &[])
    }

    /// A block can move if no other folder has it, and it reads nothing but variables.
    fn check_movable(&mut self, file: &Arc<ConfigFile>, block: &Block) {
        if self.top.project.is_shared(&file.source, self.top.folder_id()) {
            let blocker = cannot_split(self.top, format!("its {} block is in a linked file", block.kind))
                .at(file.at(block.header()))
                .why("Taking the block out would take it from every folder that has the file.");
            self.blockers.push(blocker.next("Give this folder a copy of the file, then plan again."));
        }
        let stays_behind = |(name, reference): &(&str, syntax::Reference<'_>)| {
            !matches!(*name, "to" | "provider")
                && !matches!(reference.root, "var" | "each" | "terraform" | "tofu" | "key_provider" | "method")
        };
        if let Some((_, reference)) = block.references().into_iter().find(stays_behind) {
            let blocker = cannot_split(self.top, format!("its {} block reads what stays in the module", block.kind))
                .at(file.at(reference.expr.span))
                .why("Only a root may have this block, and the thin root has only the variables.");
            self.blockers.push(blocker.next("Write the value out or make it a variable, then plan again."));
        }
    }

    fn variables_and_call(&mut self) {
        let mut arguments = String::new();
        for (name, variable) in in_order(&self.top.module().variables) {
            for part in variable.parts() {
                let reads_more = |rule: &&Block| rule.references().iter().any(|(_, read)| !read.is("var", name));
                let behind: Vec<Span> = part.body.blocks.iter().filter(reads_more).map(|rule| rule.span).collect();
                // 0.11 takes a type in quotes, and JSON's own are gone once it is read.
                let needs_quotes = part.file.format == Format::Json && !self.top.target().has_expressions();
                let quoted = match part.body.value("type") {
                    Some(kind) if needs_quotes => Some((kind.span, quote(&print(kind)))),
                    _ => None,
                };
                self.add_from(&part.file, "variables", copied(&part.file, part, quoted.as_slice(), &behind));
            }
            arguments += &format!("\n{name} = {}", hcl::argument(&format!("var.{name}"), self.top.target()));
        }
        let gap = if arguments.is_empty() { "" } else { "\n" };
        self.add("main", format!("module {} {{\nsource = {}{gap}{arguments}\n}}", quote(self.call), quote(SOURCE)));
    }

    /// A root cannot have ephemeral outputs, so those are for the module's other callers.
    fn outputs(&mut self) {
        let outputs = in_order(&self.top.module().outputs);
        for (name, output) in outputs.into_iter().filter(|(_, output)| output.flag("ephemeral") != Some(true)) {
            let base = output.base();
            let comments = Span::new(base.file.with_comments(base.span).start(), base.span.start());
            let description =
                base.body.value("description").map(|text| format!("description = {}\n", as_hcl(base.written(text))));
            let value = hcl::argument(&format!("module.{}.{name}", self.call), self.top.target());
            let sensitive = if output.flag("sensitive") == Some(true) { "sensitive = true\n" } else { "" };
            let (comments, description) = (&base.file.source[comments], description.unwrap_or_default());
            let block = format!("{comments}output {} {{\n{description}value = {value}\n{sensitive}}}", quote(name));
            self.add_from(&base.file, "outputs", block);
        }
    }

    /// An import into a module takes its provider from the resource's block, and may not name one.
    fn imports(&mut self) {
        for (file, block) in self.top.module().blocks_of("import") {
            self.check_movable(file, block);
            let to = block.body.value("to").map(|to| (to.span, format!("module.{}.{}", self.call, print(to))));
            let provider = block.body.attribute("provider").map(|provider| provider.span());
            self.add_from(file, "imports", copied(file, block, to.as_slice(), provider.as_slice()));
            self.draft.remove_block(self.step, file, block.span);
        }
    }
}

/// As the user wrote them, and not by name.
fn in_order<K>(blocks: &BTreeMap<K, crate::config::Merged>) -> Vec<(&K, &crate::config::Merged)> {
    let place = |block: &Declared| (block.file.source.path.clone(), block.span);
    let mut all: Vec<_> = blocks.iter().collect();
    all.sort_by_cached_key(|(_, block)| place(block.base()));
    all
}

fn print(expr: &Expr) -> String {
    printed(expr.unwrapped())
}
