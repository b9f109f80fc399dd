//! `--remove`: the flags, and the loop that takes a removal as far as it can go.

use std::io::{self, IsTerminal};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use clap::Args;

use super::args::{ApplyArgs, PlanArgs, PlanFormat};
use super::{Exit, Outcome, migrate, output};
use crate::addr::{ModuleInstance, ModulePath, Target};
use crate::apply::{Failure, Stage};
use crate::backend::{self, Connection};
use crate::diagnostic::{list, shell_word};
use crate::engine::{self, DeferInterrupts, Engine};
use crate::model::{Paths, Project};
use crate::plan::{Options, Plan};
use crate::refactor::remove::{Action, PublicAttributes, Request, Scope, Verb};
use crate::state::Route;

#[derive(Args, Default)]
pub struct RemoveArgs {
    /// Plan the staged removal of this module call, and nothing else. Can be repeated
    #[arg(long, value_name = "ADDR", value_parser = whole_call, conflicts_with_all = ["only", "skip", "split_root", "unroll", "as_module"])]
    pub remove: Vec<ModulePath>,
    /// Replace references to the module with their last value, where that is surely no secret
    #[arg(long, requires = "remove")]
    pub freeze_outputs: bool,
    /// Take the module's objects out of the state, and leave them running
    #[arg(long, requires = "remove")]
    pub keep_objects: bool,
}

#[derive(Args, Default)]
pub struct RunArgs {
    /// Have the engine run the stages, in the selected workspace, through plans that are checked first
    #[arg(long, requires = "remove", conflicts_with = "state")]
    pub run: bool,
    /// Do not ask before each stage that the engine runs
    #[arg(long, requires = "run")]
    pub auto_approve: bool,
}

fn whole_call(text: &str) -> Result<ModulePath, String> {
    let instance: ModuleInstance = text.parse().map_err(|error| format!("{error}"))?;
    let Some((call, Some(key))) = instance.0.iter().rfind(|(_, key)| key.is_some()) else { return Ok(instance.path()) };
    let edit = match key.as_name() {
        Some(_) => format!("take {} out of the `for_each` of module \"{call}\"", key.literal()),
        None => format!("lower the `count` of module \"{call}\", which drops its last instances first"),
    };
    Err(format!(
        "--remove deletes a call with all its instances, and this names one. To remove only that instance of \
         module.{call}, {edit}, and have the engine apply."
    ))
}

/// Leaves out the modules whose removal is finished: no call and no object is left, and there was a call.
pub fn leave_out_finished(project: &Project, request: &mut Request) -> anyhow::Result<()> {
    let mut unfinished = Vec::new();
    for path in std::mem::take(&mut request.modules) {
        if !Scope::is_gone(project, &path) || !was_called(project, &path)? {
            unfinished.push(path);
        }
    }
    request.modules = unfinished;
    Ok(())
}

fn was_called(project: &Project, path: &ModulePath) -> anyhow::Result<bool> {
    let Some((name, above)) = path.0.split_last() else { return Ok(false) };
    for parent in project.selected().filter_map(|top| top.find(&ModulePath(above.to_vec()))) {
        if crate::apply::deleted_call(project.paths.home(), &parent.module().dir, name)? {
            return Ok(true);
        }
    }
    Ok(crate::load::had_call(project, path))
}

impl RemoveArgs {
    /// For a printed command, each after a space.
    pub fn flags(&self) -> String {
        let switches = [(" --freeze-outputs", self.freeze_outputs), (" --keep-objects", self.keep_objects)];
        let switches = switches.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_owned());
        self.remove.iter().map(|path| format!(" --remove {}", shell_word(&path.to_string()))).chain(switches).collect()
    }
}

pub fn request(args: &PlanArgs) -> Option<Request> {
    let removal = &args.removal;
    let state = args.project.reading.state.as_ref().and_then(|it| std::path::absolute(it).ok());
    (!removal.remove.is_empty()).then(|| Request {
        modules: removal.remove.clone(),
        freeze_outputs: removal.freeze_outputs,
        keep_objects: removal.keep_objects,
        no_other_states: args.project.reading.no_other_states,
        variable_flags: args.variables.engine_flags(),
        state_flag: state.map(|it| format!(" -state={}", shell_word(&it.display().to_string()))).unwrap_or_default(),
        public: Arc::default(),
    })
}

/// `plan` again with the providers' schemas, if they could let more be frozen and an engine can give them.
pub fn with_schemas(plan: Plan, mut options: Options) -> anyhow::Result<Plan> {
    let wants_schemas = plan.removal.as_ref().is_some_and(|removal| removal.wants_schemas);
    let (Some(request), true) = (&mut options.removal, wants_schemas) else { return Ok(plan) };
    let mut public: Option<PublicAttributes> = None;
    for top in Scope::find(&plan.before, &request.modules)?.tops() {
        let (engine, dir) = match top.root().units.first() {
            Some(unit) => (Engine::terragrunt(), &unit.dir),
            None => (Engine::find(Some(top.target().flavor())), &top.module().dir),
        };
        match engine.and_then(|it| it.public_attributes(dir, &options.engine_variables)) {
            Ok(found) => public.get_or_insert_with(|| found.clone()).retain(|key, kind| found.get(key) == Some(kind)),
            Err(error) => {
                output::aside(|out| writeln!(out, "warning: the providers' schemas were not read: {error:#}"));
                return Ok(plan);
            }
        }
    }
    request.public = Arc::new(public.unwrap_or_default());
    crate::plan::plan(&plan.before, &options)
}

