//! All that is to change in one file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::hcl::{self, Style};
use super::{StepId, heading};
use crate::config::{ConfigFile, Format};
use crate::edit::{self, Edit};
use crate::source::Span;
use crate::syntax::{self, json_edit};

pub(super) type JsonAddition = (Span, Vec<String>, String);

#[derive(Default)]
pub(super) struct FileDraft {
    /// `None` for a new file.
    pub base: Option<Arc<ConfigFile>>,
    pub edits: Vec<(StepId, Edit)>,
    /// Which of `edits` add top-level blocks that are still to be laid out. That waits until all files do it at once.
    pub rough: Vec<usize>,
    /// Top-level blocks, and in JSON any member.
    pub removed: Vec<(StepId, Span)>,
    pub json: Vec<(StepId, JsonAddition)>,
    /// A heading goes with the last of its blocks.
    pub drops_headings: bool,
}

impl FileDraft {
    pub fn of(file: &Arc<ConfigFile>) -> Self {
        Self { base: Some(Arc::clone(file)), ..Self::default() }
    }

    pub fn loses_every_block(&self) -> bool {
        let is_removed = |block: &Span| self.removed.iter().any(|(_, removed)| removed == block);
        !self.removed.is_empty() && self.base.as_ref().is_some_and(|base| base.outline.iter().all(is_removed))
    }

    fn lay_out(&mut self) {
        let Some(base) = self.base.as_ref().filter(|_| !self.rough.is_empty()) else { return };
        let style = Style::of(&base.source);
        for &position in &self.rough {
            let (_, edit) = &mut self.edits[position];
            edit.text = style.blocks(&edit.text);
        }
    }

    fn remove_headings(&mut self) {
        let Some(base) = self.base.as_ref().filter(|_| self.drops_headings) else { return };
        let removed: BTreeMap<Span, StepId> = self.removed.iter().map(|&(step, span)| (span, step)).collect();
        for section in heading::emptied(base, |block| removed.contains_key(&block)) {
            let gains_text = self.edits.iter().any(|(_, edit)| section.whole.contains(edit.span));
            if !gains_text {
                self.removed.push((removed[&section.blocks[0]], section.heading));
            }
        }
    }

    pub fn into_edits(mut self) -> Vec<(StepId, Edit)> {
        self.lay_out();
        self.remove_headings();
        // A linked file is asked for the same change by each folder that has it.
        let mut seen = rustc_hash::FxHashSet::default();
        self.edits.retain(|(_, edit)| seen.insert(edit.clone()));
        self.removed.sort_by_key(|&(step, span)| (span, step));
        self.removed.dedup_by_key(|(_, span)| *span);

        let first = self.removed.iter().map(|(step, _)| *step).chain(self.json.iter().map(|(step, _)| *step)).min();
        let removed: Vec<Span> = self.removed.iter().map(|(_, span)| *span).collect();
        let added: Vec<JsonAddition> = self.json.into_iter().map(|(_, addition)| addition).collect();
        match (&self.base, first) {
            (Some(base), _) if base.format == Format::Hcl => {
                let mut edits = realigned(base, self.edits);
                edits.extend(hcl::remove_blocks(&base.source, &self.removed));
                edits
            }
            (Some(base), Some(step)) => {
                let structural = json_edit::change(&base.source.text, &removed, &added);
                self.edits.into_iter().chain(structural.into_iter().map(|edit| (step, edit))).collect()
            }
            (None, Some(step)) => {
                const EMPTY: &str = "{\n}\n";
                let text = edit::apply(EMPTY, &json_edit::change(EMPTY, &[], &added));
                vec![(step, Edit::insert(0, text.unwrap_or_default()))]
            }
            (_, None) => self.edits,
        }
    }
}

/// Joins the edits inside each block that was laid out as `terraform fmt` does it into one that keeps it so.
fn realigned(file: &ConfigFile, edits: Vec<(StepId, Edit)>) -> Vec<(StepId, Edit)> {
    let mut by_block: BTreeMap<Option<Span>, Vec<(StepId, Edit)>> = BTreeMap::new();
    for (step, edit) in edits {
        let candidate = file.outline.get(file.outline.partition_point(|block| block.end() < edit.span.end()));
        let is_inside = |block: &&Span| block.start() < edit.span.start() && edit.span.start() < block.end();
        by_block.entry(candidate.filter(is_inside).copied()).or_default().push((step, edit));
    }
    let (text, style) = (&file.source.text, Style::of(&file.source));
    let realign = |block: Span, edits: &[(StepId, Edit)]| {
        let before = &text[block.range()];
        let after = edit::splice(text, block, edits.iter().map(|(_, edit)| edit)).ok()?;
        let step = edits.iter().map(|(step, _)| *step).min()?;
        (syntax::tidy(before, style.indent) == before)
            .then(|| (step, Edit::replace(block, syntax::tidy(&after, style.indent))))
    };
    let joined = by_block
        .into_iter()
        .map(|(block, edits)| block.and_then(|block| realign(block, &edits)).map_or(edits, |edit| vec![edit]));
    joined.flatten().collect()
}
