//! What the engines refuse to load in one block, whatever its values are. The list follows their checks of a
//! configuration rule by rule, less those on syntax that no step writes, which are in `first_call.rs`. `tests/rules.rs`
//! has the engines confirm each.

use crate::addr::{Flavor, Mode, Target};
use crate::config::{Call, Module, Type, functions, history};
use crate::eval::concrete::{self, NoValue};
use crate::model::{Node, Referent, Symbol};
use crate::source::Span;
use crate::syntax::{self, Block, Expr, ExprKind, Reference, Step, StepKind};

/// How many locals and variables a reference is followed through.
const MAX_DEPTH: usize = 64;

pub(super) struct Rule {
    /// What is wrong, as it follows "Terraform would refuse the result:".
    pub fault: &'static str,
    /// Where a top-level block of this module breaks the rule.
    pub find: fn(Node<'_>, &Block) -> Option<Span>,
}

pub(super) const RULES: &[Rule] = &[
    Rule { fault: "a condition refers to nothing", find: constant_condition },
    Rule { fault: "a validation does not refer to its own variable", find: foreign_validation },
    Rule { fault: "a block has more than one of count, for_each and enabled", find: two_switches },
    Rule { fault: "count, each or self is read where it has no value", find: stray_instance },
    Rule { fault: "a data source in a check block has count or for_each", find: repeated_in_check },
    Rule { fault: "a data source of a check block is read outside it", find: read_outside_check },
    Rule { fault: "an import into a module names a provider", find: import_with_provider },
    Rule { fault: "a variable has a name that a call keeps for itself", find: reserved_variable },
    Rule { fault: "a default is not a literal", find: computed_default },
    Rule { fault: "a variable with nullable = false has the default null", find: null_default },
    Rule { fault: "a setting that must be a literal is computed", find: computed_setting },
    Rule { fault: "a module's source reads what is not known at init", find: late_source },
    Rule { fault: "an entry of depends_on is not a plain reference", find: computed_dependency },
    Rule { fault: "an index in replace_triggered_by is computed", find: computed_trigger },
    Rule { fault: "a provisioner that runs at destroy reads more than its own resource and key", find: destroy_reads },
    Rule { fault: "templatestring is not given a reference", find: literal_template },
    Rule { fault: "a default does not fit its variable's type", find: unfit_default },
    Rule { fault: "a provider's function is called, and required_providers lacks it", find: unrequired_function },
    Rule { fault: "an action_trigger names what is no action of its module", find: foreign_action },
    Rule { fault: "an action is read outside an action_trigger", find: action_as_value },
    Rule { fault: "two import blocks have one target", find: second_import },
    Rule { fault: "a module has two required_providers blocks, or two backends", find: second_settings },
    Rule { fault: "a reference selects what the type of a variable does not have", find: impossible_selection },
];

pub(super) fn is_resource(block: &Block) -> bool {
    Mode::of_keyword(&block.kind).is_some()
}

/// The nested blocks of `block` that are the engine's own, and those in its `lifecycle`.
fn conditions(block: &Block) -> impl Iterator<Item = &Block> {
    let own = block.body.blocks.iter().filter(move |_| !is_resource(block) && block.kind != "provider");
    let in_lifecycle = block.body.blocks_of("lifecycle").flat_map(|lifecycle| &lifecycle.body.blocks);
    own.chain(in_lifecycle).filter(|it| matches!(it.kind.as_str(), "assert" | "precondition" | "postcondition"))
}

fn constant_condition(_: Node<'_>, block: &Block) -> Option<Span> {
    let mut tests = conditions(block).filter_map(|condition| condition.body.value("condition"));
    tests.find(|test| test.references().is_empty()).map(|test| test.span)
}

fn foreign_validation(node: Node<'_>, block: &Block) -> Option<Span> {
    let takes_others = node.target() >= Target::terraform(1, 9).on(node.target().flavor());
    let validations = block.body.blocks_of("validation").filter(|_| block.kind == "variable");
    let mut tests = validations.filter_map(|validation| validation.body.value("condition"));
    let is_foreign = |test: &&Expr| {
        let references = test.references();
        let own = references.iter().filter(|it| it.is("var", block.label(0))).count();
        own == 0 || (own < references.len() && !takes_others)
    };
    tests.find(is_foreign).map(|test| test.span)
}

fn enabled(block: &Block) -> Option<&Expr> {
    block.body.blocks_of("lifecycle").find_map(|lifecycle| lifecycle.body.value("enabled"))
}

fn two_switches(_: Node<'_>, block: &Block) -> Option<Span> {
    let switches = [block.body.value("count"), block.body.value("for_each"), enabled(block)];
    let second = switches.into_iter().flatten().nth(1)?;
    (is_resource(block) || block.kind == "module").then_some(second.span)
}

fn stray_instance(node: Node<'_>, block: &Block) -> Option<Span> {
    // An override file can give a block its `count`.
    let merged = Symbol::declared_by(block, "").and_then(|symbol| symbol.block_in(node.module()));
    let has = |name, reference: &Reference<'_>| match block.body.value(name) {
        Some(own) => block.kind != "locals" && !own.span.contains(reference.expr.span),
        None => merged.is_some_and(|merged| merged.value(name).is_some()),
    };
    let is_stray = |reference: &Reference<'_>| match reference.root {
        "count" => reference.is("count", "index") && !has("count", reference),
        "each" => !reference.steps.is_empty() && !has("for_each", reference),
        "self" => !block.body.blocks.iter().any(|nested| nested.span.contains(reference.expr.span)),
        _ => false,
    };
    let mut references = block.references().into_iter().map(|(_, reference)| reference);
    references.find(|it| block.kind != "removed" && is_stray(it)).map(|reference| reference.expr.span)
}

