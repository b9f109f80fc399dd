//! Reads the elements of a list back from a state, through the attributes that a block sets to them.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::addr::{Address, InstanceKey, ModuleInstance, Name};
use crate::config::secrets::Scanner;
use crate::config::{Call, Merged};
use crate::model::{Moves, Node, Symbol};
use crate::rewrite::expression::printed;
use crate::state::{Instance, State};
use crate::syntax::{Block, Expr, ExprKind, Step};

/// An attribute, or a part of one, that holds the element.
struct ElementAttribute {
    /// Its resource, from the module that has the `count`, without keys.
    holder: Address,
    path: Vec<String>,
}

pub struct StoredElements<'p> {
    node: Node<'p>,
    /// The block with the `count`, from `node`.
    block: Address,
    all: Vec<ElementAttribute>,
}

impl<'p> StoredElements<'p> {
    /// `spellings` are the ways in which the block writes the element.
    pub fn of(node: Node<'p>, symbol: &Symbol, spellings: &[String]) -> Self {
        let mut all = element_attributes(node, symbol, spellings);
        all.retain(|attribute| !attribute.path.iter().any(|name| Scanner::default().is_secret_name(name)));
        Self { node, block: symbol.address().unwrap_or_default(), all }
    }

    /// For each instance of the module that has objects of the block: the element at each index, where all that
    /// hold it agree.
    pub fn read(&self, state: &State) -> BTreeMap<ModuleInstance, Vec<Option<Name>>> {
        let mut found: BTreeMap<ModuleInstance, BTreeMap<u64, Vec<Name>>> = BTreeMap::new();
        for (module, address, object) in self.objects(state) {
            let key = address.module.0.first().map_or(&address.key, |(_, key)| key);
            let Some(InstanceKey::Index(index)) = key else { continue };
            let held = self.all.iter().filter(|attribute| attribute.holder == address.without_keys());
            let elements = found.entry(module).or_default().entry(*index).or_default();
            elements.extend(held.filter_map(|attribute| stored(state, &object, &attribute.path)));
        }
        found.into_iter().map(|(module, by_index)| (module, in_order(&by_index))).collect()
    }

    /// The block's objects, where the `moved` blocks take them: each with its module, and its address in that.
    fn objects(&self, state: &State) -> Vec<(ModuleInstance, Address, Instance)> {
        let moves = Moves::of(self.node.top());
        let block = self.block.inside(&self.node.instance());
        let depth = self.node.path().0.len();
        let mut objects = Vec::new();
        for resource in &state.resources {
            let whole = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
            if !moves.concerns(&whole) && !block.contains(&whole.without_keys()) {
                continue;
            }
            for object in state.instances(resource).into_iter().filter(|object| !object.deposed) {
                let address = moves.follow(&whole.clone().with_last_key(object.key.clone()));
                if block.contains(&address.without_keys()) {
                    objects.push((ModuleInstance(address.module.0[..depth].to_vec()), address.below(depth), object));
                }
            }
        }
        objects
    }
}

/// Where a block's own objects do not show the elements, those of another block that indexes the same list can.
pub fn ask_others(
    node: Node<'_>,
    spellings: &[String],
    state: &State,
    module: &ModuleInstance,
    found: &mut Vec<Option<Name>>,
) {
    let is_complete = |elements: &[Option<Name>]| elements.iter().all(Option::is_some);
    if is_complete(found) {
        return;
    }
    let mut answers = Vec::new();
    for other in &Symbol::all_in(node.module()) {
        let stored_elements = StoredElements::of(node, other, spellings);
        if !stored_elements.all.is_empty() {
            answers.extend(stored_elements.read(state).remove(module));
        }
    }
    answers.retain(|answer| answer.len() == found.len() && is_complete(answer));
    answers.dedup();
    if let [agreed] = &answers[..] {
        found.clone_from(agreed);
    }
}

fn in_order(by_index: &BTreeMap<u64, Vec<Name>>) -> Vec<Option<Name>> {
    let mut elements = Vec::new();
    for (position, (index, held)) in (0..).zip(by_index) {
        let is_sure = position == *index && held.iter().all(|element| *element == held[0]);
        elements.push(if is_sure { held.first().cloned() } else { None });
    }
    elements
}

