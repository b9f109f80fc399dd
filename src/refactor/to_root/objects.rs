//! The objects follow their blocks: at once where both roots' states were read, and otherwise through a migration file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::dependencies::Dependencies;
use super::route::{Route, label, run_dir, shown};
use super::write::provider_names;
use crate::addr::{Address, Mode, Name, ProviderAddr, Relocation};
use crate::diagnostic::{Code, Diagnostic, count, list, shell_word};
use crate::edit::Edit;
use crate::eval::readers;
use crate::migration_file::{Action, FOLDER, MigrationFile, Side, pending_moves};
use crate::model::{Moves, Node, RootId, Symbol, relative};
use crate::proof::{Handover, Rewritten};
use crate::refactor::carry::MovedBlocks;
use crate::rewrite::change::StateChange;
use crate::rewrite::moves::holds_objects;
use crate::rewrite::names::joined;
use crate::rewrite::{FileEdit, Job, Migration, Step, Stop};
use crate::state::{Conflict, Editor, Origin, State};

/// `moved` are the blocks that leave the source. `reader` is the root that cannot be planned until the other is applied.
pub fn hand_over(
    job: &mut Job<'_>,
    route: Route<'_>,
    dependencies: &Dependencies,
    moved: &[Relocation],
    file_number: usize,
    reader: Option<RootId>,
) -> Result<Option<Vec<Handover>>, Stop> {
    for top in [route.source, route.destination] {
        check_one_state_each(top)?;
    }
    if !move_at_once(route) {
        write_down(job, route, dependencies, moved, file_number, reader)?;
        return Ok(None);
    }
    check_workspaces(route)?;
    job.messages.extend(other_states(route.destination));
    let mut handovers = Vec::new();
    for state in &route.source.root().states {
        handovers.push(transfer(job, route, dependencies, moved, state)?);
    }
    // A partial backend may lead to states that were not read, and their objects have to follow too.
    if !route.source.root().has_read_every_state() {
        write_down(job, route, dependencies, moved, file_number, reader)?;
    }
    Ok(Some(handovers))
}

pub fn move_at_once(route: Route<'_>) -> bool {
    is_read(route.source) && is_read(route.destination)
}

/// Whether every workspace was read. A partial backend may still lead to others.
fn is_read(top: Node<'_>) -> bool {
    !top.root().lacks_a_state()
}

fn other_states(top: Node<'_>) -> Option<Diagnostic> {
    if top.root().unread.is_empty() {
        return None;
    }
    let backend = top.module().backend()?;
    let warning = Diagnostic::new(Code::PendingMigration, format!("{} may have states that were not read", shown(top)))
        .at(backend.location())
        .why("Its backend is partial, and objects moved only in the states that were read.")
        .next("Move those of any other state with a `multi_state` migration file, before the engine runs there.");
    Some(warning)
}

/// What `terraform.workspace` is in a root whose `cloud` block names its one workspace.
fn cloud_workspace(top: Node<'_>) -> Option<Name> {
    top.module().backend().filter(|backend| backend.kind() == "cloud")?.setting("workspaces.name").map(Name::from)
}

/// The name by which a state pairs with the other root's. A `cloud` block's one workspace is that root's default state.
fn paired_name(top: Node<'_>, state: &State) -> Name {
    if cloud_workspace(top).is_some() { "default".into() } else { state.workspace.clone() }
}

/// `terraform.workspace` has another value in a root with a `cloud` block of its own.
pub fn check_workspace_name(route: Route<'_>, arriving: &MovedBlocks<'_>) -> Result<(), Stop> {
    if cloud_workspace(route.source).is_none() && cloud_workspace(route.destination).is_none() {
        return Ok(());
    }
    let mut found = None;
    arriving.walk(&mut |file, _, expr| {
        if expr.as_reference().is_some()
            && file.source[expr.span].ends_with(".workspace")
            && !file.source[expr.span].starts_with("var.")
        {
            found.get_or_insert_with(|| file.at(expr.span));
        }
    });
    for symbol in arriving.names.keys() {
        let Symbol::Call(name) = symbol else { continue };
        let Some((call, Some(module))) = route.source.call(name) else { continue };
        let mut files = module
            .project
            .below([module.folder_id()])
            .into_iter()
            .flat_map(|id| module.project.folder(id).module.files());
        if files.any(|file| file.mentions("terraform.workspace")) {
            found.get_or_insert_with(|| call.block.location());
        }
    }
    let Some(at) = found else { return Ok(()) };
    let blocker = Diagnostic::new(
        Code::WouldChange,
        format!("terraform.workspace has another value in {}", route.destination_name()),
    )
    .at(at)
    .why("Under a `cloud` block it is the name of that root's own workspace.")
    .next("Write the present name in its place, then run this again.");
    Err(blocker.into())
}

