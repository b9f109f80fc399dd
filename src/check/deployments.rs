//! Matches each deployment of a root with the one that it was, and compares the two with their own inputs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::diff::{Basis, Diff};
use super::findings::{self, unreadable::Soundness};
use super::state::{Deployed, has_orphans};
use super::upstream::{Upstream, Version};
use super::versions::{Versions, are_same_inputs};
use super::{Block, Review, pairing, repeated};
use crate::addr::{Address, Name};
use crate::config::Inputs;
use crate::eval::concrete::{self, Members, Operator, Value};
use crate::eval::expansion::{self, Blocks, Expansion, Object, Selection};
use crate::model::{Deployment, Given, Known, Moves, Node, RootId, relative};
use crate::syntax::{self, Expr};

/// With more names than this, the workspace stays unknown.
const MAX_WORKSPACES: usize = 64;

pub struct Pairs<'p> {
    /// Each deployment of the base, and what it is now.
    pub both: Vec<(Deployment<'p>, Deployment<'p>)>,
    /// Those that only a `.tfvars` file of the base stood for.
    pub gone: Vec<Deployment<'p>>,
}

pub fn matched<'p>(versions: &'p Versions<'p>, root: RootId) -> Pairs<'p> {
    let after = versions.after.top(root);
    let olds = versions.older(root).deployments();
    let news = after.deployments();
    let moved = versions.units.iter().filter_map(|pair| Some((&*pair.new?.1.dir, &*pair.old.1.dir)));
    let former: FxHashMap<&Path, &Path> = moved.filter(|(now, before)| now != before).collect();
    let mut by_inputs: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (position, old) in olds.iter().enumerate() {
        by_inputs.entry((old.unit.map(|unit| &*unit.dir), var_files(old))).or_default().push(position);
    }
    // The deployments of the base that have the same unit and the same files of values.
    let alike = |new: &Deployment<'p>| {
        let dir = new.unit.map(|unit| former.get(&*unit.dir).copied().unwrap_or(&unit.dir));
        by_inputs.get(&(dir, var_files(new))).cloned().unwrap_or_default()
    };
    let mut first_alike = vec![None; olds.len()];
    for new in &news {
        for old in alike(new) {
            first_alike[old].get_or_insert(new);
        }
    }
    let backend = |it: &Deployment<'p>| it.backend_config.map(|config| &config.values);
    let mut both = Vec::new();
    let mut arrived = Vec::new();
    let mut is_taken = vec![false; olds.len()];
    for new in news.iter().filter(|new| is_run(new, &news)) {
        let alike = alike(new);
        let is_its_state = |it: &&usize| backend(&olds[**it]) == backend(new) && olds[**it].workspace == new.workspace;
        match alike.iter().find(is_its_state).or(alike.first()) {
            Some(&old) => both.push((olds[old].clone(), new.clone())),
            None => arrived.push(new),
        }
        for old in alike {
            is_taken[old] = true;
        }
    }
    let is_left = |&old: &usize| !is_taken[old] && is_run(&olds[old], &olds);
    let (left, still_there): (Vec<_>, Vec<_>) =
        (0..olds.len()).filter(is_left).map(|old| (&olds[old], first_alike[old])).unzip();
    let mut gone = Vec::new();
    for (&old, same) in left.iter().zip(still_there) {
        match (with_other_files(old, &left, &arrived), same) {
            (Some(position), _) => both.push((old.clone(), arrived.remove(position).clone())),
            (None, Some(new)) => both.push((old.clone(), new.clone())),
            (None, None) if old.unit.is_none() && !old.var_files.is_empty() => match with_same_files(old, after) {
                Some(new) => both.push((old.clone(), new)),
                None => gone.push(old.clone()),
            },
            (None, None) => {}
        }
    }
    for new in arrived {
        if matches!(new.state, Known::Read(_)) {
            // Its state shows what a new deployment had.
            both.push((Deployment { top: versions.older(root), ..new.clone() }, new.clone()));
        } else if new.unit.is_none() && !new.var_files.is_empty() {
            let old = with_same_files(new, versions.older(root));
            let could_run =
                |old: &Deployment<'p>| !Deployment { var_files: Vec::new(), ..old.clone() }.lacks_a_required_variable();
            both.extend(old.filter(could_run).map(|old| (old, new.clone())));
        }
    }
    if versions.in_base(root).is_none() {
        both.retain(|(_, new)| matches!(new.state, Known::Read(_)));
    }
    Pairs { both, gone }
}

