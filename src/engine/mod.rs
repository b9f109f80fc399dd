//! Finding and running Terraform or OpenTofu.

mod changes;
mod installation;
mod interrupt;
mod local_backend;
mod own_modules;
mod protocol;
pub mod rehearsal;
mod schema;
mod scratch;
pub mod settled;
mod trial;
pub mod validate;
pub mod verify;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, anyhow, bail};

pub use self::changes::Changes;
pub use installation::Installation;
pub use interrupt::DeferInterrupts;
pub use own_modules::with_own_modules;
pub use scratch::Scratch;
pub use trial::{Answer, Trial, changed_roots, folders_read, folders_written};

use crate::addr::{Flavor, Target, Version};
use crate::model::Node;

const EXEC_PATH: &str = "TFMIGRATE_EXEC_PATH";

/// `.terraform`, unless `TF_DATA_DIR` moves it.
pub fn data_dir(root: &Path) -> PathBuf {
    root.join(env::var_os("TF_DATA_DIR").filter(|dir| !dir.is_empty()).unwrap_or_else(|| ".terraform".into()))
}

/// The engine for a module, and what it is. A version manager chooses by the real folder.
fn engine_for(node: Node<'_>, dir: &Path) -> anyhow::Result<(Engine, Target)> {
    let engine = Engine::find(Some(node.target().flavor()))?;
    let version = engine.version(dir)?;
    Ok((engine, version))
}

#[derive(Clone, Debug)]
pub struct Engine {
    /// Absolute, since the engine runs in other folders. Links are kept: version managers go by the name.
    program: PathBuf,
    /// The words before the subcommand, as in `terragrunt run --`.
    leading: Vec<String>,
    /// The engine that Terragrunt is to run, if the user chose one.
    wrapped: Option<PathBuf>,
}

impl Engine {
    /// `$TFMIGRATE_EXEC_PATH`, else `terraform` or `tofu` on the PATH. `prefer` decides where there are both.
    pub fn find(prefer: Option<Flavor>) -> anyhow::Result<Self> {
        if let Some(engine) = Self::chosen()? {
            return Ok(engine);
        }
        let mut flavors = prefer.into_iter().chain([Flavor::Terraform, Flavor::OpenTofu]);
        let program = flavors.find_map(|flavor| which::which(flavor.program()).ok()).with_context(|| {
            format!("neither `terraform` nor `tofu` is on the PATH: install one, or set {EXEC_PATH} to it")
        })?;
        Self::new(program, Vec::new())
    }

    /// The engine as Terragrunt runs it, in a unit's folder.
    pub fn terragrunt() -> anyhow::Result<Self> {
        let wrapped = match Self::chosen()? {
            Some(engine) if engine.is_terragrunt() && !engine.leading.is_empty() => return Ok(engine),
            Some(engine) if engine.is_terragrunt() => {
                return Self::new(engine.program, vec!["run".into(), "--".into()]);
            }
            chosen => chosen.map(|engine| engine.program),
        };
        let program = which::which("terragrunt").ok().context("`terragrunt` is not on the PATH")?;
        Ok(Self { wrapped, ..Self::new(program, vec!["run".into(), "--".into()])? })
    }

    fn new(program: PathBuf, leading: Vec<String>) -> anyhow::Result<Self> {
        Ok(Self { program: std::path::absolute(program)?, leading, wrapped: None })
    }

    fn chosen() -> anyhow::Result<Option<Self>> {
        let words = chosen_words();
        let Some((name, leading)) = words.split_first() else { return Ok(None) };
        let program = which::which(name)
            .map_err(|_| anyhow!("{EXEC_PATH} is `{}`, which is not a program that can be run", words.join(" ")))?;
        Self::new(program, leading.to_vec()).map(Some)
    }

    pub fn is_terragrunt(&self) -> bool {
        self.program.file_stem().is_some_and(|name| name == "terragrunt")
    }

    /// Whether it is Terragrunt, or a command of several words. Either can run anything.
    pub fn is_wrapper(&self) -> bool {
        self.is_terragrunt() || !self.leading.is_empty()
    }

