//! Migration files, with the engine's check left out. The end-to-end cases have it.

use serde_json::Value;

use crate::repo::{Repo, project_path};

fn repo() -> Repo {
    let repo = Repo::new("-- a/main.tf --\n-- b/main.tf --");
    repo.write("a/terraform.tfstate", std::fs::read(project_path("testdata/states/terraform-1.15.tfstate")).unwrap());
    repo
}

fn within(actions: &[&str]) -> String {
    format!("migration \"state\" \"m\" {{\n  dir = \"a\"\n  skip_plan = true\n  actions = {actions:?}\n}}\n")
}

fn between(from: &str, to: &str, actions: &[&str]) -> String {
    let skips = "from_skip_plan = true\n  to_skip_plan = true";
    format!(
        "migration \"multi_state\" \"m\" {{\n  from_dir = {from:?}\n  to_dir = {to:?}\n  {skips}\n  actions = {actions:?}\n}}\n"
    )
}

/// The resources' names, each after its module.
fn names(repo: &Repo, state: &str) -> String {
    let state: Value = serde_json::from_str(&repo.read(state)).unwrap();
    let name = |it: &Value| {
        format!("{}:{}", it["module"].as_str().unwrap_or_default().replace("module.", ""), it["name"].as_str().unwrap())
    };
    let mut names: Vec<String> = state["resources"].as_array().unwrap().iter().map(name).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn a_job_that_is_repeated_changes_nothing() {
    let jobs: [(&[&str], &str); 9] = [
        (
            &["mv null_resource.reader null_resource.x", "mv null_resource.x null_resource.y"],
            ":y app.inner:leaf app:facts app:last app:pair",
        ),
        (
            &["mv null_resource.reader null_resource.x", "rm null_resource.x module.app.module.inner"],
            "app:facts app:last app:pair",
        ),
        (
            &["mv null_resource.reader null_resource.old", "mv module.app.null_resource.last null_resource.reader"],
            ":old :reader app.inner:leaf app:facts app:pair",
        ),
        (
            &["rm null_resource.reader", "mv module.app.null_resource.last null_resource.reader"],
            ":reader app.inner:leaf app:facts app:pair",
        ),
        (
            &["mv module.app module.app.module.core"],
            ":reader app.core.inner:leaf app.core:facts app.core:last app.core:pair",
        ),
        (&["mv module.app module.app[0]"], ":reader app[0].inner:leaf app[0]:facts app[0]:last app[0]:pair"),
        (
            &["xmv module.app.null_resource.* null_resource.app_$1"],
            ":app_last :app_pair :reader app.inner:leaf app:facts",
        ),
        (&["xmv * module.all.$1"], "all.app.inner:leaf all.app:facts all.app:last all.app:pair all:reader"),
        (
            &["replace-provider hashicorp/null example.com/acme/null"],
            ":reader app.inner:leaf app:facts app:last app:pair",
        ),
    ];
    for (actions, expected) in jobs {
        let repo = repo();
        repo.write("m.hcl", within(actions));
        let before = repo.files();
        repo.run("plan m.hcl --detailed-exitcode").exits(2).says("Not checked").hides("Checked:");
        assert_eq!(repo.files(), before);
        repo.run("apply m.hcl").exits(0);
        assert_eq!(names(&repo, "a/terraform.tfstate"), expected);
        let after = repo.files();
        repo.run("apply m.hcl").exits(0).says("Nothing to do");
        assert_eq!(repo.files(), after, "{actions:?}");
        repo.run("undo").exits(0);
        assert_eq!(
            repo.read("a/terraform.tfstate").replace("\"serial\": 9", "\"serial\": 7"),
            before["a/terraform.tfstate"]
        );
    }
}

#[test]
fn a_swap_runs_once() {
    let repo = repo();
    let (a, b) = ("null_resource.reader", "module.app.null_resource.last");
    repo.write(
        "m.hcl",
        within(&[&format!("mv {a} null_resource.t"), &format!("mv {b} {a}"), &format!("mv null_resource.t {b}")]),
    );
    let start = repo.read("a/terraform.tfstate");
    repo.run("apply m.hcl").exits(0).hides("already");
    let swapped = repo.files();
    repo.run("apply m.hcl").exits(0).says("as the journal shows").says("Nothing to do");
    assert_eq!(repo.files(), swapped);

    repo.run("undo").exits(0);
    repo.run("apply m.hcl").exits(0).says("Changed 1 state");
    // A backup that is restored has every object where the file found it.
    repo.write("a/terraform.tfstate", start);
    repo.run("apply m.hcl").exits(0).says("Changed 1 state");
}

#[test]
fn a_move_that_was_taken_back_runs_again_whatever_else_has_changed() {
    let repo = repo();
    repo.write("m.hcl", within(&["mv null_resource.reader null_resource.t"]));
    repo.write("back.hcl", within(&["mv null_resource.t null_resource.reader", "rm module.app.null_resource.last"]));
    for file in ["m.hcl", "back.hcl", "m.hcl"] {
        repo.run(&format!("apply {file}")).exits(0).says("Changed 1 state");
    }
}

#[test]
fn a_swap_in_three_runs_is_not_repeated_either() {
    let repo = repo();
    let (a, b, spare) = ("null_resource.reader", "module.app.null_resource.last", "null_resource.t");
    for (name, from, to) in [("1.hcl", a, spare), ("2.hcl", b, a), ("3.hcl", spare, b)] {
        repo.write(name, within(&[&format!("mv {from} {to}")]));
        repo.run(&format!("apply {name}")).exits(0);
    }
    for files in ["1.hcl", "1.hcl 2.hcl 3.hcl"] {
        repo.run(&format!("apply {files}")).exits(0).says("Nothing to do");
    }
}

#[test]
fn the_engine_is_asked_even_if_no_action_had_work() {
    let repo = repo();
    repo.write("m.hcl", within(&["rm null_resource.raeder"]).replace("true", "false"));
    let output = repo.command("plan m.hcl").env("TFMIGRATE_EXEC_PATH", "no-such-engine").assert().code(1);
    assert!(String::from_utf8_lossy(&output.get_output().stderr).contains("cannot plan a (workspace default)"));
}

#[test]
fn the_flags_for_init_complete_a_backend() {
    for flags in ["-upgrade -backend-config=path=prod.tfstate", "--backend-config 'path=prod.tfstate'"] {
        let repo = repo();
        repo.write("a/main.tf", "terraform {\n  backend \"local\" {}\n}\n");
        repo.write("a/prod.tfstate", repo.read("a/terraform.tfstate"));
        repo.write("m.hcl", within(&["mv null_resource.reader null_resource.renamed"]));
        repo.command("apply m.hcl").env("TF_CLI_ARGS_init", flags).assert().success();
        repo.has("a/prod.tfstate", "renamed").lacks("a/terraform.tfstate", "renamed");
    }
}

#[test]
fn the_other_tools_settings_find_a_file_and_stop_a_bare_apply() {
    let repo = repo();
    repo.write("changes/m.hcl", within(&["mv null_resource.reader null_resource.renamed"]));
    repo.write(".tfmigrate.hcl", "tfmigrate {\n  migration_dir = \"changes\"\n  history {}\n}\n");
    let before = repo.files();
    repo.run("apply").exits(1).says(".tfmigrate.hcl:3: with this history");
    assert_eq!(repo.files(), before);
    repo.run("apply b").exits(0);
    repo.run("apply m.hcl").exits(0).says("changes/m.hcl").says("does not record this run");
    repo.has("a/terraform.tfstate", "renamed");
}

#[test]
fn a_file_that_to_root_wrote_runs_whether_or_not_moves_are_pending() {
    let moves = [("null_resource.reader", "null_resource.between"), ("null_resource.between", "null_resource.db")];
    for absorbed in ["reader", "between", "db"] {
        let repo = repo();
        let state = repo.read("a/terraform.tfstate").replace("\"reader\"", &format!("\"{absorbed}\""));
        std::fs::remove_file(repo.path("a/terraform.tfstate")).unwrap();
        let blocks: String =
            moves.iter().map(|(from, to)| format!("moved {{\n  from = {from}\n  to = {to}\n}}\n")).collect();
        repo.write("a/main.tf", format!("resource \"null_resource\" \"db\" {{}}\n{blocks}"));
        for root in ["a", "b"] {
            let backend =
                format!("terraform {{\n  backend \"s3\" {{\n    bucket = \"b\"\n    key = \"{root}\"\n  }}\n}}\n");
            repo.write(&format!("{root}/backend.tf"), backend);
        }
        repo.run("mv null_resource.db --to-root ../b -C a").exits(0).hides("to have been applied");

        for root in ["a", "b"] {
            repo.write(&format!("{root}/backend.tf"), "");
        }
        repo.write("a/terraform.tfstate", state);
        let file = "tfmigrate/001_move_db_to_b.hcl";
        repo.write(
            file,
            repo.read(file).replace("  actions", "  from_skip_plan = true\n  to_skip_plan = true\n  actions"),
        );
        repo.run("plan b").says("has not been run");
        repo.run(&format!("apply {file}")).exits(0);
        assert_eq!(names(&repo, "b/terraform.tfstate"), ":db");
        repo.lacks("a/terraform.tfstate", &format!("\"{absorbed}\""));
    }
}

#[test]
fn results_chain_from_file_to_file_even_both_ways() {
    let repo = repo();
    repo.write("1.hcl", between("a", "b", &["xmv * $1"]));
    repo.run("apply 1.hcl").exits(0).says("b/terraform.tfstate (new)");
    repo.write("2.hcl", between("b", "a", &["mv module.app module.web"]));
    repo.run("apply 2.hcl").exits(0);
    repo.write("3.hcl", between("a", "b", &["mv module.web.module.inner module.inner"]));
    repo.write("4.hcl", between("b", "a", &["mv null_resource.reader null_resource.back"]));
    for _ in 0..2 {
        repo.run("apply 3.hcl 4.hcl").exits(0);
        assert_eq!(names(&repo, "a/terraform.tfstate"), ":back web:facts web:last web:pair");
        assert_eq!(names(&repo, "b/terraform.tfstate"), "inner:leaf");
    }
}

#[test]
fn json_reads_the_environment_and_names_a_workspace() {
    let repo = repo();
    repo.write("a/terraform.tfstate.d/eu/terraform.tfstate", repo.read("a/terraform.tfstate"));
    let body = r#"{"dir": "a", "workspace": "${env.STAGE}", "to_skip_plan": true, "actions": ["xmv null_resource.r* null_resource.$${1}_x"]}"#;
    repo.write("m.json", format!(r#"{{"migration": {{"state": {{"m": {body}}}}}}}"#));
    repo.run("apply m.json").exits(1).says("m.json:1").says("env.NAME");
    repo.command("apply m.json").env("STAGE", "eu").assert().success();
    repo.has("a/terraform.tfstate.d/eu/terraform.tfstate", "eader_x").lacks("a/terraform.tfstate", "eader_x");
}

#[test]
fn a_malformed_file_gets_its_line_and_cause_and_nothing_is_written() {
    let good = within(&["mv null_resource.reader null_resource.x"]);
    let faults = [
        (String::new(), "bad.hcl:1: a migration file has exactly one"),
        (good.repeat(2), "bad.hcl:6: a migration file has exactly one"),
        (good.replace("\"state\"", "\"stat\""), "bad.hcl:1: `stat` is no type"),
        (good.replace("skip_plan", "skip"), "bad.hcl:3: a state migration has no `skip`"),
        (good.replace("true", "\"maybe\""), "bad.hcl:3: `skip_plan` must be true or false"),
        (good.replace("\"a\"", "\"nowhere\""), "bad.hcl:1: there is no folder nowhere"),
        (good.replace("dir = \"a\"", "workspace = \"../x\""), "bad.hcl:2: `../x` is not the name"),
        (good.replace("= true", "= = true"), "bad.hcl:3: "),
        (within(&[]), "bad.hcl:4: `actions` must be a list"),
        (within(&["move a.b a.c"]), "bad.hcl:4: `move` is no action"),
        (within(&["mv -dry-run a.b a.c"]), "with no options"),
        (within(&["mv a.b 'a.c"]), "is not closed"),
        (within(&["mv a.b a.c[\"k\"]"]), "in single quotes"),
        (within(&["mv a.b c.d"]), "resources of one type"),
        (within(&["mv null_resource.raeder null_resource.y"]), "The nearest: null_resource.x"),
        (
            within(&["mv null_resource.x module.app.null_resource.last"]),
            "has an object at module.app.null_resource.last",
        ),
        (within(&["mv module.app.module.inner module.app"]), "has an object at module.app."),
        (within(&["xmv null_resource.x* null_resource.$1_y"]), "the pattern matches null_resource.x"),
        (between("a", "b", &["rm a.b"]), "bad.hcl:6: a multi_state migration takes only"),
        ("tfmigrate {\n}\n".to_owned(), "history mode"),
    ];
    let repo = repo();
    repo.write("good.hcl", &good);
    for (text, message) in faults {
        repo.write("bad.hcl", text);
        let before = repo.files();
        repo.run("apply good.hcl bad.hcl").exits(1).says(message);
        assert_eq!(repo.files(), before);
    }
    repo.run("plan a/main.tf").exits(1).says("is a file");
    repo.run("plan good.hcl --unroll").exits(1).says("--unroll does not go with");
}

#[test]
fn a_pattern_that_matches_nothing_is_a_warning() {
    let repo = repo();
    repo.write("m.hcl", within(&["xmv aws_*.x aws_$1.y"]));
    repo.run("apply m.hcl").exits(0).says("warning: aws_*.x matches nothing");
}

#[test]
fn plan_warns_in_both_roots_until_the_file_has_run() {
    let repo = repo();
    repo.write(".git/HEAD", "");
    repo.write("tfmigrate/m.hcl", between("a", "b", &["mv null_resource.reader null_resource.reader"]));
    repo.run("plan b").hides("pending-migration");
    repo.write("b/main.tf", "resource \"null_resource\" \"reader\" {}\n");
    for root in ["a", "b"] {
        repo.run(&format!("plan {root} --no-other-states"))
            .says("tfmigrate/m.hcl has not been run")
            .says("`tfmigrate apply tfmigrate/m.hcl`");
    }
    repo.run("apply tfmigrate/m.hcl").exits(0);
    for root in ["a", "b"] {
        repo.run(&format!("plan {root}")).hides("pending-migration");
    }
    repo.write("b/backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    repo.run("plan b").says("tfmigrate/m.hcl may not have been run");
}

#[test]
fn plan_warns_of_a_pattern_that_has_not_run() {
    let repo = repo();
    repo.write(".git/HEAD", "");
    repo.write("tfmigrate/m.hcl", between("a", "b", &["xmv null_resource.r* null_resource.new_r$1"]));
    repo.run("plan b").hides("pending-migration");
    repo.write("b/main.tf", "resource \"null_resource\" \"new_reader\" {}\n");
    repo.run("plan").says("tfmigrate/m.hcl has not been run").says("destroy null_resource.reader");

    repo.write("a/main.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    repo.run("plan b").says("may not have been run").says("what matches null_resource.r*");

    repo.write("a/main.tf", "");
    repo.run("apply tfmigrate/m.hcl").exits(0);
    repo.run("plan b").hides("pending-migration");
}

#[test]
fn an_object_that_moves_gets_the_provider_of_its_new_block() {
    let repo = repo();
    let block = "resource \"null_resource\" \"pair\" {\n  provider = null.eu\n  count = 2\n}\n";
    repo.write("b/main.tf", format!("provider \"null\" {{\n  alias = \"eu\"\n}}\n{block}"));
    repo.write("m.hcl", between("a", "b", &["mv module.app.null_resource.pair null_resource.pair"]));
    repo.run("apply m.hcl").exits(0);
    repo.has("b/terraform.tfstate", r#""provider[\"registry.terraform.io/hashicorp/null\"].eu""#);
    repo.lacks("b/terraform.tfstate", "module.app").lacks("a/terraform.tfstate", "pair");
}
