//! The real engine, for the tests that need the lab.

use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn lab() -> PathBuf {
    let default = || env::home_dir().unwrap().join(".cache/tfmigrate-lab");
    env::var_os("TFMIGRATE_LAB").map_or_else(default, PathBuf::from)
}

/// `TFMIGRATE_ENGINE`, or else the newest Terraform, in `folder`.
pub fn engine(folder: &Path) -> assert_cmd::Command {
    engine_named(&env::var("TFMIGRATE_ENGINE").unwrap_or_else(|_| "terraform-1.15".into()), folder)
}

pub fn engine_named(program: &str, folder: &Path) -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new(lab().join("bin").join(program));
    command.current_dir(folder).env_clear().env("CHECKPOINT_DISABLE", "1").env("HOME", folder);
    command
}

/// What the engine prints for each of `rows` in the root `folder`, on one line.
pub fn console(folder: &Path, rows: &[String]) -> Vec<String> {
    const SEPARATOR: &str = "\"next row\",";
    let lines: String = rows.iter().map(|row| format!("{row},\n{SEPARATOR}\n")).collect();
    fs::write(folder.join("rows.tf"), format!("locals {{\nrows = [\n{lines}]\n}}\n")).unwrap();
    engine(folder).arg("get").assert().success();
    let output = engine(folder).args(["console", "-no-color"]).write_stdin("local.rows\n").output().unwrap();
    let printed = format!("\n{}", String::from_utf8(output.stdout).unwrap());
    assert!(printed.contains(SEPARATOR), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    // Warnings come first.
    let values = printed.split_once("\n[\n").unwrap().1.split(SEPARATOR);
    values.map(|value| value.lines().map(str::trim).collect()).take(rows.len()).collect()
}
