//! Any backend, through the engine's `state pull` and `state push`.

use std::path::Path;

use anyhow::{Context, bail};
use serde::de::IgnoredAny;

use super::{DEFAULT_WORKSPACE, initialized};
use crate::addr::Name;
use crate::engine::{self, Engine};
use crate::state::{Origin, Rebind, State};

/// The state of every workspace. One that has none yet is empty. The selected workspace stays as it is.
///
/// The engine prints a state in its own format and with its own version, whatever is stored.
pub fn pull_all(engine: &Engine, root: &Path, encrypted: bool) -> anyhow::Result<Vec<State>> {
    // OpenTofu also takes its encryption settings from the environment, where no file shows them.
    let encrypted = encrypted || std::env::var_os("TF_ENCRYPTION").is_some_and(|settings| !settings.is_empty());
    workspaces(engine, root)?.into_iter().map(|workspace| pull(engine, root, workspace, encrypted)).collect()
}

pub fn workspaces(engine: &Engine, root: &Path) -> anyhow::Result<Vec<Name>> {
    const UNSUPPORTED: [&str; 2] = ["workspaces not supported", "named states not supported"];
    match engine::run(engine.plumbing(root, None).args(["workspace", "list"]), &[]) {
        Ok(output) => parse_workspaces(&String::from_utf8_lossy(&output))
            .with_context(|| format!("the engine lists no workspace in {}", root.display())),
        Err(error) if UNSUPPORTED.iter().any(|words| error.to_string().contains(words)) => {
            Ok(vec![DEFAULT_WORKSPACE.into()])
        }
        Err(error) if initialized(root).is_none() => Err(error.context(format!(
            "the backend of {} is not set up: run the engine's `init` there, and try again",
            root.display()
        ))),
        Err(error) => Err(error.context(format!("cannot list the workspaces of {}", root.display()))),
    }
}

/// `workspace` must exist: some backends create one that is pulled.
pub fn pull(engine: &Engine, root: &Path, workspace: Name, encrypted: bool) -> anyhow::Result<State> {
    let context = format!("cannot read workspace {workspace} of {}", root.display());
    let pull = || -> anyhow::Result<State> {
        let output = engine::run(engine.plumbing(root, Some(&workspace)).args(["state", "pull"]), &[])?;
        Ok(State::parse(Origin::Remote { root: root.to_owned(), encrypted }, workspace, document(output)?)?)
    };
    pull().context(context)
}

/// Stores a pulled state with `rebinds` made. The engine refuses if another run has written since it was pulled.
pub fn push(engine: &Engine, root: &Path, state: &State, rebinds: &[Rebind]) -> anyhow::Result<()> {
    // From 0.12 on an engine takes only a serial above the stored one, so one more loses to any other write.
    // 0.11 takes an equal one too, and raises it by itself.
    let serial = state.serial + u64::from(state.format > 3);
    let rewrite = state.rewrite(rebinds, serial).context("the address changes do not fit the state")?;
    // Standard input keeps a decrypted state off the disk. The flag overrides one from the environment.
    let mut command = engine.plumbing(root, Some(&state.workspace));
    engine::run(command.args(["state", "push", "-force=false", "-"]), &rewrite.pieces()).map(drop)
}

/// The list is one paragraph of `* name` and `  name` lines. Engines print warnings around it.
fn parse_workspaces(output: &str) -> Option<Vec<Name>> {
    let name = |line: &&str| {
        let name = line.strip_prefix("* ").or_else(|| line.strip_prefix("  "))?;
        (!name.contains(char::is_whitespace)).then(|| Name::from(name))
    };
    let lines: Vec<&str> = output.lines().map(str::trim_end).filter(|line| !line.starts_with("[command]")).collect();
    let paragraphs = lines.split(|line| line.is_empty()).filter(|paragraph| !paragraph.is_empty());
    paragraphs.into_iter().find_map(|paragraph| paragraph.iter().map(name).collect())
}

/// The state among what `state pull` printed, which can include warnings.
fn document(mut output: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let start = if output.starts_with(b"{") { Some(0) } else { memchr::memmem::find(&output, b"\n{").map(|at| at + 1) };
    let Some(start) = start else {
        let text = String::from_utf8_lossy(&output);
        if !text.trim().is_empty() && !text.contains("Warning: ") && !text.starts_with("Empty state") {
            bail!("`state pull` printed something that is not a state");
        }
        return Ok(Vec::new());
    };
    output.drain(..start);
    let mut values = serde_json::Deserializer::from_slice(&output).into_iter::<IgnoredAny>();
    if let Some(Ok(_)) = values.next() {
        let end = values.byte_offset();
        output.truncate(end);
        output.push(b'\n');
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    const WARNING: &str =
        "\nWarning: Deprecated Parameter\n\n  on main.tf line 3:\n   3:   old = 1\n\nUse another.\n\n";

    #[test]
    fn warnings_are_not_workspaces() {
        let output = format!("{WARNING}  default\r\n* second\r\n\r\n{WARNING}");
        assert_eq!(parse_workspaces(&output).unwrap(), ["default", "second"]);
        assert_eq!(parse_workspaces(WARNING), None);
    }

    #[test]
    fn warnings_are_not_part_of_the_state() {
        assert_eq!(document(format!("{WARNING}{{\n}}\n{WARNING}").into()).unwrap(), b"{\n}\n");
        assert_eq!(document(WARNING.into()).unwrap(), b"");
        assert!(document("Please log in".into()).is_err());
    }
}
