//! `config`: a block or a list of one on 0.11, and a map from 0.12 on.

use super::between;
use crate::config::{ConfigFile, Format};
use crate::edit::Edit;
use crate::source::Span;
use crate::syntax::{Block, ExprKind, TokenKind};

/// The text of each top-level block that holds a `terraform_remote_state`.
fn texts(file: &ConfigFile) -> impl Iterator<Item = &str> {
    file.resources.iter().filter(|resource| resource.addr.is_remote_state()).map(|resource| {
        let block = file.outline.iter().find(|block| block.contains(resource.header));
        block.map_or(file.source.text.as_str(), |block| &file.source[*block])
    })
}

/// For each `name` in `text`: whether it is assigned to, and the first character of what follows.
fn openings<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = (bool, char)> {
    text.split(name).skip(1).filter_map(|rest| {
        let rest = rest.strip_prefix('"').unwrap_or(rest).trim_start();
        let value = rest.strip_prefix(['=', ':']);
        Some((value.is_some(), value.unwrap_or(rest).trim_start().chars().next()?))
    })
}

pub(super) fn may_be_legacy(file: &ConfigFile) -> bool {
    texts(file).any(|text| {
        let mut maps = openings(text, "config").chain(openings(text, "defaults"));
        maps.any(|opening| matches!(opening, (false, '{') | (true, '[') | (_, '#' | '/')))
            || openings(text, "workspaces").any(|opening| opening == (false, '{'))
            || openings(text, "environment").any(|(is_assigned, _)| is_assigned)
    })
}

pub(super) fn may_be_computed(file: &ConfigFile) -> bool {
    texts(file).any(|text| openings(text, "config").any(|opening| opening == (true, '"')))
}

/// 0.11 takes a computed map only as the one element of a list.
pub(super) fn bracket(file: &ConfigFile, block: &Block, edits: &mut Vec<Edit>) {
    let Some(config) = block.body.value("config") else { return };
    let is_list = config.unwrapped().as_call("list").is_some();
    if matches!(config.kind, ExprKind::Template(_)) && !is_list && file.source[config.span].starts_with('"') {
        edits.extend([Edit::insert(config.span.start(), "["), Edit::insert(config.span.end(), "]")]);
    }
}

pub(super) fn modernize(file: &ConfigFile, block: &Block, edits: &mut Vec<Edit>) {
    for name in ["config", "defaults"] {
        if let ([only], Format::Hcl) = (&block.body.blocks_of(name).collect::<Vec<_>>()[..], file.format) {
            as_map(file, only, edits);
        }
        let Some(list) = block.body.value(name) else { continue };
        let ExprKind::Tuple(items) = &list.kind else { continue };
        let [item] = &items[..] else { continue };
        let gaps = [Span::new(list.span.start(), item.span.start()), Span::new(item.span.end(), list.span.end())];
        if gaps.iter().all(|gap| between(file, *gap, TokenKind::Comment).is_none()) {
            edits.extend(gaps.map(Edit::delete));
            continue;
        }
        // Parentheses keep the comments where they are.
        edits.push(Edit::replace(Span::new(list.span.start(), list.span.start() + 1), "("));
        edits.extend(between(file, gaps[1], TokenKind::Comma).map(Edit::delete));
        edits.push(Edit::replace(Span::new(list.span.end() - 1, list.span.end()), ")"));
    }
    if let Some(old) = block.body.attribute("environment")
        && block.body.value("workspace").is_none()
    {
        edits.push(Edit::replace(old.name_span, file.source[old.name_span].replace("environment", "workspace")));
    }
}

fn as_map(file: &ConfigFile, block: &Block, edits: &mut Vec<Edit>) {
    if !block.labels.is_empty() {
        return;
    }
    let start = block.braces.start();
    edits.push(Edit::insert(start, if file.source.text[..start].ends_with([' ', '\t']) { "= " } else { " = " }));
    for pair in block.body.attributes.windows(2) {
        let gap = Span::new(pair[0].value.span.end(), pair[1].name_span.start());
        if file.source[gap].trim_matches([' ', '\t']).is_empty() {
            edits.push(Edit::insert(gap.start(), ","));
        }
    }
    for inner in &block.body.blocks {
        as_map(file, inner, edits);
    }
}
