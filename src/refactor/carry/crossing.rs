//! The part of a reference that is worked out on one side of a boundary and handed to the other.
//!
//! That part is evaluated always, while the reference may be evaluated only sometimes. So in
//! `var.create ? aws_vpc.main[0].id : null` it is `aws_vpc.main[*].id`, which cannot fail, and the index stays behind.

use crate::config::{Module, Repetition};
use crate::edit::Edit;
use crate::model::{Role, Symbol, Use};
use crate::rewrite::expression::{Expression, Key, Loop};
use crate::rewrite::names;
use crate::rewrite::{Shortcut, Shortcuts};
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind, Part, Step, StepKind};

pub struct Crossing {
    /// As the side that has the value names it.
    pub symbol: Symbol,
    /// What follows the symbol, as in `[*].id`.
    selection: Vec<Key>,
    /// Names for it, the best first.
    pub names: Vec<String>,
    /// It is an entry of `depends_on`.
    pub is_dependency: bool,
    /// Any value that waits for the symbol will do.
    pub is_only_order: bool,
    /// It is in the one instance of a block that may have none.
    pub is_optional: bool,
    /// The splat in `selection` stands for a map, with the keys of a `for_each`.
    is_by_key: bool,
    /// The text that the handed value takes the place of.
    replaced: Span,
    /// A step after that which the handed value has taken already.
    dropped: Option<Span>,
}

impl Crossing {
    /// `module` is where `found` is written, and `symbol` what its symbol is called once the move is made.
    pub fn of(found: &Use<'_>, module: &Module, symbol: &Symbol, shortcuts: &Shortcuts) -> Self {
        let whole = Self::of_steps(found, symbol, &[]);
        let Some(block) = found.symbol.address().and(found.symbol.block_in(module)) else { return whole };
        let repetition = Repetition::of(block);
        let is_attribute =
            |position: usize| found.rest.get(position).is_some_and(|it| matches!(it.kind, StepKind::Attribute(_)));
        let length = match found.rest.first() {
            None => 0,
            // A block that is not enabled is null, and has no attributes.
            Some(_) if block.enabled().is_some() && is_guarded(found) => 0,
            Some(first) if first.is_splat() => splat_length(found),
            Some(_) if repetition == Repetition::Once && is_attribute(0) => attribute_length(found),
            Some(first) if repetition == Repetition::Once || !is_attribute(1) => {
                usize::from(is_fixed(first) && !is_guarded(found))
            }
            Some(first) if is_fixed(first) && !is_guarded(found) => 2,
            Some(_) if shortcuts.allow(Shortcut::Splat(found.symbol.clone())) => {
                return Self { is_by_key: repetition == Repetition::ForEach, ..Self::of_every_instance(found, symbol) };
            }
            Some(_) => 0,
        };
        let mut crossing = Self::of_steps(found, symbol, &found.rest[..length]);
        if length == 0 && repetition != Repetition::Once {
            crossing.names = names::for_value(symbol, None, true);
        }
        crossing
    }

    pub(super) fn of_steps(found: &Use<'_>, symbol: &Symbol, steps: &[Step]) -> Self {
        let attribute = steps.iter().rev().find_map(Step::name);
        let is_plural = steps.iter().any(Step::is_splat);
        let is_resource = matches!(symbol, Symbol::Resource(_));
        Self {
            symbol: symbol.clone(),
            selection: steps.iter().map(Key::of_step).collect(),
            names: names::for_value(symbol, attribute, is_plural),
            is_dependency: found.role == Role::Dependency,
            is_only_order: found.role == Role::Dependency && is_resource,
            replaced: steps.last().map_or(found.span, |last| found.span.to(last.span)),
            is_optional: false,
            is_by_key: false,
            dropped: None,
        }
    }

    /// `a.b[i].id` reads `a.b[*].id` at `i`.
    pub fn of_every_instance(found: &Use<'_>, symbol: &Symbol) -> Self {
        let attribute = &found.rest[1];
        Self {
            selection: vec![Key::splat(), Key::of_step(attribute)],
            names: names::for_value(symbol, attribute.name(), true),
            dropped: Some(attribute.span),
            ..Self::of_steps(found, symbol, &[])
        }
    }

    /// For a block that has gained a `count` or a `for_each`, whose instance `key` it now reads.
    pub fn of_instance(mut self, key: Expression) -> Self {
        self.selection.insert(0, Key::index(key));
        self
    }

