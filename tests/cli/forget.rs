//! `forget`.

use crate::repo::{Repo, project_path};

const USERS: &str = r#"
-- main.tf --
locals {
  users = {
    ann = { admin = true }
    # Left in May.
    bob = { admin = local.was_admin }
  }
  was_admin = false
}

resource "a_user" "all" {
  for_each = local.users
  admin    = each.value.admin
}

resource "a_key" "all" {
  for_each = a_user.all
  user     = a_user.all[each.key].id
}

output "ann" {
  value = a_user.all["ann"].id
}
"#;

#[test]
fn a_key_goes_only_with_every_block_that_takes_its_keys_from_the_same_map() {
    let repo = Repo::new(USERS);
    repo.run(r#"forget 'a_user.all["bob"]'"#).exits(3).says("still-read").says("main.tf:16");
    repo.run(r#"forget 'a_user.all["ann"]' 'a_key.all["ann"]'"#).exits(3).says("main.tf:21");
    repo.run(r#"forget 'a_user.all["bbo"]'"#).exits(1).says(r#"did you mean a_user.all["bob"]"#);
    repo.run(r#"forget 'a_user.all["bob"]' 'a_key.all["bob"]'"#).exits(0);
    repo.lacks("main.tf", "bob").lacks("main.tf", "May").lacks("main.tf", "was_admin");
    repo.has("removed.tf", r#"from = a_key.all["bob"] to = a_key.all_bob"#);
    repo.has("removed.tf", "removed { from = a_user.all_bob lifecycle { destroy = false } }");
}

#[test]
fn what_only_the_block_read_goes_but_for_its_provider() {
    let repo = Repo::new(
        r#"
-- main.tf --
provider "a" {
  alias = "old"
}

variable "zone" {}

variable "name" {}

data "a_image" "old" {
  zone = var.zone
}

resource "a_vm" "old" {
  provider = a.old
  image    = data.a_image.old.id
  name     = var.name
}

import {
  to = a_vm.old
  id = "i-1"
}

resource "a_vm" "new" {
  name = var.name
}
-- terraform.tfvars --
zone = "b"
name = "web"
"#,
    );
    repo.run("forget a_vm.old").exits(0).says("Checked: the 1 resource").says("no longer takes var.zone");
    repo.lacks("main.tf", "zone").lacks("main.tf", "import").has("main.tf", "alias = \"old\"");
    assert_eq!(repo.read("terraform.tfvars"), "name = \"web\"\n");
}

#[test]
fn a_module_that_configures_its_provider_or_that_others_call_blocks() {
    let repo = Repo::new(
        "-- main.tf --\nmodule \"a\" {\n  source = \"./m\"\n}\nmodule \"b\" {\n  source = \"./m\"\n}\n\
         -- m/main.tf --\nprovider \"a\" {\n  region = \"x\"\n}\nresource \"a_vm\" \"this\" {}",
    );
    repo.run("forget module.a").exits(3).says("configures a itself");
    repo.run("forget module.a.a_vm.this").exits(3).says("is also used by module.b");
}

#[test]
fn an_engine_without_removed_blocks_gets_its_state_edited() {
    let repo =
        Repo::new("-- main.tf --\nresource \"null_resource\" \"reader\" {}\n\nresource \"null_resource\" \"other\" {}");
    repo.write("terraform.tfstate", std::fs::read(project_path("testdata/states/terraform-1.15.tfstate")).unwrap());
    let before = repo.files();
    for flags in ["--in-state", "--to 1.5"] {
        repo.write("terraform.tfstate", before["terraform.tfstate"].replace("1.15.5", "1.5.7"));
        repo.run(&format!("forget null_resource.reader {flags}")).exits(0).says("Take 1 object out of");
        repo.lacks("terraform.tfstate", "\"reader\"").has("terraform.tfstate", "\"leaf\"");
        assert!(!repo.path("removed.tf").exists());
        repo.run("undo").exits(0);
    }
    repo.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    repo.run("forget null_resource.reader --to 1.5").exits(3).says("unread-state");
}
