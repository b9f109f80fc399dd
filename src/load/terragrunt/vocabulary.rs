//! The list of Terragrunt's settings that tfmigrate understands, or knows to leave a unit's configuration files alone.

use std::path::Path;
use std::sync::Arc;

use globset::Glob;

use crate::config::{self, Bearing, FileName, Unknown};
use crate::source::Source;
use crate::syntax::{Block, Body, Expr, ExprKind};

#[rustfmt::skip]
const TOP_LEVEL: &[&str] = &[
    "catalog", "dependencies", "dependency", "download_dir", "engine", "errors", "exclude", "feature", "generate",
    "iam_assume_role_duration", "iam_assume_role_session_name", "iam_role", "iam_web_identity_token", "include",
    "inputs", "locals", "prevent_destroy", "remote_state", "retry_max_attempts", "retry_sleep_interval_sec",
    "retryable_errors", "skip", "terraform", "terraform_binary", "terraform_version_constraint",
    "terragrunt_version_constraint",
];
#[rustfmt::skip]
const TERRAFORM: &[&str] = &[
    "after_hook", "before_hook", "copy_terraform_lock_file", "error_hook", "exclude_from_copy", "extra_arguments",
    "include_in_copy", "mutable", "source", "update_source_with_cas", "version",
];
#[rustfmt::skip]
const GENERATE: &[&str] = &[
    "comment_prefix", "contents", "disable", "disable_signature", "hcl_fmt", "if_disabled", "if_exists", "mutable",
    "path",
];
const INCLUDE: &[&str] = &["expose", "merge_strategy", "path"];

/// What is not on the list in one of a unit's files. `copied` has the configuration files that the unit deploys.
pub(super) fn unknowns(
    source: &Arc<Source>,
    body: &Body,
    copied: &dyn Fn() -> Vec<std::path::PathBuf>,
) -> Vec<Unknown> {
    let mut found = Vec::new();
    let mut add = |span, what| found.push(Unknown { at: source.at(span), what, bears_on: Bearing::Module });
    let nested = [("terraform", TERRAFORM), ("generate", GENERATE), ("include", INCLUDE)];
    let nested = nested.into_iter().flat_map(|(kind, known)| body.blocks_of(kind).map(move |it| (&it.body, known)));
    for (body, known) in nested.chain([(body, TOP_LEVEL)]) {
        for (name, span) in config::items(body).filter(|(name, _)| !known.contains(name)) {
            add(span, format!("Terragrunt's `{name}`"));
        }
    }
    for terraform in body.blocks_of("terraform") {
        if let Some(patterns) = terraform.body.value("exclude_from_copy")
            && may_match(patterns, &copied())
        {
            add(patterns.span, "an `exclude_from_copy` that can leave configuration files out".into());
        }
        for hook in terraform.body.blocks.iter().filter(|hook| names_configuration(source, hook)) {
            add(hook.header(), "a hook that handles configuration files".into());
        }
    }
    found
}

/// A pattern is tried on every ending of a path, so that it does not matter which folder Terragrunt starts from.
fn may_match(patterns: &Expr, files: &[std::path::PathBuf]) -> bool {
    let ExprKind::Tuple(patterns) = &patterns.unwrapped().kind else { return true };
    patterns.iter().any(|pattern| {
        let Some(Ok(glob)) = pattern.as_str().map(|text| Glob::new(&format!("**/{}", text.trim_matches(['.', '/']))))
        else {
            return true;
        };
        let matcher = glob.compile_matcher();
        files.iter().flat_map(|file| file.ancestors()).any(|path: &Path| matcher.is_match(path))
    })
}

/// As in `execute = ["cp", "../providers.tf", "."]`. What a script does cannot be seen.
fn names_configuration(source: &Source, hook: &Block) -> bool {
    if !matches!(hook.kind.as_str(), "before_hook" | "after_hook") {
        return false;
    }
    let Some(command) = hook.body.value("execute") else { return false };
    let mut words = source[command.span].split(|c: char| c.is_whitespace() || "\"',;/\\[]()".contains(c));
    words.any(|word| FileName::parse(word).is_some())
}
