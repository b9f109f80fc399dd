//! The reference index, which is built once for each folder of a project: who reads this, and what is now unused.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::deployments::StateOwners;
use super::folder::{Callee, FolderId};
use super::project::Project;
use super::references::{self, Role, Symbol, Use};
use super::root::RootId;
use super::tree::Node;
use crate::addr::Name;
use crate::config::{Call, Module};

/// Something that a module declares, with its folder.
type Declaration = (FolderId, Symbol);
pub type Declarations = BTreeSet<Declaration>;

/// Fewer declarations than this are not worth another thread.
const MANY: usize = 256;

/// What a reference is part of.
#[derive(Clone, PartialEq, Eq)]
enum Reader {
    Declaration(Symbol),
    /// The argument of a call for one variable. It is needed only if that variable is.
    Argument {
        call: Name,
        variable: Name,
    },
    /// A test, a `check`, an `import` or a backend.
    Other,
}

/// One folder's references, in the files of every engine and in its tests. The ends of `moved` blocks are none.
/// Its lists are in no order, and can repeat an entry.
#[derive(Default)]
pub struct Index {
    readers: FxHashMap<Symbol, Vec<Reader>>,
    /// By the call and the output. A reader under `None` takes all its outputs.
    output_readers: FxHashMap<(Name, Option<Name>), Vec<Reader>>,
    reads: FxHashMap<Symbol, FxHashSet<Symbol>>,
}

/// A folder's index, which holds in every version of a project that has this very folder. A copy is made in order to be
/// changed, so it starts with none.
#[derive(Default)]
pub struct KeptIndex(OnceLock<Index>);

impl Clone for KeptIndex {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for KeptIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KeptIndex")
    }
}

/// The indexes that hold for one version of a project only. A copy starts with none, as that of a [`KeptIndex`] does.
#[derive(Default)]
pub(super) struct Indexes {
    by_folder: OnceLock<Vec<OnceLock<Box<Index>>>>,
    state_owners: OnceLock<StateOwners>,
    /// For [`Project::deployed_from`].
    pub by_start: OnceLock<FxHashMap<PathBuf, RootId>>,
}

impl Clone for Indexes {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Index {
    fn of(project: &Project, folder: FolderId) -> Self {
        let mut index = Self::default();
        let module = &project.folder(folder).module;
        for found in project.folder(folder).all_files().flat_map(references::in_file) {
            index.add(reader_of(&found), found, module);
        }
        for found in references::in_tests(project, folder) {
            index.add(Reader::Other, found, module);
        }
        index
    }

    fn add(&mut self, reader: Reader, found: Use<'_>, module: &Module) {
        // A variable's own validation does not count as a reader.
        if found.role == Role::Past || matches!(&reader, Reader::Declaration(owner) if *owner == found.symbol) {
            return;
        }
        if let Symbol::Call(name) = &found.symbol
            && let Some(call) = module.call(name)
        {
            let output = found.output(call).and_then(|step| step.name()).filter(|_| found.role != Role::Target);
            if output.is_some() || found.role != Role::Dependency {
                self.output_readers.entry((name.clone(), output.map(Name::from))).or_default().push(reader.clone());
            }
        }
        if let Some(owner) = found.owner() {
            self.reads.entry(owner).or_default().insert(found.symbol.clone());
        }
        self.readers.entry(found.symbol).or_default().push(reader);
    }

    /// All that something in the folder reads.
    pub fn all_read(&self) -> impl Iterator<Item = &Symbol> {
        self.readers.keys()
    }

    /// Whether something reads the call as a whole, and not one of its outputs by name.
    pub fn reads_all_outputs(&self, call: &str) -> bool {
        self.output_readers.contains_key(&(call.into(), None))
    }

    pub fn reads_output(&self, call: &str, output: &str) -> bool {
        self.output_readers.contains_key(&(call.into(), Some(output.into())))
    }

    pub fn reads(&self, reader: &Symbol) -> impl Iterator<Item = &Symbol> + use<'_> {
        self.reads.get(reader).into_iter().flatten()
    }

