//! Facts about the engines' built-in functions.

/// The first argument is the path of a file or a folder, so `./a` and `a` are the same to it.
pub fn reads_path(function: &str) -> bool {
    function.starts_with("file") || matches!(function, "templatefile" | "abspath")
}

/// Every argument is converted to a string.
pub fn takes_strings(function: &str) -> bool {
    (reads_path(function) && function != "templatefile")
        || matches!(
            function,
            "base64decode"
                | "base64encode"
                | "basename"
                | "chomp"
                | "dirname"
                | "jsondecode"
                | "lower"
                | "pathexpand"
                | "replace"
                | "split"
                | "title"
                | "trim"
                | "trimprefix"
                | "trimspace"
                | "trimsuffix"
                | "upper"
                | "urlencode"
                | "yamldecode"
        )
}

/// The result is the same whether or not the arguments, or their elements, were converted to strings first.
pub fn reads_loosely(function: &str) -> bool {
    takes_strings(function) || matches!(function, "compact" | "join" | "keys" | "length")
}

/// The result is always a string.
pub fn returns_string(function: &str) -> bool {
    (takes_strings(function) && !matches!(function, "jsondecode" | "yamldecode" | "split" | "fileset" | "fileexists"))
        || matches!(function, "format" | "join" | "jsonencode" | "substr" | "tostring" | "yamlencode")
}

/// The result is made of the arguments' elements, unchanged.
pub fn gathers_elements(function: &str) -> bool {
    matches!(function, "concat" | "element" | "lookup" | "merge")
}
