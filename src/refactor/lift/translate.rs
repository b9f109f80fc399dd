//! Rewrites a module's expression into the root's terms.
//!
//! Variables and locals are replaced by what defines them, level by level. Where that would not keep the value, or
//! the expression reads the module's own objects, the module exports the expression instead.

use std::sync::Arc;

use super::export::Exports;
use super::select::{decide, parse};
use crate::config::{Call, ConfigFile, Written, functions};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Node, relative};
pub(super) use crate::rewrite::text::Slot;
use crate::rewrite::text::{fitted, standalone};
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind, Part, Reference, Step};

/// No careful person would write more than this in place of a name.
const MAX_INLINED_BYTES: usize = 2000;
const MAX_INLINED_NAMES: usize = 200;

pub(super) enum Stuck {
    /// The expression has a value only inside its own module.
    Here,
    Refused(Box<Diagnostic>),
}

/// What is done with a value, which decides how exactly its type must be kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Exact,
    /// Its reader converts it anyway: a provider's argument, a template.
    Loose,
    /// As `Loose`, but a set will not do in place of a list.
    Ordered,
    /// It starts the path of a file that is read.
    Path,
}

#[derive(Clone)]
pub(super) struct Scope<'n> {
    pub node: Node<'n>,
    /// The call, when the expression is one of its arguments.
    pub call: Option<&'n Call>,
    pub bound: Vec<&'n str>,
    /// The provider's argument, when the expression is in one.
    pub whole: Option<&'n Expr>,
}

pub(super) struct Translator<'a> {
    pub exports: &'a mut Exports,
    /// Names outputs, as in `provider_aws_region`.
    pub hint: String,
    /// A `dynamic` block's `for_each` may not be sensitive.
    pub is_collection: bool,
    pub is_cautious: bool,
    /// The text is for a file that git ignores.
    pub stays_ignored: bool,
    /// The text reads `each`, so the root's block needs the call's `for_each`.
    pub is_per_instance: bool,
    pub secrets: Vec<String>,
    pub inlined: usize,
    /// The files that the text was taken from.
    pub files: Vec<Arc<ConfigFile>>,
}

type Replacements = Vec<(Span, String)>;

impl<'n> Scope<'n> {
    pub fn of(node: Node<'n>) -> Self {
        Self { node, call: None, bound: Vec::new(), whole: None }
    }

    fn binding(&self, names: Vec<&'n str>) -> Self {
        Self { bound: [&self.bound[..], &names].concat(), ..self.clone() }
    }

    pub fn binds_in(&self, expr: &Expr) -> bool {
        expr.references().iter().any(|reference| self.bound.contains(&reference.root))
    }
}

