//! Objects whose provider configuration was deleted.

use std::fs;
use std::process::Command;

use crate::repo::Repo;

const CALL: &str =
    "module \"backups\" {\n  source = \"./modules/backups\"\n  name   = \"shop\"\n  region = \"eu-west-1\"\n}\n";
const IRELAND: &str = "provider \"aws\" {\n  alias  = \"ireland\"\n  region = \"eu-west-1\"\n}\n";
const MODULE: &str = "modules/backups/main.tf";
const STATE: &str = "terraform.tfstate";

pub fn git(repo: &Repo, args: &str) {
    let mut command = Command::new("git");
    command.current_dir(repo.path("")).env("HOME", repo.path("")).env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
    let output = command.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args.split(' ')).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

pub fn commit(repo: &Repo) {
    git(repo, "add -A");
    git(repo, "commit -m change");
}

fn replace(repo: &Repo, name: &str, old: &str, new: &str) {
    assert!(repo.read(name).contains(old), "{name} lacks {old}");
    repo.write(name, repo.read(name).replace(old, new));
}

/// The quickstart, with nothing left to migrate but module.backups.
fn deployed() -> Repo {
    let repo = Repo::copy_of("examples/quickstart");
    replace(&repo, "modules/cdn/main.tf", "provider \"aws\"", "# tfmigrate:ignore\nprovider \"aws\"");
    git(&repo, "init");
    repo
}

/// Commits, and then leaves `rest` in place of the call and of all that follows it, and deletes the module.
fn delete_module(repo: &Repo, rest: &str) {
    commit(repo);
    let main = repo.read("main.tf");
    repo.write("main.tf", format!("{}{rest}", &main[..main.find("module \"backups\"").unwrap()]));
    fs::remove_dir_all(repo.path("modules/backups")).unwrap();
}

fn without_history() -> Repo {
    let repo = deployed();
    delete_module(&repo, IRELAND);
    fs::remove_dir_all(repo.path(".git")).unwrap();
    repo
}

#[test]
fn the_last_settings_are_recovered_however_long_ago() {
    for later_commits in [0, 1, 4] {
        let repo = deployed();
        replace(&repo, MODULE, "= var.region", "= \"us-east-2\"");
        commit(&repo);
        replace(&repo, MODULE, "= \"us-east-2\"", "= var.region");
        delete_module(&repo, "");
        for number in 0..later_commits {
            repo.write("later.tf", format!("# {number}\n"));
            commit(&repo);
        }
        repo.migrate("").says("the same settings as in commit");
        repo.has("main.tf", "provider \"aws\" { alias = \"backups\" region = \"eu-west-1\" }");
        repo.has(STATE, "aws\\\"].backups").lacks(STATE, "module.backups.provider");
    }
}

#[test]
fn an_identical_configuration_is_reused() {
    let repo = deployed();
    delete_module(&repo, IRELAND);
    repo.migrate("");
    repo.lacks("main.tf", "backups").has(STATE, "aws\\\"].ireland");
}

#[test]
fn a_nested_call_is_followed_through_its_old_arguments() {
    let repo = deployed();
    let outer = "module \"outer\" {\n  source = \"./outer\"\n  area   = \"eu\"\n}\n";
    replace(&repo, "main.tf", CALL, outer);
    let inner = CALL.replace("./modules", "../modules").replace("\"eu-", "\"${var.area}-");
    repo.write("outer/main.tf", format!("variable \"area\" {{}}\n{inner}"));
    replace(&repo, STATE, "module.backups", "module.outer.module.backups");
    commit(&repo);
    repo.write("outer/main.tf", "variable \"area\" {}\n");
    git(&repo, "mv modules/backups modules/moved");
    commit(&repo);
    repo.migrate("");
    repo.has("main.tf", "alias = \"outer_backups\" region = \"eu-west-1\"");
}

