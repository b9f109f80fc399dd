//! What the name of an attribute or of a data source says of its value, in any provider.

/// Whether the provider chooses its value, which is a string and never null.
pub fn is_an_id(attribute: &str) -> bool {
    matches!(attribute, "id" | "arn")
}

/// Whether no two objects share its value.
pub fn is_unique(attribute: &str) -> bool {
    is_an_id(attribute) || matches!(attribute, "self_link" | "key_id" | "hex" | "result")
}

/// Whether it is a secret in no provider.
pub fn is_never_secret(attribute: &str) -> bool {
    is_an_id(attribute) || attribute == "name"
}

/// Whether providers give an attribute that ends like this one as a string.
pub fn is_likely_a_string(attribute: &str) -> bool {
    const ENDINGS: [&str; 12] =
        ["id", "arn", "name", "ip", "address", "block", "pem", "rendered", "result", "hex", "link", "json"];
    attribute.rsplit('_').next().is_some_and(|ending| ENDINGS.contains(&ending))
}

/// Whether a data source of this type only tells what its provider is configured with. Reading it cannot fail by itself.
pub fn describes_its_provider(data_type: &str) -> bool {
    matches!(
        data_type,
        "aws_caller_identity"
            | "aws_partition"
            | "aws_region"
            | "aws_default_tags"
            | "google_client_config"
            | "azurerm_client_config"
    )
}
