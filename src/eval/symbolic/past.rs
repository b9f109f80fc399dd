//! The older of two versions of a root, whose names are read as what they have become.

use std::path::{Path, PathBuf};

use super::place::Place;
use super::term::TermId;
use super::{Evaluator, Scope, TooDeep};
use crate::addr::{Address, Name};
use crate::eval::concrete::Value;
use crate::model::{MovedDir, Node, Renames};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Step};

type Recall<'p> = dyn Fn(&Place<'_>, &Expr) -> Option<Value> + 'p;

pub struct Past<'p> {
    pub top: Node<'p>,
    /// Where each of its objects is now.
    pub destination: Box<dyn Fn(&Address) -> Address + 'p>,
    /// The variables and the outputs of any root that have a new name.
    pub variables: &'p Renames<Name>,
    pub outputs: &'p Renames<Name>,
    /// It means what it meant to the engine that has run it so far.
    pub is_upgraded: bool,
    /// A folder that has moved since, with the files in it.
    pub moved_dir: Option<&'p MovedDir>,
    /// What the rules of a provider upgrade have changed, and the newer version's root.
    pub upgrade: Option<(&'p crate::eval::upgrade::Upgrade, Node<'p>)>,
    /// The recorded value of a reference to a module, where that has taken the reference's place.
    pub recall: Option<Box<Recall<'p>>>,
}

impl<'p> Evaluator<'p> {
    pub(super) fn past_of(&self, node: Node<'_>) -> Option<&Past<'p>> {
        self.past.as_deref().filter(|past| past.top.id() == node.top().id())
    }

    pub(super) fn is_past(&self, node: Node<'_>) -> bool {
        self.past_of(node).is_some()
    }

    /// Where the file or folder that `node` knows at `path` is now.
    pub(super) fn present_path(&self, node: Node<'_>, path: &Path) -> PathBuf {
        self.past_of(node).and_then(|past| past.moved_dir).map_or_else(|| path.to_owned(), |moved| moved.apply(path))
    }

    pub(super) fn has_moved_dir(&self) -> bool {
        self.past.as_ref().is_some_and(|past| past.moved_dir.is_some())
    }

    /// Whether the newer version has added this variable to its root. No deployment sets it, so it has its default.
    pub(super) fn is_new_and_unset(&self, top: Node<'_>, name: &Name) -> bool {
        let Some(past) = self.past.as_deref().filter(|_| self.joint.is_none() && !self.is_past(top)) else {
            return false;
        };
        let is_known = past.top.module().variables.contains_key(past.variables.old_name(past.top.folder_id(), name));
        !is_known && top.root().all_inputs().all(|inputs| inputs.value(name).is_none())
    }

    /// `module` followed by `steps`, if a state's record stands for it up to its first computed index.
    pub(super) fn recorded<'e>(&mut self, scope: &Scope<'_, 'e>, steps: &'e [Step]) -> Result<Option<TermId>, TooDeep> {
        let Some(recall) = self.past_of(scope.place.node).and_then(|past| past.recall.as_ref()) else {
            return Ok(None);
        };
        let is_computed = |key: &Expr| !matches!(key.kind, ExprKind::Number(_) | ExprKind::String(_));
        let (fixed, rest) =
            steps.split_at(steps.iter().take_while(|step| !step.key().is_some_and(is_computed)).count());
        let root = Expr { span: Span::default(), kind: ExprKind::Variable("module".into()) };
        let reference = Expr { span: Span::default(), kind: ExprKind::Traversal(Box::new(root), fixed.to_vec()) };
        let Some(value) = recall(&scope.place, &reference).and_then(|value| self.terms.of_value(&value)) else {
            return Ok(None);
        };
        self.steps(scope, value, rest).map(Some)
    }
}
