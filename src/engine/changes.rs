//! The resource changes of a saved plan. Their values can be secrets, so only names are ever shown.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::addr::{Address, Mode, ModuleInstance, ModulePath, Relocation};
use crate::diagnostic::list;
use crate::state::State;

/// What is needed of `show -json`.
#[derive(Default, Deserialize)]
pub struct Changes {
    #[serde(default)]
    format_version: String,
    #[serde(default)]
    planned_values: Values,
    #[serde(default)]
    output_changes: BTreeMap<String, Change>,
    #[serde(default)]
    resource_changes: Vec<Resource>,
    #[serde(default)]
    resource_drift: Vec<Resource>,
}

#[derive(Default, Deserialize)]
struct Values {
    #[serde(default)]
    outputs: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Resource {
    address: String,
    previous_address: Option<String>,
    #[serde(default)]
    module_address: String,
    deposed: Option<String>,
    mode: String,
    action_reason: Option<String>,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    actions: Vec<String>,
    #[serde(default)]
    before: Value,
    #[serde(default)]
    after: Value,
    #[serde(default)]
    after_unknown: Value,
    importing: Option<Value>,
}

/// Two changes are the same if they do the same, and end with the same values.
impl PartialEq for Change {
    fn eq(&self, other: &Self) -> bool {
        (&self.actions, &self.after, &self.after_unknown) == (&other.actions, &other.after, &other.after_unknown)
    }
}

impl Change {
    /// The attributes that an update changes.
    fn changed_names(&self) -> BTreeSet<&String> {
        let names = self.before.as_object().into_iter().flat_map(|values| values.keys());
        names.filter(|name| self.before[name] != self.after[name]).collect()
    }
}

/// What a plan does to one object.
pub struct Pending {
    pub address: String,
    /// Its address in the state, before any move.
    pub recorded: String,
    /// As in "delete and create", or "update (name and tags)".
    pub action: String,
    pub destroys: bool,
    /// It is destroyed since the files have no block for it, whatever the values are.
    pub has_no_block: bool,
    pub is_update: bool,
    /// The arguments that get other values, where the object is updated or replaced.
    pub arguments: BTreeSet<String>,
}

impl Resource {
    /// The address that the state has.
    fn recorded(&self) -> &str {
        self.previous_address.as_ref().unwrap_or(&self.address)
    }

    /// An object that does not exist yet has no `moved` trail, and may have been renamed. It goes by its type.
    fn key(&self) -> (&str, Option<&str>) {
        let local = self.address.strip_prefix(&self.module_address).unwrap_or(&self.address).trim_start_matches('.');
        if self.does("create") {
            (local.split('.').next().unwrap_or(local), Some(""))
        } else {
            (self.recorded(), self.deposed.as_deref())
        }
    }

    fn does(&self, action: &str) -> bool {
        self.change.actions == [action]
    }

    fn action(&self) -> String {
        match &self.change.actions[..] {
            [only] if only == "no-op" => "no change".into(),
            actions => actions.join(" and "),
        }
    }
}

impl Changes {
    pub fn read(json: &[u8]) -> serde_json::Result<Self> {
        // serde's own message can quote a value.
        let mut changes: Self = serde_json::from_slice(json)
            .map_err(|error| serde::de::Error::custom(format!("unexpected JSON at column {}", error.column())))?;
        changes.resource_changes.retain(|resource| resource.mode == "managed");
        changes.resource_drift.retain(|resource| resource.mode == "managed");
        // Engines differ in how they escape a key, so each address is printed anew.
        for resource in changes.resource_changes.iter_mut().chain(&mut changes.resource_drift) {
            resource.previous_address =
                resource.recorded().parse().ok().map(|it: Address| it.to_string()).or(resource.previous_address.take());
        }
        Ok(changes)
    }

    pub fn has_a_known_format(&self) -> bool {
        matches!(self.format_version.split('.').next(), Some("0" | "1"))
    }

    /// The changes to real objects, in words: those inside `modules`, and the others.
    pub fn inside_and_outside(&self, modules: &[ModulePath]) -> (Vec<String>, Vec<String>) {
        let mut inside = Vec::new();
        let mut outside = Vec::new();
        for resource in &self.resource_changes {
            let change = &resource.change;
            // Freezing can leave an update that changes only which values are marked as sensitive.
            let is_idle = resource.does("no-op") || (resource.does("update") && change.before == change.after);
            let action = match change.importing {
                Some(_) => "import".to_owned(),
                None if is_idle => continue,
                None => resource.action(),
            };
            let module = resource.module_address.parse::<ModuleInstance>().ok();
            let is_inside = module.is_some_and(|module| modules.iter().any(|removed| removed.contains(&module.path())));
            let side = if is_inside { &mut inside } else { &mut outside };
            side.push(format!("{action} {}", resource.address));
        }
        (inside, outside)
    }

