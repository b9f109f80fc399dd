//! Validates modules by themselves.
//!
//! A module is given a caller that passes all that it expects, so its own files are validated just as they are.

mod caller;

use std::collections::BTreeSet;

use anyhow::Result;

use self::caller::Caller;
use crate::engine::{self, Answer, Scratch, Trial};
use crate::model::{Node, Project};

/// What engines say of a provider block that lacks something.
const INCOMPLETE: &[&str] =
    &["Missing required argument", "Insufficient ", "required field is not set", "Invalid provider configuration"];

/// Every folder of the user's own in the one that was named, in the order of their paths.
pub fn modules(project: &Project) -> Vec<Node<'_>> {
    let mut nodes: Vec<_> = project.folder_ids().filter_map(|folder| project.first_use(folder)).collect();
    // A module is worth validating even if all its callers are elsewhere.
    let others = project.folder_ids().filter(|folder| project.first_use(*folder).is_none());
    let is_tracked = |node: &Node<'_>| node.module().files().any(|file| !(project.is_ignored)(&file.source.path));
    let others = others.filter_map(|folder| project.instances(folder).find(|node| !node.is_downloaded()));
    nodes.extend(others.filter(is_tracked));
    nodes.retain(|node| node.module().dir.starts_with(&project.paths.dir) && !node.module().entries.is_empty());
    nodes.sort_by_key(|node| &node.module().dir);
    nodes
}

/// Calls `report` on each module in turn.
pub fn validate<'p>(modules: &[Node<'p>], mut report: impl FnMut(Node<'p>, Answer)) -> Result<()> {
    let Some(first) = modules.first() else { return Ok(()) };
    let folders: BTreeSet<_> = modules.iter().flat_map(|node| engine::folders_read(*node)).collect();
    let scratch = Scratch::new(first.project.paths.home(), &folders)?;
    for &node in modules {
        report(node, validate_one(&scratch, node)?);
    }
    Ok(())
}

fn validate_one(scratch: &Scratch, node: Node<'_>) -> Result<Answer> {
    let module = node.module();
    let real = &module.dir;
    let (engine, version) = super::engine_for(node, real)?;
    let is_deployed = node.project.root_at(node.folder_id()).is_some_and(|top| !top.root().states.is_empty());
    let is_root = is_deployed || module.backend().is_some() || module.blocks_of("import").next().is_some();
    let expects_aliases = module.requirements.iter().any(|requirement| !requirement.aliases.is_empty());
    // 0.11 checks neither providers nor variables when it is told not to.
    let needs_caller = version.has_expressions() && module.errors.is_empty() && (expects_aliases || !is_root);
    let caller = if needs_caller { Some(Caller::create(scratch, node, version)?) } else { None };
    let dir = caller.as_ref().map_or_else(|| scratch.path(real), |caller| caller.dir.clone());
    let trial = Trial { scratch, engine: &engine, version, dir, node: Some(node) };

    let ready = trial.init(real, caller.as_ref().map(|caller| caller.name.as_str()), &["-backend=false".into()])?;
    if !ready.is_success {
        return Ok(ready);
    }
    let flags = (!version.has_expressions()).then_some("-check-variables=false");
    let run = || trial.ask(trial.command("default").arg("validate").args(flags));
    let answer = run()?;
    let Some(caller) = caller else { return Ok(answer) };
    if answer.is_success || !INCOMPLETE.iter().any(|words| answer.text.contains(words)) {
        return Ok(answer);
    }
    // Schemas take long to load, so they are read only now.
    let schemas = engine::run(trial.command("default").args(["providers", "schema", "-json"]), &[]);
    scratch.check()?;
    let Some(schemas) = schemas.ok().and_then(|bytes| serde_json::from_slice::<caller::Schemas>(&bytes).ok()) else {
        return Ok(answer);
    };
    let mut blocks = Vec::new();
    for (name, schema) in schemas.provider_schemas {
        blocks.push((name, caller::with_demands(schema.provider["block"].clone(), &answer.text)));
    }
    caller.write(scratch, &blocks)?;
    run()
}
