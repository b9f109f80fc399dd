//! `check` passes over what a change cannot affect, and over nothing else. An ordinary change gets no warning.

use crate::check::{call, changed, edited, finds, fixes, ids, moved, resource};

fn queue(name: &str, body: &str) -> String {
    resource("aws_sqs_queue", name, body)
}

#[test]
fn an_edit_is_followed_through_blocks_and_modules_that_are_as_they_were() {
    let root = [
        call("names", "source = \"./names\""),
        "locals {\n  name = lower(module.names.prefix)\n}\n".into(),
        call("app", "source = \"./app\"; name = local.name"),
    ];
    let names = |prefix: &str| format!("-- names/main.tf --\noutput \"prefix\" {{\n  value = \"{prefix}\"\n}}\n");
    let app = format!("-- app/main.tf --\nvariable \"name\" {{}}\n{}", queue("this", "name = var.name"));
    let base = format!("-- main.tf --\n{}{app}{}", root.concat(), names("a"));
    finds(&changed(&base, &names("b")), &["replaces"]);
    finds(&changed(&base, &names("A")), &[]);
}

#[test]
fn a_reference_is_followed_however_it_is_spaced() {
    for reference in ["2-local.n", "-local.n", "(local\n# Why.\n.n)", "local . /* Why. */ n", "\"a-${local.n}\""] {
        let with =
            |number: u8| format!("locals {{\n  n = {number}\n}}\n{}", queue("q", &format!("name = {reference}")));
        finds(&edited(&with(1), &with(2)), &["replaces"]);
    }
}

#[test]
fn a_file_that_a_sparse_checkout_leaves_out_has_not_gone() {
    let with = |delay: u8| queue("q", &format!("count = fileexists(\"on.txt\") ? 1 : 0; delay_seconds = {delay}"));
    let repo = changed(&format!("-- on.txt --\n1\n-- main.tf --\n{}", with(1)), &format!("-- main.tf --\n{}", with(2)));
    repo.git("sparse-checkout set --no-cone *.tf");
    finds(&repo, &[]);
}

#[test]
fn a_comment_or_another_file_is_no_edit_and_a_space_in_a_string_is_one() {
    let base = queue("jobs", "name = \"a b\"");
    finds(&edited(&base, &queue("jobs", "# Jobs.; name   = \"a b\" # Ours.")), &[]);
    finds(&edited(&base, &queue("jobs", "name = \"a  b\"")), &["replaces"]);
    finds(&changed(&format!("-- main.tf --\n{base}"), &format!("-- main.tf --\n\n-- queues.tf --\n{base}")), &[]);
}

#[test]
fn an_object_that_was_not_edited_is_still_in_the_way_of_a_move() {
    let kept = queue("kept", "name = \"kept\"") + &moved("aws_sqs_queue.first", "aws_sqs_queue.kept");
    let base = kept.clone() + &queue("old", "name = \"old\"");
    finds(&edited(&base, &(kept + &moved("aws_sqs_queue.old", "aws_sqs_queue.first"))), &["bad-move"]);
}

#[test]
fn a_move_to_a_type_that_no_provider_converts_to_is_bad() {
    let retyped = |old: &str, new: &str| {
        let change = resource(new, "a", "") + &moved(&format!("{old}.a"), &format!("{new}.a"));
        edited(&resource(old, "a", ""), &change)
    };
    finds(&retyped("aws_s3_bucket", "aws_sqs_queue"), &["bad-move"]);
    finds(&retyped("null_resource", "terraform_data"), &[]);
    finds(&retyped("aws_security_group_rule", "aws_vpc_security_group_ingress_rule"), &[]);
}

/// Each module calls the next twice, so that `2 ** depth` calls reach the last.
fn diamond(depth: usize, last: &str) -> String {
    let mut files = format!("-- main.tf --\n{}", call("top", "source = \"./m0\""));
    for level in 0..depth {
        let source = format!("source = \"../m{}\"", level + 1);
        files += &format!("-- m{level}/main.tf --\n{}{}", call("left", &source), call("right", &source));
    }
    format!("{files}-- m{depth}/main.tf --\n{last}")
}

#[test]
fn calls_that_repeat_another_are_judged_by_it() {
    let base = diamond(7, &queue("old", "name_prefix = \"jobs\""));
    let renamed = changed(&base, &diamond(7, &queue("new", "name_prefix = \"jobs\"")));
    fixes(&renamed, &["m7/moved.tf: aws_sqs_queue.old -> aws_sqs_queue.new"]);
    changed(&base, &diamond(7, "locals {}\n")).run("check").exits(3).says("also so in further calls");
}

