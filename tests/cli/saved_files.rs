//! Each kind of file that is read gives the same result as people and Windows really save it.

use std::collections::BTreeMap;

use crate::repo::Repo;

/// One file of each kind: configuration, JSON, values, settings, a backend, a lock, a test, data and Terragrunt's.
const FILES: &str = r#"
-- tfmigrate.toml --
# Für alle
moved_file = "history.tf"

[[deployment]]
root           = "app"
var_files      = ["envs/prod.tfvars"]
backend_config = ["envs/prod.s3.tfbackend"]
-- app/.terraform-version --
1.9.8
-- app/.terraform.lock.hcl --
provider "registry.terraform.io/hashicorp/aws" {
  version = "6.2.0"
}
-- app/main.tf --
terraform {
  backend "s3" {}
}

variable "name" {
  type = string
}

data "aws_region" "here" {}

locals {
  queues = yamldecode(file("${path.module}/queues.yaml"))
}

# Журнал
resource "aws_s3_bucket" "logs" {
  bucket = "${var.name}-${data.aws_region.here.name}"
}

resource "aws_sqs_queue" "all" {
  for_each = toset(local.queues.names)
  name     = each.key
}
-- app/queues.yaml --
names:
  - jobs
  - mail
-- app/outputs.tf.json --
{
  "output": {
    "arn": {
      "value": "${aws_s3_bucket.logs.arn}"
    }
  }
}
-- app/envs/prod.tfvars --
name = "prod"
-- app/envs/prod.s3.tfbackend --
bucket = "states"
key    = "prod"
-- app/names.auto.tfvars.json --
{
  "name": "any"
}
-- app/tests/main.tftest.hcl --
run "names" {
  variables {
    name = "test"
  }

  assert {
    condition     = var.name != ""
    error_message = "It has no name."
  }
}
-- module/main.tf --
variable "name" {
  type = string
}

resource "aws_s3_bucket" "data" {
  bucket = var.name
}
-- live/root.hcl --
remote_state {
  backend = "s3"
  config = {
    bucket = "states"
    key    = "${path_relative_to_include()}/state"
  }
}
-- live/data/terragrunt.hcl --
include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../module"
}

inputs = {
  name = "data"
}
-- live/terragrunt.stack.hcl --
unit "more" {
  source = "./data"
  path   = "more"
}
"#;

/// A command, the edit that comes before it as file, old and new text, and its exit code.
type Trial = (&'static str, Option<[&'static str; 3]>, i32);

const TRIALS: [Trial; 10] = [
    ("mv -C app aws_s3_bucket.logs aws_s3_bucket.audit", None, 0),
    ("mv -C app var.name var.stage", None, 0),
    ("mv -C module var.name var.bucket", None, 0),
    ("extract -C app aws_s3_bucket.logs --into module.logs", None, 0),
    ("upgrade app", None, 0),
    ("check", Some(["app/envs/prod.tfvars", "prod", "live"]), 3),
    ("check", Some(["app/envs/prod.s3.tfbackend", "prod", "live"]), 3),
    ("check --strict", Some(["app/queues.yaml", "mail", "post"]), 3),
    ("check", Some(["live/data/terragrunt.hcl", "\"data\"", "\"other\""]), 3),
    ("check", Some(["live/root.hcl", "/state", "/other"]), 3),
];

/// How a file with this name and text is saved.
type Way = fn(&str, &str) -> String;

const WAYS: [(&str, Way); 4] = [
    ("CRLF", |_, text| text.replace('\n', "\r\n")),
    // The engine refuses the mark in JSON.
    ("a byte-order mark", |name, text| if name.ends_with(".json") { text.into() } else { format!("\u{feff}{text}") }),
    ("tabs", |name, text| if name.ends_with(".yaml") { text.into() } else { text.replace("\n  ", "\n\t") }),
    ("no final newline", |_, text| text.trim_end().to_owned()),
];

/// The messages' ids and summaries, and each file without its spacing.
fn outcome((command, edit, code): Trial, way: Way) -> (Vec<String>, BTreeMap<String, String>) {
    let repo = Repo::new(FILES);
    for (name, text) in repo.files() {
        repo.write(&name, way(&name, &text));
    }
    if let Some([name, old, new]) = edit {
        repo.commit();
        repo.write(name, repo.read(name).replace(old, new));
    }
    let report: serde_json::Value =
        serde_json::from_str(&repo.run(&format!("{command} --format json")).exits(code).stdout).unwrap();
    let messages = report["diagnostics"].as_array().unwrap().iter().map(|it| format!("{} {}", it["id"], it["summary"]));
    let mut files = repo.files();
    for text in files.values_mut() {
        text.retain(|character| !character.is_whitespace() && character != '\u{feff}');
    }
    (messages.collect(), files)
}

#[test]
fn files_give_the_same_result_however_they_are_saved() {
    for trial in TRIALS {
        let clean = outcome(trial, |_, text| text.to_owned());
        for (name, way) in WAYS {
            assert_eq!(outcome(trial, way), clean, "{trial:?} with {name}");
        }
    }
}

#[test]
fn a_file_in_utf_16_is_never_passed_over() {
    for name in ["tfmigrate.toml", "app/main.tf", "app/envs/prod.tfvars", "app/tests/main.tftest.hcl"] {
        let repo = Repo::new(FILES);
        let units = format!("\u{feff}{}", repo.read(name)).encode_utf16().collect::<Vec<_>>();
        repo.write(name, units.iter().flat_map(|unit| unit.to_le_bytes()).collect::<Vec<_>>());
        let before = repo.files();
        let run = repo.run("mv -C app var.name var.stage").says(name.rsplit('/').next().unwrap());
        assert!(run.code != 0 && repo.files() == before, "{name}: {}", run.stdout);
    }
}
