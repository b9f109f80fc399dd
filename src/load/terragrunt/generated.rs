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

pub(super) const GENERATOR: &str = "Terragrunt";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    OnlyDeployed,
    /// The folder takes only the units' requirements, since a provider block would be read as the module's own.
    AlsoCalled,
}

/// Each distinct file by its name and text, with the positions of the units that surely have it.
type Variants<'u> = BTreeMap<(&'u Name, &'u str), (ConfigFile, BTreeSet<usize>)>;

/// `folder` as its units run it.
pub(super) fn merge(folder: &Folder, units: &[&Unit], usage: Usage) -> Result<Folder, Fault> {
    let mut unknowns = 0;
    let variants = variants(folder, units, &mut unknowns)?;
    let mut entries = folder.module.entries.clone();
    if usage == Usage::OnlyDeployed {
        for entry in &mut entries {
            overwrite(entry, &variants, units.len());
        }
    }
    let shared = shared_requirements(&variants, units.len());
    let mut files = Vec::new();
    for ((name, _), (mut file, _)) in variants {
        if usage == Usage::AlsoCalled {
            file.blocks_mut().retain(|block| block.kind == "terraform");
            file.resources.clear();
        }
        retain_requirements(&mut file, |entry| shared.contains(&requirement(entry)));
        files.push((name.clone(), file));
    }
    reconcile(&entries, &mut files, &mut unknowns);
    entries.extend(files.into_iter().map(|(name, file)| Entry { name, file: Arc::new(file) }));
    Ok(folder.with_entries(entries))
}

fn variants<'u>(folder: &Folder, units: &[&'u Unit], unknowns: &mut usize) -> Result<Variants<'u>, Fault> {
    let is_users = |name: &Name| {
        folder.module.entries.iter().any(|own| own.name == *name && own.file.generator != Some(GENERATOR))
    };
    let mut variants = Variants::new();
    for (position, unit) in units.iter().copied().enumerate().filter(|(_, unit)| unit.faults.is_empty()) {
        for generated in unit.generated.iter().filter(|file| file.overwrites || !is_users(&file.name)) {
            let (_, having) = match variants.entry((&generated.name, generated.text.as_str())) {
                btree_map::Entry::Occupied(known) => known.into_mut(),
                btree_map::Entry::Vacant(slot) => slot.insert((parse(generated, unknowns)?, BTreeSet::new())),
            };
            if generated.is_sure {
                having.insert(position);
            }
        }
    }
    Ok(variants)
}

/// The entries of `required_providers` that every unit generates.
fn shared_requirements(variants: &Variants<'_>, units: usize) -> BTreeSet<(Name, Option<String>)> {
    let mut required: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for (file, having) in variants.values() {
        let blocks = file.blocks().iter().flat_map(|block| block.body.blocks_of("required_providers"));
        for entry in blocks.flat_map(|block| &block.body.attributes) {
            required.entry(requirement(entry)).or_default().extend(having);
        }
    }
    required.into_iter().filter(|(_, having)| having.len() == units).map(|(entry, _)| entry).collect()
}

/// The text is moved down to the lines that it has in Terragrunt's file, so that messages point there.
fn parse(generated: &Generated, unknowns: &mut usize) -> Result<ConfigFile, Fault> {
    let at = &generated.at;
    let format = FileName::parse(&generated.name).map_or(Format::Hcl, |name| name.format);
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
    if file.blocks().iter().any(|block| block.kind == "module") {
        return Err((at.clone(), "it generates a module call".into()));
    }
    let entry = Entry { name: generated.name.clone(), file: Arc::new(file) };
    let fault = || (at.clone(), format!("which providers it generates in {} cannot be worked out", generated.name));
    if !is_sound(&entry) {
        return Err(fault());
    }
    Arc::into_inner(entry.file).ok_or_else(fault)
}

/// A block may be there twice, since both sides of a choice that cannot be made are taken.
fn is_sound(entry: &Entry) -> bool {
    let has_plain_alias =
        |block: &Block| block.body.value("alias").is_none_or(|alias| alias.unwrapped().as_str().is_some());
    let errors = Module::new(Default::default(), vec![entry.clone()]).errors;
    entry.file.error.is_none()
        && entry.file.blocks().iter().filter(|block| block.kind == "provider").all(has_plain_alias)
        && errors.iter().all(|(_, error)| error.contains("repeats"))
}

/// If units write over one of the folder's own files, it takes no edit, and nothing in it can be relied on.
fn overwrite(own: &mut Entry, variants: &Variants<'_>, units: usize) {
    let over: Vec<_> = variants.iter().filter(|((name, _), _)| **name == own.name).map(|(_, (_, it))| it).collect();
    if over.is_empty() {
        return;
    }
    let mut file = ConfigFile::parse(Arc::clone(&own.file.source), own.file.format);
    file.generator = Some(GENERATOR);
    let having: BTreeSet<_> = over.into_iter().flatten().collect();
    if having.len() == units {
        file.blocks_mut().clear();
        file.resources.clear();
    }
    retain_requirements(&mut file, |_| false);
    own.file = Arc::new(file);
}

fn requirement(entry: &syntax::Attribute) -> (Name, Option<String>) {
    (entry.name.clone(), entry.value.member("source").and_then(|source| source.value.as_str()).map(str::to_lowercase))
}

/// The block stays, even if empty: a root can have only one.
fn retain_requirements(file: &mut ConfigFile, is_kept: impl Fn(&syntax::Attribute) -> bool) {
    let nested = file.blocks_mut().iter_mut().flat_map(|block| &mut block.body.blocks);
    for block in nested.filter(|block| block.kind == "required_providers") {
        block.body.attributes.retain(&is_kept);
    }
}

/// Leaves one block for each provider configuration, and makes unknown what is written in more than one way.
fn reconcile(own: &[Entry], files: &mut [(Name, ConfigFile)], unknowns: &mut usize) {
    let key = |name: &str, block: &Block| {
        let alias = block.body.value("alias").and_then(|alias| alias.unwrapped().as_str()).map(Name::from);
        (FileName::parse(name).is_some_and(FileName::is_override), block.labels.clone(), alias)
    };
    let mut providers: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    let mut locals: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for (name, file) in files.iter() {
        let text = |span: Span| file.source[span].to_owned();
        for block in file.blocks() {
            match block.kind.as_str() {
                "provider" => _ = providers.entry(key(name, block)).or_default().insert(text(block.span)),
                "locals" => {
                    for local in &block.body.attributes {
                        locals.entry(local.name.clone()).or_default().insert(text(local.value.span));
                    }
                }
                _ => {}
            }
        }
    }
    let blocks = own.iter().flat_map(|entry| entry.file.blocks().iter().map(move |block| (&entry.name, block)));
    let mut seen: BTreeSet<_> =
        blocks.filter(|(_, block)| block.kind == "provider").map(|(name, block)| key(name, block)).collect();
    for (name, file) in files {
        file.blocks_mut().retain(|block| block.kind != "provider" || seen.insert(key(name, block)));
        for block in file.blocks_mut() {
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
    for block in &mut body.blocks {
        forget(&mut block.body, is_unknown, unknowns);
    }
}
