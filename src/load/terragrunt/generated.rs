//! Gives a root the files that its units generate.
//!
//! Units differ, and one migration must be right for them all. So the root gets every provider that any unit
//! generates, with no value that the units disagree on, and only the requirements that all of them have.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::sync::Arc;

use super::unit::{Fault, Generated, Unit};
use crate::addr::Name;
use crate::config::{ConfigFile, Entry, FileName, Format, Module};
use crate::eval::concrete::HOLE;
use crate::model::Folder;
use crate::source::{Source, Span};
use crate::syntax::{self, Block, Body, Expr, ExprKind, Step, StepKind, TokenKind};

const GENERATOR: &str = "Terragrunt";

/// `folder` as its units run it. A folder that `is_called` takes only their requirements, since a provider block
/// would be read as the module's own.
pub(super) fn merge(folder: &Folder, units: &[&Unit], is_called: bool) -> Result<Folder, Fault> {
    let is_users = |name: &Name| {
        folder.module.entries.iter().any(|own| own.name == *name && own.file.generator != Some(GENERATOR))
    };
    let written =
        |unit: &'_ Unit, file: &Generated| unit.faults.is_empty() && (file.overwrites || !is_users(&file.name));
    let mut unknowns = 0;
    // Each distinct file, with the units that surely have it.
    let mut files: BTreeMap<(&Name, &str), (ConfigFile, BTreeSet<usize>)> = BTreeMap::new();
    for (number, unit) in units.iter().enumerate() {
        for generated in unit.generated.iter().filter(|generated| written(unit, generated)) {
            let key = (&generated.name, generated.text.as_str());
            if let btree_map::Entry::Vacant(slot) = files.entry(key) {
                slot.insert((parse(generated, &mut unknowns)?, BTreeSet::new()));
            }
            files.entry(key).and_modify(|(_, having)| having.extend(generated.is_sure.then_some(number)));
        }
    }

    let mut entries = folder.module.entries.clone();
    for entry in entries.iter_mut().filter(|_| !is_called) {
        let over: Vec<_> =
            files.iter().filter(|((name, _), _)| **name == entry.name).map(|(_, (_, having))| having).collect();
        if !over.is_empty() {
            entry.file =
                overwritten(&entry.file, over.into_iter().flatten().collect::<BTreeSet<_>>().len() == units.len());
        }
    }
    let mut required: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for (file, having) in files.values() {
        let all = file.blocks.iter().flat_map(|block| block.body.blocks_of("required_providers"));
        all.flat_map(|block| &block.body.attributes)
            .for_each(|entry| required.entry(requirement(entry)).or_default().extend(having));
    }
    let mut files: Vec<(Name, ConfigFile)> =
        files.into_iter().map(|((name, _), (file, _))| (name.clone(), file)).collect();
    for (_, file) in &mut files {
        file.blocks.retain(|block| !is_called || block.kind == "terraform");
        file.resources.retain(|_| !is_called);
        retain_requirements(file, |entry| {
            required.get(&requirement(entry)).is_some_and(|having| having.len() == units.len())
        });
    }
    reconcile(&entries, &mut files, &mut unknowns);
    entries.extend(files.into_iter().map(|(name, file)| Entry { name, file: Arc::new(file) }));
    Ok(folder.with_entries(entries))
}

/// The text is moved down to the lines that it has in Terragrunt's file, so that messages point there.
fn parse(generated: &Generated, unknowns: &mut usize) -> Result<ConfigFile, Fault> {
    let (at, format) = (&generated.at, FileName::parse(&generated.name).map_or(Format::Hcl, |name| name.format));
    let mut text = "\n".repeat(at.line() - usize::from(!at.source[at.span].starts_with("<<")));
    let mut end = 0;
    for token in syntax::tokens(&generated.text).filter(|token| generated.text[token.span.range()].contains(HOLE)) {
        text += &generated.text[end..token.span.start()];
        end = token.span.end();
        // No two unknown values may look equal.
        for (position, piece) in generated.text[token.span.range()].split(HOLE).enumerate() {
            *unknowns += 1;
            text += &match token.kind {
                _ if position == 0 => piece.to_owned(),
                TokenKind::Quoted | TokenKind::Heredoc => format!("${{terragrunt.value_{unknowns}}}{piece}"),
                _ => format!("terragrunt.value_{unknowns}{piece}"),
            };
        }
    }
    text += &generated.text[end..];
    let mut file = ConfigFile::parse(Source::new(at.source.path.with_extension("hcl"), text), format);
    file.generator = Some(GENERATOR);
    // An unknown value in a string reads like 0.11's style, which says nothing about the engine.
    file.era.legacy_style = false;
    // With an unknown source, an entry says nothing that can be relied on.
    retain_requirements(&mut file, |entry| {
        entry.value.member("source").is_none_or(|source| source.value.as_str().is_some())
    });
    if file.blocks.iter().any(|block| block.kind == "module") {
        return Err((at.clone(), "it generates a module call".into()));
    }
    let entry = Entry { name: generated.name.clone(), file: Arc::new(file) };
    let (mut is_sound, blocks) = (entry.file.error.is_none(), &entry.file.blocks);
    let has_plain_alias =
        |block: &Block| block.body.value("alias").is_none_or(|alias| alias.unwrapped().as_str().is_some());
    is_sound &= blocks.iter().filter(|block| block.kind == "provider").all(has_plain_alias);
    is_sound &=
        Module::new(Default::default(), vec![entry.clone()]).errors.iter().all(|(_, error)| error.contains("repeats"));
    let fault = || (at.clone(), format!("which providers it generates in {} cannot be worked out", generated.name));
    Arc::into_inner(entry.file).filter(|_| is_sound).ok_or_else(fault)
}

