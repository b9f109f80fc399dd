//! Migration files, in the format of minamijoyo/tfmigrate: changes to states alone, written down to be run later.

mod action;
mod candidates;
mod chain;
mod parse;
pub mod pending_moves;
mod run;
mod wildcard;

pub use self::candidates::Candidates;
pub use action::Action;
pub use chain::{Chain, Task};
pub use parse::Settings;
pub use run::{Outcome, States};
pub use wildcard::Wildcard;

use crate::addr::{Name, Relocation};
use crate::source::Location;
use crate::syntax::quote;

/// At the top of the repository, for the files that wait to be run. Their folders are named from that top.
pub const FOLDER: &str = "tfmigrate";

#[derive(Clone, Debug)]
pub struct MigrationFile {
    pub name: String,
    pub from: Side,
    /// Only a `multi_state` migration has one.
    pub to: Option<Side>,
    pub actions: Vec<Action>,
    /// The `moved` blocks that the source's state may not have absorbed yet. The file has them as comments.
    pub pending_moves: Vec<Relocation>,
    /// Go ahead even if the engine then plans changes.
    pub force: bool,
}

/// One of a migration's states.
#[derive(Clone, Debug)]
pub struct Side {
    /// From the folder that the file is run in.
    pub dir: String,
    pub workspace: Name,
    /// Leave out the engine's check.
    pub skip_plan: bool,
}

/// A file as it was read, with the places that messages point to.
pub struct Parsed {
    pub file: MigrationFile,
    pub header: Location,
    /// One for each action.
    pub places: Vec<Location>,
}

/// What is wrong with a migration file, or with one of its actions.
#[derive(Debug)]
pub struct Fault {
    pub at: Location,
    pub message: String,
}

impl MigrationFile {
    /// As HCL that `fmt` leaves alone, and that either tool runs.
    pub fn to_hcl(&self) -> String {
        let mut settings = Vec::new();
        let kind = match &self.to {
            None => {
                self.from.write("", &mut settings);
                "state"
            }
            Some(to) => {
                self.from.write("from_", &mut settings);
                to.write("to_", &mut settings);
                "multi_state"
            }
        };
        if self.force {
            settings.push(("force".to_owned(), "true".to_owned()));
        }
        let width = settings.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        let mut text = pending_moves::comments(&self.pending_moves);
        text += &format!("migration \"{kind}\" {} {{\n", quote(&self.name));
        for (name, value) in settings {
            text += &format!("  {name:width$} = {value}\n");
        }
        text += "\n  actions = [\n";
        for action in &self.actions {
            text += &format!("    {},\n", quote(&action.to_string()));
        }
        text + "  ]\n}\n"
    }
}

impl Side {
    fn write(&self, prefix: &str, settings: &mut Vec<(String, String)>) {
        settings.push((format!("{prefix}dir"), quote(&self.dir)));
        if self.workspace != "default" {
            settings.push((format!("{prefix}workspace"), quote(&self.workspace)));
        }
        if self.skip_plan {
            settings.push((format!("{prefix}skip_plan"), "true".to_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    #[test]
    fn a_written_file_reads_back_whatever_its_keys_hold() {
        let action = r#"mv 'a.b["it'\''s $${x} \"q\""]' module.m.a.b"#.parse::<Action>().unwrap();
        let side = |dir: &str| Side { dir: dir.to_owned(), workspace: "eu".into(), skip_plan: dir == "a" };
        let file = MigrationFile {
            name: "x".into(),
            from: side("a"),
            to: Some(side("b ${c}")),
            actions: vec![action],
            pending_moves: vec![action::relocation(r##"a.old["#1"]"##, "a.b").unwrap()],
            force: false,
        };
        let text = file.to_hcl();
        let again = Parsed::read(&Source::new("x.hcl", &*text), &Default::default()).unwrap().file;
        assert_eq!(again.pending_moves, file.pending_moves);
        assert_eq!((&again.actions, again.to_hcl()), (&file.actions, text));
    }
}