#[test]
fn one_call_among_many_that_has_other_inputs_or_no_comment_is_judged() {
    let module = |suffix: &str| {
        let name = format!("name = var.kind == \"odd\" ? \"{suffix}\" : \"same\"");
        format!("-- m/main.tf --\nvariable \"kind\" {{}}\n{}", queue("this", &name))
    };
    let calls = |text: &dyn Fn(usize) -> String| format!("-- main.tf --\n{}", (0..40).map(text).collect::<String>());
    let with = |number, kind: &str| call(&format!("c{number}"), &format!("source = \"./m\"; kind = \"{kind}\""));
    let inputs = calls(&|number| with(number, if number == 30 { "odd" } else { "even" }));
    changed(&(inputs + &module("a")), &module("b")).run("check").exits(3).says("module.c30.aws_sqs_queue.this would");
    let comment = |number| if number == 30 { "" } else { "# tfmigrate:ignore replaces\n" };
    let comments = calls(&|number| format!("{}{}", comment(number), with(number, "odd")));
    changed(&(comments + &module("a")), &module("b")).run("check").exits(3).says("module.c30.aws_sqs_queue.this would");
}

#[test]
fn a_list_that_each_instance_searches_gives_its_first_match() {
    let with = |list: &str| {
        let name = "name = \"q${index(local.all, each.key)}-${contains(local.all, \"x\")}\"";
        format!("locals {{\n  all = {list}\n}}\n{}", queue("q", &format!("for_each = toset([\"a\", \"b\"]); {name}")))
    };
    let base = with(r#"["a", "b"]"#);
    finds(&edited(&base, &with(r#"["a", "b", "a"]"#)), &[]);
    edited(&base, &with(r#"["a", "c", "b"]"#))
        .run("check")
        .exits(3)
        .says(r#": aws_sqs_queue.q["b"] would be replaced"#);
    finds(&edited(&base, &with(r#"["a", "b", "x"]"#)), &["replaces"]);
}

#[test]
fn a_compacted_list_has_known_keys_beside_one_that_a_variable_switches() {
    let with = |names: &str| {
        let keys = format!("for_each = toset(compact([{names}, var.env == \"test\" ? \"load\" : null]))");
        format!("variable \"env\" {{}}\n{}", queue("q", &format!("{keys}; name = each.key")))
    };
    finds(&edited(&with(r#""a""#), &with(r#""a", "b""#)), &[]);
    finds(&edited(&with(r#""a", "b""#), &with(r#""a""#)), &["destroys"]);
}

#[test]
fn unknown_keys_lose_nothing_when_the_list_behind_them_grows() {
    let with = |lists: &str, key: &str| {
        let keys = format!("for_each = {{ for at, id in flatten([{lists}]) : \"q-${{{key}}}\" => id }}");
        format!("variable \"a\" {{}}\nvariable \"b\" {{}}\n{}", queue("q", &format!("{keys}; name = each.key")))
    };
    finds(&edited(&with("var.a", "id"), &with("var.b, [\"x\"], var.a", "id")), &[]);
    finds(&edited(&with("var.b, var.a", "id"), &with("var.a", "id")), &["not-compared"]);
    finds(&edited(&with("var.a", "at"), &with("var.b, var.a", "at")), &["not-compared"]);
    finds(&edited(&with("var.a", "id"), &with("var.b, var.a", "lower(id)")), &["not-compared"]);
}

#[test]
fn a_flattened_list_that_is_not_known_has_any_length() {
    let with = |repetition: &str| format!("variable \"a\" {{}}\nvariable \"b\" {{}}\n{}", queue("q", repetition));
    let counted = |list: &str| with(&format!("count = length(flatten([{list}]))"));
    finds(&edited(&counted("var.a"), &counted("var.b")), &["not-compared"]);
    let keyed = |list: &str| with(&format!("for_each = toset(flatten([{list}])); name = each.key"));
    finds(&edited(&keyed("[\"x\"], var.a"), &keyed("var.a, var.b, \"x\"")), &[]);
    assert!(!ids(&edited(&keyed("[\"x\"], var.a"), &keyed("var.a")), "").is_empty());
}

#[test]
fn a_workspace_that_only_one_version_names_may_exist() {
    let counted =
        |condition: &str| queue("q", &format!("count = {condition} ? 1 : 0").replace("WS", "terraform.workspace"));
    let loses = |old: &str, new: &str, name: &str| {
        edited(&counted(old), &counted(new)).run("check").exits(3).says(&format!("workspace {name}"));
    };
    loses(r#"WS == "prod""#, r#"WS == "production""#, "prod");
    loses(r#"WS != "dev""#, r#"WS != "dev" && "test" != WS"#, "test");
    loses(r#"contains(["a", "b"], WS)"#, r#"contains(["a"], WS)"#, "b");
    loses("lookup({ a = true }, WS, true)", "lookup({ a = true }, WS, false)", "default");
    finds(&edited(&counted("{ a = true, b = true }[WS]"), &counted("{ a = true, c = false }[WS]")), &[]);
}

#[test]
fn another_attribute_of_a_variable_or_another_parameter_may_be_another_name() {
    let named = |name: &str, path: &str| {
        let parameter = format!("data \"aws_ssm_parameter\" \"p\" {{\n  name = \"{path}\"\n}}\n");
        format!("variable \"v\" {{}}\n{parameter}{}", queue("q", &format!("name = {name}")))
    };
    edited(&named("var.v.a", "p"), &named("var.v.b", "p")).run("check --strict").exits(3).says("may be replaced");
    let read = "data.aws_ssm_parameter.p.value";
    edited(&named(read, "/a"), &named(read, "/b")).run("check --strict").exits(3).says("may be replaced");
}

#[test]
fn a_call_that_changes_its_source_renames_no_root() {
    let root = |source: &str| format!("-- main.tf --\n{}", call("m", &format!("source = \"./{source}\"")));
    let module = |name: &str| format!("-- {name}/main.tf --\n{}", queue("q", &format!("name = \"{name}\"")));
    finds(&changed(&(root("a") + &module("a") + &module("b")), &root("b")), &["replaces"]);
}

#[test]
fn a_unit_whose_module_is_elsewhere_is_not_compared() {
    let unit = |version: &str, name: &str| {
        let source = format!("terraform {{\n  source = \"git::https://example.com/m.git?ref={version}\"\n}}\n");
        format!("-- m/main.tf --\nlocals {{}}\n-- u/terragrunt.hcl --\n{source}inputs = {{ name = \"{name}\" }}\n")
    };
    finds(&changed(&unit("v1", "a"), &unit("v2", "a")), &["not-compared"]);
    finds(&changed(&unit("v1", "a"), &unit("v1", "b")), &["not-compared"]);
    finds(&changed(&unit("v1", "a"), &(unit("v1", "a") + "# A comment.\n")), &[]);
}

#[test]
fn keys_from_a_file_that_cannot_be_decoded_are_not_compared_once_it_changes() {
    let keyed = queue("q", "for_each = { for it in jsondecode(file(\"q.json\")).queues : it => it }");
    let base = format!("-- main.tf --\n{keyed}-- q.json --\n{{ a, b\n");
    finds(&changed(&base, "-- q.json --\n{ a\n"), &["not-compared"]);
    finds(&changed(&base, "-- other.json --\n{}\n"), &[]);
}

#[test]
fn a_folder_of_templates_that_repeat_a_block_can_be_edited() {
    let provider = |region: &str| format!("provider \"aws\" {{\n  region = \"{region}\"\n}}\n");
    let base = format!("-- cloud.tf --\n{}-- local.tf --\n{}", provider("a"), provider("b"));
    changed(&base, &format!("-- local.tf --\n{}", provider("c"))).run("check --strict").exits(0);
}

#[test]
fn a_root_of_which_only_outputs_are_left_is_gone() {
    let backend = "terraform {\n  backend \"s3\" {\n    bucket = \"b\"\n    key = \"k\"\n  }\n}\n";
    let repo = edited(&(backend.to_owned() + &queue("q", "name = \"q\"")), "output \"a\" {\n  value = 1\n}\n");
    assert_eq!(ids(&repo, ""), ["state-moved"]);
    repo.run("check").exits(0).says("is gone");
}

#[test]
fn a_block_for_what_a_default_switches_off_says_so_in_a_module_too() {
    let module = |name| {
        format!("-- m/main.tf --\nvariable \"on\" {{}}\n{}", queue(name, "count = var.on ? 1 : 0; name = \"q\""))
    };
    let root = format!("variable \"on\" {{\n  default = false\n}}\n{}", call("m", "source = \"./m\"; on = var.on"));
    let repo = changed(&format!("-- main.tf --\n{root}{}", module("old")), &module("new"));
    repo.run("check").exits(3).says("A default switches this block off");
}
