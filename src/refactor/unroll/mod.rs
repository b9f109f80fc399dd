//! `unroll`: a call whose instances need provider settings of their own becomes one call for each key.

mod calls;
mod references;

use std::collections::{BTreeMap, BTreeSet};

use super::lift;
use crate::addr::InstanceKey as Key;
use crate::addr::Name;
use crate::addr::{Address, ModuleInstance, Relocation};
use crate::config::{Call, Written};
use crate::diagnostic::{Code, Diagnostic, count, shell_word};
use crate::eval::concrete::{self, Instances};
use crate::model::{FolderId, Node, Project, Symbol};
use crate::proof::Claim;
use crate::rewrite::names::Taken;
use crate::rewrite::{Draft, Migration, Restrictions, Step};

/// More calls than anyone would want to read.
const MAX_INSTANCES: usize = 500;

/// A call that the lift cannot serve as it stands.
pub struct Repeated {
    pub folder: FolderId,
    pub call: Name,
    /// The modules whose blocks cannot be lifted through it.
    pub subjects: Vec<FolderId>,
    /// False once it is known that nothing refers to the call.
    is_named: bool,
}

/// Each key, with the name of the call that it becomes.
type Names = Vec<(Key, Name)>;

struct Unrolling<'p> {
    node: Node<'p>,
    call: &'p Call,
    collection: Written<'p>,
    instances: Instances,
    names: Names,
}

/// Only the lift knows whether settings depend on the instance, so it is tried, and its edits are thrown away.
pub fn find(project: &Project, restrictions: &Restrictions, cautious: &BTreeSet<FolderId>) -> Vec<Repeated> {
    let mut found: BTreeMap<(FolderId, Name), BTreeSet<FolderId>> = BTreeMap::new();
    for call in lift::plan(&mut Draft::new(project, restrictions), cautious) {
        found.entry((call.folder, call.name)).or_default().insert(call.subject);
    }
    let repeated =
        |((folder, call), subjects)| Repeated { folder, call, subjects: Vec::from_iter(subjects), is_named: true };
    found.into_iter().map(repeated).collect()
}

/// Splits `all` into groups that can be unrolled by one set of edits. A call that something refers to goes by itself,
/// since those references can be inside another of the calls.
pub fn groups(project: &Project, all: Vec<Repeated>) -> Vec<Vec<Repeated>> {
    let mut by_folder: BTreeMap<FolderId, Vec<Repeated>> = BTreeMap::new();
    for repeated in all {
        by_folder.entry(repeated.folder).or_default().push(repeated);
    }
    let mut groups = Vec::new();
    for (folder, calls) in by_folder {
        let uses = crate::model::references::in_module(&project.folder(folder).module);
        let named: BTreeSet<Symbol> = uses.into_iter().map(|found| found.symbol).collect();
        let mut unnamed = Vec::new();
        for mut repeated in calls {
            repeated.is_named = named.contains(&Symbol::Call(repeated.call.clone()));
            if repeated.is_named {
                groups.push(vec![repeated]);
            } else {
                unnamed.push(repeated);
            }
        }
        groups.push(unnamed);
    }
    groups
}

/// `None` if it refuses, or has nothing to do. The calls are of one folder.
pub fn plan(draft: &mut Draft<'_>, group: &[Repeated]) -> Option<Claim> {
    let node = draft.project.first_use(group.first()?.folder)?;
    let mut taken = Taken::with_history(node.module());
    let mut claim: Option<Claim> = None;
    for repeated in group {
        let Some((call, _)) = node.call(&repeated.call) else { continue };
        let Some(collection) = call.repetition() else { continue };
        match Unrolling::of(node, call, collection, &mut taken).and_then(|unrolling| unrolling.write(draft, repeated)) {
            Ok(own) => {
                let claim = claim.get_or_insert_default();
                claim.moves.extend(own.moves);
                claim.trusts_states |= own.trusts_states;
            }
            Err(blocker) => {
                for &subject in &repeated.subjects {
                    draft.refuse(subject, (*blocker).clone());
                }
            }
        }
    }
    claim
}

fn cannot_unroll(call: &Call, reason: &str) -> Diagnostic {
    let summary = format!("module.{} needs provider settings for each instance, and {reason}", call.name);
    Diagnostic::new(Code::PerInstance, summary)
}

impl<'p> Unrolling<'p> {
    fn of(node: Node<'p>, call: &'p Call, collection: Written<'p>, taken: &mut Taken) -> Result<Self, Box<Diagnostic>> {
        let refuse = |reason: &str, why: &str, next: &str| {
            Err(Box::new(cannot_unroll(call, reason).at(collection.location()).why(why).next(next)))
        };
        let by_hand = "Write one call for each instance, or give the module settings that are the same for all.";
        let found = node.project.instances(node.folder_id()).map(|place| concrete::instances(place, &call.name));
        let Some(mut found) = found.collect::<Option<Vec<_>>>() else {
            return refuse(
                "literals and locals do not fix its keys",
                "A root's variable can differ in each workspace, whatever its default. Resources, data sources and most functions are known only to the engine.",
                "Write the keys out, here or in a local, then plan again. Or write one call for each instance.",
            );
        };
        let Some(instances) = found.pop().filter(|last| found.iter().all(|other| other == last)) else {
            return refuse("its keys differ from one caller to the next", "One set of calls must suit all.", by_hand);
        };
        if !(1..=MAX_INSTANCES).contains(&instances.keys.len()) {
            let why = format!("Only a call with 1 to {MAX_INSTANCES} instances is written out.");
            return refuse(&format!("it has {}", count(instances.keys.len(), "instance")), &why, by_hand);
        }
        if call.block.parts().len() > 1 || node.project.is_shared(&call.block.base().file.source, node.folder_id()) {
            let why = "The new calls would have to be right both with and without that file's other uses.";
            let next = "Put the whole call into one ordinary file of this folder, then plan again.";
            return refuse("it is in an override file or a linked file", why, next);
        }
        let names = names(call, &instances.keys, taken);
        Ok(Self { node, call, collection, instances, names })
    }

