use super::*;

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "# é\nb \"c\" {\n  d = [for\n x in y : x] // e\n  f = <<-E\n    g\n\n    ${h}\n  E\n}\n";
    let expected = r#"b["c"] {d = [for x in y : x]; f = "g\n\n${h}\n"}"#;
    let latin1 = crate::source::decode([b"# Z\xfcrich\n", clean.as_bytes()].concat());
    for text in [clean, &clean.replace('\n', "\r\n"), &format!("\u{feff}{clean}"), clean.trim_end(), &latin1] {
        let document = parse_hcl(text).unwrap();
        // Only a heredoc keeps the file's line ends, as it does for the engines.
        let expected = if text.contains('\r') { expected.replace("\\n", "\\r\\n") } else { expected.to_owned() };
        assert_eq!((outline(&document.body), document.legacy_syntax), (expected, None));
    }
}

#[test]
fn spans_are_true_to_the_file() {
    let text = "\u{feff}b {}\nété = f(\"é${x.y}\", /* c */ - 1) [0].z ? <<E\nq\nE\n";
    assert!(parse_hcl(text).is_err());
    let text = text.replace("? <<E\nq\nE\n", "? { k = 2 } : <<E\nq\n  E  \n");
    let body = parse_hcl(&text).unwrap().body;
    assert_eq!((&text[body.blocks[0].span.range()], &text[body.blocks[0].braces.range()]), ("b {}", "{}"));
    assert_eq!(&text[body.attributes[0].name_span.range()], "été");
    let call = "f(\"é${x.y}\", /* c */ - 1)";
    let inner = [call, "\"é${x.y}\"", "x.y", "x", "- 1", "0", "{ k = 2 }", "k", "2", "<<E\nq\n  E"];
    assert_eq!(spans(&text, &body.attributes[0].value)[2..], inner);
}

#[test]
fn steps_include_their_dots_and_brackets() {
    let text = "a = b.c[\"d\"].*.e.0[*]";
    let body = parse_hcl(text).unwrap().body;
    let (name, steps) = body.attributes[0].value.as_reference().unwrap();
    let written: Vec<_> = steps.iter().map(|step| &text[step.span.range()]).collect();
    assert_eq!((name, written), ("b", vec![".c", "[\"d\"]", ".*", ".e", ".0", "[*]"]));
}

