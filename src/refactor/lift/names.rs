//! What a module's names stand for in the root. Only the part of a value that is read is taken, however many variables
//! and locals it came through.

use super::export::can_repeat_provider;
use super::translate::{Scope, Stuck, Translator};
use crate::config::{Call, Field, Type, Variable, Written};
use crate::model::{Node, relative};
use crate::rewrite::expression::{Conversion, Expression, Inference, Key, Site, Usage, printed};
use crate::syntax::{self, Expr, ExprKind, Part, Reference, Step, StepKind};

/// The root's expression for the start of a reference.
pub(super) struct Start {
    pub value: Expression,
    /// How many of the reference's steps it covers.
    pub steps: usize,
}

impl Translator<'_> {
    /// `None` if the reference means the same in the root.
    pub(super) fn reference<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        reference: Reference<'n>,
        usage: Usage,
    ) -> Result<Option<Start>, Stuck> {
        let node = scope.node;
        if let Some(value) = self.lost_constant(scope, reference) {
            return Ok(Some(Start { value, steps: reference.steps.len() }));
        }
        match (reference.root, reference.name(0), scope.call) {
            (root, ..) if scope.bound.contains(&root) => Ok(None),
            ("count", _, Some(call)) if call.is_optional() => {
                Ok(Some(Start { value: Expression::number(0), steps: 1 }))
            }
            ("each" | "count", _, Some(call)) if can_repeat_provider(node, call) => {
                self.is_per_instance = true;
                Ok(None)
            }
            ("each" | "count", _, Some(call)) => {
                Err(Stuck::Refused(self.exports.per_instance(node, call, written.file.at(reference.expr.span))))
            }
            _ if node.is_root() => Ok(None),
            ("terraform" | "tofu", ..) | ("path", Some("root" | "cwd"), _) => Ok(None),
            _ if self.is_cautious => Err(Stuck::Here),
            ("path", Some("module"), _) => {
                Ok(Some(Start { value: module_path(node, usage).ok_or(Stuck::Here)?, steps: 1 }))
            }
            (root @ ("var" | "local"), Some(name), _) => {
                let keys = self.keys(scope, written, &reference.steps[1..])?;
                let steps = 1 + keys.len();
                let usage = if steps < reference.steps.len() { usage.ordered() } else { usage };
                Ok(Some(Start { value: self.named(node, root, name, &keys, usage)?, steps }))
            }
            _ => {
                let value = self.through_existing_output(scope, written.with(reference.expr))?;
                Ok(Some(Start { value, steps: reference.steps.len() }))
            }
        }
    }

    /// The value of an output whose module is gone, if literals fix it and it is no secret.
    fn lost_constant(&self, scope: &Scope<'_>, reference: Reference<'_>) -> Option<Expression> {
        let lasting = self.lasting_calls.as_ref()?;
        let is_still_there = scope.node.is_root() && lasting.iter().any(|call| reference.is("module", call));
        if reference.root != "module" || is_still_there || scope.binds_in(reference.expr) {
            return None;
        }
        let value = crate::eval::concrete::Modules::default().value(scope.node, reference.expr);
        if value.is_known() && value.all_marks() == crate::eval::concrete::Marks::NONE {
            Expression::read(&value.to_hcl()?)
        } else {
            None
        }
    }

    /// `steps`, as far as the first that is a splat or reads a bound name.
    fn keys<'n>(&mut self, scope: &Scope<'n>, written: Written<'n>, steps: &'n [Step]) -> Result<Vec<Key>, Stuck> {
        let is_free = |step: &&Step| !step.is_splat() && step.key().is_none_or(|key| !scope.binds_in(key));
        let mut keys = Vec::new();
        for step in steps.iter().take_while(is_free) {
            let text = &written.file.source[step.span];
            keys.push(match &step.kind {
                StepKind::Index(key) if !text.starts_with('.') => {
                    Key::index(self.translated(scope, Site::whole(written.with(key), Usage::Exact))?)
                }
                StepKind::Attribute(name) => Key::named(name),
                _ => Key::written(step, text),
            });
        }
        Ok(keys)
    }

    /// What `keys` select from `var.NAME` or `local.NAME`.
    fn named(
        &mut self,
        node: Node<'_>,
        root: &str,
        name: &str,
        keys: &[Key],
        usage: Usage,
    ) -> Result<Expression, Stuck> {
        if root == "var" {
            return self.variable(node, name, keys, usage);
        }
        let local = node.module().local(name).ok_or(Stuck::Here)?;
        let value = self.select(&Scope::of(node), local, keys, usage)?;
        Ok(root_local(node, &value, Some(name)).unwrap_or(value))
    }

    /// What `keys` select from `written`.
    fn select<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        keys: &[Key],
        usage: Usage,
    ) -> Result<Expression, Stuck> {
        let Some((first, rest)) = keys.split_first() else { return self.fragment(scope, written, usage) };
        if let Some(part) = first.part_of(written.expr) {
            return self.select(scope, written.with(part), rest, usage);
        }
        let mark = self.exports.mark();
        match self.select_through_name(scope, written, keys, usage) {
            Err(Stuck::Here) => self.exports.rewind(mark),
            selected => return selected,
        }
        let whole = self.fragment(scope, written, usage.ordered())?;
        Ok(keys.iter().fold(whole, Expression::select))
    }

    /// Where `written` is itself a variable or a local of a module, the keys are handed on to that.
    fn select_through_name<'n>(
        &mut self,
        scope: &Scope<'n>,
        written: Written<'n>,
        keys: &[Key],
        usage: Usage,
    ) -> Result<Expression, Stuck> {
        let Some((root @ ("var" | "local"), [name, steps @ ..])) = written.expr.unwrapped().as_reference() else {
            return Err(Stuck::Here);
        };
        if scope.node.is_root() || steps.iter().any(Step::is_splat) {
            return Err(Stuck::Here);
        }
        self.admit(scope.node, written)?;
        let own = self.keys(scope, written, steps)?;
        self.named(scope.node, root, name.name().ok_or(Stuck::Here)?, &[&own[..], keys].concat(), usage)
    }

    /// What `keys` select from `var.NAME`: its argument, with what the variable did to that.
    fn variable(&mut self, node: Node<'_>, name: &str, keys: &[Key], usage: Usage) -> Result<Expression, Stuck> {
        let variable = node.module().variable(name).ok_or(Stuck::Here)?;
        for part in variable.0.parts() {
            self.reads(&part.file);
        }
        let (scope, argument) = argument_for(node, name, variable).ok_or(Stuck::Here)?;
        let kind = if node.target().has_expressions() { variable.kind() } else { Type::Any };
        let fallback = match variable.fallback() {
            Some(fallback) => Some(self.fragment(&Scope::of(node), fallback, Usage::Exact)?),
            None => None,
        };
        let (conversion, used) = narrowed(Conversion::new(kind, fallback), scope.node, argument.expr, keys);
        let (selected, rest) = keys.split_at(used);

        let is_passed_through = conversion.kind.only_makes_strings() && conversion.default.is_none();
        let argument_usage = match rest {
            _ if !is_passed_through => Usage::Exact,
            [] => usage,
            _ => usage.ordered(),
        };
        let given = match conversion.is_absent {
            true => Expression::null(),
            false => self.select(&scope, argument, selected, argument_usage)?,
        };
        let value = conversion.applied(given, rest, usage, &Inference::new(node.top())).ok_or(Stuck::Here)?;
        if variable.is_sensitive() { self.as_sensitive(node, value, usage) } else { Ok(value) }
    }

    fn as_sensitive(&mut self, node: Node<'_>, value: Expression, usage: Usage) -> Result<Expression, Stuck> {
        let secrets = literals(&value.tree);
        // A provider ignores the mark, so there it only tells a reader that a literal is a secret.
        let is_wanted = (usage == Usage::Exact && value.tree.kind != ExprKind::Null) || !secrets.is_empty();
        self.secrets.extend(secrets);
        let has_function = node.target().has_configuration_aliases();
        match (self.keeps_marks, has_function) {
            _ if value.tree.as_call("sensitive").is_some() => Ok(value),
            (true, false) => Err(Stuck::Here),
            (keeps_marks, true) if keeps_marks || is_wanted => Ok(Expression::call("sensitive", vec![value])),
            _ => Ok(value),
        }
    }
}

