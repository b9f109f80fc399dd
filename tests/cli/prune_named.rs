//! What `prune` deletes only on the user's word: requirements, folders, and parts of a published module.

use crate::check::{call, moved, resource};
use crate::repo::Repo;

const BACKEND: &str = "terraform {\n  backend \"s3\" {}\n}\n";

#[test]
fn a_requirement_goes_when_it_is_named_and_no_module_uses_it() {
    let entry =
        |name| format!("    {name} = {{\n      source  = \"hashicorp/{name}\"\n      version = \">= 2.0\"\n    }}\n");
    let entries = |names: &[&'static str]| {
        let entries: String = names.iter().map(|name| entry(*name)).collect();
        format!("terraform {{\n  required_providers {{\n{entries}  }}\n}}\n")
    };
    let repo = Repo::new(&format!(
        "-- versions.tf --\n{}-- main.tf --\n{BACKEND}{}{}-- ids/main.tf --\n{}",
        entries(&["aws", "local", "random"]),
        resource("aws_sqs_queue", "q", "name = \"q\""),
        call("ids", "source = \"./ids\""),
        resource("random_id", "a", "byte_length = 4"),
    ));
    repo.run("prune --unused").exits(0).says("nothing uses provider.local\n");
    repo.has("versions.tf", "hashicorp/local");
    let run = repo.run("prune --unused provider.aws provider.local provider.random").exits(0);
    run.says("provider.aws stays").says("provider.random stays");
    assert_eq!(repo.read("versions.tf"), entries(&["aws", "random"]));
}

#[test]
fn a_folder_goes_unless_something_calls_reads_or_deploys_it() {
    let queue = resource("aws_sqs_queue", "q", "name = \"q\"");
    let repo = Repo::new(&format!(
        "-- live/main.tf --\n{BACKEND}{}output \"a\" {{\n  value = file(\"${{path.module}}/../read/a.txt\")\n}}\n\
         -- called/main.tf --\n{queue}-- read/main.tf --\n{queue}-- read/a.txt --\na\n\
         -- old/main.tf --\n{queue}-- old/README.md --\nOld.\n-- old/examples/a/main.tf --\n{}",
        call("a", "source = \"../called\""),
        call("a", "source = \"../..\""),
    ));
    repo.commit();
    let files = repo.files();
    repo.run("prune --unused ./called").exits(3).says("still used").says("live/main.tf");
    repo.run("prune --unused ./read").exits(3).says("still used");
    repo.run("prune --unused ./live").exits(3).says("is deployed");
    repo.run("prune --unused ./old --dry-run").exits(0).says("Delete old");
    assert_eq!(repo.files(), files);
    repo.run("prune --unused ./old").exits(0);
    assert!(repo.files().keys().all(|name| !name.starts_with("old/")));
    repo.run("undo").exits(0);
    assert_eq!(repo.files(), files);
}

#[test]
fn a_module_that_may_be_published_is_pruned_only_with_the_flag_and_keeps_its_outputs() {
    let rest =
        resource("aws_sqs_queue", "b", "  name = \"q\"") + "\noutput \"id\" {\n  value = aws_sqs_queue.b.id\n}\n";
    let history = moved("aws_sqs_queue.a", "aws_sqs_queue.b");
    let repo = Repo::new(&format!(
        "-- main.tf --\nvariable \"old\" {{}}\n\n{rest}\n{history}-- examples/a/main.tf --\n{}",
        call("a", "source = \"../..\"; old = 1"),
    ));
    repo.commit();
    let files = repo.files();
    repo.run("prune --unused").exits(0).says("--published");
    repo.run("prune --applied HEAD").exits(0).says("--published");
    repo.run("prune --published").exits(1);
    assert_eq!(repo.files(), files);
    repo.run("prune --unused --published").exits(0).says("can break callers");
    repo.run("prune --applied HEAD --published").exits(0).says("can break callers");
    assert_eq!(repo.read("main.tf"), rest);
    repo.lacks("examples/a/main.tf", "old");
}

#[test]
fn an_example_that_lacks_a_module_holds_no_rename_back() {
    let calls = call("a", "source = \"../../m\"; old = 1") + &call("b", "source = \"../gone\"");
    let repo = |dir: &str| {
        let live = call("a", "source = \"../m\"; old = 2");
        Repo::new(&format!(
            "-- m/main.tf --\nvariable \"old\" {{}}\n-- live/main.tf --\n{live}-- {dir}/a/main.tf --\n{calls}"
        ))
    };
    let with_example = repo("examples");
    with_example.run("mv -C m var.old var.new").exits(0).says("missing-module");
    with_example.has("examples/a/main.tf", "new = 1").has("live/main.tf", "new = 2");
    repo("stages").run("mv -C m var.old var.new").exits(3);
}

#[cfg(unix)]
#[test]
fn a_variable_in_a_linked_file_goes_where_no_folder_reads_it() {
    let output = |name: &str| format!("{BACKEND}output \"o\" {{\n  value = var.{name}\n}}\n");
    let kept = "variable \"a\" {}\n\nvariable \"b\" {}\n";
    let repo = Repo::new(&format!(
        "-- a/variables.tf --\n{kept}\nvariable \"old\" {{}}\n-- a/main.tf --\n{}-- b/main.tf --\n{}\
         -- b/terraform.tfvars --\nb   = 1\nold = 2\n-- c/main.tf --\n{}",
        output("a").replace(BACKEND, ""),
        output("b"),
        call("a", "source = \"../a\"; a = 1; b = 2; old = 3") + "output \"o\" {\n  value = module.a.o\n}\n",
    ));
    std::os::unix::fs::symlink("../a/variables.tf", repo.path("b/variables.tf")).unwrap();
    repo.run("prune --unused").exits(0);
    assert_eq!(repo.read("a/variables.tf"), kept);
    repo.lacks("b/terraform.tfvars", "old").lacks("c/main.tf", "old");
}
