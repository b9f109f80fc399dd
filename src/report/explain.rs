//! `tfmigrate explain`: the pages of `migrations/` and `docs/messages.md`, which are built in.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use include_dir::{Dir, include_dir};
use similar::TextDiff;

use super::resource_type::ResourceType;
use super::style::{BOLD, PLACE};
use super::text::diff_line;
use crate::catalogue::rules::{Rule, Tested};
use crate::diagnostic::{Code, Severity};
use crate::rewrite::Migration;

static MIGRATIONS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/migrations");
const MESSAGES: &str = include_str!("../../docs/messages.md");

/// Something that has a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Migration(Migration),
    /// By its id.
    Rule(&'static str),
    Message(Code),
}

impl Topic {
    pub fn all() -> impl Iterator<Item = Self> {
        let rules = Rule::all().iter().map(|rule| Self::Rule(&rule.id));
        Migration::ALL
            .iter()
            .copied()
            .map(Self::Migration)
            .chain(rules)
            .chain(Code::ALL.iter().copied().map(Self::Message))
    }

    pub fn find(id: &str) -> Result<Self> {
        let wanted = id.to_lowercase().replace('_', "-");
        let likeness =
            |topic: &Self| strsim::jaro_winkler(&wanted, topic.id()) + f64::from(topic.id().contains(&wanted));
        match (Self::all().max_by(|a, b| likeness(a).total_cmp(&likeness(b))), ResourceType::nearest(id)) {
            (Some(topic), _) if topic.id() == wanted => Ok(topic),
            (_, Some(name)) => bail!("the catalogue has no type called {id}; did you mean `tfmigrate explain {name}`?"),
            (Some(topic), _) if likeness(&topic) > 0.75 => {
                bail!("no migration or message is called {id}; did you mean `tfmigrate explain {}`?", topic.id())
            }
            _ => bail!("no migration or message is called {id}; `tfmigrate explain` lists them"),
        }
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Migration(migration) => migration.id(),
            Self::Rule(id) => id,
            Self::Message(code) => code.id(),
        }
    }

    /// Markdown, without its heading.
    pub(super) fn page(self) -> &'static str {
        let has_heading =
            |text: &&str| text.lines().next().map(|line| line.trim_matches(['#', ' '])) == Some(self.id());
        let text = match self {
            Self::Migration(_) => self.file("README.md").filter(has_heading),
            Self::Rule(id) => return Rule::find(id).map_or("", |rule| rule.about.trim()),
            Self::Message(_) => MESSAGES.split("\n## ").find(has_heading),
        };
        text.and_then(|text| text.split_once('\n')).map_or("", |(_, body)| body.trim())
    }

    /// The page's first sentence, after a message's severity.
    pub(super) fn summary(self) -> String {
        let lines: Vec<&str> = self.page().lines().take_while(|line| !line.is_empty()).collect();
        let paragraph = without_links(&lines.join(" "));
        let sentence = paragraph.split(". ").nth(usize::from(matches!(self, Self::Message(_))));
        sentence.unwrap_or_default().trim_end_matches('.').to_owned()
    }

    /// Within `migrations/`.
    fn folder(self) -> PathBuf {
        let outer = if let Self::Rule(_) = self { "upgrade/rules" } else { "" };
        Path::new(outer).join(self.id())
    }

    fn file(self, name: &str) -> Option<&'static str> {
        MIGRATIONS.get_file(self.folder().join(name))?.contents_utf8()
    }

    /// What turns the example's `before/` into its `after/`.
    fn command(self) -> String {
        match self.file("command") {
            Some(command) => command.to_owned(),
            None => format!("apply {}", self.file("flags").unwrap_or_default()),
        }
    }

    /// The files of one side of the example, by their paths within it.
    fn example(self, side: &str) -> BTreeMap<&'static Path, &'static str> {
        let top = self.folder().join(side);
        let mut files = BTreeMap::new();
        let mut waiting = Vec::from_iter(MIGRATIONS.get_dir(&top));
        while let Some(dir) = waiting.pop() {
            waiting.extend(dir.dirs());
            files.extend(dir.files().filter_map(|file| file.path().strip_prefix(&top).ok().zip(file.contents_utf8())));
        }
        files
    }

    pub fn render(self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{BOLD}{}{BOLD:#}\n\n{}", self.id(), without_links(self.page()))?;
        if let Self::Message(_) = self {
            return Ok(());
        }
        if let Some(rule) = Rule::find(self.id()) {
            writeln!(out, "\n{}", facts_of(rule).join("\n"))?;
        }
        writeln!(out, "\n{BOLD}Example:{BOLD:#} what `tfmigrate {}` changes", self.command().trim())?;
        let before = self.example("before");
        let after = self.example("after");
        for path in before.keys().chain(after.keys().filter(|path| !before.contains_key(*path))) {
            let [old, new] = [&before, &after].map(|side| side.get(path).copied().unwrap_or_default());
            let diff = TextDiff::from_lines(old, new);
            for group in diff.grouped_ops(3) {
                let line = group.first().map_or(0, |op| op.old_range().start) + 1;
                let place = if old.is_empty() { " (new)".into() } else { format!(":{line}") };
                writeln!(out, "\n   {PLACE}{}{place}{PLACE:#}", path.display())?;
                for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
                    diff_line(change.tag(), change.value(), out)?;
                }
            }
        }
        Ok(())
    }
}