    /// The folder in which Terragrunt runs the engine for `unit`, and that engine.
    pub fn inside_terragrunt(&self, unit: &Path) -> anyhow::Result<(PathBuf, Self)> {
        #[derive(serde::Deserialize)]
        struct Info {
            working_dir: PathBuf,
            terraform_binary: PathBuf,
        }
        let output = run(self.own_command(unit).args(["info", "print"]), &[])?;
        let info: Info = serde_json::from_slice(&output).context("cannot read what `terragrunt info print` says")?;
        let program = which::which_in(&info.terraform_binary, env::var_os("PATH"), unit)
            .with_context(|| format!("Terragrunt runs `{}`, which was not found", info.terraform_binary.display()))?;
        Ok((unit.join(info.working_dir), Self::new(program, Vec::new())?))
    }

    /// What runs in `dir`: a version manager chooses by folder.
    pub fn version(&self, dir: &Path) -> anyhow::Result<Target> {
        self.version_by(self.plumbing(dir, None))
    }

    /// `command` runs this engine.
    fn version_by(&self, mut command: Command) -> anyhow::Result<Target> {
        let output = run(command.arg("version"), &[])?;
        let (flavor, version) = parse_version(&String::from_utf8_lossy(&output))
            .with_context(|| format!("`{} version` names neither Terraform nor OpenTofu", self.program.display()))?;
        Ok(Target::of(flavor, version))
    }

    /// The program with no word after it. For Terragrunt, that takes Terragrunt's own commands.
    fn own_command(&self, dir: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(dir);
        if self.is_terragrunt() {
            // Terragrunt would put a time and a name before each line.
            command.env("TG_TF_FORWARD_STDOUT", "true");
            command.envs(self.wrapped.iter().map(|engine| ("TG_TF_PATH", engine)));
        }
        command
    }

    pub fn command(&self, dir: &Path) -> Command {
        let mut command = self.own_command(dir);
        command.args(&self.leading);
        command
    }

    /// A command whose output is read here. The user's `TF_CLI_ARGS` is left out: it reaches every subcommand, and
    /// these reject common flags such as `-input`. `TF_CLI_ARGS_state_push` and the like still apply.
    pub fn plumbing(&self, dir: &Path, workspace: Option<&str>) -> Command {
        let mut command = self.command(dir);
        command.env("TF_CLI_ARGS", "-no-color").env("CHECKPOINT_DISABLE", "1");
        command.envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        command
    }

    /// Runs the engine on our terminal. After Ctrl-C it waits for the engine to stop, and then fails.
    pub fn stream(&self, dir: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> anyhow::Result<ExitStatus> {
        let interrupts = DeferInterrupts::new()?;
        interrupts.check()?;
        let mut command = self.command(dir);
        // Engines colour their output wherever it goes.
        if anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never {
            let mut flags = env::var_os("TF_CLI_ARGS").unwrap_or_default();
            // Terraform 0.12 refuses a flag that is given twice.
            if !flags.to_string_lossy().contains("-no-color") {
                flags.push(" -no-color");
            }
            command.env("TF_CLI_ARGS", flags).env("TG_NO_COLOR", "true");
        }
        let status = command.args(args).status().with_context(|| format!("cannot run `{}`", describe(&command)))?;
        interrupts.check()?;
        Ok(status)
    }
}

/// Runs `command` with `input`, and gives what it prints. Ctrl-C is handled as in [`Engine::stream`].
pub fn run(command: &mut Command, input: &[&[u8]]) -> anyhow::Result<Vec<u8>> {
    let interrupts = DeferInterrupts::new()?;
    interrupts.check()?;
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| format!("cannot run `{}`", describe(command)))?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // An engine that stops reading has failed, and its own message says why.
        scope.spawn(|| stdin.map(|mut stdin| input.iter().try_for_each(|piece| stdin.write_all(piece))));
        child.wait_with_output()
    })?;
    interrupts.check()?;
    if !output.status.success() {
        let messages = anstream::adapter::strip_str(&String::from_utf8_lossy(&output.stderr)).to_string();
        bail!("`{}` failed ({}):\n{}", describe(command), output.status, messages.trim());
    }
    Ok(output.stdout)
}

