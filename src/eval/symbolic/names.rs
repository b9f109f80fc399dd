//! What a name stands for: variables, locals, outputs, paths and instances.

use super::{Evaluated, Evaluator, Scope};
use crate::addr::Name;
use crate::config::{Call, Type};
use crate::eval::symbolic::term::{CHOOSE, Term, TermId};
use crate::model::Node;
use crate::model::relative;
use crate::syntax::{Expr, ExprKind, Step};

impl Evaluator {
    pub(super) fn reference<'e>(&mut self, scope: &Scope<'_, 'e>, root: &str, steps: &'e [Step]) -> Evaluated {
        let node = scope.node;
        if let Some(distance) = scope.bound.iter().rev().position(|name| *name == root) {
            let bound = self.terms.intern(Term::Bound(distance));
            return self.steps(scope, bound, steps);
        }
        let (value, used) = match (root, steps.first().and_then(Step::name), scope.instance) {
            ("var", Some(name), _) => (self.named(node, "var", name, |this| this.variable(node, name))?, 1),
            ("local", Some(name), _) => {
                (self.definition(node, "local", name, node.module().local(name).map(|local| local.expr))?, 1)
            }
            ("each", Some("key"), Some((key, _))) | ("count", Some("index"), Some((key, _))) => (key, 1),
            ("each", Some("value"), Some((_, value))) => (value, 1),
            ("module", Some(name), _) if self.named.contains_key(&(node.id(), "module", name.into())) => {
                (self.definition(node, "module", name, None)?, 1)
            }
            ("path", Some("module"), _) => (self.folder(node), 1),
            ("path", Some("root"), _) => (self.folder(node.top()), 1),
            ("path" | "terraform" | "tofu", Some(name), _) => (self.string_origin(format!("{root}.{name}")), 1),
            (_, name, _) => match name
                .filter(|_| root == "module")
                .and_then(|name| self.output(node, name, &steps[1..]))
            {
                Some((child, output, used)) => (
                    self.definition(child, "output", output, child.module().output(output).map(|output| output.expr))?,
                    used + 1,
                ),
                None => {
                    if self.minds_order {
                        let length = if matches!(root, "data" | "ephemeral" | "module") { 2 } else { 1 };
                        let names: Vec<_> =
                            [root].into_iter().chain(steps.iter().filter_map(Step::name).take(length)).collect();
                        self.awaited.insert(self.terms.intern(Term::Origin(node.path().qualify(names.join(".")))));
                    }
                    (self.terms.intern(Term::Origin(node.path().qualify(root))), 0)
                }
            },
        };
        self.steps(scope, value, &steps[used..])
    }

    /// The module and the output that `steps` select from a call with one instance, and how many steps that takes.
    fn output<'p, 'e>(&self, node: Node<'p>, call: &str, steps: &'e [Step]) -> Option<(Node<'p>, &'e str, usize)> {
        let (call, child) = node.call(call)?;
        let is_first = |step: &Step| step.key().is_some_and(|key| key.kind == ExprKind::Number("0".into()));
        let (child, (output, used)) = child.zip(match steps {
            [output, ..] if call.repetition().is_none() => Some((output.name()?, 1)),
            [index, output, ..] if call.is_optional() && is_first(index) => Some((output.name()?, 2)),
            _ => None,
        })?;
        let mut blocks = child.module().outputs.get(output).into_iter().chain([&call.block]);
        let waits = self.minds_order && blocks.any(|block| block.value("depends_on").is_some());
        (!waits).then_some((child, output, used))
    }

    /// `path.module`: relative to the root from 0.12 on, and absolute before.
    fn folder(&mut self, node: Node<'_>) -> TermId {
        let path = relative(&node.module().dir, &node.top().module().dir);
        if node.target().has_expressions() {
            return self.terms.text(&path);
        }
        let below = if path == "." { String::new() } else { format!("/{path}") };
        let parts = vec![self.string_origin("path.root".into()), self.terms.text(&below)];
        self.terms.join(parts)
    }

    fn string_origin(&mut self, address: String) -> TermId {
        let origin = self.terms.intern(Term::Origin(address));
        self.terms.convert(&Type::String, origin)
    }

    fn named(
        &mut self,
        node: Node<'_>,
        kind: &'static str,
        name: &str,
        evaluate: impl FnOnce(&mut Self) -> Evaluated,
    ) -> Evaluated {
        let key = (node.id(), kind, Name::from(name));
        if let Some(&known) = self.named.get(&key) {
            self.awaited.extend(self.awaited_by_name.get(&key).into_iter().flatten());
            return Ok(known);
        }
        let outer = self.take_awaited();
        let value = evaluate(self)?;
        if !self.awaited.is_empty() {
            self.awaited_by_name.insert(key.clone(), self.awaited.clone());
        }
        self.awaited.extend(outer);
        self.named.insert(key, value);
        Ok(value)
    }

    fn definition(&mut self, node: Node<'_>, kind: &'static str, name: &str, value: Option<&Expr>) -> Evaluated {
        self.named(node, kind, name, |this| match value {
            Some(value) => this.expr(&Scope::of(node), value),
            None => Ok(this.undeclared(node, kind, name)),
        })
    }

    fn undeclared(&mut self, node: Node<'_>, kind: &str, name: &str) -> TermId {
        self.terms.intern(Term::Origin(format!("undeclared {}", node.path().qualify(format!("{kind}.{name}")))))
    }

    fn variable(&mut self, node: Node<'_>, name: &str) -> Evaluated {
        let Some(variable) = node.module().variable(name) else { return Ok(self.undeclared(node, "var", name)) };
        let scope = Scope::of(node);
        let Some((_, call)) = node.caller() else {
            // Each workspace can set it, so its default proves nothing.
            let input = self.terms.intern(Term::Origin(format!("var.{name}")));
            return Ok(self.terms.convert(&variable.kind(), input));
        };
        let value = match (call.block.value(name).filter(|_| Call::is_input(name)), variable.default()) {
            (Some(argument), _) => self.argument(node, argument.expr)?,
            (None, Some(default)) => self.expr(&scope, default.expr)?,
            (None, None) => self.undeclared(node, "argument", name),
        };
        let fallback = variable.fallback().map(|fallback| self.expr(&scope, fallback.expr)).transpose()?;
        let value = fallback.map_or(value, |fallback| self.or_else(value, fallback));
        // 0.11 checks types, and converts nothing.
        if node.target().has_expressions() { self.receive(&scope, &variable.kind(), value) } else { Ok(value) }
    }

    pub(super) fn or_else(&mut self, value: TermId, fallback: TermId) -> TermId {
        match self.terms[value] {
            Term::Null => fallback,
            _ if self.terms.never_null(value) => value,
            _ => {
                let null = self.terms.intern(Term::Null);
                let is_set = self.terms.apply("!=", vec![value, null]);
                self.terms.apply(CHOOSE, vec![is_set, value, fallback])
            }
        }
    }

    /// Converts `value`. An object that is written out gets its `optional()` defaults and loses what is not asked for.
    pub(super) fn receive(&mut self, scope: &Scope<'_, '_>, kind: &Type, value: TermId) -> Evaluated {
        let value = match (kind, self.terms[value].clone()) {
            (Type::Object(fields), Term::Object(members)) => {
                let mut received = Vec::new();
                for field in fields {
                    let given = members.iter().find(|(other, _)| *other == field.name).map(|(_, member)| *member);
                    let value = self.attribute(scope, field, given)?;
                    received.push((field.name.clone(), self.receive(scope, &field.kind, value)?));
                }
                return Ok(self.terms.object(received));
            }
            (Type::List(element), Term::Tuple(items)) if matches!(**element, Type::Object(_)) => {
                let items =
                    items.into_iter().map(|item| self.receive(scope, element, item)).collect::<Result<_, _>>()?;
                let items = self.terms.intern(Term::Tuple(items));
                return Ok(self.terms.convert(&Type::List(Box::new(Type::Any)), items));
            }
            _ => value,
        };
        Ok(self.terms.convert(kind, value))
    }

    /// An expression in the call of `child`, for whichever instance `child` stands for.
    pub(super) fn argument(&mut self, child: Node<'_>, expr: &Expr) -> Evaluated {
        let Some((parent, call)) = child.caller() else { return self.expr(&Scope::of(child), expr) };
        let mut scope = Scope::of(parent);
        if let Some(repetition) = call.repetition() {
            let key = match call.block.value("for_each") {
                Some(_) => self.string_origin(child.path().qualify("each.key")),
                None if call.is_optional() => self.terms.intern(Term::Number("0".into())),
                None => self.terms.intern(Term::Origin(child.path().qualify("count.index"))),
            };
            let collection = self.expr(&scope, repetition.expr)?;
            scope.instance = Some((key, self.element(collection, key)));
        }
        self.expr(&scope, expr)
    }

    /// `each.value` for `key`.
    pub(super) fn element(&mut self, collection: TermId, key: TermId) -> TermId {
        self.terms.apply("each.value", vec![collection, key])
    }
}
