//! `--verify` for blocks that go to another root.
//!
//! The root that is read is planned first. The other reads the outputs of that plan, in place of the real state.

use std::ffi::OsString;

use anyhow::Result;
use serde_json::json;

use super::{Planned, Subject, Verdict, judge, planned};
use crate::engine::Scratch;
use crate::engine::changes::Changes;
use crate::eval::readers;
use crate::model::{Node, RootId};
use crate::plan::Plan;
use crate::proof::{Handover, Rewritten, Transfer};

/// Gives the two subjects the states that are paired, in the same order.
pub(super) fn pair(subjects: &mut [Subject<'_>], transfer: &Transfer) {
    let Some(handovers) = transfer.states.as_ref().filter(|handovers| !handovers.is_empty()) else { return };
    for subject in subjects {
        let root = subject.before.root_id;
        subject.states = handovers.iter().map(|it| side(transfer, it, root).before.clone()).collect();
    }
}

fn side<'h>(transfer: &Transfer, handover: &'h Handover, root: RootId) -> &'h Rewritten {
    if root == transfer.source { &handover.source } else { &handover.destination }
}

/// `before` is what the engine has planned for each subject so far. The scratch copy has the new files.
pub(super) fn compare(
    scratch: &Scratch,
    plan: &Plan,
    transfer: &Transfer,
    mut subjects: Vec<(&Subject<'_>, Planned)>,
    variables: &[OsString],
) -> Result<Verdict> {
    subjects.sort_by_key(|(subject, _)| subject.before.root_id != transfer.source);
    if let [(_, source), (_, destination)] = &mut subjects[..] {
        for (source, destination) in source.iter_mut().zip(destination) {
            if let (Ok(source), Ok(destination)) = (source, destination) {
                source.hand_over(destination, &transfer.moved);
            }
        }
    }
    if let [(first, _), (second, _)] = subjects[..]
        && readers::waits_for(first.after, second.after)
    {
        subjects.reverse();
    }
    let mut verdict = Verdict::default();
    let mut read = None;
    for (subject, before) in &subjects {
        if let Some(read) = read {
            redirect(scratch, subject.after, read)?;
        }
        let after = planned(scratch, subject, subject.after, &plan.changes.states, variables)?;
        for ((state, before), after) in subject.states.iter().zip(before).zip(&after) {
            match (before, after) {
                (Ok(_), _) => judge(plan, subject, state, before, after, &mut verdict),
                // With nothing to compare, nothing shows that the objects arrive unchanged.
                (Err(reason), _) => {
                    let name = subject.before.project.show_folder(subject.before.folder_id());
                    verdict.objections.push(format!("{} cannot plan {name} as it is:\n{reason}", subject.version));
                }
            }
            if let Ok(after) = after {
                publish(scratch, &state.workspace, after)?;
            }
        }
        if !verdict.objections.is_empty() {
            break;
        }
        read = Some(subject.after);
    }
    Ok(verdict)
}

/// Writes a state that has only the outputs that the plan ends with.
fn publish(scratch: &Scratch, workspace: &str, plan: &Changes) -> Result<()> {
    let state = json!({ "version": 4, "terraform_version": "0.12.0", "serial": 1, "outputs": plan.outputs() });
    let path = scratch.own("outputs").join(workspace).join("terraform.tfstate");
    scratch.write(&path, state.to_string().as_bytes())
}

/// Points the data sources by which `reader` reads `read` at what was published.
fn redirect(scratch: &Scratch, reader: Node<'_>, read: Node<'_>) -> Result<()> {
    let folder = scratch.own("outputs");
    let config = json!({
        "path": folder.join("default/terraform.tfstate").to_string_lossy(),
        "workspace_dir": folder.to_string_lossy(),
    });
    let mut sources = serde_json::Map::new();
    for (_, source) in reader.module().resources().filter(|(_, it)| readers::mirrors(reader, &it.addr, read)) {
        sources.insert(source.addr.name.to_string(), json!({ "backend": "local", "config": config }));
    }
    if sources.is_empty() {
        return Ok(());
    }
    let text = json!({ "data": { "terraform_remote_state": sources } }).to_string();
    let path = scratch.path(&reader.module().dir).join("~outputs_override.tf.json");
    scratch.write(&path, text.as_bytes())
}
