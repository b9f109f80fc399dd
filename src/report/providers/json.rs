//! The providers of each root, for programs. `docs/providers.md` lists the fields.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::wiring::{Kind, Wiring};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    format_version: u32,
    roots: Vec<Root<'a>>,
}

#[derive(Serialize)]
struct Root<'a> {
    path: String,
    target: String,
    configurations: Vec<Configuration<'a>>,
    resources: Vec<Resource>,
}

#[derive(Serialize)]
struct Configuration<'a> {
    address: String,
    kind: Kind,
    file: Option<String>,
    line: Option<usize>,
    settings: BTreeMap<&'a str, &'a str>,
}

#[derive(Serialize)]
struct Resource {
    address: String,
    provider: Option<String>,
}

pub(super) fn render(wirings: &[Wiring<'_>], out: &mut dyn Write) -> io::Result<()> {
    let report = Report { format_version: FORMAT_VERSION, roots: wirings.iter().map(root).collect() };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

fn root<'a>(wiring: &'a Wiring<'_>) -> Root<'a> {
    let top = wiring.top;
    let paths = &top.project.paths;
    let configurations = wiring.configurations.iter().map(|(addr, configuration)| Configuration {
        address: addr.to_string(),
        kind: configuration.kind,
        file: configuration.location.as_ref().map(|location| paths.in_repository(&location.source.path)),
        line: configuration.location.as_ref().map(|location| location.line()),
        settings: configuration.places.iter().map(|(name, value)| (*name, value.as_str())).collect(),
    });
    let declared = top.all().flat_map(|node| {
        let path = node.path();
        node.module().resources().map(move |(_, resource)| Resource {
            address: path.qualify(&resource.addr),
            provider: wiring.provider_of(node, &resource.uses()).map(ToString::to_string),
        })
    });
    let stranded = wiring.configurations.iter().flat_map(|(addr, configuration)| {
        let resource = |address: &String| Resource { address: address.clone(), provider: Some(addr.to_string()) };
        configuration.stranded.iter().map(resource)
    });
    Root {
        path: paths.in_repository(&top.module().dir),
        target: top.target().flag(),
        configurations: configurations.collect(),
        resources: declared.chain(stranded).collect(),
    }
}