fn check_one_state_each(top: Node<'_>) -> Result<(), Stop> {
    let mut seen = BTreeSet::new();
    let Some(twice) = top.root().states.iter().find(|state| !seen.insert(&state.workspace)) else { return Ok(()) };
    Err(Diagnostic::new(
        Code::CannotMove,
        format!("{} has several states in workspace {}", shown(top), twice.workspace),
    )
    .in_file(&top.module().dir)
    .why("States are paired by the names of their workspaces.")
    .next("Leave out --remote, and run the migration file once for each --backend-config.")
    .into())
}

fn has_objects(state: &State) -> bool {
    state.resources.iter().any(|resource| resource.addr.mode == Mode::Managed)
}

fn deployed(top: Node<'_>) -> BTreeSet<Name> {
    top.root().states.iter().filter(|state| has_objects(state)).map(|state| paired_name(top, state)).collect()
}

/// Where only the destination is deployed, the blocks would arrive with no objects.
fn check_workspaces(route: Route<'_>) -> Result<(), Stop> {
    let (here, there) = (deployed(route.source), deployed(route.destination));
    if here.is_empty() || there.is_subset(&here) {
        return Ok(());
    }
    let (source, destination) = (route.source_name(), route.destination_name());
    let summary =
        format!("{destination} is deployed in workspace {}, and {source} is not", list(there.difference(&here)));
    Err(Diagnostic::new(Code::WouldChange, summary)
        .in_file(&route.destination.module().dir)
        .why("Workspaces pair by name, so the engine would create the blocks' objects there.")
        .next(format!("Deploy {source} in that workspace first, or choose another root."))
        .into())
}

/// The moves that take the objects of `moved` from where `state` has them. Pending `moved` blocks are made on the way.
fn moves_in(state: &State, source: Node<'_>, moved: &[Relocation]) -> Vec<Relocation> {
    let pending = Moves::of(source);
    let blocks: BTreeMap<&Address, &Relocation> = moved.iter().map(|block| (&block.from, block)).collect();
    let mut each = Vec::new();
    let mut unsettled = BTreeSet::new();
    for address in state.resources.iter().flat_map(|resource| state.addresses_of(resource)) {
        let present = pending.follow(&address);
        if present != address {
            unsettled.extend([present.outermost(), address.outermost()]);
        }
        if let Some(block) = blocks.get(&present.outermost()) {
            each.extend(block.apply(&present).map(|to| (*block, Relocation { from: address, to })));
        }
    }
    let is_settled = |block: &Relocation| !unsettled.contains(&block.from);
    let mut moves: Vec<Relocation> =
        each.into_iter().map(|(block, one)| if is_settled(block) { block.clone() } else { one }).collect();
    moves.sort();
    moves.dedup();
    moves
}

fn destination_state(route: Route<'_>, workspace: &Name) -> Result<Arc<State>, Stop> {
    let states = &route.destination.root().states;
    if let Some(known) = states.iter().find(|state| paired_name(route.destination, state) == *workspace) {
        return Ok(Arc::clone(known));
    }
    let has_only_one = readers::own_location(route.destination).only_workspace().is_some();
    let remote = states.iter().find(|it| it.origin.remote().is_some() && !has_only_one);
    let of_unit = route.units().and_then(|(_, unit)| unit.local_state()).filter(|_| workspace == "default");
    let origin = match (remote, readers::local_places(route.destination).filter(|_| route.units().is_none())) {
        (Some(other), _) => other.origin.clone(),
        _ if of_unit.is_some() => Origin::Local(of_unit.map(Path::to_owned).unwrap_or_default()),
        (None, Some([file, _])) if workspace == "default" => Origin::Local(file),
        (None, Some([_, folder])) => Origin::Local(folder.join(workspace.as_str()).join("terraform.tfstate")),
        (None, None) => {
            let summary = format!("{} has no state in workspace {workspace}", route.destination_name());
            return Err(Diagnostic::new(Code::CannotMove, summary)
                .in_file(&route.destination.module().dir)
                .why("Its files do not say in plain words where that state belongs.")
                .next("Apply it once in that workspace, then run this again.")
                .into());
        }
    };
    Ok(Arc::new(State::absent(origin, workspace.clone())))
}

