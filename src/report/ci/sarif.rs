//! `--format sarif`: SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Finding, Findings};
use crate::diagnostic::Severity;
use crate::plan::Plan;
use crate::report::Tense;
use crate::report::explain::{Topic, without_links};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn render(plan: &Plan, tense: Tense<'_>, out: &mut dyn Write) -> io::Result<()> {
    let findings = Findings::of(plan, tense).by_urgency();
    let topics: BTreeSet<Topic> = findings.iter().map(|finding| finding.topic).collect();
    let rules: Vec<Value> = topics.into_iter().map(rule).collect();
    let driver = json!({ "name": "tfmigrate", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    let mut log = json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [{ "tool": { "driver": driver } }] });
    log["runs"][0]["results"] = findings.iter().map(result).collect();
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

fn rule(topic: Topic) -> Value {
    json!({ "id": topic.id(), "shortDescription": message(&topic.summary()), "help": message(&without_links(topic.page())) })
}

fn result(finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::Error | Severity::Blocker => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    };
    let mut result = json!({ "ruleId": finding.topic.id(), "level": level, "message": message(&finding.text()) });
    if let Some(file) = &finding.file {
        result["locations"] = json!([location(file, finding.line.unwrap_or(1))]);
    }
    if !finding.also.is_empty() {
        result["relatedLocations"] = finding.also.iter().map(|(file, line)| location(file, *line)).collect();
    }
    result
}

fn location(file: &str, line: usize) -> Value {
    let artifact = json!({ "uri": utf8_percent_encode(file, ESCAPED_IN_PATHS).to_string(), "uriBaseId": "%SRCROOT%" });
    json!({ "physicalLocation": { "artifactLocation": artifact, "region": { "startLine": line } } })
}

/// In SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
