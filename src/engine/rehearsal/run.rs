//! Runs the engine in one root of the copy, with stand-ins for providers and none of the user's credentials.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;
use wait_timeout::ChildExt;

use super::inputs::Variables;
use super::stand_in::Server;
use super::stand_in::schemas::REMOTE_STATE;
use crate::addr::{Name, ProviderSource};
use crate::engine::changes::Changes;
use crate::engine::{Engine, Scratch};
use crate::model::Node;
use crate::platform;
use crate::state::{Origin, State};

/// What a program needs to start, and what version managers choose the engine by. Each is the start of a name.
const KEPT_VARIABLES: &[&str] = &["PATH", "HOME", "ASDF_", "MISE_", "TENV_", "TFENV_", "TOFUENV_", "XDG_"];

/// How often a running engine is checked for Ctrl-C and for the time limit.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// The first error that the engine gave.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct EngineError {
    pub summary: String,
    pub detail: String,
    range: Option<Range>,
}

#[derive(Clone, Debug, Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Clone, Debug, Deserialize)]
struct Position {
    line: usize,
}

impl std::error::Error for EngineError {}

impl fmt::Display for EngineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        if let Some(range) = &self.range {
            write!(f, " at {}:{}", range.filename, range.start.line)?;
        }
        if !self.detail.is_empty() {
            write!(f, ": {}", self.detail)?;
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct OutOfTime;

impl std::error::Error for OutOfTime {}

impl fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it did not fit in ten seconds, and --rehearse always waits for it")
    }
}

/// The engine in `dir`, with none of the user's environment but what it needs to start.
pub fn without_credentials(engine: &Engine, dir: &Path) -> Command {
    let is_kept = |name: &OsStr| KEPT_VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start));
    let mut command = engine.command(dir);
    command.env_clear().envs(env::vars_os().filter(|(name, _)| is_kept(name))).env("CHECKPOINT_DISABLE", "1");
    command
}

pub struct Run<'a> {
    pub scratch: &'a Scratch,
    pub engine: &'a Engine,
    pub server: &'a Server,
    /// The value of `TF_REATTACH_PROVIDERS`.
    pub reattach: &'a str,
    pub deadline: Option<Instant>,
    /// The root, in the copy.
    pub dir: PathBuf,
    pub top: Node<'a>,
    pub data_dir: PathBuf,
    pub workspace: &'a Name,
    pub variables: Variables,
}

