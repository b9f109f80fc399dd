//! What a migration file comes to.

use std::io::{self, Write};

use super::style::{BOLD, DIM, printable};
use crate::migration_file::{Outcome, Parsed};
use crate::model::Paths;
use crate::state::State;

pub fn render_migration_file(
    parsed: &Parsed,
    [from, to]: [&State; 2],
    outcomes: &[Outcome],
    paths: &Paths,
    out: &mut dyn Write,
) -> io::Result<()> {
    let show = |state: &State| format!("{}{}", paths.show_state(state), if state.is_absent() { " (new)" } else { "" });
    let states = match parsed.file.to {
        Some(_) => format!("from {} to {}", show(from), show(to)),
        None => format!("in {}", show(from)),
    };
    let path = paths.show(&parsed.header.source.path);
    writeln!(out, "{BOLD}{}:{BOLD:#} {}, {}\n", printable(&path), printable(&parsed.file.name), printable(&states))?;
    for outcome in outcomes {
        match outcome {
            Outcome::Done(line) => writeln!(out, "  {}", printable(line))?,
            Outcome::Skipped(line) => writeln!(out, "  {DIM}{}: done already{DIM:#}", printable(line))?,
            Outcome::Recorded => writeln!(
                out,
                "  {DIM}Done already, as the journal shows. To run it once more, give the migration another name.{DIM:#}"
            )?,
            Outcome::Idle(line) => writeln!(out, "  {BOLD}warning:{BOLD:#} {}", printable(line))?,
        }
    }
    writeln!(out)
}
