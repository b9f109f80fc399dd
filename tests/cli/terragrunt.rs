//! Terragrunt units: which folder each deploys, and what it generates there.

use crate::repo::Repo;

const MODULES: &str = r#"
-- modules/stack/main.tf --
module "app" {
  source = "../app"
}
-- modules/app/main.tf --
provider "aws" {
  sts_region = "eu-west-1"
}

resource "aws_vpc" "this" {}
"#;
const SOURCE: &str = "terraform {\n  source = \"../../modules//stack\"\n}\n";
const TAKEN: &str = "provider \"aws\" {\n  alias  = \"app\"\n  sts_region = \"eu-west-1\"\n}";
const FOREIGN: &str = "terraform {\n  required_providers {\n    aws = { source = \"acme/aws\" }\n  }\n}";

fn generate(path: &str, contents: &str) -> String {
    format!(
        "generate \"{path}\" {{\n  path = \"{path}\"\n  if_exists = \"overwrite\"\n  contents = <<EOT\n{contents}\nEOT\n}}\n"
    )
}

fn with_unit(unit: &str) -> Repo {
    let repo = Repo::new(MODULES);
    repo.write("live/prod/terragrunt.hcl", unit);
    repo
}

/// The generated `aws.app` has the module's very settings, and is still neither reused nor collided with.
#[track_caller]
fn avoids_the_generated_alias(repo: &Repo) {
    repo.migrate("");
    repo.has("modules/stack/main.tf", "providers = { aws = aws.app_2 }");
}

#[test]
fn every_way_to_write_a_local_source_finds_the_root() {
    for source in [
        "../../modules//stack",
        "../..//modules/stack/",
        "${get_repo_root()}/modules//stack",
        "${get_terragrunt_dir()}/../../modules//${local.name}",
        "${get_parent_terragrunt_dir()}/../modules//stack",
        "${path_relative_from_include()}/../modules//stack",
        "${get_path_to_repo_root()}//modules/stack",
        "${dirname(find_in_parent_folders(\"root.hcl\"))}/../modules//stack",
        "${find_in_parent_folders(\"modules\")}//stack",
        "${include.root.locals.base}//stack",
        "${read_terragrunt_config(\"../root.hcl\").locals.base}//stack",
        "git::https://example.com/infra.git//modules/stack?ref=${get_env(\"TAG\")}",
    ] {
        let repo = with_unit(&format!(
            "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n  expose = true\n}}\n\
             locals {{\n  name = \"stack\"\n}}\nterraform {{\n  source = \"{source}\"\n}}\n"
        ));
        repo.write(
            "live/root.hcl",
            format!("locals {{\n  base = \"${{get_repo_root()}}/modules\"\n}}\n{}", generate("p.tf", TAKEN)),
        );
        avoids_the_generated_alias(&repo);
    }
}

#[test]
fn every_way_to_generate_a_provider_takes_its_alias() {
    let attribute =
        |contents: &str| format!("generate = {{\n  p = {{\n    path = \"p.tf\"\n    contents = {contents}\n  }}\n}}\n");
    for unit in [
        generate("p.tf", TAKEN).replace('\n', "\r\n"),
        generate("p.tf", &TAKEN.replace("eu-west-1", "${get_env(\"REGION\")}")),
        generate("p.tf", &TAKEN.replace("}", "  allowed_account_ids = ${jsonencode(dependency.a.outputs.ids)}\n}")),
        generate("p.tf", &TAKEN.replace("}", "%{ if get_env(\"CI\") == \"\" }\n  profile = \"me\"\n%{ endif }\n}")),
        generate(
            "p.tf",
            &format!("%{{ for name in [\"a\", \"app\"] }}\n{}\n%{{ endfor }}", TAKEN.replace("app", "${name}")),
        ),
        generate("p.tf", &format!("%{{ if get_env(\"CI\") == \"\" }}\n{TAKEN}\n%{{ else }}\n{TAKEN}\n\n%{{ endif }}")),
        attribute("file(\"p.txt\")"),
        attribute("templatefile(\"p.tpl\", { name = \"app\" })"),
        "generate = read_terragrunt_config(\"common.hcl\").generate\n".into(),
    ] {
        let repo = with_unit(&format!("{SOURCE}{unit}"));
        repo.write("live/prod/p.txt", TAKEN);
        repo.write("live/prod/p.tpl", TAKEN.replace("app", "${name}"));
        repo.write("live/prod/common.hcl", generate("p.tf", TAKEN));
        avoids_the_generated_alias(&repo);
    }
    let repo = with_unit(SOURCE);
    repo.write("live/prod/extra.tf", TAKEN);
    avoids_the_generated_alias(&repo);
}

#[test]
fn an_alias_is_free_in_every_unit() {
    let repo = with_unit(&format!("{SOURCE}{}", generate("p.tf", TAKEN)));
    let other = format!("{}\n{}", TAKEN.replace("eu-west-1", "us-east-1"), TAKEN.replace("app", "app_2"));
    repo.write("live/dev/terragrunt.hcl", format!("{SOURCE}{}", generate("p.tf", &other)));
    repo.run("providers").says("aws.app at live/").hides("us-east-1");
    repo.migrate("").says("note[terragrunt-state]").says("live/dev and live/prod");
    repo.has("modules/stack/main.tf", "aws = aws.app_3");
}

