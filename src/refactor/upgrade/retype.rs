//! Gives a resource or a data source another type. Its objects follow by a `moved` block, or in the states.

use std::collections::{BTreeMap, BTreeSet};

use super::reads::Reads;
use super::rule::{Obstacle, Subject, Work};
use super::states::StateEdits;
use crate::addr::{Address, Mode, Relocation, ResourceAddr};
use crate::catalogue::rules::Rule;
use crate::config::{ConfigFile, Declared, Format};
use crate::edit::Edit;
use crate::model::{FolderId, Moves, Node, Project, Role, RootId, Symbol};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::in_state::MOVED_FROM;
use crate::rewrite::{Job, Stop, targets};
use crate::source::Span;

/// Its old address and its new one.
fn ends(subject: &Subject) -> Option<(&ResourceAddr, ResourceAddr)> {
    let Symbol::Resource(old) = &subject.symbol else { return None };
    Some((old, ResourceAddr { kind: subject.change.becomes.as_deref()?.into(), ..old.clone() }))
}

pub fn needs_states(subject: &Subject) -> bool {
    !subject.change.moved && ends(subject).is_some_and(|(old, _)| old.mode == Mode::Managed)
}

/// The blocks that a module's `moved` blocks lead away from, each with such a `moved` block.
pub type Departures<'p> = BTreeMap<Address, &'p Declared>;