    /// Takes the addresses back to those that the state had before `moved` was written into it.
    pub fn trace_back(&mut self, moved: &BTreeMap<Address, Address>) {
        let starts: BTreeMap<&Address, &Address> = moved.iter().map(|(from, to)| (to, from)).collect();
        for resource in self.resource_changes.iter_mut().chain(&mut self.resource_drift) {
            if let Some(start) = resource.recorded().parse().ok().and_then(|now: Address| starts.get(&now)) {
                resource.previous_address = Some(start.to_string());
            }
        }
    }

    /// Gives the changes of the blocks that `moved` takes to another root to the plan of that root.
    pub fn hand_over(&mut self, destination: &mut Self, moved: &[Relocation]) {
        for mut resource in std::mem::take(&mut self.resource_changes) {
            let address = resource.address.parse::<Address>().ok();
            let Some(there) = address.and_then(|address| moved.iter().find_map(|block| block.apply(&address))) else {
                self.resource_changes.push(resource);
                continue;
            };
            resource.address = there.to_string();
            resource.module_address = there.module.to_string();
            resource.previous_address = None;
            destination.resource_changes.push(resource);
        }
    }

    /// The outputs that are known and not null, as a state has them.
    pub fn outputs(&self) -> BTreeMap<&String, Value> {
        let known = self.planned_values.outputs.iter().filter(|(_, output)| !output["value"].is_null());
        let stored = |output: &Value| {
            let kind = output.get("type").cloned().unwrap_or_else(|| implied_type(&output["value"]));
            serde_json::json!({ "value": output["value"], "type": kind })
        };
        known.map(|(name, output)| (name, stored(output))).collect()
    }

    /// Whether it at most moves objects and adds outputs.
    pub fn keeps_everything(&self) -> bool {
        self.resource_changes.iter().all(|resource| resource.does("no-op"))
            && self.output_changes.values().all(|output| output.actions == ["no-op"] || output.actions == ["create"])
    }

    /// The objects that exist once it is applied.
    pub fn declared(&self) -> BTreeSet<Address> {
        let staying = self.resource_changes.iter().filter(|it| !it.does("delete") && !it.does("forget"));
        staying.filter_map(|resource| resource.address.parse().ok()).collect()
    }

    pub fn pending(&self) -> Vec<String> {
        let pending = self.resource_changes.iter().filter(|resource| !resource.does("no-op"));
        pending.map(|resource| format!("{}: {}", resource.address, resource.action())).collect()
    }

    pub fn pending_outputs(&self) -> Vec<String> {
        self.output_changes
            .iter()
            .filter(|(_, change)| change.actions != ["no-op"])
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// One line for each object that `after` treats in another way.
    pub fn differences(&self, after: &Self) -> Vec<String> {
        let mut sides: BTreeMap<_, [Vec<&Resource>; 2]> = BTreeMap::new();
        for old in &self.resource_changes {
            sides.entry(old.key()).or_default()[0].push(old);
        }
        for new in &after.resource_changes {
            let [olds, news] = sides.entry(new.key()).or_default();
            match olds.iter().position(|old| old.change == new.change || (old.does("no-op") && new.does("no-op"))) {
                Some(same) => drop(olds.swap_remove(same)),
                None => news.push(new),
            }
        }
        let mut unmatched: BTreeMap<&str, [Option<&Resource>; 2]> = BTreeMap::new();
        for (side, resources) in sides.values().flat_map(|sides| sides.iter().enumerate()) {
            for &resource in resources {
                unmatched.entry(resource.recorded()).or_default()[side] = Some(resource);
            }
        }
        unmatched.into_iter().map(|(address, [old, new])| format!("{address}: {}", difference(old, new))).collect()
    }

    /// What `after` does to objects that this plan leaves alone, or treats in another way. Values are not compared, since
    /// one that changes in every plan, such as a time, differs between any two.
    pub fn added_in(&self, after: &Self) -> Vec<Pending> {
        let anyway: BTreeSet<_> = self.resource_changes.iter().map(|it| (it.key(), &it.change.actions)).collect();
        let mut added = Vec::new();
        for resource in after.resource_changes.iter().filter(|it| !it.does("no-op")) {
            if anyway.contains(&(resource.key(), &resource.change.actions)) {
                continue;
            }
            let names = resource.change.changed_names();
            let action = match resource.does("update") && !names.is_empty() {
                true => format!("update ({})", list(&names)),
                false => resource.action(),
            };
            let destroys = resource.change.actions.iter().any(|action| action == "delete");
            added.push(Pending {
                address: resource.address.clone(),
                recorded: resource.recorded().to_owned(),
                action,
                destroys,
                has_no_block: resource.action_reason.as_deref() == Some("delete_because_no_resource_config"),
                is_update: resource.does("update"),
                arguments: names.into_iter().filter(|_| !resource.change.after.is_null()).cloned().collect(),
            });
        }
        added
    }

    /// The outputs that `after` gives another value or deletes, and that this plan leaves alone. `new_name` gives the
    /// name that an output is meant to have afterwards, or `None` if it is meant to go.
    pub fn outputs_changed_in<'c>(
        &self,
        after: &'c Self,
        new_name: impl Fn(&'c str) -> Option<&'c str>,
    ) -> Vec<&'c str> {
        let anyway = self.pending_outputs();
        let mut changed = Vec::new();
        for (name, old) in
            after.output_changes.iter().filter(|(name, it)| !anyway.contains(name) && it.actions != ["create"])
        {
            let Some(new_name) = new_name(name) else { continue };
            if after.output_changes.get(new_name).map_or(&Value::Null, |new| &new.after) != &old.before {
                changed.push(name.as_str());
            }
        }
        changed
    }

