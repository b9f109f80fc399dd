//! Puts expressions in the place of others, in HCL or in JSON.

use super::text::{Slot, printed, whole};
use super::tree::{Expression, with_steps};
use super::usage::Usage;
use crate::config::{Format, Written};
use crate::edit::{self, Edit};
use crate::model::Use;
use crate::rewrite::draft::hcl;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Part, Reference, Step};

/// An expression of a file, with what is around it.
#[derive(Clone, Copy)]
pub struct Site<'e> {
    pub written: Written<'e>,
    pub usage: Usage,
    pub slot: Slot,
    /// `None` for the whole value of an argument.
    pub parent: Option<&'e Expr>,
}

/// A new expression for a site, or for the start of the reference there.
#[derive(Clone)]
pub struct Replacement {
    pub span: Span,
    pub expression: Expression,
    /// For HCL. It covers the whole `${...}` where a string becomes part of the template around it.
    pub edit: Edit,
}

/// The expression for a reference's root and for how many of its steps.
pub type Rule<'r> = dyn FnMut(Reference<'_>) -> Option<(Expression, usize)> + 'r;

impl<'e> Site<'e> {
    pub fn whole(written: Written<'e>, usage: Usage) -> Self {
        Self { written, usage, slot: Slot::Whole, parent: None }
    }

    pub fn of_use(found: &Use<'e>) -> Self {
        let mut site = Self::whole(Written { file: found.file, expr: found.expr }, Usage::Exact);
        found.block.body.walk(&mut |expr| {
            if expr.span.contains(found.expr.span)
                && let Some(position) = expr.children().iter().position(|(child, _)| std::ptr::eq(*child, found.expr))
            {
                site.slot = Slot::of_child(expr, position);
                site.parent = Some(expr);
            }
        });
        site
    }

    /// Each with the names that this expression binds for it.
    pub fn children(self) -> Vec<(Self, Vec<&'e str>)> {
        let parent = self.written.expr;
        let mut sites = Vec::new();
        for (position, (child, names)) in parent.children().into_iter().enumerate() {
            let usage = self.usage.of_child(parent, child, position);
            let slot = Slot::of_child(parent, position);
            sites.push((Self { written: self.written.with(child), usage, slot, parent: Some(parent) }, names));
        }
        sites
    }

    /// Without the parentheses or the `"${...}"` around it.
    pub fn unwrapped(self) -> Self {
        let is_wrapped = !std::ptr::eq(self.written.expr, self.written.expr.unwrapped());
        if is_wrapped { self.children().pop().map_or(self, |(inner, _)| inner.unwrapped()) } else { self }
    }

    /// The indexes among `steps`, which are those of the reference here.
    pub fn keys(self, steps: &'e [Step]) -> impl Iterator<Item = Self> {
        steps.iter().filter_map(Step::key).map(move |key| Self::whole(self.written.with(key), Usage::Exact))
    }

    pub fn replace(self, expression: Expression) -> Replacement {
        let span = self.written.expr.span;
        let expression = expression.fitted(self.slot);
        let edit = self.merged_into_template(&expression).unwrap_or_else(|| self.edit(span, &expression));
        Replacement { span, expression, edit }
    }

    /// Replaces the root and the first `used` steps of `reference`, which is here.
    pub fn replace_start(self, reference: Reference<'_>, used: usize, start: Expression) -> Replacement {
        if used == reference.steps.len() {
            return self.replace(start);
        }
        let span = reference.prefix(used);
        let expression = start.fitted(Slot::Base);
        Replacement { span, edit: self.edit(span, &expression), expression }
    }

    fn edit(self, span: Span, expression: &Expression) -> Edit {
        let opens_twice =
            expression.text.starts_with('{') && self.written.file.source.text[..span.start()].ends_with("${");
        Edit::replace(span, if opens_twice { format!(" {expression}") } else { expression.text.clone() })
    }

    /// The `${...}` that it is all of, in a template.
    pub fn interpolation(self) -> Option<Span> {
        let ExprKind::Template(parts) = &self.parent?.kind else { return None };
        parts.iter().find_map(|part| match part {
            Part::Interpolation(span, inner) if std::ptr::eq(inner, self.written.expr) => Some(*span),
            _ => None,
        })
    }

    /// `"a-${"b"}"` as `"a-b"`, wherever that cannot make a new `${` or `%{`, or meet a `~` or a heredoc's margin.
    fn merged_into_template(self, expression: &Expression) -> Option<Edit> {
        let (interpolation, template) = (self.interpolation()?, self.parent?);
        let source = &self.written.file.source;
        let is_alone = !std::ptr::eq(template.unwrapped(), template);
        let content = match &expression.tree.kind {
            ExprKind::String(_) | ExprKind::Template(_) => expression.text.strip_prefix('"')?.strip_suffix('"')?,
            ExprKind::Number(_) if !is_alone && is_plain_integer(&expression.text) => &expression.text,
            _ => return None,
        };
        let fits_heredoc = !content.contains('\\') && !content.is_empty() && !content.starts_with(' ');
        let stays_text = !source.text[..interpolation.start()].ends_with(['$', '%'])
            && !content.ends_with(['$', '%'])
            && !content.starts_with('{');
        let strips_space = source[template.span].contains('~') || content.contains('~');
        let is_safe = stays_text && !strips_space && (source[template.span].starts_with('"') || fits_heredoc);
        is_safe.then(|| Edit::replace(interpolation, content))
    }
}

