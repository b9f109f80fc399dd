//! Values to try for an argument: guessed from its name, and learnt from what the provider says of wrong ones.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalogue::ValueType;
use crate::protocol::value::Value;

/// At least two strings, numbers or bools that one argument, or each of its elements, may have.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    pub values: Vec<Value>,
    /// The provider listed them as the only ones.
    pub is_enum: bool,
}

/// Two values of each common format, after the endings of names that suggest it.
#[rustfmt::skip]
const FORMATS: &[(&[&str], [&str; 2])] = &[
    (&["arn", "arns"], ["arn:aws:iam::123456789012:role/probea", "arn:aws:iam::123456789012:role/probeb"]),
    (&["json", "policy", "document"], [
        r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}"#,
        r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:PutObject","Resource":"*"}]}"#,
    ]),
    (&["definitions", "schema"], [r#"[{"name":"probea","type":"STRING"}]"#, r#"[{"name":"probeb","type":"STRING"}]"#]),
    (&["ipv6_cidr_block", "ipv6_cidr_blocks"], ["2001:db8:1::/56", "2001:db8:2::/56"]),
    (&["cidr", "cidrs", "cidr_block", "cidr_blocks", "cidr_range"], ["10.1.0.0/16", "10.2.0.0/16"]),
    (&["ip", "ips", "ip_address", "ip_addresses"], ["10.0.0.1", "10.0.0.2"]),
    (&["tenant_id", "uuid"], ["00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-00000000000b"]),
    (&["url", "uri"], ["https://a.example.com/a", "https://b.example.com/b"]),
    (&["rfc3339"], ["2031-01-01T00:00:00Z", "2032-01-01T00:00:00Z"]),
    (&["account_id", "account_ids"], ["111111111111", "222222222222"]),
    (&["region"], ["us-east-1", "us-west-2"]),
    (&["zone"], ["us-east1-b", "us-east1-c"]),
    (&["email"], ["a@example.com", "b@example.com"]),
    (&["base64"], ["cHJvYmVh", "cHJvYmVi"]),
    (&["file_permission", "directory_permission"], ["0700", "0750"]),
    (&[], ["1", "2"]),
    (&["requests", "limits", "capacity", "size_limit"], ["1Gi", "2Gi"]),
    (&[], ["300s", "600s"]),
    (&[], ["PT5M", "PT10M"]),
    (&[], ["a.example.com", "b.example.com"]),
    (&[], ["/probea/", "/probeb/"]),
    (&[], ["s3://probea/a", "s3://probeb/b"]),
];

static CHOICES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:one of|[Vv]alid [Vv]alues|[Pp]ossible values are):? \[([^\]]+)\]"));
static CHOICE: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"]*)"|([^\s,]+)"#));
static RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:in the range \(|between |at least \(?)(-?\d+)(?:\.\d+)?(?:(?: - | and )(-?\d+))?"));
static AZURE_ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n> (/\S+)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns above are valid")
}

impl Samples {
    fn of(values: impl IntoIterator<Item = Value>) -> Self {
        Self { values: values.into_iter().collect(), is_enum: false }
    }

    pub fn guess(name: &str, leaf: &ValueType) -> Self {
        match leaf {
            ValueType::Bool => Self { values: vec![Value::Bool(true), Value::Bool(false)], is_enum: true },
            ValueType::Number => Self::of([20, 30].map(Value::Integer)),
            _ => {
                let suggests = |ending: &&str| name == *ending || name.ends_with(&format!("_{ending}"));
                let format = FORMATS.iter().find(|(endings, _)| endings.iter().any(suggests));
                Self::of(format.map_or(["probea", "probeb"], |(_, values)| *values).map(Value::string))
            }
        }
    }

    /// Every format, for a string that the provider refuses without saying what it wants.
    pub fn formats() -> impl Iterator<Item = Self> {
        let plain = ["probea", "probeb"];
        [plain].into_iter().chain(FORMATS.iter().map(|(_, values)| *values)).map(|it| Self::of(it.map(Value::string)))
    }

    /// The values that a complaint asks for.
    pub fn from_complaint(text: &str, leaf: &ValueType) -> Option<Self> {
        if let Some(list) = CHOICES.captures(text) {
            let words = CHOICE.captures_iter(&list[1]).filter_map(|word| word.get(1).or(word.get(2)));
            let words = words.map(|word| word.as_str().trim_matches(['"', '\\'])).filter(|word| !word.is_empty());
            let mut values: Vec<Value> = match leaf {
                ValueType::Number => words.filter_map(|word| word.parse().ok().map(Value::Integer)).collect(),
                _ => words.map(Value::string).collect(),
            };
            // Some providers list the keys of a map, in an order that changes from run to run.
            values.sort_by_key(
                |value| if let Value::Integer(number) = value { (*number, None) } else { (0, value.text()) },
            );
            values.dedup();
            if values.len() == 1 {
                values.extend(Self::guess("", leaf).values.pop());
            }
            return (!values.is_empty()).then_some(Self { values, is_enum: true });
        }
        if let Some(range) = RANGE.captures(text).filter(|_| *leaf == ValueType::Number) {
            let least: i64 = range[1].parse().ok()?;
            let most = range.get(2).and_then(|most| most.as_str().parse().ok()).unwrap_or(i64::MAX);
            // 0 often means unset.
            let first = if least <= 0 && most > 1 { 1 } else { least };
            return Some(Self::of([first, first + 1].map(Value::Integer)));
        }
        let id = AZURE_ID.captures(text)?;
        Some(Self::of([Value::string(&id[1]), Value::string(format!("{}b", &id[1]))]))
    }
}

/// The type of the innermost elements.
pub fn leaf(value_type: &ValueType) -> &ValueType {
    value_type.element().map_or(value_type, leaf)
}

/// A value of the type that is made from the sample at `index`. A collection gets one element.
pub fn value(value_type: &ValueType, samples: &Samples, index: usize) -> Value {
    let guessed = |name: &str, member: &ValueType| value(member, &Samples::guess(name, leaf(member)), index);
    match value_type {
        ValueType::List(element) | ValueType::Set(element) => Value::List(vec![value(element, samples, index)]),
        ValueType::Map(element) => Value::Map([("probe".to_owned(), value(element, samples, index))].into()),
        ValueType::Object(members) => {
            Value::Map(members.iter().map(|(name, it)| (name.clone(), guessed(name, it))).collect())
        }
        ValueType::Tuple(items) => Value::List(items.iter().map(|item| guessed("", item)).collect()),
        ValueType::Dynamic => value(&ValueType::String, samples, index).typed(&ValueType::String),
        ValueType::String | ValueType::Number | ValueType::Bool => samples.values[index % samples.values.len()].clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complaints_give_the_values_to_try() {
        for (complaint, leaf, expected) in [
            (r#"expected tier to be one of ["Hot" "Cool"], got probea"#, ValueType::String, "Cool Hot"),
            ("Given Value: probea\nValid Values: [ON OFF]", ValueType::String, "OFF ON"),
            ("expected days to be one of [14 7], got 20", ValueType::Number, "7 14"),
            ("expected size to be in the range (100 - 900), got 20", ValueType::Number, "100 101"),
            ("Expected a Vault ID that matched:\n\n> /vaults/v\n\nHowever", ValueType::String, "/vaults/v /vaults/vb"),
        ] {
            let values = Samples::from_complaint(complaint, &leaf).unwrap().values;
            assert_eq!(values.iter().filter_map(Value::text).collect::<Vec<_>>().join(" "), expected);
        }
    }
}
