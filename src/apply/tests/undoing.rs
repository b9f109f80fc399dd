use super::*;

#[test]
fn undo_restores_every_byte_and_mode_but_the_serial() {
    let repo = Repo::new();
    let before = repo.tree();
    repo.apply();
    let undone = repo.undo().unwrap();
    assert_eq!((undone.files.len(), undone.states.len(), undone.notes.len()), (6, 2, 0));
    assert_eq!(repo.tree(), with_serials_raised(before, 2));
    assert!(repo.undo().unwrap_err().to_string().starts_with("nothing to undo"));
}

#[test]
fn applies_are_undone_in_turn_although_serials_rose() {
    let repo = Repo::new();
    let rebind = |alias| {
        write(&repo.home, &ChangeSet { states: vec![repo.rebind("terraform.tfstate", alias)], ..<_>::default() })
    };
    for step in ["a", "b", "undo", "c", "d", "undo", "undo", "e", "undo", "undo"] {
        if step == "undo" { drop(repo.undo().unwrap()) } else { drop(rebind(step).unwrap()) }
    }
    assert_eq!(repo.text("terraform.tfstate"), with_serial_raised(STATE, 10));
}

#[test]
fn undo_takes_the_last_apply_under_the_folder() {
    let repo = Repo::new();
    let original = repo.text("app/main.tf");
    for name in ["app/main.tf", "main.tf"] {
        write(&repo.home, &ChangeSet { files: vec![repo.change(name, Some("# new"))], ..<_>::default() }).unwrap();
    }
    undo(&repo.path("app"), &Default::default()).unwrap();
    assert_eq!([repo.text("app/main.tf"), repo.text("main.tf")], [original, "# new".into()]);
}

#[test]
fn undo_refuses_if_anything_was_written_since() {
    for name in [
        "main.tf",
        "app/providers.tf",
        "terraform.tfstate",
        "node/terraform.tfstate",
        "node/standalone/terraform.tfvars",
    ] {
        let repo = Repo::new();
        repo.apply();
        repo.put(name, with_serial_raised(&repo.text("terraform.tfstate"), 1));
        let before = repo.tree();
        needs_person(repo.undo(), "changed since the apply");
        assert_eq!(repo.tree(), before);
    }
}

#[test]
fn undo_says_that_destroyed_objects_stay_gone() {
    let repo = Repo::new();
    record_engine_run(&repo.home, &repo.home, "destroy of module.app").unwrap();
    assert!(repo.undo().unwrap_err().to_string().contains("do not come back"));
    repo.apply();
    let notes = repo.undo().unwrap().notes;
    assert!(notes[0].contains("destroy of module.app") && notes[0].contains("do not come back"), "{notes:?}");
}

#[test]
fn a_created_folder_that_is_in_use_stays() {
    let repo = Repo::new();
    repo.apply();
    repo.put("new/theirs.txt", "keep");
    assert_eq!(repo.undo().unwrap().notes.len(), 1);
    assert!(repo.path("new/theirs.txt").exists() && !repo.path("new/deep").exists());
}

/// The fixture was written in another folder, and its backups are gone.
#[test]
fn a_format_1_journal_can_be_undone() {
    let entry = include_str!("../../../testdata/states/journal-format-1.json");
    let repo = Repo::new();
    let before = repo.tree();
    repo.apply().backups.into_iter().for_each(|backup| fs::remove_file(backup).unwrap());
    repo.put(".tfmigrate/journal/000001.applied", entry.replace("\"format\":1", "\"format\":99"));
    assert!(repo.undo().unwrap_err().to_string().contains("needs a newer tfmigrate"));
    repo.put(".tfmigrate/journal/000001.applied", entry);
    repo.undo().unwrap();
    assert_eq!(repo.tree(), with_serials_raised(before, 2));
}
