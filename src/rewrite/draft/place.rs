//! Where new top-level blocks go.

use std::path::Path;
use std::sync::Arc;

use super::hcl::{self, Style};
use super::{Draft, StepId};
use crate::config::{ConfigFile, Declared, Entry, Format};
use crate::edit::{self, Edit};
use crate::model::FolderId;
use crate::rewrite::names;
use crate::source::Span;
use crate::syntax::{self, json_edit};

impl<'p> Draft<'p> {
    /// Whether new text may go into a file: it is always read, it is the user's, and only `folder` has it.
    pub fn is_own(&self, folder: FolderId, file: &Arc<ConfigFile>) -> bool {
        let (project, path) = (self.project, &file.source.path);
        let entry = project.folder(folder).module.entries.iter().find(|entry| Arc::ptr_eq(&entry.file, file));
        entry.is_some_and(|entry| !entry.is_override())
            && file.generator.is_none()
            && !project.is_shared(&file.source, folder)
            && !(project.is_ignored)(path)
    }

    /// Whether new blocks, which are written in HCL, can go into this file of `folder`.
    pub fn takes_blocks(&self, folder: FolderId, file: &Arc<ConfigFile>) -> bool {
        file.format == Format::Hcl && self.is_own(folder, file)
    }

    /// The first of `folder`'s own files that `is_wanted` picks.
    pub fn own_file(
        &self,
        folder: FolderId,
        format: Format,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> Option<&'p Arc<ConfigFile>> {
        let entries = self
            .project
            .folder(folder)
            .module
            .entries
            .iter()
            .filter(|entry| entry.file.format == format && is_wanted(entry));
        entries.map(|entry| &entry.file).find(|file| self.is_own(folder, file))
    }

    pub fn add_after(&mut self, step: StepId, file: &Arc<ConfigFile>, block: Span, text: &str) {
        let offset = hcl::end_of_line(&file.source, syntax::comment_after(&file.source, block.end()));
        self.insert_blocks(step, file, offset, format!("\n\n{text}"));
    }

    pub fn add_before(&mut self, step: StepId, file: &Arc<ConfigFile>, block: Span, text: &str) {
        let offset = syntax::comments_above(&file.source, block.start());
        self.insert_blocks(step, file, offset, format!("{text}\n\n"));
    }

    fn insert_blocks(&mut self, step: StepId, file: &Arc<ConfigFile>, offset: usize, text: String) {
        let draft = self.file(file);
        draft.rough.push(draft.edits.len());
        draft.edits.push((step, Edit::insert(offset, text)));
    }

    /// Leaves only the arguments `kept` of a block. In HCL it is written anew as `text`, and the two steps each show
    /// their half.
    pub fn reduce_block(&mut self, (removes, adds): (StepId, StepId), block: &Declared, kept: &[&str], text: &str) {
        let file = &block.file;
        if file.format == Format::Json {
            let others = block.body.attributes.iter().filter(|it| !kept.contains(&it.name.as_str()));
            for item in others.map(|it| it.span()).chain(block.body.blocks.iter().map(|nested| nested.span)) {
                self.remove_item(removes, file, item);
            }
            return;
        }
        let whole = syntax::with_comments(&file.source, block.span);
        self.edit(removes, file, [Edit::delete(whole)]);
        self.insert_blocks(adds, file, whole.end(), text.to_owned());
    }

    /// Puts copies of a block with one label in its place, each with its label and its edits. In HCL, `above` goes first.
    /// Edits that overlap leave nothing of a copy, and the proof then misses it.
    pub fn replace_by_copies(
        &mut self,
        step: StepId,
        block: &Declared,
        copies: Vec<(&str, Vec<Edit>)>,
        above: Option<String>,
    ) {
        let (file, source) = (&block.file, &block.file.source);
        if file.format == Format::Json {
            self.remove_block(step, file, block.span);
            for (label, edits) in copies {
                let body = edit::splice(&source.text, block.braces, &edits).unwrap_or_default();
                self.set_json(step, file, Span::default(), &[&block.kind, label], body);
            }
            return;
        }
        let mut texts = Vec::from_iter(above);
        for (label, mut edits) in copies {
            edits.push(hcl::relabel(block, label));
            texts.push(edit::splice(&source.text, block.span, &edits).unwrap_or_default());
        }
        self.edit(step, file, [Edit::replace(block.span, Style::of(source).blocks(&texts.join("\n\n")))]);
    }

