//! `check`: what a change would destroy or misplace.

use serde_json::Value;

use crate::repo::Repo;

/// A repository whose commit has `base`, and whose working tree has the files of `change` in their place.
pub fn changed(base: &str, change: &str) -> Repo {
    let repo = Repo::new(base);
    repo.commit();
    for (name, text) in Repo::new(change).files() {
        repo.write(&name, text);
    }
    repo
}

/// The same, for one file.
pub fn edited(base: &str, change: &str) -> Repo {
    changed(&format!("-- main.tf --\n{base}"), &format!("-- main.tf --\n{change}"))
}

pub fn resource(kind: &str, name: &str, body: &str) -> String {
    format!("resource \"{kind}\" \"{name}\" {{\n{}\n}}\n", body.replace("; ", "\n"))
}

fn queue(name: &str, body: &str) -> String {
    resource("aws_sqs_queue", name, body)
}

pub fn call(name: &str, body: &str) -> String {
    format!("module \"{name}\" {{\n{}\n}}\n", body.replace("; ", "\n"))
}

pub fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
}

pub fn report(repo: &Repo, flags: &str) -> Value {
    let run = repo.run(&format!("check --format json {flags}"));
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr))
}

pub fn ids(repo: &Repo, flags: &str) -> Vec<String> {
    let messages = report(repo, flags)["diagnostics"].as_array().unwrap().clone();
    messages.iter().map(|message| message["id"].as_str().unwrap().to_owned()).collect()
}

/// Requires that `--fix` writes exactly these blocks, each as `FILE: FROM -> TO`, and that no error is left.
#[track_caller]
pub fn fixes(repo: &Repo, expected: &[&str]) {
    repo.run("check").exits(3).says("missing-move");
    let mut written = Vec::new();
    for step in report(repo, "--fix")["steps"].as_array().unwrap() {
        let blocks = step["details"].as_array().unwrap().iter();
        written.extend(blocks.map(|it| format!("{}: {}", step["files"][0].as_str().unwrap(), it.as_str().unwrap())));
    }
    assert_eq!(written, expected);
    repo.run("check").exits(0);
}

/// Requires these findings, and that `--fix` writes nothing.
#[track_caller]
pub fn finds(repo: &Repo, expected: &[&str]) {
    let files = repo.files();
    assert_eq!(ids(repo, "--fix"), expected, "{}", repo.run("check").stdout);
    assert_eq!(repo.files(), files);
}

const APP: &str = "-- app/main.tf --\nvariable \"name\" {}\nresource \"aws_sqs_queue\" \"this\" {\n  name = var.name\n}\n\
    resource \"random_id\" \"this\" {\n  byte_length = 4\n}\n";

#[test]
fn a_rename_reads_well_and_a_dry_run_writes_nothing() {
    let repo = edited(&queue("a", "  name = \"jobs\""), &queue("b", "  name = \"jobs\""));
    let text = repo.run("check").exits(3).stdout;
    insta::assert_snapshot!(text.split(" with HEAD").next().unwrap());
    repo.run("check --fix --dry-run").exits(0).says("+ moved {").hides("missing-move");
    repo.run("check --fix --dry-run --detailed-exitcode --format diff").exits(2).says("+++ b/moved.tf");
    assert!(!repo.path("moved.tf").exists());
}

#[test]
fn ordinary_edits_pass_in_silence() {
    let provider = |tag: &str| {
        format!("provider \"aws\" {{\nregion = \"a\"\ndefault_tags {{\ntags = {{ a = \"{tag}\" }}\n}}\n}}\n")
    };
    let role = |name: &str, body: &str| resource("aws_iam_role", name, body);
    let base =
        provider("x") + &queue("q", "name = \"q\"") + &role("a", "name = \"a\"") + "data \"aws_region\" \"old\" {}";
    let change = provider("y") + &queue("q", "count = 1; name = \"q\"") + &role("a", "name = \"b\"") + &role("c", "");
    edited(&base, &change).run("check --strict").exits(0).says("no findings").hides("aws_").hides(".tf");
}

