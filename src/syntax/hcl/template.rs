//! Quoted strings and heredocs.

use std::borrow::Cow;

use super::Parsed;
use super::operators::LineBreak;
use super::reader::{Dialect, Reader};
use crate::source::Name;
use crate::source::Span;
use crate::syntax::lexer::{Delimiter, Stop, Token, TokenKind};
use crate::syntax::{Expr, ExprKind, MAX_NESTING, Part, SyntaxError, characters, is_identifier, limits};

/// A template is first a flat list, since `~` and `<<-` act on neighbours whatever directive they are in.
enum Item<'a> {
    /// At most one line, as the engines' `~` reaches no further.
    Text(Cow<'a, str>),
    Interpolation(Span, Expr),
    Directive(Span, Directive),
}

enum Directive {
    If(Box<Expr>),
    For(Box<(Option<Name>, Name, Expr)>),
    /// `else`, `endif` or `endfor`.
    End(&'static str),
}

impl<'a> Reader<'a> {
    /// Reads the template that `opening`, the token in hand, starts.
    #[inline]
    pub fn template(&mut self, opening: Token) -> Parsed<Expr> {
        match self.plain_string(opening) {
            Some((text, span)) => Ok(self.build(span, || ExprKind::String(text.into()))),
            None => self.any_template(opening),
        }
    }

    /// Reads a quoted string, if its value is just what stands between the quotes. Most are like that.
    fn plain_string(&mut self, opening: Token) -> Option<(&'a str, Span)> {
        let end = self.lexer.skip(opening.span.end(), |byte| !matches!(byte, b'"' | b'\\' | b'{' | b'\n' | b'\r'));
        if opening.kind != TokenKind::Quoted || self.lexer.byte(end) != b'"' {
            return None;
        }
        self.resume_at(end + 1);
        Some((&self.lexer.text[opening.span.end()..end], Span::new(opening.span.start(), end + 1)))
    }

    fn any_template(&mut self, opening: Token) -> Parsed<Expr> {
        let delimiter = match (self.lexer.delimiter(opening), self.dialect) {
            (Delimiter::Heredoc(word), Dialect::Current) if !is_identifier(word) => {
                return Err(SyntaxError::new(opening.span, "a heredoc's terminator must be a name"));
            }
            (Delimiter::Heredoc(word), Dialect::Legacy) => Delimiter::LooseHeredoc(word),
            (Delimiter::Quote, Dialect::Legacy) if self.in_interpolation => Delimiter::InnerQuote,
            (delimiter, _) => delimiter,
        };
        let template = self.template_until(delimiter, opening.span)?;
        self.advance();
        Ok(template)
    }

    pub fn template_until(&mut self, delimiter: Delimiter, opening: Span) -> Parsed<Expr> {
        let (mut items, mut strip_next, mut open_directives) = (Vec::new(), false, 0);
        loop {
            let (span, stop) = self.lexer.literal(delimiter, self.dialect == Dialect::Current);
            if stop == Stop::Unclosed {
                return Err(match delimiter {
                    Delimiter::Quote => self.unclosed_string(opening, span),
                    _ => self.never_closed(opening),
                });
            }
            let mut text = self.unescape(span, delimiter)?;
            if stop == Stop::Closed && items.is_empty() {
                return Ok(self.build(Span::new(opening.start(), self.lexer.at), || ExprKind::String(text.into())));
            }
            if std::mem::take(&mut strip_next) {
                text = text.trim_start().to_owned().into();
            }
            if !span.is_empty() && self.builds {
                items.push(Item::Text(text));
            }
            match stop {
                Stop::Marker => {
                    let marker = Span::new(span.end(), self.lexer.at);
                    if let (true, Some(Item::Text(text))) = (self.text(marker).ends_with('~'), items.last_mut()) {
                        *text = text.trim_end().to_owned().into();
                    }
                    let outside = std::mem::replace(&mut self.in_interpolation, true);
                    let item = self.nested(marker, |reader| reader.marked(marker));
                    self.in_interpolation = outside;
                    let item = item?;
                    self.count_directive(&item, &mut open_directives)?;
                    // Only directives can be in a wrong order.
                    if self.builds || matches!(item, Item::Directive(..)) {
                        items.push(item);
                    }
                    strip_next = self.lexer.byte(self.lexer.at - 2) == b'~';
                }
                Stop::Line => {}
                Stop::Closed | Stop::Unclosed => break,
            }
        }
        if self.text(opening).starts_with("<<-") {
            dedent(&mut items);
        }
        let kind = assemble(items)?;
        Ok(self.build(Span::new(opening.start(), self.lexer.at), || kind))
    }

