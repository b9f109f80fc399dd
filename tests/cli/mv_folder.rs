//! `mv ./OLD ./NEW`.

use crate::repo::Repo;

const LIVE: &str = r#"
-- live/network/main.tf --
module "net" {
  source = "../../modules/net"
}

output "id" {
  value = 1
}
-- live/network/terraform.tfstate --
{"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "l", "outputs": {}, "resources": []}
-- live/app/main.tf --
data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}
-- modules/net/main.tf --
module "tags" {
  source = "../tags"
}

resource "a_net" "this" {
  cidr  = file("${path.module}/cidr.txt")
  owner = file("${path.module}/../owner.txt")

  provisioner "local-exec" {
    command = "${path.module}/announce.sh"
  }
}
-- modules/net/cidr.txt --
10.0.0.0/16
-- modules/tags/main.tf --
resource "a_tags" "this" {}
"#;

fn refuses(repo: &Repo, command: &str, text: &str) {
    let before = repo.files();
    repo.run(command).exits(3).says(text);
    assert_eq!(repo.files(), before);
}

#[test]
fn paths_into_and_out_of_a_module_follow_and_undo_brings_it_back() {
    let repo = Repo::new(LIVE);
    let before = repo.files();
    repo.run("mv ./modules/net ./modules/base/net").exits(0).says("init");
    repo.has("live/network/main.tf", r#""../../modules/base/net""#)
        .has("modules/base/net/main.tf", r#""../../tags""#)
        .has("modules/base/net/main.tf", "${path.module}/cidr.txt")
        .has("modules/base/net/main.tf", "${path.module}/../../owner.txt")
        .has("modules/base/net/cidr.txt", "10.0");
    assert!(!repo.path("modules/net").exists());
    repo.run("undo").exits(0);
    assert_eq!(repo.files(), before);
}

#[test]
fn a_root_takes_its_state_along_and_its_readers_follow() {
    let repo = Repo::new(LIVE);
    repo.run("mv ./live/network ./live/core/network").exits(0);
    repo.has("live/core/network/terraform.tfstate", "lineage")
        .has("live/core/network/main.tf", r#""../../../modules/net""#)
        .has("live/app/main.tf", r#""../core/network/terraform.tfstate""#);
}

#[test]
fn a_stored_path_blocks() {
    for value in ["\"${path.module}/job.sql\"", "abspath(path.module)", "basename(path.module)"] {
        let repo = Repo::new(LIVE);
        repo.write("modules/net/job.tf", format!("resource \"a_job\" \"this\" {{\n  script = {value}\n}}\n"));
        refuses(&repo, "mv ./modules/net ./modules/vpc", "a_job.this");
    }
}

#[test]
fn a_path_that_cannot_follow_blocks() {
    let repo = Repo::new(LIVE);
    let hidden = "locals {\n  here = path.module\n}\nresource \"a_b\" \"c\" {\n  d = file(\"${local.here}/../x\")\n}\n";
    repo.write("modules/net/more.tf", hidden);
    refuses(&repo, "mv ./modules/net ./modules/base/net", "a_b.c");

    let repo = Repo::new(LIVE);
    let computed = repo.read("live/app/main.tf").replace("../network/", "../${local.other}/");
    repo.write("live/app/main.tf", computed + "locals {\n  other = \"network\"\n}\n");
    refuses(&repo, "mv ./live/network ./live/core", "may lead into the folder");
}

#[test]
fn the_new_folder_must_be_free() {
    let repo = Repo::new(LIVE);
    repo.run("mv ./modules/net ./modules/tags").exits(1);
    repo.run("mv ./modules/net ./modules/net/inner").exits(1);
    repo.run("mv ./modules/none ./modules/other").exits(1);
}

const UNITS: &str = r#"
-- live/root.hcl --
remote_state {
  backend = "s3"
  config = {
    bucket = "states"
    key    = "${path_relative_to_include()}/terraform.tfstate"
  }
}
-- live/net/terragrunt.hcl --
include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../modules//net"
}
-- modules/net/main.tf --
resource "a_net" "this" {}
"#;

#[test]
fn a_unit_follows_its_module_and_does_not_leave_its_state_behind() {
    let repo = Repo::new(UNITS);
    refuses(&repo, "mv ./live/net ./live/network", "depends on its folder");
    repo.run("mv ./modules/net ./modules/vpc").exits(0);
    repo.has("live/net/terragrunt.hcl", r#""../../modules//vpc""#);
}

const LOCAL_ROOT: &str = r#"
-- live/a/main.tf --
terraform {
  backend "local" {}
}
resource "terraform_data" "a" {}
"#;

#[test]
fn a_state_path_in_a_backend_file_blocks_only_if_it_would_lead_elsewhere() {
    let repo = Repo::new(LOCAL_ROOT);
    repo.write("live/a/prod.tfbackend", "path = \"../../states/a.tfstate\"\n");
    refuses(&repo, "mv ./live/a ./live/x/a", "depends on its folder");
    repo.run("mv ./live/a ./live/b").exits(0);
}

#[test]
fn a_path_made_of_values_blocks_if_it_may_lead_into_the_folder() {
    for (read, is_blocked) in [
        (
            r#"data "terraform_remote_state" "s" {
  for_each = toset(["a"])
  backend  = "local"
  config   = { path = "../${each.key}/terraform.tfstate" }
}"#,
            true,
        ),
        (r#"locals { text = file("${path.module}/../${var.name}/main.tf") }"#, true),
        (r#"locals { text = file("../${var.deep}") }"#, true),
        (r#"locals { text = file("../${var.name}/notes.txt") }"#, false),
    ] {
        let repo = Repo::new(LOCAL_ROOT);
        let variables = "variable \"name\" {}\nvariable \"deep\" { default = \"a/main.tf\" }";
        repo.write("live/b/main.tf", format!("{variables}\n# Reads ../a\n{read}\n"));
        repo.run("mv ./live/a ./live/x/a").exits(if is_blocked { 3 } else { 0 });
    }
}

#[test]
fn a_way_out_of_a_root_that_is_written_in_another_file_blocks() {
    for (read, text) in [
        (r#"templatefile("${path.module}/other", {})"#, r#"${file("../s.txt")}"#),
        (r#"file(yamldecode(file("${path.module}/other")).policy)"#, "policy: ../s.txt"),
    ] {
        let repo = Repo::new(LOCAL_ROOT);
        repo.write("live/a/read.tf", format!("locals {{\n  text = {read}\n}}\n"));
        repo.write("live/a/other", text);
        refuses(&repo, "mv ./live/a ./live/x/a", "cannot follow");
        repo.run("mv ./live/a ./live/b").exits(0);
    }
}

#[test]
fn the_settings_file_follows() {
    let repo = Repo::new(LOCAL_ROOT);
    let settings = |dir: &str, up: &str| {
        format!(
            "\u{feff}exclude = ['{dir}/old/*']\r\n[[deployment]]\r\nroot = \"{dir}\"\r\n\
             var_files = [\"a.tfvars\", \"{dir}/b.tfvars\", \"{up}/all.tfvars\"]\r\n"
        )
    };
    for name in ["live/a/a.tfvars", "live/a/b.tfvars", "live/all.tfvars"] {
        repo.write(name, "");
    }
    repo.write("tfmigrate.toml", settings("live/a", ".."));
    repo.run("mv ./live/a ./live/x/a").exits(0);
    assert_eq!(repo.read("tfmigrate.toml"), settings("live/x/a", "../.."));
    repo.run("undo").exits(0);
    assert_eq!(repo.read("tfmigrate.toml"), settings("live/a", ".."));
}

#[test]
fn paths_in_the_arguments_of_a_unit_follow() {
    let unit = |argument: &str| {
        let repo = Repo::new("-- m/main.tf --\nresource \"terraform_data\" \"a\" {}\n");
        let arguments = format!("extra_arguments \"v\" {{\n    arguments = [\"-var-file={argument}\"]\n  }}");
        repo.write("live/a/terragrunt.hcl", format!("terraform {{\n  source = \"../../m\"\n  {arguments}\n}}\n"));
        repo
    };
    let repo = unit("${get_terragrunt_dir()}/../c.tfvars");
    repo.run("mv ./live/a ./live/x/a").exits(0);
    repo.has("live/x/a/terragrunt.hcl", "${get_terragrunt_dir()}/../../c.tfvars");
    refuses(&unit("../c.tfvars"), "mv ./live/a ./live/x/a", "cannot follow");
}

#[test]
fn undo_leaves_no_newer_state_behind() {
    let repo = Repo::new(LOCAL_ROOT);
    repo.run("mv ./live/a ./live/b").exits(0);
    repo.write("live/b/terraform.tfstate", "{}");
    refuses(&repo, "undo", "live/b/terraform.tfstate is new");
}