    /// In JSON, blocks share the key that names their type, so a block that gets other labels moves to another key.
    pub fn move_json_block(&mut self, step: StepId, block: &Declared, labels: [&str; 2], comment: Option<&str>) {
        let mut body = block.file.source[block.braces].to_owned();
        if let Some(comment) = comment {
            // A second comment makes an array with the first.
            let member = (Span::default(), vec!["//".to_owned()], serde_json::json!(comment).to_string());
            body = edit::apply(&body, &json_edit::change(&body, &[], &[member])).unwrap_or(body);
        }
        self.remove_item(step, &block.file, block.span);
        self.set_json(step, &block.file, Span::default(), &[&block.kind, labels[0], labels[1]], body);
    }

    /// After the file's last block that stays.
    pub fn append(&mut self, step: StepId, file: &Arc<ConfigFile>, text: &str) {
        let removed = &self.file(file).removed;
        if let Some(last) = file.outline.iter().rfind(|block| removed.iter().all(|(_, gone)| gone != *block)) {
            return self.add_after(step, file, *last, text);
        }
        let end = file.source.text.len();
        let kept = hcl::remove_blocks(&file.source, removed).first().map_or(end, |(_, edit)| edit.span.start());
        let above = file.source.text[..kept].trim_start_matches('\u{feff}');
        let is_first = above.trim().is_empty() && self.file(file).edits.is_empty();
        let gap = if is_first {
            ""
        } else if above.ends_with('\n') || above.is_empty() {
            "\n"
        } else {
            "\n\n"
        };
        self.insert_blocks(step, file, end, format!("{gap}{text}\n"));
    }

    /// Text that is laid out already, to the end of `file`, or to a new file at `path`.
    pub fn append_verbatim(
        &mut self,
        step: StepId,
        path: &Path,
        file: Option<&Arc<ConfigFile>>,
        text: &str,
        newline: &str,
    ) {
        let Some(file) = file else {
            self.files.entry(path.into()).or_default().edits.push((step, Edit::insert(0, format!("{text}{newline}"))));
            return;
        };
        let old = &file.source.text;
        let end = old.trim_end().len();
        let gap = if old.trim_start_matches('\u{feff}').trim().is_empty() { String::new() } else { newline.repeat(2) };
        self.edit(step, file, [Edit::replace(Span::new(end, old.len()), format!("{gap}{text}{newline}"))]);
    }

    /// To the file `STEM.tf` of `folder`, which is created if need be.
    pub fn append_to(&mut self, step: StepId, folder: FolderId, stem: &str, text: &str) {
        let is_named =
            |entry: &Entry| crate::config::FileName::parse(&entry.name).is_some_and(|name| name.stem == stem);
        match self.own_file(folder, Format::Hcl, is_named) {
            Some(file) => self.append(step, file, text),
            None => self.append_to_new(step, folder, &self.free_name(folder, stem, Format::Hcl), text),
        }
    }

