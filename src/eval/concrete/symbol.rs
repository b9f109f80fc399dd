//! A value that only the engine knows, by what it is made of. Two such values can be compared across commits.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::Value;
use crate::addr::{Address, Name};
use crate::catalogue::attributes::is_an_id;
use crate::config::Type;

#[derive(Debug)]
pub struct Symbol {
    pub form: Form,
    /// Symbols share their parts, so to go through one whole can take exponential time.
    pub digest: u64,
    /// Whether a [`Form::Object`] is anywhere in it.
    pub reads_objects: bool,
}

#[derive(Debug, Hash)]
pub enum Form {
    /// What a deployment does not show, as in `var.region` or `terraform.workspace`.
    Input(Name),
    /// A managed resource's instance, or that of a call whose module was not read.
    Object(Address),
    Operation(Operator, Vec<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// A string, of strings and symbols. No two strings are neighbours.
    Text,
    /// Of a collection, and a key or an attribute's name.
    Select,
    /// Of the condition and both results.
    Conditional,
    /// A `for` over an unknown collection. Of that collection, the condition, the key (or null), and the value.
    For,
    /// A `for` over a known collection, with unknown conditions. Of a tuple or an object of `[condition, value]`.
    Filtered,
    /// The key or index of any one element, in so many loops.
    AnyKey(usize),
    /// Every instance of a block whose keys are not known. Of any one instance.
    Instances,
    /// A data source of this type. Of its arguments.
    Data(Name),
    /// A function, or an operator as it is written.
    Call(Name),
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Symbol {}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl Symbol {
    pub(super) fn kind(&self) -> Type {
        match &self.form {
            Form::Operation(Operator::Text, _) => Type::String,
            Form::Operation(Operator::Select, operands) if operands[1].as_str().is_some_and(is_an_id) => Type::String,
            _ => Type::UNKNOWN,
        }
    }
}

impl Value {
    pub fn symbol(form: Form) -> Self {
        let mut hasher = DefaultHasher::new();
        form.hash(&mut hasher);
        let reads_objects = match &form {
            Form::Input(_) => false,
            Form::Object(_) => true,
            Form::Operation(_, operands) => operands.iter().any(Self::reads_objects),
        };
        Self::Symbol(Rc::new(Symbol { form, digest: hasher.finish(), reads_objects }))
    }

    pub fn input(name: impl Into<Name>) -> Self {
        Self::symbol(Form::Input(name.into()))
    }

    pub fn operation(operator: Operator, operands: impl Into<Vec<Self>>) -> Self {
        Self::symbol(Form::Operation(operator, operands.into()))
    }

    /// The unknown result of a function or an operator.
    pub fn result_of(name: &str, arguments: impl Into<Vec<Self>>) -> Self {
        Self::operation(Operator::Call(name.into()), arguments)
    }

    pub fn form(&self) -> Option<&Form> {
        if let Self::Symbol(symbol) = self { Some(&symbol.form) } else { None }
    }

    pub fn as_operation(&self) -> Option<(&Operator, &[Self])> {
        if let Form::Operation(operator, operands) = self.form()? { Some((operator, operands)) } else { None }
    }

    /// The name and the arguments of a [`Value::result_of`].
    pub fn as_call(&self) -> Option<(&str, &[Self])> {
        if let (Operator::Call(name), arguments) = self.as_operation()? { Some((name, arguments)) } else { None }
    }

    pub fn as_object(&self) -> Option<&Address> {
        if let Form::Object(address) = self.form()? { Some(address) } else { None }
    }

    pub fn reads_objects(&self) -> bool {
        match self {
            Self::Symbol(symbol) => symbol.reads_objects,
            _ => self.children().any(Self::reads_objects),
        }
    }

    /// The elements, the members, or the operands of a symbol.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        self.children().chain(self.as_operation().into_iter().flat_map(|(_, operands)| operands))
    }
}
