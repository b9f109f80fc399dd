//! Rewrites a module's expression into the root's terms.
//!
//! Variables and locals are replaced by what defines them, level by level. Where that would not keep the value, or
//! the expression reads the module's own objects, the module exports the expression instead.

use std::sync::Arc;

use super::export::Exports;
use crate::config::{Call, ConfigFile, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::concrete;
use crate::model::Node;
use crate::rewrite::expression::conversion::infer;
use crate::rewrite::expression::{
    Replacements, Slot, Usage, fitted, folded, literal_member, may_settle, printed, standalone,
};
use crate::source::Location;
use crate::syntax::{self, Expr, ExprKind, Reference, Step, StepKind};

/// No careful person would write more than this in place of a name.
const MAX_INLINED_BYTES: usize = 2000;
const MAX_INLINED_NAMES: usize = 200;

pub(super) enum Stuck {
    /// The expression has a value only inside its own module.
    Here,
    Refused(Box<Diagnostic>),
}

/// Where an expression is written.
#[derive(Clone)]
pub(super) struct Scope<'n> {
    pub node: Node<'n>,
    /// The call, when the expression is one of its arguments.
    pub call: Option<&'n Call>,
    /// The names that `for` and `dynamic` bind around it.
    pub bound: Vec<&'n str>,
    /// The provider's argument, when the expression is in one.
    pub whole: Option<&'n Expr>,
}

impl<'n> Scope<'n> {
    pub fn of(node: Node<'n>) -> Self {
        Self { node, call: None, bound: Vec::new(), whole: None }
    }

    pub fn binding(&self, names: Vec<&'n str>) -> Self {
        Self { bound: [&self.bound[..], &names].concat(), ..self.clone() }
    }

    pub fn binds_in(&self, expr: &Expr) -> bool {
        expr.references().iter().any(|reference| self.bound.contains(&reference.root))
    }

    fn is_whole(&self, expr: &Expr) -> bool {
        self.whole.is_some_and(|whole| std::ptr::eq(whole, expr))
    }

    fn is_legacy(&self) -> bool {
        !self.node.target().has_expressions()
    }

    /// Whether `replacement`, which is in the root's terms, can be written here.
    fn takes(&self, replacement: &Expr, is_whole: bool) -> bool {
        !self.binds_in(replacement) && (!self.is_legacy() || fits_0_11(replacement, is_whole))
    }

    /// Whether `expr` is interpolated beside other text.
    fn is_in_template(&self, expr: &Expr) -> bool {
        let Some(whole) = self.whole else { return false };
        let mut found = false;
        whole.walk(&mut |outer| {
            found |=
                matches!(&outer.kind, ExprKind::Template(parts) if parts.len() > 1) && outer.span.contains(expr.span);
        });
        found
    }
}

pub(super) struct Translator<'a> {
    pub exports: &'a mut Exports,
    /// The name of the setting in hand, for an output whose value suggests none.
    pub setting: String,
    /// The setting is a `dynamic` block's `for_each`, which may not be sensitive.
    pub is_collection: bool,
    /// Every setting that is not a literal is exported.
    pub is_cautious: bool,
    /// The text is for a file that git ignores.
    pub stays_ignored: bool,
    /// The text reads `each`, so the root's block needs the call's `for_each`.
    pub is_per_instance: bool,
    /// The expression in hand is inside `nonsensitive`, which older engines refuse for an unmarked value.
    pub keeps_marks: bool,
    /// Set for a block from history: the calls that the root still has. Other modules can no longer be read.
    pub lasting_calls: Option<Vec<crate::addr::Name>>,
    pub secrets: Vec<String>,
    /// How many names were replaced in the setting in hand.
    inlined: usize,
    /// The files that the text was taken from.
    pub files: Vec<Arc<ConfigFile>>,
}

pub(super) fn parse(text: &str) -> Result<Expr, Stuck> {
    syntax::parse_expression(text).ok_or(Stuck::Here)
}