fn is_plain_integer(text: &str) -> bool {
    text.parse::<u64>().is_ok_and(|number| number.to_string() == text)
}

/// The expression's own text with `replacements` made, none of which is inside another.
pub fn in_place(written: Written<'_>, replacements: &[Replacement]) -> String {
    let edits = replacements.iter().map(|replacement| &replacement.edit);
    // Were one inside another, the proof would refuse the unchanged text.
    edit::splice(&written.file.source.text, written.expr.span, edits).unwrap_or_else(|_| written.text().to_owned())
}

/// The expression with `replacements` made.
pub fn rewritten(written: Written<'_>, replacements: &[Replacement]) -> Expression {
    if let [only] = replacements
        && only.span == written.expr.span
    {
        return only.expression.clone();
    }
    let mut tree = written.expr.clone();
    replace_in(&mut tree, replacements);
    let keeps_layout = written.file.format == Format::Hcl && !written.text().contains("<<");
    let text = if keeps_layout { whole(&in_place(written, replacements), &tree) } else { printed(&tree) };
    Expression::new(tree, text)
}

fn replace_in(tree: &mut Expr, replacements: &[Replacement]) {
    let at = |span: Span| replacements.iter().find(|it| it.span == span).map(|it| it.expression.tree.clone());
    if !replacements.iter().any(|replacement| tree.span.contains(replacement.span)) {
        return;
    }
    if let Some(new) = at(tree.span) {
        *tree = new;
        return;
    }
    let start = tree.span.start();
    let own_parts: Vec<Span> = tree.children().iter().map(|(child, _)| child.span).collect();
    for child in tree.children_mut() {
        replace_in(child, replacements);
    }
    match &mut tree.kind {
        ExprKind::Traversal(_, steps) => {
            let mut starts = steps.iter().map(|step| at(Span::new(start, step.span.end()))).enumerate();
            if let Some((last, Some(base))) = starts.find(|(_, base)| base.is_some()) {
                *tree = with_steps(base, steps.split_off(last + 1));
            }
        }
        ExprKind::Template(parts) if own_parts.into_iter().any(|span| at(span).is_some()) => {
            tree.kind = merged(std::mem::take(parts));
        }
        _ => {}
    }
}

/// A template with the strings that are interpolated in it made part of it.
fn merged(parts: Vec<Part>) -> ExprKind {
    let is_alone = parts.len() == 1;
    let mut merged: Vec<Part> = Vec::new();
    for part in parts {
        let pieces = match &part {
            Part::Interpolation(_, inner) => match &inner.kind {
                ExprKind::String(text) => vec![Part::Text(text.clone())],
                ExprKind::Number(digits) if !is_alone && is_plain_integer(digits) => vec![Part::Text(digits.clone())],
                ExprKind::Template(inner) => inner.clone(),
                _ => vec![part],
            },
            _ => vec![part],
        };
        for piece in pieces {
            match (merged.last_mut(), piece) {
                (_, Part::Text(text)) if text.is_empty() => {}
                (Some(Part::Text(before)), Part::Text(text)) => before.push_str(&text),
                (_, piece) => merged.push(piece),
            }
        }
    }
    match &merged[..] {
        [] => ExprKind::String("".into()),
        [Part::Text(text)] => ExprKind::String(text.clone()),
        _ => ExprKind::Template(merged),
    }
}

/// Applies `rule` to an argument. `bound` holds the iterators of the `dynamic` blocks around it.
pub fn edits(value: Written<'_>, bound: &[&str], rule: &mut Rule<'_>) -> Vec<Edit> {
    let is_json = value.file.format == Format::Json;
    if is_json && matches!(value.expr.kind, ExprKind::Tuple(_) | ExprKind::Object(_)) {
        let children = value.expr.children().into_iter();
        return children.flat_map(|(child, _)| edits(value.with(child), bound, rule)).collect();
    }
    let found = replacements(Site::whole(value, Usage::Exact), bound, rule);
    if found.is_empty() {
        return Vec::new();
    }
    vec![Edit::replace(value.expr.span, if is_json { as_json(value, &found) } else { in_place(value, &found) })]
}

/// A string of a JSON file with `replacements` made.
pub fn as_json(value: Written<'_>, replacements: &[Replacement]) -> String {
    hcl::json_value(&printed(rewritten(value, replacements).tree.unwrapped()))
}

/// `value` with `rule` applied.
pub fn applied(value: Written<'_>, rule: &mut Rule<'_>) -> Expression {
    rewritten(value, &replacements(Site::whole(value, Usage::Exact), &[], rule))
}

fn replacements(site: Site<'_>, bound: &[&str], rule: &mut Rule<'_>) -> Vec<Replacement> {
    let mut found = Vec::new();
    let inner = site.unwrapped();
    let Some((root, steps)) = inner.written.expr.as_reference() else {
        for (child, names) in site.children() {
            found.extend(replacements(child, &[bound, &names].concat(), rule));
        }
        return found;
    };
    let reference = Reference { expr: inner.written.expr, root, steps };
    let mut rest = steps;
    if let Some((start, used)) = if bound.contains(&root) { None } else { rule(reference) } {
        // A string needs neither the parentheses nor the `"${...}"` that were around the reference.
        let is_string = used == steps.len() && start.tree.as_str().is_some();
        found.push(if is_string { site.replace(start) } else { inner.replace_start(reference, used, start) });
        rest = &steps[used..];
    }
    for key in site.keys(rest) {
        found.extend(replacements(key, bound, rule));
    }
    found
}
