//! The variables and outputs through which values pass a call. One that has the value already is used again.

use std::collections::BTreeSet;

use super::crossing::Crossing;
use super::legacy;
use crate::addr::{Mode, Target};
use crate::config::{Call, Merged, Type, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Node, Referent, Symbol};
use crate::rewrite::draft::hcl;
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::Inference;
use crate::rewrite::names::Taken;
use crate::rewrite::{Shortcut, Shortcuts, Stop, expression};
use crate::syntax::Expr;

pub struct Boundary<'p, 's> {
    parent: Node<'p>,
    call: &'p Call,
    child: Node<'p>,
    shortcuts: &'s Shortcuts,
    taken: Taken,
    facts: Inference<'p>,
    variables: Vec<PassedValue>,
    outputs: Vec<PassedValue>,
    target: Target,
    blockers: Vec<Diagnostic>,
}

/// A variable with its argument, or an output.
struct PassedValue {
    symbol: Symbol,
    value: String,
    /// What the value reads, if it is one reference.
    reads: Option<Symbol>,
    /// The lines of its block, unless it is there already.
    new: Option<Vec<String>>,
}

impl<'p, 's> Boundary<'p, 's> {
    /// `gone` are the variables and outputs that the move does away with.
    pub fn new(
        parent: Node<'p>,
        call: &'p Call,
        child: Node<'p>,
        gone: &BTreeSet<Symbol>,
        shortcuts: &'s Shortcuts,
    ) -> Self {
        let module = child.module();
        let existing = |symbol: Symbol, written: Written<'_>| {
            let (reference, all) = unguarded(written.expr.unwrapped());
            let (root, steps) = reference.as_reference()?;
            let reads = match Referent::of(root, steps)?.0 {
                Referent::Symbol(symbol) => Some(symbol),
                _ => None,
            };
            let value = expression::printed(reference).replace(".*", "[*]").replacen("[*]", all, 1);
            (!gone.contains(&symbol)).then_some(PassedValue { symbol, value, reads, new: None })
        };
        let variables =
            module.variables.keys().filter_map(|it| existing(Symbol::Variable(it.clone()), call.input(it)?));
        let outputs = module.outputs.keys().filter_map(|it| existing(Symbol::Output(it.clone()), module.output(it)?));
        Self {
            parent,
            call,
            child,
            shortcuts,
            taken: Taken::of(module),
            facts: Inference::new(parent),
            variables: variables.collect(),
            outputs: outputs.collect(),
            target: parent.project.target_of(parent.folder_id()),
            blockers: Vec::new(),
        }
    }

    /// Makes a value of the caller known in the module, and returns the reference to it there.
    pub fn pass_in(&mut self, crossing: &Crossing) -> String {
        if crossing.is_dependency && !self.target.has_expressions() {
            self.refuse(crossing, "There `depends_on` cannot name a variable.");
        }
        if let Some(known) = self.reusable(&self.variables, crossing) {
            return known.to_string();
        }
        let lines =
            if self.target.has_expressions() { self.variable_lines(crossing) } else { self.legacy_lines(crossing) };
        self.add_variable(&crossing.names, crossing.text(), Some(crossing.symbol.clone()), lines)
    }

    /// `path.module` of the caller.
    pub fn pass_path(&mut self) -> String {
        let value = "path.module".to_owned();
        match self.variables.iter().find(|passed| passed.value == value) {
            Some(known) => known.symbol.to_string(),
            None => {
                let lines = Vec::from_iter(self.target.has_expressions().then(|| "type = string".to_owned()));
                self.add_variable(&["base_path".to_owned()], value, None, lines)
            }
        }
    }

    /// A value that differs between the instances of the call.
    pub fn pass_value(&mut self, names: &[String], value: &Expr) -> String {
        let text = expression::printed(value);
        let will_do = |it: &&PassedValue| {
            it.value == text && (it.new.is_some() || self.shortcuts.allow(Shortcut::Reuse(it.symbol.clone())))
        };
        if let Some(known) = self.variables.iter().find(will_do) {
            return known.symbol.to_string();
        }
        let kind = self.facts.of(value).kind;
        let lines = Vec::from_iter(kind.is_primitive().then(|| format!("type = {}", kind.keyword())));
        self.add_variable(names, text, None, lines)
    }

    fn add_variable(&mut self, names: &[String], value: String, reads: Option<Symbol>, lines: Vec<String>) -> String {
        let symbol = self.taken.claim(&Symbol::Variable("".into()), names);
        self.variables.push(PassedValue { symbol: symbol.clone(), value, reads, new: Some(lines) });
        symbol.to_string()
    }

    /// Makes a value of the module known to the caller, and returns the reference to it there.
    pub fn hand_out(&mut self, crossing: &Crossing) -> String {
        if crossing.is_dependency && !self.target.has_expressions() {
            return format!("module.{}", self.call.name);
        }
        format!("module.{}.{}", self.call.name, self.output_for(crossing).name())
    }

    pub fn gives_out(&self, crossing: &Crossing) -> bool {
        self.reusable(&self.outputs, crossing).is_some()
    }

    pub fn output_for(&mut self, crossing: &Crossing) -> Symbol {
        if let Some(known) = self.reusable(&self.outputs, crossing) {
            return known;
        }
        let symbol = self.taken.claim(&Symbol::Output("".into()), &crossing.names);
        let value = if crossing.is_optional { format!("try({}, null)", crossing.text()) } else { crossing.text() };
        let mut lines = vec![format!("value = {}", self.argument(&value))];
        lines.extend(marks(crossing, self.child));
        let reads = Some(crossing.symbol.clone());
        self.outputs.push(PassedValue { symbol: symbol.clone(), value: crossing.text(), reads, new: Some(lines) });
        symbol
    }

    fn argument(&self, reference: &str) -> String {
        if self.target.has_expressions() {
            return reference.to_owned();
        }
        hcl::argument(&legacy::respelled(reference), self.target)
    }

    fn reusable(&self, values: &[PassedValue], crossing: &Crossing) -> Option<Symbol> {
        let value = crossing.text();
        let will_do = |passed: &&PassedValue| {
            let fits =
                passed.value == value || (crossing.is_only_order && passed.reads.as_ref() == Some(&crossing.symbol));
            // One that is there can convert or mark its value.
            fits && (passed.new.is_some() || self.shortcuts.allow(Shortcut::Reuse(passed.symbol.clone())))
        };
        values.iter().find(will_do).map(|passed| passed.symbol.clone())
    }

    fn variable_lines(&self, crossing: &Crossing) -> Vec<String> {
        let mut lines = Vec::new();
        let is_typed = || self.shortcuts.allow(Shortcut::DeclareType(crossing.text()));
        if let Some(original) = passed_on(crossing, self.parent) {
            lines.extend(original.value("description").map(|it| format!("description = {}", expression::as_hcl(it))));
            if let Some(kind) = original.value("type")
                && self.can_convert_again(&Type::read(kind.expr))
                && is_typed()
            {
                lines.push(format!("type = {}", expression::type_as_hcl(kind)));
            }
        } else {
            lines.extend(self.simple_type(crossing).map(|kind| format!("type = {kind}")));
        }
        lines.extend(marks(crossing, self.parent));
        if matches!(crossing.symbol, Symbol::Local(_)) && self.facts.of(&crossing.expression().tree).is_ephemeral {
            lines.push("ephemeral = true".to_owned());
        }
        lines
    }

    /// Before 1.9, a variable with `optional()` gives the wrong type to an argument that is not known yet. Another
    /// variable with a type then refuses that. The variables of a root are always known.
    fn can_convert_again(&self, kind: &Type) -> bool {
        self.parent.is_root() || self.parent.target() >= Target::terraform(1, 9) || kind.without_optionals() == *kind
    }

    fn legacy_lines(&mut self, crossing: &Crossing) -> Vec<String> {
        let description = passed_on(crossing, self.parent).and_then(|original| original.value("description"));
        let mut lines = Vec::from_iter(description.map(|it| format!("description = {}", expression::as_hcl(it))));
        match legacy::type_of(self.parent, &crossing.expression().tree) {
            // That is the default there, and engines from 0.15 on refuse a quoted type.
            Some("string") => {}
            Some(kind) => lines.push(format!("type = \"{kind}\"")),
            None => self.refuse(crossing, "There a variable must have its argument's type, and no file shows that."),
        }
        lines
    }

    fn refuse(&mut self, crossing: &Crossing, why: &str) {
        let summary = format!("{} cannot be passed into a module on {}", crossing.text(), self.target);
        if self.blockers.iter().all(|blocker| blocker.summary != summary) {
            let blocker = Diagnostic::new(Code::CannotMove, summary)
                .maybe_at(crossing.symbol.location_in(self.parent.module()))
                .why(why)
                .next("Keep it on the same side as the blocks that name it, or upgrade the engine first.");
            self.blockers.push(blocker);
        }
    }

    /// The type that the value surely has, if that is short to write. Declaring it converts nothing.
    fn simple_type(&self, crossing: &Crossing) -> Option<String> {
        let kind = self.facts.of(&crossing.expression().tree).kind;
        match kind.element() {
            Some(element) if element.is_primitive() => Some(kind.to_string()),
            _ if kind.is_primitive() => Some(kind.keyword().to_owned()),
            // A splat of instances is a tuple, which only some readers cannot tell from a list.
            _ => {
                let element = self.facts.of(&crossing.of_one_instance()?.tree).kind;
                let is_allowed = element.is_primitive() && self.shortcuts.allow(Shortcut::DeclareType(crossing.text()));
                is_allowed.then(|| format!("list({})", element.keyword()))
            }
        }
    }

    pub fn write(mut self, draft: &mut Draft<'p>, step: StepId) -> Result<(), Stop> {
        Stop::if_any(std::mem::take(&mut self.blockers))?;
        for (keyword, values) in [("variable", &self.variables), ("output", &self.outputs)] {
            let blocks: Vec<String> = values.iter().filter_map(|passed| passed.block(keyword)).collect();
            if !blocks.is_empty() {
                draft.append_with_kind(step, self.child.folder_id(), keyword, &blocks.join("\n\n"));
            }
        }
        let new = self.variables.iter().filter(|passed| passed.new.is_some());
        let arguments: Vec<_> = new.map(|it| (it.symbol.name().to_owned(), self.argument(&it.value))).collect();
        draft.add_arguments(step, self.call, &arguments);
        Ok(())
    }

    /// What the outputs that the module would gain give out.
    pub fn new_outputs(&self) -> impl Iterator<Item = &str> {
        self.outputs.iter().filter(|passed| passed.new.is_some()).map(|passed| passed.value.as_str())
    }
}

