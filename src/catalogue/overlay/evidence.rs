//! Where a resource's own identifier says that it lives.
//!
//! Evidence can refuse a migration, so a doubtful identifier gives none.

use std::borrow::Cow;
use std::fmt;

/// The top-level attributes of one object that are strings.
pub trait Attributes {
    fn text(&self, name: &str) -> Option<Cow<'_, str>>;
    fn texts(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Evidence {
    pub place: Place,
    /// A subscription is in lower case.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Region,
    Account,
    Project,
    Subscription,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Region => "region",
            Self::Account => "account",
            Self::Project => "project",
            Self::Subscription => "subscription",
        })
    }
}

/// A type with one of these words in its name joins objects, or acts for another account or place.
#[rustfmt::skip]
const JOINING_WORDS: &[&str] = &[
    "acceptance", "accepter", "admin", "administrator", "assignment", "association", "attachment", "authorization",
    "binding", "confirmation", "controltower", "delegated", "delegation", "fms", "grant", "invitation", "invite",
    "lakeformation", "member", "members", "membership", "organization", "organizations", "peering", "permission",
    "permissions", "ram", "registration", "replica", "replication", "securityhub", "securitylake", "servicecatalog",
    "share", "shared", "ssoadmin", "subscription",
];

/// An AWS type that ends like this is a setting of some other object, and its `arn` can be that object's.
const AWS_SETTINGS: &[&str] =
    &["_policy", "_resource", "_rotation", "_stack_set", "_tag", "_target", "_validation", "_version"];

/// The ARN of one of these has a fixed region, whatever the provider's is. Each is a prefix of the service's name.
#[rustfmt::skip]
const AWS_GLOBAL_SERVICES: &[&str] = &[
    "account", "arc-region-switch", "bcm-", "billing", "budgets", "ce", "chatbot", "chime", "cloudfront",
    "cost-optimization-hub", "cur", "devicefarm", "ecr-public", "globalaccelerator", "health", "iam", "invoicing",
    "lightsail", "networkmanager", "notifications", "route53-recovery", "route53domains", "savingsplans", "shield",
    "support",
];

pub fn of_object(kind: &str, attributes: &impl Attributes) -> Vec<Evidence> {
    let found = match kind.split('_').next() {
        _ if kind.split('_').any(|word| JOINING_WORDS.contains(&word)) => None,
        Some("aws" | "awscc") => aws(kind, attributes),
        Some("google") => google(kind, attributes).map(|project| vec![project]),
        Some("azurerm") => azure(kind, attributes).map(|subscription| vec![subscription]),
        _ => None,
    };
    found.unwrap_or_default()
}

fn aws(kind: &str, attributes: &impl Attributes) -> Option<Vec<Evidence>> {
    if kind != "aws_iam_policy" && AWS_SETTINGS.iter().any(|ending| kind.ends_with(ending)) {
        return None;
    }
    let is_single = |id: &Cow<str>| !id.contains([',', '|']) && id.matches("arn:").count() == 1;
    let arn =
        attributes.text("arn").filter(|arn| !arn.is_empty()).or_else(|| attributes.text("id").filter(is_single))?;
    let ["arn", _, service, region, account, path] = arn.splitn(6, ':').collect::<Vec<_>>()[..] else { return None };
    if comes_from_an_argument(&arn, "arn:", attributes) {
        return None;
    }
    let is_global = AWS_GLOBAL_SERVICES.iter().any(|global| service.starts_with(global))
        || path.starts_with("global/")
        || kind.contains("_global_")
        || kind.contains("_multi_region_");
    let has_region = !is_global && region.contains('-') && region.ends_with(|last: char| last.is_ascii_digit());
    // An organization's trail has the management account's ARN, whichever account made it.
    let has_account = service != "cloudtrail" && account.len() == 12 && is_number(account);
    let places = [(has_region, Place::Region, region), (has_account, Place::Account, account)];
    Some(
        places
            .into_iter()
            .filter(|found| found.0)
            .map(|(_, place, value)| Evidence { place, value: value.into() })
            .collect(),
    )
}

/// Only a type with a `project` argument takes its project from the provider.
fn google(kind: &str, attributes: &impl Attributes) -> Option<Evidence> {
    if kind.starts_with("google_project") || kind.ends_with("_project") || kind.contains("_iam_") {
        return None;
    }
    let project = attributes.text("project").filter(|project| !is_number(project))?;
    let is_in_project = |name: &str| {
        attributes.text(name).is_some_and(|id| {
            let path = id.strip_prefix("projects/").or_else(|| Some(id.split_once("/projects/")?.1));
            path.and_then(|path| path.split_once('/')).is_some_and(|(named, _)| named == project)
                && !comes_from_an_argument(&id, "projects/", attributes)
        })
    };
    (is_in_project("id") || is_in_project("self_link"))
        .then(|| Evidence { place: Place::Project, value: project.as_ref().into() })
}

/// A type that is placed by a group's name takes its subscription from the provider. The others are given a scope.
fn azure(kind: &str, attributes: &impl Attributes) -> Option<Evidence> {
    if kind != "azurerm_resource_group" {
        attributes.text("resource_group_name").filter(|group| !group.is_empty())?;
    }
    let id = attributes.text("id").filter(|id| !comes_from_an_argument(id, "/subscriptions/", attributes))?;
    let (subscription, _) = id.strip_prefix("/subscriptions/")?.split_once('/')?;
    Some(Evidence { place: Place::Subscription, value: subscription.to_lowercase() })
}

/// Whether `id` is, or lies under, an identifier that another attribute holds: a parent's, which can be anywhere.
fn comes_from_an_argument(id: &str, marker: &str, attributes: &impl Attributes) -> bool {
    let is_own = |name: &str| matches!(name, "arn" | "arn_without_revision" | "id" | "name" | "self_link");
    attributes.texts().any(|(name, other)| !is_own(name) && other.contains(marker) && id.starts_with(&*other))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
