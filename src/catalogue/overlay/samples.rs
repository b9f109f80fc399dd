//! Made-up values of the shape that a name suggests, so that `cidrsubnet`, `jsondecode` and `split` can work on them.

use crate::catalogue::ValueType;

/// Another `seed` gives another text, except where modules compare the value with the few that there are.
pub fn made_up_text(name: &str, seed: u64) -> String {
    let word = format!("s{:010x}", seed >> 24);
    let [high, low, ..] = seed.to_le_bytes();
    let words: Vec<&str> = name.split('_').collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let last = words.last().copied().unwrap_or_default();
    match last.strip_suffix('s').filter(|_| last != "address").unwrap_or(last) {
        _ if name == "partition" => "aws".into(),
        _ if name.contains("ipv6") && has(&["cidr", "range"]) => format!("2001:db8:{high:02x}{low:02x}::/56"),
        _ if has(&["cidr", "cidrs"]) || name.contains("address_space") || name.contains("address_prefix") => {
            format!("10.{high}.0.0/16")
        }
        "ip" | "address" | "addresse" => format!("10.{high}.{low}.4"),
        _ if has(&["num"]) => "2".into(),
        "arn" => format!("arn:aws:iam::123456789012:role/{word}/{word}"),
        "json" | "policy" | "document" | "body" => format!(r#"{{"Statement":[{{"Sid":"{word}"}}]}}"#),
        "url" | "uri" | "issuer" | "endpoint" => format!("https://{word}.example.com/id/{word}"),
        "link" => format!("https://example.com/v1/projects/{word}/regions/{word}/things/{word}"),
        "email" => format!("{word}@{word}.example.com"),
        "member" | "principal" => format!("user:{word}@example.com"),
        "parent" => format!("folders/{}", seed % 1_000_000),
        "domain" | "fqdn" | "hostname" => format!("{word}.example.com"),
        "region" | "location" => format!("eu-{word}-1"),
        "zone" => format!("eu-{word}-1-a"),
        "version" => format!("1.{high}.{low}"),
        "number" | "port" | "count" | "size" => (seed % 1000 + 1).to_string(),
        "id" if has(&["account"]) => format!("{:012}", seed % 1_000_000_000_000),
        // Base64 of "made up: " and three letters.
        "data" | "certificate" | "base64" => format!("bWFkZSB1cDog{}", ["YWJj", "ZGVm", "Z2hp"][usize::from(high) % 3]),
        _ => word,
    }
}

/// The likely type of a value that nothing declares a type for.
pub fn made_up_type(name: &str) -> ValueType {
    let words: Vec<&str> = name.split('_').collect();
    match (words[0], words[words.len() - 1]) {
        ("create" | "enable" | "is" | "use", _) | (_, "enabled") => ValueType::Bool,
        (_, "tags" | "labels" | "annotations") => ValueType::Map(Box::new(ValueType::String)),
        (_, "count" | "size" | "port" | "days" | "seconds") => ValueType::Number,
        (_, last) if last.ends_with('s') && !last.ends_with("ss") && !matches!(last, "alias" | "dns" | "status") => {
            ValueType::List(Box::new(ValueType::String))
        }
        _ => ValueType::String,
    }
}
