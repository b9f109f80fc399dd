//! `remote-state`, and provider sources across 0.13.

use crate::repo::{Repo, project_path};

fn reader(settings: &str, value: &str) -> Repo {
    Repo::new(&format!(
        "-- main.tf --\ndata \"terraform_remote_state\" \"net\" {{\n  backend = \"local\"\n  {settings}\n}}\n\
         -- outputs.tf --\noutput \"x\" {{\n  value = {value}\n}}"
    ))
}

#[test]
fn config_takes_the_targets_form() {
    for (target, old, new) in [
        ("0.11", "config = \"${var.c}\"", "config = [\"${var.c}\"]"),
        ("0.12", "config = [\n\"${var.c}\",\n]", "config = \"${var.c}\" }"),
        ("0.12", "config = [ # why\nvar.c,\n]", "config = ( # why var.c )"),
        ("1.15", "config {\nworkspaces {\nname = \"a\"\n}\n}", "config = { workspaces = { name"),
        ("tofu-1.11", "environment = \"a\"", "workspace = \"a\""),
    ] {
        let repo = reader(old, "1");
        repo.migrate(&format!("--to {target}"));
        repo.has("main.tf", new);
    }
}

#[test]
fn outputs_are_found_past_indexes_and_splats() {
    for (settings, old, new) in [
        ("", ".vpc[0]", ".outputs.vpc[0]"),
        ("", ".outputs_dir", ".outputs.outputs_dir"),
        ("", "[\"vpc\"]", ".outputs[\"vpc\"]"),
        ("count = 2", ".*.vpc", ".*.outputs.vpc"),
        ("count = 2", ".1.vpc", ".1.outputs.vpc"),
        ("count = 1", ".vpc", "[0].outputs.vpc"),
        ("for_each = var.all", ".blue.vpc", ".blue.outputs.vpc"),
    ] {
        let repo = reader(settings, &format!("data.terraform_remote_state.net{old}"));
        repo.migrate("--to 1.15");
        repo.has("outputs.tf", &format!("net{new} }}"));
    }
}

#[test]
fn what_is_no_output_stays() {
    for (settings, steps) in [("", ".workspace"), ("", ".outputs.a"), ("for_each = var.all", ".blue.outputs"), ("", "")]
    {
        reader(settings, &format!("data.terraform_remote_state.net{steps}")).run("plan --detailed-exitcode").exits(0);
    }
}

