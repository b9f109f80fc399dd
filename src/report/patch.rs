//! `--format diff`: a patch for `git apply`, with the files' own bytes. States are not in it.

use std::fmt::Write as _;
use std::io::{self, Write};

use rayon::prelude::*;
use similar::TextDiff;

use crate::model::Paths;
use crate::plan::Plan;
use crate::rewrite::change::FileChange;
use crate::source;

pub(super) fn render(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let paths = &plan.before.paths;
    for step in plan.changes.moves.iter().filter(|step| !step.is_state) {
        let (from, to) = (paths.in_repository(&step.from), paths.in_repository(&step.to));
        let header = format!("diff --git {} {}", quoted("a/", &from), quoted("b/", &to));
        writeln!(
            out,
            "{header}\nsimilarity index 100%\nrename from {}\nrename to {}",
            quoted("", &from),
            quoted("", &to)
        )?;
    }
    let patches: Vec<String> = plan.changes.files.par_iter().map(|file| patch(paths, file)).collect();
    patches.iter().try_for_each(|patch| out.write_all(&source::encode(patch)))
}

fn patch(paths: &Paths, file: &FileChange) -> String {
    let path = paths.in_repository(&file.path);
    let (a, b) = (quoted("a/", &path), quoted("b/", &path));
    let mut patch = match (&file.before, &file.after) {
        (None, _) => format!("diff --git {a} {b}\nnew file mode 100644\n--- /dev/null\n+++ {b}\n"),
        (_, None) => format!("diff --git {a} {b}\ndeleted file mode 100644\n--- {a}\n+++ /dev/null\n"),
        _ => format!("diff --git {a} {b}\n--- {a}\n+++ {b}\n"),
    };
    for hunk in compare(file).unified_diff().iter_hunks() {
        let _ = write!(patch, "{hunk}");
    }
    patch
}

/// Every format that shows a diff shows this one.
pub(super) fn compare(file: &FileChange) -> TextDiff<'_, '_, str> {
    let [before, after] =
        [&file.before, &file.after].map(|source| source.as_ref().map_or("", |source| source.text.as_str()));
    TextDiff::from_lines(before, after)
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
