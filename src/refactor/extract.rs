//! `extract`: makes a new module of some blocks, or replaces them with a call of one that exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::carry::{self, Along, Arrival, MovedBlocks};
use super::lookup;
use super::mv::rename::Names;
use super::operation::{Operation, Reach};
use super::reuse::Reuse;
use crate::addr::{ModuleInstance, ModulePath, Name, Relocation};
use crate::config::{ConfigFile, Format, ModuleSource};
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::locator::Locator;
use crate::model::{FolderId, Node, Project, Symbol};
use crate::rewrite::expression::{as_hcl, printed};
use crate::rewrite::moves::run_init;
use crate::rewrite::{Job, Migration, Stop};
use crate::syntax::{self, Block};

#[derive(Clone, Debug)]
pub struct Request {
    /// As they were typed, since they can hold a `*`.
    pub blocks: Vec<String>,
    pub into: Locator,
    /// From the module that is acted on.
    pub source: Option<PathBuf>,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::Extract
    }

    fn addresses(&self) -> &[String] {
        &self.blocks
    }

    fn reach(&self) -> Reach {
        Reach { source: self.source.clone(), ..Reach::default() }
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        self.run_in_all(job, &[job.folder])
    }

    fn run_in_all(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        let before = job.project();
        let nodes = folders.iter().map(|&folder| lookup::start(&before, folder)).collect::<Result<Vec<_>, _>>()?;
        let home = self.home(&nodes)?;
        // The folders whose blocks the module is made of.
        let mut makers = Vec::new();
        for node in &nodes {
            let project = job.project();
            let node = lookup::start(&project, node.folder_id())?;
            job.enter(node);
            match &home {
                Home::New(dir) if makers.is_empty() => self.make(job, node, dir, &nodes[1..])?,
                _ => self.reuse(job, node, &home, &makers)?,
            }
            makers.extend(matches!(home, Home::New(_)).then_some(node.folder_id()));
        }
        job.messages.push(run_init(&ModulePath::default().child(self.into.symbol.name())));
        Ok(())
    }
}

/// Where the module is.
enum Home<'p> {
    New(PathBuf),
    Existing(PathBuf),
    /// A use of it, through the call that has the same `source`.
    Downloaded(Node<'p>),
}

