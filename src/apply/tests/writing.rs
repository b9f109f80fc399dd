use super::*;

#[test]
fn every_kind_of_change_lands_and_states_are_backed_up() {
    let repo = Repo::new();
    let written = repo.apply();
    let provider = r#"provider[\"registry.terraform.io/hashicorp/null\"]"#;
    let expected =
        with_serial_raised(STATE, 1).replace(&format!("module.app.{provider}.own"), &format!("{provider}.a"));
    assert_eq!(repo.text("terraform.tfstate"), expected);
    assert!(repo.text("node/standalone/terraform.tfstate").contains("a_much_longer_alias"));
    assert_eq!([repo.text("app/main.tf"), repo.text("new/deep/versions.tf")], ["# the rest\n", "terraform {}\n"]);
    assert!(!repo.path("app/providers.tf").exists() && !repo.path("node/terraform.tfvars").exists());
    assert_eq!(repo.text(".tfmigrate/.gitignore"), "*\n");
    assert_eq!(written.backups.iter().map(|path| fs::read_to_string(path).unwrap()).collect::<Vec<_>>(), [STATE; 2]);
    for private in [&written.backups[0], &repo.path(".tfmigrate/journal/000001.applied")] {
        assert!(write::mode_of(private).is_none_or(|mode| mode == 0o600));
    }
}

#[test]
fn a_backup_is_never_overwritten() {
    let repo = Repo::new();
    let rebind = |alias| {
        write(&repo.home, &ChangeSet { states: vec![repo.rebind("terraform.tfstate", alias)], ..<_>::default() })
    };
    let (first, second) = (rebind("a").unwrap(), rebind("b").unwrap());
    assert_ne!(first.backups, second.backups);
    assert_eq!(fs::read_to_string(&first.backups[0]).unwrap(), STATE);
}

#[test]
fn a_large_state_is_backed_up_like_any_other_and_a_refusal_leaves_no_copy() {
    let repo = Repo::new();
    let large = format!("{STATE}{}", "\n".repeat(disk::LARGE_FILE_BYTES));
    repo.put("terraform.tfstate", &large);
    let changes = repo.changes();

    let main = fs::read(repo.path("main.tf")).unwrap();
    repo.put("main.tf", "# theirs");
    let before = repo.tree();
    needs_person(write(&repo.home, &changes), "main.tf changed after the plan");
    assert!(repo.tree() == before);

    repo.put("main.tf", main);
    let backup = write(&repo.home, &changes).unwrap().backups.remove(0);
    assert!(fs::read_to_string(&backup).unwrap() == large);
    assert!(write::mode_of(&backup).is_none_or(|mode| mode == 0o600));
    assert!(
        !repo
            .text("terraform.tfstate")
            .contains("module.app.provider[\\\"registry.terraform.io/hashicorp/null\\\"].own")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn an_early_copy_replaces_no_file() {
    let repo = Repo::new();
    let state = backend::read_local(&repo.path("terraform.tfstate"), "default".into()).unwrap().unwrap();
    let copy = disk::create_unnamed(&repo.home, state.bytes()).ok();
    repo.put("taken.backup", "theirs");
    assert!(backup::create(&repo.path("taken.backup"), &state, copy.as_ref()).is_err());
    assert_eq!(repo.text("taken.backup"), "theirs");
    backup::create(&repo.path("free.backup"), &state, copy.as_ref()).unwrap();
    assert_eq!(repo.text("free.backup"), STATE);
}

#[test]
fn whatever_changed_since_planning_stops_everything() {
    for name in [
        "main.tf",
        "app/providers.tf",
        "terraform.tfstate",
        "new/deep/versions.tf",
        "node/standalone/terraform.tfvars",
        "input.tf",
        "app/added.tf.json",
        "relied-on.tfstate",
    ] {
        let repo = Repo::new();
        repo.put("input.tf", "");
        repo.put("relied-on.tfstate", STATE);
        let mut changes = repo.changes();
        changes.inputs.push(repo.source("input.tf"));
        changes.folders.push((repo.path("app"), vec!["main.tf".into(), "providers.tf".into()]));
        changes.states.push(StateChange { rebinds: Vec::new(), ..repo.rebind("relied-on.tfstate", "a") });
        repo.put("app/.#main.tf", "");
        repo.put(name, "# theirs");
        let before = repo.tree();
        let result = write(&repo.home, &changes);
        assert!(!format!("{result:?}").contains(".#main.tf"));
        needs_person(result, &format!("{} changed after the plan", name.rsplit('/').next().unwrap()));
        assert_eq!(repo.tree(), before);
    }
}

#[test]
fn a_read_only_file_is_refused_before_any_write() {
    for name in ["app/main.tf", "terraform.tfstate"] {
        let repo = Repo::new();
        let mut permissions = repo.path(name).metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(repo.path(name), permissions).unwrap();
        let before = repo.tree();
        needs_person(write(&repo.home, &repo.changes()), "read-only");
        assert_eq!(repo.tree(), before);
    }
}

/// Elsewhere one process cannot contend with itself.
#[cfg(target_os = "linux")]
#[test]
fn a_held_lock_names_its_holder() {
    let repo = Repo::new();
    let changes = repo.changes();
    let _lock = backend::StateLock::acquire(&repo.path("node/terraform.tfstate")).unwrap();
    let info = r#"{"ID":"1f","Operation":"OperationTypeApply","Who":"ci@runner","Created":"2026-01-02T03:04:05Z"}"#;
    repo.put("node/.terraform.tfstate.lock.info", info);
    let before = repo.tree();
    needs_person(write(&repo.home, &changes), "locked by ci@runner since 2026-01-02T03:04:05Z (apply, lock ID 1f)");
    assert_eq!(repo.tree(), before);
}

#[test]
fn a_second_tfmigrate_is_kept_out() {
    let repo = Repo::new();
    let _first = Journal::open(&repo.home).unwrap();
    needs_person(write(&repo.home, &repo.changes()), "another tfmigrate");
}

#[cfg(unix)]
#[test]
fn links_stay_links() {
    let repo = Repo::new();
    fs::hard_link(repo.path("app/main.tf"), repo.path("twin.tf")).unwrap();
    fs::rename(repo.path("terraform.tfstate"), repo.path("real.json")).unwrap();
    std::os::unix::fs::symlink("real.json", repo.path("terraform.tfstate")).unwrap();

    let mut changes = repo.changes();
    changes.inputs.push(repo.source("twin.tf"));
    needs_person(write(&repo.home, &changes), "hard links");
    changes.files.push(repo.change("twin.tf", Some("# the rest\n")));
    write(&repo.home, &changes).unwrap();
    assert!(repo.path("terraform.tfstate").is_symlink() && repo.text("real.json") != STATE);

    repo.undo().unwrap();
    repo.put("twin.tf", "# one file");
    assert_eq!(repo.text("app/main.tf"), "# one file");
}