#[test]
fn json_files_are_rewritten_too() {
    let repo = Repo::new(
        r#"-- main.tf.json --
{"data": {"terraform_remote_state": {"net": {"backend": "local", "config": [{"path": "a"}]}}},
 "output": {"x": {"value": "${list(data.terraform_remote_state.net.vpc)}"}}}"#,
    );
    repo.migrate("--to 1.15");
    repo.has("main.tf.json", r#""config": {"path": "a"}}"#);
    repo.has("main.tf.json", "${tolist([data.terraform_remote_state.net.outputs.vpc])}");
}

#[test]
fn removed_functions_are_replaced_only_where_the_target_lacks_them() {
    for (old, new) in [
        ("map()", "tomap({})"),
        ("map(var.k, list(map(\"a\", 1)))", "tomap({ (var.k) = tolist([tomap({ \"a\" = 1 })]) })"),
        ("map(\n\"a\",\n1\n, \"b\", 2 +\n3,\n)", "tomap({ \"a\" = 1 \"b\" = (2 + 3), })"),
        ("map(\"a\", # why\n1)", "tomap({ \"a\" = ( # why 1) })"),
        ("list(var.all...)", "tolist(var.all)"),
    ] {
        let repo = Repo::new(&format!(
            "-- main.tf --\nvariable \"k\" {{\n  type = map(string)\n}}\nlocals {{\n  x = {old}\n}}"
        ));
        repo.run("plan --detailed-exitcode --to 0.13").exits(0);
        repo.migrate("--to 1.15");
        repo.has("main.tf", new).has("main.tf", "type = map(string)");
    }
}

#[test]
fn a_lifted_block_is_upgraded_with_the_rest() {
    let repo = Repo::new(
        r#"-- main.tf --
module "app" {
  source = "./app"
}
-- app/main.tf --
provider "aws" {
  allowed_account_ids = "${list("1")}"
}"#,
    );
    repo.migrate("--to 1.15");
    repo.has("main.tf", "tolist([\"1\"])");
}

/// A state of Terraform 0.12's, as if its provider were someone else's.
fn with_acme(files: &str) -> Repo {
    let repo = Repo::new(files);
    let state = std::fs::read_to_string(project_path("testdata/states/terraform-0.12.tfstate")).unwrap();
    repo.write("terraform.tfstate", state.replace("provider.null", "provider.acme").replace("null_", "acme_"));
    repo
}

const ACME: &str = r#"-- main.tf --
module "app" {
  source = "./app"
}
-- app/main.tf --
provider "acme" {
  alias = "own"
}

resource "acme_thing" "this" {
  provider = "acme.own"
}
"#;

#[test]
fn an_unknown_source_blocks_the_files_and_the_state() {
    with_acme(ACME).blocked("--to 1.15", "unknown-provider-source").says("app/main.tf");
}

#[test]
fn a_source_comes_from_another_module_or_the_lock_file() {
    for known in [
        "-- versions.tf --\nterraform {\n  required_providers {\n    acme = { source = \"corp/acme\" }\n  }\n}",
        "-- .terraform.lock.hcl --\nprovider \"registry.terraform.io/corp/acme\" {}",
    ] {
        let repo = with_acme(&format!("{ACME}{known}"));
        repo.migrate("--to 1.15");
        assert!(repo.files().iter().any(|(name, text)| name.starts_with("app/") && text.contains("corp/acme")));
        assert!(repo.files().values().all(|text| !text.contains("hashicorp")));
        repo.has("terraform.tfstate", "registry.terraform.io/corp/acme").lacks("terraform.tfstate", "provider.acme");
    }
}

#[test]
fn a_provider_that_only_the_state_names_needs_a_source_too() {
    let repo = with_acme("-- main.tf --\nlocals {}");
    repo.blocked("--to 1.15", "unknown-provider-source").says("which the state names");
}

#[test]
fn a_root_on_0_11_is_told_where_to_stop() {
    let repo = Repo::new(
        "-- main.tf --\nlocals {\n  a = \"${var.x}\",\n  b = 1\n}\nresource \"a_b\" \"c\" {\n  provider = \"a\"\n}",
    );
    repo.blocked("--to 1.15", "upgrade-stop").says("1. With Terraform 0.12").says("apply --to 1.15");
}

#[test]
fn required_version_is_read_as_the_engine_reads_it() {
    let pin = |version: &str| format!("terraform {{\n  required_version = \"{version}\"\n}}");
    let repo = Repo::new(&format!("-- main.tf --\n{}\n-- override.tf --\n{}", pin("~> 0.12.0"), pin("~> 1.3.0")));
    repo.run("plan").says("Terraform 1.3 (from required_version)");
    repo.run("plan --to 1.5").says("required_version excludes Terraform 1.5").says("override.tf:2");
    Repo::new(&format!("-- main.tf --\n{}", pin(">= 1.40"))).run("plan").says("Terraform 1.40");
}

#[test]
fn opentofu_stays_opentofu_and_reads_its_files_from_1_8() {
    let repo = Repo::new(
        "-- .opentofu-version --\n1.6.2\n-- old.tf --\nremoved {\n  from = a_b.c\n}\n-- main.tofu --\nlocals {",
    );
    repo.run("plan --detailed-exitcode").exits(0).says("OpenTofu 1.7");
    repo.run("plan --detailed-exitcode --to tofu-1.8").exits(3).says("main.tofu");
}

#[test]
fn a_source_on_opentofus_registry_is_lifted() {
    let source =
        "terraform {\n  required_providers {\n    aws = { source = \"registry.opentofu.org/hashicorp/aws\" }\n  }\n}";
    let call = "module \"m\" {\n  source = \"./m\"\n}";
    let repo = Repo::new(&format!(
        "-- main.tf --\n{call}\n-- m/main.tf --\n{source}\nprovider \"aws\" {{\n  region = \"x\"\n}}"
    ));
    repo.migrate("").says("OpenTofu");
}

#[test]
fn a_module_gets_the_source_that_only_its_root_has() {
    let root = "terraform {\n  required_providers {\n    widget = { source = \"acme/widget\" }\n  }\n}\nmodule \"m\" {\n  source = \"./m\"\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{root}\n-- m/main.tf --\nresource \"widget_a\" \"b\" {{}}"));
    repo.write(".terraform.lock.hcl", "provider \"registry.terraform.io/hashicorp/widget\" {}\n");
    repo.run("plan --detailed-exitcode").exits(0);
    repo.write(".terraform.lock.hcl", "");
    repo.migrate("").says("Declare widget as acme/widget in m");
}

