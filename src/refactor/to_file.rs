//! `mv --to-file`: moves blocks of any kind to another file of their folder, byte for byte and with their comments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::operation::Operation;
use super::{lookup, mv};
use crate::addr::Name;
use crate::config::{ConfigFile, FileName, Format};
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::{Node, Symbol};
use crate::rewrite::draft::hcl::Style;
use crate::rewrite::draft::{StepId, heading};
use crate::rewrite::{Draft, Job, Migration, Stop};
use crate::source::Span;
use crate::syntax::{self, Block};

/// Blocks that have no address. Each of these words stands for all blocks of its kind.
const KINDS: [&str; 6] = ["terraform", "locals", "moved", "import", "removed", "check"];

#[derive(Clone, Debug)]
pub struct Request {
    /// As they were typed, since they can hold a `*`.
    pub blocks: Vec<String>,
    /// A name, with no folder.
    pub file: String,
}

/// What leaves one file.
struct Leaving<'p> {
    file: &'p Arc<ConfigFile>,
    blocks: BTreeSet<Span>,
    /// Those of a `locals` block that keeps others.
    locals: BTreeSet<&'p Name>,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::MvToFile
    }

    fn addresses(&self) -> &[String] {
        if self.blocks.iter().any(|text| kind_named(text).is_some() || FileName::parse(text).is_some()) {
            &[]
        } else {
            &self.blocks
        }
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let project = job.project();
        let node = lookup::start(&project, job.folder)?;
        let path = node.module().dir.join(&self.file);
        let name = FileName::parse(&self.file).filter(|name| name.format == Format::Hcl && !name.is_override());
        let Some(name) = name.filter(|_| !self.file.contains(['/', '\\'])) else {
            return Err(Stop::Usage(format!(
                "--to-file takes the name of an ordinary .tf or .tofu file in the same folder, and {} is none",
                self.file
            )));
        };
        let mut leaving = chosen(node, &self.blocks)?;
        leaving.retain(|it| it.file.source.path != path);
        let Some(first) = leaving.first() else { return Ok(()) };

        let moved = leaving.iter().map(|it| it.blocks.len() + it.locals.len()).sum();
        let at = first.blocks.first().map(|block| first.file.at(Span::at(block.start())));
        job.begin(format!("Move {} to {}", count(moved, "block"), project.paths.show(&path)), Vec::new(), at);
        job.edit(|draft, step| {
            let node = lookup::start(draft.project, node.folder_id())?;
            let destination = node.module().entries.iter().find(|entry| entry.name == self.file).map(|it| &it.file);
            let newline = Style::of(&destination.unwrap_or(first.file).source).newline;
            let mut blockers = Vec::from_iter(unfit_destination(draft, node, &self.file, destination));
            blockers.extend(leaving.iter().filter_map(|it| unfit_source(draft, node, it, name, newline)));
            Stop::if_any(blockers)?;

            let texts: Vec<String> = leaving.iter().flat_map(|it| it.take(draft, step)).collect();
            let text = texts.join("\n\n").replace("\r\n", "\n").replace('\n', newline);
            draft.append_verbatim(step, &path, destination, &text, newline);
            Ok(())
        })
    }
}

/// `moved`, or `check.NAME` as `check` and its name.
fn kind_named(text: &str) -> Option<(&str, Option<&str>)> {
    match text.split_once('.') {
        Some(("check", name)) => Some(("check", Some(name))),
        _ => KINDS.contains(&text).then_some((text, None)),
    }
}

fn chosen<'p>(node: Node<'p>, patterns: &[String]) -> Result<Vec<Leaving<'p>>, Stop> {
    let module = node.module();
    let mut blocks: Vec<(&Arc<ConfigFile>, &Block, Option<&Name>)> = Vec::new();
    for pattern in patterns {
        if let Some(entry) = module.entries.iter().find(|entry| entry.name == **pattern && !entry.is_override()) {
            blocks.extend(entry.file.document().body.blocks.iter().map(|block| (&entry.file, block, None)));
            continue;
        }
        if let Some((kind, label)) = kind_named(pattern) {
            let known = blocks.len();
            for entry in module.entries.iter().filter(|entry| !entry.is_override()) {
                let found = entry
                    .file
                    .blocks()
                    .iter()
                    .filter(|it| it.kind == kind && label.is_none_or(|label| it.label(0) == label));
                blocks.extend(found.map(|block| (&entry.file, block, None)));
            }
            if blocks.len() == known {
                return Err(lookup::missing(node, pattern));
            }
            continue;
        }
        for locator in mv::matching(node, pattern)? {
            let declared = match &locator.symbol {
                Symbol::Local(name) => module.locals_block(name),
                symbol => symbol.block_in(module).map(|merged| merged.base()),
            };
            let declared = declared.filter(|it| it.file.outline.binary_search(&it.span).is_ok());
            let Some(declared) = declared.filter(|_| locator.module.0.is_empty() && locator.key.is_none()) else {
                return Err(Stop::Usage(format!("{locator} is not a whole block of this folder")));
            };
            let local = declared.body.attribute(locator.symbol.name()).filter(|_| declared.kind == "locals");
            blocks.push((&declared.file, declared, local.map(|local| &local.name)));
        }
    }
    let mut by_file: BTreeMap<&Path, Leaving<'p>> = BTreeMap::new();
    for (file, block, local) in blocks {
        let new = || Leaving { file, blocks: BTreeSet::new(), locals: BTreeSet::new() };
        let leaving = by_file.entry(&file.source.path).or_insert_with(new);
        leaving.locals.extend(local);
        let is_whole = local.is_none() || block.body.attributes.iter().all(|it| leaving.locals.contains(&it.name));
        if is_whole || leaving.blocks.contains(&block.span) {
            leaving.blocks.insert(block.span);
            leaving.locals.retain(|name| block.kind != "locals" || block.body.attribute(name).is_none());
        }
    }
    Ok(by_file.into_values().collect())
}

