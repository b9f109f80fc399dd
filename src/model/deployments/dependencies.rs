//! The places where Terragrunt units read a root's outputs through a `dependency` block, or mock them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::location::Match;
use super::unit::TerragruntUnit;
use crate::config::TerragruntFile;
use crate::model::{Given, Node, Project};
use crate::source::{Location, Span};
use crate::syntax::{Expr, ExprKind, Step};

/// `dependency.LABEL.outputs.NAME`, or a key of that block's `mock_outputs`.
#[derive(Clone, Copy)]
pub struct OutputRead<'p> {
    pub file: &'p Arc<TerragruntFile>,
    pub label: &'p str,
    /// `None` if all the outputs are handed on, or if the mocks are computed.
    pub output: Option<&'p str>,
    /// Of the step or the key that names the output, or else of the whole expression.
    pub span: Span,
    pub is_mock: bool,
}

impl OutputRead<'_> {
    pub fn location(&self) -> Location {
        self.file.source.at(self.span)
    }
}

pub fn reads_in(unit: &TerragruntUnit) -> Vec<OutputRead<'_>> {
    let mut reads = Vec::new();
    for file in unit.files().filter(|file| file.source.text.contains("dependency")) {
        file.body.walk(&mut |expr| reads.extend(as_read(file, expr)));
        for block in file.body.blocks_of("dependency") {
            let Some(mocks) = block.body.value("mock_outputs") else { continue };
            let mock = |output, span| OutputRead { file, label: block.label(0), output, span, is_mock: true };
            match &mocks.unwrapped().kind {
                ExprKind::Object(members) => reads.extend(members.iter().map(|it| mock(it.key.as_str(), it.key.span))),
                _ => reads.push(mock(None, mocks.span)),
            }
        }
    }
    reads
}

fn as_read<'p>(file: &'p Arc<TerragruntFile>, expr: &'p Expr) -> Option<OutputRead<'p>> {
    let (label, step) = label_and_output(expr)?;
    let span = step.map_or(expr.span, |step| step.span);
    Some(OutputRead { file, label, output: step.and_then(Step::name), span, is_mock: false })
}

/// Another file's blocks are reached by a longer way, as in `local.common.dependency.db.outputs.endpoint`.
pub fn label_and_output(expr: &Expr) -> Option<(&str, Option<&Step>)> {
    let ExprKind::Traversal(base, steps) = &expr.kind else { return None };
    let rest = match &base.kind {
        ExprKind::Variable(name) if name == "dependency" => &steps[..],
        _ => &steps[steps.iter().position(|step| step.name() == Some("dependency"))? + 1..],
    };
    if rest.get(1).and_then(Step::name).is_some_and(|name| name != "outputs") {
        return None;
    }
    Some((rest.first()?.name()?, rest.get(2).filter(|step| step.name().is_some())))
}

/// The output of the root `other` that is the only value of `top`'s variable, and whether it is inside `try(..., null)`.
pub fn output_given<'p>(top: Node<'p>, variable: &str, other: Node<'_>) -> Option<(&'p str, bool)> {
    let ([unit], values) = (&top.root().units[..], top.values_of(variable)) else { return None };
    let (1, Some(Given::Value(inputs, _))) = (values.len(), values.get("")) else { return None };
    let written = &inputs.attribute(variable)?.value;
    let (read, is_guarded) = match written.as_call("try") {
        Some([read, fallback]) if fallback.kind == ExprKind::Null => (read, true),
        _ => (written, false),
    };
    let ("dependency", [label, outputs, output]) = read.as_reference()? else { return None };
    let is_that_root = outputs.name()? == "outputs" && unit.depends_on(label.name()?, other) == Match::Sure;
    is_that_root.then_some((output.name()?, is_guarded))
}

