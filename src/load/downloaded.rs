//! What `init` left in a root: downloaded modules and the lock file. Both are only ever read.

use serde::Deserialize;

use super::folders::{Folders, read_text};
use crate::addr::ModulePath;
use crate::model::Root;
use crate::{engine, syntax};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    dir: String,
    /// 0.11 keeps the subfolder apart.
    #[serde(default)]
    root: String,
}

impl Record {
    /// From `a.b`, or from 0.11's `1.a;SOURCE|b;SOURCE`.
    fn path(&self) -> ModulePath {
        match self.key.strip_prefix("1.").filter(|key| key.contains(';')) {
            Some(key) => ModulePath(key.split('|').filter_map(|step| step.split(';').next()).map(Into::into).collect()),
            None => ModulePath(self.key.split('.').map(Into::into).collect()),
        }
    }
}

pub(super) fn read(root: &mut Root, folders: &mut Folders) {
    let folder = &folders.all[root.folder.0];
    let dir = folder.module.dir.clone();
    if folder.has(".terraform.lock.hcl") {
        let lock = read_text(&dir.join(".terraform.lock.hcl"))
            .ok()
            .and_then(|text| syntax::parse_hcl(&text).ok())
            .unwrap_or_default();
        root.locked = lock.body.blocks_of("provider").filter_map(|block| block.label(0).parse().ok()).collect();
    }
    let manifest = std::fs::read(engine::data_dir(&dir).join("modules/modules.json")).ok();
    let records = manifest
        .and_then(|bytes| serde_json::from_slice::<Manifest>(&bytes).ok())
        .map_or(Vec::new(), |manifest| manifest.modules);
    for record in records.iter().filter(|record| !record.key.is_empty()) {
        let found = dunce::canonicalize(dir.join(&record.dir).join(&record.root)).ok().and_then(|dir| folders.id(dir));
        root.downloaded.extend(found.map(|folder| (record.path(), folder)));
    }
}