/// The state among what `state pull` printed, which can include warnings.
pub fn state_in(mut output: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let start = if output.starts_with(b"{") { Some(0) } else { memchr::memmem::find(&output, b"\n{").map(|at| at + 1) };
    let Some(start) = start else {
        let text = String::from_utf8_lossy(&output);
        if !text.trim().is_empty() && !text.contains("Warning: ") && !text.starts_with("Empty state") {
            bail!("`state pull` printed something that is not a state");
        }
        return Ok(Vec::new());
    };
    output.drain(..start);
    let mut values = serde_json::Deserializer::from_slice(&output).into_iter::<serde::de::IgnoredAny>();
    if let Some(Ok(_)) = values.next() {
        let end = values.byte_offset();
        output.truncate(end);
        output.push(b'\n');
    }
    Ok(output)
}

/// The user's `-var` and `-var-file`, if `subcommand` takes them.
pub fn variables_for<'v>(version: Target, subcommand: &str, variables: &'v [OsString]) -> &'v [OsString] {
    if takes_variables(version, subcommand) { variables } else { &[] }
}

/// Engines that evaluate variables early need them to load a root.
fn takes_variables(version: Target, subcommand: &str) -> bool {
    match version.flavor() {
        _ if matches!(subcommand, "plan" | "import") => true,
        Flavor::OpenTofu => version >= Target::of(Flavor::OpenTofu, Version::new(1, 8, 0)),
        Flavor::Terraform => {
            version >= Target::terraform(1, 15) && matches!(subcommand, "init" | "get" | "state" | "providers" | "show")
        }
    }
}

/// The first words of a command that is printed for the user to run, quoted for a shell.
pub fn program_name(flavor: Flavor) -> String {
    let mut words = chosen_words();
    let Some(program) = words.first_mut() else { return flavor.program().to_owned() };
    // The command may be run from another folder.
    if Path::new(program).components().count() > 1
        && let Ok(absolute) = std::path::absolute(&program)
    {
        *program = absolute.to_string_lossy().into_owned();
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| flavor.program().to_owned())
}

/// `$TFMIGRATE_EXEC_PATH`: the name of a program, which may hold spaces, or else several shell words.
fn chosen_words() -> Vec<String> {
    let text = env::var(EXEC_PATH).unwrap_or_default();
    if which::which(&text).is_ok() {
        return vec![text];
    }
    shlex::split(&text).unwrap_or_else(|| vec![text])
}

/// The program and its subcommand. Flags are left out, since `-var` can hold a secret.
fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words = [program].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy);
    words.take_while(|word| word == "--" || !word.starts_with('-')).collect::<Vec<_>>().join(" ")
}

fn parse_version(output: &str) -> Option<(Flavor, Version)> {
    output.lines().find_map(|line| {
        let (flavor, version) = match line.split_once(" v")? {
            ("Terraform", version) => (Flavor::Terraform, version),
            ("OpenTofu", version) => (Flavor::OpenTofu, version),
            _ => return None,
        };
        Some((flavor, version.split_whitespace().next()?.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_found_among_other_lines() {
        let old = "Terraform v0.11.14\n+ provider.null v2.1.2\n";
        assert_eq!(parse_version(old), Some((Flavor::Terraform, Version::new(0, 11, 14))));
        let wrapped = "Installing v1.11.0\r\nOpenTofu v1.11.0-beta1\r\non linux_amd64\r\n";
        assert_eq!(parse_version(wrapped), Some((Flavor::OpenTofu, Version::new(1, 11, 0))));
        assert_eq!(parse_version("terragrunt version v1.0.6"), None);
    }

    #[cfg(unix)]
    #[test]
    fn a_failure_holds_the_messages_and_not_the_flags() {
        let engine = Engine::new("/bin/sh".into(), Vec::new()).unwrap();
        let error =
            run(engine.plumbing(Path::new("/"), Some("blue")).args(["-c", "echo no $TF_WORKSPACE >&2; exit 1"]), &[]);
        assert_eq!(error.unwrap_err().to_string(), "`sh` failed (exit status: 1):\nno blue");
    }
}
