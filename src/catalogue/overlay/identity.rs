//! Which arguments say what object a resource is. No schema says so, and their names have to tell.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It names the object, as a bucket's `bucket` does.
    Name,
    /// It says where the object is or what it belongs to, as a record's `zone_id` does. Many objects can share it.
    Scope,
    /// Words for people. The same words suggest the same object, and others prove nothing.
    Label,
    Setting,
}

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "name", "name_prefix", "identifier", "identifier_prefix", "bucket", "bucket_prefix", "key", "family", "filename",
    "domain_name", "email", "username", "login", "slug", "metadata.name", "keepers", "triggers", "triggers_replace",
];

#[rustfmt::skip]
const SCOPES: &[&str] = &[
    "region", "location", "zone", "availability_zone", "project", "project_id", "org_id", "organization", "parent",
    "folder", "namespace", "metadata.namespace", "resource_group_name", "virtual_network_name", "zone_id", "zone_name",
    "vpc_id", "subnet_id", "cluster", "cluster_name", "repository", "role", "member", "user", "group", "principal",
    "principal_id", "scope", "type", "path", "policy_arn", "resource_arn", "resource_id", "target_id", "function_name",
    "cidr_block", "destination_cidr_block", "service", "service_name", "set_identifier", "account_id", "{instances}",
];

/// The arguments that alone say which real object a resource is. The state has them under the same names.
pub const IDENTIFYING: &[&str] =
    &["name", "bucket", "identifier", "cluster_identifier", "domain_name", "function_name"];

/// The members of nested blocks and maps that have a role of their own.
pub const NESTED: &[(&str, &str)] = &[("metadata", "name"), ("metadata", "namespace"), ("tags", "Name")];

/// Whether the argument exists to be changed, so that the object is replaced.
pub fn is_a_trigger(argument: &str) -> bool {
    matches!(argument, "keepers" | "triggers" | "triggers_replace")
}

/// For a type whose object is the file at a path, the argument that has the path.
pub fn path_argument(kind: &str) -> Option<&'static str> {
    match kind {
        "local_file" | "local_sensitive_file" => Some("filename"),
        "archive_file" => Some("output_path"),
        _ => None,
    }
}

const LABELS: &[&str] = &["description", "display_name", "comment", "tags.Name", "title"];

/// `kind` is a resource's type, or `None` for the inputs of a module that was not read.
pub fn role(kind: Option<&str>, argument: &str) -> Role {
    if LABELS.contains(&argument) {
        return Role::Label;
    }
    let Some(kind) = kind else { return role_of_input(argument) };
    // Only the bucket itself, and what it has one of, go by its name.
    if argument == "bucket" && kind.contains("_iam_") {
        return Role::Scope;
    }
    if NAMES.contains(&argument) || (argument == "account_id" && kind.ends_with("service_account")) {
        return Role::Name;
    }
    match role_by_type(kind, argument) {
        Role::Setting if SCOPES.contains(&argument) => Role::Scope,
        role => role,
    }
}

/// Types that one object can have in turn, such as `kubernetes_secret` and `kubernetes_secret_v1`.
pub fn family(kind: &str) -> &str {
    match kind {
        "null_resource" => "terraform_data",
        _ => kind.strip_suffix("_v1").or(kind.strip_suffix("_v2")).unwrap_or(kind),
    }
}

/// What people call a resource of this type: `bucket` for `s3_bucket`, `log_group` for `cloudwatch_log_group`.
pub fn noun(kind: &str) -> Option<&str> {
    let Some((rest, last)) = kind.rsplit_once('_') else {
        return (!matches!(kind, "data" | "resource" | "id" | "string")).then_some(kind);
    };
    match last {
        "identity" | "config" | "state" | "source" => None,
        "group" | "table" | "document" | "profile" | "gateway" | "account" | "pair" | "zones" => {
            Some(&kind[rest.rfind('_').map_or(0, |start| start + 1)..])
        }
        _ => Some(last),
    }
}

fn role_of_input(argument: &str) -> Role {
    if matches!(argument, "name" | "name_prefix" | "identifier" | "bucket" | "bucket_name") {
        Role::Name
    } else if argument.ends_with("_name") || SCOPES.contains(&argument) {
        Role::Scope
    } else {
        Role::Setting
    }
}

/// `function_name` names an `aws_lambda_function`, and `listener_arn` says whose an `aws_lb_listener_rule` is.
fn role_by_type(kind: &str, argument: &str) -> Role {
    let mut words = kind.split('_').skip(1).filter(|word| !matches!(*word, "v1" | "v2" | "v3")).collect::<Vec<_>>();
    let last = words.pop().unwrap_or_default();
    let (subject, ending) = match argument.rsplit_once('_') {
        Some((subject, ending @ ("name" | "identifier" | "id" | "arn"))) => (subject, ending),
        _ if words.contains(&argument) => return Role::Scope,
        _ => return Role::Setting,
    };
    let noun = subject.rsplit('_').next().unwrap_or_default();
    if noun == last && ending != "arn" && subject.split('_').all(|word| kind.contains(word)) {
        Role::Name
    } else if words.contains(&noun) {
        Role::Scope
    } else {
        Role::Setting
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_shows_which_of_its_arguments_identify_it() {
        for (kind, argument, expected) in [
            ("aws_lambda_function", "function_name", Role::Name),
            ("aws_lambda_permission", "function_name", Role::Scope),
            ("aws_rds_cluster", "cluster_identifier", Role::Name),
            ("aws_lb_listener_rule", "listener_arn", Role::Scope),
            ("aws_iam_role_policy", "policy", Role::Setting),
            ("aws_db_instance", "instance_class", Role::Setting),
            ("aws_db_instance", "kms_key_id", Role::Setting),
        ] {
            assert_eq!(role(Some(kind), argument), expected, "{kind}.{argument}");
        }
    }
}