    /// One line for each object that `after` destroys, and that it either moves or that this plan keeps.
    pub fn harms(&self, after: &Self) -> Vec<String> {
        let destroys = |it: &&Resource| it.change.actions.iter().any(|action| action == "delete");
        let kept: BTreeSet<_> = self.resource_changes.iter().filter(|it| !destroys(it)).map(Resource::key).collect();
        let stayed: BTreeSet<_> = self.resource_changes.iter().map(|it| (it.key(), &it.address)).collect();
        let is_harmed = |it: &&Resource| kept.contains(&it.key()) || !stayed.contains(&(it.key(), &it.address));
        let harmed = after.resource_changes.iter().filter(destroys).filter(is_harmed);
        harmed.map(|it| format!("{}: {}", it.address, it.action())).collect()
    }

    /// The objects of `state` that the engine looked for and did not find.
    pub fn lost(&self, state: &State) -> BTreeSet<String> {
        let mut existing = BTreeSet::new();
        for resource in state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed) {
            for instance in state.instances(resource).into_iter().filter(|instance| !instance.deposed) {
                let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), instance.key);
                existing.insert(address.to_string());
            }
        }
        let deleted = self.resource_drift.iter().filter(|it| it.does("delete")).map(|it| it.recorded().to_owned());
        // Before 0.15 a plan does not tell of drift.
        let created = self.resource_changes.iter().filter(|it| it.does("create")).map(|it| it.recorded().to_owned());
        deleted.chain(created.filter(|address| existing.contains(address))).collect()
    }
}

/// How two plans treat one object.
fn difference(old: Option<&Resource>, new: Option<&Resource>) -> String {
    if let Some((old, new)) = old.zip(new)
        && old.change.actions == new.change.actions
    {
        return format!("{}, with other values for {}", new.action(), list(differing_names(&old.change, &new.change)));
    }
    let action = |resource: Option<&Resource>| resource.map_or("not in the plan".into(), Resource::action);
    format!("{} before, {} after", action(old), action(new))
}

fn differing_names<'c>(old: &'c Change, new: &'c Change) -> BTreeSet<&'c String> {
    let names = [&old.after, &new.after].into_iter().filter_map(Value::as_object).flat_map(|values| values.keys());
    names
        .filter(|name| old.after[name] != new.after[name] || old.after_unknown[name] != new.after_unknown[name])
        .collect()
}

/// Older engines leave an output's type out of a plan.
fn implied_type(value: &Value) -> Value {
    match value {
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::Null | Value::String(_) => "string".into(),
        Value::Array(items) => serde_json::json!(["tuple", items.iter().map(implied_type).collect::<Vec<_>>()]),
        Value::Object(members) => {
            let types: BTreeMap<_, _> = members.iter().map(|(name, member)| (name, implied_type(member))).collect();
            serde_json::json!(["object", types])
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plan(resources: &[(&str, Option<&str>, &str, &str)]) -> Changes {
        let resource = |(address, previous, action, value): &(&str, Option<&str>, &str, &str)| {
            let module = address.rsplitn(3, '.').nth(2).unwrap_or_default();
            let change = json!({ "actions": [action], "after": { "token": value } });
            json!({ "address": address, "previous_address": previous, "module_address": module, "mode": "managed", "change": change })
        };
        let changes: Vec<_> = resources.iter().map(resource).collect();
        Changes::read(json!({ "resource_changes": changes }).to_string().as_bytes()).unwrap()
    }

    #[test]
    fn pending_changes_and_moves_are_no_difference() {
        let before = plan(&[("a.old", None, "update", "1"), ("a.new", None, "create", "2")]);
        let after = plan(&[("module.m.a.old", Some("a.old"), "update", "1"), ("module.m.a.new", None, "create", "2")]);
        assert_eq!(before.differences(&after), [""; 0]);
    }

    #[test]
    fn a_lost_or_forgotten_object_and_another_value_are_differences() {
        let before = plan(&[("a.a", None, "no-op", ""), ("a.b", None, "delete", ""), ("a.c", None, "update", "s3cr")]);
        let after = plan(&[("a.a", None, "create", ""), ("a.c", None, "update", "other")]);
        let expected = [
            "a.a: no change before, create after",
            "a.b: delete before, not in the plan after",
            "a.c: update, with other values for token",
        ];
        assert_eq!(before.differences(&after), expected);
    }
}
