//! Whether an unknown value is likely to be the same one, written in another way.

use rustc_hash::FxHashSet;

use super::super::diff::Diff;
use crate::addr::Address;
use crate::eval::concrete::{Form, Operator, Value};

/// Whether the two have the same text and read the same variables, in the same order. One may take from a data source or a
/// new variable what the other took from elsewhere.
pub fn is_respelled(diff: &Diff<'_, '_>, old: &Value, new: &Value) -> bool {
    if old.is_known() || new.is_known() {
        return false;
    }
    let [was, is] = [old, new].map(|value| Spelling::of(diff, value));
    was.text == is.text
        && !was.reads_other_data_than(&is)
        && !was.selects_other_than(&is)
        && !was.reads_another_call(diff, &is)
}

/// Whether the value reads a variable of the root that only one version has.
pub fn reads_a_one_sided_variable(diff: &Diff<'_, '_>, value: &Value) -> bool {
    let spelling = Spelling::of(diff, value);
    let mut of_data = spelling.data.iter().flat_map(|data| data.parts());
    spelling.has_one_sided_variable || of_data.any(|arguments| reads_a_one_sided_variable(diff, arguments))
}

#[derive(Default)]
struct Spelling<'v> {
    text: String,
    has_one_sided_variable: bool,
    /// The data sources that it reads. Their arguments are no part of `text`.
    data: Vec<&'v Value>,
    /// What it takes from a value that is no block, as `.name` from a remote state's `outputs`. That is no part of `text`.
    selections: Vec<(&'v Value, &'v Value)>,
    /// The calls that it reads, whose modules were not read.
    calls: Vec<&'v Address>,
}

impl<'v> Spelling<'v> {
    fn of(diff: &Diff<'_, '_>, value: &'v Value) -> Self {
        let mut spelling = Self::default();
        let mut seen = FxHashSet::default();
        let mut waiting = vec![value];
        while let Some(value) = waiting.pop() {
            match value.form() {
                _ if matches!(value, Value::Symbol(symbol) if !seen.insert(symbol.digest)) => {}
                Some(Form::Input(name)) if is_in_both(diff, value) => spelling.text += name,
                Some(Form::Input(name)) => spelling.has_one_sided_variable |= name.starts_with("var."),
                Some(Form::Operation(Operator::Data(_), _)) => spelling.data.push(value),
                // `.id` and `.bucket` of a resource are one value. Two attributes of a variable are two.
                Some(Form::Operation(Operator::Select, operands))
                    if operands[1].is_known() && !is_in_both(diff, &operands[0]) =>
                {
                    if operands[0].as_operation().is_some_and(|(operator, _)| !matches!(operator, Operator::Data(_))) {
                        spelling.selections.push((&operands[0], &operands[1]));
                    }
                    waiting.push(&operands[0]);
                }
                Some(Form::Object(address)) if address.resource.is_none() => spelling.calls.push(address),
                _ => {
                    spelling.text += &value.text().unwrap_or_default();
                    waiting.extend(value.parts());
                }
            }
        }
        spelling
    }

    /// Whether it takes something from a value, and `new` takes something else from that value instead.
    fn selects_other_than(&self, new: &Self) -> bool {
        let added: Vec<_> = new.selections.iter().filter(|it| !self.selections.contains(it)).collect();
        let mut gone = self.selections.iter().filter(|it| !new.selections.contains(it));
        gone.any(|(source, _)| added.iter().any(|(other, _)| other == source))
    }

    /// Whether `new` reads another call in place of one that is still there.
    fn reads_another_call(&self, diff: &Diff<'_, '_>, new: &Self) -> bool {
        let now: Vec<Address> = self.calls.iter().map(|call| diff.destination(call)).collect();
        now.iter().any(|call| !new.calls.contains(&call) && !diff.new.find(call).is_absent())
            && new.calls.iter().any(|call| !now.contains(call))
    }

    /// Whether a data source is gone, and one of its type with other known arguments has come.
    fn reads_other_data_than(&self, new: &Self) -> bool {
        let known_kind = |data: &'v Value| match data.as_operation() {
            Some((kind, [arguments])) if arguments.is_known() => Some(kind),
            _ => None,
        };
        let added: Vec<&Operator> =
            new.data.iter().filter(|it| !self.data.contains(it)).filter_map(|it| known_kind(it)).collect();
        self.data
            .iter()
            .filter(|it| !new.data.contains(it))
            .filter_map(|it| known_kind(it))
            .any(|it| added.contains(&it))
    }
}

/// Whether the value is a variable of the root that both versions have, or a part of one.
fn is_in_both(diff: &Diff<'_, '_>, value: &Value) -> bool {
    match value.form() {
        Some(Form::Input(name)) => {
            let variable = name.strip_prefix("var.").and_then(|rest| rest.split(['.', '[']).next());
            variable.is_some_and(|name| [diff.old, diff.new].iter().all(|it| it.top.module().variable(name).is_some()))
        }
        Some(Form::Operation(Operator::Select, operands)) => is_in_both(diff, &operands[0]),
        _ => false,
    }
}
