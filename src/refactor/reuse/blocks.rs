//! Pairs the caller's blocks with the module's, whatever their names, and reads each pair argument by argument.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::difference::Difference;
use super::inverse::nothing;
use super::side::{Side, made};
use super::solver::{ANYTHING, MAX_GUESSES, Solver, element_of};
use crate::config::{Call, ConfigFile};
use crate::model::Symbol;
use crate::rewrite::expression::Expression;
use crate::syntax::{Block, ExprKind};

/// With more blocks to pair than this, it takes too long to try each with each.
const MAX_SEARCHED: usize = 100;

/// A block with its file.
#[derive(Clone, Copy)]
pub struct Located<'b> {
    pub file: &'b Arc<ConfigFile>,
    pub block: &'b Block,
}

impl<'b> Located<'b> {
    fn value(self, name: &str) -> Option<Side<'b>> {
        Some(Side { expr: self.block.body.value(name)?, file: Some(self.file) })
    }

    fn with(self, block: &'b Block) -> Self {
        Self { block, ..self }
    }

    fn nested(self, kind: &str) -> Vec<Self> {
        self.block.body.blocks.iter().filter(|nested| nested.yields() == kind).map(|nested| self.with(nested)).collect()
    }

    fn is_dynamic(&self) -> bool {
        self.block.kind == "dynamic"
    }

    fn content(self) -> Self {
        self.nested("content").first().copied().unwrap_or(self)
    }
}

impl Solver<'_, '_> {
    /// Resources of one type, or calls of one module.
    pub fn can_pair(&self, ours: &Symbol, theirs: &Symbol) -> bool {
        let subject = self.subject;
        let is_alike = match (ours, theirs) {
            (Symbol::Call(our_name), Symbol::Call(their_name)) => {
                match (subject.parent.call(our_name), subject.child.call(their_name)) {
                    (Some((_, Some(a))), Some((_, Some(b)))) if a.folder_id() == b.folder_id() => true,
                    (Some((a, _)), Some((b, _))) => {
                        ["source", "version"].iter().all(|name| a.block.string(name) == b.block.string(name))
                    }
                    _ => false,
                }
            }
            _ => ours.named(theirs.name()) == *theirs,
        };
        is_alike && (subject.blocks.contains(ours) || subject.data.contains(ours))
    }

    /// Pairs as many blocks as it can, those with the fewest candidates first. A pair can bring others with it, through
    /// its references.
    pub fn pair_blocks(&mut self) {
        let mut theirs = Symbol::all_in(self.module());
        theirs.retain(|symbol| symbol.address().is_some());
        self.pair_namesakes();
        if self.subject.blocks.iter().filter(|ours| !self.pairs.contains_key(ours)).count() > MAX_SEARCHED {
            return self.pair_in_order(&theirs);
        }
        loop {
            self.read_pairs(true);
            let paired: BTreeSet<&Symbol> = self.pairs.values().collect();
            let candidates = |ours: &Symbol| -> Vec<&Symbol> {
                theirs.iter().filter(|it| !paired.contains(it) && self.can_pair(ours, it)).collect()
            };
            let open = self.subject.blocks.iter().filter(|ours| !self.pairs.contains_key(ours));
            let choices = open.map(|ours| (ours, candidates(ours))).filter(|(_, all)| !all.is_empty());
            let Some((ours, all)) = choices.min_by_key(|(ours, all)| (all.iter().all(|it| it != ours), all.len()))
            else {
                return;
            };
            let rivals =
                self.subject.blocks.iter().filter(|it| !self.pairs.contains_key(it) && self.can_pair(it, all[0]));
            if all.contains(&ours) && self.cost(ours, ours).0 == 0 {
                self.pairs.insert(ours.clone(), ours.clone());
                continue;
            }
            let pairs = rivals.flat_map(|rival| all.iter().map(move |it| (rival, *it)));
            let costs: Vec<_> = pairs.map(|(ours, theirs)| (self.cost(ours, theirs), ours, theirs)).collect();
            let Some(&(_, ours, best)) = costs.iter().min_by_key(|(cost, ..)| *cost) else { return };
            let fitting: Vec<_> = costs.iter().filter(|(cost, ..)| cost.0 == 0).map(|&(_, a, b)| (a, b)).collect();
            for (ours, theirs) in without_rivals(&fitting).into_iter().chain([(ours, best)]) {
                self.pairs.insert(ours.clone(), theirs.clone());
            }
        }
    }

    /// Each block that is not paired yet, and that the module has a free one for under the same name.
    pub(super) fn namesakes(&self) -> Vec<(Symbol, Symbol)> {
        let taken: BTreeSet<&Symbol> = self.pairs.values().collect();
        let free = self.subject.blocks.iter().filter(|it| !self.pairs.contains_key(it) && !taken.contains(it));
        let fitting = free.filter(|it| it.is_declared_in(self.module()) && self.can_pair(it, it));
        fitting.map(|it| (it.clone(), it.clone())).collect()
    }

