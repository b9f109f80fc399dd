//! What `init` left in a root: downloaded modules and the lock file. Both are only ever read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::folders::Folders;
use crate::addr::{Constraint, ModulePath, Name};
use crate::config::{Call, ModuleSource};
use crate::model::{Callee, Root};
use crate::source::Source;
use crate::{engine, syntax};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Record>,
}

/// One module in `.terraform/modules/modules.json`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Record {
    key: String,
    pub source: String,
    /// Only a module from a registry has one.
    pub version: String,
    /// From the root.
    dir: String,
    /// 0.11 keeps the subfolder apart.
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

    /// The folder of the whole package, of which the module can be a subfolder.
    pub fn package(&self, root_dir: &Path) -> Option<PathBuf> {
        let modules = dunce::canonicalize(engine::data_dir(root_dir).join("modules")).ok()?;
        let folder = self.folder(root_dir)?;
        folder.ancestors().find(|dir| dir.parent() == Some(&modules)).map(Path::to_owned)
    }

    pub fn folder(&self, root_dir: &Path) -> Option<PathBuf> {
        dunce::canonicalize(root_dir.join(&self.dir).join(&self.root)).ok()
    }

    /// Whether `call` now asks for another release. The engine then refuses to run until `init` has fetched that.
    fn is_stale(&self, call: &Call) -> bool {
        let wanted = call.block.string("version").and_then(|text| text.parse::<Constraint>().ok());
        if let (Some(wanted), Ok(version)) = (wanted, self.version.parse()) {
            return !wanted.admits(version);
        }
        let Some(source) = call.source().filter(|_| !self.source.is_empty()) else { return false };
        // Engines write the source back with its query encoded.
        let revision =
            |source| Some(percent_encoding::percent_decode_str(ModuleSource::revision(source)?).decode_utf8_lossy());
        revision(source) != revision(&self.source)
    }
}

pub(super) fn records(root_dir: &Path) -> BTreeMap<ModulePath, Record> {
    records_in(&engine::data_dir(root_dir))
}

fn records_in(data_dir: &Path) -> BTreeMap<ModulePath, Record> {
    let Ok(bytes) = std::fs::read(data_dir.join("modules/modules.json")) else {
        return BTreeMap::new();
    };
    let records = serde_json::from_slice::<Manifest>(&bytes).map(|manifest| manifest.modules).unwrap_or_default();
    records.into_iter().filter(|record| !record.key.is_empty()).map(|record| (record.path(), record)).collect()
}

pub(super) fn read_lock_file(root: &mut Root, folders: &Folders) {
    let folder = &folders.all[root.folder.0];
    if folder.has(".terraform.lock.hcl") {
        let path = folder.module.dir.join(".terraform.lock.hcl");
        let text = folders.store.text(&path).unwrap_or_default();
        let lock = syntax::parse_hcl(&text).unwrap_or_default();
        root.locked = lock.body.blocks_of("provider").filter_map(|block| block.label(0).parse().ok()).collect();
        root.lock_file = Some(Source::new(path, text));
    }
}

/// Fills in `Root::downloaded` from what `init` left in `dir`.
pub(super) fn read_modules(root: &mut Root, folders: &mut Folders, dir: &Path) {
    read_modules_in(root, folders, dir, &engine::data_dir(dir));
}

pub(super) fn read_modules_in(root: &mut Root, folders: &mut Folders, dir: &Path, data_dir: &Path) {
    let records = records_in(data_dir);
    if records.is_empty() {
        return;
    }
    let mut waiting = vec![(ModulePath::default(), root.folder)];
    while let Some((path, id)) = waiting.pop() {
        let folder = &folders.all[id.0];
        let mut found: Vec<(Name, PathBuf)> = Vec::new();
        for call in &folder.module.calls {
            let Some(record) = records.get(&path.child(&call.name)) else { continue };
            match folder.callee(call) {
                Callee::Local(callee) => waiting.push((path.child(&call.name), *callee)),
                Callee::Remote if !record.is_stale(call) => {
                    found.extend(record.folder(dir).map(|it| (call.name.clone(), it)))
                }
                Callee::Remote | Callee::Missing(_) => {}
            }
        }
        for (name, download) in found {
            if let Some(callee) = folders.id(download) {
                root.downloaded.insert(path.child(&name), callee);
                waiting.push((path.child(&name), callee));
            }
        }
    }
}