impl Request {
    fn home<'p>(&self, nodes: &[Node<'p>]) -> Result<Home<'p>, Stop> {
        let first = nodes[0];
        let name = new_call(first, &self.into)?;
        if let Some(download) = self.source.as_deref().and_then(Path::to_str).and_then(|source| download(first, source))
        {
            return download.map(Home::Downloaded);
        }
        let path = self.source.clone().unwrap_or_else(|| Path::new("modules").join(name));
        let dir = first.module().dir.join(&path).clean();
        if nodes.iter().any(|node| node.module().dir.join(&path).clean() != dir) {
            let example = "as in --source ../../modules/NAME";
            return Err(Stop::Usage(format!(
                "with several folders, --source must lead to one module from each of them, {example}"
            )));
        }
        let project = first.project;
        let existing = project
            .folder_ids()
            .find(|&id| project.folder(id).module.dir == dir && project.folder(id).all_files().next().is_some());
        check_folder(nodes, &dir, existing)?;
        Ok(if existing.is_some() { Home::Existing(dir) } else { Home::New(dir) })
    }

    /// Makes the module of the blocks of `node`. It takes along only what the `others` would too.
    fn make(&self, job: &mut Job<'_>, node: Node<'_>, dir: &Path, others: &[Node<'_>]) -> Result<(), Stop> {
        let name = new_call(node, &self.into)?;
        let mut theirs = Vec::new();
        for &other in others {
            let mut moving = MovedBlocks::new(other, chosen(other, &self.blocks)?);
            moving.take_along(Along::LocalsAndData, Symbol::clone);
            theirs.push(moving);
        }
        let value = |node: Node<'_>, symbol: &Symbol| match symbol {
            Symbol::Local(name) => node.module().local(name).map(|value| printed(value.expr)),
            _ => None,
        };
        let is_common = |symbol: &Symbol| {
            theirs.iter().all(|it| it.names.contains_key(symbol) && value(it.node, symbol) == value(node, symbol))
        };
        let mut moving = MovedBlocks::new(node, chosen(node, &self.blocks)?);
        let first = moving.first_block();
        moving.take_along_if(Along::LocalsAndData, is_common, Symbol::clone);
        moving.check_movable()?;
        let blocks: Vec<&Symbol> = moving.names.keys().filter(|symbol| symbol.address().is_some()).collect();
        let title =
            format!("Extract {} into module.{name}, in {}", count(blocks.len(), "block"), node.project.paths.show(dir));
        job.begin(
            title,
            blocks.iter().map(ToString::to_string).collect(),
            first.map(|(file, block)| file.at(block.header())),
        );

        job.add_folder(dir);
        add_call(job, &moving, first, name, &source_line(dir, node))?;
        carry::into_module(job, &Arrival { parent: node.folder_id(), call: name }, moving.names.clone())?;
        let inside = ModuleInstance::default().child(name, None);
        for from in blocks.into_iter().filter_map(Symbol::address) {
            job.moves.push((node.folder_id(), Relocation { to: from.inside(&inside), from }));
        }
        Ok(())
    }

    fn reuse(&self, job: &mut Job<'_>, node: Node<'_>, home: &Home<'_>, makers: &[FolderId]) -> Result<(), Stop> {
        let name = new_call(node, &self.into)?;
        let mut names = chosen(node, &self.blocks)?;
        names.retain(|symbol, _| symbol.address().is_some());
        let moving = MovedBlocks::new(node, names);
        let first = moving.first_block();
        let (shown, lines) = match home {
            Home::New(dir) | Home::Existing(dir) => (node.project.paths.show(dir), source_line(dir, node)),
            Home::Downloaded(like) => {
                job.set_layout(with_download(node, name, *like));
                let line = |name| Some(format!("{name} = {}", as_hcl(like.caller()?.1.block.value(name)?)));
                let lines: Vec<String> = ["source", "version"].into_iter().filter_map(line).collect();
                (self.source.clone().unwrap_or_default().display().to_string(), lines.join("\n"))
            }
        };
        let title = format!("Replace {} with module.{name}, a call of {shown}", count(moving.names.len(), "block"));
        job.begin(title, Vec::new(), first.map(|(file, block)| file.at(block.header())));
        add_call(job, &moving, first, name, &lines)?;
        let blocks = moving.names.keys().cloned().collect();
        Reuse { parent: node.folder_id(), call: name, blocks, pairs: Names::new(), settled: None, earlier: makers }
            .run(job)
    }
}

fn source_line(dir: &Path, caller: Node<'_>) -> String {
    format!("source = {}", syntax::quote(&carry::local_source(dir, &caller.module().dir)))
}

/// Writes the call where `first` is.
fn add_call(
    job: &mut Job<'_>,
    moving: &MovedBlocks<'_>,
    first: Option<(&Arc<ConfigFile>, &Block)>,
    name: &str,
    lines: &str,
) -> Result<(), Stop> {
    let call = format!("module \"{name}\" {{\n{lines}\n}}");
    job.edit(|draft, step| {
        match first.filter(|(file, _)| file.format == Format::Hcl) {
            Some((file, block)) => {
                // A heading whose blocks all leave goes with them, so the call must not stand below it.
                let heading =
                    moving.headings().get(&(file.source.path.as_path(), block.span)).map(|(heading, _)| *heading);
                draft.add_before(step, file, heading.unwrap_or(block.span), &call);
            }
            None => draft.append_to(step, moving.node.folder_id(), "main", &call),
        }
        Ok(())
    })
}