#[test]
fn an_empty_heredoc_swallows_nothing() {
    let body = parse_hcl("a = <<E\nE\nb = <<E\nc\nE\n").unwrap().body;
    assert_eq!(outline(&body), r#"a = ""; b = "c\n""#);
}

#[test]
fn strings_have_the_values_that_terraform_gives_them() {
    for (written, expected) in [
        (r#""$$${1}""#, "$${1}"),
        (r#""$%%{a} $$ %""#, "$%{a} $$ %"),
        (r#""\u0024{1}\t\U0001F600\\""#, "${1}\t😀\\"),
        ("<<E\nE x\nE.\n\\n $${a}\nE", "E x\nE.\n\\n ${a}\n"),
        ("<<-E\n\t\ta\n   b\nE", "a\n b\n"),
        ("<<-E\n    a\n  \n      b\n E", "a\n  \n  b\n"),
    ] {
        assert_eq!(value(written).as_str(), Some(expected), "{written}");
    }
}

#[test]
fn templates_are_stripped_and_dedented_as_terraform_does_it() {
    for (written, expected) in [
        (r#""a \n ${~ x ~} \n b""#, r#""a${x}b""#),
        ("<<E\na  \n\n  ${~ x ~}  \n\n  b\nE", r#""a  \n\n${x}\n  b\n""#),
        ("<<-E\n    a\n${x}E\n  E", r#""    a\n${x}E\n""#),
        ("<<-E\n  %{ for k, v in x ~}\n  ${v}\n  %{ endfor ~}\n  E", r#""%{for k, v in x}  ${v}\n%{endfor}""#),
    ] {
        assert_eq!(printed(&value(written)), expected);
    }
}

#[test]
fn an_interpolation_beside_stripped_text_is_still_a_string() {
    let stripped = value("<<E\n${x ~}\nE");
    assert_eq!(stripped.unwrapped(), &stripped);
    assert_eq!(printed(&stripped), r#""${x~} ""#);
    assert_eq!(value(r#""${x}""#).unwrapped().as_reference().unwrap().0, "x");
}

#[test]
fn line_breaks_are_free_inside_brackets() {
    for (written, expected) in [
        (
            "{\nfor\nk\n,\nv\nin\nx\n?\ny\n:\nz\n:\nk\n=>\nv\n+\n1\n...\nif\n!\nv\n}",
            "{ for k, v in x ? y : z : k => v + 1... if !v }",
        ),
        ("(a # b\n? -\n1\n: c\n.d)", "(a ? -1 : c.d)"),
        ("\"${a\n? b\n: c}\"", "\"${a ? b : c}\""),
        ("f(\na,\nb\n...\n)", "f(a, b...)"),
        ("{\na : 1\n\"b\" = 2,\n}", "{ a = 1, b = 2 }"),
    ] {
        assert_eq!(printed(&value(written)), expected);
    }
}

#[test]
fn operators_group_by_precedence() {
    fn grouped(expr: &Expr) -> String {
        print(expr, &mut |inner| {
            let compound = matches!(inner.kind, ExprKind::Binary(..) | ExprKind::Conditional(_) | ExprKind::Unary(..));
            (compound && inner != expr).then(|| format!("({})", grouped(inner)))
        })
    }
    for (written, expected) in [
        ("a || b && c == d < e + f * g", "a || (b && (c == (d < (e + (f * g)))))"),
        ("a % b - c >= d != e && f || g", "(((((a % b) - c) >= d) != e) && f) || g"),
        ("a - b - c / d / e", "(a - b) - ((c / d) / e)"),
        ("!a.b == -c[0] * 2", "(!a.b) == ((-c[0]) * 2)"),
        ("a || b ? c ? d : e : f ? g : h + 1", "(a || b) ? (c ? d : e) : (f ? g : (h + 1))"),
    ] {
        assert_eq!(grouped(&value(written)), expected);
    }
}

#[test]
fn tidy_expressions_print_as_they_were_written() {
    for written in [
        "{ a = 1, a = 2, (b) = 3, aws.edge = 4, \"c d\" = 5, \"for\" = 6, \"${e}\" = {} }",
        "provider::aws::arn_parse(x).region",
        "données.名前-1",
        "[1.e3, 1e400 + 0.10, -123456789012345678901234567890]",
        "[a.*.b.0, a.*.b[0], a[*].b[0], [1][0], f()[0]]",
        "[for in in [1] : in[0] if [in][0]]",
        r#""\u0024${a}%{if b}\u0025%{else}$%{endif}""#,
    ] {
        assert_eq!(printed(&value(written)), written);
    }
}

#[test]
fn keywords_are_plain_keys() {
    let object = value("{ null = 1, true = 2, for = 3 }");
    assert!(["null", "true", "for"].iter().all(|key| object.member(key).is_some()));
}

#[test]
fn a_very_large_map_loads() {
    let members: String = (0..20_000).map(|index| format!("key{index} = \"value\"\n")).collect();
    assert!(matches!(value(&format!("{{\n{members}}}")).kind, ExprKind::Object(members) if members.len() == 20_000));
}

#[test]
fn replacements_are_used_verbatim() {
    let expr = value(r#"[var.a * 2, "x${var.a}"]"#);
    let replaced = print(&expr, &mut |inner| inner.as_reference().map(|_| "(b + 1)".into()));
    assert_eq!(replaced, r#"[(b + 1) * 2, "x${(b + 1)}"]"#);
}

#[test]
fn quoted_text_stays_text() {
    for text in ["", "${a} $${b} %{c} %%{d} $", "\"\\\n\r\t\0\u{7f}\u{85}é😀"] {
        assert_eq!(value(&quote(text)).as_str(), Some(text));
        assert!(!quote(text).contains(char::is_control));
    }
}

#[test]
fn identifiers_start_with_a_letter_or_an_underscore() {
    assert!(["a", "_1", "a-b", "été"].into_iter().all(is_identifier));
    assert!(!["", "1a", "-a", "a.b", "a b"].into_iter().any(is_identifier));
}
