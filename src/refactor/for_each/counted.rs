//! A `count` over a list becomes a `for_each` over that list.

use super::cases::Cases;
use super::keying::{self, Guard, Keying, Repeat, own_elements};
use super::keys::{self, Question};
use super::readers::Indexed;
use super::{Subject, counted_list};
use crate::addr::{InstanceKey, Mode, Name};
use crate::config::{Declared, Module, Type, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::eval::concrete;
use crate::model::{Node, Project, Referent, Symbol, references};
use crate::rewrite::expression::respell;
use crate::rewrite::expression::{Expression, Inference, Slot, printed, replace_piece, replace_value};
use crate::rewrite::{Job, Stop};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Step};

/// How many variables, locals and outputs a list is followed through.
pub const MAX_DEPTH: usize = 32;

/// The guard and the size in the `count` of `symbol`. The new `for_each` is made of these.
pub fn measured<'p>(module: &'p Module, symbol: &Symbol) -> Vec<&'p Expr> {
    let Some(count) = symbol.block_in(module).and_then(|block| block.value("count")) else { return Vec::new() };
    let (_, condition, size) = parts_of(module, symbol, count);
    condition.map(|condition| condition.expr).into_iter().chain([size.expr]).collect()
}

/// The whole number, its guard and its size, each followed to where `module` works it out. `count` may have been edited
/// since, and is used where the block's `count` in `module` is not handed on.
fn parts_of<'m>(
    module: &'m Module,
    symbol: &Symbol,
    count: Written<'m>,
) -> (Written<'m>, Option<Condition<'m>>, Written<'m>) {
    let first_count = symbol.block_in(module).and_then(|block| block.value("count")).unwrap_or(count);
    let number = counted_list::origin(module, symbol, first_count.expr).unwrap_or(count);
    let (condition, size) = split_condition(number.expr);
    (number, condition, counted_list::origin(module, symbol, size).unwrap_or(number.with(size)))
}

/// Also records the block's moves. `original` is the project before any block was converted.
pub fn plan(
    job: &mut Job<'_>,
    subject: Subject<'_>,
    original: &Project,
    count: Written<'_>,
    given: &[Name],
    cases: &mut Cases,
) -> Result<Indexed, Stop> {
    check_imports(subject)?;
    let module = &original.folder(subject.node.folder_id()).module;
    let (number, condition, size) = parts_of(module, subject.symbol, count);
    let written_list = counted_list::list_of(subject, size, given)?;
    let list = written_list.tree.clone();
    let question = Question { subject, original, list: &list, given };
    let (keying, readings) = keys::read(&question)?;
    let name = name_of(&list);
    let is_typed_list = is_typed_list(subject.node.module(), &list);
    let repeat = Repeat {
        list: written_list.fitted(Slot::Base),
        guard: condition.map(|condition| Guard {
            condition: condition.while_on(number),
            protects_list: !Inference::new(subject.node).of(&list).is_never_null,
            has_one_type: keying == Keying::Elements || is_typed_list,
        }),
        keying,
        item: keying::item_of(name.unwrap_or("keys")),
    };

    let guard = condition.map(|condition| condition.expr);
    let measures = Measures { list: &list, size: size.expr, guard, keying: &repeat.keying, is_typed_list };
    cases.add(job, subject, &measures, &readings)?;
    job.messages.extend(late_keys(subject, &list, &repeat.keying));
    let has_written_keys = matches!(repeat.keying, Keying::Named(_)) || is_written_out(subject.node, &list, 0);
    let written_keys = readings.first().filter(|_| has_written_keys).map(|reading| reading.keys.clone());
    Ok(Indexed { repeat, written_keys })
}

/// `zones` for `var.zones`, and for `sort(var.zones)`.
fn name_of(list: &Expr) -> Option<&str> {
    let inner = ["tolist", "sort", "distinct", "compact"].into_iter().find_map(|it| list.as_call(it)?.first());
    let (_, steps) = inner.unwrap_or(list).as_reference()?;
    steps.iter().rev().find_map(Step::name)
}

/// The parts of a `count`, as the proof needs them.
pub struct Measures<'e> {
    pub list: &'e Expr,
    /// The count while the guard holds.
    pub size: &'e Expr,
    pub guard: Option<&'e Expr>,
    pub keying: &'e Keying,
    pub is_typed_list: bool,
}

/// What switches a block on and off.
#[derive(Clone, Copy)]
struct Condition<'e> {
    expr: &'e Expr,
    /// The block is on while `expr` is false.
    is_negated: bool,
}

/// The condition and `SIZE` in `ON ? SIZE : 0` or `OFF ? 0 : SIZE`.
fn split_condition(count: &Expr) -> (Option<Condition<'_>>, &Expr) {
    let ExprKind::Conditional(operands) = &count.unwrapped().kind else { return (None, count.unwrapped()) };
    let [expr, then, otherwise] = operands.each_ref().map(Expr::unwrapped);
    let zero = ExprKind::Number("0".into());
    if otherwise.kind == zero {
        (Some(Condition { expr, is_negated: false }), then)
    } else if then.kind == zero {
        (Some(Condition { expr, is_negated: true }), otherwise)
    } else {
        (None, count.unwrapped())
    }
}

impl Condition<'_> {
    /// What holds while the block is on, in a form that a `?` can follow.
    fn while_on(self, count: Written<'_>) -> Expression {
        let condition = Expression::of(count.with(self.expr));
        if self.is_negated {
            condition.negated()
        } else if matches!(self.expr.kind, ExprKind::Conditional(_)) {
            condition.in_parentheses()
        } else {
            condition
        }
    }
}

