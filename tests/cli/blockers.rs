//! What stops a unit, what that says, and that other units go ahead.

use crate::repo::Repo;

const MODULE: &str = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n";

fn call(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n")
}

/// The root `live` calls the module `m`.
fn repo(more: &str) -> Repo {
    Repo::new(&format!("-- live/main.tf --\n{}-- m/main.tf --\n{MODULE}{more}", call("m", "../m")))
}

#[test]
fn a_syntax_error_shows_its_line() {
    let repo = repo("-- m/broken.tf --\nresource \"aws_vpc\" \"this\" {\n  name = = 1\n}");
    insta::assert_snapshot!(repo.blocked("", "syntax-error").stdout);
    repo.run("plan").exits(0);
    repo.run("plan --detailed-exitcode").exits(3);
}

#[test]
fn a_typo_that_only_0_11_would_accept_is_an_error_in_a_newer_tree() {
    let repo = repo("-- m/more.tf --\nlocals {\n  a = var.b\n}\n-- m/typo.tf --\nlocals {\n  c = 1,\n  d = 2\n}");
    repo.blocked("", "syntax-error").says("typo.tf:2");
}

#[test]
fn a_broken_file_elsewhere_blocks_only_the_modules_that_it_names() {
    repo("-- other/main.tf --\nmodule \"m\" {\n  source = \"../m\"\n")
        .blocked("live", "syntax-error")
        .says("other/main.tf");
    repo("-- other/main.tf --\nlocals {").migrate("live");
}

#[test]
fn other_units_go_ahead() {
    let more = format!(
        "-- live/more.tf --\n{}-- shared/main.tf --\n{MODULE}-- other/main.tf --\n{}",
        call("s", "../shared"),
        call("s", "../shared")
    );
    let repo = repo(&more);
    insta::assert_snapshot!(repo.run("apply live --to 0.13").exits(3).stdout);
    repo.lacks("m/main.tf", "provider").has("shared/main.tf", MODULE).lacks("live/more.tf", "providers");
}

#[test]
fn excluded_and_ignored_roots_count_as_callers() {
    let other = format!("-- other/main.tf --\n{}", call("m", "../m"));
    repo(&other).blocked("--exclude other", "outside-caller").says("other");
    repo(&format!("{other}-- .gitignore --\nother/")).blocked("", "outside-caller");
    repo("").blocked("m", "outside-caller").says("live");
    let quoted = "-- live/more.tf --\nresource \"aws_vpc\" \"this\" {\n  provider = \"aws\"\n}";
    repo(&format!("{other}{quoted}")).blocked("live --to 1.15", "outside-caller");
}

#[test]
fn callers_are_found_with_no_repository_too() {
    let repo = repo(&format!("-- other/main.tf --\n{}", call("m", "../m")));
    std::fs::remove_dir(repo.path(".git")).unwrap();
    repo.blocked("live", "outside-caller");
}

#[test]
fn a_computed_source_could_be_any_module_that_it_ends_like() {
    repo(&format!("-- other/main.tf --\n{}", call("m", "${var.base}/m"))).blocked("", "unknown-module-source");
    repo(&format!("-- other/main.tf --\n{}", call("m", "git::https://example.com/m?ref=${var.tag}"))).migrate("");
}

