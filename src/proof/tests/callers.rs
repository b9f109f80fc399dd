//! A caller that is not compared block by block must still be refused whatever would change in it.

use std::collections::{BTreeMap, BTreeSet};

use crate::load;
use crate::model::RootId;
use crate::plan::Options;
use crate::proof::{Claim, prove};
use crate::source::Source;

const ROOT: &str = r#"
variable "name" {}
module "mid" {
  source = "./mid"
  name   = var.name
}
module "off" {
  source = "./off"
  count  = 0
}
resource "terraform_data" "reader" { input = module.mid.id }
"#;

const MID: &str = r#"
variable "name" {}
resource "terraform_data" "first" {}
module "leaf" {
  source = "../leaf"
  name   = var.name
  size   = 2
  seed   = terraform_data.first.id
  late   = terraform_data.echo.id
}
module "other" {
  source = "../other"
  name   = module.leaf.label
}
resource "terraform_data" "echo" { input = module.leaf.early }
resource "terraform_data" "after" { depends_on = [module.leaf] }
output "id" { value = module.leaf.id }
"#;

const LEAF: &str = r#"
variable "name" {}
variable "size" { default = 1 }
variable "seed" { default = null }
variable "late" {}
variable "spare" { default = null }
locals { unread = var.spare }
resource "terraform_data" "a" { input = [var.name, var.size] }
output "id" { value = terraform_data.a.id }
output "label" { value = "x" }
output "early" { value = "y" }
output "unread" { value = "z" }
"#;

const OTHER: &str = r#"
variable "name" {}
resource "terraform_data" "b" { input = var.name }
"#;

const OFF: &str = r#"
locals { name = "a" }
resource "terraform_data" "c" { input = local.name }
"#;

/// What the proof objects to once each text is replaced, in the one file that has it.
fn objections(edits: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let files = [("", ROOT), ("mid", MID), ("leaf", LEAF), ("other", OTHER), ("off", OFF)];
    for (dir, text) in files {
        std::fs::create_dir_all(folder.path().join(dir)).unwrap();
        std::fs::write(folder.path().join(dir).join("main.tf"), text).unwrap();
    }
    let before = load::load(load::locate(folder.path()).unwrap(), &Options::default()).unwrap();
    let mut edited = BTreeMap::new();
    for (from, to) in edits {
        let having = Vec::from_iter(files.iter().filter(|(_, text)| text.contains(from)));
        let [(dir, text)] = having[..] else { panic!("{from} is not in just one file") };
        let text = edited.entry(before.paths.dir.join(dir).join("main.tf")).or_insert(text.to_string());
        *text = text.replace(from, to);
    }
    let sources = edited.into_iter().map(|(path, text)| (path.clone(), Some(Source::new(path, text))));
    let after = before.with_files(&sources.collect());
    let proof = prove(&before, &after, &BTreeSet::from([RootId(0)]), &Claim::default());
    Vec::from_iter(proof.findings.into_iter().map(|finding| finding.summary)).join("; ")
}

#[track_caller]
fn is_refused(edits: &[(&str, &str)], reason: &str) {
    let found = objections(edits);
    assert!(found.contains(reason), "{found}");
}

const RENAME: (&str, &str) = (
    r#"resource "terraform_data" "a""#,
    "moved {\nfrom = terraform_data.a\nto = terraform_data.z\n}\nresource \"terraform_data\" \"z\"",
);

#[test]
fn a_rename_and_deletions_far_below_the_root_are_accepted() {
    assert_eq!(objections(&[RENAME, ("terraform_data.a.id", "terraform_data.z.id")]), "");
    let unread = [
        "variable \"spare\" { default = null }",
        "locals { unread = var.spare }",
        "output \"unread\" { value = \"z\" }",
    ];
    assert_eq!(objections(&unread.map(|text| (text, ""))), "");
}

#[test]
fn a_changed_output_is_followed_into_callers_and_their_other_modules() {
    is_refused(&[("terraform_data.a.id", "terraform_data.a.output")], "input of terraform_data.reader would change");
    is_refused(&[(r#"value = "x""#, r#"value = "w""#)], "input of module.mid.module.other.terraform_data.b");
}

#[test]
fn a_deleted_argument_is_refused_while_its_variable_stays() {
    is_refused(&[("size   = 2", "")], "input of module.mid.module.leaf.terraform_data.a would change");
}

#[test]
fn what_is_deleted_must_have_no_reader() {
    is_refused(&[(r#"output "label" { value = "x" }"#, "")], "module.leaf has no output label");
    is_refused(&[(r#"variable "spare" { default = null }"#, "")], "var.spare is not declared");
    is_refused(&[(r#"variable "late" {}"#, "")], "has no variable late");
}

#[test]
fn a_module_with_no_instance_must_still_load() {
    is_refused(&[(r#"locals { name = "a" }"#, "")], "local.name is not declared");
}

#[test]
fn a_variable_must_still_take_the_callers_argument() {
    is_refused(&[(r#"variable "late" {}"#, r#"variable "late" { type = list(string) }"#)], "var.late");
}

#[test]
fn a_new_cycle_through_a_caller_is_refused() {
    is_refused(&[(r#"{ value = "y" }"#, "{\nvalue = \"y\"\ndepends_on = [var.late]\n}")], "would depend on itself");
}

#[test]
fn a_caller_must_go_on_waiting_for_what_an_unread_variable_read() {
    let edits = [(r#"variable "seed" { default = null }"#, ""), ("seed   = terraform_data.first.id", "")];
    is_refused(&edits, "module.mid.terraform_data.after would no longer wait for module.mid.terraform_data.first");
}
