//! `tfmigrate providers`: which configuration each module really uses.

mod json;
mod mermaid;
mod tree;
mod wiring;

use std::io::{self, Write};

use rayon::prelude::*;

use self::wiring::Wiring;
use crate::model::Project;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Picture {
    /// Each root's modules, for people
    #[default]
    #[value(alias = "text")]
    Tree,
    /// Every configuration and resource, for programs
    Json,
    /// A flowchart, for Markdown
    Mermaid,
}

pub fn render(project: &Project, picture: Picture, out: &mut dyn Write) -> io::Result<()> {
    let wirings: Vec<Wiring<'_>> = project.selected().collect::<Vec<_>>().into_par_iter().map(Wiring::of).collect();
    match picture {
        Picture::Tree => tree::render(&wirings, out),
        Picture::Json => json::render(&wirings, out),
        Picture::Mermaid => mermaid::render(&wirings, out),
    }
}