impl Run<'_> {
    /// Creates every object. It applies only a saved plan in which the engine itself lists nothing that could run.
    pub fn deploy(&self) -> Result<()> {
        self.save_plan()?;
        let plan: Json = serde_json::from_slice(&self.show_plan()?).ok().context("the engine's plan cannot be read")?;
        self.require_harmless(&plan)?;
        self.engine_says(&["apply", "-json", "-lock=false", "-input=false"], Some(self.plan_file().as_os_str()))
            .map(drop)
    }

    /// `wants_outputs` asks for the outputs even of a plan that changes nothing.
    pub fn plan(&self, wants_outputs: bool) -> Result<Changes> {
        let events = self.save_plan()?;
        if !wants_outputs && keeps_everything(&events) {
            return Ok(Changes::default());
        }
        Changes::read(&self.show_plan()?).context("the engine's plan cannot be read")
    }

    fn plan_file(&self) -> PathBuf {
        self.scratch.own("plan")
    }

    /// Gives what the engine printed: one event on each line.
    fn save_plan(&self) -> Result<Vec<u8>> {
        self.scratch.write(&self.dir.join("terraform.tfvars.json"), self.variables.var_file().as_bytes())?;
        let words = ["plan", "-json", "-lock=false", "-input=false", "-refresh=false", "-out"];
        self.engine_says(&words, Some(self.plan_file().as_os_str()))
    }

    fn show_plan(&self) -> Result<Vec<u8>> {
        self.engine_says(&["show", "-json"], Some(self.plan_file().as_os_str()))
    }

    fn require_harmless(&self, plan: &Json) -> Result<()> {
        let configuration = &plan["configuration"];
        ensure!(configuration["root_module"].is_object(), "the engine's plan does not list its configuration");
        let source_of = |config: &Json| config["full_name"].as_str()?.parse::<ProviderSource>().ok();
        let is_served = |config: &Json| source_of(config).is_some_and(|source| self.server.serves(&source));
        let providers = &configuration["provider_config"];
        for config in providers.as_object().into_iter().flat_map(|all| all.values()) {
            let is_built_in = source_of(config) == Some(ProviderSource::implied("terraform"));
            ensure!(is_built_in || is_served(config), "the provider {} has no stand-in", config["full_name"]);
        }
        let is_empty = |list: &Json| list.as_array().is_none_or(Vec::is_empty);
        ensure!(is_empty(&plan["action_invocations"]), "an action could not be taken out of the copy");
        let mut modules = vec![&configuration["root_module"]];
        while let Some(module) = modules.pop() {
            for resource in module["resources"].as_array().into_iter().flatten() {
                ensure!(is_empty(&resource["provisioners"]), "a provisioner could not be taken out of the copy");
                let provider = &providers[resource["provider_config_key"].as_str().unwrap_or_default()];
                ensure!(resource["type"] != REMOTE_STATE || is_served(provider), "a remote state has no stand-in");
            }
            modules.extend(
                module["module_calls"].as_object().into_iter().flat_map(|calls| calls.values()).map(|it| &it["module"]),
            );
        }
        Ok(())
    }

    fn state_file(&self) -> PathBuf {
        match self.workspace.as_str() {
            "default" => self.dir.join("terraform.tfstate"),
            name => self.dir.join("terraform.tfstate.d").join(name).join("terraform.tfstate"),
        }
    }

    pub fn state(&self) -> Result<State> {
        let (origin, workspace) = (Origin::Local(self.state_file()), self.workspace.clone());
        match fs::read(self.state_file()) {
            Ok(bytes) => Ok(State::parse(origin, workspace, bytes)?),
            Err(_) => Ok(State::absent(origin, workspace)),
        }
    }

    pub fn put_state(&self, state: &State) -> Result<()> {
        if state.is_absent() { Ok(()) } else { self.scratch.write(&self.state_file(), state.bytes()) }
    }

    fn command(&self) -> Result<Command> {
        let settings = self.scratch.own("cli.tfrc");
        self.scratch.write(&settings, b"disable_checkpoint = true\n")?;
        let mut command = without_credentials(self.engine, &self.dir);
        command.envs(self.variables.environment());
        command
            .env("TF_CLI_CONFIG_FILE", settings)
            .env("TF_DATA_DIR", &self.data_dir)
            .env("TMPDIR", self.scratch.own(""));
        command.env("TF_REATTACH_PROVIDERS", self.reattach).env("TF_WORKSPACE", self.workspace.as_str());
        // With less garbage collection the engine takes about a third less time.
        command.env("TF_IN_AUTOMATION", "1").env("GOGC", "400");
        Ok(command)
    }

    /// Its output, unless it fails.
    fn engine_says(&self, words: &[&str], last: Option<&OsStr>) -> Result<Vec<u8>> {
        let (output, errors) = (self.scratch.own("stdout"), self.scratch.own("stderr"));
        let mut command = self.command()?;
        command
            .args(words)
            .args(last)
            .stdin(Stdio::null())
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?);
        let mut child = platform::spawn_group(&mut command).context("the engine cannot be run")?;
        let status = loop {
            if let Some(status) = child.wait_timeout(CHECK_INTERVAL)? {
                break status;
            }
            let is_late = self.deadline.is_some_and(|deadline| Instant::now() > deadline);
            if is_late || self.scratch.check().is_err() {
                // It holds no lock and no real state, so it needs no time to stop. A version manager runs it as a child.
                platform::kill_group(&mut child);
                child.wait()?;
                bail!(OutOfTime);
            }
        };
        let output = fs::read(output)?;
        match (status.code(), self.first_error(&output)) {
            (_, Some(error)) => Err(error.into()),
            (Some(0), None) => Ok(output),
            _ => {
                let text = anstream::adapter::strip_str(&fs::read_to_string(errors)?).to_string();
                bail!("`{}` failed: {}", words[0], self.in_users_terms(&text))
            }
        }
    }

    fn first_error(&self, output: &[u8]) -> Option<EngineError> {
        let mut lines = output.split(|byte| *byte == b'\n').filter(|line| line.starts_with(br#"{"@level":"error""#));
        let event: Json =
            serde_json::from_slice(lines.find(|line| memchr::memmem::find(line, b"\"diagnostic\"").is_some())?).ok()?;
        let mut error = EngineError::deserialize(&event["diagnostic"]).ok()?;
        error.summary = self.in_users_terms(&error.summary);
        error.detail = self.in_users_terms(error.detail.split("\n\n").next().unwrap_or_default());
        if let Some(range) = &mut error.range {
            range.filename = path_clean::clean(Path::new(&self.shown()).join(&range.filename)).display().to_string();
        }
        Some(error)
    }

    /// The root, as messages name it.
    fn shown(&self) -> String {
        self.top.project.show_folder(self.top.folder_id())
    }

    /// On one line.
    fn in_users_terms(&self, text: &str) -> String {
        let text = text.replace(&*self.dir.to_string_lossy(), &self.shown());
        self.variables.hidden_in(&text, self.top).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// Whether the events of a plan show that it ran to its end, and that it at most moves objects and adds outputs. It
/// then takes no second run of the engine to read the plan.
fn keeps_everything(events: &[u8]) -> bool {
    let mut has_ended = false;
    for line in events.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
        let Ok(event) = serde_json::from_slice::<Json>(line) else { return false };
        let does_only = |change: &Json, harmless: [&str; 2]| harmless.iter().any(|action| change["action"] == *action);
        let is_harmless = match event["type"].as_str() {
            Some("planned_change") => does_only(&event["change"], ["move", "noop"]),
            Some("outputs") => {
                event["outputs"].as_object().is_some_and(|all| all.values().all(|it| does_only(it, ["create", "noop"])))
            }
            Some("change_summary") => {
                has_ended = true;
                ["add", "change", "remove"].iter().all(|count| event["changes"][count] == 0)
            }
            _ => true,
        };
        if !is_harmless {
            return false;
        }
    }
    has_ended
}