impl Leaving<'_> {
    /// Removes the blocks, and gives their text.
    fn take(&self, draft: &mut Draft<'_>, step: StepId) -> Vec<String> {
        let (file, source) = (self.file, &self.file.source);
        let mut texts = Vec::new();
        let mut lines = Vec::new();
        for block in file.blocks().iter().filter(|block| block.kind == "locals") {
            let own = block.body.attributes.iter().filter(|local| self.locals.contains(&local.name));
            lines.extend(own.map(|local| &source[syntax::with_comments(source, local.span())]));
            draft.remove_arguments(step, file, block, &self.locals);
        }
        if !lines.is_empty() {
            texts.push(Style::of(source).blocks(&format!("locals {{\n{}\n}}", lines.join("\n"))));
        }
        if self.blocks.len() == file.outline.len() {
            // The file goes, with the comments that belong to no block.
            draft.edit(step, file, [crate::edit::Edit::delete(Span::new(0, source.text.len()))]);
            return vec![source.text.trim_start_matches('\u{feff}').trim().to_owned()];
        }
        let sections = heading::emptied(file, |block| self.blocks.contains(&block));
        for &block in &self.blocks {
            let heading = sections.iter().find(|section| section.blocks[0] == block).map_or("", |it| it.text(file));
            texts.push(format!("{heading}{}", &source[syntax::with_comments(source, block)]));
            draft.remove_block(step, file, block);
        }
        draft.remove_emptied_headings(file);
        texts
    }
}

fn blocker(summary: String, why: &str) -> Diagnostic {
    Diagnostic::new(Code::CannotMove, summary).why(why).next("Choose another file, or move the block by hand.")
}

fn unfit_destination(
    draft: &Draft<'_>,
    node: Node<'_>,
    name: &str,
    file: Option<&Arc<ConfigFile>>,
) -> Option<Diagnostic> {
    let path = node.module().dir.join(name);
    let stem = FileName::parse(name)?.stem;
    let has_twin =
        ["tf", "tofu"].iter().map(|it| format!("{stem}.{it}")).any(|it| it != name && node.folder().has(&it));
    let is_fit = match file {
        Some(file) => draft.takes_blocks(node.folder_id(), file),
        None => !node.folder().has(name) && !(node.project.is_ignored)(&path),
    };
    let why = "It is generated, linked into other folders or ignored by git, or only one engine reads it.";
    (has_twin || !is_fit).then(|| blocker(format!("{name} cannot take blocks"), why).in_file(path))
}

fn unfit_source(
    draft: &Draft<'_>,
    node: Node<'_>,
    leaving: &Leaving<'_>,
    to: FileName<'_>,
    newline: &str,
) -> Option<Diagnostic> {
    let file = leaving.file;
    let name = file.source.path.file_name()?.to_string_lossy();
    let from = FileName::parse(&name);
    let is_stem = |other: &str| FileName::parse(other).zip(from).is_some_and(|(other, own)| other.stem == own.stem);
    let has_heredoc = leaving.blocks.iter().any(|block| file.source[*block].contains("<<"))
        || (!leaving.locals.is_empty() && file.mentions("<<"));
    let why = if file.format == Format::Json {
        "Only the provider knows which of a JSON block's members are nested blocks."
    } else if !draft.is_own(node.folder_id(), file) {
        "It is an override, or is generated, linked into other folders or ignored by git."
    } else if from.is_some_and(|from| from.is_tofu != to.is_tofu)
        || node.folder().hidden.iter().any(|it| is_stem(&it.name))
    {
        "Terraform and OpenTofu would no longer each read the blocks that they do now."
    } else if has_heredoc && Style::of(&file.source).newline != newline {
        "The two files have different line ends, which are part of a heredoc's value."
    } else {
        return None;
    };
    Some(blocker(format!("blocks cannot leave {name}"), why).in_file(&file.source.path))
}
