//! Byte splices. Knows nothing of Terraform.

use std::fmt;

use crate::source::Span;

/// Replaces a range of the original text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::replace(Span::at(offset), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, "")
    }
}

/// Two edits want the same bytes.
#[derive(Debug, PartialEq, Eq)]
pub struct Overlap(pub Span);

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "two edits overlap at byte {}", self.0.start())
    }
}

impl std::error::Error for Overlap {}

/// The part `within` of `text` with `edits` made.
///
/// Insertions at one offset keep their order. Deletions may overlap each other, since they agree on the result.
/// Any other overlap is an error.
pub fn splice<'a>(text: &str, within: Span, edits: impl IntoIterator<Item = &'a Edit>) -> Result<String, Overlap> {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let mut result =
        String::with_capacity(within.range().len() + edits.iter().map(|edit| edit.text.len()).sum::<usize>());
    let (mut copied, mut deleting) = (within.start(), false);
    for edit in edits {
        let overlaps = edit.span.start() < copied;
        if !within.contains(edit.span) || (overlaps && !(deleting && edit.text.is_empty())) {
            return Err(Overlap(edit.span));
        }
        if !overlaps {
            result.push_str(&text[copied..edit.span.start()]);
        }
        result.push_str(&edit.text);
        (copied, deleting) = (copied.max(edit.span.end()), edit.text.is_empty());
    }
    result.push_str(&text[copied..within.end()]);
    Ok(result)
}

/// All of `text` with `edits` made.
pub fn apply<'a>(text: &str, edits: impl IntoIterator<Item = &'a Edit>) -> Result<String, Overlap> {
    splice(text, Span::new(0, text.len()), edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_are_ranges_of_the_original() {
        let edits = [
            Edit::replace(Span::new(4, 5), "xyz"),
            Edit::insert(0, "1"),
            Edit::insert(0, "2"),
            Edit::delete(Span::new(0, 2)),
        ];
        assert_eq!(apply("a b c", &edits), Ok("12b xyz".into()));
    }

    #[test]
    fn an_overlap_is_an_error_unless_both_delete() {
        let first = Edit::delete(Span::new(0, 3));
        assert_eq!(apply("abcde", [&first, &Edit::delete(Span::new(2, 4))]), Ok("e".into()));
        assert_eq!(apply("abcde", [&first, &Edit::insert(2, "x")]), Err(Overlap(Span::at(2))));
    }
}
