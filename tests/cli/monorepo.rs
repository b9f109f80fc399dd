//! Many roots: which are left out, and what the summary says of the rest.

use crate::repo::Repo;

const MODULE: &str = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n";

fn call(name: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"../../modules/{name}\"\n}}\n")
}

/// Each root `live/NAME` calls `modules/NAME`.
fn roots<'a>(names: impl IntoIterator<Item = &'a str>) -> Repo {
    let repo = Repo::new("");
    for name in names {
        repo.write(&format!("live/{name}/main.tf"), call(name));
        repo.write(&format!("modules/{name}/main.tf"), MODULE);
    }
    repo
}

fn summary(repo: &Repo) -> String {
    let stdout = repo.run("plan").exits(0).stdout;
    let start = stdout.lines().position(|line| line.contains(" roots: ")).unwrap();
    stdout.lines().skip(start).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_summary_names_every_root_that_a_blocker_stops() {
    let repo = roots(["fine", "shared", "sized"]);
    repo.write("live/idle/main.tf", MODULE);
    repo.write("live/broken/main.tf", call("shared") + &call("absent"));
    repo.write("modules/sized/main.tf", "variable \"region\" {}\n\nprovider \"aws\" {\n  region = var.region\n}\n");
    repo.write("live/sized/main.tf", call("sized").replace("\n}", "\n  region = \"us-east-1\"\n}"));
    repo.write("live/each/main.tf", call("sized").replace("\n}", "\n  for_each = var.regions\n  region = each.key\n}"));
    insta::assert_snapshot!(summary(&repo));
}

#[test]
fn many_roots_fold_into_a_few_lines() {
    let names: Vec<String> = (0..60).map(|number| format!("r{number:02}")).collect();
    let repo = roots(names.iter().map(String::as_str));
    names[30..].iter().for_each(|name| repo.write(&format!("live/{name}/bad.tf"), "}"));
    let summary = summary(&repo);
    assert!(summary.lines().count() < 10 && summary.contains("syntax-error stops 30 roots"), "{summary}");
    let run = repo.run("plan").says("And 29 more like it");
    assert_eq!(run.stdout.matches("note[interface-changed]").count(), 1);
    assert_eq!(run.stdout.matches("blocked[syntax-error]").count(), 30);
    assert_eq!(run.stderr, "", "progress is for terminals");
}

#[test]
fn an_excluded_root_is_left_alone() {
    for glob in ["live/old", "old", "live/o*", "./live/old/", "'live/old/**'", "'**/old'"] {
        let repo = roots(["new", "old"]);
        repo.migrate(&format!("--exclude {glob}"));
        assert_eq!(
            [repo.read("live/old/main.tf"), repo.read("modules/old/main.tf")],
            [call("old"), MODULE.into()],
            "{glob}"
        );
    }
    roots(["new"]).run("plan --exclude 'a['").exits(1).says("is not a glob");
}

#[test]
fn an_ignored_root_is_left_alone_unless_it_is_named() {
    let repo = roots(["new", "old"]);
    repo.write(".gitignore", "old/\n!modules/old/\n");
    repo.migrate("");
    assert_eq!(repo.read("live/old/main.tf"), call("old"));
    repo.migrate("live/old");
}

#[test]
fn a_root_that_is_left_out_still_counts_as_a_caller() {
    let repo = roots(["app"]);
    repo.write("live/copy/main.tf", call("app"));
    repo.blocked("--exclude copy", "outside-caller").says("live/copy");
    repo.write("live/.gitignore", "copy\n");
    repo.blocked("", "outside-caller").says("live/copy");
}

#[test]
fn an_ignored_state_is_still_rebound() {
    let repo = Repo::copy_of("examples/quickstart");
    repo.write(".gitignore", "*.tfstate\n");
    repo.migrate("");
    repo.lacks("terraform.tfstate", "module.cdn.provider");
}

#[test]
fn a_comment_leaves_one_block_alone() {
    let repo = roots(["app"]);
    let kept = "# tfmigrate:ignore\nprovider \"aws\" {\n  alias  = \"kept\"\n  region = \"us-east-1\"\n}\n";
    repo.write("modules/app/main.tf", format!("{MODULE}\n{kept}"));
    repo.migrate("");
    repo.has("modules/app/main.tf", kept)
        .lacks("modules/app/main.tf", "eu-west-1")
        .lacks("live/app/main.tf", "us-east-1");
}

#[cfg(target_os = "linux")]
#[test]
fn a_caller_is_found_in_a_folder_whose_name_is_not_utf8_and_not_through_a_link_in_a_circle() {
    use std::os::unix::ffi::OsStrExt;
    let repo = roots(["app"]);
    let other = repo.path("live").join(std::ffi::OsStr::from_bytes(b"z\xfcrich"));
    std::fs::create_dir(&other).unwrap();
    std::fs::write(other.join("main.tf"), call("app")).unwrap();
    std::os::unix::fs::symlink("..", repo.path("live/again")).unwrap();
    let patch = repo.run("plan --format diff").exits(0).stdout;
    assert_eq!(patch.matches("+provider \"aws\"").count(), 2, "{patch}");
}
