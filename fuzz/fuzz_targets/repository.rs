#![no_main]

//! Plans a whole repository, which reaches the readers that need files around them: `tfmigrate.toml`, Terragrunt's units
//! and stacks, `.tfvars`, `.tfbackend`, lock and version files. In the input, a line `-- path --` starts a file.

use std::fs;
use std::path::{Component, Path};

use tfmigrate::{Format, Options};

libfuzzer_sys::fuzz_target!(|archive: &str| {
    let top = tempfile::tempdir().unwrap();
    fs::create_dir(top.path().join(".git")).unwrap();
    for file in format!("\n{archive}").split("\n-- ") {
        let Some((name, text)) = file.split_once(" --\n") else { continue };
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return;
        }
        let path = top.path().join(name);
        if path.parent().is_none_or(|dir| fs::create_dir_all(dir).is_err()) || fs::write(path, text).is_err() {
            return;
        }
    }
    match tfmigrate::load(top.path(), &Options::default()).and_then(|project| project.plan()) {
        Ok(plan) => plan.render(Format::Text, &mut Vec::new()).unwrap(),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
