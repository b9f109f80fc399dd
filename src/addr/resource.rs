//! Resources within one module.

use std::fmt;

use super::scan::Scanner;
use super::{Malformed, ModuleInstance, ModulePath, Name};

/// The kinds of block that use a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
    Action,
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

    /// Reads a whole address, such as `module.a[0].aws_vpc.main["x"]` or `module.a`, and drops its keys.
    pub fn parse_absolute(text: &str) -> Result<(ModulePath, Option<Self>), Malformed> {
        let parse = || {
            let mut scanner = Scanner(text);
            let module = ModuleInstance(scanner.modules()?).path();
            if scanner.is_done() {
                return (!module.is_root()).then_some((module, None));
            }
            let prefixes = [("data.", Mode::Data), ("ephemeral.", Mode::Ephemeral)];
            let mode = prefixes.iter().find(|(prefix, _)| scanner.eat(prefix)).map_or(Mode::Managed, |&(_, mode)| mode);
            let kind = scanner.name()?;
            scanner.expect(".")?;
            let name = scanner.name()?;
            scanner.key();
            scanner.is_done().then_some((module, Some(Self { mode, kind, name })))
        };
        parse().ok_or_else(|| Malformed::new(text, "a resource or module address"))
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
