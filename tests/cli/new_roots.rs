//! `--to-root` loses no object: backends, states that were not read, variables and paths.

use crate::repo::Repo;

const TWO: &str =
    "resource \"terraform_data\" \"db\" {}\n\nresource \"terraform_data\" \"api\" {\n  input = terraform_data.db.id\n}";
const MOVE: &str = "mv -C app terraform_data.db --to-root ../data";
const FILE: &str = "tfmigrate/001_move_db_to_data.hcl";

fn with_backend(backend: &str) -> Repo {
    Repo::new(&format!("-- app/backend.tf --\nterraform {{\n{backend}\n}}\n-- app/main.tf --\n{TWO}"))
}

fn gcs(prefix: &str) -> String {
    format!(
        "  backend \"gcs\" {{\n    bucket      = \"b\"\n    prefix      = \"{prefix}\"\n    credentials = \"key.json\"\n  }}"
    )
}

#[test]
fn a_new_root_gets_the_backend_of_its_source_at_a_place_of_its_own() {
    let repo = with_backend(&gcs("live/app"));
    repo.run(MOVE).exits(0).says("gcs:b/live/data");
    repo.has("data/backend.tf", "prefix = \"live/data\" credentials = \"../app/key.json\"");
    repo.has("app/main.tf", "prefix = \"live/data\" credentials = \"key.json\"");
    repo.has(FILE, "to_dir = \"data\"");
}

#[test]
fn objects_never_go_from_a_remote_state_to_a_local_one_unasked() {
    let repo = with_backend(&gcs("shop"));
    repo.run(MOVE).exits(3).says("backend \"gcs\"");
    repo.write("data/main.tf", "# Empty so far.\n");
    repo.run(MOVE).exits(3).says("data needs a backend");
    repo.write("data/main.tf", "terraform {\n  backend \"local\" {\n    path = \"x.tfstate\"\n  }\n}\n");
    repo.run(MOVE).exits(0);
}

#[test]
fn the_place_of_another_root_is_not_taken() {
    let repo = with_backend(&gcs("app"));
    repo.write("other/main.tf", format!("terraform {{\n{}\n}}\n", gcs("data/")));
    repo.run(MOVE).exits(3).says("is the state of another root");
}

#[test]
fn a_cloud_block_is_one_state_under_its_own_name() {
    let repo =
        with_backend("  cloud {\n    organization = \"acme\"\n    workspaces {\n      name = \"app-prod\"\n    }\n  }");
    repo.write("app/name.tf", "resource \"terraform_data\" \"named\" {\n  input = terraform.workspace\n}\n");
    repo.run("mv -C app terraform_data.named --to-root ../data").exits(3).says("terraform.workspace has another value");
    repo.run(MOVE).exits(0);
    repo.has("data/backend.tf", "name = \"data-prod\"").lacks("app/main.tf", "terraform.workspace");
    repo.has(FILE, "from_workspace = \"app-prod\"").has(FILE, "to_workspace = \"data-prod\"");
}

#[test]
fn a_state_that_is_not_here_gets_a_migration_file_and_undo_minds_that() {
    let repo = Repo::new(&format!("-- app/main.tf --\n{TWO}"));
    repo.commit();
    repo.run(MOVE).exits(0).says("pending-migration");
    repo.has(FILE, "mv terraform_data.db terraform_data.db");
    repo.commit();
    repo.run("undo").exits(3).says("has been committed");
    repo.run("undo --no-other-states").exits(0);
}

#[test]
fn two_required_variables_of_one_name_stay_apart() {
    let reading = |name: &str| {
        format!("variable \"size\" {{}}\n\nresource \"terraform_data\" \"{name}\" {{\n  input = var.size\n}}")
    };
    let archive = format!("-- app/main.tf --\n{}\n-- data/main.tf --\n{}", reading("db"), reading("lake"));
    let repo = Repo::new(&archive);
    repo.run(MOVE).exits(0);
    repo.has("data/main.tf", "input = var.app_size");
    let repo = Repo::new(&format!("{archive}\n-- app/prod.tfvars --\nsize = 1\n-- data/prod.tfvars --\nsize = 1"));
    repo.run(MOVE).exits(0);
    repo.lacks("data/main.tf", "app_size");
}