/// Which of the deployments that have `arrived` is `old`, with other files of values. `left` are those that are gone.
fn with_other_files(old: &Deployment<'_>, left: &[&Deployment<'_>], arrived: &[&Deployment<'_>]) -> Option<usize> {
    if let ([_], [new]) = (left, arrived)
        && (old.name().is_empty() || new.name().is_empty())
    {
        return Some(0);
    }
    if old.unit.is_some() || old.var_files.is_empty() {
        return None;
    }
    let has_its_state = |other: &Deployment<'_>| {
        let is_named = other.backend_config.is_some() || !other.top.root().declared.is_empty();
        is_named && other.workspace == old.workspace && other.location() == old.location()
    };
    let has_its_text = |other: &Deployment<'_>| {
        other.var_files.iter().map(|it| &it.source.text).eq(old.var_files.iter().map(|it| &it.source.text))
    };
    let has_its_name = |other: &Deployment<'_>| environment(other) == environment(old);
    let only = |is_it: &dyn Fn(&Deployment<'_>) -> bool| {
        let mut found = (0..arrived.len()).filter(|&position| is_it(arrived[position]));
        found.next().filter(|_| found.next().is_none() && left.iter().filter(|it| is_it(it)).count() == 1)
    };
    only(&has_its_state).or_else(|| arrived.iter().position(|new| has_its_text(new))).or_else(|| only(&has_its_name))
}

/// `prod` for `envs/prod.tfvars.json`.
fn environment<'p>(deployment: &Deployment<'p>) -> Option<&'p str> {
    deployment.var_files.last()?.path.file_name()?.to_str()?.split('.').next()
}

/// The deployment in the other version, `top`. A file that sets no variable there suggests none, but a pipeline passes it.
fn with_same_files<'p>(deployment: &Deployment<'p>, top: Node<'p>) -> Option<Deployment<'p>> {
    let there = |file: &&Inputs| top.root().inputs.iter().find(|it| it.path == file.path).map(|it| &**it);
    Some(Deployment {
        top,
        var_files: deployment.var_files.iter().map(there).collect::<Option<_>>()?,
        ..deployment.clone()
    })
}

fn var_files(deployment: &Deployment<'_>) -> Vec<String> {
    let dir = deployment.unit.map_or(&deployment.top.module().dir, |unit| &unit.dir);
    deployment.var_files.iter().map(|file| relative(&file.path, dir)).collect()
}

/// A root that lacks a required variable, beside `.tfvars` files, is only run with one of them.
fn is_run(deployment: &Deployment<'_>, all: &[Deployment<'_>]) -> bool {
    matches!(deployment.state, Known::Read(_))
        || !deployment.lacks_a_required_variable()
        || all.iter().all(|other| other.var_files.is_empty())
}

/// An example or a fixture has none, unless it has a backend or a state.
pub fn may_have_objects(deployment: &Deployment<'_>) -> bool {
    match deployment.state {
        Known::Read(_) => true,
        Known::None => false,
        Known::Unread | Known::Possible => deployment.unit.is_some() || !deployment.top.is_an_example(),
    }
}

/// One root, in both versions.
#[derive(Clone, Copy)]
pub struct Compared<'a, 'p> {
    pub versions: &'p Versions<'p>,
    pub root: RootId,
    /// The blocks that are left to other roots.
    pub judged: &'a BTreeSet<Block>,
    pub soundness: Soundness,
}

/// One deployment, in both versions.
struct Run<'a, 'p> {
    compared: Compared<'a, 'p>,
    old: &'a Deployment<'p>,
    new: &'a Deployment<'p>,
    moves: &'a Moves<'p>,
    /// Those that the change can affect.
    blocks: Blocks,
}

/// What one comparison has found, and what it calls for next.
#[derive(Default)]
struct Outcome<'p> {
    review: Review<'p>,
    /// The blocks that have an instance in the base, without keys.
    present: FxHashSet<Address>,
    /// The objects of the state that the inputs do not account for.
    unexplained: FxHashSet<Address>,
    workspaces: BTreeSet<Name>,
    has_used_a_default: bool,
    has_empty_block: bool,
}

