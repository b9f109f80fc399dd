//! Reading and writing the modules of format 3, which Terraform 0.11 writes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::fields::{Fields, Style};
use super::format4::{end_of_value, member};
use super::{Conflict, Content, Editor, Object};
use crate::addr::{Address, InstanceKey, ModuleInstance};
use crate::state::rewrite::quote;
use crate::state::{Patch, State};

pub(super) fn can_hold(address: &Address) -> bool {
    address.module.0.iter().all(|(_, key)| key.is_none()) && matches!(address.key, None | Some(InstanceKey::Index(_)))
}

pub(super) fn read(state: &Arc<State>, resource: &Address, entries: &[(Option<u64>, Range<usize>)]) -> Content {
    let object = |(index, range): &(Option<u64>, Range<usize>)| Object {
        key: index.map(InstanceKey::Index),
        fields: Fields::parse(&state.bytes()[range.clone()]),
        home: Arc::clone(state),
        block: resource.clone(),
        start: Address { key: index.map(InstanceKey::Index), ..resource.clone() },
    };
    Content { head: Fields::default(), objects: entries.iter().map(object).collect() }
}

pub(super) fn write(editor: &mut Editor, style: &Style, patch: &mut Patch) -> Result<(), Conflict> {
    let mut resources: BTreeMap<ModuleInstance, BTreeMap<String, String>> = BTreeMap::new();
    for address in editor.resources_in(&Address::default()) {
        let Some(resource) = &address.resource else { continue };
        for object in editor.content(&address).objects.in_order() {
            let index = object.key.as_ref().map(|key| format!(".{}", key.literal())).unwrap_or_default();
            let module = resources.entry(address.module.clone()).or_default();
            if module.insert(format!("{resource}{index}"), style.object(&object.fields, 4)).is_some() {
                return Err(Conflict::Shape);
            }
        }
    }

    let state = Arc::clone(&editor.state);
    let bytes = state.bytes();
    let range = member(bytes, "modules").and_then(|start| Some(start..end_of_value(bytes, start)?));
    let mut modules = modules_of(editor, &bytes[range.clone().unwrap_or_default()]);
    for module in resources.keys().chain([&ModuleInstance::default()]) {
        for depth in 0..=module.0.len() {
            let above = ModuleInstance(module.0[..depth].to_vec());
            if !modules.iter().any(|(known, _)| *known == above) {
                modules
                    .push((above, Fields::parse(br#"{"path": [], "outputs": {}, "resources": {}, "depends_on": []}"#)));
            }
        }
    }

    let mut texts = Vec::new();
    for (module, mut fields) in modules {
        let path: Vec<String> =
            ["root"].into_iter().chain(module.0.iter().map(|(call, _)| call.as_str())).map(quote).collect();
        fields.set("path", style.array(&path, 3));
        fields.set("resources", style.object(&Fields::from_members(resources.remove(&module).unwrap_or_default()), 3));
        texts.push(style.object(&fields, 2));
    }
    let list = style.array(&texts, 1);
    match range {
        Some(range) => patch.replace(&state, range, &list),
        None if state.is_absent() => patch.replace(&state, 0..0, &editor.new_document(style, "modules", list)),
        None => return Err(Conflict::Shape),
    }
    Ok(())
}

/// The state's modules, with their outputs, at the addresses that they have now.
fn modules_of(editor: &Editor, list: &[u8]) -> Vec<(ModuleInstance, Fields)> {
    let mut modules: Vec<(ModuleInstance, Fields)> = Vec::new();
    for text in serde_json::from_slice::<Vec<&RawValue>>(list).unwrap_or_default() {
        let fields = Fields::parse(text.get().as_bytes());
        let path: Vec<String> = fields.get("path").unwrap_or_default();
        let module = ModuleInstance(path.iter().skip(1).map(|call| (call.into(), None)).collect());
        if let Some(now) = editor.renamed(Address::of_module(module))
            && !modules.iter().any(|(known, _)| *known == now.module)
        {
            modules.push((now.module, fields));
        }
    }
    modules
}
