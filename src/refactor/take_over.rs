//! `--bump` and `--vendor`: the two ways out for a downloaded module that configures a provider.
//!
//! Both make the module look like one of the repository's own, so that it is lifted as usual. A vendored one then is.
//! For a bump, the edits to the old release are thrown away, and the new release takes its place.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use crate::addr::{ModuleInstance, ModulePath};
use crate::config::{Call, ConfigFile, Entry};
use crate::diagnostic::{Code, Diagnostic, count, shell_word};
use crate::edit::Edit;
use crate::model::take_over::{Package, Release, TakeOver, Way};
use crate::model::{Callee, Folder, FolderId, IsIgnored, Node, Project, relative};
use crate::rewrite::{Draft, FileEdit, Migration, Step};
use crate::source::Source;
use crate::syntax::quote;

/// Says where a vendored module came from.
const ORIGIN_FILE: &str = "VENDORED.md";

/// As in `module.vpc=5.0.0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bump {
    pub call: ModulePath,
    pub version: String,
}

/// A call's address, with no instance key.
pub fn parse_call(text: &str) -> Result<ModulePath, String> {
    match text.parse::<ModuleInstance>() {
        Ok(instance) if !instance.0.is_empty() && instance.0.iter().all(|(_, key)| key.is_none()) => {
            Ok(instance.path())
        }
        _ => Err("expected a module call with no key, such as module.vpc".into()),
    }
}

impl FromStr for Bump {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = |version: &str| version.chars().all(|c| c.is_alphanumeric() || "-_.+/@".contains(c));
        match text.split_once('=') {
            Some((call, version)) if !version.is_empty() && is_plain(version) => {
                Ok(Self { call: parse_call(call)?, version: version.into() })
            }
            _ => Err("write the call and its new version or git ref, as in module.vpc=5.0.0".into()),
        }
    }
}

impl fmt::Display for Bump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.call, self.version)
    }
}

/// What to do about a provider block in the downloaded module at `node`.
pub fn advice(node: Node<'_>) -> String {
    let outermost = node.lineage().take_while(|node| node.is_downloaded()).last().unwrap_or(node);
    let call = shell_word(&outermost.path().to_string());
    let project = node.project;
    // A call in a shared module changes for all its roots at once.
    let is_shared = outermost.caller().is_some_and(|(parent, _)| project.instances(parent.folder_id()).count() > 1);
    let dir = if is_shared { above_all_callers(outermost) } else { &node.top().module().dir };
    let command = |flags: String| project.paths.again_in(dir, &format!("apply {flags}"));
    format!(
        "If a release has dropped the block, run {}. Otherwise run {} to copy the module here. To live with it, write \
         `# tfmigrate:ignore downloaded-module` above the call.",
        command(format!("--bump {call}=VERSION")),
        command(format!("--vendor {call}"))
    )
}

/// The named folder, or the nearest above it that holds every root with the call of `module`.
fn above_all_callers(module: Node<'_>) -> &Path {
    let project = module.project;
    let named = &project.paths.dir;
    let Some((parent, _)) = module.caller() else { return named };
    let holds_all =
        |dir: &&Path| project.instances(parent.folder_id()).all(|place| place.top().module().dir.starts_with(dir));
    named.ancestors().find(holds_all).unwrap_or(named)
}

/// For a call that `root` has too, which the run does not select.
pub fn left_out(module: Node<'_>, request: &TakeOver, root: &str) -> Diagnostic {
    let paths = &module.project.paths;
    let flag = match &request.way {
        Way::Bump(release) => format!("--bump {}={}", request.call, release.version),
        Way::Vendor(_) => format!("--vendor {}", request.call),
    };
    let next = match above_all_callers(module) {
        dir if dir == paths.dir => "That root is excluded, or ignored by git. Include it.".to_owned(),
        dir => format!("Run {} to change it for all its roots.", paths.again_in(dir, &format!("apply {flag}"))),
    };
    blocker(module, &format!("{root} has the same call, and this run leaves it out")).next(next)
}

pub fn blocker(module: Node<'_>, problem: &str) -> Diagnostic {
    let blocker = Diagnostic::new(Code::CannotTakeOver, format!("{} was left as it is: {problem}", module.path()))
        .why("Its resources must keep their provider settings through the change.")
        .next("Try another release with --bump, copy this one with --vendor, or make the change by hand.");
    blocker.maybe_at(module.caller().map(|(_, call)| call.block.location()))
}

/// The project in which the downloaded `module` is one of the repository's own: where it lies, or where its copy will.
pub fn adopted(module: Node<'_>, take_over: &TakeOver) -> Project {
    let project = module.project;
    let mut folders = project.folders.clone();
    if let Some((parent, call)) = module.caller() {
        let caller = Arc::make_mut(&mut folders[parent.folder_id().0]);
        caller.adopted.insert(call.name.clone(), Callee::Local(module.folder_id()));
    }
    let mut is_ignored = Arc::clone(&project.is_ignored);
    match &take_over.way {
        Way::Vendor(package) => {
            for id in project.below([module.folder_id()]) {
                folders[id.0] = Arc::new(copied(project.folder(id), package));
            }
        }
        Way::Bump(_) => is_ignored = ignored_but_for(module),
    }
    let mut adopted = project.with_layout(folders, project.roots.clone());
    adopted.is_ignored = is_ignored;
    adopted
}

/// Git ignores a download because it can be fetched again, and not to keep its text out of the repository.
fn ignored_but_for(module: Node<'_>) -> IsIgnored {
    let project = module.project;
    let folders = project.below([module.folder_id()]);
    let dirs: Vec<_> = folders.into_iter().map(|id| project.folder(id).module.dir.clone()).collect();
    let is_ignored = Arc::clone(&project.is_ignored);
    Arc::new(move |path| !dirs.iter().any(|dir| path.parent() == Some(dir)) && is_ignored(path))
}

