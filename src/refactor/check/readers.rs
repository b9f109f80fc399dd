//! Who refers to whom, block by block, with variables, locals and outputs followed.

use rustc_hash::FxHashMap;

use super::lookup::Lookup;
use crate::addr::{Address, Name};
use crate::model::Node;

/// A block and one of its arguments. A root's output has the root's empty address, and its own name.
pub type Reader = (Address, Name);

/// For each block, without keys, what reads it.
pub fn readers<'p>(lookup: &mut Lookup<'p>, top: Node<'p>) -> FxHashMap<Address, Vec<Reader>> {
    let evaluator = &mut lookup.evaluator;
    let mut values = Vec::new();
    for node in top.all() {
        let place = evaluator.any_place(node);
        let module = node.module();
        for (_, resource) in module.resources() {
            let Some(block) = module.resource(&resource.addr) else { continue };
            let key = evaluator.instances(&place, block).ok().and_then(|it| it.keys.first().cloned()).flatten();
            let arguments = evaluator.arguments(&place, &resource.addr, block, key.as_ref());
            values.push((place.resource(&resource.addr, None), arguments.unwrap_or_default()));
        }
        for (call, _) in node.calls().filter(|(_, child)| child.is_none()) {
            let key = evaluator.instances(&place, &call.block).ok().and_then(|it| it.keys.first().cloned()).flatten();
            values.push((
                place.call(&call.name, None),
                evaluator.inputs_of(&place, call, key.as_ref()).unwrap_or_default(),
            ));
        }
    }
    let place = evaluator.any_place(top);
    let outputs = top.module().outputs.keys();
    let outputs = outputs.filter_map(|name| Some((name.clone(), evaluator.output_value(&place, name).ok()?)));
    values.push((Address::default(), outputs.collect()));

    let mut found: FxHashMap<Address, Vec<Reader>> = FxHashMap::default();
    for (reader, arguments) in values {
        for (name, value) in arguments {
            for object in evaluator.ingredients(value).objects {
                found.entry(object.without_keys()).or_default().push((reader.without_keys(), name.clone()));
            }
        }
    }
    for readers in found.values_mut() {
        readers.sort();
        readers.dedup();
    }
    found
}
