//! Every migration runs on every example in `migrations/`, and on the bundled one.

use std::fs;
use std::path::PathBuf;

use crate::repo::{Repo, files, project_path};

/// Each migration's folder, with the flags that its example needs. A refactoring has a `command` instead.
fn examples() -> Vec<(PathBuf, String)> {
    let folders = fs::read_dir(project_path("migrations"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    let examples: Vec<_> =
        folders.map(|folder| (folder.clone(), fs::read_to_string(folder.join("flags")).unwrap_or_default())).collect();
    assert!(examples.len() >= 4);
    examples
}

/// An example's `before/`, on top of a commit of its `base/` if it has one.
fn laid_out(example: &std::path::Path) -> Repo {
    if !example.join("base").exists() {
        return Repo::copy_of(example.join("before"));
    }
    let repo = Repo::copy_of(example.join("base"));
    repo.commit();
    for (name, text) in files(&example.join("before")) {
        repo.write(&name, text);
    }
    repo
}

#[test]
fn each_before_becomes_its_after_and_undo_brings_it_back() {
    for (example, flags) in examples() {
        let repo = laid_out(&example);
        let id = example.file_name().unwrap().to_str().unwrap();
        let command = fs::read_to_string(example.join("command")).unwrap_or(format!("apply {flags}"));
        repo.run(&format!("explain {id}")).says(&format!("what `tfmigrate {}` changes", command.trim()));
        repo.run(&command).exits(0).says(id);
        assert_eq!(repo.files(), files(&example.join("after")), "{id}");

        repo.run("undo").exits(0);
        let without_serials = |mut files: std::collections::BTreeMap<String, String>| {
            files.values_mut().for_each(|text| {
                *text = text.split_inclusive('\n').filter(|line| !line.contains("\"serial\"")).collect()
            });
            files
        };
        assert_eq!(without_serials(repo.files()), without_serials(files(&example.join("before"))), "{id}");
    }
}

#[test]
fn each_after_plans_to_nothing() {
    for (example, flags) in examples() {
        Repo::copy_of(example.join("after"))
            .run(&format!("plan --detailed-exitcode {flags}"))
            .exits(0)
            .says("Nothing to do");
    }
}

#[test]
fn the_quickstart_plan_reads_well_and_writes_nothing() {
    let repo = Repo::copy_of("examples/quickstart");
    insta::assert_snapshot!(repo.run("plan").exits(0).stdout);
    assert_eq!(repo.files(), files(&project_path("examples/quickstart")));
    assert!(!repo.path(".tfmigrate").exists());
}
