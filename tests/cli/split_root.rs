//! `--split-root`.

use crate::repo::{Repo, project_path};

const CALLER: &str = "-- pair/main.tf --\nmodule \"node\" {\n  source = \"../node\"\n}\n";
const PROVIDER: &str = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n";

/// `node` has a provider, variables of its own and a caller. `rest` goes on in its main.tf.
fn node(rest: &str) -> Repo {
    Repo::new(&format!("{CALLER}-- node/terraform.tfvars --\n-- node/main.tf --\n{PROVIDER}{rest}"))
}

#[test]
fn variables_and_outputs_are_forwarded_with_what_they_say() {
    let repo = node(
        r#"
# Who may log in.
variable "admin" {
  type      = string
  default   = "root"
  sensitive = true

  validation {
    condition     = var.admin != ""
    error_message = "Empty."
  }

  validation {
    condition     = var.admin != local.banned
    error_message = "Banned."
  }
}

locals {
  banned = "guest"
}

output "admin" {
  description = "As given."
  value       = var.admin
  sensitive   = true
}
"#,
    );
    repo.blocked("", "root-and-module");
    repo.migrate("--split-root").says("Pipelines must now point at node/standalone");
    repo.has("node/standalone/variables.tf", "# Who may log in. variable \"admin\" { type = string default = \"root\"")
        .has("node/standalone/variables.tf", "Empty.")
        .lacks("node/standalone/variables.tf", "Banned.")
        .has("node/main.tf", "Banned.")
        .has("node/standalone/outputs.tf", "\"As given.\" value = module.node.admin sensitive = true")
        .has("node/standalone/main.tf", PROVIDER);
}

#[test]
fn the_states_of_all_workspaces_move_and_are_rebound() {
    let repo = Repo::copy_of("examples/quickstart");
    let state = std::fs::read(project_path("examples/quickstart/terraform.tfstate")).unwrap();
    repo.write("terraform.tfstate.d/blue/terraform.tfstate", state);
    repo.write("test/main.tf", "module \"all\" {\n  source = \"../\"\n}\n");
    repo.migrate("--split-root").hides("unchecked-rebind");
    for state in ["terraform.tfstate", "terraform.tfstate.d/blue/terraform.tfstate"] {
        assert!(!repo.path(state).exists());
        repo.lacks(&format!("standalone/{state}"), "module.cdn.provider");
    }
    repo.has("standalone/moved.tf", "from = module.cdn");
}

#[test]
fn blocks_with_the_same_settings_keep_their_own_names() {
    let repo = node("\nprovider \"aws\" {\n  alias  = \"twin\"\n  region = \"eu-west-1\"\n}\n");
    repo.migrate("--split-root");
    repo.has("node/standalone/main.tf", "aws = aws aws.twin = aws.twin");
}

#[test]
fn an_example_that_was_split_is_no_root_any_more() {
    let repo = Repo::new(&format!(
        "-- test/main.tf --\nmodule \"a\" {{\n  source = \"../examples/a\"\n}}\n-- examples/a/main.tf --\n{PROVIDER}"
    ));
    repo.migrate("--split-root");
    repo.run("providers").exits(0).says("examples/a/standalone:").hides("examples/a:");
}

#[test]
fn imports_move_and_a_state_outside_the_folder_stays() {
    let repo = node(
        r#"
terraform {
  backend "local" {
    path = "../states/node.tfstate"
  }
}

resource "aws_vpc" "main" {}

import {
  provider = aws
  to       = aws_vpc.main
  id       = "vpc-1"
}
"#,
    );
    repo.migrate("--split-root");
    repo.has("node/standalone/backend.tf", "\"../../states/node.tfstate\"")
        .has("node/standalone/imports.tf", "import { to = module.node.aws_vpc.main id = \"vpc-1\" }")
        .lacks("node/main.tf", "import");
}

