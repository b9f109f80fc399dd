//! Expressions, as terms.

use super::{Evaluated, Evaluator, Scope, TooDeep};
use crate::addr::Name;
use crate::config::{Field, Type, functions};
use crate::eval::symbolic::term::{CHOOSE, Term, TermId};
use crate::syntax::{self, Expr, ExprKind, Part, Step, StepKind};

impl Evaluator {
    fn all<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<TermId>, TooDeep> {
        exprs.into_iter().map(|expr| self.expr(scope, expr)).collect()
    }

    pub(super) fn expr<'e>(&mut self, scope: &Scope<'_, 'e>, expr: &'e Expr) -> Evaluated {
        if self.depth >= TooDeep::LIMIT {
            return Err(TooDeep);
        }
        self.depth += 1;
        let term = self.unguarded(scope, expr.unwrapped());
        self.depth -= 1;
        term
    }

    fn unguarded<'e>(&mut self, scope: &Scope<'_, 'e>, expr: &'e Expr) -> Evaluated {
        let term = match &expr.kind {
            ExprKind::Null => Term::Null,
            ExprKind::Bool(flag) => Term::Bool(*flag),
            ExprKind::Number(digits) => Term::Number(digits.clone()),
            ExprKind::String(text) => Term::Text(text.clone()),
            ExprKind::Template(parts) => return self.template(scope, parts),
            ExprKind::Tuple(items) => Term::Tuple(self.all(scope, items)?),
            ExprKind::Object(members) => {
                let flat = self.all(scope, members.iter().flat_map(|member| [&member.key, &member.value]))?;
                let named = flat.chunks(2).map(|pair| Some((Name::from(self.terms.as_text(pair[0])?), pair[1])));
                match named.collect::<Option<Vec<_>>>() {
                    Some(members) => return Ok(self.terms.object(members)),
                    None => Term::Apply("{}".into(), flat),
                }
            }
            ExprKind::Variable(name) => return self.reference(scope, name, &[]),
            ExprKind::Traversal(base, steps) => {
                if let ExprKind::Variable(name) = &base.kind {
                    return self.reference(scope, name, steps);
                }
                let base = self.expr(scope, base)?;
                return self.steps(scope, base, steps);
            }
            ExprKind::Call(call) => {
                // An optional module's output: while the module is off, nothing uses what takes its place.
                if let Some([value, Expr { kind: ExprKind::Tuple(none), .. }]) = expr.as_call("try")
                    && let Some(("module", [_, index, _])) = value.as_reference()
                    && index.key().is_some()
                    && none.is_empty()
                {
                    return self.expr(scope, value);
                }
                let arguments = self.all(scope, &call.arguments)?;
                if !call.expands {
                    return Ok(self.function(&call.name, arguments));
                }
                Term::Apply(format!("{}...", call.name).into(), arguments)
            }
            ExprKind::Parens(inner) => return self.expr(scope, inner),
            ExprKind::Unary(operator, inner) => return self.operation(scope, operator, std::slice::from_ref(&**inner)),
            ExprKind::Binary(operator, operands) => return self.operation(scope, operator, &operands[..]),
            ExprKind::Conditional(operands) => return self.operation(scope, CHOOSE, &operands[..]),
            ExprKind::For(each) => {
                let inner = scope.binding(each.key_name.as_ref(), &each.value_name);
                let mut parts = self.all(scope, [&each.collection])?;
                parts.extend(self.all(&inner, each.key.iter().chain([&each.value]).chain(&each.condition))?);
                Term::Apply(format!("[for {} {}]", each.key.is_some(), each.groups).into(), parts)
            }
        };
        Ok(self.terms.intern(term))
    }

    fn operation<'e>(&mut self, scope: &Scope<'_, 'e>, operator: &str, operands: &'e [Expr]) -> Evaluated {
        let operands = self.all(scope, operands)?;
        Ok(self.terms.operate(operator, operands))
    }

    fn template<'e>(&mut self, scope: &Scope<'_, 'e>, parts: &'e [Part]) -> Evaluated {
        let mut pieces = Vec::new();
        for part in parts {
            pieces.push(match part {
                Part::Text(text) => self.terms.text(text),
                Part::Interpolation(_, expr) => self.expr(scope, expr)?,
                Part::If { condition, then, otherwise } => {
                    let parts = vec![
                        self.expr(scope, condition)?,
                        self.template(scope, then)?,
                        self.template(scope, otherwise)?,
                    ];
                    self.terms.apply(CHOOSE, parts)
                }
                Part::For { key_name, value_name, collection, body } => {
                    let parts = vec![
                        self.expr(scope, collection)?,
                        self.template(&scope.binding(key_name.as_ref(), value_name), body)?,
                    ];
                    self.terms.apply("%{for}", parts)
                }
            });
        }
        Ok(self.terms.join(pieces))
    }

    fn function(&mut self, name: &str, mut arguments: Vec<TermId>) -> TermId {
        let any = || Box::new(Type::Any);
        let kind = match (name, &arguments[..]) {
            ("tostring", [_]) => Type::String,
            ("tonumber", [_]) => Type::Number,
            ("tobool", [_]) => Type::Bool,
            ("tolist", [_]) => Type::List(any()),
            ("toset", [_]) => Type::Set(any()),
            ("tomap", [_]) => Type::Map(any()),
            // Providers never see the mark.
            ("sensitive", [value]) => return *value,
            // It differs from the value only where that is an error.
            ("try", [value, fallback]) if self.terms[*fallback] == Term::Null => return *value,
            _ => {
                for (position, argument) in arguments.iter_mut().enumerate() {
                    let is_path = position == 0 && functions::reads_path(name);
                    if is_path || functions::reads_loosely(name) {
                        *argument = self.terms.loosen(*argument);
                    }
                    if is_path {
                        *argument = self.terms.as_path(*argument);
                    }
                }
                return self.terms.apply(name, arguments);
            }
        };
        self.terms.convert(&kind, arguments[0])
    }

    pub(super) fn steps<'e>(&mut self, scope: &Scope<'_, 'e>, mut value: TermId, steps: &'e [Step]) -> Evaluated {
        for (position, step) in steps.iter().enumerate() {
            let key = match &step.kind {
                StepKind::Attribute(name) => self.terms.text(name),
                StepKind::Index(key) => self.expr(scope, key)?,
                // The steps after a splat belong to it: `a[*].b[0]` is not `(a[*].b)[0]`.
                StepKind::AttributeSplat | StepKind::FullSplat => {
                    let element = self.terms.apply("*", Vec::new());
                    let each = self.steps(scope, element, &steps[position + 1..])?;
                    return Ok(self
                        .terms
                        .apply(if step.kind == StepKind::FullSplat { "[*]" } else { ".*" }, vec![value, each]));
                }
            };
            value = self.select(scope, value, key)?;
        }
        Ok(value)
    }

    /// Selects before converting wherever that gives the same, so that it does not matter which was done first.
    fn select(&mut self, scope: &Scope<'_, '_>, base: TermId, key: TermId) -> Evaluated {
        let Term::Convert(kind, inner) = self.terms[base].clone() else { return Ok(self.terms.select(base, key)) };
        let field = self.terms.as_text(key).and_then(|name| kind.field(name));
        let given = self.terms.type_of(inner);
        let (kind, value) = match (&kind, field) {
            (Type::Map(element), _) if element.is_exact_object() => (&**element, self.select(scope, inner, key)?),
            (_, Some(field)) if field.default.is_none() => (&field.kind, self.select(scope, inner, key)?),
            (_, Some(field)) if matches!(given, Type::Object(_)) => {
                let given = given.field(&field.name).is_some().then(|| self.select(scope, inner, key)).transpose()?;
                (&field.kind, self.attribute(scope, field, given)?)
            }
            _ => return Ok(self.terms.select(base, key)),
        };
        self.receive(scope, kind, value)
    }

    /// An object's attribute with its `optional()` default.
    pub(super) fn attribute(&mut self, scope: &Scope<'_, '_>, field: &Field, given: Option<TermId>) -> Evaluated {
        let value = given.unwrap_or_else(|| self.terms.intern(Term::Null));
        let default = field.default.as_deref().filter(|_| field.has_fallback()).and_then(syntax::parse_expression);
        let Some(default) = default else { return Ok(value) };
        let default = self.expr(&Scope::of(scope.node), &default)?;
        Ok(self.or_else(value, default))
    }
}
