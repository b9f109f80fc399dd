//! `inline`: replaces a call with its module's contents.

use super::carry::{self, Departure};
use super::lookup;
use super::mv::rename::Names;
use super::operation::{Operation, Reach};
use crate::addr::{Address, Mode, ModuleInstance, ModulePath, Relocation};
use crate::config::{Call, ConfigFile, Declared};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::locator::Locator;
use crate::model::{Moves, Node, Symbol};
use crate::rewrite::names::Taken;
use crate::rewrite::{Job, Migration, Stop, expression, moves};

/// The blocks whose meaning in the caller is understood.
const KNOWN_BLOCKS: [&str; 13] = [
    "resource",
    "data",
    "ephemeral",
    "action",
    "module",
    "locals",
    "variable",
    "output",
    "provider",
    "terraform",
    "check",
    "moved",
    "removed",
];

#[derive(Clone, Debug)]
pub struct Request {
    /// As it was typed.
    pub call: String,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::Inline
    }

    fn addresses(&self) -> &[String] {
        std::slice::from_ref(&self.call)
    }

    fn reach(&self) -> Reach {
        Reach::of_addresses([&self.call])
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        run(job, &self.call.parse().map_err(Stop::Usage)?)
    }
}

fn run(job: &mut Job<'_>, locator: &Locator) -> Result<(), Stop> {
    let project = job.project();
    let start = lookup::start(&project, job.folder)?;
    let parent = lookup::declaring(start, locator)?;
    let (Symbol::Call(name), None) = (&locator.symbol, &locator.key) else {
        return Err(Stop::Usage(format!("inline takes a whole call such as module.network, and {locator} is none")));
    };
    let child = lookup::module(parent, &ModulePath::default().child(name))?;
    let Some((_, call)) = child.caller() else { return Ok(()) };
    carry::check_always_enabled(call)?;
    check(call, child)?;

    let mut names = names(parent, call, child);
    let inside = ModuleInstance::default().child(name, None);
    let renamed = names.iter().filter(|(old, new)| old != new).map(|(old, new)| format!("{old} becomes {new}"));
    job.begin(format!("Inline {locator}"), renamed.collect(), Some(call.block.location()));
    let departure = Departure { parent: parent.folder_id(), call: name, replaces_call: true };
    let left_out = carry::out_of_module(job, &departure, names.clone())?;
    names.retain(|_, new| !left_out.contains(new));
    job.edit(|draft, step| {
        moves::append(draft, step, parent.folder_id(), &history(child, &inside));
        Ok(())
    })?;

    for (from, to) in names.iter().filter_map(|(old, new)| old.address().zip(new.address())) {
        job.moves.push((parent.folder_id(), Relocation { from: from.inside(&inside), to }));
    }
    job.messages.extend(lost_checks(child));
    Ok(())
}

fn check(call: &Call, child: Node<'_>) -> Result<(), Stop> {
    let blocker = |summary: String, at| Diagnostic::new(Code::CannotMove, summary).at(at);
    let module = child.module();
    let mut blocks = module.files().flat_map(|file| file.blocks().iter().map(move |block| (file, block)));
    let refusal = if let Some(repetition) = call.repetition() {
        let word = if call.block.value("count").is_some() { "count" } else { "for_each" };
        blocker(format!("module.{} has {word}", call.name), repetition.location())
            .why("Every block of the module would need it too, and every reference a key.")
            .next(format!("Only a call without {word} can be inlined."))
    } else if let [_, overriding, ..] = call.block.parts() {
        blocker(format!("an override file changes module.{}", call.name), overriding.location())
            .why("It would have no call left to change.")
            .next("Merge the override into the call, then run this again.")
    } else if let Some(hidden) = child.folder().hidden.iter().find(|hidden| !has_only_settings(&hidden.file)) {
        blocker(format!("only the other engine reads {}", hidden.name), hidden.file.at(Default::default()))
            .why("Its blocks would be left behind.")
            .next("Give the module one set of files, then run this again.")
    } else if let Some((file, block)) = blocks.find(|(_, block)| !KNOWN_BLOCKS.contains(&block.kind.as_str())) {
        blocker(format!("the module has a block of type {}", block.kind), file.at(block.header()))
            .why("It could mean something else in the caller.")
            .next("Take it out of the module, then run this again.")
    } else {
        return Ok(());
    };
    Err(refusal.into())
}

