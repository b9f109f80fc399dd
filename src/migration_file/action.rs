//! One action: a line of shell words.

use std::fmt;
use std::str::FromStr;

use super::wildcard::Wildcard;
use crate::addr::{Address, Mode, ProviderSource, Relocation};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Relocation),
    MoveMatching(Wildcard),
    Forget(Vec<Address>),
    Import { to: Address, id: String },
    ReplaceProvider { old: ProviderSource, new: ProviderSource },
}

impl FromStr for Action {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A shell would take `#` for the start of a comment, and the other tool does not.
        let words = shlex::split(&text.replace('#', "\u{e000}")).ok_or("a quote in this action is not closed")?;
        let words: Vec<String> = words.iter().map(|word| word.replace('\u{e000}', "#")).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let usage = |form: &str| Err(format!("this action takes the form `{form}`, with no options"));
        match words[..] {
            ["mv", from, to] => Ok(Self::Move(relocation(from, to)?)),
            ["xmv", from, to] if !from.contains('*') => Ok(Self::Move(relocation(from, to)?)),
            ["xmv", from, to] => Ok(Self::MoveMatching(Wildcard::new(from, to)?)),
            ["rm", ref addresses @ ..] if !addresses.is_empty() => {
                Ok(Self::Forget(addresses.iter().map(|text| address(text)).collect::<Result<_, _>>()?))
            }
            ["import", to, id] => import(address(to)?, id),
            ["replace-provider", old, new] => Ok(Self::ReplaceProvider { old: source(old)?, new: source(new)? }),
            [verb @ ("mv" | "xmv"), ..] => usage(&format!("{verb} SOURCE DESTINATION")),
            ["rm"] => usage("rm ADDRESS..."),
            ["import", ..] => usage("import ADDRESS ID"),
            ["replace-provider", ..] => usage("replace-provider OLD NEW"),
            [other, ..] => Err(format!("`{other}` is no action: they are mv, xmv, rm, import and replace-provider")),
            [] => Err("this action is empty".to_owned()),
        }
    }
}

pub(super) fn relocation(from: &str, to: &str) -> Result<Relocation, String> {
    let relocation = Relocation { from: address(from)?, to: address(to)? };
    let kind = |address: &Address| address.resource.as_ref().map(|resource| (resource.mode, resource.kind.clone()));
    if kind(&relocation.from) != kind(&relocation.to) {
        return Err(format!("{from} cannot move to {to}: both must be modules, or resources of one type"));
    }
    Ok(relocation)
}

fn address(text: &str) -> Result<Address, String> {
    let hint = if text.contains('[') && !text.contains('"') {
        ". Put an address with a string key in single quotes"
    } else {
        ""
    };
    text.parse().map_err(|error| format!("{error}{hint}"))
}

fn import(to: Address, id: &str) -> Result<Action, String> {
    if to.resource.as_ref().is_none_or(|resource| resource.mode != Mode::Managed) {
        return Err(format!("only a managed resource can be imported, and {to} is none"));
    }
    Ok(Action::Import { to, id: id.to_owned() })
}

fn source(text: &str) -> Result<ProviderSource, String> {
    text.parse().map_err(|error| format!("{error}"))
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, words) = match self {
            Self::Move(Relocation { from, to }) => ("mv", vec![from.to_string(), to.to_string()]),
            Self::MoveMatching(wildcard) => ("xmv", vec![wildcard.from.clone(), wildcard.to.clone()]),
            Self::Forget(addresses) => ("rm", addresses.iter().map(Address::to_string).collect()),
            Self::Import { to, id } => ("import", vec![to.to_string(), id.clone()]),
            Self::ReplaceProvider { old, new } => ("replace-provider", vec![old.to_string(), new.to_string()]),
        };
        f.write_str(verb)?;
        for word in words {
            write!(f, " {}", crate::diagnostic::shell_word(&word))?;
        }
        Ok(())
    }
}
