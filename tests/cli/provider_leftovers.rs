//! What `upgrade --provider` lists for a person. `e2e/leftovers` holds the same list to the real providers.

use crate::provider_upgrades::{on_aws, requiring};
use crate::repo::Repo;

/// Upgrades from the major version before `major`. A `;` in `code` ends a line.
fn upgraded(provider: &str, major: u32, code: &str) -> crate::repo::Run {
    let versions = requiring(provider, &format!("~> {}.0", major - 1));
    let repo = Repo::new(&format!("-- main.tf --\n{}\n-- versions.tf --\n{versions}", code.replace("; ", "\n")));
    repo.run(&format!("upgrade --provider {provider}={major}"))
}

#[test]
fn values_and_combinations_that_the_new_version_refuses_are_listed() {
    let template = |value: &str| format!(r#"resource "aws_launch_template" "a" {{; ebs_optimized = {value}; }}"#);
    upgraded("aws", 6, &template("true")).exits(0);
    for (major, code, words) in [
        (6, template("1"), r#"ebs_optimized of aws_launch_template cannot be "1""#),
        (6, template("local.a") + r#"; locals { a = true ? "0" : "" }"#, r#"cannot be "0""#),
        (
            6,
            r#"resource "aws_db_instance" "a" {; instance_class = "a"; character_set_name = "a"; snapshot_identifier = "a"; }"#.into(),
            "character_set_name of aws_db_instance cannot be set together with snapshot_identifier",
        ),
        (5, r#"resource "aws_rds_cluster" "a" { engine = null }"#.into(), "engine of aws_rds_cluster is required"),
        (4, r#"resource "aws_vpc_dhcp_options" "a" {}"#.into(), "is required, unless"),
    ] {
        upgraded("aws", major, &code).exits(3).says(words);
    }
}

#[test]
fn a_value_that_has_the_old_type_is_listed_and_one_that_suits_both_is_not() {
    let table = |routes: &str| {
        format!(r#"resource "aws_route_table" "a" {{; vpc_id = "a"; route = {routes}; }}; variable "any" {{}}"#)
    };
    upgraded("aws", 5, &table("[]")).exits(0);
    upgraded("aws", 5, &table("var.any")).exits(3).says("route of aws_route_table has another type");
    let filter = r#"data "aws_vpcs" "a" {; filter {; name = "a"; values = var.any; }; }; variable "any" {}"#;
    upgraded("aws", 5, filter).exits(0);
}

#[test]
fn a_read_whose_meaning_changes_is_listed_until_the_new_version_is_in_use() {
    let code = "resource \"aws_instance\" \"a\" {}\noutput \"a\" {\n  value = aws_instance.a.user_data\n}";
    let repo = on_aws("~> 5.0", &format!("-- main.tf --\n{code}"));
    repo.run("upgrade --provider aws=6")
        .exits(3)
        .says("user_data of aws_instance is the text itself")
        .says("main.tf:3");
    repo.run("upgrade --provider aws=6").exits(0);
    let profile = |more: &str| {
        format!(
            r#"resource "aws_iam_user_login_profile" "a" {{ user = "a" }}; output "a" {{; value = aws_iam_user_login_profile.a.password; {more}}}"#
        )
    };
    upgraded("aws", 5, &profile("")).exits(3).says("is sensitive");
    upgraded("aws", 5, &profile("sensitive = true; ")).exits(0);
    let delay =
        r#"data "aws_lb_target_group" "a" {}; locals { a = data.aws_lb_target_group.a.deregistration_delay == 300 }"#;
    upgraded("aws", 5, delay).exits(3).says("has another type");
}

#[test]
fn an_output_of_a_whole_object_is_listed_where_an_attribute_changes_silently() {
    let exporting = |value: &str| {
        format!(r#"resource "aws_db_instance" "a" {{ instance_class = "a" }}; output "a" {{ value = {value} }}"#)
    };
    upgraded("aws", 5, &exporting("aws_db_instance.a")).exits(3).says("gives its readers another id");
    upgraded("aws", 5, &exporting("[for db in [aws_db_instance.a] : db.arn]")).exits(0);
    upgraded("aws", 6, &exporting("aws_db_instance.a")).exits(0);
}

#[test]
fn a_nested_attribute_that_is_read_in_a_loop_is_listed() {
    let reading = |name: &str| {
        format!(
            r#"resource "aws_route_table" "a" {{ vpc_id = "a" }}; locals {{; routes = aws_route_table.a.route; ids = [for route in local.routes : route.{name}]; }}"#
        )
    };
    upgraded("aws", 5, &reading("instance_id")).exits(3).says("may read an attribute of aws_route_table");
    upgraded("aws", 5, &reading("gateway_id")).exits(0);
}

#[test]
fn a_dynamic_block_inside_a_json_block_is_read() {
    let json = r#"{ "resource": { "aws_wafv2_web_acl_logging_configuration": { "a": { "resource_arn": "a", "log_destination_configs": [],
        "redacted_fields": { "dynamic": { "body": { "for_each": [1], "content": {} } } } } } } }"#;
    let repo = on_aws("~> 4.0", &format!("-- main.tf.json --\n{json}"));
    repo.run("upgrade --provider aws=5").exits(3).says("redacted_fields.body of").says("main.tf.json:2");
}

#[test]
fn a_new_default_and_what_only_the_beta_has_get_warnings() {
    let cluster =
        r#"resource "aws_redshift_cluster" "a" {; cluster_identifier = "a"; node_type = "a"; encrypted = false; }"#;
    upgraded("aws", 6, cluster)
        .exits(0)
        .says("publicly_accessible of aws_redshift_cluster has another default")
        .hides("encrypted of");
    let beta = r#"resource "google_runtimeconfig_config" "a" {; provider = google-beta; name = "a"; }"#;
    upgraded("google", 7, beta).exits(0).says("not-in-catalogue");
}

#[test]
fn an_expression_in_json_cannot_stand_for_what_has_become_blocks() {
    let json = r#"{ "resource": { "azurerm_kusto_cluster": { "a": { "language_extensions": "${[]}" } } } }"#;
    let repo = Repo::new(&format!("-- main.tf.json --\n{json}\n-- versions.tf --\n{}", requiring("azurerm", "~> 3.0")));
    repo.run("upgrade --provider azurerm=4").exits(3).says("language_extensions of azurerm_kusto_cluster is a block");
}

#[test]
fn arguments_conflict_only_where_the_files_give_both_a_value() {
    let database = |default: &str| {
        let arguments = r#"instance_class = "a"; character_set_name = "a"; snapshot_identifier = var.snapshot"#;
        format!(r#"resource "aws_db_instance" "a" {{; {arguments}; }}; variable "snapshot" {{ default = {default} }}"#)
    };
    upgraded("aws", 6, &database("null")).exits(0);
    upgraded("aws", 6, &database("\"nightly\"")).exits(3).says("cannot be set together");
}

#[test]
fn a_flag_needs_another_argument_only_while_it_is_true() {
    let table = |flag: &str| {
        format!("resource \"aws_dynamodb_table\" \"a\" {{\n  name = \"a\"\n  stream_enabled = {flag}\n}}\n")
    };
    upgraded("aws", 6, &table("true")).exits(3).says("can be set only together with stream_view_type");
    upgraded("aws", 6, &table("false")).exits(0);
}

#[test]
fn a_text_that_must_now_be_an_arn_is_listed() {
    let connection =
        |arn: &str| format!("data \"aws_codestarconnections_connection\" \"a\" {{\n  arn = \"{arn}\"\n}}\n");
    upgraded("aws", 4, &connection("junk")).exits(3).says("cannot be \"junk\"");
    upgraded("aws", 4, &connection("arn:aws:codestar-connections:eu-west-1:123456789012:connection/a")).exits(0);
}

#[test]
fn a_downloaded_module_is_listed_and_not_edited() {
    let upgrade = |module: &str| {
        let repo = on_aws("~> 5.0", "-- main.tf --\nmodule \"net\" {\n  source = \"git::https://example.com/net\"\n}");
        let record = r#"{"Key": "net", "Source": "git::https://example.com/net", "Dir": ".terraform/modules/net"}"#;
        repo.write(".terraform/modules/modules.json", format!("{{\"Modules\": [{record}]}}"));
        repo.write(".terraform/modules/net/main.tf", module);
        let run = repo.run("upgrade --provider aws=6");
        assert_eq!(repo.read(".terraform/modules/net/main.tf"), module);
        run
    };
    upgrade("resource \"aws_eip\" \"a\" { domain = \"vpc\" }\n").exits(0);
    upgrade("resource \"aws_eip\" \"a\" { vpc = true }\n").exits(3).says("Take a release of the module");
    upgrade("resource \"aws_opsworks_stack\" \"a\" {}\n").exits(3).says("Take a release of the module");
    upgrade(&requiring("aws", "< 6.0")).exits(3).says("does not admit aws 6");
}

#[test]
fn an_attribute_that_a_type_asks_for_or_a_computed_key_may_name_is_listed() {
    let passed = |kind: &str| {
        let call = "resource \"aws_eip\" \"a\" {}\nmodule \"m\" {\n  source = \"./m\"\n  eip = aws_eip.a\n}";
        on_aws(
            "~> 5.0",
            &format!("-- main.tf --\n{call}\n-- m/main.tf --\nvariable \"eip\" {{ type = object({kind}) }}"),
        )
        .run("upgrade --provider aws=6")
    };
    passed("{ id = string }").exits(0);
    passed("{ id = string, vpc = bool }").exits(3).says("may read an attribute of aws_eip");
    let computed = r#"resource "aws_eip" "a" {}; output "a" { value = [for k in ["id", "vpc"] : aws_eip.a[k]] }"#;
    upgraded("aws", 6, computed).exits(3).says("may read an attribute of aws_eip");
}

#[test]
fn a_provider_block_of_a_test_is_listed() {
    let test = "-- main.tf --\nresource \"aws_vpc\" \"a\" {}\n\
                -- a.tftest.hcl --\nprovider \"aws\" {\n  endpoints {\n    opsworks = \"http://localhost\"\n  }\n}";
    on_aws("~> 5.0", test).run("upgrade --provider aws=6").exits(3).says("a.tftest.hcl:3");
}
