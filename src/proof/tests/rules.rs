//! One module that breaks each rule. The engine's part needs the lab:
//!
//! ```text
//! e2e/loopback cargo test --offline --lib rules -- --ignored
//! ```

use std::fs;

use crate::eval::tests::engine;
use crate::load;
use crate::plan::Options;
use crate::proof::rules::RULES;

/// Breaks no rule, though it comes close to each.
const SOUND: &str = r#"
variable "v" {
  default = "a"
  validation {
    condition     = var.v != ""
    error_message = "x"
  }
}
locals { template = "a" }
resource "terraform_data" "a" {
  count = 1
  input = [count.index, templatestring(local.template, {})]
  provisioner "local-exec" {
    when    = destroy
    command = "${self.id}${count.index}"
  }
}
check "c" {
  data "terraform_remote_state" "s" { backend = "local" }
  assert {
    condition     = data.terraform_remote_state.s.backend != ""
    error_message = "x"
  }
}
module "m" {
  source     = "./m"
  depends_on = [terraform_data.a[0]]
}
"#;

/// In the order of the rules. A `;` is a line break.
const BROKEN: [&str; 16] = [
    r#"output "o" {; value = 1; precondition {; condition = 1 > 0; error_message = "x"; }; }"#,
    r#"variable "w" {; validation {; condition = var.v != ""; error_message = "x"; }; }"#,
    r#"resource "terraform_data" "b" {; count = 1; for_each = {}; }"#,
    r#"resource "terraform_data" "b" { input = each.key }"#,
    r#"check "d" {; data "terraform_remote_state" "t" {; count = 1; backend = "local"; }
       assert {; condition = var.v != ""; error_message = "x"; }; }"#,
    r#"output "o" { value = data.terraform_remote_state.s.backend }"#,
    r#"import {; provider = terraform; to = module.m.terraform_data.a; id = "x"; }"#,
    r#"variable "source" {}"#,
    r#"variable "w" { default = upper("a") }"#,
    r#"variable "w" {; default = null; nullable = false; }"#,
    r#"output "o" {; value = 1; sensitive = var.v == ""; }"#,
    r#"module "n" { source = terraform_data.a[0].id }"#,
    r#"resource "terraform_data" "b" { depends_on = [terraform_data.a[*]] }"#,
    r#"resource "terraform_data" "b" {; lifecycle { replace_triggered_by = [terraform_data.a[var.v]] }; }"#,
    r#"resource "terraform_data" "b" {; provisioner "local-exec" {; when = destroy; command = var.v; }; }"#,
    r#"output "o" { value = templatestring("a", {}) }"#,
];

fn root(more: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("m")).unwrap();
    fs::write(folder.path().join("m/main.tf"), "resource \"terraform_data\" \"a\" {}\n").unwrap();
    fs::write(folder.path().join("main.tf"), format!("{SOUND}{}\n", more.replace(';', "\n"))).unwrap();
    folder
}

fn faults(more: &str) -> Vec<&'static str> {
    let folder = root(more);
    let project = load::load(load::locate(folder.path()).unwrap(), &Options::default()).unwrap();
    let top = project.tops().find(|top| top.module().variables.contains_key("v")).unwrap();
    let blocks: Vec<_> = top.module().files().flat_map(|file| &file.document().body.blocks).collect();
    let broken = RULES.iter().filter(|rule| blocks.iter().any(|block| (rule.find)(top, block).is_some()));
    broken.map(|rule| rule.fault).collect()
}

#[test]
fn each_rule_finds_its_own_fault_and_no_other() {
    assert_eq!(faults(""), [""; 0]);
    assert_eq!(RULES.len(), BROKEN.len());
    for (rule, text) in RULES.iter().zip(BROKEN) {
        assert_eq!(faults(text), [rule.fault]);
    }
}

#[test]
#[ignore = "needs the lab"]
fn the_engine_refuses_what_each_rule_does() {
    let is_valid = |more| {
        let folder = root(more);
        ["init", "validate"].iter().all(|step| engine(folder.path()).arg(step).output().unwrap().status.success())
    };
    assert!(is_valid(""));
    for (rule, text) in RULES.iter().zip(BROKEN) {
        assert!(!is_valid(text), "the engine accepts that {}", rule.fault);
    }
}
