//! Which outputs, locals and providers go with the modules, and at which stage.

use std::collections::BTreeSet;

use super::providers::{Usage, is_ours};
use super::scope::Scope;
use super::sites::{self, Item, Read, Site, Symbol};
use crate::model::{Node, Referent};
use crate::syntax::{self, Expr, ExprKind};

/// What becomes of the items that can be deleted.
#[derive(Default)]
pub(super) struct Deletions {
    /// Outputs that only re-export the modules.
    pub exports: BTreeSet<Symbol>,
    /// What stays until the calls go, and goes with them.
    pub last: BTreeSet<Symbol>,
}

impl Deletions {
    pub fn reaches(&self, read: &Read) -> bool {
        match read {
            Read::RemovedCall => true,
            Read::Symbol(symbol) => self.exports.contains(symbol),
            Read::Whole(folder) => self.exports.iter().any(|(other, _)| other == folder),
        }
    }

    pub fn goes(&self, symbol: &Symbol) -> bool {
        self.exports.contains(symbol) || self.last.contains(symbol)
    }

    /// Whether the value is made of the modules' outputs and nothing else.
    pub fn is_export(&self, scope: &Scope<'_>, node: Node<'_>, value: &Expr) -> bool {
        let is_export = |value: &Expr| self.is_export(scope, node, value);
        let is_filler = |value: &Expr| value.references().is_empty();
        match &value.unwrapped().kind {
            ExprKind::Conditional(operands) => {
                operands[1..].iter().any(is_export) && operands[1..].iter().all(|it| is_export(it) || is_filler(it))
            }
            ExprKind::Tuple(items) => !items.is_empty() && items.iter().all(is_export),
            ExprKind::Object(members) => !members.is_empty() && members.iter().all(|member| is_export(&member.value)),
            _ => {
                let references = value.references();
                let is_key = |inner: &syntax::Reference<'_>| {
                    references.iter().flat_map(|outer| outer.steps).any(|step| step.span.contains(inner.expr.span))
                };
                let mut reads =
                    references.iter().filter(|it| !is_key(it)).map(|it| match Referent::of(it.root, it.steps)? {
                        (Referent::Symbol(symbol), rest) => sites::read(scope, node, &symbol, rest),
                        _ => None,
                    });
                !references.is_empty()
                    && reads.all(|read| read.is_some_and(|it| !matches!(it, Read::Whole(_)) && self.reaches(&it)))
            }
        }
    }

    /// What reads the modules, by itself or through locals.
    fn derived<'s>(&self, sites: &'s [Site<'_>]) -> BTreeSet<&'s Symbol> {
        let mut derived = BTreeSet::new();
        loop {
            let known = derived.len();
            for site in sites {
                let reads_derived =
                    matches!(&site.read, Read::Symbol(local @ (_, Item::Local(_))) if derived.contains(local));
                if reads_derived || self.reaches(&site.read) {
                    derived.insert(&site.owner);
                }
            }
            if derived.len() == known {
                return derived;
            }
        }
    }

    /// Adds the calls, the providers that only they use, and the locals and outputs that only feed those.
    pub fn settle(&mut self, scope: &Scope<'_>, usage: &Usage<'_, '_>, sites: &[Site<'_>]) {
        let derived = self.derived(sites);
        self.last.extend(scope.calls.iter().map(|it| (it.parent.folder_id(), Item::Call(it.call.name.clone()))));
        for (&folder, &node) in &scope.folders {
            self.last.insert((folder, Item::Import));
            for provider in &node.module().providers {
                let symbol = (folder, Item::Provider(provider.reference.clone()));
                if usage.goes(node, provider, derived.contains(&symbol)) {
                    self.last.insert(symbol);
                }
            }
        }
        let feeds_only_last = |deletions: &Self, site: &Site<'_>| {
            let Read::Symbol(symbol) = &site.read else { return None };
            let is_next = deletions.last.contains(&site.owner) && !deletions.last.contains(symbol);
            let goes = is_next
                && match &symbol.1 {
                    Item::Local(name) => {
                        (derived.contains(symbol) || matches!(site.owner.1, Item::Provider(_) | Item::Local(_)))
                            && scope.folders[&symbol.0].module().local(name).is_some_and(|it| is_ours(scope, it.file))
                            && sites
                                .iter()
                                .all(|other| other.read != site.read || deletions.last.contains(&other.owner))
                    }
                    _ => deletions.exports.contains(symbol),
                };
            goes.then(|| symbol.clone())
        };
        while let Some(symbol) = sites.iter().find_map(|site| feeds_only_last(self, site)) {
            self.last.insert(symbol);
        }
    }
}
