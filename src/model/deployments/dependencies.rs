//! The places where Terragrunt units read a root's outputs through a `dependency` block, or mock them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::location::Match;
use super::unit::TerragruntUnit;
use crate::config::TerragruntFile;
use crate::model::{Given, Node, Project};
use crate::source::{Location, Span};
use crate::syntax::{Expr, ExprKind, Step};

/// `dependency.LABEL.outputs.NAME`, or a key of that block's `mock_outputs`.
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

/// Each place that may stand for `output` of the root `top`. An included file is one text for many units, so a place
/// is sure only if it is so for all of them.
pub fn reads_of<'p>(top: Node<'p>, output: &str) -> Vec<(OutputRead<'p>, Match)> {
    let project: &'p Project = top.project;
    let mut places: BTreeMap<(&Path, Span), (OutputRead<'p>, Vec<Match>)> = BTreeMap::new();
    if top.root().units.is_empty() && top.root().other_units.is_empty() {
        return Vec::new();
    }
    for (root, unit) in project.units() {
        let reads = reads_in(unit);
        let named = reads.iter().filter(|read| read.output == Some(output)).count();
        // With all the outputs at hand, a unit can pick this one by name, or give it to a variable of that name.
        let is_mentioned = unit.files().map(|file| file.source.text.matches(output).count()).sum::<usize>() > named;
        let is_variable = root.is_none_or(|root| root.module().variables.contains_key(output));
        for read in reads {
            let certainty = match read.output {
                Some(name) if name == output => unit.depends_on(read.label, top),
                None if is_mentioned || (is_variable && !read.is_mock) => {
                    unit.depends_on(read.label, top).min(Match::Possible)
                }
                _ => continue,
            };
            places.entry((&read.file.source.path, read.span)).or_insert((read, Vec::new())).1.push(certainty);
        }
    }
    let judged = places.into_values().map(|(read, matches)| (read, Match::of_all(matches)));
    judged.filter(|(_, certainty)| *certainty != Match::No).collect()
}
