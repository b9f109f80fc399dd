//! `mv --to-root`. The end-to-end cases have the engine's view of it.

use crate::repo::{Repo, Run, project_path};

const MOVE: &str = "mv -C app --to-root ../data";

#[track_caller]
fn moved(archive: &str, blocks: &str) -> (Repo, Run) {
    let repo = Repo::new(archive);
    let run = repo.run(&format!("{MOVE} {blocks}")).exits(0).says("Checked");
    (repo, run)
}

#[track_caller]
fn refused(archive: &str, blocks: &str, reason: &str) {
    let repo = Repo::new(archive);
    let before = repo.files();
    repo.run(&format!("{MOVE} {blocks}")).exits(3).says(reason);
    assert_eq!(before, repo.files());
}

fn s3(key: &str) -> String {
    format!(
        "terraform {{\n  backend \"s3\" {{\n    bucket = \"b\"\n    key = \"{key}\"\n    use_lockfile = true\n  }}\n}}\n"
    )
}

#[test]
fn variables_take_their_values_along_and_share_or_avoid_the_names_that_are_there() {
    let (repo, _) = moved(
        r#"
-- app/main.tf --
variable "env" { default = "dev" }
variable "size" { type = number }
variable "zone" {}
locals {
  name = "${var.env}-db"
}
resource "terraform_data" "db" { input = [local.name, var.size, var.zone] }
resource "terraform_data" "api" { input = var.zone }
-- app/terraform.tfvars --
env = "prod"
# In GB.
size = 100
-- app/env/eu.tfvars.json --
{"zone": "a", "size": 5}
-- data/main.tf --
variable "env" { default = "prod" }
variable "size" { default = 1 }
locals {
  name = "lake"
}
"#,
        "terraform_data.db",
    );
    repo.has("data/main.tf", r#"app_name = "${var.env}-db""#)
        .has("data/main.tf", "[local.app_name, var.app_size, var.zone]");
    assert_eq!(repo.read("data/terraform.tfvars"), "# In GB.\napp_size = 100\n");
    repo.has("data/env/eu.tfvars.json", r#""app_size": 5"#).has("data/env/eu.tfvars.json", r#""zone": "a""#);
    repo.has("app/main.tf", r#"variable "zone""#).lacks("app/main.tf", "size").lacks("app/env/eu.tfvars.json", "size");
    assert!(!repo.path("app/terraform.tfvars").exists());
}

#[test]
fn a_provider_keeps_its_settings_under_whatever_name_is_free() {
    let app = r#"
-- app/main.tf --
provider "aws" {
  region = "eu-west-1"
}
provider "aws" {
  alias  = "edge"
  region = "us-east-1"
}
data "aws_region" "here" {}
module "db" {
  source = "../db"
  region = data.aws_region.here.name
}
resource "aws_acm_certificate" "db" { provider = aws.edge }
resource "aws_vpc" "stays" { tags = data.aws_region.here }
-- db/main.tf --
variable "region" {}
resource "aws_db_instance" "this" {}
"#;
    let (repo, _) = moved(app, "module.db");
    repo.has("data/providers.tf", r#"provider "aws" { region = "eu-west-1" }"#).lacks("data/main.tf", "providers");

    let there = "-- data/main.tf --\nprovider \"aws\" {\n  region = \"us-east-1\"\n}";
    let (repo, _) = moved(&format!("{app}{there}"), "module.db");
    repo.has("data/main.tf", "providers = { aws = aws.eu_west_1 }").has("data/main.tf", "provider = aws.eu_west_1");
    repo.has("app/main.tf", r#"data "aws_region" "here""#);
    repo.run(&format!("{MOVE} aws_acm_certificate.db")).exits(0).says("uses the provider.aws that is there");
    repo.lacks("data/main.tf", "edge").lacks("app/main.tf", "edge");
}

#[test]
fn a_root_with_no_provider_block_keeps_the_environments_settings() {
    let there = "-- data/main.tf --\nprovider \"aws\" {\n  region = \"us-east-1\"\n}";
    let (repo, _) = moved(&format!("-- app/main.tf --\nresource \"aws_vpc\" \"x\" {{}}\n{there}"), "aws_vpc.x");
    repo.has("data/main.tf", r#"provider "aws" { alias = "app" }"#).has("data/main.tf", "provider = aws.app");
}

const CHAIN: &str = r#"
-- app/main.tf --
resource "random_password" "db" {}
resource "terraform_data" "db" { input = random_password.db.result }
resource "terraform_data" "api" { input = terraform_data.db.id }
"#;

#[test]
fn a_reader_that_follows_reads_directly_again() {
    let (repo, run) = moved(CHAIN, "random_password.db");
    run.says("apply data first, then app");
    repo.has("app/main.tf", "sensitive(data.terraform_remote_state.data.outputs.db_password_result)");
    repo.has("data/outputs.tf", "sensitive = true");
    repo.run(&format!("{MOVE} terraform_data.db")).exits(0);
    assert_eq!(repo.read("app/main.tf").matches("data \"terraform_remote_state\"").count(), 1);
    repo.run(&format!("{MOVE} terraform_data.api")).exits(0);
    repo.lacks("app/main.tf", "remote_state").has("data/main.tf", "input = terraform_data.db.id");
}

#[test]
fn what_is_read_can_follow_its_reader() {
    let (repo, _) = moved(CHAIN, "terraform_data.api");
    repo.run(&format!("{MOVE} '*.db'")).exits(0).says("apply data first, then app");
    repo.lacks("data/main.tf", "remote_state").has("data/main.tf", "input = terraform_data.db.id");
    repo.has("app/outputs.tf", "data.terraform_remote_state.data.outputs.db_id");
}

#[test]
fn references_both_ways_block_also_through_a_third_root() {
    refused(CHAIN, "terraform_data.db", "terraform_data.db reads random_password.db, and terraform_data.api reads");
    let reads = |root: &str| {
        format!(
            "data \"terraform_remote_state\" \"x\" {{\n  backend = \"local\"\n  config = {{ path = \"../{root}/terraform.tfstate\" }}\n}}"
        )
    };
    let others = format!("-- data/main.tf --\n{}\n-- third/main.tf --\n{}", reads("third"), reads("app"));
    refused(&format!("{CHAIN}{others}"), "random_password.db", "data reads the state of app already");
}

#[test]
fn paths_lead_to_the_same_files() {
    let repo = Repo::new(
        r#"
-- app/main.tf --
locals {
  files = "${path.module}/files"
}
data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "../net/terraform.tfstate" }
}
resource "terraform_data" "db" {
  input = [file("a.txt"), file("${local.files}/b"), fileset(path.module, "*"), data.terraform_remote_state.net.outputs.id]
  triggers_replace = "${path.module}/stored"
}
"#,
    );
    repo.run("mv -C app --to-root ../x/data terraform_data.db").exits(3).says("blocked[relative-path]");
    for dir in ["app", "x/data"] {
        repo.write(&format!("{dir}/stored"), "the same");
    }
    repo.run("mv -C app --to-root ../x/data terraform_data.db").exits(0);
    for text in [
        r#"file("../../app/a.txt")"#,
        r#""${path.module}/../../app/files""#,
        r#"fileset("${path.module}/../../app", "*")"#,
        r#""../../net/terraform.tfstate""#,
        r#""${path.module}/stored""#,
    ] {
        repo.has("x/data/main.tf", text);
    }
}

#[test]
fn what_would_change_is_refused() {
    let db = |body: &str| format!("-- app/main.tf --\nresource \"terraform_data\" \"db\" {{\n{body}\n}}\n");
    let trigger =
        "resource \"terraform_data\" \"x\" {\n  lifecycle {\n    replace_triggered_by = [terraform_data.db]\n  }\n}\n";
    refused(&(db("") + trigger), "terraform_data.db", "replace_triggered_by");
    refused(
        &db("input = abspath(path.root)").replace("abspath(path.root)", "path.cwd"),
        "terraform_data.db",
        "would change",
    );
    refused(
        &(db("input = file(var.p)") + "variable \"p\" {}"),
        "terraform_data.db",
        "input of terraform_data.db would change",
    );
    refused(&(db("") + &db("").replace("app/", "data/")), "terraform_data.db", "is taken in data");
    refused(
        "-- app/main.tf --\nresource \"local_file\" \"x\" { filename = \"out\" }",
        "local_file.x",
        "relative to the root",
    );
    let partial = "-- data/main.tf --\nterraform {\n  backend \"s3\" {}\n}";
    refused(&format!("{CHAIN}{partial}"), "random_password.db", "do not say where its state is");

    let repo = Repo::new(
        "-- app/main.tf --\nmodule \"m\" { source = \"../m\" }\n-- m/main.tf --\nresource \"terraform_data\" \"x\" { input = path.module }",
    );
    repo.run("mv -C app --to-root ../x/data module.m").exits(3).says("input of module.m.terraform_data.x would change");
    repo.run("mv -C app --to-root ../m module.m").exits(1).says("is called as a module");
    repo.run("mv -C app --to-root . module.m").exits(1).says("already");
    repo.run("mv -C app --to-root ../data module.n").exits(1).says("did you mean module.m");
    repo.run("mv -C app --to-root ../data module.m").exits(0);
}

#[test]
fn unread_states_get_a_migration_file_and_both_roots_warn() {
    let (repo, run) = moved(
        &format!("{CHAIN}{}-- data/main.tf --\n{}", s3("app"), s3("data")),
        "random_password.db random_password.main",
    );
    let file = "tfmigrate/001_move_db_to_data.hcl";
    run.says(&format!("tfmigrate apply {file}"));
    repo.has(file, r#"from_dir = "app" from_skip_plan = true to_dir = "data""#)
        .has(file, "mv random_password.db random_password.main");
    repo.has("app/main.tf", r#"config = { bucket = "b" key = "data" }"#);
    for root in ["app", "data"] {
        repo.run(&format!("plan {root}")).exits(0).says(file);
    }
    repo.run(&format!("{MOVE} terraform_data.db")).exits(0).says("tfmigrate/002_move_db_to_data.hcl");
}

#[test]
fn an_import_goes_along_and_a_new_root_is_pinned_like_the_old() {
    let (repo, _) = moved(
        r#"
-- app/main.tf --
terraform {
  required_version = ">= 1.5"
}
resource "aws_vpc" "x" {}
resource "null_resource" "y" {
  depends_on = [aws_vpc.x, null_resource.z]
}
resource "null_resource" "z" {}
import {
  to = aws_vpc.x
  id = "vpc-1"
}
-- app/.terraform.lock.hcl --
provider "registry.terraform.io/hashicorp/aws" {
  version = "5.0.0"
}

provider "registry.terraform.io/hashicorp/null" {
  version = "3.0.0"
}
"#,
        "aws_vpc.x aws_vpc.main",
    );
    repo.has("data/main.tf", "to = aws_vpc.main")
        .lacks("app/main.tf", "import")
        .has("app/main.tf", "[null_resource.z]");
    repo.has("data/versions.tf", ">= 1.5")
        .has("data/.terraform.lock.hcl", "5.0.0")
        .lacks("data/.terraform.lock.hcl", "null");
}

#[test]
fn objects_move_in_every_workspace_unless_only_the_destination_has_it() {
    let state = std::fs::read(project_path("testdata/states/terraform-1.15.tfstate")).unwrap();
    let repo = Repo::new("-- app/main.tf --\nmodule \"app\" { source = \"example/app/null\" }\n-- data/main.tf --");
    let eu = |root: &str| format!("{root}/terraform.tfstate.d/eu/terraform.tfstate");
    repo.write("app/terraform.tfstate", &state);
    repo.write(&eu("data"), &state);
    repo.run(&format!("{MOVE} module.app module.moved")).exits(3).says("deployed in workspace eu");
    repo.write(&eu("app"), &state);
    repo.run(&format!("{MOVE} module.app")).exits(3).says("name-taken");
    repo.run(&format!("{MOVE} module.app module.moved")).exits(0);
    repo.has("data/terraform.tfstate", "module.moved").has(&eu("data"), "module.moved");
    repo.lacks("app/terraform.tfstate", "module.app").lacks(&eu("app"), "module.app");
}

#[test]
fn a_value_that_its_readers_hide_is_hidden_in_the_new_output_too() {
    let root =
        |reader: &str| format!("-- app/main.tf --\nresource \"random_id\" \"t\" {{\n  byte_length = 8\n}}\n{reader}");
    for reader in [
        "output \"token\" {\n  value     = random_id.t.hex\n  sensitive = true\n}",
        "locals {\n  token = random_id.t.hex\n}\nresource \"terraform_data\" \"a\" { input = sensitive(local.token) }",
        "resource \"aws_ssm_parameter\" \"a\" { value = random_id.t.hex }",
    ] {
        moved(&root(reader), "random_id.t").0.has("data/outputs.tf", "sensitive = true");
    }
    moved(&root("output \"id\" { value = random_id.t.hex }"), "random_id.t").0.lacks("data/outputs.tf", "sensitive");
    let copy = "-- app/main.tf --\nresource \"terraform_data\" \"a\" { input = sensitive(\"x\") }\n\
                resource \"terraform_data\" \"b\" { input = terraform_data.a.output }";
    moved(copy, "terraform_data.a").0.has("data/outputs.tf", "sensitive = true");
}

#[test]
fn only_what_is_read_of_a_repeated_secret_crosses_and_it_stays_sensitive() {
    let root = |repetition: &str, reader: &str| {
        format!(
            "-- app/main.tf --\nvariable \"on\" {{}}\nresource \"random_password\" \"p\" {{\n{repetition}\nlength = 8\n}}\n\
             resource \"terraform_data\" \"a\" {{\n{reader}\n}}"
        )
    };
    let switched = root("count = var.on ? 1 : 0", "input = try(random_password.p[0].id, \"\")");
    moved(&switched, "random_password.p").0.has("data/outputs.tf", "random_password.p[*].id");
    let keys = "for_each = toset([\"a\", \"b\"])";
    let (repo, _) =
        moved(&root(keys, &format!("{keys}\ninput = random_password.p[each.key].result")), "random_password.p");
    repo.has("data/outputs.tf", "sensitive = true").has("app/main.tf", "= sensitive(data.terraform_remote_state");
    refused(&root("count = 2", "input = random_password.p"), "random_password.p", "would change");
}

#[test]
fn a_new_root_is_proved_with_the_provider_version_that_its_lock_file_pins() {
    let archive = "-- app/main.tf --\nprovider \"aws\" {\n  region = \"eu-west-1\"\n  skip_metadata_api_check = true\n}\n\
                   resource \"aws_sqs_queue\" \"a\" {}\n\
                   -- app/.terraform.lock.hcl --\nprovider \"registry.terraform.io/hashicorp/aws\" {\n  version = \"5.31.0\"\n}";
    moved(archive, "aws_sqs_queue.a").0.has("data/.terraform.lock.hcl", "5.31.0");
}