    /// Pairs every block that has a namesake at once, if they all fit. So it is with a module that was made of like blocks.
    fn pair_namesakes(&mut self) {
        let mut trial = self.clone();
        trial.pairs.extend(self.namesakes());
        let pairs = trial.pairs.clone();
        trial.read_pairs(true);
        trial.read_pairs(false);
        if trial.differences.is_empty() {
            self.pairs = pairs;
        }
    }

    /// The lower, the better the two fit.
    fn cost(&self, ours: &Symbol, theirs: &Symbol) -> (usize, bool, usize, usize) {
        let mut trial = Self { is_patient: false, differences: Vec::new(), ..self.clone() };
        trial.pairs.insert(ours.clone(), theirs.clone());
        trial.read_pair(ours, theirs);
        (
            trial.differences.len(),
            ours != theirs,
            trial.needed_values(),
            strsim::levenshtein(ours.name(), theirs.name()),
        )
    }

    /// Reads every pair, also those that turn up on the way. Only this reading's differences are kept.
    pub fn read_pairs(&mut self, is_patient: bool) {
        self.is_patient = is_patient;
        self.differences.clear();
        let mut read = BTreeSet::new();
        while read.len() < self.pairs.len() {
            for (ours, theirs) in self.pairs.clone() {
                if read.insert(ours.clone()) {
                    self.read_pair(&ours, &theirs);
                }
            }
        }
    }

    fn read_pair(&mut self, ours: &Symbol, theirs: &Symbol) {
        let (Some(our_block), Some(their_block)) = (ours.block_in(self.caller()), theirs.block_in(self.module()))
        else {
            return;
        };
        let [our_block, their_block] =
            [our_block.base(), their_block.base()].map(|it| Located { file: &it.file, block: it });
        self.start(theirs);
        if self.has_switch(ours, theirs) {
            self.require(their_block, "count", Side::made(&made(ExprKind::Number("1".into()))));
        }
        for name in names(their_block, our_block) {
            let is_settled = match name {
                "count" => self.has_switch(ours, theirs),
                "for_each" => false,
                _ if matches!(ours, Symbol::Call(_)) => !Call::is_input(name),
                _ => matches!(name, "provider" | "depends_on"),
            };
            if !is_settled {
                self.argument(their_block, our_block, name);
            }
        }
        self.nested_blocks(their_block, our_block);
        if !self.is_patient {
            self.dependencies(their_block, our_block);
        }
    }

    /// A variable that only a `depends_on` of the module reads gets the caller's entry at the same position.
    fn dependencies(&mut self, theirs: Located<'_>, ours: Located<'_>) {
        let Some((theirs, ours)) = theirs.value("depends_on").zip(ours.value("depends_on")) else { return };
        for ((their_entry, _), (our_entry, _)) in theirs.expr.children().into_iter().zip(ours.expr.children()) {
            if let Some(("var", [name])) = their_entry.unwrapped().as_reference()
                && name.name().is_some_and(|name| self.value_at(&[name.into()]).is_none())
            {
                self.unify(theirs.with(their_entry), ours.with(our_entry));
            }
        }
    }

    fn start(&mut self, block: &Symbol) {
        self.subject.guesses.set(MAX_GUESSES);
        self.block = Some(block.clone());
    }

    /// Gives no instance to each block of the module that none of the caller's becomes.
    pub fn switch_off_the_rest(&mut self) {
        let paired: BTreeSet<Symbol> = self.pairs.values().cloned().collect();
        for symbol in Symbol::all_in(self.module()).into_iter().filter(|symbol| symbol.address().is_some()) {
            let Some(block) = symbol.block_in(self.module()).map(|merged| merged.base()) else { continue };
            let block = Located { file: &block.file, block };
            if paired.contains(&symbol) {
                continue;
            }
            self.start(&symbol);
            let off = self.guess(|it| match block.value("count") {
                Some(_) => it.require(block, "count", Side::made(&made(ExprKind::Number("0".into())))),
                None => it.require(block, "for_each", Side::made(&nothing())),
            });
            let is_repeated = block.value("count").or(block.value("for_each")).is_some();
            let is_off = is_repeated && self.take_best([off]);
            if !is_off && matches!(block.block.kind.as_str(), "resource" | "module") {
                self.differ(Difference::of_blocks(self, &[block], &[]));
            }
        }
    }

    fn require(&mut self, theirs: Located<'_>, name: &str, value: Side<'_>) {
        self.path.push(name.into());
        if let Some(written) = theirs.value(name) {
            self.unify(written, value);
        }
        self.path.pop();
    }

    fn body(&mut self, theirs: Located<'_>, ours: Located<'_>) {
        for name in names(theirs, ours) {
            self.argument(theirs, ours, name);
        }
        self.nested_blocks(theirs, ours);
    }

