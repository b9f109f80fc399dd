//! One configuration file. Resources, which are most of any file, are kept only in summary.

use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use memchr::memmem::Finder;

use super::era::{self, Era};
use super::functions;
use super::resource::Resource;
use super::vocabulary::{self, Unknown};
use crate::addr::Mode;
use crate::source::{Location, Source, Span};
use crate::syntax::{self, Block, Document, SyntaxError, TokenKind, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Hcl,
    Json,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension == "json") { Self::Json } else { Self::Hcl }
    }

    pub fn parse(self, text: &str) -> Result<Document, SyntaxError> {
        match self {
            Self::Hcl => syntax::parse_hcl(text),
            Self::Json => syntax::parse_json(text),
        }
    }
}

/// What an engine makes of a file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileName<'a> {
    pub stem: &'a str,
    pub format: Format,
    pub is_tofu: bool,
}

impl<'a> FileName<'a> {
    /// `None` for a file that engines do not read.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (rest, format) = name.strip_suffix(".json").map_or((name, Format::Hcl), |rest| (rest, Format::Json));
        let stem = rest.strip_suffix(".tf").or_else(|| rest.strip_suffix(".tofu"))?;
        (!name.starts_with('.')).then_some(Self { stem, format, is_tofu: rest.ends_with(".tofu") })
    }

    pub fn is_override(self) -> bool {
        self.stem == "override" || self.stem.ends_with("_override")
    }
}

#[derive(Debug)]
pub struct ConfigFile {
    pub source: Arc<Source>,
    pub format: Format,
    /// Set when the file could not be read. It then declares nothing.
    pub error: Option<SyntaxError>,
    pub resources: Vec<Resource>,
    /// The span of every top-level block, in order.
    pub outline: Vec<Span>,
    pub era: Era,
    /// What it holds that tfmigrate does not understand, if it is a configuration file.
    pub unknowns: Vec<Unknown>,
    /// The program that writes this file, if one does.
    pub generator: Option<&'static str>,
    /// Whether an ephemeral value could start here.
    pub may_be_ephemeral: bool,
    /// Whether it could call a function that reads files.
    pub may_read_files: bool,
    without_resources: Document,
    document: OnceLock<Document>,
}

impl ConfigFile {
    pub fn parse(source: Arc<Source>, format: Format) -> Self {
        if let Err(error) = syntax::check_size(&source.text) {
            return Self::broken(Source::new(&source.path, ""), format, error);
        }
        let may_call_legacy_function = era::may_call_legacy_function(&source.text);
        let parsed = match format {
            Format::Hcl if !may_call_legacy_function => syntax::parse_hcl_with(&source.text, Values::OutsideResources),
            _ => format.parse(&source.text),
        };
        let mut document = match parsed {
            Ok(document) => document,
            Err(error) => return Self::broken(source, format, error),
        };
        // Terraform 0.11 reads a file as JSON if it starts with a brace, whatever its name.
        let is_json = source.text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
        let format = if is_json { Format::Json } else { format };
        let era = Era::of(&document, format, may_call_legacy_function);
        let unknowns = vocabulary::unknowns(&source, &document.body);
        let outline = document.body.blocks.iter().map(|block| block.span).collect();
        let is_resource = |block: &Block| Mode::of_keyword(&block.kind).is_some();
        let mut resources = Vec::with_capacity(document.body.blocks.iter().filter(|it| is_resource(it)).count());
        for block in &document.body.blocks {
            let nested = if block.kind == "check" { block.body.blocks_of("data").collect() } else { Vec::new() };
            for candidate in nested.into_iter().chain([block]) {
                match Resource::read(candidate) {
                    Ok(resource) => resources.extend(resource),
                    Err(error) => return Self::broken(source, format, error),
                }
            }
        }
        document.body.blocks.retain(|block| !is_resource(block));
        document.body.blocks.shrink_to_fit();
        Self {
            generator: generator(&source.text, format),
            may_be_ephemeral: may_be_ephemeral(&source.text),
            may_read_files: functions::may_read_files(&source.text),
            source,
            format,
            error: None,
            without_resources: document,
            resources,
            outline,
            era,
            unknowns,
            document: OnceLock::new(),
        }
    }

