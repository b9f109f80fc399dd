//! The owned syntax tree that both HCL and JSON files are read into. Every span is into the file's own text.

use std::borrow::Cow;

use super::attributes::Attributes;
use crate::source::Name;
use crate::source::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub attributes: Attributes,
    pub blocks: Vec<Block>,
}

impl Body {
    /// The attribute called `name`.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.named(name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// Without the quotes that 0.11 and JSON allow. In 0.11 it can hold dots.
    pub name: Name,
    pub name_span: Span,
    pub value: Expr,
}

impl Attribute {
    pub fn span(&self) -> Span {
        self.name_span.to(self.value.span)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Name>,
    /// Of its last label, with any quotes, or of its type if it has none.
    pub name_span: Span,
    /// From the type to the closing brace. In JSON: the member or array element that holds just this block.
    pub span: Span,
    /// From the opening brace to the closing one, both included.
    pub braces: Span,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// A heredoc's span ends after its terminator word, before the line break.
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Null,
    Bool(bool),
    /// The digits as they are written, with any leading minus.
    Number(Name),
    /// A quoted string or heredoc with no `${` or `%{`: its value, with escapes and `<<-` indentation resolved.
    String(Name),
    Template(Vec<Part>),
    Tuple(Vec<Expr>),
    Object(Vec<Member>),
    /// A bare name, such as `var` or a `for` variable.
    Variable(Name),
    /// Has at least one step, and its base is never itself a traversal.
    Traversal(Box<Expr>, Vec<Step>),
    Call(Box<Call>),
    Parens(Box<Expr>),
    /// `!` or `-`.
    Unary(&'static str, Box<Expr>),
    /// The operator as it is written, and both operands, grouped by the engine's precedence.
    Binary(&'static str, Box<[Expr; 2]>),
    /// The condition and both results.
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// A bare key is a [`ExprKind::String`] whose span has no quotes. `aws.edge` stays a traversal.
    pub key: Expr,
    pub value: Expr,
}

impl Member {
    pub fn span(&self) -> Span {
        self.key.span.to(self.value.span)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// With its dot or its brackets.
    pub span: Span,
    pub kind: StepKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    Attribute(Name),
    /// `[key]`, and the older `.0`.
    Index(Expr),
    /// `.*`
    AttributeSplat,
    /// `[*]`
    FullSplat,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// With any namespace, as in `provider::aws::arn_parse`.
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// The last argument ends in `...`.
    pub expands: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct For {
    pub key_name: Option<Name>,
    pub value_name: Name,
    pub collection: Expr,
    /// Set when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    pub groups: bool,
    pub condition: Option<Expr>,
}

/// A piece of a template. `~` markers and `<<-` indentation are already applied to the text.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(Name),
    /// The span runs from `${` to `}`.
    Interpolation(Span, Expr),
    If {
        condition: Expr,
        then: Vec<Part>,
        otherwise: Vec<Part>,
    },
    For {
        key_name: Option<Name>,
        value_name: Name,
        collection: Expr,
        body: Vec<Part>,
    },
}

impl Expr {
    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::String(value) => Some(value),
            _ => None,
        }
    }

    /// Without parentheses and without a `"${...}"` that only wraps it. The value is the same.
    pub fn unwrapped(&self) -> &Expr {
        match &self.kind {
            ExprKind::Parens(inner) => inner.unwrapped(),
            ExprKind::Template(parts) => match &parts[..] {
                [Part::Interpolation(_, inner)] => inner.unwrapped(),
                _ => self,
            },
            _ => self,
        }
    }

    /// What an entry of `depends_on` or `ignore_changes` names. Older files, and JSON, put it in quotes.
    pub fn unquoted(&self) -> Cow<'_, Expr> {
        self.as_str().and_then(super::parse_expression).map_or(Cow::Borrowed(self), Cow::Owned)
    }

    /// The name and the steps of `name.a[0]`, or of a bare name.
    pub fn as_reference(&self) -> Option<(&str, &[Step])> {
        match &self.kind {
            ExprKind::Variable(name) => Some((name, &[])),
            ExprKind::Traversal(base, steps) => match &base.kind {
                ExprKind::Variable(name) => Some((name, steps)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn as_call(&self, name: &str) -> Option<&[Expr]> {
        match &self.kind {
            ExprKind::Call(call) if call.name == name && !call.expands => Some(&call.arguments),
            _ => None,
        }
    }

    /// The member of an object literal whose key is `name`. The last of repeated keys wins.
    pub fn member(&self, name: &str) -> Option<&Member> {
        match &self.kind {
            ExprKind::Object(members) => members.iter().rfind(|member| member.key.as_str() == Some(name)),
            _ => None,
        }
    }
}

impl Step {
    /// `name` for both `.name` and `["name"]`.
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            StepKind::Attribute(name) => Some(name),
            StepKind::Index(key) => key.as_str(),
            StepKind::AttributeSplat | StepKind::FullSplat => None,
        }
    }
}

/// A parsed file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub body: Body,
    /// The first piece of syntax that only Terraform 0.11 accepts.
    pub legacy_syntax: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

impl SyntaxError {
    pub(super) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}
