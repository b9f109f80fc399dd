//! Takes entries out of a list, a map or a file of values, in HCL and in JSON.

use std::sync::Arc;

use super::{Draft, StepId, hcl};
use crate::config::{ConfigFile, Format};
use crate::edit::Edit;
use crate::source::{Source, Span};
use crate::syntax::json_edit;

/// All the entries of one list or map, of which some go.
pub struct Entries {
    /// In order, each with whether it goes.
    spans: Vec<(Span, bool)>,
    /// The argument or the member that holds them, if that is to go with the last of them.
    holder: Option<Span>,
}

impl Entries {
    pub fn new(spans: impl IntoIterator<Item = (Span, bool)>) -> Self {
        Self { spans: spans.into_iter().collect(), holder: None }
    }

    /// Has `holder` go too if no entry is left, as a `depends_on` does with its last one.
    pub fn held_by(self, holder: Span) -> Self {
        Self { holder: Some(holder), ..self }
    }

    /// For text that no draft edits: a block on its way to another file, or a `.tfvars` file.
    pub fn edits(&self, source: &Source) -> Vec<Edit> {
        let format = Format::of(&source.path);
        let removed = self.removed(format);
        match format {
            Format::Hcl => removed.into_iter().map(|span| hcl::remove_item(source, span)).collect(),
            Format::Json => json_edit::change(&source.text, &removed, &[]),
        }
    }

    /// In HCL, neighbours go as one span, since they share a comma or a blank line.
    fn removed(&self, format: Format) -> Vec<Span> {
        if let Some(holder) = self.holder
            && self.spans.iter().all(|(_, goes)| *goes)
        {
            return vec![holder];
        }
        let mut removed: Vec<Span> = Vec::new();
        let mut follows_removed = false;
        for &(span, goes) in &self.spans {
            match removed.last_mut() {
                Some(run) if goes && follows_removed && format == Format::Hcl => *run = run.to(span),
                _ if goes => removed.push(span),
                _ => {}
            }
            follows_removed = goes;
        }
        removed
    }
}

impl Draft<'_> {
    pub fn remove_entries(&mut self, step: StepId, file: &Arc<ConfigFile>, entries: &Entries) {
        for span in entries.removed(file.format) {
            self.remove_item(step, file, span);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit;

    fn without(name: &str, text: &str, gone: &[&str]) -> String {
        let source = Source::new(std::path::Path::new(name), text.to_owned());
        let span = |word: &str| text.find(word).map(|start| Span::new(start, start + word.len())).unwrap();
        let entries = ["\"a\"", "\"b\"", "\"c\""].map(|entry| (span(entry), gone.contains(&&entry[1..2])));
        edit::apply(text, &Entries::new(entries).edits(&source)).unwrap()
    }

    #[test]
    fn any_entries_can_go_and_leave_a_list() {
        for (name, opening, closing) in [("main.tf", "x = ", "\n"), ("main.tf.json", "{\"x\": ", "}")] {
            let list = |entries: &str| format!("{opening}[{entries}]{closing}");
            let all = list(r#""a", "b", "c""#);
            assert_eq!(without(name, &all, &["b", "c"]), list(r#""a""#));
            assert_eq!(without(name, &all, &["a", "b"]), list(r#""c""#));
            assert_eq!(without(name, &all, &["a", "c"]), list(r#""b""#));
        }
    }
}
