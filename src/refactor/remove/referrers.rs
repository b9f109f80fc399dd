//! Sorts everything that refers to the modules: dropped now, frozen, deleted with the calls, or in the way.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cut::{self, Cut};
use super::deletions::Deletions;
use super::providers::Usage;
use super::scope::Scope;
use super::sites::{self, Item, Parsed, Read, Site, Symbol};
use super::{Request, freeze};
use crate::addr::Name;
use crate::config::ConfigFile;
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::eval::output_readers::OutputReaders;
use crate::model::{FolderId, Node, references};
use crate::proof::Claim;
use crate::rewrite::draft::StepId;
use crate::rewrite::expression::printed;
use crate::rewrite::{Draft, Migration, Step};
use crate::source::Span;
use crate::syntax;

#[derive(Default)]
pub struct Referrers {
    pub blockers: Vec<Diagnostic>,
    /// Dependencies on a module above. They are in the way only of a targeted destroy.
    pub indirect: Vec<Diagnostic>,
    /// Whether a provider's schema could let a reference be frozen that now is not.
    pub wants_schemas: bool,
    /// The outputs that go, or that lose a part.
    released: BTreeSet<(FolderId, Name)>,
    detached: Vec<Cut>,
    frozen: Vec<(Arc<ConfigFile>, Edit, String)>,
    deleted: Vec<Cut>,
}

impl Referrers {
    pub fn of(scope: &Scope<'_>, request: &Request) -> Self {
        let mut referrers = Self::default();
        let parsed = sites::parse(scope);
        let usage = Usage::of(scope);
        let sites = sites::find(scope, &parsed);
        let mut deletions = Deletions { exports: referrers.exports(scope, request), ..Deletions::default() };
        deletions.settle(scope, &usage, &sites);

        for site in sites.iter().filter(|site| deletions.reaches(&site.read) && !deletions.goes(&site.owner)) {
            if let Some(output) = output_of_whole_module(scope, site) {
                referrers.released.insert((site.owner.0, output.clone()));
            } else {
                referrers.freeze(scope, request, site);
            }
        }
        for file in &parsed {
            referrers.cut(scope, &deletions, file);
        }
        for (folder, item) in &deletions.last {
            let providers = &scope.folders[folder].module().providers;
            for provider in providers.iter().filter(|it| *item == Item::Provider(it.reference.clone())) {
                let label = format!("provider {}, which nothing else uses", provider.reference);
                referrers.deleted.extend(Cut::parts(*folder, provider.block.parts(), &label));
            }
        }
        for symbol @ (folder, item) in &deletions.exports {
            let Item::Output(name) = item else { continue };
            referrers.released.insert((*folder, name.clone()));
            let cuts = if deletions.last.contains(symbol) { &mut referrers.deleted } else { &mut referrers.detached };
            let parts = scope.folders[folder].module().outputs[name].parts();
            cuts.extend(Cut::parts(*folder, parts, &format!("output \"{name}\"")));
        }
        referrers.deleted.extend(usage.conduit_cuts());
        referrers.check_links(scope);
        referrers
    }

    /// The outputs to drop. One that another root reads has to stay, so it is frozen or blocks.
    fn exports(&mut self, scope: &Scope<'_>, request: &Request) -> BTreeSet<Symbol> {
        let mut deletions = Deletions::default();
        let folders = scope.project.bottom_up().into_iter();
        for (folder, node) in folders.filter_map(|folder| Some((folder, *scope.folders.get(&folder)?))) {
            for (name, output) in &node.module().outputs {
                if !output.value("value").is_some_and(|value| deletions.is_export(scope, node, value.expr)) {
                    continue;
                }
                match scope
                    .project
                    .root_at(folder)
                    .and_then(|top| OutputReaders::new(scope.project, &[name.as_str()].into()).first(top, name))
                {
                    Some(_) if request.freeze_outputs => continue,
                    Some(reader) => self.blockers.push(
                        Diagnostic::new(
                            Code::ModuleInUse,
                            format!(
                                "output \"{name}\" comes from {}, and a terraform_remote_state reads it",
                                scope.names()
                            ),
                        )
                        .label(reader, "read here")
                        .at(output.location())
                        .why("With the output gone, that root could no longer plan.")
                        .next("Stop reading it there, or add --freeze-outputs to keep the output with its last value."),
                    ),
                    None => {}
                }
                deletions.exports.insert((folder, Item::Output(name.clone())));
            }
        }
        deletions.exports
    }

