//! What a name in an expression stands for, and every place that names a thing.
//!
//! References are found by parsing. A name that `for` or `dynamic` binds, a comment and a plain string are none.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::folder::FolderId;
use super::project::Project;
use super::tree::Node;
use crate::addr::{Address, Mode, ModuleInstance, Name, ProviderRef, ResourceAddr};
use crate::config::{Call, ConfigFile, Declared, Merged, Module, Provider, Repetition, Written};
use crate::source::{Location, Span};
use crate::syntax::{self, Attribute, Block, Expr, ExprKind, Reference, Step};

/// Something that a module declares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    Variable(Name),
    Local(Name),
    Output(Name),
    Call(Name),
    Resource(ResourceAddr),
    Provider(ProviderRef),
}

impl Symbol {
    /// What a top-level block declares. For `locals` that depends on the argument.
    pub fn declared_by(block: &Block, argument: &str) -> Option<Self> {
        let name = Name::from(block.label(0));
        Some(match block.kind.as_str() {
            "variable" => Self::Variable(name),
            "locals" => Self::Local(argument.into()),
            "output" => Self::Output(name),
            "module" => Self::Call(name),
            "provider" => Self::Provider(Provider::reference_of(block).ok()?),
            keyword => {
                let mode = Mode::of_keyword(keyword)?;
                Self::Resource(ResourceAddr { mode, kind: name, name: block.label(1).into() })
            }
        })
    }

    pub fn is_declared_in(&self, module: &Module) -> bool {
        match self {
            Self::Variable(name) => module.variables.contains_key(name),
            Self::Local(name) => module.local(name).is_some(),
            Self::Output(name) => module.outputs.contains_key(name),
            Self::Call(name) => module.call(name).is_some(),
            Self::Resource(addr) => module.resource(addr).is_some(),
            Self::Provider(reference) => module.provider(reference).is_some(),
        }
    }

    /// Whether it is a provider configuration that the module has no block for, and that its callers pass in.
    pub fn is_expected_by(&self, module: &Module) -> bool {
        matches!(self, Self::Provider(reference) if module.expects(reference))
    }

    /// Everything that `module` declares.
    pub fn all_in(module: &Module) -> Vec<Self> {
        let mut all: Vec<Self> = module.resources().map(|(_, it)| Self::Resource(it.addr.clone())).collect();
        all.extend(module.calls.iter().map(|call| Self::Call(call.name.clone())));
        all.extend(module.variables.keys().cloned().map(Self::Variable));
        all.extend(module.local_names().cloned().map(Self::Local));
        all.extend(module.outputs.keys().cloned().map(Self::Output));
        let expected = module.requirements.iter().flat_map(|requirement| &requirement.aliases);
        let providers: BTreeSet<_> = module.providers.iter().map(|it| &it.reference).chain(expected).collect();
        all.extend(providers.into_iter().cloned().map(Self::Provider));
        all
    }

    /// Its block, with those that override it. A local has none of its own.
    pub fn block_in<'m>(&self, module: &'m Module) -> Option<&'m Merged> {
        match self {
            Self::Variable(name) => module.variables.get(name),
            Self::Local(_) => None,
            Self::Output(name) => module.outputs.get(name),
            Self::Call(name) => Some(&module.call(name)?.block),
            Self::Resource(addr) => module.resource(addr),
            Self::Provider(reference) => Some(&module.provider(reference)?.block),
        }
    }

    pub fn location_in(&self, module: &Module) -> Option<Location> {
        let Self::Local(name) = self else { return Some(self.block_in(module)?.location()) };
        let block = module.locals_block(name)?;
        Some(block.file.at(block.body.attribute(name)?.name_span))
    }

    /// For a resource or a call: its address in its own module.
    pub fn address(&self) -> Option<Address> {
        let here = ModuleInstance::default();
        match self {
            Self::Call(name) => Some(Address::of_module(here.child(name, None))),
            Self::Resource(addr) => Some(Address::of_resource(here, addr.clone(), None)),
            _ => None,
        }
    }

    /// The same kind of thing, with another last word.
    pub fn named(&self, name: &str) -> Self {
        let mut renamed = self.clone();
        match &mut renamed {
            Self::Variable(old) | Self::Local(old) | Self::Output(old) | Self::Call(old) => *old = name.into(),
            Self::Resource(addr) => addr.name = name.into(),
            Self::Provider(reference) => reference.alias = Some(name.into()),
        }
        renamed
    }

    /// The last word of it. A file without this word does not refer to it.
    pub fn name(&self) -> &str {
        match self {
            Self::Variable(name) | Self::Local(name) | Self::Output(name) | Self::Call(name) => name,
            Self::Resource(addr) => &addr.name,
            Self::Provider(reference) => reference.alias.as_ref().unwrap_or(&reference.name),
        }
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Call(name) => write!(f, "module.{name}"),
            Self::Resource(addr) => addr.fmt(f),
            Self::Provider(reference) => write!(f, "provider.{reference}"),
        }
    }
}

