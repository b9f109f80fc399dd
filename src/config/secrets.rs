//! Tells which literals of a file are secrets, by their names and their shapes. It works on tokens, so that a file
//! that does not parse is covered too.

use std::collections::BTreeSet;

use super::functions;
use crate::syntax::{self, Token, TokenKind};

/// From this length on, text is unlikely to turn up elsewhere by chance.
pub const LONG: usize = 8;

const SECRET_WORDS: &[&str] = &[
    "access_key",
    "apikey",
    "authorization",
    "connection_string",
    "credential",
    "external_id",
    "key_data",
    "key_pem",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "private_key",
    "secret",
    "token",
];
const SECRET_LAST_WORDS: &[&str] = &["auth", "jwt", "key", "pass", "pat", "pw", "pwd"];
/// The last word of a name that tells where a secret is, or something about it.
const PLAIN_LAST_WORDS: &[&str] =
    &["arn", "endpoint", "file", "files", "length", "name", "path", "seconds", "ttl", "type", "url", "validation"];
/// Keys of tables and tags, and keys that are meant to be published.
const PLAIN_KEYS: &[&str] =
    &["hash_key", "partition_key", "public_key", "range_key", "sort_key", "state_key", "tag_key"];
const SECRET_PREFIXES: &[&str] =
    &["AKIA", "ASIA", "Basic ", "Bearer ", "eyJ", "ghp_", "ghs_", "github_pat_", "glpat-", "hvs.", "xoxb-", "xoxp-"];
const SECRET_MARKS: &[&str] =
    &["private key-----", "password=", "pwd=", "secret=", "token=", "accountkey=", "api_key=", "hooks.slack.com/"];

#[derive(Default)]
pub struct Scanner<'a> {
    /// The variables that are declared `sensitive` anywhere in the project.
    pub sensitive: BTreeSet<&'a str>,
}

impl Scanner<'_> {
    fn is_secret_name(&self, written: &str) -> bool {
        let written = written.trim_matches('"');
        let name = written.to_lowercase().replace('-', "_");
        let last = name.rsplit('_').next().unwrap_or_default();
        // A bare `key` is a backend's or a tag's.
        let is_plain =
            PLAIN_LAST_WORDS.contains(&last) || name == "key" || PLAIN_KEYS.iter().any(|key| name.ends_with(key));
        let is_secret = SECRET_LAST_WORDS.contains(&last) || SECRET_WORDS.iter().any(|word| name.contains(word));
        (is_secret && !is_plain) || self.sensitive.contains(written)
    }

    pub fn secrets_in(&self, text: &str) -> Vec<String> {
        let (comments, code): (Vec<Token>, Vec<Token>) =
            syntax::tokens(text).partition(|token| token.kind == TokenKind::Comment);
        let mut secrets = self.scan(text, &code);
        // A setting that was commented out moves with its block.
        for line in comments.iter().flat_map(|comment| text[comment.span.range()].lines()) {
            let line = line.trim_start_matches(['#', '/', '*', ' ', '\t']);
            if line.contains('"') {
                secrets.extend(self.scan(line, &syntax::tokens(line).collect::<Vec<_>>()));
            }
        }
        secrets
    }

    fn scan(&self, text: &str, tokens: &[Token]) -> Vec<String> {
        let word = |index: usize| tokens.get(index).map_or("", |token| &text[token.span.range()]);
        let (mut secrets, mut depth, mut secret_depth, mut in_secret_variable) = (Vec::new(), 0usize, None, false);
        for (index, token) in tokens.iter().enumerate() {
            let back = |steps: usize| index.checked_sub(steps).map_or("", word);
            let (written, next) = (word(index), word(index + 1));
            match token.kind {
                TokenKind::Open => depth += 1,
                TokenKind::Close => depth = depth.saturating_sub(1),
                TokenKind::Word if depth == 0 && next != "=" => {
                    in_secret_variable = written == "variable" && self.is_secret_name(next)
                }
                _ => {}
            }
            let ends_value = matches!(token.kind, TokenKind::Newline | TokenKind::Comma);
            secret_depth = secret_depth.filter(|&start| depth > start || (depth == start && !ends_value));
            let is_key = next == "=" || (next == ":" && matches!(back(1), "" | "{" | "," | "\n" | "\r\n"));
            if is_key || (written, next) == ("sensitive", "(") {
                if !is_key || self.is_secret_name(written) || (in_secret_variable && written == "default") {
                    secret_depth = secret_depth.or(Some(depth));
                }
                continue;
            }
            // `["--token", "x"]`, as arguments of a command.
            let flag = (2..=3).map(back).find(|word| !word.trim().is_empty() && *word != ",").unwrap_or_default();
            let is_named = secret_depth.is_some() || (flag.starts_with("\"--") && self.is_secret_name(flag));
            let is_lookup = (back(1) == "[" && next == "]" && !matches!(back(2), "=" | ":"))
                || (back(1) == "(" && functions::reads_path(back(2)));
            match token.kind {
                TokenKind::Number if is_named && written.len() >= 4 => secrets.push(written.to_owned()),
                TokenKind::Quoted if (is_named && !is_lookup && has_literal(written)) || has_secret_shape(written) => {
                    secrets.extend(string_piece(written))
                }
                TokenKind::Heredoc => {
                    let content = written.split_once('\n').and_then(|(_, rest)| rest.rsplit_once('\n'));
                    let content = content.map_or("", |(content, _)| content);
                    let is_whole = is_named || content.contains("PRIVATE KEY-----");
                    let has_secret = |line: &String| {
                        has_secret_shape(line)
                            || line.split_once([':', '=']).is_some_and(|(name, _)| self.is_secret_name(name.trim()))
                    };
                    secrets.extend(line_pieces(content).filter(|line| is_whole || has_secret(line)));
                }
                _ => {}
            }
        }
        secrets
    }
}

