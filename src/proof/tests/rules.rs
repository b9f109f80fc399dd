//! One module that breaks each rule. The engine's part needs the lab:
//!
//! ```text
//! e2e/loopback cargo test --offline --lib rules -- --ignored
//! ```

use std::fs;

use crate::addr::{Flavor, Target};
use crate::eval::tests::engine_named;
use crate::load;
use crate::plan::Options;
use crate::proof::rules::{RULES, Rule};
use crate::proof::{first_call, releases};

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
const BROKEN: [&str; 23] = [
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
    r#"variable "w" {; type = list(number); default = ["a"]; }"#,
    r#"output "o" { value = provider::terraform::encode_expr(1) }"#,
    r#"resource "terraform_data" "b" {; lifecycle {; action_trigger {; events = [after_create]; actions = [var.v]; }; }; }"#,
    r#"output "o" { value = action.a_b.c }"#,
    r#"import {; to = terraform_data.a[0]; id = "x"; }; import {; to = terraform_data.a[0]; id = "y"; }"#,
    r#"terraform {; required_providers {}; required_providers {}; }"#,
    r#"variable "w" { type = set(string) }; resource "terraform_data" "b" {; count = 0; input = var.w[0]; }"#,
];

/// For the rules of `first_call`, in their order. These go into the module `m`, and after a `|` into its override file.
const BROKEN_MODULES: [&str; 15] = [
    r#"resource "terraform_data" "1st" {}"#,
    r#"variable "w" {; type = "string"; default = "a"; }"#,
    r#"variable "w" {; const = true; sensitive = true; default = "a"; }"#,
    r#"output "o" {}"#,
    r#"check "c" {}"#,
    r#"resource "terraform_data" "b" {; lifecycle {}; lifecycle {}; }"#,
    r#"data "terraform_remote_state" "s" {; backend = "local"; lifecycle { prevent_destroy = true }; }"#,
    r#"resource "terraform_data" "b" {; provisioner "local-exec" {; when = later; command = "true"; }; }"#,
    r#"module "n" {; source = "../n"; version = "1.0.0"; }"#,
    r#"import {; to = terraform_data.a; id = "x"; }"#,
    r#"| resource "terraform_data" "b" {}"#,
    r#"locals { a = uppper("a") }"#,
    r#"locals { a = urldecode("a") }"#,
    r#"resource "terraform_data" "b" {; count = 0; inputs = 1; }"#,
    r#"data "terraform_remote_state" "s" { count = 0 }"#,
];

/// One way to break a rule: more text for the root, or for its module.
#[derive(Clone, Copy, Default)]
struct Breach {
    in_root: &'static str,
    in_module: &'static str,
}

fn breaches() -> Vec<(&'static Rule, Breach)> {
    assert_eq!((RULES.len(), first_call::RULES.len()), (BROKEN.len(), BROKEN_MODULES.len()));
    let in_root = BROKEN.map(|in_root| Breach { in_root, in_module: "" });
    let in_module = BROKEN_MODULES.map(|in_module| Breach { in_root: "", in_module });
    RULES.iter().chain(first_call::RULES).zip(in_root.into_iter().chain(in_module)).collect()
}

fn root(breach: Breach) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let (in_module, in_override) = breach.in_module.split_once('|').unwrap_or((breach.in_module, ""));
    let files = [
        ("main.tf", format!("{SOUND}{}", breach.in_root)),
        ("m/main.tf", format!("resource \"terraform_data\" \"a\" {{}};{in_module}")),
        ("m/override.tf", in_override.to_owned()),
        ("n/main.tf", String::new()),
    ];
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace(';', "\n") + "\n").unwrap();
    }
    folder
}

fn faults(breach: Breach) -> Vec<&'static str> {
    let folder = root(breach);
    let project = load::load(load::locate(folder.path()).unwrap(), &Options::default()).unwrap();
    let top = project.tops().find(|top| top.module().variables.contains_key("v")).unwrap();
    let mut faults = Vec::new();
    for node in top.all() {
        let blocks: Vec<_> = node.module().files().flat_map(|file| &file.document().body.blocks).collect();
        let rules = RULES.iter().chain(if node.is_root() { &[] } else { first_call::RULES });
        faults
            .extend(rules.filter(|it| blocks.iter().any(|block| (it.find)(node, block).is_some())).map(|it| it.fault));
    }
    faults
}

#[test]
fn each_rule_finds_its_own_fault_and_no_other() {
    assert_eq!(faults(Breach::default()), [""; 0]);
    for (rule, breach) in breaches() {
        assert_eq!(faults(breach), [rule.fault]);
    }
}

#[test]
#[ignore = "needs the lab"]
fn the_engine_refuses_what_each_rule_does() {
    let is_valid = |program, breach| {
        let folder = root(breach);
        let passes = |step| engine_named(program, folder.path()).arg(step).output().unwrap().status.success();
        passes("init") && passes("validate")
    };
    for program in ["terraform-1.15", "tofu-1.11"] {
        assert!(is_valid(program, Breach::default()));
    }
    for (rule, breach) in breaches() {
        // Terraform 1.15 says nothing about an import in a module.
        let program = if breach.in_module.starts_with("import") { "tofu-1.11" } else { "terraform-1.15" };
        assert!(!is_valid(program, breach), "{program} accepts that {}", rule.fault);
    }
}

#[test]
#[ignore = "needs the lab"]
fn each_engine_has_the_functions_and_arguments_of_its_release() {
    let engines = [
        ("terraform-1.5", Target::terraform(1, 5)),
        ("terraform-1.15", Target::terraform(1, 15)),
        ("tofu-1.11", Target::terraform(1, 11).on(Flavor::OpenTofu)),
    ];
    let mut examples = Vec::new();
    for &(name, since) in releases::FUNCTIONS {
        examples.push((format!("output \"o\" {{ value = {name}() }}"), since));
    }
    for &(holder, name, since) in releases::ITEMS {
        let is_block = name.ends_with("condition") || matches!(name, "validation" | "action_trigger");
        let item = if is_block { format!("{name} {{}}") } else { format!("{name} = true") };
        let text = match holder {
            "lifecycle" => format!("resource \"terraform_data\" \"a\" {{\nlifecycle {{\n{item}\n}}\n}}"),
            _ => format!("{holder} \"a\" {{\n{item}\n}}"),
        };
        examples.push((text, since));
    }
    let folder = tempfile::tempdir().unwrap();
    let mut wrong = Vec::new();
    for (text, since) in examples {
        fs::write(folder.path().join("main.tf"), &text).unwrap();
        for (program, target) in engines {
            let said = engine_named(program, folder.path()).arg("validate").output().unwrap().stderr;
            let said = String::from_utf8_lossy(&said);
            let is_unknown = ["unknown function", "Unsupported", "xperiment"].iter().any(|it| said.contains(it));
            if is_unknown != releases::lacks(target, since) {
                wrong.push(format!("{program}: {text}\n{said}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
