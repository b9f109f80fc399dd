//! The proof must refuse wrong rewrites, whoever made them.

use std::collections::{BTreeMap, BTreeSet};

use crate::load;
use crate::model::RootId;
use crate::plan::Options;
use crate::proof::{Claim, prove};
use crate::source::Source;

const ROOT: &str = r#"
variable "region" {}
provider "aws" {
  region = "us-west-2"
}
module "m" {
  source = "./m"
  region = "eu-west-1"
  id     = "012"
  PASS
}
"#;

const DECLARATIONS: &str = r#"
variable "region" {}
variable "id" { type = number }
resource "aws_vpc" "a" { provider = aws.a }
resource "aws_vpc" "b" {}
"#;

const BLOCKS: &str = r#"
provider "aws" {
  alias  = "a"
  region = var.region
}
provider "aws" {
  region  = "us-east-1"
  profile = "p${var.id}"
}
"#;

const LIFTED: &str = r#"
provider "aws" {
  alias  = "a"
  region = "eu-west-1"
}
provider "aws" {
  alias   = "b"
  region  = "us-east-1"
  profile = "p${tonumber("012")}"
}
"#;

/// What the proof objects to in the right rewrite, once `from` is replaced by `to` in it.
fn objections(from: &str, to: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("m")).unwrap();
    std::fs::write(folder.path().join("main.tf"), ROOT.replace("PASS", "")).unwrap();
    std::fs::write(folder.path().join("m/main.tf"), format!("{DECLARATIONS}{BLOCKS}")).unwrap();
    let before = load::load(load::locate(folder.path()).unwrap(), &Options::default()).unwrap();

    let root = ROOT.replace("PASS", "providers = { aws.a = aws.a, aws = aws.b }") + LIFTED;
    let module = format!(
        "{DECLARATIONS}terraform {{\nrequired_providers {{\naws = {{ configuration_aliases = [aws.a] }}\n}}\n}}"
    );
    assert!(root.contains(from) || module.contains(from));
    let files = [("main.tf", root), ("m/main.tf", module)].map(|(name, text)| {
        let path = before.paths.dir.join(name);
        (path.clone(), Some(Source::new(path, text.replacen(from, to, 1))))
    });
    let after = before.with_files(&BTreeMap::from(files));
    let proof = prove(&before, &after, &BTreeSet::from([RootId(0)]), &Claim::default());
    proof.findings.into_iter().map(|finding| finding.summary).collect()
}

#[test]
fn the_right_rewrite_is_accepted() {
    assert_eq!(objections("", ""), [""; 0]);
}

#[test]
fn a_deleted_block_is_refused() {
    assert_eq!(objections(", aws = aws.b", ""), ["the settings of module.m.aws would change"]);
}

#[test]
fn swapped_aliases_are_refused() {
    assert_eq!(objections("aws.a = aws.a, aws = aws.b", "aws.a = aws.b, aws = aws.a").len(), 2);
}

#[test]
fn a_captured_variable_is_refused() {
    let moved_as_it_was = objections("\"a\"\n  region = \"eu-west-1\"", "\"a\"\n  region = var.region");
    assert_eq!(moved_as_it_was, ["the settings of module.m.aws.a would change"]);
}

#[test]
fn a_lost_conversion_is_refused() {
    assert_eq!(objections("${tonumber(\"012\")}", "012"), ["the settings of module.m.aws would change"]);
}

#[test]
fn a_change_to_the_roots_default_is_refused() {
    assert_eq!(objections("us-west-2", "us-west-1"), ["the settings of aws would change"]);
}

#[test]
fn a_lost_resource_is_refused() {
    assert!(objections("resource \"aws_vpc\" \"b\" {}", "")[0].ends_with("would no longer be declared"));
}

#[test]
fn what_the_engine_would_not_load_is_refused() {
    assert!(objections("configuration_aliases = [aws.a]", "")[0].contains("module.m.aws.a is passed and not declared"));
}
