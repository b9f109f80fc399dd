//! Has the engine run one stage of a removal. Nothing is applied but a saved plan that was read and found harmless.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use super::failure::{Failure, shown};
use super::journal::Journal;
use super::{backup, record_engine_run};
use crate::addr::{Flavor, Target};
use crate::diagnostic::{count, list};
use crate::engine::{self, Changes, DeferInterrupts, Engine};
use crate::model::Node;
use crate::platform;
use crate::refactor::remove::{Action, Verb};

/// Puts a question to the user. It fails if they interrupt it.
pub type Ask<'a> = &'a dyn Fn(&str, &DeferInterrupts) -> anyhow::Result<bool>;

pub struct Stage<'a> {
    pub engine: &'a Engine,
    /// What `engine` is.
    pub version: Target,
    pub top: Node<'a>,
    pub action: &'a Action,
    /// `-var` and `-var-file`.
    pub variables: &'a [OsString],
    /// Whether the engine may ask for a variable.
    pub is_attended: bool,
    pub ask: Ask<'a>,
}

impl Stage<'_> {
    fn dir(&self) -> &Path {
        self.action.dir(self.top.project)
    }

    /// Runs the stage in the selected workspace. Gives the backup, if it made one.
    pub fn run(&self) -> Result<Option<PathBuf>, Failure> {
        // A saved plan holds secrets, so Ctrl-C must not end the process before its folder is deleted.
        let interrupts = DeferInterrupts::new()?;
        match self.action.verb {
            Verb::Forget => self.forget(&interrupts),
            Verb::Apply | Verb::Destroy => self.plan_and_apply(&interrupts).map(|()| None),
        }
    }

    fn stream(&self, name: &str, args: impl IntoIterator<Item = OsString>) -> anyhow::Result<()> {
        let status = self.engine.stream(self.dir(), name.split(' ').map(OsString::from).chain(args))?;
        anyhow::ensure!(status.success(), "the engine's `{name}` failed in {} ({status})", shown(self.dir()));
        Ok(())
    }

    fn confirm(&self, question: &str, interrupts: &DeferInterrupts) -> Result<(), Failure> {
        if !(self.ask)(question, interrupts)? {
            return Err(Failure::NeedsPerson("the answer was not `yes`, so this stage was not run.".into()));
        }
        Ok(())
    }

    fn record(&self) -> anyhow::Result<()> {
        let verb = match self.action.verb {
            Verb::Apply => "apply, to detach",
            Verb::Destroy => "destroy",
            Verb::Forget => "state rm",
        };
        record_engine_run(self.top.project.paths.home(), self.dir(), &format!("{verb} {}", list(&self.action.modules)))
    }

    fn forget(&self, interrupts: &DeferInterrupts) -> Result<Option<PathBuf>, Failure> {
        let objects = count(self.action.lines.len(), "object");
        let modules = list(&self.action.modules);
        self.confirm(
            &format!("Forget {objects} of {modules}? They keep running, and nothing manages them."),
            interrupts,
        )?;
        let backup = match &self.action.state {
            Some(state) if !state.origin.is_encrypted() => {
                Some(backup::keep(&Journal::open(self.top.project.paths.home())?, self.dir(), state)?)
            }
            _ => None,
        };
        self.record()?;
        let targets = self.action.targets.iter().map(|target| target.to_string().into());
        self.stream("state rm", self.variables_for("state").iter().cloned().chain(targets))?;
        Ok(backup)
    }

    fn variables_for(&self, subcommand: &str) -> &[OsString] {
        engine::variables_for(self.version, subcommand, self.variables)
    }

    /// A saved plan holds every variable but the ephemeral ones, and those that OpenTofu needs to decrypt it.
    fn variables_again(&self) -> &[OsString] {
        let module = self.top.module();
        let is_encrypted = module.encrypts_state() || crate::backend::is_encrypted_by_environment();
        let is_needed = module.variables.values().any(|variable| variable.flag("ephemeral") == Some(true))
            || (self.version.flavor() == Flavor::OpenTofu && is_encrypted);
        if is_needed { self.variables } else { &[] }
    }

    fn plan_and_apply(&self, interrupts: &DeferInterrupts) -> Result<(), Failure> {
        let scratch = platform::private_folder("tfmigrate-").context("cannot create a folder for the saved plan")?;
        let file = scratch.path().join("removal.tfplan");

        let mut args: Vec<OsString> = vec![["-out=".as_ref(), file.as_os_str()].into_iter().collect()];
        if !self.is_attended {
            args.push("-input=false".into());
        }
        if self.action.verb == Verb::Destroy {
            args.push("-destroy".into());
            args.extend(self.action.targets.iter().map(|target| format!("-target={target}").into()));
        }
        args.extend_from_slice(self.variables);
        self.stream("plan", args)?;

        let mut show = self.engine.plumbing(self.dir(), None);
        show.args(["show", "-json"]).args(self.variables_for("show"));
        let saved = saved_plan(&engine::run(show.arg(&file), &[])?)?;
        let (inside, outside) = saved.inside_and_outside(&self.action.modules);
        let modules = list(&self.action.modules);
        if !outside.is_empty() {
            let advice = match self.action.verb {
                Verb::Apply => "Those changes were pending already. Apply them yourself, or take them back.",
                _ => "Those objects depend on the module. Remove what ties them to it, and apply.",
            };
            let lines: String = outside.iter().map(|change| format!("\n  {change}")).collect();
            let message =
                format!("the engine's plan reaches outside {modules}, so it was not applied:{lines}\n{advice}");
            return Err(Failure::NeedsPerson(message));
        }
        let question = match (self.action.verb, inside.len()) {
            (Verb::Destroy, objects) => {
                format!("Destroy {} of {modules}? This cannot be undone.", count(objects, "object"))
            }
            (_, 0) => "Apply this plan? It changes no object, only what the state records.".to_owned(),
            (_, objects) => format!("Apply this plan? It changes {} of {modules}.", count(objects, "object")),
        };
        self.confirm(&question, interrupts)?;
        self.record()?;
        let flags = ["-input=false".into()].into_iter().chain(self.variables_again().iter().cloned());
        Ok(self.stream("apply", flags.chain([file.into()]))?)
    }
}

