//! Reads a migration file, in HCL or JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Action, Fault, MigrationFile, Parsed, Side, pending_moves};
use crate::addr::Relocation;
use crate::eval::concrete::{self, Budget, Environment, Found, NoValue, Outcome, Selector, Value};
use crate::source::{Location, Source, Span};
use crate::syntax::{self, Block, Body, Expr, ExprKind};

const STATE: &[&str] = &["actions", "dir", "workspace", "force", "skip_plan", "to_skip_plan"];
const MULTI_STATE: &[&str] =
    &["actions", "from_dir", "to_dir", "from_workspace", "to_workspace", "from_skip_plan", "to_skip_plan", "force"];

impl Parsed {
    /// `env` is what `env.NAME` reads.
    pub fn read(source: &Arc<Source>, env: &BTreeMap<String, String>) -> Result<Self, Fault> {
        let reader = Reader { source, env, budget: Budget::default() };
        let is_json = source.path.extension().is_some_and(|extension| extension == "json");
        let document = if is_json { syntax::parse_json(&source.text) } else { syntax::parse_hcl(&source.text) };
        let document = document.map_err(|error| reader.fault(error.span, error.message))?;
        reader.migration(reader.only_block(&document.body)?)
    }
}

/// The other tool's own settings, from its `.tfmigrate.hcl`.
#[derive(Default)]
pub struct Settings {
    /// Where it looks for the files that it is given.
    pub migration_dir: Option<String>,
    /// Its `history` block. With one, its bare `apply` runs every file that has not been run.
    pub history: Option<Location>,
}

impl Settings {
    pub const FILE: &str = ".tfmigrate.hcl";

    pub fn read(source: &Arc<Source>, env: &BTreeMap<String, String>) -> Result<Self, Fault> {
        let reader = Reader { source, env, budget: Budget::default() };
        let document = syntax::parse_hcl(&source.text).map_err(|error| reader.fault(error.span, error.message))?;
        let Some(block) = document.body.blocks_of("tfmigrate").next() else { return Ok(Self::default()) };
        let history = block.body.blocks_of("history").next().map(|history| source.at(history.header()));
        Ok(Self { migration_dir: reader.text(block, "migration_dir")?, history })
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    env: &'a BTreeMap<String, String>,
    budget: Budget,
}

impl Environment for Reader<'_> {
    fn find(&self, root: &str, path: &[Selector]) -> Outcome<Found> {
        match (root, path.first().and_then(Selector::name)) {
            ("env", Some(name)) => {
                Ok(Found { value: Value::string(self.env.get(name).ok_or(NoValue::Error)?), used: 1 })
            }
            _ => Err(NoValue::Error),
        }
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}

impl Reader<'_> {
    fn fault(&self, span: Span, message: impl Into<String>) -> Fault {
        Fault { at: self.source.at(span), message: message.into() }
    }

