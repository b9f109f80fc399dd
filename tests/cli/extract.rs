//! `extract`, on shapes that real repositories have.

use crate::repo::Repo;

#[test]
fn a_local_that_is_passed_in_gets_the_type_that_it_surely_has() {
    let repo = Repo::new(
        r#"
-- main.tf --
variable "id" {}
locals {
  name   = "${var.id}-db"
  create = var.id == null
  other  = var.id
}
resource "terraform_data" "db" { input = [local.name, local.create, local.other] }
output "all" { value = [local.name, local.create, local.other] }
"#,
    );
    repo.run("extract terraform_data.db --into module.db").exits(0);
    repo.has(
        "modules/db/variables.tf",
        r#"variable "name" { type = string } variable "create" { type = bool } variable "other" {}"#,
    );
}

#[cfg(unix)]
#[test]
fn a_reader_in_a_linked_file_is_named_as_the_obstacle() {
    let block = "resource \"terraform_data\" \"db\" {}";
    let output = "output \"id\" { value = terraform_data.db.id }";
    let repo = Repo::new(&format!("-- a/main.tf --\n{block}\n-- b/main.tf --\n{block}\n-- b/outputs.tf --\n{output}"));
    std::os::unix::fs::symlink("../b/outputs.tf", repo.path("a/outputs.tf")).unwrap();
    let run = repo.run("extract terraform_data.db --into module.db -C a").exits(3);
    run.says("a file that other folders link to reads terraform_data.db");
}

#[test]
fn path_root_stands_in_only_where_the_folder_is_surely_deployed() {
    let main = "-- main.tf --\nresource \"terraform_data\" \"db\" { input = file(\"${path.module}/a\") }";
    for (evidence, path) in [("", "var.base_path"), ("\n-- terraform.tfvars --", "path.root")] {
        let repo = Repo::new(&format!("{main}{evidence}"));
        repo.run("extract terraform_data.db --into module.db").exits(0);
        repo.has("modules/db/main.tf", path);
    }
}

#[test]
fn a_call_that_already_lacks_an_argument_is_no_obstacle() {
    let repo = Repo::new("-- main.tf --\nmodule \"m\" { source = \"./m\" }\n-- m/main.tf --\nvariable \"a\" {}");
    repo.run("mv var.a var.b -C m").exits(0);
    repo.run("extract module.m --into module.outer").exits(0);
    repo.has("m/main.tf", "variable \"b\" {}");
}

#[test]
fn on_0_11_outputs_are_quoted_and_variables_have_their_types() {
    let main = r#"
-- main.tf --
resource "a_b" "first" { count = 2 }
resource "a_b" "moving" {
  count = 2
  ids   = "${a_b.first.*.id}"
  one   = "${a_b.first.0.id}"
}
resource "a_b" "reader" { id = "${a_b.moving.0.id}" }
resource "a_b" "tagged" { tags = "${a_b.reader.tags}" }
"#;
    let repo = Repo::new(main);
    repo.run("extract a_b.moving --into module.m").exits(0);
    repo.has("modules/m/outputs.tf", r#"value = "${a_b.moving.0.id}""#);
    repo.has("modules/m/variables.tf", r#"variable "first_b_ids" { type = "list" }"#);
    repo.has("modules/m/main.tf", r#""${var.first_b_ids[0]}""#);
    repo.run("extract a_b.tagged --into module.n").exits(3).says("a_b.reader.tags cannot be passed");
}

#[test]
fn on_0_11_a_string_needs_no_type_so_newer_engines_still_read_it() {
    let repo = Repo::new(
        r#"
-- main.tf --
variable "name" {}
resource "a_b" "moving" { name = "${var.name}" }
"#,
    );
    repo.run("extract a_b.moving --into module.m").exits(0).says("Terraform 0.11");
    repo.has("modules/m/variables.tf", r#"variable "name" {}"#);
}

#[test]
fn a_guarded_output_of_an_optional_call_crosses() {
    let repo = Repo::new(
        r#"
-- main.tf --
variable "on" {}
module "m" {
  source = "./m"
  count  = var.on ? 1 : 0
}
output "all" { value = var.on ? module.m[0].all : {} }
-- m/main.tf --
resource "a_b" "c" {}
output "all" { value = a_b.c.all }
"#,
    );
    repo.run("extract module.m --into module.outer").exits(0);
    repo.has("modules/outer/outputs.tf", "module.m[*].all");
}

#[test]
fn an_old_engine_is_not_made_to_convert_optional_attributes_twice() {
    let kind = "list(object({ tags = optional(list(string), []) }))";
    let extracted = |engine: &str| {
        let repo = Repo::new(&format!(
            "-- main.tf --\nresource \"terraform_data\" \"a\" {{}}\nmodule \"m\" {{\n  source = \"./m\"\n  v = terraform_data.a.output\n}}\n\
             -- m/main.tf --\nvariable \"v\" {{ type = {kind} }}\nresource \"terraform_data\" \"b\" {{ input = var.v }}"
        ));
        repo.run(&format!("extract -C m terraform_data.b --into module.part --to {engine}")).exits(0);
        repo
    };
    extracted("1.15").has("m/modules/part/variables.tf", kind);
    extracted("1.5").has("m/modules/part/variables.tf", "variable \"v\" {}");
}