#[test]
fn a_script_that_a_block_names_is_still_found() {
    for block in [
        "provisioner \"local-exec\" {\n    when    = destroy\n    command = \"bash scripts/stop.sh --now\"\n  }",
        "input = \"${path.module}/scripts/stop.sh\"",
    ] {
        let repo = Repo::new(&format!(
            "-- app/scripts/stop.sh --\ntrue\n-- app/main.tf --\nresource \"terraform_data\" \"db\" {{\n  {block}\n}}"
        ));
        repo.run(MOVE).exits(3).says("blocked[relative-path]").says("data/scripts/stop.sh");
        repo.write("data/scripts/stop.sh", "false\n");
        repo.run(MOVE).exits(3);
        repo.write("data/scripts/stop.sh", "true\n");
        repo.run(MOVE).exits(0);
    }
}

#[test]
fn a_path_that_leads_to_the_same_place_and_a_mere_word_block_nothing() {
    let block = "resource \"terraform_data\" \"db\" {\n  input = [\"../shared/x.sh\", \"scripts\", \"10.0.0.0/8\", \"cd /srv && ./run\"]\n}";
    Repo::new(&format!("-- app/scripts/a --\na\n-- app/main.tf --\n{block}")).run(MOVE).exits(0);
}

const UNITS: &str = r#"
-- modules/app/main.tf --
variable "vpc_id" {}

resource "terraform_data" "db" {
  input = var.vpc_id
}

resource "terraform_data" "api" {
  input = terraform_data.db.id
}
-- modules/data/main.tf --
resource "terraform_data" "lake" {}
-- live/data/terragrunt.hcl --
terraform {
  source = "../../modules/data"
}
-- live/app/terragrunt.hcl --
terraform {
  source = "../../modules/app"
}

dependency "net" {
  config_path = "../net"
}

inputs = {
  vpc_id = dependency.net.outputs.id
}"#;

#[test]
fn between_units_values_go_through_dependencies() {
    let repo = Repo::new(UNITS);
    repo.run("mv -C live/app terraform_data.db --to-root ../data").exits(0);
    insta::assert_snapshot!(
        ["live/app/terragrunt.hcl", "live/data/terragrunt.hcl", "modules/app/main.tf"]
            .map(|it| repo.read(it))
            .join("\n---\n")
    );
    repo.has(FILE, "from_dir = \"live/app\"");
}

#[test]
fn a_module_that_other_units_deploy_too_blocks() {
    let repo = Repo::new(UNITS);
    repo.write("live/app2/terragrunt.hcl", repo.read("live/app/terragrunt.hcl"));
    repo.run("mv -C live/app terraform_data.db --to-root ../data").exits(3).says("live/app2");
}

#[test]
fn a_new_root_with_a_backend_keeps_the_default_provider_as_its_default() {
    let repo = Repo::new(
        "-- app/main.tf --\nterraform {\n  backend \"s3\" {\n    bucket = \"b\"\n    key    = \"app.tfstate\"\n  }\n}\n\n\
         provider \"aws\" {\n  region = \"eu-west-1\"\n}\n\nresource \"aws_sqs_queue\" \"a\" {}\n\nresource \"aws_sqs_queue\" \"b\" {}\n",
    );
    repo.commit();
    repo.run("mv -C app aws_sqs_queue.a --to-root ../data").exits(0);
    let moved: String =
        repo.files().into_iter().filter(|(name, _)| name.starts_with("data/")).map(|(_, text)| text).collect();
    assert!(moved.contains("eu-west-1") && !moved.contains("alias"), "{moved}");
}
