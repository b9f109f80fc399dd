//! `terraform_remote_state`, whose forms before 0.12 mean what the later ones do.

use super::reader::Reader;
use super::term::{Term, TermId, Terms};
use super::{Evaluated, Evaluator, Scope};
use crate::addr::{Name, ResourceAddr, Target};
use crate::config::{Repetition, Type};
use crate::eval::readers::{self, Reading};
use crate::model::Node;
use crate::syntax::{Step, StepKind};

const OLD_NAMES: &str = "{under old names}";

impl Terms {
    /// If `key` selects one of the outputs of a root that renames some: those outputs, and its name in the newer version.
    pub(super) fn under_new_name(&self, base: TermId, key: TermId) -> Option<[TermId; 2]> {
        let &[outputs, new_names] = self.operands(base, OLD_NAMES)? else { return None };
        self.as_text(key).map(|_| [outputs, self.member(new_names, key).unwrap_or(key)])
    }
}

impl Evaluator<'_> {
    /// `steps` of the data source, whose value is `whole`.
    pub(super) fn remote_state<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        addr: &ResourceAddr,
        mut whole: TermId,
        steps: &'e [Step],
    ) -> Evaluated {
        if let Some(value) = self.other_output(scope, addr, steps)? {
            return Ok(value);
        }
        let node = scope.place.node;
        let repetition = node.module().repetition_of(addr).unwrap_or(Repetition::Once);
        let position = readers::attribute_position(repetition, steps);
        let Some(name) = steps.get(position).and_then(Step::name) else { return self.steps(scope, whole, steps) };
        let was_on_0_11 = self.past_of(node).is_some_and(|past| past.is_upgraded) && node.root().is_leaving_0_11();
        let engine = if was_on_0_11 { Target::OLDEST } else { node.target() };
        let outputs = match readers::reading(node, addr, name, engine) {
            Reading::Attribute => {
                return match self.with_new_output_name(node, addr, steps, position) {
                    Some(steps) => self.steps(&scope.clone(), whole, &steps),
                    None if name == "outputs" && steps.len() == position + 1 => {
                        let outputs = self.steps(scope, whole, steps)?;
                        Ok(self.under_old_names(node, addr, outputs))
                    }
                    None => self.steps(scope, whole, steps),
                };
            }
            Reading::Output => "outputs",
            Reading::Either => "an output or the attribute",
        };
        if position == 0 && repetition == Repetition::Count {
            let first = self.terms.number(0);
            whole = self.terms.select(whole, first);
        }
        let mut steps = steps.to_vec();
        steps.insert(position, Step { span: steps[position].span, kind: StepKind::Attribute(outputs.into()) });
        self.steps(&scope.clone(), whole, &steps)
    }

    /// In the older version, `steps` as they read once the other root's output is renamed. `outputs` is at `position`.
    fn with_new_output_name(
        &self,
        node: Node<'_>,
        addr: &ResourceAddr,
        steps: &[Step],
        position: usize,
    ) -> Option<Vec<Step>> {
        let name = steps.get(position + 1).filter(|_| steps[position].name() == Some("outputs"))?.name()?;
        let old = Name::from(name);
        let renames = self.past_of(node).map(|past| past.outputs).filter(|it| it.new_names(&old).next().is_some())?;
        let mut names = readers::surely_read(node, addr).map(|top| renames.new_name(top.folder_id(), &old));
        let new = names.find(|new| **new != old)?;
        let mut steps = steps.to_vec();
        steps[position + 1].kind = StepKind::Attribute(new.clone());
        Some(steps)
    }

    /// In the older version, all the `outputs` of a root that renames some. As a whole, they equal nothing in the newer.
    fn under_old_names(&mut self, node: Node<'_>, addr: &ResourceAddr, outputs: TermId) -> TermId {
        let Some(renames) = self.past_of(node).map(|past| past.outputs).filter(|it| !it.is_empty()) else {
            return outputs;
        };
        let renamed = readers::surely_read(node, addr).flat_map(|top| renames.in_folder(top.folder_id()));
        let new_names: Vec<_> = renamed.map(|(old, new)| (old.clone(), self.terms.text(new))).collect();
        if new_names.is_empty() {
            return outputs;
        }
        let new_names = self.terms.object(new_names);
        self.terms.apply(OLD_NAMES, vec![outputs, new_names])
    }

    /// The data source's arguments as 0.12 has them. Before, a map could be a block or a list of one.
    pub(super) fn modern_remote_state(&mut self, arguments: &mut [(Name, TermId)]) {
        let is_upgraded = self.past.as_ref().is_some_and(|past| past.is_upgraded);
        let has_workspace = arguments.iter().any(|(name, _)| name == "workspace");
        for (name, value) in arguments {
            if name == "environment" && !has_workspace {
                *name = "workspace".into();
            }
            *value = self.without_lists_of_one(*value);
            // The backend converts its settings, and 0.11 had only strings in either.
            if name == "config" || (name == "defaults" && is_upgraded) {
                *value = self.terms.as_read(*value, &Reader::Of(Type::Map(Box::new(Type::String))));
            }
        }
    }

    fn without_lists_of_one(&mut self, value: TermId) -> TermId {
        let map = match &self.terms[value] {
            Term::Tuple(items) if items.len() == 1 && self.terms.as_text(items[0]).is_none() => items[0],
            _ => value,
        };
        let Term::Object(members) = self.terms[map].clone() else { return map };
        let members: Vec<_> =
            members.into_iter().map(|(name, member)| (name, self.without_lists_of_one(member))).collect();
        self.terms.object(members)
    }
}
