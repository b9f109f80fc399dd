//! A refactoring keeps working what it does not name: readers of outputs, tests, imports, commands and hidden files.

use crate::repo::Repo;

const PUBLISHER: &str = r#"
-- a/main.tf --
terraform {
  backend "local" {}
}
resource "terraform_data" "kept" {}
resource "terraform_data" "going" {
  input = terraform_data.kept.id
}
output "old" {
  value = "x"
}
-- b/main.tf --
data "terraform_remote_state" "a" {
  backend = "local"
  config  = { path = "../a/terraform.tfstate" }
}
"#;

fn with_reader(rest: &str) -> Repo {
    Repo::new(&format!("{PUBLISHER}{rest}"))
}

#[test]
fn a_renamed_output_is_followed_through_the_locals_of_its_reader() {
    let repo = with_reader(
        "locals {\n  all = data.terraform_remote_state.a.outputs\n}\n\
         output \"o\" {\n  value = [local.all.old, lookup(local.all, \"old\", null)]\n}\n",
    );
    repo.run("mv output.old output.new -C a").exits(0);
    repo.has("b/main.tf", "[local.all.new, lookup(local.all, \"new\", null)]");
}

#[test]
fn an_output_keeps_its_name_while_a_reader_takes_all_or_computes_the_name() {
    for value in ["jsonencode(data.terraform_remote_state.a.outputs)", "data.terraform_remote_state.a.outputs[var.key]"]
    {
        let repo = with_reader(&format!(
            "variable \"key\" {{}}\nresource \"terraform_data\" \"b\" {{\n  input = {value}\n}}\n"
        ));
        repo.run("mv output.old output.new -C a").exits(3).says("b/main.tf:7");
    }
}

#[test]
fn an_output_does_not_get_a_name_that_another_root_tries_to_read() {
    let repo = with_reader(
        r#"resource "terraform_data" "b" {
  input = try(data.terraform_remote_state.a.outputs.new, "none")
}"#,
    );
    repo.run("mv output.old output.new -C a").exits(3).says("b/main.tf:6");
    repo.run("mv output.old output.other -C a").exits(0);
}

#[test]
fn a_move_to_another_root_adds_no_output_that_a_reader_would_pick_up() {
    let repo =
        with_reader("resource \"terraform_data\" \"b\" {\n  for_each = data.terraform_remote_state.a.outputs\n}\n");
    repo.run("mv terraform_data.going --to-root ../c -C a").exits(3).says("may look for output.");
}

#[test]
fn a_renamed_output_is_followed_where_a_caller_holds_the_whole_module() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "once" {
  source = "./m"
}
module "switched" {
  source = "./m"
  count  = 1
}
locals {
  held = module.once
}
resource "terraform_data" "a" {
  input = [local.held.old, one(module.switched).old]
}
-- m/main.tf --
output "old" {
  value = "x"
}
"#,
    );
    repo.run("mv output.old output.new -C m").exits(0);
    repo.has("main.tf", "[local.held.new, one(module.switched).new]");
}

#[test]
fn an_emptied_tofu_file_goes_on_hiding_its_twin() {
    let repo = Repo::new(
        "-- a.tofu --\nresource \"terraform_data\" \"own\" {}\n-- a.tf --\nresource \"terraform_data\" \"other\" {}\n\
         -- main.tf --\nresource \"terraform_data\" \"stays\" {}\n",
    );
    repo.run("forget terraform_data.own --to tofu-1.11").exits(0);
    repo.lacks("a.tofu", "resource");
}

#[test]
fn a_key_stays_while_an_import_may_compute_it() {
    let repo = Repo::new(
        r#"
-- main.tf --
resource "terraform_data" "a" {
  for_each = toset(["x", "y"])
}
import {
  for_each = { x = "id" }
  to       = terraform_data.a[each.key]
  id       = each.value
}
"#,
    );
    repo.run(r#"mv 'terraform_data.a["x"]' 'terraform_data.a["z"]'"#)
        .exits(3)
        .says("may name a key that would be gone");
}

#[test]
fn a_folder_stays_while_a_command_or_a_template_names_a_file_in_it() {
    let command = "provisioner \"local-exec\" {\n    command = \"sh app/run.sh\"\n  }";
    for inside in [command, "input = templatefile(\"${path.module}/start.tftpl\", {})"] {
        let repo = Repo::new(&format!(
            "-- main.tf --\nmodule \"app\" {{\n  source = \"./app\"\n}}\nresource \"terraform_data\" \"a\" {{\n  {inside}\n}}\n\
             -- start.tftpl --\n${{file(\"app/run.sh\")}}\n-- app/run.sh --\ntrue\n-- app/main.tf --\nlocals {{}}\n"
        ));
        repo.run("mv ./app ./service").exits(3).says("the path app/run.sh cannot follow the folder");
    }
}

#[test]
fn one_random_value_does_not_become_one_for_each_instance() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "m" {
  source = "./m"
  token  = uuid()
}
-- m/main.tf --
variable "token" {}
resource "terraform_data" "a" {
  count = 2
  input = var.token
}
"#,
    );
    repo.run("inline module.m").exits(0);
    repo.has("main.tf", "input = local.");
}

