//! Engines, their versions, and what each can read.

use std::fmt;
use std::str::FromStr;

use super::Malformed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// The version, and how many of its three numbers were written. A pre-release counts as its release.
    pub(super) fn parse_partial(text: &str) -> Option<(Self, usize)> {
        let numbers = text.trim().trim_start_matches('v').split(['-', '+']).next()?;
        let numbers: Vec<u32> = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let at = |index: usize| numbers.get(index).copied().unwrap_or(0);
        (numbers.len() <= 3).then(|| (Self::new(at(0), at(1), at(2)), numbers.len()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl FromStr for Version {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        Self::parse_partial(text).map(|(version, _)| version).ok_or_else(|| Malformed::new(text, "a version"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flavor {
    Terraform,
    OpenTofu,
}

impl Flavor {
    /// The host that this engine fills into provider addresses.
    pub fn registry(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::OpenTofu => "registry.opentofu.org",
        }
    }

    pub fn of_registry(host: &str) -> Option<Self> {
        [Self::Terraform, Self::OpenTofu].into_iter().find(|flavor| flavor.registry() == host)
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "tofu",
        }
    }
}

/// The engine to write for: a minor release of Terraform or OpenTofu. The older of two is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    release: (u32, u32),
    flavor: Flavor,
}

impl Target {
    pub(crate) const OLDEST: Self = Self::terraform(0, 11);

    pub(crate) const fn terraform(major: u32, minor: u32) -> Self {
        Self { release: (major, minor), flavor: Flavor::Terraform }
    }

    /// The target for an engine's version. Anything before 0.11 is read as 0.11.
    pub(crate) fn of(flavor: Flavor, version: Version) -> Self {
        match flavor {
            Flavor::Terraform => Self::terraform(version.major, version.minor).max(Self::OLDEST),
            Flavor::OpenTofu => Self { release: (version.major, version.minor).max((1, 6)), flavor },
        }
    }

    /// The releases that were measured or lie between measured ones, newest first.
    pub(crate) fn known(flavor: Flavor) -> impl Iterator<Item = Self> {
        let (ones, zeros) = match flavor {
            Flavor::Terraform => (0..16, 11..16),
            Flavor::OpenTofu => (6..12, 0..0),
        };
        zeros
            .map(|minor| (0, minor))
            .chain(ones.map(|minor| (1, minor)))
            .rev()
            .map(move |release| Self { release, flavor })
    }

    /// The release of `flavor` that reads what this one does.
    pub(crate) fn on(self, flavor: Flavor) -> Self {
        Self::of(flavor, self.first_version())
    }

    pub(crate) fn reads_tofu_files(self) -> bool {
        self.flavor == Flavor::OpenTofu && self.release >= (1, 8)
    }

    pub(crate) fn flavor(self) -> Flavor {
        self.flavor
    }

    pub(crate) fn first_version(self) -> Version {
        Version::new(self.release.0, self.release.1, 0)
    }

    /// Expressions outside `"${...}"`, bare provider references, and `.outputs` on remote state.
    pub(crate) fn has_expressions(self) -> bool {
        self.release >= (0, 12)
    }

    /// Provider sources, in `required_providers` and in the state, and `count` and `for_each` on calls.
    pub(crate) fn has_sources(self) -> bool {
        self.release >= (0, 13)
    }

    /// `configuration_aliases`, and the `sensitive` function.
    pub(crate) fn has_configuration_aliases(self) -> bool {
        self.release >= (0, 15)
    }

    /// `map()`, `list()` and quoted variable types are gone.
    pub(crate) fn rejects_legacy_forms(self) -> bool {
        self.release >= (0, 15)
    }

    /// Before 1.7 the engine looks for an `import` block's object first, and follows `moved` blocks afterwards. So it
    /// imports an object again that is about to be moved to the block's address.
    pub(crate) fn imports_before_moving(self) -> bool {
        self.release < (1, 7)
    }

    /// With `destroy = false`.
    pub(crate) fn has_removed_blocks(self) -> bool {
        self.release >= if self.flavor == Flavor::OpenTofu { (1, 10) } else { (1, 7) }
    }

    pub(crate) fn has_imports_in_modules(self) -> bool {
        self.flavor == Flavor::Terraform && self.release >= (1, 16)
    }

    pub(crate) fn has_moved_blocks(self) -> bool {
        self.release >= (1, 1)
    }

    /// A call that gains or loses `count` keeps its objects with no `moved` block, as a resource always has.
    pub(crate) fn implies_module_moves(self) -> bool {
        self.flavor == Flavor::OpenTofu && self.release >= (1, 11)
    }

    pub(crate) fn has_provider_for_each(self) -> bool {
        self.flavor == Flavor::OpenTofu && self.release >= (1, 9)
    }

    /// As `--to` takes it.
    pub(crate) fn flag(self) -> String {
        let prefix = if self.flavor == Flavor::OpenTofu { "tofu-" } else { "" };
        format!("{prefix}{}.{}", self.release.0, self.release.1)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}.{}", self.flavor, self.release.0, self.release.1)
    }
}

impl FromStr for Target {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let (flavor, version) = match text.split_once('-') {
            Some(("tofu" | "opentofu", version)) => (Flavor::OpenTofu, version),
            Some(("terraform", version)) => (Flavor::Terraform, version),
            _ => (Flavor::Terraform, text),
        };
        let exists = |&(version, written): &(Version, usize)| {
            let release = (version.major, version.minor);
            written > 1 && Self::of(flavor, version).release == release && (version.major == 1 || release <= (0, 15))
        };
        let version = Version::parse_partial(version).filter(exists);
        let expected = "an engine: give 0.11 to 1.15 for Terraform, or tofu-1.6 to tofu-1.11 for OpenTofu";
        version.map(|(version, _)| Self::of(flavor, version)).ok_or_else(|| Malformed::new(text, expected))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_minor_releases_that_exist() {
        assert_eq!("1.5.7".parse::<Target>().unwrap().to_string(), "Terraform 1.5");
        assert_eq!("tofu-1.11".parse::<Target>().unwrap().to_string(), "OpenTofu 1.11");
        for text in ["", "1", "0.10", "0.16", "2.0", "tofu-1.5", "latest"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
