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
use crate::eval::schema::Schema;
use crate::model::{FolderId, Symbol};
use crate::refactor::lookup;
use crate::rewrite::draft::hcl;
use crate::rewrite::expression::{Expression, Inference, Replacement, Site, Usage, chosen_result, printed, substitute};
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop};
use crate::source::Span;
use crate::syntax::{self, Block, Expr, ExprKind, For, Reference, Step, TokenKind};

/// `locals` are those that have taken the place of variables and outputs. Each round takes the outermost choices.
pub fn simplify(job: &mut Job<'_>, folder: FolderId, locals: &BTreeSet<Name>) -> Result<(), Stop> {
    loop {
        let project = job.project();
        let node = lookup::start(&project, folder)?;
        let module = node.module();
        let constants = constants(module, locals);
        if constants.is_empty() || !project.target_of(folder).has_expressions() {
            return Ok(());
        }
        let facts = Inference::new(node);
        let mut by_file = Vec::new();
        for file in module.files().filter(|file| file.format == Format::Hcl) {
            let mut simplifier =
                Simplifier { facts: &facts, file, constants: &constants, shortcuts: job.shortcuts, edits: Vec::new() };
            for block in &file.document().body.blocks {
                let schema = match Symbol::declared_by(block, "") {
                    Some(Symbol::Resource(addr)) => Schema::of_resource(node, &addr),
                    _ => Schema::default(),
                };
                simplifier.block(block, &schema);
            }
            if !simplifier.edits.is_empty() {
                by_file.push((file, simplifier.edits));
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

/// Each local that is a constant. One with a comment keeps its readers, and so its comment.
fn constants<'m>(module: &Module, locals: &'m BTreeSet<Name>) -> BTreeMap<&'m str, Expression> {
    let text = |name: &Name| {
        let value = module.local(name)?;
        let line = module.locals_block(name)?.body.attribute(name)?.span();
        let constant = concrete::constant(value.expr);
        let is_plain = constant.is_known() && constant.all_marks() == Marks::NONE;
        (is_plain && syntax::with_comments(&value.file.source, line) == line)
            .then(|| Expression::of(value).on_one_line())
    };
    locals.iter().filter_map(|name| Some((name.as_str(), text(name)?))).collect()
}

/// Finds the edits for one file.
struct Simplifier<'a, 'p> {
    facts: &'a Inference<'p>,
    file: &'a Arc<ConfigFile>,
    constants: &'a BTreeMap<&'a str, Expression>,
    shortcuts: &'a Shortcuts,
    edits: Vec<Edit>,
}

impl Simplifier<'_, '_> {
    fn block(&mut self, block: &Block, schema: &Schema) {
        // One in each round, since neighbours would both take the blank line between them.
        if let Some(empty) = block.body.blocks_of("dynamic").find(|dynamic| self.yields_nothing(dynamic)) {
            return self.edits.push(hcl::remove_item(&self.file.source, empty.span));
        }
        // The engine refuses a condition that refers to nothing.
        let is_condition = matches!(block.kind.as_str(), "assert" | "precondition" | "postcondition" | "validation");
        for attribute in block.body.attributes.iter().filter(|it| !is_condition || it.name != "condition") {
            self.argument(&attribute.value, Usage::of_type(&schema.type_of(&attribute.name)));
        }
        for nested in &block.body.blocks {
            self.block(nested, &schema.of_block(block, nested));
        }
    }

    fn yields_nothing(&self, dynamic: &Block) -> bool {
        let Some(collection) = dynamic.body.value("for_each") else { return false };
        self.is_empty(collection)
            && !self.has_comment(syntax::with_comments(&self.file.source, dynamic.span))
            && self.shortcuts.allow(Shortcut::ExpandDynamic(printed(collection)))
    }

    fn argument(&mut self, value: &Expr, usage: Usage) {
        let written = self.written(value);
        let replacements = self.expression(Site::whole(written, usage));
        if replacements.is_empty() {
            return;
        }
        // `"${var.name}${local.m_fifo ? ".fifo" : ""}"` has become `"${var.name}"`.
        let tree = substitute::rewritten(written, &replacements).tree;
        let is_wrapper = matches!(tree.kind, ExprKind::Template(_)) && tree.unwrapped().as_reference().is_some();
        let text = if is_wrapper { printed(tree.unwrapped()) } else { substitute::in_place(written, &replacements) };
        self.edits.push(Edit::replace(value.span, text));
    }

    fn written<'e>(&'e self, expr: &'e Expr) -> Written<'e> {
        Written { file: self.file, expr }
    }

    fn expression(&self, site: Site<'_>) -> Vec<Replacement> {
        let expr = site.written.expr;
        let simpler = match &expr.unwrapped().kind {
            ExprKind::Conditional(operands) => self.conditional(operands, site.usage),
            ExprKind::For(each) => self.each(each),
            ExprKind::Call(call) if call.name == "try" && !call.expands => self.attempts(&call.arguments),
            ExprKind::Traversal(..) | ExprKind::Call(_) => self.of_no_instances(expr.unwrapped()),
            _ => None,
        };
        match simpler {
            Some(simpler) if !self.has_comment(expr.span) => vec![site.replace(simpler)],
            _ => site.children().into_iter().flat_map(|(child, _)| self.expression(child)).collect(),
        }
    }

    fn conditional(&self, operands: &[Expr; 3], usage: Usage) -> Option<Expression> {
        let chosen = chosen_result(&self.substituted(&operands[0])?, operands, usage, self.facts)?;
        // What only the other result reads could lend the value a mark, or make the block wait.
        let kept: Vec<String> = chosen.references().iter().map(|read| printed(read.expr)).collect();
        let adds_nothing = |read: Reference<'_>| self.constant(read).is_some() || kept.contains(&printed(read.expr));
        let shortcut = Shortcut::ChooseResult { condition: printed(&operands[0]), result: printed(chosen) };
        let may_go =
            operands[1..].iter().flat_map(Expr::references).all(adds_nothing) && self.shortcuts.allow(shortcut);
        may_go.then(|| Expression::of(self.written(chosen)))
    }

    fn each(&self, each: &For) -> Option<Expression> {
        let may_go =
            self.is_empty(&each.collection) && self.shortcuts.allow(Shortcut::ExpandFor(printed(&each.collection)));
        may_go.then(|| if each.key.is_some() { Expression::object(Vec::new()) } else { Expression::tuple(Vec::new()) })
    }

    /// `try(local.m_queues[0].arn, null)` is `null` where there are no queues.
    fn attempts(&self, arguments: &[Expr]) -> Option<Expression> {
        let failing = arguments.iter().take_while(|argument| self.fails(argument)).count();
        let (first, rest) = (arguments.first()?, &arguments[failing..]);
        if failing == 0 || rest.is_empty() || !self.shortcuts.allow(Shortcut::OmitTry(printed(first))) {
            return None;
        }
        let mut rest: Vec<Expression> = rest.iter().map(|expr| Expression::of(self.written(expr))).collect();
        if rest.len() == 1 { rest.pop() } else { Some(Expression::call("try", rest)) }
    }

    /// `local.m_queues[*].arn` is `[]`, and `join("", local.m_queues[*].arn)` is `""`.
    fn of_no_instances(&self, expr: &Expr) -> Option<Expression> {
        let is_splat_of_nothing = |read: &Reference<'_>| {
            self.constant(*read).is_some_and(|it| it.text == "[]") && read.steps.iter().any(Step::is_splat)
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
        Expression::read(&value.to_hcl()?)
    }

    fn fails(&self, expr: &Expr) -> bool {
        self.substituted(expr).is_some_and(|it| Expression::call("can", vec![it]).value() == Value::Bool(false))
    }

    fn is_empty(&self, collection: &Expr) -> bool {
        self.value(collection).is_some_and(|value| value.entries().is_ok_and(|entries| entries.is_empty()))
    }

    fn value(&self, expr: &Expr) -> Option<Value> {
        Some(self.substituted(expr)?.value())
    }

    /// `None` unless it reads the constants and nothing else. What was constant before stays as its author wrote it.
    fn substituted(&self, expr: &Expr) -> Option<Expression> {
        let references = expr.references();
        if references.is_empty() || references.iter().any(|read| self.constant(*read).is_none()) {
            return None;
        }
        Some(substitute::applied(self.written(expr), &mut |read| Some((self.constant(read)?.clone(), 1))))
    }

    fn constant(&self, read: Reference<'_>) -> Option<&Expression> {
        if read.root == "local" { self.constants.get(read.name(0)?) } else { None }
    }

    fn has_comment(&self, span: Span) -> bool {
        syntax::tokens(&self.file.source[span]).any(|token| token.kind == TokenKind::Comment)
    }
}
