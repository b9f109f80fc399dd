//! `prune --unused`: deletes the locals, variables, outputs and provider aliases that nothing uses, until none is left.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::operation::{Operation, Reach};
use super::{lookup, mv, prune, prune_requirements};
use crate::addr::{Mode, Name, ProviderRef};
use crate::config::Declared;
use crate::diagnostic::{Code, Diagnostic, count, list};
use crate::model::{Declarations, FolderId, Node, Project, Symbol};
use crate::rewrite::draft::StepId;
use crate::rewrite::{Draft, Job, Migration, Shortcut, Stop, unused};
use crate::syntax::Block;

const MAY_BE_PUBLISHED: &str = "The module shows no sign of being deployed, so it may be published, and its callers may \
                                set that. --published deletes it all the same.";

#[derive(Clone, Debug)]
pub struct Request {
    /// As they were typed. With none, it is about everything at or below the folder.
    pub names: Vec<String>,
    /// The variables of a module that may be published go too.
    pub covers_published: bool,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::PruneUnused
    }

    fn addresses(&self) -> &[String] {
        &self.names
    }

    fn reach(&self) -> Reach {
        Reach { is_recursive: self.names.is_empty(), ..Reach::of_addresses(&self.names) }
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        self.run_in_all(job, &[job.folder])
    }

    fn run_in_all(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        let names = prune_requirements::remove_named(job, folders, &self.names)?;
        if names.is_empty() && !self.names.is_empty() {
            return Ok(());
        }
        Self { names, ..*self }.remove_declarations(job, folders)
    }
}

impl Request {
    fn remove_declarations(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        let project = job.project();
        let subjects = self.subjects(&project, folders)?;
        let shortcuts = job.shortcuts;
        let (mut unused, idle_data) = job.edit(|draft, _| {
            let (mut unused, idle_data) = find(draft, &subjects, self);
            // The proof can find that one of them still orders two resources.
            unused.retain(|(_, symbol)| shortcuts.allow(Shortcut::Drop(symbol.clone())));
            Ok((project.unused(&unused, &Declarations::new()), idle_data))
        })?;
        let linked = job.edit(|draft, _| Ok(self.linked_variables(draft, &subjects)))?;
        unused.extend(linked.iter().cloned());
        job.messages.extend(data_that_stays(&project, &idle_data));
        if self.names.is_empty() {
            job.messages.extend(interfaces_that_stay(&project, &subjects).filter(|_| !self.covers_published));
            job.messages.extend(prune_requirements::note(&project, folders));
        } else {
            job.messages.extend(subjects.difference(&unused).map(|subject| stays(&project, subject, self)));
        }
        let published = unused.iter().filter(|it| is_published_variable(&project, it)).map(|(folder, _)| *folder);
        let harm = "The engine rejects a call that sets a variable which is not declared.";
        job.messages.extend(prune::breaks_callers(&project, &published.collect(), harm));
        for (folder, symbol) in &unused {
            if let Symbol::Provider(reference) = symbol {
                job.claim.dropped_providers.insert((*folder, reference.clone()));
            }
            for node in project.instances(*folder) {
                job.claim.forgotten.extend(symbol.address().map(|address| (node.root_id, node.path(), address)));
            }
        }
        let details = unused.par_iter().map(|declaration| describe(&project, declaration)).collect();
        let first = unused.first().and_then(|(folder, symbol)| symbol.location_in(&project.folder(*folder).module));
        job.begin(format!("Delete {} that nothing uses", count(unused.len(), "declaration")), details, first);
        job.edit(|draft, step| {
            unused::remove_all(draft, step, &unused);
            remove_linked(draft, step, &linked);
            Ok(())
        })
    }

    /// The variables among `subjects` whose file is linked into other folders, and that none of those uses. Each is
    /// listed for all of its folders.
    fn linked_variables(&self, draft: &Draft<'_>, subjects: &Declarations) -> Declarations {
        let project = draft.project;
        let is_unused = |variable: &(FolderId, Symbol)| {
            let (folder, symbol) = variable;
            let can_change = unused::can_lose_variable(draft, *folder, symbol.name());
            let may_break_callers = is_published_variable(project, variable) && !self.covers_published;
            can_change && !may_break_callers && !project.is_read(*folder, symbol)
        };
        let mut found = Declarations::new();
        let mut seen = BTreeSet::new();
        for subject in subjects.iter().filter(|(_, symbol)| matches!(symbol, Symbol::Variable(_))) {
            let Some(block) = sole_block(project, subject) else { continue };
            if !project.is_shared(&block.file.source, subject.0) || !seen.insert(std::ptr::from_ref::<Block>(block)) {
                continue;
            }
            let all: Vec<_> = project.sharers(&block.file.source).iter().map(|&it| (it, subject.1.clone())).collect();
            if block.file.generator.is_none() && all.iter().all(|it| sole_block(project, it).is_some() && is_unused(it))
            {
                found.extend(all);
            }
        }
        found
    }

