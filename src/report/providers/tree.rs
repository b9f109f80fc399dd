//! The providers of each root as an indented tree.

use std::io::{self, Write};

use super::survey::{Configuration, Kind, Survey, Use};
use crate::addr::ProviderRef;
use crate::diagnostic::{count, list};
use crate::model::Node;
use crate::report::style::{BOLD, DIM, PLACE, REMOVED, WARNED, printable};
use crate::report::text::heading;

pub(super) fn render(surveys: &[Survey<'_>], out: &mut dyn Write) -> io::Result<()> {
    for survey in surveys {
        writeln!(out, "{}", heading(survey.top))?;
        module(survey, survey.top, "", out)?;
        writeln!(out)?;
    }
    let total = |kind| surveys.iter().map(|survey| survey.of_kind(kind).count()).sum::<usize>();
    let all = count(surveys.iter().map(|survey| survey.configurations.len()).sum(), "configuration");
    let inside = total(Kind::InModule);
    let stranded = total(Kind::Stranded);
    writeln!(out, "{}, {all}: {inside} in modules, {stranded} stranded.", count(surveys.len(), "root"))?;
    let is_unread = |survey: &&Survey<'_>| survey.top.root().lacks_a_state() && survey.top.root().states.is_empty();
    match surveys.iter().filter(is_unread).count() {
        0 => {}
        unread => writeln!(out, "The state of {} was not read; objects may be stranded there.", count(unread, "root"))?,
    }
    match surveys.first() {
        Some(survey) if inside + stranded > 0 => {
            writeln!(out, "Run {} to see the fix.", printable(&survey.top.project.paths.command("plan")))
        }
        _ => Ok(()),
    }
}

fn module(survey: &Survey<'_>, node: Node<'_>, indent: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut branches: Vec<(String, Option<Node<'_>>)> = Vec::new();
    branches.extend(survey.uses(node).map(|(reference, used)| (usage(survey, node, reference, used), None)));
    for (call, child) in node.calls() {
        let place = child.map_or_else(|| "not read".into(), |child| node.project.show_folder(child.folder_id()));
        branches.push((
            format!("{BOLD}module.{}{BOLD:#} {DIM}({}){DIM:#}", printable(&call.name), printable(&place)),
            child,
        ));
    }
    if node.is_root() {
        for gone in survey.of_kind(Kind::Stranded) {
            let name = printable(&gone.name);
            let resources = list(&gone.stranded);
            branches.push((format!("{name} {REMOVED}[stranded]{REMOVED:#} needed by {}", printable(&resources)), None));
        }
    }
    for (position, (line, child)) in branches.iter().enumerate() {
        let (branch, below) =
            if position + 1 == branches.len() { ("└── ", "    ") } else { ("├── ", "│   ") };
        writeln!(out, "{indent}{branch}{line}")?;
        if let Some(child) = child {
            module(survey, *child, &format!("{indent}{below}"), out)?;
        }
    }
    Ok(())
}

fn usage(survey: &Survey<'_>, node: Node<'_>, reference: &ProviderRef, used: &Use) -> String {
    let mut line = printable(&reference.to_string()).into_owned();
    match used.addr.as_ref().and_then(|addr| Some((addr, survey.configurations.get(addr)?))) {
        None => line += &format!(" {REMOVED}[missing]{REMOVED:#}"),
        Some((addr, configuration)) if addr.module == node.path() => line += &describe(node, configuration),
        Some((addr, configuration)) => {
            let owner = if addr.module.is_root() { "the root's " } else { "" };
            line += &format!(" -> {owner}{}{}", printable(&configuration.name), describe(node, configuration));
        }
    }
    if used.resources > 0 {
        line += &format!(" {DIM}({}){DIM:#}", count(used.resources, "resource"));
    }
    line
}

fn describe(node: Node<'_>, configuration: &Configuration) -> String {
    let style = if configuration.kind == Kind::InModule { WARNED } else { DIM };
    let mark = configuration.mark().map(|mark| format!(" {style}[{mark}]{style:#}"));
    let place = configuration.location.as_ref().map(|location| {
        format!(
            " at {PLACE}{}:{}{PLACE:#}",
            printable(&node.project.paths.show(&location.source.path)),
            location.line()
        )
    });
    let settings = configuration.show_places().map(|setting| format!(", {}", printable(&setting)));
    mark.into_iter().chain(place).chain(settings).collect()
}
