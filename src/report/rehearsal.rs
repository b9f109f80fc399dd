//! The summary's lines about the rehearsal.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::style::printable;
use crate::diagnostic::{count, list};
use crate::plan::Plan;

/// With more reasons than this, the rest are only counted.
const MOST_REASONS: usize = 3;

pub(super) fn render(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let Some(rehearsed) = &plan.rehearsal else { return Ok(()) };
    if rehearsed.deployments > 0 {
        let (deployments, engines) = (count(rehearsed.deployments, "deployment"), list(&rehearsed.engines));
        let result = match rehearsed.has_claimed_changes {
            _ if plan.check.is_some() || rehearsed.has_objections => "",
            true => ": it plans no change but those that are meant",
            false => ": it plans no change",
        };
        writeln!(out, "Rehearsed {deployments} with {engines} on stand-in providers{result}.")?;
    }
    if rehearsed.lacks_a_required_one() {
        return writeln!(out, "Not rehearsed: {}, named above.", count(rehearsed.left_out.len(), "deployment"));
    }
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (name, reason) in &rehearsed.left_out {
        by_reason.entry(reason).or_default().push(name);
    }
    for (reason, names) in by_reason.iter().take(MOST_REASONS) {
        writeln!(out, "Not rehearsed: {}: {}.", printable(&list(names)), printable(reason.trim_end_matches('.')))?;
    }
    match by_reason.values().skip(MOST_REASONS).map(Vec::len).sum() {
        0 => Ok(()),
        more => writeln!(out, "Not rehearsed: {} more. --rehearse always names them all.", count(more, "deployment")),
    }
}
