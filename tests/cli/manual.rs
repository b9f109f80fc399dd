//! The commands that only show something.

use serde_json::{Value, json};

use crate::repo::Repo;

#[test]
fn providers_draws_who_uses_what() {
    let repo = Repo::copy_of("examples/quickstart");
    let [tree, mermaid] =
        ["tree", "mermaid"].map(|format| repo.run(&format!("providers --format {format}")).exits(0).stdout);
    insta::assert_snapshot!(tree + "\n" + &mermaid);
}

#[test]
fn providers_marks_a_configuration_that_only_the_state_has() {
    let repo = Repo::copy_of("examples/quickstart");
    repo.write("main.tf", "provider \"aws\" {}\n");
    repo.run("providers").exits(0).says("module.backups.aws [stranded]");
    let report: Value = serde_json::from_str(&repo.run("providers --format json").stdout).unwrap();
    let gone = &report["roots"][0]["configurations"][1];
    assert_eq!([&gone["kind"], &gone["file"]], [&json!("stranded"), &Value::Null]);
    assert_eq!(gone["address"], r#"module.backups.provider["registry.terraform.io/hashicorp/aws"]"#);
}

#[test]
fn providers_marks_an_alias_that_nothing_configures() {
    let repo = Repo::new("-- main.tf --\nresource \"aws_vpc\" \"x\" {\n  provider = aws.nowhere\n}");
    repo.run("providers").says("aws.nowhere [missing]");
    repo.run("providers --format json").says("\"provider\": null");
}

#[test]
fn a_setting_stays_text_in_mermaid() {
    let repo = Repo::new("-- main.tf --\nprovider \"aws\" {\n  region = \"\\\"]) <b>\"\n}");
    repo.run("providers --format mermaid").says("region #34;#93;#41; #60;b#62;");
}

#[test]
fn explain_lists_topics_and_shows_a_page_with_its_example() {
    let repo = Repo::new("");
    repo.run("explain").exits(0).says("lift-provider").says("syntax-error");
    repo.run("explain lift-provider").exits(0).says("- provider \"").says("+ provider \"");
    repo.run("explain module-cycle").exits(0).says("Blocker. ").hides("##");
}

#[test]
fn explain_suggests_the_nearest_id() {
    let repo = Repo::new("");
    repo.run("explain lift-providr").exits(1).says("`tfmigrate explain lift-provider`");
    repo.run("explain zzz").exits(1).says("`tfmigrate explain` lists them");
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    let repo = Repo::new("");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        repo.run(&format!("completions {shell}")).exits(0).says("detailed-exitcode");
    }
    repo.run("man").exits(0).says(".SH APPLY").says("dry\\-run");
}
