//! The address of a module call or a resource, with instance keys, and what a move does to it.

use std::fmt;
use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::scan::Scanner;
use super::{InstanceKey, Malformed, ModuleInstance, ResourceAddr};

/// As in `module.a["x"].aws_vpc.main[0]` or `module.a`. With neither a call nor a resource, it is the root module.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub module: ModuleInstance,
    pub resource: Option<ResourceAddr>,
    /// The resource's key. A call's key is in `module`.
    pub key: Option<InstanceKey>,
}

impl Address {
    pub fn of_module(module: ModuleInstance) -> Self {
        Self { module, resource: None, key: None }
    }

    pub fn of_resource(module: ModuleInstance, resource: ResourceAddr, key: Option<InstanceKey>) -> Self {
        Self { module, resource: Some(resource), key }
    }

    /// The key of the resource or the call that the address ends in.
    pub fn last_key(&self) -> Option<&InstanceKey> {
        match &self.resource {
            Some(_) => self.key.as_ref(),
            None => self.module.0.last()?.1.as_ref(),
        }
    }

    pub fn has_unknown_key(&self) -> bool {
        let mut keys = self.module.0.iter().map(|(_, key)| key).chain([&self.key]);
        keys.any(|key| matches!(key, Some(InstanceKey::Unknown(_))))
    }

    pub fn with_last_key(mut self, key: Option<InstanceKey>) -> Self {
        match (&self.resource, self.module.0.last_mut()) {
            (None, Some((_, last))) => *last = key,
            _ => self.key = key,
        }
        self
    }

    /// The block that declares it, whatever the instance.
    pub fn without_keys(&self) -> Self {
        Self { module: self.module.path().instance(), resource: self.resource.clone(), key: None }
    }

    /// This address, which is written in `module`, as the root sees it.
    pub fn inside(&self, module: &ModuleInstance) -> Self {
        Self { module: ModuleInstance([&module.0[..], &self.module.0].concat()), ..self.clone() }
    }

    /// The resource or the call, of the module where this is written, that it starts with.
    pub fn outermost(&self) -> Self {
        match self.module.0.first() {
            Some((call, _)) => Self::of_module(ModuleInstance::default().child(call, None)),
            None => self.without_keys(),
        }
    }

    /// The part of this address below its first `depth` calls.
    pub fn below(&self, depth: usize) -> Self {
        Self { module: ModuleInstance(self.module.0[depth..].to_vec()), ..self.clone() }
    }

    /// This address, and then each module instance around it, the innermost first.
    pub fn enclosing(&self) -> impl Iterator<Item = Self> {
        let depths = (1..=self.module.0.len()).rev();
        let modules = depths.map(|depth| Self::of_module(ModuleInstance(self.module.0[..depth].to_vec())));
        self.resource.is_some().then(|| self.clone()).into_iter().chain(modules)
    }

    /// Every address that [contains](Self::contains) this one, but for the root module's.
    pub fn containers(&self) -> impl Iterator<Item = Self> {
        self.enclosing().flat_map(|around| {
            let whole = around.last_key().is_some().then(|| around.clone().with_last_key(None));
            std::iter::once(around).chain(whole)
        })
    }

    /// Whether `other` is this or is inside it. An address with no last key stands for all its instances.
    pub fn contains(&self, other: &Self) -> bool {
        let has_key = |key: &Option<InstanceKey>| self.last_key().is_none() || self.last_key() == key.as_ref();
        if self.resource.is_some() {
            return self.resource == other.resource && self.module == other.module && has_key(&other.key);
        }
        let Some(((call, _), above)) = self.module.0.split_last() else { return true };
        let found = other.module.0.strip_prefix(above).and_then(<[_]>::first);
        found.is_some_and(|(name, key)| name == call && has_key(key))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.fmt(f)?;
        let Some(resource) = &self.resource else { return Ok(()) };
        if !self.module.0.is_empty() {
            f.write_str(".")?;
        }
        resource.fmt(f)?;
        match &self.key {
            Some(key) => key.fmt(f),
            None => Ok(()),
        }
    }
}

impl FromStr for Address {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        scan(Scanner(text)).ok_or_else(|| Malformed::new(text, "a resource or module address"))
    }
}

fn scan(mut scanner: Scanner<'_>) -> Option<Address> {
    let module = ModuleInstance(scanner.modules()?);
    if scanner.is_done() {
        return (!module.0.is_empty()).then(|| Address::of_module(module));
    }
    let resource = ResourceAddr::scan(&mut scanner)?;
    let key = scanner.key();
    scanner.is_done().then(|| Address::of_resource(module, resource, key))
}

/// The two ends of a move: both resources, or both modules.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relocation {
    pub from: Address,
    pub to: Address,
}

