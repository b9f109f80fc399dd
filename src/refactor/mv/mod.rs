//! `mv`: renames something, or moves it into or out of a local module, and updates every reference.

mod across;
mod alias;
pub mod key;
mod output;
mod pattern;
pub mod rename;
mod shared;
mod variable;

use std::collections::{BTreeMap, BTreeSet};

pub use self::pattern::{matching, outline, renamed};
use super::lookup;
use super::operation::{Operation, Reach, run_in_each};
use crate::addr::ModulePath;
use crate::config::Call;
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::locator::Locator;
use crate::model::{FolderId, Node, Symbol};
use crate::rewrite::{Job, Migration, Stop};

/// Both are as they were typed, since they can hold a `*`.
#[derive(Clone, Debug)]
pub struct Request {
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug)]
struct Pair {
    from: Locator,
    to: Locator,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::Mv
    }

    fn addresses(&self) -> &[String] {
        std::slice::from_ref(&self.from)
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        run(job, self)
    }

    fn run_in_all(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        if let Some(shared) = shared::Move::of(&job.project(), self, folders) {
            return shared.run(job);
        }
        match pattern::outline(&self.from) {
            Some((path, Symbol::Output(_) | Symbol::Variable(_))) if path.is_root() && folders.len() > 1 => {
                rename_at_once(job, self, folders)
            }
            _ => run_in_each(self, job, folders),
        }
    }

    fn reach(&self) -> Reach {
        let (from, to) = (pattern::outline(&self.from), pattern::outline(&self.to));
        let readers_of = match &from {
            Some((_, Symbol::Output(name))) => name.split('*').max_by_key(|part| part.len()).map(str::to_owned),
            _ => None,
        };
        Reach { modules: from.into_iter().chain(to).map(|(path, _)| path).collect(), readers_of, ..Reach::default() }
    }
}

fn run(job: &mut Job<'_>, request: &Request) -> Result<(), Stop> {
    let project = job.project();
    let start = lookup::start(&project, job.folder)?;
    let pairs = pattern::pairs(start, request)?;
    let mut by_route: BTreeMap<(ModulePath, ModulePath), Vec<Pair>> = BTreeMap::new();
    for pair in &pairs {
        check(start, pair)?;
        by_route.entry((pair.from.module.path(), pair.to.module.path())).or_default().push(pair.clone());
    }
    check_names(start, &pairs)?;
    for ((from, to), pairs) in by_route {
        let (title, details) = describe(&pairs, if from == to { "Rename" } else { "Move" });
        let node = lookup::module(start, &from)?;
        job.begin(title, details, pairs[0].from.symbol.location_in(node.module()));
        if from != to {
            across::carry(job, &from, &to, &pairs)?;
        } else if pairs[0].from.key.is_some() {
            key::rename(job, node.folder_id(), &pairs)?;
        } else {
            rename::rename(job, node.folder_id(), &names(&pairs))?;
        }
    }
    Ok(())
}

/// For variables and outputs. The folders can share the files that set or read those.
fn rename_at_once(job: &mut Job<'_>, request: &Request, folders: &[FolderId]) -> Result<(), Stop> {
    let project = job.project();
    let mut by_folder = BTreeMap::new();
    let mut details = Vec::new();
    for &folder in folders {
        let start = lookup::start(&project, folder)?;
        let pairs = pattern::pairs(start, request)?;
        pairs.iter().try_for_each(|pair| check(start, pair))?;
        check_names(start, &pairs)?;
        details.extend(pairs.iter().map(|it| format!("{} -> {} in {}", it.from, it.to, project.show_folder(folder))));
        by_folder.insert(folder, names(&pairs));
    }
    let first =
        by_folder.iter().find_map(|(folder, names)| names.keys().next()?.location_in(&project.folder(*folder).module));
    job.begin(
        format!("Rename {} to {} in {}", request.from, request.to, count(folders.len(), "folder")),
        details,
        first,
    );
    rename::rename_in_each(job, by_folder)
}

fn names(pairs: &[Pair]) -> rename::Names {
    pairs.iter().map(|pair| (pair.from.symbol.clone(), pair.to.symbol.clone())).collect()
}

fn describe(pairs: &[Pair], verb: &str) -> (String, Vec<String>) {
    if let [only] = pairs {
        return (format!("{verb} {} to {}", only.from, only.to), Vec::new());
    }
    let details = pairs.iter().map(|pair| format!("{} -> {}", pair.from, pair.to)).collect();
    (format!("{verb} {} and {} more", pairs[0].from, pairs.len() - 1), details)
}

/// Whether `mv` can make the one into the other at all.
fn check(start: Node<'_>, Pair { from, to }: &Pair) -> Result<(), Stop> {
    let node = lookup::declaring(start, from)?;
    let usage = |problem: &str| Err(Stop::Usage(format!("{from} cannot become {to}: {problem}")));
    let stays = from.module == to.module;
    if from.module.0.iter().chain(&to.module.0).any(|(_, key)| key.is_some()) {
        return usage("a block is written once for all instances of its module, so leave out the module's key");
    }
    match (&from.symbol, &to.symbol) {
        (Symbol::Resource(old), Symbol::Resource(new)) if (old.mode, &old.kind) != (new.mode, &new.kind) => {
            let blocker = Diagnostic::new(Code::CannotMove, format!("{from} and {to} are of different types"))
                .why("Only the provider knows what the arguments of one type mean for another.")
                .next("Keep the type, or change the block and write its moved block by hand.");
            return Err(blocker.maybe_at(from.symbol.location_in(node.module())).into());
        }
        (Symbol::Provider(old), Symbol::Provider(new))
            if old.name != new.name || old.is_default() || new.is_default() =>
        {
            return usage("only the alias of a provider can change, as in provider.aws.eu to provider.aws.ireland");
        }
        (Symbol::Variable(_), Symbol::Variable(new)) if !Call::can_be_variable(new) => {
            return usage("a module call has its own use for that name");
        }
        (old, new) if std::mem::discriminant(old) != std::mem::discriminant(new) => {
            return usage("they are different kinds of thing");
        }
        _ => {}
    }
    if from.key.is_some() != to.key.is_some() || (from.key.is_some() && (!stays || from.symbol != to.symbol)) {
        return usage("a key can only become another key of the same block");
    }
    if !stays && from.address().is_none() {
        return usage("only resources, data sources and module calls can move to another module");
    }
    Ok(())
}

/// Every new name must be free, and stand for one thing.
fn check_names(start: Node<'_>, pairs: &[Pair]) -> Result<(), Stop> {
    let mut blockers = Vec::new();
    let mut given = BTreeSet::new();
    for Pair { from, to } in pairs {
        let module = lookup::module(start, &to.module.path())?.module();
        if !given.insert(to) {
            let blocker =
                Diagnostic::new(Code::NameTaken, format!("{from} is not the only match that would become {to}"))
                    .why("Each match needs an address of its own.")
                    .next("Give TO a `*` for each `*` in FROM.");
            blockers.push(blocker);
        } else if to.key.is_none() && (to.symbol.is_declared_in(module) || to.symbol.is_expected_by(module)) {
            blockers.push(taken(&to.to_string()).maybe_at(to.symbol.location_in(module)));
        }
    }
    Stop::if_any(blockers)
}

fn taken(name: &str) -> Diagnostic {
    Diagnostic::new(Code::NameTaken, format!("{name} exists already"))
        .why("Two things cannot have one name, so nothing was moved.")
        .next("Choose another name, or first move the one that has it.")
}
