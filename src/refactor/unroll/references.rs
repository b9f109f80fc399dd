//! Makes everything that named the repeated call name the new ones, with the same value.

use super::{Unrolling, cannot_unroll};
use crate::addr::InstanceKey as Key;
use crate::addr::Name;
use crate::config::{Module, Written};
use crate::diagnostic::Diagnostic;
use crate::edit::Edit;
use crate::model::references::through_locals;
use crate::rewrite::Draft;
use crate::rewrite::draft::StepId;
use crate::rewrite::expression::{self, Expression, quoted_for, substitute};
use crate::syntax::{self, ExprKind, Reference, Step};

type Refused = Box<Diagnostic>;

impl<'p> Unrolling<'p> {
    pub(super) fn redirect(&self, draft: &mut Draft<'p>, step: StepId) -> Result<(), Refused> {
        let whole = self.whole();
        let mut rule = |reference: Reference<'_>| {
            if !reference.is("module", &self.call.name) {
                return None;
            }
            match self.instance(reference.steps.get(1)) {
                Some(name) if reference.steps.len() > 2 => Some((Expression::reference("module", name), 2)),
                Some(name) => Some((self.outputs(name), 2)),
                None => Some((whole.clone(), 1)),
            }
        };
        for file in self.node.module().files().filter(|file| file.mentions(&self.call.name)) {
            let (document, mut edits) = (file.document(), Vec::new());
            for block in &document.body.blocks {
                let mut arguments = Vec::new();
                block.arguments(&mut Vec::new(), &mut |name, expr, bound| arguments.push((name, expr, bound.to_vec())));
                for (name, expr, bound) in arguments {
                    let value = Written { file, expr };
                    match (block.kind.as_str(), name) {
                        ("moved" | "removed" | "import", "from" | "to") => {
                            edits.extend(self.address(&block.kind, value)?)
                        }
                        (kind, "depends_on") if kind != "locals" => edits.extend(self.dependencies(value)),
                        _ => edits.extend(substitute::edits(value, &bound, &mut rule)),
                    }
                }
            }
            if let Some(edit) = edits.first().filter(|_| draft.project.is_shared(&file.source, self.node.folder_id())) {
                let blocker = cannot_unroll(self.call, "a linked file refers to it")
                    .at(file.at(edit.span))
                    .why("The other folders that have this file would not have the new calls.");
                return Err(Box::new(blocker.next("Give this folder a copy of the file, then plan again.")));
            }
            if !edits.is_empty() {
                draft.edit(step, file, edits);
            }
        }
        Ok(())
    }

    /// The new call that a literal key selects.
    fn instance(&self, step: Option<&Step>) -> Option<&Name> {
        let is_selected = |key: &Key| match (key, step) {
            (Key::Name(name), Some(step)) => step.name() == Some(name),
            (Key::Index(_) | Key::Unknown(_), Some(step)) => {
                step.key().is_some_and(|it| it.kind == ExprKind::Number(key.literal().into()))
            }
            (_, None) => false,
        };
        self.names.iter().find(|(key, _)| is_selected(key)).map(|(_, name)| name)
    }

    /// The value of the repeated call: a tuple under `count`, and an object under `for_each`.
    fn whole(&self) -> Expression {
        if self.call.block.value("for_each").is_none() {
            return Expression::tuple(self.names.iter().map(|(_, name)| self.outputs(name)).collect());
        }
        let members = self.names.iter().filter_map(|(key, name)| Some((key.as_name()?, self.outputs(name))));
        Expression::short_object(members.collect())
    }

    /// The value of one instance. Where the lift will add outputs, it lists today's, so that it stays the same.
    fn outputs(&self, name: &str) -> Expression {
        let (project, child) = (self.node.project, self.node.call(&self.call.name).and_then(|(_, child)| child));
        let will_export = |child: &crate::model::Node<'_>| {
            project.below([child.folder_id()]).into_iter().any(|folder| reads_objects(&project.folder(folder).module))
        };
        let call = Expression::reference("module", name);
        let Some(child) = child.filter(will_export) else { return call };
        let member = |output: &'p Name| (output.as_str(), call.clone().select(&expression::Key::named(output)));
        Expression::short_object(child.module().outputs.keys().map(member).collect())
    }

    /// To depend on one instance is to depend on the whole call.
    fn dependencies(&self, list: Written<'_>) -> Vec<Edit> {
        let entry = |(_, name): &(Key, Name)| quoted_for(list.file.format, &format!("module.{name}"));
        let all: Vec<String> = self.names.iter().map(entry).collect();
        let names_it = |item: &syntax::Expr| item.references().iter().any(|it| it.is("module", &self.call.name));
        let items = list.expr.children().into_iter().map(|(item, _)| item);
        let items = items.filter(|item| names_it(&item.unquoted()));
        items.map(|item| Edit::replace(item.span, all.join(", "))).collect()
    }

    /// A `moved` block that ends at the call or at an instance stays: the new ones go on from there.
    fn address(&self, kind: &str, value: Written<'_>) -> Result<Option<Edit>, Refused> {
        let references = value.expr.references();
        let Some(reference) = references.first().filter(|it| it.is("module", &self.call.name)) else { return Ok(None) };
        let has_key = reference.steps.get(1).is_some_and(|step| step.key().is_some());
        if kind == "moved" && reference.steps.len() <= 1 + usize::from(has_key) {
            return Ok(None);
        }
        let Some(name) = self.instance(reference.steps.get(1)).filter(|_| has_key) else {
            let blocker = cannot_unroll(self.call, &format!("this {kind} block names no single one of them"))
                .at(value.location())
                .why("The block would have to be repeated for the new calls.");
            return Err(Box::new(
                blocker.next("Apply the block and delete it, or give it a literal key; then plan again."),
            ));
        };
        let rest: Vec<_> = reference.steps[2..].iter().map(expression::Key::of_step).collect();
        let address = Expression::reference("module", name).followed_by(&rest);
        Ok(Some(Edit::replace(value.expr.span, quoted_for(value.file.format, &address.text))))
    }
}

/// Whether a provider block reads more than variables, by itself or through locals.
fn reads_objects(module: &Module) -> bool {
    let blocks = module.providers.iter().flat_map(|provider| provider.block.parts());
    let read = through_locals(module, blocks.flat_map(|block| block.references()).map(|(_, it)| it).collect());
    read.iter().any(|reference| !matches!(reference.root, "var" | "local" | "path" | "terraform" | "tofu"))
}
