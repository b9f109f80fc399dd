//! The three ways to name a provider: in a module, in a registry and in a state.

use std::fmt;
use std::str::FromStr;

use super::scan::Scanner;
use super::{Flavor, InstanceKey, Malformed, ModuleInstance, ModulePath, Name};

/// A provider configuration by one module's name for it, as in `aws` or `aws.edge`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderRef {
    pub name: Name,
    pub alias: Option<Name>,
}

impl ProviderRef {
    pub fn default_of(name: impl Into<Name>) -> Self {
        Self { name: name.into(), alias: None }
    }

    pub fn is_default(&self) -> bool {
        self.alias.is_none()
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        match &self.alias {
            Some(alias) => write!(f, ".{alias}"),
            None => Ok(()),
        }
    }
}

impl FromStr for ProviderRef {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let parse = || {
            let mut scanner = Scanner(text);
            let name = scanner.name()?;
            let alias = if scanner.eat(".") { Some(scanner.name()?) } else { None };
            scanner.is_done().then_some(Self { name, alias })
        };
        parse().ok_or_else(|| Malformed::new(text, "a provider reference such as aws or aws.edge"))
    }
}

/// Where a provider comes from, as in `hashicorp/aws`. Held in lower case, as engines compare it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderSource {
    /// `None` is the engine's own registry.
    pub host: Option<Name>,
    pub namespace: Name,
    pub kind: Name,
}

impl ProviderSource {
    /// What engines assume for a local name with no `source`.
    pub fn implied(name: &str) -> Self {
        match name {
            "terraform" => Self { host: Some("terraform.io".into()), namespace: "builtin".into(), kind: name.into() },
            _ => Self { host: None, namespace: "hashicorp".into(), kind: name.to_lowercase().into() },
        }
    }

    /// Whether the registry's `hashicorp` namespace has this provider, under the name that it had before 0.13.
    pub fn is_hashicorps(name: &str) -> bool {
        #[rustfmt::skip]
        const NAMES: &[&str] = &[
            "ad", "archive", "aws", "awscc", "azuread", "azurerm", "azurestack", "boundary", "cloudinit", "consul",
            "dns", "external", "google", "google-beta", "googleworkspace", "hcp", "hcs", "helm", "http", "kubernetes",
            "local", "nomad", "null", "random", "template", "terraform", "tfe", "time", "tls", "vault", "vsphere",
        ];
        NAMES.contains(&name)
    }

    /// With the host that `flavor` would fill in.
    pub fn on(&self, flavor: Flavor) -> Self {
        Self { host: Some(self.host.clone().unwrap_or_else(|| flavor.registry().into())), ..self.clone() }
    }

    /// Without the host, if that is an engine's own registry.
    pub fn short(&self) -> Self {
        Self { host: self.host.clone().filter(|host| Flavor::of_registry(host).is_none()), ..self.clone() }
    }

    /// Terraform 0.13 writes `-` for a namespace that an older state did not record.
    pub fn is_legacy(&self) -> bool {
        self.namespace == "-"
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(host) = &self.host {
            write!(f, "{host}/")?;
        }
        write!(f, "{}/{}", self.namespace, self.kind)
    }
}

impl FromStr for ProviderSource {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let lower = text.to_lowercase();
        let parts: Vec<&str> = lower.split('/').collect();
        let is_part = |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c));
        match parts[..] {
            [kind] if is_part(&kind) => Ok(Self::implied(kind)),
            [namespace, kind] if parts.iter().all(is_part) => {
                Ok(Self { host: None, namespace: namespace.into(), kind: kind.into() })
            }
            [host, namespace, kind] if parts.iter().all(is_part) => {
                Ok(Self { host: Some(host.into()), namespace: namespace.into(), kind: kind.into() })
            }
            _ => Err(Malformed::new(text, "a provider source such as hashicorp/aws")),
        }
    }
}

/// How a state names a provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProviderType {
    /// Up to 0.12: `provider.aws`.
    Legacy(Name),
    /// From 0.13: `provider["HOST/hashicorp/aws"]`.
    Qualified(ProviderSource),
}

impl ProviderType {
    /// Whether it does not say whose provider it is.
    pub fn is_legacy(&self) -> bool {
        !matches!(self, Self::Qualified(source) if !source.is_legacy())
    }

    /// `aws`, in either form.
    pub fn kind(&self) -> &str {
        match self {
            Self::Legacy(name) => name,
            Self::Qualified(source) => &source.kind,
        }
    }
}

/// A provider configuration as a state records it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddr {
    pub module: ModulePath,
    pub provider: ProviderType,
    pub alias: Option<Name>,
    /// The instance, under OpenTofu's provider `for_each`.
    pub key: Option<InstanceKey>,
}

impl ProviderAddr {
    /// Its name in its module, if that module calls the provider by its type.
    pub fn reference(&self) -> ProviderRef {
        ProviderRef { name: self.provider.kind().into(), alias: self.alias.clone() }
    }

    /// As a person says it, and as `--rebind` takes it: `module.cdn.aws.edge`.
    pub fn spelled(&self) -> String {
        self.module.qualify(self.reference())
    }

    /// Such a configuration exists even with no block.
    pub fn is_root_default(&self) -> bool {
        self.module.is_root() && self.alias.is_none()
    }

    /// For people: without an engine's own registry host.
    pub fn short(&self) -> Self {
        match &self.provider {
            ProviderType::Qualified(source) => {
                Self { provider: ProviderType::Qualified(source.short()), ..self.clone() }
            }
            ProviderType::Legacy(_) => self.clone(),
        }
    }
}

impl fmt::Display for ProviderAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        match &self.provider {
            ProviderType::Legacy(name) => write!(f, "provider.{name}")?,
            ProviderType::Qualified(source) => write!(f, "provider[\"{source}\"]")?,
        }
        if let Some(alias) = &self.alias {
            write!(f, ".{alias}")?;
        }
        match &self.key {
            Some(key) => key.fmt(f),
            None => Ok(()),
        }
    }
}

impl FromStr for ProviderAddr {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let parse = || {
            let mut scanner = Scanner(text);
            let module = ModuleInstance(scanner.modules()?).path();
            scanner.expect("provider")?;
            let provider = if scanner.eat(".") {
                ProviderType::Legacy(scanner.name()?)
            } else {
                ProviderType::Qualified(scanner.key()?.as_name()?.parse().ok()?)
            };
            let alias = if scanner.eat(".") { Some(scanner.name()?) } else { None };
            let key = scanner.key();
            scanner.is_done().then_some(Self { module, provider, alias, key })
        };
        parse().ok_or_else(|| Malformed::new(text, "a provider address"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_engines_form_prints_as_it_was_read() {
        for text in [
            "provider.aws",
            "module.m.module.provider.provider.aws.x",
            r#"module.m.provider["registry.terraform.io/hashicorp/aws"].x"#,
            r#"provider["registry.opentofu.org/hashicorp/aws"].site["a.b"]"#,
            r#"provider["registry.terraform.io/-/aws"]"#,
        ] {
            assert_eq!(text.parse::<ProviderAddr>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn sources_ignore_case() {
        assert_eq!("DataDog/datadog".parse::<ProviderSource>(), "datadog/datadog".parse());
        assert!("a/b/c/d".parse::<ProviderSource>().is_err());
    }
}
