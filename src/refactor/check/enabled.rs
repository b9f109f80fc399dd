//! OpenTofu's `lifecycle { enabled = … }` takes an object away while its block stays. The prover does not evaluate it.

use super::lookup::blocks_to;
use super::versions::Versions;
use crate::addr::{Address, Flavor, Mode};
use crate::config::Merged;
use crate::model::Node;
use crate::syntax;

/// The blocks that the base has too, and whose `enabled` is new or edited.
pub fn edited<'p>(versions: &Versions, before: Node<'p>, after: Node<'p>) -> Vec<Address> {
    let mut found = Vec::new();
    if after.target().flavor() != Flavor::OpenTofu {
        return found;
    }
    for node in after.all().filter(|node| versions.is_edited(*node)) {
        let managed = node.module().resources().filter(|(_, resource)| resource.addr.mode == Mode::Managed);
        let resources = managed.map(|(_, it)| Address::of_resource(node.instance(), it.addr.clone(), None));
        let calls = node.module().calls.iter().map(|call| Address::of_module(node.instance().child(&call.name, None)));
        for address in resources.chain(calls) {
            let condition = |top| blocks_to(top, &address).last().and_then(|block| condition_of(block));
            let is_switch = condition(after).is_some_and(|now| now != "true" && Some(now) != condition(before));
            if is_switch && before.declaring(&address).is_some() {
                found.push(address);
            }
        }
    }
    found
}

fn condition_of(block: &Merged) -> Option<String> {
    let mut lifecycles = block.blocks().map(|(_, block)| block).filter(|block| block.kind == "lifecycle");
    let value = lifecycles.find_map(|lifecycle| lifecycle.body.value("enabled"))?;
    Some(syntax::print(value, &mut |_| None))
}
