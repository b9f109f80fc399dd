//! `as-module`: migrates a published module, whose callers cannot be seen, and says what they must add.
//!
//! A made-up root stands for them all. The other migrations treat it as any caller, and what they write into it
//! becomes the upgrade note. Nothing of it reaches the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::modernize::Outcome;
use super::split_root::{SOURCE, call_name, called_from, caller_of};
use crate::addr::{Name, ProviderRef, ProviderSource};
use crate::config::{Declared, Format, Provider};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::references::definition;
use crate::model::{FolderId, Node, Project, Root, RootId, Storage};
use crate::rewrite::Migration;
use crate::rewrite::draft::hcl;
use crate::source::Source;
use crate::syntax::{self, quote};

/// The made-up root's folder, which appears in a message only if that root's own text is at fault.
const CALLER: &str = "(a caller)";
/// A setting that no real block has, so that nothing is taken to equal a caller's own configurations.
pub const UNSEEN: &str = "as_the_caller_has_it";

/// The made-up root.
pub struct Caller {
    root: RootId,
    module: FolderId,
    /// Its only file.
    file: PathBuf,
    call: Name,
}

/// The root that the named folder was taken for.
pub fn published(project: &Project) -> Result<Node<'_>> {
    let dir = project.paths.show(&project.paths.dir);
    let top = project.selected().find(|top| top.module().dir == project.paths.dir).with_context(|| {
        format!("--as-module takes the module's own folder, and {dir} has no configuration to migrate")
    })?;
    if top.root().states.iter().any(|state| !state.resources.is_empty()) {
        bail!(
            "{dir} has a state with resources, so it is a root and needs its providers; leave out --as-module, or move that deployment to a root that calls it"
        );
    }
    Ok(top)
}

/// The project in which `top` is no root, but called by one.
pub fn with_caller(top: Node<'_>) -> (Project, Caller) {
    let project = top.project;
    let call = call_name(top.module());
    let mut folders = project.folders.clone();
    let mut roots = project.roots.clone();
    let root = called_from(top.root(), FolderId(folders.len()), &call);
    roots[top.root_id.0] =
        Arc::new(Root { is_made_up: true, storage: Storage::Local, states: Vec::new(), unread: Vec::new(), ..root });
    folders.push_back_mut(Arc::new(caller_of(top, CALLER)));
    let file = top.module().dir.join(CALLER).join("main.tf");
    let files = [(file.clone(), Some(Source::new(&file, caller_text(top, &call))))].into();
    let caller = Caller { root: top.root_id, module: top.folder_id(), file, call };
    (project.with_layout(folders, roots).with_files(&files), caller)
}

/// A caller that sets every variable, and passes every configuration that the module does not make itself.
fn caller_text(top: Node<'_>, call: &str) -> String {
    let module = top.module();
    let target = top.target();
    let is_received = |reference: &&ProviderRef| match module.provider(reference) {
        Some(provider) => !provider.is_configured(),
        None => !reference.is_default() || module.passed_on().any(|passed| passed == *reference),
    };
    let passed: BTreeSet<&ProviderRef> = module.mentioned().filter(is_received).collect();
    let mut sources = BTreeMap::new();
    for module in top.all().map(Node::module) {
        for name in module.mentioned().map(|reference| &reference.name) {
            sources.entry(name).or_insert_with(|| module.source_of(name));
        }
    }
    let mut text = String::new();
    if target.has_sources() {
        text += &required_providers(&sources);
        text += "\n";
    }
    let defaults: Vec<ProviderRef> = sources.keys().map(|&name| ProviderRef::default_of(name.clone())).collect();
    for reference in defaults.iter().chain(passed.iter().copied()).collect::<BTreeSet<_>>() {
        let alias: String = reference.alias.iter().map(|alias| format!("alias = {}\n", quote(alias))).collect();
        text += &format!("provider {} {{\n{alias}{UNSEEN} = \"{reference}\"\n}}\n\n", quote(&reference.name));
    }
    text.extend(module.variables.keys().map(|name| format!("variable {} {{}}\n", quote(name))));
    text += &format!("module {} {{\nsource = {}\n", quote(call), quote(SOURCE));
    text.extend(
        module.variables.keys().map(|name| format!("{name} = {}\n", hcl::argument(&format!("var.{name}"), target))),
    );
    if !passed.is_empty() {
        text += "providers = {\n";
        text.extend(passed.iter().map(|reference| entry(reference, reference, top)));
        text += "}\n";
    }
    syntax::tidy(&(text + "}\n"), "  ")
}