#[test]
fn a_missing_folder_and_a_cycle_are_named() {
    repo(&format!("-- live/more.tf --\n{}", call("gone", "../gone")))
        .blocked("", "missing-module")
        .says("live/more.tf:2");
    repo(&call("again", "../live")).blocked("", "module-cycle");
    repo(&call("again", "./")).blocked("", "module-cycle").says("m/main.tf:5");
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_named() {
    let repo = repo("");
    std::os::unix::fs::symlink("../nowhere.tf", repo.path("m/link.tf")).unwrap();
    repo.blocked("", "syntax-error").says("m/link.tf").says("../nowhere.tf");
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_not_waited_for() {
    let repo = repo("");
    assert!(std::process::Command::new("mkfifo").arg(repo.path("m/pipe.tf")).status().unwrap().success());
    repo.blocked("", "syntax-error").says("m/pipe.tf").says("not an ordinary file");
}

#[test]
fn a_state_that_cannot_be_read_stops_its_files_too() {
    let state = std::fs::read_to_string(crate::repo::project_path("testdata/states/aws.tfstate")).unwrap();
    let encrypted =
        std::fs::read_to_string(crate::repo::project_path("testdata/states/tofu-encrypted.tfstate")).unwrap();
    for (text, reason) in [
        (&state[..state.len() / 2], "line"),
        (&encrypted, "encrypted"),
        (&state.replacen("\"version\": 4", "\"version\": 5", 1), "5"),
    ] {
        let repo = repo("");
        repo.write("live/terraform.tfstate.d/eu/terraform.tfstate", text);
        repo.blocked("", "unreadable-state").says("terraform.tfstate.d/eu").says(reason);
    }
}

#[test]
fn a_downloaded_module_is_read_and_never_edited() {
    let repo = Repo::new(&format!("-- main.tf --\n{}", call("vpc", "example/vpc/aws")));
    repo.run("apply").exits(0).says("note[not-downloaded]");
    repo.write(
        ".terraform/modules/modules.json",
        r#"{"Modules":[{"Key":"","Dir":"."},{"Key":"vpc","Dir":".terraform/modules/vpc"}]}"#,
    );
    repo.write(".terraform/modules/vpc/main.tf", MODULE);
    repo.blocked("", "downloaded-module").says("module.vpc").says("main.tf:1");
}

#[test]
fn a_generated_file_is_never_edited() {
    let repo = repo("");
    repo.write("m/main.tf", format!("// TERRAMATE: GENERATED AUTOMATICALLY DO NOT EDIT\n\n{MODULE}"));
    repo.blocked("", "generated-file").says("generate_hcl");
}

#[test]
fn a_new_output_may_not_change_a_whole_module_value() {
    let repo = repo("-- live/outputs.tf --\noutput \"all\" {\n  value = module.m\n}");
    repo.write("m/main.tf", "provider \"aws\" {\n  region = data.aws_region.this.name\n}\n");
    repo.blocked("", "whole-module-reference").says("outputs.tf:2");
}

#[test]
fn an_alias_that_nothing_configures_is_not_guessed() {
    let repo = repo("");
    repo.write("m/main.tf", "resource \"aws_vpc\" \"this\" {\n  provider = aws.dns\n}\n");
    repo.blocked("", "missing-provider").says("m/main.tf:2");
}

#[test]
fn a_module_graph_that_doubles_at_each_level_is_refused() {
    let repo = Repo::new("-- m30/main.tf --\nlocals {}");
    for level in 0..30 {
        let next = format!("../m{}", level + 1);
        repo.write(&format!("m{level}/main.tf"), call("a", &next) + &call("b", &next));
    }
    repo.blocked("", "limit").says("50000 module instances");
}

#[test]
fn a_local_that_refers_to_itself_is_refused() {
    let repo = repo("");
    repo.write("m/main.tf", "locals {\n  a = local.a\n}\nprovider \"aws\" {\n  region = local.a\n}\n");
    repo.blocked("", "limit");
}

#[test]
fn a_folder_with_no_configuration_is_an_error() {
    Repo::new("").run("plan").exits(1).says("no Terraform or OpenTofu files");
    Repo::new("").run("plan nowhere").exits(1).says("nowhere");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let repo = repo("");
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_tfmigrate"))
        .arg("plan")
        .arg(repo.path(""))
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn configurations_that_double_at_each_level_are_refused() {
    let repo = Repo::new("-- m11/main.tf --\nvariable \"x\" {}\nprovider \"aws\" {\n  region = var.x\n}");
    for level in 0..11 {
        let call =
            |name| format!("module \"{name}\" {{\n  source = \"../m{}\"\n  x = \"${{var.x}}{name}\"\n}}\n", level + 1);
        repo.write(&format!("m{level}/main.tf"), format!("variable \"x\" {{}}\n{}{}", call("a"), call("b")));
    }
    repo.blocked("", "limit").says("more than 1000 configurations");
}
