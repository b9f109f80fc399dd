//! What `undo` says, and `undo --dry-run`.

use crate::repo::Repo;

#[test]
fn undo_names_the_command_and_a_dry_run_writes_nothing() {
    let repo = Repo::new("-- main.tf --\nvariable \"key\" {}\nresource \"a_b\" \"c\" {}\n");
    let before = repo.files();
    repo.run("mv a_b.c a_b.d --var key=hunter2").exits(0);
    let moved = repo.files();
    let command = "`tfmigrate mv a_b.c a_b.d --var key=...`: 2 files";
    repo.run("undo --dry-run").exits(0).says(&format!("Would undo {command}")).says("Would delete moved.tf");
    assert_eq!(repo.files(), moved);
    repo.run("undo").exits(0).says(&format!("Undid {command}")).says("Deleted moved.tf").says("Restored main.tf");
    assert_eq!(repo.files(), before);
    repo.run("undo --dry-run").exits(1).says("nothing to undo");
}

#[test]
fn a_dry_run_refuses_what_undo_would() {
    let repo = Repo::new("-- main.tf --\nresource \"a_b\" \"c\" {}\n");
    repo.run("mv a_b.c a_b.d").exits(0);
    repo.write("main.tf", "# Edited since.\n");
    repo.run("undo --dry-run").exits(3).says("changed since");
}
