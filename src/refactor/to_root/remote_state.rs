//! The `terraform_remote_state` by which one root reads another.

use super::route::shown;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::readers;
use crate::model::{FolderId, Node, Symbol, references, relative};
use crate::rewrite::draft::{Draft, StepId};
use crate::syntax::{Block, quote};

/// Settings that only a writer of the state needs. S3 sends a customer's key on a read only with `encrypt`.
const FOR_WRITING: [&str; 9] = [
    "acl",
    "dynamodb_endpoint",
    "dynamodb_table",
    "lock",
    "lock_address",
    "lock_method",
    "unlock_address",
    "unlock_method",
    "use_lockfile",
];

pub fn block(name: &str, reader: Node<'_>, read: Node<'_>) -> Result<String, Box<Diagnostic>> {
    let (kind, settings) = match (readers::local_places(read), read.module().backend()) {
        _ if read.module().encrypts_state() => return Err(unreachable(read, "its state is encrypted")),
        (Some(places), _) => {
            let [path, folder] = places.map(|place| quote(&relative(&place, &reader.module().dir)));
            ("local", format!("path = {path}\nworkspace_dir = {folder}\n"))
        }
        (None, Some(backend)) if backend.kind() != "local" && !read.root().is_partial => {
            if (read.project.is_ignored)(&backend.parent.file.source.path) {
                return Err(unreachable(read, "its backend is in a file that git ignores"));
            }
            if !backend.block.references().is_empty() {
                return Err(unreachable(read, "its backend reads variables or locals"));
            }
            if let Some((name, _)) = read.root().initialized.first() {
                return Err(unreachable(read, &format!("`init` gave its backend `{name}`, which its files lack")));
            }
            (if backend.kind() == "cloud" { "remote" } else { backend.kind() }, settings(backend.block, reader, read))
        }
        _ => return Err(unreachable(read, "its files do not say where its state is")),
    };
    let is_named = readers::own_location(read).only_workspace().is_some();
    if kind == "remote" && !is_named {
        return Err(unreachable(read, "its files do not name one workspace"));
    }
    // There `terraform.workspace` is a name in HCP Terraform, which says nothing of the other root's workspaces.
    let is_reader_named = readers::own_location(reader).only_workspace().is_some();
    let workspace = if is_named || is_reader_named { "" } else { "workspace = terraform.workspace\n" };
    Ok(format!(
        "data \"terraform_remote_state\" \"{name}\" {{\nbackend = \"{kind}\"\n{workspace}\nconfig = {{\n{settings}}}\n}}"
    ))
}

fn settings(block: &Block, reader: Node<'_>, read: Node<'_>) -> String {
    let mut lines = String::new();
    for setting in block.body.attributes.iter().filter(|it| !FOR_WRITING.contains(&it.name.as_str())) {
        // The remote backend has no projects.
        if block.kind != "workspaces" || setting.name == "name" {
            lines += &format!(
                "{} = {}\n",
                setting.name,
                super::backend::setting_for(reader, read, &setting.name, &setting.value)
            );
        }
    }
    for nested in &block.body.blocks {
        lines += &format!("{} = {{\n{}}}\n", nested.kind, settings(nested, reader, read));
    }
    lines
}

fn unreachable(read: Node<'_>, reason: &str) -> Box<Diagnostic> {
    let blocker = Diagnostic::new(
        Code::CannotMove,
        format!("this reference would have to read {}, and {reason}", shown(read)),
    )
    .why("A value crosses between roots through a terraform_remote_state, which has to name the state in full.")
    .next("Write the whole backend in the root's files, or replace the reference with a data source or a variable.");
    Box::new(blocker)
}

/// Beside the folder's other remote states, or else above the first block that reads this one.
pub fn place(draft: &mut Draft<'_>, step: StepId, folder: FolderId, data: &Symbol, text: &str) {
    let module = &draft.project.folder(folder).module;
    let others = module.resources().filter(|(file, it)| {
        it.addr.is_remote_state() && draft.takes_blocks(folder, file) && file.outline.contains(&it.span)
    });
    if let Some((file, other)) = others.last() {
        return draft.add_after(step, file, other.span, text);
    }
    let uses = references::in_module(module);
    match uses
        .iter()
        .find(|found| found.symbol == *data && found.block.kind != "output" && draft.takes_blocks(folder, found.file))
    {
        Some(first) => draft.add_before(step, first.file, first.block.span, text),
        None => draft.append_to(step, folder, "main", text),
    }
}
