//! The edits for the aliases that go: first each resource gets its region, and then the aliases are taken out.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::aliases::Alias;
use crate::addr::ProviderRef;
use crate::catalogue::rules::RegionArgument;
use crate::config::{Call, Declared, Passed};
use crate::edit::Edit;
use crate::eval::upgrade::Regionality;
use crate::model::{Binding, FolderId, Node, Project, Symbol};
use crate::rewrite::draft::{Draft, Entries, StepId, hcl};
use crate::rewrite::expression;
use crate::rewrite::names::Taken;
use crate::syntax::{Expr, quote};

/// A provider configuration by one module's name for it.
type Slot = (FolderId, ProviderRef);

fn slots_of(folder: FolderId) -> Range<Slot> {
    let first = |folder| (folder, ProviderRef::default_of(""));
    first(folder)..first(FolderId(folder.0 + 1))
}

pub struct Plan {
    argument: &'static RegionArgument,
    /// What gives the region there: an alias's own expression in a root, and a new variable in a module.
    regions: BTreeMap<Slot, String>,
    /// The aliases that go: those of the roots, and those of the modules that no caller has a use for any more.
    pub removed: BTreeSet<Slot>,
}

impl Plan {
    pub fn new(project: &Project, going: &[Alias<'_>], argument: &'static RegionArgument) -> Self {
        let mut plan = Self { argument, regions: BTreeMap::new(), removed: BTreeSet::new() };
        let mut reached = BTreeSet::new();
        for alias in going {
            let slot = (alias.top.folder_id(), alias.provider.reference.clone());
            plan.regions.insert(slot.clone(), expression::standalone(alias.region));
            plan.removed.insert(slot);
            reached.extend(
                alias
                    .uses
                    .iter()
                    .filter(|(node, _)| !node.is_root())
                    .map(|(node, name)| (node.folder_id(), name.clone())),
            );
        }
        let by_root: BTreeMap<_, _> =
            going.iter().map(|it| ((it.top.root_id, it.provider.reference.clone()), it)).collect();
        let becomes_default = |binding: Binding<'_>| {
            let is_default =
                binding.node().is_some_and(Node::is_root) && binding.reference().is_some_and(|it| it.is_default());
            let key = binding.node().map(|node| node.root_id).zip(binding.reference());
            is_default || key.and_then(|key| by_root.get(&key)).is_some_and(|alias| alias.is(&binding))
        };
        // A module needs a variable if one that it calls does, so the innermost come first.
        for node in project.bottom_up().into_iter().filter_map(|folder| project.first_use(folder)) {
            let mut taken = None;
            for slot @ (folder, name) in reached.range(slots_of(node.folder_id())) {
                let names = [name.clone(), ProviderRef::default_of(name.name.clone())];
                let is_idle = |instance: Node<'_>| names.iter().all(|name| becomes_default(instance.resolve(name)));
                if !name.is_default() && project.instances(*folder).all(is_idle) {
                    plan.removed.insert(slot.clone());
                }
                if plan.needs_region(node, name) {
                    let own =
                        name.alias.as_ref().map_or(argument.name.clone(), |alias| format!("{alias}_{}", argument.name));
                    let wishes = [own.clone(), format!("{}_{own}", name.name), format!("resource_{own}")]
                        .map(|it| it.replace('-', "_"));
                    let variable = taken
                        .get_or_insert_with(|| Taken::of(node.module()))
                        .claim(&Symbol::Variable("".into()), &wishes);
                    plan.regions.insert(slot.clone(), variable.to_string());
                }
            }
        }
        plan
    }

    pub fn folders(&self) -> impl Iterator<Item = FolderId> {
        self.regions.keys().chain(&self.removed).map(|(folder, _)| *folder).collect::<BTreeSet<_>>().into_iter()
    }

    fn needs_region(&self, node: Node<'_>, name: &ProviderRef) -> bool {
        let hands_it_on = |(call, child)| self.variables_of(node, call, child).iter().any(|(own, _)| own == name);
        !self.lacking(node, name).is_empty() || node.calls().any(hands_it_on)
    }

