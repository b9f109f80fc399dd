//! The provider configurations that go with the modules, and the aliases that only carried them down.

use std::collections::BTreeSet;

use super::cut::{self, Cut};
use super::scope::Scope;
use super::sites;
use crate::addr::{ProviderAddr, ProviderRef, ProviderSource};
use crate::config::history::Removed;
use crate::config::{Call, ConfigFile, Passed, Provider, ProviderUse};
use crate::model::{Binding, FolderId, Node};
use crate::syntax::Expr;

type Slot = (FolderId, ProviderRef);

/// The configurations that one side asks for: the modules that go, or all that stays.
#[derive(Default)]
struct Users {
    blocks: BTreeSet<Slot>,
    sources: BTreeSet<ProviderSource>,
}

impl Users {
    fn add(&mut self, node: Node<'_>, reference: &ProviderRef) {
        self.sources.insert(node.source_of(&reference.name));
        if let Binding::Block { node, provider, .. } = node.resolve(reference) {
            self.blocks.insert((node.folder_id(), provider.reference.clone()));
        }
    }
}

pub(super) struct Usage<'s, 'p> {
    scope: &'s Scope<'p>,
    /// Aliases that a module above receives only to pass them on to those that go.
    conduits: BTreeSet<Slot>,
    going: Users,
    staying: Users,
}

impl<'s, 'p> Usage<'s, 'p> {
    pub fn of(scope: &'s Scope<'p>) -> Self {
        let mut usage = Self { scope, conduits: BTreeSet::new(), going: Users::default(), staying: Users::default() };
        for folder in scope.project.bottom_up() {
            if let Some(&node) = scope.folders.get(&folder) {
                let conduits = node.module().passed_on().filter(|reference| usage.is_conduit(node, reference));
                let conduits: Vec<Slot> = conduits.map(|reference| (folder, reference.clone())).collect();
                usage.conduits.extend(conduits);
            }
        }
        for top in scope.tops() {
            for node in top.all() {
                usage.add_module(node);
            }
            usage.add_states(top);
        }
        usage
    }

