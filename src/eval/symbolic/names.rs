//! What a name stands for: variables, locals, outputs, resources and paths.

use super::downloads::download_path;
use super::laws::Law;
use super::place::Place;
use super::term::{EPHEMERAL, Term, TermId};
use super::{Definition, Evaluated, Evaluator, Marks, Paths, Scope};
use crate::addr::{Address, InstanceKey, Name, ResourceAddr};
use crate::config::{Call, Field, Merged, Type, Variable};
use crate::model::references::output_step;
use crate::model::{Node, Referent, Symbol, relative};
use crate::syntax::{self, Expr, Step};

const ANY_OUTPUT: &str = "{output}";

impl Evaluator<'_> {
    pub(super) fn reference<'e>(&mut self, scope: &Scope<'_, 'e>, root: &'e str, steps: &'e [Step]) -> Evaluated {
        if let Some(position) = scope.bound.iter().rposition(|(name, _)| *name == root) {
            let bound = self.bound(scope, position)?;
            return self.steps(scope, bound, steps);
        }
        let Some((referent, rest)) = Referent::of(root, steps) else {
            let keyword = self.terms.origin(root);
            return self.steps(scope, keyword, steps);
        };
        let place = &scope.place;
        let value = match (referent, scope.instance) {
            (Referent::Symbol(Symbol::Variable(name)), _) => self.variable(place, &name, scope.marks)?,
            (Referent::Symbol(Symbol::Local(name)), _) => self.local(place, &name, scope.marks)?,
            (Referent::Symbol(Symbol::Call(name)), _) => return self.module(scope, &name, steps),
            (Referent::Symbol(Symbol::Resource(addr)), _) => return self.resource(scope, &addr, rest),
            (Referent::Key, Some((key, _))) => key,
            (Referent::Element, Some((_, element))) => element,
            (Referent::Own, _) => self.own.unwrap_or_else(|| self.terms.origin("self")),
            (Referent::Path("module"), _) => self.folder(place.node),
            (Referent::Path("root"), _) => self.folder(place.node.top()),
            (Referent::Engine("applying"), _) => {
                let applying = self.terms.origin("terraform.applying");
                self.ephemeral(scope.marks, applying)
            }
            (Referent::Path("cwd"), _) if self.paths == Paths::Places => self.folder(place.node.top()),
            (Referent::Path("cwd"), _) if self.joint.is_some() || self.has_moved_dir() => {
                self.terms.text(&place.node.top().module().dir.to_string_lossy())
            }
            (Referent::Path(name), _) => self.string_origin(format!("path.{name}")),
            (Referent::Engine(name), _) => self.string_origin(format!("terraform.{name}")),
            (other, _) => self.terms.origin(format!("{other:?}")),
        };
        self.steps(scope, value, rest)
    }

    /// The name at `position` among those that are bound.
    fn bound(&mut self, scope: &Scope<'_, '_>, position: usize) -> Evaluated {
        if let Some(value) = scope.bound[position].1 {
            return Ok(value);
        }
        let distance = scope.bound[position + 1..].iter().filter(|(_, value)| value.is_none()).count();
        let name = self.terms.intern(Term::Bound(distance));
        let Some(each) = scope.loops.iter().find(|each| each.position == position) else { return Ok(name) };
        let key = self.terms.intern(Term::Bound(distance + 1));
        self.element_in(scope, each.collection, each.minds_keys, [key, name])
    }

    /// `path.module`: relative to the root from 0.12 on, and absolute before.
    fn folder(&mut self, node: Node<'_>) -> TermId {
        if self.paths == Paths::Places {
            let dir = self.present_path(node, &node.module().dir);
            return self.terms.text(&dir.to_string_lossy());
        }
        let path = download_path(node)
            .filter(|_| self.paths != Paths::Downloaded)
            .unwrap_or_else(|| relative(&node.module().dir, &node.top().module().dir));
        if node.target().has_expressions() {
            return self.terms.text(&path);
        }
        let below = if path == "." { String::new() } else { format!("/{path}") };
        let parts = vec![self.string_origin("path.root".into()), self.terms.text(&below)];
        self.terms.join(parts)
    }

    fn string_origin(&mut self, name: String) -> TermId {
        let origin = self.terms.origin(name);
        self.terms.convert(&Type::String, origin)
    }

    fn undeclared(&mut self, symbol: Symbol) -> TermId {
        self.terms.origin(format!("undeclared {symbol}"))
    }

    pub(super) fn marked(&mut self, marks: Marks, value: TermId) -> TermId {
        if marks == Marks::Kept { self.terms.sensitive(value) } else { value }
    }

    fn ephemeral(&mut self, marks: Marks, value: TermId) -> TermId {
        if marks == Marks::Ignored || self.terms.is_ephemeral(value) {
            return value;
        }
        self.terms.apply(EPHEMERAL, vec![value])
    }

    /// `value` with the marks that a variable or an output puts on it.
    fn with_marks(&mut self, block: &Merged, marks: Marks, mut value: TermId) -> TermId {
        if block.flag("ephemeral") == Some(true) {
            value = self.ephemeral(marks, value);
        }
        if block.flag("sensitive") == Some(true) {
            value = self.marked(marks, value);
        }
        value
    }

    pub(super) fn local(&mut self, place: &Place<'_>, name: &Name, marks: Marks) -> Evaluated {
        self.remembered(place, marks, Definition::Symbol(Symbol::Local(name.clone())), |this| {
            match place.node.module().local(name) {
                Some(local) => this.expr(&Scope::of(place, marks), local.expr),
                None => Ok(this.undeclared(Symbol::Local(name.clone()))),
            }
        })
    }

    pub(super) fn variable(&mut self, place: &Place<'_>, name: &Name, marks: Marks) -> Evaluated {
        self.remembered(place, marks, Definition::Symbol(Symbol::Variable(name.clone())), |this| {
            let Some(variable) = place.node.module().variable(name) else {
                return Ok(this.undeclared(Symbol::Variable(name.clone())));
            };
            if let Some(output) = this.through_dependency(place.node, name, variable, marks)? {
                return Ok(output);
            }
            let given = this.given(place, name, variable, marks)?;
            let value = this.accept(&Scope::of(place, marks), variable, given)?;
            Ok(this.with_marks(variable.0, marks, value))
        })
    }

    /// What a variable is set to, before the variable has done anything to it.
    pub(super) fn given(&mut self, place: &Place<'_>, name: &Name, variable: Variable<'_>, marks: Marks) -> Evaluated {
        let Some((parent, call)) = place.node.caller().filter(|_| self.open_module != Some(place.node.id())) else {
            if let Some(default) = variable.default().filter(|_| self.is_new_and_unset(place.node, name)) {
                return self.expr(&Scope::of(place, marks), default.expr);
            }
            // Each workspace can set it, so its default proves nothing.
            if let Some(joint) = &self.joint {
                return Ok(self.terms.origin(joint.variable(place.node, name)));
            }
            let name =
                self.past_of(place.node).map_or(name, |past| past.variables.new_name(past.top.folder_id(), name));
            return Ok(self.terms.origin(format!("var.{name}")));
        };
        match (call.input(name), variable.default()) {
            (Some(argument), _) => {
                let scope = self.scope_of(&place.above(parent), &call.block, place.key(), marks)?;
                self.expr(&scope, argument.expr)
            }
            (None, Some(default)) => self.expr(&Scope::of(place, marks), default.expr),
            // The engine plans nothing with such a call, so the name makes no difference.
            (None, None) => Ok(self.terms.origin("a variable that is not set")),
        }
    }

    fn accept(&mut self, scope: &Scope<'_, '_>, variable: Variable<'_>, given: TermId) -> Evaluated {
        let node = scope.place.node;
        // 0.11 checks types, and converts nothing.
        let kind = if node.is_root() || node.target().has_expressions() { variable.kind() } else { Type::Any };
        self.receive_or(scope, &kind, given, variable.fallback().map(|default| default.expr))
    }

    /// Converts `value`, or `default` in place of a null.
    fn receive_or(&mut self, scope: &Scope<'_, '_>, kind: &Type, value: TermId, default: Option<&Expr>) -> Evaluated {
        let value = self.receive(scope, kind, value)?;
        let Some(default) = default else { return Ok(value) };
        let default = self.expr(&Scope::of(&scope.place, scope.marks), default)?;
        let default = self.receive(scope, kind, default)?;
        Ok(self.terms.or_default(kind, value, default))
    }

    /// Converts `value`. An object that is written out gets its `optional()` defaults and loses what is not asked for.
    pub(super) fn receive(&mut self, scope: &Scope<'_, '_>, kind: &Type, value: TermId) -> Evaluated {
        if let Some(folded) = self.terms.fold_conversion(kind, value) {
            return Ok(folded);
        }
        let holds_objects = kind.element().is_some_and(Type::has_objects);
        let members = match (kind, self.terms[value].clone()) {
            (_, Term::Sensitive(inner)) => {
                let received = self.receive(scope, kind, inner)?;
                return Ok(self.terms.sensitive(received));
            }
            (Type::Object(fields), Term::Object(members)) => return self.receive_object(scope, fields, &members),
            (Type::Object(fields), _) if self.terms.never_null(value) && self.terms.type_of(value) != kind => {
                let Type::Object(own) = self.terms.type_of(value).clone() else {
                    return Ok(self.terms.convert(kind, value));
                };
                let mut members = Vec::new();
                for Field { name, .. } in own.iter() {
                    let key = self.terms.text(name);
                    members.push((name.clone(), self.select(scope, value, key)?));
                }
                let received = self.receive_object(scope, fields, &members)?;
                return Ok(self.terms.by(Law::ConversionByMember, received));
            }
            (Type::List(element) | Type::Set(element), Term::Tuple(mut items)) if holds_objects => {
                for item in &mut items {
                    *item = self.receive(scope, element, *item)?;
                }
                self.terms.tuple(items)
            }
            (Type::Map(element), Term::Object(mut members)) if holds_objects => {
                for (_, member) in &mut members {
                    *member = self.receive(scope, element, *member)?;
                }
                self.terms.object(members)
            }
            _ => return self.receive_whole(scope, kind, value),
        };
        Ok(self.terms.convert(&kind.of_element(Type::Any), members))
    }

    /// The objects that a `for` writes out are converted where they are written too, as a rewrite has them.
    fn receive_whole(&mut self, scope: &Scope<'_, '_>, kind: &Type, mut value: TermId) -> Evaluated {
        if let Some(element) = kind.element().filter(|element| element.is_exact_object())
            && let Some(object) = self.terms.object_of_for(value)
        {
            let object = self.receive(scope, element, object)?;
            value = self.terms.for_with_value(value, object);
        }
        Ok(self.terms.convert(kind, value))
    }

    fn receive_object(&mut self, scope: &Scope<'_, '_>, fields: &[Field], members: &[(Name, TermId)]) -> Evaluated {
        let mut received = Vec::new();
        for field in fields {
            let given = members.iter().find(|(other, _)| *other == field.name).map(|(_, member)| *member);
            received.push((field.name.clone(), self.attribute(scope, field, given)?));
        }
        Ok(self.terms.object(received))
    }

    /// An object's attribute, converted and with its `optional()` default.
    pub(super) fn attribute(&mut self, scope: &Scope<'_, '_>, field: &Field, given: Option<TermId>) -> Evaluated {
        let value = match given {
            Some(given) => given,
            None if field.default.is_some() => self.terms.null(),
            None => return Ok(self.terms.failure()),
        };
        let default = field.default.as_deref().filter(|_| field.has_fallback()).and_then(syntax::parse_expression);
        self.receive_or(scope, &field.kind, value, default.as_ref())
    }

    pub(super) fn output(&mut self, place: &Place<'_>, name: &str, marks: Marks) -> Evaluated {
        let symbol = Symbol::Output(name.into());
        self.remembered(place, marks, Definition::Symbol(symbol.clone()), |this| {
            let module = place.node.module();
            let Some((block, written)) = module.outputs.get(name).zip(module.output(name)) else {
                return Ok(this.undeclared(symbol));
            };
            let scope = Scope::of(place, marks);
            let value = this.expr(&scope, written.expr)?;
            let value = this.receive(&scope, &Variable(block).kind(), value)?;
            Ok(this.with_marks(block, marks, value))
        })
    }

    /// `steps` start with the call's name.
    fn module<'e>(&mut self, scope: &Scope<'_, 'e>, name: &Name, steps: &'e [Step]) -> Evaluated {
        let place = &scope.place;
        let Some((call, child)) = place.node.call(name) else { return Ok(self.undeclared(Symbol::Call(name.clone()))) };
        if let Some(recorded) = self.recorded(scope, steps)? {
            return Ok(recorded);
        }
        let rest = &steps[1..];
        let output = output_step(call, rest).and_then(Step::name);
        let Some(child) = child.filter(|&child| !self.waits_for_all(call, child, output)) else {
            self.wait_for(place.call(name, None));
            let value = self.gather(place, &call.block, |this, key| Ok(this.instance(place, place.call(name, key))))?;
            return self.steps(scope, value, rest);
        };
        if let Some(output) = output
            && let Some(key) = self.picked(scope, call, rest)?
        {
            let value = self.output(&place.child(call, child, Some(key)), output, scope.marks)?;
            return self.steps(scope, value, &rest[2..]);
        }
        // While a module is not enabled, nothing uses the provider that reads it.
        if scope.marks == Marks::Ignored && call.block.enabled().is_some() {
            let value = self.outputs(&place.child(call, child, None), output, scope.marks)?;
            return self.steps(scope, value, rest);
        }
        // The name of the one output that is read is no part of the value.
        if let Some(output) = output.filter(|_| call.block.enabled().is_some() && !rest[0].is_splat()) {
            let instance = self.gather(place, &call.block, |this, key| {
                let value = this.output(&place.child(call, child, key), output, scope.marks)?;
                Ok(this.terms.object(vec![(ANY_OUTPUT.into(), value)]))
            })?;
            let name = self.terms.text(ANY_OUTPUT);
            let value = self.select(scope, instance, name)?;
            return self.steps(scope, value, &rest[1..]);
        }
        let value = self.gather(place, &call.block, |this, key| {
            this.outputs(&place.child(call, child, key), output, scope.marks)
        })?;
        self.steps(scope, value, rest)
    }

    /// The one instance of a repeated call that `steps` select, where the others need not be looked at.
    fn picked<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        call: &Call,
        steps: &'e [Step],
    ) -> Result<Option<InstanceKey>, super::TooDeep> {
        let Some(index) = steps[0].key().filter(|_| call.repetition().is_some()) else { return Ok(None) };
        let index = self.expr(scope, index)?;
        let key = self.terms.as_key(index);
        // While an optional module is off, nothing uses the provider that reads it.
        if scope.marks == Marks::Ignored && call.is_optional() && key == InstanceKey::Index(0) {
            return Ok(Some(key));
        }
        let instances = self.instances(&scope.place, &call.block)?;
        let is_there = instances.keys.binary_search(&Some(key.clone())).is_ok();
        Ok((instances.decided_by.is_none() && is_there).then_some(key))
    }

    /// An instance of a module as an object: of the one output that is `wanted`, or else of all.
    fn outputs(&mut self, place: &Place<'_>, wanted: Option<&str>, marks: Marks) -> Evaluated {
        let names: Vec<&str> = match wanted {
            Some(name) => vec![name],
            None => place.node.module().outputs.keys().map(Name::as_str).collect(),
        };
        let mut members = Vec::new();
        for name in names {
            members.push((name.into(), self.output(place, name, marks)?));
        }
        Ok(self.terms.object(members))
    }

    /// Whether order is minded, and reading `output` makes the engine wait for more than the objects in its value.
    fn waits_for_all(&self, call: &Call, child: Node<'_>, output: Option<&str>) -> bool {
        if !self.minds_order {
            return false;
        }
        let Some(output) = output.and_then(|name| child.module().outputs.get(name)) else { return true };
        let is_repeated = call.repetition().is_some() && !call.is_optional();
        is_repeated || output.value("depends_on").is_some() || call.block.value("depends_on").is_some()
    }

    fn resource<'e>(&mut self, scope: &Scope<'_, 'e>, addr: &ResourceAddr, rest: &'e [Step]) -> Evaluated {
        let place = &scope.place;
        if let Some(value) = self.replaced_data(scope, addr, rest) {
            return value;
        }
        let symbol = Symbol::Resource(addr.clone());
        self.wait_for(place.resource(addr, None));
        let value = match place.node.module().resource(addr) {
            Some(block) => self.remembered(place, Marks::Kept, Definition::Symbol(symbol), |this| {
                this.gather(place, block, |this, key| Ok(this.instance(place, place.resource(addr, key))))
            })?,
            None => self.undeclared(symbol),
        };
        if addr.is_remote_state() {
            return self.remote_state(scope, addr, value, rest);
        }
        self.steps(scope, value, rest)
    }

    /// An object of an older version goes by the address that it has now.
    pub(super) fn instance(&mut self, place: &Place<'_>, address: Address) -> TermId {
        let address = match (&self.joint, self.past_of(place.node)) {
            (Some(joint), _) => joint.object(place.node, address),
            (None, Some(past)) => (past.destination)(&address),
            (None, None) => address,
        };
        let addr = address.resource.clone();
        let instance = self.terms.intern(Term::Instance(address));
        if let Some(addr) = addr.filter(|_| !self.terms.schemas.contains_key(&instance)) {
            let schema = self.schema_of(place.node, &addr);
            self.terms.schemas.insert(instance, schema);
        }
        instance
    }

    fn wait_for(&mut self, block: Address) {
        if self.minds_order {
            let block = self.terms.intern(Term::Instance(block.without_keys()));
            self.awaited.insert(block);
        }
    }
}
