//! Writes down what a constant argument has decided. With `m_fifo = false`, `local.m_fifo ? "a.fifo" : "a"` is `"a"`,
//! and with `m_rules = []`, a `for` or a `dynamic` block over that yields nothing.
//!
//! Each such change is a shortcut, so one that the proof does not accept is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::addr::Name;
use crate::config::{ConfigFile, Format, Module, Written};
use crate::edit::Edit;
use crate::eval::concrete::{self, Marks, Value};
use crate::model::FolderId;
use crate::rewrite::draft::hcl;
use crate::rewrite::expression::conversion::infer;
use crate::rewrite::expression::{
    Replacements, Slot, Usage, fitted, may_settle, printed, replaced, standalone, substitute,
};
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop};
use crate::source::Span;
use crate::syntax::{self, Block, Expr, ExprKind, For, Reference, Step, TokenKind};

/// `locals` are those that have taken the place of variables and outputs. Each round takes the outermost choices.
pub fn settle(job: &mut Job<'_>, folder: FolderId, locals: &BTreeSet<Name>) -> Result<(), Stop> {
    loop {
        let project = job.project();
        let module = &project.folder(folder).module;
        let constants = constants(module, locals);
        if constants.is_empty() || !project.target_of(folder).has_expressions() {
            return Ok(());
        }
        let mut by_file = Vec::new();
        for file in module.files().filter(|file| file.format == Format::Hcl) {
            let mut settler =
                Settler { module, file, constants: &constants, shortcuts: job.shortcuts, edits: Vec::new() };
            for block in &file.document().body.blocks {
                let has_schema = matches!(block.kind.as_str(), "resource" | "data");
                settler.block(block, if has_schema { Usage::Argument } else { Usage::Exact });
            }
            if !settler.edits.is_empty() {
                by_file.push((file, settler.edits));
            }
        }
        if by_file.is_empty() {
            return Ok(());
        }
        job.edit(|draft, step| {
            for (file, edits) in by_file {
                draft.edit(step, file, edits);
            }
            Ok(())
        })?;
    }
}

/// The text of each local that is a constant. One with a comment keeps its readers, and so its comment.
fn constants<'m>(module: &Module, locals: &'m BTreeSet<Name>) -> BTreeMap<&'m str, String> {
    let text = |name: &Name| {
        let value = module.local(name)?;
        let line = module.locals_block(name)?.body.attribute(name)?.span();
        let constant = concrete::constant(value.expr);
        let is_plain = constant.is_known() && constant.all_marks() == Marks::NONE;
        (is_plain && syntax::with_comments(&value.file.source, line) == line).then(|| printed(value.expr))
    };
    locals.iter().filter_map(|name| Some((name.as_str(), text(name)?))).collect()
}

/// Finds the edits for one file.
struct Settler<'a> {
    module: &'a Module,
    file: &'a Arc<ConfigFile>,
    constants: &'a BTreeMap<&'a str, String>,
    shortcuts: &'a Shortcuts,
    edits: Vec<Edit>,
}

