//! What a file's syntax tells about the engines that it was written for.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::file::Format;
use crate::addr::Target;
use crate::source::Span;
use crate::syntax::{Block, Body, Document, Expr, ExprKind, Part, StepKind};

#[derive(Clone, Copy, Debug, Default)]
pub struct Era {
    /// The oldest engine that can read the file, if that is newer than 0.11.
    pub floor: Option<Target>,
    /// Syntax that only 0.11 accepts.
    pub legacy_syntax: Option<Span>,
    /// Written as 0.11 requires, such as `"${var.x}"`, although later engines read it too.
    pub legacy_style: bool,
    /// It has `map()`, `list()` or a quoted variable type, which are gone from 0.15 on.
    pub legacy_forms: bool,
}

impl Era {
    /// `may_call` is what [`may_call_legacy_function`] says of the text.
    pub(super) fn of(document: &Document, format: Format, may_call: bool) -> Self {
        let mut era = Self { legacy_syntax: document.legacy_syntax, ..Self::default() };
        era.floor = document.body.blocks.iter().filter_map(floor).max();
        if era.floor.is_none() && format == Format::Hcl && !era.is_legacy_body(&document.body) {
            era.floor = Some(Target::terraform(0, 12));
        }
        era.legacy_forms = document.body.blocks.iter().any(|block| match block.kind.as_str() {
            "variable" => format == Format::Hcl && block.body.value("type").is_some_and(|kind| kind.as_str().is_some()),
            _ => may_call && calls_legacy_function(block),
        });
        era
    }

    fn is_legacy_body(&mut self, body: &Body) -> bool {
        body.attributes.iter().all(|attribute| {
            let quotes_a_name = match attribute.name.as_str() {
                "provider" => attribute.value.as_str().is_some(),
                "providers" => attribute.value.children().last().is_some_and(|(value, _)| value.as_str().is_some()),
                "type" => {
                    matches!(attribute.value.as_str(), Some("string" | "list" | "map")) && body.value("name").is_none()
                }
                _ => false,
            };
            self.legacy_style |= quotes_a_name;
            self.is_legacy_value(&attribute.value)
        }) && body.blocks.iter().all(|block| block.kind != "dynamic" && self.is_legacy_body(&block.body))
    }

    /// 0.11 has only literals outside `"${...}"`.
    fn is_legacy_value(&mut self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => true,
            ExprKind::Template(parts) => {
                self.legacy_style |= matches!(parts[..], [Part::Interpolation(..)]);
                parts.iter().all(|part| match part {
                    Part::Text(_) => true,
                    Part::Interpolation(_, inner) => is_legacy_interpolation(inner),
                    _ => false,
                })
            }
            ExprKind::Tuple(items) => items.iter().all(|item| self.is_legacy_value(item)),
            ExprKind::Object(members) => members.iter().all(|member| self.is_legacy_value(&member.value)),
            _ => false,
        }
    }
}

/// Inside `"${...}"`, 0.11 has no collection written out, no `for`, no null and no `[*]`.
fn is_legacy_interpolation(inner: &Expr) -> bool {
    let mut is_legacy = true;
    inner.walk(&mut |expr| {
        is_legacy &= match &expr.kind {
            ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::For(_) | ExprKind::Null => false,
            ExprKind::Traversal(_, steps) => steps.iter().all(|step| step.kind != StepKind::FullSplat),
            _ => true,
        }
    });
    is_legacy
}

fn floor(block: &Block) -> Option<Target> {
    let (major, minor) = match block.kind.as_str() {
        "moved" => (1, 1),
        "import" | "check" => (1, 5),
        "removed" => (1, 7),
        "ephemeral" => (1, 10),
        "language" => (1, 12),
        "variable" if block.body.value("nullable").is_some() => (1, 1),
        "module" if ["count", "for_each", "depends_on"].iter().any(|name| block.body.value(name).is_some()) => (0, 13),
        "terraform" => {
            let entries = block.body.blocks_of("required_providers").flat_map(|block| &block.body.attributes);
            let has = |value: &Expr, name: &str| value.member(name).is_some();
            entries.map(|entry| if has(&entry.value, "configuration_aliases") { (0, 15) } else { (0, 12) }).max()?
        }
        _ => return None,
    };
    Some(Target::terraform(major, minor))
}

pub(super) fn may_call_legacy_function(text: &str) -> bool {
    static CALLS: LazyLock<[Finder<'_>; 2]> = LazyLock::new(|| ["map(", "list("].map(Finder::new));
    CALLS.iter().any(|call| {
        let mut found = call.find_iter(text.as_bytes());
        found.any(|start| !text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
    })
}

fn calls_legacy_function(block: &Block) -> bool {
    let mut found = false;
    block.arguments(&mut Vec::new(), &mut |name, value, _| {
        let is_type = block.kind == "output" && name == "type";
        value.walk(&mut |expr| {
            found |= !is_type && matches!(&expr.kind, ExprKind::Call(call) if call.name == "map" || call.name == "list")
        });
    });
    found
}