fn repeated_in_check(_: Node<'_>, block: &Block) -> Option<Span> {
    let mut scoped = block.body.blocks_of("data").filter(|_| block.kind == "check");
    scoped.find_map(|data| Some(data.body.value("count").or_else(|| data.body.value("for_each"))?.span))
}

fn read_outside_check(node: Node<'_>, block: &Block) -> Option<Span> {
    let is_own = |span: Span| block.body.blocks_of("data").any(|data| data.span == span);
    let is_scoped = |reference: &Reference<'_>| {
        let Some((Referent::Symbol(symbol), _)) = Referent::of(reference.root, reference.steps) else { return false };
        let Some(data) = symbol.block_in(node.module()).map(|it| it.base()) else { return false };
        data.file.outline.binary_search(&data.span).is_err() && !is_own(data.span)
    };
    let mut references = block.references().into_iter().map(|(_, reference)| reference);
    references.find(|it| it.root == "data" && is_scoped(it)).map(|reference| reference.expr.span)
}

fn import_with_provider(_: Node<'_>, block: &Block) -> Option<Span> {
    let provider = block.body.value("provider").filter(|_| block.kind == "import")?;
    let to = history::address(block.body.value("to")?)?;
    (!to.module.0.is_empty()).then_some(provider.span)
}

fn reserved_variable(node: Node<'_>, block: &Block) -> Option<Span> {
    let is_reserved = block.kind == "variable" && !Call::can_be_variable(block.label(0));
    (is_reserved && node.target().has_expressions()).then_some(block.name_span)
}

fn computed_default(_: Node<'_>, block: &Block) -> Option<Span> {
    let default = block.body.value("default").filter(|_| block.kind == "variable")?;
    let mut is_computed = !default.references().is_empty();
    default.walk(&mut |part| is_computed |= matches!(part.kind, ExprKind::Call(_)));
    is_computed.then_some(default.span)
}

fn null_default(_: Node<'_>, block: &Block) -> Option<Span> {
    let default = block.body.value("default").filter(|_| block.kind == "variable")?;
    (default.kind == ExprKind::Null && !block.body.value("nullable")?.as_flag()?).then_some(default.span)
}

fn computed_setting(_: Node<'_>, block: &Block) -> Option<Span> {
    let (settings, names): (Vec<&Block>, &[&str]) = match block.kind.as_str() {
        "variable" | "output" => (vec![block], &["description", "ephemeral", "nullable", "sensitive"]),
        "resource" => (block.body.blocks_of("lifecycle").collect(), &["create_before_destroy", "prevent_destroy"]),
        _ => return None,
    };
    let mut values = settings.into_iter().flat_map(|it| names.iter().filter_map(|name| it.body.value(name)));
    values.find(|value| !value.references().is_empty()).map(|value| value.span)
}

fn late_source(node: Node<'_>, block: &Block) -> Option<Span> {
    let mut settings = ["source", "version"].into_iter().filter_map(|name| block.body.value(name));
    settings.find(|value| block.kind == "module" && !is_known_at_init(node, value, 0)).map(|value| value.span)
}