    fn freeze(&mut self, scope: &Scope<'_>, request: &Request, site: &Site<'_>) {
        let text = printed(site.reference.expr);
        let at = site.file.at(site.reference.expr.span);
        let blocker = match request.freeze_outputs.then(|| freeze::edit(scope, request, site)) {
            Some(Ok(edit)) => return self.frozen.push((Arc::clone(site.file), edit, text)),
            Some(Err(unknown)) => {
                self.wants_schemas |= unknown.wants_schema();
                Diagnostic::new(Code::CannotFreeze, format!("cannot freeze {text}: {unknown}"))
                    .why("Only a value that is surely right, and surely no secret, is copied into a file.")
                    .next("Replace this reference by hand, then run the same command again.")
            }
            None => Diagnostic::new(Code::ModuleInUse, format!("{text} is still read, so {} must stay", scope.names()))
                .why("A targeted destroy also destroys whatever depends on the module.")
                .next("Remove this reference, or add --freeze-outputs to replace it with its last value."),
        };
        self.blockers.push(blocker.at(at));
    }

    fn cut(&mut self, scope: &Scope<'_>, deletions: &Deletions, Parsed { node, file, document }: &Parsed<'_>) {
        let folder = node.folder_id();
        for block in &document.body.blocks {
            let owner = (folder, sites::owner(scope, *node, block, ""));
            if sites::leads_inside(scope, *node, block) {
                self.deleted.push(Cut::block(folder, file, block.span, format!("the {} block into it", block.kind)));
            } else if block.kind == "module" && deletions.goes(&owner) {
                self.deleted.push(Cut::block(folder, file, block.span, format!("module \"{}\"", block.label(0))));
            } else if block.kind == "locals" {
                let all = &block.body.attributes;
                let going: Vec<_> =
                    all.iter().filter(|it| deletions.goes(&(folder, Item::Local(it.name.clone())))).collect();
                let cut = if going.len() == all.len() { Cut::block } else { Cut::item };
                let span = |local: &syntax::Attribute| if going.len() == all.len() { block.span } else { local.span() };
                self.deleted.extend(going.iter().map(|it| cut(folder, file, span(it), format!("local.{}", it.name))));
            } else if !deletions.goes(&owner) {
                for list in sites::depends_on(block) {
                    self.dependencies(scope, deletions, *node, file, block, list);
                }
            }
        }
    }

    fn dependencies(
        &mut self,
        scope: &Scope<'_>,
        deletions: &Deletions,
        node: Node<'_>,
        file: &Arc<ConfigFile>,
        block: &syntax::Block,
        list: &syntax::Attribute,
    ) {
        let all = sites::elements(&list.value);
        let mut going = Vec::new();
        let name = match block.kind.as_str() {
            "resource" => block.labels.join("."),
            kind => format!("{kind}.{}", block.labels.join(".")),
        };
        for found in references::in_block(file, block).into_iter().filter(|found| list.value.span.contains(found.span))
        {
            let entry = found.expr;
            match sites::read(scope, node, &found.symbol, found.rest) {
                Some(Read::Whole(_)) if block.kind != "output" => self.indirect.push(
                    Diagnostic::new(
                        Code::ModuleInUse,
                        format!("{name} depends on a module that holds {}", scope.names()),
                    )
                    .at(file.at(entry.span))
                    .why("That is a dependency on every object inside, so a targeted destroy would take this too.")
                    .next("Take this entry out until the removal is done."),
                ),
                Some(read) if !matches!(read, Read::Whole(_)) && deletions.reaches(&read) => going.push(entry.span),
                _ => {}
            }
        }
        let spans = cut::entries(list.span(), all.len(), going).into_iter();
        self.detached.extend(spans.map(|it| Cut::item(node.folder_id(), file, it, format!("depends_on of {name}"))));
    }

