//! One Terragrunt unit, with its includes merged: what it deploys, what it generates, and where its state is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::evaluate::{Files, Run, Scope};
use super::inputs;
use crate::addr::Name;
use crate::config::{ConfigFile, Entry, FileName, Format, InputKind, Inputs, Module, TerragruntFile};
use crate::eval::concrete::{HOLE, Members, Value, backend_setting};
use crate::model::deployments::Setting;
use crate::model::{StateLocation, TerragruntUnit};
use crate::source::{Location, Source, Span};
use crate::syntax::{self, TokenKind};

/// What is not understood, and where.
pub(super) type Fault = (Location, String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Code {
    /// The unit's own folder.
    Own,
    /// Terragrunt copies `copied`, which is `dir` or is above it.
    Local { dir: PathBuf, copied: PathBuf },
    /// Something to download, with the path after its `//`.
    Remote(String),
    /// Could be any folder whose path ends so.
    Unknown(String),
}

/// A configuration file that Terragrunt puts beside the source's own.
pub(super) struct Generated {
    pub name: Name,
    /// With holes.
    pub text: String,
    /// Where the text starts.
    pub at: Location,
    /// Whether it is written over a file of that name.
    pub overwrites: bool,
    /// False if an unknown value can disable it.
    pub is_sure: bool,
}

pub(super) struct Unit {
    pub model: TerragruntUnit,
    pub code: Code,
    pub generated: Vec<Generated>,
    pub has_remote_state: bool,
    pub included: Vec<PathBuf>,
    pub faults: Vec<Fault>,
}

/// Where a unit comes from.
pub(super) struct Origin {
    /// `None` if a stack downloads it.
    pub file: Option<PathBuf>,
    /// Where Terragrunt is run.
    pub dir: PathBuf,
    /// What a stack gives it as `values`.
    pub values: Value,
    /// A stack's `autoinclude` block for it, and the names that this can read.
    pub autoinclude: Option<(Arc<TerragruntFile>, Members)>,
}

impl Origin {
    pub fn of(file: &Path) -> Self {
        let dir = file.parent().unwrap_or(file).to_owned();
        Self { file: Some(file.to_owned()), dir, values: Value::UNKNOWN, autoinclude: None }
    }
}

impl Unit {
    fn new(dir: &Path, at: Location, code: Code) -> Self {
        let model = TerragruntUnit::new(dir.to_owned(), at);
        Self { model, code, generated: Vec::new(), has_remote_state: false, included: Vec::new(), faults: Vec::new() }
    }

    /// One that may deploy anything, with any inputs.
    pub fn unknown(dir: &Path, at: Location, reason: String) -> Self {
        let mut unit = Self::new(dir, at.clone(), Code::Unknown(String::new()));
        unit.add_unread_file(at, reason);
        unit
    }

    fn add_unread_file(&mut self, at: Location, reason: String) {
        self.model.other_inputs.push(Arc::new(Inputs::unknown(Arc::clone(&at.source), InputKind::Terragrunt)));
        self.faults.push((at, reason));
    }

    pub fn read(origin: Origin, files: &Files, repository: Option<&Path>) -> Self {
        let dir = &origin.dir;
        let run = Run::new(files, repository, dir);
        let mut unit = Self::new(dir, Source::new(dir, "").at(Span::default()), Code::Remote(String::new()));
        let mut scopes = Vec::new();
        let mut is_deep = false;
        if let Some(path) = &origin.file {
            let is_json = path.extension().is_some_and(|end| end == "json");
            let file = match if is_json { Err("it is JSON".into()) } else { files.get(path) } {
                Ok(file) => file,
                Err(reason) => {
                    let at = Source::new(path, "").at(Span::default());
                    return Self::unknown(dir, at, format!("its file cannot be read ({reason})"));
                }
            };
            unit.model.at = file.source.at(Span::default());
            unit.model.home = path.parent().unwrap_or(dir).to_owned();
            let mut own = Scope::new(&run, file, dir);
            own.names.insert("values".into(), values(&origin, &run));
            (scopes, is_deep) = unit.include(own);
            unit.find_autoinclude(&run, &mut scopes);
        }
        if let Some((file, names)) = origin.autoinclude {
            let mut scope = Scope::new(&run, file, dir);
            scope.names = names;
            scopes.push(scope);
        }
        if origin.file.is_some() {
            unit.find_code(&scopes);
        }
        unit.find_generated(&scopes);
        unit.find_providers(&scopes);
        unit.find_state(&scopes);
        unit.find_inputs(&scopes, is_deep);
        unit.model.dependencies = scopes.iter().flat_map(Scope::dependencies).collect();
        let (consulted, mut dependencies) = run.consulted.take();
        unit.model.consulted.extend(consulted);
        unit.model.data_files = run.data_files.take().into_iter().collect();
        unit.model.unknown_inputs = run.unknown_inputs.take();
        unit.model.dependencies.append(&mut dependencies);
        unit
    }

    /// The files that are merged, with the one that wins last, and whether any is merged deeply.
    fn include<'a>(&mut self, mut own: Scope<'a>) -> (Vec<Scope<'a>>, bool) {
        let (run, dir) = (own.run, own.dir.clone());
        let file = own.file.clone();
        let mut scopes = Vec::new();
        let mut exposed = Vec::new();
        let mut is_deep = false;
        for block in file.body.blocks_of("include") {
            // Terragrunt reads these before any local.
            let arguments = Scope::new(run, file.clone(), &dir).arguments(&block.body);
            let path = arguments.member("path").and_then(Value::as_str).map(|path| dir.join(path).clean());
            let found = path.ok_or_else(|| "its path is computed, or names no file".to_owned());
            let (included, path) = match found.and_then(|path| Ok((run.files.get(&path)?, path))) {
                Ok(found) => found,
                Err(reason) => {
                    self.add_unread_file(
                        file.source.at(block.header()),
                        format!("this include cannot be read ({reason})"),
                    );
                    continue;
                }
            };
            let mut scope = Scope::new(run, included, &dir);
            scope.names.clone_from(&own.names);
            scope.parents.extend(path.parent().map(|dir| (block.label(0).into(), dir.to_owned())));
            own.parents.extend(scope.parents.iter().cloned());
            if arguments.member("expose").is_some() {
                exposed.push((block.label(0), scope.exposed()));
            }
            match arguments.member("merge_strategy").and_then(Value::as_str) {
                Some("no_merge") => run.consult(&scope),
                strategy => {
                    is_deep |= strategy == Some("deep");
                    scopes.push(scope);
                }
            }
            self.included.push(path);
        }
        let bare = exposed.iter().find(|(label, _)| label.is_empty()).map(|(_, value)| value.clone());
        own.names.insert("include".into(), bare.unwrap_or_else(|| Value::object(exposed)));
        scopes.push(own);
        (scopes, is_deep)
    }

    /// Terragrunt merges this file by itself, and it wins.
    fn find_autoinclude<'a>(&mut self, run: &'a Run<'a>, scopes: &mut Vec<Scope<'a>>) {
        let path = self.model.home.join("terragrunt.autoinclude.hcl");
        if !run.files.store.has(&path) {
            return;
        }
        match run.files.get(&path) {
            Ok(file) => scopes.push(Scope::new(run, file, &self.model.dir)),
            Err(reason) => {
                let at = Source::new(path, "").at(Span::default());
                self.add_unread_file(at, format!("its auto-included file cannot be read ({reason})"));
            }
        }
    }

    fn find_code(&mut self, scopes: &[Scope<'_>]) {
        let written = scopes.iter().rev().find_map(|scope| {
            Some((scope, scope.file.body.blocks_of("terraform").find_map(|block| block.body.value("source"))?))
        });
        let Some((scope, expr)) = written else {
            // An include that was not read may have the source.
            self.code = if self.faults.is_empty() { Code::Own } else { Code::Unknown(String::new()) };
            return;
        };
        self.model.at = scope.file.source.at(expr.span);
        self.code = code(&scope.value(expr).sketch(), &self.model.dir);
        match &self.code {
            Code::Unknown(_) => self.faults.push((self.model.at.clone(), "its source is computed".into())),
            Code::Local { copied, .. } => self.model.copied = Some(scope.run.files.store.resolve_link(copied)),
            Code::Remote(_) => self.model.is_release = true,
            Code::Own => {}
        }
    }

    fn find_inputs(&mut self, scopes: &[Scope<'_>], is_deep: bool) {
        self.model.set_merged(inputs::evaluate(scopes, is_deep));
        let mut dirs = vec![self.model.home.as_path()];
        if let Code::Local { dir, .. } = &self.code {
            dirs.push(dir);
        }
        let mut passed = inputs::of_extra_arguments(scopes, &dirs);
        self.model.other_inputs.append(&mut passed);
    }

    /// Where the state is by a backend block that it generates.
    pub fn generated_location(&self) -> StateLocation {
        for generated in
            self.generated.iter().filter(|file| file.text.contains("backend") || file.text.contains("cloud"))
        {
            // A hole makes a template of its string, and that is not known.
            let source = Source::new(&self.model.dir, generated.text.replace(HOLE, "${terragrunt}"));
            let entry = Entry { name: generated.name.clone(), file: Arc::new(ConfigFile::parse(source, Format::Hcl)) };
            if let Some(backend) = Module::new(self.model.dir.clone(), vec![entry]).backend() {
                // One that may be disabled leaves open where the state is: it can be local here, and remote in CI.
                return if generated.is_sure {
                    StateLocation::of_root(Some(backend), None, &[])
                } else {
                    StateLocation::default()
                };
            }
        }
        StateLocation::default()
    }

    fn find_generated(&mut self, scopes: &[Scope<'_>]) {
        let mut all: BTreeMap<String, (Location, Value)> = BTreeMap::new();
        for scope in scopes {
            let TerragruntFile { source, body, .. } = &*scope.file;
            for block in body.blocks_of("generate") {
                let span = block.body.value("contents").map_or(block.header(), |contents| contents.span);
                all.insert(block.label(0).into(), (source.at(span), scope.arguments(&block.body)));
            }
            if let Some(expr) = body.value("generate") {
                let Ok(entries) = scope.value(expr).entries() else {
                    self.faults.push((source.at(expr.span), "what it generates is computed".into()));
                    continue;
                };
                for (label, arguments) in entries {
                    let contents = expr.member(&label.sketch()).and_then(|member| member.value.member("contents"));
                    let span = contents.map_or(expr.span, |contents| contents.value.span);
                    all.insert(label.sketch().into(), (source.at(span), arguments));
                }
            }
        }
        for (at, arguments) in all.into_values() {
            self.generate(at, &arguments, arguments.member("contents"));
        }
    }

    fn find_providers(&mut self, scopes: &[Scope<'_>]) {
        let with_providers = self.generated.iter().filter(|file| file.is_sure && file.text.contains("provider"));
        self.model.generated_providers = with_providers.map(|file| file.text.clone()).collect();
        let role = scopes.iter().rev().find_map(|scope| Some(scope.value(scope.file.body.value("iam_role")?)));
        self.model.iam_role = role.map(|role| role.sketch());
    }

    fn find_state(&mut self, scopes: &[Scope<'_>]) {
        self.model.is_encrypted = scopes.iter().any(sets_encryption);
        let Some(state) = scopes.iter().rev().find_map(|scope| scope.section("remote_state")) else { return };
        self.has_remote_state = true;
        if let Some(arguments) = state.member("generate") {
            self.generate(self.model.at.clone(), arguments, Some(&Value::string("")));
        }
        let Some(backend) = state.member("backend").and_then(Value::as_str) else { return };
        let setting = |name: &str| state.member("config").map_or(Setting::Unset, |it| backend_setting(it, name));
        // A relative path is inside Terragrunt's cache.
        self.model.location = StateLocation::new(backend, None, setting);
    }

    fn generate(&mut self, at: Location, arguments: &Value, contents: Option<&Value>) {
        let is_disabled = arguments.member("disable").map_or(Some(false), |disable| disable.flag().ok());
        let path = arguments.member("path").map_or(HOLE.into(), Value::sketch);
        let path = path.trim_start_matches("./");
        let name = path.rsplit('/').next().unwrap_or(path);
        if is_disabled == Some(true) || (FileName::parse(name).is_none() && !name.ends_with(HOLE)) {
            return;
        }
        if name != path || name.contains(HOLE) {
            return self.faults.push((at, "it generates a file in another folder, or under a computed name".into()));
        }
        self.generated.push(Generated {
            name: name.into(),
            text: contents.map_or(HOLE.into(), Value::sketch).into(),
            at,
            overwrites: arguments.member("if_exists").and_then(Value::as_str) != Some("skip"),
            is_sure: is_disabled.is_some(),
        });
    }
}

/// What a stack gave the unit, or else what one has left beside it.
fn values(origin: &Origin, run: &Run<'_>) -> Value {
    let path = origin.dir.join("terragrunt.values.hcl");
    if !origin.values.is_unknown() || !run.files.store.has(&path) {
        return origin.values.clone();
    }
    run.files
        .get(&path)
        .map_or(Value::UNKNOWN, |file| Scope::new(run, Arc::clone(&file), &origin.dir).arguments(&file.body))
}

fn sets_encryption(scope: &Scope<'_>) -> bool {
    let text = &scope.file.source.text;
    if !text.contains("encryption") && !text.contains("TF_ENCRYPTION") {
        return false;
    }
    let mut code = syntax::tokens(text).filter(|token| token.kind != TokenKind::Comment);
    let state = scope.section("remote_state");
    code.any(|token| text[token.span.range()].contains("TF_ENCRYPTION"))
        || state.is_some_and(|state| state.member("encryption").is_some_and(|settings| !settings.is_null()))
}

pub(super) fn code(source: &str, dir: &Path) -> Code {
    let source = source.split('?').next().unwrap_or_default();
    let source = source.trim_start_matches("file::").trim_start_matches("file://");
    let start = source.split(HOLE).next().unwrap_or_default();
    let after_scheme = source.rsplit("://").next();
    let host = start.split('/').next().unwrap_or_default();
    let is_path = Path::new(start).is_absolute() || start.starts_with('.') || dir.join(host).is_dir();
    if !is_path && host.contains([':', '.', '@']) {
        let within = after_scheme.and_then(|rest| rest.trim_start_matches('/').split_once("//"));
        return Code::Remote(within.map_or("", |(_, within)| within).to_owned());
    }
    match source.rsplit_once(HOLE) {
        Some((_, end)) => Code::Unknown(end.replace("//", "/").trim_matches(['/', '.']).to_owned()),
        None => {
            let copied = source.rsplit_once("//").map_or(source, |(above, _)| above);
            Code::Local { dir: dir.join(source).clean(), copied: dir.join(copied).clean() }
        }
    }
}
