//! The shape of a generated repository. Every tree is one that its engine accepts.

use std::collections::BTreeSet;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Terraform012,
    Terraform013,
    Terraform115,
    Tofu111,
}

impl Engine {
    /// The value for `--to`.
    pub fn target(self) -> &'static str {
        match self {
            Self::Terraform012 => "0.12",
            Self::Terraform013 => "0.13",
            Self::Terraform115 => "1.15",
            Self::Tofu111 => "tofu-1.11",
        }
    }

    /// Whether it has `configuration_aliases`, and refuses to pass a provider over a module's own.
    pub fn is_modern(self) -> bool {
        matches!(self, Self::Terraform115 | Self::Tofu111)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    /// Starts quickly, but takes no settings.
    Null,
    Aws,
}

/// `None` is the default provider.
pub type Alias = Option<&'static str>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declaration {
    /// No block: a default is inherited, and an alias must be passed.
    Absent,
    /// Listed in `configuration_aliases`.
    Required,
    /// A proxy for the calls that pass it, and a real configuration for the others.
    Empty,
    /// A proxy on old engines, and configured on modern ones.
    VersionOnly,
    Configured,
}

/// A provider name that a module uses.
pub struct Slot {
    pub alias: Alias,
    pub declaration: Declaration,
    /// How many calls in a hundred pass it.
    passed: u8,
}

impl Slot {
    pub fn has_block(&self) -> bool {
        !matches!(self.declaration, Declaration::Absent | Declaration::Required)
    }

    /// The engines fail on passing a default provider that is only inherited.
    fn can_be_passed_on(&self) -> bool {
        self.has_block() || self.alias.is_some()
    }
}

/// Pairs of the name inside the module and the caller's name.
pub type Passes = Vec<(Alias, Alias)>;

pub struct Call {
    pub name: &'static str,
    pub module: usize,
    pub passes: Passes,
    /// The map that an override file puts in place of `passes`.
    pub overriding_passes: Option<Passes>,
}

pub struct Module {
    pub slots: Vec<Slot>,
    pub calls: Vec<Call>,
}

pub struct Tree {
    pub engine: Engine,
    pub provider: Provider,
    pub roots: Vec<Module>,
    /// A module calls only those before it.
    pub modules: Vec<Module>,
}

// Calls and aliases share names, so that an alias named after a call can collide.
const ALIASES: [&str; 2] = ["edge", "app_edge"];
const CALLS: [&str; 3] = ["app", "edge", "data-store"];

pub fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[usize::from(rng.u8(..choices.len() as u8))]
}

impl Tree {
    pub fn generate(rng: &mut Rng, engine: Engine, provider: Provider) -> Self {
        let mut tree = Self { engine, provider, roots: Vec::new(), modules: Vec::new() };
        for _ in 0..pick(rng, &[1, 2, 2, 3, 3, 4]) {
            let calls = if tree.modules.is_empty() { 0 } else { pick(rng, &[0, 1, 1, 1, 1, 2]) };
            let module = tree.module(rng, calls, Self::module_slot);
            tree.modules.push(module);
        }
        for _ in 0..pick(rng, &[1, 1, 1, 2]) {
            let calls = pick(rng, &[1, 1, 2]);
            let root = tree.module(rng, calls, Self::root_slot);
            tree.roots.push(root);
        }
        tree
    }

    /// The modules that some root reaches. Any other would look like a root itself.
    pub fn called_modules(&self) -> BTreeSet<usize> {
        let mut called = BTreeSet::new();
        let mut pending: Vec<&Call> = self.roots.iter().flat_map(|root| &root.calls).collect();
        while let Some(call) = pending.pop() {
            if called.insert(call.module) {
                pending.extend(&self.modules[call.module].calls);
            }
        }
        called
    }

    fn module(&self, rng: &mut Rng, calls: usize, slot: fn(&Self, &mut Rng, Alias) -> Slot) -> Module {
        let mut slots = vec![slot(self, rng, None)];
        for alias in ALIASES {
            if chance(rng, 30) {
                slots.push(slot(self, rng, Some(alias)));
            }
        }
        let mut names = CALLS;
        rng.shuffle(&mut names);
        let mut module = Module { slots, calls: Vec::new() };
        for &name in &names[..calls] {
            // Favouring the newest module makes chains, and so depth.
            let newest = self.modules.len() - 1;
            let callee = if chance(rng, 65) { newest } else { usize::from(rng.u8(..=newest as u8)) };
            let inner = self.modules[callee].slots.iter().filter(|slot| chance(rng, slot.passed));
            let inner: Vec<Alias> = inner.map(|slot| slot.alias).collect();
            if !inner.is_empty() && !module.slots.iter().any(Slot::can_be_passed_on) {
                module.slots.push(slot(self, rng, Some(ALIASES[0])));
            }
            let outer: Vec<Alias> = module.slots.iter().filter(|s| s.can_be_passed_on()).map(|s| s.alias).collect();
            let passes = |rng: &mut Rng| inner.iter().map(|&name| (name, pick(rng, &outer))).collect();
            let overriding_passes = (!inner.is_empty() && chance(rng, 15)).then(|| passes(rng));
            module.calls.push(Call { name, module: callee, passes: passes(rng), overriding_passes });
        }
        module
    }

    fn root_slot(&self, rng: &mut Rng, alias: Alias) -> Slot {
        let declaration = match self.provider {
            _ if alias.is_none() && chance(rng, 25) => Declaration::Absent,
            Provider::Aws if chance(rng, 90) => Declaration::Configured,
            _ => Declaration::Empty,
        };
        Slot { alias, declaration, passed: 0 }
    }

    fn module_slot(&self, rng: &mut Rng, alias: Alias) -> Slot {
        use Declaration::{Absent, Configured, Empty, Required, VersionOnly};
        let modern = self.engine.is_modern();
        let declaration = match alias {
            _ if self.provider == Provider::Aws && chance(rng, 55) => Configured,
            None => pick(rng, &[Absent, Absent, Empty, Empty, VersionOnly]),
            Some(_) if modern => pick(rng, &[Absent, Required, Required, Empty, Empty, Empty, VersionOnly]),
            Some(_) => pick(rng, &[Empty, Empty, Empty, VersionOnly]),
        };
        let passed = match declaration {
            Absent if alias.is_none() => 30,
            Absent | Required => 100,
            VersionOnly | Configured if modern => 0,
            Configured => 25,
            Empty | VersionOnly => pick(rng, &[0, 0, 50, 100]),
        };
        Slot { alias, declaration, passed }
    }
}
