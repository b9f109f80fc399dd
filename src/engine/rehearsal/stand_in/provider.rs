//! What a stand-in answers. It reaches nothing, runs nothing, and makes up whatever is computed.
//!
//! So the engine plans no change for an object exactly when its arguments and its provider's settings are those of the
//! last apply.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use path_clean::PathClean;
use serde_json::Value as Json;

use super::Cloud;
use super::messages::*;
use super::schemas::{PROVIDER_SETTINGS, READS_ROOT, REMOTE_STATE, Schemas};
use crate::addr::{Mode, Name};
use crate::catalogue::{Effect, Field, KnownType, Nested, Nesting, Operand, Schema, SettingRole, Shape, ValueType};
use crate::engine::protocol::messages::{self, *};
use crate::engine::protocol::value::{self, Value};
use crate::engine::rehearsal::made_up;

/// One configuration of one provider. The engine opens a connection for each.
pub struct StandIn {
    schemas: Arc<Schemas>,
    cloud: Arc<Cloud>,
    settings: OnceLock<Value>,
}

impl StandIn {
    pub fn new(schemas: &Arc<Schemas>, cloud: &Arc<Cloud>) -> Self {
        Self { schemas: Arc::clone(schemas), cloud: Arc::clone(cloud), settings: OnceLock::new() }
    }

    fn schema_of(&self, mode: Mode, name: &str) -> Result<&(Schema, KnownType)> {
        self.schemas.types.get(&(mode, Name::from(name))).with_context(|| format!("the stand-in has no {name}"))
    }

    pub fn schemas(&self, _: Empty) -> Result<ProviderSchema> {
        let written = |it: &Schema| messages::Schema { version: 0, block: Some(block_of(it)) };
        let of_mode = |mode: Mode| {
            let types = self.schemas.types.iter().filter(|(key, _)| key.0 == mode);
            types.map(|(key, (it, _))| (key.1.to_string(), written(it))).collect()
        };
        Ok(ProviderSchema {
            provider: Some(written(&self.schemas.settings)),
            resources: of_mode(Mode::Managed),
            data_sources: of_mode(Mode::Data),
            ephemeral_resources: of_mode(Mode::Ephemeral),
            provider_meta: None,
            functions: self.functions(Empty {})?.functions,
        })
    }

    /// Each takes any arguments.
    pub fn functions(&self, _: Empty) -> Result<Functions> {
        let any = ValueType::Dynamic.to_json().to_string().into_bytes();
        let function = Function {
            variadic_parameter: Some(Parameter {
                name: "arguments".into(),
                value_type: any.clone(),
                allows_null: true,
            }),
            result: Some(FunctionResult { value_type: any }),
        };
        Ok(Functions {
            functions: self.schemas.functions.iter().map(|it| (it.to_string(), function.clone())).collect(),
        })
    }

    /// The result is made up. As with the real function, the same arguments always give the same one.
    pub fn call(&self, request: CallRequest) -> Result<CallResponse> {
        let arguments = request.arguments.iter().map(|it| Value::decode(Some(it))).collect::<Result<_>>()?;
        let seed = self.digest(&request.name, &Value::List(arguments)).unwrap_or_default();
        Ok(CallResponse { result: self.cloud.made_up(&request.name, &ValueType::Dynamic, seed).encode() })
    }

    pub fn configure(&self, request: ConfigureRequest) -> Result<Empty> {
        _ = self.settings.set(Value::decode(request.config.as_ref())?);
        Ok(Empty {})
    }

    /// Of the settings with these roles. `None` while one of them is not known.
    fn settings_digest(&self, roles: &[SettingRole]) -> Option<u64> {
        let mut settings = self.settings.get().cloned().unwrap_or_default();
        if let Value::Map(members) = &mut settings {
            members.retain(|name, _| roles.contains(&SettingRole::of(name)));
        }
        self.digest("", &settings)
    }

