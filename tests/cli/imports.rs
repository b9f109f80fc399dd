//! Holds the source to the layout in ARCHITECTURE.md.

use crate::repo::{files, project_path};

/// Each module may use those in the rows above it, and those before it in its own row.
const ROWS: &[&[&str]] = &[
    &["source", "edit", "diagnostic"],
    &["syntax"],
    &["addr"],
    &["catalogue"],
    &["config", "state"],
    &["model"],
    &["eval"],
    &["migration_file"],
    &["proof"],
    &["rewrite"],
    &["refactor"],
    &["check"],
    &["plan"],
    &["report"],
    &["platform", "progress", "threads"],
    &["engine", "backend", "load"],
    &["apply"],
    &["api", "cli", "fuzzing"],
];

const LAST_WITHOUT_IO: &str = "report";

const IO: &[&str] = &[
    "std::fs",
    "std::process",
    "std::env",
    "std::net",
    " fs::",
    " File::",
    ".exists()",
    ".is_dir()",
    ".is_file()",
    ".read_dir()",
    ".metadata()",
    "canonicalize",
    "stdout()",
    "stderr()",
    "println!",
    "tempfile",
];

fn rank(module: &str) -> usize {
    ROWS.concat().iter().position(|name| *name == module).unwrap_or_else(|| panic!("src/{module} is in no row"))
}

/// Each source file's name, top-level module and code, without tests and comments.
fn sources() -> Vec<(String, String, String)> {
    let mut sources = Vec::new();
    for (name, text) in files(&project_path("src")) {
        let module = name.split(['/', '.']).next().unwrap().to_owned();
        if name.contains("tests") || module == "lib" || module == "main" {
            continue;
        }
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        sources.push((name, module, code.join("\n")));
    }
    sources
}

/// The top-level modules after each `crate::`, also in `crate::{a, b::C}`.
fn imports(code: &str) -> Vec<String> {
    let first_word = |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut found = Vec::new();
    for rest in code.split("crate::").skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => found.extend(list.split('}').next().unwrap().split(',').map(first_word)),
            None => found.push(first_word(rest)),
        }
    }
    found.retain(|name: &String| !name.is_empty());
    found
}

#[test]
fn imports_run_one_way() {
    let mut wrong = Vec::new();
    for (name, module, code) in sources() {
        let later = imports(&code).into_iter().filter(|used| rank(used) > rank(&module));
        wrong.extend(later.map(|used| format!("src/{name} uses {used}")));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn the_core_does_no_io() {
    let mut wrong = Vec::new();
    for (name, _, code) in sources().into_iter().filter(|(_, module, _)| rank(module) <= rank(LAST_WITHOUT_IO)) {
        wrong.extend(IO.iter().filter(|word| code.contains(**word)).map(|word| format!("src/{name} has {word}")));
    }
    assert_eq!(wrong, [""; 0]);
}

/// These name settings of backends, which are part of the engine, a field of SARIF, or words in any name.
const NOT_ABOUT_PROVIDERS: &[&str] =
    &["model/deployments/location.rs", "state/origin.rs", "report/ci/sarif.rs", "config/secrets.rs"];

#[test]
fn only_the_catalogue_names_a_providers_types_and_settings() {
    let types =
        "(aws|awscc|azurerm|google|helm|kubernetes|random|tls|archive|time)_[a-z0-9_]*|local_\\w*file|null_resource";
    let names = "arn|self_link|region|project|zone|profile|role_arn|assume_role|subscription_id|allowed_account_ids|default_tags";
    // A message can give an example. What is refused is a string that is nothing but such a name.
    let literal = regex::Regex::new(&format!(r#""({types}|template_file|{names})(\.[a-z_]+)?""#)).unwrap();
    assert!(literal.is_match(r#"["aws_vpc"]"#) && literal.is_match(r#""assume_role.role_arn""#));
    let mut wrong = Vec::new();
    for (name, module, code) in sources() {
        if module != "catalogue" && !NOT_ABOUT_PROVIDERS.contains(&name.as_str()) {
            wrong.extend(literal.find_iter(&code).map(|found| format!("src/{name} has {}", found.as_str())));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

/// `plan/` and `load/` take what is to be done from `Options` and the `Operation` trait.
#[test]
fn planning_and_loading_name_no_operation() {
    let mut wrong = Vec::new();
    for (name, _, code) in sources().into_iter().filter(|(_, module, _)| module == "plan" || module == "load") {
        let used = code.split("crate::refactor::").skip(1).filter_map(|rest| rest.split([':', ';']).next());
        let named = used.filter(|used| !["operation", "options", "lookup"].contains(used));
        wrong.extend(named.map(|used| format!("src/{name} uses refactor::{used}")));
    }
    assert_eq!(wrong, [""; 0]);
}