    /// What is between `%{ if }` and `%{ endif }` is one level further in.
    fn count_directive(&mut self, item: &Item, open: &mut usize) -> Parsed<()> {
        match item {
            Item::Directive(span, Directive::If(_) | Directive::For(_)) => {
                (*open, self.nesting) = (*open + 1, self.nesting + 1);
                if self.nesting > MAX_NESTING {
                    self.met_limit = true;
                    return Err(limits::too_nested(*span));
                }
            }
            Item::Directive(_, Directive::End("endif" | "endfor")) if *open > 0 => {
                (*open, self.nesting) = (*open - 1, self.nesting - 1);
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads from after `${` or `%{` through the closing brace, and no further.
    fn marked(&mut self, marker: Span) -> Parsed<Item<'a>> {
        self.advance();
        if self.text(marker).starts_with('$') {
            let expr = self.expression(LineBreak::IsSpace)?;
            return Ok(Item::Interpolation(self.close(marker)?, expr));
        }
        self.skip_newlines();
        let directive = if self.eat("if").is_some() {
            Directive::If(Box::new(self.expression(LineBreak::IsSpace)?))
        } else if self.eat("for").is_some() {
            Directive::For(Box::new(self.loop_header()?))
        } else {
            let keyword = ["else", "endif", "endfor"].into_iter().find(|keyword| self.eat(keyword).is_some());
            let wanted = "`if`, `else`, `endif`, `for` or `endfor` (a literal `%{` is `%%{`)";
            Directive::End(keyword.ok_or_else(|| self.expected(wanted))?)
        };
        self.skip_newlines();
        Ok(Item::Directive(self.close(marker)?, directive))
    }

    /// `line` is the rest of the line that the string is on.
    #[cold]
    fn unclosed_string(&self, opening: Span, line: Span) -> SyntaxError {
        let problem = match self.text(line).contains(characters::is_curly_quote) {
            true => "this string is not closed on its line: a curly quote does not end it, so write a straight `\"`",
            false => "this string is not closed on its line",
        };
        SyntaxError::new(opening, problem)
    }

    fn close(&self, marker: Span) -> Parsed<Span> {
        match self.next {
            Some(Token { kind: TokenKind::Close, span }) if self.text(span).ends_with('}') => Ok(marker.to(span)),
            Some(_) => Err(self.expected("`}`")),
            None => Err(self.never_closed(marker)),
        }
    }
}

/// Takes the least indentation off every line. Blank lines neither count nor change.
fn dedent(items: &mut [Item]) {
    let (mut least, mut indented, mut starts_line) = (usize::MAX, Vec::new(), true);
    for item in items {
        let Item::Text(text) = item else {
            if std::mem::take(&mut starts_line) {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if std::mem::replace(&mut starts_line, ends_line) && !(ends_line && text.trim_start().is_empty()) {
            least = least.min(text.chars().take_while(|character| character.is_whitespace()).count());
            indented.push(text);
        }
    }
    for text in indented {
        let cut = text.chars().take(least).map(char::len_utf8).sum();
        match text {
            Cow::Borrowed(line) => *line = &line[cut..],
            Cow::Owned(line) => line.replace_range(..cut, ""),
        }
    }
}

fn assemble(items: Vec<Item>) -> Parsed<ExprKind> {
    let written = items.len();
    let mut parts = match parts_until_end(&mut items.into_iter())? {
        (parts, None) => parts,
        (_, Some((span, keyword))) => {
            return Err(SyntaxError::new(span, format!("this `{keyword}` has nothing to end")));
        }
    };
    Ok(match &mut parts[..] {
        [] => ExprKind::String(Name::default()),
        [Part::Text(text)] => ExprKind::String(std::mem::take(text)),
        // A lone interpolation keeps its type, but beside text that `~` stripped it is still made a string.
        [Part::Interpolation(..)] if written > 1 => {
            parts.push(Part::Text(Name::default()));
            ExprKind::Template(parts)
        }
        _ => ExprKind::Template(parts),
    })
}

/// The `else`, `endif` or `endfor` that stopped a run of parts.
type Ending = Option<(Span, &'static str)>;

fn parts_until_end(items: &mut std::vec::IntoIter<Item>) -> Parsed<(Vec<Part>, Ending)> {
    let mut parts = Vec::with_capacity(items.len().min(4));
    while let Some(item) = items.next() {
        match item {
            Item::Text(text) if text.is_empty() => {}
            Item::Text(text) => match parts.last_mut() {
                Some(Part::Text(before)) => before.push_str(&text),
                _ => parts.push(Part::Text(text.into())),
            },
            Item::Interpolation(span, expr) => parts.push(Part::Interpolation(span, expr)),
            Item::Directive(span, Directive::End(keyword)) => return Ok((parts, Some((span, keyword)))),
            Item::Directive(span, Directive::If(condition)) => {
                let (then, ending) = parts_until_end(items)?;
                let (otherwise, ending) = match ending {
                    Some((_, "else")) => parts_until_end(items)?,
                    _ => (Vec::new(), ending),
                };
                require(ending, "endif", span)?;
                parts.push(Part::If { condition: *condition, then, otherwise });
            }
            Item::Directive(span, Directive::For(header)) => {
                let (key_name, value_name, collection) = *header;
                let (body, ending) = parts_until_end(items)?;
                require(ending, "endfor", span)?;
                parts.push(Part::For { key_name, value_name, collection, body });
            }
        }
    }
    Ok((parts, None))
}

fn require(ending: Ending, wanted: &str, opening: Span) -> Parsed<()> {
    match ending {
        Some((_, found)) if found == wanted => Ok(()),
        Some((span, found)) => Err(SyntaxError::new(span, format!("expected `{wanted}`, found `{found}`"))),
        None => Err(SyntaxError::new(opening, format!("this directive has no `{wanted}`"))),
    }
}
