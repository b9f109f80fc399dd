//! How `check` finds and reads its base.

use std::fs;

use crate::check::{changed, resource};
use crate::repo::Repo;

fn queue(file: &str, name: &str) -> String {
    format!(
        "-- {file} --\n{}",
        resource("aws_sqs_queue", name, "name = \"jobs\"; delay_seconds = 1; fifo_queue = true")
    )
}

#[test]
fn without_a_commit_or_a_revision_the_message_names_the_cure() {
    let repo = Repo::new(&queue("main.tf", "a"));
    fs::remove_dir(repo.path(".git")).unwrap();
    repo.run("check").exits(1).says("`git init`");
    repo.git("init");
    repo.run("check --strict").exits(0).says("an empty repository");
    repo.commit();
    repo.run("check --base nope").exits(1).says("no revision nope").says("`git fetch`");
    repo.git("update-ref refs/remotes/origin/trunk HEAD");
    repo.run("check --base trunk").exits(1).says("--base origin/trunk");
}

#[test]
fn a_branch_means_its_merge_base_and_a_shallow_clone_says_so() {
    let repo = Repo::new(&queue("main.tf", "a"));
    repo.commit();
    repo.git("branch feature");
    repo.git("checkout -b trunk");
    repo.write("later.tf", resource("aws_vpc", "later", ""));
    repo.commit();
    repo.git("tag release");
    repo.git("checkout feature");
    repo.write("notes.txt", "");
    repo.commit();
    repo.run("check --strict --base trunk").exits(0);
    repo.run("check --strict --base release").exits(3).says("aws_vpc.later");

    let clone = Repo::new("");
    fs::remove_dir(clone.path(".git")).unwrap();
    clone.git(&format!("clone --no-local --depth 1 --no-single-branch {} .", repo.path("").display()));
    clone.run("check --base origin/trunk").exits(1).says("git fetch --unshallow");
    clone.run("check --base HEAD~1").exits(1).says("git fetch --unshallow");
}

#[test]
fn a_root_is_followed_to_its_new_folder() {
    let repo = changed(&queue("old/main.tf", "a"), &queue("new/main.tf", "b"));
    fs::remove_dir_all(repo.path("old")).unwrap();
    repo.run("check new --fix").exits(0);
    repo.has("new/moved.tf", "from = aws_sqs_queue.a");
}

#[test]
fn a_file_that_does_not_parse_is_an_error_only_if_the_change_broke_it() {
    let broken = "-- other.tf --\nresource \"aws_vpc\" {\n";
    let repo = changed(&queue("main.tf", "a"), broken);
    repo.run("check").exits(3).says("error[syntax-error]");
    repo.commit();
    repo.write("other.tf", "");
    repo.run("check").exits(0).says("other.tf cannot be read in the base").says("--base");
}

#[test]
fn a_file_that_git_ignores_is_no_change() {
    let provider = "-- provider.tf --\nprovider \"aws\" {\nregion = \"a\"\n}";
    let repo = changed(&(queue("main.tf", "a") + "-- .gitignore --\nprovider.tf"), provider);
    repo.run("check").exits(0).says("No change");
}

#[test]
fn a_submodule_is_read_at_the_commit_that_the_base_names() {
    let module = Repo::new(&queue("main.tf", "a"));
    module.commit();
    let repo = Repo::new("-- main.tf --\nmodule \"m\" {\nsource = \"./m\"\n}");
    repo.git("init");
    repo.git(&format!("-c protocol.file.allow=always submodule add {} m", module.path("").display()));
    repo.commit();
    repo.run("check").exits(0).says("No change");
    repo.write("m/main.tf", repo.read("m/main.tf").replace("\"a\"", "\"b\""));
    repo.run("check").exits(3).says("module.m.aws_sqs_queue.a has become module.m.aws_sqs_queue.b");
    repo.git("submodule deinit --force m");
    repo.run("check").exits(0).says("No change");
    repo.git(&format!("update-index --cacheinfo 160000,{},m", "1".repeat(40)));
    repo.run("check").exits(0).says("git submodule update --init").hides("destroys");
}

#[test]
fn other_line_ends_give_the_same_result() {
    let repo = changed(&queue("main.tf", "a"), &queue("main.tf", "b"));
    repo.write("main.tf", format!("\u{feff}{}", repo.read("main.tf").replace('\n', "\r\n")));
    repo.run("check --fix").exits(0);
    assert_eq!(repo.read("moved.tf"), "moved {\r\n  from = aws_sqs_queue.a\r\n  to   = aws_sqs_queue.b\r\n}\r\n");
}
