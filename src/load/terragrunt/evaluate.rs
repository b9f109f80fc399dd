//! The names that a Terragrunt file's expressions can read. Nothing is run, and the environment is not read: what
//! depends on either is unknown.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use path_clean::PathClean;
use rustc_hash::FxHashMap;

use crate::addr::Name;
use crate::config::TerragruntFile;
use crate::eval::concrete::{self, Budget, Environment, Found, HOLE, Members, NoValue, Outcome, Selector, Value};
use crate::load::store::Store;
use crate::model::deployments::Dependency;
use crate::syntax::{Block, Body, Expr};

/// Each file is parsed once, though hundreds of units include it.
pub(super) struct Files {
    /// Every file is read through this.
    pub store: Store,
    parsed: Mutex<FxHashMap<PathBuf, Result<Arc<TerragruntFile>, String>>>,
}

impl Files {
    pub fn new(store: Store) -> Self {
        Self { store, parsed: Mutex::default() }
    }

    pub fn get(&self, path: &Path) -> Result<Arc<TerragruntFile>, String> {
        if let Some(known) = self.parsed.lock().ok().and_then(|files| files.get(path).cloned()) {
            return known;
        }
        let source = self.store.source(self.store.resolve_link(path)).map_err(|error| error.to_string());
        let file = source.and_then(TerragruntFile::parse).map(Arc::new);
        if let Ok(mut files) = self.parsed.lock() {
            files.insert(path.to_owned(), file.clone());
        }
        file
    }
}

/// The reading of one unit.
pub(super) struct Run<'a> {
    pub files: &'a Files,
    pub repository: Option<&'a Path>,
    pub unit: &'a Path,
    budget: Budget,
    /// The files that functions are in the middle of reading.
    open: RefCell<Vec<PathBuf>>,
    /// The files that were read and not merged, and their dependencies.
    pub consulted: RefCell<(Vec<Arc<TerragruntFile>>, Vec<Dependency>)>,
    /// For [`crate::model::TerragruntUnit::data_files`].
    pub data_files: RefCell<std::collections::BTreeSet<[u8; 32]>>,
    /// For [`crate::model::TerragruntUnit::unknown_inputs`].
    pub unknown_inputs: RefCell<Vec<String>>,
}

impl<'a> Run<'a> {
    pub fn new(files: &'a Files, repository: Option<&'a Path>, unit: &'a Path) -> Self {
        Self {
            files,
            repository,
            unit,
            budget: Budget::default(),
            open: RefCell::default(),
            consulted: RefCell::default(),
            data_files: RefCell::default(),
            unknown_inputs: RefCell::default(),
        }
    }

    pub fn consult(&self, scope: &Scope<'_>) {
        if self.consulted.borrow().0.iter().any(|known| Arc::ptr_eq(known, &scope.file)) {
            return;
        }
        self.consulted.borrow_mut().0.push(Arc::clone(&scope.file));
        let mut dependencies = scope.dependencies();
        self.consulted.borrow_mut().1.append(&mut dependencies);
    }

    /// `None` for a file that reads itself.
    pub fn reading(&self, path: &Path, read: impl FnOnce() -> Value) -> Option<Value> {
        if self.open.borrow().iter().any(|open| open == path) {
            return None;
        }
        self.open.borrow_mut().push(path.to_owned());
        let value = read();
        self.open.borrow_mut().pop();
        Some(value)
    }
}

/// One file, as that unit sees it.
pub(super) struct Scope<'a> {
    pub run: &'a Run<'a>,
    pub file: Arc<TerragruntFile>,
    /// What `get_terragrunt_dir()` gives.
    pub dir: PathBuf,
    /// The folder of each included file, by its label. An included file has just its own.
    pub parents: Vec<(Name, PathBuf)>,
    /// `include`, or a template's variables.
    pub names: Members,
    locals: RefCell<Members>,
}

impl<'a> Scope<'a> {
    pub fn new(run: &'a Run<'a>, file: Arc<TerragruntFile>, dir: &Path) -> Self {
        Self { run, file, dir: dir.to_owned(), parents: Vec::new(), names: Members::new(), locals: RefCell::default() }
    }

    pub fn value(&self, expr: &Expr) -> Value {
        concrete::evaluate(expr, self)
    }

