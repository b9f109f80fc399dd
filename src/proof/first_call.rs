//! A module that a step makes a root call for the first time, as `extract --source` does.
//!
//! The older version of a root is taken to load. That says nothing of this module, which no engine may have read yet. So
//! it must also pass the rules on syntax that no step writes, and hold nothing that tfmigrate does not understand.

use super::comparison::Comparison;
use super::finding::{Aspect, Verdict};
use super::releases::missing_feature;
use super::rules::{Rule, find_call, is_resource, keyword};
use crate::addr::{Flavor, Mode, Target};
use crate::catalogue::Schema;
use crate::config::{Format, Ignores, ModuleSource, functions};
use crate::diagnostic::Code;
use crate::model::{Node, Symbol, unknowns};
use crate::source::Span;
use crate::syntax::{self, Block, Expr};

pub(super) const RULES: &[Rule] = &[
    Rule { fault: "a name is no identifier", find: invalid_name },
    Rule { fault: "a variable's type is no type constraint", find: invalid_type },
    Rule { fault: "a const variable is sensitive or ephemeral", find: marked_constant },
    Rule { fault: "an output has no value, or has a postcondition", find: invalid_output },
    Rule { fault: "a check block has no assert, or has two data sources", find: invalid_check },
    Rule { fault: "a resource has two lifecycle blocks, or two connections", find: repeated_block },
    Rule { fault: "the lifecycle of a data source has a setting for resources", find: lifecycle_of_data },
    Rule { fault: "a provisioner has a when or an on_failure that does not exist", find: invalid_keyword },
    Rule { fault: "a call of a local module has a version", find: version_of_folder },
    Rule { fault: "an import block is not in the root", find: import_in_module },
    Rule { fault: "an override has nothing to override, or sets depends_on", find: invalid_override },
    Rule { fault: "a function does not exist", find: unknown_function },
    Rule { fault: "a function, an argument or a block needs another release", find: missing_feature },
    Rule { fault: "a resource has an argument that its provider does not know", find: unknown_argument },
    Rule { fault: "a resource lacks a required argument", find: missing_argument },
];

/// What the engine reads in a resource, and never hands to its provider.
const META: [&str; 8] = ["count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection", "_"];

impl<'p> Comparison<'p> {
    /// Whether `node`'s module was in the repository before the step, and not in this root.
    pub(super) fn is_first_call(&self, node: Node<'p>) -> bool {
        let old = self.before.project.folders.get(node.folder_id().0);
        let had_files = old.is_some_and(|old| old.module.dir == node.module().dir && !old.module.entries.is_empty());
        had_files && !node.is_root() && self.formerly(node).is_empty()
    }

    pub(super) fn first_call(&mut self, node: Node<'p>) {
        // The engine has loaded a module that it has downloaded.
        if !self.is_first_call(node) || node.is_downloaded() || !node.target().has_expressions() {
            return;
        }
        for file in node.module().files() {
            for block in &file.document().body.blocks {
                for rule in RULES {
                    if let Some(span) = (rule.find)(node, block) {
                        let summary = format!("{} would refuse the result: {}", node.target(), rule.fault);
                        self.differs(Aspect::Loading, node, Some(file.at(span)), summary);
                    }
                }
            }
        }
        self.suits_the_engine(node);
        let mut ignores = Ignores::default();
        for unknown in unknowns(node).into_iter().filter(|it| !ignores.accepts_at(&it.at, Code::NotUnderstood)) {
            let summary = format!("tfmigrate does not understand {}", unknown.what);
            self.report(Verdict::Unchecked, Aspect::Unknown, node, Some(unknown.at), summary);
        }
    }

    fn suits_the_engine(&mut self, node: Node<'p>) {
        let target = node.target();
        for written in node.module().excluding(target) {
            let summary = format!("{target} would refuse the result: the module requires another version");
            self.differs(Aspect::Loading, node, Some(written.location()), summary);
        }
        if let Some(entry) = node.module().entries.iter().find(|it| it.is_tofu() && target.flavor() != Flavor::OpenTofu)
        {
            let summary = format!("{target} would not read {}", entry.name);
            self.differs(Aspect::Loading, node, Some(entry.file.at(Span::default())), summary);
        }
    }
}

fn invalid_name(_: Node<'_>, block: &Block) -> Option<Span> {
    block.labels.iter().any(|label| !syntax::is_identifier(label)).then_some(block.name_span)
}

fn invalid_type(node: Node<'_>, block: &Block) -> Option<Span> {
    let own = block.body.value("type").filter(|_| block.kind == "variable")?;
    let variable = node.module().variable(block.label(0))?;
    let written = variable.0.value("type")?;
    let is_quoted = written.file.format == Format::Hcl && written.expr.as_str().is_some();
    let takes_quotes = node.target() < Target::terraform(0, 15);
    (!variable.kind().is_known() || (is_quoted && !takes_quotes)).then_some(own.span)
}

