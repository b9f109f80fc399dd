//! The output that the README and the walk-through show is the binary's. With `UPDATE_DOCS=1`, they are written again.

use std::fs;

use regex::Regex;

use crate::repo::{Repo, project_path};

/// Runs the `console` blocks of a page in a copy of its example, and makes the edits of its `diff` blocks.
fn with_real_output(page: &str) -> String {
    let repo = Repo::copy_of("examples/environments");
    repo.commit();
    let mut result = String::new();
    for (position, piece) in page.split("```").enumerate() {
        if position > 0 {
            result += "```";
        }
        match piece.split_once('\n').filter(|_| position % 2 == 1) {
            Some(("console", session)) => result += &format!("console\n{}", run(&repo, session)),
            Some(("diff", diff)) => {
                edit(&repo, diff);
                result += piece;
            }
            _ => result += piece,
        }
    }
    result
}

fn run(repo: &Repo, session: &str) -> String {
    let mut shown = String::new();
    for command in session.lines().filter_map(|line| line.strip_prefix("$ ")) {
        shown += &format!("$ {command}\n");
        match command.split_once(' ').unwrap() {
            ("git", args) => repo.git(args),
            ("cat", name) => shown += &repo.read(name),
            ("tfmigrate", args) => {
                let run = repo.run(args);
                assert!(run.stderr.is_empty() && (run.code == 0 || args == "check"), "{command}: {}", run.stderr);
                shown += &run.stdout;
            }
            _ => panic!("{command} cannot be run"),
        }
    }
    // A commit's hash depends on the time.
    Regex::new(r"\b[0-9a-f]{10}\b\)").unwrap().replace_all(&shown, "3f2a9c1b7e)").into_owned()
}

/// `diff` has a line `--- FILE`, and then one line that goes and one that comes.
fn edit(repo: &Repo, diff: &str) {
    let [name, old, new] = diff.lines().collect::<Vec<_>>()[..] else { panic!("{diff} is no edit of one line") };
    let name = name.strip_prefix("--- ").unwrap();
    repo.has(name, &old[1..]);
    repo.write(name, repo.read(name).replace(&old[1..], &new[1..]));
}

#[test]
fn the_readme_and_the_walk_through_show_real_output() {
    for name in ["README.md", "docs/walk-through.md"] {
        let page = fs::read_to_string(project_path(name)).unwrap();
        let real = with_real_output(&page);
        assert!(real.contains("Checked: all") && real.contains("error["), "{name} shows nothing");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(project_path(name), real).unwrap();
        } else {
            assert_eq!(page, real, "{name} is out of date: run this test with UPDATE_DOCS=1");
        }
    }
}
