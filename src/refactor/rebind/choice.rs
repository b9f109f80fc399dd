//! `--rebind`: the user's own word on which configuration stranded objects get.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};

use super::stranded::{candidates, gone, source_of};
use crate::addr::{ModulePath, ProviderAddr, ProviderRef};
use crate::diagnostic::list;
use crate::model::{Binding, Node, Project, Storage};

/// As in `module.old.aws=aws.ireland`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    module: ModulePath,
    from: ProviderRef,
    /// A configuration of the root.
    to: ProviderRef,
}

impl Choice {
    fn names(&self, addr: &ProviderAddr) -> bool {
        self.module == addr.module && self.from == addr.reference()
    }

    fn old(&self) -> String {
        self.module.qualify(&self.from)
    }

    /// Whether a run with this choice has been applied here already, so that the same command can be repeated.
    fn is_made(&self, top: Node<'_>) -> bool {
        let to = top.resolve(&self.to).addr();
        let is_bound = |addr: &ProviderAddr| to.as_ref() == Some(addr) && self.from.name == addr.provider.kind();
        top.root().resources().any(|(_, resource)| {
            self.module.contains(&resource.module.path())
                && resource.bindings.iter().any(|slot| is_bound(&slot.provider))
        })
    }
}

/// The configuration that was chosen for the orphans of `addr`. One that is still there needs no choice.
pub(super) fn chosen<'p>(choices: &[Choice], top: Node<'p>, addr: &ProviderAddr) -> Option<Binding<'p>> {
    let choice = choices.iter().find(|choice| choice.names(addr))?;
    is_gone(top, addr).then(|| top.resolve(&choice.to))
}

fn is_gone(top: Node<'_>, addr: &ProviderAddr) -> bool {
    addr.key.is_none() && !addr.is_root_default() && top.block_at(addr).is_none()
}

/// Fails on a choice that would be passed over, or that names no configuration of the right provider.
pub fn check_choices(project: &Project, choices: &[Choice]) -> Result<()> {
    if choices.is_empty() {
        return Ok(());
    }
    let open: Vec<_> = project
        .selected()
        .flat_map(|top| gone(top).into_iter().filter(|addr| addr.key.is_none()).map(move |addr| (top, addr)))
        .collect();
    for choice in choices {
        if let Some(other) = choices.iter().find(|other| other.old() == choice.old() && other.to != choice.to) {
            bail!("--rebind gives {} both {} and {}", choice.old(), choice.to, other.to);
        }
        let named: Vec<_> = open.iter().filter(|(_, addr)| choice.names(addr)).collect();
        if named.is_empty() && !project.selected().any(|top| choice.is_made(top)) {
            let is_unread = project.selected().any(|top| matches!(top.root().storage, Storage::Unread(_)));
            let others = match open.iter().map(|(_, addr)| addr.spelled()).collect::<BTreeSet<_>>() {
                names if !names.is_empty() => format!("there are some under {}", list(names)),
                _ if is_unread => "add --remote to read the backend's states".into(),
                _ => "nothing is stranded here".into(),
            };
            bail!("--rebind {choice}: no object is stranded under {}; {others}", choice.old());
        }
        for &&(top, addr) in &named {
            let source = source_of(top, addr);
            let candidates = candidates(top, addr);
            if !candidates.contains(&choice.to) {
                let others = match candidates.is_empty() {
                    true => "add its provider block first".into(),
                    false => format!("it has {}", list(candidates)),
                };
                let root = project.show_folder(top.folder_id());
                bail!("--rebind {choice}: the root {root} has no {} for {}; {others}", choice.to, source.short());
            }
        }
    }
    Ok(())
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.old(), self.to)
    }
}

impl FromStr for Choice {
    type Err = String;

    /// The left side may also be the address as the engine's error message has it.
    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (old, new) = text.rsplit_once('=')?;
            let old = old.parse().map_or_else(|_| old.to_owned(), |addr: ProviderAddr| addr.spelled());
            let mut module = ModulePath::default();
            let mut rest = old.as_str();
            while let Some(inner) = rest.strip_prefix("module.") {
                let (call, tail) = inner.split_once('.')?;
                module = module.child(call);
                rest = tail;
            }
            Some(Self { module, from: rest.parse().ok()?, to: new.parse().ok()? })
        };
        parse().ok_or_else(|| "write the old configuration and the root's, as in module.old.aws=aws.ireland".into())
    }
}
