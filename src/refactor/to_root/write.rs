//! Writes the blocks and their dependencies in the destination, and takes what leaves out of the source.

use std::collections::{BTreeMap, BTreeSet};

use super::cross_reads::CrossReads;
use super::dependencies::Dependencies;
use super::route::Route;
use super::{objects, paths, providers};
use crate::addr::ProviderRef;
use crate::config::history::Moved;
use crate::config::{FileName, Format, ProviderUse};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::model::{Moves, Symbol, relative};
use crate::refactor::carry::{self, Adjustments, MovedBlocks};
use crate::refactor::mv::rename::Names;
use crate::rewrite::draft::hcl::{self, Position};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::in_state::MOVED_FROM;
use crate::rewrite::moves::holds_objects;
use crate::rewrite::{FileEdit, Job, Stop, expression};
use crate::source::Span;
use crate::syntax::{self, quote};

pub fn write<'p>(job: &mut Job<'_>, route: Route<'p>, dependencies: &Dependencies) -> Result<CrossReads<'p>, Stop> {
    let mut leaving = dependencies.names.clone();
    leaving.retain(|old, _| dependencies.leaving.contains(old));
    let mut gone = MovedBlocks::new(route.source, leaving).with_imports();
    let mut arriving = MovedBlocks::new(route.source, dependencies.written()).with_imports();
    gone.check_movable()?;
    arriving.check_copyable()?;

    let mut cross_reads = CrossReads::new(route, dependencies);
    cross_reads.redirect(dependencies, &mut arriving, &mut gone, job.shortcuts)?;
    paths::follow(&mut arriving, route, job.shortcuts)?;
    objects::check_workspace_name(route, &arriving)?;
    let mapped = provider_names(&dependencies.names);
    check_imports(&arriving, &mapped)?;
    arriving.address_to(&route.destination.module().dir);
    for (old, new) in &mapped {
        providers::rename(&mut arriving, old, new);
    }

    if objects::move_at_once(route) && route.source.root().resources().next().is_some() {
        note_origins(&mut arriving, route, &dependencies.chosen);
    }

    let destination = route.destination.folder_id();
    let mut adjustments = Adjustments::default();
    job.edit(|draft, step| {
        carry::to_root(draft, step, &arriving, (destination, &mapped), &mut adjustments)?;
        remove_moved_blocks(draft, step, route, &dependencies.chosen);
        gone.leave(draft, step);
        cross_reads.read_directly(draft, step, dependencies);
        Ok(())
    })?;
    for kind in [Kind::Provider, Kind::Variable, Kind::Other] {
        job.edit(|draft, step| {
            place(draft, step, route, &arriving, kind);
            Ok(())
        })?;
    }
    adjustments.make(job)?;
    if route.is_new() {
        job.edit(|draft, step| {
            pin_engine(draft, step, route);
            pin_providers(draft, step, route);
            Ok(())
        })?;
    }
    Ok(cross_reads)
}

pub fn provider_names(names: &Names) -> BTreeMap<ProviderRef, ProviderRef> {
    let of_provider = |pair: (&Symbol, &Symbol)| match pair {
        (Symbol::Provider(old), Symbol::Provider(new)) => Some((old.clone(), new.clone())),
        _ => None,
    };
    // Symbols sort by their kind, so the others need not be looked at.
    let first = Symbol::Provider(ProviderRef::default_of(""));
    names.range(first..).map_while(of_provider).collect()
}

/// `check` may have no access to the states, and then only this comment shows that the objects have gone along.
fn note_origins(moving: &mut MovedBlocks<'_>, route: Route<'_>, chosen: &Names) {
    let root = relative(&route.source.module().dir, &route.destination.module().dir);
    for symbol in chosen.keys().filter(|symbol| has_objects(symbol)) {
        let Some(block) = symbol.block_in(moving.module()).map(|block| block.base()) else { continue };
        if block.file.format == Format::Hcl {
            let keyword = Span::new(block.span.start(), block.span.start() + block.kind.len());
            moving.edit(&block.file, Edit::replace(keyword, format!("{MOVED_FROM} {root} {symbol}\n{}", block.kind)));
        }
    }
}

fn has_objects(symbol: &Symbol) -> bool {
    symbol.address().is_some_and(|block| holds_objects(&block))
}

fn check_imports(moving: &MovedBlocks<'_>, mapped: &BTreeMap<ProviderRef, ProviderRef>) -> Result<(), Stop> {
    for (file, block) in &moving.extras {
        let Some(named) = block.body.value("provider") else { continue };
        let reference = ProviderUse::read(named).map(|it| it.reference);
        if reference.is_ok_and(|reference| mapped.get(&reference) != Some(&reference)) {
            return Err(Diagnostic::new(Code::CannotMove, "an import names a provider that has another name there")
                .at(file.at(named.span))
                .why("It would read the object through other settings.")
                .next("Apply the import and delete its block, then run this again.")
                .into());
        }
    }
    Ok(())
}

