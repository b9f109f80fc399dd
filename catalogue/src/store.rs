//! Writes tables, in the format that `src/catalogue/table.rs` describes and reads.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::catalogue::table::{self, IN_PLACE, NESTINGS, SCHEMAS_ONLY, Table};
use crate::catalogue::{Flags, Schema, Shape, Trials};
use crate::releases::{self, Release};

/// A larger chunk compresses better, and takes longer to decompress when one of its types is asked for.
const CHUNK_SIZE: usize = 96 << 10;
const COMPRESSION_LEVEL: i32 = 19;

/// The types of one release, by name and kind of block.
pub type Types = BTreeMap<(String, String), Type>;

#[derive(Clone, PartialEq)]
pub struct Type {
    pub schema_version: u32,
    pub schema: Arc<Schema>,
}

/// One provider's table, in a form that can be changed.
pub struct Store {
    path: PathBuf,
    /// As the first line has them, by major version.
    releases: BTreeMap<u32, String>,
    /// The schema's version and the text, by name, kind of block and major version.
    entries: BTreeMap<(String, String, u32), (u32, String)>,
}

impl Store {
    pub fn open(folder: &Path, provider: &str) -> Result<Self> {
        let path = folder.join(format!("{provider}.table"));
        let mut store = Self { path, releases: BTreeMap::new(), entries: BTreeMap::new() };
        if !store.path.exists() {
            return Ok(store);
        }
        let bytes = std::fs::read(&store.path)?;
        let table = Table::read(&bytes).with_context(|| format!("{} is damaged", store.path.display()))?;
        for &(version, is_probed) in &table.releases {
            store.name_release(version, is_probed)?;
        }
        for entry in table.entries() {
            let key = (entry.name.to_owned(), entry.keyword.to_owned(), entry.major);
            store.entries.insert(key, (entry.schema_version, entry.body.to_owned()));
        }
        Ok(store)
    }

    fn name_release(&mut self, version: &str, is_probed: bool) -> Result<()> {
        let ending = if is_probed { "" } else { SCHEMAS_ONLY };
        self.releases.insert(releases::major(version)?, format!("{version}{ending}"));
        Ok(())
    }

    pub fn types(&self, major: u32) -> Result<Types> {
        let mut types = Types::new();
        for ((name, keyword, _), &(schema_version, ref body)) in self.entries.iter().filter(|(key, _)| key.2 == major) {
            let entry = table::Entry { name, keyword, major, schema_version, body };
            let schema = entry.schema().with_context(|| format!("the entry of {name} is damaged"))?;
            types.insert((name.clone(), keyword.clone()), Type { schema_version, schema });
        }
        Ok(types)
    }

    /// Puts these in the place of all that the table has of the release's major version.
    pub fn replace(&mut self, release: &Release, types: &Types) -> Result<()> {
        self.name_release(&release.version, release.is_probed)?;
        self.entries.retain(|key, _| key.2 != release.major);
        for ((name, keyword), known) in types {
            let key = (name.clone(), keyword.clone(), release.major);
            self.entries.insert(key, (known.schema_version, text_of(&known.schema)?));
        }
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        let mut chunks: Vec<(&str, String)> = Vec::new();
        let mut last_name = "";
        for ((name, keyword, major), (schema_version, body)) in &self.entries {
            if name != last_name && chunks.last().is_none_or(|(_, text)| text.len() > CHUNK_SIZE) {
                chunks.push((name, String::new()));
            }
            last_name = name;
            let (_, text) = chunks.last_mut().context("a type has no name")?;
            write!(text, "\n= {name} {keyword} {major} {schema_version}\n{body}")?;
        }
        let mut header = self.releases.values().cloned().collect::<Vec<_>>().join(" ") + "\n";
        let mut frames = Vec::new();
        for (first_name, text) in chunks {
            let frame = zstd::bulk::compress(text.as_bytes(), COMPRESSION_LEVEL)?;
            writeln!(header, "{first_name} {}", frame.len())?;
            frames.extend(frame);
        }
        std::fs::write(&self.path, [header.as_bytes(), b"\n", &frames].concat())?;
        write_index(self.path.parent().context("a table is in no folder")?)
    }
}

/// The list that `src/catalogue/` includes, so that a new provider needs no Rust.
fn write_index(folder: &Path) -> Result<()> {
    let mut lines = Vec::new();
    for file in std::fs::read_dir(folder)? {
        if let Some(name) = file?.file_name().to_string_lossy().strip_suffix(".table") {
            lines.push(format!("    (\"{name}\", include_bytes!(\"{name}.table\")),\n"));
        }
    }
    lines.sort();
    let index = format!("// Written by catalogue/, with the tables.\n&[\n{}]\n", lines.concat());
    Ok(std::fs::write(folder.join("index.rs"), index)?)
}

pub fn text_of(schema: &Schema) -> Result<String> {
    let mut writer = Writer::default();
    writer.fields(schema)?;
    Ok(writer.lines.join("\n"))
}

#[derive(Default)]
struct Writer<'a> {
    lines: Vec<String>,
    /// The nested blocks that have been written, each with its number.
    ended: HashMap<&'a Schema, usize>,
}

impl<'a> Writer<'a> {
    fn fields(&mut self, schema: &'a Schema) -> Result<()> {
        for (name, field) in &schema.fields {
            let mut line = format!("{name}\t{}\t{}", shape(&field.shape), letters(field.flags));
            if field.trials == Trials::in_place() {
                write!(line, "\t{IN_PLACE}")?;
            } else if field.trials != Trials::default() {
                write!(line, "\t{}", serde_json::to_string(&field.trials)?)?;
            }
            self.lines.push(line);
            if let Some(nested) = field.nested() {
                self.nested(&nested.schema)?;
            }
        }
        Ok(())
    }

    fn nested(&mut self, schema: &'a Schema) -> Result<()> {
        if let Some(number) = self.ended.get(schema) {
            self.lines.push(format!("@{number}"));
            return Ok(());
        }
        self.fields(schema)?;
        self.lines.push("}".into());
        self.ended.insert(schema, self.ended.len());
        Ok(())
    }
}

fn shape(shape: &Shape) -> String {
    let (word, nested) = match shape {
        Shape::Value(value_type) => return value_type.to_json().to_string(),
        Shape::Blocks(nested) => ("blocks", nested),
        Shape::Attributes(nested) => ("attributes", nested),
    };
    let nesting = NESTINGS.iter().find(|(_, nesting)| *nesting == nested.nesting).map_or("", |(word, _)| word);
    format!("{word} {nesting} {} {}", nested.min_items, nested.max_items)
}

fn letters(flags: Flags) -> String {
    let Flags { required, optional, computed, sensitive, deprecated, write_only } = flags;
    let all =
        [('r', required), ('o', optional), ('c', computed), ('s', sensitive), ('d', deprecated), ('w', write_only)];
    all.into_iter().filter(|(_, is_set)| *is_set).map(|(letter, _)| letter).collect()
}
