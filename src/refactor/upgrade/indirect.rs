//! Where an attribute may be read from a resource that was handed on whole, as in `var.db.id` or `for db in ... : db.id`.
//!
//! It follows the value through locals, variables and outputs, and takes any step of the right name for such a read.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::reads::Read;
use crate::catalogue::KnownType;
use crate::config::{Call, Type};
use crate::model::{FolderId, Node, Project, Referent, Role, Symbol, Use, references};
use crate::source::{Location, Span};
use crate::syntax::{Block, Expr, ExprKind, Step};

/// Functions whose result depends on every attribute of an object, or that hand it to a template.
const TAKE_ALL: &[&str] = &["format", "formatlist", "jsonencode", "templatefile", "templatestring", "yamlencode"];

/// What following values has found out so far. Many resources can go into one local, which is then followed once.
#[derive(Default)]
pub struct Flows<'p> {
    /// For each folder, its uses sorted by their symbols.
    uses: BTreeMap<FolderId, Vec<Use<'p>>>,
    /// For each top-level block, its arguments at any depth, in the order of the text.
    arguments: BTreeMap<*const Block, Arguments<'p>>,
    /// The answers to each question behind each symbol.
    found: BTreeMap<(Question, Holder), Rc<[Location]>>,
}

type Arguments<'p> = Rc<[(&'p str, &'p Expr)]>;

