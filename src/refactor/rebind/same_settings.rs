//! Finds the configuration of a root that has the settings that a lost one last had.

use rustc_hash::FxHashMap;

use super::stranded::{candidates, source_of};
use crate::addr::{ProviderAddr, ProviderSource};
use crate::eval::{Evaluator, Settings};
use crate::model::{Binding, Node, Past};

pub(super) struct SameSettings<'p> {
    top: Node<'p>,
    evaluator: Evaluator<'p>,
    by_source: FxHashMap<ProviderSource, FxHashMap<Settings, Binding<'p>>>,
}

impl<'p> SameSettings<'p> {
    pub fn new(top: Node<'p>) -> Self {
        Self { top, evaluator: Evaluator::default(), by_source: FxHashMap::default() }
    }

    /// What `addr` last had, under the source that the state gives it.
    pub fn old_settings(&mut self, addr: &ProviderAddr) -> Option<(Settings, &'p Past)> {
        let past = self.top.root().history.get(addr)?.as_ref().ok()?;
        if past.lost.is_some() || addr.key.is_some() {
            return None;
        }
        let settings = self.evaluator.settings(&past.block(addr)?).ok()??;
        Some((Settings { source: source_of(self.top, addr), ..settings }, past))
    }

    pub fn of(&mut self, addr: &ProviderAddr) -> Option<(Binding<'p>, &'p Past)> {
        let (settings, past) = self.old_settings(addr)?;
        let Self { top, evaluator, by_source } = self;
        let known = by_source.entry(settings.source.clone()).or_insert_with(|| {
            let mut known = FxHashMap::default();
            for binding in candidates(*top, addr).into_iter().map(|reference| top.resolve(&reference)) {
                if will_last(*top, &binding)
                    && let Ok(Some(settings)) = evaluator.settings(&binding)
                {
                    known.entry(settings).or_insert(binding);
                }
            }
            known
        });
        Some((known.get(&settings)?.clone(), past))
    }
}

fn will_last(top: Node<'_>, binding: &Binding<'_>) -> bool {
    match binding {
        Binding::Block { provider, .. } => !(top.project.is_ignored)(&provider.block.base().file.source.path),
        // Terragrunt can put a block where there is none to be seen.
        _ => !top.folder().has("terragrunt.hcl"),
    }
}
