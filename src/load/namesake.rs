//! Recognises the files of minamijoyo/tfmigrate, an unrelated tool whose `plan` and `apply` take a file.

use std::path::Path;

use super::store::read_text;
use crate::syntax;

pub(super) const ADVICE: &str = "is a file of minamijoyo/tfmigrate, an unrelated tool with the same name that runs \
    state migrations from files (https://github.com/minamijoyo/tfmigrate). This tfmigrate lifts provider blocks out \
    of modules, and takes a folder";

pub(super) fn owns(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let has_its_block = |text: String| {
        let top = syntax::parse_hcl(&text).map(|document| document.body.blocks).unwrap_or_default();
        let is_in_json =
            name.ends_with(".json") && ["\"migration\"", "\"actions\""].iter().all(|key| text.contains(key));
        is_in_json || top.iter().any(|block| matches!(block.kind.as_str(), "migration" | "tfmigrate"))
    };
    name == ".tfmigrate.hcl" || read_text(file).is_ok_and(has_its_block)
}