    /// The file that has most of `folder`'s blocks of one kind. Among equals, or with none, it is `STEM.tf`.
    pub fn keeper_of(&self, folder: FolderId, kind: &str, stem: &str) -> Option<&'p Arc<ConfigFile>> {
        let rank = |entry: &Entry| {
            let blocks = entry.file.blocks().iter().filter(|block| block.kind == kind).count();
            (blocks, crate::config::FileName::parse(&entry.name).is_some_and(|name| name.stem == stem))
        };
        let mut entries: Vec<&'p Entry> = self.project.folder(folder).module.entries.iter().collect();
        entries.retain(|entry| entry.file.format == Format::Hcl && rank(entry) > (0, false));
        entries.sort_by_cached_key(|entry| std::cmp::Reverse(rank(entry)));
        entries.into_iter().map(|entry| &entry.file).find(|file| self.is_own(folder, file))
    }

    /// Where `folder` keeps its `variable` or `output` blocks.
    pub fn append_with_kind(&mut self, step: StepId, folder: FolderId, kind: &str, text: &str) {
        let stem = format!("{kind}s");
        let Some(file) = self.keeper_of(folder, kind, &stem) else { return self.append_to(step, folder, &stem, text) };
        let removed = &self.file(file).removed;
        let stays = |span: Span| removed.iter().all(|(_, gone)| *gone != span);
        match file.blocks().iter().rfind(|block| block.kind == kind && stays(block.span)) {
            Some(last) => self.add_after(step, file, last.span, text),
            None => self.append(step, file, text),
        }
    }

    /// To a file that `folder` does not have yet, in the style of those it has.
    pub fn append_to_new(&mut self, step: StepId, folder: FolderId, name: &str, text: &str) {
        let module = &self.project.folder(folder).module;
        let callers = self.project.instances(folder).filter_map(|node| node.caller());
        let style = module
            .files()
            .chain(callers.map(|(_, call)| &call.block.base().file))
            .find(|file| file.format == Format::Hcl)
            .map(|file| Style::of(&file.source))
            .unwrap_or_default();
        let edits = &mut self.files.entry(module.dir.join(name).into()).or_default().edits;
        let gap = if edits.is_empty() { "" } else { "\n" };
        edits.push((step, Edit::insert(0, style.blocks(&format!("{gap}{text}\n")))));
    }

    /// Adds a top-level block to one of `folder`'s JSON files, which is `near` if that may take it.
    pub fn add_json(&mut self, step: StepId, folder: FolderId, near: &Arc<ConfigFile>, path: &[&str], value: String) {
        let near = self.own_file(folder, Format::Json, |entry| Arc::ptr_eq(&entry.file, near));
        if let Some(file) = near.or_else(|| self.own_file(folder, Format::Json, |_| true)) {
            return self.set_json(step, file, Span::default(), path, value);
        }
        let file =
            self.project.folder(folder).module.dir.join(self.free_name(folder, &format!("{}s", path[0]), Format::Json));
        let addition = (Span::default(), path.iter().map(|key| (*key).to_owned()).collect(), value);
        self.files.entry(file.into()).or_default().json.push((step, addition));
    }

    /// A name that no file has, that none would hide or be hidden by, and that git does not ignore if that can be had.
    fn free_name(&self, folder: FolderId, stem: &str, format: Format) -> String {
        let (project, folder) = (self.project, self.project.folder(folder));
        let suffix = if format == Format::Json { ".json" } else { "" };
        let is_tofu =
            folder.module.entries.iter().all(|entry| entry.name.contains(".tofu")) && !folder.module.entries.is_empty();
        let file_name = |stem: &str| format!("{stem}.{}{suffix}", if is_tofu { "tofu" } else { "tf" });
        let is_unused =
            |stem: &str| !folder.has(&format!("{stem}.tf{suffix}")) && !folder.has(&format!("{stem}.tofu{suffix}"));
        let is_ignored = |stem: &str| (project.is_ignored)(&folder.module.dir.join(file_name(stem)));
        let wishes = [stem.to_owned(), format!("{stem}_lifted")];
        let first = names::first_free(&wishes, is_unused);
        let second = names::first_free(&wishes, |stem| stem != first && is_unused(stem));
        file_name(if is_ignored(&first) && !is_ignored(&second) { &second } else { &first })
    }

    /// A file of `folder` that this draft leaves without a block.
    pub(super) fn emptied(&self, folder: FolderId) -> Option<&'p Arc<ConfigFile>> {
        self.own_file(folder, Format::Hcl, |entry| {
            self.files.get(entry.file.source.path.as_os_str()).is_some_and(|draft| draft.loses_every_block())
        })
    }
}
