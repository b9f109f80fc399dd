//! Between two Terragrunt units, a value crosses through a `dependency` block and `inputs`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::route::Route;
use super::values::cannot_follow;
use crate::addr::Name;
use crate::config::{InputKind, Inputs, TerragruntFile, Type};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::model::deployments::comparable;
use crate::model::{Node, Project, RootId, TerragruntUnit, relative};
use crate::rewrite::draft::hcl::{self, Style};
use crate::rewrite::inputs::Addition;
use crate::rewrite::names::first_free;
use crate::rewrite::{FileEdit, Job, Stop, expression};
use crate::source::Location;
use crate::syntax::{self, Block, ExprKind, quote};

/// Terragrunt reads a unit's dependencies before any command. These must work before the other unit has its new outputs,
/// since they are how the objects move. No plan ever sees a mock.
const MOCKED_COMMANDS: &str = r#"["init", "state", "workspace"]"#;

fn own_file(project: &Project, root: RootId) -> Result<(&TerragruntUnit, &Arc<TerragruntFile>), Stop> {
    let unit = project.top(root).root().units.first();
    let own = unit.and_then(|unit| unit.files().find(|file| file.source.path == unit.dir.join("terragrunt.hcl")));
    unit.zip(own).ok_or_else(|| {
        let blocker = Diagnostic::new(Code::Terragrunt, "a unit that would change has no terragrunt.hcl of its own")
            .maybe_at(unit.map(|unit| unit.at.clone()))
            .why("A stack generates it or a link leads to it, so other units may have that file too.")
            .next("Move the blocks by hand, and their objects with a `multi_state` migration file.");
        blocker.into()
    })
}

fn edit_own_file(
    job: &mut Job<'_>,
    root: RootId,
    edits: impl FnOnce(&TerragruntFile) -> Vec<Edit>,
) -> Result<(), Stop> {
    let project = job.project();
    let (_, file) = own_file(&project, root)?;
    let edit = FileEdit::realigned(&file.source, edits(file));
    job.edit(|draft, step| {
        draft.step_mut(step).files.push(edit);
        Ok(())
    })
}

