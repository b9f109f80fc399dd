//! Made-up text of the form that the files need.

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// As many parts as an ARN or the path of a regional resource has.
const PARTS: usize = 6;
/// How often something is repeated where a pattern leaves that open.
const REPEATS: u32 = 4;

/// What the files do with a text.
#[derive(Clone)]
pub enum Form {
    /// They compare it with some values, or look it up by them. This is the first.
    OneOf(String),
    /// They give it to `regex` with this pattern.
    Matches(String),
    /// They give it to `split` with this separator.
    SplitBy(String),
}

impl Form {
    /// `text` if that has this form, or else a text that has.
    pub fn given_to(&self, text: String) -> String {
        match self {
            Self::OneOf(choice) => choice.clone(),
            Self::SplitBy(separator) if text.contains(separator) => text,
            Self::SplitBy(separator) => {
                (0..PARTS).map(|part| format!("{text}{part}")).collect::<Vec<_>>().join(separator)
            }
            Self::Matches(pattern) if Regex::new(pattern).is_ok_and(|regex| regex.is_match(&text)) => text,
            Self::Matches(pattern) => regex_syntax::parse(pattern).map_or(text, |parsed| matching(&parsed)),
        }
    }
}

fn matching(pattern: &Hir) -> String {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |wanted: &char| class.iter().any(|range| (range.start()..=range.end()).contains(wanted));
            let first = class.iter().next().map(|range| range.start());
            ['a', '1'].into_iter().find(has).or(first).into_iter().collect()
        }
        HirKind::Repetition(repeated) => {
            let times = REPEATS.clamp(repeated.min, repeated.max.unwrap_or(u32::MAX));
            matching(&repeated.sub).repeat(times as usize)
        }
        HirKind::Capture(group) => matching(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(matching).collect(),
        HirKind::Alternation(choices) => choices.first().map(matching).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_made_to_match_a_pattern() {
        for pattern in
            [r"^projects/[^/]+/regions/([^/]+)$", r"^\d{12}$", r"^(prod|test)-[A-Z]{2,3}(-x)?$", r"(.+)-.{6}$"]
        {
            let text = Form::Matches(pattern.into()).given_to("word".into());
            assert!(Regex::new(pattern).unwrap().is_match(&text), "{text} for {pattern}");
        }
        assert_eq!(Form::Matches("^[a-z]+$".into()).given_to("word".into()), "word");
    }
}
