//! Which aliases can go, and where each is used.

use std::collections::{BTreeMap, BTreeSet};

use super::RegionRule;
use crate::addr::{ProviderRef, ProviderSource};
use crate::config::{ConfigFile, Format, Provider, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::upgrade::Regionality;
use crate::eval::{Evaluator, Secrecy};
use crate::model::{Binding, Node};
use crate::refactor::upgrade::rule::{Obstacle, left_alone};
use crate::refactor::upgrade::scope::Scope;
use crate::refactor::upgrade::states;
use crate::rewrite::expression::Inference;

/// An alias of a root that differs from its default configuration in nothing but the region.
pub struct Alias<'p> {
    pub top: Node<'p>,
    pub provider: &'p Provider,
    pub region: Written<'p>,
    /// Where literals fix it.
    pub known_region: Option<String>,
    /// Each module that gets it, with its name there.
    pub uses: Vec<(Node<'p>, ProviderRef)>,
}

impl Alias<'_> {
    pub fn is(&self, binding: &Binding<'_>) -> bool {
        matches!(binding, Binding::Block { node, provider, .. } if node.is_root()
            && node.root_id == self.top.root_id
            && provider.reference == self.provider.reference)
    }
}

/// The other aliases of the provider get a note.
pub fn candidates<'p>(top: Node<'p>, (rule, region): RegionRule, notes: &mut Vec<Diagnostic>) -> Vec<Alias<'p>> {
    let is_ours = |it: &&Provider| {
        !it.reference.is_default() && top.known_provider(&it.reference.name).name() == Some(rule.provider)
    };
    let mut uses = uses(top);
    let mut found = Vec::new();
    for provider in top.module().providers.iter().filter(is_ours) {
        match compare_with_default(top, provider, (rule, region)) {
            Ok((written, known_region)) => {
                let uses = uses.remove(&provider.reference).unwrap_or_default();
                found.push(Alias { top, provider, region: written, known_region, uses });
            }
            Err(reason) => {
                let note = Diagnostic::new(Code::Kept, format!("{} stays, since {reason}", provider.reference))
                    .at(provider.block.location())
                    .why(format!(
                        "A resource's {} argument stands for that one setting, and for no other.",
                        region.name
                    ));
                notes.push(note.next("Nothing, unless the difference is not meant."));
            }
        }
    }
    found
}

fn compare_with_default<'p>(
    top: Node<'p>,
    alias: &'p Provider,
    (_, region): RegionRule,
) -> Result<(Written<'p>, Option<String>), &'static str> {
    let default = ProviderRef::default_of(alias.reference.name.clone());
    top.module().provider(&default).ok_or("the root has no block for the default configuration")?;
    let written = alias.block.value(&region.name).ok_or("it sets no region")?;
    if alias.block.value("for_each").is_some() {
        return Err("it has a for_each");
    }
    let mut evaluator = Evaluator::default();
    let [Ok(Some(own)), Ok(Some(usual))] = [&alias.reference, &default].map(|it| evaluator.settings(&top.resolve(it)))
    else {
        return Err("its settings cannot be followed");
    };
    let [known, of_default] = [&own, &usual].map(|settings| evaluator.known(settings, &[&region.name]));
    let partitions = [&known, &of_default].map(|it| it.as_deref().and_then(|it| region.partition_of(it)));
    let value = evaluator.value(&crate::eval::Place::top(top), written.expr);
    if evaluator.without_setting(own, &region.name) != evaluator.without_setting(usual, &region.name) {
        Err("it differs from the default configuration in more than its region")
    } else if partitions[0] != partitions[1] {
        Err("its region may be in another partition than the default one")
    } else if value.and_then(|value| evaluator.secrecy(top, value)) != Ok(Secrecy::None) {
        Err("its region may be sensitive")
    } else if may_be_unset(top, written) {
        Err("its region may be null")
    } else {
        Ok((written, known))
    }
}

/// With a null, the provider reads its region from the environment, and a resource from the provider.
fn may_be_unset(top: Node<'_>, region: Written<'_>) -> bool {
    let is_null = |reference: crate::syntax::Reference<'_>| {
        crate::model::references::definition(top, reference).is_some_and(|(_, it)| may_be_unset(top, it))
    };
    let value = region.expr.unwrapped();
    let is_empty = value.kind == crate::syntax::ExprKind::Null || value.as_str() == Some("");
    is_empty || (value.as_reference().is_some() && value.references().into_iter().take(1).any(is_null))
}