impl Translator<'_> {
    /// What must be replaced in a provider's argument for it to mean the same in the root.
    pub fn argument<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>) -> Result<Replacements, Box<Diagnostic>> {
        self.inlined = 0;
        self.inline_or_export(scope, written, if self.is_collection { Usage::Exact } else { Usage::Loose })
    }

    fn inline_or_export<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        usage: Usage,
    ) -> Result<Replacements, Box<Diagnostic>> {
        let (mark, mut replacements) = (self.exports.mark(), Vec::new());
        match self.visit(scope, written, usage, Slot::Whole, &mut replacements) {
            Ok(()) => return Ok(replacements),
            Err(Stuck::Refused(blocker)) => return Err(blocker),
            Err(Stuck::Here) => self.exports.rewind(mark),
        }
        let mut replacements = Vec::new();
        match &written.expr.kind {
            // An object of settings, such as helm's `kubernetes`, stays readable in the root member by member.
            ExprKind::Object(members) if literal_member(written.expr, "").is_some() && scope.call.is_none() => {
                let hint = self.hint.clone();
                for member in members {
                    let key = member.key.as_str().filter(|key| syntax::is_identifier(key));
                    self.hint = key.map_or_else(|| hint.clone(), |key| format!("{hint}_{key}"));
                    replacements.extend(self.inline_or_export(scope, written.with(&member.value), usage)?);
                }
            }
            _ => self.export_parts(scope, written, &mut replacements)?,
        }
        Ok(replacements)
    }

    /// Exports the largest parts of an expression that do not read an iterator.
    fn export_parts<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        out: &mut Replacements,
    ) -> Result<(), Box<Diagnostic>> {
        let expr = written.expr;
        if expr.references().iter().all(|reference| scope.bound.contains(&reference.root)) {
            return Ok(());
        }
        // 0.11 takes a computed list only inside brackets.
        let keeps_brackets = matches!(expr.kind, ExprKind::Tuple(_)) && !scope.node.target().has_expressions();
        if !keeps_brackets && !scope.binds_in(expr) {
            out.push((expr.span, self.export(scope, written, &standalone(written, &[]))?));
            return Ok(());
        }
        let Some((root, steps)) = expr.as_reference() else {
            let mut children = expr.children().into_iter();
            return children
                .try_for_each(|(child, names)| self.export_parts(&scope.binding(names), written.with(child), out));
        };
        let free = steps.iter().take_while(|step| step.key().is_none_or(|key| !scope.binds_in(key))).count();
        if !scope.bound.contains(&root) {
            let prefix = Reference { expr, root, steps }.prefix(free);
            out.push((prefix, self.export(scope, written, &written.file.source[prefix])?));
        }
        let keys = steps[if scope.bound.contains(&root) { 0 } else { free }..].iter().filter_map(Step::key);
        keys.into_iter().try_for_each(|key| self.export_parts(scope, written.with(key), out))
    }

    fn export(&mut self, scope: &Scope<'_>, written: Written<'_>, text: &str) -> Result<String, Box<Diagnostic>> {
        if let Some(call) = scope
            .call
            .filter(|_| written.expr.references().iter().any(|reference| matches!(reference.root, "each" | "count")))
        {
            return Err(super::export::per_instance(scope.node, call, written.location()));
        }
        // Inside a `dynamic` block it was evaluated only when there was something to iterate over.
        let is_guarded = !scope.bound.is_empty() && !text.starts_with("var.") && !text.starts_with("local.");
        let text = if is_guarded { format!("try({text}, null)") } else { text.to_owned() };
        self.exports.export(scope.node, written, text, &self.hint, !self.is_collection)
    }

    /// An expression of `scope`, as text that can stand by itself in the root.
    pub fn fragment<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, usage: Usage) -> Result<String, Stuck> {
        self.admit(scope.node, written)?;
        let (written, mut replacements) = (written.with(written.expr.unwrapped()), Vec::new());
        match scope.call {
            // A call's argument can be exported by the caller. A local is exported with whatever reads it.
            Some(_) if !scope.node.is_root() => {
                replacements = self.inline_or_export(scope, written, usage).map_err(Stuck::Refused)?
            }
            _ => self.visit(scope, written, usage, Slot::Whole, &mut replacements)?,
        }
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

    fn visit<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        usage: Usage,
        slot: Slot,
        out: &mut Replacements,
    ) -> Result<(), Stuck> {
        let (expr, inner) = (written.expr, written.expr.unwrapped());
        if let Some((root, steps)) = inner.as_reference() {
            let reference = Reference { expr: inner, root, steps };
            let passes_usage = steps.iter().all(|step| !step.is_splat()) && (usage != Usage::Path || steps.len() == 1);
            let Some((base, used)) =
                self.reference(scope, written, reference, if passes_usage { usage } else { Usage::Exact })?
            else {
                return steps
                    .iter()
                    .filter_map(Step::key)
                    .try_for_each(|key| self.visit(scope, written.with(key), Usage::Exact, Slot::Whole, out));
            };
            let parsed = syntax::parse_expression(&base).ok_or(Stuck::Here)?;
            let is_whole = scope.whole.is_some_and(|whole| std::ptr::eq(whole, expr)) && used == steps.len();
            if scope.binds_in(&parsed) || !(scope.node.target().has_expressions() || fits_0_11(&parsed, is_whole)) {
                return Err(Stuck::Here);
            }
            // Line breaks inside a string throw `terraform fmt` off for the rest of the block.
            let is_spread = base.contains('\n') && is_in_template(written.expr, scope.whole);
            let base = if is_spread { syntax::print(&parsed, &mut |_| None) } else { base };
            let mut text = fitted(base, &parsed, if used < steps.len() { Slot::Base } else { slot });
            for step in &steps[used..] {
                text += &self.step(scope, written, step)?;
            }
            if text.starts_with('{') && written.file.source.text[..expr.span.start()].ends_with("${") {
                text.insert(0, ' ');
            }
            out.push((expr.span, if slot == Slot::Key && used < steps.len() { format!("({text})") } else { text }));
            return Ok(());
        }
        if let Some(text) = self.looked_up(scope, written.with(inner), usage) {
            let parsed = parse(&text)?;
            if !scope.binds_in(&parsed) && (scope.node.target().has_expressions() || fits_0_11(&parsed, false)) {
                out.push((expr.span, fitted(text, &parsed, slot)));
                return Ok(());
            }
        }
        // A choice that the call has made leaves only its result, where the other result's type cannot matter.
        let is_collection = self.is_collection && scope.whole.is_some_and(|whole| std::ptr::eq(whole, expr));
        if let ExprKind::Conditional(operands) = &inner.kind
            && (usage != Usage::Exact || is_collection)
            && scope.node.target().has_expressions()
        {
            let mut replacements = Vec::new();
            self.visit(scope, written.with(&operands[0]), Usage::Exact, Slot::Operand, &mut replacements)?;
            let condition = parse(&standalone(written.with(&operands[0]), &replacements))?;
            if let Some(holds) = decide(&condition).filter(|_| !replacements.is_empty()) {
                let (result, mut replacements) = (written.with(&operands[if holds { 1 } else { 2 }]), Vec::new());
                self.visit(scope, result, usage, Slot::Whole, &mut replacements)?;
                let text = standalone(result, &replacements);
                let parsed = parse(&text)?;
                out.push((expr.span, fitted(text, &parsed, slot)));
                return Ok(());
            }
            out.append(&mut replacements);
            return operands[1..].iter().try_for_each(|result| {
                let (usage, slot) = place(inner, result, 1, usage);
                self.visit(scope, written.with(result), usage, slot, out)
            });
        }
        for (position, (child, names)) in expr.children().into_iter().enumerate() {
            let (usage, slot) = place(expr, child, position, usage);
            self.visit(&scope.binding(names), written.with(child), usage, slot, out)?;
        }
        Ok(())
    }

    /// What `lookup(NAME, KEY)` finds, where the map is written out and the key is a literal.
    fn looked_up<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, usage: Usage) -> Option<String> {
        let [map, key, ..] = written.expr.as_call("lookup").filter(|_| usage == Usage::Loose)? else { return None };
        let mark = self.exports.mark();
        let mut value = |expr: &'n Expr| match expr.unwrapped().as_reference() {
            Some((root, steps)) => {
                let (text, used) = self.reference(scope, written, Reference { expr, root, steps }, usage).ok()??;
                syntax::parse_expression(&text).filter(|_| used == steps.len())
            }
            None => expr.unwrapped().as_str().map(|_| expr.unwrapped().clone()),
        };
        let found = value(map)
            .zip(value(key))
            .and_then(|(map, key)| Some(syntax::print(literal_member(&map, key.as_str()?)??, &mut |_| None)));
        // Exports are made again when the call is visited in the usual way.
        let is_inlined = self.exports.mark() == mark;
        self.exports.rewind(mark);
        found.filter(|_| is_inlined)
    }

    pub fn step<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, step: &'n Step) -> Result<String, Stuck> {
        Ok(match &step.kind {
            syntax::StepKind::Attribute(name) => format!(".{name}"),
            syntax::StepKind::AttributeSplat => ".*".into(),
            syntax::StepKind::FullSplat => "[*]".into(),
            syntax::StepKind::Index(_) if written.file.source[step.span].starts_with('.') => {
                written.file.source[step.span].to_owned()
            }
            syntax::StepKind::Index(key) => {
                let mut replacements = Vec::new();
                self.visit(scope, written.with(key), Usage::Exact, Slot::Whole, &mut replacements)?;
                format!("[{}]", standalone(written.with(key), &replacements))
            }
        })
    }

    /// The text for a reference's root and for how many of its steps. `None` if it means the same in the root.
    fn reference<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        reference: Reference<'n>,
        usage: Usage,
    ) -> Result<Option<(String, usize)>, Stuck> {
        let node = scope.node;
        match (reference.root, reference.name(0), scope.call) {
            (root, ..) if scope.bound.contains(&root) => Ok(None),
            ("count", _, Some(call)) if call.is_optional() => Ok(Some(("0".into(), 1))),
            ("each" | "count", _, Some(call)) => {
                self.is_per_instance = true;
                match super::export::can_repeat_provider(node, call) {
                    true => Ok(None),
                    false => Err(Stuck::Refused(super::export::per_instance(
                        node,
                        call,
                        written.file.at(reference.expr.span),
                    ))),
                }
            }
            _ if node.is_root() => Ok(None),
            ("terraform" | "tofu", ..) | ("path", Some("root" | "cwd"), _) => Ok(None),
            _ if self.is_cautious => Err(Stuck::Here),
            ("path", Some("module"), _) => {
                let path = syntax::quote(&relative(&node.module().dir, &node.top().module().dir));
                // Elsewhere the very text matters, and that has no `./` in front.
                let is_anchored = usage == Usage::Path || !node.target().has_expressions();
                Ok(Some((if is_anchored { format!("\"${{path.module}}/{}", &path[1..]) } else { path }, 1)))
            }
            (root @ ("var" | "local"), Some(name), _) => {
                let keys = self.keys(scope, written, &reference.steps[1..])?;
                let is_indexed = keys.len() + 1 < reference.steps.len() && usage != Usage::Exact;
                let text = self.named(node, root, name, &keys, if is_indexed { Usage::Ordered } else { usage })?;
                Ok(Some((text, keys.len() + 1)))
            }
            _ => Err(Stuck::Here),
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

fn is_in_template(expr: &Expr, whole: Option<&Expr>) -> bool {
    let mut found = false;
    whole.into_iter().for_each(|whole| {
        whole.walk(&mut |outer| {
            found |=
                matches!(&outer.kind, ExprKind::Template(parts) if parts.len() > 1) && outer.span.contains(expr.span)
        })
    });
    found
}

/// For an object that is written out with plain keys: its member `name`, if it has one.
pub fn literal_member<'e>(object: &'e Expr, name: &str) -> Option<Option<&'e Expr>> {
    let object = object.unwrapped();
    let is_plain =
        matches!(&object.kind, ExprKind::Object(members) if members.iter().all(|member| member.key.as_str().is_some()));
    is_plain.then(|| object.member(name).map(|member| &member.value))
}

