//! What the engine would do with each object of one deployment: keep it, destroy it or create it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Block;
use super::deployments::Compared;
use super::moved_from::{has_left, moved_in_state};
use super::state::Deployed;
use crate::addr::{Address, InstanceKey, ModuleInstance};
use crate::config::{Ignores, Merged};
use crate::diagnostic::Code;
use crate::eval::concrete::Value;
use crate::eval::expansion::{ANY_INDEX, Blocks, Comparison, Expansion, Found, Object, Sameness, Selection};
use crate::model::{Moves, Node, Statement};
use crate::source::Location;

/// What is taken to be known of the root's variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// The deployment's inputs, and else the defaults.
    Inputs,
    /// Only its inputs. This is for the blocks that a default switches off, since `TF_VAR_` can switch them on.
    NoDefaults,
    /// Nothing. This is for the objects of a state whose keys the inputs do not give.
    State,
}

pub struct Kept<'p> {
    pub deployed: Deployed<'p>,
    /// For an object that lands in a module which was not read, the call.
    pub new: Object<'p>,
}

pub struct Loss<'p> {
    pub deployed: Deployed<'p>,
    /// Where the `moved` blocks leave it.
    pub landing: Address,
    /// The move that the engine passes over, and the object that is in its way.
    pub blocked: Option<(Statement<'p>, Address)>,
    pub successor: Successor,
    /// The new objects that nothing shows to be different ones.
    pub possible: Vec<Address>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Successor {
    None,
    /// The likeliest first.
    Likely(Vec<Address>),
    Sure(Address),
}

impl Successor {
    pub fn candidates(&self) -> &[Address] {
        match self {
            Self::None => &[],
            Self::Likely(news) => news,
            Self::Sure(new) => std::slice::from_ref(new),
        }
    }
}

/// Why the files do not decide what becomes of an object.
pub enum Gap<'p> {
    /// Blocks move some of its keys, or it loses its `count`, and its keys are not known.
    Keys,
    /// It may meet this other object at the end of a move.
    Collision(Statement<'p>, Address),
    /// Blocks move objects out of a module that was not read. They may be all that it has.
    Module,
}

pub struct Diff<'a, 'p> {
    pub compared: Compared<'a, 'p>,
    pub old: &'a Expansion<'p>,
    pub new: &'a Expansion<'p>,
    pub basis: Basis,
    pub deployment: String,
    pub moves: &'a Moves<'p>,
    /// The blocks whose objects are compared. The change leaves all others as they are.
    pub selection: Selection,
    /// The instances of calls that stand for others with the same inputs.
    pub originals: FxHashSet<ModuleInstance>,
    pub kept: Vec<Kept<'p>>,
    pub losses: Vec<Loss<'p>>,
    /// The losses that a `removed` block accounts for.
    pub removed: Vec<Loss<'p>>,
    /// The losses that have been moved in the state, or that a migration file moves there.
    pub migrated: Vec<Loss<'p>>,
    pub gaps: Vec<(Deployed<'p>, Gap<'p>)>,
    pub created: Vec<Object<'p>>,
    /// By the address in the working tree, that in the base.
    pub origins: FxHashMap<Address, Address>,
    /// The reverse, for objects that no `moved` block takes there.
    pub paired: FxHashMap<Address, Address>,
    /// The instances of calls that hold objects whose addresses are not known.
    unread: FxHashSet<Address>,
    /// The callers that can be seen say how a module is used. Of the others, only what they may switch on is added.
    is_left_to_callers: bool,
    moved_in_state: OnceCell<Vec<(usize, Address)>>,
    ignores: RefCell<Ignores>,
}

impl<'a, 'p> Diff<'a, 'p> {
    pub fn new(
        compared: Compared<'a, 'p>,
        old: &'a Expansion<'p>,
        new: &'a Expansion<'p>,
        basis: Basis,
        deployment: String,
        moves: &'a Moves<'p>,
    ) -> Self {
        let Compared { versions, root, .. } = compared;
        let is_left_to_callers = basis != Basis::NoDefaults
            && versions.is_module_alone(root)
            && new.top.module().dir != versions.after.paths.dir
            && versions.has_deployed_caller(root);
        Self {
            is_left_to_callers,
            compared,
            old,
            new,
            basis,
            deployment,
            moves,
            selection: Selection::default(),
            originals: FxHashSet::default(),
            kept: Vec::new(),
            losses: Vec::new(),
            removed: Vec::new(),
            migrated: Vec::new(),
            gaps: Vec::new(),
            created: Vec::new(),
            origins: FxHashMap::default(),
            paired: FxHashMap::default(),
            unread: FxHashSet::default(),
            moved_in_state: OnceCell::new(),
            ignores: RefCell::default(),
        }
    }

    /// `assumed` is what the base declares. Without a state, that is also what is `deployed`.
    pub fn apply_moves(&mut self, assumed: &[Object<'p>], deployed: Vec<Deployed<'p>>) {
        let collisions = collisions(&deployed, self.moves);
        if deployed.first().is_some_and(Deployed::is_in_a_state) {
            let landings = assumed.iter().map(|it| (self.moves.follow(&it.address), it.address.clone()));
            self.origins = landings.collect();
        }
        for (position, deployed) in deployed.into_iter().enumerate() {
            match collisions.get(&position).cloned() {
                Some(Collision { statement, other, is_sure: true, at }) => {
                    self.lose(deployed, at, Some((statement, other)))
                }
                Some(Collision { statement, other, .. }) => {
                    self.gaps.push((deployed, Gap::Collision(statement, other)))
                }
                None => self.place(deployed),
            }
        }
        let mut held: FxHashSet<&Address> = self.kept.iter().map(|kept| &kept.new.address).collect();
        let undecided: Vec<Address> = self.gaps.iter().map(|(it, _)| self.moves.follow(&it.address)).collect();
        held.extend(&undecided);
        let blocks: FxHashSet<Address> = held.iter().map(|address| address.without_keys()).collect();
        let open: FxHashSet<Address> =
            held.iter().filter(|it| it.has_unknown_key()).map(|it| it.without_keys()).collect();
        let may_be_held = |address: &Address| {
            let sharers = if address.has_unknown_key() { &blocks } else { &open };
            held.contains(address) || sharers.contains(&address.without_keys()) || self.is_in_unread_call(address)
        };
        let mut created = self.new.objects(&self.selection);
        created.retain(|object| !may_be_held(&object.address));
        self.created = created;
    }

    fn place(&mut self, deployed: Deployed<'p>) {
        let landing = self.moves.follow(&deployed.address);
        match self.new.find(&landing) {
            Found::Declared(new) | Found::Unread(new) => {
                if landing.resource.is_none() {
                    self.unread.insert(landing.clone());
                }
                self.origins.insert(landing, deployed.old.clone());
                self.kept.push(Kept { deployed, new });
            }
            _ if self.is_taken_apart(&deployed) => self.gaps.push((deployed, Gap::Module)),
            _ if self.may_keep_some_keys(&deployed.address, &landing) => self.gaps.push((deployed, Gap::Keys)),
            _ => self.lose(deployed, landing, None),
        }
    }

    fn lose(&mut self, deployed: Deployed<'p>, landing: Address, blocked: Option<(Statement<'p>, Address)>) {
        let top = self.new.top;
        let is_removed = top.removal_of(&landing).is_some();
        let loss = Loss { deployed, landing, blocked, successor: Successor::None, possible: Vec::new() };
        if self.is_migrated(&loss.deployed.old) {
            self.migrated.push(loss);
        } else if is_removed {
            self.removed.push(loss);
        } else {
            self.losses.push(loss);
        }
    }

    fn is_taken_apart(&self, deployed: &Deployed<'p>) -> bool {
        let call = deployed.address.without_keys();
        let takes_a_part = |from: Address| from != call && call.contains(&from);
        call.resource.is_none()
            && !deployed.is_in_a_state()
            && self.moves.statements().iter().any(|it| takes_a_part(it.absolute().from.without_keys()))
    }

    /// Where the keys of `address` are not known, it is lost only if no key at all could be kept.
    fn may_keep_some_keys(&self, address: &Address, landing: &Address) -> bool {
        if !address.has_unknown_key() {
            return false;
        }
        let mut first = address.clone();
        for key in keys_mut(&mut first).filter(|key| **key == Some(ANY_INDEX)) {
            *key = Some(InstanceKey::Index(0));
        }
        let block = landing.without_keys();
        let moves_a_key = self.moves.statements().iter().any(|statement| {
            let from = statement.absolute().from;
            from != from.without_keys() && from.without_keys().contains(&block)
        });
        moves_a_key || !self.new.find(&self.moves.follow(&first)).is_absent()
    }

    /// Whether a call has the same instances in both versions, and objects in them that are not listed.
    pub fn is_partly_listed(&self, call: &Address) -> bool {
        let mut names = call.module.0.iter().map(|(name, _)| name);
        let inside = names.try_fold(&self.selection.blocks, |blocks, name| blocks.of_call(name));
        call.resource.is_none() && matches!(inside, Some(Blocks::Only(_)))
    }

    pub fn is_in_unread_call(&self, address: &Address) -> bool {
        !self.unread.is_empty() && address.enclosing().any(|around| self.unread.contains(&around))
    }

    /// Where the object that the base has at `old` is now, or would be with the missing blocks.
    pub fn destination(&self, old: &Address) -> Address {
        self.paired.get(old).cloned().unwrap_or_else(|| self.moves.follow(old))
    }

    /// Compares values that refer to objects, wherever those have moved.
    pub fn comparison(&self) -> Comparison<'_> {
        let unsure = self.losses.iter().chain(&self.migrated).filter(|it| !it.successor.candidates().is_empty());
        let unsure: FxHashMap<&Address, &[Address]> =
            unsure.map(|it| (&it.deployed.old, it.successor.candidates())).collect();
        Comparison::new(move |old, new| {
            let is_followed =
                may_be_one(&self.destination(old), new) || unsure.get(old).is_some_and(|it| it.contains(new));
            if is_followed {
                Sameness::Same
            } else if self.is_migrated(old) || self.is_imported(new) || old.resource.is_none() || new.resource.is_none()
            {
                Sameness::Unknown
            } else {
                Sameness::Differs
            }
        })
    }

    fn is_migrated(&self, old: &Address) -> bool {
        let commented = || moved_in_state(self.compared.versions, self.old.top, self.new.top);
        self.new.top.root().migrated.iter().any(|from| from.contains(old))
            || has_left(self.moved_in_state.get_or_init(commented), old)
    }

    pub fn is_imported(&self, address: &Address) -> bool {
        self.new.top.module().history.imports.iter().any(|import| may_be_one(&import.to, address))
    }

    /// Whether a finding about the object is for this run to make.
    pub fn reports(&self, deployed: &Deployed<'p>) -> bool {
        let Compared { versions, root, judged, .. } = self.compared;
        if !versions.is_module_alone(root) {
            return versions.covers(self.old.top, &deployed.old);
        }
        !self.is_left_to_callers && !deployed.object.as_ref().is_some_and(|object| judged.contains(&block_of(object)))
    }

    /// Whether a comment in the working tree accepts a finding about `address`: on its block or on a call around it, or
    /// one that names it.
    pub fn accepts(&self, code: Code, address: &Address) -> bool {
        accepts(self.new.top, &mut self.ignores.borrow_mut(), code, address)
    }

    /// Whether a comment names `address`, in its module or in one above.
    pub fn is_named(&self, code: Code, address: &Address) -> bool {
        is_named(self.new.top, &mut self.ignores.borrow_mut(), code, address)
    }

    pub fn accepts_at(&self, code: Code, location: &Location) -> bool {
        self.ignores.borrow_mut().accepts_at(location, code)
    }
}

