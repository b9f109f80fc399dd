//! `--rehearse`, as far as it can be tested with no engine. `e2e/cases/rehearsal` has the rest.

use crate::repo::Repo;

const RENAME: &str = "mv a_b.old a_b.new";

fn repo() -> Repo {
    let repo = Repo::new("");
    repo.write("main.tf", "resource \"a_b\" \"old\" {}\n");
    repo
}

fn output(repo: &Repo, flags: &str, engine: &str, code: i32) -> String {
    let mut command = repo.command(&format!("{RENAME} {flags}"));
    command.env_remove("TFMIGRATE_REHEARSE").env("TFMIGRATE_EXEC_PATH", engine);
    command.env("AWS_SECRET_ACCESS_KEY", "credential").env("TF_CLI_ARGS", "-flag");
    String::from_utf8(command.assert().code(code).get_output().stdout.clone()).unwrap()
}

#[test]
fn with_no_engine_the_proof_decides_unless_a_rehearsal_is_required() {
    let repo = repo();
    assert!(output(&repo, "--rehearse always", "no-such-engine", 3).contains("was not rehearsed"));
    assert!(output(&repo, "--rehearse always --dry-run", "no-such-engine", 3).contains("was not rehearsed"));
    assert!(!output(&repo, "--dry-run", "no-such-engine", 0).contains("ehears"));
    repo.has("main.tf", "\"old\"");
    let json = output(&repo, "--format json", "no-such-engine", 0);
    assert!(json.contains("\"deployments_rehearsed\": 0") && json.contains("\"deployments_not_rehearsed\": 1"));
    repo.has("main.tf", "\"new\"");
    repo.command("mv a_b.new a_b.newer").env("TFMIGRATE_REHEARSE", "perhaps").assert().code(1);
}

#[cfg(unix)]
#[test]
fn a_wrapper_and_an_old_engine_are_not_run() {
    let repo = repo();
    repo.program("bin/engine", "echo \"$1\" >>\"$HOME/calls\"; echo Terraform v1.4.7");
    let engine = repo.path("bin/engine").display().to_string();
    assert!(output(&repo, "--rehearse always", &format!("{engine} run --"), 3).contains("wrapper"));
    assert!(!repo.path("calls").exists());
    assert!(output(&repo, "--rehearse always", &engine, 3).contains("1.5 or later"));
    assert_eq!(repo.read("calls"), "version\n");
}

#[cfg(unix)]
#[test]
fn a_plan_that_lists_a_provisioner_is_not_applied_and_the_engine_gets_no_credentials() {
    let repo = repo();
    let plan =
        r#"{"configuration":{"root_module":{"module_calls":{"m":{"module":{"resources":[{"provisioners":[{}]}]}}}}}}"#;
    let script = format!(
        "echo \"$1\" >>\"$HOME/calls\"\nenv >>\"$HOME/env\"\ncase $1 in version) echo Terraform v1.15.5;; show) echo '{plan}';; esac"
    );
    repo.program("bin/engine", &script);
    let engine = repo.path("bin/engine").display().to_string();
    assert!(output(&repo, "--rehearse always", &engine, 3).contains("a provisioner could not be taken out"));
    assert_eq!(repo.read("calls"), "version\nplan\nshow\n");
    repo.has("env", "TF_REATTACH_PROVIDERS").lacks("env", "credential").lacks("env", "TF_CLI_ARGS");
}