impl Relocation {
    /// With no key at either end, every instance moves and keeps its key. With one, `a` means only the instance
    /// that has no key.
    pub fn is_whole(&self) -> bool {
        self.from.last_key().is_none() && self.to.last_key().is_none()
    }

    /// As a `moved` block, not yet laid out.
    pub fn block(&self) -> String {
        format!("moved {{\nfrom = {}\nto = {}\n}}", self.from, self.to)
    }

    /// Where this move takes `address`. `None` if it does not concern it.
    pub fn apply(&self, address: &Address) -> Option<Address> {
        if self.from.resource.is_none() {
            return self.apply_to_module(address);
        }
        if address.resource != self.from.resource || address.module != self.from.module {
            return None;
        }
        if self.is_whole() {
            return Some(self.to.clone().with_last_key(address.key.clone()));
        }
        (address.key == self.from.key).then(|| self.to.clone())
    }

    fn apply_to_module(&self, address: &Address) -> Option<Address> {
        let Some(((call, key), above)) = self.from.module.0.split_last() else {
            return Some(address.inside(&self.to.module));
        };
        let (found_call, found_key) = address.module.0.strip_prefix(above)?.first()?;
        if found_call != call {
            return None;
        }
        let rest = address.below(above.len() + 1);
        if self.is_whole() {
            return Some(rest.inside(&self.to.clone().with_last_key(found_key.clone()).module));
        }
        (found_key == key).then(|| rest.inside(&self.to.module))
    }
}

/// Moves that are made at once, found by where they start.
pub struct Relocations<'a>(FxHashMap<&'a Address, Vec<(usize, &'a Relocation)>>);

impl<'a> Relocations<'a> {
    pub fn new(moves: impl IntoIterator<Item = &'a Relocation>) -> Self {
        let mut by_start: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (position, relocation) in moves.into_iter().enumerate() {
            by_start.entry(&relocation.from).or_default().push((position, relocation));
        }
        Self(by_start)
    }

    /// Where the first move that concerns `address` takes it.
    pub fn apply(&self, address: &Address) -> Option<Address> {
        let starts = address.containers().chain([Address::default()]);
        let candidates = starts.filter_map(|start| self.0.get(&start)).flatten();
        let results = candidates.filter_map(|(position, relocation)| Some((position, relocation.apply(address)?)));
        results.min().map(|(_, moved)| moved)
    }
}

impl fmt::Display for Relocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.from, self.to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(from: &str, to: &str, address: &str) -> Option<String> {
        let relocation = Relocation { from: from.parse().unwrap(), to: to.parse().unwrap() };
        relocation.apply(&address.parse().unwrap()).map(|address| address.to_string())
    }

    #[test]
    fn a_move_without_keys_keeps_them() {
        assert_eq!(moved("a.x", "module.m.a.y", "a.x[2]").unwrap(), "module.m.a.y[2]");
        assert_eq!(moved("module.m", "module.n", r#"module.m["k"].a.x"#).unwrap(), r#"module.n["k"].a.x"#);
    }

    #[test]
    fn a_move_with_a_key_takes_one_instance() {
        assert_eq!(moved("a.x", "a.x[0]", "a.x").unwrap(), "a.x[0]");
        assert_eq!(moved("a.x", "a.y[0]", "a.x[0]"), None);
        assert_eq!(moved("a.x[0]", "a.y", r#"a.x["0"]"#), None);
    }

    #[test]
    fn a_call_without_a_key_matches_no_instance_on_the_way_to_a_resource() {
        assert_eq!(moved("module.m.a.x", "a.x", "module.m[0].a.x"), None);
    }

    #[test]
    fn an_address_contains_what_a_move_of_it_would_take() {
        let all = ["a.x", "a.x[0]", "a.x[1]", "a.y", "module.m", "module.m[0]", "module.m.a.x", "module.m[0].a.x[0]"];
        let all = all.map(|text| text.parse::<Address>().unwrap());
        for outer in &all {
            let relocation = Relocation { from: outer.clone(), to: outer.clone() };
            for inner in &all {
                assert_eq!(outer.contains(inner), relocation.apply(inner).is_some(), "{outer} and {inner}");
                assert_eq!(outer.contains(inner), inner.containers().any(|it| it == *outer), "{outer} and {inner}");
            }
        }
    }

    #[test]
    fn a_key_is_read_as_the_text_it_stands_for() {
        let address: Address = r#"a.x["q\"\u00e9$${b}"]"#.parse().unwrap();
        assert_eq!(address.key, Some(InstanceKey::string("q\"é${b}")));
        assert_eq!(address.to_string().parse(), Ok(address));
    }
}
