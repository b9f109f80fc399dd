//! `extract`: makes a new module of some blocks.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::carry::{self, Along, Arrival, Cargo};
use super::lookup;
use super::mv::rename::Names;
use super::operation::Operation;
use crate::addr::{ModuleInstance, ModulePath, Name, Relocation};
use crate::config::Format;
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::locator::Locator;
use crate::model::{Node, Symbol};
use crate::rewrite::moves::run_init;
use crate::rewrite::{Job, Migration, Stop};
use crate::syntax;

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

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        run(job, self)
    }
}

fn run(job: &mut Job<'_>, request: &Request) -> Result<(), Stop> {
    let project = job.project();
    let node = lookup::start(&project, job.folder)?;
    let name = new_call(node, &request.into)?;
    let dir = node.module().dir.join(request.source.clone().unwrap_or_else(|| Path::new("modules").join(name))).clean();
    check_folder(node, &dir)?;

    let mut cargo = Cargo::new(node, chosen(node, &request.blocks)?);
    let first = cargo.first_block();
    cargo.take_along(Along::LocalsAndData, Symbol::clone);
    cargo.check_movable()?;
    let blocks: Vec<&Symbol> = cargo.names.keys().filter(|symbol| symbol.address().is_some()).collect();
    let title = format!("Extract {} into module.{name}, in {}", count(blocks.len(), "block"), project.paths.show(&dir));
    job.begin(
        title,
        blocks.iter().map(ToString::to_string).collect(),
        first.map(|(file, block)| file.at(block.header())),
    );

    job.add_folder(&dir);
    let source = syntax::quote(&carry::local_source(&dir, &node.module().dir));
    let call = format!("module \"{name}\" {{\nsource = {source}\n}}");
    job.edit(|draft, step| {
        match first.filter(|(file, _)| file.format == Format::Hcl) {
            Some((file, block)) => {
                // A heading whose blocks all leave goes with them, so the call must not stand below it.
                let heading =
                    cargo.headings().get(&(file.source.path.as_path(), block.span)).map(|(heading, _)| *heading);
                draft.add_before(step, file, heading.unwrap_or(block.span), &call);
            }
            None => draft.append_to(step, node.folder_id(), "main", &call),
        }
        Ok(())
    })?;
    carry::down(job, &Arrival { parent: node.folder_id(), call: name }, cargo.names.clone())?;

    let inside = ModuleInstance::default().child(name, None);
    for from in blocks.into_iter().filter_map(Symbol::address) {
        job.moves.push((node.folder_id(), Relocation { to: from.inside(&inside), from }));
    }
    job.messages.push(run_init(&ModulePath::default().child(name)));
    Ok(())
}

fn new_call<'r>(node: Node<'_>, into: &'r Locator) -> Result<&'r Name, Stop> {
    let (Symbol::Call(name), [], None) = (&into.symbol, &into.module.0[..], &into.key) else {
        return Err(Stop::Usage(format!("--into takes a new call such as module.network, and {into} is none")));
    };
    let Some(call) = node.module().call(name) else { return Ok(name) };
    let blocker = Diagnostic::new(Code::NameTaken, format!("{into} exists already"))
        .at(call.block.location())
        .why("`extract` makes a new module.")
        .next(format!("Choose another name, or move each block into this one with `tfmigrate mv ADDR {into}.ADDR`."));
    Err(blocker.into())
}

fn check_folder(node: Node<'_>, dir: &Path) -> Result<(), Stop> {
    let project = node.project;
    let shown = project.paths.show(dir);
    let is_module =
        project.folders.iter().any(|folder| folder.module.dir == dir && folder.all_files().next().is_some());
    let problem = if is_module {
        "holds a module already"
    } else if !dir.starts_with(project.paths.home()) {
        "is outside the repository"
    } else if (project.is_ignored)(&dir.join("main.tf")) {
        "is ignored by git"
    } else {
        return Ok(());
    };
    let code = if is_module { Code::NameTaken } else { Code::CannotMove };
    let blocker = Diagnostic::new(code, format!("{shown} {problem}"))
        .in_file(dir)
        .why("The new module needs a folder of its own that is committed with its caller.")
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
