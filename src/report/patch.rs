//! `--format diff`: a patch for `git apply`, with the files' own bytes. States are not in it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use rayon::prelude::*;
use similar::TextDiff;

use crate::plan::Plan;
use crate::rewrite::change::FileChange;
use crate::source::{self, Source};

pub(super) fn render(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let paths = &plan.before.paths;
    let edited: BTreeMap<&PathBuf, &FileChange> = plan.changes.files.iter().map(|file| (&file.path, file)).collect();
    let mut renamed = BTreeSet::new();
    // Git can rename only what it has.
    for step in plan.changes.moves.iter().filter(|step| !step.is_state && !(plan.before.is_ignored)(&step.from)) {
        let from = paths.in_repository(&step.from);
        let to = paths.in_repository(&step.to);
        let header = format!("diff --git {} {}", quoted("a/", &from), quoted("b/", &to));
        let names = format!("rename from {}\nrename to {}", quoted("", &from), quoted("", &to));
        let Some(file) = edited.get(&step.from) else {
            writeln!(out, "{header}\nsimilarity index 100%\n{names}")?;
            continue;
        };
        renamed.insert(&step.from);
        let text =
            format!("{header}\n{names}\n--- {}\n+++ {}\n{}", quoted("a/", &from), quoted("b/", &to), hunks(file));
        out.write_all(&source::encode(&text))?;
    }
    let in_place = plan.changes.files.par_iter().with_max_len(16).filter(|file| !renamed.contains(&file.path));
    let patches: Vec<String> = in_place.map(|file| patch(plan, file)).collect();
    for patch in &patches {
        out.write_all(&source::encode(patch))?;
    }
    Ok(())
}

fn patch(plan: &Plan, file: &FileChange) -> String {
    let mode = plan.changes.mode_for(file).unwrap_or(0o644);
    let path = plan.before.paths.in_repository(&file.path);
    let a = quoted("a/", &path);
    let b = quoted("b/", &path);
    let header = match (&file.before, &file.after) {
        (None, _) => format!("diff --git {a} {b}\nnew file mode 100{mode:o}\n--- /dev/null\n+++ {b}\n"),
        (_, None) => format!("diff --git {a} {b}\ndeleted file mode 100644\n--- {a}\n+++ /dev/null\n"),
        _ => format!("diff --git {a} {b}\n--- {a}\n+++ {b}\n"),
    };
    header + &hunks(file)
}

fn hunks(file: &FileChange) -> String {
    let mut patch = String::new();
    for hunk in compare(file).unified_diff().iter_hunks() {
        patch += &format!("{}\n", hunk.header());
        for line in hunk.iter_changes() {
            patch += &format!("{}{}", line.tag(), line.value());
            if !line.value().ends_with('\n') {
                patch += "\n\\ No newline at end of file\n";
            }
        }
    }
    patch
}

/// Every format that shows a diff shows this one. As in git, a carriage return by itself ends no line.
pub(super) fn compare(file: &FileChange) -> TextDiff<'_, '_, str> {
    TextDiff::configure().diff_slices(&lines(file.before.as_deref()), &lines(file.after.as_deref()))
}

fn lines(source: Option<&Source>) -> Vec<&str> {
    source.map_or_else(Vec::new, |source| source.text.split_inclusive('\n').collect())
}

/// A path as git writes one that holds spaces, quotes or control characters.
fn quoted(prefix: &str, path: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !path.contains(|c| is_special(c) || c == ' ') {
        return format!("{prefix}{path}");
    }
    let escaped: String =
        path.chars().map(|c| if is_special(c) { format!("\\{:03o}", c as u32) } else { c.to_string() }).collect();
    format!("\"{prefix}{escaped}\"")
}
