use super::*;

/// As `terraform fmt` leaves it.
const FORMATTED: &str = r#"a {
  x = 1    # c
  long = { # d
    k = 1
    kk = [1,
    2]
  }
  yy  = <<X
 a   = "
X
  zzz = 2 // e
  # own line
  q = f(g({
    a = 1
    }), [
    1,
  ])
  é日本 = "=" /* a */
  w   = a == b
  b { c = 1 }

  n = "${f({
    a = 1
  })}"
}
"#;

fn disordered() -> String {
    let spoil = |line: &str| match line {
        " a   = \"" | "X" => format!("{line}\n"),
        _ => {
            let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
            format!("\t {}\n", words.replace("long =", "long   =").replace(" //", "    //"))
        }
    };
    FORMATTED.lines().map(spoil).collect()
}

#[test]
fn tidying_gives_the_indentation_and_alignment_of_fmt() {
    assert_eq!(tidy(&disordered(), "  "), FORMATTED);
    assert_eq!(tidy(FORMATTED, "  "), FORMATTED);
}

#[test]
fn tidying_keeps_line_ends_and_the_byte_order_mark() {
    let saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(tidy(&saved(&disordered()), "  "), saved(FORMATTED));
}

#[test]
fn tidying_leaves_other_spacing_and_block_comments_alone() {
    assert_eq!(tidy("a  {  \nb =  f( 1 ,2 )\n/* c\n   d */\n}", "\t"), "a  {  \n\tb =  f( 1 ,2 )\n\t/* c\n   d */\n}");
}

#[test]
fn tidying_keeps_spaces_at_the_end_of_the_file() {
    assert_eq!(tidy("a = 1\n \n ", "  "), "a = 1\n\n ");
}

fn cut(text: &str) -> Vec<(TokenKind, &str)> {
    tokens(text).map(|token| (token.kind, &text[token.span.range()])).collect()
}

#[test]
fn a_template_is_one_token() {
    use TokenKind::*;
    let expected = [
        (Word, "a"),
        (Equals, "="),
        (Open, "["),
        (Quoted, r#""\"${f({ b = "}" })} # $${""#),
        (Comma, ","),
        (Heredoc, "<<-E\r\nE x\r\n E"),
        (Newline, "\r\n"),
        (Close, "]"),
        (Other, "=="),
        (Number, "1.5"),
        (Comment, "# c"),
        (Newline, "\r\n"),
    ];
    assert_eq!(cut(&format!("\u{feff}{}", expected.map(|(_, text)| text).join(""))), expected);
}

#[test]
fn templates_that_only_0_11_closes_are_one_token_too() {
    for template in ["\"${f(\"\n${a}\n\")}\"", "<<E\naE"] {
        assert_eq!(
            cut(&format!("{template}\nb")).iter().map(|(_, text)| *text).collect::<Vec<_>>(),
            [template, "\n", "b"]
        );
    }
}

#[test]
fn an_unclosed_string_ends_with_its_line() {
    assert_eq!(cut("\"a\nb"), [(TokenKind::Quoted, "\"a"), (TokenKind::Newline, "\n"), (TokenKind::Word, "b")]);
}