    fn only_block<'b>(&self, body: &'b Body) -> Result<&'b Block, Fault> {
        const ONE: &str = "a migration file has exactly one `migration \"TYPE\" \"NAME\"` block, and nothing else";
        if let Some(settings) = body.blocks_of("tfmigrate").next() {
            let message = "these are the settings of minamijoyo/tfmigrate, whose history mode is not supported: name \
                           the migration files themselves";
            return Err(self.fault(settings.header(), message));
        }
        if let Some(own) = body.blocks.iter().find(|it| matches!(it.kind.as_str(), "from" | "state_store_provider")) {
            let message = "this is a file of Terraform's own, which moves a state to another backend: run \
                           `terraform state migrate` in its folder";
            return Err(self.fault(own.header(), message));
        }
        if let Some(attribute) = body.attributes.first() {
            return Err(self.fault(attribute.name_span, ONE));
        }
        match &body.blocks[..] {
            [block] if block.kind == "migration" && block.labels.len() == 2 => Ok(block),
            [first, second, ..] if first.kind == "migration" => Err(self.fault(second.header(), ONE)),
            other => Err(self.fault(other.first().map(Block::header).unwrap_or_default(), ONE)),
        }
    }

    fn migration(&self, block: &Block) -> Result<Parsed, Fault> {
        let (from, to) = match block.label(0) {
            "state" => {
                self.allow_only(block, STATE)?;
                let mut side = self.side(block, "")?;
                side.skip_plan |= self.flag(block, "to_skip_plan")?;
                (side, None)
            }
            "multi_state" => {
                self.allow_only(block, MULTI_STATE)?;
                (self.side(block, "from_")?, Some(self.side(block, "to_")?))
            }
            other => {
                let message = format!("`{other}` is no type of migration: they are state and multi_state");
                return Err(self.fault(block.header(), message));
            }
        };
        let mut actions = Vec::new();
        let mut places = Vec::new();
        for (span, text) in self.lines(block)? {
            let action: Action = text.parse().map_err(|message: String| self.fault(span, message))?;
            if to.is_some() && !matches!(action, Action::Move(_) | Action::MoveMatching(_)) {
                return Err(self.fault(span, "a multi_state migration takes only mv and xmv"));
            }
            actions.push(action);
            places.push(self.source.at(span));
        }
        let name = block.label(1).to_owned();
        let force = self.flag(block, "force")?;
        let file = MigrationFile { name, from, to, actions, pending_moves: self.pending_moves()?, force };
        Ok(Parsed { file, header: self.source.at(block.header()), places })
    }

    fn pending_moves(&self) -> Result<Vec<Relocation>, Fault> {
        let mut moves = Vec::new();
        for token in syntax::tokens(&self.source.text).filter(|token| token.kind == syntax::TokenKind::Comment) {
            let Some(text) = self.source[token.span].strip_prefix(pending_moves::MARK) else { continue };
            match text.trim().parse().map_err(|message: String| self.fault(token.span, message))? {
                Action::Move(relocation) => moves.push(relocation),
                _ => return Err(self.fault(token.span, "only a `mv` can be pending")),
            }
        }
        Ok(moves)
    }

    fn allow_only(&self, block: &Block, known: &[&str]) -> Result<(), Fault> {
        if let Some(inner) = block.body.blocks.first() {
            return Err(self.fault(inner.header(), "a migration has no blocks inside it"));
        }
        for (position, attribute) in block.body.attributes.iter().enumerate() {
            let name = &attribute.name;
            if !known.contains(&name.as_str()) {
                let message = format!("a {} migration has no `{name}`: it takes {}", block.label(0), known.join(", "));
                return Err(self.fault(attribute.name_span, message));
            }
            if block.body.attributes[..position].iter().any(|earlier| earlier.name == *name) {
                return Err(self.fault(attribute.name_span, format!("`{name}` is set twice")));
            }
        }
        Ok(())
    }

    fn side(&self, block: &Block, prefix: &str) -> Result<Side, Fault> {
        let dir = match self.text(block, &format!("{prefix}dir"))? {
            Some(dir) => dir,
            None if prefix.is_empty() => ".".to_owned(),
            None => return Err(self.fault(block.header(), format!("this migration lacks `{prefix}dir`"))),
        };
        let name = format!("{prefix}workspace");
        let workspace = self.text(block, &name)?.unwrap_or_else(|| "default".to_owned());
        if workspace.contains(['/', '\\'])
            || workspace.contains(char::is_whitespace)
            || workspace.trim_matches('.').is_empty()
        {
            let span = block.body.value(&name).map_or(block.header(), |expr| expr.span);
            return Err(self.fault(span, format!("`{workspace}` is not the name of a workspace")));
        }
        Ok(Side { dir, workspace: workspace.into(), skip_plan: self.flag(block, &format!("{prefix}skip_plan"))? })
    }

    fn value(&self, expr: &Expr) -> Result<Value, Fault> {
        let value = concrete::evaluate(expr, self);
        if value.is_known() {
            return Ok(value);
        }
        let message = "this has no value: it can read only `env.NAME`, of a variable that is set. In an action, write \
                       `$${1}` for `${1}`";
        Err(self.fault(expr.span, message))
    }

    /// `None` if it is missing, null or empty.
    fn text(&self, block: &Block, name: &str) -> Result<Option<String>, Fault> {
        let Some(expr) = block.body.value(name) else { return Ok(None) };
        let value = self.value(expr)?;
        if value.is_null() {
            return Ok(None);
        }
        let text = value.text().map_err(|_| self.fault(expr.span, format!("`{name}` must be a string")))?;
        Ok((!text.is_empty()).then(|| text.into()))
    }

    fn flag(&self, block: &Block, name: &str) -> Result<bool, Fault> {
        let Some(expr) = block.body.value(name) else { return Ok(false) };
        self.value(expr)?.flag().map_err(|_| self.fault(expr.span, format!("`{name}` must be true or false")))
    }

    fn lines(&self, block: &Block) -> Result<Vec<(Span, String)>, Fault> {
        let list =
            block.body.value("actions").ok_or_else(|| self.fault(block.header(), "this migration lacks `actions`"))?;
        let mut values = Vec::new();
        if let ExprKind::Tuple(elements) = &list.kind {
            for element in elements {
                values.push((element.span, self.value(element)?));
            }
        } else {
            let value = self.value(list)?;
            values.extend(value.as_sequence().unwrap_or_default().iter().map(|element| (list.span, element.clone())));
        }
        if values.is_empty() {
            return Err(self.fault(list.span, "`actions` must be a list of at least one string"));
        }
        let mut lines = Vec::new();
        for (span, value) in values {
            lines.push((span, value.text().map_err(|_| self.fault(span, "an action must be a string"))?.into()));
        }
        Ok(lines)
    }
}
