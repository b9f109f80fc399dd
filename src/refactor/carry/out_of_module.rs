//! Out of a module, through its call. When everything leaves, the call goes and the module's files stay as they are.

use std::collections::{BTreeMap, BTreeSet};

use super::adjust::Adjustments;
use super::boundary::Boundary;
use super::crossing::Crossing;
use super::moved_blocks::{Along, MovedBlocks};
use super::providers::{self, Sides};
use super::{called, conversion, disabled_blocks, inline_locals, kept_variables, simplify};
use crate::addr::Name;
use crate::config::{Module, Written};
use crate::edit::Edit;
use crate::model::{FolderId, Role, Symbol, Use, references, relative};
use crate::refactor::lookup;
use crate::refactor::mv::rename::Names;
use crate::rewrite::draft::{Draft, StepId, hcl};
use crate::rewrite::expression::respell;
use crate::rewrite::names::{Taken, first_free, joined};
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop, expression, unused};
use crate::syntax;

/// Past this many new entries of `depends_on`, one local names the module's blocks for all that waited for the call.
const MAX_DEPENDENCIES: usize = 100;

/// Where what moves comes from.
pub struct Departure<'a> {
    pub parent: FolderId,
    pub call: &'a str,
    /// What moves is all that the module declares, and takes the place of the call.
    pub replaces_call: bool,
}

/// Moves the blocks of `names` from the module into the parent that calls it. Returns the new names of those that
/// are left out, since the call's arguments switch them off.
pub fn out_of_module(job: &mut Job<'_>, departure: &Departure<'_>, names: Names) -> Result<Vec<Symbol>, Stop> {
    let before = job.project();
    let shortcuts = job.shortcuts;
    let parent = lookup::start(&before, departure.parent)?;
    let (_, child) = called(parent, departure.call)?;
    let arrived: Vec<Symbol> = names.values().cloned().collect();
    let (new_locals, carried, adjustments) = job.edit(|draft, step| {
        let parent = lookup::start(draft.project, departure.parent)?;
        let (call, child) = called(parent, departure.call)?;
        let mut move_out =
            MoveOut::new(Sides { parent, call, child }, names.clone(), departure.replaces_call, shortcuts)?;
        let carried = move_out.carried_locals();
        let adjustments = move_out.write(draft, step)?;
        Ok((move_out.locals, carried, adjustments))
    })?;
    adjustments.make(job)?;
    let mut locals: BTreeSet<Name> =
        new_locals.iter().filter(|(_, origin)| *origin != Origin::Blocks).map(|(name, _)| name.clone()).collect();
    let mut left_out = disabled_blocks::EmptyLocals::new();
    if departure.replaces_call {
        left_out = disabled_blocks::remove(job, departure.parent, departure.call, &arrived)?;
        locals.extend(left_out.values().cloned());
    }
    simplify::simplify(job, departure.parent, &locals)?;
    let variables = new_locals.into_iter().filter_map(|(local, origin)| match origin {
        Origin::Symbol(Symbol::Variable(variable)) => Some((local, variable)),
        _ => None,
    });
    for kept in kept_variables::keep(job, departure.parent, child, &variables.collect(), &names)? {
        locals.remove(&kept);
    }
    let mut candidates = match departure.replaces_call {
        true => unused::read_locals(&before, departure.parent),
        false => unused::read_around(&before, departure.parent, child.folder_id()),
    };
    candidates.extend(locals.iter().chain(&carried).map(|name| (departure.parent, Symbol::Local(name.clone()))));
    // A local that nothing needs must not count as a reader of another.
    unused::remove_among(job, candidates)?;
    inline_locals::inline_locals(job, departure.parent, locals)?;
    Ok(left_out.into_keys().collect())
}

/// What a new local of the parent stands for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// A variable or an output of the module.
    Symbol(Symbol),
    /// All its outputs, as an object.
    Outputs,
    /// Its `path.module`, as the engine writes that or as a way from the parent's.
    Path { is_exact: bool },
    /// The blocks that stand for it in a `depends_on`.
    Blocks,
}

struct MoveOut<'p, 's> {
    sides: Sides<'p>,
    moving: MovedBlocks<'p>,
    /// The parent's files, none of which moves.
    outside: MovedBlocks<'p>,
    replaces_call: bool,
    shortcuts: &'s Shortcuts,
    taken: Taken,
    /// The module's outputs that read only what moves. They are no longer needed.
    absorbed: BTreeSet<Symbol>,
    locals: Vec<(Name, Origin)>,
    by_origin: BTreeMap<Origin, Symbol>,
}

