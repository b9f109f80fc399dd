//! Converts blocks that each keep their own name. Each pass parses its files afresh, so blocks share the passes
//! wherever their edits cannot meet.

use std::collections::{BTreeMap, BTreeSet};

use super::cases::Cases;
use super::readers::{self, Indexed};
use super::{Subject, counted, single};
use crate::addr::Name;
use crate::diagnostic::count;
use crate::model::{FolderId, Project, Referent, Symbol, Use, references};
use crate::rewrite::{Job, Stop};
use crate::syntax::{self, Expr};

enum Conversion<'a> {
    Counted(Box<Indexed>),
    /// With its one key.
    Single(&'a str),
}

struct Batch<'a> {
    folder: FolderId,
    waiting: Vec<(&'a Symbol, Conversion<'a>)>,
}

/// A block that has no `count` takes the first of `keys`.
pub fn convert(job: &mut Job<'_>, folder: FolderId, blocks: &[&Symbol], keys: &[Name]) -> Result<(), Stop> {
    let original = job.project();
    let chosen: BTreeSet<&Symbol> = blocks.iter().copied().collect();
    let mut nested = nested_reads(&original, folder, &chosen);
    let mut cases = Cases::default();
    let mut batch = Batch { folder, waiting: Vec::new() };
    for &symbol in blocks {
        let read_in_count = counted::measured(&original.folder(folder).module, symbol);
        let is_alone = nested.contains(symbol) || read_in_count.into_iter().any(|it| !read_in(it, &chosen).is_empty());
        if is_alone {
            batch.write(job)?;
        }
        let project = job.project();
        let subject = Subject::find(&project, folder, symbol)?;
        let conversion = match subject.block.value("count") {
            Some(count) => Conversion::Counted(counted::plan(job, subject, &original, count, keys, &mut cases)?.into()),
            None => {
                let key = keys.first().map_or("", Name::as_str);
                job.moves.push((folder, subject.relocation(None, symbol, key)));
                Conversion::Single(key)
            }
        };
        batch.waiting.push((symbol, conversion));
        if is_alone {
            batch.write(job)?;
            nested = nested_reads(&job.project(), folder, &chosen);
        }
    }
    batch.write(job)?;
    cases.claim(job)
}

impl Batch<'_> {
    /// Makes one step of the blocks that wait.
    fn write(&mut self, job: &mut Job<'_>) -> Result<(), Stop> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        self.begin(job)?;
        self.edit_blocks(job)?;
        self.redirect_readers(job)?;
        self.add_single_keys(job)?;
        self.waiting.clear();
        Ok(())
    }

    fn begin(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let project = job.project();
        let block = Subject::find(&project, self.folder, self.waiting[0].0)?.block;
        let location = block.value("count").map_or_else(|| block.location(), |count| count.location());
        let mut lines = Vec::new();
        for (symbol, conversion) in &self.waiting {
            lines.push(match conversion {
                Conversion::Counted(_) => format!("Give {symbol} a for_each in place of its count"),
                Conversion::Single(key) => format!("Give {symbol} a for_each, with the key {}", syntax::quote(key)),
            });
        }
        match lines.len() {
            1 => job.begin(lines.remove(0), Vec::new(), Some(location)),
            many => job.begin(format!("Give {} a for_each", count(many, "block")), lines, Some(location)),
        }
        Ok(())
    }

    fn edit_blocks(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        job.edit(|draft, step| {
            for (symbol, conversion) in &self.waiting {
                for part in Subject::find(draft.project, self.folder, symbol)?.block.parts() {
                    let edits = match conversion {
                        Conversion::Counted(indexed) => counted::own_edits(part, &indexed.repeat),
                        Conversion::Single(key) => single::own_edits(part, key),
                    };
                    draft.edit(step, &part.file, edits);
                }
            }
            Ok(())
        })
    }

    fn redirect_readers(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let by_symbol: BTreeMap<&Symbol, &Conversion<'_>> = self.waiting.iter().map(|it| (it.0, &it.1)).collect();
        job.edit(|draft, step| {
            for found in references::with_tests(draft.project, self.folder) {
                match by_symbol.get(&found.symbol) {
                    Some(Conversion::Counted(indexed)) => indexed.redirect(draft, step, &found),
                    Some(Conversion::Single(key)) => readers::redirect_to_key(draft, step, &found, &found.symbol, key),
                    None => {}
                }
            }
            Ok(())
        })
    }

    fn add_single_keys(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        job.edit(|draft, step| {
            for (symbol, conversion) in &self.waiting {
                if let Conversion::Single(key) = conversion {
                    let block = Subject::find(draft.project, self.folder, symbol)?.block.base();
                    draft.add_for_each(step, block, &format!("toset([{}])", syntax::quote(key)));
                }
            }
            Ok(())
        })
    }
}

/// The blocks among `chosen` of which one picks an instance of another, as in `a.b[length(c.d)]`.
fn nested_reads(project: &Project, folder: FolderId, chosen: &BTreeSet<&Symbol>) -> BTreeSet<Symbol> {
    let mut nested = BTreeSet::new();
    let is_chosen = |found: &Use<'_>| chosen.contains(&found.symbol);
    for found in references::with_tests(project, folder).into_iter().filter(is_chosen) {
        let mut read = read_in(readers::call_around(&found, "element").unwrap_or(found.expr), chosen);
        if read.len() > 1 {
            nested.append(&mut read);
        }
    }
    nested
}

/// Those of `chosen` that `expr` reads.
fn read_in(expr: &Expr, chosen: &BTreeSet<&Symbol>) -> BTreeSet<Symbol> {
    let mut found = BTreeSet::new();
    for reference in expr.references() {
        if let Some((Referent::Symbol(symbol), _)) = Referent::of(reference.root, reference.steps)
            && chosen.contains(&symbol)
        {
            found.insert(symbol);
        }
    }
    found
}
