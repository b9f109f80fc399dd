//! `tfmigrate explain aws_db_instance`: what the catalogue knows of a resource type.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::style::{BOLD, PLACE};
use crate::addr::Mode;
use crate::catalogue::{Effect, Exception, Field, KnownProvider, KnownType, Schema, Stake, Trials, TypeInRelease};

/// How many of the nested arguments that have no answer are named, unless the type holds data. A few types have tens of thousands.
const MOST_OPEN: usize = 40;

pub struct ResourceType {
    provider: &'static str,
    mode: Mode,
    known: KnownType,
}

impl ResourceType {
    /// A resource type, or else a data source, which can also be named as `data.aws_region`.
    pub fn find(id: &str) -> Option<Self> {
        let name = id.strip_prefix("data.").unwrap_or(id);
        let provider = provider_of(name)?;
        let modes = if name == id { &[Mode::Managed, Mode::Data, Mode::Ephemeral][..] } else { &[Mode::Data] };
        let mut types = modes.iter().map(|&mode| (mode, provider.known_type(mode, name)));
        let (mode, known) = types.find(|(_, known)| known.newest().is_some())?;
        Some(Self { provider: provider.name()?, mode, known })
    }

    /// The type that a mistyped name may mean.
    pub fn nearest(id: &str) -> Option<&'static str> {
        let names = provider_of(id)?.type_names();
        names.into_iter().min_by_key(|name| strsim::levenshtein(id, name))
    }

    pub fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(newest) = self.known.newest() else { return Ok(()) };
        let what = match self.mode {
            Mode::Managed => "a resource type",
            Mode::Data => "a data source",
            Mode::Ephemeral | Mode::Action => "an ephemeral resource",
        };
        writeln!(out, "{BOLD}{}{BOLD:#} is {what} of {} {}.", newest.name(), self.provider, newest.release.version)?;
        let mut lists = Lists::default();
        lists.add(newest.name(), &[], newest.schema());
        if self.mode == Mode::Managed {
            match Stake::of(newest.name()) {
                (Stake::Data, noun) => writeln!(out, "It holds data: it is {noun}.")?,
                (Stake::Service, noun) => writeln!(out, "It is {noun}. It is not counted as holding data.")?,
                (Stake::Other, _) => writeln!(out, "It is not listed as holding data.")?,
            }
            self.render_replacement(newest, &lists, out)?;
        }
        render_list("Sensitive", &lists.sensitive, out)?;
        render_list("Deprecated", &lists.deprecated, out)
    }

    fn render_replacement(&self, newest: &TypeInRelease, lists: &Lists, out: &mut dyn Write) -> io::Result<()> {
        if !newest.release.is_probed {
            return writeln!(out, "\nOnly its schema is known, and not which arguments replace it.");
        }
        if lists.replacing.is_empty() {
            writeln!(out, "\nNo argument is known to replace it.")?;
        } else {
            writeln!(out, "\n{BOLD}Arguments that replace it{BOLD:#}")?;
        }
        render_table(&lists.replacing, out)?;
        let (top, nested): (Vec<_>, Vec<_>) = lists.open.iter().cloned().partition(|path| !path.contains('.'));
        let shown = if Stake::of(newest.name()).0 == Stake::Data { nested.len() } else { MOST_OPEN };
        let more = (nested.len() > shown).then(|| format!("and {} more", nested.len() - shown));
        let open: Vec<String> = top.into_iter().chain(nested.into_iter().take(shown)).chain(more).collect();
        render_list("Not known, so these may replace it too", &open, out)?;
        writeln!(
            out,
            "\nThe provider planned an update or no change for samples of its {} other arguments.",
            lists.in_place
        )?;
        for older in self.known.releases().rev().skip(1).filter(|older| older.release.is_probed) {
            let differences = differences(older, newest, lists);
            if !differences.is_empty() {
                writeln!(out, "\n{BOLD}In {} {}{BOLD:#}", self.provider, older.release.version)?;
                render_table(&differences, out)?;
            }
        }
        Ok(())
    }
}

fn provider_of(type_name: &str) -> Option<KnownProvider> {
    KnownProvider::all().find(|provider| provider.name() == type_name.split('_').next())
}

/// The arguments that both releases have, and that replace differently in the older one.
fn differences(older: &TypeInRelease, newest: &TypeInRelease, now: &Lists) -> BTreeMap<String, String> {
    let mut then = Lists::default();
    then.add(older.name(), &[], older.schema());
    let mut differences = BTreeMap::new();
    for path in then.replacing.keys().chain(now.replacing.keys()) {
        let names: Vec<&str> = path.split('.').collect();
        let is_answered = |known: &TypeInRelease| known.schema().field(&names).is_some_and(Field::is_answered);
        if is_answered(older) && is_answered(newest) && then.replacing.get(path) != now.replacing.get(path) {
            differences.insert(path.clone(), then.replacing.get(path).map_or("never", String::as_str).to_owned());
        }
    }
    differences
}