#[test]
fn mending_a_name_that_was_declared_twice_is_no_bad_move() {
    let first = queue("jobs", "name = \"a\"");
    let repo = edited(&(first.clone() + &queue("jobs", "name = \"b\"")), &(first + &queue("mail", "name = \"b\"")));
    repo.run("check").hides("bad-move");
}

#[test]
fn objects_with_other_names_are_two_objects() {
    let body = |name: &str| format!("name = \"${{var.env}}-{name}\"; delay_seconds = 5; fifo_queue = true");
    let variable = "variable \"env\" {}\n";
    let repo = edited(&(queue("a", &body("a")) + variable), &(queue("b", &body("b")) + variable));
    finds(&repo, &["destroys"]);
    repo.run("check").exits(3).says("error[destroys]");
}

#[test]
fn nameless_parts_follow_their_module() {
    let app = |call_name: &str, name: &str| {
        format!("-- main.tf --\n{}", call(call_name, &format!("source = \"./app\"; name = \"{name}\"")))
    };
    fixes(&changed(&(app("a", "x") + APP), &app("b", "x")), &["moved.tf: module.a -> module.b"]);
    finds(&changed(&(app("a", "x") + APP), &app("b", "y")), &["destroys"]);
}

#[test]
fn replacing_a_key_is_no_move_unless_the_arguments_stay() {
    let passwords =
        |key: &str| resource("random_password", "user", &format!("for_each = toset([\"{key}\"]); length = 16"));
    finds(&edited(&passwords("ann"), &passwords("bob")), &["destroys"]);
    let queues = |key: &str| queue("q", &format!("for_each = {{ {key} = \"jobs\" }}; name = each.value"));
    fixes(&edited(&queues("a"), &queues("b")), &[r#"moved.tf: aws_sqs_queue.q["a"] -> aws_sqs_queue.q["b"]"#]);
}

#[test]
fn twins_are_told_apart_by_their_readers_or_not_at_all() {
    let twins = |one: &str, other: &str| {
        resource("random_id", one, "byte_length = 4") + &resource("random_id", other, "byte_length = 4")
    };
    let readers = |one: &str, other: &str| {
        queue("x", &format!("name = random_id.{one}.hex")) + &queue("y", &format!("name = random_id.{other}.hex"))
    };
    let repo = edited(&(twins("a", "b") + &readers("a", "b")), &(twins("c", "d") + &readers("d", "c")));
    fixes(&repo, &["moved.tf: random_id.a -> random_id.d", "moved.tf: random_id.b -> random_id.c"]);
    let repo = edited(&twins("a", "b"), &twins("c", "d"));
    finds(&repo, &["missing-move", "missing-move"]);
    repo.run("check").says("random_id.c or random_id.d");
}

#[test]
fn what_belongs_to_a_paired_object_follows_it() {
    let bucket = |label: &str, name: &str| {
        let versioning = resource("aws_s3_bucket_versioning", label, &format!("bucket = aws_s3_bucket.{label}.id"));
        resource("aws_s3_bucket", label, &format!("bucket = \"{name}\"")) + &versioning
    };
    let expected = [
        "moved.tf: aws_s3_bucket.a -> aws_s3_bucket.b",
        "moved.tf: aws_s3_bucket_versioning.a -> aws_s3_bucket_versioning.b",
    ];
    fixes(&edited(&bucket("a", "logs"), &bucket("b", "logs")), &expected);
    finds(&edited(&bucket("a", "logs"), &bucket("b", "assets")), &["destroys", "destroys"]);
}

#[test]
fn a_shared_module_gets_one_finding_and_one_block() {
    let root = |name: &str| {
        format!("-- {name}/main.tf --\n{}", call("app", &format!("source = \"../app\"; name = \"{name}\"")))
    };
    let repo = changed(&(root("dev") + &root("prod") + APP), &APP.replace("queue\" \"this", "queue\" \"jobs"));
    for dir in [".", "dev", "app"] {
        assert_eq!(ids(&repo, dir), ["missing-move"]);
    }
    fixes(&repo, &["app/moved.tf: aws_sqs_queue.this -> aws_sqs_queue.jobs"]);
}

#[test]
fn keys_that_a_caller_chooses_are_moved_in_that_caller() {
    let root = |name: &str| {
        format!("-- {name}/main.tf --\n{}", call("app", &format!("source = \"../app\"; name = \"{name}\"")))
    };
    let change = APP.replace("name = var.name", "for_each = toset([var.name])\nname = each.key");
    let repo = changed(&(root("dev") + APP), &change);
    fixes(&repo, &[r#"dev/moved.tf: module.app.aws_sqs_queue.this -> module.app.aws_sqs_queue.this["dev"]"#]);
}

#[test]
fn a_module_is_checked_for_what_no_caller_here_uses() {
    let module = |name: &str| {
        format!(
            "-- m/main.tf --\nvariable \"on\" {{\ndefault = false\n}}\n{}",
            queue(name, "count = var.on ? 1 : 0; name = \"x\"")
        )
    };
    let repo = changed(&(format!("-- main.tf --\n{}", call("m", "source = \"./m\"")) + &module("a")), &module("b"));
    repo.run("check m --fix").exits(0).says("aws_sqs_queue.a -> aws_sqs_queue.b");
}

#[test]
fn the_engines_traps_get_their_blocks() {
    let history = moved("aws_sqs_queue.a", "aws_sqs_queue.b");
    let repo = edited(&(queue("b", "name = \"x\"") + &history), &(queue("b", "count = 1; name = \"x\"") + &history));
    fixes(&repo, &["main.tf: aws_sqs_queue.b -> aws_sqs_queue.b[0]"]);

    let root = |name: &str| format!("-- main.tf --\n{}", call(name, "source = \"./app\"; name = \"x\""));
    let repo = changed(&(root("a") + APP), &(root("b") + &APP.replace("name = var", "count = 1\nname = var")));
    fixes(&repo, &["moved.tf: module.a -> module.b", "app/moved.tf: aws_sqs_queue.this -> aws_sqs_queue.this[0]"]);
}

#[test]
fn a_move_onto_a_renamed_block_goes_to_its_first_name() {
    let history = moved("aws_sqs_queue.old", "aws_sqs_queue.b");
    let repo = edited(&queue("a", "name = \"x\""), &(queue("b", "name = \"x\"") + &history));
    fixes(&repo, &["main.tf: aws_sqs_queue.a -> aws_sqs_queue.old"]);
}

#[test]
fn a_shifted_list_names_for_each() {
    let queues = |names: &str| {
        format!("locals {{\nnames = {names}\n}}\n")
            + &queue("q", "count = length(local.names); name = local.names[count.index]")
    };
    for shifted in [r#"["a", "c"]"#, r#"["z", "a", "b", "c"]"#, r#"["b", "a", "c"]"#] {
        let repo = edited(&queues(r#"["a", "b", "c"]"#), &queues(shifted));
        finds(&repo, &["missing-move"]);
        repo.run("check").says("tfmigrate for-each aws_sqs_queue.q");
    }
    finds(&edited(&queues(r#"["a", "b"]"#), &queues(r#"["a", "x", "c"]"#)), &["replaces"]);
    finds(&edited(&queues(r#"["a", "b"]"#), &queues(r#"["a"]"#)), &["destroys"]);
}

#[test]
fn keys_that_a_variable_decides_are_not_guessed() {
    let with = |body: &str| "variable \"names\" {\ndefault = [\"a\"]\n}\n".to_owned() + &queue("q", body);
    let by_name = with("for_each = toset(var.names); name = each.key");
    finds(&edited(&with("count = length(var.names); name = var.names[count.index]"), &by_name), &["missing-move"]);
    let literal = with("for_each = toset([\"a\"]); name = each.key");
    finds(&edited(&literal, &by_name), &[]);
    finds(&edited(&literal, &by_name.replace("default = [\"a\"]", "")), &["not-compared"]);
    fixes(&edited(&by_name, &by_name.replace("\"q\"", "\"r\"")), &["moved.tf: aws_sqs_queue.q -> aws_sqs_queue.r"]);
}

#[test]
fn a_state_gives_the_keys_and_what_the_files_have_lost() {
    let repo = Repo::copy_of("testdata/check");
    repo.commit();
    finds(&repo, &[]);
    let text = repo.read("main.tf").replace("count = length(var.names)", "for_each = toset(var.names)");
    repo.write("main.tf", text.replace("${var.names[count.index]}", "${each.key}").replace("\"db\"", "\"orders\""));
    repo.commit();
    let expected = [
        "moved.tf: terraform_data.db -> terraform_data.orders",
        r#"moved.tf: terraform_data.queue[0] -> terraform_data.queue["web"]"#,
        r#"moved.tf: terraform_data.queue[1] -> terraform_data.queue["api"]"#,
    ];
    fixes(&repo, &expected);
}

#[test]
fn a_move_that_ends_in_a_destroy_is_bad() {
    let base = queue("a", "name = \"x\"");
    let typo = edited(&base, &(queue("b", "name = \"x\"") + &moved("aws_sqs_queue.a", "module.n.aws_sqs_queue.b")));
    finds(&typo, &["bad-move"]);
    typo.run("check").says("looks like aws_sqs_queue.b");
    let block = moved("aws_sqs_queue.a", "aws_sqs_queue.b");
    finds(&edited(&base, &(queue("b", "count = 1; name = \"x\"") + &block)), &["bad-move"]);
    finds(&edited(&base, &(base.clone() + &queue("b", "") + &block)), &["bad-move"]);
    finds(&edited(&base, &(block + "removed {\nfrom = aws_sqs_queue.b\n}")), &[]);
}

#[test]
fn a_module_that_is_not_downloaded_is_followed_as_one_object() {
    let vpc = |name: &str, version: u8| {
        call(name, &format!("source = \"acme/vpc/aws\"; version = \"{version}\"; name = \"core\""))
    };
    fixes(&edited(&vpc("a", 1), &vpc("b", 1)), &["moved.tf: module.a -> module.b"]);
    finds(&edited(&vpc("a", 1), &vpc("a", 2)), &["not-compared"]);
    finds(
        &edited(&queue("a", ""), &(vpc("m", 1) + &moved("aws_sqs_queue.a", "module.m.aws_sqs_queue.a"))),
        &["not-compared"],
    );
}

#[test]
fn an_edited_provider_is_judged_by_where_it_points() {
    let with = |settings: &str| {
        format!("variable \"region\" {{\ndefault = \"a\"\n}}\nprovider \"aws\" {{\n{settings}\n}}\n{}", queue("q", ""))
    };
    let role = |arn: &str| with(&format!("assume_role {{\nrole_arn = \"arn:aws:iam::{arn}\"\n}}"));
    finds(&edited(&with("region = \"a\""), &with("region = \"b\"")), &["provider-changed"]);
    finds(&edited(&with("region = \"a\""), &with("region = var.region")), &[]);
    finds(&edited(&with("region = \"a\""), &with("region = terraform.workspace")), &["not-compared"]);
    finds(&edited(&role("1:role/x"), &role("1:role/y")), &[]);
    finds(&edited(&role("1:role/x"), &role("2:role/x")), &["provider-changed"]);
    let base = format!("-- main.tf --\n{}-- env/prod.tfvars --\nregion = \"b\"", with("region = var.region"));
    changed(&base, "-- env/prod.tfvars --\nregion = \"c\"")
        .run("check")
        .exits(3)
        .says("region c in place of b")
        .says("This is so in env/prod.tfvars");
}

#[test]
fn another_configuration_must_be_shown_to_be_the_same() {
    let providers = "provider \"aws\" {\nregion = \"a\"\n}\nprovider \"aws\" {\nalias = \"b\"\nregion = \"b\"\n}\n";
    let with = |name: &str, body: &str| queue(name, &format!("name = \"x\"; {body}")) + providers;
    finds(&edited(&with("q", "provider = aws.b"), &with("q", "")), &["provider-changed"]);
    finds(&edited(&with("q", "provider = aws.b"), &with("q", "region = \"b\"")), &[]);
    finds(&edited(&with("q", "provider = aws.b"), &with("r", "")), &["destroys"]);
    finds(&edited(&with("q", "provider = aws.b"), "provider \"aws\" {\nregion = \"a\"\n}"), &["stranded"]);
}

#[test]
fn a_modules_own_provider_is_an_error_only_when_it_is_new() {
    let base = |calls: &str| {
        format!(
            "-- main.tf --\n{calls}\n-- m/main.tf --\nprovider \"aws\" {{\nregion = \"a\"\n}}\n{}",
            queue("q", "name = \"x\"")
        )
    };
    let (a, b) = (call("a", "source = \"./m\""), call("b", "source = \"./m\""));
    finds(&changed(&base(&a), &base(&(a.clone() + &b))), &["new-module-provider"]);
    fixes(&changed(&base(&a), &base(&b)), &["moved.tf: module.a -> module.b"]);
    finds(&changed(&base(&a), &base("removed {\nfrom = module.a\n}")), &["stranded"]);
}

#[test]
fn a_comment_accepts_a_finding_and_stops_its_fix() {
    let change = format!("# tfmigrate:ignore missing-move\n{}", queue("b", "name = \"x\""));
    finds(&edited(&queue("a", "name = \"x\""), &change), &[]);
    let change = format!("# tfmigrate:ignore destroys\n{}", queue("a", "count = 1"));
    finds(&edited(&queue("a", "count = 2"), &change), &[]);
}

#[test]
fn every_format_has_the_finding() {
    let repo = edited(&queue("a", "name = \"x\""), &queue("b", "name = \"x\""));
    repo.run("check --format github").exits(3).says("::error file=main.tf,line=1,title=tfmigrate missing-move::");
    repo.run("check --format sarif").exits(3).says("\"level\": \"error\"");
    repo.run("check --format markdown").exits(3).says("**error** `missing-move` at `main.tf:1`").says("```\nmoved {");
    let report = report(&repo, "");
    assert_eq!(report["diagnostics"][0]["severity"], "error");
    assert_eq!(report["roots"][0]["blockers"][0], 0);
}

#[test]
fn thousands_of_instances_need_one_block() {
    let queues = |name: &str| queue(name, "for_each = toset([for n in range(1000) : \"q${n}\"]); name = each.key");
    fixes(&edited(&queues("a"), &queues("b")), &["moved.tf: aws_sqs_queue.a -> aws_sqs_queue.b"]);
}

/// A deployed root whose `db` has been renamed by hand.
fn renamed_after_deploying() -> Repo {
    let repo = Repo::copy_of("testdata/check");
    repo.write("main.tf", repo.read("main.tf").replace("\"db\"", "\"orders\""));
    repo
}

#[test]
fn plan_warns_of_a_lost_object_and_its_command_mends_it_whatever_git_has() {
    let setups: [fn(&Repo); 4] = [
        |repo| repo.commit(),
        |repo| repo.git("init"),
        |repo| std::fs::remove_dir(repo.path(".git")).unwrap(),
        |repo| {
            repo.write(".gitignore", "*.tf\n");
            repo.commit();
            repo.write(".gitignore", "");
        },
    ];
    for setup in setups {
        let repo = renamed_after_deploying();
        setup(&repo);
        let run = repo.run("plan --detailed-exitcode").exits(0).says("warning[missing-move]");
        run.says("terraform_data.db has become terraform_data.orders").says("`tfmigrate check --fix`");
        repo.run("check --fix").exits(0);
        repo.has("moved.tf", "from = terraform_data.db");
        repo.run("plan").hides("missing-move");
    }
}

#[test]
fn plans_advice_keeps_the_flags_and_fits_the_engine() {
    let repo = renamed_after_deploying();
    std::fs::rename(repo.path("terraform.tfstate"), repo.path("other.json")).unwrap();
    repo.run("plan --state other.json").says("`tfmigrate check --fix --state other.json`");
    repo.write("other.json", repo.read("other.json").replace("\"1.15.5\"", "\"1.0.11\""));
    repo.run("plan --state other.json").says("`terraform state mv terraform_data.db terraform_data.orders`");
}

#[test]
fn plan_says_nothing_of_an_object_that_is_only_deleted() {
    let repo = Repo::copy_of("testdata/check");
    repo.write("main.tf", resource("terraform_data", "other", "input = \"unrelated\""));
    repo.run("plan").exits(0).hides("missing-move").hides("destroys");
}

#[test]
fn a_key_from_a_modules_default_is_not_written_into_the_module() {
    let module =
        |body: &str| format!("-- m/main.tf --\nvariable \"zone\" {{\ndefault = \"east\"\n}}\n{}", queue("q", body));
    let base = format!("-- main.tf --\n{}{}", call("m", "source = \"./m\""), module("name = var.zone"));
    let repo = changed(&base, &module("for_each = toset([var.zone]); name = each.key"));
    fixes(&repo, &[r#"moved.tf: module.m.aws_sqs_queue.q -> module.m.aws_sqs_queue.q["east"]"#]);
}

#[test]
fn what_tfvars_switch_off_in_every_workspace_is_no_successor() {
    let variable = "variable \"spaces\" {}\n";
    let base = |prod: bool| {
        let values = format!("spaces = {{ dev = {{ on = false }}, prod = {{ on = {prod} }} }}");
        format!("-- terraform.tfvars --\n{values}\n-- main.tf --\n{variable}{}", queue("a", "name = \"x\""))
    };
    let switched = queue("b", "count = var.spaces[terraform.workspace].on ? 1 : 0; name = \"x\"");
    let change = format!("-- main.tf --\n{variable}{switched}");
    finds(&changed(&base(false), &change), &["destroys"]);
    fixes(&changed(&base(true), &change), &["moved.tf: aws_sqs_queue.a -> aws_sqs_queue.b[0]"]);
}

#[test]
fn a_key_that_a_tfvars_file_loses_is_destroyed_and_one_that_it_gains_is_not() {
    let values = |names: &str| format!("-- prod.tfvars --\nnames = {names}\n");
    let queues = queue("q", "for_each = toset(var.names); name = each.key");
    let base = format!("{}-- main.tf --\nvariable \"names\" {{}}\n{queues}", values(r#"["a", "b"]"#));
    finds(&changed(&base, &values(r#"["a"]"#)), &["destroys"]);
    finds(&changed(&base, &values(r#"["a", "b", "c"]"#)), &[]);
}

#[test]
fn a_twin_in_another_region_is_not_the_successor() {
    let provider = "provider \"aws\" {\nregion = \"a\"\n}\n";
    let twins = queue("x", "name = \"jobs\"; region = \"b\"") + &queue("y", "name = \"jobs\"; region = \"a\"");
    let repo = edited(&(queue("q", "name = \"jobs\"") + provider), &(twins + provider));
    fixes(&repo, &["moved.tf: aws_sqs_queue.q -> aws_sqs_queue.y"]);
}

#[test]
fn a_new_call_of_a_missing_module_and_an_examples_region_are_no_errors() {
    let repo = edited(&queue("a", ""), &(queue("a", "") + &call("m", "source = \"./submodule/m\"")));
    repo.run("check").exits(0).says("not-compared");
    let example = |region: &str| {
        format!("-- examples/basic/main.tf --\nprovider \"aws\" {{\nregion = \"{region}\"\n}}\n{}", queue("q", ""))
    };
    changed(&example("a"), &example("b")).run("check").exits(0).says("no findings");
}

#[test]
fn moved_blocks_whose_ends_are_crossed_are_bad() {
    let base = queue("q", "count = 2; name = [\"x\", \"y\"][count.index]");
    let keyed = queue("q", "for_each = toset([\"x\", \"y\"]); name = each.key");
    let moves = |first, second| {
        moved("aws_sqs_queue.q[0]", &format!("aws_sqs_queue.q[\"{first}\"]"))
            + &moved("aws_sqs_queue.q[1]", &format!("aws_sqs_queue.q[\"{second}\"]"))
    };
    finds(&edited(&base, &(keyed.clone() + &moves("x", "y"))), &[]);
    let crossed = edited(&base, &(keyed + &moves("y", "x")));
    finds(&crossed, &["bad-move", "bad-move"]);
    crossed.run("check").exits(3).says("aws_sqs_queue.q[0] looks like aws_sqs_queue.q[\"x\"]");
}

#[test]
fn a_name_that_goes_to_another_block_is_a_warning() {
    let base = queue("main", "name = \"one\"");
    let next = queue("main", "name = \"two\"");
    let repo = edited(&base, &(next.clone() + &queue("old", "name = \"one\"")));
    repo.run("check").says("warning[missing-move]: the name of aws_sqs_queue.main is now that of aws_sqs_queue.old");
    repo.run("check --strict").exits(3);
    for other in [
        String::new(),
        queue("old", "name = \"one\"; region = \"far\""),
        "# tfmigrate:ignore missing-move\n".to_owned() + &queue("old", "name = \"one\""),
    ] {
        finds(&edited(&base, &(next.clone() + &other)), &["replaces"]);
    }
}

#[test]
fn a_module_whose_objects_are_gone_already_can_be_deleted() {
    let module = format!("-- m/main.tf --\nprovider \"aws\" {{\nregion = \"a\"\n}}\n{}", queue("a", ""));
    let base = format!("-- main.tf --\n{}{module}", call("m", "source = \"./m\""));
    let removed = "removed {\n  from = module.m\n}";
    let repo = changed(&base, &format!("-- main.tf --\n{removed}"));
    repo.run("check").exits(3).says("`# tfmigrate:ignore stranded`");
    repo.write("main.tf", format!("# tfmigrate:ignore stranded\n{removed}"));
    finds(&repo, &[]);
}

#[test]
fn a_block_that_opentofu_now_switches_off_is_destroyed() {
    let base = format!("-- .opentofu-version --\n1.11.0\n-- main.tf --\n{}", queue("a", ""));
    let switched = format!("-- main.tf --\n{}", queue("a", "lifecycle {; enabled = false; }"));
    let repo = changed(&base, &switched);
    finds(&repo, &["destroys"]);
    repo.commit();
    repo.write("main.tf", repo.read("main.tf") + &queue("new", "lifecycle {; enabled = false; }"));
    finds(&repo, &[]);
}

#[test]
fn a_move_in_one_instance_of_a_module_leaves_the_implied_move_of_another() {
    let root = call("site", "source = \"./m\"; count = 2");
    let base = format!("-- main.tf --\n{root}-- m/main.tf --\n{}", queue("q", "count = 1"));
    let written = moved("module.site[1].aws_sqs_queue.q[0]", "module.site[1].aws_sqs_queue.q");
    finds(&changed(&base, &format!("-- moved.tf --\n{written}-- m/main.tf --\n{}", queue("q", ""))), &[]);
}