fn element_attributes(node: Node<'_>, symbol: &Symbol, spellings: &[String]) -> Vec<ElementAttribute> {
    let (Some(holder), Some(block)) = (symbol.address(), symbol.block_in(node.module())) else { return Vec::new() };
    let Symbol::Call(name) = symbol else {
        return paths_in(block, spellings)
            .into_iter()
            .map(|path| ElementAttribute { holder: holder.clone(), path })
            .collect();
    };
    let Some((call, Some(child))) = node.call(name) else { return Vec::new() };
    let spellings = spellings_inside(call, spellings);
    if spellings.is_empty() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for inner in &Symbol::all_in(child.module()) {
        for attribute in element_attributes(child, inner, &spellings) {
            found.push(ElementAttribute { holder: attribute.holder.inside(&holder.module), ..attribute });
        }
    }
    found
}

/// With `user = LIST[count.index]` on the call, `LIST[count.index].name` is `var.user.name` in the module.
fn spellings_inside(call: &Call, spellings: &[String]) -> Vec<String> {
    let mut inside = Vec::new();
    for (_, argument) in call.block.attributes().filter(|(_, it)| Call::is_input(&it.name)) {
        let text = printed(argument.value.unwrapped());
        for rest in spellings.iter().filter_map(|spelling| spelling.strip_prefix(&text)) {
            if rest.is_empty() || rest.starts_with('.') || rest.starts_with("[\"") {
                inside.push(format!("var.{}{rest}", argument.name));
            }
        }
    }
    inside
}

/// Where a state keeps each value of the block that is one of `spellings`.
fn paths_in(block: &Merged, spellings: &[String]) -> Vec<Vec<String>> {
    let mut values: Vec<(Vec<String>, &Expr)> = Vec::new();
    values.extend(block.attributes().map(|(_, it)| (vec![it.name.to_string()], &it.value)));
    let nested: Vec<&Block> = block.blocks().map(|(_, nested)| nested).collect();
    for only in nested.iter().filter(|it| nested.iter().filter(|other| other.yields() == it.kind).count() == 1) {
        let path = |name: &str| vec![only.kind.to_string(), "0".to_owned(), name.to_owned()];
        values.extend(only.body.attributes.iter().map(|it| (path(&it.name), &it.value)));
    }
    let mut paths = Vec::new();
    while let Some((path, value)) = values.pop() {
        if let ExprKind::Object(members) = &value.unwrapped().kind {
            let named = members.iter().filter_map(|member| Some((member.key.as_str()?, &member.value)));
            values.extend(named.map(|(name, value)| ([&path[..], &[name.to_owned()]].concat(), value)));
        } else if spellings.contains(&printed(value.unwrapped())) {
            paths.push(path);
        }
    }
    paths.retain(|path| !is_ignored(block, path));
    paths
}

/// Under `ignore_changes`, a state keeps the element that the object was created with, whatever the list is now.
fn is_ignored(block: &Merged, path: &[String]) -> bool {
    let lifecycles = block.parts().iter().flat_map(|part| part.body.blocks_of("lifecycle"));
    for list in lifecycles.filter_map(|lifecycle| lifecycle.body.value("ignore_changes")) {
        let ExprKind::Tuple(entries) = &list.kind else { return true };
        if entries.iter().any(|entry| may_cover(entry, path)) {
            return true;
        }
    }
    false
}

/// `tags` and `tags["Name"]` cover `tags.Name`, and `tags["Team"]` does not.
fn may_cover(entry: &Expr, path: &[String]) -> bool {
    let unquoted = entry.unquoted();
    let Some((root, steps)) = unquoted.as_reference() else { return true };
    let names = std::iter::once(root).chain(steps.iter().map_while(Step::name));
    names.zip(path).all(|(name, own)| name == own)
}

/// `None` for what is marked sensitive, and for anything but a string, a number or a bool.
fn stored(state: &State, object: &Instance, path: &[String]) -> Option<Name> {
    let (attribute, below) = path.split_first()?;
    let whole: Json = serde_json::from_str(state.attribute(object, attribute)?.get()).ok()?;
    // An attribute of no fixed type is stored with its type.
    let is_tagged = whole.as_object().is_some_and(|it| it.len() == 2 && it.contains_key("type"));
    let mut value = if is_tagged { whole.get("value").unwrap_or(&whole) } else { &whole };
    for step in below {
        value = value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))?;
    }
    match value {
        Json::String(text) => Some(text.into()),
        Json::Number(number) if !number.is_f64() => Some(number.to_string().into()),
        Json::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    }
}