/// A root with nothing left in its files but `text`, and a state of Terraform 0.12's.
fn left_on_0_12(text: &str) -> Repo {
    let repo = Repo::new(&format!("-- main.tf --\n{text}"));
    let state = std::fs::read_to_string(project_path("testdata/states/terraform-0.12.tfstate")).unwrap();
    repo.write("terraform.tfstate", state.replace("module.app.provider.", "provider."));
    repo
}

#[test]
fn a_state_that_required_version_has_left_behind_names_the_upgrade() {
    let repo = left_on_0_12("terraform {\n  required_version = \"~> 1.5.0\"\n}");
    repo.run("plan").says("warning[older-state]").says("`tfmigrate apply --to 1.5`").hides("Nothing to do");
}

#[test]
fn a_provider_address_may_have_spaces() {
    let repo = left_on_0_12("locals {}");
    repo.write("terraform.tfstate", repo.read("terraform.tfstate").replace("provider.null", "provider. null"));
    repo.run("plan").exits(0).says("Read 1 state").hides("unreadable-state");
}

#[test]
fn a_version_file_is_read_in_each_form_and_for_any_release() {
    for (name, text, target) in [
        ("mise.toml", "[tools]\nterraform = { version = \"1.4.7\" }", "Terraform 1.4"),
        ("mise.toml", "[tools.opentofu]\nversion = \"1.9\"", "OpenTofu 1.9"),
        (".tool-versions", "nodejs 22\r\nterraform 1.3.9 # pinned\r", "Terraform 1.3"),
        (".terraform-version", "\u{feff}v1.40.1", "Terraform 1.40"),
    ] {
        let repo = Repo::new(&format!("-- main.tf --\nlocals {{}}\n-- {name} --\n{text}"));
        repo.run("plan").says(&format!("{target} (from {name})"));
    }
}

#[test]
fn many_roots_get_one_message_for_one_cause() {
    let repo = with_acme(ACME);
    for root in ["a", "b"] {
        repo.write(&format!("{root}/main.tf"), repo.read("main.tf").replace("./app", "../app"));
        repo.write(&format!("{root}/terraform.tfstate"), repo.read("terraform.tfstate"));
    }
    let run = repo.blocked("--to 1.15", "unknown-provider-source").says("to required_providers in app");
    assert_eq!(run.stdout.matches("blocked[").count(), 1);
    assert_eq!(run.stdout.matches("warning[newer-target]").count(), 1);
    repo.write(
        "app/versions.tf",
        "terraform {\n  required_providers {\n    acme = { source = \"corp/acme\" }\n  }\n}\n",
    );
    repo.migrate("--to 1.15");
}

#[test]
fn a_required_version_that_an_upgrade_outgrows_gets_one_message() {
    let repo = Repo::new(
        "-- .terraform-version --\n0.12.31\n\
         -- main.tf --\nterraform {\n  required_version = \"< 0.13\"\n}\nmodule \"m\" {\n  source = \"./m\"\n}\n\
         -- m/main.tf --\nprovider \"aws\" {\n  region = \"a\"\n}\nresource \"aws_vpc\" \"a\" {}",
    );
    repo.run("plan --to 1.15").says("required_version excludes").hides("required_version admits");
}
