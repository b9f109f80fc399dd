//! Refactorings of what Terragrunt deploys.

use crate::repo::Repo;

const DB: &str = r#"
-- modules/db/main.tf --
variable "size" {
  default = "small"
}

resource "terraform_data" "db" {
  input = var.size
}

output "endpoint" {
  value = "real"
}
-- live/root.hcl --
remote_state {
  backend = "local"
  config  = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
}"#;

fn unit(rest: &str) -> String {
    format!(
        "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\n\nterraform {{\n  source = \"${{get_repo_root()}}/modules/db\"\n}}\n{rest}"
    )
}

fn with_unit(rest: &str, more: &str) -> Repo {
    Repo::new(&format!("{DB}\n-- live/db/terragrunt.hcl --\n{}\n{more}", unit(rest)))
}

const RENAME: &str = "mv -C modules/db terraform_data.db terraform_data.main";
const RENAME_SIZE: &str = "mv -C modules/db var.size var.scale";
const RENAME_OUTPUT: &str = "mv -C modules/db output.endpoint output.address";

#[test]
fn an_output_is_followed_in_included_files_and_in_units_of_other_modules() {
    let repo = with_unit(
        "",
        r#"-- live/common.hcl --
dependency "db" {
  config_path  = "${get_terragrunt_dir()}/../db"
  mock_outputs = { endpoint = "mock" }
}
-- live/app/terragrunt.hcl --
include "common" {
  path = "../common.hcl"
}
terraform {
  source = "tfr:///acme/app/aws?version=1.0.0"
}
-- live/app/terragrunt.autoinclude.hcl --
inputs = {
  url = "https://${dependency.db.outputs["endpoint"]}"
}"#,
    );
    repo.run(RENAME_OUTPUT).exits(0);
    repo.has("live/common.hcl", "{ address = \"mock\" }");
    repo.has("live/app/terragrunt.autoinclude.hcl", "outputs[\"address\"]");
}

#[test]
fn a_reading_unit_that_generates_files_and_deploys_a_module_of_this_repository_follows() {
    let reader = r#"-- modules/app/main.tf --
variable "endpoint" {}
-- live/app/terragrunt.hcl --
terraform {
  source = "../../modules/app"
}
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = "provider \"null\" {}"
}
dependency "db" {
  config_path = "../db"
}
inputs = {
  endpoint = dependency.db.outputs.endpoint
}"#;
    let repo = with_unit("", reader);
    repo.run(RENAME_OUTPUT).exits(0);
    repo.has("live/app/terragrunt.hcl", "endpoint = dependency.db.outputs.address");
}

#[test]
fn a_unit_that_takes_all_outputs_blocks_their_rename() {
    let reader = "-- live/app/main.tf --\nvariable \"endpoint\" {}\n-- live/app/terragrunt.hcl --\n\
                  dependency \"db\" {\n  config_path = \"../db\"\n}\ninputs = dependency.db.outputs";
    with_unit("", reader).run(RENAME_OUTPUT).exits(3).says("a Terragrunt dependency may read output.endpoint");
}

#[test]
fn computed_inputs_block_only_the_variables_that_they_set() {
    let inputs =
        "locals {\n  env = read_terragrunt_config(\"../env.hcl\")\n}\ninputs = merge(local.env.locals, { other = 1 })";
    let repo = with_unit(inputs, "-- live/env.hcl --\nlocals {\n  size = \"large\"\n}");
    repo.run(RENAME_SIZE).exits(3).says("may set var.size");
    repo.write("live/env.hcl", "locals {\n  region = get_env(\"REGION\")\n}\n");
    repo.run(RENAME_SIZE).exits(0);
}

#[test]
fn what_extra_arguments_pass_follows_or_blocks() {
    let passing = |arguments: &str| {
        let unit = unit("")
            .replace("/modules/db\"\n", &format!("/modules/db\"\n  extra_arguments \"x\" {{\n    {arguments}\n  }}\n"));
        Repo::new(&format!("{DB}\n-- live/db/terragrunt.hcl --\n{unit}\n-- vars/deep/common.txt --\nsize = \"large\""))
    };
    let repo = passing("arguments = [\"-var-file=${get_repo_root()}/vars/deep/common.txt\"]");
    repo.run(RENAME_SIZE).exits(0);
    repo.has("vars/deep/common.txt", "scale =");
    for arguments in [
        "arguments = [\"-var\", \"size=x\"]",
        "env_vars = { TF_VAR_size = \"x\" }",
        "optional_var_files = [get_env(\"F\")]",
    ] {
        passing(arguments).run(RENAME_SIZE).exits(3).says("extra_arguments");
    }
    passing("arguments = [\"-lock-timeout=${get_env(\"T\")}\"]").run(RENAME_SIZE).exits(0);
}