/// For each provider block of the root, each module that gets it, with its name there.
fn uses(top: Node<'_>) -> BTreeMap<ProviderRef, Vec<(Node<'_>, ProviderRef)>> {
    let sources: BTreeSet<_> = top.module().providers.iter().map(|it| top.source_of(&it.reference.name)).collect();
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for node in top.all() {
        let name_of = |source: &ProviderSource| node.module().name_of(source).unwrap_or_else(|| source.kind.clone());
        let defaults: Vec<_> = sources.iter().map(|source| ProviderRef::default_of(name_of(source))).collect();
        let given = node.caller().into_iter().flat_map(|(_, call)| &call.passed).map(|passed| &passed.child.reference);
        for name in node.module().mentioned().chain(given).chain(&defaults).collect::<BTreeSet<_>>() {
            if let Binding::Block { node: owner, provider, .. } = node.resolve(name)
                && owner.is_root()
            {
                found.entry(provider.reference.clone()).or_default().push((node, name.clone()));
            }
        }
    }
    found
}

pub fn obstacle(scope: &Scope<'_>, alias: &Alias<'_>, (rule, region): RegionRule) -> Option<Diagnostic> {
    let at = alias.provider.block.location();
    let in_module = |(node, name): &(Node<'_>, ProviderRef)| match scope.unsuited(rule, node.folder_id()) {
        Some(_) => Some((
            at.clone(),
            format!(
                "a root that uses {} may have an older {}; add --provider {}={}",
                node.project.paths.name(&node.module().dir),
                rule.provider,
                rule.provider,
                rule.since?.major
            ),
        )),
        None => in_module(*node, name, (rule, region)),
    };
    let is_called = alias.top.project.is_called(alias.top.folder_id());
    let found = is_called.then(|| (at.clone(), "its root is called as a module too".to_owned()));
    match found.or_else(|| alias.uses.iter().find_map(in_module)) {
        Some((at, reason)) => Some(left_alone(rule, &alias.provider.reference, at, &reason)),
        None => states::unfit(alias.top, rule),
    }
}

/// What keeps the module from doing without the configuration that it calls `name`.
fn in_module(node: Node<'_>, name: &ProviderRef, (_, region): RegionRule) -> Option<Obstacle> {
    let module = node.module();
    if let Some((_, call)) = node.caller().filter(|_| node.is_downloaded()) {
        return Some((call.block.location(), "it reaches this module, which is downloaded".into()));
    }
    let is_plain = |file: &ConfigFile| {
        file.format == Format::Hcl && file.generator.is_none() && node.project.sharers(&file.source).is_empty()
    };
    let passes_it =
        |call: &crate::config::Call| name.is_default() || call.passed.iter().any(|it| it.parent.reference == *name);
    let calls: Vec<_> = node.calls().filter(|(call, _)| passes_it(call)).collect();
    if let Some((call, _)) = calls.iter().find(|(_, child)| child.is_none()) {
        return Some((call.block.location(), "it reaches this module, which was not read".into()));
    }
    let resources: Vec<_> = module.users_of(name).collect();
    let own = module.provider(name).map(|provider| &provider.block);
    let blocks = resources.iter().map(|(_, block)| *block).chain(calls.iter().map(|(call, _)| &call.block)).chain(own);
    if let Some(block) = blocks.into_iter().find(|block| block.parts().len() > 1 || !is_plain(&block.base().file)) {
        return Some((block.location(), "this block is overridden, or its file is JSON, generated or linked".into()));
    }
    let facts = Inference::new(node);
    for (addr, block) in resources {
        let may_be_null = block.value(&region.name).is_some_and(|own| !facts.of(own.expr).is_never_null);
        match Regionality::of(region, node, addr) {
            Regionality::Bound => return Some((block.location(), format!("{} takes no region of its own", addr.kind))),
            Regionality::TakesRegion if may_be_null => {
                return Some((block.location(), format!("the region of {addr} may be null")));
            }
            _ => {}
        }
    }
    named_elsewhere(node, name)
}

/// An `import` in another region needs another id, and a test its own configurations.
fn named_elsewhere(node: Node<'_>, name: &ProviderRef) -> Option<Obstacle> {
    for import in &node.top().module().history.imports {
        let target = node.top().find(&import.to.module.path()).filter(|target| target.id() == node.id());
        let block = target.and_then(|_| node.module().resource(import.to.resource.as_ref()?));
        if block.and_then(|block| block.summary()).is_some_and(|summary| summary.uses() == *name) {
            return Some((import.block.location(), "this import would look in the default region".into()));
        }
    }
    let alias = name.alias.as_ref()?;
    let removed = node.module().history.removed.iter().map(|removed| &removed.block);
    let imports = node.module().history.imports.iter().map(|import| &import.block);
    let names_it = |block: &&crate::config::Declared| {
        block.body.value("provider").is_some_and(|it| block.file.source[it.span].contains(alias.as_str()))
    };
    if let Some(block) = removed.chain(imports).find(names_it) {
        return Some((block.location(), "this block names it".into()));
    }
    let test = node
        .folder()
        .tests
        .iter()
        .find(|file| file.mentions(&format!(".{alias}")) || file.mentions(&format!("\"{alias}\"")))?;
    Some((test.at(crate::source::Span::at(0)), "this test may name it".into()))
}
