//! `--format github`: workflow commands, which GitHub Actions turns into annotations.

use std::io::{self, Write};

use super::Findings;
use crate::diagnostic::Severity;
use crate::plan::Plan;
use crate::report::Tense;
use crate::report::style::printable;

pub fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    for finding in Findings::of(plan, tense).by_urgency() {
        let command = match finding.severity {
            Severity::Error | Severity::Blocker => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let file = finding.file.as_deref().map(|file| format!("file={},", property(file))).unwrap_or_default();
        let line = finding.line.map(|line| format!("line={line},")).unwrap_or_default();
        writeln!(out, "::{command} {file}{line}title=tfmigrate {}::{}", finding.topic.id(), data(&finding.text()))?;
    }
    Ok(())
}

/// With no line break left, a user's text cannot start a command of its own.
fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