/// What the start of a reference stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Referent<'a> {
    Symbol(Symbol),
    /// `each.key` or `count.index`.
    Key,
    /// `each.value`.
    Element,
    /// `path.module`, `path.root` or `path.cwd`, by its last word.
    Path(&'a str),
    /// `terraform.workspace` and the like, by its last word.
    Engine(&'a str),
    /// `self`, in a provisioner or a condition.
    Own,
}

impl<'a> Referent<'a> {
    /// What `root` and the first of `steps` stand for, and the steps that select from it.
    pub fn of(root: &'a str, steps: &'a [Step]) -> Option<(Self, &'a [Step])> {
        if root == "self" {
            return Some((Self::Own, steps));
        }
        let (first, rest) = steps.split_first()?;
        let name = first.name()?;
        let referent = match (root, name) {
            ("var", _) => Self::Symbol(Symbol::Variable(name.into())),
            ("local", _) => Self::Symbol(Symbol::Local(name.into())),
            ("module", _) => Self::Symbol(Symbol::Call(name.into())),
            ("each", "key") | ("count", "index") => Self::Key,
            ("each", "value") => Self::Element,
            ("each" | "count", _) => return None,
            ("path", _) => Self::Path(name),
            ("terraform" | "tofu", _) => Self::Engine(name),
            _ => return Self::resource(root, name, rest),
        };
        Some((referent, rest))
    }

    fn resource(root: &str, second: &str, steps: &'a [Step]) -> Option<(Self, &'a [Step])> {
        let (addr, rest) = match Mode::of_keyword(root) {
            Some(mode) => {
                (ResourceAddr { mode, kind: second.into(), name: steps.first()?.name()?.into() }, &steps[1..])
            }
            None => (ResourceAddr { mode: Mode::Managed, kind: root.into(), name: second.into() }, steps),
        };
        Some((Self::Symbol(Symbol::Resource(addr)), rest))
    }
}

/// What a reference is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value,
    /// An entry of `depends_on`.
    Dependency,
    /// An entry of `replace_triggered_by`.
    Trigger,
    /// An end of a `moved` block, or the `from` of a `removed` block. It need not be declared.
    Past,
    /// The `to` of an `import`, or a test's `target` or `expect_failures`.
    Target,
    /// The name of an argument that sets a variable in a test.
    Assignment,
}

/// One place that names a symbol.
#[derive(Clone, Debug)]
pub struct Use<'m> {
    pub file: &'m Arc<ConfigFile>,
    /// The top-level block that it is in.
    pub block: &'m Block,
    /// The innermost argument that it is in.
    pub argument: &'m str,
    pub role: Role,
    pub symbol: Symbol,
    /// The text that names the symbol: `aws_vpc.main` in `aws_vpc.main[0].id`.
    pub span: Span,
    /// The whole reference. In an older `depends_on` it is a string.
    pub expr: &'m Expr,
    /// The steps that select from the symbol.
    pub rest: &'m [Step],
}

impl<'m> Use<'m> {
    /// What the reference is part of.
    pub fn owner(&self) -> Option<Symbol> {
        let mut scoped = self.block.body.blocks_of("data");
        let data = scoped.find(|data| self.block.kind == "check" && data.span.contains(self.span));
        Symbol::declared_by(data.unwrap_or(self.block), self.argument)
    }

    pub fn location(&self) -> Location {
        self.file.at(self.expr.span)
    }

    /// The expressions around the reference, from the nearest to the whole argument.
    pub fn enclosing(&self) -> Vec<&'m Expr> {
        let mut block = self.block;
        while let Some(nested) = block.body.blocks.iter().find(|nested| nested.span.contains(self.span)) {
            block = nested;
        }
        let mut around = Vec::new();
        let mut next = block.body.value(self.argument);
        while let Some(expr) = next.filter(|expr| !std::ptr::eq(*expr, self.expr)) {
            around.push(expr);
            next = expr.children().into_iter().map(|(child, _)| child).find(|child| child.span.contains(self.span));
        }
        around.reverse();
        around
    }

    /// For a use of `call`: the step that names an output. `None` if it takes the module, or an instance, as a whole.
    pub fn output(&self, call: &Call) -> Option<&'m Step> {
        output_step(call, self.rest)
    }
}