/// Whether `list` is a variable that is declared as a list, so that its elements have one type.
fn is_typed_list(module: &Module, list: &Expr) -> bool {
    let Some(("var", [step])) = list.as_reference() else { return false };
    let variable = step.name().and_then(|name| module.variable(name));
    variable.is_some_and(|variable| matches!(variable.kind(), Type::List(_)))
}

/// The `count` itself, and each use of `count.index`.
pub fn own_edits(block: &Declared, repeat: &Repeat) -> Vec<Edit> {
    let mut pieces = Vec::new();
    block.arguments(&mut Vec::new(), &mut |name, value, _| {
        Replacer { repeat, is_trigger: name == "replace_triggered_by", pieces: &mut pieces }.visit(value);
    });
    let mut edits: Vec<Edit> = pieces.iter().map(|(span, text)| replace_piece(&block.file, *span, text)).collect();
    if let Some(count) = block.body.attribute("count") {
        edits.push(respell(&block.file.source, count.name_span, "count", "for_each"));
        edits.push(replace_value(&block.file, count.value.span, &repeat.collection().text));
    }
    edits
}

struct Replacer<'a> {
    repeat: &'a Repeat,
    /// There the engine takes `each.key` as an index, and nothing that is computed.
    is_trigger: bool,
    pieces: &'a mut Vec<(Span, String)>,
}

impl Replacer<'_> {
    fn visit(&mut self, expr: &Expr) {
        if !expr.references().iter().any(|reference| reference.is("count", "index")) {
            return;
        }
        if let Some(text) = self.replacement(expr) {
            return self.pieces.push((expr.span, text));
        }
        if let Some((element, rest)) = self.leading_element(expr) {
            self.pieces.push((element, "each.value".into()));
            for key in rest.iter().filter_map(Step::key) {
                self.visit(key);
            }
            return;
        }
        for (child, _) in expr.children() {
            self.visit(child);
        }
    }

    fn replacement(&self, expr: &Expr) -> Option<String> {
        let repeat = self.repeat;
        let text = printed(expr);
        let prefers_key = self.is_trigger || matches!(repeat.keying, Keying::Texts | Keying::Named(_));
        if text == "count.index" {
            Some(repeat.index().text)
        } else if prefers_key
            && own_elements(&repeat.ordered().tree).into_iter().any(|it| repeat.keying.key_of(it).text == text)
        {
            Some("each.key".into())
        } else {
            self.is_own_element(expr).then(|| "each.value".into())
        }
    }

    fn is_own_element(&self, expr: &Expr) -> bool {
        let text = printed(expr);
        own_elements(&self.repeat.list.tree).iter().any(|element| element.text == text)
    }

    /// For `LIST[count.index].name`: the span of the element, and the steps after it.
    fn leading_element<'e>(&self, expr: &'e Expr) -> Option<(Span, &'e [Step])> {
        let ExprKind::Traversal(base, steps) = &expr.kind else { return None };
        (1..steps.len()).find_map(|length| {
            let span = Span::new(expr.span.start(), steps[length - 1].span.end());
            let start = Expr { span, kind: ExprKind::Traversal(base.clone(), steps[..length].to_vec()) };
            self.is_own_element(&start).then(|| (span, &steps[length..]))
        })
    }
}

/// Whether `list` reads nothing but literals and locals.
fn is_written_out(node: Node<'_>, list: &Expr, depth: usize) -> bool {
    list.references().into_iter().all(|reference| {
        if reference.root != "local" || depth >= MAX_DEPTH {
            return false;
        }
        references::definition(node, reference).is_some_and(|(_, value)| is_written_out(node, value.expr, depth + 1))
    })
}

/// A `count` needs only the length before an apply, and a `for_each` needs the keys.
fn late_keys(subject: Subject<'_>, list: &Expr, keying: &Keying) -> Option<Diagnostic> {
    let mut uses = subject.node.project.instances(subject.node.folder_id());
    let is_late = |node| keys::fixed_keys(&concrete::value(node, list), keying).is_none();
    let resource = uses.find_map(|node| if is_late(node) { resource_behind(node, list, 0) } else { None })?;
    let warning = Diagnostic::new(Code::LateKeys, format!("the keys of {} come from {resource}", subject.symbol))
        .at(subject.block.location())
        .why("The engine must know keys when it plans. It fails where that resource has yet to be created or replaced.")
        .next("To have fixed keys, run `tfmigrate undo`, and then this command with --keys and names of your own.");
    Some(warning)
}

fn resource_behind(node: Node<'_>, expr: &Expr, depth: usize) -> Option<Symbol> {
    if depth >= MAX_DEPTH {
        return None;
    }
    for reference in expr.references() {
        if let Some((Referent::Symbol(Symbol::Resource(addr)), _)) = Referent::of(reference.root, reference.steps)
            && addr.mode == Mode::Managed
        {
            return Some(Symbol::Resource(addr));
        }
        let defined = references::definition(node, reference);
        if let Some(resource) = defined.and_then(|(node, value)| resource_behind(node, value.expr, depth + 1)) {
            return Some(resource);
        }
    }
    None
}

/// An `import` whose index is computed would have to compute the key.
fn check_imports(subject: Subject<'_>) -> Result<(), Stop> {
    for node in subject.node.project.instances(subject.node.folder_id()) {
        let block = subject.symbol.address().unwrap_or_default().inside(&node.instance());
        for (import, to) in node.imports() {
            let mut levels = to.enclosing().filter(|level| level.without_keys() == block);
            if levels.any(|level| matches!(level.last_key(), Some(InstanceKey::Unknown(_)))) {
                let blocker = subject
                    .blocker("is imported by a computed index")
                    .at(import.block.location())
                    .why("That index would name no instance.")
                    .next("Apply the import everywhere, delete it with `tfmigrate prune`, and run this again.");
                return Err(blocker.into());
            }
        }
    }
    Ok(())
}
