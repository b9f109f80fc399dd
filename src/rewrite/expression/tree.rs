//! Expressions that a rewrite builds. Each is a tree and the text for it, and the two are built together.

use std::fmt;
use std::rc::Rc;

use super::selection::Key;
use super::text::{Slot, marked_sensitive, needs_parentheses, printed, standalone};
use crate::addr::{InstanceKey, Name};
use crate::config::Written;
use crate::edit::{self, Edit};
use crate::eval::concrete::{self, Value};
use crate::model::Symbol;
use crate::source::Span;
use crate::syntax::{self, Call, Expr, ExprKind, Member, Step};

#[derive(Clone, Debug)]
pub struct Expression {
    pub tree: Expr,
    /// HCL that is whole by itself.
    pub text: String,
    /// The text that the spans of `tree` are into, if there is one. Its parts then keep their layout too.
    source: Option<Rc<str>>,
}

impl Expression {
    pub(super) fn new(tree: Expr, text: String) -> Self {
        Self { tree, text, source: None }
    }

    pub(super) fn built(kind: ExprKind, text: String) -> Self {
        Self::new(Expr { span: Span::default(), kind }, text)
    }

    pub fn of(written: Written<'_>) -> Self {
        Self::new(written.expr.clone(), standalone(written))
    }

    /// For a tree that is in no file.
    pub fn of_tree(tree: &Expr) -> Self {
        Self::new(tree.clone(), printed(tree))
    }

    /// With its very text, which may be a heredoc. That can be only the whole value of an argument.
    pub fn verbatim(written: Written<'_>) -> Self {
        Self::new(written.expr.clone(), written.text().to_owned())
    }

    /// For HCL that is in no file: a name, the default of an `optional()`, an argument after its edits.
    pub fn read(text: &str) -> Option<Self> {
        let source = format!("{}{text}", syntax::EXPRESSION_PREFIX).into();
        Some(Self { tree: syntax::parse_expression(text)?, text: text.to_owned(), source: Some(source) })
    }

    /// `inner` is somewhere in its tree.
    pub fn part(&self, inner: &Expr) -> Self {
        let written = self.source.as_ref().map(|source| &source[inner.span.range()]);
        let text = written.filter(|text| !text.contains("<<")).map_or_else(|| printed(inner), str::to_owned);
        Self { tree: inner.clone(), text, source: self.source.clone() }
    }

    /// With `new` in place of `inner`, which is somewhere in its tree.
    pub fn with_part(&self, inner: &Expr, new: Self) -> Self {
        fn replace(tree: &mut Expr, old: &Expr, new: &Expr) {
            if tree == old {
                return tree.clone_from(new);
            }
            for child in tree.children_mut() {
                replace(child, old, new);
            }
        }
        let mut tree = self.tree.clone();
        replace(&mut tree, inner, &new.tree);
        let edits = [Edit::replace(inner.span, new.text)];
        let text = self.source.as_ref().and_then(|source| edit::splice(source, self.tree.span, &edits).ok());
        let text = text.unwrap_or_else(|| printed(&tree));
        Self::new(tree, text)
    }

    /// Its kind, inside any parentheses or `"${...}"`.
    pub fn kind(&self) -> &ExprKind {
        &self.tree.unwrapped().kind
    }

    /// Unknown unless it is made of literals.
    pub fn value(&self) -> Value {
        concrete::constant(&self.tree)
    }

    pub fn null() -> Self {
        Self::built(ExprKind::Null, "null".into())
    }

    pub fn bool(flag: bool) -> Self {
        Self::built(ExprKind::Bool(flag), flag.to_string())
    }

    pub fn number(number: usize) -> Self {
        Self::built(ExprKind::Number(number.to_string().into()), number.to_string())
    }

    pub fn string(value: &str) -> Self {
        Self::built(ExprKind::String(value.into()), syntax::quote(value))
    }

    /// A bare name, such as one that a `for` binds.
    pub fn name(name: &str) -> Self {
        Self::built(ExprKind::Variable(name.into()), name.to_owned())
    }

    /// As in `each.key` or `local.zones`.
    pub fn reference(root: &str, attribute: &str) -> Self {
        Self::name(root).select(&Key::named(attribute))
    }

    pub fn of_symbol(symbol: &Symbol) -> Self {
        let address = symbol.to_string();
        let mut words = address.split('.');
        let root = Self::name(words.next().unwrap_or_default());
        words.fold(root, |reference, word| reference.select(&Key::named(word)))
    }

