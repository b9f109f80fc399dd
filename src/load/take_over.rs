//! Reads what `--bump` and `--vendor` need: a module's new release, or all the files of its present one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::downloaded::{self, Record};
use super::folders::Folders;
use super::store::read_text;
use crate::addr::ModulePath;
use crate::config::{Call, ModuleSource};
use crate::engine::{self, Engine};
use crate::model::take_over::{Package, Release, TakeOver, Way};
use crate::model::{Callee, Paths, Root};
use crate::plan::Options;
use crate::syntax::quote;

/// Fills in `Root::take_overs`.
pub(super) fn read(roots: &mut [Root], folders: &mut Folders, paths: &Paths, options: &Options) -> Result<()> {
    let bumps = options.bump.iter().map(|bump| (&bump.call, Some(bump.version.as_str())));
    let mut seen = Vec::new();
    for (path, version) in bumps.chain(options.vendor.iter().map(|call| (call, None))) {
        ensure!(!seen.contains(&path), "{path} is named twice by --bump and --vendor");
        seen.push(path);
        let mut is_found = false;
        // Roots can share the module that has the call. One download then serves them all.
        let mut served = BTreeSet::new();
        let mut waiting = BTreeMap::new();
        for root in roots.iter_mut().filter(|root| root.is_selected) {
            let Some((call, caller_dir, callee)) = find_call(root, folders, path) else { continue };
            is_found = true;
            let dir = folders.all[root.folder.0].module.dir.clone();
            let argument = version.map(|version| pinning(&call, version)).transpose()?;
            let is_done = argument.as_ref().is_some_and(|(name, value)| call.block.string(name) == Some(value));
            if is_done || callee != Callee::Remote || served.contains(&caller_dir) {
                continue;
            }
            let record = downloaded::records(&dir).remove(path).filter(|_| root.downloaded.contains_key(path));
            let Some(record) = record else {
                waiting.insert(caller_dir, dir);
                continue;
            };
            let way = match version.zip(argument) {
                Some((version, argument)) => {
                    let downloaded = fetch(&call, &argument, path, &dir, folders, options)?;
                    Way::Bump(Release { version: version.to_owned(), argument, downloaded })
                }
                None => Way::Vendor(package(&record, &dir, &caller_dir, path, paths)?),
            };
            root.take_overs.push(TakeOver { call: path.clone(), way });
            served.insert(caller_dir);
        }
        if let Some((_, dir)) = waiting.iter().find(|(caller_dir, _)| !served.contains(*caller_dir)) {
            bail!("{path} is not downloaded; run the engine's `init` or `get` in {} first", paths.name(dir));
        }
        ensure!(is_found, "no root in {} has {path} in its own files", paths.show(&paths.dir));
    }
    Ok(())
}

/// The call at `path` and the folder that it is in, through local modules only.
fn find_call(root: &Root, folders: &Folders, path: &ModulePath) -> Option<(Call, PathBuf, Callee)> {
    let mut folder = &folders.all[root.folder.0];
    let (last, above) = path.0.split_last()?;
    for name in above {
        let Callee::Local(id) = folder.callee(folder.module.calls.iter().find(|call| call.name == name)?) else {
            return None;
        };
        folder = &folders.all[id.0];
    }
    let call = folder.module.calls.iter().find(|call| call.name == last)?;
    Some((call.clone(), folder.module.dir.clone(), folder.callee(call).clone()))
}

/// The argument that makes `call` ask for `version`, and its value.
fn pinning(call: &Call, version: &str) -> Result<(&'static str, String)> {
    let source = call.source().with_context(|| format!("the source of module.{} is computed", call.name))?;
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let is_git = ["git::", "git@", "github.com/", "bitbucket.org/"].iter().any(|start| address.starts_with(start));
    if ModuleSource::revision(source).is_none() && !is_git {
        let is_in_registry = !address.contains("::") && !address.contains("://") && !address.starts_with(['.', '/']);
        ensure!(is_in_registry, "--bump sets a `version` or a git `ref`, and module.{} has neither", call.name);
        return Ok(("version", version.to_owned()));
    }
    let revision = format!("ref={}", version.replace('+', "%2B"));
    let mut parameters: Vec<&str> = query.split('&').filter(|parameter| !parameter.is_empty()).collect();
    match parameters.iter_mut().find(|parameter| parameter.starts_with("ref=")) {
        Some(parameter) => *parameter = &revision,
        None => parameters.push(&revision),
    }
    Ok(("source", format!("{address}?{}", parameters.join("&"))))
}