impl<'p, 's> MoveOut<'p, 's> {
    fn new(sides: Sides<'p>, names: Names, replaces_call: bool, shortcuts: &'s Shortcuts) -> Result<Self, Stop> {
        let Sides { parent, call, child } = sides;
        let mut moving = MovedBlocks::new(child, names);
        let mut taken = Taken::of(parent.module());
        for new in moving.names.values() {
            taken.reserve(new.clone());
        }
        if replaces_call {
            moving.uses = references::in_module(child.module());
            moving.uses.retain(|found| found.role != Role::Past);
            for file in child.module().files() {
                moving.extras.extend(file.document().body.blocks_of("check").map(|block| (file, block)));
            }
            moving.check_copyable()?;
            if let Some(provider) = child.module().providers.iter().find(|provider| child.owns(provider)) {
                return Err(providers::configures_its_own(child, provider).into());
            }
        } else {
            let wishes = |symbol: &Symbol| [symbol.name().to_owned(), format!("{}_{}", call.name, symbol.name())];
            moving.take_along(Along::Locals, |symbol| taken.claim(symbol, &wishes(symbol)));
            moving.check_movable()?;
        }
        let outside = MovedBlocks::new(parent, Names::new());
        let mut move_out = Self {
            sides,
            moving,
            outside,
            replaces_call,
            shortcuts,
            taken,
            absorbed: BTreeSet::new(),
            locals: Vec::new(),
            by_origin: BTreeMap::new(),
        };
        move_out.absorbed = move_out.absorbed();
        Ok(move_out)
    }

    fn absorbed(&self) -> BTreeSet<Symbol> {
        let module = self.moving.module();
        let mut outputs: BTreeSet<Symbol> = module.outputs.keys().cloned().map(Symbol::Output).collect();
        if self.replaces_call {
            return outputs;
        }
        let mut by_owner: BTreeMap<Option<Symbol>, Vec<&Use<'_>>> = BTreeMap::new();
        for found in &self.moving.uses {
            by_owner.entry(found.owner()).or_default().push(found);
        }
        let read: BTreeSet<&Symbol> = self.moving.uses.iter().map(|found| &found.symbol).collect();
        outputs.retain(|output| {
            let uses = by_owner.remove(&Some(output.clone())).unwrap_or_default();
            let moves = |found: &&Use<'_>| self.moving.names.contains_key(&found.symbol);
            let is_plain =
                output.block_in(module).is_some_and(|it| it.parts().len() == 1 && it.blocks().next().is_none());
            let is_tested = read.contains(output);
            is_plain
                && !is_tested
                && uses.iter().any(moves)
                && uses.iter().all(|found| moves(found) || matches!(found.symbol, Symbol::Variable(_)))
                && self.shortcuts.allow(Shortcut::Drop(output.clone()))
        });
        outputs
    }

    /// The new names of the locals that come along and that something reads.
    fn carried_locals(&self) -> Vec<Name> {
        let read = self.moving.uses.iter().filter_map(|found| self.moving.names.get(&found.symbol));
        read.filter(|new| matches!(new, Symbol::Local(_))).map(|new| new.name().into()).collect()
    }

    fn local_for(&mut self, origin: Origin) -> Symbol {
        if let Some(local) = self.by_origin.get(&origin) {
            return local.clone();
        }
        let call = &self.sides.call.name;
        let name = match &origin {
            Origin::Symbol(symbol) => joined(&[call, symbol.name()]),
            Origin::Outputs => call.to_string(),
            Origin::Path { .. } => format!("{call}_path"),
            Origin::Blocks => format!("{call}_resources"),
        };
        let local = self.taken.claim(&Symbol::Local("".into()), &[name]);
        self.by_origin.insert(origin.clone(), local.clone());
        self.locals.push((local.name().into(), origin));
        local
    }

