//! The providers of each root as a Mermaid flowchart. Solid arrows are calls, and dotted ones lead to configurations.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::wiring::{Kind, Wiring};
use crate::diagnostic::count;

pub(super) fn render(wirings: &[Wiring<'_>], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "flowchart LR")?;
    for (number, wiring) in wirings.iter().enumerate() {
        root(wiring, &format!("r{number}"), out)?;
    }
    writeln!(out, "  classDef inModule fill:#fde68a,stroke:#b45309,color:#000")?;
    writeln!(out, "  classDef broken fill:#fecaca,stroke:#b91c1c,color:#000")
}

/// Ids are numbers after `id`, so that no user's name is ever syntax.
fn root(wiring: &Wiring<'_>, id: &str, out: &mut dyn Write) -> io::Result<()> {
    let top = wiring.top;
    writeln!(out, "  subgraph {id}[\"{}\"]", escape(&top.project.paths.in_repository(&top.module().dir)))?;
    let mut numbers = BTreeMap::new();
    for (number, (addr, configuration)) in wiring.configurations.iter().enumerate() {
        numbers.insert(addr, number);
        let lines = [configuration.name.clone()].into_iter().chain(configuration.show_places());
        let lines: Vec<String> = lines.chain(configuration.mark().map(Into::into)).map(|line| escape(&line)).collect();
        let class = match configuration.kind {
            Kind::InModule => ":::inModule",
            Kind::Stranded => ":::broken",
            Kind::Root | Kind::Implicit | Kind::Expected => "",
        };
        writeln!(out, "    {id}p{number}([\"{}\"]){class}", lines.join("<br>"))?;
        if configuration.kind == Kind::Stranded {
            let resources = count(configuration.stranded.len(), "resource");
            writeln!(out, "    {id}s{number}[(\"{resources} in the state\")] -.-> {id}p{number}")?;
        }
    }
    for node in top.all() {
        let module = format!("{id}m{}", node.id().index);
        match node.caller() {
            None => writeln!(out, "    {module}[\"root\"]")?,
            Some((parent, call)) => {
                writeln!(out, "    {id}m{} --> {module}[\"module.{}\"]", parent.id().index, escape(&call.name))?
            }
        }
        for (position, (call, _)) in node.calls().filter(|(_, child)| child.is_none()).enumerate() {
            writeln!(out, "    {module} --> {module}u{position}[\"module.{}<br>not read\"]", escape(&call.name))?;
        }
        for (position, (reference, used)) in wiring.uses(node).enumerate() {
            let end = match used.addr.as_ref().and_then(|addr| numbers.get(addr)) {
                Some(number) => format!("{id}p{number}"),
                None => format!("{module}x{position}([\"missing\"]):::broken"),
            };
            writeln!(out, "    {module} -.->|\"{}\"| {end}", escape(&reference.to_string()))?;
        }
    }
    writeln!(out, "  end")
}

/// Anything but plain words becomes one of Mermaid's entity codes.
fn escape(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " ._-/".contains(c);
    text.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}