/// One of the folder's own files that units write over. It takes no edit, and nothing in it can be relied on.
fn overwritten(own: &ConfigFile, by_all: bool) -> Arc<ConfigFile> {
    let mut file = ConfigFile::parse(Arc::clone(&own.source), own.format);
    file.generator = Some(GENERATOR);
    file.blocks.retain(|_| !by_all);
    file.resources.retain(|_| !by_all);
    retain_requirements(&mut file, |_| false);
    Arc::new(file)
}

fn requirement(entry: &syntax::Attribute) -> (Name, Option<String>) {
    (entry.name.clone(), entry.value.member("source").and_then(|source| source.value.as_str()).map(str::to_lowercase))
}

/// The block stays, even if empty: a root can have only one.
fn retain_requirements(file: &mut ConfigFile, is_kept: impl Fn(&syntax::Attribute) -> bool) {
    let nested = file.blocks.iter_mut().flat_map(|block| &mut block.body.blocks);
    nested.filter(|block| block.kind == "required_providers").for_each(|block| block.body.attributes.retain(&is_kept));
}

/// Leaves one block for each provider configuration, and makes unknown what is written in more than one way.
fn reconcile(own: &[Entry], files: &mut [(Name, ConfigFile)], unknowns: &mut usize) {
    let key = |name: &str, block: &Block| {
        let alias = block.body.value("alias").and_then(|alias| alias.unwrapped().as_str()).map(Name::from);
        (FileName::parse(name).is_some_and(FileName::is_override), block.labels.clone(), alias)
    };
    let (mut providers, mut locals) = (BTreeMap::<_, BTreeSet<String>>::new(), BTreeMap::<_, BTreeSet<String>>::new());
    for (name, file) in files.iter() {
        let text = |span: Span| file.source[span].to_owned();
        for block in &file.blocks {
            match block.kind.as_str() {
                "provider" => _ = providers.entry(key(name, block)).or_default().insert(text(block.span)),
                "locals" => {
                    block.body.attributes.iter().for_each(|local| {
                        _ = locals.entry(local.name.clone()).or_default().insert(text(local.value.span))
                    })
                }
                _ => {}
            }
        }
    }
    let blocks = own.iter().flat_map(|entry| entry.file.blocks.iter().map(move |block| (&entry.name, block)));
    let mut seen: BTreeSet<_> =
        blocks.filter(|(_, block)| block.kind == "provider").map(|(name, block)| key(name, block)).collect();
    for (name, file) in files {
        file.blocks.retain(|block| block.kind != "provider" || seen.insert(key(name, block)));
        for block in &mut file.blocks {
            if block.kind == "provider" && providers.get(&key(name, block)).is_some_and(|ways| ways.len() > 1) {
                forget(&mut block.body, &|setting| setting != "alias", unknowns);
            } else if block.kind == "locals" {
                forget(&mut block.body, &|local| locals.get(local).is_some_and(|ways| ways.len() > 1), unknowns);
            }
        }
    }
}

fn forget(body: &mut Body, is_unknown: &dyn Fn(&str) -> bool, unknowns: &mut usize) {
    for attribute in body.attributes.iter_mut().filter(|attribute| is_unknown(&attribute.name)) {
        *unknowns += 1;
        let span = attribute.value.span;
        let step = Step { span, kind: StepKind::Attribute(format!("value_{unknowns}").into()) };
        let base = Expr { span, kind: ExprKind::Variable("terragrunt".into()) };
        attribute.value.kind = ExprKind::Traversal(Box::new(base), vec![step]);
    }
    body.blocks.iter_mut().for_each(|block| forget(&mut block.body, is_unknown, unknowns));
}
