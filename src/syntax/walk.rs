//! Walks over expressions that know which names are bound by `for` and `dynamic`.

use super::ast::{Block, Body, Expr, ExprKind, For, Part, Step, StepKind};
use crate::source::Span;

/// A name that nothing around it binds, with the steps that follow it: `var.a[0]`.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    pub expr: &'a Expr,
    pub root: &'a str,
    pub steps: &'a [Step],
}

impl<'a> Reference<'a> {
    /// The name that the step at `index` selects.
    pub fn name(&self, index: usize) -> Option<&'a str> {
        self.steps.get(index)?.name()
    }

    /// Whether this starts with `root.name`.
    pub fn is(&self, root: &str, name: &str) -> bool {
        self.root == root && self.name(0) == Some(name)
    }

    /// The root name and its first `steps` steps.
    pub fn prefix(&self, steps: usize) -> Span {
        // In JSON, the span of a reference that is a whole string takes in the quotes. That of its first word does not.
        let start = if let ExprKind::Traversal(base, _) = &self.expr.kind { base.span } else { self.expr.span };
        match self.steps[..steps.min(self.steps.len())].last() {
            Some(step) => start.to(step.span),
            None => Span::new(self.expr.span.start(), self.expr.span.start() + self.root.len()),
        }
    }
}

type Child<'a> = (&'a Expr, Vec<&'a str>);

fn visit_parts<'a>(parts: &'a [Part], bound: &[&'a str], visit: &mut impl FnMut(&'a Expr, &[&'a str])) {
    for part in parts {
        match part {
            Part::Text(_) => {}
            Part::Interpolation(_, expr) => visit(expr, bound),
            Part::If { condition, then, otherwise } => {
                visit(condition, bound);
                visit_parts(then, bound, visit);
                visit_parts(otherwise, bound, visit);
            }
            Part::For { key_name, value_name, collection, body } => {
                visit(collection, bound);
                let names = key_name.iter().chain([value_name]).map(|name| name.as_str());
                visit_parts(body, &bound.iter().copied().chain(names).collect::<Vec<_>>(), visit);
            }
        }
    }
}

impl Expr {
    /// The expressions directly inside this one, each with the names that this one binds for it.
    pub fn children(&self) -> Vec<Child<'_>> {
        let mut children = Vec::new();
        self.visit_children(&mut |child, names| children.push((child, names.to_vec())));
        children
    }

    fn visit_children<'a>(&'a self, visit: &mut impl FnMut(&'a Expr, &[&'a str])) {
        let mut free = |child: &'a Expr| visit(child, &[]);
        match &self.kind {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Variable(_) => {}
            ExprKind::Template(parts) => visit_parts(parts, &[], visit),
            ExprKind::Tuple(items) => items.iter().for_each(free),
            ExprKind::Object(members) => members.iter().flat_map(|member| [&member.key, &member.value]).for_each(free),
            ExprKind::Traversal(base, steps) => {
                free(base);
                steps.iter().filter_map(Step::key).for_each(free);
            }
            ExprKind::Call(call) => call.arguments.iter().for_each(free),
            ExprKind::Parens(inner) | ExprKind::Unary(_, inner) => free(inner),
            ExprKind::Binary(_, operands) => operands.iter().for_each(free),
            ExprKind::Conditional(operands) => operands.iter().for_each(free),
            ExprKind::For(each) => {
                free(&each.collection);
                let names: &[&str] = match &each.key_name {
                    Some(key_name) => &[key_name, &each.value_name],
                    None => &[&each.value_name],
                };
                for inner in each.key.iter().chain([&each.value]).chain(&each.condition) {
                    visit(inner, names);
                }
            }
        }
    }

    /// As [`Self::children`], to be changed.
    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Variable(_) => {
                Vec::new()
            }
            ExprKind::Template(parts) => parts.iter_mut().flat_map(Part::children_mut).collect(),
            ExprKind::Tuple(items) => items.iter_mut().collect(),
            ExprKind::Object(members) => members.iter_mut().flat_map(|it| [&mut it.key, &mut it.value]).collect(),
            ExprKind::Traversal(base, steps) => {
                let keys = steps.iter_mut().filter_map(|step| match &mut step.kind {
                    StepKind::Index(key) => Some(key),
                    _ => None,
                });
                [&mut **base].into_iter().chain(keys).collect()
            }
            ExprKind::Call(call) => call.arguments.iter_mut().collect(),
            ExprKind::Parens(inner) | ExprKind::Unary(_, inner) => vec![inner],
            ExprKind::Binary(_, operands) => operands.iter_mut().collect(),
            ExprKind::Conditional(operands) => operands.iter_mut().collect(),
            ExprKind::For(each) => {
                let For { collection, key, value, condition, .. } = &mut **each;
                [collection].into_iter().chain(key).chain([value]).chain(condition).collect()
            }
        }
    }

    /// Calls `visit` on this expression and on every one inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.visit_children(&mut |child, _| child.walk(visit));
    }

    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut found = Vec::new();
        self.collect_references(&mut Vec::new(), &mut found);
        found
    }

    fn collect_references<'a>(&'a self, bound: &mut Vec<&'a str>, found: &mut Vec<Reference<'a>>) {
        if let Some((root, steps)) = self.as_reference() {
            if !bound.contains(&root) {
                found.push(Reference { expr: self, root, steps });
            }
            return steps.iter().filter_map(Step::key).for_each(|key| key.collect_references(bound, found));
        }
        self.visit_children(&mut |child, names| {
            let outer = bound.len();
            bound.extend(names);
            child.collect_references(bound, found);
            bound.truncate(outer);
        });
    }
}