/// Whether a comment in the root `top` accepts this finding for `address`.
pub fn accepts(top: Node<'_>, ignores: &mut Ignores, code: Code, address: &Address) -> bool {
    let mut parts = blocks_to(top, address).into_iter().flat_map(Merged::parts);
    is_named(top, ignores, code, address) || parts.any(|part| ignores.accepts_at(&part.location(), code))
}

fn is_named(top: Node<'_>, ignores: &mut Ignores, code: Code, address: &Address) -> bool {
    let mut names = address.module.0.iter().map(|(name, _)| name);
    let nodes = std::iter::successors(Some(top), |node| node.call(names.next()?)?.1);
    nodes.enumerate().any(|(depth, node)| {
        let inside = address.below(depth);
        node.module().files().any(|file| ignores.names(&file.source, code, &inside))
    })
}

/// Whether they are one address, but for keys that are not known.
pub fn may_be_one(one: &Address, other: &Address) -> bool {
    let fits = |(own, others): (&Option<InstanceKey>, &Option<InstanceKey>)| {
        own == others || [own, others].iter().any(|key| matches!(key, Some(InstanceKey::Unknown(_))))
    };
    one == other || (one.without_keys() == other.without_keys() && keys(one).zip(keys(other)).all(fits))
}

pub fn keys(address: &Address) -> impl Iterator<Item = &Option<InstanceKey>> {
    address.module.0.iter().map(|(_, key)| key).chain([&address.key])
}