/// Among the steps after `module.NAME`, the one that names an output.
pub fn output_step<'e>(call: &Call, steps: &'e [Step]) -> Option<&'e Step> {
    steps.get(selecting_position(Repetition::of(&call.block), steps)?)
}

/// Among the steps after a block's name, the place of the one that names an attribute or an output.
pub fn selecting_position(repetition: Repetition, steps: &[Step]) -> Option<usize> {
    let position = match (repetition, steps.first()?.is_splat()) {
        (Repetition::Once, false) => 0,
        // A splat takes a map as one element, so the name after it is a key.
        (Repetition::ForEach, true) => return None,
        _ => 1,
    };
    steps.get(position)?.name().map(|_| position)
}

/// For a use that takes all instances of a repeated block: the steps that then name an output or an attribute of one.
/// That is `id` in `[for app in module.app : app.id]` and in `values(module.app)[*].id`.
pub fn selected_later<'m>(found: &Use<'m>) -> Vec<&'m Step> {
    let is_all = |expr: &Expr| {
        let inner = expr.as_call("values").and_then(<[Expr]>::first).unwrap_or(expr);
        std::ptr::eq(inner.unwrapped(), found.expr)
    };
    let mut steps: Vec<&Step> = Vec::new();
    if !found.rest.is_empty() {
        return Vec::new();
    }
    if found.block.body.value("for_each").is_some_and(is_all) {
        let elements = found.block.references().into_iter().filter(|(_, it)| it.is("each", "value"));
        steps.extend(elements.filter_map(|(_, element)| element.steps.get(1)));
    }
    found.block.body.walk(&mut |expr| match &expr.kind {
        ExprKind::Traversal(base, after) if is_all(base) => steps.extend(after.get(1)),
        ExprKind::Traversal(base, after) if base.as_call("one").is_some_and(|it| it.iter().any(is_all)) => {
            steps.extend(after.first());
        }
        ExprKind::For(each) if is_all(&each.collection) => {
            let inside = each.key.iter().chain([&each.value]).chain(&each.condition).flat_map(Expr::references);
            steps.extend(inside.filter(|it| it.root == each.value_name).filter_map(|it| it.steps.first()));
        }
        _ => {}
    });
    steps.retain(|step| step.name().is_some());
    steps
}

/// What a file declares, each with the text that ends in its name. Provider configurations are left out.
pub fn declarations(file: &ConfigFile) -> Vec<(Symbol, Span)> {
    let mut found = Vec::new();
    for block in &file.document().body.blocks {
        match block.kind.as_str() {
            "provider" => {}
            "locals" => {
                found.extend(block.body.attributes.iter().map(|it| (Symbol::Local(it.name.clone()), it.name_span)))
            }
            "check" => {
                let scoped = block.body.blocks_of("data");
                found.extend(scoped.filter_map(|data| Some((Symbol::declared_by(data, "")?, data.name_span))));
            }
            _ => found.extend(Symbol::declared_by(block, "").map(|symbol| (symbol, block.name_span))),
        }
    }
    found
}

/// Every use in a module's own files.
pub fn in_module(module: &Module) -> Vec<Use<'_>> {
    module.files().flat_map(in_file).collect()
}

pub fn in_file(file: &Arc<ConfigFile>) -> Vec<Use<'_>> {
    file.document().body.blocks.iter().flat_map(|block| in_block(file, block)).collect()
}

/// Every use in a top-level block of a configuration file.
pub fn in_block<'m>(file: &'m Arc<ConfigFile>, block: &'m Block) -> Vec<Use<'m>> {
    let mut finder = Finder { file, block, is_test: false, found: Vec::new() };
    finder.body(block);
    if block.kind == "terraform" {
        // OpenTofu lets a backend read variables and locals. The other names here belong to the block itself.
        finder.found.retain(|found| matches!(found.symbol, Symbol::Variable(_) | Symbol::Local(_)));
    }
    finder.found
}

/// Every use in one argument of a top-level block.
pub fn in_argument<'m>(block: &'m Declared, name: &str) -> Vec<Use<'m>> {
    let mut finder = Finder { file: &block.file, block, is_test: false, found: Vec::new() };
    if let Some((attribute, role)) = block.body.attribute(name).zip(role(&block.kind, name)) {
        finder.value(&attribute.name, &attribute.value, role, &[]);
    }
    finder.found
}