    pub fn upgrade(&self, request: UpgradeRequest) -> Result<StateResponse> {
        Ok(StateResponse {
            state: request.stored.map(|stored| DynamicValue { msgpack: Vec::new(), json: stored.json }),
        })
    }

    pub fn read(&self, request: ReadRequest) -> Result<StateResponse> {
        Ok(StateResponse { state: request.state })
    }

    /// The object is empty. The plan that follows gives it its arguments.
    pub fn import(&self, request: ImportRequest) -> Result<ImportResponse> {
        let (schema, _) = self.schema_of(Mode::Managed, &request.type_name)?;
        let state = value::written(schema, &Json::Null).encode();
        Ok(ImportResponse { imported: vec![Imported { type_name: request.type_name, state }] })
    }

    pub fn read_data(&self, request: ConfigRequest) -> Result<StateResponse> {
        Ok(StateResponse { state: self.looked_up(Mode::Data, &request)?.encode() })
    }

    pub fn open_ephemeral(&self, request: ConfigRequest) -> Result<OpenEphemeralResponse> {
        Ok(OpenEphemeralResponse { result: self.looked_up(Mode::Ephemeral, &request)?.encode() })
    }

    /// The same arguments and settings always give the same result.
    fn looked_up(&self, mode: Mode, request: &ConfigRequest) -> Result<Value> {
        let (schema, _) = self.schema_of(mode, &request.type_name)?;
        let mut config = Value::decode(request.config.as_ref())?;
        if request.type_name == REMOTE_STATE {
            let outputs = self.cloud.outputs_of(untyped(config.member(READS_ROOT)).text().as_deref());
            set(&mut config, "outputs", outputs);
            return Ok(config);
        }
        let seed = self.digest(&request.type_name, &config).unwrap_or_default()
            ^ self.settings_digest(&[SettingRole::MayLocate]).unwrap_or_default();
        let object = self.made_known(schema, &with_unknowns(schema, &config), seed);
        Ok(self.with_both_names(mode, &request.type_name, &config, object))
    }

    /// Gives each attribute that `upgrade` renames one value under both names: the one that `arguments` sets, if any.
    fn with_both_names(&self, mode: Mode, type_name: &str, arguments: &Value, mut object: Value) -> Value {
        for (_, old, new) in self.cloud.renames.attributes.iter().filter(|(of, ..)| of.0 == mode && of.1 == type_name) {
            let is_new_one_set = !matches!(arguments.member(new), Value::Null | Value::Unknown);
            let (from, to) = if is_new_one_set { (new, old) } else { (old, new) };
            if matches!(&object, Value::Map(members) if members.contains_key(*to)) {
                let value = object.member(from).clone();
                set(&mut object, to, value);
            }
        }
        object
    }

    /// An object's private data lists the arguments that were set.
    pub fn plan(&self, request: PlanRequest) -> Result<PlanResponse> {
        let (schema, known) = self.schema_of(Mode::Managed, &request.type_name)?;
        let prior = Value::decode(request.prior.as_ref())?;
        let proposed = Value::decode(request.proposed.as_ref())?;
        let config = Value::decode(request.config.as_ref())?;
        let set_names = schema.fields.keys().filter(|name| *config.member(name) != Value::Null);
        let private = set_names.map(String::as_str).collect::<Vec<_>>().join(" ").into_bytes();
        let mut response = PlanResponse { private, legacy_type_system: true, ..PlanResponse::default() };
        if proposed == Value::Null {
            return Ok(PlanResponse { planned: request.proposed, ..response });
        }
        let is_only_imported = prior == value::written(schema, &Json::Null);
        let is_new = prior == Value::Null || is_only_imported;
        let mut planned =
            if is_new { with_unknowns(schema, &proposed) } else { with_filled_blocks(schema, &proposed, &prior) };
        if let Some(seed) = self.digest(&request.type_name, &proposed).filter(|_| is_new && self.cloud.is_lenient) {
            planned = self.made_known(schema, &planned, seed);
        }
        if schema.fields.contains_key(PROVIDER_SETTINGS) {
            let digest = self
                .settings_digest(&[SettingRole::MayLocate, SettingRole::Tagging])
                .map_or(Value::Unknown, |digest| Value::string(format!("{digest:x}")));
            set(&mut planned, PROVIDER_SETTINGS, digest);
        }
        for (name, _) in schema.fields.iter().filter(|(_, field)| field.flags.write_only) {
            set(&mut planned, name, Value::Null);
        }
        if !is_new && loosened(&planned) == loosened(&prior) {
            return Ok(PlanResponse { planned: request.prior, ..response });
        }
        if !is_new {
            response.requires_replace =
                replacing(schema, *known, &prior, &planned, &String::from_utf8_lossy(&request.private));
        }
        Ok(PlanResponse { planned: planned.encode(), ..response })
    }

