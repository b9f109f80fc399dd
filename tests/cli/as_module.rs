//! `--as-module`.

use crate::repo::Repo;

const MODULE: &str = r#"-- main.tf --
variable "region" {
  default = "eu-west-1"
}

locals {
  key = "hunter2-hunter2"
}

provider "aws" {
  region     = var.region
  secret_key = local.key
}

provider "aws" {
  alias = "peer"
}

resource "aws_vpc" "peer" {
  provider = aws.peer
}
"#;

#[test]
fn the_output_ends_with_what_callers_must_add() {
    let repo = Repo::new(MODULE);
    let run = repo.migrate("--as-module");
    let note = run.stdout.split_once("Upgrade note:").unwrap().1;
    assert!(note.contains("For var.region, write what your call passes"), "{note}");
    assert!(note.contains("region     = var.region\n  secret_key = \"****"), "{note}");
    assert!(note.contains("aws.peer = aws.peer\n") && note.ends_with("  }\n}\n"), "{note}");
    assert!(!note.contains("hunter2") && !run.stdout.contains("a caller)"), "{}", run.stdout);
    repo.lacks("main.tf", "provider \"aws\"").has("versions.tf", "configuration_aliases = [aws.peer]");
    assert_eq!(Vec::from_iter(repo.files().into_keys()), ["main.tf", "versions.tf"]);
    repo.run("plan --as-module").hides("Upgrade note");
}

#[test]
fn proxies_stay_before_configuration_aliases() {
    let repo = Repo::new(MODULE);
    repo.migrate("--as-module --to 0.13");
    repo.has("main.tf", "provider \"aws\" { alias = \"peer\" }").lacks("main.tf", "secret_key");
}

#[test]
fn examples_are_migrated_as_callers() {
    let repo = Repo::new(&format!("{MODULE}-- examples/a/main.tf --\nmodule \"a\" {{\n  source = \"../..\"\n}}"));
    repo.migrate("--as-module").says("Upgrade note");
    repo.has("examples/a/main.tf", "alias = \"eu_west_1\" region = \"eu-west-1\"")
        .has("examples/a/main.tf", "aws.peer = aws.peer");
}

#[test]
fn what_only_the_module_knows_becomes_an_output() {
    let repo = Repo::new(
        r#"-- eks/main.tf --
module "apps" {
  source = "./apps"
  config = "${path.module}/kubeconfig"
}
-- eks/apps/main.tf --
variable "config" {}

resource "aws_eks_cluster" "this" {}

provider "kubernetes" {
  host        = aws_eks_cluster.this.endpoint
  config_path = var.config
}"#,
    );
    repo.migrate("--as-module eks")
        .says("host        = module.eks.cluster_endpoint")
        .says("config_path = module.eks.config")
        .says("kubernetes.apps = kubernetes.eks");
}

#[test]
fn a_deployed_folder_is_no_published_module() {
    Repo::copy_of("examples/quickstart").run("apply --as-module").exits(1).says("has a state");
}