impl<'a> Translator<'a> {
    pub fn new(exports: &'a mut Exports) -> Self {
        Self {
            exports,
            setting: String::new(),
            is_collection: false,
            is_cautious: false,
            stays_ignored: false,
            is_per_instance: false,
            keeps_marks: false,
            lasting_calls: None,
            secrets: Vec::new(),
            inlined: 0,
            files: Vec::new(),
        }
    }

    /// What must be replaced in a provider's argument for it to mean the same in the root.
    pub fn argument<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>) -> Result<Replacements, Box<Diagnostic>> {
        self.inlined = 0;
        let usage = if self.is_collection { Usage::Exact } else { Usage::Argument };
        let replacements = self.inline_or_export(scope, written, usage)?;
        if !replacements.is_empty()
            && !scope.binds_in(written.expr)
            && let Some(local) = super::names::root_local(scope.node, &standalone(written, &replacements), None)
        {
            return Ok(vec![(written.expr.span, local)]);
        }
        Ok(replacements)
    }

    /// An expression of `scope`, as text that can stand by itself in the root.
    pub fn fragment<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, usage: Usage) -> Result<String, Stuck> {
        self.admit(scope.node, written)?;
        let written = written.with(written.expr.unwrapped());
        // A module between can export what it passes: `host = aws_eks_cluster.this.endpoint`. A local that cannot be
        // rewritten is not exported by itself, but as part of the setting or the argument that reads it.
        let replacements = match scope.call {
            Some(_) if !scope.node.is_root() => self.inline_or_export(scope, written, usage).map_err(Stuck::Refused)?,
            _ => self.visit(scope, written, usage, Slot::Whole)?,
        };
        let text = standalone(written, &replacements);
        if text.len() > MAX_INLINED_BYTES { Err(Stuck::Here) } else { Ok(text) }
    }

    /// Counts one more name that `written` is to replace, if its text may be copied.
    pub fn admit(&mut self, node: Node<'_>, written: Written<'_>) -> Result<(), Stuck> {
        self.inlined += 1;
        self.reads(written.file);
        let may_copy = self.stays_ignored || !(node.project.is_ignored)(&written.file.source.path);
        if may_copy && self.inlined <= MAX_INLINED_NAMES { Ok(()) } else { Err(Stuck::Here) }
    }

    pub fn reads(&mut self, file: &Arc<ConfigFile>) {
        if !self.files.iter().any(|other| Arc::ptr_eq(other, file)) {
            self.files.push(Arc::clone(file));
        }
    }

    /// What must be replaced in `written`, which stands in `slot`.
    pub fn visit<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        usage: Usage,
        slot: Slot,
    ) -> Result<Replacements, Stuck> {
        let secrets = self.secrets.len();
        let inner = written.expr.unwrapped();
        let replacements = match (inner.as_reference(), &inner.kind) {
            (Some((root, steps)), _) => {
                self.visit_reference(scope, written, Reference { expr: inner, root, steps }, usage, slot)?
            }
            (None, ExprKind::Conditional(operands)) if !scope.is_legacy() => {
                self.visit_conditional(scope, written, operands, usage, slot)?
            }
            (None, ExprKind::Call(call)) if !scope.node.is_root() => {
                self.visit_call(scope, written, call, usage, slot)?
            }
            _ => self.visit_children(scope, written, usage)?,
        };
        // What was constant already stays as its author wrote it. What is made of a secret would no longer be masked.
        if replacements.is_empty() || scope.is_legacy() || self.secrets.len() > secrets {
            return Ok(replacements);
        }
        match folded(&standalone(written, &replacements), usage) {
            Some(literal) => in_place_of(written, literal, slot),
            None => Ok(replacements),
        }
    }

    fn visit_children<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        usage: Usage,
    ) -> Result<Replacements, Stuck> {
        let parent = written.expr;
        let mut replacements = Vec::new();
        for (position, (child, names)) in parent.children().into_iter().enumerate() {
            let usage = usage.of_child(parent, child, position);
            let slot = Slot::of_child(parent, position);
            replacements.extend(self.visit(&scope.binding(names), written.with(child), usage, slot)?);
        }
        Ok(replacements)
    }

    fn visit_reference<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        reference: Reference<'n>,
        usage: Usage,
        slot: Slot,
    ) -> Result<Replacements, Stuck> {
        let steps = reference.steps;
        let passes_usage = !steps.iter().any(Step::is_splat) && (usage != Usage::Path || steps.len() == 1);
        let usage = if passes_usage { usage } else { Usage::Exact };
        let Some(start) = self.reference(scope, written, reference, usage)? else {
            return self.visit_keys(scope, written, steps);
        };
        let rest = &steps[start.steps..];
        let parsed = parse(&start.text)?;
        if !scope.takes(&parsed, scope.is_whole(written.expr) && rest.is_empty()) {
            return Err(Stuck::Here);
        }
        // Line breaks inside a string throw `terraform fmt` off for the rest of the block.
        let is_spread = start.text.contains('\n') && scope.is_in_template(written.expr);
        let mut text = if is_spread { printed(&parsed) } else { start.text };
        if !rest.is_empty() {
            text = fitted(text, &parsed, Slot::Base);
        }
        for step in rest {
            text += &self.step(scope, written, step)?;
        }
        in_place_of(written, text, slot)
    }

    fn visit_keys<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        steps: &'n [Step],
    ) -> Result<Replacements, Stuck> {
        let mut replacements = Vec::new();
        for key in steps.iter().filter_map(Step::key) {
            replacements.extend(self.visit(scope, written.with(key), Usage::Exact, Slot::Whole)?);
        }
        Ok(replacements)
    }

    /// The text of one step of a reference.
    pub fn step<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, step: &'n Step) -> Result<String, Stuck> {
        Ok(match &step.kind {
            StepKind::Attribute(name) => format!(".{name}"),
            StepKind::AttributeSplat => ".*".into(),
            StepKind::FullSplat => "[*]".into(),
            StepKind::Index(_) if written.file.source[step.span].starts_with('.') => {
                written.file.source[step.span].into()
            }
            StepKind::Index(key) => {
                let replacements = self.visit(scope, written.with(key), Usage::Exact, Slot::Whole)?;
                format!("[{}]", standalone(written.with(key), &replacements))
            }
        })
    }

    /// A choice that the call has made leaves only its result, where the other result's type cannot matter.
    fn visit_conditional<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        [condition, then, otherwise]: &'n [Expr; 3],
        usage: Usage,
        slot: Slot,
    ) -> Result<Replacements, Stuck> {
        let mut replacements = self.visit(scope, written.with(condition), Usage::Exact, Slot::Operand)?;
        let holds = decide(&parse(&standalone(written.with(condition), &replacements))?);
        if let (Some(holds), false) = (holds, replacements.is_empty()) {
            let (chosen, other) = if holds { (then, otherwise) } else { (otherwise, then) };
            let module = scope.node.module();
            // A `dynamic` block goes through any kind of collection.
            let reader = if self.is_collection && scope.is_whole(written.expr) { Usage::Argument } else { usage };
            if may_settle(chosen, &infer(chosen, module), &infer(other, module), reader) {
                let inside = self.visit(scope, written.with(chosen), usage, Slot::Whole)?;
                return in_place_of(written, standalone(written.with(chosen), &inside), slot);
            }
        }
        for (position, result) in [(1, then), (2, otherwise)] {
            let usage = usage.of_child(written.expr.unwrapped(), result, position);
            replacements.extend(self.visit(scope, written.with(result), usage, Slot::Operand)?);
        }
        Ok(replacements)
    }

    fn visit_call<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        call: &'n syntax::Call,
        usage: Usage,
        slot: Slot,
    ) -> Result<Replacements, Stuck> {
        match (call.name.as_str(), &call.arguments[..]) {
            // A value loses and gains marks on its way to the root.
            ("issensitive" | "ephemeralasnull", _) => Err(Stuck::Here),
            ("nonsensitive", _) => {
                let outer = std::mem::replace(&mut self.keeps_marks, true);
                let replacements = self.visit_children(scope, written, usage);
                self.keeps_marks = outer;
                replacements
            }
            // It takes its template only from a reference.
            ("templatestring", [template, ..]) => {
                let replacements = self.visit_children(scope, written, usage)?;
                let translated = replacements.iter().find(|(span, _)| *span == template.span);
                match translated {
                    Some((_, text)) if parse(text)?.as_reference().is_none() => Err(Stuck::Here),
                    _ => Ok(replacements),
                }
            }
            ("lookup", [map, key, ..]) if usage.is_loose() && !call.expands => {
                match self.looked_up(scope, written.with(map), key, usage) {
                    Some(found) => in_place_of(written, found, slot),
                    None => self.visit_children(scope, written, usage),
                }
            }
            _ => self.visit_children(scope, written, usage),
        }
    }

    /// What `lookup(NAME, KEY)` finds, where the map is written out and the key is a literal.
    fn looked_up<'n>(&mut self, scope: &Scope<'n>, map: Written<'n>, key: &'n Expr, usage: Usage) -> Option<String> {
        let mark = self.exports.mark();
        let key = self.name_or_string(scope, map.with(key), usage);
        let map = self.name_or_string(scope, map, usage.ordered());
        // Exports are made again when the call is visited in the usual way.
        let has_exported = self.exports.mark() != mark;
        self.exports.rewind(mark);
        let map = map?;
        let found = literal_member(&map, key?.as_str()?)?;
        (!has_exported && scope.takes(found, false)).then(|| printed(found))
    }

    /// The translation of a reference, or a string as it is.
    fn name_or_string<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, usage: Usage) -> Option<Expr> {
        let expr = written.expr.unwrapped();
        let Some((root, steps)) = expr.as_reference() else { return expr.as_str().map(|_| expr.clone()) };
        match self.reference(scope, written, Reference { expr, root, steps }, usage) {
            Ok(Some(start)) if start.steps == steps.len() => syntax::parse_expression(&start.text),
            _ => None,
        }
    }
}