fn check_encryption(route: Route<'_>, from: &State, to: &State) -> Result<(), Stop> {
    if !from.origin.is_encrypted() || to.origin.is_encrypted() {
        return Ok(());
    }
    Err(super::backend::not_encrypted(route).into())
}

fn transfer(
    job: &mut Job<'_>,
    route: Route<'_>,
    dependencies: &Dependencies,
    moved: &[Relocation],
    state: &Arc<State>,
) -> Result<Handover, Stop> {
    let paths = &route.source.project.paths;
    let moves = moves_in(state, route.source, moved);
    let other = destination_state(route, &paired_name(route.source, state))?;
    let unchanged = |state: &Arc<State>| Rewritten { before: Arc::clone(state), after: Arc::clone(state) };
    if moves.is_empty() {
        return Ok(Handover { source: unchanged(state), destination: unchanged(&other) });
    }
    check_encryption(route, state, &other)?;
    let conflict = |conflict: Conflict| {
        let code = if matches!(conflict, Conflict::Taken(_)) { Code::NameTaken } else { Code::CannotMove };
        Diagnostic::new(code, format!("cannot move to {}: {conflict}", paths.show_state(&other)))
            .in_file(other.origin.path())
            .why("Both states must change together, so nothing was moved.")
            .next("Choose another name, or first apply the changes that are pending there.")
    };
    let mut from = Editor::new(state);
    let mut to = Editor::new(&other);
    let mut objects = 0;
    let mut arrived = BTreeSet::new();
    for relocation in &moves {
        // A data source holds no object, and the destination may have read its own.
        if !holds_objects(&relocation.from) && !to.instances(&relocation.to).is_empty() {
            from.forget(&relocation.from);
            continue;
        }
        objects += from.transfer(&mut to, relocation).map_err(conflict)?;
        arrived.insert(relocation.to.outermost());
    }
    for block in &arrived {
        to.rebind(block, |provider| provider_there(route, dependencies, provider, block));
    }
    let changes = [StateChange::edited(to).map_err(conflict)?, StateChange::edited(from).map_err(conflict)?];
    let [destination, source] = changes.each_ref().map(|change| {
        let after = change.result().map_or_else(|| Arc::clone(&change.state), Arc::new);
        Rewritten { before: Arc::clone(&change.state), after }
    });
    let objects = count(objects, "object");
    let titles = [
        format!("Add {objects} to {}", paths.show_state(&other)),
        format!("Take them out of {}", paths.show_state(state)),
    ];
    let mut details: Vec<String> = moves.iter().filter(|it| it.from != it.to).map(Relocation::to_string).collect();
    job.edit(|draft, _| {
        for (title, change) in titles.into_iter().zip(changes).filter(|(_, change)| !change.is_empty()) {
            let step = Step::new(Migration::MvToRoot, route.source.root_id, title).of(route.source.folder_id());
            draft.step(Step { details: std::mem::take(&mut details), state: Some(change), ..step });
        }
        Ok(())
    })?;
    Ok(Handover { source, destination })
}

/// What the destination calls the configuration of an object that arrives at `to`.
fn provider_there(
    route: Route<'_>,
    dependencies: &Dependencies,
    provider: &ProviderAddr,
    to: &Address,
) -> Option<ProviderAddr> {
    let mut there = provider.clone();
    if let Some(first) = there.module.0.first_mut() {
        first.clone_from(&to.module.0.first()?.0);
        return Some(there);
    }
    let (_, new) = provider_names(&dependencies.names).into_iter().find(|(old, _)| {
        old.alias == provider.alias && route.source.source_of(&old.name).kind == provider.provider.kind()
    })?;
    there.alias = new.alias;
    Some(there)
}