#[test]
fn json_files_are_split_too() {
    let repo = node(
        r#"-- node/settings.tf.json --
{
  "terraform": {"backend": {"s3": {"key": "node"}}},
  "variable": {"zones": {"type": "list(string)", "default": ["${a}"]}}
}"#,
    );
    repo.migrate("--split-root");
    repo.has("node/standalone/backend.tf", "backend \"s3\" { key = \"node\" }")
        .has("node/standalone/variables.tf", "type = list(string) default = [\"$${a}\"]")
        .lacks("node/settings.tf.json", "s3");
}

#[test]
fn a_path_that_would_change_blocks() {
    for value in [
        "file(\"policy.json\")",
        "\"${path.root}/out\"",
        "\"./out\"",
        "\"${path.module}/out\"",
        "local.out",
        "data.archive_file.code.output_path",
    ] {
        let repo = node(&format!(
            "locals {{\n  out = \"${{path.module}}/out\"\n}}\ndata \"archive_file\" \"code\" {{\n  output_path = local.out\n}}\nresource \"aws_s3_object\" \"x\" {{\n  source = {value}\n}}"
        ));
        repo.blocked("--split-root", "cannot-split").says(value);
    }
    node("resource \"aws_s3_object\" \"x\" {\n  content = file(\"${path.module}/x\")\n}").migrate("--split-root");
}

#[test]
fn what_depends_on_the_folders_place_blocks() {
    let reader = "-- app/main.tf --\ndata \"terraform_remote_state\" \"node\" {\n  backend = \"local\"\n  config = {\n    path = \"${path.module}/../node/terraform.tfstate\"\n  }\n}";
    node(reader).blocked("--split-root", "cannot-split").says("app/main.tf:1");
    node(&reader.replace("../node", "../other")).migrate("--split-root");
    node("-- .gitignore --\n/node/terraform.tfvars").blocked("--split-root", "ignored-file");
    node("-- .gitignore --\n*.tfvars").migrate("--split-root");
    node("-- node/standalone/notes.txt --").blocked("--split-root", "cannot-split");
}

#[test]
fn an_unread_state_blocks_before_moved_blocks() {
    let repo = node("terraform {\n  backend \"s3\" {}\n}\nresource \"aws_vpc\" \"main\" {}");
    repo.blocked("--split-root --to 1.0", "cannot-split").says("state mv aws_vpc.main module.node.aws_vpc.main");
}

#[test]
fn no_split_happens_when_its_lift_is_refused() {
    let repo = Repo::new(
        r#"-- pair/main.tf --
module "node" {
  source   = "../node"
  for_each = toset(["a", "b"])
  region   = each.key
}
-- node/terraform.tfvars --
-- node/main.tf --
variable "region" {}

provider "aws" {
  region = var.region
}"#,
    );
    repo.blocked("--split-root", "per-instance");
    repo.migrate("--split-root --unroll");
}

#[test]
fn a_root_with_a_backend_and_keys_that_only_a_plan_knows_is_split() {
    let repo = node(
        "terraform {\n  backend \"s3\" {}\n}\nvariable \"names\" {}\nvariable \"zone\" {\n  default = \"a\"\n}\n\
         resource \"aws_vpc\" \"a\" {\n  tags = { zone = upper(var.zone) }\n}\n\
         resource \"aws_vpc\" \"b\" {\n  for_each = var.names\n  cidr_block = each.value\n}\n",
    );
    repo.write("pair/main.tf", "module \"node\" {\n  source = \"../node\"\n  names = {}\n}\n");
    repo.migrate("--split-root").says("Checked: all");
}

#[test]
fn a_file_that_is_read_from_the_module_and_a_data_source_do_not_stop_the_split() {
    let repo = node(
        "terraform {\n  backend \"s3\" {}\n}\ndata \"aws_region\" \"here\" {}\n\
         resource \"aws_instance\" \"a\" {\n  user_data = file(\"${path.module}/boot.sh\")\n  \
         tags = { folder = basename(abspath(path.module)), region = data.aws_region.here.name }\n}\n",
    );
    repo.migrate("--split-root").says("Checked: all");
}
