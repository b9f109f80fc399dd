//! Writes one version of a root's modules into the copy, in a form that needs no `init` and can reach nothing.
//!
//! The engine reads only the root and the folders in the list of modules. That list is written here, and so is every
//! configuration file in those folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use path_clean::PathClean;
use serde_json::{Value as Json, json};

use super::attempt::Attempt;
use super::made_up::{FOR_INPUTS, Reads};
use super::stand_in::schemas::{MODULE_INPUTS, MODULE_TYPE, OWN_PROVIDER, READS_ROOT, REMOTE_STATE};
use super::strip::{CALLERS_SETTING, NEEDING_REAL_VALUES, Stripping};
use crate::addr::Mode;
use crate::config::{Call, FileName, Format, Inputs};
use crate::engine::Scratch;
use crate::eval::readers;
use crate::model::{Callee, Node, relative};

/// What a call of a module that is not local is given as its source. The list of modules says where that is.
const OTHER_SOURCE: &str = "./installed";

/// One node for each module that these roots reach.
pub fn modules<'p>(tops: impl Iterator<Item = Node<'p>>) -> Vec<Node<'p>> {
    let mut seen = BTreeSet::new();
    tops.flat_map(Node::all).filter(|node| seen.insert(node.folder_id())).collect()
}

/// The name under which remote states read this root.
pub fn root_name(top: Node<'_>) -> String {
    top.root_id.0.to_string()
}

/// Whether `--bump` has fetched the module. Its files were read from a temporary folder, which is gone.
pub fn is_new_release(node: Node<'_>) -> bool {
    let dir = &node.module().dir;
    node.is_downloaded() && !dir.starts_with(node.project.paths.home()) && !dir.exists()
}

pub struct Layout<'a> {
    pub scratch: &'a Scratch,
    is_lenient: bool,
    has_caller: bool,
    /// What is taken out of the files, besides that which could run or reach anything.
    stripped: Vec<&'static [&'static str]>,
    /// The folder of the stand-in for each module that was not downloaded, by its source.
    stand_ins: BTreeMap<String, PathBuf>,
}

