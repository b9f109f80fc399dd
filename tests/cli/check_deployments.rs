//! `check`: each deployment with its own inputs, its moves and the place of its state.

use std::fs;

use crate::check::{call, changed, edited, finds, fixes, moved, resource};
use crate::repo::Repo;

fn bucket(name: &str, body: &str) -> String {
    resource("aws_s3_bucket", name, body)
}

fn data(name: &str, body: &str) -> String {
    resource("terraform_data", name, body)
}

#[test]
fn a_finding_names_the_deployments_that_it_holds_in() {
    let files = |prod: bool| format!("-- prod.tfvars --\non = {prod}\n-- staging.tfvars --\non = true\n");
    let base = format!("{}-- main.tf --\nvariable \"on\" {{}}\n{}", files(true), bucket("b", "count = var.on ? 1 : 0"));
    changed(&base, &files(false)).run("check").exits(3).says("This is so in prod.tfvars").hides("staging");
}

#[test]
fn a_default_is_an_input_and_what_it_switches_off_may_exist() {
    let variable = |default: bool| format!("variable \"on\" {{\ndefault = {default}\n}}\n");
    let block = bucket("b", "count = var.on ? 1 : 0");
    edited(&(variable(true) + &block), &(variable(false) + &block)).run("check").exits(3).says("rests on the defaults");
    edited(&(variable(false) + &block), &variable(false))
        .run("check")
        .exits(3)
        .says("A default switches this block off");
    let base = variable(false) + &block;
    finds(&edited(&base, &base.replace("\"on\"", "\"up\"").replace("var.on", "var.up")), &[]);
}

#[test]
fn a_tfvars_file_that_git_ignores_holds_for_both_commits() {
    let base =
        format!("-- .gitignore --\n*.tfvars\n-- main.tf --\nvariable \"n\" {{}}\n{}", bucket("b", "bucket = var.n"));
    finds(&changed(&base, "-- terraform.tfvars --\nn = \"x\"\n-- more.tf --\nlocals {}"), &[]);
}

#[test]
fn the_keys_of_a_map_are_taken_for_workspaces() {
    let with = |prod: u8| {
        format!(
            "locals {{\nn = {{ dev = 1, prod = {prod} }}\n}}\n{}",
            bucket("b", "count = local.n[terraform.workspace]")
        )
    };
    edited(&with(2), &with(1)).run("check").exits(3).says("aws_s3_bucket.b[1]").says("workspace prod");
    finds(&edited(&with(1), &with(2)), &[]);
}

#[test]
fn keys_that_nothing_gives_are_a_warning_only_if_some_may_go() {
    let with = |keys: &str| format!("variable \"m\" {{}}\nvariable \"on\" {{}}\n{}", data("d", keys));
    for (old, new, expected) in [
        ("for_each = merge(var.m, { a = 1 })", "for_each = merge(var.m, { a = 2, b = 1 })", &[][..]),
        ("for_each = { for k, v in var.m : k => v.a }", "for_each = var.m", &[]),
        ("count = var.on && var.m ? 1 : 0", "count = var.on ? 1 : 0", &[]),
        ("count = var.on ? 1 : 0", "", &[]),
        ("for_each = merge(var.m, { a = 1 })", "for_each = var.m", &["not-compared"]),
        ("for_each = var.m", "for_each = { for k, v in var.m : k => v if v.on }", &["not-compared"]),
        ("", "count = var.on ? 1 : 0", &["not-compared"]),
        ("count = length(var.m)", "", &["not-compared"]),
    ] {
        let repo = edited(&with(old), &with(new));
        finds(&repo, expected);
        repo.run("check --strict").exits(if expected.is_empty() { 0 } else { 3 });
    }
}

