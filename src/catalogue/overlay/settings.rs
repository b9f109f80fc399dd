//! What the settings of a provider block have to do with where its objects are. It goes by their names, so that it
//! also serves providers that have no table.

use super::evidence::Place;

/// The settings that say in which region, account, project or cluster objects are, by their paths through nested blocks.
#[rustfmt::skip]
pub const LOCATING: &[&[&str]] = &[
    &["region"], &["profile"], &["assume_role", "role_arn"], &["assume_role_with_web_identity", "role_arn"],
    &["project"], &["zone"], &["subscription_id"], &["tenant_id"], &["account"], &["account_id"], &["account_name"],
    &["owner"], &["organization"], &["organization_name"], &["org_name"], &["namespace"], &["domain"],
    &["host"], &["hostname"], &["address"], &["endpoint"], &["url"], &["api_url"], &["base_url"], &["server"],
    &["config_path"], &["config_context"],
    &["kubernetes", "host"], &["kubernetes", "config_path"], &["kubernetes", "config_context"],
];

/// The locating settings whose values open no door, so that a message can show them.
pub const SHOWN: &[&[&str]] = &[
    &["region"],
    &["zone"],
    &["project"],
    &["subscription_id"],
    &["profile"],
    &["config_context"],
    &["assume_role", "role_arn"],
];

/// Whether an argument of this name, at any depth of a provider block, says where the provider works or how, and gives
/// no access to it. A published report shows the values of no others.
pub fn is_public(name: &str) -> bool {
    #[rustfmt::skip]
    const OTHERS: &[&str] = &[
        "alias", "allowed_account_ids", "config_path", "environment", "forbidden_account_ids", "location", "max_retries",
        "namespace", "organization", "owner", "port", "session_name", "version",
    ];
    // A subscription is shown to the user, who must tell two apart, but many keep it out of a public log.
    OTHERS.contains(&name) || (name != "subscription_id" && SHOWN.iter().any(|path| path.last() == Some(&name)))
}

/// The setting that a user's credentials do not depend on.
pub const REGION: &str = "region";

/// The settings that can name a place, each as its path through nested blocks. The first that is set decides.
fn naming(place: Place) -> &'static [&'static [&'static str]] {
    match place {
        Place::Region => &[&[REGION]],
        Place::Account => {
            &[&["assume_role", "role_arn"], &["assume_role_with_web_identity", "role_arn"], &["allowed_account_ids"]]
        }
        Place::Project => &[&["project"]],
        Place::Subscription => &[&["subscription_id"]],
    }
}

/// The place that a provider block names. `text_of` gives the value of the setting at a path, if that is known.
pub fn place_in(place: Place, text_of: impl Fn(&[&str]) -> Option<String>) -> Option<String> {
    naming(place).iter().find_map(|path| match text_of(path)? {
        arn if names_a_role(path) => account_in(&arn).map(str::to_owned),
        text => Some(text),
    })
}

pub fn account_in(arn: &str) -> Option<&str> {
    arn.split(':').nth(4)
}

/// Whether the text of a provider block has it act as a role.
pub fn assumes_a_role(text: &str) -> bool {
    text.contains("assume_role")
}

/// Whether the setting is the ARN of a role, of which only the account locates objects.
pub fn names_a_role(path: &[&str]) -> bool {
    path.last() == Some(&"role_arn")
}

/// The locating settings that are often left to the environment, so that writing one down seldom changes its value.
pub const OFTEN_IMPLIED: &[&str] =
    &["subscription_id", "tenant_id", "zone", "config_path", "kubernetes.config_path", "profile"];

/// The settings that make no difference to a global object.
pub const REGIONAL: [&str; 2] = ["region", "zone"];

/// The provider refuses every account that this setting does not list.
pub const ALLOWED_ACCOUNTS: &str = "allowed_account_ids";

/// A resource that has an argument of one of these names takes no notice of its provider's setting.
pub const OVERRIDABLE: [&str; 3] = ["region", "project", "zone"];

/// Whether a resource with this argument says for itself where it is.
pub fn places_the_object(argument: &str) -> bool {
    matches!(argument, "region" | "project" | "project_id" | "subscription_id")
}

/// The attributes of a data source that repeat a setting of its provider, each with the path of that setting.
pub fn repeated_by(data_source: &str) -> &'static [(&'static str, &'static [&'static str])] {
    match data_source {
        "aws_region" => &[("id", &["region"]), ("name", &["region"]), ("region", &["region"])],
        "aws_default_tags" => &[("tags", &["default_tags", "tags"])],
        "google_client_config" => &[("project", &["project"]), ("region", &["region"]), ("zone", &["zone"])],
        "azurerm_client_config" => &[("subscription_id", &["subscription_id"]), ("tenant_id", &["tenant_id"])],
        _ => &[],
    }
}

/// Whether this member of a block of settings only says where credentials come from.
pub fn is_for_signing_in(block: &str, member: &str) -> bool {
    block == "endpoints" && member == "sts"
}

/// What a top-level setting, or a block of them, is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingRole {
    /// It decides where objects are or whose they are, or it is not known what it does.
    MayLocate,
    /// It has the provider refuse other accounts. That shows where objects are, and moves none.
    Guard,
    /// It adds tags or labels to objects. A change updates them where they are.
    Tagging,
    /// It is about retries, checks, quotas, or the way to sign in as the same user.
    Harmless,
}

impl SettingRole {
    pub fn of(name: &str) -> Self {
        match name {
            "allowed_account_ids" | "forbidden_account_ids" => Self::Guard,
            "add_terraform_attribution_label" | "default_labels" | "default_tags" | "ignore_tags" => Self::Tagging,
            "batching" | "max_retries" | "request_reason" | "request_timeout" | "retry_mode" | "user_agent" => {
                Self::Harmless
            }
            // Who pays for the calls, and where a token is asked for.
            "billing_project" | "user_project_override" | "sts_region" | "storage_use_azuread" => Self::Harmless,
            "features" | "resource_provider_registrations" => Self::Harmless,
            _ if name.starts_with("skip_") => Self::Harmless,
            _ => Self::MayLocate,
        }
    }
}
