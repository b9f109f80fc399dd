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

/// A clone of a branch that renames the queue which `trunk` has.
fn cloned(flags: &str) -> (Repo, Repo) {
    let origin = Repo::new(&queue("live/main.tf", "a"));
    origin.commit();
    origin.git("config uploadpack.allowFilter true");
    origin.git("branch trunk");
    origin.write("live/main.tf", origin.read("live/main.tf").replace("\"a\"", "\"b\""));
    origin.commit();
    let clone = Repo::new("");
    fs::remove_dir(clone.path(".git")).unwrap();
    clone.git(&format!("clone --no-local {flags} {} .", origin.path("").display()));
    (origin, clone)
}

#[test]
fn a_clone_that_lacks_the_base_is_an_error_whose_cure_works() {
    for flags in ["--depth 1", "--single-branch", "--filter=blob:none", "--filter=tree:0"] {
        let (_origin, clone) = cloned(flags);
        let advice = clone.run("check --base origin/trunk").exits(1).stderr;
        let cure = advice.split('`').filter_map(|piece| piece.strip_prefix("git ")).next_back().expect(&advice);
        clone.git(&cure.replace('\'', ""));
        clone.run("check --base origin/trunk").exits(3).says("missing-move");
    }
}

#[test]
fn what_git_refuses_is_told_in_its_words() {
    let repo = changed(&queue("live/main.tf", "a"), &queue("live/main.tf", "b"));
    repo.run("check --base HEAD...HEAD").exits(1).says("give --base HEAD");
    repo.command("check").current_dir(repo.path("live")).env("GIT_DIR", "../.git").assert().code(3);
    repo.write(".git/config", "[oops");
    repo.run("check").exits(1).says(".git/config");
}

#[test]
fn a_root_outside_a_sparse_checkout_is_not_gone() {
    let backend = "-- b/backend.tf --\nterraform {\nbackend \"s3\" {}\n}";
    let repo = changed(&(queue("a/main.tf", "a") + &queue("b/main.tf", "a") + backend), "");
    repo.git("sparse-checkout set a");
    repo.run("check").exits(0).says("No change");
    repo.write("a/main.tf", repo.read("a/main.tf").replace("\"a\"", "\"b\""));
    repo.run("check").exits(3).hides("gone");
}

#[cfg(unix)]
#[test]
fn a_file_that_git_stores_encrypted_is_compared_as_it_is_checked_out() {
    let repo = Repo::new(&(queue("main.tf", "a") + "-- .gitattributes --\n*.tf filter=crypt"));
    repo.git("init");
    repo.git("config filter.crypt.clean gzip");
    repo.git("config filter.crypt.smudge gunzip");
    repo.commit();
    repo.run("check").exits(0).says("No change");
    repo.write("main.tf", repo.read("main.tf").replace("\"a\"", "\"b\""));
    repo.run("check --fix").exits(0).says("Wrote 1 moved block");
}

#[test]
fn a_state_that_cannot_be_read_stops_only_a_check_that_asks_for_it() {
    let pointer = "-- terraform.tfstate --\nversion https://git-lfs.github.com/spec/v1";
    let repo = changed(&(queue("main.tf", "a") + pointer), "");
    repo.run("check").exits(0).says("No change");
    repo.run("check --state terraform.tfstate").exits(3).says("git lfs pull");
    repo.write("more.tf", resource("aws_vpc", "new", ""));
    repo.run("check").exits(0).says("warning[unreadable-state]");
    repo.write("main.tf", "");
    repo.run("check --strict").exits(3).says("aws_sqs_queue.a would be destroyed");
}

#[cfg(unix)]
#[test]
fn a_link_that_now_leads_to_another_module_is_a_change() {
    let call = "-- main.tf --\nmodule \"m\" {\nsource = \"./current\"\n}";
    let repo = Repo::new(&(queue("v1/main.tf", "a") + &queue("v2/main.tf", "b") + call));
    std::os::unix::fs::symlink("v1", repo.path("current")).unwrap();
    repo.commit();
    fs::remove_file(repo.path("current")).unwrap();
    std::os::unix::fs::symlink("v2", repo.path("current")).unwrap();
    repo.run("check").exits(3).says("module.m.aws_sqs_queue.a has become module.m.aws_sqs_queue.b");
}

#[test]
fn a_terragrunt_unit_is_followed_to_its_new_source() {
    let unit =
        |name, source| format!("-- live/{name}/terragrunt.hcl --\nterraform {{\nsource = \"../../{source}\"\n}}\n");
    let base = queue("v1/main.tf", "a") + &queue("v2/main.tf", "b") + &unit("dev", "v1") + &unit("prod", "v1");
    let repo = changed(&base, &unit("dev", "v2"));
    repo.run("check live/dev").exits(3).says("aws_sqs_queue.a has become aws_sqs_queue.b");
    repo.run("check --fix").exits(0);
    repo.has("v2/moved.tf", "from = aws_sqs_queue.a");
    repo.run("check").exits(0);
}

#[test]
fn a_root_is_followed_by_its_state_when_another_takes_its_folder() {
    let root = |dir: &str, key: &str, name: &str| {
        let backend = format!("terraform {{\nbackend \"s3\" {{\nkey = \"{key}\"\n}}\n}}\n");
        queue(&format!("{dir}/main.tf"), name) + &backend
    };
    let repo = changed(&root("prod", "first", "a"), &(root("legacy", "first", "a") + &root("prod", "second", "b")));
    repo.run("check --fix").exits(0).says("no findings").hides("moved block");
    repo.write("legacy/main.tf", repo.read("legacy/main.tf").replace("\"a\"", "\"c\""));
    repo.run("check").exits(3).says("aws_sqs_queue.a has become aws_sqs_queue.c");
}
