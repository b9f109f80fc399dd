//! Other configurations in the repository that read a root's outputs through `terraform_remote_state`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use crate::addr::{ResourceAddr, Target};
use crate::config::{Backend, ConfigFile, Repetition};
use crate::model::{FolderId, Node, Project, Role, Symbol, Use, references};
use crate::source::{Location, Span};
use crate::state::{Origin, State};
use crate::syntax::{Block, Expr, ExprKind, Part, Step, StepKind};

const KIND: &str = "terraform_remote_state";

/// The backend settings that tell one state from another.
const IDENTITY: [&str; 9] = [
    "bucket",
    "key",
    "prefix",
    "path",
    "address",
    "storage_account_name",
    "container_name",
    "schema_name",
    "secret_suffix",
];

/// What the name after a `terraform_remote_state` selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Attribute,
    /// An output of the other root, written as 0.11 had it: with no `.outputs`.
    Output,
    /// On 0.11, an output if the other root has one of this name. That root was not found.
    Either,
}

/// Among the steps after the data source's name, the position of the one that selects from an instance.
pub fn attribute_position(repetition: Repetition, steps: &[Step]) -> usize {
    match (repetition, steps.first()) {
        // 0.11 takes the one instance of a `count` without an index.
        (Repetition::Count, Some(Step { kind: StepKind::Attribute(_), .. })) => 0,
        (Repetition::Once, Some(first)) if !first.is_splat() => 0,
        _ => 1,
    }
}

/// On 0.11, an output named `backend`, `environment` or `workspace` wins over the attribute of that name.
pub fn reading(node: Node<'_>, source: &ResourceAddr, name: &str, engine: Target) -> Reading {
    match name {
        "backend" | "environment" | "workspace" if !engine.has_expressions() => {}
        "id" | "backend" | "config" | "count" | "defaults" | "environment" | "outputs" | "workspace" => {
            return Reading::Attribute;
        }
        _ => return Reading::Output,
    }
    let Some(block) = node.module().resource(source) else { return Reading::Attribute };
    let others = node.project.tops().filter(|top| top.root_id != node.root_id);
    let read: Vec<Node<'_>> = others.filter(|&top| may_read(top, node.folder_id(), block.base())).collect();
    match read.iter().filter(|top| top.module().outputs.contains_key(name)).count() {
        _ if read.is_empty() => Reading::Either,
        0 => Reading::Attribute,
        all if all == read.len() => Reading::Output,
        _ => Reading::Either,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// The files do not rule it out.
    Possible,
    /// The data source and the root's backend name the same state.
    Sure,
}

/// One reference that may read an output of a root.
pub struct Read<'p> {
    pub file: &'p Arc<ConfigFile>,
    pub location: Location,
    /// The step that names the output. `None` if all the outputs are handed on.
    pub name: Option<Span>,
    pub certainty: Certainty,
}

/// A place that may read `output` of the root. A data source counts unless it surely reads another state.
pub fn of(top: Node<'_>, output: &str) -> Option<Location> {
    reads(top, output).into_iter().next().map(|read| read.location)
}

/// Every such place.
pub fn reads<'p>(top: Node<'p>, output: &str) -> Vec<Read<'p>> {
    let project = top.project;
    let mut reads = Vec::new();
    for folder in project.folder_ids() {
        let module = &project.folder(folder).module;
        for found in module.files().filter(|file| file.mentions(KIND)).flat_map(references::in_file) {
            let is_remote_state = matches!(&found.symbol, Symbol::Resource(addr) if addr.kind == KIND);
            let Some(source) = found.symbol.block_in(module).map(|block| block.base()) else { continue };
            if !is_remote_state || found.role != Role::Value || !may_read(top, folder, source) {
                continue;
            }
            if selects(project, folder, found.rest, output) {
                let name = output_step(&found).filter(|(name, _)| *name == output).map(|(_, span)| span);
                let certainty = if surely_reads(top, folder, source) { Certainty::Sure } else { Certainty::Possible };
                reads.push(Read { file: found.file, location: found.location(), name, certainty });
            }
        }
    }
    reads
}

/// The name after `outputs`.
fn output_step<'m>(found: &Use<'m>) -> Option<(&'m str, Span)> {
    let step = found.rest.iter().skip_while(|step| step.name() != Some("outputs")).nth(1)?;
    Some((step.name()?, step.span))
}