#[test]
fn a_deleted_root_alias_is_restored_or_rebound() {
    let repo = deployed();
    delete_module(&repo, IRELAND);
    repo.migrate("");
    commit(&repo);
    replace(&repo, "main.tf", IRELAND, "");
    repo.migrate("").says("Restore aws.ireland");
    replace(&repo, "main.tf", "\"ireland\"", "\"dublin\"");
    repo.migrate("--rebind aws.ireland=aws.dublin");
    repo.has(STATE, "aws\\\"].dublin").lacks(STATE, "ireland");
}

#[test]
fn a_root_value_that_changed_or_went_blocks() {
    let local = |region: &str| format!("locals {{\n  home = \"{region}\"\n}}\n");
    let variable = |region: &str| format!("variable \"home\" {{\n  default = \"{region}\"\n}}\n");
    for (name, then, now, reason) in [
        ("local.home", local("eu-west-1"), local("eu-west-2"), "has changed"),
        ("local.home", local("eu-west-1"), String::new(), "local.home, which is gone"),
        ("var.home", variable("eu-west-1"), variable("eu-west-2"), "has changed"),
        ("data.aws_region.x.name", "data \"aws_region\" \"x\" {}".into(), String::new(), "data.aws_region.x, which"),
    ] {
        let repo = deployed();
        replace(&repo, "main.tf", "\"eu-west-1\"\n}\n", &format!("{name}\n}}\n{then}"));
        delete_module(&repo, &now);
        repo.blocked("", "stranded-objects").says(reason).says("--rebind module.backups.aws=");
    }
}

#[test]
fn a_variable_is_recovered_only_while_its_tfvars_value_stays() {
    let repo = deployed();
    replace(&repo, "main.tf", "\"eu-west-1\"", "var.home");
    repo.write("variables.tf", "variable \"home\" {\n  type = string\n}\n");
    repo.write("terraform.tfvars", "home = \"eu-west-1\"\n");
    delete_module(&repo, "");
    repo.write("terraform.tfvars", "home = \"eu-west-2\"\n");
    repo.blocked("", "stranded-objects").says("var.home, whose value has changed");
    repo.write("terraform.tfvars", "other = 1\nhome  = \"eu-west-1\"\n");
    repo.migrate("");
    repo.has("main.tf", "region = var.home");
}

#[test]
fn a_block_that_cannot_come_back_blocks() {
    for (setting, reason) in [
        ("profile = aws_sns_topic.failures.name", "its own resources"),
        ("profile = file(\"${path.module}/profile\")", "modules/backups/profile, which is gone"),
        ("custom_ca_bundle = \"${path.module}/profile\"", "modules/backups/profile, which is gone"),
        ("secret_key = \"hunter2hunter2\"", "literal secret"),
        ("# secret_key = \"hunter2hunter2\"", "literal secret"),
    ] {
        let repo = deployed();
        repo.write("modules/backups/profile", "ops");
        replace(&repo, MODULE, "= var.region", &format!("= var.region\n  {setting}"));
        delete_module(&repo, "");
        repo.blocked("", "stranded-objects").says(reason).says("--rebind").hides("hunter2");
    }
}

#[test]
fn history_that_the_state_contradicts_blocks() {
    let repo = deployed();
    replace(&repo, "main.tf", "eu-west-1", "eu-west-3");
    delete_module(&repo, "");
    repo.blocked("", "stranded-objects").says("it is for region eu-west-3").says("shows");
}

#[test]
fn a_shallow_clone_is_told_to_fetch() {
    let repo = deployed();
    delete_module(&repo, "");
    commit(&repo);
    git(&repo, "clone --depth=1 --no-local . clone");
    repo.blocked("clone", "stranded-objects").says("git fetch --unshallow");
}

#[test]
fn a_choice_is_checked_against_the_state() {
    let repo = without_history();
    repo.blocked("", "stranded-objects").says("--rebind module.backups.aws=aws.ireland");
    repo.blocked("--rebind module.backups.aws=aws", "state-contradiction").says("eu-west-1");
    repo.migrate("--rebind module.backups.aws=aws.ireland").says("the state confirms the region");
}

