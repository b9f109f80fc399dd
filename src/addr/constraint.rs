//! Version constraints, as in `required_version`.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::{Malformed, Target, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    /// `~>`, with how many numbers the version has: all but the last must match.
    Pessimistic(usize),
}

/// Conditions that must all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraint(BTreeSet<(Operator, Version)>);

impl Constraint {
    pub fn exactly(version: Version) -> Self {
        Self(BTreeSet::from([(Operator::Equal, version)]))
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.0.extend(&other.0);
        self
    }

    pub fn admits(&self, version: Version) -> bool {
        self.0.iter().all(|&(operator, bound)| match operator {
            Operator::Equal => version == bound,
            Operator::NotEqual => version != bound,
            Operator::Above => version > bound,
            Operator::AtLeast => version >= bound,
            Operator::Below => version < bound,
            Operator::AtMost => version <= bound,
            Operator::Pessimistic(numbers) => {
                version >= bound
                    && (numbers < 2 || version.major == bound.major)
                    && (numbers < 3 || version.minor == bound.minor)
            }
        })
    }

    /// The versions that it names.
    pub fn bounds(&self) -> impl Iterator<Item = Version> {
        self.0.iter().map(|(_, bound)| *bound)
    }

    /// Whether some version is admitted that has the major version of `least`, and is not older.
    pub fn admits_major_from(&self, least: Version) -> bool {
        self.candidates(least).any(|version| version.major == least.major && version >= least && self.admits(version))
    }

    /// The oldest version that it admits, or 0.0.0 if it admits none.
    pub fn lowest(&self) -> Version {
        let zero = Version::new(0, 0, 0);
        self.candidates(zero).filter(|&version| self.admits(version)).min().unwrap_or(zero)
    }

    /// Whether it admits `least`, or any later version.
    pub fn admits_from(&self, least: Version) -> bool {
        self.candidates(least).any(|version| version >= least && self.admits(version))
    }

    /// Wherever a range of admitted versions can start, from `least` on.
    fn candidates(&self, least: Version) -> impl Iterator<Item = Version> {
        let near = |bound: Version| [bound, Version { patch: bound.patch.saturating_add(1), ..bound }];
        self.bounds().flat_map(near).chain([least])
    }

    /// Whether some patch release of `target` is admitted.
    pub fn admits_release(&self, target: Target) -> bool {
        let near_bounds = self.0.iter().flat_map(|(_, bound)| [bound.patch, bound.patch.saturating_add(1)]);
        near_bounds.chain([0]).any(|patch| self.admits(Version { patch, ..target.first_version() }))
    }
}

impl FromStr for Constraint {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let condition = |part: &str| {
            let part = part.trim();
            let (symbol, version) = part.split_at(part.find(|c| !"=!<>~".contains(c))?);
            let (version, numbers) = Version::parse_partial(version)?;
            let operator = match symbol {
                "" | "=" => Operator::Equal,
                "!=" => Operator::NotEqual,
                ">" => Operator::Above,
                ">=" => Operator::AtLeast,
                "<" => Operator::Below,
                "<=" => Operator::AtMost,
                "~>" => Operator::Pessimistic(numbers),
                _ => return None,
            };
            Some((operator, version))
        };
        let conditions = text.split(',').map(condition).collect::<Option<_>>();
        conditions.map(Self).ok_or_else(|| Malformed::new(text, "a version constraint"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::addr::Flavor;

    #[test]
    fn the_newest_admitted_release() {
        for (text, newest) in [
            ("~> 0.12.6", "0.12"),
            ("~> 0.12", "0.15"),
            (">= 0.12, < 0.14", "0.13"),
            ("> 0.11.7, < 0.12.0", "0.11"),
            ("=1.5.7", "1.5"),
            ("~>1", "1.15"),
        ] {
            let constraint: Constraint = text.parse().unwrap();
            assert_eq!(
                Target::known(Flavor::Terraform).find(|&target| constraint.admits_release(target)).unwrap().flag(),
                newest
            );
        }
    }
}
