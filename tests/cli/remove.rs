//! `--remove`, as far as it goes with no engine.

use crate::repo::Repo;

const OLD: &str = "--remove module.old";
const MODULE: &str = r#"
-- old/main.tf --
resource "aws_sqs_queue" "this" {}
output "id" {
  value = aws_sqs_queue.this.id
}
"#;
const CALL: &str = "module \"old\" {\n  source = \"./old\"\n}\n";

/// A root that calls `module.old` and has no state.
fn undeployed(rest: &str) -> Repo {
    Repo::new(&format!("-- main.tf --\n{CALL}\n{rest}{MODULE}"))
}

/// A root whose state has three objects in `module.old`, and one that depends on them.
fn deployed(rest: &str) -> Repo {
    let repo = Repo::copy_of("testdata/removal");
    repo.write("main.tf", format!("{CALL}\n{rest}\n"));
    repo
}

fn reader(input: &str) -> String {
    format!("resource \"terraform_data\" \"reader\" {{\n  input = {input}\n}}")
}

/// An attribute of the state's resource `name`, for each of its objects.
fn ids(repo: &Repo, name: &str) -> Vec<String> {
    let state: serde_json::Value = serde_json::from_str(&repo.read("terraform.tfstate")).unwrap();
    let resource = state["resources"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    resource["instances"].as_array().unwrap().iter().map(|it| it["attributes"]["id"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn remove(repo: &Repo, flags: &str) {
    repo.run(&format!("apply {flags}")).exits(0).says("The removal is done");
}

#[test]
fn the_plan_shows_every_stage_and_only_the_first_is_applied() {
    let repo = deployed(&format!("{}\n\noutput \"id\" {{\n  value = module.old.id\n}}", reader("1")));
    let before = repo.files();
    insta::assert_snapshot!(repo.run(&format!("plan {OLD}")).exits(0).stdout);
    repo.run(&format!("plan {OLD} --format diff")).says("-output \"id\"").hides("-module \"old\"");
    assert_eq!(repo.files(), before);

    repo.run(&format!("apply {OLD} --var token=hunter2"))
        .exits(3)
        .says("\n    terraform apply -var token=...\n")
        .hides("hunter2");
    repo.has("main.tf", CALL).lacks("main.tf", "output");
    assert_eq!(repo.read("terraform.tfstate"), before["terraform.tfstate"]);
}

#[test]
fn a_secret_in_a_stage_ahead_is_masked() {
    let repo = deployed("");
    repo.write("main.tf", CALL.replace('}', "  password = \"hunter2hunter2\"\n}"));
    repo.run(&format!("plan {OLD}")).says("password").hides("hunter2");
}

#[test]
fn keeping_objects_needs_no_apply() {
    let run = deployed(&reader("1")).run(&format!("apply {OLD} --keep-objects")).exits(3);
    run.says("\n    terraform state rm module.old\n").hides("terraform apply").hides("destroy");
}

#[test]
fn objects_in_another_workspace_keep_the_call() {
    let repo = deployed("");
    repo.write("terraform.tfstate.d/blue/terraform.tfstate", repo.read("terraform.tfstate"));
    std::fs::remove_file(repo.path("terraform.tfstate")).unwrap();
    repo.run(&format!("apply {OLD}")).exits(3).says("TF_WORKSPACE=blue terraform destroy -target=module.old");
    repo.has("main.tf", CALL);
}

#[test]
fn run_writes_nothing_without_a_terminal_or_an_engine() {
    let repo = deployed("output \"id\" {\n  value = module.old.id\n}");
    let before = repo.files();
    repo.run(&format!("apply {OLD} --run")).exits(1).says("--auto-approve");
    let run = repo.command(&format!("apply {OLD} --run --auto-approve")).env("PATH", "").assert().code(1);
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("TFMIGRATE_EXEC_PATH"));
    assert_eq!(repo.files(), before);
}

#[test]
fn every_kind_of_reference_blocks_with_its_line() {
    for text in [
        "resource \"a_b\" \"c\" {\n  d = \"x-${module.old.id}\"\n}",
        "resource \"a_b\" \"c\" {\n  d = <<-T\n%{ for x in module.old.id }${x}%{ endfor }\nT\n}",
        "locals {\n  id = module.old.id\n}",
        "output \"both\" {\n  value = [module.old.id, var.other]\n}",
        "provider \"aws\" {\n  profile = module.old.id\n}\nresource \"aws_vpc\" \"stays\" {}",
        "check \"up\" {\n  assert { condition = module.old.id != \"\" }\n}",
        "import {\n  id = module.old.id\n  to = a_b.c\n}",
        "module \"next\" {\n  count  = length(module.old)\n  source = \"./old\"\n}",
    ] {
        let line = 5 + text.lines().position(|line| line.contains("module.old")).unwrap();
        undeployed(text).blocked(OLD, "module-in-use").says(&format!("main.tf:{line}:"));
    }
}

#[test]
fn only_the_modules_own_entries_leave_depends_on() {
    let repo = undeployed(
        r#"
resource "a_b" "one" {
  depends_on = [module.old, module.older]
}
resource "a_b" "two" {
  depends_on = [
    a_b.one,
    "module.old",
  ]
}
output "kept" {
  value      = [for module in var.all : module.old]
  depends_on = [module.old.id]
}"#,
    );
    remove(&repo, OLD);
    repo.has("main.tf", "depends_on = [module.older]").has("main.tf", "[ a_b.one, ]").has("main.tf", "module.old] }");
}

#[test]
fn what_only_served_the_module_goes_with_it() {
    let repo = undeployed(
        r#"
locals {
  role   = module.old.id
  region = "eu-west-1"
  shared = "us-west-2"
}
provider "aws" {
  region = local.shared
}
provider "aws" {
  alias      = "old"
  profile    = local.role
  region     = "${local.region}${local.shared}"
  secret_key = "wJalrXUtnFEMIhunter2"
}
provider "aws" {
  alias = "spare"
}
moved {
  from = module.older
  to   = module.old
}
moved {
  from = module.old.aws_vpc.out
  to   = aws_vpc.out
}
import {
  provider = aws.old
  to       = module.old.aws_sqs_queue.this
  id       = "q"
}
resource "aws_vpc" "out" {}
-- override.tf --
module "old" {
  providers = { aws = aws.old }
}"#,
    );
    repo.run(&format!("plan {OLD}")).says("secret_key").hides("hunter2");
    remove(&repo, OLD);
    repo.has(
        "main.tf",
        r#"locals { shared = "us-west-2" } provider "aws" { region = local.shared } provider "aws" { alias = "spare" }
           moved { from = module.old.aws_vpc.out to = aws_vpc.out } resource"#,
    );
    assert!(!repo.path("override.tf").exists() && repo.path("old/main.tf").exists());
}

#[test]
fn the_default_provider_stays_while_anything_could_use_it() {
    let default = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n";
    for (other, stays) in [
        ("", false),
        ("module \"unread\" {\n  source = \"acme/vpc/aws\"\n}", true),
        ("provider \"aws\" {\n  alias = \"b\"\n}\ndata \"aws_region\" \"b\" {\n  provider = aws.b\n}", true),
    ] {
        let repo = undeployed(&format!("{default}{other}"));
        remove(&repo, OLD);
        assert_eq!(repo.read("main.tf").contains(default), stays, "{other}");
    }
}

#[test]
fn json_files_are_edited_in_place() {
    let repo = Repo::new(&format!(
        r#"
-- main.tf.json --
{{
  "module": {{"old": {{"source": "./old"}}}},
  "output": {{"id": {{"value": "${{module.old.id}}"}}}},
  "resource": {{"a_b": {{"c": {{"depends_on": ["module.old", "a_b.d"]}}, "d": {{"depends_on": ["module.old"]}}}}}}
}}{MODULE}"#
    ));
    remove(&repo, OLD);
    assert_eq!(
        repo.read("main.tf.json"),
        "{\n  \"resource\": {\"a_b\": {\"c\": {\"depends_on\": [\"a_b.d\"]}, \"d\": {}}}\n}\n"
    );
}

#[test]
fn freezing_writes_the_last_value_in_any_context() {
    let repo = deployed(&reader(r#"[module.old.id, "x-${module.old.id}", module.old.shards[count.index]]"#));
    repo.write("more.tf.json", r#"{"locals": {"a": "${module.old.id}", "b": "${upper(module.old.shards[1])}"}}"#);
    repo.run(&format!("apply {OLD} --freeze-outputs")).exits(3);
    let (id, shards) = (&ids(&repo, "this")[0], ids(&repo, "shard"));
    repo.has("main.tf", &format!(r#"["{id}", "x-{id}", {shards:?}[count.index]]"#));
    repo.has("more.tf.json", &format!(r#"{{"a": "{id}", "b": "${{upper(\"{}\")}}"}}"#, shards[1]));
}

#[test]
fn the_catalogue_says_what_is_no_secret_without_an_engine() {
    let flags = format!("{OLD} --freeze-outputs");
    let repo = deployed(&reader("module.old.input"));
    repo.run(&format!("apply {flags}")).exits(3);
    repo.has("main.tf", "\"plain\"");

    let as_type = |kind: &str, attribute: &str| {
        let repo = deployed(&reader("module.old.input"));
        for file in ["old/main.tf", "terraform.tfstate"] {
            let text = repo.read(file).replace("this.output", &format!("this.{attribute}"));
            repo.write(file, text.replace("terraform_data", kind));
        }
        repo
    };
    as_type("random_password", "result").blocked(&flags, "cannot-freeze").says("result is sensitive");
    as_type("acme_thing", "output").blocked(&flags, "cannot-freeze").says("schema");
}

#[test]
fn what_may_be_secret_or_wrong_is_not_frozen() {
    let flags = format!("{OLD} --freeze-outputs");
    deployed(&reader("module.old.token")).blocked(&flags, "cannot-freeze").says("is sensitive");
    deployed(&reader("module.old")).blocked(&flags, "cannot-freeze");

    let repo = deployed(&reader("module.old.id"));
    let other = repo.read("terraform.tfstate").replace(&ids(&repo, "this")[0], "other");
    repo.write("terraform.tfstate.d/blue/terraform.tfstate", other);
    repo.blocked(&flags, "cannot-freeze").says("differs between workspaces");
}

#[test]
fn all_instances_are_frozen_only_if_each_must_have_left_an_object_in_the_state() {
    let flags = format!("{OLD} --freeze-outputs");
    let repo = deployed(&format!("variable \"copies\" {{}}\n{}", reader("module.old[*].id")));
    repo.write("main.tf", repo.read("main.tf").replace("source =", "count = var.copies\n  source ="));
    repo.write("terraform.tfstate", repo.read("terraform.tfstate").replace("\"module.old\"", "\"module.old[0]\""));
    repo.run(&format!("plan {flags}")).exits(0).hides("blocked");

    let switch = "lifecycle {\n    enabled = terraform.workspace == \"default\"\n  }";
    repo.write("old/override.tf", format!("resource \"terraform_data\" \"this\" {{\n  {switch}\n}}\n"));
    repo.blocked(&flags, "cannot-freeze");
}

#[test]
fn an_output_that_another_root_reads_blocks_or_is_frozen() {
    let repo = deployed("output \"id\" {\n  value = module.old.id\n}");
    let consumer = |path: &str| {
        let source = format!("backend = \"local\"\n  config = {{ path = \"{path}\" }}");
        format!(
            "data \"terraform_remote_state\" \"up\" {{\n  {source}\n}}\nlocals {{\n  id = data.terraform_remote_state.up.outputs.id\n}}\n"
        )
    };
    repo.write("app/main.tf", consumer("../elsewhere/terraform.tfstate"));
    repo.run(&format!("plan {OLD}")).says("Drop output \"id\"");
    repo.write("app/main.tf", consumer("../terraform.tfstate"));
    repo.blocked(OLD, "module-in-use").says("app/main.tf:6");
    repo.run(&format!("apply {OLD} --freeze-outputs")).exits(3);
    repo.has("main.tf", &format!("output \"id\" {{ value = \"{}\" }}", ids(&repo, "this")[0]));
}

#[test]
fn prevent_destroy_blocks_unless_the_objects_are_kept() {
    let repo = deployed("");
    repo.write(
        "old/override.tf",
        "resource \"terraform_data\" \"this\" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n",
    );
    repo.blocked(OLD, "prevent-destroy").says("old/override.tf:3");
    repo.run(&format!("plan {OLD} --keep-objects")).says("state rm").hides("blocked");
}

#[test]
fn a_state_that_was_not_read_keeps_the_call() {
    let remote = undeployed("terraform {\n  backend \"s3\" {}\n}");
    remote.blocked(&format!("{OLD} --no-other-states"), "unread-state").says("--remote");

    let partial = undeployed("terraform {\n  backend \"local\" {}\n}");
    partial.blocked(OLD, "unread-state").says("--no-other-states");
    remove(&partial, &format!("{OLD} --no-other-states"));
}

const NESTED: &str = r#"
-- site/main.tf --
module "old" {
  source = "../old"
}
output "id" {
  value = module.old.id
}
output "name" {
  value = "site"
}
-- main.tf --
module "a" {
  source = "./site"
}
output "id" {
  value = module.a.id
}
output "name" {
  value = module.a.name
}
"#;

#[test]
fn exports_are_followed_up_through_the_parents() {
    let repo = Repo::new(&format!("{NESTED}{MODULE}"));
    repo.write("more.tf", reader("module.a.id"));
    repo.blocked("--remove module.a.module.old", "module-in-use").says("more.tf:2");
    repo.write("more.tf", reader("module.a.name"));
    remove(&repo, "--remove module.a.module.old");
    repo.lacks("main.tf", "\"id\"").lacks("site/main.tf", "old").has("main.tf", "module.a.name");
}

#[test]
fn a_call_in_a_shared_parent_goes_only_if_every_use_is_named() {
    let repo = Repo::new(&format!("{NESTED}{MODULE}"));
    repo.write("prod/main.tf", "module \"b\" {\n  source = \"../site\"\n}\n");
    repo.blocked("--remove module.a.module.old", "shared-call").says("module.b.module.old in prod");
    repo.blocked("--remove module.b.module.old prod", "shared-call");
    remove(&repo, "--remove module.a.module.old --remove module.b.module.old");
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_not_edited_for_one_root_alone() {
    let call = CALL.replace("./old", "../old");
    let repo = Repo::new(&format!("-- a/main.tf --\n{call}-- b/main.tf --\n{call}{MODULE}"));
    repo.write("a/outputs.tf", "output \"id\" {\n  value = module.old.id\n}\n");
    std::os::unix::fs::symlink("../a/outputs.tf", repo.path("b/outputs.tf")).unwrap();
    repo.blocked(&format!("{OLD} a"), "linked-file");
}

#[test]
fn an_address_must_name_one_whole_call() {
    let repo = undeployed("");
    repo.run("plan --remove module.odl").exits(1).says("The nearest is module.old");
    repo.run("plan --remove module.old[0]").exits(1).says("lower the `count`").hides("leave out the key");
    repo.write("prod/main.tf", CALL.replace("./old", "../old"));
    repo.run(&format!("apply {OLD}")).exits(1).says("give the folder of one root");

    let deleted = deployed("");
    deleted.write("main.tf", reader("1"));
    deleted.run(&format!("apply {OLD}")).exits(1).says("still has objects");
}
