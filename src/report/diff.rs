//! A step's edits as lines of a diff. Only the text around the edits is compared, so large files cost no more.

use similar::{ChangeTag, TextDiff};

use crate::edit::{self, Edit};
use crate::rewrite::FileEdit;
use crate::source::{Source, Span};

const CONTEXT: usize = 2;

pub struct Hunk {
    /// In the text before the step.
    pub line: usize,
    pub lines: Vec<(ChangeTag, String)>,
}

pub fn hunks(file: &FileEdit) -> Vec<Hunk> {
    let empty = Source::new("", "");
    let source = file.base.as_ref().unwrap_or(&empty);
    let mut edits: Vec<&Edit> = file.edits.iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let mut windows: Vec<(Span, Vec<&Edit>)> = Vec::new();
    for edit in edits {
        let start = (0..CONTEXT).fold(source.line_start(edit.span.start()), |start, _| {
            if start > 3 { source.line_start(start - 1) } else { start }
        });
        let end = (0..=CONTEXT).fold(edit.span.end(), |end, _| source.line_end(end));
        match windows.last_mut() {
            Some((window, edits)) if start <= window.end() => {
                *window = Span::new(window.start(), end.max(window.end()));
                edits.push(edit);
            }
            _ => windows.push((Span::new(start, end), vec![edit])),
        }
    }
    let mut hunks = Vec::new();
    for (window, edits) in windows {
        let after = edit::splice(&source.text, window, edits).unwrap_or_default();
        let (old, new): (Vec<&str>, Vec<&str>) = (source[window].lines().collect(), after.lines().collect());
        let (diff, first) = (TextDiff::from_slices(&old, &new), source.position(window.start()).0);
        for group in diff.grouped_ops(CONTEXT) {
            let lines = group
                .iter()
                .flat_map(|op| diff.iter_changes(op))
                .map(|change| (change.tag(), change.value().to_owned()));
            hunks.push(Hunk {
                line: first + group.first().map_or(0, |op| op.old_range().start),
                lines: lines.collect(),
            });
        }
    }
    hunks
}