    /// To a provider, an argument that is left out is null. To a module, it is the variable's default.
    fn argument(&mut self, theirs: Located<'_>, ours: Located<'_>, name: &str) {
        let null = made(ExprKind::Null);
        let called = match &self.block {
            Some(Symbol::Call(call)) => self.subject.child.call(call).and_then(|(_, called)| called),
            _ => None,
        };
        let unset = called.and_then(|it| it.module().variable(name)?.default()).map_or(Side::made(&null), Side::from);
        let value = ours.value(name).unwrap_or(unset);
        self.require(theirs, name, value);
        if theirs.value(name).is_none() && self.normal(value.expr) != self.normal(unset.expr) {
            self.path.push(name.into());
            self.differ(Difference::of_missing(self, theirs, value, unset));
            self.path.pop();
        }
    }

    fn nested_blocks(&mut self, theirs: Located<'_>, ours: Located<'_>) {
        let kinds: BTreeSet<&str> =
            theirs.block.body.blocks.iter().chain(&ours.block.body.blocks).map(Block::yields).collect();
        for kind in kinds {
            self.path.push(kind.into());
            let (their_blocks, our_blocks) = (theirs.nested(kind), ours.nested(kind));
            if !self.blocks_of_one_kind(&their_blocks, &our_blocks) {
                self.differ(Difference::of_blocks(self, &their_blocks, &our_blocks));
            }
            self.path.pop();
        }
    }

    fn blocks_of_one_kind(&mut self, theirs: &[Located<'_>], ours: &[Located<'_>]) -> bool {
        let shape = |blocks: &[Located<'_>]| -> Vec<_> {
            blocks.iter().map(|it| (it.block.kind.clone(), it.block.labels.clone())).collect()
        };
        if shape(theirs) == shape(ours) {
            for (&their_block, &our_block) in theirs.iter().zip(ours) {
                self.alike_blocks(their_block, our_block);
            }
            return true;
        }
        let written_out = theirs.iter().filter(|block| !block.is_dynamic()).count();
        let Some(mut spare) = ours.len().checked_sub(written_out) else { return false };
        if ours.iter().any(Located::is_dynamic) || (spare > 0 && written_out == theirs.len()) {
            return false;
        }
        // The first `dynamic` block makes all that are left over.
        let mut rest = ours;
        for &their_block in theirs {
            let count = if their_block.is_dynamic() { std::mem::take(&mut spare) } else { 1 };
            let (own, later) = rest.split_at(count);
            match their_block.is_dynamic() {
                true => self.dynamic(their_block, own),
                false => self.body(their_block, own[0]),
            }
            rest = later;
        }
        true
    }

    fn alike_blocks(&mut self, theirs: Located<'_>, ours: Located<'_>) {
        let (Some(their_name), Some(our_name)) = (theirs.block.iterator(), ours.block.iterator()) else {
            return self.body(theirs, ours);
        };
        self.argument(theirs, ours, "for_each");
        self.bound.push((their_name.into(), our_name.into()));
        self.body(theirs.content(), ours.content());
        self.bound.pop();
    }

    /// Works out the collection over which `theirs` makes the blocks that the caller writes out.
    fn dynamic(&mut self, theirs: Located<'_>, ours: &[Located<'_>]) {
        let iterator = theirs.block.iterator().unwrap_or_default();
        let element = element_of(iterator);
        let mut elements: Vec<Option<Expression>> = Vec::new();
        // An element cannot wait for a later reading, since it is forgotten after this one.
        let was_patient = std::mem::replace(&mut self.is_patient, false);
        self.iterators.push(iterator.into());
        for &block in ours.iter().filter(|_| !was_patient) {
            self.body(theirs.content(), block);
            elements.push(self.value_at(&element));
            self.values.retain(|path, _| !path.starts_with(&element));
        }
        self.iterators.pop();
        self.is_patient = was_patient;
        if !was_patient {
            let tree =
                |element: Option<Expression>| element.map_or(made(ExprKind::Variable(ANYTHING.into())), |it| it.tree);
            self.require(
                theirs,
                "for_each",
                Side::made(&made(ExprKind::Tuple(elements.into_iter().map(tree).collect()))),
            );
        }
    }
}

/// Those of the pairs that fit in which neither block fits any other. No later choice can give them a better partner.
fn without_rivals<'s>(fitting: &[(&'s Symbol, &'s Symbol)]) -> Vec<(&'s Symbol, &'s Symbol)> {
    let mut fits_of_ours: BTreeMap<&Symbol, usize> = BTreeMap::new();
    let mut fits_of_theirs: BTreeMap<&Symbol, usize> = BTreeMap::new();
    for (ours, theirs) in fitting {
        *fits_of_ours.entry(ours).or_default() += 1;
        *fits_of_theirs.entry(theirs).or_default() += 1;
    }
    fitting.iter().copied().filter(|(ours, theirs)| fits_of_ours[ours] == 1 && fits_of_theirs[theirs] == 1).collect()
}

/// The arguments of either block, each once.
fn names<'b>(theirs: Located<'b>, ours: Located<'b>) -> Vec<&'b str> {
    let only_ours = ours.block.body.attributes.iter().filter(|it| theirs.value(&it.name).is_none());
    theirs.block.body.attributes.iter().chain(only_ours).map(|it| it.name.as_str()).collect()
}
