//! Edits to HCL text that follow the file's own layout. New text is given with `\n` and two-space indentation.

use crate::edit::Edit;
use crate::source::{Source, Span};
use crate::syntax::{self, ExprKind, Part, TokenKind};

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub newline: &'static str,
    pub indent: &'static str,
}

impl Default for Style {
    fn default() -> Self {
        Self { newline: "\n", indent: "  " }
    }
}

impl Style {
    /// By the first line end, and by the first line inside a block.
    pub fn of(source: &Source) -> Self {
        const SPACES: &str = "        ";
        let text = &source.text;
        let is_crlf = text.find('\n').is_some_and(|end| text[..end].ends_with('\r'));
        let opening = syntax::tokens(text).skip_while(|token| token.kind != TokenKind::Open);
        let mut indents =
            opening.filter(|token| token.kind == TokenKind::Word).map(|word| indentation(source, word.span.start()));
        let indent = match indents.find(|indent| !indent.is_empty()) {
            Some(indent) if indent.starts_with('\t') => "\t",
            Some(indent) => &SPACES[..indent.len().min(SPACES.len())],
            None => Self::default().indent,
        };
        Self { newline: if is_crlf { "\r\n" } else { "\n" }, indent }
    }

    /// Whole top-level blocks, laid out.
    pub fn blocks(self, text: &str) -> String {
        let tidy = syntax::tidy(&outside_heredocs(text, |code| code.replace("\r\n", "\n")), self.indent);
        outside_heredocs(&tidy, |code| code.replace('\n', self.newline))
    }

    /// Items of a body, each line after a line break and `base`.
    fn lines(self, items: &str, base: &str) -> String {
        let indented = |code: &str| {
            let mut lines = code.split('\n');
            let mut text = lines.next().unwrap_or_default().to_owned();
            for line in lines {
                text.extend([self.newline, if line.is_empty() { "" } else { base }, line]);
            }
            text
        };
        outside_heredocs(&format!("\n{}", syntax::tidy(items, self.indent)), indented)
    }
}

/// A heredoc's margins and line ends are part of its value, so `lay_out` gets only the text between heredocs.
fn outside_heredocs(text: &str, lay_out: impl Fn(&str) -> String) -> String {
    if !text.contains("<<") {
        return lay_out(text);
    }
    let mut result = String::new();
    let mut done = 0;
    for heredoc in syntax::tokens(text).filter(|token| token.kind == TokenKind::Heredoc) {
        result += &lay_out(&text[done..heredoc.span.start()]);
        result += &text[heredoc.span.range()];
        done = heredoc.span.end();
    }
    result + &lay_out(&text[done..])
}

fn indentation(source: &Source, offset: usize) -> &str {
    let line = &source.text[source.line_start(offset)..offset];
    &line[..line.len() - line.trim_start().len()]
}

fn is_blank(source: &Source, start: usize, end: usize) -> bool {
    source.text[start..end].trim().is_empty()
}

/// The end of the line that holds `offset`, before its line break.
pub fn end_of_line(source: &Source, offset: usize) -> usize {
    offset + source.text[offset..source.line_end(offset)].trim_end_matches(['\r', '\n']).len()
}

/// The whitespace just inside the opening and the closing bracket, and whether there is nothing else.
fn padding(source: &Source, brackets: Span) -> (Span, Span, bool) {
    let inside = Span::new(brackets.start() + 1, brackets.end() - 1);
    let text = &source[inside];
    let (first, last) = (inside.end() - text.trim_start().len(), inside.start() + text.trim_end().len());
    (Span::new(inside.start(), first), Span::new(last, inside.end()), text.trim().is_empty())
}

/// Gives a block that has one label another.
pub fn relabel(block: &syntax::Block, label: &str) -> Edit {
    let header = Span::new(block.span.start(), block.braces.start());
    Edit::replace(header, format!("{} {} ", block.kind, syntax::quote(label)))
}

/// Where in a body new items go.
#[derive(Clone, Copy)]
pub enum Position {
    First,
    Last,
}