fn copied(folder: &Folder, package: &Package) -> Folder {
    let dir = in_copy(&folder.module.dir, package);
    let copy = |entry: &Entry| {
        let source = Source::new(dir.join(&entry.name), entry.file.source.text.as_str());
        Entry { name: entry.name.clone(), file: Arc::new(ConfigFile::parse(source, entry.file.format)) }
    };
    let mut moved = Folder { tests: Vec::new(), queries: Vec::new(), ..folder.clone() };
    moved.module.dir.clone_from(&dir);
    moved.with_entries(folder.module.entries.iter().map(copy).collect())
}

fn in_copy(dir: &Path, package: &Package) -> std::path::PathBuf {
    dir.strip_prefix(&package.dir).map_or(dir.to_owned(), |inside| package.copy.join(inside).components().collect())
}

/// Writes the copy, and points the call at it. `module` is already where the copy will be.
pub fn vendor<'p>(draft: &mut Draft<'p>, module: Node<'p>, package: &Package) {
    let Some((parent, call)) = module.caller() else { return };
    let origin = format!("{} {}", call.source().unwrap_or_default(), package.version);
    let title = format!("Copy {} to {}", module.path(), draft.project.paths.show(&package.copy));
    let mut step = Step::new(Migration::LiftProvider, module.root_id, title).of(module.folder_id());
    step.details.push(format!("{}, without its examples and tests", count(package.files.len(), "file")));
    if package.files.iter().any(|(_, text)| text.contains("path.module")) {
        step.details.push("path.module changes, so an argument that holds such a path will too".into());
    }
    let note = format!(
        "# Vendored module\n\nCopied from `{}`.\n\nIts provider blocks were then moved to the root that calls it.\n",
        without_credentials(origin.trim())
    );
    let files = package.files.iter().filter(|(path, _)| path != Path::new(ORIGIN_FILE));
    for (path, text) in files.map(|(path, text)| (path.as_path(), text)).chain([(Path::new(ORIGIN_FILE), &note)]) {
        step.files.push(FileEdit { path: package.copy.join(path), base: None, edits: vec![Edit::insert(0, text)] });
    }
    let step = draft.step(step.at(call.block.location()));
    let source = format!("./{}", relative(&module.module().dir, &parent.module().dir));
    for part in call.block.parts() {
        if let Some(old) = part.body.value("source") {
            draft.edit(step, &part.file, [Edit::replace(old.span, quote(&source))]);
        }
        if let Some(version) = part.body.attribute("version") {
            draft.remove_item(step, &part.file, version.span());
        }
    }
}

/// A URL can hold a password before its host, and a key in its query.
fn without_credentials(source: &str) -> String {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let address = match address.split_once("://") {
        Some((scheme, rest)) => {
            // A password can hold an `@`, and so can the path.
            let authority = rest.split('/').next().unwrap_or(rest);
            let host = authority.rfind('@').map_or(0, |at| at + 1);
            format!("{scheme}://{}", &rest[host..])
        }
        None => address.to_owned(),
    };
    match query.split('&').find(|parameter| parameter.starts_with("ref=")) {
        Some(revision) => format!("{address}?{revision}"),
        None => address,
    }
}

/// The project in which the call of `module` leads to `release`, and the old release is as `original` has it.
pub fn released(module: Node<'_>, release: &Release, original: &Project) -> Project {
    let project = module.project;
    let mut folders = project.folders.clone();
    for id in project.below([module.folder_id()]) {
        folders[id.0] = Arc::clone(&original.folders[id.0]);
    }
    if let Some((parent, call)) = module.caller() {
        Arc::make_mut(&mut folders[parent.folder_id().0]).adopted.remove(&call.name);
    }
    let mut roots = project.roots.clone();
    let depth = module.path().0.len();
    for place in project.instances(module.folder_id()) {
        let path = place.path();
        let downloaded = &mut Arc::make_mut(&mut roots[place.root_id.0]).downloaded;
        downloaded.retain(|other, _| !path.contains(other));
        for (inner, &folder) in &release.downloaded {
            downloaded.insert(ModulePath([&path.0[..], &inner.0[depth..]].concat()), folder);
        }
    }
    project.with_layout(folders, roots)
}

/// Makes the call ask for the release that `module` already is, and drops the arguments that this no longer takes.
pub fn bump<'p>(draft: &mut Draft<'p>, module: Node<'p>, release: &Release, subject: FolderId) {
    let Some((_, call)) = module.caller() else { return };
    let title = format!("Take {} of {}", release.version, module.path());
    let mut step = Step::new(Migration::LiftProvider, module.root_id, title).of(subject).at(call.block.location());
    step.details.push("Only provider settings are checked. The release may change anything else.".into());
    let step = draft.step(step);
    let (name, value) = &release.argument;
    draft.set_string(step, &call.block, name, value);
    for (part, argument) in call.block.attributes() {
        if Call::is_input(&argument.name) && module.module().variable(&argument.name).is_none() {
            draft.remove_item(step, &part.file, argument.span());
            draft.step_mut(step).details.push(format!("It no longer takes {}", argument.name));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    #[test]
    fn the_origin_of_a_copy_has_its_host_and_no_part_of_a_password() {
        let origin = without_credentials("git::https://ci:p@ss@example.com/a.git?sshkey=k&ref=v1");
        assert_eq!(origin, "git::https://example.com/a.git?ref=v1");
        assert_eq!(without_credentials("https://example.com/a@1.zip"), "https://example.com/a@1.zip");
    }
}
