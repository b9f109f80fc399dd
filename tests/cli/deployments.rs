//! Where a root is deployed, with which inputs, and what follows from a state that was not read.

use crate::repo::Repo;

const MOVED: &str = "moved {\n  from = terraform_data.old\n  to   = terraform_data.new\n}";
const COUNTED: &str = r#"
variable "users" {
  type = list(string)
}

resource "terraform_data" "user" {
  count = length(var.users)
  input = var.users[count.index]
}"#;
const S3: &str = "terraform {\n  backend \"s3\" {\n    bucket = \"b\"\n    key    = \"k\"\n  }\n}";

fn committed(archive: &str) -> Repo {
    let repo = Repo::new(archive);
    repo.commit();
    repo
}

fn with_a_move(dir: &str) -> String {
    format!("-- {dir}/main.tf --\nresource \"terraform_data\" \"new\" {{}}\n\n{MOVED}")
}

#[test]
fn a_committed_root_with_no_state_file_may_have_one_elsewhere() {
    let repo = committed(&with_a_move("app"));
    repo.run("mv -C app terraform_data.new terraform_data.old").exits(0).says("app/terraform.tfstate (not here)");
    repo.has("app/main.tf", "from = terraform_data.new to = terraform_data.old");
    repo.git("checkout .");
    repo.run("mv -C app terraform_data.new terraform_data.x --in-state").exits(3).says("--no-other-states");
    repo.run("mv -C app terraform_data.new terraform_data.old --no-other-states").exits(0);
    repo.lacks("app/main.tf", "moved");
}

#[test]
fn a_root_that_is_in_no_commit_and_an_example_have_no_state() {
    let repo = committed(&with_a_move("examples/basic"));
    repo.write("new/main.tf", repo.read("examples/basic/main.tf"));
    for dir in ["examples/basic", "new"] {
        repo.run(&format!("mv -C {dir} terraform_data.new terraform_data.old")).exits(0).hides("Not read");
        repo.lacks(&format!("{dir}/main.tf"), "moved");
    }
}

#[test]
fn the_users_word_does_not_cover_a_remote_backend() {
    let repo = committed(&format!("{}\n-- app/backend.tf --\n{S3}", with_a_move("app")));
    repo.run("mv -C app terraform_data.new terraform_data.x --in-state --no-other-states").exits(3).says("--remote");
}

#[test]
fn a_rename_reaches_the_files_beside_a_root_and_leaves_other_roots_their_value() {
    let root = "variable \"size\" {\n  default = 1\n}";
    let repo = Repo::new(&format!(
        "-- live/app/main.tf --\n{root}\nvariable \"own\" {{}}\n-- live/envs/prod.tfvars --\nown  = 2\nsize = 3\n-- far/db/main.tf --\n{root}"
    ));
    repo.run("mv -C live/app var.own var.mine").exits(0).says("live/envs/prod.tfvars");
    repo.run("mv -C live/app var.size var.scale").exits(0);
    assert_eq!(repo.read("live/envs/prod.tfvars"), "mine  = 2\nscale = 3\nsize  = 3\n");
}

#[cfg(unix)]
#[test]
fn a_linked_tfvars_file_keeps_the_name_that_another_root_needs() {
    let root = "variable \"env\" {\n  default = \"dev\"\n}";
    let repo = Repo::new(&format!(
        "-- a/main.tf --\n{root}\n-- b/main.tf --\n{root}\n-- vars/x/common.txt --\nenv = \"prod\""
    ));
    for dir in ["a", "b"] {
        std::os::unix::fs::symlink("../vars/x/common.txt", repo.path(&format!("{dir}/terraform.tfvars"))).unwrap();
    }
    repo.run("mv -C a var.env var.stage").exits(0);
    assert_eq!(repo.read("b/terraform.tfvars"), "stage = \"prod\"\nenv   = \"prod\"\n");
    assert!(repo.path("a/terraform.tfvars").is_symlink());
}

#[test]
fn keys_come_from_committed_inputs_and_contradict_the_flag() {
    let repo = committed(&format!("-- main.tf --\n{COUNTED}\n-- terraform.tfvars --\nusers = [\"zoe\", \"ann\"]"));
    repo.run("for-each terraform_data.user --keys ann,zoe").exits(3).says("--keys says otherwise");
    repo.write("terraform.tfvars", "users = [\"ann\", \"zoe\"]\n");
    repo.run("for-each terraform_data.user").exits(3).says("not known");
    repo.git("checkout .");
    repo.run("for-each terraform_data.user").exits(0);
    repo.has("moved.tf", "from = terraform_data.user[0] to = terraform_data.user[\"zoe\"]");
}

#[test]
fn deployments_whose_keys_disagree_block() {
    let repo = committed(&format!(
        "-- main.tf --\n{S3}\n{COUNTED}\n-- dev.tfvars --\nusers = [\"a\"]\n-- prod.tfvars --\nusers = [\"b\", \"a\"]\n\
         -- example.tfvars --\nusers = [\"x\"]"
    ));
    repo.run("for-each terraform_data.user").exits(3).says("dev.tfvars").says("prod.tfvars");
    repo.write("prod.tfvars", "users = [\"a\", \"b\"]\n");
    repo.commit();
    repo.run("for-each terraform_data.user").exits(0);
    repo.has("moved.tf", "to = terraform_data.user[\"b\"]");
}

