//! Where a resource's own identifier says that it lives.

use std::borrow::Cow;

use super::json::{Members, Text, read};
use super::{Resource, State};
use crate::addr::Mode;
use crate::catalogue::evidence::{Attributes, Evidence, of_object};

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

impl Attributes for Members<'_> {
    fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        Members::text(self, name)
    }

    fn texts(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let strings = self.0.iter().filter(|(_, value)| value.get().starts_with('"'));
        strings.filter_map(|(name, value)| Some((name.as_ref(), read::<Text>(value)?.0)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shown(kind: &str, attributes: Value) -> String {
        let text = attributes.to_string();
        let evidence = of_object(kind, &serde_json::from_str::<Members>(&text).unwrap());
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
