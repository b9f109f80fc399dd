//! Outputs that carry a value from a module up to the root's provider block.

use std::collections::BTreeMap;

use super::translate::ignored_text;
use crate::config::{Call, Format, Module, Variable, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::references::{self, through_locals};
use crate::model::{FolderId, Node};
use crate::rewrite::Draft;
use crate::rewrite::draft::{StepId, hcl};
use crate::rewrite::expression::{Expression, Key};
use crate::rewrite::names;
use crate::source::Location;
use crate::syntax::{self, Expr, Reference, Step};

pub(super) struct Export {
    pub folder: FolderId,
    pub name: String,
    pub value: Expression,
    pub is_sensitive: bool,
    pub is_ephemeral: bool,
}

#[derive(Default)]
pub(super) struct Exports {
    pub outputs: Vec<Export>,
    /// Each module that the block being translated reads an output of.
    pub read: Vec<crate::addr::ModulePath>,
    /// The repeated call that a setting could not be taken through, with its folder.
    pub stopped_at: Option<(FolderId, crate::addr::Name)>,
}

impl Exports {
    pub fn mark(&self) -> (usize, usize) {
        (self.outputs.len(), self.read.len())
    }

    /// Forgets what was exported for an attempt that failed.
    pub fn rewind(&mut self, (outputs, read): (usize, usize)) {
        self.outputs.truncate(outputs);
        self.read.truncate(read);
    }

    /// Exports `value`, which stands for `written`, from `node` and through each module above. Returns the root's name for it.
    pub fn export(
        &mut self,
        node: Node<'_>,
        written: Written<'_>,
        mut value: Expression,
        setting: &str,
        is_sensitive: bool,
    ) -> Result<Expression, Box<Diagnostic>> {
        if (node.project.is_ignored)(&written.file.source.path) {
            return Err(ignored_text(written.location()));
        }
        let is_ephemeral =
            through_locals(node.module(), written.expr.references()).iter().any(|it| is_ephemeral(node, it));
        self.read.push(node.path());
        // Only a `dynamic` block's collection is not sensitive, and that may not be null either.
        let absent = if is_sensitive { Expression::null() } else { Expression::tuple(Vec::new()) };
        let mut wishes = names::for_expression(&value.tree, setting);
        for (child, (parent, call)) in node.lineage().filter_map(|child| Some((child, child.caller()?))) {
            if call.repetition().is_some() && !call.is_optional() {
                return Err(self.per_instance(parent, call, written.location()));
            }
            let name = if let Some(name) = existing_output(child.module(), &value.tree, is_sensitive) {
                name.to_owned()
            } else if let Some(location) = whole_module_reference(parent, call) {
                return Err(changes_whole_module(call, location, written));
            } else {
                let name = self.free_name(child, &wishes);
                self.add(Export { folder: child.folder_id(), name, value, is_sensitive, is_ephemeral })
            };
            let mut keys = Vec::from_iter(call.repetition().map(|_| Key::index(Expression::number(0))));
            keys.push(Key::named(&name));
            value = Expression::reference("module", &call.name).followed_by(&keys);
            if call.repetition().map_or(call.block.enabled().is_some(), |count| count.text() != "1") {
                value = Expression::call("try", vec![value, absent.clone()]);
            }
            wishes = vec![name.clone(), names::joined(&[&call.name, &name])];
        }
        Ok(value)
    }

    /// The blocker for a `setting` that differs between the instances of `call`.
    pub fn per_instance(&mut self, parent: Node<'_>, call: &Call, setting: Location) -> Box<Diagnostic> {
        self.stopped_at = Some((parent.folder_id(), call.name.clone()));
        per_instance(parent, call, setting)
    }

    /// `steps` has the step that lifts out of each module.
    pub fn write(&self, draft: &mut Draft<'_>, steps: &BTreeMap<FolderId, StepId>) {
        for (export, &step) in self.outputs.iter().filter_map(|export| Some((export, steps.get(&export.folder)?))) {
            let flags = [("sensitive", export.is_sensitive), ("ephemeral", export.is_ephemeral)];
            let flags: String =
                flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| format!("{flag} = true\n")).collect();
            let value = hcl::argument(&syntax::spaced(&export.value.text), draft.project.target_of(export.folder));
            let description = "description = \"For the provider configuration in the root module.\"";
            let block = format!("output {} {{\n{description}\nvalue = {value}\n{flags}}}", syntax::quote(&export.name));
            match draft.own_file(export.folder, Format::Hcl, |entry| {
                entry.file.blocks().iter().any(|block| block.kind == "output")
            }) {
                Some(file) => draft.append(step, file, &block),
                None => draft.append_to(step, export.folder, "outputs", &block),
            }
        }
    }

    /// Returns its name, or that of an earlier export of the same value.
    fn add(&mut self, export: Export) -> String {
        let is_same = |other: &&Export| {
            other.folder == export.folder
                && other.value.text == export.value.text
                && other.is_sensitive == export.is_sensitive
        };
        if let Some(same) = self.outputs.iter().find(is_same) {
            return same.name.clone();
        }
        let name = export.name.clone();
        self.outputs.push(export);
        name
    }

    fn free_name(&self, node: Node<'_>, wishes: &[String]) -> String {
        names::first_free(wishes, |name| {
            !node.module().outputs.contains_key(name)
                && !self.outputs.iter().any(|other| other.folder == node.folder_id() && other.name == name)
        })
    }
}