/// Every use in `folder`'s files and in the tests that run it.
pub fn with_tests(project: &Project, folder: FolderId) -> Vec<Use<'_>> {
    let mut found = in_module(&project.folder(folder).module);
    found.extend(in_tests(project, folder));
    found
}

/// Every use of `symbol` in `folder`'s files and in the tests that run it.
pub fn to<'p>(project: &'p Project, folder: FolderId, symbol: &Symbol) -> Vec<Use<'p>> {
    let files = project.folder(folder).module.files().filter(|file| file.mentions(symbol.name()));
    let mut found: Vec<Use<'p>> = files.flat_map(in_file).collect();
    found.extend(in_tests(project, folder));
    found.retain(|found| found.symbol == *symbol);
    found
}

/// The uses of `folder`'s symbols in test files. A `run` is about the folder beside it, unless it names another.
pub fn in_tests(project: &Project, folder: FolderId) -> Vec<Use<'_>> {
    let dir = &project.folder(folder).module.dir;
    let mut found = Vec::new();
    for home in project.testers(folder).iter().map(|&id| project.folder(id)) {
        let is_about = |block: &Block| module_run_by(&home.module.dir, block) == *dir;
        for file in &home.tests {
            found.extend(in_test_file(file, &is_about));
        }
    }
    found
}

/// The folder of the module that `block`, in a test file of the folder `home`, is about.
pub(super) fn module_run_by(home: &Path, block: &Block) -> PathBuf {
    let source = block.body.blocks_of("module").find_map(|module| module.body.value("source")?.as_str());
    source.map_or_else(|| home.to_owned(), |source| home.join(source).clean())
}

fn in_test_file<'m>(file: &'m Arc<ConfigFile>, is_about: &dyn Fn(&Block) -> bool) -> Vec<Use<'m>> {
    let mut found = Vec::new();
    let runs: Vec<&Block> = file.blocks().iter().filter(|block| block.kind == "run" && is_about(block)).collect();
    for block in file.blocks() {
        let mut finder = Finder { file, block, is_test: true, found: Vec::new() };
        // The file's own variables and overrides reach every run.
        if is_about(block) || (block.kind != "run" && !runs.is_empty()) {
            finder.body(block);
        }
        finder.outputs_of_runs(&runs);
        found.append(&mut finder.found);
    }
    found
}

struct Finder<'m> {
    file: &'m Arc<ConfigFile>,
    block: &'m Block,
    is_test: bool,
    found: Vec<Use<'m>>,
}

impl<'m> Finder<'m> {
    /// Visits a block in which the engine gives some arguments a meaning of its own.
    fn body(&mut self, block: &'m Block) {
        for attribute in &block.body.attributes {
            if self.is_test && block.kind == "variables" {
                self.assignment(attribute);
            }
            if let Some(role) = role(&block.kind, &attribute.name) {
                self.value(&attribute.name, &attribute.value, role, &[]);
            }
        }
        for nested in &block.body.blocks {
            let is_scoped_data = block.kind == "check" && nested.kind == "data";
            let is_engines = matches!(nested.kind.as_str(), "lifecycle" | "provisioner");
            if is_scoped_data || is_engines || (self.is_test && nested.kind != "dynamic") {
                self.body(nested);
            } else {
                nested
                    .arguments(&mut Vec::new(), &mut |name, value, bound| self.value(name, value, Role::Value, bound));
            }
        }
    }

    fn value(&mut self, argument: &'m str, value: &'m Expr, role: Role, bound: &[&str]) {
        for reference in value.references() {
            if bound.contains(&reference.root) {
                continue;
            }
            // The `each.key` in `to = a.b[each.key]` is a value like any other.
            let is_index = self.found.last().is_some_and(|outer| outer.expr.span.contains(reference.expr.span));
            if let Some((symbol, rest)) = self.symbol(reference) {
                let span = reference.prefix(reference.steps.len() - rest.len());
                let role = if is_index { Role::Value } else { role };
                let (file, block, expr) = (self.file, self.block, reference.expr);
                self.found.push(Use { file, block, argument, role, symbol, span, expr, rest });
            }
        }
        if role == Role::Dependency {
            for (entry, _) in value.children() {
                self.quoted_dependency(argument, entry);
            }
        }
    }

    fn symbol(&self, reference: Reference<'m>) -> Option<(Symbol, &'m [Step])> {
        match (reference.root, Referent::of(reference.root, reference.steps)?) {
            ("output", (_, rest)) if self.is_test => Some((Symbol::Output(reference.name(0)?.into()), rest)),
            ("run" | "check", _) if self.is_test => None,
            (_, (Referent::Symbol(symbol), rest)) => Some((symbol, rest)),
            _ => None,
        }
    }

