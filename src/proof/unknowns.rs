//! What tfmigrate does not understand, it does not vouch for: a step is unchecked if such a thing could bear on it.

use std::collections::BTreeSet;

use super::comparison::Comparison;
use super::finding::{Aspect, Verdict};
use crate::addr::{Name, ProviderSource};
use crate::config::{Bearing, Declared, Ignores, Merged, Module};
use crate::diagnostic::Code;
use crate::model::{Node, Symbol, unknowns};
use crate::syntax::Expr;

impl<'p> Comparison<'p> {
    pub(super) fn unknowns(&mut self) {
        if self.is_across() {
            return;
        }
        let mut ignores = Ignores::default();
        for node in self.before.all() {
            for unknown in unknowns(node) {
                if ignores.accepts_at(&unknown.at, Code::NotUnderstood) {
                    continue;
                }
                for culprit in self.changes_within(node, &unknown.bears_on) {
                    let summary = format!("tfmigrate does not understand {}", unknown.what);
                    self.report(Verdict::Unchecked, Aspect::Unknown, culprit, Some(unknown.at.clone()), summary);
                }
            }
        }
    }

    /// The modules whose change something in `node` could bear on.
    fn changes_within(&self, node: Node<'p>, bearing: &Bearing) -> Vec<Node<'p>> {
        let child = |call: &str| node.call(call).and_then(|(_, child)| child);
        let is_changed = match bearing {
            Bearing::Module => return self.edited_below(node),
            Bearing::Call(name) => {
                let below = child(name).map(|child| self.edited_below(child)).unwrap_or_default();
                if !below.is_empty() {
                    return below;
                }
                self.is_rewritten(node, |module| Some(&module.calls.iter().find(|call| call.name == name)?.block))
            }
            Bearing::Argument { call, variable } => {
                return child(call).map(|child| self.edited_readers(child, variable)).unwrap_or_default();
            }
            Bearing::Variable(name) if self.is_rewritten(node, |module| module.variables.get(name)) => true,
            Bearing::Variable(name) => return self.edited_readers(node, name),
            Bearing::Provider(reference) => self.is_rewritten(node, |module| Some(&module.provider(reference)?.block)),
            Bearing::Generated(text) => self.changes_providers() || self.changes_names_in(text),
            Bearing::Resource(_) | Bearing::Output(_) => self.has_other_text(node),
        };
        if is_changed { vec![node] } else { Vec::new() }
    }

    /// Whether a provider block comes, goes or changes, or a module gains a provider whose source the root may generate.
    fn changes_providers(&self) -> bool {
        let configured = |top: Node<'p>| {
            let blocks =
                top.all().flat_map(|node| &node.module().providers).flat_map(|provider| provider.block.parts());
            blocks.map(Declared::text).collect::<BTreeSet<_>>()
        };
        let is_in_doubt =
            |name: &Name| self.before.module().requirement(name).is_none() && !ProviderSource::is_hashicorps(name);
        let in_doubt = |top: Node<'p>| {
            let used = top.all().flat_map(|node| node.module().used.iter().map(move |it| (node.is_root(), &it.name)));
            used.filter(|(_, name)| *name != "terraform" && is_in_doubt(name)).collect::<BTreeSet<_>>()
        };
        configured(self.before) != configured(self.after) || !in_doubt(self.after).is_subset(&in_doubt(self.before))
    }

    /// Whether the root gains or loses a name that is one of the words of `text`.
    fn changes_names_in(&self, text: &str) -> bool {
        let words: BTreeSet<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').collect();
        let [old, new] = [self.before, self.after].map(|top| BTreeSet::from_iter(Symbol::all_in(top.module())));
        let is_named = |symbol: &Symbol| {
            let kind = symbol.to_string().split('.').next().map(str::to_owned).unwrap_or_default();
            words.contains(symbol.name()) && words.iter().any(|word| word.starts_with(&kind))
        };
        old.symmetric_difference(&new).any(is_named)
    }

    fn newer(&self, node: Node<'_>) -> Option<&'p Module> {
        self.after.find(&node.path()).map(Node::module)
    }

    fn has_other_text(&self, node: Node<'_>) -> bool {
        self.newer(node)
            .is_none_or(|new| !node.module().files().map(|it| &it.source).eq(new.files().map(|it| &it.source)))
    }

    fn edited_below(&self, top: Node<'p>) -> Vec<Node<'p>> {
        top.subtree().into_iter().filter(|node| self.has_other_text(*node)).collect()
    }

    /// Whether the block that `find` picks comes, goes, or gets another text.
    fn is_rewritten(&self, node: Node<'p>, find: impl Fn(&'p Module) -> Option<&'p Merged>) -> bool {
        let text =
            |block: &'p Merged| block.parts().iter().map(|part| &part.file.source[part.span]).collect::<Vec<_>>();
        find(node.module()).map(text) != self.newer(node).and_then(&find).map(text)
    }

    /// The edited modules, at or below `node`, with a provider block that reads its `variable`.
    fn edited_readers(&self, node: Node<'p>, variable: &str) -> Vec<Node<'p>> {
        let module = node.module();
        let mut carriers: BTreeSet<(&str, Name)> = [("var", variable.into())].into();
        let reads = |carriers: &BTreeSet<(&str, Name)>, expr: &Expr| {
            expr.references().iter().any(|it| carriers.iter().any(|(root, name)| it.is(root, name)))
        };
        let locals: Vec<_> = module.blocks_of("locals").flat_map(|(_, block)| &block.body.attributes).collect();
        let is_new_carrier = |carriers: &BTreeSet<(&str, Name)>, local: &crate::syntax::Attribute| {
            !carriers.contains(&("local", local.name.clone())) && reads(carriers, &local.value)
        };
        while let Some(local) = locals.iter().find(|local| is_new_carrier(&carriers, local)) {
            carriers.insert(("local", local.name.clone()));
        }
        let mut readers = Vec::new();
        let mut references = module.blocks_of("provider").flat_map(|(_, block)| block.references());
        let is_read = references.any(|(_, it)| carriers.iter().any(|(root, name)| it.is(root, name)));
        if is_read && !node.is_root() && self.has_other_text(node) {
            readers.push(node);
        }
        for (call, child) in node.calls() {
            for (_, argument) in call.block.attributes().filter(|(_, argument)| reads(&carriers, &argument.value)) {
                readers.extend(child.into_iter().flat_map(|child| self.edited_readers(child, &argument.name)));
            }
        }
        readers
    }
}