/// What the call passes, or else the default, with the place where that is written.
fn argument_for<'n>(node: Node<'n>, name: &str, variable: Variable<'n>) -> Option<(Scope<'n>, Written<'n>)> {
    let (parent, call) = node.caller()?;
    match call.block.value(name) {
        Some(argument) if Call::is_input(name) => Some((Scope { call: Some(call), ..Scope::of(parent) }, argument)),
        _ => Some((Scope::of(node), variable.default()?)),
    }
}

/// How many of `keys` can be applied to the `argument` before the variable treats it, and the conversion of that part.
///
/// With `x = { region = "eu", host = aws_eks_cluster.this.endpoint }`, `var.x.region` has a text in the root, though the
/// whole argument has none.
fn narrowed(mut conversion: Conversion, caller: Node<'_>, argument: &Expr, keys: &[Key]) -> (Conversion, usize) {
    if keys.is_empty() && conversion.default.is_none() {
        return (conversion, 0);
    }
    let facts = Inference::new(caller);
    let known = facts.of(argument);
    let mut given = known.kind;
    let mut part = Some(argument);
    if known.is_never_null {
        conversion.default = None;
    }
    for (used, key) in keys.iter().enumerate() {
        let may_be_replaced = conversion.default.is_some() || conversion.is_absent;
        let is_null = part.is_some_and(|part| part.kind == ExprKind::Null);
        let (Some(inner), false) = (conversion.of_part(&given, key), may_be_replaced || is_null) else {
            return (conversion, used);
        };
        conversion = inner;
        part = part.and_then(|part| key.part_of(part));
        let has_own_fallback = key.name().and_then(|name| given.field(name)).is_some_and(Field::has_fallback);
        if has_own_fallback || part.is_some_and(|part| facts.of(part).is_never_null) {
            conversion.default = None;
        }
        given = given.select(key.name());
    }
    (conversion, keys.len())
}

