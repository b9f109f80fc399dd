//! A lifted block as the ordinary files have it, without what override files change.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::export::Exports;
use super::route::{Route, Routes, Way};
use super::translate::Translator;
use crate::addr::ProviderRef;
use crate::config::{Format, Provider};
use crate::diagnostic::Diagnostic;
use crate::model::{FolderId, Node, Project, RootId};
use crate::refactor::declare::VersionHome;
use crate::syntax;

/// A block in the root's terms.
pub(super) struct Translated {
    pub text: String,
    pub is_per_instance: bool,
    pub secrets: Vec<String>,
}

/// By the root and the block's new name there.
pub(super) type Translations = FxHashMap<(RootId, ProviderRef), Translated>;

#[derive(Clone, Copy)]
pub(super) struct Ordinary<'a> {
    /// The project without its override files, if it has any.
    pub plain: Option<&'a Project>,
    pub cautious: &'a BTreeSet<FolderId>,
}

impl<'a> Ordinary<'a> {
    pub fn block(self, owner: Node<'a>, route: &Route<'a>) -> (Node<'a>, &'a Provider) {
        let node = self.plain.and_then(|plain| owner.counterpart(plain));
        let found = node.and_then(|node| Some((node, node.module().provider(&route.need.provider.reference)?)));
        found.unwrap_or((owner, route.need.provider))
    }

    pub fn translate(
        self,
        exports: &mut Exports,
        owner: Node<'a>,
        route: &Route<'a>,
    ) -> Result<Translated, Box<Diagnostic>> {
        let (node, provider) = self.block(owner, route);
        let mut translator = Translator::new(exports);
        translator.is_cautious = self.cautious.contains(&route.need.subject);
        let is_moved = VersionHome::of(owner.project, route.need.subject, provider) == VersionHome::Requirements;
        let text = translator.block(node, provider, &route.value, !owner.target().has_sources() && !is_moved)?;
        let text = if provider.block.base().file.format == Format::Hcl { syntax::spaced(&text) } else { text };
        Ok(Translated { text, is_per_instance: translator.is_per_instance, secrets: translator.secrets })
    }

    /// Translates the new blocks of all roots at once. One that reads an output is left out and must wait for its turn,
    /// since the output's name depends on those that were added before it.
    pub fn translate_ahead(self, project: &'a Project, routes: &Routes<'a>) -> Translations {
        let mut wanted = Vec::new();
        for (&(folder, position), routes) in &routes.calls {
            let Some(top) = project.root_at(folder).filter(|top| top.root().is_selected) else { continue };
            let call = &top.module().calls[position];
            wanted.extend(routes.iter().filter(|route| route.way == Way::New).map(|route| (top, call, route)));
        }
        let translated = wanted.into_par_iter().with_max_len(32).filter_map(|(top, call, route)| {
            let mut exports = Exports::default();
            let block = self.translate(&mut exports, route.need.owner(top, call)?, route).ok()?;
            exports.read.is_empty().then(|| ((top.root_id, route.value.clone()), block))
        });
        translated.collect()
    }
}