/// Gives the destination's unit the values of the source's, with the dependencies that they read.
pub fn add_inputs(job: &mut Job<'_>, route: Route<'_>, additions: &[Addition<'_>]) -> Result<(), Stop> {
    let Some((source, destination)) = route.units().filter(|_| !additions.is_empty()) else { return Ok(()) };
    let mut lines = Vec::new();
    let mut labels = BTreeSet::new();
    for addition in additions {
        let (inputs, written) = (addition.inputs, &addition.value.value);
        let value = inputs.value(&addition.value.name).unwrap_or(written);
        comparable(inputs, &addition.value.name, Some(source))
            .ok_or_else(|| cannot_follow(inputs, &addition.value.name))?;
        let read: Vec<&str> =
            written.references().iter().filter(|it| it.root == "dependency").filter_map(|it| it.name(0)).collect();
        if inputs.kind != InputKind::Terragrunt
            || !read.is_empty()
            || expression::printed(value) == expression::printed(written)
        {
            lines.push(addition.line());
            labels.extend(read);
        } else {
            // The source's locals and functions mean something else in another unit.
            lines.push(format!("{} = {}", addition.name, expression::printed(value)));
        }
    }
    for label in labels {
        let dir_in = |unit: &TerragruntUnit| {
            unit.dependencies.iter().rfind(|it| it.label == label).and_then(|it| it.dir.clone())
        };
        let Some(dir) =
            dir_in(source).filter(|dir| dir_in(destination).is_none_or(|own| own == *dir) && *dir != destination.dir)
        else {
            let summary =
                format!("the dependency {label} of {} cannot go to {}", route.source_name(), route.destination_name());
            let blocker = Diagnostic::new(Code::Terragrunt, summary)
                .at(source.at.clone())
                .why("It names that very unit, or that unit has another dependency of this name.")
                .next("Have the block read the value directly, or rename the dependency, then run this again.");
            return Err(blocker.into());
        };
        if dir_in(destination).is_none() {
            let block = copied_dependency(source, label, &relative(&dir, &destination.dir));
            edit_own_file(job, route.destination.root_id, |file| vec![add_block(file, &block)])?;
        }
    }
    edit_own_file(job, route.destination.root_id, |file| add_to_inputs(file, &lines))
}

/// With those of its mocks and settings that are literals.
fn copied_dependency(unit: &TerragruntUnit, label: &str, path: &str) -> String {
    let mut text = format!("dependency {} {{\nconfig_path = {}\n", quote(label), quote(path));
    let found =
        unit.files().find_map(|file| Some((file, file.body.blocks_of("dependency").find(|it| it.label(0) == label)?)));
    if let Some((file, block)) =
        found.filter(|(_, block)| block.references().iter().all(|(name, _)| *name == "config_path"))
    {
        for setting in block.body.attributes.iter().filter(|setting| setting.name != "config_path") {
            text += &format!("{}\n", &file.source[setting.span()]);
        }
    }
    text + "}"
}

/// One value that a unit gets from the other.
pub struct Read {
    pub variable: Name,
    pub output: Name,
    /// A state has no output whose value is null.
    pub may_be_null: bool,
    pub kind: Option<Type>,
    pub is_sensitive: bool,
    /// The first reference to it.
    pub at: Location,
}

impl Read {
    /// Terragrunt hands an input over as text, which only the variable's type turns back into the value.
    fn variable_block(&self, writer: &str) -> Result<String, Stop> {
        let Some(kind) = &self.kind else {
            let blocker = Diagnostic::new(Code::Terragrunt, format!("the type of {} is not known", self.output))
                .at(self.at.clone())
                .why("Terragrunt passes a value from one unit to another as text, so its variable needs an exact type.")
                .next("Read it through a local that converts it, such as with tostring(), or move what reads it too.");
            return Err(blocker.into());
        };
        let description = quote(&format!("The output {} of the unit {writer}", self.output));
        let default = if self.may_be_null { "default = null\n" } else { "" };
        let mark = if self.is_sensitive { "sensitive = true\n" } else { "" };
        Ok(format!("variable \"{}\" {{\ndescription = {description}\ntype = {kind}\n{default}{mark}}}", self.variable))
    }
}

/// Has the unit of `reader` read outputs of the unit in `dir`. `wish` is the label for a new `dependency` block.
pub fn read_outputs(
    job: &mut Job<'_>,
    reader: Node<'_>,
    (dir, wish): (&Path, &str),
    reads: &[&Read],
) -> Result<(), Stop> {
    let blocks = reads.iter().map(|read| read.variable_block(wish)).collect::<Result<Vec<_>, _>>()?;
    job.edit(|draft, step| {
        draft.append_with_kind(step, reader.folder_id(), "variable", &blocks.join("\n\n"));
        Ok(())
    })?;
    let reader = reader.root_id;
    let project = job.project();
    let (unit, file) = own_file(&project, reader)?;
    let is_for_it = |block: &&Block| {
        unit.dependencies.iter().any(|it| it.label == block.label(0) && it.dir.as_deref() == Some(dir))
    };
    let existing = file.body.blocks_of("dependency").filter(is_for_it).find(|block| can_take_mocks(block));
    let is_free = |label: &str| unit.dependencies.iter().all(|it| it.label != label);
    let label = existing.map_or_else(
        || first_free(&[wish.to_owned(), format!("{wish}_outputs")], is_free),
        |it| it.label(0).to_owned(),
    );

    let mocks: Vec<String> = reads.iter().map(|read| format!("{} = \"mock\"", read.output)).collect();
    let settings = format!(
        "mock_outputs = {{\n{}\n}}\nmock_outputs_allowed_terraform_commands = {MOCKED_COMMANDS}\nmock_outputs_merge_strategy_with_state = \"shallow\"",
        mocks.join("\n")
    );
    edit_own_file(job, reader, |file| match (existing, existing.and_then(|block| block.body.value("mock_outputs"))) {
        (_, Some(ours)) => hcl::add_members(&file.source, ours.span, None, &mocks),
        (Some(block), None) => {
            hcl::add_items(&file.source, block.braces, hcl::Position::Last, &format!("\n{settings}"))
        }
        (None, None) => {
            let path = quote(&relative(dir, &unit.dir));
            vec![add_block(file, &format!("dependency {} {{\nconfig_path = {path}\n\n{settings}\n}}", quote(&label)))]
        }
    })?;
    let line = |read: &&Read| match format!("dependency.{label}.outputs.{}", read.output) {
        value if read.may_be_null => format!("{} = try({value}, null)", read.variable),
        value => format!("{} = {value}", read.variable),
    };
    edit_own_file(job, reader, |file| add_to_inputs(file, &Vec::from_iter(reads.iter().map(line))))
}

/// It has no mocks, or only those of an earlier move. Any others could stand in for a new output in a plan.
fn can_take_mocks(block: &Block) -> bool {
    let commands = block.body.value("mock_outputs_allowed_terraform_commands").map(expression::printed);
    let has_object = matches!(block.body.value("mock_outputs").map(|mocks| &mocks.kind), Some(ExprKind::Object(_)));
    block.body.attributes.len() == 1 || (commands.as_deref() == Some(MOCKED_COMMANDS) && has_object)
}

/// Above `inputs`, or else at the end.
fn add_block(file: &TerragruntFile, block: &str) -> Edit {
    let source = &file.source;
    match file.body.attribute("inputs") {
        Some(inputs) => Edit::insert(
            syntax::with_comments(source, inputs.span()).start(),
            Style::of(source).blocks(&format!("{block}\n\n")),
        ),
        None => append(file, block),
    }
}

fn append(file: &TerragruntFile, text: &str) -> Edit {
    let old = &file.source.text;
    let gap = if old.trim_start_matches('\u{feff}').trim().is_empty() {
        ""
    } else if old.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    Edit::insert(old.len(), Style::of(&file.source).blocks(&format!("{gap}{text}\n")))
}

/// They go last, where they win.
fn add_to_inputs(file: &TerragruntFile, lines: &[String]) -> Vec<Edit> {
    let Some(inputs) = file.body.value("inputs") else {
        return vec![append(file, &format!("inputs = {{\n{}\n}}", lines.join("\n")))];
    };
    if let Some(last) = Inputs::maps_in(&file.body).pop()
        && let ExprKind::Object(_) = &last.kind
    {
        return hcl::add_members(&file.source, last.span, None, lines);
    }
    let more = Style::of(&file.source).blocks(&format!(", {{\n{}\n}})", lines.join("\n")));
    vec![Edit::insert(inputs.span.start(), "merge("), Edit::insert(inputs.span.end(), more)]
}