    /// A linked file is edited once, so every folder that has it must want the edit.
    fn check_links(&mut self, scope: &Scope<'_>) {
        let cuts: Vec<&Cut> = self.detached.iter().chain(&self.deleted).collect();
        for cut in &cuts {
            let is_same = |other: &Cut| other.span == cut.span && other.file.source.path == cut.file.source.path;
            let wants = |folder| cuts.iter().any(|other| other.folder == folder && is_same(other));
            self.blockers.extend(unwanted_edit(scope, &cut.file, cut.span, wants));
        }
        for (file, edit, _) in &self.frozen {
            self.blockers.extend(unwanted_edit(scope, file, edit.span, |folder| scope.folders.contains_key(&folder)));
        }
    }

    pub fn claim(&self, scope: &Scope<'_>, request: &Request) -> Claim {
        Claim {
            removed: scope.calls.iter().map(|removed| (removed.parent.root_id, removed.path.clone())).collect(),
            released: self.released.clone(),
            frozen: (!self.frozen.is_empty()).then(|| Arc::clone(&request.public)),
            ..Claim::default()
        }
    }

    pub fn is_detached(&self) -> bool {
        self.detached.is_empty() && self.frozen.is_empty()
    }

    /// The first stage.
    pub fn detach(&self, scope: &Scope<'_>, draft: &mut Draft<'_>) {
        let Some(step) = write(draft, scope, 0, format!("Detach {}", scope.names()), "Drop", &self.detached) else {
            return;
        };
        for (file, edit, text) in &self.frozen {
            let place = format!("{}:{}", scope.project.paths.show(&file.source.path), file.at(edit.span).line());
            draft.step_mut(step).details.push(format!("Freeze {text} ({place})"));
            draft.edit(step, file, [edit.clone()]);
        }
    }

    /// The last stage.
    pub fn delete(&self, scope: &Scope<'_>, draft: &mut Draft<'_>) {
        let last = scope.tops().len().saturating_sub(1);
        write(draft, scope, last, format!("Delete {}", scope.names()), "Delete", &self.deleted);
    }
}

/// The blocker, if a folder that is in use has `file` and is not one that `wants` the edit at `span`.
fn unwanted_edit(
    scope: &Scope<'_>,
    file: &ConfigFile,
    span: Span,
    wants: impl Fn(FolderId) -> bool,
) -> Option<Diagnostic> {
    let project = scope.project;
    let mut sharers = project.sharers(&file.source).iter().copied();
    let other = sharers.find(|&other| project.instances(other).next().is_some() && !wants(other))?;
    let name = project.paths.show(&file.source.path);
    let summary = format!("{name} is linked into {}, which still needs this", project.show_folder(other));
    let blocker = Diagnostic::new(Code::Linked, summary)
        .at(file.at(span))
        .why("A linked file is edited once, and the edit must be right for every folder that has it.")
        .next("Replace the link with a copy of the file, then run the same command again.");
    Some(blocker)
}

/// The root output that `site` is all of, as in `value = module.parent`. It only loses the part that goes.
fn output_of_whole_module<'s>(scope: &Scope<'_>, site: &'s Site<'_>) -> Option<&'s Name> {
    let (Read::Whole(_), (folder, Item::Output(name))) = (&site.read, &site.owner) else { return None };
    let node = scope.folders[folder];
    let is_all_of_it = node.module().output(name)?.expr.span == site.reference.expr.span;
    (node.is_root() && is_all_of_it).then_some(name)
}

/// A step that makes `cuts` and names each. It is listed under the root at `position`.
fn write(
    draft: &mut Draft<'_>,
    scope: &Scope<'_>,
    position: usize,
    title: String,
    verb: &str,
    cuts: &[Cut],
) -> Option<StepId> {
    let (top, first) = (*scope.tops().get(position)?, scope.calls.first()?);
    let mut step = Step::new(Migration::RemoveModule, top.root_id, title).of(top.folder_id());
    for cut in cuts {
        let path = scope.project.paths.show(&cut.file.source.path);
        let detail = format!("{verb} {} ({path}:{})", cut.label, cut.file.at(cut.span).line());
        if !step.details.contains(&detail) {
            step.details.push(detail);
        }
    }
    let step = draft.step(step.at(first.call.block.location()));
    for cut in cuts {
        match cut.is_block {
            true => draft.remove_block(step, &cut.file, cut.span),
            false => draft.remove_item(step, &cut.file, cut.span),
        }
    }
    Some(step)
}
