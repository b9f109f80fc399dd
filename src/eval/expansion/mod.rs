//! One deployment of a root, expanded into the objects that the engine would manage.
//!
//! What the inputs decide is worked out by the concrete evaluator's functions. The rest is a [`Value::Symbol`], which says
//! what it is made of. Unlike the prover, this takes it that the engine accepts the files, and it ignores marks.

mod arguments;
mod compare;
mod expr;
mod files;
mod functions;
mod instances;
mod names;
mod operators;
mod search;
mod selection;
mod text;
mod types;
mod workspaces;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::compare::{Comparison, Sameness};
pub use self::instances::{ANY_INDEX, ANY_NAME, repetition_of};
use self::instances::{Instance, Instances};
pub use self::operators::{conjuncts, failure};
use self::search::SearchedList;
pub use self::selection::{Blocks, NamedBlocks, Selection};
pub use self::text::{Piece, pieces};
pub use self::workspaces::WorkspaceNames;
use super::concrete::{Members, Value};
use crate::addr::{Address, InstanceKey, Mode, ModuleInstance, Name, ResourceAddr};
use crate::config::{Call, Merged, Repetition};
use crate::model::{Files, Node};
use crate::syntax::Expr;

/// The name of the input that stands for a workspace that is not known.
pub const WORKSPACE: &str = "terraform.workspace";

/// Past these the expansion is incomplete. They end cycles, and locals that double at each step.
const MAX_WORK: usize = 50_000_000;
const MAX_DEPTH: usize = 2_000;

/// Gives the value of an output by its name, if that is known.
pub type KnownOutputs = Rc<dyn Fn(&str) -> Option<Value>>;

/// What one run of the engine is given.
#[derive(Default)]
pub struct Given<'p> {
    /// For the root's variables. One that is not here has its default, if it has one.
    pub variables: Members,
    /// Some of the outputs that a `terraform_remote_state` gives, by the folder of its module and its address there.
    pub remote_outputs: FxHashMap<(PathBuf, ResourceAddr), KnownOutputs>,
    pub workspace: Option<Name>,
    pub files: Option<&'p dyn Files>,
    /// Whether a folder that is not there may be made before the engine runs. Otherwise `fileset` finds nothing in it.
    pub may_lack_folders: bool,
}

pub struct Expansion<'p> {
    pub top: Node<'p>,
    given: Given<'p>,
    /// The root's is the first.
    modules: RefCell<Vec<Rc<Module<'p>>>>,
    arguments: RefCell<FxHashMap<Address, Rc<Members>>>,
    /// [`Given::remote_outputs`], by the value of the data source's `outputs`.
    remote_outputs: RefCell<FxHashMap<Value, KnownOutputs>>,
    work: Cell<usize>,
    depth: Cell<usize>,
    is_incomplete: Cell<bool>,
    has_used_a_default: Cell<bool>,
    has_empty_block: Cell<bool>,
    workspaces: RefCell<WorkspaceNames>,
}

/// One instance of a module.
struct Module<'p> {
    node: Node<'p>,
    instance: ModuleInstance,
    /// The instance of the call that makes it.
    caller: Option<Object<'p>>,
    named: RefCell<FxHashMap<(&'static str, Name), Value>>,
    instances: RefCell<FxHashMap<*const Merged, Rc<Instances>>>,
    searched: RefCell<FxHashMap<*const Expr, Option<Rc<SearchedList>>>>,
    /// Positions in [`Expansion::modules`].
    children: RefCell<FxHashMap<(Name, Option<InstanceKey>), usize>>,
}

/// One instance of a resource or of a call. A key that is not known stands for every instance of its block.
#[derive(Clone)]
pub struct Object<'p> {
    pub address: Address,
    pub block: &'p Merged,
    pub call: Option<&'p Call>,
    module: Rc<Module<'p>>,
    instance: Instance,
}

/// What the files have at an address.
#[derive(Clone)]
pub enum Found<'p> {
    /// It may hang on [`Object::conditions`].
    Declared(Object<'p>),
    /// It is inside this call, whose module was not read.
    Unread(Object<'p>),
    NoSuchKey,
    /// No inputs could give it: it has an index where the block has `for_each`, or the like.
    OtherKindOfKey,
    NoSuchBlock,
}

impl<'p> Found<'p> {
    pub fn is_absent(&self) -> bool {
        !matches!(self, Self::Declared(_) | Self::Unread(_))
    }

    pub fn declared(self) -> Option<Object<'p>> {
        if let Self::Declared(object) = self { Some(object) } else { None }
    }
}

