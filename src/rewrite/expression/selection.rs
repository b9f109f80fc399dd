//! Selecting part of a value, which can be done on the spot where the value is written out.

use super::tree::Expression;
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind, Step, StepKind};

/// An attribute or an index.
#[derive(Clone)]
pub struct Key {
    pub(super) step: Step,
    /// With its dot or its brackets.
    pub(super) text: String,
}

impl Key {
    /// `.name`, or `["name"]` where that is no identifier.
    pub fn named(name: &str) -> Self {
        if !syntax::is_identifier(name) {
            return Self::index(Expression::string(name));
        }
        Self { step: Step { span: Span::default(), kind: StepKind::Attribute(name.into()) }, text: format!(".{name}") }
    }

    pub fn index(key: Expression) -> Self {
        // A step that ends where its key does is the older `.0`.
        let span = Span::at(key.tree.span.end() + 1);
        Self { text: format!("[{key}]"), step: Step { span, kind: StepKind::Index(key.tree) } }
    }

    pub fn splat() -> Self {
        Self { step: Step { span: Span::default(), kind: StepKind::FullSplat }, text: "[*]".to_owned() }
    }

    /// `step` in today's spelling: `[0]` for `.0`, and `[*]` for `.*`.
    pub fn of_step(step: &Step) -> Self {
        match &step.kind {
            StepKind::Attribute(name) => Self::named(name),
            StepKind::Index(key) => Self::index(Expression::of_tree(key)),
            StepKind::AttributeSplat | StepKind::FullSplat => Self::splat(),
        }
    }

    pub fn is_splat(&self) -> bool {
        self.step.is_splat()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A step that has no reference in it, with its own text.
    pub fn written(step: &Step, text: &str) -> Self {
        Self { step: step.clone(), text: text.to_owned() }
    }

    pub fn name(&self) -> Option<&str> {
        self.step.name()
    }

    /// The part of a written-out collection that this key selects.
    pub fn part_of<'e>(&self, collection: &'e Expr) -> Option<&'e Expr> {
        match (&collection.unwrapped().kind, self.step.key().map(|key| &key.kind)) {
            (ExprKind::Tuple(items), Some(ExprKind::Number(digits))) => items.get(digits.parse::<usize>().ok()?),
            _ => literal_member(collection, self.name()?),
        }
    }
}

impl Expression {
    pub fn select(self, key: &Key) -> Self {
        match key.part_of(&self.tree) {
            Some(part) => self.part(part).on_one_line(),
            None => self.followed_by(std::slice::from_ref(key)),
        }
    }
}

/// The member `name` of an object that is written out with plain keys.
pub fn literal_member<'e>(object: &'e Expr, name: &str) -> Option<&'e Expr> {
    if !object.has_plain_keys() {
        return None;
    }
    object.unwrapped().member(name).map(|member| &member.value)
}

impl Expr {
    /// Whether it is an object whose keys are all written out.
    pub fn has_plain_keys(&self) -> bool {
        match &self.unwrapped().kind {
            ExprKind::Object(members) => members.iter().all(|member| member.key.as_str().is_some()),
            _ => false,
        }
    }
}
