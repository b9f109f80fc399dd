//! A root keeps what others see of it: its outputs, its variables and where its state is.

use std::collections::BTreeSet;
use std::path::Path;

use super::comparison::Comparison;
use super::finding::Aspect;
use super::providers::Bound;
use crate::config::{Merged, Module, Variable};
use crate::eval::{Place, TooDeep};
use crate::syntax::{self, Block, Expr};

impl Comparison<'_> {
    pub(super) fn interface(&mut self) -> Result<(), TooDeep> {
        if self.is_across() {
            return self.arrivals();
        }
        if self.examined.0.iter().any(|node| node.is_root()) {
            self.outputs()?;
            self.variables()?;
        }
        let is_new_root = self.before.module().entries.is_empty();
        if !is_new_root && backend(self.before.module()) != backend(self.after.module()) {
            let at = self.before.module().backend().map(|backend| backend.location());
            self.differs(Aspect::Interface, self.before, at, "the backend would change".into());
        }
        self.thin_root()
    }

    fn outputs(&mut self) -> Result<(), TooDeep> {
        let (old, new) = (Place::top(self.before), Place::top(self.after));
        let folder = self.before.folder_id();
        for (name, block) in &self.before.module().outputs {
            // A root cannot have an ephemeral output, so that is for the folder's callers.
            if self.claim.released.contains(&(folder, name.clone())) || block.flag("ephemeral") == Some(true) {
                continue;
            }
            let renamed = self.claim.outputs.new_name(folder, name);
            if self.evaluator.stored_output(&old, name)? != self.evaluator.stored_output(&new, renamed)? {
                let summary = format!("the output {name} would change");
                self.differs(Aspect::Interface, self.before, Some(block.location()), summary);
            }
        }
        Ok(())
    }

    /// Values are followed only as far as a root's variable, so its default is compared here.
    fn variables(&mut self) -> Result<(), TooDeep> {
        let (was, is) = (self.before.module(), self.after.module());
        let folder = self.before.folder_id();
        let copied = self.claim.transfer.iter().flat_map(|transfer| &transfer.variables);
        let copied: BTreeSet<_> = copied.map(|(_, new)| new).collect();
        for (name, block) in &is.variables {
            let renames = &self.claim.variables;
            let old = was.variables.get_key_value(renames.old_name(folder, name));
            let old = old.filter(|(old, _)| renames.new_name(folder, old) == name);
            let is_given = || self.claim.transfer.is_some() && self.after.values_of(name).contains_key("");
            if old.is_none() && (copied.contains(name) || is_given()) {
                continue;
            }
            let summary = match old {
                None if Variable(block).default().is_none() => format!("var.{name} would have no value"),
                Some((_, old)) if self.default(old)? != self.default(block)? => {
                    format!("the default of var.{name} would change")
                }
                Some((_, old)) if Variable(old).kind() != Variable(block).kind() => {
                    format!("the type of var.{name} would change")
                }
                _ => continue,
            };
            self.differs(Aspect::Interface, self.before, Some(block.location()), summary);
        }
        Ok(())
    }

    fn default(&mut self, variable: &Merged) -> Result<Option<crate::eval::TermId>, TooDeep> {
        let place = Place::top(self.after);
        Variable(variable).default().map(|default| self.evaluator.value(&place, default.expr)).transpose()
    }

    /// A state names a root's configurations by their aliases, so a thin root must have each under the name it had.
    fn thin_root(&mut self) -> Result<(), TooDeep> {
        let root = self.before.root();
        let may_have_state = !root.has_read_every_state() || !root.states.is_empty();
        let Some((call, Some(inner))) = self.before.calls().next() else { return Ok(()) };
        if !root.is_new || !may_have_state || matches!(self.claim.orphans, super::Orphans::Later) {
            return Ok(());
        }
        let (old, new) = (Place::top(self.before).child(call, inner, None), Place::top(self.after));
        for provider in &inner.module().providers {
            let reference = &provider.reference;
            let was = Bound { place: &old, binding: inner.resolve(reference) };
            let binding = self.after.resolve_source(inner.source_of(&reference.name), reference.alias.as_ref());
            if self.are_same(&was, &Bound { place: &new, binding })? == Some(false) {
                let summary = format!("the thin root would not have {reference} under that name");
                self.differs(Aspect::Interface, inner, Some(provider.block.location()), summary);
            }
        }
        Ok(())
    }
}

/// A local backend's paths either move with the root or lead to where they did.
fn backend(module: &Module) -> Option<String> {
    let backend = module.backend()?;
    if backend.kind() != "local" {
        return Some(describe(backend.block));
    }
    let place = |name| {
        let path = path_clean::clean(Path::new(backend.setting(name)?));
        Some(if path.starts_with("..") { path_clean::clean(module.dir.join(path)) } else { path })
    };
    Some(format!("{:?}", ["path", "workspace_dir"].map(place)))
}

fn describe(block: &Block) -> String {
    let print = |expr: &Expr| syntax::print(expr.unwrapped(), &mut |inner| inner.as_reference().map(|_| "?".into()));
    let attributes = block.body.attributes.iter().map(|it| format!("{} = {}", it.name, print(&it.value)));
    let items: Vec<String> = attributes.chain(block.body.blocks.iter().map(describe)).collect();
    format!("{} {:?} {items:?}", block.kind, block.labels)
}
