//! References between what moves and what stays. Each becomes an output of one root, which the other reads through a
//! `terraform_remote_state`, or under Terragrunt through a variable. A read that would lead a root to its own state becomes a plain reference again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::dependencies::Dependencies;
use super::remote_state;
use super::route::{Route, label, run_dir, shown};
use super::secrets::Secrets;
use super::terragrunt::{self, Read};
use crate::addr::{Mode, Name, ResourceAddr};
use crate::config::{Format, Type, Written};
use crate::diagnostic::{Code, Diagnostic, count};
use crate::edit::{self, Edit};
use crate::eval::concrete::Value;
use crate::eval::readers;
use crate::eval::{Evaluator, Place, Secrecy};
use crate::model::{Node, Role, RootId, Symbol, Use, references};
use crate::refactor::carry::{Crossing, MovedBlocks};
use crate::rewrite::draft::{Draft, Entries, StepId};
use crate::rewrite::expression::{self, Slot};
use crate::rewrite::names::Taken;
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop};
use crate::source::{Location, Span};

pub struct CrossReads<'p> {
    route: Route<'p>,
    /// The source reads the destination.
    forward: OneWayReads<'p>,
    /// The destination reads the source.
    back: OneWayReads<'p>,
}

struct OneWayReads<'p> {
    reader: Node<'p>,
    writer: Node<'p>,
    /// The reader's `terraform_remote_state`, which may be there already.
    data: Symbol,
    taken: Taken,
    /// The writer's outputs, by their values.
    outputs: BTreeMap<String, Name>,
    /// Each with its value.
    new_outputs: Vec<(Name, String)>,
    /// The outputs whose values are secrets, or were shown nowhere.
    hidden: BTreeSet<Name>,
    /// The names in the reader, with those that are about to arrive.
    taken_in_reader: Taken,
    /// Under Terragrunt, the reader's new variables, by the output that each gets.
    variables: BTreeMap<Name, Read>,
    has_values: bool,
    /// The first reference that crosses, in words, and its place.
    first: Option<(String, Location)>,
    /// The entries of `depends_on` that crossed.
    dropped: Vec<Location>,
}

/// If `found` reads an output of the root `read`: its value, and the text that stands for that.
pub fn output_read<'p>(found: &Use<'_>, reader: Node<'_>, read: Node<'p>) -> Option<(Written<'p>, Span)> {
    let (Symbol::Resource(addr), [outputs, name, ..]) = (&found.symbol, found.rest) else { return None };
    if outputs.name() != Some("outputs") || !readers::mirrors(reader, addr, read) {
        return None;
    }
    Some((read.module().output(name.name()?)?, found.span.to(name.span)))
}

/// `text` in place of `span`, which is the start of the reference `found`.
fn substituted(found: &Use<'_>, span: Span, value: Written<'_>, text: String) -> Edit {
    let is_whole = found.block.body.attributes.iter().any(|argument| argument.value.span == span);
    let text = expression::fitted(text, value.expr, if is_whole { Slot::Whole } else { Slot::Base });
    expression::replace_piece(found.file, span, &text)
}

impl<'p> CrossReads<'p> {
    pub fn new(route: Route<'p>, dependencies: &Dependencies) -> Self {
        let forward = OneWayReads::new(route.source, route.destination, &[]);
        let back = OneWayReads::new(route.destination, route.source, &Vec::from_iter(dependencies.names.values()));
        Self { route, forward, back }
    }

    /// Edits the references in what is `arriving`, and those that stay behind when the rest is `gone`.
    pub fn redirect(
        &mut self,
        dependencies: &Dependencies,
        arriving: &mut MovedBlocks<'p>,
        gone: &mut MovedBlocks<'p>,
        shortcuts: &Shortcuts,
    ) -> Result<(), Stop> {
        let Route { source, destination } = self.route;
        let mut evaluator = Evaluator::default();
        let secrets = Secrets::of(source);
        let mut waits_there = Vec::new();
        let mut waits_here = Vec::new();
        for found in references::in_module(source.module()).into_iter().filter(|found| found.role != Role::Past) {
            if let Some(new) = dependencies.chosen.get(&found.symbol)
                && !gone.carries(&found)
            {
                for edit in self.forward.cross(&found, new, &secrets, &mut evaluator, shortcuts) {
                    gone.edit(found.file, edit);
                }
                if found.role == Role::Dependency {
                    waits_here.push(found.clone());
                }
            }
            if !arriving.carries(&found) {
                continue;
            }
            if let Some((value, span)) = output_read(&found, source, destination) {
                arriving.edit(found.file, substituted(&found, span, value, expression::standalone(value)));
            } else if let Some(new) = dependencies.names.get(&found.symbol) {
                if *new != found.symbol {
                    arriving.redirect(&found, new);
                }
            } else if found.symbol.is_declared_in(source.module()) {
                for edit in self.back.cross(&found, &found.symbol, &secrets, &mut evaluator, shortcuts) {
                    arriving.edit(found.file, edit);
                }
                if found.role == Role::Dependency {
                    waits_there.push(found.clone());
                }
            }
        }
        drop_entries(gone, &waits_here);
        drop_entries(arriving, &waits_there);
        self.check_one_way(self.forward.first.is_some(), self.back.first.is_some())
    }

