//! `--format markdown`: a pull request comment.
//!
//! Whatever could be markup, a mention or a link is written as code, where none of those has any effect.

use std::io::{self, Write};

use super::{Finding, Findings};
use crate::diagnostic::{Severity, Trait, count};
use crate::plan::Plan;
use crate::report::Tense;
use crate::report::explain::Topic;
use crate::report::style::{printable, printable_lines};

/// GitHub takes 65,536 characters. This is in bytes, and leaves room for the closing line.
const MAX_COMMENT: usize = 64_000;
/// In bytes. The rest of a comment is for the reasons and the advice.
const MAX_TABLE: usize = 24_000;
/// In characters. One long text must not crowd out the rest.
const MAX_TEXT: usize = 2_000;

pub fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let findings = Findings::of(plan, tense).by_urgency();
    let mut comment = format!("### tfmigrate: {}\n", tally(&findings, tense));
    comment += &table_of_losses(&findings);
    for (position, finding) in findings.iter().enumerate() {
        let item = item(finding);
        if comment.len() + item.len() > MAX_COMMENT {
            let more = findings.len() - position;
            comment += &format!("\n{more} more did not fit in a comment. `--format json` lists them all.\n");
            break;
        }
        comment += &item;
    }
    out.write_all(comment.as_bytes())
}

/// What `check` finds would be destroyed or replaced, for a reviewer to see first.
fn table_of_losses(findings: &[Finding]) -> String {
    let is_a_loss = |it: &&Finding| {
        it.severity != Severity::Note && matches!(it.topic, Topic::Message(code) if code.has(Trait::Loss))
    };
    let mut table = String::new();
    for finding in findings.iter().filter(is_a_loss) {
        // A bar ends a cell even inside code.
        let cells = [prose(&finding.title), place(finding).unwrap_or_default()].map(|cell| cell.replace('|', "\\|"));
        let row = format!("| {} | `{}` | {} | {} |\n", label(finding), finding.topic.id(), cells[0], cells[1]);
        if table.len() + row.len() > MAX_TABLE {
            break;
        }
        table += &row;
    }
    if table.is_empty() {
        table
    } else {
        format!("\n| Severity | Finding | What is lost | Where |\n|---|---|---|---|\n{table}")
    }
}

fn place(finding: &Finding) -> Option<String> {
    let file = finding.file.as_ref()?;
    Some(code(&finding.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"))))
}

fn label(finding: &Finding) -> &'static str {
    match finding.topic {
        Topic::Migration(_) | Topic::Rule(_) => "step",
        Topic::Message(_) => finding.severity.name(),
    }
}

/// As in `2 errors, 1 note`.
fn tally(findings: &[Finding], tense: Tense<'_>) -> String {
    let severities = [Severity::Error, Severity::Blocker, Severity::Warning, Severity::Note].map(Severity::name);
    let mut parts = Vec::new();
    for kind in ["step"].into_iter().chain(severities) {
        let number = findings.iter().filter(|finding| label(finding) == kind).count();
        let done = if kind == "step" && tense == Tense::Applied { " applied" } else { "" };
        if number > 0 {
            parts.push(count(number, kind) + done);
        }
    }
    if parts.is_empty() { "nothing to report".into() } else { parts.join(", ") }
}

fn item(finding: &Finding) -> String {
    let place = place(finding).map(|place| format!(" at {place}")).unwrap_or_default();
    let mut item = format!("\n**{}** `{}`{place}: {}\n", label(finding), finding.topic.id(), prose(&finding.title));
    for detail in finding.details.iter().filter(|detail| !detail.is_empty()) {
        let (sentence, listing) = detail.split_once('\n').unwrap_or((detail, ""));
        item += &format!("- {}\n", prose(sentence));
        if !listing.trim().is_empty() {
            item += &fenced(listing);
        }
    }
    item
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// One line. What is in backticks stays code, and every word that is more than letters becomes code.
fn prose(text: &str) -> String {
    let text = shortened(text);
    let mut words = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let quoted = rest.strip_prefix('`').and_then(|inside| inside.find('`')).map_or(0, |end| end + 2);
        let end = rest[quoted..].find(' ').map_or(rest.len(), |space| quoted + space);
        words.push(word(&rest[..end]));
        rest = rest[end..].trim_start();
    }
    words.join(" ")
}

fn word(word: &str) -> String {
    let stem = word.trim_end_matches(['.', ',', ':', ';']);
    let ending = &word[stem.len()..];
    let is_plain = |c: char| c.is_alphanumeric() || c == '\'';
    let is_number = stem.chars().all(char::is_numeric);
    // At the start of a line, `1.` would open a list.
    if stem.chars().all(is_plain) && !(is_number && ending.starts_with('.')) {
        return word.to_owned();
    }
    let inside = stem.strip_prefix('`').and_then(|it| it.strip_suffix('`')).filter(|it| !it.is_empty());
    if stem.is_empty() { code(word) } else { code(inside.unwrap_or(stem)) + ending }
}

/// A run of backticks that `text` does not have.
fn delimiter(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn code(text: &str) -> String {
    let text = shortened(&printable(text));
    let delimiter = delimiter(&text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{delimiter}{pad}{text}{pad}{delimiter}")
}

fn fenced(text: &str) -> String {
    let text = shortened(&printable_lines(text.trim_matches('\n')));
    let delimiter = delimiter(&text, 3);
    format!("\n{delimiter}\n{text}\n{delimiter}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_letters_stay_outside_code() {
        assert_eq!(prose("Run `tfmigrate check --fix`, or not."), "Run `tfmigrate check --fix`, or not.");
        assert_eq!(prose("a.b is <b>gone</b> @team #1"), "`a.b` is `<b>gone</b>` `@team` `#1`");
        assert_eq!(prose("x` [a](b) ``"), "`` x` `` `[a](b)` ``` `` ```");
        assert_eq!(prose("a\n# b"), "`a\u{240a}#` b");
    }

    #[test]
    fn a_listing_cannot_close_its_fence() {
        assert_eq!(fenced("```\n# x"), "\n````\n```\n# x\n````\n");
    }
}