fn entry(child: &ProviderRef, parent: &ProviderRef, node: Node<'_>) -> String {
    if node.target().has_expressions() {
        format!("{child} = {parent}\n")
    } else {
        format!("\"{child}\" = \"{parent}\"\n")
    }
}

impl Caller {
    /// The modules whose settings read `path.module`. Only the module itself can say where a caller has put it.
    pub fn self_locating(&self, project: &Project) -> impl Iterator<Item = FolderId> {
        project.top(self.root).all().filter(|&node| reads_own_path(node)).map(Node::folder_id)
    }

    /// Takes this root out of a plan, and adds the note that tells real callers what it gained.
    pub fn remove_from(&self, before: &Project, Outcome { after, steps, changes, diagnostics }: Outcome<'_>) {
        let is_made_up = |path: &Path| self.file.parent().is_some_and(|dir| path.starts_with(dir));
        for step in steps.iter_mut().filter(|step| step.root == self.root) {
            step.files.retain(|file| !is_made_up(&file.path));
            step.location.take_if(|location| is_made_up(&location.source.path));
            if matches!(step.migration, Migration::LiftProvider | Migration::DeclareAlias) {
                step.migration = Migration::AsModule;
            }
        }
        steps.retain(|step| !step.is_empty());
        changes.files.retain(|file| !is_made_up(&file.path));
        changes.inputs.retain(|source| !is_made_up(&source.path));
        changes.folders.retain(|(dir, _)| !is_made_up(dir));
        diagnostics.retain(|it| it.is_blocker() || it.location().is_none_or(|at| !is_made_up(&at.source.path)));
        for message in diagnostics.iter_mut() {
            message.labels.retain(|(at, _)| !is_made_up(&at.source.path));
        }
        diagnostics.extend(self.note(before, after));

        let mut roots = after.roots.clone();
        roots[self.root.0] = Arc::new(Root { storage: Storage::Local, ..before.top(self.root).root().clone() });
        *after = Arc::new(after.with_layout(after.folders.clone(), roots));
    }

    /// What each caller must add. `None` if the module's interface stays as it was.
    fn note(&self, before: &Project, after: &Project) -> Option<Diagnostic> {
        let top = after.top(self.root);
        let (call, child) = top.call(&self.call)?;
        let is_new = |provider: &&Provider| provider.block.value(UNSEEN).is_none();
        let blocks: Vec<&Provider> = top.module().providers.iter().filter(is_new).collect();
        let was = &before.folder(self.module).module;
        let proxies = was.providers.iter().filter(|it| !it.is_configured()).map(|it| &it.reference);
        let proxies: Vec<_> =
            proxies.filter(|it| child.is_some_and(|now| now.module().provider(it).is_none())).collect();
        if blocks.is_empty() && proxies.is_empty() {
            return None;
        }

        let mut parts = Vec::from_iter(requirements(top, &blocks));
        parts.extend(blocks.iter().flat_map(|provider| provider.block.parts()).map(shown_block));
        let entries: String =
            call.passed.iter().map(|it| entry(&it.child.reference, &it.parent.reference, top)).collect();
        let map = format!("providers = {{\n{entries}}}");
        let block =
            format!("module {} {{\n# Keep the source and the arguments, and add:\n{map}\n}}", quote(&self.call));
        parts.push(syntax::tidy(&block, "  "));

        let summary = format!("callers of this module must now pass its providers, as module.{} does here", self.call);
        let note = Diagnostic::new(Code::UpgradeNote, summary).why(advice(top, &blocks, &self.call));
        Some(note.in_file(&was.dir).next(parts.join("\n\n")))
    }
}