/// An ordinary output cannot carry such a value.
fn is_ephemeral(node: Node<'_>, reference: &Reference<'_>) -> bool {
    let name = reference.name(0).unwrap_or_default();
    match reference.root {
        "ephemeral" => true,
        "terraform" | "tofu" => name == "applying",
        "var" => node.module().variable(name).is_some_and(Variable::is_ephemeral),
        "module" => {
            let Some((call, Some(callee))) = node.call(name) else { return false };
            let output = references::output_step(call, &reference.steps[1..]).and_then(Step::name);
            output
                .and_then(|name| callee.module().outputs.get(name))
                .is_some_and(|it| it.flag("ephemeral") == Some(true))
        }
        _ => false,
    }
}

/// An output with this very value that waits for nothing else, which could be a resource of the provider itself.
pub(super) fn existing_output<'m>(module: &'m Module, value: &Expr, may_be_sensitive: bool) -> Option<&'m str> {
    let print = |expr: &Expr| syntax::print(expr.unwrapped(), &mut |_| None);
    let wanted = print(value);
    let plain = module.outputs.iter().filter(|(_, output)| {
        let waits = output.value("depends_on").is_some() || output.blocks().next().is_some();
        output.parts().len() == 1
            && !waits
            && output.value("type").is_none()
            && (may_be_sensitive || output.flag("sensitive") != Some(true))
    });
    plain
        .into_iter()
        .find(|(_, output)| output.value("value").is_some_and(|value| print(value.expr) == wanted))
        .map(|(name, _)| name.as_str())
}

/// A place where `parent` uses all of the call's outputs as one value, which a new output would change.
fn whole_module_reference(parent: Node<'_>, call: &Call) -> Option<Location> {
    let (needle, keys) = (format!("module.{}", call.name), usize::from(call.repetition().is_some()));
    parent.module().files().filter(|file| file.mentions(&needle)).find_map(|file| {
        let document = file.document();
        let blocks =
            document.body.blocks.iter().filter(|block| !matches!(block.kind.as_str(), "moved" | "removed" | "import"));
        let mut references =
            blocks.flat_map(|block| block.references()).filter(|(argument, _)| *argument != "depends_on");
        let whole = references
            .find(|(_, reference)| reference.is("module", &call.name) && reference.name(1 + keys).is_none())?;
        Some(file.at(whole.1.expr.span))
    })
}

fn changes_whole_module(call: &Call, reference: Location, setting: Written<'_>) -> Box<Diagnostic> {
    let blocker = Diagnostic::new(Code::WholeModule, format!("module.{} needs a new output, and is used as a whole value", call.name))
        .label(reference, "this would gain a sensitive attribute")
        .label(setting.location(), "the root needs this as an output")
        .why("A new output would change that value, and could make an output or a `for_each` fail as sensitive.")
        .next(format!("Name the outputs that are needed there, as in module.{}.NAME, or export this setting yourself; then plan again.", call.name));
    Box::new(blocker)
}

/// Whether the root can give each instance of `call` a configuration of its own.
pub(super) fn can_repeat_provider(parent: Node<'_>, call: &Call) -> bool {
    // OpenTofu evaluates a provider's `for_each` before anything is planned.
    let is_late =
        |reference: &Reference<'_>| !matches!(reference.root, "var" | "local" | "path" | "terraform" | "tofu");
    let is_static =
        |collection: Written<'_>| !through_locals(parent.module(), collection.expr.references()).iter().any(is_late);
    parent.is_root() && parent.target().has_provider_for_each() && call.block.value("for_each").is_some_and(is_static)
}

fn per_instance(parent: Node<'_>, call: &Call, setting: Location) -> Box<Diagnostic> {
    let why = match parent.target().has_provider_for_each() {
        true => {
            "OpenTofu repeats a provider only in the root, over keys and settings that come from variables and locals."
        }
        false => {
            "Terraform passes the same configurations to every instance of a call. OpenTofu 1.9 and later can pass one each."
        }
    };
    let unroll = parent.project.paths.again("plan --unroll");
    let blocker = Diagnostic::new(
        Code::PerInstance,
        format!("each instance of module.{} needs provider settings of its own", call.name),
    )
    .label(setting, "this differs from one instance to the next")
    .label(call.repetition().map_or_else(|| call.block.location(), Written::location), "the instances")
    .why(why)
    .next(format!("Run {unroll} to write one call for each key."));
    Box::new(blocker)
}
