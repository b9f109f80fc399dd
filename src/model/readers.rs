//! Other configurations in the repository that read a root's outputs through `terraform_remote_state`.

use std::path::Path;
use std::sync::Arc;

use path_clean::PathClean;

use crate::addr::{ResourceAddr, Target};
use crate::config::ConfigFile;
use crate::config::Repetition;
use crate::model::{FolderId, Node, Project, Role, Symbol, Use, references};
use crate::source::{Location, Span};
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
fn local_path(path: &Expr, here: &Path, is_root: bool) -> Option<std::path::PathBuf> {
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