    /// For a block that has gained a `count` which switches it on and off.
    pub fn of_optional_block(self) -> Self {
        Self { is_optional: true, ..self.of_instance(Expression::number(0)) }
    }

    /// What gives the value on its own side.
    pub fn expression(&self) -> Expression {
        let block = Expression::of_symbol(&self.symbol);
        if !self.is_by_key {
            return block.followed_by(&self.selection);
        }
        let each = Loop { key_name: Some("key".into()), ..Loop::over(block, "it") };
        each.into_object(Expression::name("key"), Expression::name("it").followed_by(&self.selection[1..]))
    }

    pub fn text(&self) -> String {
        self.expression().text
    }

    /// `a.b[0].id` for `a.b[*].id`.
    pub fn of_one_instance(&self) -> Option<Expression> {
        let (_, rest) = self.selection.split_first().filter(|(first, _)| first.is_splat() && !self.is_by_key)?;
        Some(Expression::of_symbol(&self.symbol).select(&Key::index(Expression::number(0))).followed_by(rest))
    }

    /// Has the reference read `handed`, such as `var.vpc_id`.
    pub fn edits(&self, found: &Use<'_>, handed: &str) -> Vec<Edit> {
        if found.role == Role::Dependency {
            let whole = found.rest.last().map_or(found.span, |last| found.span.to(last.span));
            return vec![Edit::replace(whole, handed)];
        }
        let mut edits = vec![Edit::replace(self.replaced, handed)];
        if let (Some(attribute), [index, ..]) = (self.dropped, found.rest) {
            edits.push(Edit::delete(attribute));
            // 0.11 takes `.0` only after a resource.
            if found.file.source[index.span].starts_with('.') {
                edits.push(Edit::replace(index.span, Key::of_step(index).text()));
            }
        }
        edits
    }
}

fn is_fixed(step: &Step) -> bool {
    step.key().is_none_or(|key| matches!(key.kind, ExprKind::Number(_) | ExprKind::String(_)))
}

/// One attribute, which the schema vouches for. Of a remote state it is one output, if that is sure to be read.
fn attribute_length(found: &Use<'_>) -> usize {
    let is_output = found.rest[0].name() == Some("outputs") && found.rest.get(1).is_some_and(|it| it.name().is_some());
    if is_output && !is_guarded(found) { 2 } else { 1 }
}

/// How many steps of a reference that starts with a splat can be taken on the other side.
fn splat_length(found: &Use<'_>) -> usize {
    let attributes = found.rest[1..].iter().take_while(|step| matches!(step.kind, StepKind::Attribute(_))).count();
    let is_safe = attributes == 1 || (attributes > 1 && !is_guarded(found));
    let ends_there = match found.rest.get(1 + attributes) {
        None => true,
        // After `.*`, an index in brackets applies to the whole result.
        Some(next) => found.rest[0].kind == StepKind::AttributeSplat && found.file.source[next.span].starts_with('['),
    };
    if is_safe && ends_there { 1 + attributes } else { 0 }
}

/// Whether the engine can get by without evaluating the reference, or can recover if that fails.
fn is_guarded(found: &Use<'_>) -> bool {
    let is_around = |span: Span| span.contains(found.expr.span);
    let is_repeated = found.block.kind != "locals"
        && ["count", "for_each"]
            .iter()
            .any(|name| found.block.body.value(name).is_some_and(|repetition| !is_around(repetition.span)));
    let is_nested = found.block.body.blocks.iter().any(|nested| is_around(nested.span) && has_conditions(nested));
    let mut is_guarded = is_repeated
        || is_nested
        || !matches!(found.block.kind.as_str(), "resource" | "data" | "module" | "locals" | "output");
    found.block.body.walk(&mut |expr| is_guarded |= is_around(expr.span) && is_lazy(expr));
    is_guarded
}

fn has_conditions(block: &syntax::Block) -> bool {
    matches!(block.kind.as_str(), "dynamic" | "provisioner" | "connection")
        || block.body.blocks.iter().any(has_conditions)
}

fn is_lazy(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Conditional(_) | ExprKind::For(_) | ExprKind::Binary("&&" | "||", _) => true,
        ExprKind::Call(call) => matches!(call.name.as_str(), "try" | "can"),
        ExprKind::Template(parts) => parts.iter().any(|part| matches!(part, Part::If { .. } | Part::For { .. })),
        _ => false,
    }
}
