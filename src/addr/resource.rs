//! Resources within one module.

use std::fmt;

use super::scan::Scanner;
use super::{Address, Malformed, ModulePath, Name};

/// The kinds of block that use a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
    Action,
}

impl Mode {
    /// By the type of its block. A reference can start with the same word.
    pub fn of_keyword(keyword: &str) -> Option<Self> {
        match keyword {
            "resource" => Some(Self::Managed),
            "data" => Some(Self::Data),
            "ephemeral" => Some(Self::Ephemeral),
            "action" => Some(Self::Action),
            _ => None,
        }
    }
}

/// As in `aws_vpc.main` or `data.aws_region.current`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceAddr {
    pub mode: Mode,
    pub kind: Name,
    pub name: Name,
}

impl ResourceAddr {
    /// The provider's local name when the block has no `provider` argument.
    pub fn implied_provider(&self) -> &str {
        self.kind.split('_').next().unwrap_or_default()
    }

    pub fn is_remote_state(&self) -> bool {
        self.mode == Mode::Data && self.kind == "terraform_remote_state"
    }

    /// Reads a whole address, such as `module.a[0].aws_vpc.main["x"]` or `module.a`, and drops its keys.
    pub fn parse_absolute(text: &str) -> Result<(ModulePath, Option<Self>), Malformed> {
        let address: Address = text.parse()?;
        Ok((address.module.path(), address.resource))
    }

    pub(super) fn scan(scanner: &mut Scanner<'_>) -> Option<Self> {
        let prefixes = [("data.", Mode::Data), ("ephemeral.", Mode::Ephemeral), ("action.", Mode::Action)];
        let mode = prefixes.iter().find(|(prefix, _)| scanner.eat(prefix)).map_or(Mode::Managed, |&(_, mode)| mode);
        let kind = scanner.name()?;
        scanner.expect(".")?;
        Some(Self { mode, kind, name: scanner.name()? })
    }
}

impl fmt::Display for ResourceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.mode {
            Mode::Managed => "",
            Mode::Data => "data.",
            Mode::Ephemeral => "ephemeral.",
            Mode::Action => "action.",
        };
        write!(f, "{prefix}{}.{}", self.kind, self.name)
    }
}
