//! Facts about the engines' built-in functions. Of a function that is not named here, nothing is known.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::types::Type;

/// The first argument is the path of a file or a folder, so `./a` and `a` are the same to it.
pub fn reads_path(function: &str) -> bool {
    function.starts_with("file") || matches!(function, "templatefile" | "abspath")
}

/// Whether `text`, which is code or a template, may call such a function.
pub fn may_read_files(text: &str) -> bool {
    static WORDS: LazyLock<[Finder<'_>; 2]> = LazyLock::new(|| ["file", "abspath"].map(Finder::new));
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let is_in_such_a_call = |offset: usize| {
        let start = text[..offset].trim_end_matches(is_in_name).len();
        let after = text[offset..].trim_start_matches(is_in_name);
        reads_path(&text[start..text.len() - after.len()]) && after.trim_start().starts_with('(')
    };
    WORDS.iter().any(|word| word.find_iter(text.as_bytes()).any(is_in_such_a_call))
}

/// Every parameter is a string, and so is the result.
#[rustfmt::skip]
const OF_STRINGS: [&str; 37] = [
    "abspath", "base64decode", "base64encode", "base64gzip", "base64sha256", "base64sha512", "basename", "chomp",
    "dirname", "file", "filebase64", "filebase64sha256", "filebase64sha512", "filemd5", "filesha1", "filesha256",
    "filesha512", "formatdate", "lower", "md5", "pathexpand", "replace", "sha1", "sha256", "sha512", "strrev",
    "timeadd", "title", "trim", "trimprefix", "trimspace", "trimsuffix", "upper", "urlencode", "uuidv5", "cidrnetmask",
    "textencodebase64",
];

/// The other functions of Terraform up to 1.15, and of OpenTofu up to 1.11.
#[rustfmt::skip]
const OTHERS: &[&str] = &[
    "abs", "alltrue", "anytrue", "base64gunzip", "bcrypt", "can", "ceil", "chunklist", "cidrcontains", "cidrhost",
    "cidrsubnet", "cidrsubnets", "coalesce", "coalescelist", "compact", "concat", "contains", "convert", "csvdecode",
    "distinct", "element", "endswith", "ephemeralasnull", "fileexists", "fileset", "flatten", "floor", "format",
    "formatlist", "indent", "index", "issensitive", "join", "jsondecode", "jsonencode", "keys", "length", "list",
    "log", "lookup", "map", "matchkeys", "max", "merge", "min", "nonsensitive", "one", "parseint", "plantimestamp",
    "pow", "range", "regex", "regexall", "reverse", "rsadecrypt", "sensitive", "setintersection", "setproduct",
    "setsubtract", "setunion", "signum", "slice", "sort", "split", "startswith", "strcontains", "substr", "sum",
    "templatefile", "templatestring", "textdecodebase64", "timecmp", "timestamp", "tobool", "tolist", "tomap",
    "tonumber", "toset", "tostring", "transpose", "try", "urldecode", "uuid", "values", "yamldecode", "yamlencode",
    "zipmap",
];

/// Each call of these gives another value.
pub const RANDOM: [&str; 2] = ["uuid", "bcrypt"];

pub fn is_built_in(function: &str) -> bool {
    let function = function.strip_prefix("core::").unwrap_or(function);
    OF_STRINGS.contains(&function) || OTHERS.contains(&function)
}

/// `aws` for `provider::aws::arn_parse`.
pub fn provider_of(function: &str) -> Option<&str> {
    Some(function.strip_prefix("provider::")?.split_once("::")?.0)
}

fn strings() -> Type {
    Type::List(Box::new(Type::String))
}

/// The type that `function` converts its argument at `position` to. [`Type::Any`] if it takes that as it is.
pub fn parameter_type(function: &str, position: usize) -> Type {
    match (function, position) {
        _ if OF_STRINGS.contains(&function) => Type::String,
        ("endswith" | "fileexists" | "fileset" | "jsondecode" | "regex" | "regexall" | "split", _)
        | ("startswith" | "strcontains" | "yamldecode", _)
        | ("cidrhost" | "cidrsubnet" | "cidrsubnets" | "format" | "formatlist" | "join" | "substr", 0)
        | ("templatefile", 0)
        | ("lookup", 1) => Type::String,
        ("compact" | "join" | "sort", _) => strings(),
        _ => Type::Any,
    }
}

/// The type that the result always has, or else [`Type::Any`].
pub fn result_type(function: &str) -> Type {
    match function {
        _ if OF_STRINGS.contains(&function) => Type::String,
        "cidrhost" | "cidrsubnet" | "format" | "indent" | "join" | "jsonencode" | "substr" | "tostring"
        | "yamlencode" => Type::String,
        "abs" | "ceil" | "floor" | "index" | "length" | "max" | "min" | "parseint" | "pow" | "signum" | "tonumber" => {
            Type::Number
        }
        "alltrue" | "anytrue" | "can" | "contains" | "endswith" | "fileexists" | "startswith" | "strcontains"
        | "tobool" => Type::Bool,
        "cidrsubnets" | "compact" | "formatlist" | "sort" | "split" => strings(),
        "range" => Type::List(Box::new(Type::Number)),
        "fileset" => Type::Set(Box::new(Type::String)),
        _ => Type::Any,
    }
}

/// The result is always a list or a tuple.
pub fn returns_sequence(function: &str) -> bool {
    matches!(result_type(function), Type::List(_))
        || matches!(
            function,
            "chunklist" | "coalescelist" | "concat" | "distinct" | "flatten" | "keys" | "reverse" | "slice" | "values"
        )
}

pub fn never_returns_null(function: &str) -> bool {
    let is_conversion = matches!(function, "tostring" | "tonumber" | "tobool");
    (result_type(function) != Type::Any && !is_conversion)
        || returns_sequence(function)
        || matches!(function, "coalesce" | "setintersection" | "setproduct" | "setsubtract" | "setunion" | "zipmap")
}

/// The result is made of the arguments' elements, unchanged.
pub fn gathers_elements(function: &str) -> bool {
    matches!(function, "concat" | "element" | "lookup" | "merge")
}
