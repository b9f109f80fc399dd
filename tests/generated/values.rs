//! The engine judges lifted settings: each must have the same value in the root as it had in its module.
//!
//! An engine never shows a provider's settings, so each one's text is put into an output, with the conversion that a
//! provider's schema would make. `TFMIGRATE_SETTINGS` is how many are compared.

use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use serde_json::Value;

use crate::engine::Lab;
use crate::settings::{ROOT_VALUES, Setting};
use crate::tree::Engine;

const BATCH: usize = 250;
const ERROR: &str = "no value";

#[test]
#[ignore = "needs e2e/install-lab, and to run under e2e/loopback"]
fn lifted_settings_keep_their_values() {
    let lab = Lab::find().unwrap();
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let wanted = number("TFMIGRATE_SETTINGS", 150);
    let mut rng = Rng::with_seed(number("TFMIGRATE_SEED", 0) as u64);
    let mut tally = Tally::default();
    while tally.compared < wanted {
        let settings = (0..BATCH.min(wanted)).map(|_| Setting::generate(&mut rng)).collect();
        compare(&lab, settings, &mut tally);
    }
    let Tally { compared, exported, refused, differences } = tally;
    println!("{compared} settings compared, {exported} of them through outputs; {refused} more were refused");
    assert!(differences.is_empty(), "{}\n{} differences", differences.join("\n"), differences.len());
    assert!(exported + refused < compared / 2, "too few settings were written out in the root");
}

#[derive(Default)]
struct Tally {
    compared: usize,
    exported: usize,
    refused: usize,
    differences: Vec<String>,
}

fn compare(lab: &Lab, settings: Vec<Setting>, tally: &mut Tally) {
    let before = values_in_modules(lab, &settings);
    let valid: Vec<(Setting, Value)> = settings.into_iter().zip(before).filter(|(_, value)| value != ERROR).collect();

    let folder = tempfile::tempdir().unwrap();
    let settings: Vec<&Setting> = valid.iter().map(|(setting, _)| setting).collect();
    write_tree(folder.path(), &settings, |number, setting| {
        format!("provider \"null\" {{\n  alias = \"p{number}\"\n  number = {number}\n  value = {}\n}}\n", setting.text)
    });
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_tfmigrate"));
    let output = command.args(["apply", "--to", "1.15"]).current_dir(&folder).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 3)), "{output:?}");

    let lifted = take_settings(&folder.path().join("main.tf"));
    for number in (0..settings.len()).filter(|number| lifted.iter().all(|(other, _)| other != number)) {
        println!("refused:\n{}", settings[number]);
        take_settings(&folder.path().join(format!("m{number}/main.tf")));
        tally.refused += 1;
    }
    let probes: Vec<String> = lifted.iter().map(|(number, text)| probe(settings[*number], text)).collect();
    for ((number, text), after) in lifted.iter().zip(evaluate(lab, folder.path(), &probes)) {
        let (setting, before) = &valid[*number];
        tally.compared += 1;
        tally.exported += usize::from(text.contains("module."));
        if after != *before {
            tally.differences.push(format!("{setting}  lifted: {text}\n  before: {before}\n  after:  {after}\n"));
        }
    }
}

fn values_in_modules(lab: &Lab, settings: &[Setting]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    write_tree(folder.path(), &Vec::from_iter(settings), |_, setting| output("probe", &probe(setting, &setting.text)));
    let mut probes = Vec::new();
    for (number, setting) in settings.iter().enumerate() {
        if setting.between.is_some() {
            let path = folder.path().join(format!("between{number}/probe.tf"));
            fs::write(path, output("probe", "module.inner.probe")).unwrap();
        }
        probes.push(format!("module.m{number}.probe"));
    }
    evaluate(lab, folder.path(), &probes)
}

/// One call for each setting. `reader` gives the block that reads it in its module.
fn write_tree(top: &Path, settings: &[&Setting], reader: impl Fn(usize, &Setting) -> String) {
    let write = |folder: &str, text: String| {
        fs::create_dir_all(top.join(folder)).unwrap();
        fs::write(top.join(folder).join("main.tf"), text).unwrap();
    };
    let mut root = ROOT_VALUES.to_owned();
    for (number, setting) in settings.iter().enumerate() {
        let mut callee = format!("m{number}");
        write(&callee, setting.declarations.clone() + &reader(number, setting));
        if let Some((variables, arguments)) = &setting.between {
            let call = format!("module \"inner\" {{\n  source = \"../{callee}\"\n{arguments}}}\n");
            callee = format!("between{number}");
            write(&callee, variables.clone() + &call);
        }
        root += &format!("\nmodule \"m{number}\" {{\n  source = \"./{callee}\"\n{}}}\n", setting.arguments);
    }
    write(".", root);
}

/// Cuts the settings out of a file's provider blocks. Returns each block's `number` and the text of its `value`.
fn take_settings(file: &Path) -> Vec<(usize, String)> {
    let text = fs::read_to_string(file).unwrap();
    let block = regex::Regex::new(r"(?s)\n  number += (\d+)\n  value += (.*?)\n\}\n").unwrap();
    fs::write(file, block.replace_all(&text, "\n}\n").as_bytes()).unwrap();
    block.captures_iter(&text).map(|found| (found[1].parse().unwrap(), found[2].to_owned())).collect()
}

fn probe(setting: &Setting, text: &str) -> String {
    let converted = setting.sort.conversion().replace("VALUE", &format!("({text})"));
    format!("try(jsonencode({converted}), \"{ERROR}\")")
}

fn output(name: &str, value: &str) -> String {
    format!("output \"{name}\" {{\n  sensitive = true\n  value = {value}\n}}\n")
}

fn evaluate(lab: &Lab, root: &Path, expressions: &[String]) -> Vec<Value> {
    fs::write(root.join("probes.tf"), output("all", &format!("[\n{}\n]", expressions.join(",\n")))).unwrap();
    lab.deploy(Engine::Terraform115, root).unwrap();
    let state: Value = serde_json::from_slice(&fs::read(root.join("terraform.tfstate")).unwrap()).unwrap();
    state["outputs"]["all"]["value"].as_array().unwrap().clone()
}