/// Whether the data source `source`, in `folder`, names the state of the root `top` in so many words.
pub fn surely_reads(top: Node<'_>, folder: FolderId, source: &Block) -> bool {
    let Some(kind) = source.body.value("backend").and_then(Expr::as_str) else { return false };
    let backend = top.module().backend();
    if kind != backend.map_or("local", |backend| backend.kind()) || !may_read(top, folder, source) {
        return false;
    }
    if kind == "local" {
        let (own, here) = (&top.module().dir, &top.project.folder(folder).module.dir);
        let stored = own.join(backend.and_then(|it| it.setting("path")).unwrap_or("terraform.tfstate")).clean();
        let path = setting(source, "path").and_then(|path| local_path(path, here, !top.project.is_called(folder)));
        return path.is_some_and(|path| path == stored || path.starts_with(own.join("terraform.tfstate.d")));
    }
    // `may_read` has compared those that both have.
    ["key", "prefix", "path", "address", "schema_name", "secret_suffix"].iter().any(|name| {
        setting(source, name).and_then(Expr::as_str).is_some() && backend.is_some_and(|it| it.setting(name).is_some())
    })
}

/// Where a root with the local backend keeps the default workspace's state, and the folder of the others. `None` for
/// any other backend, and where the files do not say so in plain words.
pub fn local_places(top: Node<'_>) -> Option<[PathBuf; 2]> {
    let backend = top.module().backend();
    let place = |name: &str, default: &str| match backend.and_then(|backend| backend.block.body.value(name)) {
        Some(written) => Some(top.module().dir.join(written.as_str()?).clean()),
        None => Some(top.module().dir.join(default)),
    };
    let is_local = backend.map_or(top.root().unread.is_empty(), |backend| backend.kind() == "local");
    let [file, folder] = [place("path", "terraform.tfstate")?, place("workspace_dir", "terraform.tfstate.d")?];
    let is_there = |state: &Arc<State>| match &state.origin {
        Origin::Local(path) => *path == file || path.starts_with(&folder),
        Origin::Remote(_) => backend.is_some() || state.origin.is_encrypted(),
    };
    (is_local && top.root().states.iter().all(is_there)).then_some([file, folder])
}

/// Whether the data source `addr` of the root `reader` has exactly the outputs of `read`, in the same workspace.
pub fn mirrors(reader: Node<'_>, addr: &ResourceAddr, read: Node<'_>) -> bool {
    if !addr.is_remote_state() || !reader.is_root() {
        return false;
    }
    let Some([block]) = reader.module().resource(addr).map(|merged| merged.parts()) else { return false };
    if ["count", "for_each", "defaults"].iter().any(|name| block.body.value(name).is_some()) {
        return false;
    }
    let follows = match block.body.value("workspace") {
        Some(workspace) if crate::syntax::print(workspace.unwrapped(), &mut |_| None) == "terraform.workspace" => true,
        Some(_) => return false,
        None => false,
    };
    let has_workspaces = [reader, read].into_iter().any(may_have_workspaces);
    let kind = block.body.value("backend").and_then(Expr::as_str);
    let is_same_place = match (local_places(read), read.module().backend()) {
        (Some([file, folder]), _) => {
            let path = |name| setting(block, name).and_then(|path| local_path(path, &reader.module().dir, true));
            kind == Some("local")
                && path("path") == Some(file)
                && (!has_workspaces || path("workspace_dir") == Some(folder))
        }
        (None, Some(backend)) => !read.root().is_partial && names_backend(block, backend),
        (None, None) => false,
    };
    is_same_place && (follows || !has_workspaces)
}

fn may_have_workspaces(top: Node<'_>) -> bool {
    let root = top.root();
    let speaks_of_them = |node: Node<'_>| node.module().files().any(|file| file.mentions("terraform.workspace"));
    let is_named = top.module().backend().is_some_and(|it| named_workspace(it).is_some());
    root.states.iter().any(|state| state.workspace != "default")
        || (!root.has_read_every_state() && !is_named && top.all().any(speaks_of_them))
}

/// The one workspace of a `cloud` or `remote` backend that has only that.
pub fn named_workspace(backend: Backend<'_>) -> Option<&str> {
    backend.block.body.blocks_of("workspaces").next()?.body.value("name")?.as_str()
}