    /// `start` and all that it reads, at any remove. Only what `is_followed` picks is taken, and looked into.
    pub fn behind(
        &self,
        start: impl IntoIterator<Item = Symbol>,
        is_followed: impl Fn(&Symbol) -> bool,
    ) -> BTreeSet<Symbol> {
        reachable(start, |symbol| self.reads(symbol).filter(|read| is_followed(read)).cloned().collect())
    }
}

fn reader_of(found: &Use<'_>) -> Reader {
    // `argument` is the innermost one, which in a nested block of a call sets no variable.
    let is_input = Call::is_input(found.argument)
        && found.block.body.value(found.argument).is_some_and(|value| value.span.contains(found.span));
    match found.owner() {
        Some(Symbol::Call(call)) if is_input => Reader::Argument { call, variable: found.argument.into() },
        Some(symbol) => Reader::Declaration(symbol),
        None => Reader::Other,
    }
}

/// `start`, and all that `next` leads to from there.
pub fn reachable<T: Ord + Clone>(start: impl IntoIterator<Item = T>, next: impl Fn(&T) -> Vec<T>) -> BTreeSet<T> {
    let mut found = BTreeSet::new();
    let mut waiting = Vec::from_iter(start);
    while let Some(item) = waiting.pop() {
        if found.insert(item.clone()) {
            waiting.extend(next(&item));
        }
    }
    found
}

impl Project {
    pub fn index(&self, folder: FolderId) -> &Index {
        // A test in another folder can read this one's names, and can change while this one does not.
        if self.testers(folder).iter().all(|&tester| tester == folder) {
            return self.folder(folder).index.0.get_or_init(|| Index::of(self, folder));
        }
        let all = self.indexes.by_folder.get_or_init(|| self.folders.iter().map(|_| OnceLock::new()).collect());
        all[folder.0].get_or_init(|| Box::new(Index::of(self, folder)))
    }

    pub fn state_owners(&self) -> &StateOwners {
        self.indexes.state_owners.get_or_init(|| StateOwners::of(self))
    }

    /// Builds the indexes of these folders at once, for a caller that is about to ask for each.
    pub fn index_all(&self, folders: impl IntoIterator<Item = FolderId>) {
        BTreeSet::from_iter(folders).into_par_iter().for_each(|folder| _ = self.index(folder));
    }

    /// Whether anything reads it. For an output, that can be a caller.
    pub fn is_read(&self, folder: FolderId, symbol: &Symbol) -> bool {
        self.readers(folder, symbol).next().is_some()
    }

    /// Those of `candidates` that nothing needs once `gone` is gone. One that only other unused ones read is unused too.
    pub fn unused(&self, candidates: &Declarations, gone: &Declarations) -> Declarations {
        let candidates = Vec::from_iter(candidates);
        let positions: FxHashMap<&Declaration, usize> = candidates.iter().copied().zip(0..).collect();
        // For each candidate, the candidates that read it. `None` if anything else does.
        let reading_candidates = |(folder, symbol): &&Declaration| {
            let mut found = Vec::new();
            for (folder, reader) in self.readers(*folder, symbol) {
                let owner = match reader {
                    Reader::Argument { call, .. } if gone.contains(&(folder, Symbol::Call(call.clone()))) => continue,
                    Reader::Argument { call, variable } => self.variable_of(folder, call, variable)?,
                    Reader::Declaration(symbol) => (folder, symbol.clone()),
                    Reader::Other => return None,
                };
                if !gone.contains(&owner) {
                    found.push(*positions.get(&owner)?);
                }
            }
            Some(found)
        };
        let readers: Vec<_> = candidates.par_iter().with_min_len(MANY).map(reading_candidates).collect();
        let mut needs = vec![Vec::new(); candidates.len()];
        for (position, readers) in readers.iter().enumerate() {
            for &reader in readers.iter().flatten() {
                needs[reader].push(position);
            }
        }
        let needed = reachable((0..readers.len()).filter(|&it| readers[it].is_none()), |&it| needs[it].clone());
        (0..candidates.len()).filter(|it| !needed.contains(it)).map(|it| candidates[it].clone()).collect()
    }