    fn subjects(&self, project: &Project, folders: &[FolderId]) -> Result<Declarations, Stop> {
        let mut subjects = Vec::new();
        for &folder in folders {
            let start = lookup::start(project, folder)?;
            if self.names.is_empty() {
                subjects.extend(Symbol::all_in(start.module()).into_iter().map(|symbol| (folder, symbol)));
            }
            for name in &self.names {
                for locator in mv::matching(start, name)? {
                    if locator.key.is_some() || (locator.address().is_some() && !is_data(&locator.symbol)) {
                        return Err(Stop::Usage(format!(
                            "{locator} is no local, variable, output, data source or provider alias"
                        )));
                    }
                    subjects.push((lookup::declaring(start, &locator)?.folder_id(), locator.symbol));
                }
            }
        }
        Ok(Declarations::from_iter(subjects))
    }
}

/// What can go of `subjects` and of what they read. Also the data sources that nothing would read then.
fn find(draft: &Draft<'_>, subjects: &Declarations, request: &Request) -> (Declarations, Declarations) {
    let project = draft.project;
    let may_go = |folder: FolderId, symbol: &Symbol| match symbol {
        Symbol::Provider(reference) => {
            project.root_at(folder).is_some_and(|top| is_unused_alias(top, reference))
                && draft.restrictions.is_open(folder)
                && unused::can_remove(draft, folder, symbol)
        }
        _ if is_data(symbol) => {
            !request.names.is_empty()
                && subjects.contains(&(folder, symbol.clone()))
                && draft.restrictions.is_open(folder)
                && unused::can_remove(draft, folder, symbol)
        }
        _ if request.covers_published => unused::is_private_or_an_input(draft, folder, symbol),
        _ => unused::is_private(draft, folder, symbol),
    };
    project.index_all(subjects.iter().map(|(folder, _)| *folder));
    // Nearly everything is read, and that is much quicker to find out than whether it may go.
    let is_value =
        |_: FolderId, symbol: &Symbol| symbol.address().is_none() || (is_data(symbol) && !request.names.is_empty());
    let values = subjects.iter().filter(|(folder, symbol)| is_value(*folder, symbol)).cloned().collect();
    let unread = project.unused(&project.behind(values, is_value), &Declarations::new());
    let goes = |folder: FolderId, symbol: &Symbol| unread.contains(&(folder, symbol.clone())) && may_go(folder, symbol);
    let start = unread.par_iter().filter(|it| subjects.contains(it) && may_go(it.0, &it.1)).cloned().collect();
    let unused = project.unused(&project.behind(start, goes), &Declarations::new());

    let mut data = project.behind(unused.clone(), |_, symbol| is_data(symbol));
    data.extend(subjects.iter().filter(|(_, symbol)| is_data(symbol)).cloned());
    let may_be_idle =
        |it: &(FolderId, Symbol)| is_data(&it.1) && !unused.contains(it) && unused::can_remove(draft, it.0, &it.1);
    let idle_data = project.unused(&data.into_par_iter().filter(may_be_idle).collect(), &unused);
    (unused, idle_data)
}

/// Each block goes once, and its arguments from the calls of every folder that has it.
fn remove_linked(draft: &mut Draft<'_>, step: StepId, variables: &Declarations) {
    let project = draft.project;
    let mut seen = BTreeSet::new();
    let mut by_folder: BTreeMap<FolderId, BTreeSet<&Name>> = BTreeMap::new();
    for variable in variables {
        let (Some(block), (folder, Symbol::Variable(name))) = (sole_block(project, variable), variable) else {
            continue;
        };
        by_folder.entry(*folder).or_default().insert(name);
        if seen.insert((&block.file.source.path, block.span)) {
            draft.remove_block(step, &block.file, block.span);
        }
    }
    for (folder, names) in by_folder {
        for (file, call) in project.calls_of(folder) {
            draft.remove_arguments(step, file, call, &names);
        }
    }
}