/// Terraform wants `const` on each variable on the way, and OpenTofu takes any whose own value is known.
fn is_known_at_init(node: Node<'_>, value: &Expr, depth: usize) -> bool {
    value.references().iter().all(|reference| match (reference.root, reference.name(0)) {
        _ if depth > MAX_DEPTH => false,
        ("path" | "terraform" | "tofu", _) => true,
        ("local", Some(name)) => node.module().local(name).is_some_and(|it| is_known_at_init(node, it.expr, depth + 1)),
        ("var", Some(name)) => {
            let is_const = node.module().variable(name).is_some_and(|it| it.0.flag("const") == Some(true));
            let given = node.caller().and_then(|(parent, call)| Some((parent, call.input(name)?)));
            (is_const || node.target().flavor() == Flavor::OpenTofu)
                && given.is_none_or(|(parent, argument)| is_known_at_init(parent, argument.expr, depth + 1))
        }
        _ => false,
    })
}

fn computed_dependency(_: Node<'_>, block: &Block) -> Option<Span> {
    let list = block.body.value("depends_on").filter(|_| block.kind != "locals")?;
    let is_plain = |entry: &Expr| match entry.unwrapped().as_reference() {
        Some((_, steps)) => !steps.iter().any(Step::is_splat) && entry.references().len() == 1,
        None => entry.as_str().is_some(),
    };
    list.children().into_iter().find(|(entry, _)| !is_plain(entry)).map(|(entry, _)| entry.span)
}

fn is_instance_key(expr: &Expr) -> bool {
    matches!(syntax::print(expr, &mut |_| None).as_str(), "each.key" | "count.index")
}

fn computed_trigger(_: Node<'_>, block: &Block) -> Option<Span> {
    let triggers = block.body.blocks_of("lifecycle").filter_map(|it| it.body.value("replace_triggered_by"));
    let mut keys = triggers.flat_map(Expr::references).flat_map(|reference| reference.steps).filter_map(Step::key);
    keys.find(|key| !key.references().is_empty() && !is_instance_key(key)).map(|key| key.span)
}

/// A word such as `destroy`, with or without quotes.
pub(super) fn keyword(value: &Expr) -> Option<&str> {
    value.as_str().or(value.as_reference().map(|(word, _)| word))
}

fn destroy_reads(_: Node<'_>, block: &Block) -> Option<Span> {
    let is_at_destroy = |provisioner: &&Block| provisioner.body.value("when").and_then(keyword) == Some("destroy");
    let mut readers: Vec<&Block> = block.body.blocks_of("provisioner").filter(is_at_destroy).collect();
    if !readers.is_empty() {
        readers.extend(block.body.blocks_of("connection"));
    }
    let is_allowed = |argument: &str, reference: &Reference<'_>| {
        matches!(reference.root, "self" | "path" | "terraform" | "tofu")
            || reference.is("each", "key")
            || reference.is("count", "index")
            || matches!(argument, "when" | "on_failure")
    };
    let mut references = readers.into_iter().flat_map(Block::references);
    references.find(|(argument, reference)| !is_allowed(argument, reference)).map(|(_, reference)| reference.expr.span)
}

fn literal_template(_: Node<'_>, block: &Block) -> Option<Span> {
    let mut found = None;
    block.body.walk(&mut |expr| {
        if let Some([template, ..]) = expr.as_call("templatestring")
            && template.as_reference().is_none()
        {
            found = Some(template.span);
        }
    });
    found
}

fn unfit_default(node: Node<'_>, block: &Block) -> Option<Span> {
    let default = block.body.value("default").filter(|_| block.kind == "variable")?;
    let kind = node.module().variable(block.label(0))?.kind();
    // 0.11 converts nothing, and has maps that are written as lists.
    let is_checked = kind != Type::Any && node.target().has_expressions();
    (is_checked && concrete::convert(&concrete::constant(default), &kind) == Err(NoValue::Error))
        .then_some(default.span)
}

/// The engine finds this by the types alone, even in a block that has no instance.
fn impossible_selection(node: Node<'_>, block: &Block) -> Option<Span> {
    let mut found = None;
    block.arguments(&mut Vec::new(), &mut |_, value, bound| {
        let mut waiting = vec![value];
        while let Some(expr) = waiting.pop() {
            let is_own = expr.as_reference().is_some_and(|(root, steps)| steps.len() > 1 && !bound.contains(&root));
            if is_own && declared_type(node.module(), expr, 0).is_none() {
                found.get_or_insert(expr.span);
            }
            let always_evaluated = match &expr.kind {
                ExprKind::Call(call) if matches!(call.name.as_str(), "try" | "can") => 0,
                ExprKind::Conditional(_) | ExprKind::Binary(..) => 1,
                _ => usize::MAX,
            };
            let children = expr.children().into_iter().take(always_evaluated);
            waiting.extend(children.filter(|(_, bound)| bound.is_empty()).map(|(child, _)| child));
        }
    });
    found.filter(|_| node.target().has_expressions())
}

