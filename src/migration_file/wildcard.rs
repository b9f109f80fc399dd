//! `xmv`'s patterns, which match as the other tool's do.

use std::sync::LazyLock;

use regex::Regex;

use super::action::relocation;
use crate::addr::{Address, Relocation};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(\{[[:word:]]+\}|[[:word:]]+)").expect("the pattern is valid"));

#[derive(Clone, Debug)]
pub struct Wildcard {
    /// Each `*` takes as much as it can, dots and brackets too.
    pub from: String,
    /// `$1` or `${1}` is what the first `*` took.
    pub to: String,
    pattern: Regex,
    /// Matches what `to` can give, with a group for each of `placeholders`.
    results: Regex,
    /// `1` for the `${1}` in `to`, and so on, in order.
    placeholders: Vec<String>,
    /// `to` has more literal text than `from`, so that its results can be told from what is yet to move.
    adds_text: bool,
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
        let pattern = compile(from.split('*').map(regex::escape).collect::<Vec<_>>().join("(.*)"))?;
        let literals: Vec<&str> = PLACEHOLDER.split(to).collect();
        let escaped: Vec<String> = literals.iter().map(|literal| regex::escape(literal)).collect();
        Ok(Self {
            from: from.to_owned(),
            to: to.to_owned(),
            pattern,
            results: compile(format!("^{}$", escaped.join("(.*)")))?,
            placeholders: PLACEHOLDER.find_iter(to).map(|found| found.as_str().replace(['$', '{', '}'], "")).collect(),
            adds_text: literals.concat().len() > from.replace('*', "").len(),
        })
    }

    /// The pieces of text that every address has which `from` matches.
    pub fn literals_of_from(&self) -> impl Iterator<Item = &str> {
        self.from.split('*')
    }

    /// The pieces of text that every address has which `to` can give.
    pub fn literals_of_to(&self) -> impl Iterator<Item = &str> {
        PLACEHOLDER.split(&self.to)
    }

    pub fn matches(&self, address: &str) -> bool {
        self.pattern.is_match(address)
    }

    /// The move that one instance calls for. The pattern is not anchored, and the part that it matches is the source.
    pub fn move_of(&self, instance: &Address) -> Option<Result<Relocation, String>> {
        let text = instance.to_string();
        let groups = self.pattern.captures(&text)?;
        let mut to = String::new();
        groups.expand(&self.to, &mut to);
        Some(relocation(&groups[0], &to).map_err(|error| format!("{error} (the pattern matches {text})")))
    }

    /// The move that would end at `address`, if `to` keeps all that each `*` took. No object need be at its start.
    pub fn move_to(&self, address: &Address) -> Option<Relocation> {
        let text = address.to_string();
        let groups = self.results.captures(&text)?;
        let mut from = String::new();
        for (star, literal) in self.from.split('*').enumerate() {
            if star > 0 {
                let position = self.placeholders.iter().position(|name| *name == star.to_string())?;
                from += &groups[position + 1];
            }
            from += literal;
        }
        self.move_of(&from.parse().ok()?)?.ok().filter(|relocation| relocation.to == *address)
    }

    /// Whether an earlier run gave this address, as `xmv a.* a.new_$1` gives `a.new_x`, which it also matches.
    pub fn has_given(&self, address: &Address) -> bool {
        self.adds_text && self.results.is_match(&address.to_string())
    }
}
