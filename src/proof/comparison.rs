//! The two versions of one root, and what has been found so far.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::claim::{Case, Claim};
use super::effect::Disturbed;
use super::evaluation::Visited;
use super::finding::{Aspect, Finding, Proof, Verdict};
use super::objects::Caller;
use super::providers::ProviderBlock;
use super::untouched::Untouched;
use crate::addr::{Address, ModuleInstance, ResourceAddr};
use crate::eval::concrete::{self, PublicAttributes, Value};
use crate::eval::{Evaluator, Past, Paths, Place, TooDeep};
use crate::model::{Moves, Node, references};
use crate::source::Location;
use crate::syntax::Expr;

pub(super) struct Comparison<'p> {
    pub before: Node<'p>,
    pub after: Node<'p>,
    pub claim: &'p Claim,
    pub case: Option<&'p Case>,
    pub untouched: &'p Untouched<'p>,
    /// The older version knew providers by name alone.
    pub is_gaining_sources: bool,
    pub routes: Rc<Routes<'p>>,
    pub evaluator: Evaluator<'p>,
    /// The root has moved and may have objects, whose stored arguments mind the very text of a path.
    pub has_stored_paths: bool,
    /// The modules, old and new, that were compared block by block.
    pub examined: (Vec<Node<'p>>, Vec<Node<'p>>),
    /// Each instance of those.
    pub visited: (Vec<Visited<'p>>, Vec<Visited<'p>>),
    /// The instances above those that are not compared block by block themselves.
    pub callers: Vec<Caller<'p>>,
    pub disturbed: Disturbed,
    /// For each old block that was examined, the new blocks that its objects land on.
    pub successors: BTreeMap<Address, BTreeSet<Address>>,
    /// The older version's uses of each folder, once they are asked for.
    pub old_uses: OnceCell<FxHashMap<&'p Path, Vec<Node<'p>>>>,
    /// The old and the new provider blocks that were found to have the same settings.
    pub same_providers: FxHashSet<(ProviderBlock, ProviderBlock)>,
    /// The old resource blocks that have a finding.
    doubted: BTreeMap<Address, Verdict>,
    findings: Vec<Finding>,
}

/// How objects travel: by the old files, by the claim, and by the new files.
pub(super) struct Routes<'p> {
    pub old: Moves<'p>,
    pub claimed: Moves<'p>,
    pub new: Moves<'p>,
}

impl Routes<'_> {
    /// Where the object that the older version has at `address` is in the newer one.
    pub fn destination(&self, address: &Address) -> Address {
        self.new.follow(&self.claimed.landing(address))
    }
}

impl<'p> Comparison<'p> {
    pub fn new(
        before: Node<'p>,
        after: Node<'p>,
        claim: &'p Claim,
        case: Option<&'p Case>,
        untouched: &'p Untouched<'p>,
    ) -> Self {
        let claimed = Moves::listed(before, claim.moves.iter().chain(case.iter().flat_map(|case| &case.moves)));
        let routes = Rc::new(Routes { old: Moves::of(before), claimed, new: Moves::of(after) });
        let past = Rc::new(past([before, after], claim, Rc::clone(&routes)));
        let has_moved = after.root().is_new && !before.root().is_new;
        let paths = match (has_moved, &claim.moved_dir) {
            (true, _) => Paths::Places,
            (false, Some(_)) => Paths::Stored,
            (false, None) => Paths::Written,
        };
        let may_have_objects = !before.root().has_read_every_state() || before.root().resources().next().is_some();
        let removed = claim.removed.iter().filter(|(root, _)| *root == before.root_id);
        Self {
            disturbed: Disturbed::new(&routes, removed.map(|(_, path)| Address::of_module(path.instance()))),
            callers: Vec::new(),
            before,
            after,
            claim,
            case,
            untouched,
            is_gaining_sources: claim.is_upgrade && before.root().is_gaining_sources(),
            routes,
            has_stored_paths: has_moved && may_have_objects,
            evaluator: Evaluator::comparing(past, paths)
                .joining(claim.transfer.as_ref().map(|it| it.joint(before.project, after.project))),
            examined: Default::default(),
            visited: Default::default(),
            successors: BTreeMap::new(),
            old_uses: OnceCell::new(),
            same_providers: FxHashSet::default(),
            doubted: BTreeMap::new(),
            findings: Vec::new(),
        }
    }