    /// `start` and all that it reads at any remove, also through calls. Only what `is_followed` picks is taken.
    pub fn behind(
        &self,
        mut start: Declarations,
        is_followed: impl Fn(FolderId, &Symbol) -> bool + Sync,
    ) -> Declarations {
        let known: FxHashSet<&Declaration> = start.iter().collect();
        let next = |(folder, symbol): &Declaration| {
            let mut next = self.read_by(*folder, symbol);
            next.retain(|item| !known.contains(item) && is_followed(item.0, &item.1));
            next
        };
        let first: Vec<_> = Vec::from_iter(&start).into_par_iter().with_min_len(MANY).flat_map_iter(next).collect();
        let mut further = reachable(first, next);
        start.append(&mut further);
        start
    }

    /// What one declaration reads. A variable reads what its arguments do.
    fn read_by(&self, folder: FolderId, symbol: &Symbol) -> Vec<Declaration> {
        let mut found = Vec::new();
        for read in self.index(folder).reads(symbol) {
            found.push((folder, read.clone()));
            found.extend(self.outputs_read(folder, symbol, read));
        }
        let Symbol::Variable(name) = symbol else { return found };
        for (parent, call) in self.callers(folder) {
            for read in call.block.parts().iter().flat_map(|part| references::in_argument(part, name)) {
                found.extend(self.outputs_read(parent, &Symbol::Call(call.name.clone()), &read.symbol));
                found.push((parent, read.symbol));
            }
        }
        found
    }

    /// If `read` is a call of a local module: the outputs that `reader` takes from it.
    fn outputs_read(&self, folder: FolderId, reader: &Symbol, read: &Symbol) -> Vec<(FolderId, Symbol)> {
        let Symbol::Call(name) = read else { return Vec::new() };
        let Some(callee) = self.callee(folder, name) else { return Vec::new() };
        let is_its = |other: &Reader| match other {
            Reader::Declaration(symbol) => symbol == reader,
            Reader::Argument { call, .. } => *reader == Symbol::Call(call.clone()),
            Reader::Other => false,
        };
        let outputs = self.folder(callee).module.outputs.keys();
        let taken = outputs.filter(|output| self.output_readers(folder, name, output).any(is_its));
        taken.map(|output| (callee, Symbol::Output(output.clone()))).collect()
    }

    /// A reader in a caller comes once for each use of that caller.
    fn readers<'a>(&'a self, folder: FolderId, symbol: &'a Symbol) -> impl Iterator<Item = (FolderId, &'a Reader)> {
        let own = self.index(folder).readers.get(symbol).into_iter().flatten();
        let output = if let Symbol::Output(output) = symbol { Some(output) } else { None };
        let in_callers = output.into_iter().flat_map(move |output| {
            self.instances(folder).filter_map(Node::caller).flat_map(move |(parent, call)| {
                let parent = parent.folder_id();
                self.output_readers(parent, &call.name, output).map(move |reader| (parent, reader))
            })
        });
        own.map(move |reader| (folder, reader)).chain(in_callers)
    }

    fn output_readers(&self, folder: FolderId, call: &Name, output: &Name) -> impl Iterator<Item = &Reader> + use<'_> {
        let all = &self.index(folder).output_readers;
        [Some(output.clone()), None].map(|output| all.get(&(call.clone(), output))).into_iter().flatten().flatten()
    }

    /// Each call of `folder` once, with the folder that has it.
    pub fn callers(&self, folder: FolderId) -> Vec<(FolderId, &Call)> {
        let calls = self.instances(folder).filter_map(Node::caller);
        let by_name: BTreeMap<_, _> = calls.map(|(parent, call)| ((parent.folder_id(), &call.name), call)).collect();
        by_name.into_iter().map(|((parent, _), call)| (parent, call)).collect()
    }

    fn callee(&self, folder: FolderId, call: &str) -> Option<FolderId> {
        match self.folder(folder).callee(self.folder(folder).module.call(call)?) {
            Callee::Local(callee) => Some(*callee),
            Callee::Missing(_) | Callee::Remote => None,
        }
    }

    fn variable_of(&self, folder: FolderId, call: &str, variable: &Name) -> Option<(FolderId, Symbol)> {
        Some((self.callee(folder, call)?, Symbol::Variable(variable.clone())))
    }
}