/// `None` if it has an override.
fn sole_block<'p>(project: &'p Project, (folder, symbol): &(FolderId, Symbol)) -> Option<&'p Declared> {
    match symbol.block_in(&project.folder(*folder).module)?.parts() {
        [block] => Some(block),
        _ => None,
    }
}

fn is_published_variable(project: &Project, (folder, symbol): &(FolderId, Symbol)) -> bool {
    matches!(symbol, Symbol::Variable(_)) && unused::may_be_published(project, *folder)
}

fn is_data(symbol: &Symbol) -> bool {
    matches!(symbol, Symbol::Resource(addr) if addr.mode == Mode::Data)
}

/// Whether no block names it, and every state was read and has no object of it.
fn is_unused_alias(top: Node<'_>, reference: &ProviderRef) -> bool {
    let Some(alias) = &reference.alias else { return false };
    let is_named = |node: Node<'_>| {
        let (module, folder) = (node.module(), node.folder());
        let imported = module.history.imports.iter().filter_map(|import| import.provider());
        let removed = module.history.removed.iter().filter_map(|removed| removed.provider());
        let mut unparsed = folder.tests.iter().chain(&folder.queries).chain(folder.hidden.iter().map(|it| &it.file));
        module.used.iter().chain(module.passed_on()).cloned().chain(imported).chain(removed).any(|it| it == *reference)
            || unparsed.any(|file| file.mentions(alias))
            // OpenTofu calls a function through an alias.
            || module.files().any(|file| file.mentions(&format!("::{alias}::")))
    };
    // Before 0.12 a module inherits an alias by its name.
    let mut users = top.all().filter(|node| node.is_root() || !top.target().has_expressions());
    let mut bindings = top.root().resources().flat_map(|(_, resource)| &resource.bindings);
    top.root().has_read_every_state()
        && !top.project.is_called(top.folder_id())
        && !unused::may_be_published(top.project, top.folder_id())
        && !users.any(is_named)
        && !bindings.any(|it| it.provider.module.is_root() && it.provider.alias.as_ref() == Some(alias))
}

fn describe(project: &Project, (folder, symbol): &(FolderId, Symbol)) -> String {
    match project.show_folder(*folder).as_str() {
        "." => symbol.to_string(),
        dir => format!("{symbol} in {dir}"),
    }
}

fn stays(project: &Project, subject: &(FolderId, Symbol), request: &Request) -> Diagnostic {
    let (folder, symbol) = subject;
    let why = match symbol {
        _ if project.is_read(*folder, symbol) => "Something that stays reads it.",
        Symbol::Provider(_) => "A block or a state uses it, or a state that was not read may.",
        _ if is_published_variable(project, subject) && !request.covers_published => MAY_BE_PUBLISHED,
        _ => "It may be used from outside this repository, or is not written once in an ordinary file.",
    };
    let note = Diagnostic::new(Code::Kept, format!("{} stays", describe(project, subject)));
    note.maybe_at(symbol.location_in(&project.folder(*folder).module)).why(why)
}

fn data_that_stays(project: &Project, data: &Declarations) -> Option<Diagnostic> {
    let (folder, first) = data.first()?;
    let names = list(data.iter().map(|source| describe(project, source)));
    let note = Diagnostic::new(Code::Kept, format!("nothing reads {names}"))
        .maybe_at(first.location_in(&project.folder(*folder).module))
        .why("A data source stays, since it may be there to fail.")
        .next("If it is not, name it: `tfmigrate prune --unused ADDR` deletes it.");
    Some(note)
}

fn interfaces_that_stay(project: &Project, subjects: &Declarations) -> Option<Diagnostic> {
    let is_kept = |it: &&(FolderId, Symbol)| {
        matches!(it.1, Symbol::Variable(_)) && !project.is_read(it.0, &it.1) && is_published_variable(project, it)
    };
    let names: Vec<String> = subjects.par_iter().filter(is_kept).map(|variable| describe(project, variable)).collect();
    let note = Diagnostic::new(Code::Kept, format!("nothing reads {}", list(&names))).why(MAY_BE_PUBLISHED);
    (!names.is_empty()).then_some(note)
}
