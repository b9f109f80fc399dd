//! Writes a tree as HCL, choosing the expressions and the file that each block goes in.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::files::{File, Piece};
use crate::tree::{Alias, Call, Declaration, Engine, Module, Passes, Provider, Slot, Tree, chance, pick};

const REGIONS: [&str; 3] = ["\"us-west-2\"", "\"eu-west-1\"", "\"eu-central-1\""];

/// Spacing and text that a printer would not give back.
const NOTES: &str = "// Zürich, 東京\nlocals {\n    odd   =    ( true && # why\n      false )\n  text = <<-EOT\n    \
                     provider = $${literal}\n  EOT\n}";

pub fn root_path(index: usize) -> String {
    format!("live/r{index}")
}

pub fn render(rng: &mut Rng, tree: &Tree) -> Vec<File> {
    let roots = tree.roots.iter().enumerate().map(|(index, root)| (root_path(index), root, true));
    let modules = tree.called_modules().into_iter().map(|i| (format!("modules/m{i}"), &tree.modules[i], false));
    let mut files = Vec::new();
    for (path, module, is_root) in roots.chain(modules) {
        let mut folder = Folder { rng, tree, is_root, files: BTreeMap::new() };
        folder.write(&path, module);
        for (name, pieces) in folder.files {
            files.push(File::saved(rng, format!("{path}/{name}"), pieces));
        }
    }
    files
}

struct Folder<'a> {
    rng: &'a mut Rng,
    tree: &'a Tree,
    is_root: bool,
    files: BTreeMap<&'static str, Vec<Piece>>,
}