/// How `parent`, which is used as `usage`, uses its child at `position`.
fn place(parent: &Expr, child: &Expr, position: usize, usage: Usage) -> (Usage, Slot) {
    let through = if usage == Usage::Exact { Usage::Exact } else { Usage::Loose };
    match &parent.kind {
        ExprKind::Template(parts) => {
            let index = parts
                .iter()
                .position(|part| matches!(part, Part::Interpolation(_, inner) if std::ptr::eq(inner, child)));
            match (index, parts.len()) {
                (Some(0), 1) => (usage, Slot::Whole),
                (Some(0), _) if usage == Usage::Path => (usage, Slot::Whole),
                (Some(_), _) => (Usage::Loose, Slot::Whole),
                (None, _) => (Usage::Exact, Slot::Whole),
            }
        }
        ExprKind::Parens(_) => (usage, Slot::Whole),
        ExprKind::Object(_) if position.is_multiple_of(2) => (Usage::Exact, Slot::Key),
        ExprKind::Tuple(_) | ExprKind::Object(_) => (through, Slot::Whole),
        ExprKind::Conditional(_) if position > 0 && usage == Usage::Ordered => (usage, Slot::Operand),
        ExprKind::Conditional(_) if position > 0 => (through, Slot::Operand),
        ExprKind::Call(call) if call.expands => (Usage::Exact, Slot::Operand),
        ExprKind::Call(call) if position == 0 && functions::reads_path(&call.name) => (Usage::Path, Slot::Whole),
        ExprKind::Call(call) if functions::reads_loosely(&call.name) => (Usage::Loose, Slot::Whole),
        ExprKind::Call(call) if functions::gathers_elements(&call.name) && usage != Usage::Exact => {
            (Usage::Ordered, Slot::Whole)
        }
        ExprKind::Call(_) => (Usage::Exact, Slot::Whole),
        ExprKind::Traversal(..) => (Usage::Exact, if position == 0 { Slot::Base } else { Slot::Whole }),
        _ => (Usage::Exact, Slot::Operand),
    }
}

pub(super) fn ignored_text(location: crate::source::Location) -> Box<Diagnostic> {
    let blocker = Diagnostic::new(Code::Ignored, "lifting this would copy text from a file that git ignores into one that it tracks")
        .at(location)
        .why("Ignored files often hold credentials.")
        .next("Move the value to a variable and the block to a tracked file, or mark the block with a `# tfmigrate:ignore` comment.");
    Box::new(blocker)
}
