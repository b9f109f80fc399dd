//! Where a resource's own identifier says that it lives.
//!
//! Evidence can refuse a migration, so a doubtful identifier gives none.

use std::fmt;

use super::json::{Members, Text, read};
use super::{Resource, State};
use crate::addr::Mode;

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

impl State {
    /// What the resource's objects show, sorted and without repeats.
    pub fn evidence(&self, resource: &Resource) -> Vec<Evidence> {
        if resource.addr.mode != Mode::Managed {
            return Vec::new();
        }
        let instances = self.instances(resource);
        let mut evidence: Vec<_> =
            instances.iter().flat_map(|instance| of_object(&resource.addr.kind, &self.attributes(instance))).collect();
        evidence.sort();
        evidence.dedup();
        evidence
    }
}

fn of_object(kind: &str, attributes: &Members) -> Vec<Evidence> {
    let found = match kind.split('_').next() {
        _ if kind.split('_').any(|word| JOINING_WORDS.contains(&word)) => None,
        Some("aws" | "awscc") => aws(kind, attributes),
        Some("google") => google(kind, attributes).map(|project| vec![project]),
        Some("azurerm") => azure(kind, attributes).map(|subscription| vec![subscription]),
        _ => None,
    };
    found.unwrap_or_default()
}

fn aws(kind: &str, attributes: &Members) -> Option<Vec<Evidence>> {
    if kind != "aws_iam_policy" && AWS_SETTINGS.iter().any(|ending| kind.ends_with(ending)) {
        return None;
    }
    let is_single = |id: &std::borrow::Cow<str>| !id.contains([',', '|']) && id.matches("arn:").count() == 1;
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
fn google(kind: &str, attributes: &Members) -> Option<Evidence> {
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
fn azure(kind: &str, attributes: &Members) -> Option<Evidence> {
    if kind != "azurerm_resource_group" {
        attributes.text("resource_group_name").filter(|group| !group.is_empty())?;
    }
    let id = attributes.text("id").filter(|id| !comes_from_an_argument(id, "/subscriptions/", attributes))?;
    let (subscription, _) = id.strip_prefix("/subscriptions/")?.split_once('/')?;
    Some(Evidence { place: Place::Subscription, value: subscription.to_lowercase() })
}

/// Whether `id` is, or lies under, an identifier that another attribute holds: a parent's, which can be anywhere.
fn comes_from_an_argument(id: &str, marker: &str, attributes: &Members) -> bool {
    let is_own = |name: &str| matches!(name, "arn" | "arn_without_revision" | "id" | "name" | "self_link");
    let others = attributes.0.iter().filter(|(name, value)| !is_own(name) && value.get().starts_with('"'));
    others
        .filter_map(|(_, value)| read::<Text>(value))
        .any(|Text(other)| other.contains(marker) && id.starts_with(&*other))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shown(kind: &str, attributes: Value) -> String {
        let text = attributes.to_string();
        let evidence = of_object(kind, &serde_json::from_str(&text).unwrap());
        evidence.iter().map(|found| format!("{} {}", found.place, found.value)).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn an_arn_shows_what_the_provider_decided() {
        let both = "region eu-west-1, account 111111111111";
        for (kind, name, arn, expected) in [
            ("aws_sqs_queue", "arn", "arn:aws:sqs:eu-west-1:111111111111:q", both),
            ("aws_lb_target_group", "arn", "arn:aws:elasticloadbalancing:eu-west-1:111111111111:targetgroup/t", both),
            ("aws_cloudformation_stack", "id", "arn:aws:cloudformation:eu-west-1:111111111111:stack/s/1", both),
            ("aws_iam_policy", "arn", "arn:aws:iam::111111111111:policy/p", "account 111111111111"),
            ("aws_api_gateway_rest_api", "arn", "arn:aws:apigateway:eu-west-1::/restapis/a", "region eu-west-1"),
            ("aws_cur_report_definition", "arn", "arn:aws:cur:us-east-1:111111111111:d/r", "account 111111111111"),
            ("aws_s3_bucket", "arn", "arn:aws:s3:::b", ""),
            ("aws_cloudwatch_event_target", "arn", "arn:aws:events:us-east-1:222222222222:event-bus/b", ""),
            ("aws_sns_topic_subscription", "arn", "arn:aws:sns:us-east-1:222222222222:t:1", ""),
            ("aws_organizations_account", "arn", "arn:aws:organizations::222222222222:account/o/3", ""),
            ("aws_ram_resource_share_accepter", "id", "arn:aws:ram:eu-west-1:222222222222:resource-share/s", ""),
            ("terraform_data", "id", "arn:aws:sqs:eu-west-1:111111111111:q", ""),
        ] {
            assert_eq!(shown(kind, json!({ name: arn })), expected, "{kind}");
        }
    }

    #[test]
    fn an_identifier_taken_from_a_parent_shows_nothing() {
        let arn = "arn:aws:kinesis:us-east-1:222222222222:stream/s";
        assert_eq!(shown("aws_anything", json!({ "id": arn, "stream_arn": arn })), "");
        let ring = "projects/other/locations/eu/keyRings/r";
        assert_eq!(
            shown("google_kms_crypto_key", json!({ "id": format!("{ring}/cryptoKeys/k"), "key_ring": ring })),
            ""
        );
        let server = "/subscriptions/b/resourceGroups/g/providers/Microsoft.Sql/servers/s";
        let database =
            json!({ "id": format!("{server}/databases/d"), "server_id": server, "resource_group_name": "g" });
        assert_eq!(shown("azurerm_mssql_database", database), "");
    }

    #[test]
    fn google_shows_project_names_and_not_numbers() {
        let link = "https://www.googleapis.com/compute/v1/projects/shop/global/networks/n";
        assert_eq!(
            shown("google_compute_network", json!({ "id": "n", "self_link": link, "project": "shop" })),
            "project shop"
        );
        assert_eq!(
            shown("google_pubsub_topic", json!({ "id": "projects/shop/topics/t", "project": "shop" })),
            "project shop"
        );
        assert_eq!(
            shown("google_secret_manager_secret", json!({ "id": "projects/12/secrets/s", "project": "12" })),
            ""
        );
        assert_eq!(shown("google_project", json!({ "id": "projects/shop" })), "");
        assert_eq!(shown("google_pubsub_topic_iam_policy", json!({ "id": "projects/a/topics/t", "project": "a" })), "");
    }

    #[test]
    fn azure_shows_the_subscription_of_what_is_placed_by_group() {
        let id = "/subscriptions/AB-12/resourceGroups/g";
        assert_eq!(shown("azurerm_resource_group", json!({ "id": id })), "subscription ab-12");
        assert_eq!(shown("azurerm_subnet", json!({ "id": id, "resource_group_name": "g" })), "subscription ab-12");
        assert_eq!(shown("azurerm_management_lock", json!({ "id": id })), "");
    }
}