pub fn departures(node: Node<'_>) -> Departures<'_> {
    node.module().history.moved.iter().map(|it| (it.relocation.from.without_keys(), &it.block)).collect()
}

pub fn obstacle(node: Node<'_>, subject: &Subject, departures: &Departures<'_>) -> Option<Obstacle> {
    let ((old, new), block) = ends(subject).zip(subject.block_in(node))?;
    if let Some(taken) = node.module().resource(&new) {
        return Some((taken.location(), format!("{new} is there already")));
    }
    let new_address = Address::of_resource(Default::default(), new.clone(), None);
    let removal = || node.module().history.removal_of(&new_address).map(|it| &it.block);
    let past = departures.get(&new_address).copied().or_else(removal);
    if let Some(past) = past {
        return Some((past.location(), format!("this block is about an earlier {new}")));
    }
    let is_moved_with_values =
        subject.change.moved && subject.change.arguments.iter().any(|it| block.value(&it.from).is_some());
    if is_moved_with_values && super::values::may_be_sensitive(node, &subject.symbol, block) {
        return Some((
            block.location(),
            "a value of it may be sensitive, and the engine would then update the moved object".into(),
        ));
    }
    let provider = block.value("provider").filter(|_| old.implied_provider() != new.implied_provider())?;
    Some((provider.location(), "it names its provider".into()))
}

pub fn run(job: &mut Job<'_>, rule: &Rule, work: &Work, states: &mut StateEdits) -> Result<(), Stop> {
    let project = job.project();
    let mut in_states = Vec::new();
    for (folder, subjects) in work {
        for subject in subjects {
            let Some((old, new)) = ends(subject) else { continue };
            let [from, to] = [old.clone(), new].map(|addr| Address::of_resource(Default::default(), addr, None));
            let moves = if needs_states(subject) { &mut in_states } else { &mut job.moves };
            moves.push((*folder, Relocation { from, to }));
        }
    }
    let retyped = Retyped::new(&project, &in_states);
    job.edit(|draft, step| {
        for (node, subjects) in
            work.iter().filter_map(|(folder, subjects)| Some((project.first_use(*folder)?, subjects)))
        {
            edit_module(draft, step, node, subjects, rule);
        }
        retyped.edit_moved_blocks(draft, step);
        Ok(())
    })?;
    job.edit(|draft, step| {
        for (folder, subjects) in work {
            if let Some(node) = draft.project.first_use(*folder) {
                subjects.iter().for_each(|subject| move_json_blocks(draft, step, node, subject, rule));
            }
        }
        Ok(())
    })?;
    retyped.edit_states(states);
    targets::follow_moves(job, &in_states)?;
    job.claim.trusts_states |= !in_states.is_empty();
    job.claim.moves.extend(in_states);
    Ok(())
}

fn edit_module(draft: &mut Draft<'_>, step: StepId, node: Node<'_>, subjects: &[Subject], rule: &Rule) {
    if subjects.iter().all(|subject| ends(subject).is_none()) {
        return;
    }
    let reads = Reads::of(node, subjects);
    for subject in subjects {
        let Some(((old, new), block)) = ends(subject).zip(subject.block_in(node)) else { continue };
        for part in block.parts().iter().filter(|part| part.file.format == Format::Hcl) {
            draft.edit(step, &part.file, respelled(&part.file, part.header(), old, &new));
        }
        if needs_states(subject) {
            draft.add_comments(step, block.base(), &[mark(rule)]);
        }
        // An address in a `moved` block is history, and one in an `import` follows the moves.
        for found in reads.uses_of(subject).iter().filter(|found| !matches!(found.role, Role::Past | Role::Target)) {
            draft.edit(step, found.file, respelled(found.file, found.span, old, &new));
        }
    }
}

/// A block in JSON gets its new type only once its text is edited.
fn move_json_blocks(draft: &mut Draft<'_>, step: StepId, node: Node<'_>, subject: &Subject, rule: &Rule) {
    let Some(((_, new), block)) = ends(subject).zip(subject.block_in(node)) else { return };
    for part in block.parts().iter().filter(|part| part.file.format == Format::Json) {
        let comment = (needs_states(subject) && !part.is_override).then(|| mark(rule));
        draft.move_json_block(step, part, [&new.kind, &new.name], comment.as_deref());
    }
}

/// It tells a later `check` that the block's objects have followed, though no `moved` block says so.
fn mark(rule: &Rule) -> String {
    format!("{MOVED_FROM} rule {}", rule.id)
}

/// The type is the last word but one of an address or a header.
fn respelled(file: &ConfigFile, span: Span, old: &ResourceAddr, new: &ResourceAddr) -> Option<Edit> {
    let text = &file.source[span];
    let is_word =
        |start: &usize| !text[start + old.kind.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let is_no_call = |start: &usize| {
        !text[..*start].ends_with(|c: char| c.is_alphanumeric() || c == '_') && !text[..*start].ends_with("module.")
    };
    let start = span.start()
        + text.match_indices(old.kind.as_str()).map(|(start, _)| start).filter(is_word).find(is_no_call)?;
    Some(Edit::replace(Span::new(start, start + old.kind.len()), new.kind.as_str()))
}

/// The blocks whose objects change their type in the states. Those that `moved` blocks lead there do so too.
struct Retyped<'p> {
    project: &'p Project,
    blocks: BTreeMap<(FolderId, &'p ResourceAddr), &'p ResourceAddr>,
    roots: BTreeSet<RootId>,
}

impl<'p> Retyped<'p> {
    fn new(project: &'p Project, moves: &'p [(FolderId, Relocation)]) -> Self {
        let entry = |(folder, it): &'p (FolderId, Relocation)| {
            Some(((*folder, it.from.resource.as_ref()?), it.to.resource.as_ref()?))
        };
        let folders: BTreeSet<FolderId> = moves.iter().map(|(folder, _)| *folder).collect();
        let roots = folders.into_iter().flat_map(|folder| project.instances(folder)).map(|node| node.root_id).collect();
        Self { project, blocks: moves.iter().filter_map(entry).collect(), roots }
    }

    /// `addr` with the type that it gets, if its objects end at `landing`.
    fn new_addr(&self, top: Node<'_>, addr: &ResourceAddr, landing: &Address) -> Option<ResourceAddr> {
        let block = landing.resource.as_ref().filter(|block| block.kind == addr.kind)?;
        let new = self.blocks.get(&(top.find(&landing.module.path())?.folder_id(), block))?;
        Some(ResourceAddr { kind: new.kind.clone(), ..addr.clone() })
    }

    fn edit_moved_blocks(&self, draft: &mut Draft<'_>, step: StepId) {
        for top in self.roots.iter().map(|&root| self.project.top(root)) {
            let routes = Moves::of(top);
            for statement in routes.statements() {
                let (Some(block), landing) = (statement.block, routes.landing(&statement.absolute().to)) else {
                    continue;
                };
                for (argument, end) in [("from", &statement.relocation.from), ("to", &statement.relocation.to)] {
                    if let Some((old, written)) = end.resource.as_ref().zip(block.body.value(argument))
                        && let Some(new) = self.new_addr(top, old, &landing)
                    {
                        draft.edit(step, &block.file, respelled(&block.file, written.span, old, &new));
                    }
                }
            }
        }
    }

    fn edit_states(&self, states: &mut StateEdits) {
        let kinds: BTreeSet<&str> = self.blocks.keys().map(|(_, addr)| addr.kind.as_str()).collect();
        for top in self.roots.iter().map(|&root| self.project.top(root)) {
            let routes = Moves::of(top);
            for (position, state) in top.root().states.iter().enumerate() {
                for resource in state
                    .resources
                    .iter()
                    .filter(|it| it.addr.mode == Mode::Managed && kinds.contains(it.addr.kind.as_str()))
                {
                    let new_addr = |object: &Address| self.new_addr(top, &resource.addr, &routes.follow(object));
                    if let Some(new) = state.addresses_of(resource).iter().find_map(new_addr) {
                        let [from, to] = [resource.addr.clone(), new]
                            .map(|it| Address::of_resource((*resource.module).clone(), it, None));
                        states.of(top.root_id, position).retypes.push(Relocation { from, to });
                    }
                }
            }
        }
    }
}
