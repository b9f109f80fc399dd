//! Arguments and meta-arguments that a block gains or loses, in HCL and in JSON.

use std::sync::Arc;

use super::hcl::{self, Position};
use super::{Draft, StepId};
use crate::addr::{Mode, ProviderRef, Target};
use crate::config::{Call, ConfigFile, Declared, Format, Merged};
use crate::edit::Edit;
use crate::rewrite::expression;
use crate::source::Span;
use crate::syntax::{self, ExprKind, quote};

impl Draft<'_> {
    /// Gives `call` more arguments, after its last one, and so above a `providers` or a `depends_on` that ends it.
    pub fn add_arguments(&mut self, step: StepId, call: &Call, arguments: &[(String, String)]) {
        let block = call.block.base();
        if block.file.format == Format::Json {
            for (name, value) in arguments {
                self.set_json(step, &block.file, block.braces, &[name], hcl::json_value(value));
            }
            return;
        }
        if arguments.is_empty() {
            return;
        }
        let source = &block.file.source;
        let lines = arguments.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join("\n");
        let edits = match block.body.attributes.iter().rfind(|argument| Call::is_input(&argument.name)) {
            Some(last) => vec![hcl::add_after_item(source, last.span(), &lines)],
            None => hcl::add_items(source, block.braces, Position::Last, &format!("\n{lines}")),
        };
        self.edit(step, &block.file, edits);
    }

    /// Removes arguments. Their comments stay, since nothing shows that a comment is about one argument alone.
    pub fn remove_uncommented(&mut self, step: StepId, file: &Arc<ConfigFile>, mut spans: Vec<Span>) {
        if file.format == Format::Json {
            return spans.into_iter().for_each(|span| self.remove_item(step, file, span));
        }
        let source = &file.source;
        spans.sort();
        // Neighbours go as one, so that no blank line is left over between them.
        for run in spans.chunk_by(|a, b| source.text[a.end()..b.start()].trim().is_empty()) {
            let span = run[0].to(run[run.len() - 1]);
            let comment = source.text[span.end()..syntax::comment_after(source, span.end())].trim_start();
            if comment.is_empty() {
                self.remove_item(step, file, span);
            } else {
                let end = syntax::comment_after(source, span.end()) - comment.len();
                self.edit(step, file, [Edit::delete(Span::new(span.start(), end))]);
            }
        }
    }

    /// Gives the argument `name` a string as its value. A new one goes last.
    pub fn set_string(&mut self, step: StepId, block: &Merged, name: &str, value: &str) {
        let (base, value) = (block.base(), quote(value));
        match block.value(name) {
            Some(old) => self.edit(step, old.file, [Edit::replace(old.expr.span, value)]),
            None if base.file.format == Format::Json => self.set_json(step, &base.file, base.braces, &[name], value),
            None => {
                let line = format!("{name} = {value}");
                self.edit(step, &base.file, hcl::add_items(&base.file.source, base.braces, Position::Last, &line));
            }
        }
    }

    /// It goes first in a resource, and after the `source` and `version` of a call.
    pub fn add_for_each(&mut self, step: StepId, block: &Declared, collection: &str) {
        let file = &block.file;
        if file.format == Format::Json {
            return self.set_json(step, file, block.braces, &["for_each"], hcl::json_value(collection));
        }
        let argument = format!("for_each = {collection}");
        let is_source = |name: &str| block.kind == "module" && matches!(name, "source" | "version");
        let leading = block.body.attributes.iter().take_while(|it| is_source(&it.name)).last();
        let Some(last) = leading.filter(|_| file.source[block.braces].contains('\n')) else {
            return self.edit(
                step,
                file,
                hcl::add_items(&file.source, block.braces, Position::First, &(argument + "\n")),
            );
        };
        let next_line =
            file.source.text[file.source.line_end(last.value.span.end())..].lines().next().unwrap_or_default();
        let above = if collection.contains('\n') { "\n" } else { "" };
        let below = if matches!(next_line.trim(), "" | "}") { "" } else { "\n" };
        self.edit(step, file, [hcl::add_after_item(&file.source, last.span(), &format!("{above}{argument}{below}"))]);
    }

    pub fn set_provider(&mut self, step: StepId, target: Target, block: &Declared, reference: &ProviderRef) {
        let value = address(target, block, &reference.to_string());
        let implied = Mode::of_keyword(&block.kind).and(block.label(0).split('_').next());
        let is_implied = reference.is_default() && implied == Some(&reference.name);
        let file = &block.file;
        match block.body.attribute("provider") {
            Some(argument) if is_implied => self.remove_item(step, file, argument.span()),
            Some(argument) => self.edit(step, file, [Edit::replace(argument.value.span, value)]),
            None if is_implied => {}
            None if file.format == Format::Json => self.set_json(step, file, block.braces, &["provider"], value),
            None => {
                let edits =
                    hcl::add_items(&file.source, block.braces, Position::First, &format!("provider = {value}\n"));
                self.edit(step, file, edits);
            }
        }
    }

    /// Adds those of `entries` that its `depends_on` lacks.
    pub fn add_dependencies(&mut self, step: StepId, target: Target, block: &Declared, entries: &[String]) {
        let file = &block.file;
        let list = block.body.value("depends_on").filter(|list| matches!(list.kind, ExprKind::Tuple(_)));
        let present = list.map(|list| list.children()).unwrap_or_default();
        let is_new = |entry: &&String| {
            present.iter().all(|(other, _)| other.as_str() != Some(entry) && expression::printed(other) != **entry)
        };
        let entries: Vec<String> = entries.iter().filter(is_new).map(|entry| address(target, block, entry)).collect();
        let last = present.last().map(|(last, _)| last.span);
        match (list, file.format) {
            _ if entries.is_empty() => {}
            (Some(list), Format::Hcl) => {
                self.edit(step, file, [hcl::add_elements(&file.source, list.span, last, &entries)])
            }
            (Some(list), Format::Json) => {
                for entry in entries {
                    self.set_json(step, file, list.span, &[], entry);
                }
            }
            (None, Format::Hcl) => {
                let line = format!("\ndepends_on = {}", list_of(&entries));
                self.edit(step, file, hcl::add_items(&file.source, block.braces, Position::Last, &line));
            }
            (None, Format::Json) => {
                self.set_json(step, file, block.braces, &["depends_on"], format!("[{}]", entries.join(", ")))
            }
        }
    }
}

/// The edits that give a `provider` block this alias, for one that no draft edits.
pub fn set_alias(block: &Declared, alias: &str) -> Vec<Edit> {
    let alias = quote(alias);
    match (block.body.value("alias"), block.file.format) {
        (Some(written), _) => vec![Edit::replace(written.span, alias)],
        (None, Format::Hcl) => {
            hcl::add_items(&block.file.source, block.braces, Position::First, &format!("alias = {alias}"))
        }
        (None, Format::Json) => {
            let comma = if block.body.attributes.is_empty() && block.body.blocks.is_empty() { "" } else { ", " };
            vec![Edit::insert(block.braces.start() + 1, format!("\"alias\": {alias}{comma}"))]
        }
    }
}

/// 0.11 has addresses in quotes, as JSON does.
fn address(target: Target, block: &Declared, text: &str) -> String {
    expression::quoted_for(if target.has_expressions() { block.file.format } else { Format::Json }, text)
}

fn list_of(entries: &[String]) -> String {
    if entries.len() > 2 { format!("[\n{},\n]", entries.join(",\n")) } else { format!("[{}]", entries.join(", ")) }
}