    fn local(&self, name: &str) -> Value {
        if let Some(known) = self.locals.borrow().get(name) {
            return known.clone();
        }
        // A local that refers to itself finds this.
        self.locals.borrow_mut().insert(name.into(), Value::UNKNOWN);
        let expr = self.file.body.blocks_of("locals").find_map(|block| block.body.value(name));
        let value = expr.map_or(Value::UNKNOWN, |expr| self.value(expr));
        self.locals.borrow_mut().insert(name.into(), value.clone());
        value
    }

    /// The file as `read_terragrunt_config` and an exposed `include` give it.
    pub fn exposed(&self) -> Value {
        let body = &self.file.body;
        let locals = body.blocks_of("locals").flat_map(|block| &block.body.attributes);
        let generate = body.blocks_of("generate").map(|block| (block.label(0), self.arguments(&block.body)));

        let mut members = unread_blocks(body);
        members.insert("locals".into(), Value::object(locals.map(|local| (&local.name, self.local(&local.name)))));
        members.insert("generate".into(), Value::object(generate));
        members.extend(body.attributes.iter().map(|attribute| (attribute.name.clone(), self.value(&attribute.value))));
        for name in ["terraform", "remote_state"] {
            members.extend(self.section(name).map(|section| (name.into(), section)));
        }
        Value::object(members)
    }

    pub fn dependencies(&self) -> Vec<Dependency> {
        self.file.body.blocks_of("dependency").filter_map(|block| self.dependency(block)).collect()
    }

    pub fn dependency_dir(&self, label: &str) -> Option<PathBuf> {
        let blocks = self.file.body.blocks_of("dependency").filter(|block| block.label(0) == label);
        blocks.filter_map(|block| self.dependency(block)?.dir).last()
    }

    fn dependency(&self, block: &Block) -> Option<Dependency> {
        let path = self.value(block.body.value("config_path")?).as_str().map(|path| self.dir.join(path).clean());
        let dir = path.map(|path| match path.parent() {
            Some(dir) if path.extension().is_some_and(|end| end == "hcl") => dir.to_owned(),
            _ => path,
        });
        Some(Dependency { label: block.label(0).into(), dir: dir.map(|dir| self.run.files.store.resolve_link(&dir)) })
    }

    pub fn arguments(&self, body: &Body) -> Value {
        let arguments = body.attributes.iter().map(|attribute| (attribute.name.clone(), self.value(&attribute.value)));
        Value::object(unread_blocks(body).into_iter().chain(arguments))
    }

    /// What the file gives as a block, or as an attribute, of this name.
    pub fn section(&self, name: &str) -> Option<Value> {
        let block = self.file.body.blocks_of(name).last().map(|block| self.arguments(&block.body));
        block.or_else(|| Some(self.value(self.file.body.value(name)?)))
    }
}

impl Environment for Scope<'_> {
    fn find(&self, root: &str, path: &[Selector]) -> Outcome<Found> {
        match (self.names.get(root), path.first().and_then(Selector::name)) {
            (Some(value), _) => Ok(Found { value: value.clone(), used: 0 }),
            (None, Some(name)) if root == "local" => Ok(Found { value: self.local(name), used: 1 }),
            _ => Err(NoValue::Unknown),
        }
    }

    fn budget(&self) -> &Budget {
        &self.run.budget
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Outcome {
        self.function(name, arguments)
    }

    fn either(&self, one: &str, other: &str) -> Option<String> {
        Some(either(one, other))
    }
}

/// So that `try` does not take a block to be missing.
fn unread_blocks(body: &Body) -> Members {
    body.blocks.iter().map(|block| (block.kind.clone(), Value::UNKNOWN)).collect()
}

/// Text for a choice that cannot be made. A piece of a line is unknown. Whole lines of HCL are taken to be there,
/// both ways if they declare something, since a name that might be taken must be avoided.
fn either(one: &str, other: &str) -> String {
    let declares = |text: &str| ["provider", "module", "locals"].iter().any(|word| text.contains(word));
    match (one.contains('\n'), other.contains('\n')) {
        _ if one == other => one.to_owned(),
        (false, false) => HOLE.to_owned(),
        _ if declares(one) || declares(other) || one == HOLE || other == HOLE => format!("{one}\n{other}"),
        _ if one.trim().is_empty() => other.to_owned(),
        _ => one.to_owned(),
    }
}
