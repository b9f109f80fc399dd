//! Each command that a message gives works as it is printed, and leads to a finished migration.

use crate::repo::Repo;

const PROVIDER: &str = "provider \"aws\" {\n  region = \"eu-west-1\"\n}";
const CALL: &str = "module \"m\" {\n  source = \"../m\"\n}";
const BACKEND: &str = "terraform {\n  backend \"s3\" {\n    bucket = \"a\"\n    key = \"b\"\n  }\n}";

fn repo(more: &str) -> Repo {
    Repo::new(&format!("-- live/main.tf --\n{CALL}\n-- m/main.tf --\n{PROVIDER}\n{more}"))
}

/// Runs the first command in each output, until one applies. Returns the commands.
#[track_caller]
fn follow_to_the_end(repo: &Repo, start: &str) -> Vec<String> {
    let mut commands = vec![start.to_owned()];
    for _ in 0..6 {
        let command = commands.last().unwrap();
        let run = repo.run(command).exits(0);
        if command.starts_with("apply") {
            repo.lacks("m/main.tf", "provider \"aws\"");
            return commands;
        }
        let next = run.stdout.split('`').find_map(|piece| piece.strip_prefix("tfmigrate "));
        commands.push(next.expect(&run.stdout).to_owned());
    }
    panic!("the advice goes in a circle: {commands:#?}");
}

#[test]
fn one_obstacle_after_another_is_passed_with_the_flags_that_passed_the_last() {
    let template = format!("{CALL}\n{{% if large %}}");
    let repo = repo(&format!(
        "-- m/terraform.tfvars --\na = 1\n-- other/main.tf --\n{CALL}\n\
         -- templates/{{{{cookiecutter.name}}}}/main.tf --\n{}\n-- it's [old]/main.tf --\n{template}",
        template.replace("../m", "../../m")
    ));
    let commands = follow_to_the_end(&repo, "plan live --to 1.5");
    let last = commands.last().unwrap();
    for flag in ["--to 1.5", "--split-root", "cookiecutter", "[old]"] {
        assert!(last.contains(flag), "{commands:#?}");
    }
    repo.has("other/main.tf", "providers = {");
}

#[test]
fn instances_with_their_own_settings_lead_to_unroll() {
    let call = CALL.replace("\n}", "\n  for_each = toset([\"a\", \"b\"])\n  region = each.key\n}");
    let repo = repo(&format!("-- live/main.tf --\n{call}"));
    repo.write("m/main.tf", "variable \"region\" {}\nprovider \"aws\" {\n  region = var.region\n}\n");
    assert_eq!(follow_to_the_end(&repo, "plan live --to 1.5").last().unwrap(), "apply --to 1.5 --unroll live");
}

#[test]
fn a_file_can_be_excluded_by_its_own_name() {
    let repo = repo(&format!("-- fixture/bad.tf --\n{CALL}\nlocals {{"));
    repo.migrate("--exclude bad.tf").says("warning[unread-caller]");
}

#[test]
fn a_guess_that_a_module_is_a_root_names_its_file() {
    repo("-- m/terraform.tfvars --\na = 1").blocked("", "root-and-module").says("m/terraform.tfvars");
    repo(&format!("-- m/backend.tf --\n{BACKEND}")).blocked("", "root-and-module").says("m/backend.tf:2");
    let repo = repo("");
    repo.write("m/terraform.tfstate.d/trial/terraform.tfstate", "");
    repo.migrate("");
}

#[test]
fn only_a_change_that_bears_on_a_state_advises_remote() {
    repo(&format!("-- live/backend.tf --\n{BACKEND}")).run("plan --to 1.5").says("`tfmigrate apply --remote --to 1.5`");
    let quoted = "resource \"aws_vpc\" \"a\" {\n  provider = \"aws\"\n}";
    let repo = Repo::new(&format!("-- .terraform-version --\n1.5.7\n-- main.tf --\n{BACKEND}\n{quoted}"));
    repo.run("apply").exits(0).says("Unquote").says("Not read").hides("--remote");
}

#[test]
fn a_change_to_the_top_level_module_leads_to_its_upgrade_note() {
    let example = CALL.replace("../m", "../..");
    let top = Repo::new(&format!("-- main.tf --\n{PROVIDER}\n-- examples/basic/main.tf --\n{example}"));
    top.run("plan").says("warning[published-module]");
    top.follow("", "--as-module").says("Upgrade note").hides("published-module");
    repo("").run("plan").hides("published-module");
}

#[test]
fn only_an_old_state_that_was_read_stops_an_upgrade() {
    let repo = repo(&format!("-- live/backend.tf --\n{BACKEND}\n-- .terraform-version --\n0.11.14"));
    repo.migrate("--to 1.15").hides("upgrade-stop");
}
