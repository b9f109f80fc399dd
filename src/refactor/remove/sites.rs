//! Every reference, in the folders around the modules, that could lead to them.

use std::sync::Arc;

use super::scope::Scope;
use crate::addr::{Name, ProviderRef};
use crate::config::{ConfigFile, history};
use crate::model::{self, FolderId, Node, Role, references};
use crate::syntax::{Attribute, Block, Document, Expr, ExprKind, Reference, Step};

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
    RemovedCall,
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
    for Parsed { node, file, .. } in parsed {
        for found in references::in_file(file).into_iter().filter(|found| found.role == Role::Value) {
            let Some(read) = read(scope, *node, &found.symbol, found.rest) else { continue };
            let Some((root, steps)) = found.expr.as_reference() else { continue };
            let owner = (node.folder_id(), owner(scope, *node, found.block, found.argument));
            sites.push(Site {
                owner,
                file,
                block: found.block,
                reference: Reference { expr: found.expr, root, steps },
                read,
            });
        }
    }
    sites
}

pub(super) fn owner(scope: &Scope<'_>, node: Node<'_>, block: &Block, argument: &str) -> Item {
    match model::Symbol::declared_by(block, argument) {
        Some(model::Symbol::Call(name)) => Item::Call(name),
        Some(model::Symbol::Output(name)) => Item::Output(name),
        Some(model::Symbol::Local(name)) => Item::Local(name),
        Some(model::Symbol::Provider(reference)) => Item::Provider(reference),
        None if block.kind == "import" && leads_inside(scope, node, block) => Item::Import,
        _ => Item::Other,
    }
}

/// What `symbol`, followed by `rest`, is to the removal.
pub(super) fn read(scope: &Scope<'_>, node: Node<'_>, symbol: &model::Symbol, rest: &[Step]) -> Option<Read> {
    match symbol {
        model::Symbol::Local(name) => Some(Read::Symbol((node.folder_id(), Item::Local(name.clone())))),
        model::Symbol::Call(name) if scope.loses_call(node.folder_id(), name) => Some(Read::RemovedCall),
        model::Symbol::Call(name) => {
            let (call, child) = node.call(name)?;
            let folder = Some(child?.folder_id()).filter(|folder| scope.folders.contains_key(folder))?;
            let output = references::output_step(call, rest).and_then(Step::name);
            Some(output.map_or(Read::Whole(folder), |output| Read::Symbol((folder, Item::Output(output.into())))))
        }
        _ => None,
    }
}

/// A block's own `depends_on`, or that of a data source inside a `check`.
pub(super) fn depends_on(block: &Block) -> impl Iterator<Item = &Attribute> {
    let holders: Vec<&Block> = match block.kind.as_str() {
        "locals" => Vec::new(),
        "check" => block.body.blocks_of("data").collect(),
        _ => vec![block],
    };
    holders.into_iter().filter_map(|block| block.body.attribute("depends_on"))
}

pub(super) fn elements(list: &Expr) -> &[Expr] {
    if let ExprKind::Tuple(elements) = &list.kind { elements } else { &[] }
}

/// Whether this is a `moved` or `import` block whose `to` is in the modules.
pub(super) fn leads_inside(scope: &Scope<'_>, node: Node<'_>, block: &Block) -> bool {
    let to = block.body.value("to").and_then(history::address);
    matches!(block.kind.as_str(), "moved" | "import")
        && to.is_some_and(|to| scope.covers(node.root_id, &to.inside(&node.instance()).module.path()))
}
