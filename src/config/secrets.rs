//! Tells which literals of a file are secrets, by their names and their shapes. It works on tokens, so that a file
//! that does not parse is covered too.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::functions;
pub use crate::catalogue::is_secret_attribute;
use crate::syntax::{self, Token, TokenKind};

/// From this length on, text is unlikely to turn up elsewhere by chance.
pub const LONG: usize = 8;

/// A number or a word that is shorter than this is no secret.
const SHORTEST_BARE: usize = 4;

const SECRET_WORDS: &[&str] = &[
    "access_key",
    "apikey",
    "authorization",
    "certificate",
    "connection_string",
    "cookie",
    "credential",
    "external_id",
    "header",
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
const SECRET_LAST_WORDS: &[&str] = &["auth", "cert", "dsn", "jwt", "key", "pass", "pat", "pw", "pwd"];
/// The last word of a name that tells where a secret is, or something about it.
const PLAIN_LAST_WORDS: &[&str] =
    &["arn", "endpoint", "file", "files", "length", "name", "path", "seconds", "ttl", "type", "url", "validation"];
/// Keys of tables and tags, and keys that are meant to be published.
const PLAIN_KEYS: &[&str] =
    &["hash_key", "partition_key", "public_key", "range_key", "sort_key", "state_key", "tag_key"];
const SECRET_PREFIXES: &[&str] =
    &["AKIA", "ASIA", "Basic ", "Bearer ", "eyJ", "ghp_", "ghs_", "github_pat_", "glpat-", "hvs.", "xoxb-", "xoxp-"];
const SECRET_MARKS: &[&str] = &[
    "private key-----",
    "password=",
    "pwd=",
    "secret=",
    "token=",
    "accountkey=",
    "api_key=",
    "authorization: ",
    "cookie: ",
    "hooks.slack.com/",
];

static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| finder(SECRET_WORDS.iter().map(ToString::to_string)));
static MARKS: LazyLock<AhoCorasick> =
    LazyLock::new(|| finder(SECRET_MARKS.iter().flat_map(|mark| [mark.to_string(), mark.replace('=', " = ")])));

fn finder(words: impl Iterator<Item = String>) -> AhoCorasick {
    // Most runs search little text, so the kind that is quickest to build wins.
    let kind = Some(aho_corasick::AhoCorasickKind::ContiguousNFA);
    AhoCorasick::builder()
        .kind(kind)
        .ascii_case_insensitive(true)
        .build(words)
        .expect("a few short words meet no limit")
}

#[derive(Default)]
pub struct Scanner<'a> {
    /// The variables that are declared `sensitive` anywhere in the project.
    pub sensitive: BTreeSet<&'a str>,
}