fn facts_of(rule: &Rule) -> Vec<String> {
    let provider = rule.provider;
    let mut facts = Vec::from_iter(rule.since.map(|since| format!("It needs {provider} {since} or later.")));
    facts.extend(rule.engines.iter().map(|engine| format!("With {:?}, it needs {engine} or later.", engine.flavor())));
    facts.extend(
        rule.needed_by.map(|major| format!("`--provider {provider}={major}` and later versions always run it.")),
    );
    facts.extend(rule.optional.then(|| "It is optional: it runs only when `--rule` names it.".to_owned()));
    facts.extend(rule.warning.clone());
    facts.push(match rule.tested {
        Tested::Deployed if rule.warning.is_some() => {
            "Its example is deployed with the real provider. After the upgrade, one apply destroys nothing and leaves no change to plan."
                .into()
        }
        Tested::Deployed => {
            "Its example is deployed with the real provider, and no change is planned after the upgrade.".into()
        }
        Tested::Validated => "Its example passes `validate` with the real providers. It has not been deployed.".into(),
    });
    facts
}

pub fn render_topics(out: &mut dyn Write) -> io::Result<()> {
    let width = Topic::all().map(|topic| topic.id().len()).max().unwrap_or_default();
    let mut last = "";
    for topic in Topic::all() {
        let group = match topic {
            Topic::Migration(_) => "Migrations",
            Topic::Rule(_) => "Rules of `upgrade`",
            Topic::Message(code) => match code.severity() {
                Severity::Error => "Errors of `check`",
                Severity::Blocker => "Blockers",
                Severity::Warning => "Warnings",
                Severity::Note => "Notes",
            },
        };
        if group != last {
            writeln!(out, "{}{BOLD}{group}{BOLD:#}", if last.is_empty() { "" } else { "\n" })?;
            last = group;
        }
        writeln!(out, "  {PLACE}{:width$}{PLACE:#}  {}", topic.id(), topic.summary())?;
    }
    writeln!(
        out,
        "\nRun `tfmigrate explain ID` to read about one, or `tfmigrate explain aws_db_instance` for a resource type."
    )
}

/// `[text](target)` as its text: the targets are paths that mean nothing outside the repository.
pub(super) fn without_links(markdown: &str) -> String {
    let mut plain = String::new();
    let mut rest = markdown;
    while let Some((before, after)) = rest.split_once("](") {
        let Some(((start, text), (_, next))) = before.rsplit_once('[').zip(after.split_once(')')) else { break };
        plain.extend([start, text]);
        rest = next;
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_migration_and_message_has_a_page_with_a_summary() {
        let missing: Vec<_> = Topic::all().filter(|topic| topic.summary().is_empty()).map(Topic::id).collect();
        assert_eq!(missing, [""; 0]);
    }

    #[test]
    fn every_migration_has_an_example_that_changes_something() {
        for topic in Migration::ALL.iter().copied().map(Topic::Migration) {
            assert_ne!(topic.example("before"), topic.example("after"), "{}", topic.id());
        }
    }

    #[test]
    fn every_section_of_the_messages_is_a_message_of_the_severity_that_it_states() {
        for id in MESSAGES.lines().filter_map(|line| line.strip_prefix("## ")) {
            let topic = Topic::find(id).unwrap();
            let Topic::Message(code) = topic else { panic!("{id} is also a migration") };
            assert!(topic.page().starts_with(&format!("{:?}. ", code.severity())), "{id}");
        }
    }
}