impl<'p> Object<'p> {
    /// The module that has its block.
    pub fn node(&self) -> Node<'p> {
        self.module.node
    }

    /// A resource's type.
    pub fn kind(&self) -> Option<&str> {
        self.address.resource.as_ref().map(|addr| addr.kind.as_str())
    }

    /// This instance, and then that of each call around it.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |object| object.module.caller.as_ref())
    }

    /// What is not known, and has to hold for it to exist.
    pub fn conditions(&self) -> Vec<&Value> {
        self.lineage().flat_map(|object| conjuncts(&object.instance.condition)).collect()
    }

    /// Those of [`Self::conditions`] that its own block has.
    pub fn own_conditions(&self) -> Vec<&Value> {
        conjuncts(&self.instance.condition)
    }
}

impl<'p> Module<'p> {
    fn new(node: Node<'p>, caller: Option<Object<'p>>) -> Rc<Self> {
        let instance = caller.as_ref().map(|call| call.address.module.clone()).unwrap_or_default();
        let (named, instances, searched, children) = Default::default();
        Rc::new(Self { node, instance, caller, named, instances, searched, children })
    }

    /// `block` has no key, and is written in this module.
    fn object(self: &Rc<Self>, block: &Address, key: Option<InstanceKey>, instance: Instance) -> Option<Object<'p>> {
        let (merged, call) = self.block(block)?;
        let address = block.inside(&self.instance).with_last_key(key);
        Some(Object { address, block: merged, call, module: Rc::clone(self), instance })
    }

    fn block(&self, block: &Address) -> Option<(&'p Merged, Option<&'p Call>)> {
        let module = self.node.module();
        match &block.resource {
            Some(addr) => Some((module.resource(addr)?, None)),
            None => module.call(&block.module.0.first()?.0).map(|call| (&call.block, Some(call))),
        }
    }
}

fn call_named(name: &str) -> Address {
    Address::of_module(ModuleInstance::default().child(name, None))
}

impl<'p> Expansion<'p> {
    pub fn new(top: Node<'p>, given: Given<'p>) -> Self {
        Self {
            top,
            given,
            modules: RefCell::new(vec![Module::new(top, None)]),
            arguments: RefCell::default(),
            remote_outputs: RefCell::default(),
            work: Cell::new(0),
            depth: Cell::new(0),
            is_incomplete: Cell::new(false),
            has_used_a_default: Cell::new(false),
            has_empty_block: Cell::new(false),
            workspaces: RefCell::default(),
        }
    }

    /// Whether a limit was reached, so that two values may look alike and not be.
    pub fn is_incomplete(&self) -> bool {
        self.is_incomplete.get()
    }

    /// Whether anything so far has read the default of a root's variable, or has taken a missing folder for empty.
    pub fn has_used_a_default(&self) -> bool {
        self.has_used_a_default.get()
    }

    /// Whether [`Self::objects`] has met a block with no instances.
    pub fn has_empty_block(&self) -> bool {
        self.has_empty_block.get()
    }

    /// The names that an unknown workspace has been looked up among, or compared with, so far.
    pub fn workspace_names(&self) -> WorkspaceNames {
        self.workspaces.borrow().clone()
    }