impl Part {
    fn children_mut(&mut self) -> Vec<&mut Expr> {
        let (own, inside): (_, Vec<&mut Part>) = match self {
            Self::Text(_) => return Vec::new(),
            Self::Interpolation(_, expr) => return vec![expr],
            Self::If { condition, then, otherwise } => (condition, then.iter_mut().chain(otherwise).collect()),
            Self::For { collection, body, .. } => (collection, body.iter_mut().collect()),
        };
        [own].into_iter().chain(inside.into_iter().flat_map(Self::children_mut)).collect()
    }
}

impl Step {
    /// The expression between the brackets of an index.
    pub fn key(&self) -> Option<&Expr> {
        match &self.kind {
            StepKind::Index(key) => Some(key),
            _ => None,
        }
    }

    pub fn is_splat(&self) -> bool {
        matches!(self.kind, StepKind::AttributeSplat | StepKind::FullSplat)
    }

    /// How many of the steps after this splat apply to each element. After `.*`, an index in brackets applies to the
    /// result.
    pub fn reach(&self, rest: &[Step]) -> usize {
        if self.kind == StepKind::FullSplat {
            return rest.len();
        }
        let is_dotted = |step: &&Step| match &step.kind {
            StepKind::Attribute(_) => true,
            StepKind::Index(key) => key.span.end() == step.span.end(),
            StepKind::AttributeSplat | StepKind::FullSplat => false,
        };
        rest.iter().take_while(is_dotted).count()
    }
}

impl Block {
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", |label| label.as_str())
    }

    /// The type and the labels.
    pub fn header(&self) -> Span {
        Span::new(self.span.start(), self.braces.start() + 1)
    }

    /// The type of the blocks that this one yields: its own, or a `dynamic` block's label.
    pub fn yields(&self) -> &str {
        if self.kind == "dynamic" { self.label(0) } else { &self.kind }
    }

    /// The block whose body the yielded blocks have: itself, or a `dynamic` block's `content`.
    pub fn content(&self) -> &Self {
        match self.body.blocks_of("content").next() {
            Some(content) if self.kind == "dynamic" => content,
            _ => self,
        }
    }

    /// The name that a `dynamic` block binds for everything in it but `for_each`.
    pub fn iterator(&self) -> Option<&str> {
        let named =
            self.body.value("iterator").and_then(|name| name.as_str().or(Some(name.unwrapped().as_reference()?.0)));
        (self.kind == "dynamic").then(|| named.unwrap_or(self.label(0)))
    }

    /// Calls `visit` on every argument in this block, at any depth, with its name and the iterators in scope.
    pub fn arguments<'a>(&'a self, bound: &mut Vec<&'a str>, visit: &mut impl FnMut(&'a str, &'a Expr, &[&'a str])) {
        let (outer, iterator) = (bound.len(), self.iterator());
        if let Some(collection) = iterator.and(self.body.value("for_each")) {
            visit("for_each", collection, bound);
        }
        bound.extend(iterator);
        for attribute in &self.body.attributes {
            if iterator.is_none() || !matches!(attribute.name.as_str(), "for_each" | "iterator") {
                visit(&attribute.name, &attribute.value, bound);
            }
        }
        self.body.blocks.iter().for_each(|block| block.arguments(bound, visit));
        bound.truncate(outer);
    }

    /// Every reference in this block, with the name of the argument that it is in.
    pub fn references(&self) -> Vec<(&str, Reference<'_>)> {
        let mut found = Vec::new();
        self.arguments(&mut Vec::new(), &mut |name, value, bound| {
            let free = value.references().into_iter().filter(|reference| !bound.contains(&reference.root));
            found.extend(free.map(|reference| (name, reference)));
        });
        found
    }
}

impl Body {
    /// Calls `visit` on every expression in this body's blocks and arguments, at any depth.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.attributes.iter().for_each(|attribute| attribute.value.walk(visit));
        self.blocks.iter().for_each(|block| block.body.walk(visit));
    }
}

impl Expr {
    /// `true` or `false`, which 0.11 may quote.
    pub fn as_flag(&self) -> Option<bool> {
        match &self.unwrapped().kind {
            ExprKind::Bool(flag) => Some(*flag),
            ExprKind::String(text) => text.parse().ok(),
            _ => None,
        }
    }
}