    fn write(&self, draft: &mut Draft<'p>, repeated: &Repeated) -> Result<Claim, Box<Diagnostic>> {
        let moves = self.moves();
        let title = format!("Unroll module.{} into {}", self.call.name, count(moves.len(), "call"));
        let details = moves.iter().map(ToString::to_string).collect();
        let step = Step::new(Migration::Unroll, self.node.root_id, title).at(self.collection.location());
        let step = draft.step(Step { subjects: repeated.subjects.clone(), details, ..step });
        self.write_calls(draft, step);
        if repeated.is_named {
            self.redirect(draft, step)?;
        }
        if !draft.project.target_of(repeated.folder).has_moved_blocks() {
            if let Some(blocker) = self.without_moved_blocks() {
                return Err(Box::new(blocker));
            }
        } else if self.could_be_in_state() {
            let blocks: Vec<String> = moves.iter().map(Relocation::block).collect();
            draft.append_to(step, repeated.folder, "moved", &blocks.join("\n\n"));
            return Ok(Claim::default());
        }
        let moves = moves.into_iter().map(|relocation| (repeated.folder, relocation)).collect();
        Ok(Claim { moves, trusts_states: true, ..Claim::default() })
    }

    fn moves(&self) -> Vec<Relocation> {
        let call = |name: &str, key| Address::of_module(ModuleInstance::default().child(name, key));
        let relocation = |(key, name): &(Key, Name)| Relocation {
            from: call(&self.call.name, Some(key.clone())),
            to: call(name, None),
        };
        self.names.iter().map(relocation).collect()
    }

    fn places(&self) -> impl Iterator<Item = Node<'p>> + use<'p> {
        self.node.project.instances(self.node.folder_id())
    }

    /// The instances of the call that the states of `place`'s root hold, each with the address of its module.
    fn held(&self, place: Node<'_>) -> BTreeSet<String> {
        let (path, states) = (place.path().child(&self.call.name), &place.root().states);
        let modules = states.iter().flat_map(|state| &state.resources).map(|resource| &resource.module);
        let inside = modules.filter(|module| path.contains(&module.path()));
        inside.map(|module| ModuleInstance(module.0[..path.0.len()].to_vec()).to_string()).collect()
    }

    /// A root with no state here may have one in another checkout, and older `moved` blocks may lead to the call.
    fn could_be_in_state(&self) -> bool {
        self.places().any(|place| {
            place.root().states.is_empty()
                || !place.root().has_read_every_state()
                || !self.held(place).is_empty()
                || place.lineage().any(|above| !above.module().history.moved.is_empty())
        })
    }

    fn without_moved_blocks(&self) -> Option<Diagnostic> {
        let is_unread = |place: Node<'_>| place.root().lacks_a_state();
        let place = self.places().find(|&place| is_unread(place) || !self.held(place).is_empty())?;
        let (held, mut commands) = (self.held(place), String::new());
        for (key, name) in &self.names {
            let last = format!("module.{}{key}", self.call.name);
            let assumed = is_unread(place).then(|| place.path().qualify(&last));
            for from in held.iter().chain(&assumed) {
                let Some(above) = from.strip_suffix(&last) else { continue };
                let to = shell_word(&format!("{above}module.{name}"));
                commands += &format!("\nterraform state mv {} {to}", shell_word(from));
            }
        }
        let (paths, remote) = (&place.project.paths, if is_unread(place) { " --remote" } else { "" });
        let blocker = cannot_unroll(self.call, "new calls would need `moved` blocks, which came with 1.1")
            .at(self.collection.location())
            .why("A state may hold its instances, and the engine would destroy each object and create it again.")
            .next(format!(
                "Upgrade with --to 1.1 or later. Or run these in every workspace of {}, and then {} before any other apply:{commands}",
                place.project.show_folder(place.top().folder_id()),
                paths.again(&format!("apply --unroll{remote}"))
            ));
        (!commands.is_empty()).then_some(blocker)
    }
}

/// After the call and the key.
fn names(call: &Call, keys: &[Key], taken: &mut Taken) -> Names {
    let name = |key: &Key| {
        let text = match key {
            Key::Index(_) | Key::Unknown(_) => key.literal(),
            Key::Name(name) => name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect(),
        };
        (key.clone(), taken.claim(&Symbol::Call("".into()), &[format!("{}_{text}", call.name)]).name().into())
    };
    keys.iter().map(name).collect()
}