/// Adds lines to a block or an object. One that is on a single line is opened up.
pub fn add_items(source: &Source, braces: Span, position: Position, items: &str) -> Vec<Edit> {
    let (style, outer) = (Style::of(source), indentation(source, braces.start()));
    let (before, after, is_empty) = padding(source, braces);
    let opens_a_line = |end: usize| source.text[braces.start()..end].contains('\n');
    let first_word = syntax::tokens(&source[braces])
        .skip(1)
        .find(|token| !matches!(token.kind, TokenKind::Newline | TokenKind::Comment));
    let first_word = braces.start() + first_word.map_or(0, |token| token.span.start());
    let has_lines = opens_a_line(first_word) && first_word + 1 < braces.end();
    let inner = if has_lines { indentation(source, first_word).to_owned() } else { format!("{outer}{}", style.indent) };
    let (open, close) = (format!("{}{inner}", style.newline), format!("{}{outer}", style.newline));
    if is_empty {
        return vec![Edit::replace(before, style.lines(items.trim_matches('\n'), &inner) + &close)];
    }
    let lines = style.lines(items, &inner);
    let (first, last) = if matches!(position, Position::First) { (lines.as_str(), "") } else { ("", lines.as_str()) };
    if !opens_a_line(first_word) {
        return vec![Edit::replace(before, format!("{first}{open}")), Edit::replace(after, format!("{last}{close}"))];
    }
    let offset = match position {
        Position::First => end_of_line(source, braces.start()),
        Position::Last => after.start(),
    };
    vec![Edit::insert(offset, lines)]
}

/// Adds comment lines above an item. `None` if there are none, or the item does not start its line.
pub fn add_comments(source: &Source, item: Span, comments: &[String]) -> Option<Edit> {
    if comments.is_empty() || !is_blank(source, source.line_start(item.start()), item.start()) {
        return None;
    }
    let newline = Style::of(source).newline;
    let indent = indentation(source, item.start());
    let lines: String =
        comments.iter().map(|comment| format!("{}{newline}{indent}", comment.replace('\n', newline))).collect();
    Some(Edit::insert(item.start(), lines))
}

/// Adds lines to a body, below the line where `item` ends.
pub fn add_after_item(source: &Source, item: Span, items: &str) -> Edit {
    let lines = Style::of(source).lines(items, indentation(source, item.start()));
    Edit::insert(end_of_line(source, syntax::comment_after(source, item.end())), lines)
}

/// Adds members to an object, on the same line if it has only one.
pub fn add_members(source: &Source, braces: Span, last: Option<Span>, members: &[String]) -> Vec<Edit> {
    match last.filter(|_| !source[braces].contains('\n')) {
        Some(last) => vec![Edit::insert(last.end(), format!(", {}", members.join(", ")))],
        None => add_items(source, braces, Position::Last, &members.join("\n")),
    }
}

/// Adds elements to a list.
pub fn add_elements(source: &Source, brackets: Span, last: Option<Span>, elements: &[String]) -> Edit {
    let Some(last) = last else { return Edit::insert(brackets.start() + 1, elements.join(", ")) };
    if !source.text[brackets.start()..last.start()].contains('\n') {
        return Edit::insert(last.end(), format!(", {}", elements.join(", ")));
    }
    // A comment after the last element stays with it.
    let rest = Span::new(last.end(), end_of_line(source, last.end()).min(brackets.end() - 1));
    let lines = Style::of(source).lines(&elements.join(",\n"), indentation(source, last.start()));
    match source[rest].trim_start().starts_with(',') {
        true => Edit::insert(rest.end(), format!("{lines},")),
        false => Edit::replace(rest, format!(",{}{lines}", &source[rest])),
    }
}

