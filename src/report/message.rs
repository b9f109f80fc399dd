//! A blocker, a warning or a note, with the lines that it is about.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::mask::Mask;
use super::style::{BOLD, DIM};
use crate::diagnostic::{Diagnostic, Severity};
use crate::providers::Paths;
use crate::source::Span;

pub(super) fn render(diagnostic: &Diagnostic, paths: &Paths, mask: &Mask) -> String {
    let (id, summary) = (diagnostic.code.id(), mask.apply(&diagnostic.summary));
    let level = match diagnostic.code.severity() {
        Severity::Blocker => Level::ERROR.with_name("blocked"),
        Severity::Warning => Level::WARNING,
        Severity::Note => {
            return format!(
                "{BOLD}note[{id}]:{BOLD:#} {summary}\n  {DIM}{}{DIM:#}\n",
                [diagnostic.why.as_str(), &diagnostic.next].join(" ").trim()
            );
        }
    };
    let mut group = Group::with_title(level.primary_title(summary).id(id));
    for (position, (location, label)) in diagnostic.labels.iter().enumerate() {
        let (source, span) = (&location.source, location.span);
        if source.text.is_empty() {
            group = group.element(Origin::path(paths.show(&source.path)));
            continue;
        }
        let lines = Span::new(source.line_start(span.start()), source.line_end(span.end().max(span.start())));
        let kind = if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let annotation = kind
            .span(span.start() - lines.start()..span.end() - lines.start())
            .label((!label.is_empty()).then_some(label.as_str()));
        let snippet =
            Snippet::source(mask.apply(&source[lines])).line_start(location.line()).path(paths.show(&source.path));
        group = group.element(snippet.fold(false).annotation(annotation));
    }
    if let Some(path) = diagnostic.path.as_ref().filter(|_| diagnostic.labels.is_empty()) {
        group = group.element(Origin::path(paths.show(path)));
    }
    for (name, text) in
        [("why", &diagnostic.why), ("next", &diagnostic.next)].into_iter().filter(|(_, text)| !text.is_empty())
    {
        group = group.element(Level::HELP.with_name(name).message(text.as_str()));
    }
    Renderer::styled().render(&[group]) + "\n"
}
