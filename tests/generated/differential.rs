//! The real engines judge the resolver before a migration, and the files and state after it.

use anyhow::{Context, Result, ensure};

use crate::engine::{Lab, bindings};
use crate::sample::{Bindings, Sample, check_trees};
use crate::tree::Provider;

#[test]
#[ignore = "needs e2e/install-lab, and to run under e2e/loopback"]
fn the_engines_agree_before_and_after() {
    let lab = Lab::find().unwrap();
    check_trees(Provider::Null, 60, |sample| compare(&lab, sample));
}

fn compare(lab: &Lab, sample: &Sample) -> Result<()> {
    let engine = sample.tree.engine;
    let mut warned = Vec::new();
    for root in sample.roots() {
        let output = lab.deploy(engine, &sample.top().join(&root));
        let output = output.context("the generator wrote a tree that the engine rejects")?;
        warned.extend(output.lines().any(warns_of_a_provider).then_some(root));
    }
    let resolved = sample.resolved()?;
    for root in sample.roots() {
        let ours = resolved.get(&root).with_context(|| format!("{root} is not listed as a root"))?;
        agree(ours, &bindings(&sample.top().join(&root))?).with_context(|| format!("the resolver, in {root}"))?;
    }

    sample.apply()?;
    for root in sample.roots() {
        let folder = sample.top().join(&root);
        let written = bindings(&folder)?;
        let output = lab.deploy(engine, &folder).context("after the migration")?;
        ensure!(output.contains("0 added, 0 changed, 0 destroyed"), "the engine changed {root}:\n{output}");
        // A root with nothing to lift is not edited, and may keep a warning that it had.
        let may_warn = warned.contains(&root) && resolved[&root].values().all(|addr| !addr.starts_with("module."));
        ensure!(may_warn || !output.lines().any(warns_of_a_provider), "the engine warns in {root}:\n{output}");
        let actual = bindings(&folder)?;
        agree(&written, &actual).with_context(|| format!("the rebound state, in {root}"))?;
        for (address, provider) in actual {
            ensure!(!provider.starts_with("module."), "{address} of {root} still uses {provider}");
        }
    }
    Ok(())
}

fn agree(ours: &Bindings, engines: &Bindings) -> Result<()> {
    ensure!(!engines.is_empty(), "the state is empty");
    for address in ours.keys().chain(engines.keys()) {
        let [ours, engines] = [ours, engines].map(|side| side.get(address).map_or("nothing", String::as_str));
        ensure!(ours == engines, "{address}: tfmigrate has {ours}, and the engine {engines}");
    }
    Ok(())
}

/// The lock file is incomplete only because the lab's providers come from a mirror.
fn warns_of_a_provider(line: &str) -> bool {
    let line = line.to_lowercase();
    line.contains("warning:") && line.contains("provider") && !line.contains("incomplete lock")
}
