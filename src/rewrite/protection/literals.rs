//! What a file says in its own words: its strings, its long numbers and its comments. Names are left out.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;

use crate::config::Format;
use crate::config::secrets::LONG;
use crate::rewrite::change::FileChange;
use crate::source::Source;
use crate::syntax::{self, Body, Expr, ExprKind, Part, TokenKind};

/// A shorter text turns up by chance, even as a whole word.
const SHORTEST_WORD: usize = 4;

/// Arguments whose values tfmigrate makes of the names of folders.
const PATHS: [&str; 5] = ["path", "workspace_dir", "config_path", "from_dir", "to_dir"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Text,
    /// In an address, as in a `moved` block.
    InstanceKey,
    /// Of an object, with no quotes. In a `.tfvars` file that is data, and tfmigrate writes its own as names.
    BareKey,
    Path,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Literal {
    pub text: String,
    kind: Kind,
}

impl Literal {
    pub fn reveals(&self, secret: &str) -> bool {
        let is_word = |start: usize| {
            let (before, after) = (&self.text[..start], &self.text[start + secret.len()..]);
            !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
        };
        match self.kind {
            Kind::BareKey => secret.len() >= LONG && self.text == secret,
            _ if self.text == secret => true,
            Kind::Path => false,
            _ if secret.len() >= LONG => self.text.contains(secret),
            _ => secret.len() >= SHORTEST_WORD && self.text.match_indices(secret).any(|(start, _)| is_word(start)),
        }
    }

    pub fn is_key_from(&self, secret: &str) -> bool {
        let [key, secret] = [&self.text, secret].map(str::to_lowercase);
        self.kind == Kind::InstanceKey && (secret.contains(&key) || (secret.len() > 1 && key.contains(&secret)))
    }
}

pub(super) fn of(source: &Source) -> BTreeSet<Literal> {
    let mut reader = Reader { source, found: BTreeSet::new() };
    let is_var_file = source.path.to_string_lossy().ends_with(".tfvars.json");
    let document = match Format::of(&source.path) {
        Format::Json if is_var_file => syntax::parse_json_values(&source.text),
        Format::Json => syntax::parse_json(&source.text),
        Format::Hcl => syntax::parse_hcl(&source.text),
    };
    for token in syntax::tokens(&source.text) {
        let text = &source[token.span];
        match token.kind {
            TokenKind::Comment if text.chars().filter(|c| c.is_alphanumeric()).count() >= LONG => {
                reader.add(text, Kind::Text)
            }
            TokenKind::Quoted if document.is_err() => reader.add(text.trim_matches('"'), Kind::Text),
            _ => {}
        }
    }
    reader.body("", &document.unwrap_or_default().body);
    reader.found
}

/// Those that the file will have, and does not have now.
pub(super) fn gained(file: &FileChange) -> Vec<Literal> {
    let [before, after] = [&file.before, &file.after].map(|source| source.as_deref().map(of).unwrap_or_default());
    after.difference(&before).cloned().collect()
}

/// What tells that one file has text of another: literals, and lines that are more than brackets.
pub(super) fn pieces(source: &Source) -> Vec<String> {
    let lines = source.text.lines().map(|line| line.split_whitespace().collect::<String>());
    let literals = of(source).into_iter().map(|literal| literal.text);
    lines.filter(|line| line.contains(char::is_alphanumeric)).chain(literals).collect()
}

/// The positions of those of `texts` that one of `files` has too, as a word or more.
pub(super) fn found_in<'a>(
    texts: impl IntoIterator<Item = &'a str>,
    files: impl Iterator<Item = &'a str>,
) -> BTreeSet<usize> {
    let mut found = BTreeSet::new();
    let Some(finder) = AhoCorasick::new(texts).ok().filter(|finder| finder.patterns_len() > 0) else { return found };
    for file in files {
        for hit in finder.find_overlapping_iter(file) {
            let (before, after) = (&file[..hit.start()], &file[hit.end()..]);
            if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric) {
                found.insert(hit.pattern().as_usize());
            }
        }
    }
    found
}

struct Reader<'s> {
    source: &'s Source,
    found: BTreeSet<Literal>,
}

impl Reader<'_> {
    fn add(&mut self, text: &str, kind: Kind) {
        if text.contains(char::is_alphanumeric) {
            self.found.insert(Literal { text: text.trim().to_owned(), kind });
        }
    }

    /// `block` is the type of the block that has it.
    fn body(&mut self, block: &str, body: &Body) {
        for attribute in &body.attributes {
            // These say which code runs, and tfmigrate writes the like by itself.
            let is_wiring = matches!(
                (block, attribute.name.as_str()),
                ("required_providers", _)
                    | ("terraform", "required_version")
                    | ("module", "source" | "version")
                    | ("provider", "alias" | "version")
                    | ("data", "backend")
            );
            match block {
                _ if is_wiring => {}
                "moved" | "removed" => self.value(&attribute.value, Kind::InstanceKey),
                _ if PATHS.contains(&attribute.name.as_str()) => self.value(&attribute.value, Kind::Path),
                _ => self.value(&attribute.value, Kind::Text),
            }
        }
        for nested in &body.blocks {
            self.body(&nested.kind, &nested.body);
        }
    }

    fn value(&mut self, expr: &Expr, kind: Kind) {
        match &expr.kind {
            ExprKind::String(text) => self.add(text, kind),
            ExprKind::Number(digits) if digits.len() >= SHORTEST_WORD => self.add(digits, Kind::Path),
            ExprKind::Template(parts) => self.template(parts, kind),
            ExprKind::Object(members) => {
                for member in members {
                    let is_quoted =
                        self.source.text.get(member.key.span.range()).is_some_and(|key| key.starts_with('"'));
                    self.value(&member.key, if is_quoted { kind } else { Kind::BareKey });
                    let is_path = member.key.as_str().is_some_and(|key| PATHS.contains(&key));
                    self.value(&member.value, if is_path { Kind::Path } else { kind });
                }
                return;
            }
            _ => {}
        }
        for (child, _) in expr.children() {
            self.value(child, kind);
        }
    }

    fn template(&mut self, parts: &[Part], kind: Kind) {
        for part in parts {
            match part {
                Part::Text(text) => self.add(text, kind),
                Part::If { then, otherwise, .. } => {
                    self.template(then, kind);
                    self.template(otherwise, kind);
                }
                Part::For { body, .. } => self.template(body, kind),
                Part::Interpolation(..) => {}
            }
        }
    }
}
