//! Two roots taken together, so that a value can be followed from one into the other.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use path_clean::PathClean;

use super::place::Place;
use super::term::{JOIN, Term, TermId};
use super::{Evaluator, Marks, Scope, Secrecy, TooDeep};
use crate::addr::{Address, ModuleInstance, Name, Relocation, ResourceAddr};
use crate::config::Variable;
use crate::eval::readers;
use crate::model::deployments::dependencies;
use crate::model::{Node, Project};
use crate::syntax::{ExprKind, Step};

/// The objects of the destination are named as if they were in a module of this name, which no call can have.
const DESTINATION: &str = "(destination)";

/// Blocks move from one root to another. In both versions they go by the address that they end at.
pub struct Joint<'p> {
    pub before: &'p Project,
    /// Both are of the newer version.
    pub source: Node<'p>,
    pub destination: Node<'p>,
    /// The blocks that move or are copied, each with its address in the destination.
    pub blocks: BTreeMap<Address, Address>,
    /// The same the other way round.
    pub origins: BTreeMap<Address, Address>,
    /// The destination's variables that stand for one of the source.
    pub variables: BTreeMap<Name, Name>,
}

impl<'p> Joint<'p> {
    fn is_destination(&self, node: Node<'_>) -> bool {
        node.root_id == self.destination.root_id
    }

    /// The name of an object of `node`'s root.
    pub(super) fn object(&self, node: Node<'_>, address: Address) -> Address {
        let there = ModuleInstance::default().child(DESTINATION, None);
        if self.is_destination(node) {
            return address.inside(&there);
        }
        let from = address.outermost();
        let moved = self.blocks.get(&from).and_then(|to| Relocation { from, to: to.clone() }.apply(&address));
        moved.map_or(address, |moved| moved.inside(&there))
    }

    /// The root and the address that such a name stands for.
    pub(super) fn find(&self, name: &Address) -> (Node<'p>, Address) {
        match name.module.0.first() {
            Some((call, _)) if call == DESTINATION => (self.destination, name.below(1)),
            _ => (self.source, name.clone()),
        }
    }

    /// The same in the older version.
    pub(super) fn origin(&self, name: &Address) -> (Node<'p>, Address) {
        let (top, address) = self.find(name);
        let block = address.outermost();
        let moved = self.origins.get_key_value(&block).filter(|_| self.is_destination(top));
        match moved.and_then(|(to, from)| Relocation { from: to.clone(), to: from.clone() }.apply(&address)) {
            Some(former) => (self.before.top(self.source.root_id), former),
            None => (self.before.top(top.root_id), address),
        }
    }

    /// The origin of a variable of `node`'s root.
    pub(super) fn variable(&self, node: Node<'_>, name: &Name) -> String {
        match self.variables.get(name) {
            _ if !self.is_destination(node) => format!("var.{name}"),
            Some(original) => format!("var.{original}"),
            None => format!("{DESTINATION} var.{name}"),
        }
    }

    /// Whether the newer version has added it, and not as a copy of one of the source's.
    fn is_new_variable(&self, top: Node<'_>, name: &Name) -> bool {
        let is_copy = self.is_destination(top) && self.variables.contains_key(name);
        !is_copy && !self.before.top(top.root_id).module().variables.contains_key(name)
    }

    /// The other root, in the version that `node` is of.
    fn other<'n>(&self, node: Node<'n>) -> Node<'n> {
        node.project.top(if self.is_destination(node) { self.source.root_id } else { self.destination.root_id })
    }
}

impl<'p> Evaluator<'p> {
    pub fn joining(self, joint: Option<Rc<Joint<'p>>>) -> Self {
        Self { joint, ..self }
    }