fn names_backend(source: &Block, backend: Backend<'_>) -> bool {
    const MORE: [&str; 6] = ["workspace_key_prefix", "conn_str", "organization", "hostname", "namespace", "table_name"];
    let kind = if backend.kind() == "cloud" { "remote" } else { backend.kind() };
    let is_same = |name: &&str| match (setting(source, name), backend.block.body.value(name)) {
        (Some(read), Some(own)) => read.as_str().is_some() && read.as_str() == own.as_str(),
        (read, own) => read.is_none() && own.is_none(),
    };
    let workspace = setting(source, "workspaces").and_then(|it| it.member("name")?.value.as_str());
    source.body.value("backend").and_then(Expr::as_str) == Some(kind)
        && IDENTITY.iter().chain(&MORE).all(is_same)
        && (kind != "remote" || (workspace.is_some() && workspace == named_workspace(backend)))
}

/// Whether the root `reader` reads the state of `read`, or that of a root which does.
pub fn waits_for(reader: Node<'_>, read: Node<'_>) -> bool {
    let mut seen = BTreeSet::from([reader.root_id]);
    let mut waiting = vec![reader];
    while let Some(top) = waiting.pop() {
        for node in top.all() {
            for (file, source) in node.module().resources().filter(|(_, it)| it.addr.is_remote_state()) {
                let is_read = |other: &Node<'_>| {
                    mirrors(node, &source.addr, *other) || surely_reads(*other, node.folder_id(), file.block_of(source))
                };
                waiting.extend(reader.project.tops().filter(is_read).filter(|other| seen.insert(other.root_id)));
            }
        }
    }
    seen.contains(&read.root_id)
}

fn setting<'b>(source: &'b Block, name: &str) -> Option<&'b Expr> {
    let member = source.body.value("config").and_then(|config| Some(&config.member(name)?.value));
    member.or_else(|| source.body.blocks_of("config").find_map(|config| config.body.value(name)))
}

fn selects(project: &Project, folder: FolderId, steps: &[Step], output: &str) -> bool {
    let names: Vec<_> = steps.iter().filter_map(Step::name).collect();
    let is_whole = names.last().is_none_or(|last| *last == "outputs");
    // All the outputs are handed on, so any mention of the name from there down could be the read.
    let is_mentioned = || {
        let below = project.below([folder]).into_iter();
        below.flat_map(|folder| project.folder(folder).module.files()).any(|file| file.mentions(output))
    };
    names.contains(&output) || (is_whole && is_mentioned())
}

/// Whether the data source `source`, in `folder`, may read the state of the root `top`.
pub fn may_read(top: Node<'_>, folder: FolderId, source: &Block) -> bool {
    let backend = top.module().backend();
    let kind = backend.map_or("local", |backend| backend.kind());
    let setting = |name: &str| setting(source, name);
    // A wrapper such as Terragrunt can give a root with no backend block any backend.
    let is_known = backend.is_some() || !top.root().states.is_empty();
    match source.body.value("backend").and_then(Expr::as_str) {
        Some(other) if other != kind => !is_known || (kind, other) == ("cloud", "remote"),
        _ if kind == "local" => {
            let (own, here) = (&top.module().dir, &top.project.folder(folder).module.dir);
            let stored = own.join(backend.and_then(|it| it.setting("path")).unwrap_or("terraform.tfstate")).clean();
            let is_root = !top.project.is_called(folder);
            let path = setting("path").and_then(|path| local_path(path, here, is_root));
            let is_partial = backend.is_some_and(|backend| backend.setting("path").is_none());
            is_partial || path.is_none_or(|path| path == stored || path.starts_with(own.join("terraform.tfstate.d")))
        }
        _ => IDENTITY.iter().all(|name| {
            let both = setting(name).and_then(Expr::as_str).zip(backend.and_then(|backend| backend.setting(name)));
            // A workspace's state has a prefix before the key.
            both.is_none_or(|(read, own)| read == own || read.ends_with(&format!("/{own}")))
        }),
    }
}

/// Where a literal path leads, or one that starts with `path.module`.
fn local_path(path: &Expr, here: &Path, is_root: bool) -> Option<PathBuf> {
    let relative = match &path.kind {
        ExprKind::String(text) if is_root => text.as_str(),
        ExprKind::Template(parts) => match &parts[..] {
            [Part::Interpolation(_, base), Part::Text(text)]
                if base.references().iter().any(|it| it.is("path", "module")) =>
            {
                base.as_reference().and(text.strip_prefix('/'))?
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(here.join(relative).clean())
}