#[derive(Default)]
struct Lists {
    /// When each replaces the object, by its path.
    replacing: BTreeMap<String, String>,
    open: Vec<String>,
    in_place: usize,
    sensitive: Vec<String>,
    deprecated: Vec<String>,
}

impl Lists {
    fn add(&mut self, type_name: &str, above: &[&str], schema: &Schema) {
        for (name, field) in &schema.fields {
            let path = [above, &[name.as_str()]].concat();
            let shown = path.join(".");
            self.sensitive.extend(field.flags.sensitive.then(|| shown.clone()));
            self.deprecated.extend(field.flags.deprecated.then(|| shown.clone()));
            if !field.is_argument() || (above.is_empty() && field.is_the_sdks(name)) {
                continue;
            }
            let exception = Exception::of(type_name, &path);
            match when(field, exception) {
                Some(when) => _ = self.replacing.insert(shown, when),
                None if field.is_answered() || matches!(exception, Some(Exception::InPlace)) => self.in_place += 1,
                None => self.open.push(shown),
            }
            if let Some(nested) = field.nested() {
                self.add(type_name, &path, &nested.schema);
            }
        }
    }
}

/// When the argument replaces the object, if it ever does.
fn when(field: &Field, exception: Option<&Exception>) -> Option<String> {
    let trials = &field.trials;
    let words = match exception {
        Some(Exception::Sibling { name, values, effect }) => {
            let perhaps = if *effect == Effect::Replace { "" } else { "perhaps " };
            format!("{perhaps}when changed while {name} is {}", values.join(" or "))
        }
        Some(Exception::Perhaps(reason)) => format!("when changed, {reason}"),
        Some(Exception::Values(which, _)) => format!("when changed {which}"),
        _ if trials.can_replace() => occasions(field).join(", "),
        _ => return None,
    };
    Some(match (exception, &trials.default, &trials.inherits) {
        (Some(Exception::CloudDefault(default)), ..) => format!("{words} (default {default})"),
        (_, Some(default), _) => format!("{words} (default {default})"),
        (_, _, Some(setting)) => format!("{words} (default: the provider's {setting})"),
        _ => words,
    })
}

fn occasions(field: &Field) -> Vec<String> {
    let trials = &field.trials;
    let is_blocks = field.nested().is_some();
    let mut occasions = Vec::new();
    let mut add = |effect: Option<Effect>, words: &str| match effect {
        Some(Effect::Replace) => occasions.push(format!("when {words}")),
        Some(Effect::PerhapsReplace) => occasions.push(format!("perhaps when {words}")),
        _ => {}
    };
    if !trials.pairs.is_empty() {
        let (effect, words) = pairs(trials);
        add(Some(effect), &words);
    } else if trials.grow.is_some() && trials.shrink.is_some() && trials.grow != trials.shrink {
        add(trials.grow, "it grows");
        add(trials.shrink, "it shrinks");
    } else {
        add(trials.change, if is_blocks { "their number changes" } else { "changed" });
    }
    if trials.default.is_none() && trials.inherits.is_none() {
        let set = if field.flags.computed { "set to another value than it has" } else { "set" };
        let added = if field.is_filled_in() { "added with other values than the object has" } else { "added" };
        add(trials.set, if is_blocks { added } else { set });
        add(trials.unset, if is_blocks { "removed" } else { "unset" });
    }
    if occasions.is_empty() {
        occasions.push("perhaps when set or unset".into());
    }
    occasions
}

/// Names the pairs that replace, or those that do not, whichever are fewer.
fn pairs(trials: &Trials) -> (Effect, String) {
    let (kept, replaced): (Vec<_>, Vec<_>) = trials.pairs.iter().partition(|(_, _, effect)| effect.keeps_object());
    let list = |pairs: &[&(String, String, Effect)]| {
        pairs.iter().map(|(from, to, _)| format!("{from} to {to}")).collect::<Vec<_>>().join(", ")
    };
    if replaced.is_empty() || kept.is_empty() || replaced.iter().any(|(_, _, effect)| *effect != Effect::Replace) {
        (Effect::PerhapsReplace, "changed".into())
    } else if replaced.len() <= kept.len() {
        (Effect::Replace, format!("changed from {}", list(&replaced)))
    } else {
        (Effect::Replace, format!("changed, except from {}", list(&kept)))
    }
}

fn render_table(rows: &BTreeMap<String, String>, out: &mut dyn Write) -> io::Result<()> {
    /// A longer path pushes only its own line.
    const WIDEST: usize = 44;
    let width = rows.keys().map(String::len).filter(|width| *width <= WIDEST).max().unwrap_or_default();
    for (path, when) in rows {
        writeln!(out, "  {PLACE}{path:width$}{PLACE:#}  {when}")?;
    }
    Ok(())
}

fn render_list(heading: &str, paths: &[String], out: &mut dyn Write) -> io::Result<()> {
    if paths.is_empty() { Ok(()) } else { writeln!(out, "\n{BOLD}{heading}:{BOLD:#} {}", paths.join(", ")) }
}
