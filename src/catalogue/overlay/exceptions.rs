//! Replacement that hangs on another argument, on a spelling or on the cloud, which the trials cannot see.

use crate::catalogue::trials::Effect;

pub enum Exception {
    /// A change has this effect while the top-level argument `name` has one of these values. Otherwise it is an update.
    Sibling { name: &'static str, values: &'static [&'static str], effect: Effect },
    /// No change replaces the object, though the provider ignored or refused the samples.
    InPlace,
    /// Any change may replace, for this reason.
    Perhaps(&'static str),
    /// The two values decide, as the words say.
    Values(&'static str, fn(&str, &str) -> Effect),
    /// Two values are the same if this gives the same for both.
    Spelling(fn(&str) -> String),
    /// What the cloud chooses when the argument is not set.
    CloudDefault(&'static str),
}

const fn sibling(name: &'static str, values: &'static [&'static str], effect: Effect) -> Exception {
    Exception::Sibling { name, values, effect }
}

/// The types, the arguments as dotted paths, and what holds for them.
#[rustfmt::skip]
const EXCEPTIONS: &[(&[&str], &[&str], Exception)] = &[
    // The argument exists to ask for this.
    (&["aws_instance", "aws_spot_instance_request"], &["user_data", "user_data_base64"],
        sibling("user_data_replace_on_change", &["true"], Effect::Replace)),
    // A network load balancer can gain subnets, and older providers replace it when it loses one.
    (&["aws_alb", "aws_lb"], &["subnets", "subnet_mapping"], sibling("load_balancer_type", &["network"], Effect::PerhapsReplace)),
    // Only Aurora can change its storage.
    (&["aws_rds_cluster"], &["storage_type"], sibling("engine", &["mysql", "postgres"], Effect::Replace)),
    // Only the second generation can gain pairs.
    (&["aws_fsx_ontap_file_system"], &["ha_pairs"], sibling("deployment_type", &["SINGLE_AZ_1", "MULTI_AZ_1"], Effect::Replace)),
    // A range that is in use cannot be taken away.
    (&["aws_subnet"], &["ipv6_cidr_block"], sibling("assign_ipv6_address_on_creation", &["true"], Effect::PerhapsReplace)),
    (&["aws_network_interface"], &["private_ip_list", "private_ips"], Exception::Perhaps("if the primary address changes")),
    // The provider asks the API for the two architectures.
    (&["aws_instance"], &["instance_type"], Exception::Values("between x86 and Arm", between_instance_types)),
    (&["google_bigquery_table"], &["schema"], Exception::Perhaps("if a column changes its type or becomes required")),
    (&["azurerm_cognitive_account"], &["kind"], Exception::Perhaps("except between OpenAI and AIServices")),
    (&["aws_msk_cluster"], &["kafka_version"], Exception::Perhaps("if the version is lower")),
    (&["aws_api_gateway_authorizer"], &["type"], Exception::Perhaps("to or from COGNITO_USER_POOLS")),
    (&["google_compute_subnetwork"], &["ip_cidr_range"], Exception::Perhaps("unless the new range contains the old")),
    // The trials have the id that goes with `storage_account_id`. An object that names its account has another.
    (&["azurerm_storage_container", "azurerm_storage_queue", "azurerm_storage_share"], &["storage_account_name"],
        Exception::Values("to another account", |_, _| Effect::Replace)),
    // These only describe the keys. It is `hash_key`, `range_key` and the local indexes that replace a table.
    (&["aws_dynamodb_table"], &["attribute", "attribute.name", "attribute.type", "global_secondary_index.range_key"], Exception::InPlace),
    // Every repository has this block. It is its arguments that replace one.
    (&["aws_ecr_repository"], &["encryption_configuration"], Exception::InPlace),
    // A DNS name means the same with its final dot.
    (&["aws_route53_zone", "aws_route53_record"], &["name"], Exception::Spelling(without_final_dot)),
    // The API's documented defaults.
    (&["aws_efs_file_system"], &["performance_mode"], Exception::CloudDefault("generalPurpose")),
    (&["aws_efs_file_system"], &["encrypted"], Exception::CloudDefault("false")),
    (&["aws_s3_bucket"], &["object_lock_enabled"], Exception::CloudDefault("false")),
    (&["aws_cloudwatch_log_group"], &["log_group_class"], Exception::CloudDefault("STANDARD")),
    (&["aws_instance"], &["tenancy"], Exception::CloudDefault("default")),
];

/// Azure takes "East US 2" for "eastus2".
const AZURE_LOCATION: Exception = Exception::Spelling(|name| name.replace(' ', "").to_lowercase());

impl Exception {
    pub fn of(type_name: &str, path: &[&str]) -> Option<&'static Self> {
        if type_name.starts_with("azurerm_") && path == ["location"] {
            return Some(&AZURE_LOCATION);
        }
        let is_it = |name: &&str| name.split('.').eq(path.iter().copied());
        let found = EXCEPTIONS.iter().find(|(types, names, _)| types.contains(&type_name) && names.iter().any(is_it));
        found.map(|(_, _, exception)| exception)
    }
}

/// The argument that a computed attribute repeats. The attribute is unknown in a plan that changes the argument.
pub fn argument_behind(type_name: &str, attribute: &str) -> Option<&'static str> {
    (type_name == "terraform_data" && attribute == "output").then_some("input")
}

fn without_final_dot(name: &str) -> String {
    name.trim_end_matches('.').to_lowercase()
}

/// An Arm family has a `g` straight after its generation, as in `t4g` and `c7gn`, or is `a1`.
fn between_instance_types(old: &str, new: &str) -> Effect {
    let is_arm = |name: &str| {
        let after_generation = name.trim_start_matches(char::is_alphabetic).trim_start_matches(char::is_numeric);
        after_generation.starts_with('g') || name.starts_with("a1.")
    };
    if is_arm(old) == is_arm(new) { Effect::Update } else { Effect::Replace }
}