    /// The blocks that use `name`, take a region, and set none.
    fn lacking<'p>(&self, node: Node<'p>, name: &ProviderRef) -> Vec<&'p Declared> {
        let users = node.module().users_of(name);
        let regional = users.filter(|(addr, _)| Regionality::of(self.argument, node, addr) == Regionality::TakesRegion);
        let blocks = regional.map(|(_, block)| block);
        blocks.filter(|block| block.value(&self.argument.name).is_none()).map(|block| block.base()).collect()
    }

    /// Each new variable of the called module, with the caller's name for the configuration that it is about.
    fn variables_of(&self, node: Node<'_>, call: &Call, child: Option<Node<'_>>) -> Vec<(ProviderRef, &str)> {
        let Some(child) = child else { return Vec::new() };
        let mut found = Vec::new();
        for ((_, name), variable) in self.regions.range(slots_of(child.folder_id())) {
            let inherited = || {
                let source = child.source_of(&name.name);
                name.is_default()
                    .then(|| ProviderRef::default_of(node.module().name_of(&source).unwrap_or(source.kind)))
            };
            let own = call.passes(name).map(|passed| passed.parent.reference.clone()).or_else(inherited);
            found.extend(own.map(|own| (own, variable.trim_start_matches("var."))));
        }
        found
    }

    pub fn add_regions(&self, draft: &mut Draft<'_>, step: StepId) {
        let project = draft.project;
        for node in self.folders().filter_map(|folder| project.first_use(folder)) {
            let folder = node.folder_id();
            for ((_, name), region) in self.regions.range(slots_of(folder)) {
                let line = format!("{} = {region}", self.argument.name);
                for block in self.lacking(node, name) {
                    draft.edit(
                        step,
                        &block.file,
                        set_region(block, &line, self.removed.contains(&(folder, name.clone()))),
                    );
                }
                if let Some(variable) = region.strip_prefix("var.").filter(|_| project.is_called(folder)) {
                    let description =
                        quote(&format!("The region of what uses {name}. With null, it is that of the provider."));
                    let block = format!(
                        "variable \"{variable}\" {{\ndescription = {description}\ntype = string\ndefault = null\n}}"
                    );
                    draft.append_with_kind(step, folder, "variable", &block);
                }
            }
            for (call, child) in node.calls() {
                let line = |(own, variable): (ProviderRef, &str)| {
                    Some(format!("{variable} = {}", self.regions.get(&(folder, own))?))
                };
                let lines: Vec<String> = self.variables_of(node, call, child).into_iter().filter_map(line).collect();
                if !lines.is_empty() {
                    let base = call.block.base();
                    let text = format!("\n{}", lines.join("\n"));
                    draft.edit(
                        step,
                        &base.file,
                        hcl::add_items(&base.file.source, base.braces, hcl::Position::Last, &text),
                    );
                }
            }
        }
    }

    pub fn remove_aliases(&self, draft: &mut Draft<'_>, step: StepId) {
        let project = draft.project;
        let callers = self.folders().flat_map(|folder| project.instances(folder)).filter_map(Node::caller);
        let folders: BTreeSet<FolderId> = callers.map(|(parent, _)| parent.folder_id()).chain(self.folders()).collect();
        for node in folders.into_iter().filter_map(|folder| project.first_use(folder)) {
            let module = node.module();
            let is_removed = |name: &ProviderRef| self.removed.contains(&(node.folder_id(), name.clone()));
            for block in module.providers.iter().filter(|it| is_removed(&it.reference)).map(|it| it.block.base()) {
                draft.remove_block(step, &block.file, block.span);
            }
            for (file, resource) in module.resources().filter(|(_, resource)| is_removed(&resource.uses())) {
                let Some(argument) = file.block_of(resource).body.attribute("provider") else { continue };
                // A module's own name for the provider may be another than the type implies.
                match resource.uses().name {
                    name if name == resource.addr.implied_provider() => draft.remove_item(step, file, argument.span()),
                    name => draft.edit(step, file, [Edit::replace(argument.value.span, name.as_str())]),
                }
            }
            for entry in module.requirements.iter().filter(|entry| entry.aliases.iter().any(is_removed)) {
                let Some(member) = entry.entry.value.member("configuration_aliases") else { continue };
                let items: Vec<&Expr> = member.value.children().into_iter().map(|(item, _)| item).collect();
                let gone = items.iter().zip(&entry.aliases).map(|(item, name)| (item.span, is_removed(name)));
                draft.remove_entries(step, &entry.block.file, &Entries::new(gone).held_by(member.span()));
            }
            for (call, child) in node.calls() {
                self.edit_map(draft, step, node, call, child);
            }
        }
    }

    /// An entry that would pass only the default goes, since a module inherits that.
    fn edit_map(&self, draft: &mut Draft<'_>, step: StepId, node: Node<'_>, call: &Call, child: Option<Node<'_>>) {
        let loses_value = |it: &Passed| self.removed.contains(&(node.folder_id(), it.parent.reference.clone()));
        let loses_key = |it: &Passed| {
            child.is_some_and(|child| self.removed.contains(&(child.folder_id(), it.child.reference.clone())))
        };
        let block = call.passing_block();
        let Some(map) =
            block.body.attribute("providers").filter(|_| call.passed.iter().any(|it| loses_value(it) || loses_key(it)))
        else {
            return;
        };
        let is_inherited =
            |it: &Passed| it.child.reference.is_default() && (it.parent.reference.is_default() || loses_value(it));
        let is_idle = call.passed.iter().all(|it| loses_key(it) || is_inherited(it));
        let mut entries = Vec::new();
        for passed in &call.passed {
            let goes = is_idle || loses_key(passed);
            entries.push((passed.child.span.to(passed.parent.span), goes));
            if !goes && loses_value(passed) {
                draft.edit(
                    step,
                    &block.file,
                    [Edit::replace(passed.parent.span, passed.parent.reference.name.as_str())],
                );
            }
        }
        draft.remove_entries(step, &block.file, &Entries::new(entries).held_by(map.span()));
    }
}

/// In the place of a `provider` that goes, or else after the arguments that the engine reads.
fn set_region(block: &Declared, line: &str, loses_provider: bool) -> Vec<Edit> {
    let source = &block.file.source;
    let provider = block.body.attribute("provider");
    let is_implied =
        |it: &&crate::syntax::Attribute| source[it.value.span].split('.').next() == block.label(0).split('_').next();
    if let Some(provider) = provider.filter(|_| loses_provider).filter(is_implied) {
        return vec![Edit::replace(provider.span(), line)];
    }
    let leading =
        block.body.attributes.iter().take_while(|it| matches!(it.name.as_str(), "count" | "for_each" | "provider"));
    match leading.last().filter(|_| source[block.braces].contains('\n')) {
        Some(last) => vec![hcl::add_after_item(source, last.span(), &format!("\n{line}"))],
        None => hcl::add_items(source, block.braces, hcl::Position::First, &format!("{line}\n")),
    }
}
