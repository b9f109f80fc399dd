//! What holds for every tree, checked with no engine.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::files::{BYTE_ORDER_MARK, snapshot};
use crate::sample::{Sample, check_trees};
use crate::tree::Provider;

fn holds(property: impl Fn(&Sample) -> Result<()> + Sync) {
    check_trees(Provider::Aws, 60, &property);
    check_trees(Provider::Null, 20, &property);
}

/// The lines inside each provider block of a file.
fn provider_blocks(text: &str) -> Vec<Vec<&str>> {
    let mut lines = text.trim_start_matches(BYTE_ORDER_MARK).lines();
    let mut blocks = Vec::new();
    while let Some(header) = lines.find(|line| line.starts_with("provider \"")) {
        let is_closed = header.ends_with('}');
        blocks.push(if is_closed { Vec::new() } else { lines.by_ref().take_while(|line| *line != "}").collect() });
    }
    blocks
}

#[test]
fn apply_lifts_every_block() {
    holds(|sample| {
        sample.apply()?;
        for (path, text) in snapshot(sample.top())?.iter().filter(|(path, _)| path.starts_with("modules")) {
            for block in provider_blocks(text) {
                let mut words = block.iter().filter_map(|line| line.split_whitespace().next());
                let is_proxy = words.all(|word| ["alias", "version", "#"].contains(&word));
                ensure!(is_proxy && !sample.tree.engine.is_modern(), "{} keeps a block: {block:?}", path.display());
            }
        }
        let resolved = sample.resolved()?;
        for root in sample.roots() {
            let bindings = resolved.get(&root).with_context(|| format!("{root} is not listed as a root"))?;
            ensure!(bindings.keys().any(|address| address.starts_with("module.")), "{root} lists no module");
            for (address, provider) in bindings {
                ensure!(!provider.starts_with("module."), "{address} of {root} still uses {provider}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_second_run_does_nothing() {
    holds(|sample| {
        sample.apply()?;
        let first = snapshot(sample.top())?;
        sample.tfmigrate(&["plan", "--detailed-exitcode", "--to", sample.tree.engine.target()])?;
        sample.apply()?;
        ensure!(snapshot(sample.top())? == first, "the second apply changed files");
        Ok(())
    });
}

#[test]
fn undo_restores_every_byte() {
    holds(|sample| {
        let before = snapshot(sample.top())?;
        sample.apply()?;
        if snapshot(sample.top())? != before {
            sample.tfmigrate(&["undo"])?;
        }
        let after = snapshot(sample.top())?;
        let changed: BTreeSet<_> =
            before.keys().chain(after.keys()).filter(|p| before.get(*p) != after.get(*p)).collect();
        ensure!(changed.is_empty(), "not restored: {changed:?}");
        Ok(())
    });
}

#[test]
fn untouched_bytes_stay() {
    holds(|sample| {
        sample.apply()?;
        let after = snapshot(sample.top())?;
        for file in &sample.files {
            let path = &file.path;
            let Some(text) = after.get(Path::new(path)) else {
                ensure!(file.pieces.iter().all(|piece| !piece.is_fixed), "{path} is gone");
                continue;
            };
            let mut rest = text.as_str();
            for piece in file.pieces.iter().filter(|piece| piece.is_fixed) {
                rest = rest.split_once(&piece.text).with_context(|| format!("{path} lost {:?}", piece.text))?.1;
            }
            ensure!(!path.ends_with("notes.tf") || *text == file.text, "{path} changed");
            ensure!(text.rfind(BYTE_ORDER_MARK) == file.text.rfind(BYTE_ORDER_MARK), "{path}: the byte-order mark");
            if file.text.contains('\n') {
                let expected = if file.text.contains('\r') { text.matches('\n').count() } else { 0 };
                ensure!(text.matches("\r\n").count() == expected, "{path} has other line ends");
            }
        }
        Ok(())
    });
}