impl<'a> Layout<'a> {
    /// `modules` are those of both versions.
    pub fn new(scratch: &'a Scratch, attempt: &Attempt<'_>, modules: &[Node<'_>], reads: &Reads) -> Result<Self> {
        let mut interfaces: BTreeMap<&str, (BTreeSet<&str>, BTreeSet<&str>)> = BTreeMap::new();
        for node in modules {
            for (call, _) in node.calls().filter(|(_, child)| child.is_none()) {
                let (inputs, outputs) = interfaces.entry(source_of_unread(*node, call)?).or_default();
                inputs.extend(
                    call.block.attributes().map(|(_, it)| it.name.as_str()).filter(|name| Call::is_input(name)),
                );
                outputs.extend(outputs_read(*node, call));
            }
        }
        let mut stand_ins = BTreeMap::new();
        for (source, (inputs, outputs)) in interfaces {
            let dir = scratch.own("modules").join(stand_ins.len().to_string());
            scratch
                .write(&dir.join("main.tf.json"), stand_in_module(&inputs, &outputs, reads).to_string().as_bytes())?;
            stand_ins.insert(source.to_owned(), dir);
        }
        let is_lenient = attempt.is_lenient;
        let mut stripped = if is_lenient { NEEDING_REAL_VALUES.to_vec() } else { Vec::new() };
        // Between two commits an alias may get another name, and callers then pass the same configuration for it.
        if attempt.plan.check.is_some() {
            stripped.push(CALLERS_SETTING);
        }
        let has_caller = attempt.subject.roots.iter().any(|root| root.caller.is_some());
        Ok(Self { scratch, is_lenient, has_caller, stripped, stand_ins })
    }

    fn folder_of(&self, node: Node<'_>) -> PathBuf {
        match is_new_release(node) {
            true => self.scratch.own("releases").join(node.folder_id().0.to_string()),
            false => self.scratch.path(&node.module().dir),
        }
    }

    /// `other` is the root of this rehearsal that `top` may read, if there is one.
    pub fn write(&self, top: Node<'_>, other: Option<Node<'_>>, data_dir: &Path) -> Result<()> {
        for node in modules([top].into_iter()) {
            self.write_module(node, other)?;
        }
        let dir = self.scratch.path(&top.module().dir);
        for name in names_in(&dir)? {
            // A link to a real state must never be followed, and the inputs are given in one file.
            if name.starts_with("terraform.tfstate")
                || name.starts_with(".terraform.")
                || name == "errored.tfstate"
                || Inputs::is_auto_loaded(&name)
            {
                self.scratch.remove_entry(&dir.join(name))?;
            }
        }
        if self.has_caller {
            self.scratch.write(&dir.join("outputs.tf.json"), callers_outputs(top).to_string().as_bytes())?;
        }
        self.scratch.write(&data_dir.join("modules/modules.json"), self.manifest(top)?.to_string().as_bytes())
    }

    fn write_module(&self, node: Node<'_>, other: Option<Node<'_>>) -> Result<()> {
        let module = node.module();
        let dir = self.folder_of(node);
        self.scratch.create_folder(&dir)?;
        for name in names_in(&dir)?.iter().filter(|name| FileName::parse(name).is_some()) {
            self.scratch.remove_entry(&dir.join(name))?;
        }
        let mut calls = BTreeMap::new();
        let mut overrides = json!({});
        for (call, child) in node.calls().filter(|(call, child)| child.is_none() || local_source(call).is_none()) {
            calls.insert(call.name.clone(), if child.is_some() { &["version"][..] } else { &["version", "providers"] });
            overrides["module"][call.name.as_str()] = json!({ "source": OTHER_SOURCE });
        }
        let stripping = Stripping { also: &self.stripped, calls: &calls };
        for entry in &module.entries {
            // Either engine is to read the files that tfmigrate read.
            let name = match FileName::parse(&entry.name) {
                Some(FileName { stem, format: Format::Hcl, .. }) => format!("{stem}.tf"),
                Some(FileName { stem, format: Format::Json, .. }) => format!("{stem}.tf.json"),
                None => bail!("{} is no configuration file", entry.name),
            };
            self.scratch.write(&dir.join(name), &stripping.stripped(&entry.file)?)?;
        }
        for (_, resource) in
            module.resources().filter(|(_, it)| it.addr.mode == Mode::Data && it.addr.kind == REMOTE_STATE)
        {
            let read = other.filter(|other| node.is_root() && readers::mirrors(node, &resource.addr, *other));
            let body = json!({ "provider": OWN_PROVIDER, READS_ROOT: read.map(root_name) });
            overrides["data"][REMOTE_STATE][resource.addr.name.as_str()] = body;
        }
        if self.is_lenient && node.is_root() {
            // A module that is tried as a root need not mark its outputs.
            for name in module.outputs.keys() {
                overrides["output"][name.as_str()] = json!({ "sensitive": true });
            }
        }
        self.scratch.write_last_override(&dir, &overrides)
    }

    fn manifest(&self, top: Node<'_>) -> Result<Json> {
        let from = self.scratch.path(&top.module().dir);
        let mut records = vec![json!({ "Key": "", "Source": "", "Dir": "." })];
        for node in top.all() {
            for (call, child) in node.calls() {
                let key = node.path().child(&call.name).0.join(".");
                let source = local_source(call).filter(|_| child.is_some()).unwrap_or_else(|| OTHER_SOURCE.into());
                let dir = match child {
                    Some(child) => self.folder_of(child),
                    None => {
                        self.stand_ins.get(source_of_unread(node, call)?).context("a module has no stand-in")?.clone()
                    }
                };
                records.push(json!({ "Key": key, "Source": source, "Dir": relative(&dir, &from) }));
            }
        }
        Ok(json!({ "Modules": records }))
    }
}

fn names_in(dir: &Path) -> Result<Vec<String>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// A local source as the engine records it.
fn local_source(call: &Call) -> Option<String> {
    let written = call.source()?.replace('\\', "/");
    if !written.starts_with("./") && !written.starts_with("../") {
        return None;
    }
    let clean = Path::new(&written).clean().to_string_lossy().replace('\\', "/");
    Some(match clean.as_str() {
        "." | ".." => format!("{clean}/"),
        _ if clean.starts_with("../") => clean,
        _ => format!("./{clean}"),
    })
}

fn source_of_unread<'p>(node: Node<'p>, call: &'p Call) -> Result<&'p str> {
    match (node.folder().callee(call), call.source()) {
        (Callee::Remote, Some(source)) => Ok(source),
        _ => bail!("the module of {} cannot be read", node.path().child(&call.name)),
    }
}

fn outputs_read<'p>(node: Node<'p>, call: &Call) -> Vec<&'p str> {
    let mut outputs = Vec::new();
    for file in node.module().files() {
        file.document().body.walk(&mut |expr| {
            if let Some(("module", [name, rest @ ..])) = expr.as_reference()
                && name.name() == Some(&call.name)
            {
                outputs.extend(crate::model::references::output_step(call, rest).and_then(|step| step.name()));
            }
        });
    }
    outputs
}

/// It has one object, whose arguments are the module's inputs, and a made-up value for each output that is read.
fn stand_in_module(inputs: &BTreeSet<&str>, outputs: &BTreeSet<&str>, reads: &Reads) -> Json {
    let mut module = json!({ "resource": { MODULE_TYPE: { "this": { MODULE_INPUTS: {} } } } });
    for name in inputs {
        module["variable"][name] = json!({ "default": null });
        module["resource"][MODULE_TYPE]["this"][MODULE_INPUTS][name] = format!("${{var.{name}}}").into();
    }
    for name in outputs {
        module["output"][name] = json!({ "value": reads.value(name, &reads.likely_type(name), FOR_INPUTS) });
    }
    module
}

/// The outputs by which a made-up caller gives out those of its module.
fn callers_outputs(top: Node<'_>) -> Json {
    let mut file = json!({});
    for (call, child) in top.calls() {
        for (name, output) in child.into_iter().flat_map(|child| &child.module().outputs) {
            if output.flag("ephemeral") != Some(true) {
                let value = format!("${{module.{}.{name}}}", call.name);
                file["output"][name.as_str()] = json!({ "value": value, "sensitive": true });
            }
        }
    }
    file
}
