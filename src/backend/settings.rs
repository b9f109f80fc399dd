//! Which of a backend's settings say what state is meant.

use serde_json::Value;

use crate::config::Backend;

/// Without one of these in the files, something outside them chooses the state.
fn identifying(kind: &str) -> Option<&'static [&'static str]> {
    Some(match kind {
        "s3" => &["bucket", "key"],
        "gcs" | "cos" | "oss" => &["bucket", "prefix"],
        "oci" => &["namespace", "bucket", "key"],
        "azurerm" | "azure" => &["storage_account_name", "container_name", "key"],
        "local" | "consul" | "etcd" | "manta" => &["path"],
        "etcdv3" => &["prefix"],
        "artifactory" => &["repo", "subpath"],
        "swift" => &["container"],
        "http" => &["address"],
        "pg" => &["conn_str"],
        "kubernetes" => &["secret_suffix"],
        "remote" | "cloud" => &["organization"],
        "atlas" => &["name"],
        _ => return None,
    })
}

/// Whether the root can have other states than the one that it is set up for. An unknown backend can.
pub fn is_partial(backend: Backend<'_>) -> bool {
    let Some(names) = identifying(backend.kind()) else { return true };
    let body = &backend.block.body;
    let has_workspaces = body.blocks_of("workspaces").next().is_some() || body.value("workspaces").is_some();
    if matches!(backend.kind(), "remote" | "cloud") && !has_workspaces {
        return true;
    }
    names.iter().any(|name| backend.setting(name).is_none())
}

/// As in `s3:states/prod.tfstate`, from the settings that `init` recorded.
pub(super) fn key(kind: &str, settings: &Value) -> String {
    let names: &[&str] = match kind {
        "pg" => &["schema_name"],
        _ => identifying(kind).unwrap_or_default(),
    };
    let mut parts = Vec::new();
    for name in names {
        if let Some(text) = settings[name].as_str() {
            // An address can hold a password before its host, and a token after its path.
            let public = if *name == "address" {
                text.split('?').next().and_then(|it| it.rsplit('@').next())
            } else {
                Some(text)
            };
            parts.extend(public);
        }
    }
    if parts.is_empty() { kind.to_owned() } else { format!("{kind}:{}", parts.join("/")) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_names_the_state_and_no_secret() {
        assert_eq!(key("s3", &json!({"bucket": "b", "key": "a/x.tfstate", "secret_key": "s"})), "s3:b/a/x.tfstate");
        assert_eq!(key("pg", &json!({"conn_str": "postgres://u:secret@h/db"})), "pg");
        assert_eq!(key("http", &json!({"address": "https://u:secret@host/prod?token=secret"})), "http:host/prod");
    }
}
