//! One transaction that moves objects from one state to another.

use super::fault::{Fault, inject};
use super::*;
use crate::addr::Relocation;
use crate::state::{Editor, Origin, State};

const SOURCE: &str = "terraform.tfstate";
/// One that has objects, and one that does not exist, nor its folder.
const DESTINATIONS: [&str; 2] = ["node/terraform.tfstate", "new/root/terraform.tfstate"];
const FORMAT_2: &str = include_str!("../../../testdata/states/journal-format-2.json");

impl Repo {
    fn editor(&self, name: &str) -> Editor {
        let state = backend::read_local(&self.path(name), "default".into()).unwrap();
        Editor::new(&Arc::new(state.unwrap_or_else(|| State::absent(Origin::Local(self.path(name)), "default".into()))))
    }

    /// The source is listed first, and must still be written last.
    fn transfer(&self, destination: &str) -> ChangeSet {
        let mut from = self.editor(SOURCE);
        let mut to = self.editor(destination);
        let relocation = Relocation { from: "module.app".parse().unwrap(), to: "module.moved".parse().unwrap() };
        assert_eq!(from.transfer(&mut to, &relocation), Ok(5));
        ChangeSet {
            files: vec![self.change("main.tf", Some("# moved away\n"))],
            states: [from, to].map(|editor| StateChange::edited(editor).unwrap()).into(),
            ..ChangeSet::default()
        }
    }

    /// Whether a state that can be read has the objects.
    fn has_the_objects(&self, destination: &str) -> bool {
        let holds = |name, module: &str| {
            let state = backend::read_local(&self.path(name), "default".into()).ok().flatten();
            state.is_some_and(|state| {
                state.addresses().iter().filter(|it| it.to_string().starts_with(module)).count() == 5
            })
        };
        holds(SOURCE, "module.app") || holds(destination, "module.moved")
    }

    /// A new state's lineage depends on its path.
    fn tree_without_lineages(&self) -> Tree {
        let mut tree = self.tree();
        for (_, text) in tree.values_mut().flatten() {
            *text = text.lines().filter(|line| !line.contains("\"lineage\"")).collect();
        }
        tree
    }
}

/// Gives the number of crash points.
fn crash_everywhere(
    destination: &str,
    start: impl Fn() -> Repo,
    action: impl Fn(&Repo) -> Result<(), Failure>,
) -> usize {
    let repo = start();
    let before = repo.tree_without_lineages();
    action(&repo).unwrap();
    let after = repo.tree_without_lineages();
    let mut points = 0;
    for fault in [Fault::Kill, Fault::DiskFull, Fault::Glitch] {
        for step in 0.. {
            let repo = start();
            let Some(result) = inject(fault, step, || action(&repo)) else { break };
            points += 1;
            assert!(repo.has_the_objects(destination), "{fault:?} at step {step} left them in neither state");
            recover(&repo.home, &[]).unwrap();
            if result.is_err() {
                assert_eq!(repo.tree_without_lineages(), before, "{fault:?} at step {step}");
                action(&repo).unwrap();
            }
            assert_eq!(repo.tree_without_lineages(), after, "{fault:?} at step {step}");
        }
    }
    points
}

fn transferred(destination: &str) -> Repo {
    let repo = Repo::new();
    write(&repo.home, &repo.transfer(destination)).unwrap();
    repo
}

#[test]
fn no_crash_of_an_apply_leaves_an_object_in_neither_state_or_after_recovery_in_both() {
    for destination in DESTINATIONS {
        let points =
            crash_everywhere(destination, Repo::new, |repo| write(&repo.home, &repo.transfer(destination)).map(drop));
        println!("{points} crash points");
        assert!(points > 60, "only {points}");
    }
}

#[test]
fn nor_does_a_crash_of_its_undo() {
    for destination in DESTINATIONS {
        let points = crash_everywhere(destination, || transferred(destination), |repo| repo.undo().map(drop));
        println!("{points} crash points");
        assert!(points > 60, "only {points}");
    }
}

#[test]
fn nor_does_a_crash_of_the_recovery() {
    for destination in DESTINATIONS {
        let killed_at = |step| {
            let repo = Repo::new();
            inject(Fault::Kill, step, || write(&repo.home, &repo.transfer(destination))).map(|_| repo)
        };
        let last = (0..).map_while(killed_at).enumerate().filter(|(_, repo)| interrupted(&repo.home).unwrap()).last();
        let last = last.unwrap().0;
        let before = Repo::new().tree();
        let mut points = 0;
        for step in 0.. {
            let repo = killed_at(last).unwrap();
            if inject(Fault::Kill, step, || recover(&repo.home, &[])).is_none() {
                break;
            }
            points += 1;
            assert!(repo.has_the_objects(destination), "step {step}");
            recover(&repo.home, &[]).unwrap();
            assert_eq!(repo.tree(), before, "step {step}");
        }
        println!("{points} crash points");
        assert!(points > 10, "only {points}");
    }
}

#[test]
fn undo_gives_both_states_their_bytes_back_and_deletes_a_new_one() {
    let repo = transferred(DESTINATIONS[1]);
    repo.undo().unwrap();
    assert_eq!(repo.text(SOURCE), with_serial_raised(STATE, 2));
    assert!(!repo.path("new").exists());

    let repo = transferred(DESTINATIONS[0]);
    repo.undo().unwrap();
    assert_eq!(repo.tree(), with_serials_raised(Repo::new().tree(), 2));
}

#[test]
fn a_write_to_either_state_after_planning_stops_both() {
    for destination in DESTINATIONS {
        for name in [SOURCE, destination] {
            let repo = Repo::new();
            let changes = repo.transfer(destination);
            repo.put(name, with_serial_raised(STATE, 1));
            let before = repo.tree();
            needs_person(write(&repo.home, &changes), "changed after the plan was made");
            assert_eq!(repo.tree(), before);
        }
    }
}

/// The fixture was written in another folder.
#[test]
fn a_format_2_journal_can_be_undone() {
    let repo = transferred(DESTINATIONS[0]);
    repo.put(".tfmigrate/journal/000001.applied", FORMAT_2);
    repo.undo().unwrap();
    assert_eq!(repo.tree(), with_serials_raised(Repo::new().tree(), 2));
}