impl Settler<'_> {
    fn block(&mut self, block: &Block, usage: Usage) {
        // One in each round, since neighbours would both take the blank line between them.
        if let Some(idle) = block.body.blocks_of("dynamic").find(|dynamic| self.is_idle(dynamic)) {
            return self.edits.push(hcl::remove_item(&self.file.source, idle.span));
        }
        for attribute in &block.body.attributes {
            self.argument(&attribute.value, usage);
        }
        for nested in &block.body.blocks {
            self.block(nested, usage);
        }
    }

    fn is_idle(&self, dynamic: &Block) -> bool {
        let Some(collection) = dynamic.body.value("for_each") else { return false };
        self.is_empty(collection)
            && !self.has_comment(syntax::with_comments(&self.file.source, dynamic.span))
            && self.shortcuts.allow(Shortcut::ExpandDynamic(printed(collection)))
    }

    fn argument(&mut self, value: &Expr, usage: Usage) {
        let mut replacements = Replacements::new();
        self.expression(value, usage, Slot::Whole, &mut replacements);
        if replacements.is_empty() {
            return;
        }
        let mut text = replaced(Written { file: self.file, expr: value }, &replacements);
        // `"${var.name}${local.m_fifo ? ".fifo" : ""}"` has become `"${var.name}"`.
        if let Some(settled) = syntax::parse_expression(&text)
            && matches!(settled.kind, ExprKind::Template(_))
            && settled.unwrapped().as_reference().is_some()
        {
            text = printed(settled.unwrapped());
        }
        self.edits.push(Edit::replace(value.span, text));
    }

    fn expression(&self, expr: &Expr, usage: Usage, slot: Slot, found: &mut Replacements) {
        let settled = match &expr.unwrapped().kind {
            ExprKind::Conditional(operands) => self.conditional(operands, usage, slot),
            ExprKind::For(each) => self.each(each),
            ExprKind::Call(call) if call.name == "try" && !call.expands => self.attempts(&call.arguments, slot),
            ExprKind::Traversal(..) | ExprKind::Call(_) => self.of_no_instances(expr.unwrapped()),
            _ => None,
        };
        if let Some(text) = settled
            && !self.has_comment(expr.span)
        {
            return found.push((expr.span, text));
        }
        for (position, (child, _)) in expr.children().into_iter().enumerate() {
            self.expression(child, usage.of_child(expr, child, position), Slot::of_child(expr, position), found);
        }
    }

    fn conditional(&self, [condition, then, otherwise]: &[Expr; 3], usage: Usage, slot: Slot) -> Option<String> {
        let holds = self.value(condition)?.flag().ok()?;
        let (chosen, other) = if holds { (then, otherwise) } else { (otherwise, then) };
        // What only the other result reads could lend the value a mark, or make the block wait.
        let kept: Vec<String> = chosen.references().iter().map(|read| printed(read.expr)).collect();
        let adds_nothing = |read: &Reference<'_>| self.constant(*read).is_some() || kept.contains(&printed(read.expr));
        let may_go = other.references().iter().all(adds_nothing)
            && may_settle(chosen, &infer(chosen, self.module), &infer(other, self.module), usage)
            && self.shortcuts.allow(Shortcut::ChooseResult { condition: printed(condition), result: printed(chosen) });
        may_go.then(|| fitted(standalone(Written { file: self.file, expr: chosen }, &[]), chosen, slot))
    }

    fn each(&self, each: &For) -> Option<String> {
        let may_go =
            self.is_empty(&each.collection) && self.shortcuts.allow(Shortcut::ExpandFor(printed(&each.collection)));
        may_go.then(|| if each.key.is_some() { "{}" } else { "[]" }.to_owned())
    }

    /// `try(local.m_queues[0].arn, null)` is `null` where there are no queues.
    fn attempts(&self, arguments: &[Expr], slot: Slot) -> Option<String> {
        let failing = arguments.iter().take_while(|argument| self.fails(argument)).count();
        let (first, rest) = (arguments.first()?, &arguments[failing..]);
        if failing == 0 || rest.is_empty() || !self.shortcuts.allow(Shortcut::OmitTry(printed(first))) {
            return None;
        }
        let texts: Vec<String> = rest.iter().map(|expr| standalone(Written { file: self.file, expr }, &[])).collect();
        Some(match rest {
            [only] => fitted(texts.concat(), only, slot),
            _ => format!("try({})", texts.join(", ")),
        })
    }

    /// `local.m_queues[*].arn` is `[]`, and `join("", local.m_queues[*].arn)` is `""`.
    fn of_no_instances(&self, expr: &Expr) -> Option<String> {
        let is_splat_of_nothing = |read: &Reference<'_>| {
            self.constant(*read).is_some_and(|text| text == "[]") && read.steps.iter().any(Step::is_splat)
        };
        if !expr.references().iter().any(is_splat_of_nothing) {
            return None;
        }
        let value = self.value(expr)?;
        let is_plain = matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_))
            || value == Value::NULL
            || value == Value::tuple([]);
        if !is_plain || !self.shortcuts.allow(Shortcut::Literal(printed(expr))) {
            return None;
        }
        value.to_hcl()
    }

    fn fails(&self, expr: &Expr) -> bool {
        let test = self.substituted(expr).and_then(|text| syntax::parse_expression(&format!("can({text})")));
        test.is_some_and(|test| concrete::constant(&test) == Value::Bool(false))
    }

    fn is_empty(&self, collection: &Expr) -> bool {
        self.value(collection).is_some_and(|value| value.entries().is_ok_and(|entries| entries.is_empty()))
    }

    fn value(&self, expr: &Expr) -> Option<Value> {
        Some(concrete::constant(&syntax::parse_expression(&self.substituted(expr)?)?))
    }

    /// `None` unless it reads the constants and nothing else. What was constant before stays as its author wrote it.
    fn substituted(&self, expr: &Expr) -> Option<String> {
        let references = expr.references();
        if references.is_empty() || references.iter().any(|read| self.constant(*read).is_none()) {
            return None;
        }
        let written = Written { file: self.file, expr };
        Some(substitute::text(written, &[], &mut |read| Some((self.constant(read)?.clone(), 1))))
    }

    fn constant(&self, read: Reference<'_>) -> Option<&String> {
        if read.root == "local" { self.constants.get(read.name(0)?) } else { None }
    }

    fn has_comment(&self, span: Span) -> bool {
        syntax::tokens(&self.file.source[span]).any(|token| token.kind == TokenKind::Comment)
    }
}
