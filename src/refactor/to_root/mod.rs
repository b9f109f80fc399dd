//! `mv --to-root`: moves blocks to another root, and their objects to its states.
//!
//! The `dependencies` are what the blocks need. Variables take their `values` along, and `paths` still lead to the same files.
//! A reference between what moves and what stays becomes one of the `cross_reads`. Last, the `objects` follow their blocks.

mod backend;
mod cross_reads;
mod dependencies;
mod objects;
mod paths;
mod providers;
mod remote_state;
mod route;
mod scripts;
mod secrets;
mod terragrunt;
mod values;
mod write;

use std::path::PathBuf;

use self::dependencies::Dependencies;
pub use self::paths::is_relative;
use self::route::Route;
use super::mv::{self, rename::Names};
use super::operation::{Operation, Reach};
use crate::addr::Relocation;
use crate::diagnostic::{Code, Diagnostic, count};
use crate::eval::readers;
use crate::model::locator::Locator;
use crate::model::{FolderId, Node, Symbol};
use crate::proof::Transfer;
use crate::rewrite::{Job, Migration, Stop};

#[derive(Clone, Debug)]
pub struct Request {
    /// Both are as they were typed, since they can hold a `*`.
    pub from: String,
    pub to: Option<String>,
    /// The other root. Absolute, with links resolved. It need not exist.
    pub dir: PathBuf,
    /// What a new migration file's name starts with, so that the files sort in the order that they were made.
    pub file_number: usize,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::MvToRoot
    }

    fn addresses(&self) -> &[String] {
        std::slice::from_ref(&self.from)
    }

    fn reach(&self) -> Reach {
        Reach { root: Some(self.dir.clone()), ..Reach::default() }
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        run(job, self)
    }

    fn run_in_all(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        if folders.len() > 1 {
            return Err(Stop::Usage("--to-root moves from one root to another, so run it once for each folder".into()));
        }
        self.run(job)
    }
}

fn run(job: &mut Job<'_>, request: &Request) -> Result<(), Stop> {
    let project = job.project();
    let route = Route::find(&project, job.folder, &request.dir)?;
    let dependencies = Dependencies::pack(route, chosen(route, request)?);
    let (title, details) = describe(route, &dependencies);
    job.begin(title, details, dependencies.chosen.keys().next().and_then(|it| it.location_in(route.source.module())));

    let backend = backend::for_destination(route)?;
    providers::check_generated(route, &dependencies)?;
    let cross_reads = write::write(job, route, &dependencies)?;
    if let Some(block) = &backend {
        job.edit(|draft, step| {
            backend::write(draft, step, route, block);
            Ok(())
        })?;
    }
    values::carry(job, route, &dependencies)?;
    cross_reads.build(job)?;

    let relocation = |(old, new): (&Symbol, &Symbol)| Some(Relocation { from: old.address()?, to: new.address()? });
    let (leaving, copied): (Vec<_>, Vec<_>) =
        dependencies.names.iter().partition(|(old, _)| dependencies.leaving.contains(old));
    let moved: Vec<Relocation> = leaving.into_iter().filter_map(relocation).collect();
    let states = objects::hand_over(job, route, &dependencies, &moved, request.file_number, cross_reads.reader())?;
    job.claim.transfer = Some(Transfer {
        source: route.source.root_id,
        destination: route.destination.root_id,
        moved,
        copied: copied.into_iter().filter_map(relocation).collect(),
        variables: dependencies.variables().map(|(old, new)| (old.clone(), new.clone())).collect(),
        states,
    });
    job.messages.extend(needs_init(route, &dependencies, job.project().top(route.destination.root_id)));
    Ok(())
}

/// The blocks that the command names, each with its name in the destination.
fn chosen(route: Route<'_>, request: &Request) -> Result<Names, Stop> {
    let mut names = Names::new();
    let mut blockers = Vec::new();
    for (from, to) in mv::renamed(route.source, &request.from, request.to.as_deref())? {
        check(&from, &to)?;
        let module = route.destination.module();
        let removed = to.address().and_then(|address| route.destination.removal_of(&address));
        if to.symbol.is_declared_in(module) || removed.is_some() || names.values().any(|other| *other == to.symbol) {
            let summary = format!("{to} is taken in {}", route.destination_name());
            let blocker = Diagnostic::new(Code::NameTaken, summary)
                .maybe_at(to.symbol.location_in(module).or(removed.map(|it| it.block.location())))
                .why("Two things cannot have one name, so nothing was moved.")
                .next("Give it another name there: `tfmigrate mv FROM TO --to-root DIR`.");
            blockers.push(blocker);
        }
        names.insert(from.symbol, to.symbol);
    }
    Stop::if_any(blockers)?;
    Ok(names)
}

fn check(from: &Locator, to: &Locator) -> Result<(), Stop> {
    for end in [from, to] {
        if end.address().is_none() || end.key.is_some() {
            let kinds = "whole resources, data sources and module calls";
            return Err(Stop::Usage(format!("{end} cannot go between roots: only {kinds} can")));
        }
        if !end.module.0.is_empty() {
            return Err(Stop::Usage(format!(
                "{end} is inside a module. Move between the roots' own blocks, and into or out of a module with another `mv`"
            )));
        }
    }
    if from.symbol.named(to.symbol.name()) != to.symbol {
        return Err(Stop::Usage(format!("{from} cannot become {to}: only the last name can change")));
    }
    Ok(())
}

fn describe(route: Route<'_>, dependencies: &Dependencies) -> (String, Vec<String>) {
    let line = |old: &Symbol, new: &Symbol| if old == new { old.to_string() } else { format!("{old}, as {new}") };
    let mut details = Vec::new();
    let title = match Vec::from_iter(&dependencies.chosen)[..] {
        [(old, new)] if old == new => format!("Move {old} to {}", route.destination_name()),
        [(old, new)] => format!("Move {old} to {}, as {new}", route.destination_name()),
        ref all => {
            details.extend(all.iter().map(|(old, new)| line(old, new)));
            format!("Move {} to {}", count(all.len(), "block"), route.destination_name())
        }
    };
    for (old, new) in dependencies.names.iter().filter(|(old, _)| !dependencies.chosen.contains_key(old)) {
        let is_declared = old.is_declared_in(route.source.module());
        match (dependencies.present.contains(old), dependencies.leaving.contains(old)) {
            (true, _) if !is_declared => {}
            (true, _) => details.push(format!("uses the {new} that is there")),
            (false, true) => details.push(format!("with {}", line(old, new))),
            (false, false) => details.push(format!("with a copy of {}", line(old, new))),
        }
    }
    (title, details)
}

fn needs_init(route: Route<'_>, dependencies: &Dependencies, destination: Node<'_>) -> Option<Diagnostic> {
    let is_news = |(old, _): &(&Symbol, &Symbol)| match old {
        Symbol::Call(_) => true,
        Symbol::Provider(reference) => {
            route.destination.module().name_of(&route.source.module().source_of(&reference.name)).is_none()
        }
        _ => false,
    };
    let name = route.destination_name();
    let summary = match dependencies.names.iter().find(is_news) {
        _ if route.is_new() => match readers::own_location(destination) {
            location if location.is_local() => format!("{name} is a new root, with the local backend"),
            location => format!("{name} is a new root, with its state at {location}"),
        },
        Some((_, new)) => format!("{new} is new to {name}"),
        None => return None,
    };
    let note = Diagnostic::new(Code::RunInit, summary).why("The engine installs modules and providers for each root.");
    Some(note.next(format!("Run `init` in {name} before the next plan.")))
}
