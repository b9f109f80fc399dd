//! A folder of configuration, and where its calls lead.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::index::KeptIndex;
use crate::addr::Name;
use crate::config::{Call, ConfigFile, Entry, FileName, Module};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FolderId(pub usize);

/// What a call's `source` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    Local(FolderId),
    /// A local path where there is no folder.
    Missing(PathBuf),
    /// Something that `init` downloads.
    Remote,
}

#[derive(Clone, Debug, Default)]
pub struct Folder {
    pub module: Module,
    /// By the text of `source`.
    pub callees: BTreeMap<Name, Callee>,
    /// By the name of a call: the downloaded modules that this plan treats as the repository's own.
    pub adopted: BTreeMap<Name, Callee>,
    /// Files that this folder's engine does not read: `x.tf` beside `x.tofu`, or `x.tofu` under Terraform.
    pub hidden: Vec<Entry>,
    /// The names of the files and folders in it that are not configuration.
    pub others: Vec<Name>,
    /// Those of `others` that are symbolic links.
    pub links: Vec<Name>,
    /// Its test files, beside it and in `tests/`. They are in HCL or in JSON.
    pub tests: Vec<Arc<ConfigFile>>,
    /// Its `.tfquery.hcl` and `.tfquery.json` files, which `terraform query` reads as part of the module.
    pub queries: Vec<Arc<ConfigFile>>,
    /// Folders that it may call in ways that could not be read, each with the reason.
    pub suspects: Vec<(FolderId, Diagnostic)>,
    pub index: KeptIndex,
}

impl Folder {
    pub fn callee(&self, call: &Call) -> &Callee {
        let by_source = || self.callees.get(call.source()?);
        self.adopted.get(&call.name).or_else(by_source).unwrap_or(&Callee::Remote)
    }

    pub fn local_callees(&self) -> impl Iterator<Item = FolderId> {
        self.module.calls.iter().filter_map(|call| match self.callee(call) {
            Callee::Local(folder) => Some(*folder),
            Callee::Missing(_) | Callee::Remote => None,
        })
    }

    /// Every file that some engine reads as part of the module.
    pub fn all_files(&self) -> impl Iterator<Item = &Arc<ConfigFile>> {
        self.module.files().chain(self.hidden.iter().map(|entry| &entry.file)).chain(&self.queries)
    }

    /// Whether `file` is a `.tofu` file, and keeps OpenTofu from reading a `.tf` file.
    pub fn hides_a_twin(&self, file: &ConfigFile) -> bool {
        let own = file.source.path.file_name().and_then(|name| FileName::parse(name.to_str()?));
        let twin = own.filter(|own| own.is_tofu).map(|own| FileName { is_tofu: false, ..own });
        twin.is_some() && self.hidden.iter().any(|entry| FileName::parse(&entry.name) == twin)
    }

    /// Whether anything in it has this name.
    pub fn has(&self, name: &str) -> bool {
        self.module
            .entries
            .iter()
            .chain(&self.hidden)
            .map(|entry| &entry.name)
            .chain(&self.others)
            .any(|other| other == name)
    }

    /// The same folder with other files.
    pub fn with_entries(&self, entries: Vec<Entry>) -> Self {
        let module = Module::new(self.module.dir.clone(), entries);
        let module = if self.module.keeps_own_maps() { module.keeping_own_maps() } else { module };
        Self {
            module,
            callees: self.callees.clone(),
            adopted: self.adopted.clone(),
            hidden: self.hidden.clone(),
            others: self.others.clone(),
            links: self.links.clone(),
            tests: self.tests.clone(),
            queries: self.queries.clone(),
            suspects: self.suspects.clone(),
            index: KeptIndex::default(),
        }
    }
}
