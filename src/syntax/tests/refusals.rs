use super::*;
use crate::syntax::limits::MAX_FILE_TOKENS;

#[test]
fn errors_say_what_is_wrong_and_where() {
    for (text, at, message) in [
        ("b {\n c = d\n", "{", "this `{` is never closed"),
        ("a = b\n}", "}", "expected the name of an argument or block, found `}`"),
        ("a =\nb = c", "\n", "expected an expression, found the end of the line"),
        ("a = b +\n", "\n", "expected an expression, found the end of the line"),
        ("a = b ? c\n", "\n", "expected `:`, found the end of the line"),
        ("a = (b\nc = d", "c", "expected `)`, found a name"),
        ("a = [b é]", "é", "expected `,` or `]`, found a name"),
        ("a = f(b]", "]", "expected `,` or `)`, found `]`"),
        ("a = 'b'", "'", "expected an expression, found `'` (strings take double quotes)"),
        ("a = “b”", "“", "this is a curly quote (U+201C): write a straight `\"`"),
        (
            "a = \"b”",
            "\"",
            "this string is not closed on its line: a curly quote does not end it, so write a straight `\"`",
        ),
        ("a =\u{a0}1", "\u{a0}", "this is a no-break space (U+00A0): write an ordinary space"),
        ("a = 1\u{a0}", "\u{a0}", "this is a no-break space (U+00A0): write an ordinary space"),
        ("a = b€", "b€", "this has a character that cannot be in a name"),
        ("{\"a\": [1,\n]}", ",", "this is a trailing comma, which JSON does not allow: delete it"),
        ("{\"a\": 1, }", ",", "this is a trailing comma, which JSON does not allow: delete it"),
        ("a = \"b\nc = 1", "\"", "this string is not closed on its line"),
        ("a = \"\\é\"", "\\é", r"this is not a valid escape: a backslash is `\\`"),
        ("a = <<E\nb\n", "<<E\n", "this `<<E` is never closed"),
        ("a = b /* c", "/*", "this comment is never closed"),
        ("a = f(\"%{if b}\")", "%{if b}", "this directive has no `endif`"),
        ("a = \"${b, c}\"", ",", "expected `}`, found `,`"),
        ("a = [for b inc : b]", "inc", "expected `in`, found a name"),
        ("a = [for!= 0]", "!=", "expected a name after `for`, found `!=`"),
        ("a = b.0.1", "0.1", "an index after a dot must be one whole number: write `[0][1]`"),
        ("b \"${c}\" {\n d = e\n}", "\"${c}\"", "a label cannot hold `${` or `%{`"),
    ] {
        let error = parse_hcl(text).expect_err(text);
        assert_eq!((&text[error.span.range()], error.message.as_str()), (at, message), "{text}");
    }
}

#[test]
fn a_repeated_argument_is_found_among_many() {
    let arguments: String = (0..100).map(|index| format!("a{index} = b\n")).collect();
    for name in ["a0", "a23", "a24", "a99"] {
        assert_eq!(parse_hcl(&format!("{arguments}{name} = b\n")).unwrap_err().span.start(), arguments.len());
    }
}

/// Limits are checked on a stack like that of the threads that parse.
fn message_for(text: String) -> String {
    let parse = move || parse_hcl(&text).unwrap_err().message;
    std::thread::Builder::new().stack_size(16 << 20).spawn(parse).unwrap().join().unwrap()
}

#[test]
fn deep_nesting_is_refused_with_the_limit() {
    for opening in ["[", "(", "f(", "{b=", "\"${", "!", "b ? ", "b[", "[for b in ", "<<E\n${"] {
        let message = message_for(format!("z = y\na = {}", opening.repeat(10_000)));
        assert!(message.contains(&format!("limit of {MAX_NESTING} levels")), "{opening}: {message}");
    }
    for text in ["b {\n".repeat(10_000), format!("a = \"{}\"", "%{if b}".repeat(10_000))] {
        assert!(message_for(text).contains(&format!("limit of {MAX_NESTING} levels")));
    }
    let json = format!("{{\"a\":{}{}}}", "[".repeat(10_000), "]".repeat(10_000));
    assert!(parse_json(&json).unwrap_err().message.contains(&format!("limit of {MAX_NESTING} levels")));
}

#[test]
fn unclosed_interpolations_take_no_exponential_time() {
    assert_eq!(message_for(format!("a = {}b", "\"${".repeat(60))), "this `${` is never closed");
}

#[test]
fn long_flat_chains_are_read_up_to_the_limit() {
    for link in ["b == 1 || ", "b == 1 ? 2 : "] {
        assert_eq!(parse_hcl(&format!("a = (\n{}c)", link.repeat(400))).unwrap().legacy_syntax, None);
        let message = message_for(format!("a = {}c", link.repeat(10_000)));
        assert!(message.contains(&format!("limit of {MAX_EXPRESSION_DEPTH} operators")), "{message}");
    }
    let message = message_for(format!("a = {}1{}", "f(".repeat(20), format!("{})", " + 1".repeat(100)).repeat(20)));
    assert!(message.contains(&format!("limit of {MAX_EXPRESSION_DEPTH} ")), "{message}");
}

#[test]
fn a_file_of_too_many_tokens_is_refused_before_its_tree_is_built() {
    let text = format!("a = [{}]", "1,".repeat(MAX_FILE_TOKENS / 2));
    assert!(parse_hcl(&text).unwrap_err().message.contains("limit of 4 million tokens"));
}

#[test]
fn a_huge_file_is_refused_with_the_limit() {
    let text = "#".repeat(MAX_FILE_BYTES + 1);
    for result in [parse_hcl(&text), parse_json(&text)] {
        assert!(result.unwrap_err().message.starts_with("the file is larger than the limit of 64 MiB: split it"));
    }
}