    fn write(&mut self, draft: &mut Draft<'p>, step: StepId) -> Result<Adjustments, Stop> {
        let Sides { parent, call, child } = self.sides;
        let mut adjustments = Adjustments::default();
        providers::up(draft, step, &self.moving, self.sides, &mut adjustments)?;
        let mut boundary = Boundary::new(parent, call, child, &self.absorbed, self.shortcuts);
        let mut uses = self.moving.uses.clone();
        uses.sort_by_key(|found| found.role == Role::Dependency);
        for found in uses.iter().filter(|found| found.role != Role::Target) {
            self.redirect(found, &mut boundary);
        }
        self.redirect_paths();
        let mut readers = self.outside.uses.clone();
        readers.retain(|found| found.symbol == Symbol::Call(call.name.clone()) && found.role != Role::Target);
        let waiting = readers.iter().filter(|found| found.role == Role::Dependency && found.output(call).is_none());
        let awaited = self.awaited(waiting.count());
        for found in &readers {
            self.redirect_reader(found, &awaited, &mut adjustments);
        }
        self.inherit_order(&mut adjustments);
        self.moving.address_to(&parent.module().dir);
        self.rename_checks();

        let mut texts = self.moving.texts();
        let mut lines = Vec::new();
        // A value can call for more locals.
        while let Some((name, origin)) = self.locals.get(lines.len()).cloned() {
            lines.push(self.line(&name, &origin));
        }
        texts.locals.splice(0..0, lines);
        texts.write_json(draft, step, parent.folder_id());
        if self.replaces_call {
            self.replace_call(draft, step, &texts.text());
        } else {
            texts.write_to_namesakes(draft, step, parent.folder_id());
            for output in self.absorbed.iter().filter_map(|output| output.block_in(child.module())) {
                self.moving.forget(&output.base().file, output.base().span);
            }
            unused::remove(draft, step, child.folder_id(), self.absorbed.iter());
            self.moving.leave(draft, step);
            boundary.write(draft, step)?;
        }
        self.outside.leave(draft, step);
        Ok(adjustments)
    }

    /// A `check` block whose name the parent has already gets the call's name before it.
    fn rename_checks(&mut self) {
        let Sides { parent, call, .. } = self.sides;
        let checks = parent.module().files().flat_map(|file| file.document().body.blocks_of("check"));
        let clashing: BTreeSet<String> = checks.map(|check| check.label(0).to_owned()).collect();
        let mut taken = clashing.clone();
        taken.extend(self.moving.extras.iter().map(|(_, check)| check.label(0).to_owned()));
        for (file, check) in self.moving.extras.clone().into_iter().filter(|(_, it)| clashing.contains(it.label(0))) {
            let name = first_free(&[format!("{}_{}", call.name, check.label(0))], |name| !taken.contains(name));
            self.moving.edit(file, respell(&file.source, check.name_span, check.label(0), &name));
            taken.insert(name);
        }
    }

    fn is_inside(&self, found: &Use<'_>) -> bool {
        self.moving.carries(found) || found.owner().is_some_and(|owner| self.absorbed.contains(&owner))
    }

    /// A reference in the module.
    fn redirect(&mut self, found: &Use<'p>, boundary: &mut Boundary<'p, '_>) {
        let module = self.moving.module();
        let edits = match self.moving.names.get(&found.symbol).cloned() {
            Some(new) if self.is_inside(found) => vec![Edit::replace(found.span, new.to_string())],
            _ if self.replaces_call && !self.is_inside(found) => Vec::new(),
            Some(new) => {
                let crossing = Crossing::of(found, module, &new, self.shortcuts);
                crossing.edits(found, &boundary.pass_in(&crossing))
            }
            None if !self.is_inside(found) => Vec::new(),
            None if matches!(found.symbol, Symbol::Variable(_)) => {
                vec![Edit::replace(found.span, self.local_for(Origin::Symbol(found.symbol.clone())).to_string())]
            }
            None => {
                let crossing = Crossing::of(found, module, &found.symbol, self.shortcuts);
                crossing.edits(found, &boundary.hand_out(&crossing))
            }
        };
        for edit in edits {
            self.moving.edit(found.file, edit);
        }
    }

    fn redirect_paths(&mut self) {
        let mut paths = self.moving.own_paths();
        for output in self.absorbed.iter().filter_map(|output| self.moving.module().output(output.name())) {
            let inside = output.expr.references().into_iter().filter(|it| it.is("path", "module"));
            paths.extend(inside.map(|reference| (output.file, reference)));
        }
        let parent = self.sides.parent;
        for (file, path) in paths {
            // From a root the engine has `app`, where `${path.module}/app` is `./app`.
            let shortcut = Shortcut::PathFromCaller(file.at(path.expr.span).into());
            let is_exact = !parent.project.is_called(parent.folder_id()) && !self.shortcuts.allow(shortcut);
            let local = self.local_for(Origin::Path { is_exact });
            self.moving.edit(file, Edit::replace(path.prefix(1), local.to_string()));
        }
    }

