//! `moved`, `import` and `removed` blocks: what a module says of objects that are not yet where its blocks are.

use rustc_hash::FxHashMap;

use super::declared::Declared;
use super::provider::ProviderUse;
use crate::addr::{Address, InstanceKey, Mode, ModuleInstance, Name, ProviderRef, Relocation, ResourceAddr};
use crate::source::Location;
use crate::syntax::{Block, Expr, ExprKind, StepKind};

#[derive(Clone, Debug)]
pub struct Moved {
    pub block: Declared,
    pub relocation: Relocation,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub block: Declared,
    /// A computed key is [`InstanceKey::Unknown`].
    pub to: Address,
}

#[derive(Clone, Debug)]
pub struct Removed {
    pub block: Declared,
    pub from: Address,
}

/// A module's blocks of these three kinds. Their addresses are relative to it.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub moved: Vec<Moved>,
    pub imports: Vec<Import>,
    pub removed: Vec<Removed>,
    /// By `to`.
    import_positions: FxHashMap<Address, Vec<usize>>,
    /// By `from`, the first of each.
    removed_positions: FxHashMap<Address, usize>,
    /// The blocks that an engine rejects for their form alone, each with the reason.
    pub malformed: Vec<(Location, &'static str)>,
}

impl History {
    pub(super) fn add(&mut self, block: Declared) {
        let location = block.location();
        if let Err(reason) = self.read(block) {
            self.malformed.push((location, reason));
        }
    }

    fn read(&mut self, block: Declared) -> Result<(), &'static str> {
        if block.kind != "import" && ["count", "for_each"].iter().any(|name| block.body.value(name).is_some()) {
            return Err("it takes no count or for_each");
        }
        match block.kind.as_str() {
            "moved" => {
                let relocation = Relocation { from: fixed_end(&block, "from")?, to: fixed_end(&block, "to")? };
                let [from, to] = [&relocation.from, &relocation.to].map(|end| end.resource.as_ref().map(|it| it.mode));
                if from != to {
                    return Err("its two ends are not the same kind of thing");
                }
                self.moved.push(Moved { block, relocation });
            }
            "import" => {
                let to = end(&block, "to")?;
                self.import_positions.entry(to.clone()).or_default().push(self.imports.len());
                self.imports.push(Import { to, block });
            }
            _ => {
                let from = end(&block, "from")?;
                if from != from.without_keys() {
                    return Err("it names an instance, and only a whole block can be removed");
                }
                if from.resource.as_ref().is_some_and(|addr| addr.mode == Mode::Data) {
                    return Err("it names a data source, which has no object");
                }
                let reads_something =
                    |it: &Block| it.body.value("destroy").is_some_and(|it| !it.references().is_empty());
                if block.body.blocks_of("lifecycle").any(reads_something) {
                    return Err("its destroy is not a constant");
                }
                self.removed_positions.entry(from.clone()).or_insert(self.removed.len());
                self.removed.push(Removed { block, from });
            }
        }
        Ok(())
    }

    pub fn imports_to(&self, address: &Address) -> impl Iterator<Item = &Import> + use<'_> {
        self.import_positions.get(address).into_iter().flatten().map(|&position| &self.imports[position])
    }

    /// The first `removed` block that names `address`, or a call around it.
    pub fn removal_of(&self, address: &Address) -> Option<&Removed> {
        if self.removed.is_empty() {
            return None;
        }
        let block = address.without_keys();
        let first = block.enclosing().filter_map(|around| self.removed_positions.get(&around)).min()?;
        Some(&self.removed[*first])
    }

    /// Every address in the blocks.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        let moved = self.moved.iter().flat_map(|moved| [&moved.relocation.from, &moved.relocation.to]);
        let imported = self.imports.iter().map(|import| &import.to);
        moved.chain(imported).chain(self.removed.iter().map(|removed| &removed.from))
    }
}

impl Import {
    /// The configuration that reads the object.
    pub fn provider(&self) -> Option<ProviderRef> {
        match named_provider(&self.block) {
            Some(named) => Some(named),
            None => Some(ProviderRef::default_of(self.to.resource.as_ref()?.implied_provider())),
        }
    }
}

impl Removed {
    /// `None` if it does not say: Terraform then destroys the objects, and OpenTofu forgets them.
    pub fn destroys(&self) -> Option<bool> {
        self.block.body.blocks_of("lifecycle").find_map(|lifecycle| lifecycle.body.value("destroy")?.as_flag())
    }

    pub fn provider(&self) -> Option<ProviderRef> {
        named_provider(&self.block)
    }
}

fn named_provider(block: &Declared) -> Option<ProviderRef> {
    Some(ProviderUse::read(block.body.value("provider")?).ok()?.reference)
}

fn end(block: &Declared, argument: &str) -> Result<Address, &'static str> {
    let written = block.body.value(argument).ok_or("it lacks an address")?;
    address(written).ok_or("an address in it is not that of a resource or a module, written without quotes")
}

fn fixed_end(block: &Declared, argument: &str) -> Result<Address, &'static str> {
    let address = end(block, argument)?;
    if address.has_unknown_key() {
        return Err("a key in it is not a literal");
    }
    Ok(address)
}

/// The address that `expr` spells. A computed key is [`InstanceKey::Unknown`].
pub fn address(expr: &Expr) -> Option<Address> {
    let parts = names_and_keys(expr)?;
    let mut module = ModuleInstance::default();
    let mut rest = &parts[..];
    while let [(keyword, None), call, tail @ ..] = rest
        && keyword == "module"
    {
        module.0.push(call.clone());
        rest = tail;
    }
    let (mode, kind, (name, key)) = match rest {
        [] => return Some(Address::of_module(module)),
        [(keyword, None), (kind, None), last] => (Mode::of_keyword(keyword)?, kind, last),
        [(kind, None), last] if Mode::of_keyword(kind).is_none() => (Mode::Managed, kind, last),
        _ => return None,
    };
    Some(Address::of_resource(module, ResourceAddr { mode, kind: kind.clone(), name: name.clone() }, key.clone()))
}

/// `a.b[0].c` is `a`, `b` with the key 0, and `c`.
fn names_and_keys(expr: &Expr) -> Option<Vec<(Name, Option<InstanceKey>)>> {
    let (root, steps) = expr.unwrapped().as_reference()?;
    let mut parts = vec![(Name::from(root), None)];
    for step in steps {
        match (&step.kind, parts.last_mut()?) {
            (StepKind::Attribute(name), _) => parts.push((name.clone(), None)),
            (StepKind::Index(written), (_, slot @ None)) => *slot = Some(key(written)),
            _ => return None,
        }
    }
    Some(parts)
}

/// The key that an index selects.
pub fn key(index: &Expr) -> InstanceKey {
    match &index.kind {
        ExprKind::String(name) => InstanceKey::Name(name.clone()),
        ExprKind::Number(digits) => digits.parse().map_or(InstanceKey::Unknown(0), InstanceKey::Index),
        _ => InstanceKey::Unknown(0),
    }
}
