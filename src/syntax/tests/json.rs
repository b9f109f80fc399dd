use super::*;
use crate::source::Span;

#[test]
fn json_gives_the_blocks_of_the_native_form() {
    let json = r#"{
      "//": "a comment",
      "terraform": {
        "required_providers": {"aws": {"source": "hashicorp/aws", "configuration_aliases": ["aws.x"]}},
        "backend": {"s3": {"key": "${var.key}"}}
      },
      "provider": [{"aws": [{"region": "${var.r}"}, {"alias": "x", "dynamic": {"d": {"content": {"e": 1.50}}}}]}],
      "variable": {"r": {"type": "list(string)", "default": ["${a}"]}},
      "module": {"m": {"source": "./m", "providers": {"aws": "aws.x", "aws.y": "aws"}, "depends_on": ["a.b"]}},
      "module": {"n": {"//": 1, "v": {"${k}": null, "//": "%{if a}\\%{endif}"}}, "none": null},
      "resource": {"a": {"b": {"provider": "aws.x", "lifecycle": {"prevent_destroy": true}}}},
      "check": {"c": {"data": {"a": {"b": {}}}}},
      "moved": [{"from": "module.a[\"k\"]", "to": "module.b"}]
    }"#;
    let native = r#"
      terraform {
        required_providers { aws = { source = "hashicorp/aws", configuration_aliases = [aws.x] } }
        backend "s3" { key = "${var.key}" }
      }
      provider "aws" { region = "${var.r}" }
      provider "aws" {
        alias = "x"
        dynamic "d" {
          content { e = 1.50 }
        }
      }
      variable "r" {
        type    = list(string)
        default = ["$${a}"]
      }
      module "m" {
        source     = "./m"
        providers  = { aws = aws.x, aws.y = aws }
        depends_on = [a.b]
      }
      module "n" { v = { "${k}" = null, "//" = "%{if a}\\%{endif}" } }
      resource "a" "b" {
        provider = aws.x
        lifecycle { prevent_destroy = true }
      }
      check "c" {
        data "a" "b" {}
      }
      moved {
        from = module.a["k"]
        to   = module.b
      }"#;
    assert_eq!(
        outline(&parse_json(&format!("\u{feff}{json}")).unwrap().body),
        outline(&parse_hcl(native).unwrap().body)
    );
}

