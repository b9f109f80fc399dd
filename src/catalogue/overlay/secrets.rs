//! Attributes that are likely to be secrets, for providers that have no table.

/// Whether providers usually mark this attribute of a resource of type `kind` as sensitive.
pub fn is_secret_attribute(kind: &str, name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "password",
        "secret",
        "secret_string",
        "token",
        "private_key",
        "access_key",
        "connection_string",
        "kube_config",
        "kube_config_raw",
    ];
    matches!((kind, name), ("random_password", "result" | "bcrypt_hash") | ("aws_ssm_parameter", "value"))
        || name.starts_with("private_key_")
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}
