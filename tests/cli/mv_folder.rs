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
    refuses(&repo, "mv ./live/network ./live/core", "terraform_remote_state.network");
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
