//! `check`: the objects that keep their address and are replaced, and how much that matters.

use crate::check::{changed, edited, finds, report, resource};
use crate::repo::Repo;

/// An object that the base protects, and that is replaced when `value` changes.
fn ledger(value: &str) -> String {
    resource(
        "terraform_data",
        "ledger",
        &format!("triggers_replace = {value}; lifecycle {{; prevent_destroy = true; }}"),
    )
}

fn severities(repo: &Repo) -> Vec<String> {
    let messages = report(repo, "")["diagnostics"].as_array().unwrap().clone();
    messages.iter().map(|it| format!("{} {}", it["severity"].as_str().unwrap(), it["id"].as_str().unwrap())).collect()
}

#[test]
fn a_value_differs_surely_perhaps_or_only_in_its_spelling() {
    let variables = "variable \"env\" {}\nvariable \"team\" {}\nvariable \"map\" {}\n";
    for (old, new, expected) in [
        (r#""a""#, r#""b""#, "error replaces"),
        (r#""logs""#, r#""logs-${var.env}""#, "error replaces"),
        (r#""${var.env}-a""#, r#""${var.env}-b""#, "error replaces"),
        (r#""a-${var.env}""#, r#"format("a-%s-%s", var.env, var.team)"#, "error replaces"),
        (r#"md5("a${var.env}")"#, r#"md5("b${var.env}")"#, "error replaces"),
        (r#""shop-prod""#, r#""shop-${var.env}""#, "warning replaces"),
        ("var.env", "var.team", "warning replaces"),
        (r#"{ a = "1", b = "2" }[var.env]"#, r#"{ a = "1", b = "3" }[var.env]"#, "warning replaces"),
        ("var.env", "lower(var.env)", "note replaces"),
        (r#""${var.env}-a""#, r#"join("-", [var.env, "a"])"#, ""),
        (r#"{ a = "1", b = "2" }[var.env]"#, r#"{ a = "1", b = "2", c = "3" }[var.env]"#, ""),
        (
            r#"{ a = { x = 1, y = 1 }, b = { x = 2 } }[var.env].x"#,
            r#"{ a = { x = 1, y = 2 }, b = { x = 2 } }[var.env].x"#,
            "",
        ),
        ("merge({ x = 1, y = 1 }, var.map).x", "merge({ x = 1, y = 2 }, var.map).x", ""),
    ] {
        let repo = edited(&(ledger(old) + variables), &(ledger(new) + variables));
        assert_eq!(severities(&repo).join(", "), expected, "{old} -> {new}");
    }
}

#[test]
fn what_reads_a_replaced_or_new_object_is_replaced_in_turn() {
    let source = |name: &str, body: &str| resource("terraform_data", name, body);
    let base = source("a", "triggers_replace = 1; input = 1") + &ledger("terraform_data.a.id");
    let repo = edited(&base, &base.replace("triggers_replace = 1", "triggers_replace = 2"));
    repo.run("check").exits(3).says("terraform_data.ledger would be replaced").says("comes from terraform_data.a");
    finds(&edited(&base, &base.replace("input = 1", "input = 2")), &[]);
    let base = base.replace("a.id", "a.output");
    finds(&edited(&base, &base.replace("input = 1", "input = 2")), &["replaces"]);
    finds(&edited(&ledger("1"), &(source("new", "") + &ledger("terraform_data.new.id"))), &["replaces"]);
}

#[test]
fn a_moved_object_replaces_nothing_that_reads_it() {
    let with =
        |name: &str| resource("terraform_data", name, "input = \"x\"") + &ledger(&format!("terraform_data.{name}.id"));
    assert_eq!(severities(&edited(&with("a"), &with("b"))), ["error missing-move"]);
    finds(&edited(&with("a"), &(with("b") + &crate::check::moved("terraform_data.a", "terraform_data.b"))), &[]);
}

#[test]
fn the_lifecycle_block_counts() {
    let with = |value: &str, line: &str| ledger(value).replace("prevent_destroy", &format!("{line}\nprevent_destroy"));
    for ignored in ["[triggers_replace]", "all", r#"[triggers_replace["a"]]"#] {
        let line = format!("ignore_changes = {ignored}");
        finds(&edited(&with("{ a = 1 }", &line), &with("{ a = 2 }", &line)), &[]);
    }
    let line = r#"ignore_changes = [triggers_replace["a"]]"#;
    finds(&edited(&with("{ b = 1 }", line), &with("{ b = 2 }", line)), &["replaces"]);
    let base = with("1", "replace_triggered_by = [terraform_data.v]") + &resource("terraform_data", "v", "input = 7");
    finds(&edited(&base, &base.replace('7', "8")), &["replaces"]);
}

#[test]
fn the_settings_say_which_types_matter() {
    let object = |value: u8| {
        format!("-- main.tf --\n{}", resource("terraform_data", "a", &format!("triggers_replace = {value}")))
    };
    let settings = |line: &str| format!("-- tfmigrate.toml --\n[check]\n{line}\n");
    finds(&changed(&object(1), &object(2)), &[]);
    assert_eq!(
        severities(&changed(&(object(1) + &settings("holds_data = [\"terraform_*\"]")), &object(2))),
        ["error replaces"]
    );
    let repo = changed(&(object(1) + &settings("harmless = [\"terraform_data\"]")), "-- main.tf --\n");
    repo.run("check --strict").exits(0).says("note[destroys]");
    changed(&(object(1) + &settings("harmless = [\"[\"]")), "").run("check").exits(1).says("tfmigrate.toml");
}

#[test]
fn a_comment_with_an_address_accepts_that_address_alone() {
    let buckets = |keys: &str| resource("aws_s3_bucket", "b", &format!("for_each = toset({keys}); bucket = each.key"));
    let base = buckets(r#"["a b", "c"]"#);
    let comment = "# tfmigrate:ignore destroys aws_s3_bucket.b[\"a b\"] is empty\n";
    finds(&edited(&base, &(comment.to_owned() + &buckets(r#"["c"]"#))), &[]);
    finds(&edited(&base, &(comment.to_owned() + &buckets("[]"))), &["destroys"]);
    finds(&edited(&format!("# tfmigrate:ignore destroys\n{base}"), "locals {}"), &["destroys"]);
    let repo = edited(&base, "locals {}");
    let advice = report(&repo, "")["diagnostics"][0]["next"].as_str().unwrap().to_owned();
    repo.write("main.tf", format!("{}\nlocals {{}}\n", advice.lines().last().unwrap()));
    finds(&repo, &[]);
}

#[test]
fn a_comment_for_a_pull_request_starts_with_what_is_lost() {
    let base = resource("aws_s3_bucket", "b", "for_each = toset([\"a|b\"])");
    let comment = edited(&base, "locals {}").run("check --format markdown").exits(3).stdout;
    let row = "| error | `destroys` | `aws_s3_bucket.b[\"a\\|b\"]` would be destroyed | `main.tf:1` |";
    assert_eq!(comment.lines().nth(4), Some(row));
}

#[test]
fn the_catalogue_says_which_changes_replace() {
    let aws = "terraform {\nrequired_providers {\naws = { source = \"hashicorp/aws\", version = \"~> 6.0\" }\n}\n}\n";
    for (kind, old, new, expected) in [
        ("aws_s3_bucket", "bucket = \"a\"", "bucket = \"b\"", "error replaces"),
        ("aws_s3_bucket", "bucket = \"a\"", "bucket = \"a\"; tags = { team = \"x\" }", ""),
        ("aws_sqs_queue", "name = \"a\"", "name = \"a\"; fifo_queue = false; delay_seconds = 5", ""),
        ("aws_db_instance", "storage_encrypted = false", "storage_encrypted = true", "error replaces"),
        ("aws_cloudwatch_log_group", "name = \"a\"", "name = \"b\"", "warning replaces"),
        ("aws_iam_role", "name = \"a\"", "name = \"b\"", ""),
    ] {
        let repo = edited(&(resource(kind, "x", old) + aws), &(resource(kind, "x", new) + aws));
        assert_eq!(severities(&repo).join(", "), expected, "{kind}: {old} -> {new}");
    }
    let with = |body: &str| resource("aws_sqs_queue", "q", body) + &aws.replace("6.0", "3.0");
    assert_eq!(severities(&edited(&with("delay_seconds = 1"), &with("delay_seconds = 2"))), ["note replaces"]);
    assert_eq!(severities(&edited(&with("name = \"a\""), &with("name = \"b\""))), ["warning replaces"]);
}

#[test]
fn a_block_that_the_cloud_fills_in_can_be_written_out() {
    let ecr = ("aws_ecr_repository", "name = \"a\"");
    let search = ("aws_opensearch_domain", "domain_name = \"a\"");
    for ((kind, name), block, expected) in [
        (ecr, "encryption_configuration {; encryption_type = \"AES256\"; }", ""),
        (ecr, "encryption_configuration {; encryption_type = \"KMS\"; }", "error replaces"),
        (search, "encrypt_at_rest {; enabled = false; }", "warning replaces"),
    ] {
        let repo = edited(&resource(kind, "a", name), &resource(kind, "a", &format!("{name}; {block}")));
        assert_eq!(severities(&repo).join(", "), expected, "{block}");
    }
}

#[test]
fn a_changed_output_is_followed_through_a_remote_state() {
    let writer = |value: &str| {
        let keys = resource("aws_kms_key", "a", "") + &resource("aws_kms_key", "b", "");
        format!("-- base/main.tf --\n{keys}output \"name\" {{ value = {value} }}\noutput \"same\" {{ value = 1 }}\n")
    };
    let reader = |output: &str| {
        let source = "data \"terraform_remote_state\" \"base\" {\n  backend = \"local\"\n  \
                      config = { path = \"../base/terraform.tfstate\" }\n}\n";
        format!("-- app/main.tf --\n{source}{}", ledger(&format!("data.terraform_remote_state.base.outputs.{output}")))
    };
    for (old, new, output, expected) in [
        ("\"a\"", "\"b\"", "name", "error replaces"),
        ("\"a\"", "\"b\"", "same", ""),
        ("\"a\"", "lower(\"A\")", "name", ""),
        ("aws_kms_key.a.arn", "aws_kms_key.b.arn", "name", "warning replaces"),
    ] {
        let repo = changed(&(writer(old) + &reader(output)), &writer(new));
        assert_eq!(severities(&repo).join(", "), expected, "{old} -> {new}");
    }
}

#[test]
fn a_changed_output_is_followed_through_a_terragrunt_dependency() {
    let unit = |name: &str, module: &str, rest: &str| {
        format!("-- {name}/terragrunt.hcl --\nterraform {{ source = \"../modules/{module}\" }}\n{rest}\n")
    };
    let modules = format!(
        "-- modules/names/main.tf --\nvariable \"env\" {{}}\noutput \"prefix\" {{ value = \"acme-${{var.env}}\" }}\n\
         -- modules/app/main.tf --\nvariable \"name\" {{}}\n{}",
        ledger("var.name")
    );
    let names = |name: &str, env: &str| unit(name, "names", &format!("inputs = {{ env = \"{env}\" }}"));
    for (input, edited_unit, expected) in [
        ("dependency.names.outputs.prefix", "names", "error replaces"),
        ("\"${dependency.names.outputs.prefix}-db\"", "names", "warning replaces"),
        ("dependency.names.outputs.prefix", "others", ""),
    ] {
        let reads = format!("dependency \"names\" {{ config_path = \"../names\" }}\ninputs = {{ name = {input} }}");
        let base = modules.clone() + &names("names", "a") + &names("others", "a") + &unit("app", "app", &reads);
        let repo = changed(&base, &names(edited_unit, "b"));
        assert_eq!(severities(&repo).join(", "), expected, "{input} {edited_unit}");
    }
}

#[test]
fn a_data_source_that_waits_for_a_change_may_replace_what_reads_it() {
    let root = |value: u8, waits: &str| {
        let upstream = resource("terraform_data", "n", &format!("input = {value}"));
        format!("-- main.tf --\n{upstream}module \"m\" {{\nsource = \"./m\"\n{waits}\n}}\n")
    };
    let module = "-- m/main.tf --\ndata \"aws_caller_identity\" \"me\" {}\n\
                  locals {\nname = \"x-${data.aws_caller_identity.me.account_id}\"\n}\n";
    let found = |bucket: &str, waits: &str| {
        let bucket = resource("aws_s3_bucket", "b", bucket);
        severities(&changed(&format!("{}{module}{bucket}", root(1, waits)), &root(2, waits)))
    };
    assert_eq!(found("bucket = local.name", "depends_on = [terraform_data.n]"), ["warning replaces"]);
    assert_eq!(found("bucket = local.name", ""), [""; 0]);
    assert_eq!(found("bucket = \"b\"; tags = { a = local.name }", "depends_on = [terraform_data.n]"), [""; 0]);
}

#[test]
fn another_type_may_replace_where_an_argument_takes_any() {
    assert_eq!(severities(&edited(&ledger("1"), &ledger("\"1\""))), ["warning replaces"]);
    assert_eq!(severities(&edited(&ledger("[\"a\"]"), &ledger("toset([\"a\"])"))), ["warning replaces"]);
}

#[test]
fn an_output_that_goes_is_followed_into_the_root_that_falls_back() {
    let state = "data \"terraform_remote_state\" \"a\" {\nbackend = \"local\"\nconfig = { path = \"../a/terraform.tfstate\" }\n}";
    let reader = |output: &str| {
        let name = format!("bucket = try(data.terraform_remote_state.a.outputs.{output}, \"fallback\")");
        format!("-- b/main.tf --\n{state}\n{}", resource("aws_s3_bucket", "b", &name))
    };
    let writer = |output: &str| format!("-- a/main.tf --\noutput \"{output}\" {{ value = \"name\" }}\n");
    assert_eq!(severities(&changed(&(writer("o") + &reader("o")), &writer("p"))), ["warning replaces"]);
    changed(&(writer("o") + &reader("o")), &(writer("p") + &reader("p"))).run("check").exits(0);
}

#[test]
fn a_region_moves_no_global_object_and_other_accounts_move_all() {
    let found = |provider: &str, [old, new]: [&str; 2], object: String| {
        let with = |settings: &str| format!("provider \"{provider}\" {{\n{settings}\n}}\n{object}");
        severities(&edited(&with(old), &with(new))).join(", ")
    };
    let regions = ["region = \"us-east-1\"", "region = \"us-west-1\""];
    assert_eq!(found("aws", regions, resource("aws_iam_role", "a", "")), "");
    assert_eq!(found("google", regions, resource("google_storage_bucket", "a", "location = \"US\"")), "");
    let moved = "error provider-changed";
    assert_eq!(found("aws", regions, resource("aws_iam_role", "a", "") + &resource("aws_vpc", "b", "")), moved);
    assert_eq!(found("aws", regions, resource("aws_route53_resolver_rule", "a", "")), moved);
    assert_eq!(found("google", regions, resource("google_compute_subnetwork", "a", "")), moved);
    let accounts = |new| ["allowed_account_ids = [\"1\"]", new];
    assert_eq!(found("aws", accounts("allowed_account_ids = [\"2\"]"), resource("aws_iam_role", "a", "")), moved);
    assert_eq!(found("aws", accounts("allowed_account_ids = [\"1\", \"2\"]"), resource("aws_iam_role", "a", "")), "");
}