/// As in a `versions.tofu` beside a `versions.tf`.
fn has_only_settings(file: &ConfigFile) -> bool {
    file.document().body.blocks.iter().all(|block| block.kind == "terraform")
}

/// Each keeps its name if that is free, and otherwise has the call's name before it.
fn names(parent: Node<'_>, call: &Call, child: Node<'_>) -> Names {
    let mut symbols = Symbol::all_in(child.module());
    symbols.retain(|symbol| symbol.address().is_some() || matches!(symbol, Symbol::Local(_)));
    let mut taken = Taken::of(parent.module());
    for former in former_names(parent, call) {
        taken.reserve(former);
    }
    let (clashing, free): (Vec<Symbol>, Vec<Symbol>) = symbols.into_iter().partition(|symbol| taken.has(symbol));
    let mut names = Names::new();
    for symbol in free {
        taken.reserve(symbol.clone());
        names.insert(symbol.clone(), symbol);
    }
    for symbol in clashing {
        names.insert(symbol.clone(), taken.claim(&symbol, &[format!("{}_{}", call.name, symbol.name())]));
    }
    names
}

/// The names that `moved` and `removed` blocks or a state still have for objects which are not in the call.
fn former_names(parent: Node<'_>, call: &Call) -> Vec<Symbol> {
    let history = &parent.module().history;
    let routes = Moves::of(parent.top());
    let module = parent.instance();
    let inside = module.child(&call.name, None).path();
    let mut addresses: Vec<_> = history.moved.iter().map(|moved| moved.relocation.from.clone()).collect();
    addresses.extend(history.removed.iter().map(|removed| removed.from.clone()));
    for node in parent.project.instances(parent.folder_id()) {
        let path = node.path();
        let objects =
            node.root().resources().filter(|(_, it)| it.module.path() == path && it.addr.mode == Mode::Managed);
        addresses.extend(objects.filter_map(|(_, resource)| Symbol::Resource(resource.addr.clone()).address()));
    }
    addresses.retain(|address| !inside.contains(&routes.landing(&address.inside(&module)).module.path()));
    let symbol = |address: Address| match (&address.module.0[..], address.resource) {
        ([], Some(addr)) => Some(Symbol::Resource(addr)),
        ([(name, _)], None) => Some(Symbol::Call(name.clone())),
        _ => None,
    };
    addresses.into_iter().filter_map(symbol).collect()
}

/// The module's `moved` and `removed` blocks as the caller writes them. A state may not have seen them yet.
fn history(child: Node<'_>, inside: &ModuleInstance) -> Vec<String> {
    let carried = |block: &Declared, ends: &[(&str, &Address)]| {
        let replacement =
            |(name, end): &(&str, &Address)| Some((block.body.value(name)?.span, end.inside(inside).to_string()));
        let replacements: Vec<_> = ends.iter().filter_map(replacement).collect();
        expression::copied(&block.file, block, &replacements, &[])
    };
    let history = &child.module().history;
    let mut blocks = Vec::new();
    for moved in &history.moved {
        blocks.push(carried(&moved.block, &[("from", &moved.relocation.from), ("to", &moved.relocation.to)]));
    }
    for removed in &history.removed {
        blocks.push(carried(&removed.block, &[("from", &removed.from)]));
    }
    blocks
}

fn lost_checks(child: Node<'_>) -> Option<Diagnostic> {
    let module = child.module();
    let mut checked = Symbol::all_in(module);
    checked.retain(|symbol| {
        matches!(symbol, Symbol::Variable(_) | Symbol::Output(_))
            && symbol.block_in(module).is_some_and(|block| block.blocks().next().is_some())
    });
    let location = checked.first()?.location_in(module);
    let warning =
        Diagnostic::new(Code::LostChecks, format!("the conditions on {} are not carried over", list(&checked)))
            .maybe_at(location)
            .why("Only a variable or an output can have them, and the module's are gone.")
            .next("Write those that still matter as a validation of the caller's variables, or as a precondition.");
    Some(warning)
}