impl<'p> Compared<'_, 'p> {
    pub fn review(self, pairs: &Pairs<'p>) -> Review<'p> {
        let after = self.versions.after.top(self.root);
        let is_edited = self.versions.has_other_files(self.root) || has_orphans(after);
        let reads_changed_outputs = self.versions.upstream.reaches(after);
        let mut seen = BTreeSet::new();
        let mut runs = Vec::new();
        let moves = OnceLock::new();
        for (old, new) in &pairs.both {
            let is_new = matches!(new.state, Known::Read(_)) || seen.insert((new.name(), new.workspace.clone()));
            let has_other_inputs =
                reads_changed_outputs || !are_same_inputs(old.inputs().into_iter(), new.inputs().into_iter());
            if !is_new || !may_have_objects(new) || !(is_edited || has_other_inputs) {
                continue;
            }
            // A state can differ from the base anywhere.
            let blocks = match has_other_inputs || matches!(new.state, Known::Read(_)) {
                true => Blocks::All,
                false => self.versions.affected.of(old.top, new.top).blocks,
            };
            if !blocks.is_empty() {
                runs.push(Run { compared: self, old, new, moves: moves.get_or_init(|| Moves::of(after)), blocks });
            }
        }
        runs.into_par_iter().map(|run| run.review()).reduce(Review::default, Review::with)
    }
}

impl<'p> Run<'_, 'p> {
    fn review(&self) -> Review<'p> {
        let mut outcome = self.compare(Basis::Inputs, self.new.workspace.clone(), &FxHashSet::default());
        let workspaces = std::mem::take(&mut outcome.workspaces);
        let has_guessed = !workspaces.is_empty() && workspaces.len() <= MAX_WORKSPACES;
        if has_guessed {
            outcome = Outcome::default();
            for workspace in workspaces {
                outcome.add(self.compare(Basis::Inputs, Some(workspace), &FxHashSet::default()));
            }
        }
        if matches!(self.new.state, Known::Read(_)) {
            if !outcome.unexplained.is_empty() {
                let rest = self.compare(Basis::State, self.new.workspace.clone(), &outcome.unexplained);
                outcome.add(rest);
            }
            return outcome.review;
        }
        let may_differ = outcome.has_empty_block || !outcome.review.findings.is_empty();
        if !may_differ || !outcome.has_used_a_default {
            return outcome.review;
        }
        let mut open = self.compare(Basis::NoDefaults, self.new.workspace.clone(), &outcome.present);
        if !has_guessed {
            findings::note_defaults(&mut outcome.review.findings, &open.review.findings);
        }
        open.review.findings.retain(|it| it.block.as_ref().is_some_and(|block| !outcome.present.contains(block)));
        outcome.review.with(open.review)
    }

    /// `others` is what the comparison with the inputs has left: see [`Basis`].
    fn compare(&self, basis: Basis, workspace: Option<Name>, others: &FxHashSet<Address>) -> Outcome<'p> {
        let versions = self.compared.versions;
        let expand = |deployment: &Deployment<'p>, files, version| {
            let given = expansion::Given {
                variables: variables(deployment, basis, &versions.upstream, version),
                remote_outputs: versions.upstream.remote_outputs(deployment.top, version),
                workspace: workspace.clone(),
                files,
                may_lack_folders: basis != Basis::Inputs,
            };
            Expansion::new(deployment.top, given)
        };
        let old = expand(self.old, versions.files.map(|files| files.before), Version::Base);
        let new = expand(self.new, versions.files.map(|files| files.after), Version::Change);
        let empty_diff = || Diff::new(self.compared, &old, &new, basis, self.name(workspace.as_deref()), self.moves);
        let mut diff = empty_diff();
        let mut outcome = Outcome::default();
        let mut assumed;
        if let Known::Read(state) = self.new.state {
            let mut deployed = Deployed::in_state(state, &old, self.moves);
            if basis == Basis::Inputs {
                let unexplained = deployed.extract_if(.., |it| it.is_unexplained(&old, &new, self.moves));
                outcome.unexplained = unexplained.map(|it| it.address).collect();
            } else {
                deployed.retain(|it| others.contains(&it.address));
            }
            assumed = old.objects(&diff.selection);
            diff.apply_moves(&assumed, deployed);
            pairing::pair(&mut diff);
        } else {
            assumed = self.assume_a_state(&mut diff, repeated::find(self.compared, &old, &new, &self.blocks));
            if !diff.originals.is_empty() && repeated::needs_every_call(&diff) {
                diff = empty_diff();
                assumed = self.assume_a_state(&mut diff, repeated::Repeated::default());
            }
        }
        outcome.review.findings = findings::of_deployment(&mut diff);
        let guessed = workspace.filter(|_| self.new.workspace.is_none());
        outcome.review.losses.extend(diff.losses_to_fix(guessed, others));
        outcome.has_used_a_default = old.has_used_a_default() || new.has_used_a_default();
        outcome.has_empty_block = old.has_empty_block();
        if outcome.has_used_a_default {
            outcome.present = assumed.iter().map(|object| object.address.without_keys()).collect();
        }
        if versions.has_modules_alone() && !versions.is_module_alone(self.compared.root) {
            outcome.review.deployed = super::diff::blocks_of(&assumed);
        }
        outcome.workspaces = old.workspace_names().likely(&new.workspace_names());
        outcome
    }

    /// Moves and pairs the objects that the base declares, and gives those.
    fn assume_a_state(&self, diff: &mut Diff<'_, 'p>, repeated: repeated::Repeated) -> Vec<Object<'p>> {
        diff.selection = Selection { blocks: self.blocks.clone(), left_out: repeated.left_out };
        diff.originals = repeated.originals;
        let assumed = diff.old.objects(&diff.selection);
        diff.apply_moves(&assumed, assumed.iter().cloned().map(Deployed::assumed).collect());
        pairing::pair(diff);
        assumed
    }

    /// As messages name it. That is empty for the only deployment of the current folder.
    fn name(&self, workspace: Option<&str>) -> String {
        let paths = &self.new.top.project.paths;
        let dir = self.new.unit.map_or(&self.new.top.module().dir, |unit| &unit.dir);
        let mut words = Vec::from_iter((*dir != paths.cwd).then(|| paths.show(dir)));
        let files = var_files(self.new).join(" and ");
        if !files.is_empty() {
            words.push(if words.is_empty() { files } else { format!("with {files}") });
        }
        if let Some(workspace) = workspace.filter(|it| *it != "default" || self.new.workspace.is_none()) {
            words.push(if words.is_empty() {
                format!("workspace {workspace}")
            } else {
                format!("(workspace {workspace})")
            });
        }
        words.join(" ")
    }
}

