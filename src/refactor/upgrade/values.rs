//! The text of the values that rules write.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalogue::rules::OLD_VALUE;
use crate::config::{ConfigFile, Format, Merged, Type};
use crate::edit::{self, Edit};
use crate::eval::upgrade::strings_template;
use crate::eval::{Evaluator, Secrecy};
use crate::model::{Node, Symbol, references};
use crate::rewrite::expression::{self, Expression, Inference, Slot, Usage};
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind};

/// Functions whose result is one of their arguments, or is made of their elements.
const HANDS_ON: &[&str] = &["coalesce", "compact", "concat", "merge", "tolist", "tomap", "toset", "tostring", "try"];

/// Expressions of one file, some of whose references get other names.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub file: &'a Arc<ConfigFile>,
    pub renames: &'a [Edit],
}

impl Texts<'_> {
    /// With `edits` made, and the renames that those do not cover.
    pub fn spliced(self, span: Span, mut edits: Vec<Edit>) -> String {
        let is_open =
            |rename: &&Edit| span.contains(rename.span) && !edits.iter().any(|it| it.span.contains(rename.span));
        let renames: Vec<Edit> = self.renames.iter().filter(is_open).cloned().collect();
        edits.extend(renames);
        edit::splice(&self.file.source.text, span, &edits).unwrap_or_else(|_| self.file.source[span].to_owned())
    }

    /// The comments in `span` that are in none of `kept`, each on a line.
    pub fn comments(self, span: Span, kept: &[Span]) -> String {
        let source = &self.file.source;
        let tokens = syntax::tokens(&source[span]).filter(|token| token.kind == syntax::TokenKind::Comment);
        let spans = tokens.map(|token| Span::new(span.start() + token.span.start(), span.start() + token.span.end()));
        let others = spans.filter(|comment| !kept.iter().any(|it| it.contains(*comment)));
        others.map(|comment| format!("{}\n", source[comment].trim_end())).collect()
    }

    /// As it can stand inside brackets.
    pub fn of(self, expr: &Expr) -> String {
        if self.file.format == Format::Json {
            return expression::printed(expr);
        }
        let text = self.spliced(expr.span, Vec::new());
        // A heredoc ends with its line.
        if text.starts_with("<<") { text + "\n" } else { text }
    }

    /// A rule's expression with `value` in it. A conversion that would do nothing is left out.
    pub fn filled(self, template: &str, value: &Expr, facts: &Inference<'_>) -> String {
        let Some(tree) = syntax::parse_expression(template) else { return template.to_owned() };
        let is_bool = facts.of(value).kind == Type::Bool;
        let mut edits = Vec::new();
        self.fill(&tree, Slot::Whole, (value.unwrapped(), is_bool), &mut edits);
        let source = format!("{}{template}", syntax::EXPRESSION_PREFIX);
        let text = edit::splice(&source, tree.span, &edits).unwrap_or_default();
        let folded = Expression::read(&text).and_then(|it| expression::folded(&it, Usage::of_type(&Type::String)));
        folded.map_or(text, |literal| literal.text)
    }

    fn fill(self, part: &Expr, slot: Slot, (value, is_bool): (&Expr, bool), edits: &mut Vec<Edit>) {
        let is_value = |expr: &Expr| expr.kind == ExprKind::Variable(OLD_VALUE.into());
        if is_value(part) || (is_bool && matches!(part.as_call("tobool"), Some([only]) if is_value(only))) {
            return edits.push(Edit::replace(part.span, expression::fitted(self.of(value), value, slot)));
        }
        for (position, (child, _)) in part.children().into_iter().enumerate() {
            self.fill(child, Slot::of_child(part, position), (value, is_bool), edits);
        }
    }

    /// An object with a string for each member of `value`, or `for_null` if that is null.
    pub fn as_strings(self, value: &Expr, for_null: &str, facts: &Inference<'_>) -> String {
        let object = value.unwrapped();
        let ExprKind::Object(members) = &object.kind else {
            return self.filled(&strings_template(value, for_null), value, facts);
        };
        let mut edits = Vec::new();
        for member in members.iter().filter(|member| facts.of(&member.value).kind != Type::String) {
            let text = match &member.value.unwrapped().kind {
                ExprKind::Bool(flag) => format!("\"{flag}\""),
                ExprKind::Number(digits) if digits.parse::<u64>().is_ok_and(|it| it.to_string() == *digits) => {
                    format!("\"{digits}\"")
                }
                _ => format!("tostring({})", self.of(member.value.unwrapped())),
            };
            edits.push(Edit::replace(member.value.span, text));
        }
        if self.file.format == Format::Hcl {
            return self.spliced(object.span, edits);
        }
        let converted = |part: &Expr| edits.iter().find(|edit| edit.span == part.span).map(|edit| edit.text.clone());
        syntax::print(object, &mut |part| converted(part))
    }
}

/// Edits that put `name` in the place of each `root.first` in `exprs`.
pub fn renames<'e>(
    references: impl Iterator<Item = syntax::Reference<'e>>,
    (root, first): (&str, &str),
    name: &str,
) -> Vec<Edit> {
    references.filter(|it| it.is(root, first)).map(|it| Edit::replace(it.prefix(1), name)).collect()
}

/// The expressions that may be the value or an element of it: the branches of a conditional, the elements of a tuple, the
/// arguments of a call such as `merge`, and what a local or a variable stands for with any caller.
pub fn parts_behind<'e, 'p: 'e>(node: Node<'p>, value: &'e Expr) -> Vec<&'e Expr> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    let mut waiting = vec![(node, value)];
    while let Some((node, expr)) = waiting.pop() {
        let expr = expr.unwrapped();
        if !seen.insert(std::ptr::from_ref(expr)) {
            continue;
        }
        match &expr.kind {
            ExprKind::Conditional(parts) => waiting.extend(parts[1..].iter().map(|part| (node, part))),
            ExprKind::Tuple(parts) => waiting.extend(parts.iter().map(|part| (node, part))),
            ExprKind::Call(call) if HANDS_ON.contains(&call.name.as_str()) => {
                waiting.extend(call.arguments.iter().map(|part| (node, part)));
            }
            _ if expr.as_reference().is_some_and(|(_, steps)| steps.len() == 1) => {
                let Some(&reference) = expr.references().first() else { continue };
                for instance in node.project.instances(node.folder_id()) {
                    waiting.extend(references::definition(instance, reference).map(|(node, it)| (node, it.expr)));
                }
            }
            _ => found.push(expr),
        }
    }
    found
}

/// Whether any argument of the resource may be, for some caller.
pub fn may_be_sensitive(node: Node<'_>, symbol: &Symbol, block: &Merged) -> bool {
    let Symbol::Resource(addr) = symbol else { return false };
    node.project.instances(node.folder_id()).any(|instance| {
        let mut evaluator = Evaluator::default();
        let place = evaluator.any_place(instance);
        let keys = evaluator.instances(&place, block).map(|instances| instances.keys).unwrap_or_default();
        keys.iter().any(|key| {
            let Ok(arguments) = evaluator.arguments(&place, addr, block, key.as_ref()) else { return true };
            arguments.iter().any(|(_, value)| evaluator.secrecy(instance.top(), *value) != Ok(Secrecy::None))
        })
    })
}
