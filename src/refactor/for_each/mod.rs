//! `for-each`: turns one block, a `count`, or several copies into a `for_each`.

mod batch;
mod cases;
mod copies;
mod counted;
mod counted_list;
mod differences;
mod inputs;
mod join;
mod key_template;
mod keying;
mod keys;
mod readers;
mod respelled_keys;
mod single;
mod stored_elements;

use std::collections::BTreeSet;

use super::lookup;
use super::operation::{Operation, Reach};
use crate::addr::{InstanceKey, Name, Relocation};
use crate::config::Merged;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::locator::Locator;
use crate::model::{FolderId, Node, Project, Symbol};
use crate::rewrite::{Job, Migration, Stop, unused};

#[derive(Clone, Debug)]
pub struct Request {
    /// As they were typed, since they can hold a `*`.
    pub blocks: Vec<String>,
    pub keys: Vec<Name>,
    /// The one block that copies become.
    pub merged: Option<Locator>,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::ForEach
    }

    fn addresses(&self) -> &[String] {
        &self.blocks
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        run(job, self)
    }

    fn reach(&self) -> Reach {
        let outlines = self.blocks.iter().filter_map(|pattern| super::mv::outline(pattern));
        Reach { modules: outlines.map(|(path, _)| path).collect(), ..Reach::default() }
    }
}

/// A resource, a data source or a call, in one version of the project.
#[derive(Clone, Copy)]
struct Subject<'p> {
    /// One use of the module that declares it.
    node: Node<'p>,
    symbol: &'p Symbol,
    block: &'p Merged,
}

impl<'p> Subject<'p> {
    fn find(project: &'p Project, folder: FolderId, symbol: &'p Symbol) -> Result<Self, Stop> {
        let node = lookup::start(project, folder)?;
        let block = symbol.block_in(node.module()).ok_or_else(|| lookup::missing(node, &symbol.to_string()))?;
        Ok(Self { node, symbol, block })
    }

    fn blocker(self, problem: &str) -> Diagnostic {
        Diagnostic::new(Code::CannotRepeat, format!("{} {problem}", self.symbol)).at(self.block.location())
    }

    /// From this block's instance `from` to the instance `key` of `to`.
    fn relocation(self, from: Option<InstanceKey>, to: &Symbol, key: &str) -> Relocation {
        Relocation {
            from: self.symbol.address().unwrap_or_default().with_last_key(from),
            to: to.address().unwrap_or_default().with_last_key(Some(InstanceKey::string(key))),
        }
    }
}

fn run(job: &mut Job<'_>, request: &Request) -> Result<(), Stop> {
    let project = job.project();
    let start = lookup::start(&project, job.folder)?;
    let blocks = chosen(start, &request.blocks)?;
    let folder = lookup::module(start, &blocks[0].module.path())?.folder_id();
    let mut subjects = Vec::new();
    for block in &blocks {
        let subject = Subject::find(&project, folder, &block.symbol)?;
        check_repeatable(subject)?;
        subjects.push(subject);
    }
    if let Some(repeated) = first_repeated(&request.keys) {
        return Err(Stop::Usage(format!("the key {} is given twice", crate::syntax::quote(repeated))));
    }
    if let Some(merged) = &request.merged {
        if merged.module != blocks[0].module || merged.key.is_some() {
            return Err(Stop::Usage(format!("--as takes a new block beside {}, and {merged} is none", blocks[0])));
        }
        return copies::merge(job, &subjects, &merged.symbol, &request.keys);
    }
    for (block, _) in blocks.iter().zip(&subjects).filter(|(_, subject)| subject.block.value("count").is_none()) {
        require_one_key(&blocks, block, &request.keys)?;
    }
    let symbols: Vec<&Symbol> = blocks.iter().map(|block| &block.symbol).collect();
    batch::convert(job, folder, &symbols, &request.keys)?;
    unused::remove_among(job, unused::read_locals(&project, folder))
}

/// At least one block. All are in one module.
fn chosen(start: Node<'_>, patterns: &[String]) -> Result<Vec<Locator>, Stop> {
    let mut blocks: Vec<Locator> = Vec::new();
    let mut seen = BTreeSet::new();
    for pattern in patterns {
        for block in super::mv::matching(start, pattern)? {
            if block.address().is_none_or(|address| address != address.without_keys()) {
                return Err(Stop::Usage(format!("{block} is not a whole resource, data source or module call")));
            }
            if let Some(first) = blocks.first().filter(|first| first.module != block.module) {
                return Err(Stop::Usage(format!("{first} and {block} are in different modules")));
            }
            if seen.insert(block.symbol.clone()) {
                blocks.push(block);
            }
        }
    }
    if blocks.is_empty() {
        return Err(Stop::Usage("name at least one block".into()));
    }
    Ok(blocks)
}

fn require_one_key(all: &[Locator], block: &Locator, keys: &[Name]) -> Result<(), Stop> {
    match (keys, all) {
        ([_], _) => Ok(()),
        ([], [_]) => Err(Stop::Usage(format!("{block} has no count, so name its one key with --key"))),
        (_, [_]) => Err(Stop::Usage(format!("{block} has one instance, so it takes one key; add the others later"))),
        _ => Err(Stop::Usage("name the block that these become with --as, or give each one key with --key".into())),
    }
}

fn first_repeated(keys: &[Name]) -> Option<&Name> {
    let mut seen = BTreeSet::new();
    keys.iter().find(|key| !seen.insert(*key))
}

fn check_repeatable(subject: Subject<'_>) -> Result<(), Stop> {
    let Subject { node, symbol, block } = subject;
    if block.value("for_each").is_some() {
        return Err(Stop::Usage(format!("{symbol} has a for_each already")));
    }
    if let Some(enabled) = block.enabled() {
        let blocker = subject
            .blocker("has enabled")
            .at(enabled.location())
            .why("OpenTofu refuses for_each beside it, and what reads the block expects null while it is off.")
            .next("Write the condition as a count, apply that, and run this again.");
        return Err(blocker.into());
    }
    let target = node.project.target_of(node.folder_id());
    let is_call = matches!(symbol, Symbol::Call(_));
    if !target.has_expressions() || (is_call && !target.has_sources()) {
        let blocker = subject
            .blocker(&format!("cannot take for_each on {target}"))
            .why("Resources take it from Terraform 0.12.6 on, and module calls from 0.13 on.")
            .next("Upgrade the engine first.");
        return Err(blocker.into());
    }
    if node.project.is_shared(&block.base().file.source, node.folder_id()) {
        let blocker = subject
            .blocker("is in a linked file")
            .why("The other folders that have this file would need moves of their own.")
            .next("Give this folder a copy of the file, then run this again.");
        return Err(blocker.into());
    }
    let called = if is_call { node.call(symbol.name()).and_then(|(_, child)| child) } else { None };
    check_providers(subject, called)
}

fn check_providers(subject: Subject<'_>, called: Option<Node<'_>>) -> Result<(), Stop> {
    let Some(called) = called else { return Ok(()) };
    for node in called.subtree() {
        let is_own = |provider: &&crate::config::Provider| {
            node.resolve(&provider.reference).node().is_some_and(|owner| owner.id() == node.id())
        };
        if let Some(provider) = node.module().providers.iter().find(is_own) {
            let blocker = subject
                .blocker(&format!("configures the provider {}", provider.reference))
                .at(provider.block.location())
                .why("The engine refuses for_each on a module that has a provider block of its own.")
                .next("Lift the provider with `tfmigrate apply`, then run this again.");
            return Err(blocker.into());
        }
    }
    Ok(())
}
