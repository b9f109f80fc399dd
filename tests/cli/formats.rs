//! The formats for programs, and what every format keeps out.

use serde_json::{Value, json};

use crate::repo::Repo;

const APP: &str = r#"
-- live/main.tf --
module "app" {
  source = "../app"
}
-- app/main.tf --
provider "aws" {
  region     = "eu-west-1"
  secret_key = "wJalrXUtnFEMI"
}

resource "aws_vpc" "this" {}
"#;

fn parsed(repo: &Repo, args: &str) -> Value {
    serde_json::from_str(&repo.run(args).stdout).unwrap()
}

#[test]
fn json_has_the_steps_messages_and_roots() {
    let repo = Repo::new(APP);
    repo.write("broken/main.tf", "\nmodule \"gone\" {\n  source = \"./gone\"\n}\n");
    insta::assert_snapshot!(repo.run("plan --format json --to 1.15").exits(0).stdout);
}

#[test]
fn apply_reports_what_it_did_in_every_format() {
    assert_eq!(parsed(&Repo::new(APP), "apply --format json")["applied"], true);
    assert_eq!(parsed(&Repo::new(APP), "apply --format sarif")["runs"][0]["results"][0]["level"], "note");
    Repo::new(APP).migrate("--format github").says("::notice file=app/main.tf,line=1,").hides("::warning");
}

#[test]
fn paths_are_from_the_top_of_the_repository_wherever_it_is_run() {
    let repo = Repo::new(APP);
    let output = repo.command("plan --format json").current_dir(repo.path("live")).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!([&report["roots"][0]["path"], &report["steps"][0]["file"]], ["live", "app/main.tf"]);
}

#[test]
fn a_later_step_points_at_the_line_on_disk() {
    let repo = Repo::new(APP);
    let quoted = "\nresource \"aws_vpc\" \"quoted\" {\n  provider = \"aws\"\n}\n";
    repo.write("app/main.tf", repo.read("app/main.tf") + quoted);
    repo.run("plan --format github --to 1.15").says("file=app/main.tf,line=9,title=tfmigrate unquote-references");
}

#[test]
fn output_is_the_same_in_every_run_and_every_checkout() {
    for format in ["text", "json", "sarif", "github"] {
        let [first, second] = [(); 2]
            .map(|()| Repo::copy_of("examples/quickstart").run(&format!("plan --format {format}")).exits(0).stdout);
        assert_eq!(first, second);
    }
}

#[test]
fn only_the_patch_holds_a_secret() {
    let repo = Repo::new(APP);
    repo.write("broken/main.tf", "provider \"x\" {\n  token = \"wJalrXUtnFEMI-2\" oops\n}\n");
    for command in [
        "plan",
        "plan --format json",
        "plan --format sarif",
        "plan --format github",
        "providers",
        "providers --format json",
    ] {
        repo.run(command).exits(0).says("syntax-error").hides("wJalr");
    }
    repo.run("plan --format diff").says("wJalrXUtnFEMI");
}

#[test]
fn markdown_lists_the_steps_and_fits_in_a_comment() {
    let repo = Repo::new(APP);
    repo.run("plan --format markdown").exits(0).says("**step** `lift-provider` at `app/main.tf:1`").hides("wJalr");
    let calls = (0..400).map(|n| format!("module \"m{n}\" {{\n  source = \"./@team{n}\"\n}}\n"));
    repo.write("broken/main.tf", calls.collect::<String>());
    let run = repo.run("plan --format markdown").says("400 warnings").says("`broken/@team0`").says("did not fit");
    assert!((60_000..65_536).contains(&run.stdout.len()));
}

#[test]
fn a_clean_project_gives_empty_reports() {
    let repo = Repo::new("-- main.tf --\nprovider \"aws\" {}");
    assert_eq!(parsed(&repo, "plan --format sarif")["runs"][0]["results"], json!([]));
    assert_eq!(repo.run("plan --format github --detailed-exitcode").exits(0).stdout, "");
}

#[cfg(unix)]
#[test]
fn a_folders_name_stays_text() {
    let repo = Repo::new(
        "-- main.tf --\nmodule \"app\" {\n  source = \"./a,b: 5%{0}\\n::error::\\u001b[8m\"\n}"
            .replace("%{", "%%{")
            .as_str(),
    );
    repo.write("a,b: 5%{0}\n::error::\x1b[8m/main.tf", "provider \"aws\" {\n  region = \"\x1b[8m\u{9b}\"\n}\n");
    let github = repo.run("plan --format github").exits(0).says("file=a%2Cb%3A 5%25{0}%0A%3A%3Aerror").hides("\x1b");
    assert!(github.stdout.lines().all(|line| line.starts_with("::warning file") || line.starts_with("::notice file")));
    repo.run("plan --format sarif").says("a%2Cb%3A%205%25%7B0%7D%0A").says("5%{{0}}");
    for command in ["plan", "providers"] {
        let output = repo.command(command).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            text.contains("\x1b[1m") && text.contains("␛[8m") && !text.contains("\x1b[8m") && !text.contains('\u{9b}'),
            "{text}"
        );
    }
}

#[test]
fn a_secret_on_a_line_that_does_not_parse_is_hidden() {
    let lines = [
        "password = \"a\"s3cr\"",
        "password: s3cr",
        "password \"s3cr\"",
        "login = { password = 's3cr' }",
        "auth { secret_key = 's3cr' }",
    ];
    for line in lines {
        let repo = Repo::new(&format!("-- main.tf --\nprovider \"x\" {{\n  {line}\n}}"));
        repo.run("plan").says("syntax-error").hides("s3cr");
    }
}
