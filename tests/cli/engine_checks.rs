//! What `validate` and `--verify` refuse before any engine runs.

use crate::repo::Repo;

#[test]
fn a_missing_engine_is_named_and_nothing_is_written() {
    let repo = Repo::copy_of("examples/quickstart");
    let before = repo.files();
    for args in ["validate", "apply --verify"] {
        let output = repo.command(args).env("PATH", repo.path("nowhere")).assert().code(1).get_output().clone();
        assert!(String::from_utf8_lossy(&output.stderr).contains("TFMIGRATE_EXEC_PATH"), "{output:?}");
    }
    assert_eq!(before, repo.files());
}

#[test]
fn an_unread_state_cannot_be_verified() {
    let repo = Repo::copy_of("examples/quickstart");
    repo.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    let before = repo.files();
    repo.run("apply --verify").exits(1).says("add --remote");
    assert_eq!(before, repo.files());
}
