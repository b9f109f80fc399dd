//! Keeps literal secrets out of everything that is shown.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::config::functions;
use crate::plan::Plan;
use crate::syntax::{self, Token, TokenKind};

const SECRET_WORDS: &[&str] = &[
    "access_key",
    "api_key",
    "apikey",
    "app_key",
    "authorization",
    "client_key",
    "connection_string",
    "credentials",
    "external_id",
    "passphrase",
    "passwd",
    "password",
    "private_key",
    "secret",
    "token",
];

/// Pieces of text to hide, as they are written in the files. The longest come first.
#[derive(Default)]
pub struct Mask(Vec<String>);

impl Mask {
    /// Finds the secrets in every file that the plan shows any part of.
    pub fn new(plan: &Plan) -> Self {
        let edited = plan.changes.files.iter().flat_map(|file| file.before.iter().chain(&file.after));
        Self::of(edited, &plan.diagnostics, &plan.secrets)
    }

    pub fn of<'a>(
        edited: impl IntoIterator<Item = &'a std::sync::Arc<crate::source::Source>>,
        diagnostics: &'a [crate::diagnostic::Diagnostic],
        moved: &[String],
    ) -> Self {
        let quoted = diagnostics.iter().flat_map(|diagnostic| &diagnostic.labels).map(|(location, _)| &location.source);
        let mut seen = BTreeSet::new();
        let mut secrets: BTreeSet<String> = moved
            .iter()
            .flat_map(|secret| [syntax::quote(secret), secret.clone()])
            .flat_map(|text| pieces(&text))
            .collect();
        edited
            .into_iter()
            .chain(quoted)
            .filter(|source| seen.insert(std::sync::Arc::as_ptr(source)))
            .for_each(|source| secrets.extend(secrets_in(&source.text)));
        let mut secrets: Vec<String> = secrets.into_iter().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    /// `text` with a star for each byte of a secret, so that spans still hold.
    pub fn apply<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.0.iter().fold(Cow::Borrowed(text), |text, secret| {
            let stars = || {
                secret
                    .chars()
                    .map(|c| if c == '"' { "\"".into() } else { "*".repeat(c.len_utf8()) })
                    .collect::<String>()
            };
            if text.contains(secret.as_str()) { Cow::Owned(text.replace(secret.as_str(), &stars())) } else { text }
        })
    }
}

/// A short secret is hidden only where it is a whole string, or every word that holds it would go.
fn pieces(text: &str) -> Vec<String> {
    const SHORT: usize = 8;
    let lines = text.lines().map(str::trim).filter(|line| !line.trim_matches('"').is_empty());
    lines.filter(|line| line.starts_with('"') || line.len() >= SHORT).map(str::to_owned).collect()
}

fn is_secret_name(name: &str) -> bool {
    let name = name.trim_matches('"').to_lowercase().replace('-', "_");
    let names_a_place =
        ["_file", "_files", "_path", "_url", "_name", "_arn", "_endpoint"].iter().any(|suffix| name.ends_with(suffix));
    !names_a_place && (SECRET_WORDS.iter().any(|word| name.contains(word)) || name.ends_with("_key") || name == "pass")
}

/// The literals given to arguments with a secret's name, to variables with one as defaults, and to `sensitive()`,
/// and URLs with a password.
fn secrets_in(text: &str) -> Vec<String> {
    let tokens: Vec<Token> = syntax::tokens(text).filter(|token| token.kind != TokenKind::Comment).collect();
    let word =
        |index: Option<usize>| index.and_then(|index| tokens.get(index)).map_or("", |token| &text[token.span.range()]);
    let (mut secrets, mut depth, mut secret_depth, mut in_secret_variable) = (Vec::new(), 0usize, None, false);
    for (index, token) in tokens.iter().enumerate() {
        let (written, before, next) = (word(Some(index)), word(index.checked_sub(1)), word(Some(index + 1)));
        match token.kind {
            TokenKind::Open => depth += 1,
            TokenKind::Close => depth = depth.saturating_sub(1),
            TokenKind::Word if depth == 0 && next != "=" => {
                in_secret_variable = written == "variable" && is_secret_name(next)
            }
            _ => {}
        }
        let ends_value = matches!(token.kind, TokenKind::Newline | TokenKind::Comma);
        secret_depth = secret_depth.filter(|&start| depth > start || (depth == start && !ends_value));
        if matches!(next, "=" | ":") && (is_secret_name(written) || (in_secret_variable && written == "default"))
            || (written, next) == ("sensitive", "(")
        {
            secret_depth = secret_depth.or(Some(depth));
        } else if matches!(token.kind, TokenKind::Quoted | TokenKind::Heredoc) && !matches!(next, "=") {
            let is_only_code =
                written.starts_with("\"${") && written.ends_with("}\"") && !written[1..written.len() - 1].contains('"');
            let is_lookup = (before == "[" && next == "]" && !matches!(word(index.checked_sub(2)), "=" | ":"))
                || (before == "(" && functions::reads_path(word(index.checked_sub(2))));
            let has_password = written
                .split_once("://")
                .and_then(|(_, rest)| rest.split_once('@'))
                .is_some_and(|(user, _)| user.contains(':') && !user.contains('/'));
            if (secret_depth.is_some() && !is_only_code && !is_lookup) || has_password {
                let content = if token.kind == TokenKind::Heredoc {
                    written.split_once('\n').map_or("", |(_, rest)| rest)
                } else {
                    written
                };
                secrets.extend(pieces(content));
            }
        }
    }
    secrets
}