impl<'p> Outcome<'p> {
    fn add(&mut self, other: Self) {
        self.review = std::mem::take(&mut self.review).with(other.review);
        self.present.extend(other.present);
        self.has_used_a_default |= other.has_used_a_default;
        self.has_empty_block |= other.has_empty_block;
    }
}

fn variables(deployment: &Deployment<'_>, basis: Basis, upstream: &Upstream, version: Version) -> Members {
    let mut values = Members::new();
    for (name, given) in deployment.variables() {
        let value = match (given, basis) {
            (_, Basis::State) | (Given::Nothing, Basis::NoDefaults) => Value::UNKNOWN,
            (Given::Unknown(_), _) => perhaps_overridden(deployment, name),
            (Given::Nothing, _) => continue,
            (Given::Value(file, written), _) => match concrete::constant(written) {
                Value::Unknown(_) => {
                    let input = file.attribute(name).map_or(written, |attribute| &attribute.value);
                    let changed = deployment.unit.and_then(|unit| upstream.value_of(unit, input, version));
                    let read = deployment.unit.map(|unit| upstream.values_in(unit, input, version));
                    changed.unwrap_or_else(|| as_written(file, written, read.unwrap_or_default()))
                }
                value => value,
            },
        };
        values.insert(name.clone(), value);
    }
    values
}

/// What Terragrunt takes from a dependency is known only by how it is written, by its origin, and by the outputs that it
/// reads and that change.
fn as_written(file: &Inputs, written: &Expr, mut parts: Vec<Value>) -> Value {
    let text = file.source.text.get(written.span.range()).unwrap_or_default();
    parts.push(Value::string(text.split_whitespace().collect::<String>()));
    parts.push(Value::string(syntax::print(written, &mut |_| None)));
    Value::result_of("input", parts)
}

/// A file that does not show what it sets may leave the variable as an earlier one has it.
fn perhaps_overridden(deployment: &Deployment<'_>, name: &str) -> Value {
    let written = deployment.inputs().into_iter().rev().find_map(|file| file.value(name)).map(concrete::constant);
    let Some(written) = written.filter(Value::is_known) else { return Value::UNKNOWN };
    let [is_overridden, other] = ["overridden", "var"].map(|root| Value::input(format!("{root}.{name}")));
    Value::operation(Operator::Conditional, [is_overridden, other, written])
}