/// Removes an item of a body, a list or an object, with its comma and the comment after it, and its line if it is
/// alone there. No blank line is left next to a brace or to another blank line.
pub fn remove_item(source: &Source, item: Span) -> Edit {
    let rest = &source.text[item.end()..];
    let comma = rest.trim_start_matches([' ', '\t']).strip_prefix(',').map_or(0, |after| rest.len() - after.len());
    let end = syntax::comment_after(source, item.end() + comma);
    let (mut start, mut line_end) = (source.line_start(item.start()), source.line_end(end));
    if !is_blank(source, start, item.start()) || !is_blank(source, end, line_end) {
        let before = source.text[..item.start()].trim_end_matches([' ', '\t']);
        return Edit::delete(match comma {
            0 => Span::new(before.strip_suffix(',').unwrap_or(before).len(), item.end()),
            _ => Span::new(item.start(), source.text.len() - rest[comma..].trim_start_matches([' ', '\t']).len()),
        });
    }
    let (above, below) = (source.line_above(start), source.line_end(line_end));
    let (above_text, below_text) = (source.text[above..start].trim(), source.text[line_end..below].trim());
    if below_text.is_empty() && (above_text.is_empty() || above_text.ends_with('{')) {
        line_end = below;
    } else if above_text.is_empty() && below_text.starts_with('}') {
        start = above;
    }
    Edit::delete(Span::new(start, line_end))
}

/// Removes top-level blocks, given in order, with their comments and the blank lines that set them apart.
pub fn remove_blocks<T: Copy + Ord>(source: &Source, blocks: &[(T, Span)]) -> Vec<(T, Edit)> {
    let mut runs: Vec<(T, Span)> = Vec::new();
    for &(tag, block) in blocks {
        let block = syntax::with_comments(source, block);
        match runs.last_mut() {
            Some((first, run)) if is_blank(source, run.end(), block.start().max(run.end())) => {
                (*first, *run) = (tag.min(*first), run.to(block))
            }
            _ => runs.push((tag, block)),
        }
    }
    let widen = |run: Span| {
        let (start, end) = (source.line_start(run.start()), source.line_end(run.end()));
        if !is_blank(source, start, run.start()) || !is_blank(source, run.end(), end) {
            return run;
        }
        let (above, below) = (source.text[..start].trim_end(), source.text[end..].trim_start());
        let is_first = above.trim_start_matches('\u{feff}').is_empty();
        let after_above = if is_first { source.line_start(above.len()) } else { source.line_end(above.len()) };
        match below.is_empty() {
            true => Span::new(after_above, source.text.len()),
            false if is_first || after_above < start => {
                Span::new(start, source.line_start(source.text.len() - below.len()))
            }
            false => Span::new(start, end),
        }
    };
    runs.into_iter().map(|(tag, run)| (tag, Edit::delete(widen(run)))).collect()
}

/// `text` as the value of an argument. 0.11 takes expressions only inside `"${...}"`.
pub fn argument(text: &str, target: crate::addr::Target) -> String {
    let is_literal =
        text.starts_with(['"', '[', '{', '<']) || text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
    if target.has_expressions() || is_literal { text.to_owned() } else { format!("\"${{{text}}}\"") }
}

/// An expression as a value in a JSON file.
pub fn json_value(text: &str) -> String {
    let literal = |text: &str| text.replace("${", "$${").replace("%{", "%%{");
    let piece = |part: &Part| match part {
        Part::Text(text) => (!text.ends_with(['$', '%'])).then(|| literal(text)),
        Part::Interpolation(_, inner) => Some(format!("${{{}}}", syntax::print(inner, &mut |_| None))),
        Part::If { .. } | Part::For { .. } => None,
    };
    let template = syntax::parse_expression(text).and_then(|expr| match &expr.kind {
        ExprKind::String(text) => Some(literal(text)),
        ExprKind::Template(parts) => parts.iter().map(piece).collect(),
        _ => None,
    });
    serde_json::Value::String(template.unwrap_or_else(|| format!("${{{text}}}"))).to_string()
}

/// A value of several lines, laid out to start on the line that holds `offset`.
pub fn nested(source: &Source, offset: usize, value: &str) -> String {
    Style::of(source).lines(value, indentation(source, offset)).trim_start().to_owned()
}
