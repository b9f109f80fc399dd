use super::*;

#[test]
fn syntax_that_only_0_11_has_is_read_and_marked() {
    for (text, expected, marked) in [
        ("b {\n c = 1,\n d = 2\n}", "b[] {c = 1; d = 2}", ","),
        ("b {c=1 d=\"e\"}", "b[] {c = 1; d = \"e\"}", "d"),
        ("b {\n c = 1 }", "b[] {c = 1}", "}"),
        ("b\n{\n c =\n 1\n}", "b[] {c = 1}", "\n"),
        ("\"b\" \"c\" {\n \"d/e\" = true\n}", "b[\"c\"] {d/e = true}", "\""),
        ("providers {\n aws.env = \"aws.x\"\n}", "providers[] {aws.env = \"aws.x\"}", "."),
        ("a = 1\na = 2", "a = 1; a = 2", "a"),
        ("a = {\n \"b\" { c = 1 }\n d \"e\" { }\n}", "a = { b = { c = 1 }, d = { e = {} } }", "{"),
        ("a = [0x1F, -.5,, 2]", "a = [31, -0.5, 2]", "x1F"),
        (r#"a = "\a\x41\101""#, r#"a = "\u0007AA""#, r"\a"),
        (r#"a = "%{b}""#, r#"a = "%%{b}""#, "b"),
        (r#"a = "${b.1st.0.1}""#, r#"a = "${b.1st[0][1]}""#, "st"),
        ("a = \"${f(\"b\n${c}\")}\"", r#"a = "${f("b\n${c}")}""#, "\""),
        ("a = <<E\nb\ncE\nd = 1\n", r#"a = "b\nc"; d = 1"#, "<<E\n"),
        ("variable \"v\" {\n description = \"${a b}\"\n}", r#"variable["v"] {description = "$${a b}"}"#, "b"),
        (r#"{"a": "b"}"#, r#"a = "b""#, "{"),
    ] {
        let document = parse_hcl(text).unwrap_or_else(|error| panic!("{text}: {error:?}"));
        assert_eq!(outline(&document.body), expected);
        assert_eq!(document.legacy_syntax.map(|span| &text[span.range()]), Some(marked), "{text}");
    }
}

#[test]
fn old_style_that_later_engines_still_parse_is_not_marked() {
    let text = "a = [\"${b.*.id}\", \"${b.0.id}\"]\nc = {\n \"d\" = 1,\n aws.e = \"f\"\n}\ntags {\n g = 1\n}\n";
    assert_eq!(parse_hcl(text).unwrap().legacy_syntax, None);
}

#[test]
fn a_file_that_mixes_both_dialects_is_an_error() {
    for newer in ["var.x", "1 + 2", "\"${[for x in y : x]}\"", "{ c : 1 }", "null"] {
        let error = parse_hcl(&format!("a = 1\na = 2\nb = {newer}\n")).unwrap_err();
        assert_eq!(error.message, "the argument `a` is already set");
    }
}

#[test]
fn a_mistake_in_a_0_11_file_is_reported_and_not_its_dialect() {
    let error = parse_hcl("a = 1, b = 2\nc = \"d\n").unwrap_err();
    assert_eq!((error.span.start(), error.message.as_str()), (17, "this string is not closed on its line"));
}