    fn root(&self) -> Rc<Module<'p>> {
        Rc::clone(&self.modules.borrow()[0])
    }

    /// Each selected instance of a managed resource, and of a call whose module was not read.
    pub fn objects(&self, selection: &Selection) -> Vec<Object<'p>> {
        let mut found = Vec::new();
        let mut waiting = vec![(self.root(), &selection.blocks)];
        while let Some((module, blocks)) = waiting.pop() {
            let config = module.node.module();
            let managed = config.resources().map(|(_, it)| &it.addr).filter(|addr| addr.mode == Mode::Managed);
            let resources = managed
                .filter(|addr| blocks.has_resource(&addr.name))
                .map(|addr| (Address::of_resource(ModuleInstance::default(), addr.clone(), None), blocks));
            let calls = config.calls.iter().filter_map(|it| Some((call_named(&it.name), blocks.of_call(&it.name)?)));
            for (block, inside) in resources.chain(calls) {
                let objects = self.objects_of(&module, &block);
                if objects.is_empty() {
                    self.has_empty_block.set(true);
                }
                for object in objects.into_iter().take_while(|_| self.spend(1)) {
                    if object.call.is_some() && selection.left_out.contains(&object.address.module) {
                        continue;
                    }
                    match self.called_by(&object) {
                        Some(child) => waiting.push((child, inside)),
                        None => found.push(object),
                    }
                }
            }
        }
        found.sort_by(|a, b| a.address.cmp(&b.address));
        // An override file names a resource once more.
        found.dedup_by(|a, b| a.address == b.address);
        found
    }

    /// The instances of the call `name` in the module at `parent`.
    pub fn instances_of_call(&self, parent: &ModuleInstance, name: &str) -> Vec<Object<'p>> {
        let module = match self.find(&Address::of_module(parent.clone())) {
            _ if parent.0.is_empty() => Some(self.root()),
            found => found.declared().and_then(|call| self.called_by(&call)),
        };
        module.map_or_else(Vec::new, |module| self.objects_of(&module, &call_named(name)))
    }

    fn objects_of(&self, module: &Rc<Module<'p>>, block: &Address) -> Vec<Object<'p>> {
        let Some((merged, _)) = module.block(block) else { return Vec::new() };
        let instances = self.instances(module, merged);
        instances.iter().filter_map(|(key, instance)| module.object(block, key.clone(), instance.clone())).collect()
    }

    /// The module instance that an instance of a call makes, if its module was read.
    fn called_by(&self, object: &Object<'p>) -> Option<Rc<Module<'p>>> {
        let name = &object.call?.name;
        let node = object.module.node.call(name)?.1?;
        let mut modules = self.modules.borrow_mut();
        let mut children = object.module.children.borrow_mut();
        let position = *children.entry((name.clone(), object.address.last_key().cloned())).or_insert_with(|| {
            modules.push(Module::new(node, Some(object.clone())));
            modules.len() - 1
        });
        Some(Rc::clone(&modules[position]))
    }

    pub fn find(&self, address: &Address) -> Found<'p> {
        if let Some(impossible) = self.rule_out(address) {
            return impossible;
        }
        let calls = address.module.0.iter().map(|(name, key)| (call_named(name), key));
        let own = address
            .resource
            .iter()
            .map(|addr| (Address::of_resource(ModuleInstance::default(), addr.clone(), None), &address.key));
        let mut reached: Option<Object<'p>> = None;
        for (block, key) in calls.chain(own) {
            let module = match reached {
                None => self.root(),
                Some(call) => match self.called_by(&call) {
                    Some(module) => module,
                    None => return Found::Unread(call),
                },
            };
            let instance = module.block(&block).and_then(|(merged, _)| self.instances(&module, merged).get(key));
            reached = instance.and_then(|instance| module.object(&block, key.clone(), instance));
            if reached.is_none() {
                return Found::NoSuchKey;
            }
        }
        reached.map_or(Found::NoSuchBlock, Found::Declared)
    }

    /// Why no inputs at all could declare `address`.
    pub fn rule_out(&self, address: &Address) -> Option<Found<'p>> {
        let mut node = self.top;
        let mut fits = true;
        for (name, key) in &address.module.0 {
            let Some((call, child)) = node.call(name) else { return Some(Found::NoSuchBlock) };
            fits &= Repetition::of(&call.block) == repetition_of(key);
            match child {
                Some(child) => node = child,
                None => return (!fits).then_some(Found::OtherKindOfKey),
            }
        }
        if let Some(addr) = &address.resource {
            let Some(repetition) = node.module().repetition_of(addr) else { return Some(Found::NoSuchBlock) };
            fits &= repetition == repetition_of(&address.key);
        }
        (!fits).then_some(Found::OtherKindOfKey)
    }

    /// False once the work is more than any real configuration takes.
    fn spend(&self, work: usize) -> bool {
        self.work.set(self.work.get().saturating_add(work));
        if self.work.get() > MAX_WORK {
            self.is_incomplete.set(true);
        }
        self.work.get() <= MAX_WORK
    }

    fn nested(&self, evaluate: impl FnOnce() -> Value) -> Value {
        if self.depth.get() > MAX_DEPTH || !self.spend(1) {
            return self.give_up();
        }
        self.depth.set(self.depth.get() + 1);
        let value = evaluate();
        self.depth.set(self.depth.get() - 1);
        value
    }

    fn give_up(&self) -> Value {
        self.is_incomplete.set(true);
        Value::input("limit")
    }

    /// `value`, unless it is too large to go through.
    fn bounded(&self, value: Value) -> Value {
        const MAX_SIZE: usize = 2_000_000;
        fn fits(value: &Value, room: &mut usize) -> bool {
            *room = room.saturating_sub(1 + value.as_str().map_or(0, |text| text.len() / 16));
            *room > 0 && value.children().all(|child| fits(child, room))
        }
        let mut room = MAX_SIZE;
        let is_small = fits(&value, &mut room);
        if self.spend((MAX_SIZE - room) / 16) && is_small { value } else { self.give_up() }
    }
}