/// One migration file for each workspace that is known.
fn write_down(
    job: &mut Job<'_>,
    route: Route<'_>,
    dependencies: &Dependencies,
    moved: &[Relocation],
    number: usize,
    reader: Option<RootId>,
) -> Result<(), Stop> {
    let paths = &route.source.project.paths;
    // A new root has got its backend since it was read.
    let edited = job.project();
    let first = dependencies.chosen.keys().next().map_or("blocks", |symbol| symbol.name());
    let name = format!("move_{}_to_{}", joined(&[first]), label(route.destination, route.source));
    let blocks: Vec<Address> = moved.iter().map(|block| block.from.clone()).collect();
    let pending = if route.source.root().has_read_every_state() {
        Vec::new()
    } else {
        pending_moves::around(route.source, &blocks)
    };
    // Only its provider can move an object to another type.
    let kind = |address: &Address| address.resource.as_ref().map(|resource| resource.kind.clone());
    let (pending, retyped): (Vec<_>, Vec<_>) = pending.into_iter().partition(|it| kind(&it.from) == kind(&it.to));
    for (workspace, moves) in moves_by_workspace(route, moved) {
        let actions: Vec<Action> = moves.into_iter().filter(|it| holds_objects(&it.from)).map(Action::Move).collect();
        if actions.is_empty() {
            continue;
        }
        let side = |top: Node<'_>| Side {
            dir: relative(run_dir(top), paths.home()),
            workspace: cloud_workspace(edited.top(top.root_id)).unwrap_or_else(|| workspace.clone()),
            // It reads outputs that the other root's state does not have yet.
            skip_plan: reader == Some(top.root_id),
        };
        let name = if workspace == "default" { name.clone() } else { format!("{name}_{}", joined(&[&workspace])) };
        let path = paths.home().join(FOLDER).join(format!("{number:03}_{name}.hcl"));
        let (from, to) = (side(route.source), Some(side(route.destination)));
        let file = MigrationFile { name, from, to, actions, pending_moves: pending.clone(), force: false };
        job.begin(format!("Write the moves of the objects to {}", paths.in_repository(&path)), Vec::new(), None);
        job.messages.push(must_be_run(route, &paths.in_repository(&path)));
        job.edit(|draft, step| {
            draft.step_mut(step).files.push(FileEdit { path, base: None, edits: vec![Edit::insert(0, file.to_hcl())] });
            Ok(())
        })?;
    }
    job.messages.extend(retyped.first().map(|relocation| {
        Diagnostic::new(Code::PendingMigration, format!("the migration file takes {relocation} to have been applied"))
            .in_file(&route.source.module().dir)
            .why("The state was not read, and only the engine can move an object to another type.")
            .next(format!("Apply {} in every workspace before this change is merged.", route.source_name()))
    }));
    Ok(())
}

fn moves_by_workspace(route: Route<'_>, moved: &[Relocation]) -> BTreeMap<Name, Vec<Relocation>> {
    if route.source.root().has_read_every_state() {
        let states = route.source.root().states.iter();
        return states.map(|state| (paired_name(route.source, state), moves_in(state, route.source, moved))).collect();
    }
    let mut workspaces = deployed(route.destination);
    workspaces.extend(deployed(route.source));
    workspaces.extend(route.source.root().declared.iter().map(|entry| entry.workspace()));
    if workspaces.is_empty() {
        workspaces.insert("default".into());
    }
    workspaces.into_iter().map(|workspace| (workspace, moved.to_vec())).collect()
}

fn must_be_run(route: Route<'_>, file: &str) -> Diagnostic {
    let mut next = format!("After the merge, run `tfmigrate apply {}` at the top of the repository.", shell_word(file));
    if !is_read(route.source) {
        next += " Any other workspace needs a copy of the file, with `from_workspace` and `to_workspace`.";
    }
    let unread = [route.source, route.destination].into_iter().find(|top| !top.root().has_read_every_state());
    next += &unread.map(|top| format!(" Or move them at once. {}", top.root().how_to_read())).unwrap_or_default();
    Diagnostic::new(Code::PendingMigration, format!("the objects stay in {} until {file} is run", route.source_name()))
        .why("A state was not read. Until the objects follow, the engine would destroy them in one root and create them in the other.")
        .next(next)
}
