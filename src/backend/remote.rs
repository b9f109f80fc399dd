//! Any backend, through the engine's `state pull` and `state push`.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Connection, DEFAULT_WORKSPACE, initialized};
use crate::addr::Name;
use crate::engine;
use crate::state::{Origin, Remote, Route, State};

/// OpenTofu also takes its encryption settings from the environment, where no file shows them.
pub fn is_encrypted_by_environment() -> bool {
    std::env::var_os("TF_ENCRYPTION").is_some_and(|settings| !settings.is_empty())
}

/// The state of every workspace. One that has none yet is empty. The selected workspace stays as it is.
///
/// The engine prints a state in its own format and with its own version, whatever is stored.
pub fn pull_all(remote: &Remote) -> Result<Vec<State>> {
    let mut connection = Connection::open(remote)?;
    let workspaces = connection.workspaces()?;
    connection.identify();
    workspaces.iter().map(|workspace| connection.pull(workspace)).collect()
}

impl Connection {
    pub fn workspaces(&self) -> Result<Vec<Name>> {
        const UNSUPPORTED: [&str; 2] = ["workspaces not supported", "named states not supported"];
        let dir = self.remote.dir.display();
        match engine::run(&mut self.command(&["workspace", "list"], None)?, &[]) {
            Ok(output) => parse_workspaces(&String::from_utf8_lossy(&output))
                .with_context(|| format!("the engine lists no workspace in {dir}")),
            Err(error) if UNSUPPORTED.iter().any(|words| error.to_string().contains(words)) => {
                Ok(vec![DEFAULT_WORKSPACE.into()])
            }
            Err(error) if self.remote.route == Route::Initialized && initialized(&self.remote.dir).is_none() => {
                Err(error.context(format!(
                    "the backend of {dir} is not set up: run the engine's `init` there or give --backend-config, and try again"
                )))
            }
            Err(error) => Err(error.context(format!("cannot list the workspaces of {dir}"))),
        }
    }

    /// `workspace` must exist: some backends create one that is pulled.
    pub fn pull(&self, workspace: &str) -> Result<State> {
        let pull = || -> Result<State> {
            let output = self.printed_state(workspace)?;
            let state = State::parse(self.origin(), workspace.into(), engine::state_in(output)?)?;
            // Where nothing is stored, some engines print a state that they make up.
            let is_made_up = state.serial == 0 && state.lineage.is_empty() && state.resources.is_empty();
            Ok(if is_made_up { State::absent(self.origin(), workspace.into()) } else { state })
        };
        pull().with_context(|| format!("cannot read workspace {workspace} of {}", self.remote.dir.display()))
    }

    /// Every push follows a pull, and so finds the modules installed.
    fn printed_state(&self, workspace: &str) -> Result<Vec<u8>> {
        let pull = || engine::run(&mut self.command(&["state", "pull"], Some(workspace))?, &[]);
        match pull() {
            Err(error) if error.to_string().contains("Error: Module ") => {
                self.install_modules()?;
                pull()
            }
            outcome => outcome,
        }
    }

    /// A workspace that does not exist has an absent state, and is not created.
    pub fn pull_if_there(&self, workspace: &str) -> Result<State> {
        if workspace == DEFAULT_WORKSPACE || self.workspaces()?.iter().any(|name| name == workspace) {
            return self.pull(workspace);
        }
        Ok(State::absent(self.origin(), workspace.into()))
    }

    fn origin(&self) -> Origin {
        Origin::Remote(Arc::new(self.remote.clone()))
    }

    /// The engine refuses a state whose serial has been overtaken, or whose lineage is another.
    pub fn push(&self, workspace: &str, pieces: &[&[u8]]) -> Result<()> {
        // Standard input keeps a decrypted state off the disk. The flag overrides one from the environment.
        let mut command = self.command(&["state", "push"], Some(workspace))?;
        engine::run(command.args(["-force=false", "-"]), pieces).map(drop)
    }
}

/// The list is one paragraph of `* name` and `  name` lines. Engines print warnings around it.
fn parse_workspaces(output: &str) -> Option<Vec<Name>> {
    let name = |line: &&str| {
        let name = line.strip_prefix("* ").or_else(|| line.strip_prefix("  "))?;
        (!name.contains(char::is_whitespace)).then(|| Name::from(name))
    };
    let lines: Vec<&str> = output.lines().map(str::trim_end).filter(|line| !line.starts_with("[command]")).collect();
    let mut paragraphs = lines.split(|line| line.is_empty()).filter(|paragraph| !paragraph.is_empty());
    paragraphs.find_map(|paragraph| paragraph.iter().map(name).collect())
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
        assert_eq!(engine::state_in(format!("{WARNING}{{\n}}\n{WARNING}").into()).unwrap(), b"{\n}\n");
        assert_eq!(engine::state_in(WARNING.into()).unwrap(), b"");
        assert!(engine::state_in("Please log in".into()).is_err());
    }
}
