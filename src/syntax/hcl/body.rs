//! Blocks and arguments, as Terraform 0.12 and later read them.

use rustc_hash::FxHashSet;

use super::Parsed;
use super::operators::LineBreak;
use super::reader::{Outline, Reader};
use crate::source::Name;
use crate::source::Span;
use crate::syntax::lexer::{Token, TokenKind};
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind, SyntaxError};

/// Up to this many arguments, looking through them for a repeat is quicker than hashing.
const FEW_ARGUMENTS: usize = 24;

impl Reader<'_> {
    /// Reads up to the brace that closes `opening`, or else to the end of the file.
    pub fn body(&mut self, opening: Option<Span>) -> Parsed<Body> {
        let mut body = Body::default();
        let mut later_names = FxHashSet::default();
        loop {
            self.skip_newlines();
            match (self.next, opening) {
                (None, None) | (Some(Token { kind: TokenKind::Close, .. }), Some(_)) => return Ok(body),
                (None, Some(opening)) => return Err(self.never_closed(opening)),
                _ => {}
            }
            let (name, name_span) = self.name("the name of an argument or block")?;
            if self.at(TokenKind::Equals) {
                if body.attributes.iter().take(FEW_ARGUMENTS).any(|earlier| earlier.name == name)
                    || (body.attributes.len() >= FEW_ARGUMENTS && !later_names.insert(name))
                {
                    return Err(SyntaxError::new(name_span, format!("the argument `{name}` is already set")));
                }
                self.advance();
                let value = self.value_of(name)?;
                body.attributes.push(Attribute { name: name.into(), name_span, value });
            } else {
                if let (Some(outline), None) = (&mut self.outline, opening) {
                    outline.is_in_resource = matches!(name, "resource" | "data");
                }
                body.blocks.push(self.block(name.into(), name_span)?);
            }
            if self.next.is_some() && !self.at(TokenKind::Newline) {
                return Err(self.expected("a new line"));
            }
        }
    }

    #[inline]
    fn value_of(&mut self, argument: &str) -> Parsed<Expr> {
        let Some(outline) = self.outline else { return self.expression(LineBreak::Ends) };
        let met_name = outline.met_name || (self.at(TokenKind::Word) && !self.is_at("true") && !self.is_at("false"));
        self.outline = Some(Outline { met_name, ..outline });
        self.builds = !(met_name && outline.is_in_resource && self.nesting > 0) || argument == "provider";
        let value = self.expression(LineBreak::Ends);
        self.builds = true;
        value
    }

    fn block(&mut self, kind: Name, kind_span: Span) -> Parsed<Block> {
        let mut labels = Vec::new();
        let mut name_span = kind_span;
        let opening = loop {
            if let Some(opening) = self.eat("{") {
                break opening;
            }
            let (label, span) = match self.next {
                Some(token @ Token { kind: TokenKind::Quoted, .. }) => self.label(token)?,
                _ => {
                    let (name, span) = self.name(if labels.is_empty() { "`=` or `{`" } else { "`{`" })?;
                    (name.into(), span)
                }
            };
            labels.push(label);
            name_span = span;
        };
        let (body, ending) = self.nested(opening, |reader| match reader.next.map(|token| token.kind) {
            Some(TokenKind::Newline | TokenKind::Close) | None => Ok((reader.body(Some(opening))?, "`}`")),
            _ => Ok((reader.one_line_body()?, "`}` after the only argument of a one-line block")),
        })?;
        let closing = self.eat("}").ok_or_else(|| self.expected(ending))?;
        Ok(Block { kind, labels, name_span, span: kind_span.to(closing), braces: opening.to(closing), body })
    }

    fn one_line_body(&mut self) -> Parsed<Body> {
        let (name, name_span) = self.name("the name of an argument")?;
        self.eat("=").ok_or_else(|| self.expected("`=` (a one-line block can hold only an argument)"))?;
        let attribute = Attribute { name: name.into(), name_span, value: self.expression(LineBreak::Ends)? };
        Ok(Body { attributes: [attribute].into_iter().collect(), blocks: Vec::new() })
    }

    pub fn label(&mut self, opening: Token) -> Parsed<(Name, Span)> {
        let label = self.template(opening)?;
        match label.kind {
            ExprKind::String(name) => Ok((name, label.span)),
            _ => Err(SyntaxError::new(label.span, "a label cannot hold `${` or `%{`")),
        }
    }
}
