//! `--var` and `--var-file`, which are passed on to the engine.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::diagnostic::shell_word;

/// Input variables in the order given, because the engine lets the last one win. The derive macro loses that order.
#[derive(Clone, Debug, Default)]
pub struct Variables(Vec<Variable>);

#[derive(Clone, Debug)]
enum Variable {
    Value(String),
    /// Absolute, since the engine runs in another folder.
    File(PathBuf),
}

impl Variables {
    /// `-var=NAME=VALUE` and `-var-file=PATH`.
    pub fn engine_args(&self) -> Vec<OsString> {
        let argument = |variable: &Variable| match variable {
            Variable::Value(value) => OsString::from(format!("-var={value}")),
            Variable::File(path) => ["-var-file=".as_ref(), path.as_os_str()].into_iter().collect(),
        };
        self.0.iter().map(argument).collect()
    }

    /// Each flag's name and value, for a printed command. A variable's value may be a secret, so it is left out.
    pub fn shown(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.0.iter().map(|variable| match variable {
            Variable::Value(value) => ("var", format!("{}=...", value.split('=').next().unwrap_or_default())),
            Variable::File(path) => ("var-file", path.display().to_string()),
        })
    }

    /// The flags for a printed command of the engine, each after a space.
    pub fn engine_flags(&self) -> String {
        self.shown().map(|(name, value)| format!(" -{name} {}", shell_word(&value))).collect()
    }
}

fn assignment(text: &str) -> Result<String, &'static str> {
    match text.split_once('=') {
        Some((name, _)) if !name.is_empty() => Ok(text.to_owned()),
        _ => Err("expected NAME=VALUE"),
    }
}

impl Args for Variables {
    fn augment_args(command: Command) -> Command {
        let repeated = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        command
            .arg(
                repeated("var").value_name("NAME=VALUE").value_parser(assignment).help("Pass a variable to the engine"),
            )
            .arg(
                repeated("var-file")
                    .value_name("FILE")
                    .value_parser(value_parser!(PathBuf))
                    .help("Pass a file of variables to the engine"),
            )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Variables {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let positions = |name| matches.indices_of(name).into_iter().flatten();
        let values = matches.get_many::<String>("var").into_iter().flatten().cloned().map(Variable::Value);
        let mut given: Vec<_> = positions("var").zip(values).collect();
        for (position, path) in positions("var-file").zip(matches.get_many::<PathBuf>("var-file").into_iter().flatten())
        {
            given.push((position, Variable::File(std::path::absolute(path)?)));
        }
        given.sort_by_key(|(position, _)| *position);
        Ok(Self(given.into_iter().map(|(_, variable)| variable).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