    /// What takes the place of the call in the `depends_on` of so many blocks.
    fn awaited(&mut self, waiting: usize) -> Vec<String> {
        let blocks = if waiting == 0 { Vec::new() } else { self.awaited_blocks() };
        let is_too_long =
            self.replaces_call && waiting > 1 && blocks.len() > 1 && waiting * blocks.len() > MAX_DEPENDENCIES;
        if is_too_long && self.shortcuts.allow(Shortcut::WaitForLocal(self.sides.call.name.clone())) {
            return vec![self.local_for(Origin::Blocks).to_string()];
        }
        blocks
    }

    fn awaited_blocks(&self) -> Vec<String> {
        let mut blocks: Vec<Symbol> = self.moving.names.keys().filter(|it| it.address().is_some()).cloned().collect();
        if self.replaces_call {
            blocks = last_blocks(self.moving.module(), &disabled_blocks::foreseen(self.sides.child));
        }
        blocks.iter().filter_map(|old| self.moving.names.get(old)).map(Symbol::to_string).collect()
    }

    /// A reference of the parent to the call.
    fn redirect_reader(&mut self, found: &Use<'p>, awaited: &[String], adjustments: &mut Adjustments) {
        let Sides { parent, call, .. } = self.sides;
        if let Some((step, name)) = found.output(call).and_then(|step| Some((step, step.name()?))) {
            let output = Symbol::Output(name.into());
            if self.absorbed.contains(&output) {
                let local = self.local_for(Origin::Symbol(output.clone()));
                self.outside.edit(found.file, Edit::replace(found.span.to(step.span), local.to_string()));
                let entries = output.block_in(self.moving.module()).and_then(|block| block.value("depends_on"));
                if let Some((owner, entries)) = found.owner().zip(entries) {
                    adjustments.wait(parent.folder_id(), owner, &entries_of(&self.moving, entries));
                }
            }
            return;
        }
        if found.role != Role::Dependency {
            if self.replaces_call {
                let local = self.local_for(Origin::Outputs);
                self.outside.redirect(found, local);
            }
            return;
        }
        match awaited.first() {
            _ if !self.replaces_call => {}
            Some(first) => self.outside.redirect(found, first),
            None => self.outside.edit(found.file, hcl::remove_item(&found.file.source, found.expr.span)),
        }
        if let Some(owner) = found.owner() {
            adjustments.wait(parent.folder_id(), owner, awaited);
        }
    }

    /// Everything in a module waits for the `depends_on` of its call. A block that reads another that moves waits
    /// through that one.
    fn inherit_order(&self, adjustments: &mut Adjustments) {
        let Some(list) = self.sides.call.block.value("depends_on") else { return };
        let entries = entries_of(&self.outside, list);
        let disabled = disabled_blocks::foreseen(self.sides.child);
        let is_resource = |symbol: &Symbol| {
            matches!(symbol, Symbol::Resource(_))
                && self.moving.names.contains_key(symbol)
                && !disabled.contains(symbol)
        };
        let following = self.moving.uses.iter().filter(|found| is_resource(&found.symbol));
        let following: BTreeSet<Symbol> =
            following.filter_map(|found| found.owner().filter(|owner| *owner != found.symbol)).collect();
        for (old, new) in &self.moving.names {
            let is_data = matches!(old, Symbol::Resource(addr) if addr.mode != crate::addr::Mode::Managed);
            // A data source is read later for its own `depends_on`, and not for that of one which it reads.
            if old.address().is_some() && (is_data || matches!(old, Symbol::Call(_)) || !following.contains(old)) {
                adjustments.wait(self.sides.parent.folder_id(), new.clone(), &entries);
            }
        }
    }