impl PassedValue {
    fn block(&self, keyword: &str) -> Option<String> {
        let header = format!("{keyword} \"{}\"", self.symbol.name());
        Some(match &self.new.as_ref()?[..] {
            [] => format!("{header} {{}}"),
            lines => format!("{header} {{\n{}\n}}", lines.join("\n")),
        })
    }
}

/// The reference in `try(a.b[0].id, null)` or `one(a.b[*].id)`, and what a splat in it stands for.
fn unguarded(value: &Expr) -> (&Expr, &'static str) {
    match (value.as_call("try"), value.as_call("one")) {
        (Some([reference, _]), _) => (reference, "[*]"),
        (_, Some([reference])) => (reference, "[0]"),
        _ => (value, "[*]"),
    }
}

/// The variable of `owner` that `crossing` hands on whole.
fn passed_on<'p>(crossing: &Crossing, owner: Node<'p>) -> Option<&'p Merged> {
    let Symbol::Variable(name) = &crossing.symbol else { return None };
    owner.module().variables.get(name)
}

fn marks(crossing: &Crossing, owner: Node<'_>) -> Vec<String> {
    let has = |mark: &&str| passed_on(crossing, owner).is_some_and(|variable| variable.flag(mark) == Some(true));
    let mut marks: Vec<&str> = ["sensitive", "ephemeral", "const"].into_iter().filter(has).collect();
    if matches!(&crossing.symbol, Symbol::Resource(addr) if addr.mode == Mode::Ephemeral) {
        marks.push("ephemeral");
    }
    marks.into_iter().map(|mark| format!("{mark} = true")).collect()
}
