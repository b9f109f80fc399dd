//! Keeps literal secrets out of everything that is shown.

mod published;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use crate::config::secrets::{self, Scanner};
use crate::diagnostic::{Diagnostic, Trait};
use crate::model::Project;
use crate::plan::Plan;
use crate::source::{Location, Source};
use crate::syntax;

/// Pieces of text to hide, as they are written in the files.
pub struct Mask(Option<AhoCorasick>);

impl Mask {
    /// Finds the secrets in every file that the plan shows any part of.
    pub fn new(plan: &Plan) -> Self {
        let edited = plan.changes.files.iter().flat_map(|file| file.before.iter().chain(&file.after));
        // A removal also shows the edits of stages that are still ahead.
        let stages = if plan.removal.is_some() { &plan.steps[..] } else { &[] };
        let staged = stages.iter().flat_map(|step| &step.files);
        let edited = edited.chain(staged.filter_map(|file| file.base.as_ref()));
        let notes = plan.diagnostics.iter().filter(|note| note.has(Trait::ForCopying));
        let notes: Vec<_> = notes.map(|note| Source::new("", note.next.as_str())).collect();
        Self::of(&plan.before, &plan.diagnostics, edited.chain(&notes), &plan.secrets)
    }

    pub fn for_messages(project: &Project, diagnostics: &[Diagnostic]) -> Self {
        Self::of(project, diagnostics, std::iter::empty(), &[])
    }

    fn of<'a>(
        project: &Project,
        messages: &'a [Diagnostic],
        shown: impl Iterator<Item = &'a Arc<Source>>,
        values: &[String],
    ) -> Self {
        let variables = project.par_folder_ids().flat_map_iter(|folder| &project.folder(folder).module.variables);
        let sensitive = variables.filter(|(_, block)| block.flag("sensitive") == Some(true));
        let scanner = Scanner { sensitive: sensitive.map(|(name, _)| name.as_str()).collect() };
        let mut seen = BTreeSet::new();
        let shown: Vec<_> = shown.chain(quoted(messages)).filter(|source| seen.insert(Arc::as_ptr(source))).collect();
        let mut pieces: BTreeSet<String> =
            shown.par_iter().with_max_len(16).flat_map_iter(|source| scanner.secrets_in(&source.text)).collect();
        for message in messages.iter().filter(|message| message.has(Trait::ShowsBrokenText)) {
            let Some(Location { source, span }) = message.location() else { continue };
            let line = &source.text[source.line_start(span.start())..source.line_end(span.start())];
            pieces.extend(scanner.secrets_on_broken_line(line));
        }
        for value in values {
            pieces.extend(secrets::string_piece(&syntax::quote(value)));
            if value.contains('\n') {
                pieces.extend(secrets::line_pieces(value));
            }
        }
        Self::hiding(pieces)
    }

    fn hiding(pieces: impl IntoIterator<Item = String>) -> Self {
        Self(AhoCorasick::new(pieces).ok())
    }

    /// [`Self::apply`], for the formats that end up in logs and pull requests.
    pub fn for_publishing(&self, text: &str) -> String {
        self.apply(&published::without_settings(text)).into_owned()
    }

    /// `text` with a star for each byte of a secret, so that spans still hold.
    pub fn apply<'t>(&self, text: &'t str) -> Cow<'t, str> {
        // With too many secrets to search for, nothing is safe to show.
        let Some(secrets) = &self.0 else { return "*".repeat(text.len()).into() };
        let mut hidden: Option<Vec<u8>> = None;
        for found in secrets.find_overlapping_iter(text) {
            let joins = |c: char| c.is_alphanumeric() || c == '_';
            let is_in_a_word = text[..found.start()].ends_with(joins) || text[found.end()..].starts_with(joins);
            if found.len() >= secrets::LONG || text[found.range()].starts_with('"') || !is_in_a_word {
                let bytes = &mut hidden.get_or_insert_with(|| text.into())[found.range()];
                let quotes = usize::from(bytes.len() > 1 && bytes.starts_with(b"\"") && bytes.ends_with(b"\""));
                let end = bytes.len() - quotes;
                bytes[quotes..end].fill(b'*');
            }
        }
        hidden.map_or(Cow::Borrowed(text), |bytes| String::from_utf8_lossy(&bytes).into_owned().into())
    }
}

fn quoted(diagnostics: &[Diagnostic]) -> impl Iterator<Item = &Arc<Source>> {
    diagnostics.iter().flat_map(|diagnostic| &diagnostic.labels).map(|(location, _)| &location.source)
}
