//! What a command line names: something that a module declares, from a module at or above that one.

use std::fmt;
use std::str::FromStr;

use super::references::Symbol;
use super::tree::Node;
use crate::addr::{Address, InstanceKey, Mode, ModuleInstance, ProviderRef};
use crate::syntax::is_identifier;

/// As in `var.region`, `module.app.aws_instance.web["a"]` or `provider.aws.edge`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Locator {
    /// The calls that lead to the module that declares it.
    pub module: ModuleInstance,
    pub symbol: Symbol,
    pub key: Option<InstanceKey>,
}

impl Locator {
    /// `None` for what has no place in a state.
    pub fn address(&self) -> Option<Address> {
        Some(self.symbol.address()?.with_last_key(self.key.clone()).inside(&self.module))
    }

    fn of(address: Address) -> Option<Self> {
        let Address { mut module, resource, key } = address;
        let Some(resource) = resource else {
            let (name, key) = module.0.pop()?;
            return Some(Self { module, symbol: Symbol::Call(name), key });
        };
        let symbol = match (resource.mode, resource.kind.as_str()) {
            (Mode::Managed, "var") => Symbol::Variable(resource.name),
            (Mode::Managed, "local") => Symbol::Local(resource.name),
            (Mode::Managed, "output") => Symbol::Output(resource.name),
            (Mode::Managed, "provider") => Symbol::Provider(ProviderRef::default_of(resource.name)),
            _ => Symbol::Resource(resource),
        };
        (key.is_none() || symbol.address().is_some()).then_some(Self { module, symbol, key })
    }

    /// `provider.aws.edge` is `provider.aws` and one more word.
    fn of_alias(text: &str) -> Option<Self> {
        let (start, alias) = text.rsplit_once('.')?;
        let mut locator = Self::of(start.parse().ok()?)?;
        let Symbol::Provider(reference) = &mut locator.symbol else { return None };
        reference.alias = Some(alias.into());
        Some(locator)
    }
}

impl FromStr for Locator {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let locator = text.parse().ok().and_then(Self::of).or_else(|| Self::of_alias(text));
        match locator {
            Some(locator) if is_identifier(locator.symbol.name()) => Ok(locator),
            _ => Err(format!(
                "`{}` is not an address such as aws_vpc.main, module.app, var.name, local.name, output.name or \
                 provider.aws.edge",
                text.escape_debug()
            )),
        }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.0.is_empty() {
            write!(f, "{}.", self.module)?;
        }
        self.symbol.fmt(f)?;
        match &self.key {
            Some(key) => key.fmt(f),
            None => Ok(()),
        }
    }
}

/// Everything that `node` declares, and what the local modules up to `depth` calls below it do.
pub fn all_below(node: Node<'_>, depth: usize) -> Vec<Locator> {
    let locator = |symbol| Locator { module: ModuleInstance::default(), symbol, key: None };
    let mut all: Vec<Locator> = Symbol::all_in(node.module()).into_iter().map(locator).collect();
    if depth == 0 {
        return all;
    }
    for (call, child) in node.calls() {
        let Some(child) = child.filter(|child| !child.is_downloaded()) else { continue };
        for mut inner in all_below(child, depth - 1) {
            inner.module.0.insert(0, (call.name.clone(), None));
            all.push(inner);
        }
    }
    all
}
