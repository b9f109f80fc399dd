//! The providers of each root as an indented tree.

use std::io::{self, Write};

use super::wiring::{Configuration, Kind, Use, Wiring};
use crate::addr::ProviderRef;
use crate::diagnostic::{count, list};
use crate::model::Node;
use crate::report::style::{BOLD, DIM, PLACE, REMOVED, WARNED, printable};
use crate::report::text::heading;

pub(super) fn render(wirings: &[Wiring<'_>], out: &mut dyn Write) -> io::Result<()> {
    for wiring in wirings {
        writeln!(out, "{}", heading(wiring.top))?;
        module(wiring, wiring.top, "", out)?;
        writeln!(out)?;
    }
    let total = |kind| wirings.iter().map(|wiring| wiring.of_kind(kind).count()).sum::<usize>();
    let all = count(wirings.iter().map(|wiring| wiring.configurations.len()).sum(), "configuration");
    let inside = total(Kind::InModule);
    let stranded = total(Kind::Stranded);
    writeln!(out, "{}, {all}: {inside} in modules, {stranded} stranded.", count(wirings.len(), "root"))?;
    let is_unread = |wiring: &&Wiring<'_>| wiring.top.root().lacks_a_state() && wiring.top.root().states.is_empty();
    match wirings.iter().filter(is_unread).count() {
        0 => {}
        unread => writeln!(out, "The state of {} was not read; objects may be stranded there.", count(unread, "root"))?,
    }
    match wirings.first() {
        Some(wiring) if inside + stranded > 0 => {
            writeln!(out, "Run {} to see the fix.", printable(&wiring.top.project.paths.command("plan")))
        }
        _ => Ok(()),
    }
}

fn module(wiring: &Wiring<'_>, node: Node<'_>, indent: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut branches: Vec<(String, Option<Node<'_>>)> = Vec::new();
    branches.extend(wiring.uses(node).map(|(reference, used)| (usage(wiring, node, reference, used), None)));
    for (call, child) in node.calls() {
        let place = child.map_or_else(|| "not read".into(), |child| node.project.show_folder(child.folder_id()));
        branches.push((
            format!("{BOLD}module.{}{BOLD:#} {DIM}({}){DIM:#}", printable(&call.name), printable(&place)),
            child,
        ));
    }
    if node.is_root() {
        for gone in wiring.of_kind(Kind::Stranded) {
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
            module(wiring, *child, &format!("{indent}{below}"), out)?;
        }
    }
    Ok(())
}

fn usage(wiring: &Wiring<'_>, node: Node<'_>, reference: &ProviderRef, used: &Use) -> String {
    let mut line = printable(&reference.to_string()).into_owned();
    match used.addr.as_ref().and_then(|addr| Some((addr, wiring.configurations.get(addr)?))) {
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
