//! The spaces that `terraform fmt` puts around `=`, commas and brackets.

use super::{Token, TokenKind, tokens};

/// Evens out the spaces inside each line. Indentation and alignment are left to [`super::tidy`].
pub fn spaced(text: &str) -> String {
    let (mut result, mut previous) = (String::with_capacity(text.len()), None::<Token>);
    for token in tokens(text) {
        let written = |token: Token| &text[token.span.range()];
        let gap = &text[previous.map_or(0, |previous| previous.span.end())..token.span.start()];
        let (before, kind) = previous.map_or(("", TokenKind::Newline), |previous| (written(previous), previous.kind));
        let has_space = match ((before, kind), (written(token), token.kind)) {
            ((_, TokenKind::Newline), _) | (_, (_, TokenKind::Newline)) | (("{", _), ("}", _)) => false,
            (_, (_, TokenKind::Comment)) => true,
            (("(" | "[", _), _) | (_, (")" | "]" | ",", _)) => false,
            (("{" | "," | "=", _), _) | (_, ("}" | "=", _)) | ((_, TokenKind::Word | TokenKind::Quoted), ("{", _)) => {
                true
            }
            _ => !gap.is_empty(),
        };
        result.push_str(if has_space { " " } else { "" });
        result.push_str(written(token));
        previous = Some(token);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::spaced;

    #[test]
    fn only_the_spaces_between_tokens_change() {
        let text = "a{  \n  b=f( 1 ,[ \"x  =y\" ],{c=d==e} )# z  z\n  g = <<E\n h  =i \nE\n}\n";
        assert_eq!(spaced(text), "a {\nb = f(1, [\"x  =y\"], { c = d==e }) # z  z\ng = <<E\n h  =i \nE\n}\n");
    }
}