#[test]
fn keys_from_data_files_are_those_of_each_commit() {
    let tables = "for_each = { for f in fileset(path.module, \"t/*.yaml\") : f => yamldecode(file(f)) }; bucket = each.value.name";
    let base = format!("-- t/a.yaml --\nname: one\nsize: 1\n-- main.tf --\n{}", bucket("b", tables));
    finds(&changed(&base, "-- t/a.yaml --\nname: one\nsize: 2\n"), &[]);
    let repo = changed(&base, "-- t/b.yaml --\nname: one\nsize: 1\n");
    fs::remove_file(repo.path("t/a.yaml")).unwrap();
    fixes(&repo, &[r#"moved.tf: aws_s3_bucket.b["t/a.yaml"] -> aws_s3_bucket.b["t/b.yaml"]"#]);
}

#[test]
fn a_move_onto_a_block_that_has_objects_is_bad_unless_they_exclude_each_other() {
    let block = moved("terraform_data.a", "terraform_data.b");
    let base = data("a", "for_each = toset([\"x\"])") + &data("b", "for_each = toset([\"y\"])");
    finds(&edited(&base, &(data("b", "for_each = toset([\"x\", \"y\"])") + &block)), &["bad-move"]);
    let variable = "variable \"on\" {}\n";
    let base = data("a", "count = var.on ? 1 : 0") + &data("b", "count = var.on ? 0 : 1") + variable;
    finds(&edited(&base, &(data("b", "count = 1") + variable + &block)), &[]);
}

#[test]
fn blocks_that_the_engine_rejects_are_bad() {
    let base = data("a", "count = 2");
    let renamed = data("b", "count = 2") + &moved("terraform_data.a", "terraform_data.b");
    for change in [
        base.clone() + "removed {\nfrom = terraform_data.a\n}",
        renamed + &moved("terraform_data.a[0]", "terraform_data.b[0]"),
        base.clone() + &data("c", "") + &moved("terraform_data.a[1]", "terraform_data.c"),
    ] {
        finds(&edited(&base, &change), &["bad-move"]);
    }
}

#[test]
fn a_rename_in_a_module_is_one_block_there_however_many_calls_it_has() {
    let calls: String = (0..70).map(|n| call(&format!("m{n}"), "source = \"./m\"")).collect();
    let module = |name: &str| format!("-- m/main.tf --\n{}", data(name, "input = \"vpc\""));
    fixes(
        &changed(&format!("-- main.tf --\n{calls}{}", module("a")), &module("b")),
        &["m/moved.tf: terraform_data.a -> terraform_data.b"],
    );
}

#[test]
fn no_block_goes_into_an_example() {
    let example = format!("-- examples/a/main.tf --\n{}", call("m", "source = \"../../m\"; name = \"x\""));
    let module = |body: &str| format!("-- m/main.tf --\nvariable \"name\" {{}}\n{}", bucket("b", body));
    let repo =
        changed(&(example + &module("bucket = var.name")), &module("for_each = toset([var.name]); bucket = each.key"));
    finds(&repo, &["missing-move"]);
}

#[test]
fn a_state_that_moves_is_an_error_and_a_root_that_goes_is_a_warning() {
    let root = |dir: &str, key: &str| {
        format!(
            "-- {dir}/main.tf --\nterraform {{\nbackend \"s3\" {{\nbucket = \"b\"\nkey = \"{key}\"\n}}\n}}\n{}",
            data(dir, "")
        )
    };
    let base = root("a", "one") + &root("b", "two");
    changed(&base, &root("a", "new")).run("check").exits(3).says("from s3:b/one to s3:b/new");
    finds(
        &changed(&base, &root("a", "new").replace("terraform {", "# tfmigrate:ignore state-moved\nterraform {")),
        &[],
    );
    let repo = changed(&base, "");
    fs::remove_dir_all(repo.path("b")).unwrap();
    repo.run("check").exits(0).says("warning[state-moved]: the root b is gone");
    repo.write("a/notes.tf", "# tfmigrate:ignore state-moved b\n");
    finds(&repo, &[]);
}

#[test]
fn a_unit_whose_folder_decides_its_key_cannot_be_renamed() {
    let shared = "remote_state {\nbackend = \"s3\"\nconfig = { bucket = \"b\", key = path_relative_to_include() }\n}";
    let unit = "include {\npath = find_in_parent_folders(\"root.hcl\")\n}\nterraform {\nsource = \"../m\"\n}";
    let repo = changed(
        &format!("-- root.hcl --\n{shared}\n-- dev/terragrunt.hcl --\n{unit}\n-- m/main.tf --\n{}", data("a", "")),
        "",
    );
    repo.git("mv dev test");
    repo.run("check").exits(3).says("error[state-moved]").says("from s3:b/dev to s3:b/test");
}

#[test]
fn a_commit_hook_judges_what_is_staged() {
    let repo = edited(&data("a", "input = \"x\""), &data("b", "input = \"x\""));
    let in_hook = |repo: &Repo, words: &str| repo.command(words).env("GIT_INDEX_FILE", ".git/index").assert();
    in_hook(&repo, "check").code(0);
    repo.git("add main.tf");
    in_hook(&repo, "check --fix").code(3);
    repo.has("moved.tf", "from = terraform_data.a");
    repo.git("add moved.tf");
    in_hook(&repo, "check").code(0);
}

#[test]
fn a_value_that_doubles_at_each_step_is_not_passed_in_silence() {
    let locals: String = (1..40).map(|n| format!("l{n} = [local.l{0}, local.l{0}]\n", n - 1)).collect();
    let with = |start: u8| {
        format!("locals {{\nl0 = {start}\n{locals}}}\n{}", bucket("b", "bucket = md5(jsonencode(local.l39))"))
    };
    edited(&with(1), &with(2)).run("check").exits(3).says("limit");
}

#[test]
fn a_new_comment_says_that_an_object_was_moved_in_the_state() {
    let comment = "# tfmigrate:moved-from . aws_s3_bucket.a\n";
    let renamed = comment.to_owned() + &bucket("b", "bucket = \"x\"");
    finds(&edited(&bucket("a", "bucket = \"x\""), &renamed), &[]);
    finds(&edited(&(renamed.clone() + &bucket("a", "bucket = \"y\"")), &renamed), &["destroys"]);
}

#[cfg(unix)]
#[test]
fn no_file_outside_the_repository_is_read() {
    let outside = Repo::new("-- token --\nhunter2");
    let keyed = bucket("b", "for_each = toset([trimspace(file(\"link\"))]); bucket = \"x\"");
    let repo = edited(&bucket("b", "bucket = \"x\""), &keyed);
    std::os::unix::fs::symlink(outside.path("token"), repo.path("link")).unwrap();
    repo.run("check").exits(3).says("aws_s3_bucket.b[*]").hides("hunter2");
}

#[test]
fn a_data_source_that_repeats_the_region_has_its_value() {
    let provider = "provider \"aws\" {\nregion = \"a\"\n}\ndata \"aws_region\" \"it\" {}\n";
    let with = |name: &str| bucket("b", &format!("bucket = \"logs-{name}\"")) + provider;
    finds(&edited(&with("a"), &with("${data.aws_region.it.name}")), &[]);
}

#[test]
fn a_call_that_is_only_renamed_takes_its_nameless_objects_along() {
    let root = |name: &str| format!("-- main.tf --\n{}", call(name, "source = \"./m\"; size = 4"));
    let module =
        format!("-- m/main.tf --\nvariable \"size\" {{}}\n{}", resource("random_id", "r", "byte_length = var.size"));
    fixes(&changed(&(root("a") + &module), &root("b")), &["moved.tf: module.a -> module.b"]);
}

#[test]
fn a_module_that_is_not_downloaded_is_not_taken_to_use_every_provider() {
    let base =
        "provider \"aws\" {\nregion = \"a\"\n}\n".to_owned() + &call("m", "source = \"git::https://example.com/m\"");
    finds(&edited(&(base.clone() + "provider \"mysql\" {\nendpoint = \"db\"\n}"), &base), &[]);
    finds(&edited(&base, &base.replace("\"a\"", "\"b\"")), &["provider-changed"]);
}

#[test]
fn no_whole_block_goes_into_a_module_whose_caller_moves_some_of_its_instances() {
    let root = format!("-- main.tf --\n{}", call("m", "source = \"./m\"; count = 1"));
    let module =
        |name: &str| format!("-- m/main.tf --\n{}", data(name, "count = 2; triggers_replace = \"n${count.index}\""));
    let block = moved("module.m[0].terraform_data.a[1]", "module.m[0].terraform_data.b[1]");
    let repo = changed(&(root.clone() + &module("a")), &(root + &block + &module("b")));
    fixes(&repo, &["m/moved.tf: terraform_data.a[0] -> terraform_data.b[0]"]);
}

#[test]
fn fix_does_not_move_a_call_that_a_block_already_moves_an_object_out_of() {
    let call = |line: &str| format!("module \"site\" {{\n  source = \"./m\"\n  {line}\n}}\n");
    let module = "resource \"terraform_data\" \"db\" {\n  count = 2\n}";
    let repo = Repo::new(&format!("-- m/main.tf --\n{module}\n-- main.tf --\n{}", call("for_each = toset([\"a\"])")));
    repo.commit();
    repo.write("main.tf", call("count = 1"));
    let inner =
        "moved {\n  from = module.site[\"a\"].terraform_data.db[1]\n  to   = module.site[0].terraform_data.db[1]\n}\n";
    repo.write("moved.tf", format!("{inner}moved {{\n  from = module.site[\"a\"]\n  to   = module.site[0]\n}}\n"));
    repo.run("check").exits(3).says("would each have to come first");
    repo.write("moved.tf", inner);
    repo.run("check --fix");
    repo.lacks("moved.tf", "= module.site[0]\n");
}

/// A root whose bucket has the name that `var.n` gives.
fn named_bucket() -> String {
    format!("variable \"n\" {{}}\n{}", bucket("b", "bucket = var.n"))
}

#[test]
fn a_declared_deployment_is_the_same_one_with_other_files_and_not_with_another_workspace() {
    let entry = |lines: &str| format!("-- tfmigrate.toml --\n[[deployment]]\nroot = \".\"\n{lines}\n");
    let base = |lines: &str| {
        format!(
            "-- main.tf --\n{}-- a.tfvars --\nn = \"a\"\n-- b.tfvars --\nn = \"b\"\n{}",
            named_bucket(),
            entry(lines)
        )
    };
    let files = "var_files = [\"a.tfvars\"]";
    changed(&base(files), &entry("var_files = [\"a.tfvars\", \"b.tfvars\"]")).run("check").exits(3).says("[replaces]");
    finds(&changed(&base(files), &entry("var_files = [\"b.tfvars\", \"a.tfvars\"]")), &[]);
    let repo =
        changed(&base(&format!("{files}\nworkspace = \"prod\"")), &entry(&format!("{files}\nworkspace = \"live\"")));
    repo.run("check").exits(3).says("moves from the workspace prod to live");
}

#[test]
fn a_file_of_values_that_moves_and_changes_is_the_same_deployment() {
    let base = format!(
        "-- main.tf --\n{}-- envs/dev.tfvars --\nn = \"d\"\n-- envs/prod.tfvars --\nn = \"p\"\n",
        named_bucket()
    );
    let converted = |name: &str| {
        let repo = changed(&base, &format!("-- envs/prod.tfvars.json --\n{{\"n\": \"{name}\"}}"));
        fs::remove_file(repo.path("envs/prod.tfvars")).unwrap();
        repo
    };
    finds(&converted("p"), &[]);
    converted("x").run("check").exits(3).says("[replaces]").hides("is gone");
}

fn unit(source: &str, inputs: &str) -> String {
    let state = "remote_state {\nbackend = \"s3\"\nconfig = { bucket = \"b\", key = \"u\" }\n}";
    format!("-- u/terragrunt.hcl --\nterraform {{\nsource = \"{source}\"\n}}\n{state}\ninputs = {inputs}\n")
}

#[test]
fn a_file_that_a_unit_reads_is_never_passed_over() {
    for (inputs, finding) in [
        ("merge([for f in [\"../c.yaml\"] : yamldecode(file(f)) if fileexists(f)]...)", "[replaces]"),
        ("merge([for f in fileset(\"..\", \"*.yaml\") : yamldecode(file(\"../${f}\"))]...)", "[replaces]"),
        ("yamldecode(file(\"../${get_env(\"E\", \"c\")}.yaml\"))", "[not-compared]"),
        ("{ name = templatefile(\"../c.yaml\", { a = get_aws_account_id() }) }", "[replaces]"),
        ("{ name = yamldecode(file(\"../${get_env(\"E\", \"c\")}.yaml\")).name }", "[replaces]"),
    ] {
        let text = if inputs.starts_with('{') { "${a}" } else { "" };
        let base = format!(
            "{}-- m/main.tf --\n{}-- c.yaml --\nname: one{text}\n",
            unit("../m", inputs),
            named_bucket().replace("\"n\"", "\"name\"").replace("var.n", "var.name")
        );
        changed(&base, &format!("-- c.yaml --\nname: two{text}\n")).run("check --strict").exits(3).says(finding);
        finds(&changed(&base, "-- README.md --\nWords."), &[]);
    }
}

#[test]
fn another_module_that_is_not_here_is_a_warning_and_another_release_a_note() {
    let base = |source: &str| format!("{}-- store/main.tf --\n{}", unit(source, "{ n = \"a\" }"), named_bucket());
    let registry = |name: &str, version: u8| format!("tfr:///acme/{name}/aws?version={version}.0.0");
    for (old, new, exit) in [
        ("../store".to_owned(), "git::https://example.com/x.git//vpc?ref=v1".to_owned(), 3),
        ("../store".to_owned(), "git::https://example.com/x.git//store?ref=v1".to_owned(), 0),
        (registry("rds", 1), registry("s3-bucket", 1), 3),
        (registry("rds", 1), registry("rds", 2), 0),
    ] {
        changed(&base(&old), &unit(&new, "{ n = \"a\" }")).run("check --strict").exits(exit);
    }
    let root = |source: &str| format!("-- main.tf --\n{}", call("a", &format!("source = \"{source}\"; n = \"a\"")));
    let base = format!("{}-- store/main.tf --\n{}", root("./store"), named_bucket());
    changed(&base, &root("acme/vpc/aws")).run("check --strict").exits(3).says("another module");
    changed(&base, &root("acme/store/aws")).run("check --strict").exits(0);
}