#[test]
fn the_settings_file_replaces_the_guess() {
    let repo = committed(&format!(
        "-- app/main.tf --\n{S3}\n{COUNTED}\n-- app/old.tfvars --\nusers = [\"x\"]\n-- far/away/prod.vars --\nusers = [\"b\"]\n\
         -- tfmigrate.toml --\nmoved_file = \"history.tf\"\n[[deployment]]\nroot = \"app\"\nvar_files = [\"far/away/prod.vars\"]"
    ));
    repo.run("for-each -C app terraform_data.user").exits(0);
    repo.has("app/history.tf", "to = terraform_data.user[\"b\"]");
    repo.run("mv -C app var.users var.people").exits(0);
    repo.has("far/away/prod.vars", "people =");
}

#[test]
fn a_fault_in_the_settings_file_is_named() {
    let repo = Repo::new(&with_a_move("app"));
    for (text, complaint) in [
        ("\u{feff}exclude = []\r\nmoved_flie = \"x.tf\"\r\n", "line 2"),
        ("[check]\nstrikt = true", "strikt"),
        ("moved_file = \"../x.tf\"", "moved_file"),
        ("[[deployment]]\nroot = \"gone\"", "gone"),
    ] {
        repo.write("tfmigrate.toml", text);
        repo.run("plan").exits(1).says("tfmigrate.toml").says(complaint);
    }
}

#[test]
fn a_root_that_the_settings_exclude_can_still_be_named() {
    let repo = Repo::new(&format!(
        "{}\n{}\n-- tfmigrate.toml --\nexclude = [\"sandbox/*\"]",
        with_a_move("app"),
        with_a_move("sandbox/a")
    ));
    repo.run("plan --format json").hides("sandbox/a");
    repo.run("plan sandbox/a --format json").says("sandbox/a");
    repo.run("mv -C sandbox/a terraform_data.new terraform_data.x").exits(0);
}

#[test]
fn a_reader_finds_its_root_through_its_own_inputs() {
    let root = |env: &str| {
        format!(
            "-- {env}/main.tf --\n{}\noutput \"id\" {{\n  value = 1\n}}",
            S3.replace("\"k\"", &format!("\"{env}/net\""))
        )
    };
    let repo = Repo::new(&format!(
        r#"{}
{}
-- app/terraform.tfvars --
env = "prod"
-- app/main.tf --
variable "env" {{}}
data "terraform_remote_state" "net" {{
  backend = "s3"
  config  = {{ bucket = "b", key = "${{var.env}}/net" }}
}}
resource "terraform_data" "app" {{
  input = data.terraform_remote_state.net.outputs.id
}}"#,
        root("dev"),
        root("prod")
    ));
    repo.run("mv -C dev output.id output.other").exits(0);
    repo.has("app/main.tf", "outputs.id");
    repo.run("mv -C prod output.id output.vpc_id").exits(0);
    repo.has("app/main.tf", "outputs.vpc_id");
}

#[test]
fn undo_keeps_a_moved_block_that_a_state_has_absorbed() {
    let repo = Repo::copy_of("testdata/removal");
    let state = repo.read("terraform.tfstate");
    repo.run("mv module.old module.new").exits(0);
    repo.write("terraform.tfstate", state.replace("module.old", "module.new"));
    repo.run("undo").exits(3).says("`tfmigrate mv module.new module.old`");
    repo.write("terraform.tfstate", state);
    repo.run("undo").exits(0);
}

#[test]
fn undo_keeps_a_committed_block_while_a_state_is_unread() {
    let repo = committed(&format!("-- main.tf --\n{S3}\nresource \"terraform_data\" \"old\" {{}}"));
    repo.run("mv terraform_data.old terraform_data.new").exits(0);
    repo.run("undo").exits(0).says("Not every state");
    repo.run("mv terraform_data.old terraform_data.new").exits(0);
    repo.commit();
    repo.run("undo --no-other-states").exits(3).says("--remote");
}

#[test]
fn a_submodule_that_is_not_checked_out_blocks_only_what_needs_it() {
    let repo = committed(
        "-- .gitmodules --\n[submodule \"vendor\"]\n\tpath = vendor\n\turl = ../vendor\n-- shared/main.tf --\nresource \"terraform_data\" \"old\" {}\n\
         -- a/main.tf --\nmodule \"m\" {\n  source = \"../shared\"\n}\n\
         -- b/main.tf --\nmodule \"m\" {\n  source = \"../shared\"\n}\nmodule \"v\" {\n  source = \"../vendor\"\n}\nmodule \"w\" {\n  source = \"../vendor/w\"\n}",
    );
    std::fs::create_dir(repo.path("vendor")).unwrap();
    repo.run("mv -C shared terraform_data.old terraform_data.new").exits(0);
    repo.has("shared/main.tf", "\"new\"");
    assert_ne!(repo.run("inline -C b module.v").code, 0);
    repo.write(".gitmodules", "");
    repo.run("mv -C shared terraform_data.new terraform_data.x").exits(3).says("missing-module");
}