#[test]
fn a_choice_that_nothing_confirms_is_called_unchecked() {
    let repo = without_history();
    replace(&repo, "main.tf", "region = \"eu-west-1\"", "profile = \"eu\"");
    let flag = "--rebind 'module.backups.provider[\"registry.terraform.io/hashicorp/aws\"]=aws.ireland'";
    repo.migrate(flag).says("warning[unchecked-rebind]");
}

#[test]
fn a_mistyped_choice_lists_the_candidates() {
    let repo = without_history();
    repo.run("plan --rebind module.backup.aws=aws.ireland").exits(1).says("under module.backups.aws");
    repo.run("plan --rebind module.backups.aws=aws.irland").exits(1).says("aws and aws.ireland");
    repo.run("plan --rebind module.backups.aws=google").exits(1).says("aws and aws.ireland");
    repo.run("plan --rebind module.cdn.aws.edge=aws.ireland").exits(1).says("no object is stranded");
    repo.run("plan --rebind module.backups").exits(1).says("module.old.aws=aws.ireland");
}

/// module.backups has lost its block by hand, and inherits the root's configuration, which has `settings`.
fn deleted_by_hand(settings: &str) -> Repo {
    let repo = deployed();
    commit(&repo);
    let module = repo.read(MODULE);
    let start = module.find("provider \"aws\"").unwrap();
    let end = start + module[start..].find("\n}\n").unwrap() + 3;
    repo.write(MODULE, format!("{}{}", &module[..start], &module[end..]));
    let passing = CALL.replace("\n}", "\n  providers = { aws = aws.new }\n}");
    let block = format!("variable \"home\" {{}}\nprovider \"aws\" {{\n  alias = \"new\"\n  {settings}\n}}\n");
    replace(&repo, "main.tf", CALL, &(passing + &block));
    repo
}

#[test]
fn a_block_that_was_lifted_by_hand_is_compared_through_history() {
    deleted_by_hand("region = \"eu-west-1\"").migrate("").says("the same settings as in commit").says("Checked: all");
    let repo = deleted_by_hand("region = \"eu-west-1\"\n  profile = \"tenant\"");
    repo.blocked("", "state-contradiction").says("differ in profile").says(MODULE).hides("tenant");
    repo.follow("", "--rebind").says("warning[unchecked-rebind]").says("aws_sns_topic.failures").hides("Checked: all");
    repo.run("plan --detailed-exitcode").exits(0);
}

