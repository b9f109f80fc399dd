//! Text goes where a person would put it, and reads as a person would write it.

use crate::repo::Repo;

const HEADED: &str = r#"
-- main.tf --
module "edge" {
  source = "./edge"
}
-- certificates.tf --
########
# Certificates
########

resource "terraform_data" "www" {}

resource "terraform_data" "api" {}

# Zones

resource "terraform_data" "zone" {}

resource "terraform_data" "private" {}
-- edge/network.tf --
resource "terraform_data" "vpc" {}
"#;

#[test]
fn a_block_keeps_its_files_name_and_a_heading_follows_the_last_of_its_blocks() {
    let repo = Repo::new(HEADED);
    repo.run("mv terraform_data.zone module.edge.terraform_data.zone").exits(0);
    repo.has("certificates.tf", "# Zones")
        .has("edge/certificates.tf", "\"zone\"")
        .lacks("edge/certificates.tf", "Zones");

    repo.run("extract terraform_data.www terraform_data.api --into module.tls").exits(0);
    repo.lacks("certificates.tf", "Certificates").has("certificates.tf", "module \"tls\"");
    let expected = "########\n# Certificates\n########\n\nresource \"terraform_data\" \"www\" {}\n\nresource \"terraform_data\" \"api\" {}\n";
    assert_eq!(repo.read("modules/tls/certificates.tf"), expected);

    repo.run("mv module.edge.terraform_data.vpc terraform_data.vpc").exits(0);
    repo.has("network.tf", "\"vpc\"");
}

#[test]
fn moves_join_the_file_that_has_most_of_them() {
    let moved = |from: &str| format!("moved {{\n  from = a.{from}\n  to   = a.{from}2\n}}\n");
    let repo = Repo::new("-- main.tf --\nresource \"a\" \"old\" {}");
    repo.write("moved.tf", moved("x"));
    repo.write("renames.tf", moved("y") + &moved("z"));
    repo.run("mv a.old a.new").exits(0);
    repo.has("renames.tf", "from = a.old").lacks("moved.tf", "a.old");
}

#[test]
fn copies_that_differ_only_by_their_key_become_a_template_over_a_set() {
    let copy = |key: &str| {
        format!(
            "resource \"terraform_data\" \"{key}\" {{\n  input = [\"{key}\", \"${{var.team}}-{key}-device\"]\n  triggers_replace = <<EOT\nfor {key}\nEOT\n}}\n"
        )
    };
    let repo = Repo::new("-- variables.tf --\nvariable \"team\" {\n  type = string\n}");
    repo.write("main.tf", copy("dev") + &copy("prod"));
    repo.run("for-each terraform_data.dev terraform_data.prod --as terraform_data.env").exits(0);
    repo.has("main.tf", r#"for_each = toset(["dev", "prod"])"#);
    repo.has("main.tf", r#"input = [each.key, "${var.team}-${each.key}-device"]"#)
        .has("main.tf", "for ${each.key} EOT");
}

#[test]
fn several_folders_change_as_one_and_a_glob_passes_over_those_that_lack_the_address() {
    let block = "resource \"a\" \"old\" {}";
    let repo = Repo::new(&format!(
        "-- envs/dev/main.tf --\n{block}\n-- envs/prod/main.tf --\n{block}\n-- envs/dns/main.tf --\nresource \"a\" \"zone\" {{}}"
    ));
    let before = repo.files();
    repo.run("mv a.old a.new -C envs/dev -C envs/dns").exits(1).says("envs/dns has no a.old");
    repo.run("mv a.odl a.new -C 'envs/*'").exits(1).says("has no a.odl");
    repo.run("mv a.old a.new -C 'nowhere/*'").exits(1).says("matches no folder");
    repo.run("mv a.old a.new -C 'envs/*' --quiet")
        .exits(0)
        .says("1 folder passed over: envs/dns")
        .hides("resource \"a\"");
    for root in ["dev", "prod"] {
        repo.has(&format!("envs/{root}/moved.tf"), "from = a.old to = a.new");
    }
    repo.run("undo").exits(0);
    assert_eq!(repo.files(), before);
}

#[test]
fn an_output_gives_out_one_attribute_by_key_and_not_whole_instances() {
    let repo = Repo::new(
        r#"
-- main.tf --
locals {
  names = toset(["a", "b"])
}

resource "aws_sqs_queue" "all" {
  for_each = local.names
  name     = each.key
}

resource "aws_ssm_parameter" "url" {
  for_each = local.names
  value    = aws_sqs_queue.all[each.key].url
}
"#,
    );
    repo.run("extract aws_sqs_queue.all --into module.queues").exits(0);
    repo.has("modules/queues/outputs.tf", "{ for key, it in aws_sqs_queue.all : key => it.url }");
}