/// The sources that a caller could not guess from the names.
fn requirements(top: Node<'_>, blocks: &[&Provider]) -> Option<String> {
    let names = blocks.iter().map(|provider| &provider.reference.name);
    let mut sources: BTreeMap<_, _> = names.map(|name| (name, top.module().source_of(name))).collect();
    sources.retain(|name, source| source.short() != ProviderSource::implied(name).short());
    (!sources.is_empty()).then(|| syntax::tidy(&required_providers(&sources), "  "))
}

fn required_providers(sources: &BTreeMap<&Name, ProviderSource>) -> String {
    let mut entries = String::new();
    for (name, source) in sources {
        entries += &format!("{name} = {{\nsource = {}\n}}\n", quote(&source.to_string()));
    }
    format!("terraform {{\nrequired_providers {{\n{entries}}}\n}}")
}

/// A `provider` block as the note shows it.
fn shown_block(block: &Declared) -> String {
    let source = &block.file.source;
    let text = match block.file.format {
        Format::Hcl => source[syntax::with_comments(source, block.span)].to_owned(),
        Format::Json => {
            format!("# In a .tf.json file:\n{{\"provider\": {{{}: {}}}}}", quote(block.label(0)), &source[block.braces])
        }
    };
    text.replace("\r\n", "\n")
}

fn advice(top: Node<'_>, blocks: &[&Provider], call: &str) -> String {
    let references = || blocks.iter().flat_map(|provider| provider.block.parts()).flat_map(|part| part.references());
    let variables = references().filter(|(_, it)| it.root == "var").filter_map(|(_, it)| it.name(0));
    let variables: BTreeSet<String> = variables.map(|name| format!("var.{name}")).collect();
    let is_callers = |reference: &&ProviderRef| blocks.iter().all(|provider| provider.reference != **reference);
    let own: BTreeSet<&ProviderRef> = top.module().passed_on().filter(is_callers).collect();

    let mut lines = vec!["Add the text below to the root, once for each call, when you upgrade.".to_owned()];
    if !variables.is_empty() {
        lines.push(format!("For {}, write what your call passes, or else the variable's default.", list(variables)));
    }
    if references().any(|(_, reference)| reference.root == "module") {
        lines.push(format!(
            "For module.{call}, write the name of your call. Deleting that call then takes `tfmigrate apply --remove`."
        ));
    }
    if !own.is_empty() {
        lines.push(format!(
            "Keep what you pass now as {}. Where you passed nothing, pass a new provider block that has only an alias.",
            list(own)
        ));
    }
    lines.push("Then run `init`, and `tfmigrate apply` to rebind your state. A plan should change no resource.".into());
    lines.join("\n")
}

/// Whether a provider block reads `path.module`, by itself or through locals and arguments.
fn reads_own_path(node: Node<'_>) -> bool {
    let blocks = node.module().providers.iter().flat_map(|provider| provider.block.parts());
    let mut waiting: Vec<_> = blocks.flat_map(|block| block.references()).map(|(_, it)| (node, it)).collect();
    let mut seen = BTreeSet::new();
    while let Some((node, reference)) = waiting.pop() {
        if reference.is("path", "module") {
            return true;
        }
        let is_new = reference.root != "module" && seen.insert((node.id(), reference.root, reference.name(0)));
        if is_new && let Some((node, value)) = definition(node, reference) {
            waiting.extend(value.expr.references().into_iter().map(|reference| (node, reference)));
        }
    }
    false
}
