//! The references that read an attribute of a resource, and their edits.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::indirect::Flows;
use super::mocks::Mocks;
use super::rule::{Obstacle, Subject};
use crate::config::{ConfigFile, Merged, Repetition};
use crate::edit::Edit;
use crate::eval::upgrade::changed_read;
use crate::model::references::{self, selecting_position};
use crate::model::{FolderId, Node, Role, Symbol, Use};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::respell;
use crate::source::Location;
use crate::syntax::{Expr, Step};

/// A reference that names an attribute, such as `aws_vpc.main[0].id` or `self.id`.
pub struct Read<'p> {
    pub file: &'p Arc<ConfigFile>,
    pub expr: &'p Expr,
    /// From the attribute on.
    pub steps: &'p [Step],
    /// It gives one value of one object.
    pub is_plain_value: bool,
    pub is_value: bool,
}

impl<'p> Read<'p> {
    pub fn of(found: &Use<'p>, block: &Merged) -> Option<Self> {
        let position = selecting_position(Repetition::of(block), found.rest)?;
        let is_value = found.role == Role::Value;
        let splat = found.rest[..position].iter().find(|step| step.is_splat());
        let steps = &found.rest[position..];
        // After the older `.*`, an index selects from the result.
        let steps = &steps[..splat.map_or(steps.len(), |splat| splat.reach(steps))];
        steps.first().map(|_| Self {
            file: found.file,
            expr: found.expr,
            steps,
            is_plain_value: is_value && splat.is_none(),
            is_value,
        })
    }

    /// The attribute's name, if nothing is selected from it.
    fn whole_attribute(&self) -> Option<&'p str> {
        let [only] = self.steps else { return None };
        only.name()
    }

    /// In the block's own provisioners and conditions.
    pub fn of_self(block: &'p Merged) -> Vec<Self> {
        let mut found = Vec::new();
        for part in block.parts().iter().filter(|part| part.text().contains("self")) {
            for (_, it) in part.references().into_iter().filter(|(_, it)| it.root == "self" && !it.steps.is_empty()) {
                found.push(Self {
                    file: &part.file,
                    expr: it.expr,
                    steps: it.steps,
                    is_plain_value: true,
                    is_value: true,
                });
            }
        }
        found
    }
}

/// The uses of some blocks of one module, in its files and its tests.
pub struct Reads<'p> {
    node: Node<'p>,
    uses: BTreeMap<Symbol, Vec<Use<'p>>>,
    flows: RefCell<Flows<'p>>,
    mocks: Mocks<'p>,
}

impl<'p> Reads<'p> {
    pub fn of(node: Node<'p>, subjects: &[Subject]) -> Self {
        let mut uses: BTreeMap<_, _> = subjects.iter().map(|it| (it.symbol.clone(), Vec::new())).collect();
        let mut kinds: Vec<&str> = subjects.iter().filter_map(|it| resource_kind(&it.symbol)).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let files = node.folder().all_files().filter(|file| kinds.iter().any(|kind| file.mentions(kind)));
        for found in files.flat_map(references::in_file).chain(references::in_tests(node.project, node.folder_id())) {
            if let Some(of_symbol) = uses.get_mut(&found.symbol) {
                of_symbol.push(found);
            }
        }
        Self { node, uses, flows: RefCell::default(), mocks: Mocks::around(node) }
    }

    pub fn uses_of(&self, subject: &Subject) -> &[Use<'p>] {
        self.uses.get(&subject.symbol).map_or(&[], Vec::as_slice)
    }