impl Scanner<'_> {
    pub fn is_secret_name(&self, written: &str) -> bool {
        let written = written.trim_matches('"');
        let is_usual = written.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        let name: Cow<'_, str> =
            if is_usual { written.into() } else { written.to_lowercase().replace('-', "_").into() };
        let last = &name[name.bytes().rposition(|byte| byte == b'_').map_or(0, |bar| bar + 1)..];
        // A bare `key` is a backend's or a tag's.
        let is_plain =
            || PLAIN_LAST_WORDS.contains(&last) || name == "key" || PLAIN_KEYS.iter().any(|key| name.ends_with(key));
        let is_secret = SECRET_LAST_WORDS.contains(&last) || WORDS.is_match(&*name);
        (is_secret && !is_plain()) || self.sensitive.contains(written)
    }

    pub fn secrets_in(&self, text: &str) -> Vec<String> {
        let (comments, code): (Vec<Token>, Vec<Token>) =
            syntax::tokens(text).partition(|token| token.kind == TokenKind::Comment);
        let mut secrets = self.scan(text, &code);
        // A setting that was commented out moves with its block.
        for line in comments.iter().flat_map(|comment| text[comment.span.range()].lines()) {
            let line = line.trim_start_matches(['#', '/', '*', ' ', '\t']);
            if line.contains(['"', '=']) {
                secrets.extend(self.scan(line, &syntax::tokens(line).collect::<Vec<_>>()));
            }
        }
        secrets
    }

    /// On a line that does not parse there is no telling where a value ends: all that follows a secret's name goes.
    pub fn secrets_on_broken_line(&self, line: &str) -> Option<String> {
        let is_named = |token: &Token| {
            matches!(token.kind, TokenKind::Word | TokenKind::Quoted) && self.is_secret_name(&line[token.span.range()])
        };
        let mut rests = syntax::tokens(line).filter(is_named).map(|name| line[name.span.end()..].trim());
        // A block's label, or the end of a reference, has no value after it.
        let rest = rests.find(|rest| rest.starts_with(['=', ':', '"', '\'']) && !rest.ends_with('{'))?;
        let value = rest.trim_start_matches(['=', ':']).trim_start();
        let is_reference = ["var.", "local.", "data.", "module."].iter().any(|start| value.starts_with(start));
        (!is_reference && value.contains(char::is_alphanumeric)).then(|| value.to_owned())
    }

    fn scan(&self, text: &str, tokens: &[Token]) -> Vec<String> {
        let mut secrets = Vec::new();
        let mut depth = 0usize;
        // The depth at which the value of a secret name started.
        let mut secret_depth = None;
        let mut in_secret_variable = false;
        for (index, token) in tokens.iter().enumerate() {
            let here = Cursor { text, tokens, index };
            match token.kind {
                TokenKind::Open => depth += 1,
                TokenKind::Close => depth = depth.saturating_sub(1),
                TokenKind::Word if depth == 0 && here.at(1) != "=" => {
                    in_secret_variable = here.at(0) == "variable" && self.is_secret_name(here.at(1))
                }
                _ => {}
            }
            let ends_value = matches!(token.kind, TokenKind::Newline | TokenKind::Comma);
            if secret_depth.is_some_and(|start| depth < start || (depth == start && ends_value)) {
                secret_depth = None;
            }
            if !matches!(token.kind, TokenKind::Word | TokenKind::Quoted | TokenKind::Number | TokenKind::Heredoc) {
                continue;
            }
            if self.starts_secret(here) || (in_secret_variable && here.is_key() && here.at(0) == "default") {
                secret_depth = secret_depth.or(Some(depth));
                if here.at(1) == "=" && here.starts_line() {
                    secrets.extend(unquoted_value(&text[tokens[index + 1].span.end()..]).map(str::to_owned));
                }
            } else if token.kind != TokenKind::Word && !here.is_key() {
                secrets.extend(self.pieces_of(here, secret_depth.is_some() || self.follows_secret_flag(here)));
            }
        }
        secrets
    }

    /// Whether what follows the token is a secret.
    fn starts_secret(&self, here: Cursor<'_>) -> bool {
        match (here.at(0), here.at(1)) {
            ("sensitive", "(") | ("header" | "headers", "{") => true,
            // `name = "API_TOKEN"`, and then its `value`.
            ("value", "=") => here.at(-3) == "=" && here.at(-2).starts_with('"') && self.is_secret_name(here.at(-2)),
            (name, _) => here.is_key() && self.is_secret_name(name),
        }
    }

    /// `["--token", "x"]`, as arguments of a command.
    fn follows_secret_flag(&self, here: Cursor<'_>) -> bool {
        let flag = [here.at(-2), here.at(-3)].into_iter().find(|word| !word.trim().is_empty() && *word != ",");
        flag.is_some_and(|flag| flag.starts_with("\"--") && self.is_secret_name(flag))
    }

    /// What to hide of one token. It `is_named` if it stands where a secret goes.
    fn pieces_of(&self, here: Cursor<'_>, is_named: bool) -> Vec<String> {
        let written = here.at(0);
        match here.tokens[here.index].kind {
            TokenKind::Number if is_named && written.len() >= SHORTEST_BARE => vec![written.to_owned()],
            TokenKind::Quoted if is_named && !here.is_lookup() && has_literal(written) => string_piece(written),
            TokenKind::Quoted if has_secret_shape(written) => string_piece(written),
            TokenKind::Heredoc => self.lines_of_heredoc(written, is_named),
            _ => Vec::new(),
        }
    }

    fn lines_of_heredoc(&self, written: &str, is_named: bool) -> Vec<String> {
        let content = written.split_once('\n').and_then(|(_, rest)| rest.rsplit_once('\n'));
        let content = content.map_or("", |(content, _)| content);
        let is_whole = is_named || content.contains("PRIVATE KEY-----");
        let has_secret = |line: &String| {
            has_secret_shape(line)
                || line.split_once([':', '=']).is_some_and(|(name, _)| self.is_secret_name(name.trim()))
        };
        line_pieces(content).filter(|line| is_whole || has_secret(line)).collect()
    }
}