    /// `steps` of a `terraform_remote_state`, if they start with an output of the other root.
    pub(super) fn other_output<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        addr: &ResourceAddr,
        steps: &'e [Step],
    ) -> Result<Option<TermId>, TooDeep> {
        let node = scope.place.node;
        let (Some(joint), [outputs, name, rest @ ..]) = (&self.joint, steps) else { return Ok(None) };
        let other = joint.other(node);
        if outputs.name() != Some("outputs") || !readers::mirrors(node, addr, other) {
            return Ok(None);
        }
        let Some(written) = name.name().and_then(|name| other.module().output(name)) else { return Ok(None) };
        let value = self.expr(&Scope::of(&Place::top(other), scope.marks), written.expr)?;
        if scope.marks == Marks::Ignored {
            return self.steps(scope, value, rest).map(Some);
        }
        // A member of an object is stored as it is, even if it is null.
        let key = rest.first().and_then(Step::name).map(|name| self.terms.text(name));
        if let Some(member) = key.and_then(|key| self.terms.member(value, key)) {
            let member = self.without_marks(other, member)?;
            return self.steps(scope, member, &rest[1..]).map(Some);
        }
        if !rest.is_empty() && !self.may_be_null(other, value) && self.has_plain_keys(scope, rest)? {
            let part = self.steps(scope, value, rest)?;
            return self.without_marks(other, part).map(Some);
        }
        let stored = self.as_stored(other, value)?;
        self.steps(scope, stored, rest).map(Some)
    }

    /// A sensitive key marks what it selects.
    fn has_plain_keys<'e>(&mut self, scope: &Scope<'_, 'e>, steps: &'e [Step]) -> Result<bool, TooDeep> {
        for key in steps.iter().filter_map(Step::key) {
            let key = self.expr(scope, key)?;
            if self.secrecy(scope.place.node.top(), key)? != super::Secrecy::None {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The output of the other root that Terragrunt gives to a new variable, if the variable takes it as it is.
    pub(super) fn through_dependency(
        &mut self,
        node: Node<'_>,
        name: &Name,
        variable: Variable<'_>,
        marks: Marks,
    ) -> Result<Option<TermId>, TooDeep> {
        let Some(joint) = self.joint.clone().filter(|joint| node.is_root() && joint.is_new_variable(node, name)) else {
            return Ok(None);
        };
        let other = joint.other(node);
        let Some((output, is_guarded)) = dependencies::output_given(node, name, other) else { return Ok(None) };
        let Some(written) = other.module().output(output) else { return Ok(None) };
        let value = self.expr(&Scope::of(&Place::top(other), marks), written.expr)?;
        let default = variable.default().map(|default| &default.expr.kind);
        let takes_null = is_guarded && default == Some(&ExprKind::Null);
        let secrecy = if variable.0.flag("sensitive") == Some(true) { Secrecy::Whole } else { Secrecy::None };
        let is_unchanged = self.type_as_input(other, value) == Some(variable.kind())
            && (takes_null || !self.may_be_null(other, value))
            && (marks == Marks::Ignored || self.secrecy(other, value)? == secrecy);
        Ok(is_unchanged.then_some(value))
    }

    /// A path whose start is not known may be relative, and then names another file in each root.
    pub(super) fn anchored(&mut self, dir: &Path, path: TermId) -> TermId {
        let start = match &self.terms[path] {
            Term::Apply(name, parts) if name == JOIN => parts[0],
            Term::Apply(name, _) if matches!(name.as_str(), "pathexpand" | "abspath") => return path,
            _ => path,
        };
        match self.terms.as_text(start) {
            // A whole path names one folder with or without its last slash.
            Some(text) if start == path => {
                let text = text.trim_end_matches('/').to_owned();
                return self.terms.text(&text);
            }
            Some(_) => return path,
            None => {}
        }
        let dir = self.terms.text(&dir.to_string_lossy());
        self.terms.apply("{from}", vec![dir, path])
    }

    /// The local backend's paths are relative to the root that reads them.
    pub(super) fn anchor_state_paths(&mut self, node: Node<'_>, arguments: &mut [(Name, TermId)]) {
        let is_local = arguments.iter().any(|(name, it)| name == "backend" && self.terms.as_text(*it) == Some("local"));
        let Some((_, config)) = arguments.iter_mut().find(|(name, _)| name == "config") else { return };
        if self.joint.is_none() || !is_local {
            return;
        }
        let dir = &node.top().module().dir;
        let Term::Object(mut members) = self.terms[*config].clone() else {
            *config = self.anchored(dir, *config);
            return;
        };
        for (_, path) in &mut members {
            *path = self.terms.respell_path(*path, |start| dir.join(start).clean().display().to_string());
            *path = self.anchored(dir, *path);
        }
        *config = self.terms.object(members);
    }
}
