//! Takes out of a file whatever would run a program or reach an address, and whatever ties it to `init`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::Value as Json;

use crate::addr::Name;
use crate::config::{ConfigFile, Format};
use crate::refactor::as_module::UNSEEN;
use crate::source::{self, Span};
use crate::syntax::Block;

/// Each is the names that lead to an argument or a block, where `*` is any label.
#[rustfmt::skip]
const ALWAYS: &[&[&str]] = &[
    &["resource", "*", "*", "provisioner"], &["resource", "*", "*", "connection"],
    &["removed", "provisioner"], &["removed", "connection"],
    &["action"], &["resource", "*", "*", "lifecycle", "action_trigger"],
    &["terraform", "backend"], &["terraform", "cloud"], &["terraform", "state_store"],
    // Its key providers call clouds and run programs.
    &["terraform", "encryption"],
    &["terraform", "provider_meta"], &["terraform", "required_version"], &["language"],
    // With it the engine would fail, and not say what it destroys.
    &["resource", "*", "*", "lifecycle", "prevent_destroy"],
    // The built-in provider refuses the setting that a made-up caller gives to each provider.
    &["provider", "terraform", UNSEEN],
];

/// The setting that tells the provider configurations of a made-up caller apart, by their names.
pub const CALLERS_SETTING: &[&str] = &["provider", "*", UNSEEN];

/// Made-up values often fail these.
#[rustfmt::skip]
pub const NEEDING_REAL_VALUES: &[&[&str]] = &[
    &["import"],
    &["variable", "*", "validation"], &["output", "*", "precondition"],
    &["resource", "*", "*", "lifecycle", "precondition"], &["resource", "*", "*", "lifecycle", "postcondition"],
    &["data", "*", "*", "lifecycle", "precondition"], &["data", "*", "*", "lifecycle", "postcondition"],
];

pub struct Stripping<'a> {
    /// What is taken out besides [`ALWAYS`].
    pub also: &'a [&'a [&'a str]],
    /// The arguments to take out of each call, by its name.
    pub calls: &'a BTreeMap<Name, &'a [&'a str]>,
}

impl Stripping<'_> {
    pub fn stripped(&self, file: &ConfigFile) -> Result<Vec<u8>> {
        // What tfmigrate cannot read, it cannot make safe.
        if let Some(error) = &file.error {
            bail!("a file cannot be read: {}", error.message);
        }
        if file.format == Format::Json {
            let text = file.source.text.trim_start_matches('\u{feff}');
            let mut json: Json = serde_json::from_str(text).ok().context("a JSON file cannot be read")?;
            self.strip_json(&mut json, &mut Vec::new());
            return Ok(serde_json::to_vec_pretty(&json)?);
        }
        let mut spans = Vec::new();
        for block in &file.document().body.blocks {
            self.find_in_block(block, &mut Vec::new(), &mut spans);
        }
        // The line breaks stay, so that the engine names the user's own lines.
        let mut text = file.source.text.clone();
        spans.sort_by_key(|span| std::cmp::Reverse(span.start()));
        for span in spans {
            text.replace_range(span.range(), &"\n".repeat(file.source[span].matches('\n').count()));
        }
        Ok(source::Source::new(&file.source.path, text).bytes().into_owned())
    }

    fn is_taken_out(&self, path: &[String]) -> bool {
        if let [kind, call, argument] = path
            && kind == "module"
        {
            return self.calls.get(call.as_str()).is_some_and(|names| names.contains(&argument.as_str()));
        }
        let matches = |pattern: &&[&str]| {
            pattern.len() == path.len()
                && pattern.iter().zip(path).all(|(wanted, name)| *wanted == "*" || wanted == name)
        };
        ALWAYS.iter().chain(self.also).any(matches)
    }

    fn find_in_block(&self, block: &Block, above: &mut Vec<String>, spans: &mut Vec<Span>) {
        let depth = above.len();
        above.push(block.kind.to_string());
        if self.is_taken_out(above) {
            spans.push(block.span);
        } else {
            above.extend(block.labels.iter().map(ToString::to_string));
            for attribute in &block.body.attributes {
                above.push(attribute.name.to_string());
                spans.extend(self.is_taken_out(above).then(|| attribute.span()));
                above.pop();
            }
            for nested in &block.body.blocks {
                self.find_in_block(nested, above, spans);
            }
        }
        above.truncate(depth);
    }

    /// Wherever JSON has blocks or labels, it can have an array of them.
    fn strip_json(&self, json: &mut Json, above: &mut Vec<String>) {
        match json {
            Json::Array(items) => {
                for item in items {
                    self.strip_json(item, above);
                }
            }
            Json::Object(members) => members.retain(|name, member| {
                above.push(name.clone());
                let is_kept = !self.is_taken_out(above);
                self.strip_json(member, above);
                above.pop();
                is_kept
            }),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stripped(text: &str, format: Format) -> String {
        let file = ConfigFile::parse(source::Source::new("main.tf", text), format);
        let calls = BTreeMap::from([("vpc".into(), &["version"][..])]);
        String::from_utf8(Stripping { also: &[], calls: &calls }.stripped(&file).unwrap()).unwrap()
    }

    #[test]
    fn what_runs_or_reaches_anything_goes_and_the_lines_stay() {
        let text = r#"terraform {
  backend "s3" {}
  encryption {
    key_provider "external" "k" { command = ["run"] }
  }
}
resource "a_b" "provisioner" {
  name = "é"
  provisioner "local-exec" {
    command = <<-EOT
      run }
    EOT
  }
  lifecycle {
    action_trigger { actions = [action.run.it] }
  }
}
action "run" "it" {}
removed {
  from = a_b.c
  provisioner "local-exec" { command = "run" }
}
module "vpc" {
  version = "run"
}
"#;
        let result = stripped(text, Format::Hcl);
        assert!(!result.contains("run") && !result.contains("s3") && result.contains("name = \"é\""), "{result}");
        assert_eq!(result.lines().count(), text.lines().count());
    }

    #[test]
    fn json_can_have_arrays_at_every_level_and_escapes_in_its_keys() {
        let text = r#"{"terraform": [{"backend": {"run": {}}}], "resource": [{"a_b": [{"c": [
            {"name": "kept", "provisi\u006fner": [{"local-exec": {"command": "run"}}]}]}]}]}"#;
        let result = stripped(text, Format::Json);
        assert!(!result.contains("run") && result.contains("kept"), "{result}");
    }
}
