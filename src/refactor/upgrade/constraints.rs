//! Version constraints: those of `--provider`, and those of the modules that a rule has given a newer form.

use std::collections::BTreeSet;

use super::scope::{Raise, Scope};
use crate::addr::{Constraint, Version};
use crate::catalogue::rules::Rule;
use crate::config::Written;
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::model::{FolderId, Node};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::{Job, Stop};
use crate::syntax::quote;

pub fn raise(job: &mut Job<'_>, scope: &Scope<'_>) -> Result<(), Stop> {
    for raise in &scope.request.providers {
        job.begin(format!("Require {} {}", raise.name, raise.lowest.major), Vec::new(), None);
        job.edit(|draft, step| {
            for &folder in &scope.folders {
                let users = scope.users(folder);
                let is_for_all = users.iter().all(|top| scope.lowest(*top, raise.name) >= raise.lowest);
                let new =
                    |old: &str| if is_for_all { raised(old, raise.lowest, raise.exact) } else { widened(old, raise) };
                rewrite(draft, step, folder, raise.name, new);
            }
            for top in scope.roots() {
                add_if_missing(draft, step, top, raise);
            }
            Ok(())
        })?;
        job.messages.extend(stale_lock_files(scope, raise));
    }
    Ok(())
}

/// With no constraint anywhere, nothing would say that the code now needs the new version.
fn add_if_missing(draft: &mut Draft<'_>, step: StepId, top: Node<'_>, raise: &Raise) {
    let is_it = |node: Node<'_>, name: &str| node.known_provider(name).name() == Some(raise.name);
    let is_used =
        top.all().any(|node| node.module().mentioned().any(|it| it.name == raise.name && is_it(node, &it.name)));
    let has_none = top.all().all(|node| written_in(node, raise.name).is_empty());
    let can_take_one =
        top.target().has_expressions() && top.module().errors.is_empty() && draft.can_require(top.folder_id());
    if is_used && has_none && can_take_one && is_it(top, raise.name) && top.root().units.is_empty() {
        draft.require(step, top.folder_id(), raise.name).versions.push(format!(">= {}", short(raise.lowest)));
    }
}

/// A module may have callers that are not here, so it says itself which version its new text needs.
pub fn require(draft: &mut Draft<'_>, step: StepId, folder: FolderId, rule: &Rule) {
    if let Some(since) = rule.since.filter(|_| draft.project.is_called(folder)) {
        rewrite(draft, step, folder, rule.provider, |old| raised(old, since, since));
    }
}

fn rewrite(
    draft: &mut Draft<'_>,
    step: StepId,
    folder: FolderId,
    provider: &str,
    new: impl Fn(&str) -> Option<String>,
) {
    let Some(node) =
        draft.project.first_use(folder).filter(|node| !node.is_downloaded() && node.module().errors.is_empty())
    else {
        return;
    };
    for written in written_in(node, provider).into_iter().filter(|it| it.file.generator.is_none()) {
        let edit = written.expr.as_str().and_then(&new).map(|text| Edit::replace(written.expr.span, quote(&text)));
        if edit.is_some() {
            draft.edit(step, written.file, edit);
        }
    }
}

/// In `required_providers`, and in `provider` blocks.
pub fn written_in<'p>(node: Node<'p>, provider: &str) -> Vec<Written<'p>> {
    let is_it = |name: &str| node.known_provider(name).name() == Some(provider);
    let module = node.module();
    let entries = module.requirements.iter().filter(|entry| is_it(&entry.name));
    let mut found: Vec<Written<'p>> = entries.filter_map(|it| Some(it.block.written(it.version()?))).collect();
    for part in module.providers.iter().filter(|it| is_it(&it.reference.name)).flat_map(|it| it.block.parts()) {
        found.extend(part.body.value("version").map(|version| part.written(version)));
    }
    found
}

/// A constraint of the same form that starts at `lowest`. `None` if `old` admits nothing older.
fn raised(old: &str, lowest: Version, exact: Version) -> Option<String> {
    if old.parse::<Constraint>().ok()?.lowest() >= lowest {
        return None;
    }
    let mut parts: Vec<String> = Vec::new();
    for part in old.split(',').map(str::trim) {
        let (operator, version) = part.split_at(part.find(|c: char| c.is_ascii_digit())?);
        let has_patch = version.matches('.').count() == 2;
        let start = if has_patch || lowest.patch > 0 { lowest.to_string() } else { short(lowest) };
        parts.extend(match operator.trim().trim_end_matches('v').trim() {
            "" | "=" => Some(format!("{operator}{exact}")),
            "~>" if has_patch => Some(format!("{operator}{exact}")),
            "~>" => Some(format!("{operator}{}", short(lowest))),
            ">=" | ">" => Some(format!(">= {start}")),
            _ if version.parse::<Version>().ok()? > lowest && part.parse::<Constraint>().ok()?.admits(exact) => {
                Some(part.to_owned())
            }
            "<" | "<=" => Some(format!("< {}.0{}", lowest.major + 1, if has_patch { ".0" } else { "" })),
            _ => None,
        });
    }
    if parts.join(",").parse::<Constraint>().map_or(true, |new| new.lowest() < lowest) {
        parts.insert(0, format!(">= {}", if lowest.patch > 0 { lowest.to_string() } else { short(lowest) }));
    }
    parts.dedup();
    Some(parts.join(", "))
}

/// For a module that some root still uses with the old version.
fn widened(old: &str, raise: &Raise) -> Option<String> {
    let old: Constraint = old.parse().ok()?;
    let is_too_old = !old.admits_from(raise.exact);
    is_too_old.then(|| format!(">= {}, < {}.0.0", old.lowest(), raise.lowest.major + 1))
}

fn short(version: Version) -> String {
    format!("{}.{}", version.major, version.minor)
}

fn stale_lock_files(scope: &Scope<'_>, raise: &Raise) -> Vec<Diagnostic> {
    let is_stale = |top: &Node<'_>| top.locked_version(raise.name).is_some_and(|locked| locked < raise.lowest);
    let paths: BTreeSet<_> =
        scope.roots().filter(is_stale).filter_map(|top| top.root().lock_file.as_ref()).map(|it| &it.path).collect();
    let note = |path| {
        Diagnostic::new(Code::RunInit, format!("the lock file still selects an older {}", raise.name))
            .in_file(path)
            .caused_by(raise.name)
            .why("Only the engine can record the new version's checksums.")
            .next("Run `init -upgrade` in each root before the next plan.")
    };
    paths.into_iter().map(note).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_raised_constraint_keeps_its_form() {
        for (old, new) in [
            ("~> 5.0", Some("~> 6.0")),
            ("~>5", Some("~>6.0")),
            ("~> 5.98.0", Some("~> 6.46.0")),
            ("5.31.0", Some("6.46.0")),
            ("= 4.21.0", Some("= 6.46.0")),
            (">= 3.0", Some(">= 6.0")),
            (">= 5.0, < 6.0", Some(">= 6.0, < 7.0")),
            ("> 4.0.0, != 4.2.0, <= 5.9.9", Some(">= 6.0.0, < 7.0.0")),
            (">= 5.0, < 8.0", Some(">= 6.0, < 8.0")),
            ("< 6.0", Some(">= 6.0, < 7.0")),
            (">= 6.2", None),
            ("~> 7.1", None),
        ] {
            assert_eq!(raised(old, Version::new(6, 0, 0), Version::new(6, 46, 0)).as_deref(), new, "{old}");
        }
    }
}