#[test]
fn spans_map_back_through_escapes() {
    let text = r#"{"module": {"m": {"a": "\u00e9\ud83d\ude00\n${f(\"x\", v\u0061r.b)}", "depends_on": ["c.d"]}}}"#;
    let block = &parse_json(text).unwrap().body.blocks[0];
    assert!(text[block.span.range()].starts_with(r#""m": {"a""#));
    let template = block.body.value("a").unwrap();
    assert_eq!(printed(template), r#""é😀\n${f("x", var.b)}""#);
    assert_eq!(spans(text, template)[1..], [r#"f(\"x\", v\u0061r.b)"#, r#"\"x\""#, r"v\u0061r.b", r"v\u0061r"]);
    assert_eq!(spans(text, block.body.value("depends_on").unwrap())[1..], [r#""c.d""#, "c"]);
}

#[test]
fn a_file_of_values_has_no_blocks_and_no_templates() {
    assert_eq!(outline(&parse_json_values(r#"{"provider": "${a}"}"#).unwrap().body), r#"provider = "$${a}""#);
}

#[test]
fn errors_point_into_the_file() {
    for (text, at, message) in [
        ("{\n \"é\": é}", "é", "this is not valid JSON: expected value"),
        (r#"{"provider": {"aws": "x"}}"#, r#""x""#, "expected a JSON object, or an array of objects"),
        (r#"{"locals": {"a": "\t${b ]}"}}"#, "]", "expected `}`, found `]`"),
    ] {
        let error = parse_json(text).unwrap_err();
        assert_eq!((&text[error.span.range()], error.message.as_str()), (at, message));
    }
}

/// Removes the first place where each of `remove` is written, and sets each dotted path of the document.
fn changed(text: &str, remove: &[&str], set: &[(&str, &str)]) -> String {
    let span = |part: &&str| text.find(part).map(|start| Span::new(start, start + part.len())).unwrap();
    let remove: Vec<_> = remove.iter().map(span).collect();
    let set: Vec<_> = set
        .iter()
        .map(|(path, value)| (Span::default(), path.split('.').map(Into::into).collect(), value.to_string()))
        .collect();
    crate::edit::apply(text, &json_edit::change(text, &remove, &set)).unwrap()
}

#[test]
fn commas_come_out_right_whichever_members_go() {
    let members = [r#""a": 1"#, r#""b": 2"#, r#""c": 3"#];
    let document = |members: &[&str]| format!(r#"{{"locals": {{{}}}}}"#, members.join(", "));
    for choice in 0..8 {
        let pick =
            |bit| (0..3).filter(|index| choice >> index & 1 == bit).map(|index| members[index]).collect::<Vec<_>>();
        assert_eq!(changed(&document(&members), &pick(1), &[]), document(&pick(0)));
        let with_new = [pick(0), vec![r#""d": 4"#]].concat();
        assert_eq!(changed(&document(&members), &pick(1), &[("locals.d", "4")]), document(&with_new));
    }
}

#[test]
fn containers_that_only_grouped_blocks_go_with_them() {
    let text = r#"{"provider":{"aws":[{"a":1}]},"module":{"m":{"depends_on":["b.c"]}}}"#;
    assert_eq!(changed(text, &[r#"{"a":1}"#, r#""b.c""#], &[]), r#"{"module":{"m":{"depends_on":[]}}}"#);
    assert_eq!(changed(r#"{"provider":{"aws":{}}}"#, &[r#""aws":{}"#], &[]), "{}");
    assert_eq!(
        changed(r#"{"provider":{"aws":{}}}"#, &[r#""aws":{}"#], &[("provider.x", "{ }")]),
        r#"{"provider":{"x":{}}}"#
    );
}

#[test]
fn additions_under_one_new_key_share_it() {
    let set = [("provider.aws", r#"{"alias": "a"}"#), ("provider.aws", r#"{"alias": "b"}"#), ("provider.x\"", "{}")];
    assert_eq!(
        changed(r#"{"locals":{}}"#, &[], &set),
        r#"{"locals":{},"provider":{"aws":[{"alias":"a"},{"alias":"b"}],"x\"":{}}}"#
    );
}

#[test]
fn a_second_block_makes_an_array_in_the_style_of_the_file() {
    let before = "{\n>\"provider\": {\n>>\"aws\": {\n>>>\"a\": [1, 2]\n>>}\n>}\n}\n";
    let after = "{\n>\"provider\": {\n>>\"aws\": [\n>>>{\n>>>>\"a\": [1, 2],\n>>>>\"b\": 3\n>>>},\n>>>{\n>>>>\"c\": 4\n>>>}\n>>]\n>}\n}\n";
    for (indent, newline) in [("  ", "\n"), ("\t", "\r\n")] {
        let styled = |text: &str| text.replace('>', indent).replace('\n', newline);
        let set = [("provider.aws.b", "3"), ("provider.aws", r#"{"c":4}"#)];
        assert_eq!(changed(&styled(before), &[], &set), styled(after));
    }
}

#[test]
fn a_path_starts_at_the_given_span() {
    let text = r#"{"module": [{"m": {"depends_on": ["a.b"]}}]}"#;
    let block = &parse_json(text).unwrap().body.blocks[0];
    let set = [
        (block.braces, vec!["providers".into(), "aws".into()], r#""aws.x""#.into()),
        (block.body.value("depends_on").unwrap().span, Vec::new(), r#""c.d""#.into()),
    ];
    let edited = crate::edit::apply(text, &json_edit::change(text, &[], &set)).unwrap();
    assert_eq!(edited, r#"{"module": [{"m": {"depends_on": ["a.b", "c.d"], "providers": {"aws": "aws.x"}}}]}"#);
}