/// The objects are put where these blocks would put them, so their work is done.
fn remove_moved_blocks(draft: &mut Draft<'_>, step: StepId, route: Route<'_>, chosen: &Names) {
    for moved in moved_blocks(route, chosen) {
        draft.remove_block(step, &moved.block.file, moved.block.span);
    }
}

/// The source's `moved` blocks that lead to what is `chosen`.
pub fn moved_blocks<'p>(route: Route<'p>, chosen: &Names) -> Vec<&'p Moved> {
    let moves = Moves::of(route.source);
    let blocks: BTreeSet<_> = chosen.keys().filter_map(Symbol::address).collect();
    let leaves = |to| blocks.contains(&moves.landing(to).outermost());
    route.source.module().history.moved.iter().filter(|moved| leaves(&moved.relocation.to)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Provider,
    Variable,
    Other,
}

impl Kind {
    fn of(symbol: Option<&Symbol>) -> Self {
        match symbol {
            Some(Symbol::Provider(_)) => Self::Provider,
            Some(Symbol::Variable(_)) => Self::Variable,
            _ => Self::Other,
        }
    }
}

fn place(draft: &mut Draft<'_>, step: StepId, route: Route<'_>, moving: &MovedBlocks<'_>, kind: Kind) {
    let folder = route.destination.folder_id();
    let mut texts = moving.texts_of(|symbol| Kind::of(symbol) == kind);
    if kind == Kind::Provider {
        let implicit =
            provider_names(&moving.names).into_iter().filter(|(old, _)| moving.module().provider(old).is_none());
        let aliased = implicit.filter_map(|(_, new)| Some((new.name, new.alias?)));
        texts
            .blocks
            .extend(aliased.map(|(name, alias)| format!("provider \"{name}\" {{\nalias = {}\n}}", quote(&alias))));
    }
    texts.write_json(draft, step, folder);
    let text = texts.text();
    match kind {
        _ if text.is_empty() => {}
        Kind::Provider => draft.append_with_kind(step, folder, "provider", &text),
        Kind::Variable => draft.append_with_kind(step, folder, "variable", &text),
        Kind::Other => draft.append_to(step, folder, stem(moving), &text),
    }
}

/// The blocks go to a file with the name of the one that they come from.
fn stem<'p>(moving: &MovedBlocks<'p>) -> &'p str {
    let blocks = moving.names.keys().filter(|symbol| has_objects(symbol));
    let mut files = blocks.filter_map(|symbol| Some(&symbol.block_in(moving.module())?.base().file));
    let name = files.find(|file| file.format == Format::Hcl).and_then(|file| file.source.path.file_name()?.to_str());
    name.and_then(FileName::parse).map_or("main", |name| name.stem)
}

/// A new root gets the engine that wrote the objects.
fn pin_engine(draft: &mut Draft<'_>, step: StepId, route: Route<'_>) {
    let top = draft.project.top(route.destination.root_id);
    if let Some((written, _)) = route.source.module().required_versions().next() {
        let line = format!("required_version = {}", expression::as_hcl(written));
        match top.module().settings.first() {
            Some(block) => {
                let edits = hcl::add_items(&block.file.source, block.braces, Position::First, &format!("{line}\n"));
                draft.edit(step, &block.file, edits);
            }
            None => draft.append_to(step, top.folder_id(), "versions", &format!("terraform {{\n{line}\n}}")),
        }
    }
}

/// A new root gets the entries of the source's lock file that it needs.
fn pin_providers(draft: &mut Draft<'_>, step: StepId, route: Route<'_>) {
    let (Some(lock), None) = (&route.source.root().lock_file, &route.destination.root().lock_file) else { return };
    let top = draft.project.top(route.destination.root_id);
    let mut sources = BTreeSet::new();
    for node in top.all() {
        let mentioned = node.module().mentioned().map(|reference| &reference.name);
        let required = node.module().requirements.iter().map(|requirement| &requirement.name);
        sources.extend(mentioned.chain(required).map(|name| node.source_of(name).to_string()));
    }
    let has_unread_module = top.all().any(|node| node.calls().any(|(_, child)| child.is_none()));
    let is_used = |source: &str| has_unread_module || sources.contains(source);
    let blocks = syntax::parse_hcl(&lock.text).unwrap_or_default().body.blocks;
    let header = &lock.text[..blocks.first().map_or(0, |first| first.span.start())];
    let kept: Vec<&str> =
        blocks.iter().filter(|block| is_used(block.label(0))).map(|block| &lock[block.span]).collect();
    if !kept.is_empty() {
        let edits = vec![Edit::insert(0, format!("{header}{}\n", kept.join("\n\n")))];
        let path = top.module().dir.join(".terraform.lock.hcl");
        draft.step_mut(step).files.push(FileEdit { path, base: None, edits });
    }
}