pub fn apply(paths: &Paths, args: &ApplyArgs) -> Outcome {
    let run = &args.run;
    if run.run && !matches!(args.plan.output.format, PlanFormat::Text) {
        return Err(anyhow!("--run shows the engine's own output, so it takes no --format").into());
    }
    if run.run && !run.auto_approve && !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Err(anyhow!("--run asks before each stage, and there is no terminal. Add --auto-approve.").into());
    }
    let mut done = Vec::new();
    loop {
        let mut plan = migrate::make(paths.clone(), &args.plan)?;
        args.plan.rehearsal.rehearse(&mut plan, true)?;
        let (project, Some(removal)) = (&*plan.after, &plan.removal) else { return Ok(Exit::Fine) };
        let next = first_selected(project, &removal.actions)?;
        let runnable = match next {
            Some(action) if run.run => Some((action, find_engine(project, action)?)),
            _ => None,
        };
        if done.is_empty() || runnable.is_none() {
            migrate::write(&plan, &args.plan)?;
        }
        let Some((action, (engine, version))) = runnable else {
            if let Some(action) = next.or(removal.actions.first()) {
                say_next(project, action, args);
            }
            let is_done = removal.ahead == 0 && plan.blockers().next().is_none();
            return Ok(if is_done { Exit::Fine } else { Exit::NeedsPerson });
        };
        let stage_run = (action.dir(project).to_owned(), action.verb);
        if done.contains(&stage_run) {
            return Err(stalled(action));
        }
        if !done.is_empty() && !plan.changes.is_empty() {
            return Err(Failure::NeedsPerson(
                "the files changed while the engine ran. Run the same command again.".into(),
            ));
        }
        done.push(stage_run);
        output::styled(|out| writeln!(out, "\n==> {}\n", action.title(project)))?;
        let stage = Stage {
            engine: &engine,
            version,
            top: project.top(action.root),
            action,
            variables: &args.plan.variables.engine_args(),
            is_attended: !run.auto_approve,
            ask: &|question, interrupts| if run.auto_approve { Ok(true) } else { ask(question, interrupts) },
        };
        let backup = stage.run().map_err(|failure| failure.followed_by("The same command resumes the removal."))?;
        output::backups(paths, &backup);
        output::styled(|out| writeln!(out))?;
    }
}

/// The first action on a state that the engine would use in its folder as it is set up now.
fn first_selected<'a>(project: &Project, actions: &'a [Action]) -> anyhow::Result<Option<&'a Action>> {
    for action in actions {
        let Some(state) = &action.state else { continue };
        let dir = action.dir(project);
        let is_selected = match state.origin.remote() {
            Some(remote) if remote.route == Route::Terragrunt => {
                Connection::open(remote)?.current_workspace()? == state.workspace
            }
            Some(remote) if remote.key != backend::initialized(dir).map(|it| it.key) => false,
            _ => backend::current_workspace(dir) == state.workspace,
        };
        if is_selected {
            return Ok(Some(action));
        }
    }
    Ok(None)
}

fn find_engine(project: &Project, action: &Action) -> anyhow::Result<(Engine, Target)> {
    let engine = match action.unit(project) {
        Some(_) => Engine::terragrunt()?,
        None => Engine::find(Some(project.top(action.root).target().flavor()))?,
    };
    let version = engine.version(action.dir(project))?;
    if action.verb != Verb::Forget && !version.has_expressions() {
        bail!(
            "--run checks each plan with `show -json`, which {version} lacks. Leave out --run to be given the commands."
        );
    }
    Ok((engine, version))
}

/// The engine ran a stage without error, and the state still calls for it.
fn stalled(action: &Action) -> Failure {
    let modules = list(&action.modules);
    let lines: String = action.lines.iter().map(|line| format!("\n  {line}")).collect();
    let advice = match action.verb {
        Verb::Apply => {
            "Nothing was destroyed. Look for what still ties these to the module, such as a reference to all of its parent."
        }
        _ => "Check that the engine uses the state that tfmigrate reads, then run the same command again.",
    };
    Failure::NeedsPerson(format!("the engine ran, and the state still holds on to {modules}:{lines}\n{advice}"))
}

fn say_next(project: &Project, action: &Action, args: &ApplyArgs) {
    let (Some(request), Some(workspace)) = (request(&args.plan), action.workspace()) else { return };
    let command = action.command(project, &request, &engine::program_name(project.top(action.root).target().flavor()));
    let text = if args.run.run && action.backend_config().is_empty() {
        format!("--run acts on the selected workspace only. Select {workspace}, and run the same command again.")
    } else {
        let caution = action.caution.as_ref().map(|caution| format!("{caution}\n")).unwrap_or_default();
        format!("Next, run this, and then the same tfmigrate command again:\n\n    {command}\n\n{caution}")
    };
    match args.plan.output.format {
        PlanFormat::Text => drop(output::styled(|out| writeln!(out, "{}", text.trim_end()))),
        _ => output::aside(|out| writeln!(out, "{}", text.trim_end())),
    }
}

/// Only `yes` approves, as with the engine.
fn ask(question: &str, interrupts: &DeferInterrupts) -> anyhow::Result<bool> {
    output::aside(|out| write!(out, "\n{question}\nOnly `yes` goes ahead: "));
    // A read of the terminal goes on after Ctrl-C, so it has a thread of its own.
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next().transpose()));
    loop {
        interrupts.check().inspect_err(|_| output::aside(|out| writeln!(out)))?;
        if let Ok(answer) = receiver.recv_timeout(Duration::from_millis(50)) {
            return Ok(answer.context("cannot read the answer")?.is_some_and(|answer| answer.trim() == "yes"));
        }
    }
}
