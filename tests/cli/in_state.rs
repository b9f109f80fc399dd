//! Refactorings whose moves go into the states. The end-to-end cases have the engine judge them.

use serde_json::Value;

use crate::repo::{Repo, project_path};

const STATE: &str = "terraform.tfstate";
const FILES: &str = r#"-- main.tf --
module "app" {
  source = "./app"
}

resource "null_resource" "reader" {}
-- app/main.tf --
provider "null" {
  alias = "own"
}

module "inner" {
  source = "./inner"
}

data "null_data_source" "facts" {}

resource "null_resource" "pair" {
  provider = "null.own"
  count    = 2
}

resource "null_resource" "last" {}
-- app/inner/main.tf --
resource "null_resource" "leaf" {}"#;

fn repo(engine: &str) -> Repo {
    let repo = Repo::new(FILES);
    let state = std::fs::read(project_path(&format!("testdata/states/terraform-{engine}.tfstate"))).unwrap();
    repo.write(STATE, &state);
    repo.write("terraform.tfstate.d/eu/terraform.tfstate", &state);
    repo
}

/// Less its serial and its layout.
fn content(text: &str) -> Value {
    let mut state: Value = serde_json::from_str(text).unwrap();
    state["serial"].take();
    state
}

#[test]
fn only_addresses_change_in_every_workspace() {
    for (engine, flag) in [("1.15", "--in-state"), ("0.12", "")] {
        let repo = repo(engine);
        let expected = content(&repo.read(STATE).replace("module.app", "module.web"));
        repo.run(&format!("mv module.app module.web {flag}")).exits(0).says("Move 5 objects in terraform.tfstate");
        for state in [STATE, "terraform.tfstate.d/eu/terraform.tfstate"] {
            assert_eq!(content(&repo.read(state)), expected, "{engine}");
        }
        assert!(repo.files().values().all(|text| !text.contains("moved {")));
    }
}

#[test]
fn format_3_stays_format_3_and_undo_brings_it_back() {
    let repo = repo("0.11");
    let before = repo.read(STATE);
    repo.run("mv null_resource.pair null_resource.two -C app").exits(0);
    repo.has(STATE, "\"version\": 3").has(STATE, "\"null_resource.two.1\": {").lacks(STATE, "pair");
    repo.run("mv module.app module.web").exits(0);
    repo.has(STATE, "module.web.provider.null.own").lacks(STATE, "app");
    repo.run("undo").exits(0);
    repo.run("undo").exits(0);
    assert_eq!(content(&repo.read(STATE)), content(&before));
}

#[test]
fn pending_moves_are_made_first_and_their_blocks_follow() {
    let repo = repo("1.15");
    let renamed = repo.read("main.tf").replace("\"app\"", "\"web\"").replace("reader", "b");
    let moved = |from, to| format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n");
    repo.write("main.tf", renamed);
    repo.write("moved.tf", moved("module.app", "module.web") + &moved("null_resource.reader", "null_resource.b"));
    repo.run("mv null_resource.b null_resource.c --in-state").exits(0);
    repo.has(STATE, "\"name\": \"c\"").lacks(STATE, "module.app").has("moved.tf", "to = null_resource.c");
    repo.run("mv null_resource.c null_resource.reader --in-state").exits(0);
    repo.has(STATE, "\"name\": \"reader\"").lacks("moved.tf", "null_resource");
}

#[test]
fn a_name_that_a_state_has_or_a_state_that_was_not_read_blocks() {
    let repo = repo("1.15");
    repo.write("app/main.tf", repo.read("app/main.tf").replace("resource \"null_resource\" \"last\" {}", ""));
    let before = repo.files();
    for flag in ["--in-state", ""] {
        repo.run(&format!("mv null_resource.pair null_resource.last -C app {flag}")).exits(3).says("name-taken");
    }
    assert_eq!(repo.files(), before);
    repo.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    for flags in ["--in-state", "--to 1.0"] {
        repo.run(&format!("mv null_resource.reader null_resource.x {flags}"))
            .exits(3)
            .says("unread-state")
            .says("--remote");
    }
    repo.has("main.tf", "reader");
}

#[test]
fn a_state_somewhere_else_is_the_one_that_changes() {
    let repo = repo("1.15");
    std::fs::rename(repo.path(STATE), repo.path("prod.json")).unwrap();
    repo.run("mv null_resource.reader null_resource.x --in-state --state prod.json").exits(0);
    repo.has("prod.json", "\"name\": \"x\"");
}