    /// What `each.key` or `count.index` is for the instance that has `key`.
    pub fn of_key(key: &InstanceKey) -> Self {
        match key.as_name() {
            Some(name) => Self::string(name),
            None => Self::built(ExprKind::Number(key.literal().into()), key.literal()),
        }
    }

    pub fn strings(values: &[Name]) -> Self {
        Self::tuple(values.iter().map(|value| Self::string(value)).collect())
    }

    pub fn call(function: &str, arguments: Vec<Self>) -> Self {
        let text = match &arguments[..] {
            [only] if function == "sensitive" => marked_sensitive(&only.text),
            _ => format!("{function}({})", Self::listed(&arguments)),
        };
        let arguments = arguments.into_iter().map(|argument| argument.tree).collect();
        Self::built(ExprKind::Call(Box::new(Call { name: function.into(), arguments, expands: false })), text)
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        let text = format!("[{}]", Self::listed(&items));
        Self::built(ExprKind::Tuple(items.into_iter().map(|item| item.tree).collect()), text)
    }

    /// With a line for each member.
    pub fn object(members: Vec<(&str, Self)>) -> Self {
        let mut lines = String::new();
        let mut trees = Vec::new();
        for (name, value) in members {
            lines += &format!("{} = {value}\n", syntax::member_name(name));
            trees.push(Member { key: Self::string(name).tree, value: value.tree });
        }
        let text = if lines.is_empty() { "{}".to_owned() } else { format!("{{\n{lines}}}") };
        Self::built(ExprKind::Object(trees), text)
    }

    /// With all its members on one line.
    pub fn short_object(members: Vec<(&str, Self)>) -> Self {
        let texts: Vec<String> =
            members.iter().map(|(name, it)| format!("{} = {it}", syntax::member_name(name))).collect();
        Self::new(Self::object(members).tree, format!("{{ {} }}", texts.join(", ")))
    }

    pub fn negated(self) -> Self {
        let operand = self.fitted(Slot::Operand);
        Self::built(ExprKind::Unary("!", Box::new(operand.tree)), format!("!{}", operand.text))
    }

    pub fn binary(left: Self, operator: &'static str, right: Self) -> Self {
        let [left, right] = [left, right].map(|operand| operand.fitted(Slot::Operand));
        let text = format!("{left} {operator} {right}");
        Self::built(ExprKind::Binary(operator, Box::new([left.tree, right.tree])), text)
    }

    pub fn conditional(condition: Self, then: Self, otherwise: Self) -> Self {
        let is_nested = matches!(condition.tree.kind, ExprKind::Conditional(_));
        let condition = if is_nested { condition.in_parentheses() } else { condition };
        let [then, otherwise] = [then, otherwise].map(|result| result.fitted(Slot::Operand));
        let text = format!("{condition} ? {then} : {otherwise}");
        Self::built(ExprKind::Conditional(Box::new([condition.tree, then.tree, otherwise.tree])), text)
    }

    /// With `keys` after it. A splat among them reaches over those that follow.
    pub fn followed_by(self, keys: &[Key]) -> Self {
        if keys.is_empty() {
            return self;
        }
        let base = self.fitted(Slot::Base);
        let text = keys.iter().fold(base.text, |text, key| text + &key.text);
        Self::new(with_steps(base.tree, keys.iter().map(|key| key.step.clone()).collect()), text)
    }

    /// In parentheses if it would bind differently in `slot`.
    pub fn fitted(self, slot: Slot) -> Self {
        // A heredoc ends with its line.
        let whole = if slot != Slot::Whole && self.text.starts_with("<<") { self.on_one_line() } else { self };
        if needs_parentheses(&whole.tree, slot) { whole.in_parentheses() } else { whole }
    }

    pub fn in_parentheses(self) -> Self {
        Self::built(ExprKind::Parens(Box::new(self.tree)), format!("({})", self.text))
    }

    pub fn on_one_line(self) -> Self {
        let text = printed(&self.tree);
        Self::new(self.tree, text)
    }

    fn listed(items: &[Self]) -> String {
        let text = |item: &Self| if item.text.starts_with("<<") { printed(&item.tree) } else { item.text.clone() };
        items.iter().map(text).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The base of a traversal is never itself one.
pub(super) fn with_steps(base: Expr, steps: Vec<Step>) -> Expr {
    let span = base.span;
    let kind = match base.kind {
        ExprKind::Traversal(inner, own) => ExprKind::Traversal(inner, [own, steps].concat()),
        _ => ExprKind::Traversal(Box::new(base), steps),
    };
    Expr { span, kind }
}
