//! What stands between the engine that a root uses and the one that it is meant for.

use std::collections::BTreeSet;

use crate::addr::Target;
use crate::diagnostic::{Code, Diagnostic, shell_word};
use crate::model::{Node, Root, relative};

/// Terraform 0.12 alone can read a format 3 state and 0.11's syntax, and it cannot read what later engines want.
pub(super) fn stop_on_the_way(top: Node<'_>, root: &Root) -> Option<Diagnostic> {
    if root.current != Some(Target::OLDEST) || !root.target.has_sources() || !root.is_selected {
        return None;
    }
    let paths = &top.project.paths;
    let own = || top.all().filter(|node| !node.is_downloaded());
    let old_syntax =
        own().flat_map(|node| node.module().files()).find_map(|file| Some(file.at(file.era.legacy_syntax?)));
    let has_old_state = root.states.iter().any(|state| state.format < 4 && !state.resources.is_empty());
    let cause = match (has_old_state, &old_syntax) {
        (true, _) => "Its state has format 3, which only an apply with 0.12 brings up to date.",
        (false, Some(_)) => "It has syntax that only 0.11 and `terraform 0.12upgrade` read.",
        (false, None) => return None,
    };
    let dir = &top.module().dir;
    let folders: BTreeSet<String> = own().map(|node| relative(&node.module().dir, dir)).collect();
    let upgrades: String = folders.iter().map(|it| format!("\n   terraform 0.12upgrade {}", shell_word(it))).collect();
    let summary = format!("{} must stop at Terraform 0.12 on its way to {}", paths.name(dir), root.target);
    let blocker = Diagnostic::new(Code::UpgradeStop, summary)
        .in_file(dir)
        .why(format!("{cause} Files written for {} would be of no use to 0.12, so none was changed.", root.target))
        .next(format!(
            "1. With Terraform 0.12, run in {}:\n   terraform init{upgrades}\n\
             2. Run `terraform apply` with 0.12, in every workspace. It should change no object. Have any version file name 0.12.\n\
             3. Run {}.",
            paths.name(dir),
            paths.again(&format!("apply --to {}", root.target.flag()))
        ));
    Some(match old_syntax {
        Some(at) if !has_old_state => blocker.at(at),
        _ => blocker,
    })
}

/// A version file has moved on to an engine that refuses what is in the state. Only `--to` upgrades.
pub(super) fn state_left_behind(top: Node<'_>, root: &Root, (pinned, file): (Target, String)) -> Option<Diagnostic> {
    let mut bindings = root.resources().flat_map(|(_, resource)| &resource.bindings);
    if root.target.has_sources() || !pinned.has_sources() || !bindings.any(|it| it.provider.provider.is_legacy()) {
        return None;
    }
    let dir = &top.module().dir;
    let paths = &top.project.paths;
    let summary = format!("{file} asks for {pinned}, but the state of {} is still {}'s", paths.name(dir), root.target);
    let warning = Diagnostic::new(Code::OlderState, summary)
        .in_file(dir)
        .why("From 0.14 on, engines refuse its provider addresses with \"Invalid legacy provider address\".")
        .next(format!("Run {} to upgrade it.", paths.again_in(dir, &format!("apply --to {}", pinned.flag()))));
    Some(warning)
}