/// Whether a quoted template has any text of its own, outside its interpolations or quoted within them.
fn has_literal(written: &str) -> bool {
    let content = written.trim_matches('"');
    let mut outside = content.split("${").enumerate().map(|(position, piece)| match position {
        0 => piece,
        _ => piece.split_once('}').map_or("", |(_, after)| after),
    });
    !content.contains("${") || content.contains('"') || outside.any(|text| text.contains(char::is_alphanumeric))
}

fn has_secret_shape(written: &str) -> bool {
    let (content, lower) = (written.trim_matches('"'), written.to_lowercase());
    let user = content.split_once("://").and_then(|(_, rest)| rest.split_once('@'));
    let is_literal = |rest: &str| !rest.starts_with(['$', '%', '"']) && !rest.is_empty();
    user.is_some_and(|(user, _)| user.split_once(':').is_some_and(|(_, rest)| is_literal(rest)) && !user.contains('/'))
        || SECRET_PREFIXES.iter().any(|prefix| {
            content.strip_prefix(prefix).is_some_and(|rest| rest.len() >= 12 && is_literal(rest) && !rest.contains(' '))
        })
        || SECRET_MARKS.iter().any(|mark| lower.split_once(mark).is_some_and(|(_, rest)| is_literal(rest)))
}

/// A string is hidden wherever its content turns up. One that is short, or could be a name, is hidden only where it
/// is a whole string, or every word that holds it would go.
pub fn string_piece(written: &str) -> Vec<String> {
    let content = written.strip_prefix('"').map_or(written, |rest| rest.strip_suffix('"').unwrap_or(rest));
    let could_be_a_name = content.chars().all(|c| c.is_ascii_lowercase() || "_-".contains(c));
    match content.len() {
        0 => Vec::new(),
        _ if content.contains('\n') => line_pieces(content).collect(),
        LONG.. if !could_be_a_name => vec![content.to_owned()],
        _ => vec![written.to_owned()],
    }
}

pub fn line_pieces(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).map(str::to_owned)
}
