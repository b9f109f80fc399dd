//! A blocker, a warning or a note, with the lines that it is about.

use std::collections::BTreeMap;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::mask::Mask;
use super::style::{BOLD, DIM, printable, printable_lines};
use crate::diagnostic::{Code, Diagnostic, Severity, Trait, list};
use crate::model::Paths;
use crate::source::{Span, stray_byte};

/// With more messages of one kind than this, the first stands for all, unless each needs a decision of its own.
const UNFOLDED: usize = 3;
/// A line with more bytes than this around the place is a program's, such as minified JSON, and is not shown.
const MAX_AROUND: usize = 2000;

/// Notes, then warnings, then blockers: what needs a person comes last, where it is seen.
pub(super) fn render_all(all: &[Diagnostic], paths: &Paths, mask: &Mask, out: &mut dyn Write) -> io::Result<()> {
    let is_routine = |message: &&Diagnostic| message.severity == Severity::Note || message.has(Trait::Routine);
    for level in all.chunk_by(|a, b| a.severity == b.severity).rev() {
        let mut routine: BTreeMap<Code, Vec<&Diagnostic>> = BTreeMap::new();
        for message in level.iter().filter(is_routine) {
            routine.entry(message.code).or_default().push(message);
        }
        routine.retain(|_, kind| kind.len() > UNFOLDED);
        for message in level {
            match routine.get(&message.code).and_then(|kind| kind.split_first()) {
                None => writeln!(out, "{}", render(message, paths, mask))?,
                Some((first, others)) if std::ptr::eq(*first, message) => {
                    let places = list(others.iter().filter_map(|other| place(other, paths)));
                    let more = format!("And {} more like it, which `--format json` lists: {places}", others.len());
                    writeln!(out, "{}  {DIM}{}{DIM:#}\n", render(message, paths, mask), printable(&more))?;
                }
                Some(_) => {}
            }
        }
    }
    Ok(())
}

/// `file:line`, or the path that a message is about.
pub(super) fn place(diagnostic: &Diagnostic, paths: &Paths) -> Option<String> {
    let line =
        diagnostic.location().map(|location| format!("{}:{}", paths.show(&location.source.path), location.line()));
    line.or_else(|| diagnostic.path.as_ref().map(|path| paths.show(path)))
}

pub(super) fn render(diagnostic: &Diagnostic, paths: &Paths, mask: &Mask) -> String {
    let safe = |text: &str| printable_lines(&mask.apply(text)).into_owned();
    let show = |path: &std::path::Path| printable(&paths.show(path)).into_owned();
    let id = diagnostic.code.id();
    let summary = safe(&diagnostic.summary);
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Blocker => Level::ERROR.with_name("blocked"),
        Severity::Warning => Level::WARNING,
        Severity::Note if diagnostic.has(Trait::ForCopying) => {
            return format!(
                "{BOLD}Upgrade note:{BOLD:#} {summary}.\n\n{}\n\n{}\n",
                safe(&diagnostic.why),
                safe(&diagnostic.next)
            );
        }
        Severity::Note => {
            return format!(
                "{BOLD}note[{id}]:{BOLD:#} {summary}\n  {DIM}{}{DIM:#}\n",
                safe([diagnostic.why.as_str(), &diagnostic.next].join(" ").trim())
            );
        }
    };
    let mut group = Group::with_title(level.primary_title(summary).id(id));
    for (position, (location, label)) in diagnostic.labels.iter().enumerate() {
        let source = &location.source;
        let span = location.span;
        let lines = Span::new(source.line_start(span.start()), source.line_end(span.end().max(span.start())));
        // In UTF-16 no secret would be found, to be masked.
        if source.text.is_empty()
            || lines.range().len() - span.range().len() > MAX_AROUND
            || source[lines].contains('\0')
        {
            group = group.element(Origin::path(show(&source.path)).line(location.line()));
            continue;
        }
        let kind = if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let annotation = kind
            .span(span.start() - lines.start()..span.end() - lines.start())
            .label((!label.is_empty()).then(|| safe(label)));
        let snippet = Snippet::source(snippet_text(&mask.apply(&source[lines])))
            .line_start(location.line())
            .path(show(&source.path));
        group = group.element(snippet.fold(false).annotation(annotation));
    }
    if diagnostic.labels.is_empty()
        && let Some(path) = &diagnostic.path
    {
        group = group.element(Origin::path(show(path)));
    }
    if !diagnostic.also.is_empty() {
        let places = diagnostic.also.iter().map(|at| format!("{}:{}", show(&at.source.path), at.line()));
        group = group.element(Level::NOTE.with_name("also").message(list(places)));
    }
    for (name, text) in
        [("why", &diagnostic.why), ("next", &diagnostic.next)].into_iter().filter(|(_, text)| !text.is_empty())
    {
        group = group.element(Level::HELP.with_name(name).message(safe(text)));
    }
    Renderer::styled().render(&[group]) + "\n"
}

/// The renderer replaces the controls of ASCII by itself. The others get a stand-in of their length, to keep the spans.
fn snippet_text(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match (character, stray_byte(character)) {
            (_, Some(byte)) => shown += &format!("\\x{byte:02X}"),
            ('\u{80}'..='\u{9f}', _) => shown.push('\u{bf}'),
            _ => shown.push(character),
        }
    }
    shown
}
