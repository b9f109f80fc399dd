//! `tfmigrate providers`: which configuration each module really uses.

mod json;
mod mermaid;
mod survey;
mod tree;

use std::io::{self, Write};

use rayon::prelude::*;

use self::survey::Survey;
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
    let surveys: Vec<Survey<'_>> = project.selected().collect::<Vec<_>>().into_par_iter().map(Survey::of).collect();
    match picture {
        Picture::Tree => tree::render(&surveys, out),
        Picture::Json => json::render(&surveys, out),
        Picture::Mermaid => mermaid::render(&surveys, out),
    }
}