/// Replaces all of `written`, which stands in `slot`.
fn in_place_of(written: Written<'_>, text: String, slot: Slot) -> Result<Replacements, Stuck> {
    let span = written.expr.span;
    let parsed = parse(&text)?;
    let mut text = fitted(text, &parsed, slot);
    if text.starts_with('{') && written.file.source.text[..span.start()].ends_with("${") {
        text.insert(0, ' ');
    }
    Ok(vec![(span, text)])
}

/// The value of a condition that literals settle, as in `"a" != ""` or `{ name = var.name } == null`.
fn decide(condition: &Expr) -> Option<bool> {
    if let ExprKind::Binary(operator @ ("==" | "!="), operands) = &condition.unwrapped().kind {
        let [left, right] = operands.each_ref().map(|operand| &operand.unwrapped().kind);
        if let (ExprKind::Template(_), ExprKind::Null) | (ExprKind::Null, ExprKind::Template(_)) = (left, right) {
            return Some(*operator == "!=");
        }
    }
    concrete::constant(condition).flag().ok()
}

/// Inside `"${...}"` 0.11 has no lists or maps, and indexes only names.
fn fits_0_11(expr: &Expr, is_whole: bool) -> bool {
    let is_collection = matches!(expr.kind, ExprKind::Tuple(_) | ExprKind::Object(_));
    let indexes_value = matches!(expr.kind, ExprKind::Traversal(..)) && expr.as_reference().is_none();
    (is_whole || !is_collection)
        && !indexes_value
        && expr.children().into_iter().all(|(child, _)| fits_0_11(child, is_collection))
}

pub(super) fn ignored_text(location: Location) -> Box<Diagnostic> {
    let blocker = Diagnostic::new(Code::Ignored, "lifting this would copy text from a file that git ignores into one that it tracks")
        .at(location)
        .why("Ignored files often hold credentials.")
        .next("Move the value to a variable and the block to a tracked file, or mark the block with a `# tfmigrate:ignore` comment.");
    Box::new(blocker)
}