/// A symbol that holds the value, with the output by which it gets there if it is a call.
type Holder = (FolderId, Symbol, Option<String>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Question {
    /// Where one of these names may be read from the value.
    Reads(BTreeSet<String>),
    /// Where the object may be taken whole. These are the names of its attributes.
    TakenWhole(BTreeSet<String>),
    /// Where it leaves the files whole, as an output that no module call reads.
    Exported(BTreeSet<String>),
}

impl<'p> Flows<'p> {
    /// Those among the uses of one resource that take it, or one of its instances, as a whole.
    pub fn whole(node: Node<'p>, uses: &[Use<'p>]) -> Vec<Use<'p>> {
        let is_whole = |found: &&Use<'_>| {
            let block = found.symbol.block_in(node.module());
            found.role == Role::Value && block.is_some_and(|block| Read::of(found, block).is_none())
        };
        uses.iter().filter(is_whole).cloned().collect()
    }

    /// Where one of `names` may be read from the value of one of `carriers`.
    pub fn reads(&mut self, node: Node<'p>, carriers: &[Use<'p>], names: &BTreeSet<String>) -> Vec<Location> {
        if names.is_empty() { Vec::new() } else { self.answer(node, carriers, &Question::Reads(names.clone())) }
    }

    /// Where the whole object, with whatever attributes it has, may become part of a text or of a resource's argument.
    pub fn taken_whole(&mut self, node: Node<'p>, carriers: &[Use<'p>], known: KnownType) -> Vec<Location> {
        if carriers.is_empty() {
            return Vec::new();
        }
        self.answer(node, carriers, &Question::TakenWhole(attributes_of(known)))
    }

    /// The outputs that give the whole object to readers which are not here.
    pub fn exported(&mut self, node: Node<'p>, carriers: &[Use<'p>], known: KnownType) -> Vec<Location> {
        self.answer(node, carriers, &Question::Exported(attributes_of(known)))
    }

    fn answer(&mut self, node: Node<'p>, carriers: &[Use<'p>], question: &Question) -> Vec<Location> {
        let mut found = Vec::new();
        for carrier in carriers {
            for holder in self.visit(node, carrier, question, &mut found) {
                let key = (question.clone(), holder);
                if !self.found.contains_key(&key) {
                    let behind = self.behind(node.project, key.1.clone(), question);
                    self.found.insert(key.clone(), behind.into());
                }
                found.extend(self.found[&key].iter().cloned());
            }
        }
        found
    }

    /// Visits each use that the value of `first` may reach.
    fn behind(&mut self, project: &'p Project, first: Holder, question: &Question) -> Vec<Location> {
        let mut found = Vec::new();
        let mut seen = BTreeSet::new();
        let mut waiting = vec![first];
        while let Some(holder) = waiting.pop() {
            let Some(user) = project.any_use(holder.0).filter(|_| seen.insert(holder.clone())) else { continue };
            for carrier in self.carriers_of(user, &holder) {
                waiting.extend(self.visit(user, &carrier, question, &mut found));
            }
        }
        found
    }

    fn carriers_of(&mut self, user: Node<'p>, (folder, symbol, output): &Holder) -> Vec<Use<'p>> {
        let all = self.uses.entry(*folder).or_insert_with(|| {
            let mut all = references::with_tests(user.project, *folder);
            all.sort_by(|a, b| a.symbol.cmp(&b.symbol));
            all
        });
        let call = user.module().call(symbol.name()).filter(|_| output.is_some());
        let may_read_it = |it: &&Use<'_>| {
            let selected = call.and_then(|call| it.output(call)).and_then(Step::name);
            it.role == Role::Value && (selected.is_none() || selected == output.as_deref())
        };
        uses_of(all, symbol).iter().filter(may_read_it).cloned().collect()
    }

    /// Adds the answers in the arguments that `carrier` reaches, and returns what those hand the value on to.
    fn visit(
        &mut self,
        node: Node<'p>,
        carrier: &Use<'p>,
        question: &Question,
        found: &mut Vec<Location>,
    ) -> Vec<Holder> {
        let arguments = self.arguments_reached(carrier);
        for (argument, value) in &arguments {
            match question {
                Question::Reads(names)
                    if has_computed_name(node, carrier) || is_asked_for(node, carrier, argument, names) =>
                {
                    found.push(carrier.location());
                }
                Question::Reads(names) => {
                    found.extend(suspects(node, carrier, value, names).into_iter().map(|span| carrier.file.at(span)));
                }
                Question::Exported(_) if carrier.block.kind != "output" || node.project.is_called(node.folder_id()) => {
                }
                Question::TakenWhole(attributes) | Question::Exported(attributes) => {
                    let is_argument = matches!(question, Question::Exported(_))
                        || (matches!(carrier.owner(), Some(Symbol::Resource(_)))
                            && !matches!(carrier.argument, "count" | "for_each"));
                    let selects = carrier.rest.iter().filter_map(Step::name).any(|name| attributes.contains(name));
                    if !selects && is_taken_whole(value, carrier.expr, is_argument) {
                        found.push(carrier.location());
                    }
                }
            }
        }
        handed_to(node, carrier, &arguments)
    }

    /// The argument that the use is in. In a `for_each` it reaches the block's other arguments too.
    fn arguments_reached(&mut self, carrier: &Use<'p>) -> Vec<(&'p str, &'p Expr)> {
        let all = self.arguments.entry(carrier.block).or_insert_with(|| {
            let mut all = Vec::new();
            carrier.block.arguments(&mut Vec::new(), &mut |name, value, _| all.push((name, value)));
            all.sort_by_key(|(_, value)| value.span);
            all.into()
        });
        if carrier.argument == "for_each" {
            return all.to_vec();
        }
        let around = all[..all.partition_point(|(_, value)| value.span.start() <= carrier.span.start())].last();
        around.into_iter().copied().collect()
    }
}

fn attributes_of(known: KnownType) -> BTreeSet<String> {
    known.releases().flat_map(|it| it.schema().fields.keys().cloned()).collect()
}

/// `all` is sorted by symbol.
pub fn uses_of<'u, 'p>(all: &'u [Use<'p>], symbol: &Symbol) -> &'u [Use<'p>] {
    let start = all.partition_point(|found| found.symbol < *symbol);
    &all[start..start + all[start..].partition_point(|found| found.symbol == *symbol)]
}

