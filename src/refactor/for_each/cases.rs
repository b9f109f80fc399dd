//! Turns the keys that were found into moves, and into the cases that the proof goes through: one for each state,
//! with each guard on and off.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Subject;
use super::counted::Measures;
use super::keying::{Keying, at};
use super::keys::{Reading, Source};
use crate::addr::{InstanceKey, Name, Relocation};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Node, RootId};
use crate::proof::{Assumption, Case};
use crate::rewrite::expression::{Expression, printed};
use crate::rewrite::{Job, Stop, moves};
use crate::state::State;
use crate::syntax::Expr;

/// Each different guard doubles the number of cases.
const MAX_GUARDS: usize = 12;

/// Something that holds in one root: in one of its states, or in all.
struct Scoped<T> {
    root: RootId,
    state: Option<Arc<State>>,
    value: T,
}

#[derive(Default)]
pub struct Cases {
    assumptions: Vec<Scoped<Assumption>>,
    /// The moves that no one `moved` block makes.
    moves: Vec<Scoped<(FolderId, Relocation)>>,
    /// Each is assumed true in one case, and false in another.
    guards: Vec<Scoped<Assumption>>,
}

impl Cases {
    pub fn add(
        &mut self,
        job: &mut Job<'_>,
        subject: Subject<'_>,
        measures: &Measures<'_>,
        readings: &[Reading<'_>],
    ) -> Result<(), Stop> {
        for reading in readings {
            self.assume(reading, measures);
        }
        for node in subject.node.project.instances(subject.node.folder_id()) {
            self.assume_for_the_rest(node, measures, readings);
        }
        job.messages.extend(unseen(subject, measures.keying, readings));
        let relocation = |index, key: &str| subject.relocation(Some(InstanceKey::Index(index)), subject.symbol, key);
        let conflict = match agreed(readings) {
            Ok(keys) => {
                job.moves
                    .extend((0..).zip(keys).map(|(index, key)| (subject.node.folder_id(), relocation(index, key))));
                return Ok(());
            }
            Err(conflict) => conflict,
        };
        let holds_objects = subject.symbol.address().is_some_and(|block| moves::holds_objects(&block));
        if !job.in_state && holds_objects && subject.node.target().has_moved_blocks() {
            let blocker = subject
                .blocker(&format!("has other keys in each workspace or caller: {conflict}"))
                .why("A moved block has literal keys, so none is right for all of them.")
                .next("Add --in-state, to write each state's own moves into it.");
            return Err(blocker.into());
        }
        for reading in readings {
            self.add_moves(reading, &relocation);
        }
        Ok(())
    }

    /// As the root sees them, since other uses of the module have other keys.
    fn add_moves(&mut self, reading: &Reading<'_>, relocation: &dyn Fn(u64, &str) -> Relocation) {
        let module = match &reading.source {
            Source::State(_, instance) => instance.clone(),
            Source::Files | Source::Inputs | Source::User => reading.node.instance(),
        };
        for (index, key) in (0..).zip(&reading.keys) {
            let Relocation { from, to } = relocation(index, key);
            let absolute = Relocation { from: from.inside(&module), to: to.inside(&module) };
            self.moves.push(scoped(reading, (reading.node.top().folder_id(), absolute)));
        }
    }

    fn assume(&mut self, reading: &Reading<'_>, measures: &Measures<'_>) {
        let instance = match &reading.source {
            Source::Files => return,
            Source::Inputs | Source::User => None,
            Source::State(_, instance) => Some(instance.clone()),
        };
        for (expr, value) in equations(measures, &reading.keys, self.assumptions.len()) {
            let assumption = Assumption { module: reading.node.path(), instance: instance.clone(), expr, value };
            // Where the files do not fix a call's keys, one instance stands for all.
            let for_any = Assumption { instance: None, ..assumption.clone() };
            self.assumptions.extend([scoped(reading, assumption), scoped(reading, for_any)]);
        }
    }

    /// A state that has none of the block's objects has an empty list, as far as any move is concerned.
    fn assume_for_the_rest(&mut self, node: Node<'_>, measures: &Measures<'_>, readings: &[Reading<'_>]) {
        let general = |expr, value| Scoped {
            root: node.root_id,
            state: None,
            value: Assumption { module: node.path(), instance: None, expr, value },
        };
        let is_settled = |it: &Reading<'_>| it.node.id() == node.id() && !matches!(it.source, Source::State(..));
        if !readings.iter().any(is_settled) {
            self.assumptions.extend(equations(measures, &[], 0).into_iter().map(|(expr, value)| general(expr, value)));
        }
        self.guards.extend(measures.guard.map(|guard| general(guard.clone(), guard.clone())));
    }

    pub fn claim(self, job: &mut Job<'_>) -> Result<(), Stop> {
        let project = job.project();
        for top in project.selected() {
            let assumed = self.assumptions.iter().chain(&self.guards).map(|it| it.root);
            let mut concerned = assumed.chain(self.moves.iter().map(|it| it.root));
            if !concerned.any(|root| root == top.root_id) {
                continue;
            }
            let mut states: Vec<Option<Arc<State>>> = top.root().states.iter().cloned().map(Some).collect();
            if states.is_empty() {
                states.push(None);
            }
            for state in states {
                job.claim.cases.extend(self.cases_of(top.root_id, state)?);
            }
        }
        Ok(())
    }

    fn cases_of(&self, root: RootId, state: Option<Arc<State>>) -> Result<Vec<Case>, Stop> {
        let assumptions = within(&self.assumptions, root, &state);
        let moves = within(&self.moves, root, &state);
        let mut by_text: BTreeMap<String, Vec<Assumption>> = BTreeMap::new();
        for guard in within(&self.guards, root, &state) {
            by_text.entry(printed(&guard.expr)).or_default().push(guard);
        }
        if by_text.len() > MAX_GUARDS {
            let summary = format!("these blocks are switched on by {} different conditions", by_text.len());
            let blocker = Diagnostic::new(Code::CannotRepeat, summary)
                .why(format!(
                    "The proof tries each mix of on and off, and does so for at most {MAX_GUARDS} conditions."
                ))
                .next("Name fewer blocks, and convert the others in another run.");
            return Err(blocker.into());
        }
        let mut cases = vec![Case { root, state, assumptions, moves }];
        for guards in by_text.values() {
            cases = cases.iter().flat_map(|case| [true, false].map(|flag| with_guards(case, guards, flag))).collect();
        }
        Ok(cases)
    }
}

fn scoped<T>(reading: &Reading<'_>, value: T) -> Scoped<T> {
    let state = match &reading.source {
        Source::State(state, _) => Some(Arc::clone(state)),
        Source::Files | Source::Inputs | Source::User => None,
    };
    Scoped { root: reading.node.root_id, state, value }
}

fn within<T: Clone>(all: &[Scoped<T>], root: RootId, state: &Option<Arc<State>>) -> Vec<T> {
    let is_in_state = |own: &Arc<State>| state.as_ref().is_some_and(|state| Arc::ptr_eq(own, state));
    let holding = all.iter().filter(|it| it.root == root && it.state.as_ref().is_none_or(is_in_state));
    holding.map(|it| it.value.clone()).collect()
}

fn with_guards(case: &Case, guards: &[Assumption], flag: bool) -> Case {
    let mut case = case.clone();
    for guard in guards {
        let value = Expression::bool(flag).tree;
        case.assumptions.push(Assumption { value, ..guard.clone() });
    }
    case
}

/// That the list has as many elements as there are keys, and that each gives its key. `serial` makes the names of
/// the elements differ from those of any other list.
fn equations(measures: &Measures<'_>, keys: &[Name], serial: usize) -> Vec<(Expr, Expr)> {
    let list = Expression::of_tree(measures.list).in_parentheses();
    let anything = (0..keys.len()).map(|index| Expression::name(&format!("element_{serial}_{index}")));
    let anything = Expression::tuple(anything.collect());
    let elements = match measures.keying {
        Keying::Elements => Expression::strings(keys),
        _ if measures.is_typed_list => Expression::call("tolist", vec![anything]),
        _ => anything,
    };
    let mut equations =
        vec![(list.tree.clone(), elements.tree), (measures.size.clone(), Expression::number(keys.len()).tree)];
    if !matches!(measures.keying, Keying::Named(_)) {
        for (index, key) in keys.iter().enumerate() {
            let own = measures.keying.key_of(at(list.clone(), Expression::number(index)));
            equations.push((own.tree, Expression::string(key).tree));
        }
    }
    equations
}

/// The keys, if each reading is the start of the longest. Otherwise two that differ.
fn agreed<'r>(readings: &'r [Reading<'_>]) -> Result<&'r [Name], String> {
    let longest = readings.iter().map(|reading| &reading.keys[..]).max_by_key(|keys| keys.len()).unwrap_or_default();
    match readings.iter().find(|reading| !longest.starts_with(&reading.keys)) {
        Some(other) => Err(format!("{} and {}", Expression::strings(&other.keys), Expression::strings(longest))),
        None => Ok(longest),
    }
}

/// Keys that nothing but the user's word, or only the callers in this repository, vouch for.
fn unseen(subject: Subject<'_>, keying: &Keying, readings: &[Reading<'_>]) -> Option<Diagnostic> {
    let reading = readings.iter().find(|reading| matches!(reading.source, Source::User))?;
    if matches!(keying, Keying::Named(_)) {
        return None;
    }
    let summary = format!("only --keys says that {} counts {}", subject.symbol, Expression::strings(&reading.keys));
    let warning = Diagnostic::new(Code::UnseenUsers, summary)
        .at(subject.block.location())
        .why("Where it is deployed with other elements, or in another order, an object would get a wrong key.")
        .next("Check that the engine plans only moves, in every workspace.");
    Some(warning)
}