    fn all(&self, subject: &Subject) -> Vec<Read<'p>> {
        let Some(block) = subject.block_in(self.node) else { return Vec::new() };
        self.uses_of(subject).iter().filter_map(|found| Read::of(found, block)).chain(Read::of_self(block)).collect()
    }

    pub fn places(&self, subject: &Subject) -> Vec<Location> {
        let changed = self.all(subject).into_iter().filter(|read| changed_read(subject.change, read.steps).is_some());
        changed.map(|read| read.file.at(read.expr.span)).collect()
    }

    pub fn obstacle(&self, subject: &Subject) -> Option<Obstacle> {
        let node = self.node;
        if let Some(at) = self.mocks.outdated_by(subject) {
            return Some((at, "this test gives it values by their old names".into()));
        }
        for read in self.all(subject) {
            let at = read.file.at(read.expr.span);
            match changed_read(subject.change, read.steps) {
                Some(changed) if changed.name.is_none() => {
                    return Some((at, "nothing takes the place of this read".into()));
                }
                Some(changed) if changed.convert.is_some() && read.is_value && !read.is_plain_value => {
                    return Some((at, "this reads all its instances at once".into()));
                }
                _ => {}
            }
        }
        // The old attributes go with the old type, so none of their reads may be missed.
        subject.change.becomes.as_ref()?;
        let Symbol::Resource(addr) = &subject.symbol else { return None };
        let old_type = node.known_type(addr).provider().in_any_version().known_type(addr.mode, &addr.kind);
        let (carriers, mut flows) = (Flows::whole(node, self.uses_of(subject)), self.flows.borrow_mut());
        if let Some(at) = flows.taken_whole(node, &carriers, old_type).into_iter().next() {
            return Some((at, "this may take all its attributes, and the new type has others".into()));
        }
        let names = subject.change.renamed_attributes().map(|(from, _)| from.to_owned()).collect();
        let at = flows.reads(node, &carriers, &names).into_iter().next()?;
        Some((at, "this may read it through another value".into()))
    }
}

/// The attributes that were a list of one object, and whose reads as a whole all come from a rule's dropping `[0]`.
/// Any other read of the whole still expects the list.
#[derive(Default)]
pub struct Rewritten(BTreeSet<(FolderId, Symbol, &'static str)>);

impl Rewritten {
    /// Before the edits are made.
    pub fn record(&mut self, reads: &Reads<'_>, subject: &Subject) {
        for attribute in subject.change.attributes.iter().filter(|it| it.single) {
            if !reads.all(subject).iter().any(|read| read.whole_attribute() == Some(&attribute.from)) {
                let name = attribute.to.as_ref().unwrap_or(&attribute.from);
                self.0.insert((reads.node.folder_id(), subject.symbol.clone(), name));
            }
        }
    }

    pub fn has(&self, folder: FolderId, symbol: &Symbol, read: &Read<'_>) -> bool {
        read.whole_attribute().is_some_and(|name| self.0.contains(&(folder, symbol.clone(), name)))
    }
}

fn resource_kind(symbol: &Symbol) -> Option<&str> {
    match symbol {
        Symbol::Resource(addr) => Some(&addr.kind),
        _ => None,
    }
}

pub fn edit(draft: &mut Draft<'_>, step: StepId, node: Node<'_>, subjects: &[Subject]) {
    if subjects.iter().all(|subject| subject.change.renamed_attributes().next().is_none()) {
        return;
    }
    let reads = Reads::of(node, subjects);
    for subject in subjects {
        for read in reads.all(subject) {
            let Some(changed) = changed_read(subject.change, read.steps) else { continue };
            let attribute = &read.steps[changed.position];
            let mut edits = Vec::new();
            if let Some((old, new)) = attribute.name().zip(changed.name) {
                edits.push(respell(&read.file.source, attribute.span, old, new));
            }
            if changed.drops_index {
                edits.push(Edit::delete(read.steps[changed.position + 1].span));
            }
            if let Some(function) = changed.convert.filter(|_| read.is_value) {
                let span = read.expr.span;
                let inner = crate::edit::splice(&read.file.source.text, span, &edits).unwrap_or_default();
                edits = vec![Edit::replace(span, format!("{function}({inner})"))];
            }
            draft.edit(step, read.file, edits);
        }
    }
}