/// `is_taken` says whether all of `outer` is.
fn is_taken_whole(outer: &Expr, object: &Expr, is_taken: bool) -> bool {
    let children_are_taken = match &outer.kind {
        _ if outer.span == object.span => return is_taken,
        ExprKind::Call(call) if matches!(call.name.as_str(), "length" | "keys" | "can" | "lookup") => false,
        ExprKind::Call(call) => is_taken || TAKE_ALL.contains(&call.name.as_str()),
        ExprKind::For(_) | ExprKind::Traversal(..) | ExprKind::Binary(..) => false,
        _ => is_taken,
    };
    outer
        .children()
        .into_iter()
        .any(|(child, _)| child.span.contains(object.span) && is_taken_whole(child, object, children_are_taken))
}

fn handed_to(node: Node<'_>, carrier: &Use<'_>, arguments: &[(&str, &Expr)]) -> Vec<Holder> {
    let mut found = Vec::new();
    match carrier.owner() {
        Some(local @ Symbol::Local(_)) => found.push((node.folder_id(), local, None)),
        Some(Symbol::Output(name)) => {
            for (parent, call) in node.project.instances(node.folder_id()).filter_map(Node::caller) {
                found.push((parent.folder_id(), Symbol::Call(call.name.clone()), Some(name.to_string())));
            }
        }
        Some(Symbol::Call(name)) => {
            let Some((_, Some(child))) = node.call(&name) else { return found };
            let inputs = arguments.iter().filter(|(name, _)| Call::is_input(name));
            found.extend(inputs.map(|(name, _)| (child.folder_id(), Symbol::Variable((*name).into()), None)));
        }
        _ => {}
    }
    found
}

/// As in `aws_instance.web[local.field]`, for a block that has one instance.
fn has_computed_name(node: Node<'_>, carrier: &Use<'_>) -> bool {
    let block = carrier.symbol.block_in(node.module()).filter(|_| matches!(carrier.symbol, Symbol::Resource(_)));
    let step = block.and_then(|block| carrier.rest.get(usize::from(block.repetition().is_some())));
    step.is_some_and(|step| step.key().is_some_and(|key| !key.references().is_empty()))
}

/// Whether the use is in an argument of a call, and the type of that variable has one of `names`.
fn is_asked_for(node: Node<'_>, carrier: &Use<'_>, argument: &str, names: &BTreeSet<String>) -> bool {
    fn has_one(kind: &Type, names: &BTreeSet<String>) -> bool {
        match kind {
            Type::Object(fields) => {
                fields.iter().any(|it| names.contains(it.name.as_str()) || has_one(&it.kind, names))
            }
            _ => kind.element().is_some_and(|element| has_one(element, names)),
        }
    }
    let Some(Symbol::Call(call)) = carrier.owner() else { return false };
    let variable = node.call(&call).and_then(|(_, child)| child?.module().variable(argument));
    variable.is_some_and(|variable| has_one(&variable.kind(), names))
}

/// The steps and the `lookup` calls in `value` that select one of `names` from something other than a known block.
fn suspects(node: Node<'_>, carrier: &Use<'_>, value: &Expr, names: &BTreeSet<String>) -> Vec<Span> {
    let mut found = Vec::new();
    value.walk(&mut |expr| {
        let steps = match (expr.as_reference().and_then(|(root, steps)| Referent::of(root, steps)), &expr.kind) {
            (Some((Referent::Symbol(symbol @ Symbol::Resource(_)), _)), _) if symbol.is_declared_in(node.module()) => {
                &[][..]
            }
            (Some((Referent::Symbol(Symbol::Resource(_)), _)) | None, ExprKind::Traversal(_, steps)) => steps,
            (Some((Referent::Symbol(_), _)), _) if expr.span != carrier.expr.span => &[],
            (Some((Referent::Symbol(Symbol::Call(name)), rest)), _) => {
                let output = node.module().call(&name).and_then(|call| references::output_step(call, rest));
                &rest[rest.iter().position(|step| Some(step) == output).map_or(0, |position| position + 1)..]
            }
            (Some((Referent::Own, _)), _) => &[],
            (Some((_, rest)), _) => rest,
            _ => &[],
        };
        let key = expr.as_call("lookup").and_then(|arguments| arguments.get(1)?.as_str());
        if steps.iter().filter_map(Step::name).chain(key).any(|name| names.contains(name)) {
            found.push(expr.span);
        }
    });
    found
}