    /// `depends_on = ["aws_vpc.main"]`, as 0.11 wrote it.
    fn quoted_dependency(&mut self, argument: &'m str, entry: &'m Expr) {
        let Some(parsed) = entry.as_str().and_then(syntax::parse_expression) else { return };
        let Some((root, steps)) = parsed.as_reference() else { return };
        let Some((Referent::Symbol(symbol), rest)) = Referent::of(root, steps) else { return };
        let length = Reference { expr: &parsed, root, steps }.prefix(steps.len() - rest.len()).range().len();
        let span = Span::new(entry.span.start() + 1, entry.span.start() + 1 + length);
        let (file, block) = (self.file, self.block);
        self.found.push(Use { file, block, argument, role: Role::Dependency, symbol, span, expr: entry, rest: &[] });
    }

    fn assignment(&mut self, attribute: &'m Attribute) {
        self.found.push(Use {
            file: self.file,
            block: self.block,
            argument: &attribute.name,
            role: Role::Assignment,
            symbol: Symbol::Variable(attribute.name.clone()),
            span: attribute.name_span,
            expr: &attribute.value,
            rest: &[],
        });
    }

    /// `run.setup.id` reads the output `id` of the module that `setup` ran. The span covers all three words.
    fn outputs_of_runs(&mut self, runs: &[&Block]) {
        for (argument, reference) in self.block.references() {
            if let Some(output) = reference.name(1)
                && runs.iter().any(|run| reference.is("run", run.label(0)))
            {
                self.found.push(Use {
                    file: self.file,
                    block: self.block,
                    argument,
                    role: Role::Value,
                    symbol: Symbol::Output(output.into()),
                    span: reference.prefix(2),
                    expr: reference.expr,
                    rest: &reference.steps[2..],
                });
            }
        }
    }
}

/// `None` for an argument whose words are keywords, types or providers.
fn role(block: &str, argument: &str) -> Option<Role> {
    let is_resource = Mode::of_keyword(block).is_some();
    match (block, argument) {
        ("variable" | "output", "type") | ("module" | "run", "providers") | ("import" | "removed", "provider") => None,
        ("lifecycle", "ignore_changes") | ("provisioner", "when" | "on_failure") => None,
        (_, "provider") if is_resource => None,
        ("module" | "output", "depends_on") => Some(Role::Dependency),
        (_, "depends_on") if is_resource => Some(Role::Dependency),
        ("lifecycle", "replace_triggered_by") => Some(Role::Trigger),
        ("moved" | "removed", "from" | "to") => Some(Role::Past),
        ("import", "to") | ("run", "expect_failures") | ("plan_options", "target" | "replace") => Some(Role::Target),
        ("override_resource" | "override_data" | "override_module", "target") => Some(Role::Target),
        _ => Some(Role::Value),
    }
}

/// `found`, and the references in each local of `module` that these lead to.
pub fn through_locals<'m>(module: &'m Module, mut found: Vec<Reference<'m>>) -> Vec<Reference<'m>> {
    let mut seen = std::collections::BTreeSet::new();
    let mut next = 0;
    while let Some(&reference) = found.get(next) {
        next += 1;
        let local = reference.name(0).filter(|name| reference.root == "local" && seen.insert(*name));
        found.extend(local.and_then(|name| module.local(name)).iter().flat_map(|local| local.expr.references()));
    }
    found
}

/// What defines the local, the variable or the output that `reference` reads, and the module where that is written.
pub fn definition<'p>(node: Node<'p>, reference: Reference<'_>) -> Option<(Node<'p>, Written<'p>)> {
    let (Referent::Symbol(symbol), rest) = Referent::of(reference.root, reference.steps)? else { return None };
    match symbol {
        Symbol::Local(name) => Some((node, node.module().local(&name)?)),
        Symbol::Variable(name) => {
            if let Some((parent, call)) = node.caller()
                && let Some(argument) = call.input(&name)
            {
                return Some((parent, argument));
            }
            Some((node, node.module().variable(&name)?.default()?))
        }
        Symbol::Call(name) => {
            let (call, child) = node.call(&name)?;
            let child = child?;
            Some((child, child.module().output(output_step(call, rest)?.name()?)?))
        }
        Symbol::Output(_) | Symbol::Resource(_) | Symbol::Provider(_) => None,
    }
}