    /// Where the destination reads an output that is made of the chosen blocks alone, it now reads those.
    pub fn read_directly(&self, draft: &mut Draft<'_>, step: StepId, dependencies: &Dependencies) {
        let Route { source, destination } = self.route;
        let all = references::in_module(source.module());
        for found in references::in_module(destination.module()) {
            let Some((value, span)) = output_read(&found, destination, source) else { continue };
            let is_inside = |it: &&Use<'_>| Arc::ptr_eq(it.file, value.file) && value.expr.span.contains(it.span);
            let inside: Vec<&Use<'_>> = all.iter().filter(is_inside).collect();
            let renamed =
                |it: &&Use<'_>| Some(Edit::replace(it.span, dependencies.chosen.get(&it.symbol)?.to_string()));
            let Some(names) = inside.iter().map(renamed).collect::<Option<Vec<_>>>() else { continue };
            if !names.is_empty()
                && value.file.format == Format::Hcl
                && !value.text().contains("<<")
                && let Ok(text) = edit::splice(&value.file.source.text, value.expr.span, &names)
            {
                draft.edit(step, found.file, [substituted(&found, span, value, text)]);
            }
        }
    }

    fn check_one_way(&self, source_waits: bool, destination_waits: bool) -> Result<(), Stop> {
        if !source_waits || !destination_waits {
            return Ok(());
        }
        let (source, destination) = (self.route.source_name(), self.route.destination_name());
        let mut blocker =
            Diagnostic::new(Code::CannotMove, format!("{source} and {destination} would each read the other"));
        let mut causes = Vec::new();
        for reads in [&self.back, &self.forward] {
            match &reads.first {
                Some((cause, at)) => {
                    blocker = blocker.label(at.clone(), cause.clone());
                    causes.push(cause.clone());
                }
                None => {
                    causes.push(format!("{} reads the state of {} already", shown(reads.reader), shown(reads.writer)))
                }
            }
        }
        let why = format!("Neither could be applied first: {}.", causes.join(", and "));
        Err(blocker
            .why(why)
            .next("Move the blocks on one side along with it, or take away the references one way.")
            .into())
    }

    /// The root that has to wait for the other.
    pub fn reader(&self) -> Option<RootId> {
        [&self.forward, &self.back].into_iter().find(|reads| reads.has_values).map(|reads| reads.reader.root_id)
    }

    pub fn build(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        job.edit(|draft, step| {
            for reads in [&self.forward, &self.back] {
                reads.remove_unread(draft, step);
            }
            Ok(())
        })?;
        let project = job.project();
        let source = project.top(self.route.source.root_id);
        let destination = project.top(self.route.destination.root_id);
        if self.forward.first.is_some() || self.back.first.is_some() {
            let source_waits = self.forward.first.is_some() || readers::waits_for(source, destination);
            self.check_one_way(source_waits, self.back.first.is_some() || readers::waits_for(destination, source))?;
        }
        self.forward.build(job)?;
        self.back.build(job)
    }
}

