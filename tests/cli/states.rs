//! Rebinding states that real engines wrote.

use crate::repo::{Repo, project_path};

const STATE: &str = "terraform.tfstate";

fn quickstart() -> Repo {
    Repo::copy_of("examples/quickstart")
}

/// The configuration of the states in `testdata/states`, as far as providers go.
fn deployed_by(engine: &str) -> Repo {
    let repo = Repo::new(
        r#"
-- main.tf --
resource "null_resource" "reader" {}

module "app" {
  source = "./app"
}
-- app/main.tf --
provider "null" {
  alias = "own"
}

resource "null_resource" "pair" {
  provider = "null.own"
}
"#,
    );
    repo.write(STATE, std::fs::read(project_path(&format!("testdata/states/{engine}.tfstate"))).unwrap());
    repo
}

fn changed_lines(before: &str, after: &str) -> Vec<String> {
    assert_eq!(before.lines().count(), after.lines().count());
    before.lines().zip(after.lines()).filter(|(old, new)| old != new).map(|(_, new)| new.trim().to_owned()).collect()
}

#[test]
fn only_provider_strings_and_the_serial_change() {
    let repo = quickstart();
    let before = repo.read(STATE);
    repo.migrate("").hides("arn:aws");
    let changed = changed_lines(&before, &repo.read(STATE));
    let provider = |alias| format!(r#""provider": "provider[\"registry.terraform.io/hashicorp/aws\"].{alias}","#);
    assert!(changed[0].starts_with("\"serial\""));
    assert_eq!(changed[1..], [provider("eu_west_1"), provider("eu_west_1"), provider("us_east_1")]);
}

#[test]
fn each_engines_state_keeps_its_format_and_its_form_of_address() {
    for (engine, target) in [("terraform-0.11", "Terraform 0.11"), ("terraform-0.12", "Terraform 0.12")] {
        let repo = deployed_by(engine);
        repo.migrate("").says(&format!("{target} (from terraform.tfstate)"));
        repo.has(STATE, r#""provider": "provider.null.own""#)
            .lacks(STATE, "module.app.provider")
            .lacks(STATE, "hashicorp");
    }
}

#[test]
fn an_upgrade_qualifies_every_address_and_is_not_undone_by_the_next_run() {
    let repo = deployed_by("terraform-0.12");
    repo.migrate("--to 1.15").says("warning[newer-target]");
    repo.lacks(STATE, "provider.null").has(STATE, r#"provider[\"registry.terraform.io/hashicorp/null\"].own"#);
    repo.run("plan --detailed-exitcode").exits(0);
}

#[test]
fn opentofu_has_its_own_registry() {
    let repo = deployed_by("terraform-1.15");
    repo.migrate("--to tofu-1.11");
    repo.lacks(STATE, "registry.terraform.io").run("plan").says("OpenTofu");
}

#[test]
fn the_state_follows_after_the_files_were_merged() {
    let (together, apart) = (quickstart(), quickstart());
    together.migrate("");
    apart.migrate("--skip rebind-state");
    apart.migrate("").says("the state confirms the region");
    assert_eq!(apart.files(), together.files());
}

#[test]
fn a_block_that_was_deleted_by_hand_is_caught_by_the_states_evidence() {
    let repo = quickstart();
    repo.migrate("");
    repo.write(STATE, quickstart().read(STATE));
    repo.write("main.tf", repo.read("main.tf").replace("aws = aws.eu_west_1", "aws = aws"));
    repo.run("apply").exits(3).says("blocked[state-contradiction]").says("in region eu-west-1");
    repo.has(STATE, "module.backups.provider");
}

#[test]
fn an_orphan_follows_its_provider() {
    let repo = quickstart();
    repo.write("modules/backups/main.tf", repo.read("modules/backups/main.tf").replace("\"failures\"", "\"renamed\""));
    repo.migrate("");
    repo.lacks(STATE, "module.backups.provider");
}

#[test]
fn a_moved_module_is_not_stranded() {
    let repo = quickstart();
    let moved = "moved {\n  from = module.backups\n  to   = module.vault\n}\n";
    repo.write("main.tf", repo.read("main.tf").replace("module \"backups\"", "module \"vault\"") + moved);
    repo.migrate("");
    repo.has(STATE, r#"aws\"].eu_west_1"#).has(STATE, r#""module": "module.backups""#);
}

#[test]
fn states_are_found_wherever_the_backend_or_the_flag_puts_them() {
    let repo = quickstart();
    let state = repo.read(STATE);
    repo.write(
        "backend.tf",
        "terraform {\n  backend \"local\" {\n    path = \"a/b.json\"\n    workspace_dir = \"w\"\n  }\n}\n",
    );
    for name in ["a/b.json", "w/eu/terraform.tfstate", "elsewhere.json"] {
        repo.write(name, &state);
    }
    repo.migrate("").says("2 states");
    repo.migrate("--state elsewhere.json");
    repo.lacks("w/eu/terraform.tfstate", "module.cdn.provider").lacks("elsewhere.json", "module.cdn.provider");
    assert_eq!(repo.read(STATE), state);
}

#[test]
fn a_remote_backend_gets_its_files_changed_and_names_the_flag() {
    let repo = quickstart();
    repo.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    repo.migrate("").says("apply --remote").says("0 states");
}

#[test]
fn undo_refuses_once_a_file_has_changed() {
    let repo = quickstart();
    repo.migrate("");
    repo.write("main.tf", repo.read("main.tf") + "# Later work.\n");
    let before = repo.files();
    repo.run("undo").exits(3).says("main.tf");
    assert_eq!(repo.files(), before);
}

#[test]
fn the_library_never_overwrites_a_file_that_changed_after_planning() {
    let repo = quickstart();
    let plan = || tfmigrate::load(repo.path(""), &tfmigrate::Options::default()).unwrap().plan().unwrap();
    let stale = plan();
    repo.write("main.tf", repo.read("main.tf") + "# Later work.\n");
    assert!(stale.apply().unwrap_err().needs_person());
    plan().apply().unwrap();
    repo.has("main.tf", "# Later work.");
    assert!(!plan().has_changes());
}

#[test]
fn no_address_moves_into_a_module() {
    let repo = quickstart();
    repo.migrate("");
    let rebound = repo.read(STATE);
    let repo = quickstart();
    repo.write(STATE, rebound);
    repo.run("plan --detailed-exitcode --only rebind-state").exits(0);
}

#[test]
fn a_new_alias_does_not_capture_an_orphan() {
    let repo = quickstart();
    repo.migrate("");
    let rebound = repo.read(STATE);
    let repo = quickstart();
    repo.write(STATE, rebound);
    repo.write("modules/backups/main.tf", repo.read("modules/backups/main.tf").replace("\"failures\"", "\"renamed\""));
    repo.run("plan").says("as aws.backups ").says("blocked[stranded-objects]");
}

#[cfg(unix)]
#[test]
fn more_states_than_open_files_get_advice_that_works() {
    let repo = Repo::new("");
    let files = crate::repo::files(&project_path("examples/quickstart"));
    for (name, text) in &files {
        match name.starts_with("modules/") {
            true => repo.write(name, text),
            false => {
                (0..12).for_each(|it| repo.write(&format!("r{it}/{name}"), text.replace("./modules", "../modules")))
            }
        }
    }
    let limited = |args: &str| {
        let script = format!("ulimit -n 40; exec \"$0\" {args}");
        let mut shell = assert_cmd::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_tfmigrate")]).current_dir(repo.path("")).assert()
    };
    let before = repo.files();
    let advice = |args: &str| String::from_utf8_lossy(&limited(args).code(1).get_output().stderr).into_owned();
    assert!(advice("apply").contains("`tfmigrate apply --skip rebind-state`"));
    assert!(advice("apply --exclude r0/x").contains("`tfmigrate apply --exclude r0/x --skip rebind-state`"));
    assert_eq!(repo.files(), before);
    limited("apply --skip rebind-state").success();
    let rest = advice("apply");
    assert!(rest.contains("Run `tfmigrate apply r0`") && rest.contains("at most 8 states"), "{rest}");
    for root in 0..12 {
        limited(&format!("apply r{root}")).success();
    }
    limited("plan --detailed-exitcode").success();
}

#[test]
fn a_state_that_cannot_be_read_gets_the_advice_that_fits() {
    let repo = quickstart();
    let utf_16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let causes: [(&[u8], &str); 3] = [
        (b"\0GITCRYPT\0\xff\x01", "git-crypt unlock"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        (&utf_16, "Save it as UTF-8"),
    ];
    for (bytes, advice) in causes {
        repo.write("terraform.tfstate", bytes);
        repo.blocked("", "unreadable-state").says(advice).hides("backup");
    }
}

#[test]
fn undo_finds_its_apply_from_above_and_below_and_after_git_has_put_the_files_back() {
    for (dir, has_git) in [(".", false), ("live/modules", false), ("live", true)] {
        let repo = Repo::new("");
        std::fs::remove_dir(repo.path(".git")).unwrap();
        let files = crate::repo::files(&project_path("examples/quickstart"));
        for (name, text) in &files {
            repo.write(&format!("live/{name}"), text);
        }
        repo.migrate("live");
        if has_git {
            std::fs::create_dir(repo.path(".git")).unwrap();
        }
        repo.write("live/main.tf", &files["main.tf"]);
        repo.run(&format!("undo {dir}")).exits(0);
        for (name, text) in &files {
            let changed = changed_lines(text, &repo.read(&format!("live/{name}")));
            assert!(changed.iter().all(|line| line.contains("serial")), "{name}: {changed:?}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_a_state_that_is_not_there_is_no_empty_state() {
    for name in ["terraform.tfstate", "terraform.tfstate.d"] {
        let repo = quickstart();
        std::fs::remove_file(repo.path("terraform.tfstate")).unwrap();
        std::os::unix::fs::symlink("unmounted/volume", repo.path(name)).unwrap();
        repo.blocked("", "unreadable-state").says("delete the link");
    }
}

#[test]
fn undo_beside_the_changes_names_their_folder_and_accepts_other_line_ends() {
    let repo = quickstart();
    repo.write("docs/notes.txt", "");
    let checked_out = repo.read("main.tf").replace('\n', "\r\n");
    repo.migrate("");
    repo.run("undo docs").exits(1).says("`tfmigrate undo .`");
    repo.write("main.tf", &checked_out);
    repo.run("undo .").exits(0).says("3 files, 1 state");
    assert_eq!(repo.read("main.tf"), checked_out);
}

#[cfg(target_os = "linux")]
#[test]
fn the_threads_of_a_large_machine_fit_under_a_cap_on_memory() {
    let repo = quickstart();
    let mut shell = assert_cmd::Command::new("sh");
    shell.args(["-c", "ulimit -v 2000000; exec \"$0\" plan", env!("CARGO_BIN_EXE_tfmigrate")]);
    shell.env("RAYON_NUM_THREADS", "64").current_dir(repo.path("")).assert().success();
}

#[test]
fn the_next_run_deletes_the_lock_descriptions_of_a_killed_one_and_no_others() {
    for command in ["apply", "undo"] {
        let repo = Repo::copy_of("examples/quickstart");
        repo.write(".tfmigrate/locked", r#"["../gone/terraform.tfstate", "../a/state", "../b/state"]"#);
        repo.write("gone/.terraform.tfstate.lock.info", "");
        for (folder, operation) in [("a", "tfmigrate"), ("b", "OperationTypeApply")] {
            repo.write(&format!("{folder}/state"), "");
            repo.write(&format!("{folder}/.state.lock.info"), format!(r#"{{"Operation": "{operation}"}}"#));
        }
        repo.run(command);
        let left: Vec<String> = repo.files().into_keys().filter(|name| name.ends_with(".lock.info")).collect();
        assert_eq!(left, ["b/.state.lock.info"], "{command}");
        assert!(!repo.path(".tfmigrate/locked").exists());
    }
}
