//! Every reference, in the folders around the modules, that could lead to them.

use std::sync::Arc;

use super::scope::Scope;
use crate::addr::{Mode, ModulePath, Name, ProviderRef, ResourceAddr};
use crate::config::ConfigFile;
use crate::model::{FolderId, Node};
use crate::syntax::{self, Attribute, Block, Document, Expr, ExprKind, Reference, Step, StepKind};

/// Something in a folder that can be deleted with all its references.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Call(Name),
    Output(Name),
    Local(Name),
    Provider(ProviderRef),
    /// An `import` into the modules.
    Import,
    Other,
}

pub(super) type Symbol = (FolderId, Item);

/// What a reference reads.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Read {
    /// One of the modules.
    Doomed,
    /// A local, or an output of a module above one of them.
    Symbol(Symbol),
    /// All of a module above one of them.
    Whole(FolderId),
}

pub(super) struct Site<'a> {
    pub owner: Symbol,
    pub file: &'a Arc<ConfigFile>,
    pub block: &'a Block,
    pub reference: Reference<'a>,
    pub read: Read,
}

pub(super) struct Parsed<'p> {
    pub node: Node<'p>,
    pub file: &'p Arc<ConfigFile>,
    pub document: &'p Document,
}

pub(super) fn parse<'p>(scope: &Scope<'p>) -> Vec<Parsed<'p>> {
    let files = scope.folders.values().flat_map(|&node| node.module().files().map(move |file| (node, file)));
    let may_refer = |file: &ConfigFile| file.mentions("module") || file.mentions("local");
    files
        .filter(|(_, file)| may_refer(file))
        .map(|(node, file)| Parsed { node, file, document: file.document() })
        .collect()
}

/// The references that carry a value. Those in `depends_on`, and the addresses in `moved` and the like, do not.
pub(super) fn find<'a>(scope: &Scope<'_>, parsed: &'a [Parsed<'a>]) -> Vec<Site<'a>> {
    let mut sites = Vec::new();
    for Parsed { node, file, document } in parsed {
        for block in &document.body.blocks {
            let is_refactoring = matches!(block.kind.as_str(), "moved" | "import" | "removed");
            for (argument, reference) in block.references() {
                let is_address = (is_refactoring && matches!(argument, "from" | "to") && reference.root == "module")
                    || depends_on(block).any(|list| list.value.span.contains(reference.expr.span));
                if let Some(read) = read(scope, *node, reference.root, reference.steps).filter(|_| !is_address) {
                    let owner = (node.folder_id(), owner(scope, *node, block, argument));
                    sites.push(Site { owner, file, block, reference, read });
                }
            }
        }
    }
    sites
}

pub(super) fn owner(scope: &Scope<'_>, node: Node<'_>, block: &Block, argument: &str) -> Item {
    let name = Name::from(block.label(0));
    match block.kind.as_str() {
        "module" => Item::Call(name),
        "output" => Item::Output(name),
        "locals" => Item::Local(argument.into()),
        "provider" => {
            let alias = block.body.value("alias").and_then(|alias| alias.unwrapped().as_str());
            Item::Provider(ProviderRef { name, alias: alias.filter(|alias| !alias.is_empty()).map(Into::into) })
        }
        "import" if leads_inside(scope, node, block) => Item::Import,
        _ => Item::Other,
    }
}

pub(super) fn read(scope: &Scope<'_>, node: Node<'_>, root: &str, steps: &[Step]) -> Option<Read> {
    let (name, rest) = steps.split_first()?;
    let name = name.name()?;
    match root {
        "local" => Some(Read::Symbol((node.folder_id(), Item::Local(name.into())))),
        "module" if scope.loses_call(node.folder_id(), name) => Some(Read::Doomed),
        "module" => {
            let (call, child) = node.call(name)?;
            let folder = Some(child?.folder_id()).filter(|folder| scope.folders.contains_key(folder))?;
            let output = rest.get(usize::from(call.repetition().is_some())).and_then(Step::name);
            Some(output.map_or(Read::Whole(folder), |output| Read::Symbol((folder, Item::Output(output.into())))))
        }
        _ => None,
    }
}

/// A block's own `depends_on`, and that of a data source inside a `check`.
pub(super) fn depends_on(block: &Block) -> impl Iterator<Item = &Attribute> {
    let nested = block.body.blocks_of("data").filter(|_| block.kind == "check");
    nested.chain([block]).filter(|block| block.kind != "locals").filter_map(|block| block.body.attribute("depends_on"))
}

/// What an entry of `depends_on` names. Older configurations have it in quotes.
pub(super) fn dependency(scope: &Scope<'_>, node: Node<'_>, entry: &Expr) -> Option<Read> {
    let unquoted = entry.as_str().and_then(syntax::parse_expression);
    let (root, steps) = unquoted.as_ref().unwrap_or(entry).unwrapped().as_reference()?;
    read(scope, node, root, steps)
}

pub(super) fn elements(list: &Expr) -> &[Expr] {
    if let ExprKind::Tuple(elements) = &list.kind { elements } else { &[] }
}

/// The `from` or `to` of a `moved`, `import` or `removed` block, from the root and without its keys.
pub(super) fn address(node: Node<'_>, block: &Block, argument: &str) -> Option<(ModulePath, Option<ResourceAddr>)> {
    let (root, steps) = block.body.value(argument)?.unwrapped().as_reference()?;
    let names = steps.iter().filter_map(|step| match &step.kind {
        StepKind::Attribute(name) => Some(name.as_str()),
        _ => None,
    });
    let names: Vec<&str> = [root].into_iter().chain(names).collect();
    let (mut path, mut rest) = (node.path(), &names[..]);
    while let ["module", name, tail @ ..] = rest {
        (path, rest) = (path.child(name), tail);
    }
    let resource = |mode, kind: &str, name: &str| Some(ResourceAddr { mode, kind: kind.into(), name: name.into() });
    match rest {
        [] => Some((path, None)),
        ["data", kind, name] => Some((path, resource(Mode::Data, kind, name))),
        [kind, name] => Some((path, resource(Mode::Managed, kind, name))),
        _ => None,
    }
}

/// Whether this is a `moved` or `import` block whose `to` is in the modules.
pub(super) fn leads_inside(scope: &Scope<'_>, node: Node<'_>, block: &Block) -> bool {
    matches!(block.kind.as_str(), "moved" | "import")
        && address(node, block, "to").is_some_and(|(path, _)| scope.covers(node.root_id, &path))
}