/// The download of a call that has `source`, in the root of `node` if there is one. `None` if that is a folder's path.
fn download<'p>(node: Node<'p>, source: &str) -> Option<Result<Node<'p>, Stop>> {
    if matches!(ModuleSource::of(source), ModuleSource::Relative(_)) || Path::new(source).is_absolute() {
        return None;
    }
    let nodes = node.top().all().chain(node.project.tops().flat_map(Node::all));
    let calls: Vec<_> = nodes.flat_map(Node::calls).filter(|(call, _)| call.source() == Some(source)).collect();
    if let Some(child) = calls.iter().find_map(|(_, child)| child.filter(|child| child.is_downloaded())) {
        return Some(Ok(child));
    }
    let blocker = Diagnostic::new(Code::CannotMove, format!("{source} is not downloaded here"))
        .maybe_at(calls.first().map(|(call, _)| call.block.location()))
        .why("The module's files must be read, to see whether it has the same blocks.")
        .next("Run `init` in this root with a call that has that source. For a folder, start the path with `./`.");
    (!calls.is_empty() || source.contains(':')).then(|| Err(blocker.into()))
}

/// The project in which a call `name` of `node` gets the same files as `like`.
fn with_download(node: Node<'_>, name: &Name, like: Node<'_>) -> Project {
    let (project, old) = (node.project, like.path());
    let mut roots = project.roots.clone();
    for caller in project.instances(node.folder_id()) {
        for (path, folder) in like.root().downloaded.iter().filter(|(path, _)| old.contains(path)) {
            let new = path.0[old.0.len()..].iter().fold(caller.path().child(name), |above, name| above.child(name));
            Arc::make_mut(&mut roots[caller.root_id.0]).downloaded.insert(new, *folder);
        }
    }
    project.with_layout(project.folders.clone(), roots)
}

fn new_call<'r>(node: Node<'_>, into: &'r Locator) -> Result<&'r Name, Stop> {
    let (Symbol::Call(name), [], None) = (&into.symbol, &into.module.0[..], &into.key) else {
        return Err(Stop::Usage(format!("--into takes a new call such as module.network, and {into} is none")));
    };
    let Some(call) = node.module().call(name) else { return Ok(name) };
    let blocker = Diagnostic::new(Code::NameTaken, format!("{into} exists already"))
        .at(call.block.location())
        .why("`extract` writes a new call.")
        .next(format!("Choose another name, or move each block into this one with `tfmigrate mv ADDR {into}.ADDR`."));
    Err(blocker.into())
}

fn check_folder(nodes: &[Node<'_>], dir: &Path, existing: Option<FolderId>) -> Result<(), Stop> {
    let project = nodes[0].project;
    let is_deployed = |id| project.tops().any(|top| top.folder_id() == id && top.module().backend().is_some());
    let calls_back =
        |id| nodes.iter().any(|node| node.folder_id() == id || project.below([id]).contains(&node.folder_id()));
    let problem = if existing.is_some_and(calls_back) {
        "would call itself"
    } else if existing.is_some_and(is_deployed) {
        "is a root, with a backend"
    } else if !dir.starts_with(project.paths.home()) {
        "is outside the repository"
    } else if (project.is_ignored)(&dir.join("main.tf")) {
        "is ignored by git"
    } else {
        return Ok(());
    };
    let blocker = Diagnostic::new(Code::CannotMove, format!("{} {problem}", project.paths.show(dir)))
        .in_file(dir)
        .why("The module needs a folder of its own that is committed with its caller.")
        .next("Name another folder with --source.");
    Err(blocker.into())
}

fn chosen(node: Node<'_>, patterns: &[String]) -> Result<Names, Stop> {
    let mut names = Names::new();
    for pattern in patterns {
        for locator in super::mv::matching(node, pattern)? {
            let is_block = locator.address().is_some() || matches!(locator.symbol, Symbol::Local(_));
            if !is_block || !locator.module.0.is_empty() || locator.key.is_some() {
                let kinds = "whole resources, data sources, module calls and locals of one module";
                return Err(Stop::Usage(format!("{locator} cannot be extracted: only {kinds} can")));
            }
            names.insert(locator.symbol.clone(), locator.symbol);
        }
    }
    Ok(names)
}