/// `path.module` as the root writes it. Where it is not the path of a file, its very text matters, which has no `./`.
fn module_path(node: Node<'_>, usage: Usage) -> Option<Expression> {
    let quoted = syntax::quote(&relative(&node.module().dir, &node.top().module().dir));
    if usage == Usage::Path || !node.target().has_expressions() {
        return Expression::read(&format!("\"${{path.module}}/{}", &quoted[1..]));
    }
    Expression::read(&quoted)
}

/// A local of the root that is defined as `value`. A constant could be equal by chance, so it must also have that `name`.
pub(super) fn root_local(node: Node<'_>, value: &Expression, name: Option<&str>) -> Option<Expression> {
    let root = node.top().module();
    let expr = value.tree.unwrapped();
    if root.has_overrides() || matches!(expr.as_reference(), Some(("var" | "local" | "module", _))) {
        return None;
    }
    let wanted = printed(expr);
    let has_value = |name: &&str| {
        root.local(name).is_some_and(|local| {
            std::mem::discriminant(&local.expr.unwrapped().kind) == std::mem::discriminant(&expr.kind)
                && printed(local.expr.unwrapped()) == wanted
                && local.file.generator.is_none()
                && !(node.project.is_ignored)(&local.file.source.path)
        })
    };
    let is_constant = expr.references().is_empty();
    let mut others = root.local_names().map(|name| name.as_str());
    let found = name.filter(has_value).or_else(|| if is_constant { None } else { others.find(has_value) });
    Some(Expression::reference("local", found?))
}

/// The text that is written out in a value, and so could be a secret.
fn literals(value: &Expr) -> Vec<String> {
    /// Less than this between interpolations is punctuation or a scheme.
    const SHORTEST_PIECE: usize = 6;
    let is_constant = value.references().is_empty();
    let mut found = Vec::new();
    value.walk(&mut |expr| match &expr.kind {
        ExprKind::String(text) if is_constant && !text.is_empty() => found.push(text.to_string()),
        ExprKind::Template(parts) => found.extend(parts.iter().filter_map(|part| match part {
            Part::Text(text) if text.len() >= SHORTEST_PIECE && !text.ends_with("://") => Some(text.to_string()),
            _ => None,
        })),
        _ => {}
    });
    found
}