/// One token among its neighbours.
#[derive(Clone, Copy)]
struct Cursor<'t> {
    text: &'t str,
    tokens: &'t [Token],
    index: usize,
}

impl<'t> Cursor<'t> {
    /// The text of the token that is `steps` further on. Past either end it is empty.
    fn at(self, steps: isize) -> &'t str {
        let token = self.index.checked_add_signed(steps).and_then(|index| self.tokens.get(index));
        token.map_or("", |token| &self.text[token.span.range()])
    }

    fn starts_line(self) -> bool {
        self.at(-1).trim().is_empty()
    }

    fn is_key(self) -> bool {
        self.at(1) == "=" || (self.at(1) == ":" && (self.starts_line() || matches!(self.at(-1), "{" | ",")))
    }

    /// Whether it only says where a value is, as in `var.tokens["prod"]` and `file("key.pem")`.
    fn is_lookup(self) -> bool {
        match self.at(-1) {
            "[" => self.at(1) == "]" && !matches!(self.at(-2), "=" | ":"),
            "(" => functions::reads_path(self.at(-2)),
            _ => false,
        }
    }
}

/// Whether a quoted template has any text of its own, outside its interpolations or quoted within them.
pub fn has_literal(written: &str) -> bool {
    let content = written.trim_matches('"');
    let mut outside = content.split("${").enumerate().map(|(position, piece)| match position {
        0 => piece,
        _ => piece.split_once('}').map_or("", |(_, after)| after),
    });
    !content.contains("${") || content.contains('"') || outside.any(|text| text.contains(char::is_alphanumeric))
}

fn has_secret_shape(written: &str) -> bool {
    let content = written.trim_matches('"');
    password_in_address(content).is_some_and(is_literal)
        || SECRET_PREFIXES.iter().any(|prefix| {
            content.strip_prefix(prefix).is_some_and(|rest| rest.len() >= 12 && is_literal(rest) && !rest.contains(' '))
        })
        || MARKS.find_iter(written).any(|mark| is_literal(&written[mark.end()..]))
}

fn is_literal(text: &str) -> bool {
    !text.starts_with(['$', '%', '"']) && !text.is_empty()
}

/// The password in `scheme://user:password@host`, or in a DSN such as `user:password@tcp(host)/name`.
fn password_in_address(address: &str) -> Option<&str> {
    let (before, host) = address.rsplit_once('@')?;
    let account = match before.split_once("://") {
        Some((_, account)) => account,
        None if host.contains(['(', '/']) => before,
        None => return None,
    };
    let (user, password) = account.split_once(':')?;
    let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!user.contains('/') && !is_port).then_some(password)
}

/// The rest of a line after `name =`, if that is no HCL: a secret without its quotes, or with the wrong ones.
fn unquoted_value(rest: &str) -> Option<&str> {
    let value = rest.lines().next()?.trim();
    let word = value.split(|character: char| !character.is_alphanumeric() && character != '_').next()?;
    let is_code = match word {
        "" => value.is_empty() || value.starts_with(['"', '<', '[', '{', '(', '!']),
        "null" | "true" | "false" | "provider" => true,
        _ => value[word.len()..].starts_with(['.', '(', '[']) || word.len() < SHORTEST_BARE,
    };
    (!is_code).then_some(value)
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