pub fn keys_mut(address: &mut Address) -> impl Iterator<Item = &mut Option<InstanceKey>> {
    address.module.0.iter_mut().map(|(_, key)| key).chain([&mut address.key])
}

/// The blocks that are declared on the way to `address`, the outermost first.
pub fn blocks_to<'p>(top: Node<'p>, address: &Address) -> Vec<&'p Merged> {
    let mut blocks = Vec::new();
    let mut node = top;
    for (name, _) in &address.module.0 {
        let Some((call, child)) = node.call(name) else { return blocks };
        blocks.push(&call.block);
        let Some(child) = child else { return blocks };
        node = child;
    }
    blocks.extend(address.resource.as_ref().and_then(|addr| node.module().resource(addr)));
    blocks
}

fn block_of(object: &Object<'_>) -> Block {
    let depth = object.address.module.0.len() - usize::from(object.call.is_some());
    (object.node().module().dir.clone(), object.address.below(depth).without_keys())
}

pub fn blocks_of(objects: &[Object<'_>]) -> BTreeSet<Block> {
    let mut seen = FxHashSet::default();
    objects.iter().filter(|object| seen.insert(std::ptr::from_ref(object.block))).map(block_of).collect()
}

/// A move onto an address that is taken. The engine only warns, and leaves the object `at` where it was.
#[derive(Clone)]
struct Collision<'p> {
    statement: Statement<'p>,
    at: Address,
    other: Address,
    is_sure: bool,
}