    pub fn apply(&self, request: ApplyRequest) -> Result<ApplyResponse> {
        let (schema, _) = self.schema_of(Mode::Managed, &request.type_name)?;
        // Two objects with the same arguments get different ids, so that a reference to the wrong one shows.
        let seed = self.cloud.objects.fetch_add(1, Ordering::Relaxed);
        let planned = Value::decode(request.planned.as_ref())?;
        let state = self.made_known(schema, &planned, seed);
        let state = self.with_both_names(Mode::Managed, &request.type_name, &planned, state);
        Ok(ApplyResponse { state: state.encode(), private: request.private, legacy_type_system: true })
    }

    /// The object with a made-up value in the place of each unknown one.
    fn made_known(&self, schema: &Schema, object: &Value, seed: u64) -> Value {
        map_fields(schema, object, |name, field, value| match (field.nested(), value) {
            (_, Value::Unknown) => self.cloud.made_up(name, &field.value_type(), seed),
            (Some(nested), _) => map_objects(nested, value, &|index, object| {
                self.made_known(&nested.schema, object, seed + ((index as u64) << 32))
            }),
            _ => value.clone(),
        })
    }

    /// `None` if part of the value is not known.
    fn digest(&self, type_name: &str, value: &Value) -> Option<u64> {
        let mut value = loosened(value);
        let is_known = for_each_leaf(&mut value, &mut |leaf| {
            // A real provider reads the same file, however its path is spelt.
            if let Value::String(text) = leaf
                && (text.starts_with('.') || text.contains('/'))
            {
                let path = self.cloud.working_folder().join(&text).clean();
                if text.starts_with('.') || path.exists() {
                    *text = path.to_string_lossy().into_owned();
                }
            }
            *leaf != Value::Unknown
        });
        is_known.then(|| made_up::seed(&[type_name.as_bytes(), &value.encode().unwrap_or_default().msgpack]))
    }
}

fn set(object: &mut Value, name: &str, value: Value) {
    if let Value::Map(members) = object {
        members.insert(name.to_owned(), value);
    }
}

fn untyped(value: &Value) -> &Value {
    if let Value::Typed(_, inner) = value { inner } else { value }
}

fn map_fields(schema: &Schema, object: &Value, new: impl Fn(&str, &Field, &Value) -> Value) -> Value {
    if !matches!(object, Value::Map(_)) {
        return object.clone();
    }
    Value::Map(
        schema.fields.iter().map(|(name, field)| (name.clone(), new(name, field, object.member(name)))).collect(),
    )
}

/// The value of a nested field, with what `new` makes of each object in it and its position.
fn map_objects(nested: &Nested, value: &Value, new: &dyn Fn(usize, &Value) -> Value) -> Value {
    match (nested.nesting, value) {
        (_, Value::Typed(its_type, inner)) => Value::Typed(its_type.clone(), Box::new(map_objects(nested, inner, new))),
        (_, Value::List(items)) => Value::List(items.iter().enumerate().map(|(index, it)| new(index, it)).collect()),
        (Nesting::Map, Value::Map(members)) => {
            Value::Map(members.iter().enumerate().map(|(index, (key, it))| (key.clone(), new(index, it))).collect())
        }
        (_, Value::Map(_)) => new(0, value),
        _ => value.clone(),
    }
}