    pub fn broken(source: Arc<Source>, format: Format, error: SyntaxError) -> Self {
        Self {
            may_be_ephemeral: may_be_ephemeral(&source.text),
            may_read_files: false,
            source,
            format,
            error: Some(error),
            without_resources: Document::default(),
            resources: Vec::new(),
            outline: Vec::new(),
            era: Era::default(),
            unknowns: Vec::new(),
            generator: None,
            document: OnceLock::new(),
        }
    }

    /// Every top-level block but resources and data sources.
    pub fn blocks(&self) -> &[Block] {
        &self.without_resources.body.blocks
    }

    /// For a file that is not on disk, whose blocks another may take the place of.
    pub fn blocks_mut(&mut self) -> &mut Vec<Block> {
        &mut self.without_resources.body.blocks
    }

    /// The whole tree, for the jobs that look inside resources. It is parsed on first use, and is empty for a broken file.
    pub fn document(&self) -> &Document {
        if self.blocks().len() == self.outline.len() && self.is_on_disk() {
            return &self.without_resources;
        }
        self.document.get_or_init(|| self.format.parse(&self.source.text).unwrap_or_default())
    }

    /// The block that one of `resources` sums up. It can be inside a `check`.
    pub fn block_of(&self, resource: &Resource) -> &Block {
        let position = self.outline.partition_point(|block| block.end() < resource.span.end());
        let block = &self.document().body.blocks[position];
        block.body.blocks.iter().find(|nested| nested.span == resource.span).unwrap_or(block)
    }

    /// False for text that a generator will write, which was read from the generator's own configuration.
    pub fn is_on_disk(&self) -> bool {
        self.generator.is_none() || self.source.path.extension().is_none_or(|extension| extension != "hcl")
    }

    /// The word with which a generator marks the file, or else the file's start.
    pub fn signature(&self) -> Location {
        let start = self.source.text.to_ascii_lowercase().find("generated");
        self.at(start.map_or_else(Span::default, |start| Span::new(start, start + "generated".len())))
    }

    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(self.source.text.as_bytes(), text.as_bytes()).is_some()
    }

    /// A block or an argument with the comments above it and after it. JSON has none.
    pub fn with_comments(&self, item: Span) -> Span {
        if self.format == Format::Hcl { syntax::with_comments(&self.source, item) } else { item }
    }

    pub fn at(&self, span: Span) -> Location {
        self.source.at(span)
    }
}

fn may_be_ephemeral(text: &str) -> bool {
    static WORDS: LazyLock<[Finder<'_>; 2]> = LazyLock::new(|| ["ephemeral", "applying"].map(Finder::new));
    WORDS.iter().any(|word| word.find(text.as_bytes()).is_some())
}

/// Generators sign their files in the opening comment, or in JSON's comment key.
fn generator(text: &str, format: Format) -> Option<&'static str> {
    if format == Format::Json {
        let signed = text.contains("\"//\"") && (text.contains("\"stackName\"") || text.contains("\"cdktf\""));
        return signed.then_some("CDKTF");
    }
    let opening =
        syntax::tokens(text).take_while(|token| matches!(token.kind, TokenKind::Comment | TokenKind::Newline));
    let header = text[..opening.last()?.span.end()].to_lowercase();
    if header.contains("generated by terragrunt") {
        Some("Terragrunt")
    } else if header.contains("terramate: generated") {
        Some("Terramate")
    } else {
        let is_signed = header.lines().any(says_it_is_generated) && header.contains("do not edit");
        (is_signed && !header.contains("tfmigrate:ignore generated-file")).then_some("a generator")
    }
}

/// "Code generated by x" is about the file, and "the logs generated by x" is not.
fn says_it_is_generated(line: &str) -> bool {
    const FILE_WORDS: &[&str] = &["auto", "automatically", "code", "file", "machine"];
    line.split(['.', '!', ':', ';', ',', '(']).any(|phrase| {
        let Some((before, _)) = phrase.split_once("generated") else { return false };
        let words: Vec<&str> = before.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        matches!(words[..], [] | ["do", "not", "edit"] | ["this" | "it", "is" | "was"] | ["this", "is", "a"])
            || words.iter().any(|word| FILE_WORDS.contains(word))
    })
}