/// The type that the variables of `module` give to a reference. `None` if one of its steps cannot be taken.
fn declared_type(module: &Module, expr: &Expr, depth: usize) -> Option<Type> {
    let expr = expr.as_call("sensitive").and_then(<[Expr]>::first).unwrap_or(expr).unwrapped();
    let (mut kind, steps) = match expr.as_reference().and_then(|(root, steps)| Referent::of(root, steps)) {
        Some((Referent::Symbol(Symbol::Variable(name)), steps)) => {
            (module.variable(&name).map_or(Type::Any, |variable| variable.kind()), steps)
        }
        Some((Referent::Symbol(Symbol::Local(name)), steps)) if depth < MAX_DEPTH => {
            let kind = module.local(&name).and_then(|local| declared_type(module, local.expr, depth + 1));
            (kind.unwrap_or(Type::Any), steps)
        }
        _ => return Some(Type::Any),
    };
    for step in steps {
        kind = match (&kind, &step.kind) {
            _ if step.is_splat() => return Some(Type::Any),
            (Type::String | Type::Number | Type::Bool | Type::Set(_), _) | (Type::List(_), StepKind::Attribute(_)) => {
                return None;
            }
            (Type::Object(_), _) if step.name().is_some_and(|name| kind.field(name).is_none()) => return None,
            _ => kind.select(step.name()),
        };
    }
    Some(kind)
}

/// The first call in `block` of a function that `is_wrong` picks by its name.
pub(super) fn find_call(block: &Block, is_wrong: impl Fn(&str) -> bool) -> Option<Span> {
    let mut found = None;
    block.body.walk(&mut |expr| {
        if matches!(&expr.kind, ExprKind::Call(call) if is_wrong(&call.name)) {
            found.get_or_insert(expr.span);
        }
    });
    found
}

fn unrequired_function(node: Node<'_>, block: &Block) -> Option<Span> {
    find_call(block, |name| functions::provider_of(name).is_some_and(|it| node.module().requirement(it).is_none()))
}

fn triggered_actions(block: &Block) -> impl Iterator<Item = &Expr> {
    let triggers = block.body.blocks_of("lifecycle").flat_map(|lifecycle| lifecycle.body.blocks_of("action_trigger"));
    let lists = triggers.filter_map(|trigger| trigger.body.value("actions"));
    lists.flat_map(Expr::children).map(|(action, _)| action)
}

fn foreign_action(_: Node<'_>, block: &Block) -> Option<Span> {
    let is_foreign = |action: &&Expr| action.unwrapped().as_reference().is_some_and(|(root, _)| root != "action");
    triggered_actions(block).find(is_foreign).map(|action| action.span)
}

fn action_as_value(_: Node<'_>, block: &Block) -> Option<Span> {
    if !matches!(block.kind.as_str(), "module" | "output" | "locals") {
        return None;
    }
    let mut references = block.references().into_iter().map(|(_, reference)| reference);
    references.find(|it| it.root == "action").map(|reference| reference.expr.span)
}

fn second_import(node: Node<'_>, block: &Block) -> Option<Span> {
    let to = block.body.value("to").filter(|_| block.kind == "import")?;
    let address = history::address(to).filter(|address| !address.has_unknown_key())?;
    node.module().history.imports_to(&address).nth(1).map(|_| to.span)
}

fn second_settings(node: Node<'_>, block: &Block) -> Option<Span> {
    if block.kind != "terraform" || !node.target().has_sources() {
        return None;
    }
    for kinds in [&["required_providers"][..], &["backend", "cloud"]] {
        let is_of_kind = |nested: &&Block| kinds.contains(&nested.kind.as_str());
        let ordinary = node.module().settings.iter().filter(|settings| !settings.is_override);
        if let Some(own) = block.body.blocks.iter().find(is_of_kind)
            && ordinary.flat_map(|settings| &settings.body.blocks).filter(is_of_kind).count() > 1
        {
            return Some(own.header());
        }
    }
    None
}