impl TerragruntUnit {
    /// Whether its dependency `label` is a unit that deploys the root `top` from these very files.
    pub fn depends_on(&self, label: &str, top: Node<'_>) -> Match {
        let has = |units: &[TerragruntUnit], dir: &Path| units.iter().any(|unit| unit.dir == dir);
        let named = self.dependencies.iter().filter(|dependency| dependency.label == label);
        let matches: Vec<Match> = named
            .map(|dependency| match &dependency.dir {
                Some(dir) if has(&top.root().units, dir) => Match::Sure,
                Some(dir) if !has(&top.root().other_units, dir) => Match::No,
                _ => Match::Possible,
            })
            .collect();
        Match::of_all(matches)
    }
}

/// The places that may stand for some outputs, found once for any number of roots.
#[derive(Default)]
pub struct DependencyReads<'p> {
    by_output: BTreeMap<String, Places<'p>>,
}

/// A file, and a span in it.
type Position<'p> = (&'p Path, Span);

#[derive(Default)]
struct Places<'p> {
    /// An included file is one text for many units.
    all: BTreeMap<Position<'p>, (OutputRead<'p>, Vec<&'p TerragruntUnit>)>,
    /// By the folder of the unit that is read, if that is known.
    by_dependency: BTreeMap<Option<PathBuf>, BTreeSet<Position<'p>>>,
}

impl<'p> DependencyReads<'p> {
    pub fn new(project: &'p Project, outputs: &BTreeSet<&str>) -> Self {
        let mut found = Self::default();
        for (root, unit) in project.units().filter(|_| !outputs.is_empty()) {
            let reads = reads_in(unit);
            for &read in &reads {
                let candidates = match read.output {
                    Some(name) => Vec::from_iter(outputs.get(name)),
                    None => outputs.iter().filter(|it| may_pick(root, unit, &reads, read, it)).collect(),
                };
                for output in candidates {
                    found.by_output.entry((*output).to_owned()).or_default().add(unit, read);
                }
            }
        }
        found
    }

    /// Each place that may stand for `output` of the root `top`. It is sure only if it is so for all of its units.
    pub fn of(&self, top: Node<'_>, output: &str) -> Vec<(OutputRead<'p>, Match)> {
        let dirs =
            Vec::from_iter(top.root().units.iter().chain(&top.root().other_units).map(|it| Some(it.dir.clone())));
        let Some(places) = self.by_output.get(output).filter(|_| !dirs.is_empty()) else { return Vec::new() };
        let mut positions = BTreeSet::<&Position<'_>>::new();
        for dir in dirs.into_iter().chain([None]) {
            positions.extend(places.by_dependency.get(&dir).into_iter().flatten());
        }
        let judge = |position| {
            let (read, units) = &places.all[position];
            let at_most = if read.output.is_some() { Match::Sure } else { Match::Possible };
            let certainty = Match::of_all(units.iter().map(|unit| unit.depends_on(read.label, top).min(at_most)));
            (certainty != Match::No).then_some((*read, certainty))
        };
        positions.into_iter().filter_map(judge).collect()
    }
}

impl<'p> Places<'p> {
    fn add(&mut self, unit: &'p TerragruntUnit, read: OutputRead<'p>) {
        let position = (read.file.source.path.as_path(), read.span);
        self.all.entry(position).or_insert((read, Vec::new())).1.push(unit);
        for dependency in unit.dependencies.iter().filter(|dependency| dependency.label == read.label) {
            self.by_dependency.entry(dependency.dir.clone()).or_default().insert(position);
        }
    }
}

/// With all the outputs at hand in `read`, a unit can pick one by name, or give it to a variable of that name.
fn may_pick(
    root: Option<Node<'_>>,
    unit: &TerragruntUnit,
    all: &[OutputRead<'_>],
    read: OutputRead<'_>,
    output: &str,
) -> bool {
    let named = all.iter().filter(|read| read.output == Some(output)).count();
    let is_mentioned = unit.files().map(|file| file.source.text.matches(output).count()).sum::<usize>() > named;
    is_mentioned || (!read.is_mock && root.is_none_or(|root| root.module().variables.contains_key(output)))
}
