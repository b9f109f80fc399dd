//! `explain`, `completions` and `man`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::Cli;
use super::{Exit, Outcome, output};
use crate::report::{self, ResourceType, Topic};

pub fn explain(id: Option<&str>) -> Outcome {
    if let Some(resource_type) = id.and_then(ResourceType::find) {
        output::styled(|out| resource_type.render(out))?;
        return Ok(Exit::Fine);
    }
    match id.map(Topic::find).transpose()? {
        Some(topic) => output::styled(|out| topic.render(out))?,
        None => output::styled(report::render_topics)?,
    }
    Ok(Exit::Fine)
}

pub fn completions(shell: Shell) -> Outcome {
    // Only the shell is given the list: clap would refuse a mistyped id before `explain` could suggest one.
    let ids: Vec<&str> = Topic::all().map(Topic::id).collect();
    let mut command =
        Cli::command().mut_subcommand("explain", |explain| explain.mut_arg("id", |id| id.value_parser(ids)));
    // The generator panics on a closed pipe, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "tfmigrate", &mut script);
    output::raw(|out| out.write_all(&script))?;
    Ok(Exit::Fine)
}

/// One page, with a section for each command.
pub fn man() -> Outcome {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    output::raw(|out| {
        let page = clap_mangen::Man::new(command.clone());
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        for subcommand in command.get_subcommands() {
            let page = clap_mangen::Man::new(subcommand.clone());
            let mut text = Vec::new();
            page.render_synopsis_section(&mut text)?;
            page.render_description_section(&mut text)?;
            page.render_options_section(&mut text)?;
            writeln!(out, ".SH {}", subcommand.get_name().to_uppercase())?;
            for line in String::from_utf8_lossy(&text).lines() {
                writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
            }
        }
        page.render_extra_section(out)?;
        page.render_version_section(out)
    })?;
    Ok(Exit::Fine)
}