fn marked_constant(_: Node<'_>, block: &Block) -> Option<Span> {
    let is = |name: &str| block.body.value(name).and_then(Expr::as_flag) == Some(true);
    (block.kind == "variable" && is("const") && (is("sensitive") || is("ephemeral"))).then(|| block.header())
}

fn invalid_output(node: Node<'_>, block: &Block) -> Option<Span> {
    let has_postcondition = block.body.blocks_of("postcondition").next().is_some();
    let is_invalid = block.kind == "output" && (has_postcondition || node.module().output(block.label(0)).is_none());
    is_invalid.then(|| block.header())
}

fn invalid_check(_: Node<'_>, block: &Block) -> Option<Span> {
    let number = |kind| block.body.blocks_of(kind).count();
    (block.kind == "check" && (number("assert") == 0 || number("data") > 1)).then(|| block.header())
}

fn repeated_block(_: Node<'_>, block: &Block) -> Option<Span> {
    let second = ["lifecycle", "connection"].into_iter().find_map(|kind| block.body.blocks_of(kind).nth(1))?;
    is_resource(block).then(|| second.header())
}

fn lifecycle_of_data(_: Node<'_>, block: &Block) -> Option<Span> {
    let lifecycles = block.body.blocks_of("lifecycle").filter(|_| matches!(block.kind.as_str(), "data" | "ephemeral"));
    let mut settings = lifecycles.flat_map(|lifecycle| &lifecycle.body.attributes);
    settings.find(|setting| setting.name != "enabled").map(|setting| setting.name_span)
}

fn invalid_keyword(_: Node<'_>, block: &Block) -> Option<Span> {
    for provisioner in block.body.blocks_of("provisioner") {
        for (name, words) in [("when", ["create", "destroy"]), ("on_failure", ["continue", "fail"])] {
            if let Some(value) = provisioner.body.value(name)
                && keyword(value).is_none_or(|word| !words.contains(&word))
            {
                return Some(value.span);
            }
        }
    }
    None
}

fn version_of_folder(_: Node<'_>, block: &Block) -> Option<Span> {
    let version = block.body.value("version").filter(|_| block.kind == "module")?;
    matches!(ModuleSource::of(block.body.value("source")?.as_str()?), ModuleSource::Relative(_)).then_some(version.span)
}

fn import_in_module(node: Node<'_>, block: &Block) -> Option<Span> {
    let is_allowed = node.target().flavor() != Flavor::OpenTofu && node.target() > Target::terraform(1, 15);
    (block.kind == "import" && !node.is_root() && !is_allowed).then(|| block.header())
}

fn invalid_override(node: Node<'_>, block: &Block) -> Option<Span> {
    let symbol = Symbol::declared_by(block, "").filter(|symbol| !matches!(symbol, Symbol::Provider(_)))?;
    let merged = symbol.block_in(node.module())?;
    let mut overrides = merged.parts().iter().filter(|part| part.is_override);
    (merged.base().is_override || overrides.any(|part| part.body.value("depends_on").is_some())).then(|| block.header())
}

fn unknown_function(_: Node<'_>, block: &Block) -> Option<Span> {
    let is_unknown = |name: &str| !functions::is_built_in(name) && functions::provider_of(name).is_none();
    match block.kind.as_str() {
        // A type constraint is written like a call.
        "variable" | "output" if block.body.value("type").is_some() => {
            find_call(block, |name| is_unknown(name) && !matches!(name, "set" | "object" | "tuple" | "optional"))
        }
        _ => find_call(block, is_unknown),
    }
}

/// The schemas that the resource `block` can have. There are none unless the catalogue knows every version in question.
fn schemas(node: Node<'_>, block: &Block) -> Vec<&'static Schema> {
    let Some(Symbol::Resource(addr)) = Symbol::declared_by(block, "") else { return Vec::new() };
    let known = node.known_type(&addr);
    if known.provider().is_newer_than_tables() || addr.mode == Mode::Action {
        return Vec::new();
    }
    known.releases().map(|release| &**release.schema()).collect()
}

fn unknown_argument(node: Node<'_>, block: &Block) -> Option<Span> {
    let schemas = schemas(node, block);
    let is_unknown = |name: &str| !META.contains(&name) && schemas.iter().all(|it| it.field(&[name]).is_none());
    let argument = block.body.attributes.iter().find(|it| is_unknown(&it.name)).map(|it| it.name_span);
    let nested = block.body.blocks.iter().find(|it| is_unknown(it.yields())).map(Block::header);
    argument.or(nested).filter(|_| !schemas.is_empty())
}

fn missing_argument(node: Node<'_>, block: &Block) -> Option<Span> {
    let schemas = schemas(node, block);
    let merged = Symbol::declared_by(block, "")?.block_in(node.module())?;
    let is_set = |name: &str| merged.value(name).is_some() || merged.blocks().any(|(_, it)| it.yields() == name);
    let lacks_one = |schema: &&Schema| schema.fields.iter().any(|(name, it)| it.flags.required && !is_set(name));
    (!schemas.is_empty() && schemas.iter().all(lacks_one)).then(|| block.header())
}