/// Wrappers print lines of their own around the plan.
fn saved_plan(output: &[u8]) -> anyhow::Result<Changes> {
    let mut texts = output.split(|byte| *byte == b'\n').chain([output]);
    let plan = texts.find_map(|text| Changes::read(text).ok().filter(Changes::has_a_known_format));
    plan.ok_or_else(|| anyhow!("`show -json` printed no plan that tfmigrate can check, so nothing was applied"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_is_inside_only_by_its_whole_module_address() {
        let change = |module: &str, action: &str| {
            let change = json!({"actions": [action], "before": {"id": "1"}, "after": null});
            json!({"address": format!("{module}.a.b"), "module_address": module, "mode": "managed", "change": change})
        };
        let changes = [
            change("module.old[\"x\"].module.inner", "delete"),
            change("module.older", "delete"),
            change("module.other", "update"),
            change("module.same", "no-op"),
        ];
        let output = format!("a banner\n{}\n", json!({"format_version": "1.2", "resource_changes": changes}));
        let (inside, outside) =
            saved_plan(output.as_bytes()).unwrap().inside_and_outside(&["module.old".parse().unwrap()]);
        assert_eq!(inside, ["delete module.old[\"x\"].module.inner.a.b"]);
        assert_eq!(outside, ["delete module.older.a.b", "update module.other.a.b"]);
    }

    #[test]
    fn output_that_is_no_known_plan_is_not_an_empty_plan() {
        for output in
            ["", "{}", r#"{"format_version": "2.0"}"#, r#"{"format_version": "1.0", "resource_changes": [1]}"#]
        {
            assert!(saved_plan(output.as_bytes()).is_err(), "{output}");
        }
    }
}
