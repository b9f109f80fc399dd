//! The engine reads a data source only during the apply if what it waits for has a change. That is so for its own
//! `depends_on`, and for that of each call around it. Until then its values are unknown, which replaces what has them.

use rustc_hash::FxHashMap;

use crate::addr::{Address, Mode, Name};
use crate::config::Merged;
use crate::eval::expansion::Object;
use crate::model::{Node, Referent, Symbol, references};
use crate::syntax::Reference;

/// The arguments and nested blocks of `object` that read such a data source of its module, each with the block that the
/// data source waits for. `has_a_change` is asked of a resource or a call, without keys.
pub fn arguments(object: &Object<'_>, has_a_change: impl Fn(&Address) -> bool) -> FxHashMap<Name, Address> {
    let (node, mut found) = (object.node(), FxHashMap::default());
    let module = node.module();
    let mut awaited_by_calls = object.lineage().skip(1).flat_map(|call| awaited(call.node(), call.block));
    let of_calls = awaited_by_calls.find(&has_a_change);
    let written = object.block.attributes().map(|(_, it)| (it.name.as_str(), it.value.references()));
    let nested =
        object.block.blocks().map(|(_, it)| (it.yields(), it.references().into_iter().map(|it| it.1).collect()));
    for (name, read) in written.chain(nested) {
        // To follow the locals of every object would take too long.
        let read = if of_calls.is_some() { references::through_locals(module, read) } else { read };
        for data in read.into_iter().filter_map(data_source) {
            let own = || awaited(node, data.block_in(module)?).into_iter().find(&has_a_change);
            found.extend(of_calls.clone().or_else(own).map(|block| (name.into(), block)));
        }
    }
    found
}

fn data_source(reference: Reference<'_>) -> Option<Symbol> {
    match Referent::of(reference.root, reference.steps)?.0 {
        Referent::Symbol(Symbol::Resource(addr)) if addr.mode == Mode::Data => Some(Symbol::Resource(addr)),
        _ => None,
    }
}

/// What the `depends_on` of `block`, which is in `node`, names.
fn awaited(node: Node<'_>, block: &Merged) -> Vec<Address> {
    let entries = block.parts().iter().flat_map(|part| references::in_argument(part, "depends_on"));
    entries.filter_map(|entry| Some(entry.symbol.address()?.inside(&node.instance()))).collect()
}