/// Has the engine download the release into a scratch folder, and reads it from there.
fn fetch(
    call: &Call,
    (argument, value): &(&str, String),
    path: &ModulePath,
    root_dir: &Path,
    folders: &mut Folders,
    options: &Options,
) -> Result<BTreeMap<ModulePath, crate::model::FolderId>> {
    let scratch = tempfile::Builder::new().prefix("tfmigrate-").tempdir()?;
    let dir = dunce::canonicalize(scratch.path())?;
    let mut arguments = BTreeMap::from([("source", call.source().unwrap_or_default())]);
    arguments.insert(argument, value);
    let lines: Vec<String> = arguments.iter().map(|(name, value)| format!("  {name} = {}\n", quote(value))).collect();
    fs::write(dir.join("main.tf"), format!("module {} {{\n{}}}\n", quote(&call.name), lines.concat()))?;
    // A version manager chooses the engine by the folder that it runs in.
    for name in [".terraform-version", ".opentofu-version", ".tool-versions"] {
        if let Some(file) = root_dir.ancestors().map(|above| above.join(name)).find(|file| file.is_file()) {
            fs::copy(file, dir.join(name))?;
        }
    }
    let engine = Engine::find(options.to.map(|target| target.flavor()))?;
    // It fails after the download if the module needs arguments or aliases, since this call passes none. Newer engines
    // then write no manifest, and leave the package under the call's name.
    let outcome = engine::run(engine.plumbing(&dir, None).env_remove("TF_DATA_DIR").arg("get"), &[]);
    let mut root = Root::new(folders.id(dir.clone()).context("cannot read the scratch folder")?, false, None);
    downloaded::read_modules_in(&mut root, folders, &dir, &dir.join(".terraform"));
    let unlisted = dir.join(".terraform/modules").join(&call.name).join(subfolder(arguments["source"]));
    if root.downloaded.is_empty()
        && let Some(id) = folders.id(unlisted.components().collect())
        && !folders.all[id.0].module.entries.is_empty()
    {
        root.downloaded.insert(ModulePath::default().child(&call.name), id);
    }
    if root.downloaded.is_empty() {
        outcome.with_context(|| format!("cannot fetch {value} for {path}"))?;
        bail!("the engine did not fetch {value} for {path}");
    }
    let above = &path.0[..path.0.len() - 1];
    Ok(root.downloaded.into_iter().map(|(inner, id)| (ModulePath([above, &inner.0].concat()), id)).collect())
}

/// The `modules/vpc` of `git::https://example.com/all.git//modules/vpc?ref=v1`.
fn subfolder(source: &str) -> &str {
    let address = source.split('?').next().unwrap_or(source);
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    address.split_once("//").map_or("", |(_, folder)| folder)
}

fn package(record: &Record, root_dir: &Path, caller_dir: &Path, path: &ModulePath, paths: &Paths) -> Result<Package> {
    let dir = record.package(root_dir).with_context(|| format!("{path} is not among the root's downloads"))?;
    let name = path.0.last().map_or("module", |name| name.as_str());
    let copy = caller_dir.join("modules/vendor").join(name);
    ensure!(!copy.exists(), "{} already exists; move it away, or point {path} at it", paths.show(&copy));
    ensure!(
        !super::discover::ignored_by_git(paths)(&copy.join("main.tf")),
        "git ignores {}, so the copy would never be committed; take it out of .gitignore, or add `!**/modules/vendor/` there",
        paths.show(&copy)
    );
    let mut package =
        Package { dir: dir.clone(), version: record.version.clone(), copy, files: Vec::new(), executables: Vec::new() };
    let mut walk = ignore::WalkBuilder::new(&dir);
    walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
    let is_wanted = |entry: &ignore::DirEntry| {
        let is_for_its_authors =
            entry.depth() == 1 && ["examples", "test", "tests"].iter().any(|it| entry.file_name() == *it);
        !is_for_its_authors && [".git", ".github", ".terraform"].iter().all(|name| entry.file_name() != *name)
    };
    let module = record.folder(root_dir).unwrap_or_default();
    for entry in walk.filter_entry(move |entry| module.starts_with(entry.path()) || is_wanted(entry)).build() {
        let file = entry?.into_path();
        if !file.is_file() {
            continue;
        }
        // A link can lead to any file of this machine.
        ensure!(dunce::canonicalize(&file)?.starts_with(&dir), "{} links out of its package", paths.show(&file));
        let inside = file.strip_prefix(&dir)?.to_owned();
        if which::which(&file).is_ok() {
            package.executables.push(inside.clone());
        }
        package.files.push((inside, read_text(&file).with_context(|| format!("cannot read {}", paths.show(&file)))?));
    }
    Ok(package)
}
