//! A stage that the engine runs, in one workspace.

use std::path::Path;
use std::sync::Arc;

use super::Request;
use crate::addr::{ModuleInstance, ModulePath, Name};
use crate::diagnostic::{count, list, shell_word};
use crate::model::{Project, RootId};
use crate::rewrite::{Migration, Step};
use crate::state::{Origin, Route, State, shown_setting};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Apply,
    Destroy,
    /// `state rm`.
    Forget,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub verb: Verb,
    pub root: RootId,
    /// `None` if it was not read.
    pub state: Option<Arc<State>>,
    pub modules: Vec<ModulePath>,
    /// The modules as the engine must be told them: with the keys of the calls above.
    pub targets: Vec<ModuleInstance>,
    /// The objects that go, or for an apply the reasons for it.
    pub lines: Vec<String>,
    /// When the command is safe, if it is not always.
    pub caution: Option<String>,
}

impl Action {
    pub fn workspace(&self) -> Option<&Name> {
        self.state.as_ref().map(|state| &state.workspace)
    }

    /// The workspace, where a command has to name it.
    fn named_workspace(&self, project: &Project) -> Option<&Name> {
        let states = &project.roots[self.root.0].states;
        if states.iter().all(|state| state.workspace == "default") { None } else { self.workspace() }
    }

    /// The Terragrunt unit that it runs in.
    pub fn unit<'p>(&self, project: &'p Project) -> Option<&'p Path> {
        Some(&project.roots[self.root.0].unit_of(self.state.as_ref()?)?.dir)
    }

    /// Where the engine, or Terragrunt, runs.
    pub fn dir<'p>(&self, project: &'p Project) -> &'p Path {
        self.unit(project).unwrap_or(&project.folder(project.roots[self.root.0].folder).module.dir)
    }

    /// The values of `-backend-config` that lead to its state.
    pub fn backend_config(&self) -> &[String] {
        match self.state.as_ref().and_then(|state| state.origin.remote()).map(|remote| &remote.route) {
            Some(Route::Configured(values)) => values,
            _ => &[],
        }
    }

    /// Which state it is for, where the root has several.
    fn place(&self, project: &Project) -> String {
        let states = &project.roots[self.root.0].states;
        let defaults = states.iter().filter(|state| state.workspace == "default").count();
        match (&self.state, self.named_workspace(project)) {
            (Some(state), _) if defaults > 1 => format!(", in {}", project.paths.show_state(state)),
            (_, Some(name)) => format!(", in workspace {name}"),
            _ => String::new(),
        }
    }

    pub fn title(&self, project: &Project) -> String {
        let modules = list(&self.modules);
        let objects = if self.state.is_some() { count(self.lines.len(), "object") } else { "the objects".into() };
        let workspace = self.place(project);
        match self.verb {
            Verb::Apply => format!("Apply, so that the state lets go of {modules}{workspace}"),
            Verb::Destroy => format!("Destroy {objects} of {modules}{workspace}"),
            Verb::Forget => format!("Forget {objects} of {modules}, and leave them running{workspace}"),
        }
    }

    /// For a POSIX shell in the current folder. `program` is quoted already.
    pub fn command(&self, project: &Project, request: &Request, program: &str) -> String {
        let workspace = self.named_workspace(project).map(|name| format!("TF_WORKSPACE={} ", shell_word(name)));
        let program = if self.unit(project).is_some() { "terragrunt run --" } else { program };
        let mut engine = format!("{}{program}", workspace.unwrap_or_default());
        if !self.backend_config().is_empty() {
            let flag =
                |value: &String| format!(" {}", shell_word(&format!("-backend-config={}", shown_setting(value))));
            let flags: String = self.backend_config().iter().map(flag).collect();
            engine = format!("{program} init -reconfigure{flags} && {engine}");
        }
        let state =
            if self.workspace().is_some_and(|name| name == "default") { request.state_flag.as_str() } else { "" };
        let each = |flag: &str| -> String {
            self.targets.iter().map(|target| format!(" {flag}{}", shell_word(&target.to_string()))).collect()
        };
        let command = match self.verb {
            Verb::Apply => format!("{engine} apply{state}{}", request.variable_flags),
            Verb::Destroy => format!("{engine} destroy{state}{}{}", each("-target="), request.variable_flags),
            Verb::Forget => format!("{engine} state rm{state}{}", each("")),
        };
        match project.paths.show(self.dir(project)).as_str() {
            "." => command,
            dir if dir.starts_with('-') => format!("(cd {} && {command})", shell_word(&format!("./{dir}"))),
            dir => format!("(cd {} && {command})", shell_word(dir)),
        }
    }

    pub fn step(&self, project: &Project, request: &Request) -> Step {
        let mut step = Step::new(Migration::RemoveModule, self.root, self.title(project));
        step.details.clone_from(&self.lines);
        let is_local = self.state.as_ref().is_some_and(|state| matches!(state.origin, Origin::Local(_)));
        if self.verb == Verb::Forget && !is_local {
            step.details.push("The engine keeps no backup of a remote state. Take one first, or use --run.".into());
        }
        step.details.extend(self.caution.clone());
        // With no state to check, nothing shows that the command would spare other objects.
        step.details.push(match self.state {
            Some(_) => {
                format!("$ {}", self.command(project, request, project.roots[self.root.0].target.flavor().program()))
            }
            None => "The objects, and the command, are shown once the state is read.".into(),
        });
        step
    }
}