#[test]
fn evidence_is_weighed_with_tfvars_and_flags_applied() {
    let repo = deleted_by_hand("region = var.home");
    fs::remove_dir_all(repo.path(".git")).unwrap();
    repo.run("plan").says("warning[unchecked-rebind]").hides("Checked: all");
    repo.write("terraform.tfvars", "home = \"eu-west-1\"\n");
    repo.run("plan").says("the state confirms the region and account").says("Checked: all");
    repo.write("z.auto.tfvars.json", r#"{"home": "eu-west-3",}"#);
    repo.run("plan").says("z.auto.tfvars.json does not parse").hides("Checked: all");
    repo.write("z.auto.tfvars.json", r#"{"home": "eu-west-3"}"#);
    repo.blocked("", "state-contradiction").says("is for eu-west-3");
    repo.run("plan --var home=eu-west-1").says("the state confirms");
    repo.write("env/prod.tfvars", "home = \"eu-west-1\"\n");
    repo.run("plan").says("warning[unchecked-rebind]");
    repo.run("plan --var-file env/prod.tfvars").says("the state confirms");
}

#[test]
fn a_matching_region_does_not_make_up_for_the_account() {
    let repo = without_history();
    replace(&repo, "main.tf", "\"ireland\"", "\"ireland\"\n  profile = \"other\"");
    repo.blocked("", "stranded-objects").says("=aws.ALIAS");
    repo.run("plan --rebind module.backups.aws=aws.ireland").says("unchecked").hides("Checked: all");
    let role = "assume_role {\n    role_arn = \"arn:aws:iam::222222222222:role/x\"\n  }";
    replace(&repo, "main.tf", "profile = \"other\"", role);
    repo.blocked("--rebind module.backups.aws=aws.ireland", "state-contradiction").says("222222222222");
}

#[test]
fn history_follows_a_root_whose_folder_has_moved() {
    let repo = deployed();
    commit(&repo);
    let main = repo.read("main.tf");
    repo.write("live/main.tf", main[..main.find("module \"backups\"").unwrap()].replace("./modules", "../modules"));
    git(&repo, "mv terraform.tfstate live/");
    git(&repo, "rm -r main.tf modules/backups");
    commit(&repo);
    repo.migrate("live").says("Recover the provider of module.backups");
}

#[test]
fn objects_that_were_moved_are_not_set_up_to_be_destroyed() {
    let repo = deployed();
    commit(&repo);
    replace(&repo, "main.tf", "module \"backups\"", "# tfmigrate:ignore\nmodule \"archive\"");
    replace(&repo, MODULE, "provider \"aws\"", "# tfmigrate:ignore\nprovider \"aws\"");
    let before = repo.files();
    let run = repo.run("apply").says("warning[moved-objects]").hides("Nothing to do");
    run.says("from = module.backups.aws_sns_topic.failures").says("to   = module.archive.aws_sns_topic.failures");
    assert_eq!(before, repo.files());
}

const EDGE: &str = "provider \"aws\" {\n  alias  = \"edge\"\n  region = var.region\n}\n";
const USER: &str = "variable \"region\" {}\nresource \"aws_vpc\" \"x\" {\n  provider = aws.edge\n}\n";

/// Two calls, one of them nested, of a module whose `block` was then deleted by hand. No state is read.
fn never_passed(block: &str) -> Repo {
    let call = |name: &str, source: &str, region: &str| {
        format!("module \"{name}\" {{\n  source = \"{source}\"\n  region = \"{region}\"\n}}\n")
    };
    let repo = Repo::new(&format!(
        "-- main.tf --\n{}module \"mid\" {{\n  source = \"./mid\"\n}}\n-- mid/main.tf --\n{}-- m/main.tf --\n{block}{USER}",
        call("near", "./m", "eu-west-1"),
        call("far", "../m", "us-east-1")
    ));
    git(&repo, "init");
    commit(&repo);
    repo.write("m/main.tf", USER);
    commit(&repo);
    repo
}

#[test]
fn an_alias_that_was_never_passed_gets_its_old_settings() {
    let repo = never_passed(EDGE);
    repo.migrate("").says("from commit");
    repo.has("providers.tf", "alias = \"near_edge\" region = \"eu-west-1\"").has("main.tf", "aws.edge = aws.near_edge");
    repo.has("providers.tf", "alias = \"mid_far_edge\" region = \"us-east-1\"");
    repo.has("main.tf", "aws.edge = aws.mid_far_edge").has("mid/main.tf", "aws.edge = aws.edge");
}

#[test]
fn a_block_that_cannot_leave_its_module_must_be_put_back() {
    let own = format!("{}resource \"a_b\" \"c\" {{}}\n", EDGE.replace("var.region", "a_b.c.region"));
    let repo = never_passed(&own);
    repo.blocked("", "missing-provider").says("Put the module back as it was in commit");
    git(&repo, "checkout HEAD~ -- m");
    repo.follow("--no-other-states", "apply");
}

#[test]
fn a_root_alias_of_the_same_name_is_not_passed_on_trust() {
    let repo = Repo::copy_of("examples/quickstart");
    replace(&repo, MODULE, "provider \"aws\"", "# tfmigrate:ignore\nprovider \"aws\"");
    git(&repo, "init");
    commit(&repo);
    let module = repo.read("modules/cdn/main.tf");
    let start = module.find("provider \"aws\"").unwrap();
    let end = start + module[start..].find("\n}\n").unwrap() + 3;
    repo.write("modules/cdn/main.tf", format!("{}{}", &module[..start], &module[end..]));
    repo.write("edge.tf", EDGE.replace("var.region", "\"ap-south-1\""));
    repo.run("plan").says("as aws.edge, with the settings of commit").hides("blocked[");
    fs::remove_dir_all(repo.path(".git")).unwrap();
    repo.blocked("", "state-contradiction").says("ap-south-1");
}

#[test]
fn a_default_confirms_nothing_but_can_contradict() {
    let repo = deleted_by_hand("region = var.home");
    replace(&repo, "main.tf", "variable \"home\" {}", "variable \"home\" {\n  default = \"eu-west-1\"\n}");
    repo.run("plan").says("warning[unchecked-rebind]");
    replace(&repo, "main.tf", "default = \"eu-west-1\"", "default = \"eu-west-3\"");
    repo.blocked("", "state-contradiction").says("eu-west-3").says("--var");
    repo.migrate("--var home=eu-west-1");
}

#[test]
fn objects_have_moved_if_a_block_without_state_names_them() {
    let topic =
        |label: &str, name: &str| format!("resource \"aws_sns_topic\" \"{label}\" {{\n  name = \"{name}\"\n}}\n");
    let moved = deployed();
    delete_module(&moved, &topic("alerts", "shop-backup-failures"));
    moved.run("plan").says("warning[moved-objects]").says("to   = aws_sns_topic.alerts").hides("rebind-state");
    let deleted = deployed();
    delete_module(&deleted, &topic("failures", "another"));
    deleted.migrate("").says("Recover").hides("moved-objects");
}

#[test]
fn a_block_from_before_the_alias_was_passed_is_not_brought_back() {
    let repo = never_passed(EDGE);
    let unpassed = repo.read("main.tf");
    repo.write("edge.tf", EDGE.replace("var.region", "\"ap-south-1\""));
    replace(&repo, "main.tf", "\n}", "\n  providers = { aws.edge = aws.edge }\n}");
    commit(&repo);
    repo.write("main.tf", unpassed);
    fs::remove_file(repo.path("edge.tf")).unwrap();
    repo.blocked("", "missing-provider").hides("eu-west-1");
}

#[test]
fn a_default_that_was_turned_into_an_alias_by_hand_is_found_through_the_state() {
    let repo = deployed();
    commit(&repo);
    let module = repo.read(MODULE);
    let start = module.find("provider \"aws\"").unwrap();
    let end = start + module[start..].find("\n}\n").unwrap() + 3;
    let resources = module[end..].replace("\" {\n", "\" {\n  provider = aws.own\n");
    repo.write(MODULE, format!("{}{resources}", &module[..start]));
    repo.migrate("").says("as aws.own, with the settings of commit").says("Checked: all");
    repo.has("main.tf", "aws.own = aws.backups").lacks(STATE, "module.backups.provider");
}

#[test]
fn a_constant_is_followed_through_the_outputs_of_a_module_that_is_gone() {
    for (marks, is_recovered) in [("", true), ("  sensitive = true\n", false)] {
        let repo = deployed();
        repo.write("modules/backups/c/main.tf", format!("output \"region\" {{\n  value = \"eu-west-1\"\n{marks}}}\n"));
        replace(&repo, MODULE, "var.region\n}", "module.c.region\n}\nmodule \"c\" {\n  source = \"./c\"\n}");
        delete_module(&repo, "");
        if is_recovered {
            repo.migrate("");
            repo.has("main.tf", "alias = \"backups\" region = \"eu-west-1\"");
        } else {
            repo.blocked("", "stranded-objects");
        }
    }
}
