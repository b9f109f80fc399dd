//! One Terragrunt unit, with its includes merged: what it deploys, what it generates, and where its state is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::evaluate::{File, Files, Run, Scope};
use crate::addr::Name;
use crate::config::FileName;
use crate::eval::concrete::{HOLE, Value};
use crate::source::{Location, Source, Span};
use crate::syntax::{self, TokenKind};

/// What is not understood, and where.
pub(super) type Fault = (Location, String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Code {
    /// The unit's own folder.
    Own,
    Local(PathBuf),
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
    pub dir: PathBuf,
    pub code: Code,
    /// Its `source`, or else the start of its file.
    pub at: Location,
    pub generated: Vec<Generated>,
    pub has_remote_state: bool,
    /// By its `remote_state`, or by a `TF_ENCRYPTION` that it gives to the engine.
    pub is_encrypted: bool,
    /// The file of a local backend, unless only the engine can read it.
    pub state: Option<PathBuf>,
    pub included: Vec<PathBuf>,
    /// The files that are merged, with the one that wins last.
    pub files: Vec<Arc<File>>,
    pub faults: Vec<Fault>,
}

impl Unit {
    pub fn read(path: &Path, files: &Files, repository: Option<&Path>) -> Self {
        let dir = path.parent().unwrap_or(path);
        let mut unit = Self {
            dir: dir.to_owned(),
            code: Code::Own,
            at: Source::new(path, "").at(Span::default()),
            generated: Vec::new(),
            has_remote_state: false,
            is_encrypted: false,
            state: None,
            included: Vec::new(),
            files: Vec::new(),
            faults: Vec::new(),
        };
        let file =
            if path.extension().is_some_and(|end| end == "json") { Err("it is JSON".into()) } else { files.get(path) };
        let run = Run::new(files, repository, dir);
        match file {
            Ok(file) => {
                unit.at = file.source.at(Span::default());
                let scopes = unit.include(Scope::new(&run, file, dir));
                unit.files = scopes.iter().map(|scope| scope.file.clone()).collect();
                unit.find_code(&scopes);
                unit.find_generated(&scopes);
                unit.find_state(&scopes);
            }
            Err(reason) => {
                unit.code = Code::Unknown(String::new());
                unit.faults.push((unit.at.clone(), format!("its file cannot be read ({reason})")));
            }
        }
        unit
    }

    /// The files that are merged, with the one that wins last.
    fn include<'a>(&mut self, mut own: Scope<'a>) -> Vec<Scope<'a>> {
        let run = own.run;
        let file = own.file.clone();
        let mut scopes = Vec::new();
        let mut exposed = Vec::new();
        for block in file.body.blocks_of("include") {
            // Terragrunt reads these before any local.
            let arguments = Scope::new(run, file.clone(), &self.dir).arguments(&block.body);
            let path = arguments.member("path").and_then(Value::as_str).map(|path| self.dir.join(path).clean());
            let found = path.ok_or_else(|| "its path is computed, or names no file".to_owned());
            match found.and_then(|path| Ok((run.files.get(&path)?, path))) {
                Ok((included, path)) => {
                    let mut scope = Scope::new(run, included, &self.dir);
                    scope.parents.extend(path.parent().map(|dir| (block.label(0).into(), dir.to_owned())));
                    own.parents.extend(scope.parents.iter().cloned());
                    if arguments.member("expose").is_some() {
                        exposed.push((block.label(0), scope.exposed()));
                    }
                    if arguments.member("merge_strategy").and_then(Value::as_str) != Some("no_merge") {
                        scopes.push(scope);
                    }
                    self.included.push(path);
                }
                Err(reason) => self
                    .faults
                    .push((file.source.at(block.header()), format!("this include cannot be read ({reason})"))),
            }
        }
        let bare = exposed.iter().find(|(label, _)| label.is_empty()).map(|(_, value)| value.clone());
        own.names.insert("include".into(), bare.unwrap_or_else(|| Value::object(exposed)));
        scopes.push(own);
        scopes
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
        self.at = scope.file.source.at(expr.span);
        self.code = code(&scope.value(expr).sketch(), &self.dir);
        if let Code::Unknown(_) = self.code {
            self.faults.push((self.at.clone(), "its source is computed".into()));
        }
    }

    fn find_generated(&mut self, scopes: &[Scope<'_>]) {
        let mut all: BTreeMap<String, (Location, Value)> = BTreeMap::new();
        for scope in scopes {
            let File { source, body } = &*scope.file;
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

    fn find_state(&mut self, scopes: &[Scope<'_>]) {
        self.is_encrypted = scopes.iter().any(sets_encryption);
        let Some(state) = scopes.iter().rev().find_map(|scope| scope.section("remote_state")) else { return };
        self.has_remote_state = true;
        if let Some(arguments) = state.member("generate") {
            self.generate(self.at.clone(), arguments, Some(&Value::string("")));
        }
        // A relative path is inside Terragrunt's cache.
        let path = state.member("config").and_then(|config| config.member("path")?.as_str()).map(Path::new);
        let is_local = state.member("backend").and_then(Value::as_str) == Some("local");
        self.state = path.filter(|path| is_local && !self.is_encrypted && path.is_absolute()).map(PathClean::clean);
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

fn code(source: &str, dir: &Path) -> Code {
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
        None => Code::Local(dir.join(source).clean()),
    }
}
