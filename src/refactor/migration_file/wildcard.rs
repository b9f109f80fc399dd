//! `xmv`'s patterns, which match as the other tool's do.

use regex_lite::Regex;

use super::action::relocation;
use crate::addr::{Address, Relocation};

#[derive(Clone, Debug)]
pub struct Wildcard {
    /// Each `*` takes as much as it can, dots and brackets too.
    pub from: String,
    /// `$1` or `${1}` is what the first `*` took.
    pub to: String,
    pattern: Regex,
    /// Matches what `to` can give, if that is more particular than what `from` matches.
    results: Option<Regex>,
}

impl PartialEq for Wildcard {
    fn eq(&self, other: &Self) -> bool {
        self.from == other.from && self.to == other.to
    }
}

impl Eq for Wildcard {}

impl Wildcard {
    pub fn new(from: &str, to: &str) -> Result<Self, String> {
        let compile =
            |pattern: String| Regex::new(&pattern).map_err(|error| format!("this pattern cannot be used: {error}"));
        let pattern = compile(from.split('*').map(regex_lite::escape).collect::<Vec<_>>().join("(.*)"))?;
        let literals: Vec<&str> = compile(r"\$(\{\w+\}|\w+)".to_owned())?.split(to).collect();
        let mut results = None;
        if literals.concat().len() > from.replace('*', "").len() {
            let literals: Vec<String> = literals.into_iter().map(regex_lite::escape).collect();
            results = Some(compile(format!("^{}$", literals.join(".*")))?);
        }
        Ok(Self { from: from.to_owned(), to: to.to_owned(), pattern, results })
    }

    /// The move that one instance calls for. The pattern is not anchored, and the part that it matches is the source.
    pub fn move_of(&self, instance: &Address) -> Option<Result<Relocation, String>> {
        let text = instance.to_string();
        let groups = self.pattern.captures(&text)?;
        let mut to = String::new();
        groups.expand(&self.to, &mut to);
        Some(relocation(&groups[0], &to).map_err(|error| format!("{error} (the pattern matches {text})")))
    }

    /// Whether an earlier run gave this address, as `xmv a.* a.new_$1` gives `a.new_x`, which it also matches.
    pub fn has_given(&self, address: &Address) -> bool {
        self.results.as_ref().is_some_and(|results| results.is_match(&address.to_string()))
    }
}