    pub fn run(mut self) -> Proof {
        let compared = self.assume().and_then(|()| self.objects()).and_then(|()| self.interface());
        let compared = compared.and_then(|()| self.evaluation());
        self.note_limit(compared);
        self.random_values();
        self.unknowns();
        self.loading();
        self.order();
        self.states();
        self.upgraded_states();
        let is_counted = |node: Node<'_>, addr: &ResourceAddr| {
            let block = || Address::of_resource(node.instance(), addr.clone(), None);
            self.claim.elsewhere.is_empty() || !self.claim.is_elsewhere(node.root_id, &block())
        };
        let staying = self.before.all().filter(|node| !self.claim.removes_module(node.root_id, &node.path()));
        let resources: usize =
            staying.map(|node| node.module().resources().filter(|(_, it)| is_counted(node, &it.addr)).count()).sum();
        let unchecked = self.doubted.values().filter(|verdict| **verdict != Verdict::Differs).count();
        Proof { same: resources.saturating_sub(self.doubted.len()), unchecked, findings: self.findings }
    }

    fn note_limit(&mut self, compared: Result<(), TooDeep>) {
        if compared.is_err() {
            let summary = format!("a value refers to itself, or is defined through more than {} steps", TooDeep::LIMIT);
            self.report(Verdict::Unchecked, Aspect::Limit, self.before, None, summary);
        }
    }

    fn assume(&mut self) -> Result<(), TooDeep> {
        for assumption in self.case.iter().flat_map(|case| &case.assumptions) {
            let place = match &assumption.instance {
                Some(instance) => Place::at(self.before, instance),
                None => self.before.find(&assumption.module).map(|node| self.evaluator.any_place(node)),
            };
            if let Some(place) = place {
                self.evaluator.assume(&place, &assumption.expr, &assumption.value)?;
            }
        }
        Ok(())
    }

    /// False where the step changes at most how providers are configured and passed.
    pub fn has_changes(&self) -> bool {
        !self.examined.0.is_empty() || !self.callers.is_empty()
    }

    /// Whether the root has become a thin one, which calls the folder that it was.
    pub fn has_moved(&self) -> bool {
        self.after.root().is_new && !self.before.root().is_new
    }

    pub fn report(
        &mut self,
        verdict: Verdict,
        aspect: Aspect,
        culprit: Node<'_>,
        at: Option<Location>,
        summary: String,
    ) {
        if let Aspect::Destroyed { old, .. } | Aspect::Instances { old, .. } | Aspect::Argument { old, .. } = &aspect {
            self.doubt(old, verdict);
        }
        let location = at.or_else(|| Some(culprit.caller()?.1.block.location()));
        let (root, culprit) = (self.before.root_id, Some(culprit.folder_id()));
        self.findings.push(Finding { root, verdict, aspect, summary, culprit, location });
    }

    pub fn differs(&mut self, aspect: Aspect, culprit: Node<'_>, at: Option<Location>, summary: String) {
        self.report(Verdict::Differs, aspect, culprit, at, summary);
    }

    /// Takes the resource at `old` out of those that are the same.
    pub fn doubt(&mut self, old: &Address, verdict: Verdict) {
        if old.resource.is_some() {
            self.doubted.entry(old.without_keys()).or_insert(verdict);
        }
    }
}

fn past<'p>([top, present]: [Node<'p>; 2], claim: &'p Claim, routes: Rc<Routes<'p>>) -> Past<'p> {
    let mut past = Past {
        top,
        destination: Box::new(move |address| routes.destination(address)),
        variables: &claim.variables,
        outputs: &claim.outputs,
        is_upgraded: claim.is_upgrade,
        moved_dir: claim.moved_dir.as_ref(),
        upgrade: claim.provider_upgrade.as_ref().map(|upgrade| (upgrade, present)),
        recall: None,
    };
    if let Some(public) = &claim.frozen {
        past.recall = Some(Box::new(move |place, reference| recall(claim, public, place, reference)));
    }
    past
}

/// The value of a reference into the removed modules, if it has the same one in every state.
fn recall(claim: &Claim, public: &PublicAttributes, place: &Place<'_>, reference: &Expr) -> Option<Value> {
    let node = place.node;
    let (_, steps) = reference.as_reference()?;
    let (call, child) = node.call(steps.first()?.name()?)?;
    let is_released = |child: Node<'_>| match references::output_step(call, &steps[1..]).and_then(|step| step.name()) {
        Some(output) => claim.released.contains(&(child.folder_id(), output.into())),
        None => claim.released.iter().any(|(folder, _)| *folder == child.folder_id()),
    };
    if !claim.removes_module(node.root_id, &node.path().child(&call.name)) && !child.is_some_and(is_released) {
        return None;
    }
    let path = node.path();
    let mut values = Vec::new();
    for state in &node.root().states {
        let inside = state.resources.iter().filter(|resource| path.contains(&resource.module.path()));
        let instances: BTreeSet<_> = inside.map(|it| ModuleInstance(it.module.0[..path.0.len()].to_vec())).collect();
        for instance in instances {
            values.push(concrete::recorded(state, public, node, &instance, reference).ok()?);
        }
    }
    values.dedup();
    if values.len() == 1 { values.pop() } else { None }
}
