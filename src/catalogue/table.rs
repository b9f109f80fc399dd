//! Reads a table: all that is known of one provider, in each of its major versions.
//!
//! A table starts with lines of text, which an empty line ends: its releases, and then the first type name and the
//! size of each chunk. The chunks follow. Each is a zstd frame of entries, sorted by type name, so that the versions of
//! one type compress against each other. An entry is a heading, and then a line of tab-separated columns for each field:
//!
//! ```text
//! = aws_ebs_volume resource 6 0      the type, its kind of block, the major version and the schema's version
//! size       "number"    oc  -       the name, the type, the flags, and the trials as JSON; `-` is all in place
//! timeouts   blocks single 0 0  o    the shape, the nesting, and the least and most items
//! create     "string"    o   -
//! }                                  ends a nested block. `@3` in its place repeats the fourth that has ended.
//! ```

use std::io::Read;
use std::sync::{Arc, OnceLock};

use super::schema::{Field, Flags, Nested, Nesting, Schema, Shape, ValueType};
use super::trials::Trials;

/// The type name and the kind of block of the entry for the provider's own configuration.
pub const PROVIDER: &str = "provider";
/// After a release in the first line: only its schemas were read.
pub const SCHEMAS_ONLY: &str = ":schemas";
pub const IN_PLACE: &str = "-";
const SEPARATOR: &str = "\n= ";

pub const NESTINGS: [(&str, Nesting); 5] = [
    ("single", Nesting::Single),
    ("group", Nesting::Group),
    ("list", Nesting::List),
    ("set", Nesting::Set),
    ("map", Nesting::Map),
];

pub struct Table<'a> {
    /// Each version as text, and whether it was probed. The oldest is first.
    pub releases: Vec<(&'a str, bool)>,
    chunks: Vec<Chunk<'a>>,
}

struct Chunk<'a> {
    first_name: &'a str,
    frame: &'a [u8],
    text: OnceLock<String>,
    /// Where each entry starts in `text`.
    starts: OnceLock<Vec<usize>>,
}

/// One type in one major version, not yet parsed.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a str,
    /// `resource`, `data`, `ephemeral` or `provider`.
    pub keyword: &'a str,
    pub major: u32,
    /// The `schema_version` that the provider writes into states.
    pub schema_version: u32,
    pub body: &'a str,
}

impl<'a> Table<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let end = bytes.windows(2).position(|pair| pair == b"\n\n")?;
        let mut lines = str::from_utf8(&bytes[..end]).ok()?.lines();
        let release = |word: &'a str| word.strip_suffix(SCHEMAS_ONLY).map_or((word, true), |version| (version, false));
        let releases = lines.next()?.split(' ').map(release).collect();
        let mut frames = &bytes[end + 2..];
        let mut chunks = Vec::new();
        for line in lines {
            let (first_name, size) = line.split_once(' ')?;
            let frame = frames.split_off(..size.parse().ok()?)?;
            chunks.push(Chunk { first_name, frame, text: OnceLock::new(), starts: OnceLock::new() });
        }
        Some(Self { releases, chunks })
    }

    /// A table of one release, whose entries are written out.
    pub fn written(version: &'a str, entries: &str) -> Self {
        let chunk =
            Chunk { first_name: "", frame: &[], text: OnceLock::from(entries.to_owned()), starts: OnceLock::new() };
        Self { releases: vec![(version, true)], chunks: vec![chunk] }
    }

    /// The entries of this type name. Only their chunk is decompressed.
    pub fn entries_of(&self, name: &str) -> Vec<Entry<'_>> {
        let after = self.chunks.partition_point(|chunk| chunk.first_name <= name);
        let Some(chunk) = self.chunks[..after].last() else { return Vec::new() };
        let candidates = chunk.entries().filter(|text| text.starts_with(name));
        candidates.filter_map(Entry::read).filter(|entry| entry.name == name).collect()
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.chunks.iter().flat_map(Chunk::entries).filter_map(Entry::read)
    }
}

impl Chunk<'_> {
    /// The text of each entry.
    fn entries(&self) -> impl Iterator<Item = &str> {
        let text = self.text.get_or_init(|| decompress(self.frame).unwrap_or_default());
        let starts = self.starts.get_or_init(|| {
            let separators = memchr::memmem::find_iter(text.as_bytes(), SEPARATOR);
            [0].into_iter().chain(separators.map(|offset| offset + SEPARATOR.len())).collect()
        });
        let ends = starts[1..].iter().map(|start| start - SEPARATOR.len()).chain([text.len()]);
        starts.iter().zip(ends).map(|(&start, end)| &text[start..end])
    }
}

fn decompress(frame: &[u8]) -> Option<String> {
    let mut text = String::new();
    ruzstd::decoding::StreamingDecoder::new(frame).ok()?.read_to_string(&mut text).ok()?;
    Some(text)
}

impl<'a> Entry<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let (heading, body) = text.split_once('\n').unwrap_or((text, ""));
        let mut words = heading.split(' ');
        Some(Self {
            name: words.next()?,
            keyword: words.next()?,
            major: words.next()?.parse().ok()?,
            schema_version: words.next()?.parse().ok()?,
            body,
        })
    }

    pub fn schema(&self) -> Option<Arc<Schema>> {
        read_schema(&mut self.body.lines(), &mut Vec::new())
    }
}

/// Reads up to the end of the block. `ended` holds the nested blocks that have been read so far.
fn read_schema(lines: &mut std::str::Lines<'_>, ended: &mut Vec<Arc<Schema>>) -> Option<Arc<Schema>> {
    let mut schema = Schema::default();
    while let Some(line) = lines.next().filter(|line| *line != "}") {
        if let Some(number) = line.strip_prefix('@') {
            return ended.get(number.parse::<usize>().ok()?).cloned();
        }
        let mut columns = line.split('\t');
        let name = columns.next()?;
        let shape = read_shape(columns.next()?, lines, ended)?;
        let flags = read_flags(columns.next()?);
        let trials = match columns.next() {
            None => Trials::default(),
            Some(IN_PLACE) => Trials::in_place(),
            Some(json) => serde_json::from_str(json).ok()?,
        };
        schema.fields.insert(name.to_owned(), Field { shape, flags, trials });
    }
    let schema = Arc::new(schema);
    ended.push(Arc::clone(&schema));
    Some(schema)
}

fn read_shape(column: &str, lines: &mut std::str::Lines<'_>, ended: &mut Vec<Arc<Schema>>) -> Option<Shape> {
    let [shape, nesting, min_items, max_items] = column.split(' ').collect::<Vec<_>>()[..] else {
        return ValueType::from_json(&serde_json::from_str(column).ok()?).map(Shape::Value);
    };
    let nested = Nested {
        nesting: NESTINGS.iter().find(|(word, _)| *word == nesting)?.1,
        min_items: min_items.parse().ok()?,
        max_items: max_items.parse().ok()?,
        schema: read_schema(lines, ended)?,
    };
    Some(if shape == "blocks" { Shape::Blocks(nested) } else { Shape::Attributes(nested) })
}

fn read_flags(letters: &str) -> Flags {
    Flags {
        required: letters.contains('r'),
        optional: letters.contains('o'),
        computed: letters.contains('c'),
        sensitive: letters.contains('s'),
        deprecated: letters.contains('d'),
        write_only: letters.contains('w'),
    }
}
