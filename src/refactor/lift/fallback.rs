//! Decides which parts of an expression are exported, when it cannot be written in the root's terms.

use super::export::existing_output;
use super::translate::{Replacements, Scope, Stuck, Translator};
use crate::config::Written;
use crate::diagnostic::Diagnostic;
use crate::model::Node;
use crate::rewrite::expression::{Expression, Key, Site};
use crate::syntax::{self, ExprKind, Member, Reference};

type Exported<T> = Result<T, Box<Diagnostic>>;

impl Translator<'_> {
    pub(super) fn inline_or_export<'n>(&mut self, scope: &Scope<'n>, site: Site<'n>) -> Exported<Replacements> {
        let written = site.written;
        let mark = self.exports.mark();
        match self.visit(scope, site) {
            Ok(replacements) => return Ok(replacements),
            Err(Stuck::Refused(blocker)) => return Err(blocker),
            Err(Stuck::Here) => self.exports.rewind(mark),
        }
        match &written.expr.kind {
            ExprKind::Object(members) if written.expr.has_plain_keys() && scope.call.is_none() => {
                self.member_by_member(scope, site, members)
            }
            ExprKind::Tuple(items) if scope.call.is_none() && scope.node.target().has_expressions() => {
                let mut replacements = Vec::new();
                for item in items {
                    replacements.extend(self.inline_or_export(scope, Site::whole(written.with(item), site.usage))?);
                }
                Ok(replacements)
            }
            _ => self.export_parts(scope, site),
        }
    }

    /// An object of settings, such as helm's `kubernetes`, stays readable in the root.
    fn member_by_member<'n>(
        &mut self,
        scope: &Scope<'n>,
        object: Site<'n>,
        members: &'n [Member],
    ) -> Exported<Replacements> {
        let outer = self.setting.clone();
        let mut replacements = Vec::new();
        for member in members {
            self.setting = match member.key.as_str() {
                Some(key) if syntax::is_identifier(key) => key.to_owned(),
                _ => outer.clone(),
            };
            replacements
                .extend(self.inline_or_export(scope, Site::whole(object.written.with(&member.value), object.usage))?);
        }
        self.setting = outer;
        Ok(replacements)
    }

    /// Exports the largest parts of an expression that do not read an iterator.
    fn export_parts<'n>(&mut self, scope: &Scope<'n>, site: Site<'n>) -> Exported<Replacements> {
        let written = site.written;
        let expr = written.expr;
        if expr.references().iter().all(|reference| scope.bound.contains(&reference.root)) {
            return Ok(Vec::new());
        }
        // 0.11 takes a computed list only inside brackets.
        let keeps_brackets = matches!(expr.kind, ExprKind::Tuple(_)) && !scope.node.target().has_expressions();
        if !keeps_brackets && !scope.binds_in(expr) {
            return Ok(vec![site.replace(self.export(scope, written, Expression::of(written))?)]);
        }
        if let Some((root, steps)) = expr.as_reference() {
            return self.export_parts_of_reference(scope, site, Reference { expr, root, steps });
        }
        let mut replacements = Vec::new();
        for (child, names) in site.children() {
            replacements.extend(self.export_parts(&scope.binding(names), child)?);
        }
        Ok(replacements)
    }

    /// Of `aws_iam_role.this[role.key].arn`, the part before the iterator is exported.
    fn export_parts_of_reference<'n>(
        &mut self,
        scope: &Scope<'n>,
        site: Site<'n>,
        reference: Reference<'n>,
    ) -> Exported<Replacements> {
        let mut replacements = Vec::new();
        let mut rest = reference.steps;
        if !scope.bound.contains(&reference.root) {
            let free = rest.iter().take_while(|step| step.key().is_none_or(|key| !scope.binds_in(key))).count();
            let keys: Vec<Key> =
                rest[..free].iter().map(|it| Key::written(it, &site.written.file.source[it.span])).collect();
            let output = self.export(scope, site.written, Expression::name(reference.root).followed_by(&keys))?;
            replacements.push(site.replace_start(reference, free, output));
            rest = &rest[free..];
        }
        for key in site.keys(rest) {
            replacements.extend(self.export_parts(scope, key)?);
        }
        Ok(replacements)
    }

    fn export(&mut self, scope: &Scope<'_>, written: Written<'_>, value: Expression) -> Exported<Expression> {
        let reads_instance =
            written.expr.references().iter().any(|reference| matches!(reference.root, "each" | "count"));
        if let (Some(call), true) = (scope.call, reads_instance) {
            return Err(self.exports.per_instance(scope.node, call, written.location()));
        }
        let is_name = matches!(value.tree.as_reference(), Some(("var" | "local", [_])));
        // Inside a `dynamic` block it was evaluated only when there was something to iterate over.
        let is_guarded = !scope.bound.is_empty() && !is_name;
        let value = if is_guarded { Expression::call("try", vec![value, Expression::null()]) } else { value };
        self.exports.export(scope.node, written, value, &self.setting, !self.is_collection)
    }

    /// The root's text for a reference that the module has an output for, so that `base64decode(module.m.ca)` needs no
    /// new one.
    pub(super) fn through_existing_output(
        &mut self,
        scope: &Scope<'_>,
        reference: Written<'_>,
    ) -> Result<Expression, Stuck> {
        // While an optional call is off its outputs are null, which a function around them would refuse.
        let is_always_there =
            scope.node.lineage().filter_map(Node::caller).all(|(_, call)| call.repetition().is_none());
        let has_output = existing_output(scope.node.module(), reference.expr, !self.is_collection).is_some();
        if !is_always_there || !has_output || !scope.bound.is_empty() || self.keeps_marks {
            return Err(Stuck::Here);
        }
        self.export(scope, reference, Expression::of(reference)).map_err(Stuck::Refused)
    }
}
