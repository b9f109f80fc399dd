use super::fault::{Fault, inject};
use super::*;

/// Fails `action` at each of its steps, in each way. It must end as its result says, wholly before or wholly after.
fn fail_everywhere(start: impl Fn() -> Repo, action: impl Fn(&Repo) -> Result<(), Failure>) {
    let repo = start();
    let before = repo.tree();
    action(&repo).unwrap();
    let after = repo.tree();
    for fault in [Fault::Kill, Fault::DiskFull, Fault::Glitch] {
        for step in 0.. {
            let repo = start();
            let Some(result) = inject(fault, step, || action(&repo)) else {
                assert!(step > 30, "only {step} steps");
                break;
            };
            let was_interrupted = interrupted(&repo.home).unwrap();
            assert!(!(was_interrupted && fault == Fault::Glitch), "step {step} was not rolled back at once");
            assert_eq!(recover(&repo.home, &[]).unwrap().is_some(), was_interrupted);
            if result.is_err() {
                assert_eq!(repo.tree(), before, "{fault:?} at step {step}");
                action(&repo).unwrap();
            }
            assert_eq!(repo.tree(), after, "{fault:?} at step {step}");
        }
    }
}

fn killed_at(step: usize) -> Option<Repo> {
    let repo = Repo::new();
    let _ = inject(Fault::Kill, step, || write(&repo.home, &repo.changes()))?;
    Some(repo)
}

/// The steps at which a kill leaves the journal unfinished and the tree as `wanted`.
fn steps_where(wanted: impl Fn(&Repo) -> bool) -> Vec<usize> {
    let repos = (0..).map_while(killed_at).enumerate();
    repos.filter(|(_, repo)| interrupted(&repo.home).unwrap() && wanted(repo)).map(|(step, _)| step).collect()
}

fn has_torn_state(repo: &Repo) -> bool {
    backend::read_local(&repo.path("terraform.tfstate"), "default".into()).is_err()
}

#[test]
fn an_apply_that_fails_at_any_write_ends_whole() {
    fail_everywhere(Repo::new, |repo| write(&repo.home, &repo.changes()).map(drop));
}

#[test]
fn an_undo_that_fails_at_any_write_ends_whole() {
    let applied = || {
        let repo = Repo::new();
        repo.apply();
        repo
    };
    fail_everywhere(applied, |repo| repo.undo().map(drop));
}

#[test]
fn a_recovery_that_fails_at_any_write_can_be_repeated() {
    let before = Repo::new().tree();
    for first in [steps_where(has_torn_state)[0], *steps_where(|_| true).last().unwrap()] {
        for fault in [Fault::Kill, Fault::DiskFull] {
            for second in 0.. {
                let repo = killed_at(first).unwrap();
                if inject(fault, second, || recover(&repo.home, &[])).is_none() {
                    assert!(second > 10, "only {second} steps");
                    break;
                }
                recover(&repo.home, &[]).unwrap();
                assert_eq!(repo.tree(), before, "step {first}, then {fault:?} at step {second}");
            }
        }
    }
}

#[test]
fn recovery_never_overwrites_what_someone_else_wrote() {
    let last = *steps_where(|_| true).last().unwrap();
    for name in [
        "main.tf",
        "new/deep/versions.tf",
        "terraform.tfstate",
        "node/terraform.tfstate",
        "node/standalone/terraform.tfvars",
    ] {
        let repo = killed_at(last).unwrap();
        repo.put(name, with_serial_raised(&repo.text("terraform.tfstate"), 1));
        let before = repo.tree();
        needs_person(recover(&repo.home, &[]), "something else has written");
        assert_eq!(repo.tree(), before);
    }
}

#[test]
fn undo_after_an_interrupted_apply_leaves_the_one_before_it() {
    let step = steps_where(has_torn_state)[0];
    let repo = Repo::new();
    write(&repo.home, &ChangeSet { files: vec![repo.change("first.tf", Some("# first"))], ..<_>::default() }).unwrap();
    let before = repo.tree();
    assert!(inject(Fault::Kill, step, || write(&repo.home, &repo.changes())).unwrap().is_err());
    assert!(recover(&repo.home, &[]).unwrap().is_some());
    assert!(repo.undo().unwrap().files.is_empty());
    assert_eq!(repo.tree(), before);
    assert_eq!(repo.undo().unwrap().files, [(crate::apply::Change::Deleted, repo.path("first.tf"))]);
}