#[test]
fn a_stack_deploys_its_units() {
    let stack = "-- live/prod/terragrunt.stack.hcl --\nunit \"db\" {\n  source = \"../db\"\n  path   = \"db\"\n\n  autoinclude {\n    inputs = {\n      size = \"large\"\n    }\n  }\n}";
    let repo = with_unit("", stack);
    repo.commit();
    repo.run(&format!("{RENAME} --in-state")).exits(3).says("live/prod/.terragrunt-stack/db/terraform.tfstate");
    repo.run(RENAME_SIZE).exits(0);
    repo.has("live/prod/terragrunt.stack.hcl", "scale = \"large\"");
}

#[test]
fn an_unknown_generated_file_blocks_only_what_it_bears_on() {
    let generate = |contents: &str| {
        format!("generate \"p\" {{\n  path = \"p.tf\"\n  if_exists = \"overwrite\"\n  contents = {contents}\n}}")
    };
    let repo = with_unit(&generate("run_cmd(\"providers\")"), "");
    repo.run(RENAME).exits(0);
    repo.run("mv -C modules/db terraform_data.main terraform_data.x").exits(0);
    let repo = with_unit(&generate("\"${run_cmd(\"providers\")} x = var.size\""), "");
    repo.run(RENAME_SIZE).exits(3).says("generates");
}

#[test]
fn a_unit_with_an_unknown_source_blocks_only_what_needs_its_state_or_its_inputs() {
    let other = "-- live/other/terragrunt.hcl --\ninclude \"gone\" {\n  path = \"../../submodule/root.hcl\"\n}";
    let repo = with_unit("", other);
    repo.run(&format!("{RENAME} --in-state")).exits(3).says("live/other");
    repo.run(RENAME_SIZE).exits(3).says("live/other");
    repo.run(RENAME).exits(0);
}

#[test]
fn a_unit_of_a_release_keeps_the_old_input_and_its_state() {
    let pinned = "-- live/old/terragrunt.hcl --\nterraform {\n  source = \"git::https://example.com/infra.git//modules/db?ref=v1\"\n}\ninputs = {\n  size = \"large\"\n}";
    let repo = with_unit("", pinned);
    repo.run(&format!("{RENAME} --in-state")).exits(3).says("live/old");
    repo.run(RENAME_SIZE).exits(0);
    repo.has("live/old/terragrunt.hcl", "scale = \"large\" size = \"large\"");
}

#[test]
fn a_new_module_must_be_in_what_terragrunt_copies() {
    let repo = with_unit("", "");
    let extract = "extract -C modules/db terraform_data.db --into module.x --source ../x";
    repo.run(extract).exits(3).says("copies only modules/db");
    repo.write("live/db/terragrunt.hcl", unit("").replace("/modules/db", "/modules//db"));
    repo.run(extract).exits(0);
}

#[test]
fn a_backend_that_the_environment_chooses_is_a_state_that_was_not_read() {
    let generate = |name: &str, test: &str, backend: &str| {
        format!(
            "generate \"{name}\" {{\n  disable = get_env(\"STAGE\", \"dev\") {test} \"dev\"\n  path = \"backend.tf\"\n  \
             if_exists = \"overwrite\"\n  contents = <<EOF\nterraform {{\n{backend}\n}}\nEOF\n}}\n"
        )
    };
    let local = generate("a", "!=", "backend \"local\" {\npath = \"${get_terragrunt_dir()}/terraform.tfstate\"\n}");
    let unit = local + &generate("b", "==", "backend \"s3\" {\nbucket = \"states\"\n}");
    let repo =
        Repo::new(&format!("-- main.tf --\nresource \"terraform_data\" \"a\" {{}}\n-- terragrunt.hcl --\n{unit}"));
    repo.run("mv terraform_data.a terraform_data.b --in-state").exits(3).says("unread-state");
}
