//! Puts a `for_each`, and pieces of expressions, into HCL or JSON.

use crate::config::{ConfigFile, Declared, Format};
use crate::edit::Edit;
use crate::rewrite::draft::hcl::{self, Position};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::{escaped_for, value_for};
use crate::source::Span;

/// It goes first in a resource, and after the `source` and `version` of a call.
pub fn add_for_each(draft: &mut Draft<'_>, step: StepId, block: &Declared, collection: &str) {
    let file = &block.file;
    if file.format == Format::Json {
        return draft.set_json(step, file, block.braces, &["for_each"], hcl::json_value(collection));
    }
    let argument = format!("for_each = {collection}");
    let is_source = |name: &str| block.kind == "module" && matches!(name, "source" | "version");
    let leading = block.body.attributes.iter().take_while(|it| is_source(&it.name)).last();
    let has_lines = file.source[block.braces].contains('\n');
    let (Some(last), true) = (leading, has_lines) else {
        return draft.edit(step, file, hcl::add_items(&file.source, block.braces, Position::First, &(argument + "\n")));
    };
    let next_line = file.source.text[file.source.line_end(last.value.span.end())..].lines().next().unwrap_or_default();
    let above = if collection.contains('\n') { "\n" } else { "" };
    let below = if matches!(next_line.trim(), "" | "}") { "" } else { "\n" };
    draft.edit(step, file, [hcl::add_after_item(&file.source, last.span(), &format!("{above}{argument}{below}"))]);
}

/// Replaces a part of an expression, which in JSON is inside a string.
pub fn piece(file: &ConfigFile, span: Span, text: &str) -> Edit {
    Edit::replace(span, escaped_for(file.format, text))
}

/// Replaces a whole value.
pub fn value(file: &ConfigFile, span: Span, text: &str) -> Edit {
    Edit::replace(span, value_for(file.format, text))
}