    fn is_dropped(&self, node: Node<'_>, (call, child): (&Call, Option<Node<'_>>), passed: &Passed) -> bool {
        self.scope.loses_call(node.folder_id(), &call.name)
            || child.is_some_and(|child| self.conduits.contains(&(child.folder_id(), passed.child.reference.clone())))
    }

    fn is_conduit(&self, node: Node<'_>, reference: &ProviderRef) -> bool {
        let module = node.module();
        let is_only_dropped = |call: (&Call, Option<Node<'_>>)| {
            let mut passed = call.0.passed.iter().filter(|passed| passed.parent.reference == *reference);
            passed.all(|passed| self.is_dropped(node, call, passed))
        };
        let is_received =
            |instance: Node<'_>| instance.caller().is_some_and(|(_, call)| call.passes(reference).is_some());
        // Under 0.11 any module below can ask for an alias by name.
        !reference.is_default()
            && node.target().has_expressions()
            && !module.used.contains(reference)
            && module.provider(reference).is_none_or(|provider| !provider.is_configured())
            && node.project.instances(node.folder_id()).all(is_received)
            && node.calls().all(is_only_dropped)
    }

    fn add(&mut self, node: Node<'_>, reference: &ProviderRef, goes: bool) {
        let users = if goes { &mut self.going } else { &mut self.staying };
        users.add(node, reference);
    }

    fn add_module(&mut self, node: Node<'_>) {
        let scope = self.scope;
        let module = node.module();
        let goes = scope.covers(node.root_id, &node.path());
        for reference in &module.used {
            self.add(node, reference, goes);
        }
        for import in &module.history.imports {
            if let Some(reference) = import.provider() {
                self.add(node, &reference, goes || sites::leads_inside(scope, node, &import.block));
            }
        }
        for reference in module.history.removed.iter().filter_map(Removed::provider) {
            self.add(node, &reference, goes);
        }
        for (call, child) in node.calls() {
            for passed in &call.passed {
                self.add(node, &passed.parent.reference, goes || self.is_dropped(node, (call, child), passed));
            }
        }
        if !goes {
            self.add_unseen_uses(node);
        }
    }

    /// A module that was not read may use whatever it inherits, and OpenTofu configures a provider for its functions.
    fn add_unseen_uses(&mut self, node: Node<'_>) {
        let has_unread =
            node.calls().any(|(call, child)| child.is_none() && !self.scope.loses_call(node.folder_id(), &call.name));
        for provider in node.lineage().flat_map(|above| &above.module().providers) {
            let reference = &provider.reference;
            let function = format!("provider::{}::", reference.to_string().replace('.', "::"));
            let is_inherited = reference.is_default() || !node.target().has_expressions();
            if (has_unread && is_inherited) || node.module().files().any(|file| file.mentions(&function)) {
                self.staying.add(node, reference);
            }
        }
    }

    fn add_states(&mut self, top: Node<'_>) {
        let mut bound: BTreeSet<(bool, &ProviderAddr)> = BTreeSet::new();
        for resource in top.root().states.iter().flat_map(|state| &state.resources) {
            let goes = self.scope.covers(top.root_id, &resource.module.path());
            bound.extend(resource.bindings.iter().map(|binding| (goes, &*binding.provider)));
        }
        for (goes, addr) in bound {
            let Some(node) = top.find(&addr.module) else { continue };
            let is_kind =
                |name: &str| name == addr.provider.kind() || node.source_of(name).kind == addr.provider.kind();
            let named = node.module().providers.iter().map(|provider| &provider.reference);
            for reference in named.filter(|reference| reference.alias == addr.alias && is_kind(&reference.name)) {
                self.add(node, reference, goes);
            }
        }
    }

    /// Whether a block of a folder that stays goes with the modules. `reads` says that its settings come from them.
    pub fn goes(&self, node: Node<'_>, provider: &Provider, reads: bool) -> bool {
        let slot = (node.folder_id(), provider.reference.clone());
        // The next resource that someone adds beside others of this provider would use the default without a word.
        let is_fallback =
            provider.reference.is_default() && self.staying.sources.contains(&node.source_of(&provider.reference.name));
        !self.staying.blocks.contains(&slot)
            && !provider.is_ignored()
            && provider.block.parts().iter().all(|part| is_ours(self.scope, &part.file))
            && (reads || (node.is_root() && self.going.blocks.contains(&slot) && !is_fallback))
    }

    /// Each conduit's declaration, and its entry in every call.
    pub fn conduit_cuts(&self) -> Vec<Cut> {
        let mut cuts = Vec::new();
        for (&folder, &node) in &self.scope.folders {
            let is_conduit = |folder, reference: &ProviderRef| self.conduits.contains(&(folder, reference.clone()));
            for proxy in node.module().providers.iter().filter(|proxy| is_conduit(folder, &proxy.reference)) {
                cuts.extend(Cut::parts(folder, proxy.block.parts(), &format!("provider {}", proxy.reference)));
            }
            for settings in &node.module().settings {
                let entries = settings.body.blocks_of("required_providers").flat_map(|block| &block.body.attributes);
                for aliases in entries.filter_map(|entry| entry.value.member("configuration_aliases")) {
                    let all = sites::elements(&aliases.value);
                    let goes =
                        |alias: &&Expr| ProviderUse::read(alias).is_ok_and(|it| is_conduit(folder, &it.reference));
                    let going = all.iter().filter(goes);
                    let spans = cut::entries(aliases.span(), all.len(), going.map(|alias| alias.span).collect());
                    let label = || "the alias that was passed on to it".to_owned();
                    cuts.extend(spans.into_iter().map(|span| Cut::item(folder, &settings.file, span, label())));
                }
            }
            for (call, child) in node.calls().filter(|(call, _)| !self.scope.loses_call(folder, &call.name)) {
                for part in call.block.parts() {
                    let (Some(child), Ok(Some((_, all)))) = (child, Passed::read(part)) else { continue };
                    let going = all.iter().filter(|passed| is_conduit(child.folder_id(), &passed.child.reference));
                    let mut spans: Vec<_> = going.map(|passed| passed.child.span.to(passed.parent.span)).collect();
                    // An override's map must stay, even empty, to go on replacing the other.
                    if let Some(map) = part.body.attribute("providers")
                        && !part.is_override
                    {
                        spans = cut::entries(map.span(), all.len(), spans);
                    }
                    let label = || format!("its entry in the providers of module.{}", call.name);
                    cuts.extend(spans.into_iter().map(|span| Cut::item(folder, &part.file, span, label())));
                }
            }
        }
        cuts
    }
}

/// Whether an edit to the file stays, and reaches only the folders that lose the modules.
pub(super) fn is_ours(scope: &Scope<'_>, file: &ConfigFile) -> bool {
    let is_concerned =
        |folder: &FolderId| scope.folders.contains_key(folder) || scope.project.instances(*folder).next().is_none();
    file.generator.is_none() && scope.project.sharers(&file.source).iter().all(is_concerned)
}