#[test]
fn a_file_that_a_unit_overwrites_is_neither_reused_nor_written_to() {
    let repo =
        with_unit(&format!("{SOURCE}{}", generate("providers.tf", "provider \"aws\" {\n  region = \"us-east-1\"\n}")));
    repo.write("live/dev/terragrunt.hcl", SOURCE);
    let own = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n";
    repo.write("modules/stack/providers.tf", own);
    repo.migrate("");
    repo.has("modules/stack/main.tf", "alias = \"app\"");
    assert_eq!(repo.read("modules/stack/providers.tf"), own);
}

#[test]
fn generated_requirements_get_no_second_block() {
    let usual = FOREIGN.replace("acme", "hashicorp");
    let repo = with_unit(&format!("{SOURCE}{}", generate("versions.tf", &usual.replace("aws", "null"))));
    repo.write("modules/app/versions.tf", &usual);
    repo.migrate("");
    assert!(
        repo.files()
            .iter()
            .all(|(name, text)| !name.starts_with("modules/stack") || !text.contains("required_providers"))
    );
}

#[test]
fn a_source_that_one_unit_does_not_generate_blocks_with_the_entry_to_add() {
    let repo = with_unit(&format!("{SOURCE}{}", generate("versions.tf", FOREIGN)));
    repo.write("modules/app/versions.tf", FOREIGN);
    repo.write("live/dev/terragrunt.hcl", format!("{SOURCE}{}", generate("versions.tf", &FOREIGN.replace("aws", "x"))));
    repo.blocked("", "generated-file").says("Add `aws = { source = \"acme/aws\" }`").says("terragrunt.hcl:9");
    repo.write("live/dev/terragrunt.hcl", repo.read("live/prod/terragrunt.hcl"));
    repo.migrate("");
}

#[test]
fn a_unit_that_is_not_understood_blocks_what_it_could_deploy() {
    let doubling: String = (0..80).map(|n| format!("  a{} = \"${{local.a{n}}}${{local.a{n}}}\"\n", n + 1)).collect();
    for unit in [
        "terraform {".into(),
        "terraform {\n  source = \"${get_env(\"BASE\")}//stack\"\n}".into(),
        "locals {\n  a = local.a\n}\nterraform {\n  source = local.a\n}".into(),
        format!("locals {{\n  a0 = \"x\"\n{doubling}}}\nterraform {{\n  source = local.a80\n}}"),
        "terraform {\n  source = read_terragrunt_config(\"terragrunt.hcl\").terraform.source\n}".into(),
        format!("{SOURCE}include {{\n  path = \"absent.hcl\"\n}}"),
        format!("{SOURCE}{}", generate("p.tf", "${run_cmd(\"providers\")}")),
        format!("{SOURCE}{}", generate("p.tf", &TAKEN.replace("app", "${get_env(\"A\")}"))),
        format!("{SOURCE}{}", generate("p.tf", "module \"b\" {\n  source = \"../app\"\n}")),
        format!("{SOURCE}{}", generate("../app/p.tf", TAKEN)),
    ] {
        with_unit(&unit).blocked("", "terragrunt-unit").says("live/prod/terragrunt.hcl");
    }
    with_unit("terraform {\n  source = \"${get_env(\"BASE\")}//other\"\n}").migrate("");
    with_unit("terraform {").migrate("--exclude live/prod");
}

#[test]
fn a_units_folder_can_be_named_unless_another_unit_shares_its_source() {
    with_unit(SOURCE).migrate("live/prod");
    let repo = with_unit(SOURCE);
    repo.write("live/dev/terragrunt.hcl", SOURCE);
    repo.blocked("live/prod", "outside-caller").says("also deployed by live/dev");
    repo.blocked("--exclude dev", "outside-caller");
    repo.migrate("modules/stack");
}

#[test]
fn a_module_that_a_unit_deploys_is_also_a_root() {
    with_unit(&SOURCE.replace("stack", "app"))
        .blocked("", "root-and-module")
        .says("the Terragrunt unit live/prod deploys it");
}

#[test]
fn a_units_local_state_is_rebound() {
    let repo = Repo::copy_of("examples/quickstart");
    std::fs::create_dir(repo.path("prod")).unwrap();
    std::fs::rename(repo.path("terraform.tfstate"), repo.path("prod/state.json")).unwrap();
    let state =
        "remote_state {\n  backend = \"local\"\n  config = { path = \"${get_terragrunt_dir()}/state.json\" }\n}";
    repo.write("prod/terragrunt.hcl", format!("terraform {{\n  source = \"..\"\n}}\n{state}"));
    repo.migrate("").hides("terragrunt-state");
    repo.lacks("prod/state.json", "module.cdn.provider");
}