impl<'p> OneWayReads<'p> {
    /// `arriving` are the names that the reader is about to get.
    fn new(reader: Node<'p>, writer: Node<'p>, arriving: &[&Symbol]) -> Self {
        let mut taken = Taken::of(reader.module());
        for symbol in arriving {
            taken.reserve((*symbol).clone());
        }
        let kind = ResourceAddr { mode: Mode::Data, kind: "terraform_remote_state".into(), name: "".into() };
        let data = match mirrors(reader, writer).next() {
            Some(known) => known,
            None => taken.claim(&Symbol::Resource(kind), &[label(writer, reader)]),
        };
        let module = writer.module();
        let value = |name: &Name| Some((expression::printed(module.output(name)?.expr.unwrapped()), name.clone()));
        let outputs = module.outputs.keys().filter_map(value).collect();
        Self {
            reader,
            writer,
            data,
            taken: Taken::of(module),
            outputs,
            new_outputs: Vec::new(),
            hidden: BTreeSet::new(),
            taken_in_reader: taken,
            variables: BTreeMap::new(),
            has_values: false,
            first: None,
            dropped: Vec::new(),
        }
    }

    /// `symbol` is what the writer calls that which `found` names. `found` is written in the root of `secrets`.
    fn cross(
        &mut self,
        found: &Use<'_>,
        symbol: &Symbol,
        secrets: &Secrets<'_>,
        evaluator: &mut Evaluator<'_>,
        shortcuts: &Shortcuts,
    ) -> Vec<Edit> {
        let owner = found.owner().map_or_else(|| format!("a {} block", found.block.kind), |owner| owner.to_string());
        let verb = if found.role == Role::Dependency { "waits for" } else { "reads" };
        self.first.get_or_insert_with(|| (format!("{owner} {verb} {}", found.symbol), found.location()));
        if found.role == Role::Dependency {
            self.dropped.push(found.location());
            return Vec::new();
        }
        let source = secrets.top;
        let original = Crossing::of(found, source.module(), &found.symbol, shortcuts).expression();
        let value = evaluator.value(&Place::top(source), &original.tree).ok();
        let secrecy = secrets.secrecy(evaluator, &original.tree);
        let is_hidden = secrecy != Secrecy::None || secrets.is_kept_from_view(evaluator, found);
        let crossing = Crossing::of(found, source.module(), symbol, shortcuts);
        self.has_values = true;
        if self.is_between_units() {
            let output = self.output_for(crossing.text(), &crossing.names, is_hidden);
            let variable = self.variables.entry(output.clone()).or_insert_with(|| Read {
                variable: self.taken_in_reader.claim(&Symbol::Variable("".into()), &[output.to_string()]).name().into(),
                output,
                kind: value.and_then(|value| evaluator.type_as_input(source, value)),
                may_be_null: value.is_some_and(|value| evaluator.may_be_null(source, value)),
                is_sensitive: secrecy == Secrecy::Whole,
                at: found.location(),
            });
            return crossing.edits(found, &format!("var.{}", variable.variable));
        }
        let read = match value.filter(|&value| evaluator.may_be_null(source, value)) {
            None => self.read(crossing.text(), &crossing.names, is_hidden),
            Some(_) if shortcuts.allow(Shortcut::OmitTypes(crossing.text())) => {
                format!("try({}, null)", self.read(crossing.text(), &crossing.names, is_hidden))
            }
            Some(value) => self.read_with_type(&crossing, evaluator.exact_type(value), is_hidden),
        };
        match secrecy {
            Secrecy::None => crossing.edits(found, &read),
            Secrecy::Whole => crossing.edits(found, &format!("sensitive({read})")),
            Secrecy::Part | Secrecy::Unknown => {
                secrets.marking_the_part(evaluator, found, crossing.edits(found, &read))
            }
        }
    }

    fn is_between_units(&self) -> bool {
        !self.reader.root().units.is_empty()
    }

    /// A state has no output whose value is null, so the reader must supply a null of the same type. Where that type is
    /// not known, the value crosses inside an object, which keeps it as it is.
    fn read_with_type(&mut self, crossing: &Crossing, kind: Option<Type>, is_hidden: bool) -> String {
        match kind.and_then(|kind| Value::Null(kind).to_hcl()) {
            Some(null) => format!("try({}, {null})", self.read(crossing.text(), &crossing.names, is_hidden)),
            None => self.read(format!("{{ value = {} }}", crossing.text()), &crossing.names, is_hidden) + ".value",
        }
    }

    fn read(&mut self, value: String, names: &[String], is_hidden: bool) -> String {
        let output = self.output_for(value, names, is_hidden);
        format!("{}.outputs.{output}", self.data)
    }

