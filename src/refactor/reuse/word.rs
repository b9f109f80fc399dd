//! The word by which two strings differ: `staging` and `prod` in `"staging-db-${count.index}"` and its like.

use super::side::Side;
use crate::rewrite::expression::printed;
use crate::source::Span;
use crate::syntax::{ExprKind, Part};

#[derive(Clone)]
pub struct Word {
    /// Each place where the module's string has it.
    pub spans: Vec<Span>,
    pub theirs: String,
    pub ours: String,
}

impl Word {
    pub fn between(theirs: Side<'_>, ours: Side<'_>) -> Option<Self> {
        let is_string = |side: Side<'_>| matches!(side.expr.kind, ExprKind::String(_) | ExprKind::Template(_));
        let (written, other) = (&theirs.file?.source[theirs.expr.span], printed(ours.expr));
        if !is_string(theirs) || !is_string(ours) || !written.starts_with('"') || written.contains(['\\', '%']) {
            return None;
        }
        let (a, b) = (tokens(written), tokens(&other));
        let start = a.iter().zip(&b).take_while(|(a, b)| a.1 == b.1).count();
        let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a.1 == b.1).count();
        let first = (a.get(start)?.1, b.get(start)?.1);
        let differing = || a.iter().zip(&b).filter(|(a, b)| a.1 != b.1);
        let (places, texts) = if a.len() == b.len() && differing().all(|(a, b)| (a.1, b.1) == first) {
            (differing().map(|(a, _)| a.0).collect(), [first.0.to_owned(), first.1.to_owned()])
        } else {
            (
                vec![a[start].0],
                [&a, &b].map(|all| all[start..all.len() - end].iter().map(|it| it.1).collect::<String>()),
            )
        };
        let base = theirs.expr.span.start();
        let spans: Vec<Span> = places.into_iter().map(|at| Span::new(base + at, base + at + texts[0].len())).collect();
        let is_plain =
            |text: &String| !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "-_./:".contains(it));
        let is_code = |span: &Span| match &theirs.expr.kind {
            ExprKind::Template(parts) => {
                parts.iter().any(|it| matches!(it, Part::Interpolation(around, _) if around.contains(*span)))
            }
            _ => false,
        };
        let is_word = texts.iter().all(is_plain) && !spans.iter().any(is_code);
        let [theirs, ours] = texts;
        is_word.then_some(Self { spans, theirs, ours })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.theirs, &self.ours) == (&other.theirs, &other.ours)
    }

    pub fn names_an_environment(&self) -> bool {
        const NAMES: [&str; 10] =
            ["dev", "development", "test", "qa", "uat", "stage", "staging", "prod", "production", "sandbox"];
        [&self.theirs, &self.ours].iter().any(|word| NAMES.contains(&word.to_lowercase().as_str()))
    }
}

/// Each run of letters and digits, and each other character, with its offset.
fn tokens(text: &str) -> Vec<(usize, &str)> {
    let mut starts: Vec<usize> = Vec::new();
    let mut is_in_word = false;
    for (offset, character) in text.char_indices() {
        if !(is_in_word && character.is_alphanumeric()) {
            starts.push(offset);
        }
        is_in_word = character.is_alphanumeric();
    }
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    starts.iter().zip(ends).map(|(&start, end)| (start, &text[start..end])).collect()
}
