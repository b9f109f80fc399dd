//! The files in which version managers pin an engine.

use std::path::Path;

use super::store::Store;
use crate::addr::{Flavor, Target};

#[derive(Clone, Copy)]
enum Layout {
    /// Just the version, of this engine.
    Bare(Flavor),
    /// A line such as `terraform 1.5.7` for each tool.
    Lines,
    Mise,
}

const FILES: &[(&str, Layout)] = &[
    (".opentofu-version", Layout::Bare(Flavor::OpenTofu)),
    (".terraform-version", Layout::Bare(Flavor::Terraform)),
    (".tfswitchrc", Layout::Bare(Flavor::Terraform)),
    ("mise.local.toml", Layout::Mise),
    (".mise.local.toml", Layout::Mise),
    ("mise.toml", Layout::Mise),
    (".mise.toml", Layout::Mise),
    ("mise/config.toml", Layout::Mise),
    (".mise/config.toml", Layout::Mise),
    (".config/mise.toml", Layout::Mise),
    (".config/mise/config.toml", Layout::Mise),
    (".tool-versions", Layout::Lines),
];

/// The engine that a file in `dir` pins, and that file's name. `may_have` saves looking for what is not there.
pub(super) fn pinned_in(store: &Store, dir: &Path, may_have: impl Fn(&str) -> bool) -> Option<(Target, &'static str)> {
    let present = FILES.iter().filter(|(name, _)| name.split('/').next().is_some_and(&may_have));
    present.into_iter().find_map(|&(name, layout)| Some((pinned(&store.text(&dir.join(name)).ok()?, layout)?, name)))
}

fn pinned(text: &str, layout: Layout) -> Option<Target> {
    let text = text.trim_start_matches('\u{feff}');
    match layout {
        Layout::Bare(flavor) => text.lines().find_map(|line| target(flavor, line.split_whitespace().next()?)),
        Layout::Lines => text.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            target(flavor(words.next()?)?, words.next()?)
        }),
        Layout::Mise => {
            let file: toml::Table = text.parse().ok()?;
            let mut tools = file.get("tools")?.as_table()?.iter();
            tools.find_map(|(tool, value)| target(flavor(tool)?, mise_version(value)?))
        }
    }
}

/// From `"1.5"`, `{ version = "1.5" }`, or a list of those, whose first is the one on the PATH.
fn mise_version(value: &toml::Value) -> Option<&str> {
    match value {
        toml::Value::Array(versions) => mise_version(versions.first()?),
        toml::Value::Table(options) => options.get("version")?.as_str(),
        _ => value.as_str(),
    }
}

/// A tool can have its backend before it, as in `aqua:hashicorp/terraform`.
fn flavor(tool: &str) -> Option<Flavor> {
    match tool.rsplit([':', '/']).next()? {
        "terraform" => Some(Flavor::Terraform),
        "opentofu" | "tofu" => Some(Flavor::OpenTofu),
        _ => None,
    }
}

/// From `1.5.7`, mise's `prefix:1.5` or tfenv's `latest:^1\.5`.
fn target(flavor: Flavor, text: &str) -> Option<Target> {
    let version = text.rsplit(':').next()?.replace('\\', "");
    let version = version.trim_matches(['^', '.', '$', '"', '\'']);
    if !version.contains('.') {
        return None;
    }
    Some(Target::of(flavor, version.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_pin_is_read() {
        for (layout, text, expected) in [
            (Layout::Bare(Flavor::Terraform), "\u{feff}latest:^0\\.13\r\n", Some("0.13")),
            (Layout::Bare(Flavor::Terraform), "latest", None),
            (Layout::Lines, "nodejs 20.1\nopentofu 1.9.0 # pinned\n", Some("tofu-1.9")),
            (Layout::Mise, "[tools]\nterraform = { version = \"1.3.9\", os = [\"linux\"] }", Some("1.3")),
            (Layout::Mise, "[tools.opentofu]\nversion = '1.8'", Some("tofu-1.8")),
            (Layout::Mise, "[tools]\n\"aqua:hashicorp/terraform\" = [\"1.21.0\", \"1.5\"]", Some("1.21")),
            (Layout::Mise, "[env]\nterraform = \"0.12\"", None),
        ] {
            assert_eq!(pinned(text, layout).map(Target::flag).as_deref(), expected, "{text}");
        }
    }
}