    fn output_for(&mut self, value: String, names: &[String], is_hidden: bool) -> Name {
        let name = self.outputs.entry(value.clone()).or_insert_with(|| {
            let name = Name::from(self.taken.claim(&Symbol::Output("".into()), names).name());
            self.new_outputs.push((name.clone(), value));
            name
        });
        self.hidden.extend(is_hidden.then(|| name.clone()));
        name.clone()
    }

    fn output_block(&self, (name, value): &(Name, String)) -> String {
        let mark = if self.hidden.contains(name) { "\nsensitive = true" } else { "" };
        format!("output \"{name}\" {{\nvalue = {value}{mark}\n}}")
    }

    /// Removes the data sources that the move has left with no reader.
    fn remove_unread(&self, draft: &mut Draft<'_>, step: StepId) {
        let folder = self.reader.folder_id();
        for data in mirrors(self.reader, self.writer) {
            let is_read = |project| !references::to(project, folder, &data).is_empty();
            if let Some(block) = data.block_in(&draft.project.folder(folder).module).map(|block| block.base())
                && is_read(self.reader.project)
                && !is_read(draft.project)
                && draft.is_own(folder, &block.file)
            {
                draft.remove_block(step, &block.file, block.span);
            }
        }
    }

    fn build(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let Some((_, at)) = &self.first else { return Ok(()) };
        let reader = shown(self.reader);
        let writer = shown(self.writer);
        if let Some(entry) = self.dropped.first() {
            let summary =
                format!("{} would cross between roots, and was dropped", count(self.dropped.len(), "depends_on item"));
            let warning = Diagnostic::new(Code::DroppedOrder, summary).at(entry.clone());
            job.messages.push(
                warning
                    .why("The engine orders only what is in one root.")
                    .next(format!("From now on apply {writer} before {reader}, and destroy it after.")),
            );
        }
        if !self.has_values {
            return Ok(());
        }
        let way = if self.is_between_units() { "a dependency".to_owned() } else { self.data.to_string() };
        job.begin(format!("Have {reader} read {writer} through {way}"), Vec::new(), Some(at.clone()));
        job.edit(|draft, step| {
            if !self.new_outputs.is_empty() {
                let blocks = Vec::from_iter(self.new_outputs.iter().map(|output| self.output_block(output)));
                draft.append_with_kind(step, self.writer.folder_id(), "output", &blocks.join("\n\n"));
            }
            // A new root has got its backend since it was read.
            let [reader, writer] = [self.reader, self.writer].map(|top| draft.project.top(top.root_id));
            if !self.is_between_units() && !self.data.is_declared_in(reader.module()) {
                let block = remote_state::block(self.data.name(), reader, writer).map_err(|it| it.at(at.clone()))?;
                remote_state::place(draft, step, reader.folder_id(), &self.data, &block);
            }
            Ok(())
        })?;
        if self.is_between_units() {
            let unit = (run_dir(self.writer), label(self.writer, self.reader));
            terragrunt::read_outputs(job, self.reader, (unit.0, &unit.1), &Vec::from_iter(self.variables.values()))?;
        }
        let why = match self.new_outputs.len() {
            0 => format!("{reader} reads its outputs."),
            new => format!("{reader} cannot be planned until the state of {writer} has {}.", count(new, "new output")),
        };
        let note = Diagnostic::new(Code::ApplyOrder, format!("apply {writer} first, then {reader}")).why(why);
        job.messages.push(note.next("Keep to that order in every workspace, and in pipelines from now on."));
        Ok(())
    }
}

fn mirrors<'p>(reader: Node<'p>, read: Node<'p>) -> impl Iterator<Item = Symbol> {
    let found = reader.module().resources().filter(move |(_, it)| readers::mirrors(reader, &it.addr, read));
    found.map(|(_, resource)| Symbol::Resource(resource.addr.clone()))
}

/// Takes these entries out of their `depends_on`, which goes with its last one.
fn drop_entries<'p>(moving: &mut MovedBlocks<'p>, entries: &[Use<'p>]) {
    for of_block in entries.chunk_by(|a, b| std::ptr::eq(a.block, b.block)) {
        let Use { file, block, .. } = of_block[0];
        let Some(list) = block.body.attribute("depends_on") else { continue };
        let goes = |entry: Span| of_block.iter().any(|found| entry.contains(found.span));
        let all = list.value.children().into_iter().map(|(entry, _)| (entry.span, goes(entry.span)));
        for edit in Entries::new(all).held_by(file.with_comments(list.span())).edits(&file.source) {
            moving.edit(file, edit);
        }
    }
}