impl Folder<'_> {
    fn write(&mut self, path: &str, module: &Module) {
        self.requirements(module);
        self.inputs(path);
        let file = pick(self.rng, &["main.tf", "providers.tf"]);
        for slot in module.slots.iter().filter(|slot| slot.has_block()) {
            self.provider(file, slot);
        }
        for call in &module.calls {
            self.call(call);
        }
        for slot in &module.slots {
            if slot.alias.is_none() || chance(self.rng, 85) {
                self.resource(slot.alias);
            }
        }
        if chance(self.rng, 30) {
            self.fixed("notes.tf", NOTES.into());
        }
    }

    fn fixed(&mut self, file: &'static str, text: String) {
        self.files.entry(file).or_default().push(Piece { text, is_fixed: true });
    }

    fn editable(&mut self, file: &'static str, text: String) {
        self.files.entry(file).or_default().push(Piece { text, is_fixed: false });
    }

    fn name(&self) -> &'static str {
        match self.tree.provider {
            Provider::Null => "null",
            Provider::Aws => "aws",
        }
    }

    fn reference(&self, alias: Alias) -> String {
        alias.map_or(self.name().into(), |alias| format!("{}.{alias}", self.name()))
    }

    fn requirements(&mut self, module: &Module) {
        let required = module.slots.iter().filter(|slot| slot.declaration == Declaration::Required);
        let aliases: Vec<String> = required.map(|slot| self.reference(slot.alias)).collect();
        if aliases.is_empty() && chance(self.rng, 50) {
            return;
        }
        let name = self.name();
        let source = format!("source = \"hashicorp/{name}\"");
        let entry = match self.tree.engine {
            Engine::Terraform012 => "\">= 2.0\"".into(),
            _ if aliases.is_empty() && chance(self.rng, 30) => format!("{{ {source} }}"),
            _ if aliases.is_empty() => format!("{{\n      {source}\n    }}"),
            _ => format!("{{\n      {source}\n\n      configuration_aliases = [{}]\n    }}", aliases.join(", ")),
        };
        let file = pick(self.rng, &["main.tf", "versions.tf"]);
        self.editable(file, format!("terraform {{\n  required_providers {{\n    {name} = {entry}\n  }}\n}}"));
    }

    /// Every folder has the same names with other values, so a lifted expression that captures one goes wrong.
    fn inputs(&mut self, path: &str) {
        let file = pick(self.rng, &["main.tf", "variables.tf"]);
        let [region, other] = [(); 2].map(|()| pick(self.rng, &REGIONS));
        let zone = pick(self.rng, &[1, 2]);
        let team = if self.tree.engine.is_modern() { "optional(string, \"core\")" } else { "string" };
        let label = path.replace('/', "-");
        for (name, kind, default) in [
            ("label", "string".into(), format!("\"{label}\"")),
            ("region", "string".into(), region.into()),
            ("zone", "number".into(), zone.to_string()),
            (
                "settings",
                format!("object({{ region = string, team = {team} }})"),
                format!("{{ region = {other}, team = \"{label}\" }}"),
            ),
        ] {
            self.fixed(file, format!("variable \"{name}\" {{\n  type    = {kind}\n  default = {default}\n}}"));
        }
        let local = pick(self.rng, &["var.region", "lower(var.settings.region)", other]);
        self.fixed(file, format!("locals {{\n  region = {local}\n}}"));
    }

    fn region(&mut self) -> &'static str {
        let literal = pick(self.rng, &REGIONS);
        let computed = [
            "var.region",
            "var.region",
            "local.region",
            "var.settings.region",
            "\"eu-west-${var.zone}\"",
            "var.zone == 1 ? local.region : \"us-east-1\"",
        ];
        if chance(self.rng, 30) { literal } else { pick(self.rng, &computed) }
    }

    fn provider(&mut self, file: &'static str, slot: &Slot) {
        let header = format!("provider \"{}\" {{", self.name());
        let alias = slot.alias.map(|alias| format!("  alias = \"{alias}\"\n")).unwrap_or_default();
        let mut body = alias.clone();
        match slot.declaration {
            Declaration::VersionOnly => body += "  version = \">= 2.0\"\n",
            Declaration::Configured => {
                body += &format!("  region = {}\n", self.region());
                if chance(self.rng, 20) {
                    body +=
                        "\n  default_tags {\n    tags = { for key in [\"team\"] : key => var.settings[key] }\n  }\n";
                }
                if chance(self.rng, 8) {
                    let region = pick(self.rng, &REGIONS);
                    self.editable("override.tf", format!("{header}\n{alias}  region = {region}\n}}"));
                }
            }
            _ => {}
        }
        let comment = pick(self.rng, &["", "", "# Kept close to the data.\n"]);
        let line_end = if body.is_empty() && chance(self.rng, 70) { "" } else { "\n" };
        self.editable(file, format!("{comment}{header}{line_end}{body}}}"));
    }

    fn passes(&mut self, passes: &Passes) -> String {
        let entries =
            passes.iter().map(|&(inner, outer)| format!("{} = {}", self.reference(inner), self.reference(outer)));
        let entries: Vec<String> = entries.collect();
        match entries.len() {
            0 => String::new(),
            _ if chance(self.rng, 25) => format!("  providers = {{ {} }}\n", entries.join(", ")),
            _ => format!("  providers = {{\n    {}\n  }}\n", entries.join("\n    ")),
        }
    }

    fn call(&mut self, call: &Call) {
        let name = call.name;
        let modules = if self.is_root { "../../modules" } else { ".." };
        let mut body = format!("  source = \"{modules}/m{}\"\n  label  = \"${{var.label}}-{name}\"\n", call.module);
        if chance(self.rng, 65) {
            body += &format!("  region = {}\n", self.region());
        }
        if chance(self.rng, 40) {
            // The string is converted to a number on its way in, which `var.zone == 1` can tell.
            body += &format!("  zone   = {}\n", pick(self.rng, &["\"1\"", "2", "3 - var.zone"]));
        }
        if chance(self.rng, 30) {
            let team = if self.tree.engine.is_modern() && chance(self.rng, 50) { "" } else { ", team = var.label" };
            body += &format!("\n  settings = {{ region = {}{team} }}\n", self.region());
        }
        body += &self.passes(&call.passes);
        self.editable("main.tf", format!("module \"{name}\" {{\n{body}}}"));
        if let Some(passes) = &call.overriding_passes {
            let passes = self.passes(passes);
            self.editable("calls_override.tf", format!("module \"{name}\" {{\n{passes}}}"));
        }
    }

    fn resource(&mut self, alias: Alias) {
        let name = alias.unwrap_or("default");
        let (kind, argument) = match self.tree.provider {
            Provider::Null => ("null_resource", "triggers = { label = var.label }".into()),
            Provider::Aws => ("aws_cloudwatch_log_group", format!("name = \"${{var.label}}.{name}\"")),
        };
        let provider = alias.map(|_| format!("  provider = {}\n\n", self.reference(alias))).unwrap_or_default();
        self.fixed("main.tf", format!("resource \"{kind}\" \"{name}\" {{\n{provider}  {argument}\n}}"));
    }
}