    /// One line of the new `locals` block.
    fn line(&mut self, name: &str, origin: &Origin) -> String {
        let Sides { parent, call, child } = self.sides;
        let value = match origin {
            Origin::Symbol(Symbol::Variable(variable)) => return self.argument_line(name, variable),
            Origin::Symbol(output) => {
                let value = child.module().output(output.name()).map(|value| self.moving.expression(value));
                let value = value.map(|value| conversion::handed_out(child, output.name(), value));
                let value = value.unwrap_or_else(|| format!("module.{}.{}", call.name, output.name()));
                let is_sensitive = output.block_in(child.module()).is_some_and(|it| it.flag("sensitive") == Some(true));
                let is_marked = is_sensitive && !self.shortcuts.allow(Shortcut::OmitSensitive(output.clone()));
                if is_marked { expression::marked_sensitive(&value) } else { value }
            }
            Origin::Outputs => {
                let member = |output: &Name| {
                    format!(
                        "{} = {}\n",
                        syntax::member_name(output),
                        self.local_for(Origin::Symbol(Symbol::Output(output.clone())))
                    )
                };
                format!("{{\n{}}}", child.module().outputs.keys().map(member).collect::<String>())
            }
            Origin::Blocks => format!("[\n{},\n]", self.awaited_blocks().join(",\n")),
            Origin::Path { is_exact } => {
                let way = syntax::quote(&relative(&child.module().dir, &parent.module().dir));
                if *is_exact { way } else { format!("\"${{path.module}}/{}", &way[1..]) }
            }
        };
        format!("{name} = {value}")
    }

    /// The comments of an argument that goes come along.
    fn argument_line(&mut self, name: &str, variable: &Name) -> String {
        let Sides { call, child, .. } = self.sides;
        let default = child.module().variable(variable).and_then(|variable| variable.default());
        let given =
            call.input(variable).map(|argument| self.outside.expression(argument)).or(default.map(expression::as_hcl));
        let value = given.map(|given| conversion::received_text(child, variable, given, self.shortcuts));
        let line = format!("{name} = {}", value.unwrap_or_else(|| format!("var.{variable}")));
        let block = call.block.base();
        match block.body.attribute(variable) {
            Some(argument) if self.replaces_call => {
                let (source, span) = (&block.file.source, argument.span());
                let all = block.file.with_comments(span);
                format!("{}{line}{}", &source.text[all.start()..span.start()], &source.text[span.end()..all.end()])
            }
            _ => line,
        }
    }

    fn replace_call(&mut self, draft: &mut Draft<'p>, step: StepId, text: &str) {
        let Sides { parent, call, .. } = self.sides;
        let block = call.block.base();
        let file = &block.file;
        self.outside.forget(file, block.span);
        if draft.takes_blocks(parent.folder_id(), file) && !text.is_empty() {
            // The call's comment becomes a heading.
            let has_comment = syntax::with_comments(&file.source, block.span).start() < block.span.start();
            let text = hcl::Style::of(&file.source).blocks(&format!("{}{text}", if has_comment { "\n" } else { "" }));
            return draft.edit(step, file, [Edit::replace(block.span, text)]);
        }
        draft.remove_block(step, file, block.span);
        if !text.is_empty() {
            draft.append_to(step, parent.folder_id(), "main", text);
        }
    }
}

/// The entries of a `depends_on`, as they read once the move is made.
pub(super) fn entries_of(side: &MovedBlocks<'_>, list: Written<'_>) -> Vec<String> {
    let entry = |entry| side.expression(list.with(entry)).trim_matches('"').to_owned();
    list.expr.children().into_iter().map(|(it, _)| entry(it)).collect()
}

/// The calls and resources that stand for all of `module` in a `depends_on`: the others are done before one of these.
/// A `disabled` block stands for no other.
pub(super) fn last_blocks(module: &Module, disabled: &BTreeSet<Symbol>) -> Vec<Symbol> {
    let is_before_another = |found: &Use<'_>| {
        matches!(found.symbol, Symbol::Resource(_))
            && found
                .owner()
                .is_some_and(|owner| owner.address().is_some() && owner != found.symbol && !disabled.contains(&owner))
    };
    let earlier: BTreeSet<Symbol> =
        references::in_module(module).into_iter().filter(is_before_another).map(|it| it.symbol).collect();
    let is_top_level = |symbol: &Symbol| {
        symbol.block_in(module).is_some_and(|it| it.base().file.outline.binary_search(&it.base().span).is_ok())
    };
    let mut blocks = Symbol::all_in(module);
    blocks.retain(|symbol| symbol.address().is_some() && !earlier.contains(symbol) && is_top_level(symbol));
    blocks
}