#[test]
fn a_data_source_does_not_move_under_a_depends_on() {
    let repo = Repo::new(
        r#"
-- main.tf --
resource "terraform_data" "first" {}
data "terraform_remote_state" "s" {
  backend = "local"
}
module "m" {
  source     = "./m"
  depends_on = [terraform_data.first]
}
-- m/main.tf --
resource "terraform_data" "a" {}
"#,
    );
    let run = repo.run("mv data.terraform_remote_state.s module.m.data.terraform_remote_state.s");
    run.exits(3).says("would get a depends_on");
}

const TESTED: &str = r#"
-- main.tf --
variable "old" {
  default = "a"
}
resource "terraform_data" "a" {
  input = var.old
}
-- tests/setup/main.tf --
variable "old" {
  default = "b"
}
"#;

#[test]
fn a_variable_keeps_its_name_while_a_test_gives_it_to_two_modules() {
    let runs = "run \"setup\" {\n  module {\n    source = \"./tests/setup\"\n  }\n}\nrun \"all\" {}\n";
    let repo = Repo::new(&format!("{TESTED}-- tests/all.tftest.hcl --\nvariables {{\n  old = \"c\"\n}}\n{runs}"));
    repo.run("mv var.old var.new").exits(3).says("this test also gives var.old to tests/setup");
}

#[test]
fn a_variable_does_not_get_a_name_that_a_test_sets_already() {
    let repo =
        Repo::new(&format!("{TESTED}-- tests/all.tftest.hcl --\nvariables {{\n  new = \"c\"\n}}\nrun \"all\" {{}}\n"));
    repo.run("mv var.old var.new").exits(3).says("name-taken");
}

const CALLER: &str = r#"
-- main.tf --
resource "terraform_data" "key" {}
resource "terraform_data" "going" {
  input = terraform_data.key.id
}
output "o" {
  value = terraform_data.going.id
}
module "m" {
  source = "./m"
}
-- m/main.tf --
resource "terraform_data" "a" {}
"#;

#[test]
fn a_module_gains_no_variable_or_output_that_its_tests_would_lack() {
    let overridden = "override_module {\n  target  = module.m\n  outputs = {}\n}\nrun \"all\" {}\n";
    for (name, text, expected) in [
        ("m/tests/all.tftest.hcl", "run \"all\" {}\n", "this test would not set var."),
        ("tests/all.tftest.hcl", overridden, "this test would give null for the output"),
    ] {
        let repo = Repo::new(&format!("{CALLER}-- {name} --\n{text}"));
        repo.run("mv terraform_data.going module.m.terraform_data.going").exits(3).says(expected);
    }
}

#[test]
fn a_module_is_not_called_by_an_engine_that_lacks_its_functions() {
    let resource = "resource \"terraform_data\" \"a\" {}\n";
    let repo = Repo::new(&format!(
        "-- main.tf --\n{resource}-- m/main.tf --\n{resource}output \"o\" {{\n  value = issensitive(1)\n}}\n"
    ));
    let command = "extract terraform_data.a --into module.m --source ./m --to";
    repo.run(&format!("{command} 1.5")).exits(3).says("needs another release");
    repo.run(&format!("{command} 1.9")).exits(0);
}

#[test]
fn an_output_named_like_a_keyword_survives_an_inline() {
    let repo = Repo::new(
        "-- main.tf --\nmodule \"m\" {\n  source = \"./m\"\n}\noutput \"all\" {\n  value = module.m\n}\n\
         -- m/main.tf --\noutput \"for\" {\n  value = 1\n}\n",
    );
    repo.run("inline module.m").exits(0);
    repo.has("main.tf", "\"for\" = 1");
}
