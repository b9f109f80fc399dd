//! Rewrites a module's expression into the root's terms.
//!
//! Variables and locals are replaced by what defines them, level by level. Where that would not keep the value, or
//! the expression reads the module's own objects, the module exports the expression instead.

use std::sync::Arc;

use super::export::Exports;
use crate::config::{Call, ConfigFile, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::Node;
use crate::rewrite::expression::substitute::rewritten;
use crate::rewrite::expression::{
    Expression, Inference, Replacement, Site, Usage, chosen_result, folded, literal_member,
};
use crate::source::Location;
use crate::syntax::{self, Expr, ExprKind, Reference, Step};

pub(super) type Replacements = Vec<Replacement>;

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
    pub fn argument<'n>(&mut self, scope: &Scope<'n>, site: Site<'n>) -> Result<Replacements, Box<Diagnostic>> {
        self.inlined = 0;
        let replacements = self.inline_or_export(scope, site)?;
        if !replacements.is_empty()
            && !scope.binds_in(site.written.expr)
            && let Some(local) = super::names::root_local(scope.node, &rewritten(site.written, &replacements), None)
        {
            return Ok(vec![site.replace(local)]);
        }
        Ok(replacements)
    }

    /// An expression of `scope`, in the root's terms.
    pub fn fragment<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, usage: Usage) -> Result<Expression, Stuck> {
        self.admit(scope.node, written)?;
        let site = Site::whole(written.with(written.expr.unwrapped()), usage);
        // A module between can export what it passes: `host = aws_eks_cluster.this.endpoint`. A local that cannot be
        // rewritten is not exported by itself, but as part of the setting or the argument that reads it.
        let replacements = match scope.call {
            Some(_) if !scope.node.is_root() => self.inline_or_export(scope, site).map_err(Stuck::Refused)?,
            _ => self.visit(scope, site)?,
        };
        let fragment = rewritten(site.written, &replacements);
        if fragment.text.len() > MAX_INLINED_BYTES { Err(Stuck::Here) } else { Ok(fragment) }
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

    /// What must be replaced at `site`.
    pub fn visit<'n>(&mut self, scope: &Scope<'n>, site: Site<'n>) -> Result<Replacements, Stuck> {
        let secrets = self.secrets.len();
        let inner = site.written.expr.unwrapped();
        let replacements = match (inner.as_reference(), &inner.kind) {
            (Some((root, steps)), _) => self.visit_reference(scope, site, Reference { expr: inner, root, steps })?,
            (None, ExprKind::Conditional(operands)) if !scope.is_legacy() => {
                self.visit_conditional(scope, site, operands)?
            }
            (None, ExprKind::Call(call)) if !scope.node.is_root() => self.visit_call(scope, site, call)?,
            _ => self.visit_children(scope, site)?,
        };
        // What was constant already stays as its author wrote it. What is made of a secret would no longer be masked.
        if replacements.is_empty() || scope.is_legacy() || self.secrets.len() > secrets {
            return Ok(replacements);
        }
        match folded(&rewritten(site.written, &replacements), site.usage) {
            Some(literal) => Ok(vec![site.replace(literal)]),
            None => Ok(replacements),
        }
    }

    /// The expression at `site`, in the root's terms.
    pub fn translated<'n>(&mut self, scope: &Scope<'n>, site: Site<'n>) -> Result<Expression, Stuck> {
        let site = Site::whole(site.written, site.usage);
        Ok(rewritten(site.written, &self.visit(scope, site)?))
    }

    fn visit_children<'n>(&mut self, scope: &Scope<'n>, site: Site<'n>) -> Result<Replacements, Stuck> {
        let mut replacements = Vec::new();
        for (child, names) in site.children() {
            replacements.extend(self.visit(&scope.binding(names), child)?);
        }
        Ok(replacements)
    }

    fn visit_reference<'n>(
        &mut self,
        scope: &Scope<'n>,
        site: Site<'n>,
        reference: Reference<'n>,
    ) -> Result<Replacements, Stuck> {
        let Site { written, usage, .. } = site;
        let mut rest = reference.steps;
        let passes_usage = !rest.iter().any(Step::is_splat) && (usage != Usage::Path || rest.len() == 1);
        let mut replacements = Vec::new();
        if let Some(start) =
            self.reference(scope, written, reference, if passes_usage { usage } else { Usage::Exact })?
        {
            rest = &rest[start.steps..];
            if !scope.takes(&start.value.tree, scope.is_whole(written.expr) && rest.is_empty()) {
                return Err(Stuck::Here);
            }
            // Line breaks inside a string throw `terraform fmt` off for the rest of the block.
            let is_spread = start.value.text.contains('\n') && scope.is_in_template(written.expr);
            let value = if is_spread { start.value.on_one_line() } else { start.value };
            replacements.push(site.replace_start(reference, start.steps, value));
        }
        for key in site.keys(rest) {
            replacements.extend(self.visit(scope, key)?);
        }
        Ok(replacements)
    }

    /// A choice that the call has made leaves only its result, where the other result's type cannot matter.
    fn visit_conditional<'n>(
        &mut self,
        scope: &Scope<'n>,
        site: Site<'n>,
        operands: &'n [Expr; 3],
    ) -> Result<Replacements, Stuck> {
        let parts = site.unwrapped().children();
        let condition = parts[0].0;
        let mut replacements = self.visit(scope, condition)?;
        if !replacements.is_empty() {
            // A `dynamic` block goes through any kind of collection.
            let usage = if self.is_collection && scope.is_whole(site.written.expr) { Usage::Text } else { site.usage };
            let condition = rewritten(condition.written, &replacements);
            if let Some(chosen) = chosen_result(&condition, operands, usage, &Inference::new(scope.node)) {
                let chosen = self.translated(scope, Site::whole(site.written.with(chosen), site.usage))?;
                return Ok(vec![site.replace(chosen)]);
            }
        }
        for (result, _) in &parts[1..] {
            replacements.extend(self.visit(scope, *result)?);
        }
        Ok(replacements)
    }

    fn visit_call<'n>(
        &mut self,
        scope: &Scope<'n>,
        site: Site<'n>,
        call: &'n syntax::Call,
    ) -> Result<Replacements, Stuck> {
        match (call.name.as_str(), &call.arguments[..]) {
            // A value loses and gains marks on its way to the root.
            ("issensitive" | "ephemeralasnull", _) => Err(Stuck::Here),
            ("nonsensitive", _) => {
                let outer = std::mem::replace(&mut self.keeps_marks, true);
                let replacements = self.visit_children(scope, site);
                self.keeps_marks = outer;
                replacements
            }
            // It takes its template only from a reference.
            ("templatestring", [template, ..]) => {
                let replacements = self.visit_children(scope, site)?;
                let translated = replacements.iter().find(|replacement| replacement.span == template.span);
                let is_written_out = translated.is_some_and(|it| it.expression.tree.as_reference().is_none());
                if is_written_out { Err(Stuck::Here) } else { Ok(replacements) }
            }
            ("lookup", [map, key, ..]) if site.usage.is_loose() && !call.expands => {
                match self.looked_up(scope, site.written.with(map), key, site.usage) {
                    Some(found) => Ok(vec![site.replace(found)]),
                    None => self.visit_children(scope, site),
                }
            }
            _ => self.visit_children(scope, site),
        }
    }

    /// What `lookup(NAME, KEY)` finds, where the map is written out and the key is a literal.
    fn looked_up<'n>(
        &mut self,
        scope: &Scope<'n>,
        map: Written<'n>,
        key: &'n Expr,
        usage: Usage,
    ) -> Option<Expression> {
        let mark = self.exports.mark();
        let key = self.name_or_string(scope, map.with(key), usage);
        let map = self.name_or_string(scope, map, usage.ordered());
        // Exports are made again when the call is visited in the usual way.
        let has_exported = self.exports.mark() != mark;
        self.exports.rewind(mark);
        let map = map?;
        let found = literal_member(&map.tree, key?.tree.as_str()?)?;
        (!has_exported && scope.takes(found, false)).then(|| map.part(found).on_one_line())
    }

    /// The translation of a reference, or a string as it is.
    fn name_or_string<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, usage: Usage) -> Option<Expression> {
        let expr = written.expr.unwrapped();
        let Some((root, steps)) = expr.as_reference() else { return expr.as_str().map(Expression::string) };
        match self.reference(scope, written, Reference { expr, root, steps }, usage) {
            Ok(Some(start)) if start.steps == steps.len() => Some(start.value),
            _ => None,
        }
    }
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