/// Whether it is a block that the files read and do not write, so that the provider is taken to fill one in.
fn is_filled_in(field: &Field, value: &Value) -> bool {
    matches!(field.shape, Shape::Blocks(_)) && field.flags.computed && *value == value::absent(field)
}

/// The arguments, with each attribute that is computed and not set as unknown.
fn with_unknowns(schema: &Schema, config: &Value) -> Value {
    map_fields(schema, config, |_, field, value| match (field.nested(), value) {
        (Some(nested), _) if is_filled_in(field, value) => {
            let unknown = |_: &str, field: &Field, value: &Value| match field.shape {
                Shape::Value(_) if !field.flags.write_only => Value::Unknown,
                _ => value.clone(),
            };
            let block = map_fields(&nested.schema, &value::written(&nested.schema, &Json::Null), unknown);
            value::nest(nested, vec![with_unknowns(&nested.schema, &block)])
        }
        (_, Value::Null) if field.flags.computed => Value::Unknown,
        (Some(nested), _) => map_objects(nested, value, &|_, object| with_unknowns(&nested.schema, object)),
        _ => value.clone(),
    })
}

/// The proposed object, with the blocks that were filled in when it was created.
fn with_filled_blocks(schema: &Schema, proposed: &Value, prior: &Value) -> Value {
    map_fields(schema, proposed, |name, field, value| match (field.nested(), value) {
        _ if is_filled_in(field, value) => prior.member(name).clone(),
        (Some(nested), _) => {
            let priors = value::objects(nested, untyped(prior.member(name)));
            map_objects(nested, value, &|index, object| match priors.get(index) {
                Some(prior) => with_filled_blocks(&nested.schema, object, prior),
                None => object.clone(),
            })
        }
        _ => value.clone(),
    })
}

/// The value without its types and its null members. Where no schema is known, `80` and `"80"` may well be the same.
fn loosened(value: &Value) -> Value {
    match value {
        Value::Typed(_, inner) => loosened(inner),
        Value::List(items) => Value::List(items.iter().map(loosened).collect()),
        Value::Map(members) => {
            let members = members.iter().map(|(name, member)| (name.clone(), loosened(member)));
            Value::Map(members.filter(|(_, member)| *member != Value::Null).collect::<BTreeMap<_, _>>())
        }
        other => other.text().map_or_else(|| other.clone(), Value::String),
    }
}

/// Whether `visit` gives true for all.
fn for_each_leaf(value: &mut Value, visit: &mut impl FnMut(&mut Value) -> bool) -> bool {
    match value {
        Value::List(items) => items.iter_mut().all(|item| for_each_leaf(item, visit)),
        Value::Map(members) => members.values_mut().all(|member| for_each_leaf(member, visit)),
        leaf => visit(leaf),
    }
}

/// The top-level arguments whose change surely replaces the object, by the catalogue.
fn replacing(schema: &Schema, known: KnownType, prior: &Value, planned: &Value, was_set: &str) -> Vec<AttributePath> {
    let operand = |value: &Value| match untyped(value) {
        Value::Null => Operand::Unset,
        Value::List(items) => Operand::Elements(items.len()),
        Value::Map(members) => Operand::Elements(members.len()),
        other => other.text().map_or(Operand::Other, Operand::Text),
    };
    let mut paths = Vec::new();
    for (name, field) in &schema.fields {
        let (old, new) = (prior.member(name), planned.member(name));
        if field.nested().is_some() || loosened(old) == loosened(new) {
            continue;
        }
        // What was made up for an argument that was not set says nothing of its real value.
        let old = if was_set.split(' ').any(|set| set == name) { old } else { &Value::Null };
        let sibling = |name: &str| operand(planned.member(name));
        if known.effect(&[name], &operand(old), &operand(new), &sibling) == Some(Effect::Replace) {
            paths.push(AttributePath { steps: vec![PathStep { name: Some(name.clone()), ..PathStep::default() }] });
        }
    }
    paths
}