/// By the position of the object that cannot move.
///
/// Neither two resources nor two modules merge. So a whole resource needs a name with no instances, and a module an
/// instance with no resources.
fn collisions<'p>(deployed: &[Deployed<'p>], moves: &Moves<'p>) -> FxHashMap<usize, Collision<'p>> {
    let mut found = FxHashMap::default();
    if moves.statements().is_empty() {
        return found;
    }
    let mut instances: FxHashMap<Address, usize> = FxHashMap::default();
    let mut containers: FxHashMap<Address, Vec<usize>> = FxHashMap::default();
    for (position, Deployed { address, .. }) in deployed.iter().enumerate() {
        instances.insert(address.clone(), position);
        containers.entry(Address::of_module(address.module.clone())).or_default().push(position);
        if address.resource.is_some() {
            containers.entry(address.clone().with_last_key(None)).or_default().push(position);
        }
    }
    for (position, own) in deployed.iter().enumerate() {
        let mut at = own.address.clone();
        for statement in moves.route(&own.address).1 {
            let Some(next) = statement.apply(&at) else { break };
            let container = match &statement.relocation.from.resource {
                None => containers.get(&Address::of_module(next.module.clone())),
                Some(_) if statement.relocation.is_whole() => containers.get(&next.clone().with_last_key(None)),
                Some(_) => None,
            };
            let others = container.into_iter().flatten().chain(instances.get(&next)).map(|&other| &deployed[other]);
            if let Some((other, is_sure)) =
                others.filter_map(|it| Some((it, both_exist(own, it)?))).max_by_key(|it| it.1)
            {
                found.insert(position, Collision { statement, at: at.clone(), other: other.address.clone(), is_sure });
                break;
            }
            at = next;
        }
        if !found.contains_key(&position) {
            instances.entry(at).or_insert(position);
        }
    }
    found
}

/// Whether they surely exist together. `None` if they never do.
fn both_exist(one: &Deployed<'_>, other: &Deployed<'_>) -> Option<bool> {
    let (own, others) = (one.conditions(), other.conditions());
    if one.is_in_a_state() || own == others {
        return Some(true);
    }
    (!own.iter().any(|a| others.iter().any(|b| excludes(a, b) || excludes(b, a)))).then_some(false)
}

fn excludes(one: &Value, other: &Value) -> bool {
    match (one.as_call(), other.as_call()) {
        (Some(("!", [opposite])), _) => opposite == other,
        (Some(("==", [left, right])), Some(("==", [same, another]))) => {
            left == same && right.is_known() && another.is_known() && right != another
        }
        (Some(("==", [left, right])), _) => left == other && *right == Value::Bool(false),
        _ => false,
    }
}
